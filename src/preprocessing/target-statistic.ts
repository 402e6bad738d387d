// The smoothed target mean by level, cross-fitted so that a row's own label does not leak into its encoding.
import type { Folds } from "../validation/folds.ts";

/** The folds, weights and smoothing of {@link computeTargetStatistic}. */
export interface TargetStatisticOptions {
  /** Must not be stratified by label, which would leak it. A row with fold id `count` is encoded but not fitted on. */
  readonly folds: Folds;
  /** The prior's weight in each level's mean, in rows of average weight. */
  readonly smoothing: number;
  readonly weights?: ArrayLike<number>;
  /** The encoding of a missing value, and of a level with no training rows. Default: the prior. */
  readonly unknownValue?: number;
}

/** A target's smoothed mean for each level of one column. */
export interface TargetStatistic {
  /** Computed on all rows that are in a fold, for encoding new rows. */
  readonly levelMeans: Float64Array;
  /** The mean of all rows that are in a fold. */
  readonly prior: number;
  /** Writes each training row's encoding, which comes from the other folds alone, prior included. */
  encodeRows(output: Float64Array): Float64Array;
}

/**
 * Replaces each fold's sum by the sum of the other folds (by time, the earlier ones), and the excluded rows' sum by
 * the sum of all folds. Subtracting from a total would leak a fold's own labels through rounding error.
 */
function sumTrainingFolds(sums: Float64Array, { count: foldCount, isTimeOrdered }: Folds): void {
  const suffixSums = new Float64Array(foldCount + 1);
  for (let start = 0; start < sums.length; start += foldCount + 1) {
    for (let fold = foldCount - 1; fold >= 0; fold--) suffixSums[fold] = suffixSums[fold + 1] + sums[start + fold];
    let prefixSum = 0;
    for (let fold = 0; fold < foldCount; fold++) {
      const foldSum = sums[start + fold];
      sums[start + fold] = isTimeOrdered ? prefixSum : prefixSum + suffixSums[fold + 1];
      prefixSum += foldSum;
    }
    sums[start + foldCount] = prefixSum;
  }
}

/** A row's index in the tables. Branch-free, because the positions of missing codes are unpredictable. */
function getCellIndex(code: number, fold: number, foldCount: number): number {
  return (((code + 1) & ~(code >> 31)) + 1) * (foldCount + 1) + fold;
}

/**
 * Adds each row to its cells of both tables, and returns the number that are in a fold. Totals are summed by row and
 * not by level, so that their rounding does not depend on how the levels are numbered.
 */
function accumulateRows(
  codes: Int32Array,
  { ids: foldIds, count: foldCount }: Folds,
  target: ArrayLike<number>,
  weights: ArrayLike<number> | undefined,
  sums: Float64Array,
  weightSums: Float64Array,
): number {
  let includedRowCount = 0;
  for (let row = 0; row < codes.length; row++) {
    const fold = foldIds[row];
    const cellIndex = getCellIndex(codes[row], fold, foldCount);
    const weight = weights ? weights[row] : 1;
    const weightedTarget = weight * target[row];
    sums[cellIndex] += weightedTarget;
    weightSums[cellIndex] += weight;
    sums[fold] += weightedTarget;
    weightSums[fold] += weight;
    includedRowCount += +(fold < foldCount);
  }
  return includedRowCount;
}

function lookUpRows(
  codes: Int32Array,
  { ids: foldIds, count: foldCount }: Folds,
  table: Float64Array,
  output: Float64Array,
): Float64Array {
  for (let row = 0; row < codes.length; row++) output[row] = table[getCellIndex(codes[row], foldIds[row], foldCount)];
  return output;
}

/**
 * Computes the mean of `target` for each of `levelCount` levels, shrunk toward the overall mean. Negative `codes` are
 * missing. For classes, call it with each class's indicator.
 */
export function computeTargetStatistic(
  codes: Int32Array,
  levelCount: number,
  target: ArrayLike<number>,
  { folds, smoothing, weights, unknownValue }: TargetStatisticOptions,
): TargetStatistic {
  // Both tables have a row of totals, one for missing values and one for each level. Each has a cell for each fold
  // and one for all.
  const { count: foldCount } = folds;
  const stride = foldCount + 1;
  const means = new Float64Array((levelCount + 2) * stride);
  const levelWeights = new Float64Array(means.length);
  const includedRowCount = accumulateRows(codes, folds, target, weights, means, levelWeights);
  sumTrainingFolds(means, folds);
  sumTrainingFolds(levelWeights, folds);
  const priors = means.slice(0, stride).map((sum, fold) => (levelWeights[fold] > 0 ? sum / levelWeights[fold] : 0));
  // The earliest fold has no training rows. One constant for all its rows reveals no label.
  if (folds.isTimeOrdered) priors[0] = priors[foldCount];
  const priorWeight = (smoothing * levelWeights[foldCount]) / includedRowCount;
  for (let start = stride; start < means.length; start += stride) {
    for (let fold = 0, cellIndex = start; fold < stride; fold++, cellIndex++) {
      means[cellIndex] =
        start > stride && levelWeights[cellIndex] > 0
          ? (means[cellIndex] + priorWeight * priors[fold]) / (levelWeights[cellIndex] + priorWeight)
          : (unknownValue ?? priors[fold]);
    }
  }
  return {
    levelMeans: new Float64Array(levelCount).map((_, level) => means[(level + 2) * stride + foldCount]),
    prior: priors[foldCount],
    encodeRows: (output) => lookUpRows(codes, folds, means, output),
  };
}

/** Each level's share of the total weight, cross-fitted like a target statistic. NaN for a missing or absent level. */
export function computeLevelFrequencies(
  codes: Int32Array,
  levelCount: number,
  folds: Folds,
  weights?: ArrayLike<number>,
): { frequencies: Float64Array } & Pick<TargetStatistic, "encodeRows"> {
  const stride = folds.count + 1;
  const table = new Float64Array((levelCount + 2) * stride);
  for (let row = 0; row < codes.length; row++) {
    const weight = weights ? weights[row] : 1;
    table[getCellIndex(codes[row], folds.ids[row], folds.count)] += weight;
    table[folds.ids[row]] += weight;
  }
  sumTrainingFolds(table, folds);
  table.fill(0, stride, 2 * stride);
  for (let index = stride; index < table.length; index++)
    table[index] = table[index] > 0 ? table[index] / table[index % stride] : Number.NaN;
  return {
    frequencies: new Float64Array(levelCount).map((_, level) => table[(level + 2) * stride + folds.count]),
    encodeRows: (output) => lookUpRows(codes, folds, table, output),
  };
}
