// Metrics of predicted labels.
import { withDisplay } from "../core/display.ts";
import { formatValueList, ShrinkfitError } from "../core/errors.ts";
import { checkOptions } from "../core/options.ts";
import type { Label } from "../model/types.ts";
import { readLabels, readTrialOutcomes, readWeights, repeatTwice, sortLabels, type Values } from "./arguments.ts";
import {
  type AverageOptions,
  type ClassesOptions,
  choosePositiveClass,
  createAverageRules,
  createClassesRules,
  isAveraged,
  resolveClasses,
} from "./classes.ts";
import { computeWeightedMean } from "./mean.ts";

/** The counts of each pair of true and predicted class. */
export interface ConfusionMatrix {
  readonly classes: readonly Label[];
  /** `counts[i][j]` is the number, or weight, of the rows of `classes[i]` that were predicted as `classes[j]`. */
  readonly counts: readonly (readonly number[])[];
}

/** Options of {@link precision}, {@link recall} and {@link f1}. The "micro" average pools the classes' counts. */
export type LabelOptions = AverageOptions<"macro" | "weighted" | "micro">;

const MAX_CONFUSION_CLASSES = 1000;

interface LabelPairs {
  readonly truth: ArrayLike<Label>;
  readonly predicted: ArrayLike<Label>;
  readonly weights?: Float64Array;
  /** The sorted labels that occur in `truth` or `predicted`. */
  readonly distinctLabels: readonly Label[];
}

function readLabelPairs(truth: Values<Label>, predicted: Values<Label>, options: ClassesOptions): LabelPairs {
  const weights = readWeights(options, truth?.length);
  if (options.trialCounts !== undefined) {
    const outcomes = readTrialOutcomes(truth, options.trialCounts, weights);
    const { labels } = readLabels("predicted", predicted, truth.length, weights);
    return readLabelPairs(outcomes.labels, repeatTwice(labels), { weights: outcomes.weights });
  }
  const trueLabels = readLabels("truth", truth, undefined, weights);
  const predictedLabels = readLabels("predicted", predicted, truth.length, weights);
  const isFraction = (label: Label): boolean => typeof label === "number" && !Number.isInteger(label);
  const areScores = predictedLabels.distinctLabels.some(isFraction) && !trueLabels.distinctLabels.some(isFraction);
  if (areScores || typeof trueLabels.distinctLabels[0] !== typeof predictedLabels.distinctLabels[0]) {
    throw new ShrinkfitError(
      "INVALID_INPUT",
      `truth contains ${formatValueList(trueLabels.distinctLabels, 3)}, but predicted contains ${formatValueList(predictedLabels.distinctLabels, 3)}. ` +
        "Pass labels of the same type, as from model.predict, not probabilities.",
    );
  }
  const distinctLabels = sortLabels([...trueLabels.distinctLabels, ...predictedLabels.distinctLabels]);
  return { truth: trueLabels.labels, predicted: predictedLabels.labels, weights, distinctLabels };
}

/** Calls `callback` with the indices of each row's true and predicted class. */
function forEachLabelPair(
  { truth, predicted, weights }: LabelPairs,
  classes: readonly Label[],
  callback: (trueIndex: number, predictedIndex: number, weight: number) => void,
): void {
  const classIndices = new Map(Array.from(classes, (label, index) => [label, index]));
  const getClassIndex = (label: Label): number =>
    classes.length === 2 ? +(label === classes[1]) : (classIndices.get(label) as number);
  for (let row = 0; row < truth.length; row++) {
    const weight = weights ? weights[row] : 1;
    if (weight > 0) callback(getClassIndex(truth[row]), getClassIndex(predicted[row]), weight);
  }
}

/** The weighted fraction of rows for which `truth === predicted` equals `isCorrect`. */
function computeRowFraction(
  isCorrect: boolean,
  truth: Values<Label>,
  predicted: Values<Label>,
  checkedOptions: ClassesOptions,
): number {
  const labelPairs = readLabelPairs(truth, predicted, checkedOptions);
  resolveClasses(labelPairs.distinctLabels, checkedOptions);
  let matchingWeight = 0;
  let totalWeight = 0;
  for (let row = 0; row < labelPairs.truth.length; row++) {
    const weight = labelPairs.weights ? labelPairs.weights[row] : 1;
    matchingWeight += weight * +((labelPairs.truth[row] === labelPairs.predicted[row]) === isCorrect);
    totalWeight += weight;
  }
  return matchingWeight / totalWeight;
}

/** The fraction of rows predicted correctly. With `classes`, any other label throws. */
export function accuracy(truth: Values<Label>, predicted: Values<Label>, options?: ClassesOptions): number {
  return computeRowFraction(true, truth, predicted, checkOptions("accuracy", options, createClassesRules()));
}

/** The fraction of rows predicted incorrectly. */
export function errorRate(truth: Values<Label>, predicted: Values<Label>, options?: ClassesOptions): number {
  return computeRowFraction(false, truth, predicted, checkOptions("errorRate", options, createClassesRules()));
}

/** The counts of true class, by row, against predicted class, by column. */
export function confusionMatrix(
  truth: Values<Label>,
  predicted: Values<Label>,
  options?: ClassesOptions,
): ConfusionMatrix {
  const checkedOptions = checkOptions("confusionMatrix", options, createClassesRules());
  const labelPairs = readLabelPairs(truth, predicted, checkedOptions);
  const classes = Array.from(resolveClasses(labelPairs.distinctLabels, checkedOptions));
  if (classes.length > MAX_CONFUSION_CLASSES) {
    throw new ShrinkfitError(
      "TOO_LARGE",
      `confusionMatrix supports at most ${MAX_CONFUSION_CLASSES} classes; got ${classes.length}. For a numeric target, use meanSquaredError.`,
    );
  }
  const counts = classes.map(() => classes.map(() => 0));
  forEachLabelPair(labelPairs, classes, (trueIndex, predictedIndex, weight) => {
    counts[trueIndex][predictedIndex] += weight;
  });
  const header = ["true \\ predicted", ...classes.map(String)];
  return withDisplay({ classes, counts }, () => ({
    title: "Confusion matrix",
    parts: [{ header, rows: counts.map((row, index) => [String(classes[index]), ...row]) }],
  }));
}

/** A metric of one class, from its weighted counts of true, actual and predicted positives. */
type ClassMetric = (truePositives: number, actualPositives: number, predictedPositives: number) => number;

function computeLabelMetric(
  caller: string,
  truth: Values<Label>,
  predicted: Values<Label>,
  options: LabelOptions | undefined,
  computeMetric: ClassMetric,
): number {
  const checkedOptions = checkOptions(caller, options, createAverageRules("micro"));
  const labelPairs = readLabelPairs(truth, predicted, checkedOptions);
  const classes = resolveClasses(labelPairs.distinctLabels, checkedOptions);
  const [truePositives, actualPositives, predictedPositives] = [0, 1, 2].map(() => new Float64Array(classes.length));
  forEachLabelPair(labelPairs, classes, (trueClass, predictedClass, weight) => {
    truePositives[trueClass] += weight * +(trueClass === predictedClass);
    actualPositives[trueClass] += weight;
    predictedPositives[predictedClass] += weight;
  });
  // 0 / 0 counts as 0.
  const classScores = truePositives.map(
    (_, index) => computeMetric(truePositives[index], actualPositives[index], predictedPositives[index]) || 0,
  );
  if (!isAveraged(classes, checkedOptions))
    return classScores[classes.indexOf(choosePositiveClass(classes, checkedOptions))];
  if (checkedOptions.average === "micro")
    return computeWeightedMean(truePositives) / computeWeightedMean(actualPositives);
  const presenceWeights = actualPositives.map((weight, index) => Number(weight + predictedPositives[index] > 0));
  return computeWeightedMean(classScores, checkedOptions.average === "weighted" ? actualPositives : presenceWeights);
}

/** True positives divided by predicted positives; 0 if there are no predicted positives. */
export function precision(truth: Values<Label>, predicted: Values<Label>, options?: LabelOptions): number {
  return computeLabelMetric(
    "precision",
    truth,
    predicted,
    options,
    (truePositives, _, predictedPositives) => truePositives / predictedPositives,
  );
}

/** True positives divided by actual positives; 0 if there are no actual positives. */
export function recall(truth: Values<Label>, predicted: Values<Label>, options?: LabelOptions): number {
  return computeLabelMetric(
    "recall",
    truth,
    predicted,
    options,
    (truePositives, actualPositives) => truePositives / actualPositives,
  );
}

/** The harmonic mean of precision and recall. */
export function f1(truth: Values<Label>, predicted: Values<Label>, options?: LabelOptions): number {
  return computeLabelMetric(
    "f1",
    truth,
    predicted,
    options,
    (truePositives, actualPositives, predictedPositives) =>
      (2 * truePositives) / (actualPositives + predictedPositives),
  );
}
