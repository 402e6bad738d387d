// Probability calibration on out-of-fold predictions, by isotonic regression or Platt scaling.
import { ShrinkfitError } from "../core/errors.ts";
import { recordFactoryCall } from "../core/factory-calls.ts";
import { checkOptions, createEnumRule } from "../core/options.ts";
import { createIndexRange } from "../core/random.ts";
import { fitGlm } from "../linear/glm/fit.ts";
import { isClassifier } from "../model/is-classifier.ts";
import type { TrainingRows } from "../model/training-rows.ts";
import type { Classifier, CommonOptions, Estimator, Given, Model, Target } from "../model/types.ts";
import type { WrapperOptions } from "../preprocessing/pipeline.ts";
import { type FitTask, getFitStatus, runFit } from "../runtime/fit-runner.ts";
import type { Input } from "../table/input.ts";
import { checkEstimator, getTargetValues } from "../validation/meta-estimator.ts";
import { CalibratedClassifier, computeLogOdds, type IsotonicMap, type SigmoidMap } from "./calibrated-model.ts";
import { concatenateArrays, crossFitEstimator, getHeldOutProbabilities } from "./cross-fit.ts";

/** Options of {@link createCalibratedEstimator}. */
export interface CalibratedEstimatorOptions {
  /** "sigmoid", the default, is linear in the log-odds. "isotonic" is any non-decreasing map, and needs more rows. */
  readonly method?: "isotonic" | "sigmoid";
}

/** Weighted isotonic regression by pooling adjacent violators. Equal probabilities are always in one block. */
function fitIsotonicMap(probabilities: Float64Array, outcomes: Float64Array, { weights }: TrainingRows): IsotonicMap {
  const order = createIndexRange(outcomes.length).sort((first, second) => probabilities[first] - probabilities[second]);
  const blocks: { min: number; max: number; sum: number; weight: number }[] = [];
  for (let rank = 0; rank < order.length;) {
    const probability = probabilities[order[rank]];
    const block = { min: probability, max: probability, sum: 0, weight: 0 };
    do {
      const weight = weights?.[order[rank]] ?? 1;
      block.sum += weight * outcomes[order[rank]];
      block.weight += weight;
    } while (probabilities[order[++rank]] === probability);
    for (let last = blocks.at(-1); last && last.sum / last.weight >= block.sum / block.weight; last = blocks.at(-1)) {
      block.min = last.min;
      block.sum += last.sum;
      block.weight += last.weight;
      blocks.pop();
    }
    blocks.push(block);
  }
  const points = blocks.flatMap(({ min, max, sum, weight }) =>
    [...new Set([min, max])].map((knot) => [knot, sum / weight]),
  );
  return {
    knots: Float64Array.from(points, ([knot]) => knot),
    values: Float64Array.from(points, ([, value]) => value),
  };
}

/** Logistic regression on the log-odds. Platt's targets, (n₁ + 1) / (n₁ + 2) and 1 / (n₀ + 2), keep the slope finite. */
function fitSigmoidMap(
  probabilities: Float64Array,
  outcomes: Float64Array,
  { weights, counts }: TrainingRows,
): SigmoidMap {
  const classCounts = [0, 0];
  for (let row = 0; row < outcomes.length; row++) classCounts[outcomes[row]] += counts?.[row] ?? 1;
  const targets = [1 / (classCounts[0] + 2), (classCounts[1] + 1) / (classCounts[1] + 2)];
  const logOdds = probabilities.map(computeLogOdds);
  // Each row appears once with each label, weighted by that label's target probability.
  const labelWeights = [
    outcomes.map((outcome, row) => (1 - targets[outcome]) * (weights?.[row] ?? 1)),
    outcomes.map((outcome, row) => targets[outcome] * (weights?.[row] ?? 1)),
  ];
  const { intercept, coefficients } = fitGlm(
    { logOdds: concatenateArrays([logOdds, logOdds]) },
    new Float64Array(2 * outcomes.length).fill(1, outcomes.length),
    { family: "binomial", threads: 1, weights: concatenateArrays(labelWeights) },
  );
  if (coefficients[0] > 0) return { intercept, slope: coefficients[0] };
  // Without signal, out-of-fold predictions correlate negatively with y. That slope would reverse the model's ranking.
  const [negativeWeight, positiveWeight] = labelWeights.map((values) => values.reduce((sum, value) => sum + value, 0));
  return { intercept: Math.log(positiveWeight / negativeWeight), slope: 0 };
}

function assertClassifier(model: Model): void {
  if (isClassifier(model)) return;
  throw new ShrinkfitError(
    "INVALID_INPUT",
    "createCalibratedEstimator: estimator must be a classifier; got a regressor.",
  );
}

/**
 * Wraps a classifier's `estimator` so that its probabilities match the observed rates. It is fitted on 5 folds, which
 * honor `groups` and `time`, and on all rows. Options are forwarded, except `onProgress`, which counts fits.
 */
export function createCalibratedEstimator<Y extends Target, Options, FittedModel extends Model>(
  estimator: (x: Input, y: Y, options: Options & Given) => FittedModel,
  options?: CalibratedEstimatorOptions,
): (
  x: Input,
  y: Y,
  options?: NonNullable<Options> & Given & CommonOptions,
) => FittedModel extends Classifier<infer Class> ? CalibratedClassifier<Class, FittedModel> : CalibratedClassifier;
export function createCalibratedEstimator(
  estimator: (x: Input, y: Target, options: WrapperOptions) => Model,
  calibrationOptions?: CalibratedEstimatorOptions,
) {
  checkEstimator("The first argument of createCalibratedEstimator(estimator)", estimator);
  const { method } = checkOptions("createCalibratedEstimator", calibrationOptions, {
    method: createEnumRule("isotonic", "sigmoid"),
  });
  const fitCalibrated = (x: Input, y: Target, options?: WrapperOptions): CalibratedClassifier =>
    runFit(createCalibrationTask(estimator as Estimator, { method }, x, y, options), options);
  return recordFactoryCall("createCalibratedEstimator", [estimator, { method }], fitCalibrated);
}

/** The task that an estimator from {@link createCalibratedEstimator} runs. */
export function* createCalibrationTask(
  estimator: Estimator,
  { method = "sigmoid" }: CalibratedEstimatorOptions,
  x: Input,
  y: Target,
  options?: WrapperOptions,
): FitTask<CalibratedClassifier> {
  const crossFit = yield* crossFitEstimator("createCalibratedEstimator", estimator, x, y, options, assertClassifier);
  const model = crossFit.model as Classifier;
  const labels = getTargetValues(crossFit.heldOutRows.target);
  const fitMap = method === "isotonic" ? fitIsotonicMap : fitSigmoidMap;
  const maps = model.classes.slice(model.classes.length === 2 ? 1 : 0).map((label) =>
    fitMap(
      getHeldOutProbabilities(crossFit, label),
      Float64Array.from(labels, (rowLabel) => Number(rowLabel === label)),
      crossFit.heldOutRows,
    ),
  );
  return new CalibratedClassifier({ model, method, maps, ...(yield* getFitStatus(model.warnings)) });
}
