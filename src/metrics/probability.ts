// Metrics of predicted probabilities.

import { checkOptions } from "../core/options.ts";
import { createRowError } from "../core/row-error.ts";
import type { Label } from "../model/types.ts";
import type { Values } from "./arguments.ts";
import { choosePositiveClass, createPositiveRules, type PositiveOptions } from "./classes.ts";
import { computeWeightedMean } from "./mean.ts";
import { getClassScores, readScoredLabels, type ScoredLabels, type Scores } from "./scores.ts";

/** Loose enough for probabilities that were computed in single precision or rounded for a file. */
const SUM_TOLERANCE = 1e-3;

/** Validated probabilities. `positive` is set for a one-vs-rest metric, and absent when every class is scored. */
type Probabilities = ScoredLabels & { readonly positive?: Label };

function readProbabilities(
  caller: string,
  truth: Values<Label>,
  predicted: Scores,
  options?: PositiveOptions,
): Probabilities {
  const checkedOptions = checkOptions(caller, options, createPositiveRules());
  const scoredLabels = readScoredLabels(truth, predicted, checkedOptions, 0, 1);
  const { classes, columns, labels } = scoredLabels;
  if (columns.length === 1 || checkedOptions.positive !== undefined) {
    return { ...scoredLabels, positive: choosePositiveClass(classes, checkedOptions) };
  }
  for (let row = 0; row < labels.length; row++) {
    let sum = 0;
    for (let index = 0; index < columns.length; index++) sum += columns[index][row];
    if (Math.abs(sum - 1) > SUM_TOLERANCE) {
      throw createRowError("INVALID_INPUT", row, { argumentName: "predicted" }, `sums to ${sum}; expected 1.`);
    }
  }
  return scoredLabels;
}

/** The predicted probability of each row's true class. */
function getTrueClassProbabilities(probabilities: Probabilities): Float64Array {
  const { labels, classes, columns, positive } = probabilities;
  const trueClassProbabilities = new Float64Array(labels.length);
  if (positive !== undefined) {
    const scores = getClassScores(probabilities, positive);
    for (let row = 0; row < trueClassProbabilities.length; row++)
      trueClassProbabilities[row] = Math.abs(+(labels[row] !== positive) - scores[row]);
    return trueClassProbabilities;
  }
  const columnsByLabel = new Map(Array.from(classes, (label, index) => [label, columns[index]]));
  for (let row = 0; row < trueClassProbabilities.length; row++)
    trueClassProbabilities[row] = columnsByLabel.get(labels[row])?.[row] ?? 0;
  return trueClassProbabilities;
}

/** The mean of −ln p, where p is the predicted probability of the true class, clipped to [2⁻⁵², 1 − 2⁻⁵²]. */
export function logLoss(truth: Values<Label>, predicted: Scores, options?: PositiveOptions): number {
  const probabilities = readProbabilities("logLoss", truth, predicted, options);
  const losses = getTrueClassProbabilities(probabilities);
  for (let row = 0; row < losses.length; row++) {
    losses[row] = -Math.log(Math.min(Math.max(losses[row], Number.EPSILON), 1 - Number.EPSILON));
  }
  return computeWeightedMean(losses, probabilities.weights);
}

/** The mean squared error of the positive class's probability. For more than two classes, the sum over them. */
export function brierScore(truth: Values<Label>, predicted: Scores, options?: PositiveOptions): number {
  const probabilities = readProbabilities("brierScore", truth, predicted, options);
  const { labels, classes, positive } = probabilities;
  const scoredClasses = positive === undefined ? classes.slice(classes.length === 2 ? 1 : 0) : [positive];
  const errors = new Float64Array(labels.length);
  for (const label of scoredClasses) {
    const scores = getClassScores(probabilities, label);
    for (let row = 0; row < errors.length; row++) errors[row] += (+(labels[row] === label) - scores[row]) ** 2;
  }
  return computeWeightedMean(errors, probabilities.weights);
}
