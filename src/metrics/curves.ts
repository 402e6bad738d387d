// Curves over a decreasing decision threshold.
import { type DisplayTable, formatNumber, withDisplay } from "../core/display.ts";
import { checkOptions, createEnumRule, createIntegerRule, withForeignNames } from "../core/options.ts";
import type { Label } from "../model/types.ts";
import type { Values } from "./arguments.ts";
import {
  type AverageOptions,
  choosePositiveClass,
  createAverageRules,
  createPositiveRules,
  type PositiveOptions,
} from "./classes.ts";
import { computeRankingMetric, computeRocArea, type Ranking, rankNonEmptyGroups, rankRows } from "./ranking.ts";
import { getClassScores, readScoredLabels, type Scores } from "./scores.ts";

/** The false and true positive rates of predicting positive when score ≥ threshold. */
export interface RocCurve {
  /** Infinity, then the distinct scores in decreasing order. */
  readonly thresholds: Float64Array;
  readonly falsePositiveRate: Float64Array;
  readonly truePositiveRate: Float64Array;
  readonly auc: number;
}

/** The precision and recall of predicting positive when score ≥ threshold. */
export interface PrecisionRecallCurve {
  /** Infinity, where recall is 0 and precision is defined as 1, then the distinct scores in decreasing order. */
  readonly thresholds: Float64Array;
  readonly precision: Float64Array;
  readonly recall: Float64Array;
  readonly averagePrecision: number;
  /** The fraction of positive rows, which is the precision of a random classifier. */
  readonly prevalence: number;
}

/** Predicted against observed rates, for each bin that has rows. */
export interface CalibrationCurve {
  /** The mean predicted probability, in increasing order. */
  readonly predicted: Float64Array;
  /** The fraction of positive rows. */
  readonly observed: Float64Array;
  /** The number of rows, or the sum of their weights. */
  readonly weights: Float64Array;
}

/** Options of {@link calibrationCurve}. */
export interface CalibrationOptions extends PositiveOptions {
  /** Default 10. */
  readonly bins?: number;
  /** Bins of equal width, the default, or of equal weight. Equal probabilities always share a bin. */
  readonly binning?: "uniform" | "quantile";
}

/** For Infinity and each distinct score, in decreasing order: the weight of its positive and negative rows. */
interface ThresholdCounts {
  readonly thresholds: Float64Array;
  readonly positiveWeights: Float64Array;
  readonly negativeWeights: Float64Array;
}

function countByThreshold([positives, negatives]: Ranking): ThresholdCounts {
  let positiveIndex = positives.scores.length - 1;
  let negativeIndex = negatives.scores.length - 1;
  const [thresholds, positiveWeights, negativeWeights] = [0, 1, 2].map(
    () => new Float64Array(positiveIndex + negativeIndex + 3),
  );
  thresholds[0] = Infinity;
  let count = 1;
  for (; positiveIndex >= 0 || negativeIndex >= 0; count++) {
    const threshold = Math.max(
      positiveIndex >= 0 ? positives.scores[positiveIndex] : -Infinity,
      negativeIndex >= 0 ? negatives.scores[negativeIndex] : -Infinity,
    );
    thresholds[count] = threshold;
    for (; positiveIndex >= 0 && positives.scores[positiveIndex] === threshold; positiveIndex--) {
      positiveWeights[count] += positives.weights ? positives.weights[positiveIndex] : 1;
    }
    for (; negativeIndex >= 0 && negatives.scores[negativeIndex] === threshold; negativeIndex--) {
      negativeWeights[count] += negatives.weights ? negatives.weights[negativeIndex] : 1;
    }
  }
  const truncateToCount = (values: Float64Array): Float64Array =>
    count < values.length ? values.slice(0, count) : values;
  return {
    thresholds: truncateToCount(thresholds),
    positiveWeights: truncateToCount(positiveWeights),
    negativeWeights: truncateToCount(negativeWeights),
  };
}

/** Replaces `values` in place by their normalized cumulative sum, which ends at exactly 1. */
function toCumulativeFractions(values: Float64Array): Float64Array {
  for (let index = 1; index < values.length; index++) values[index] += values[index - 1];
  const total = values[values.length - 1];
  for (let index = 0; index < values.length; index++) values[index] /= total;
  return values;
}

/** Up to `maxPointCount` evenly spaced points of a curve. */
function sampleCurvePoints(columns: Record<string, Float64Array>, maxPointCount = 11): DisplayTable {
  const columnValues = Object.values(columns);
  const lastIndex = columnValues[0].length - 1;
  const pointCount = Math.min(maxPointCount, lastIndex + 1);
  const getPoint = (index: number): number[] =>
    columnValues.map((values) => values[Math.round((index * lastIndex) / (pointCount - 1 || 1))]);
  return { header: Object.keys(columns), rows: Array.from({ length: pointCount }, (_, index) => getPoint(index)) };
}

function rankPositiveClass(
  caller: string,
  truth: Values<Label>,
  predicted: Scores,
  options?: PositiveOptions,
): Ranking {
  const checkedOptions = checkOptions(caller, options, createPositiveRules());
  const scoredLabels = readScoredLabels(truth, predicted, checkedOptions);
  return rankNonEmptyGroups(scoredLabels, choosePositiveClass(scoredLabels.classes, checkedOptions));
}

/** The ROC curve of the positive class against the rest, with a point for each distinct score. */
export function rocCurve(truth: Values<Label>, predicted: Scores, options?: PositiveOptions): RocCurve {
  const ranking = rankPositiveClass("rocCurve", truth, predicted, options);
  const { thresholds, positiveWeights, negativeWeights } = countByThreshold(ranking);
  const points = {
    thresholds,
    falsePositiveRate: toCumulativeFractions(negativeWeights),
    truePositiveRate: toCumulativeFractions(positiveWeights),
  };
  return withDisplay({ ...points, auc: computeRocArea(ranking) }, ({ auc }) => ({
    title: `ROC curve of ${thresholds.length} points, with area ${formatNumber(auc)}`,
    parts: [sampleCurvePoints(points)],
  }));
}

function computePrecisionRecallCurve(ranking: Ranking): PrecisionRecallCurve {
  const { thresholds, positiveWeights, negativeWeights: precision } = countByThreshold(ranking);
  let truePositiveWeight = 0;
  let predictedPositiveWeight = 0;
  let area = 0;
  precision[0] = 1;
  for (let index = 1; index < positiveWeights.length; index++) {
    truePositiveWeight += positiveWeights[index];
    predictedPositiveWeight += positiveWeights[index] + precision[index];
    precision[index] = truePositiveWeight / predictedPositiveWeight;
    area += positiveWeights[index] * precision[index];
  }
  const recall = toCumulativeFractions(positiveWeights);
  return {
    thresholds,
    precision,
    recall,
    averagePrecision: area / truePositiveWeight,
    prevalence: truePositiveWeight / predictedPositiveWeight,
  };
}

/** The precision-recall curve of the positive class against the rest, with a point for each distinct score. */
export function precisionRecallCurve(
  truth: Values<Label>,
  predicted: Scores,
  options?: PositiveOptions,
): PrecisionRecallCurve {
  const curve = computePrecisionRecallCurve(rankPositiveClass("precisionRecallCurve", truth, predicted, options));
  return withDisplay(curve, ({ thresholds, precision, recall, averagePrecision }) => ({
    title: `Precision-recall curve of ${recall.length} points, with average precision ${formatNumber(averagePrecision)}`,
    parts: [sampleCurvePoints({ thresholds, precision, recall })],
  }));
}

/**
 * The mean, over the positive rows, of the precision at each one's score, with no interpolation.
 * For more than two classes, the one-vs-rest average.
 */
export function averagePrecision(truth: Values<Label>, predicted: Scores, options?: AverageOptions): number {
  const checkedOptions = checkOptions("averagePrecision", options, createAverageRules());
  const scoredLabels = readScoredLabels(truth, predicted, checkedOptions);
  return computeRankingMetric(
    scoredLabels,
    checkedOptions,
    (ranking) => computePrecisionRecallCurve(ranking).averagePrecision,
  );
}

/** The observed frequency of the positive class in each bin of predicted probability. */
export function calibrationCurve(
  truth: Values<Label>,
  predicted: Scores,
  options?: CalibrationOptions,
): CalibrationCurve {
  const checkedOptions = checkOptions("calibrationCurve", options, {
    ...createPositiveRules(),
    bins: withForeignNames(createIntegerRule(1, 1_000_000), "n_bins"),
    binning: withForeignNames(createEnumRule("uniform", "quantile"), "strategy"),
  });
  const { bins: binCount = 10, binning = "uniform" } = checkedOptions;
  const scoredLabels = readScoredLabels(truth, predicted, checkedOptions, 0, 1);
  const positiveClass = choosePositiveClass(scoredLabels.classes, checkedOptions);
  const [predictedSums, positiveSums, weightSums] = [0, 1, 2].map(() => new Float64Array(binCount));
  function addToBin(bin: number, probability: number, positiveWeight: number, weight: number): void {
    predictedSums[bin] += weight * probability;
    positiveSums[bin] += positiveWeight;
    weightSums[bin] += weight;
  }
  if (binning === "uniform") {
    const probabilities = getClassScores(scoredLabels, positiveClass);
    for (let row = 0; row < probabilities.length; row++) {
      const weight = scoredLabels.weights ? scoredLabels.weights[row] : 1;
      const bin = Math.max(0, Math.ceil(probabilities[row] * binCount) - 1);
      addToBin(bin, probabilities[row], weight * +(scoredLabels.labels[row] === positiveClass), weight);
    }
  } else {
    const ranking = rankRows(scoredLabels, positiveClass);
    const totalWeight = ranking[0].totalWeight + ranking[1].totalWeight;
    const { thresholds, positiveWeights, negativeWeights } = countByThreshold(ranking);
    for (let index = positiveWeights.length - 1, cumulativeWeight = 0; index > 0; index--) {
      const weight = positiveWeights[index] + negativeWeights[index];
      addToBin(
        Math.min(binCount - 1, Math.floor((binCount * cumulativeWeight) / totalWeight)),
        thresholds[index],
        positiveWeights[index],
        weight,
      );
      cumulativeWeight += weight;
    }
  }
  const hasRows = (_: number, bin: number): boolean => weightSums[bin] > 0;
  const computeBinMeans = (sums: Float64Array): Float64Array =>
    sums.map((sum, bin) => sum / weightSums[bin]).filter(hasRows);
  const curve = {
    predicted: computeBinMeans(predictedSums),
    observed: computeBinMeans(positiveSums),
    weights: weightSums.filter(hasRows),
  };
  return withDisplay(curve, (points) => ({ title: "Calibration curve", parts: [sampleCurvePoints(points, 25)] }));
}
