// Ranking metrics.
import { formatValue, ShrinkfitError } from "../core/errors.ts";
import { checkOptions } from "../core/options.ts";
import type { Label } from "../model/types.ts";
import type { Values } from "./arguments.ts";
import { sortScoresByGroup, type WeightedScores } from "./bucket-sort.ts";
import { type AverageOptions, choosePositiveClass, createAverageRules, isAveraged } from "./classes.ts";
import { getClassScores, readScoredLabels, type ScoredLabels, type Scores } from "./scores.ts";

/** Scores in increasing order. */
export interface SortedScores extends WeightedScores {
  /** The sum of the weights. */
  readonly totalWeight: number;
}

/** The positive and negative rows, sorted separately so that the sort need not move labels. */
export type Ranking = readonly [positives: SortedScores, negatives: SortedScores];

/** Ranks the rows for `positiveClass` against the rest. Either group may be empty. */
export function rankRows(scoredLabels: ScoredLabels, positiveClass: Label): Ranking {
  const { labels, weights } = scoredLabels;
  const groupIds = new Uint16Array(labels.length);
  for (let row = 0; row < groupIds.length; row++)
    groupIds[row] = weights?.[row] === 0 ? 2 : +(labels[row] !== positiveClass);
  const [positives, negatives] = sortScoresByGroup(
    { scores: getClassScores(scoredLabels, positiveClass), weights },
    groupIds,
  ).map((group) => ({
    ...group,
    totalWeight: group.weights?.reduce((sum, weight) => sum + weight, 0) ?? group.scores.length,
  }));
  return [positives, negatives];
}

/** As {@link rankRows}, but throws if either group is empty. */
export function rankNonEmptyGroups(scoredLabels: ScoredLabels, positiveClass: Label): Ranking {
  const ranking = rankRows(scoredLabels, positiveClass);
  if (ranking.some((group) => group.totalWeight === 0)) {
    throw new ShrinkfitError(
      "INVALID_INPUT",
      `truth must contain both the class ${formatValue(positiveClass)} and at least one other class.`,
    );
  }
  return ranking;
}

/** Applies `computeMetric` to the positive class's ranking, or averages it over the classes that occur. */
export function computeRankingMetric(
  scoredLabels: ScoredLabels,
  options: AverageOptions,
  computeMetric: (ranking: Ranking) => number,
): number {
  const { classes, distinctLabels } = scoredLabels;
  const isSingleColumn = scoredLabels.columns.length === 1 && !options.average;
  if (distinctLabels.length > 1 && (isSingleColumn || !isAveraged(classes, options))) {
    return computeMetric(rankNonEmptyGroups(scoredLabels, choosePositiveClass(classes, options)));
  }
  if (distinctLabels.length > 1 && scoredLabels.columns.length === 1) {
    throw new ShrinkfitError(
      "INVALID_OPTION",
      "average requires one score column per class; predicted has 1. Use predictDistribution.",
    );
  }
  let sum = 0;
  let totalWeight = 0;
  for (const label of distinctLabels) {
    const ranking = rankNonEmptyGroups(scoredLabels, label);
    const weight = options.average === "weighted" ? ranking[0].totalWeight : 1;
    sum += weight * computeMetric(ranking);
    totalWeight += weight;
  }
  return sum / totalWeight;
}

/** The fraction of concordant positive-negative pairs; a tie counts as 0.5. */
export function computeRocArea([positives, negatives]: Ranking): number {
  const { scores, weights } = negatives;
  let area = 0;
  let cumulativeNegativeWeight = 0;
  let tiedNegativeWeight = 0;
  for (let index = 0, negativeIndex = 0; index < positives.scores.length; index++) {
    const score = positives.scores[index];
    if (index > 0 && score !== positives.scores[index - 1]) tiedNegativeWeight = 0;
    for (; negativeIndex < scores.length && scores[negativeIndex] <= score; negativeIndex++) {
      const weight = weights ? weights[negativeIndex] : 1;
      cumulativeNegativeWeight += weight;
      if (scores[negativeIndex] === score) tiedNegativeWeight += weight;
    }
    area +=
      (positives.weights ? positives.weights[index] : 1) *
      ((cumulativeNegativeWeight - tiedNegativeWeight / 2) / negatives.totalWeight);
  }
  return area / positives.totalWeight;
}

/**
 * The area under the ROC curve: the probability that a positive row scores above a negative one; a tie counts as 0.5.
 * For more than two classes, the one-vs-rest average.
 */
export function rocAuc(truth: Values<Label>, predicted: Scores, options?: AverageOptions): number {
  const checkedOptions = checkOptions("rocAuc", options, createAverageRules());
  return computeRankingMetric(readScoredLabels(truth, predicted, checkedOptions), checkedOptions, computeRocArea);
}
