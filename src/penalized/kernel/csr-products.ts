// Matrix-vector products over all columns in CSR order. Once the working set covers much of the data this is faster
// than CSC order, which streams the row-indexed vector through the cache once per high-frequency column.

import { Span } from "../../runtime/kernel/span";
import { Problem } from "./problem";

/** Sets `scores` to `shift` + X `coefficients` for the rows from `start` to `end`. */
export function multiplyRows(
  problem: Problem,
  coefficients: Span<f64>,
  shift: f64,
  scores: Span<f64>,
  start: i32,
  end: i32,
): void {
  const columnIndices = problem.columnIndices;
  const values = problem.rowValues;
  const rowStarts = problem.rowStarts;
  for (let row = start, entry = rowStarts[start]; row < end; row++) {
    const entryEnd = rowStarts[row + 1];
    let sum = shift;
    if (values.address === 0) {
      for (; entry + 4 <= entryEnd; entry += 4) {
        const indexAddress = columnIndices.subarray(entry).address;
        const pairSum = coefficients[load<i32>(indexAddress)] + coefficients[load<i32>(indexAddress, 4)];
        sum += pairSum + (coefficients[load<i32>(indexAddress, 8)] + coefficients[load<i32>(indexAddress, 12)]);
      }
      for (; entry < entryEnd; entry++) sum += coefficients[columnIndices[entry]];
    }
    for (; entry < entryEnd; entry++) sum += values[entry] * coefficients[columnIndices[entry]];
    scores[row] = sum;
  }
}

/** Adds Xᵀ `factors`, over the rows from `start` to `end`, to `products`. */
export function addScaledRows(problem: Problem, factors: Span<f64>, products: Span<f64>, start: i32, end: i32): void {
  const columnIndices = problem.columnIndices;
  const values = problem.rowValues;
  const rowStarts = problem.rowStarts;
  for (let row = start; row < end; row++) {
    const factor = factors[row];
    if (factor === 0) continue;
    const entryEnd = rowStarts[row + 1];
    let entry = rowStarts[row];
    if (values.address === 0) {
      for (; entry + 4 <= entryEnd; entry += 4) {
        const indexAddress = columnIndices.subarray(entry).address;
        products[load<i32>(indexAddress)] += factor;
        products[load<i32>(indexAddress, 4)] += factor;
        products[load<i32>(indexAddress, 8)] += factor;
        products[load<i32>(indexAddress, 12)] += factor;
      }
      for (; entry < entryEnd; entry++) products[columnIndices[entry]] += factor;
    }
    for (; entry < entryEnd; entry++) products[columnIndices[entry]] += factor * values[entry];
  }
}

/** Builds the CSR arrays from the CSC arrays. `rowStarts` must be zero-filled, with one extra element. */
export function buildCsr(problem: Problem): void {
  const rowIndices = problem.rowIndices;
  const columnStarts = problem.columnStarts;
  // Counts are stored at row + 2, so the prefix sum puts each start at row + 1. Filling advances it to the row's end.
  const cursors = problem.rowStarts.subarray(1);
  for (let entry = 0; entry < columnStarts[problem.columnCount]; entry++) cursors[rowIndices[entry] + 1] += 1;
  for (let row = 0; row < problem.rowCount; row++) cursors[row + 1] += cursors[row];
  for (let column = 0; column < problem.columnCount; column++) {
    for (let entry = columnStarts[column], entryEnd = columnStarts[column + 1]; entry < entryEnd; entry++) {
      const csrIndex = cursors[rowIndices[entry]];
      cursors[rowIndices[entry]] = csrIndex + 1;
      problem.columnIndices[csrIndex] = column;
      if (problem.rowValues.address !== 0) problem.rowValues[csrIndex] = problem.values[entry];
    }
  }
}
