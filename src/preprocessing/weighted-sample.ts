// One numeric column as a weighted sample, and its statistics. Missing values are skipped.

import { createIndexRange } from "../core/random.ts";
import { createRowError } from "../core/row-error.ts";
import { SparseMatrix } from "../linalg/sparse-matrix.ts";
import { takeFloat64 } from "../table/column.ts";
import { getNumericColumn, getStoredEntries } from "./column-operations.ts";
import type { FitContext } from "./step.ts";

/** Values with optional positive weights. */
export interface WeightedSample {
  readonly values: Float64Array;
  readonly weights?: Float64Array;
}

/** The minimum and maximum of a sample. Both are NaN if it has no values. */
export interface Extent {
  readonly min: number;
  readonly max: number;
}

function sumValues(values: Float64Array): number {
  let total = 0;
  for (let index = 0; index < values.length; index++) total += values[index];
  return total;
}

/** The stored entries, plus a single 0 with the total weight of the implicit zeros. */
function createSparseSample(
  matrix: SparseMatrix,
  index: number,
  rowWeights: Float64Array | undefined,
  totalWeight: number,
): WeightedSample {
  const storedColumn = getStoredEntries(matrix, index);
  const entryCount = storedColumn.rowIndices.length;
  if (entryCount === matrix.rows) return { values: storedColumn.values, weights: rowWeights };
  const [values, weights] = [new Float64Array(entryCount + 1), new Float64Array(entryCount + 1)];
  values.set(storedColumn.values);
  if (rowWeights) weights.set(takeFloat64(rowWeights, storedColumn.rowIndices));
  else weights.fill(1, 0, entryCount);
  weights[entryCount] = Math.max(totalWeight - sumValues(weights), totalWeight * Number.EPSILON);
  return { values, weights };
}

/** Blocked loops reduce rounding error in sums, and measured several times faster than one long loop. */
const BLOCK_ROW_COUNT = 1024;

/** Updates `extremes`, a [min, max] pair, with one block of `values`. */
function updateExtremes(values: Float64Array, start: number, extremes: Float64Array): void {
  let min = extremes[0];
  let max = extremes[1];
  for (let index = start, end = Math.min(values.length, start + BLOCK_ROW_COUNT); index < end; index++) {
    const value = values[index];
    if (value < min) min = value;
    if (value > max) max = value;
  }
  extremes[0] = min;
  extremes[1] = max;
}

/** The minimum and maximum of `values`. */
export function computeExtent(values: Float64Array): Extent {
  const extremes = Float64Array.of(Infinity, -Infinity);
  for (let start = 0; start < values.length; start += BLOCK_ROW_COUNT) updateExtremes(values, start, extremes);
  const [min, max] = extremes;
  return min <= max ? { min, max } : { min: Number.NaN, max: Number.NaN };
}

/** Creates a reader of each selected column by `selectionIndex`. The reader throws on text and infinite values. */
export function createSampleReader({
  features,
  columnIndices,
  columns,
  weights,
  rowCount,
}: FitContext): (selectionIndex: number) => WeightedSample & Extent {
  const totalWeight = weights ? sumValues(weights) : rowCount;
  return (selectionIndex) => {
    const index = columnIndices[selectionIndex];
    const sample =
      features instanceof SparseMatrix
        ? createSparseSample(features, index, weights, totalWeight)
        : { values: getNumericColumn(features, index).values, weights };
    const extent = computeExtent(sample.values);
    if (extent.min !== -Infinity && extent.max !== Infinity) return { ...sample, ...extent };
    const row = getNumericColumn(features, index).values.findIndex((value) => Math.abs(value) === Infinity);
    throw createRowError(
      "INVALID_INPUT",
      row,
      { columnName: columns[selectionIndex] },
      "is infinite. Drop that row or replace the value.",
    );
  };
}

/** Adds one block's Σ w ((value − origin) × factor)ᵏ to `sums[k]`, for k up to 2. */
function accumulatePowerSums(
  { values, weights }: WeightedSample,
  start: number,
  origin: number,
  factor: number,
  sums: Float64Array,
): void {
  let weightSum = 0;
  let firstMoment = 0;
  let secondMoment = 0;
  for (let index = start, end = Math.min(values.length, start + BLOCK_ROW_COUNT); index < end; index++) {
    const scaledDifference = (values[index] - origin) * factor;
    if (Number.isNaN(scaledDifference)) continue;
    const weight = weights ? weights[index] : 1;
    weightSum += weight;
    firstMoment += weight * scaledDifference;
    secondMoment += weight * scaledDifference * scaledDifference;
  }
  sums[0] += weightSum;
  sums[1] += firstMoment;
  sums[2] += secondMoment;
}

/** The means of (value − origin) × factor and of its square. */
function computeShiftedMoments(sample: WeightedSample, origin: number, factor: number): [number, number] {
  const sums = new Float64Array(3);
  for (let start = 0; start < sample.values.length; start += BLOCK_ROW_COUNT)
    accumulatePowerSums(sample, start, origin, factor, sums);
  return [sums[1] / sums[0], sums[2] / sums[0]];
}

/** The mean and the standard deviation, with no n − 1 correction. A constant sample gives its value and 0 exactly. */
export function computeSampleMoments(sample: WeightedSample & Partial<Extent>): { mean: number; deviation: number } {
  const { min, max } = sample.min === undefined ? computeExtent(sample.values) : (sample as Extent);
  if (!(min < max)) return { mean: min, deviation: 0 };
  // Scale by approximately the range, so that squares neither overflow nor underflow.
  const scale = 2 ** Math.max(-1000, Math.min(1000, Math.round(Math.log2(max - min))));
  let origin = sample.values.find((value) => !Number.isNaN(value)) as number;
  let [firstMoment, secondMoment] = computeShiftedMoments(sample, origin, 1 / scale);
  // One pass suffices unless the first value is so far from the mean that cancellation affects the variance.
  if (firstMoment * firstMoment > 0.95 * secondMoment) {
    origin += scale * firstMoment;
    [firstMoment, secondMoment] = computeShiftedMoments(sample, origin, 1 / scale);
  }
  return {
    mean: origin + scale * firstMoment,
    deviation: scale * Math.sqrt(Math.max(0, secondMoment - firstMoment * firstMoment)),
  };
}

/** A copy of the sample without missing values. */
export function dropMissingValues({ values, weights }: WeightedSample): WeightedSample {
  const rowIndices = createIndexRange(values.length);
  let nonMissingCount = 0;
  for (let row = 0; row < values.length; row++) if (!Number.isNaN(values[row])) rowIndices[nonMissingCount++] = row;
  const nonMissingRows = rowIndices.subarray(0, nonMissingCount);
  return { values: takeFloat64(values, nonMissingRows), weights: weights && takeFloat64(weights, nonMissingRows) };
}

/**
 * Approximates a sample without missing values by a few thousand weighted points, for means of smooth functions.
 * Each bin contributes two points that match its mean and variance.
 */
export function compressSample({ values, weights }: WeightedSample, binCount: number): Required<WeightedSample> {
  const { min, max } = computeExtent(values);
  const binWidth = (max - min) / (binCount - 1) || 1;
  const sums = new Float64Array(3 * binCount);
  for (let index = 0; index < values.length; index++) {
    const binCoordinate = (values[index] - min) / binWidth;
    const bin = Math.min(binCount - 1, Math.floor(binCoordinate));
    const weight = weights ? weights[index] : 1;
    sums[3 * bin] += weight;
    sums[3 * bin + 1] += weight * (binCoordinate - bin);
    sums[3 * bin + 2] += weight * (binCoordinate - bin) ** 2;
  }
  const [points, pointWeights]: number[][] = [[], []];
  for (let bin = 0; bin < binCount; bin++) {
    const weight = sums[3 * bin];
    if (weight === 0) continue;
    const mean = sums[3 * bin + 1] / weight;
    const deviation = Math.sqrt(Math.max(0, sums[3 * bin + 2] / weight - mean * mean));
    points.push(min + binWidth * (bin + mean - deviation), min + binWidth * (bin + mean + deviation));
    pointWeights.push(weight / 2, weight / 2);
  }
  return { values: Float64Array.from(points), weights: Float64Array.from(pointWeights) };
}
