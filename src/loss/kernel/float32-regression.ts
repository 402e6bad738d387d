// Regression losses with float32 derivatives. Residuals are computed in float64, so a large score loses no precision.
// Each exported function returns the weighted training loss in lane 0 and the validation loss in lane 1.
import { Span } from "../../runtime/kernel/span";
import { multiplyAdd, sumLanes } from "../../runtime/kernel/vectors";
import { evaluateLossBlock } from "./dispatch.generated";
import { Float32Rows, loadWeightPair, storeDerivativePair } from "./float32-rows";
import { LossRows } from "./loss-rows";

/** Inlined with a constant `isPinball`, which removes the branch. */
// @inline
function evaluateResidualLoss(rows: Float32Rows, start: i32, end: i32, isPinball: bool): v128 {
  const parameter = f64x2.splat(rows.parameter);
  const zero = f64x2.splat(0);
  const one = f64x2.splat(1);
  let trainingLosses = zero;
  let validationLosses = zero;
  for (let row = start; row < end; row += 2) {
    const errors = f64x2.sub(rows.scores.getVector(row), rows.targets.getVector(row));
    const gradients = isPinball
      ? v128.and(f64x2.sub(v128.and(one, f64x2.gt(errors, zero)), parameter), f64x2.ne(errors, zero))
      : f64x2.mul(errors, parameter);
    const losses = f64x2.mul(gradients, isPinball ? errors : gradients);
    const weights = loadWeightPair(rows, row);
    const trainingWeights = f64x2.pmax(weights, zero);
    storeDerivativePair(rows, row, f64x2.mul(gradients, trainingWeights), trainingWeights);
    trainingLosses = multiplyAdd(trainingLosses, losses, trainingWeights);
    validationLosses = multiplyAdd(validationLosses, losses, f64x2.sub(trainingWeights, weights));
  }
  return f64x2(sumLanes(trainingLosses), sumLanes(validationLosses));
}

/** Squared error, of residuals times `rows.parameter`. */
export function evaluateSquaredFloat32(rows: Float32Rows, start: i32, end: i32): v128 {
  return evaluateResidualLoss(rows, start, end, false);
}

/** The pinball loss of the quantile `rows.parameter`, with a hessian of 1. */
export function evaluatePinballFloat32(rows: Float32Rows, start: i32, end: i32): v128 {
  return evaluateResidualLoss(rows, start, end, true);
}

/** The float64 derivatives of this many rows stay in the L1 cache until they are rounded. */
const BLOCK_ROW_COUNT: i32 = 256;
/** The doubles reserved for a copy of `LossRows`: a whole number of cache lines. */
const STRUCT_LENGTH: i32 = 8 * ((offsetof<LossRows>() + 63) >> 6);

/** The length of the `scratch` of one call of `evaluateFamilyFloat32`. */
export function getFamilyScratchLength(): i32 {
  return STRUCT_LENGTH + 4 * BLOCK_ROW_COUNT;
}

/**
 * Half the deviance of any row-coupled, non-quadratic family with one output, from its float64 row loss. `family` has
 * the fields of `loadResponse`, and is not modified.
 */
export function evaluateFamilyFloat32(
  rows: Float32Rows,
  start: i32,
  end: i32,
  family: LossRows,
  scratch: Span<f64>,
): v128 {
  memory.copy(scratch.address, changetype<usize>(family), offsetof<LossRows>());
  const block = changetype<LossRows>(scratch.address);
  block.weights = scratch.subarray(STRUCT_LENGTH);
  block.validationWeights = block.weights.subarray(BLOCK_ROW_COUNT);
  block.negativeGradients = block.validationWeights.subarray(BLOCK_ROW_COUNT);
  block.curvatures = block.negativeGradients.subarray(BLOCK_ROW_COUNT);
  const zero = f64x2.splat(0);
  let lossSums = zero;
  for (let blockStart = start; blockStart < end; blockStart += BLOCK_ROW_COUNT) {
    const rowCount = min(BLOCK_ROW_COUNT, end - blockStart);
    block.scores = rows.scores.subarray(blockStart);
    block.response = family.response.subarray(blockStart);
    if (family.saturatedLosses.address !== 0) block.saturatedLosses = family.saturatedLosses.subarray(blockStart);
    for (let row = 0; row < rowCount; row += 2) {
      const weights = loadWeightPair(rows, blockStart + row);
      const trainingWeights = f64x2.pmax(weights, zero);
      block.weights.setVector(row, trainingWeights);
      block.validationWeights.setVector(row, f64x2.sub(trainingWeights, weights));
    }
    lossSums = f64x2.add(lossSums, evaluateLossBlock(block, 0, rowCount));
    for (let row = 0; row < rowCount; row += 2) {
      const gradients = f64x2.sub(zero, block.negativeGradients.getVector(row));
      storeDerivativePair(rows, blockStart + row, gradients, block.curvatures.getVector(row));
    }
  }
  return lossSums;
}
