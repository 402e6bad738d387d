import { formatValue, ShrinkfitError } from "../core/errors.ts";
import { recordFactoryCall } from "../core/factory-calls.ts";
import { assertOptionsUnset, checkOptions, createEnumRule } from "../core/options.ts";
import { withSourceRowIndices } from "../core/row-error.ts";
import { isClassifier } from "../model/is-classifier.ts";
import { dropColumns, readTrainingRows, type TrainingRows } from "../model/training-data.ts";
import type { Given, Model, Target } from "../model/types.ts";
import { type FitTask, runFit, runNestedFit } from "../runtime/fit-runner.ts";
import { type Input, readFeatures } from "../table/input.ts";
import {
  type ArgumentColumn,
  createInvalidValueError,
  readFiniteNumbers,
  readPerRowArgument,
} from "../table/per-row.ts";
import { checkEstimator, checkModel } from "../validation/meta-estimator.ts";
import { computeBoxCoxFromLog, computeCenteredLogs, computeLogRatio } from "./box-cox.ts";
import { readWrapperOptions, type ValidationRows, type WrapperOptions } from "./pipeline.ts";
import { fitPowerTransform } from "./power-transformer.ts";
import {
  createTransformedTarget,
  type ForwardedMethods,
  type TargetScale,
  type TransformedTarget,
} from "./target-model.ts";
import { compressSample, computeExtent, type WeightedSample } from "./weighted-sample.ts";

/**
 * "log", "log1p" for log(1 + y), or a Box-Cox transform of y + `shift`. `lambda` is a constant; or a function such as
 * `boxCox` estimates it on each fit's training rows; or "boxCox" maximizes the marginal normal likelihood of y.
 */
export type TargetTransform =
  | "log"
  | "log1p"
  | "boxCox"
  | { readonly lambda: number; readonly shift?: number }
  | ((x: Input, y: Float64Array, fitParameters: Pick<Given, "weights">) => { readonly lambda: number });

/** Options of {@link transformTarget}. */
export interface TransformTargetOptions {
  /** "mean", the default, averages the inverse transform over training residuals (Duan's smearing). "median" does not. */
  readonly estimate?: "median" | "mean";
}

/** If geometricMean ** lambda is outside [1 / this, this ** 4], the geometric mean is used as `reference`. */
const MAX_POWER_RATIO = 1e4;

/** With a negative lambda, predictions are clipped at this multiple of the largest training value. */
const CEILING_FACTOR = 10;

const RESIDUAL_BIN_COUNT = 64;

function isBoxCoxParameters(value: unknown): value is { lambda: number; shift?: number } {
  const { lambda, shift = 0 } = (value ?? {}) as { lambda?: number; shift?: number };
  return Number.isFinite(lambda) && Number.isFinite(shift);
}

function readShiftedTarget(target: ArgumentColumn, shift: number): Float64Array {
  const values = readFiniteNumbers(target);
  const row = values.findIndex((value) => value + shift <= 0);
  const remedy = `This transform requires y above ${0 - shift}: use "log1p" or { lambda, shift }, or drop the row`;
  if (row >= 0) throw createInvalidValueError(target, row, remedy);
  return shift === 0 ? values : values.map((value) => value + shift);
}

function chooseLambda(transform: TargetTransform, { features, weights }: TrainingRows, values: Float64Array): number {
  if (transform === "boxCox") return fitPowerTransform({ values, weights, ...computeExtent(values) }, "boxCox").lambda;
  if (typeof transform === "string") return 0;
  const parameters =
    typeof transform === "function" ? transform(readFeatures(features), values, weights ? { weights } : {}) : transform;
  if (isBoxCoxParameters(parameters)) return parameters.lambda;
  throw new ShrinkfitError(
    "INVALID_INPUT",
    `transformTarget: the transform function must return { lambda }; got ${formatValue(parameters)}.`,
  );
}

function chooseScale(transform: TargetTransform, trainingRows: TrainingRows): TargetScale {
  const shift = transform === "log1p" ? 1 : isBoxCoxParameters(transform) ? (transform.shift ?? 0) : 0;
  const values = readShiftedTarget(trainingRows.target, shift);
  const lambda = withSourceRowIndices(trainingRows.sourceRowIndices, () =>
    chooseLambda(transform, trainingRows, values),
  );
  const geometricMean = lambda === 0 ? 1 : computeCenteredLogs(values, trainingRows.weights).reference;
  const power = geometricMean ** lambda;
  return {
    lambda,
    shift,
    reference: power < 1 / MAX_POWER_RATIO || power > MAX_POWER_RATIO ** 4 ? geometricMean : 1,
    ceiling: lambda < 0 ? CEILING_FACTOR * computeExtent(values).max - shift : Infinity,
  };
}

/** The transformed y of every row. A zero-weight row may have any y, and is mapped to 0. */
function toTransformedScale(
  x: Input,
  y: Target,
  weights: Given["weights"],
  { lambda, shift, reference }: TargetScale,
  argumentName: string,
): Float64Array {
  const { rows: rowCount } = readFeatures(x);
  const argumentColumn = readPerRowArgument(argumentName, y, x, rowCount);
  const rowWeights =
    weights === undefined ? undefined : readFiniteNumbers(readPerRowArgument("weights", weights, x, rowCount), 0);
  const { column } = argumentColumn;
  const target =
    rowWeights && column.type !== "text"
      ? {
          ...argumentColumn,
          column: {
            ...column,
            values: column.values.map((value, row) => (rowWeights[row] > 0 ? value : reference - shift)),
          },
        }
      : argumentColumn;
  return readShiftedTarget(target, shift).map((value) =>
    computeBoxCoxFromLog(computeLogRatio(value, reference), lambda),
  );
}

function computeResiduals(
  model: Model,
  { features, weights, offset, sourceRowIndices }: TrainingRows,
  transformedY: Float64Array,
): Required<WeightedSample> {
  const fittedValues = model.predict(readFeatures(features), offset && { offset }) as ArrayLike<number>;
  const values = new Float64Array(fittedValues).map(
    (value, row) => transformedY[sourceRowIndices?.[row] ?? row] - value,
  );
  const sample = compressSample({ values, weights }, RESIDUAL_BIN_COUNT);
  const totalWeight = sample.weights.reduce((sum, weight) => sum + weight, 0);
  return { values: sample.values, weights: sample.weights.map((weight) => weight / totalWeight) };
}

/** Wraps `estimator` to fit on a log or Box-Cox scale of y and predict on the original scale. Options are forwarded. */
export function transformTarget<Options, FittedModel extends Model>(
  transform: TargetTransform,
  estimator: (x: Input, y: Float64Array, options: Options & Given) => FittedModel,
  options?: TransformTargetOptions,
): (
  x: Input,
  y: Target,
  options?: NonNullable<Options> & Given,
) => TransformedTarget<FittedModel> & ForwardedMethods<FittedModel>;
export function transformTarget(
  transform: TargetTransform,
  estimator: (x: Input, y: Float64Array, options: WrapperOptions) => Model,
  transformOptions?: TransformTargetOptions,
) {
  if (
    !(
      createEnumRule("log", "log1p", "boxCox").accepts(transform) ||
      typeof transform === "function" ||
      isBoxCoxParameters(transform)
    )
  ) {
    throw new ShrinkfitError(
      "INVALID_INPUT",
      `transformTarget: transform must be "log", "log1p", "boxCox", { lambda } or a function that returns { lambda }; got ${formatValue(transform)}.`,
    );
  }
  checkEstimator("The second argument of transformTarget(transform, estimator)", estimator);
  const { estimate } = checkOptions("transformTarget", transformOptions, {
    estimate: createEnumRule("median", "mean"),
  });
  const fitTransformedTarget = (x: Input, y: Target, options?: WrapperOptions): TransformedTarget =>
    runFit(createTransformTargetTask(transform, estimator, { estimate }, x, y, options));
  return recordFactoryCall("transformTarget", [transform, estimator, transformOptions], fitTransformedTarget);
}

/** The task that an estimator from {@link transformTarget} runs. `onProgress` is passed on to `estimator`. */
export function* createTransformTargetTask(
  transform: TargetTransform,
  estimator: (x: Input, y: Float64Array, options: WrapperOptions) => Model,
  { estimate }: TransformTargetOptions,
  x: Input,
  y: Target,
  userOptions?: WrapperOptions,
): FitTask<TransformedTarget> {
  const options = { ...readWrapperOptions("transformTarget", userOptions) };
  assertOptionsUnset("transformTarget", options, ["trialCounts"], "on a transformed y, which is no success count");
  const features = readFeatures(x);
  const trainingRows = readTrainingRows(features, y, options);
  const scale = chooseScale(transform, trainingRows);
  const transformedY = toTransformedScale(features, y, options.weights, scale, "y");
  if (typeof options.validation === "object") {
    const validationSet: ValidationRows = options.validation;
    options.validation = {
      ...validationSet,
      y: toTransformedScale(validationSet.x, validationSet.y, validationSet.weights, scale, "validation y"),
    };
  }
  const model = checkModel(
    yield* runNestedFit(estimator, readFeatures(dropColumns(features, [y])), transformedY, options),
  );
  if (isClassifier(model))
    throw new ShrinkfitError("INVALID_INPUT", "transformTarget: estimator must be a regressor; got a classifier.");
  return createTransformedTarget({
    ...scale,
    model,
    residuals: estimate === "median" ? undefined : computeResiduals(model, trainingRows, transformedY),
  });
}
