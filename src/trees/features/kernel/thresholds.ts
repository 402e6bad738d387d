import { Span } from "../../../runtime/kernel/span";

/** A threshold with `lower` ≤ threshold < `upper`, including for adjacent, very large and infinite doubles. */
// @inline
export function computeMidpoint(lower: f64, upper: f64): f64 {
  const midpoint = lower / 2 + upper / 2;
  return midpoint >= lower && midpoint < upper ? midpoint : lower;
}

/**
 * Deduplicates sorted non-zero values, each representing `rowsPerValue` rows, and inserts zero in order. Writes
 * `distinctValues`, which may start one element before `sortedValues`, and `rowCounts`. Returns the distinct count.
 */
export function countDistinct(
  sortedValues: Span<f64>,
  length: i32,
  rowsPerValue: f64,
  zeroCount: i32,
  distinctValues: Span<f64>,
  rowCounts: Span<f64>,
): i32 {
  let distinctCount = 0;
  let isZeroPending = zeroCount > 0;
  for (let index = 0; index < length || isZeroPending; distinctCount++) {
    const start = index;
    const value = index < length ? sortedValues[index] : Infinity;
    if (isZeroPending && value > 0) {
      distinctValues[distinctCount] = 0;
      rowCounts[distinctCount] = zeroCount;
      isZeroPending = false;
    } else {
      while (index < length && sortedValues[index] === value) index++;
      distinctValues[distinctCount] = value;
      rowCounts[distinctCount] = rowsPerValue * (index - start);
    }
  }
  return distinctCount;
}

/**
 * Writes at most `maxBins` − 1 thresholds and returns their count. A value with at least 1 / `maxBins` of the rows
 * gets its own bin, and the other values are divided evenly among the remaining bins.
 */
export function chooseThresholds(
  distinctValues: Span<f64>,
  rowCounts: Span<f64>,
  distinctCount: i32,
  maxBins: i32,
  thresholds: Span<f64>,
): i32 {
  let totalRowCount: f64 = 0;
  for (let index = 0; index < distinctCount; index++) totalRowCount += rowCounts[index];
  const frequentValueCutoff = distinctCount <= maxBins ? 0 : totalRowCount / maxBins;
  let remainingRowCount = totalRowCount;
  let remainingBinCount = maxBins;
  for (let index = 0; index < distinctCount; index++) {
    if (rowCounts[index] < frequentValueCutoff) continue;
    remainingRowCount -= rowCounts[index];
    remainingBinCount--;
  }
  let thresholdCount = 0;
  let binRowCount: f64 = 0;
  for (let index = 0; index + 1 < distinctCount && thresholdCount + 1 < maxBins; index++) {
    if (rowCounts[index] < frequentValueCutoff) {
      binRowCount += rowCounts[index];
      const fillFraction = rowCounts[index + 1] < frequentValueCutoff ? 1.0 : 0.5;
      if (binRowCount * max(remainingBinCount, 0) < fillFraction * remainingRowCount) continue;
      remainingBinCount--;
    }
    thresholds[thresholdCount++] = computeMidpoint(distinctValues[index], distinctValues[index + 1]);
    remainingRowCount -= binRowCount;
    binRowCount = 0;
  }
  return thresholdCount;
}
