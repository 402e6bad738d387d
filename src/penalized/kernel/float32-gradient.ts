// Evaluates tall dense data on a float32 copy, because each pass is memory-bound. Only deltas since the last evaluation
// are computed in float32, so the error is relative to the step, not to the coefficients. A float64 evaluation resets
// the accumulated error before it becomes significant relative to the tolerance.
// Layout: consecutive panels of 32 rows; a panel holds each column's 32 values, divided by the column's scale.

import { Span } from "../../runtime/kernel/span";
import { copyFloat64, fillZeros, multiplyAddFloat32, sumLanes } from "../../runtime/kernel/vectors";
import { getDenseColumn } from "./columns";
import { getCoordinate } from "./coordinate";
import { Problem } from "./problem";
import { addBlockLosses, reducePartialSums, runBlockTasks } from "./row-pass";
import { getFlatIndex, SolverState } from "./solver-state";
import { countTasks } from "./tasks";

const ROWS_PER_PANEL: i32 = 32;
const COLUMN_BYTES: usize = 128;
/** The relative error of single precision. */
const FLOAT32_ROUNDOFF: f64 = 6e-8;
/** The maximum accumulated error, as a fraction of `kkt.tolerance`. */
const MAX_ERROR_FRACTION: f64 = 0.1;

/** The number that `rowsPerBlock` must be a multiple of. */
export function getRowBlockAlignment(): i32 {
  return ROWS_PER_PANEL;
}

/** The length of `float32Values`. */
export function getFloat32CopyLength(problem: Problem): f64 {
  return f64(countTasks(problem.rowCount, ROWS_PER_PANEL)) * ROWS_PER_PANEL * problem.columnCount;
}

/** The length of one thread's part of `scratch`: a panel's rows, four sums per coefficient, and cache line padding. */
export function getFloat32ScratchStride(problem: Problem): i32 {
  return 2 * ROWS_PER_PANEL + 4 * problem.outputCount * problem.columnCount;
}

/** The length of a block's partial result, which is at least that of a float64 pass. */
// @inline
export function getMaxPartialSumsLength(problem: Problem): i32 {
  return 3 + problem.outputCount + problem.outputCount * problem.columnCount;
}

/** The panel that starts at `row`. */
// @inline
function getPanelAddress(problem: Problem, row: i32): usize {
  return problem.float32Values.subarray(row * problem.columnCount).address;
}

/** Four doubles, given as two pairs, in single precision. */
// @inline
function toFloat32x4(lowPair: v128, highPair: v128): v128 {
  return v128.shuffle<f32>(f32x4.demote_f64x2_zero(lowPair), f32x4.demote_f64x2_zero(highPair), 0, 1, 4, 5);
}

/** Converts one row block. The last panel is zero-padded. */
export function convertBlockToFloat32(problem: Problem, blockIndex: i32, _threadIndex: i32): void {
  const start = blockIndex * problem.rowsPerBlock;
  const end = min(problem.rowCount, start + problem.rowsPerBlock);
  const zero = f64x2.splat(0);
  for (let column = 0; column < problem.columnCount; column++) {
    const values = getDenseColumn(problem, column);
    const inverseScale = f64x2.splat(1 / problem.float32Scales[column]);
    for (let row = start; row < end || row % ROWS_PER_PANEL !== 0; row += 4) {
      const lowPair = row < end ? f64x2.mul(values.getVector(row), inverseScale) : zero;
      const highPair = row + 2 < end ? f64x2.mul(values.getVector(row + 2), inverseScale) : zero;
      const target =
        getPanelAddress(problem, row & -ROWS_PER_PANEL) + column * COLUMN_BYTES + 4 * (row % ROWS_PER_PANEL);
      v128.store(target, toFloat32x4(lowPair, highPair));
    }
  }
}

/** Sets `sums` to the product of a panel and the column-indexed `factors`. */
function multiplyPanel(panel: usize, factors: Span<f32>, columnCount: i32, sums: Span<f32>): void {
  let sum0 = f32x4.splat(0);
  let sum1 = sum0;
  let sum2 = sum0;
  let sum3 = sum0;
  let sum4 = sum0;
  let sum5 = sum0;
  let sum6 = sum0;
  let sum7 = sum0;
  // Columns with a zero factor are multiplied too: sequential reads keep the panel prefetched.
  for (let column = 0; column < columnCount; column++, panel += COLUMN_BYTES) {
    const factor = v128.load32_splat(factors.subarray(column).address);
    sum0 = multiplyAddFloat32(sum0, factor, v128.load(panel));
    sum1 = multiplyAddFloat32(sum1, factor, v128.load(panel, 16));
    sum2 = multiplyAddFloat32(sum2, factor, v128.load(panel, 32));
    sum3 = multiplyAddFloat32(sum3, factor, v128.load(panel, 48));
    sum4 = multiplyAddFloat32(sum4, factor, v128.load(panel, 64));
    sum5 = multiplyAddFloat32(sum5, factor, v128.load(panel, 80));
    sum6 = multiplyAddFloat32(sum6, factor, v128.load(panel, 96));
    sum7 = multiplyAddFloat32(sum7, factor, v128.load(panel, 112));
  }
  sums.setVector(0, sum0);
  sums.setVector(4, sum1);
  sums.setVector(8, sum2);
  sums.setVector(12, sum3);
  sums.setVector(16, sum4);
  sums.setVector(20, sum5);
  sums.setVector(24, sum6);
  sums.setVector(28, sum7);
}

/** Adds each column's product with `rowValues` to its four `sums`. */
function addPanelSums(panel: usize, rowValues: Span<f32>, columnCount: i32, sums: Span<f32>): void {
  const rows0 = rowValues.getVector(0);
  const rows1 = rowValues.getVector(4);
  const rows2 = rowValues.getVector(8);
  const rows3 = rowValues.getVector(12);
  const rows4 = rowValues.getVector(16);
  const rows5 = rowValues.getVector(20);
  const rows6 = rowValues.getVector(24);
  const rows7 = rowValues.getVector(28);
  for (let column = 0; column < columnCount; column++, panel += COLUMN_BYTES) {
    let sum = f32x4.mul(rows0, v128.load(panel));
    sum = multiplyAddFloat32(
      multiplyAddFloat32(multiplyAddFloat32(sum, rows1, v128.load(panel, 16)), rows2, v128.load(panel, 32)),
      rows3,
      v128.load(panel, 48),
    );
    sum = multiplyAddFloat32(
      multiplyAddFloat32(multiplyAddFloat32(sum, rows4, v128.load(panel, 64)), rows5, v128.load(panel, 80)),
      rows6,
      v128.load(panel, 96),
    );
    sums.setVector(
      4 * column,
      f32x4.add(sums.getVector(4 * column), multiplyAddFloat32(sum, rows7, v128.load(panel, 112))),
    );
  }
}

/** Residuals include their row weight. This factor scales them to about 1, well within float32 range. */
// @inline
function getResidualScale(state: SolverState): f64 {
  return state.problem.rowCount / state.kkt.gradientScale;
}

/** Updates the scores of a panel's rows, and saves their previous residuals in `rowBuffers.deltas`. */
function updateScores(state: SolverState, start: i32, end: i32, rowValues: Span<f32>): void {
  const lossRows = state.lossRows;
  const rowBuffers = state.rowBuffers;
  const float32 = state.float32;
  const problem = state.problem;
  for (let output = 0; output < problem.outputCount; output++) {
    multiplyPanel(
      getPanelAddress(problem, start),
      float32.deltas.subarray(output * problem.columnCount),
      problem.columnCount,
      rowValues,
    );
    const startIndex = output * problem.rowCount + start;
    const scores = lossRows.scores.subarray(startIndex);
    const shift = f64x2.splat(rowBuffers.shifts[output]);
    for (let row = 0; row < end - start; row += 2) {
      const delta = f64x2.add(shift, f64x2.promote_low_f32x4(v128.load64_zero(rowValues.subarray(row).address)));
      scores.setVector(row, f64x2.add(scores.getVector(row), delta));
    }
    copyFloat64(rowBuffers.deltas.subarray(startIndex), lossRows.negativeGradients.subarray(startIndex), end - start);
  }
}

/** Adds the residual deltas of a panel's rows to `totals`, and their products with the columns to `sums`. */
function accumulateResidualDeltas(
  state: SolverState,
  start: i32,
  end: i32,
  rowValues: Span<f32>,
  totals: Span<f64>,
  sums: Span<f32>,
): void {
  const lossRows = state.lossRows;
  const rowBuffers = state.rowBuffers;
  const problem = state.problem;
  const scale = f64x2.splat(getResidualScale(state));
  for (let output = 0; output < problem.outputCount; output++) {
    const startIndex = output * problem.rowCount + start;
    let deltaSum = f64x2.splat(0);
    let absoluteDeltaSum = deltaSum;
    for (let row = 0; row < end - start; row += 2) {
      const delta = f64x2.sub(
        lossRows.negativeGradients.getVector(startIndex + row),
        rowBuffers.deltas.getVector(startIndex + row),
      );
      deltaSum = f64x2.add(deltaSum, delta);
      absoluteDeltaSum = f64x2.add(absoluteDeltaSum, f64x2.abs(delta));
      v128.store64_lane(rowValues.subarray(row).address, f32x4.demote_f64x2_zero(f64x2.mul(delta, scale)), 0);
    }
    totals[output] += sumLanes(deltaSum);
    totals[problem.outputCount] += sumLanes(absoluteDeltaSum);
    addPanelSums(
      getPanelAddress(problem, start),
      rowValues,
      problem.columnCount,
      sums.subarray(4 * output * problem.columnCount),
    );
  }
}

/** Fills a block's partial result: two losses, each output's delta sum, Σ|delta|, and one product per coefficient. */
function processBlock(state: SolverState, blockIndex: i32, threadIndex: i32): void {
  const rowBuffers = state.rowBuffers;
  const problem = state.problem;
  const coefficientCount = problem.outputCount * problem.columnCount;
  const partialSums = rowBuffers.partialSums.subarray(blockIndex * rowBuffers.partialStride);
  const rowValues = state.float32.scratch.subarray(threadIndex * getFloat32ScratchStride(problem));
  const sums = rowValues.subarray(ROWS_PER_PANEL);
  if (rowBuffers.computesScores) fillZeros(partialSums, 3 + problem.outputCount);
  fillZeros(changetype<Span<f64>>(sums), 2 * coefficientCount);
  const blockEnd = min(problem.rowCount, (blockIndex + 1) * problem.rowsPerBlock);
  for (let start = blockIndex * problem.rowsPerBlock; start < blockEnd; start += ROWS_PER_PANEL) {
    const end = min(blockEnd, start + ROWS_PER_PANEL);
    if (rowBuffers.computesScores) updateScores(state, start, end, rowValues);
    if (!problem.isGlobal) addBlockLosses(state, start, end, partialSums);
    if (rowBuffers.computesProducts)
      accumulateResidualDeltas(state, start, end, rowValues, partialSums.subarray(2), sums);
  }
  const products = partialSums.subarray(3 + problem.outputCount);
  for (let flatIndex = 0; flatIndex < coefficientCount; flatIndex++) {
    const laneSums = sums.subarray(4 * flatIndex);
    products[flatIndex] = f64(laneSums[0]) + laneSums[1] + laneSums[2] + laneSums[3];
  }
}

/** Sets `deltas` and `shifts` to the step since the last evaluation, and adds to `errorBound`. */
function computeCoefficientDeltas(state: SolverState): void {
  const workingSet = state.workingSet;
  const rowBuffers = state.rowBuffers;
  const float32 = state.float32;
  const problem = state.problem;
  const errorPerUnit = FLOAT32_ROUNDOFF * state.kkt.errorScale * float32.curvatureScale;
  fillZeros(rowBuffers.shifts, problem.outputCount);
  for (let flatIndex = 0; flatIndex < problem.outputCount * problem.columnCount; flatIndex++)
    float32.deltas[flatIndex] = 0;
  for (let index = 0; index < workingSet.size; index++) {
    const coordinate = getCoordinate(workingSet.coordinates, index);
    const delta = workingSet.coefficients[index] - coordinate.evaluatedValue;
    coordinate.evaluatedValue = workingSet.coefficients[index];
    float32.deltas[getFlatIndex(state, coordinate)] = f32(delta * problem.float32Scales[coordinate.column]);
    rowBuffers.shifts[coordinate.output] -= delta * coordinate.mean;
    float32.errorBound += (errorPerUnit * abs(delta)) / coordinate.inverseScale;
  }
}

/** Evaluates the loss and the full `gradient` in float32. Returns false if the error bound is too large. */
export function tryEvaluateInFloat32(state: SolverState): bool {
  const scaling = state.scaling;
  const workingSet = state.workingSet;
  const screening = state.screening;
  const newton = state.newton;
  const kkt = state.kkt;
  const rowBuffers = state.rowBuffers;
  const float32 = state.float32;
  const problem = state.problem;
  computeCoefficientDeltas(state);
  if (!(float32.errorBound < MAX_ERROR_FRACTION * kkt.tolerance)) return false;
  rowBuffers.isEvaluating = true;
  runBlockTasks(state, processBlock);
  const coefficientCount = problem.outputCount * problem.columnCount;
  reducePartialSums(state, getMaxPartialSumsLength(problem));
  const totals = rowBuffers.partialSums.subarray(2);
  float32.errorBound += FLOAT32_ROUNDOFF * kkt.errorScale * totals[problem.outputCount];
  if (!(float32.errorBound < MAX_ERROR_FRACTION * kkt.tolerance)) return false;
  newton.loss = rowBuffers.partialSums[0];
  newton.validationLoss = rowBuffers.partialSums[1];
  for (let flatIndex = 0; flatIndex < coefficientCount; flatIndex++) {
    const column = flatIndex % problem.columnCount;
    const product =
      (totals[problem.outputCount + 1 + flatIndex] * problem.float32Scales[column]) / getResidualScale(state);
    float32.evaluatedGradient[flatIndex] += product - scaling.means[column] * totals[flatIndex / problem.columnCount];
  }
  copyFloat64(screening.gradient, float32.evaluatedGradient, coefficientCount);
  for (let index = 0; index < workingSet.size; index++)
    workingSet.negativeGradient[index] =
      screening.gradient[getFlatIndex(state, getCoordinate(workingSet.coordinates, index))];
  screening.hasFullGradient = true;
  return true;
}

/** Stores a float64 evaluation, including the gradient outside the working set, as the baseline for later deltas. */
export function resetFloat32Baseline(state: SolverState): void {
  const workingSet = state.workingSet;
  const screening = state.screening;
  const float32 = state.float32;
  copyFloat64(float32.evaluatedGradient, screening.gradient, state.problem.outputCount * state.problem.columnCount);
  for (let index = 0; index < workingSet.size; index++)
    float32.evaluatedGradient[getFlatIndex(state, getCoordinate(workingSet.coordinates, index))] =
      workingSet.negativeGradient[index];
  float32.errorBound = 0;
  screening.hasFullGradient = true;
}
