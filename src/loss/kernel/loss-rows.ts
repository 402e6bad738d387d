// The buffers that a row loss reads and writes. `evaluateLossBlock` in dispatch.generated.ts is the entry point.
import { Span } from "../../runtime/kernel/span";
import { multiplyAdd } from "../../runtime/kernel/vectors";
import { RiskSets } from "./risk-sets";

/** A loss and the rows to evaluate it on. On the host, `loadResponse` returns the fields up to `maxValidationLoss`. */
@unmanaged
export class LossRows {
  /** `Loss.kernelId` and `Loss.parameter`. */
  lossId!: i32;
  parameter!: f64;
  /** The number of scores per row. */
  outputCount!: i32;
  /** The distance between outputs in `response`, `scores`, `negativeGradients` and `curvatures`. Even. */
  outputStride!: i32;
  /** One-hot if there are several outputs. */
  response!: Span<f64>;
  /** Each row's loss under the saturated model; absent if that is 0. */
  saturatedLosses!: Span<f64>;
  /** Each row's validation loss is clamped to this range. */
  minValidationLoss!: f64;
  maxValidationLoss!: f64;
  /** A lower bound on the unweighted curvature, which keeps a quadratic model strictly convex. */
  minCurvature!: f64;
  /** Huber's loss only: interpolates the curvature of a large residual between its upper bound (0) and its true value (1). */
  curvatureExactness!: f64;
  weights!: Span<f64>;
  /** If absent, the validation loss is 0. */
  validationWeights!: Span<f64>;
  /** The linear predictor, including any offset. */
  scores!: Span<f64>;
  /** Output: the weighted negative derivative of the loss with respect to each score. */
  negativeGradients!: Span<f64>;
  /**
   * Output: the weighted second derivative. For several outputs, the weighted probabilities, from which
   * `multiplyRowHessians` forms the Hessian. A quadratic loss does not write it, because it equals `weights`.
   */
  curvatures!: Span<f64>;
  /** Only for the Cox loss. From `loadRiskSets`. */
  riskSets!: RiskSets;
}

/** Weights and stores the derivatives of two rows. `index` is `output × outputStride + row`. */
// @inline
export function storeDerivatives(
  rows: LossRows,
  row: i32,
  index: i32,
  negativeGradients: v128,
  curvatures: v128,
): void {
  const weights = rows.weights.getVector(row);
  rows.negativeGradients.setVector(index, f64x2.mul(weights, negativeGradients));
  rows.curvatures.setVector(index, f64x2.mul(weights, f64x2.pmax(curvatures, f64x2.splat(rows.minCurvature))));
}

/** `sums` plus the `losses` of two rows times their training weights. */
// @inline
export function addTrainingLosses(sums: v128, rows: LossRows, row: i32, losses: v128): v128 {
  return multiplyAdd(sums, rows.weights.getVector(row), losses);
}

/** `sums` plus the clamped `losses` of two rows times their validation weights. */
// @inline
export function addValidationLosses(sums: v128, rows: LossRows, row: i32, losses: v128): v128 {
  if (rows.validationWeights.address === 0) return sums;
  const minLoss = f64x2.splat(rows.minValidationLoss);
  const clampedLosses = f64x2.pmin(f64x2.pmax(losses, minLoss), f64x2.splat(rows.maxValidationLoss));
  return multiplyAdd(sums, rows.validationWeights.getVector(row), clampedLosses);
}
