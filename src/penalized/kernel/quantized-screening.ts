// Dense column loading, and a 12-bit quantized copy for wide data. The KKT check of all columns at each lambda is
// memory-bound; the copy is a quarter of the size and screens out nearly all columns with a known error bound.

import { Span } from "../../runtime/kernel/span";
import { COLUMNS_PER_TASK, getDenseColumn } from "./columns";
import { Problem } from "./problem";
import { SolverState } from "./solver-state";
import { countTasks } from "./tasks";

const MAX_QUANTIZED_VALUE: f64 = 2047;
/** The maximum row count whose products a 32-bit lane can sum without overflow. */
const MAX_ROWS_PER_INT32_SUM: i32 = 2048;

/** The row count of a quantized column, including zero padding. */
// @inline
export function getPaddedRowCount(problem: Problem): i32 {
  return (problem.rowCount + 15) & ~15;
}

/** The length of `quantizedValues`. */
export function getQuantizedCopyLength(problem: Problem): f64 {
  return f64(getPaddedRowCount(problem)) * problem.columnCount;
}

/** The task count of {@link quantizeColumns}. */
export function countQuantizationTasks(problem: Problem): i32 {
  return countTasks(problem.columnCount, COLUMNS_PER_TASK);
}

/** The largest absolute value; always positive. */
function findMaxMagnitude(values: Span<f64>, rowCount: i32): f64 {
  let magnitudes = f64x2.splat(1e-300);
  for (let row = 0; row < rowCount; row += 2) magnitudes = f64x2.pmax(magnitudes, f64x2.abs(values.getVector(row)));
  return max(f64x2.extract_lane(magnitudes, 0), f64x2.extract_lane(magnitudes, 1));
}

/** Subtracts `origin` from the first `rowCount` values of a dense column. */
export function shiftColumn(problem: Problem, column: i32, rowCount: i32, origin: f64): void {
  const values = getDenseColumn(problem, column);
  for (let row = 0; row < rowCount; row += 2)
    values.setVector(row, f64x2.sub(values.getVector(row), f64x2.splat(origin)));
  if (rowCount < problem.rowCount) values[rowCount] = 0;
  if (problem.hasFloat32Copy) problem.float32Scales[column] = findMaxMagnitude(values, problem.rowCount);
}

/** Rounds `values` to integer multiples of a quantization step, and returns the step. */
function quantizeValues(values: Span<f64>, rowCount: i32, quantizedValues: Span<i16>): f64 {
  const step = findMaxMagnitude(values, rowCount) / MAX_QUANTIZED_VALUE;
  const inverseStep = f64x2.splat(1 / step);
  // Adding 1.5 × 2⁵² leaves the nearest integer in a double's low bits.
  const roundingConstant = f64x2.splat(6755399441055744);
  for (let row = 0; row < rowCount; row += 2) {
    const bits = f64x2.add(f64x2.mul(values.getVector(row), inverseStep), roundingConstant);
    v128.store32_lane(quantizedValues.subarray(row).address, v128.shuffle<i16>(bits, bits, 0, 4, 0, 4, 0, 4, 0, 4), 0);
  }
  for (let row = rowCount; row & 15; row++) quantizedValues[row] = 0;
  return step;
}

/** Quantizes one task's columns. */
export function quantizeColumns(problem: Problem, taskIndex: i32, _threadIndex: i32): void {
  for (
    let column = taskIndex * COLUMNS_PER_TASK;
    column < min(problem.columnCount, (taskIndex + 1) * COLUMNS_PER_TASK);
    column++
  ) {
    const quantizedValues = problem.quantizedValues.subarray(column * getPaddedRowCount(problem));
    problem.quantizationSteps[column] = quantizeValues(
      getDenseColumn(problem, column),
      problem.rowCount,
      quantizedValues,
    );
  }
}

/** Quantizes `residuals`. The error of a quantized product is at most `quantizationErrorBound` column steps. */
export function quantizeResiduals(state: SolverState, residuals: Span<f64>): void {
  const screening = state.screening;
  const rowCount = state.problem.rowCount;
  const step = quantizeValues(residuals, rowCount, screening.quantizedResiduals);
  let absoluteSum = 0.0;
  for (let row = 0; row < rowCount; row++) absoluteSum += abs(residuals[row]);
  screening.quantizationErrorBound = (absoluteSum + step * MAX_QUANTIZED_VALUE * rowCount) / 2;
  screening.residualQuantizationStep = step;
}

/** The inner product of a quantized column and the quantized residuals, in units of the product of their steps. */
export function computeQuantizedDot(state: SolverState, column: i32): f64 {
  const rowCount = getPaddedRowCount(state.problem);
  const quantizedValues = state.problem.quantizedValues.subarray(column * rowCount);
  const residuals = state.screening.quantizedResiduals;
  let total = f64x2.splat(0);
  for (let start = 0; start < rowCount; start += MAX_ROWS_PER_INT32_SUM) {
    let sums = i32x4.splat(0);
    for (let row = start, end = min(rowCount, start + MAX_ROWS_PER_INT32_SUM); row < end; row += 16) {
      const columnAddress = quantizedValues.subarray(row).address;
      const residualAddress = residuals.subarray(row).address;
      const lowProducts = i32x4.dot_i16x8_s(v128.load(columnAddress), v128.load(residualAddress));
      sums = i32x4.add(
        sums,
        i32x4.add(lowProducts, i32x4.dot_i16x8_s(v128.load(columnAddress, 16), v128.load(residualAddress, 16))),
      );
    }
    const highSums = v128.shuffle<i32>(sums, sums, 2, 3, 2, 3);
    total = f64x2.add(total, f64x2.add(f64x2.convert_low_i32x4_s(sums), f64x2.convert_low_i32x4_s(highSums)));
  }
  return f64x2.extract_lane(total, 0) + f64x2.extract_lane(total, 1);
}
