// Column operations for dense and sparse storage. Each covers the rows from `start` to `end`, without centering.

import { Span } from "../../runtime/kernel/span";
import { addScaled, dot, multiplyAdd, sumLanes } from "../../runtime/kernel/vectors";
import { Problem } from "./problem";

/** The column count per task in a pass over all columns. */
export const COLUMNS_PER_TASK: i32 = 512;

/** A view of one dense column. */
// @inline
export function getDenseColumn(problem: Problem, column: i32): Span<f64> {
  return problem.values.subarray(column * problem.rowCount);
}

/** The first entry of a sparse column at or after `row`. */
function findEntry(problem: Problem, column: i32, row: i32): i32 {
  let low = problem.columnStarts[column];
  let count = problem.columnStarts[column + 1] - low;
  if (row === 0 || count === 0) return low;
  if (row === problem.rowCount) return low + count;
  const rowIndices = problem.rowIndices;
  while (count > 1) {
    const halfCount = count >> 1;
    low = select<i32>(low + halfCount, low, rowIndices[low + halfCount] < row);
    count -= halfCount;
  }
  return low + i32(rowIndices[low] < row);
}

/** The inner product of a column with the row-indexed `vector`. */
export function computeColumnDot(problem: Problem, column: i32, vector: Span<f64>, start: i32, end: i32): f64 {
  if (!problem.isSparse)
    return dot(getDenseColumn(problem, column).subarray(start), vector.subarray(start), end - start);
  const rowIndices = problem.rowIndices;
  const values = problem.values;
  const entryEnd = findEntry(problem, column, end);
  let entry = findEntry(problem, column, start);
  let sum = 0.0;
  if (problem.isIndicator[column]) {
    for (; entry + 4 <= entryEnd; entry += 4) {
      sum +=
        vector[rowIndices[entry]] +
        vector[rowIndices[entry + 1]] +
        (vector[rowIndices[entry + 2]] + vector[rowIndices[entry + 3]]);
    }
    for (; entry < entryEnd; entry++) sum += vector[rowIndices[entry]];
    return sum;
  }
  for (; entry < entryEnd; entry++) sum += values[entry] * vector[rowIndices[entry]];
  return sum;
}

/** Adds `factor` times a column to the row-indexed `vector`. */
export function addColumn(problem: Problem, column: i32, factor: f64, vector: Span<f64>, start: i32, end: i32): void {
  if (!problem.isSparse) {
    addScaled(vector.subarray(start), factor, getDenseColumn(problem, column).subarray(start), end - start);
    return;
  }
  const rowIndices = problem.rowIndices;
  const values = problem.values;
  const entryEnd = findEntry(problem, column, end);
  let entry = findEntry(problem, column, start);
  if (problem.isIndicator[column]) for (; entry < entryEnd; entry++) vector[rowIndices[entry]] += factor;
  else for (; entry < entryEnd; entry++) vector[rowIndices[entry]] += factor * values[entry];
}

/** Adds `factor` times the elementwise product of a column and `weights` to `vector`, over all rows. */
export function addWeightedColumn(
  problem: Problem,
  column: i32,
  factor: f64,
  weights: Span<f64>,
  vector: Span<f64>,
): void {
  if (!problem.isSparse) {
    const values = getDenseColumn(problem, column);
    const factors = f64x2.splat(factor);
    for (let row = 0, rowCount = problem.rowCount; row < rowCount; row += 2) {
      vector.setVector(
        row,
        multiplyAdd(vector.getVector(row), f64x2.mul(factors, values.getVector(row)), weights.getVector(row)),
      );
    }
    return;
  }
  const rowIndices = problem.rowIndices;
  const values = problem.values;
  for (
    let entry = problem.columnStarts[column], entryEnd = problem.columnStarts[column + 1];
    entry < entryEnd;
    entry++
  ) {
    vector[rowIndices[entry]] += factor * values[entry] * weights[rowIndices[entry]];
  }
}

/** The weighted sum of a column and of its squares, over all rows, as the two lanes of a vector. */
export function computeWeightedSums(problem: Problem, column: i32, weights: Span<f64>): v128 {
  if (!problem.isSparse) {
    const values = getDenseColumn(problem, column);
    let sums = f64x2.splat(0);
    let squareSums = sums;
    for (let row = 0, rowCount = problem.rowCount; row < rowCount; row += 2) {
      const weightedValue = f64x2.mul(values.getVector(row), weights.getVector(row));
      sums = f64x2.add(sums, weightedValue);
      squareSums = multiplyAdd(squareSums, weightedValue, values.getVector(row));
    }
    return f64x2(sumLanes(sums), sumLanes(squareSums));
  }
  if (problem.isIndicator[column]) return f64x2.splat(computeColumnDot(problem, column, weights, 0, problem.rowCount));
  let sum = 0.0;
  let squareSum = 0.0;
  const rowIndices = problem.rowIndices;
  const values = problem.values;
  for (
    let entry = problem.columnStarts[column], entryEnd = problem.columnStarts[column + 1];
    entry < entryEnd;
    entry++
  ) {
    const weightedValue = values[entry] * weights[rowIndices[entry]];
    sum += weightedValue;
    squareSum += weightedValue * values[entry];
  }
  return f64x2(sum, squareSum);
}

/** Adds a column's inner products with eight others to `sums`. `panel` holds those in row-major order from `start`. */
export function addPanelProducts(
  problem: Problem,
  column: i32,
  panel: Span<f64>,
  start: i32,
  end: i32,
  sums: Span<f64>,
): void {
  let sum0 = sums.getVector(0);
  let sum1 = sums.getVector(2);
  let sum2 = sums.getVector(4);
  let sum3 = sums.getVector(6);
  if (!problem.isSparse) {
    let valueAddress = getDenseColumn(problem, column).subarray(start).address;
    for (
      let rowAddress = panel.address, endAddress = panel.subarray(8 * (end - start)).address;
      rowAddress < endAddress;
      rowAddress += 128, valueAddress += 16
    ) {
      const firstValue = v128.load64_splat(valueAddress);
      const secondValue = v128.load64_splat(valueAddress, 8);
      sum0 = f64x2.add(
        sum0,
        multiplyAdd(f64x2.mul(firstValue, v128.load(rowAddress)), secondValue, v128.load(rowAddress, 64)),
      );
      sum1 = f64x2.add(
        sum1,
        multiplyAdd(f64x2.mul(firstValue, v128.load(rowAddress, 16)), secondValue, v128.load(rowAddress, 80)),
      );
      sum2 = f64x2.add(
        sum2,
        multiplyAdd(f64x2.mul(firstValue, v128.load(rowAddress, 32)), secondValue, v128.load(rowAddress, 96)),
      );
      sum3 = f64x2.add(
        sum3,
        multiplyAdd(f64x2.mul(firstValue, v128.load(rowAddress, 48)), secondValue, v128.load(rowAddress, 112)),
      );
    }
  } else {
    const rowIndices = problem.rowIndices;
    const values = problem.values;
    for (
      let entry = findEntry(problem, column, start), entryEnd = findEntry(problem, column, end);
      entry < entryEnd;
      entry++
    ) {
      const value = v128.load64_splat(values.subarray(entry).address);
      const rowAddress = panel.subarray(8 * (rowIndices[entry] - start)).address;
      sum0 = multiplyAdd(sum0, value, v128.load(rowAddress));
      sum1 = multiplyAdd(sum1, value, v128.load(rowAddress, 16));
      sum2 = multiplyAdd(sum2, value, v128.load(rowAddress, 32));
      sum3 = multiplyAdd(sum3, value, v128.load(rowAddress, 48));
    }
  }
  sums.setVector(0, sum0);
  sums.setVector(2, sum1);
  sums.setVector(4, sum2);
  sums.setVector(6, sum3);
}

/** Arguments for running {@link computeWeightedSums} on every column. */
@unmanaged
export class ColumnSumsJob {
  problem!: Problem;
  weights!: Span<f64>;
  /** Two per column: the weighted sum and the weighted sum of squares. */
  sums!: Span<f64>;
  columnsPerTask!: i32;
}

/** Computes `job.sums` for one task's columns. */
export function sumColumns(job: ColumnSumsJob, taskIndex: i32, _threadIndex: i32): void {
  const end = min(job.problem.columnCount, (taskIndex + 1) * job.columnsPerTask);
  for (let column = taskIndex * job.columnsPerTask; column < end; column++) {
    job.sums.setVector(2 * column, computeWeightedSums(job.problem, column, job.weights));
  }
}
