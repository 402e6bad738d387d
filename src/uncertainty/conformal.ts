// Cross-conformal prediction for any estimator.
import { ShrinkfitError } from "../core/errors.ts";
import { recordFactoryCall } from "../core/factory-calls.ts";
import { createIndexRange } from "../core/random.ts";
import { isClassifier } from "../model/is-classifier.ts";
import type { Classifier, CommonOptions, Estimator, Given, Model, Target } from "../model/types.ts";
import type { WrapperOptions } from "../preprocessing/pipeline.ts";
import { type FitTask, getFitStatus, runFit } from "../runtime/fit-runner.ts";
import type { Input } from "../table/input.ts";
import { readFiniteNumbers } from "../table/per-row.ts";
import { checkEstimator, getTargetValues } from "../validation/meta-estimator.ts";
import { type ConformalModel, type ConformalState, createConformalModel } from "./conformal-model.ts";
import { type CrossFit, concatenateArrays, crossFitEstimator, getHeldOutProbabilities } from "./cross-fit.ts";
import { getInputNames, type NormalizedErrors, normalizeErrors } from "./noise-model.ts";

/** A score is omitted if the level that it adds is below this fraction of the remaining tail probability. */
const LEVEL_RESOLUTION = 0.005;

/** The score of rank k among n bounds a new score with probability k / (n + 1). Omitting a score only widens a bound. */
function tabulateScores(
  { scores, weights }: NormalizedErrors,
  sampleSize: number,
): Pick<ConformalState, "scores" | "levels"> {
  const order = createIndexRange(scores.length).sort((first, second) => scores[first] - scores[second]);
  const totalWeight = weights?.reduce((sum, weight) => sum + weight, 0) ?? scores.length;
  const [retainedScores, levels]: number[][] = [[], []];
  let cumulativeWeight = 0;
  for (const [rank, row] of order.entries()) {
    cumulativeWeight += weights?.[row] ?? 1;
    const level = (cumulativeWeight / totalWeight) * (sampleSize / (sampleSize + 1));
    const nextRow = order[rank + 1];
    const nextStep = nextRow === undefined ? 1 : (weights?.[nextRow] ?? 1) / totalWeight;
    if (level + nextStep - (levels.at(-1) ?? 0) < LEVEL_RESOLUTION * (1 - level)) continue;
    retainedScores.push(scores[row]);
    levels.push(level);
  }
  return { scores: new Float64Array(retainedScores), levels: new Float64Array(levels) };
}

/** Minus the probability of the true class, which unlike 1 - p keeps the precision of small probabilities. */
function scoreClasses(crossFit: CrossFit, { classes }: Classifier): NormalizedErrors {
  const { target, weights, rowCount } = crossFit.heldOutRows;
  const labels = getTargetValues(target);
  const scores = new Float64Array(rowCount);
  for (const label of classes) {
    const probabilities = getHeldOutProbabilities(crossFit, label);
    for (let row = 0; row < rowCount; row++) if (labels[row] === label) scores[row] = -probabilities[row];
  }
  return { scores, weights };
}

function scoreErrors(
  crossFit: CrossFit,
  inputNames: readonly string[],
  { seed, threads }: WrapperOptions,
): NormalizedErrors {
  const predictions = concatenateArrays(crossFit.folds.map(({ values }) => values as Float64Array));
  const errors = readFiniteNumbers(crossFit.heldOutRows.target).map((value, row) => Math.abs(value - predictions[row]));
  if (!errors.every(Number.isFinite)) {
    throw new ShrinkfitError(
      "INVALID_INPUT",
      "createConformalEstimator: the estimator's held-out predictions must be finite.",
    );
  }
  return normalizeErrors(crossFit, inputNames, predictions, errors, { seed, threads });
}

/**
 * Wraps `estimator` so that its models add `predictInterval` or, for classes, `predictSet`. It is fitted on 5 folds,
 * which honor `groups` and `time`, and on all rows. Options are forwarded, except `onProgress`, which counts fits.
 */
export function createConformalEstimator<Y extends Target, Options, FittedModel extends Model>(
  estimator: (x: Input, y: Y, options: Options & Given) => FittedModel,
): (x: Input, y: Y, options?: NonNullable<Options> & Given & CommonOptions) => ConformalModel<FittedModel>;
export function createConformalEstimator(estimator: (x: Input, y: Target, options: WrapperOptions) => Model) {
  checkEstimator("The argument of createConformalEstimator(estimator)", estimator);
  const fitConformal = (x: Input, y: Target, options?: WrapperOptions): Model =>
    runFit(createConformalTask(estimator as Estimator, x, y, options), options);
  return recordFactoryCall("createConformalEstimator", [estimator], fitConformal);
}

/** The task that an estimator from {@link createConformalEstimator} runs. */
export function* createConformalTask(
  estimator: Estimator,
  x: Input,
  y: Target,
  options?: WrapperOptions,
): FitTask<Model> {
  const crossFit = yield* crossFitEstimator("createConformalEstimator", estimator, x, y, options, (model) => {
    if (isClassifier(model) || options?.trialCounts === undefined) return;
    throw new ShrinkfitError(
      "INVALID_OPTION",
      "createConformalEstimator: trialCounts requires a classifier; got a regressor.",
    );
  });
  const { model, heldOutRows } = crossFit;
  const inputNames = isClassifier(model) ? [] : getInputNames(heldOutRows);
  const result = isClassifier(model) ? scoreClasses(crossFit, model) : scoreErrors(crossFit, inputNames, options ?? {});
  const sampleSize =
    (isClassifier(model) && heldOutRows.counts?.reduce((sum, count) => sum + count, 0)) || result.scores.length;
  return createConformalModel({
    model,
    noiseModel: result.noiseModel,
    inputNames,
    ...tabulateScores(result, sampleSize),
    sampleSize,
    ...(yield* getFitStatus(model.warnings)),
  });
}
