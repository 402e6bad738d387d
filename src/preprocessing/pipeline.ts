import { formatValue, ShrinkfitError } from "../core/errors.ts";
import { recordFactoryCall } from "../core/factory-calls.ts";
import { checkOptions, createNumberRule, createUnionRule, deferredRule, type OptionRules } from "../core/options.ts";
import { withSourceRowIndices } from "../core/row-error.ts";
import { createCommonRules } from "../model/common-options.ts";
import { type FoldsOption, isSplitList } from "../model/folds-option.ts";
import { toEstimatorArguments } from "../model/formula-input.ts";
import { expandValidationSet, readRowsWithFormula, type TrainingRows } from "../model/training-data.ts";
import { takeTrainingRows } from "../model/training-rows.ts";
import { collapseOutcomes } from "../model/trials.ts";
import type { CommonOptions, FamilyOption, Given, Model, ModelOfFamily, Target } from "../model/types.ts";
import { type FitTask, runFit } from "../runtime/fit-runner.ts";
import { toImmutableNames } from "../table/column-names.ts";
import { type Features, getColumnNames, type Input, readFeatures } from "../table/input.ts";
import { readPerRowArgument } from "../table/per-row.ts";
import { readCustomSplits } from "../validation/custom-splits.ts";
import {
  checkEstimator,
  fitOnSubset,
  getFitParameters,
  getTargetValues,
  inferClassCodes,
} from "../validation/meta-estimator.ts";
import { ValidationPolicy } from "../validation/policy.ts";
import { toRowIndices } from "../validation/splits.ts";
import { divideCellsIntoBatches } from "../validation/trial-sampling.ts";
import { applySteps, createPipeline, type FittedSteps, type Pipeline, type PipelineState } from "./pipeline-model.ts";
import { crossFittedSteps, type Step, type StepGiven, type Transformer } from "./step.ts";

/** The options that a meta-estimator reads. It forwards all others to the wrapped estimator. */
export type WrapperOptions = Given & CommonOptions & { readonly folds?: FoldsOption };

/** A validation set as the caller passes it. */
export type ValidationRows = Exclude<Given["validation"], number | undefined>;

/** Validates the options that a meta-estimator reads. The wrapped estimator validates the others. */
export function readWrapperOptions(functionName: string, options: WrapperOptions = {}): WrapperOptions {
  const { seed, threads } = createCommonRules();
  const isValidationSet = (value: unknown): boolean =>
    typeof value === "object" && value !== null && "x" in value && "y" in value;
  const validationRule = createUnionRule(
    { description: "{ x, y }", accepts: isValidationSet },
    createNumberRule({ exclusiveMin: 0, exclusiveMax: 1 }),
  );
  const forwardedRules = Object.fromEntries(Object.keys(options ?? {}).map((name) => [name, deferredRule]));
  return checkOptions(functionName, options, {
    ...forwardedRules,
    seed,
    threads,
    validation: validationRule,
  } as OptionRules<WrapperOptions>);
}

/** The wrapped estimator's options: the caller's, with the per-row options resolved to arrays. */
function createEstimatorOptions(
  options: WrapperOptions,
  trainingRows: TrainingRows,
  validation: Given["validation"],
): WrapperOptions {
  return {
    ...options,
    ...getFitParameters(trainingRows, validation),
    ...(trainingRows.foldIds && { folds: trainingRows.foldIds }),
    ...(isSplitList(options.folds) && { folds: readCustomSplits(options.folds, trainingRows).map(toRowIndices) }),
  };
}

function checkSteps(steps: readonly Step[]): void {
  if (!Array.isArray(steps)) {
    throw new ShrinkfitError(
      "INVALID_INPUT",
      `pipeline(steps, estimator): steps must be an array; got ${formatValue(steps)}.`,
    );
  }
  const invalidIndex = steps.findIndex((step) => typeof step?.fitTransform !== "function");
  if (invalidIndex < 0) return;
  throw new ShrinkfitError(
    "INVALID_INPUT",
    `pipeline: steps[${invalidIndex}] must have a fitTransform method; got ${formatValue(steps[invalidIndex])}. Call the factory function: standardScaler(), not standardScaler.`,
  );
}

function fitSteps(
  steps: readonly Step[],
  trainingRows: TrainingRows,
  y: Target,
  fitParameters: StepGiven,
): { fittedSteps: Transformer[]; features: Features } {
  let features = readFeatures(trainingRows.features);
  const fittedSteps = steps.map((step, index) => {
    const result = (crossFittedSteps.get(step) ?? step).fitTransform(features, y, fitParameters);
    features = readFeatures(result.transformed);
    if (features.rows === trainingRows.rowCount) return result.fitted;
    throw new ShrinkfitError(
      "SHAPE_MISMATCH",
      `pipeline: steps[${index}] transformed ${trainingRows.rowCount} rows into ${features.rows}. A step must preserve the row count and order.`,
    );
  });
  return { fittedSteps, features };
}

/** The steps drop the columns named by `y` and the other per-row options, so those are read from the original `x`. */
function transformValidation(
  validation: ValidationRows,
  state: Pick<PipelineState, "inputNames" | "steps">,
): ValidationRows {
  const x = applySteps(state, validation.x);
  const entries = Object.entries(validation).map(([name, value]) => [
    name,
    typeof value === "string"
      ? getTargetValues(readPerRowArgument(`validation ${name}`, value, validation.x, x.rows))
      : value,
  ]);
  return { ...Object.fromEntries(entries), x };
}

/**
 * Creates an estimator that fits `steps` in order, then `estimator`, and returns one model. It forwards its options.
 * Validation rows are split off before any step is fitted, and are transformed as new rows.
 */
export function pipeline<const Steps extends readonly Step[], Y extends Target, Options, FittedModel extends Model>(
  steps: Steps,
  estimator: (x: Input, y: Y, options: Options & Given) => FittedModel,
): <Family extends FamilyOption<NonNullable<Options>> | undefined = undefined>(
  x: Input,
  y: Y,
  options?: NonNullable<Options> & Given & { readonly family?: Family },
) => Pipeline<ModelOfFamily<FittedModel, NonNullable<Options>, Family>, FittedSteps<Steps>>;
export function pipeline(steps: readonly Step[], estimator: (x: Input, y: Target, options: WrapperOptions) => Model) {
  checkSteps(steps);
  checkEstimator("The second argument of pipeline(steps, estimator)", estimator);
  const copiedSteps = [...steps];
  const fitPipeline = (x: Input, y: Target, options?: WrapperOptions): Pipeline =>
    runFit(createPipelineTask(copiedSteps, estimator, x, y, options));
  return recordFactoryCall("pipeline", [copiedSteps, estimator], fitPipeline);
}

/** The task that an estimator from {@link pipeline} runs. `onProgress` is passed on to `estimator`. */
export function* createPipelineTask(
  steps: readonly Step[],
  estimator: (x: Input, y: Target, options: WrapperOptions) => Model,
  x: Input,
  y: Target,
  userOptions?: WrapperOptions,
): FitTask<Pipeline> {
  const options = readWrapperOptions("pipeline", userOptions);
  const { seed, threads, validation, offset } = options;
  const allRows = readRowsWithFormula(x, y, options);
  const split =
    typeof validation === "number" &&
    new ValidationPolicy(allRows, { strata: inferClassCodes(allRows.target), seed }).createHoldout(validation);
  const splitRows = split ? takeTrainingRows(allRows, split.training) : allRows;
  // A row gets one encoding, so cross-fitting needs a cell's trials on several rows.
  const batchRows = steps.some((step) => crossFittedSteps.has(step))
    ? divideCellsIntoBatches(splitRows, seed)
    : splitRows;
  const trainingRows = collapseOutcomes(batchRows);
  const trainY = getTargetValues(trainingRows.target);
  const groups = trainingRows.groups ?? (trainingRows.counts && trainingRows.unitIds);
  const stepParameters = {
    ...getFitParameters({ ...trainingRows, groups, offset: undefined, events: undefined, hazardStrata: undefined }),
    seed,
    threads,
  };
  const { fittedSteps, features } = withSourceRowIndices(trainingRows.sourceRowIndices, () =>
    fitSteps(steps, trainingRows, trainY, stepParameters),
  );
  const state = { inputNames: toImmutableNames(getColumnNames(allRows.features)), steps: fittedSteps };

  let validationSet: ValidationRows | undefined;
  if (split) {
    const validationRows = takeTrainingRows(allRows, split.validation);
    const validationFeatures = withSourceRowIndices(validationRows.sourceRowIndices, () =>
      applySteps(state, readFeatures(validationRows.features)),
    );
    validationSet = {
      x: validationFeatures,
      y: getTargetValues(validationRows.target),
      ...getFitParameters({ ...validationRows, groups: undefined, times: undefined }),
    };
  } else if (validation)
    validationSet = transformValidation(expandValidationSet(validation as ValidationRows, options.trialCounts), state);

  const estimatorOptions = createEstimatorOptions(options, trainingRows, validationSet);
  const model = yield* fitOnSubset(
    trainingRows.sourceRowIndices,
    estimator,
    ...toEstimatorArguments(features, trainY, trainingRows.target),
    estimatorOptions,
  );
  return createPipeline({
    ...state,
    model,
    offset: typeof offset === "string" ? offset : undefined,
  });
}
