// Summaries of the folds' scores, the selection of a candidate, and their display.
import type { Cell, DisplayTable } from "../core/display.ts";

/** One metric over the folds. */
export interface Score {
  /** The mean of the folds' scores, each weighted by its test rows. */
  readonly mean: number;
  /** The standard error of that mean, as in glmnet. NaN for a single fold. */
  readonly standardError: number;
  readonly byFold: Float64Array;
}

/** An estimator's score by the first metric, and by each. */
export interface Scored extends Score {
  /** Keyed by metric name. */
  readonly scores: Readonly<Record<string, Score>>;
  /** The distinct warnings of the folds. */
  readonly warnings: readonly string[];
}

/** How estimators were ranked. */
export interface Ranking {
  /** The name of the first metric. */
  readonly metric: string;
  readonly higherIsBetter: boolean;
  /** The number of folds that were scored. */
  readonly folds: number;
}

/** The weighted mean of the folds' scores, and its standard error. */
export function summarizeScores(byFold: Float64Array, weights: readonly number[]): Score {
  let [totalWeight, sum, sumOfSquares] = [0, 0, 0];
  for (let fold = 0; fold < byFold.length; fold++) {
    totalWeight += weights[fold];
    sum += weights[fold] * byFold[fold];
  }
  const mean = sum / totalWeight;
  for (let fold = 0; fold < byFold.length; fold++) sumOfSquares += weights[fold] * (byFold[fold] - mean) ** 2;
  const variance = sumOfSquares / totalWeight;
  return { mean, standardError: byFold.length > 1 ? Math.sqrt(variance / (byFold.length - 1)) : Number.NaN, byFold };
}

/** The mean over the folds and its standard error, for each of a sequence of candidates. */
export interface CvCurve {
  readonly mean: Float64Array;
  readonly standardError: Float64Array;
}

/** "min" selects the minimum error; "1se" the simplest candidate within one standard error of it. */
export type SelectionRule = "min" | "1se";

/** The index of the minimum; the first one on a tie. NaN counts as the maximum. */
export function findMinIndex(values: ArrayLike<number>): number {
  let minIndex = 0;
  for (let index = 1; index < values.length; index++)
    if (values[index] < (Number.isNaN(values[minIndex]) ? Infinity : values[minIndex])) minIndex = index;
  return minIndex;
}

/** The index of the candidate that `rule` selects from an error curve whose candidates are ordered simplest first. */
export function selectCandidate({ mean, standardError }: CvCurve, rule: SelectionRule = "min"): number {
  const minIndex = findMinIndex(mean);
  if (rule === "min") return minIndex;
  return mean.findIndex((error, index) => index === minIndex || error <= mean[minIndex] + standardError[minIndex]);
}

/** The indices of `scores` from best to worst. Ties keep their order, and NaN comes last. */
export function rankScores(scores: readonly Score[], { higherIsBetter }: Ranking): number[] {
  const losses = scores.map(({ mean }) => (Number.isNaN(mean) ? Infinity : higherIsBetter ? -mean : mean));
  return [...losses.keys()].sort((first, second) => losses[first] - losses[second] || 0);
}

/** One row per estimator: its labels, its first metric with the standard error, and the other metrics. */
export function createScoreTable<Row extends Scored>(
  { metric }: Ranking,
  rows: readonly Row[],
  header: readonly string[],
  getLabels: (row: Row) => Cell[],
): DisplayTable {
  const otherMetricNames = Object.keys(rows[0].scores).filter((name) => name !== metric);
  return {
    header: [...header, metric, "standard error", ...otherMetricNames],
    rows: rows.map((row) => [
      ...getLabels(row),
      row.mean,
      row.standardError,
      ...otherMetricNames.map((name) => row.scores[name].mean),
    ]),
  };
}
