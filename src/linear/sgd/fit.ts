import { hasBrand } from "../../core/brand.ts";
import { formatValue, formatValueList, ShrinkfitError } from "../../core/errors.ts";
import {
  assertOptionsUnset,
  checkOptions,
  createArrayRule,
  createEnumRule,
  createIntegerRule,
  createNumberRule,
  createUnionRule,
  deferredRule,
  type OptionRule,
  type OptionRules,
  withForeignNames,
} from "../../core/options.ts";
import { createDesignMatrix } from "../../design/design-matrix.ts";
import { isLabel } from "../../metrics/arguments.ts";
import { createCommonRules } from "../../model/common-options.ts";
import { expandValidationSet, readTrainingRows } from "../../model/training-data.ts";
import { computeTrialsPerRow } from "../../model/training-rows.ts";
import type { CommonOptions, Given, Label, Target } from "../../model/types.ts";
import { type FitTask, getFitStatus, runFit } from "../../runtime/fit-runner.ts";
import { openWorkspace } from "../../runtime/workspace.ts";
import type { Input } from "../../table/input.ts";
import { assertNoMissingValues } from "../../table/missing-values.ts";
import { matchSchema } from "../../table/schema.ts";
import { encodeLabels, readBatch, type SgdBatch } from "./batch.ts";
import { computeColumnScaling } from "./column-scaling.ts";
import { createFitContext, toOriginalUnits } from "./learners.ts";
import { SGD_LOSSES, SgdClassifier, type SgdLoss, type SgdState } from "./model.ts";
import { type TrainingSchedule, trainOnBatch } from "./train.ts";
import type { LabeledRows } from "./validation.ts";

/** Options of {@link fitSgdClassifier}. */
export interface SgdOptions<Class extends Label = Label> extends CommonOptions, Pick<Given, "validation"> {
  /** Default "log". */
  readonly loss?: SgdLoss;
  /** The penalty's strength, on coefficients of scaled columns. Default: 1 over the number of rows. */
  readonly lambda?: number;
  /** The L1 fraction of the penalty: 0, the default, is L2 and 1 is L1. */
  readonly alpha?: number;
  /** Passes over the rows; with `validation`, the maximum. Default: selected by validation loss, or 1 with `continueFrom`. */
  readonly epochs?: number;
  /** Stops after this many epochs without improvement in validation loss. Default 5. */
  readonly patience?: number;
  /** Multiplies each row's weight by its class weight (default 1). "balanced" gives all classes the same total weight. */
  readonly classWeights?: "balanced" | Readonly<Record<string, number>>;
  /** All class labels, for a first batch that may not contain every class. */
  readonly classes?: readonly Class[];
  /** A model to continue training from; it is not modified. Its loss, penalty and class weights are the defaults. */
  readonly continueFrom?: SgdClassifier<Class>;
}

const FUNCTION_NAME = "fitSgdClassifier";
const DEFAULT_MAX_EPOCHS = 200;

function createSgdOptionRules(): OptionRules<SgdOptions> {
  const isRecord = (value: unknown): value is object => Object.prototype.toString.call(value) === "[object Object]";
  const classWeightsRule: OptionRule = {
    description: "an object with a positive weight for each label",
    accepts: (value) => isRecord(value) && Object.values(value).every(createNumberRule({ exclusiveMin: 0 }).accepts),
  };
  const classesRule: OptionRule = {
    description: "an array of 2 to 1000 distinct labels of one type",
    accepts: (value) =>
      Array.isArray(value) &&
      createArrayRule({
        description: "",
        accepts: (label) => isLabel(label) && typeof label === typeof value[0],
      }).accepts(value) &&
      createIntegerRule(2, 1000).accepts(new Set(value).size),
  };
  const modelRule: OptionRule = {
    description: "a model from fitSgdClassifier",
    accepts: (value) => hasBrand(value, "SgdClassifier"),
  };
  return {
    ...createCommonRules(),
    loss: createEnumRule(...SGD_LOSSES),
    lambda: withForeignNames(createNumberRule({ min: 0 }), "C"),
    alpha: withForeignNames(createNumberRule({ min: 0, max: 1 }), "l1_ratio", "penalty"),
    epochs: withForeignNames(createIntegerRule(1), "max_iter", "passes"),
    validation: withForeignNames(
      createUnionRule(createNumberRule({ exclusiveMin: 0, exclusiveMax: 1 }), {
        description: "{ x, y }",
        accepts: isRecord,
      }),
      "validation_fraction",
      "early_stopping",
    ),
    patience: withForeignNames(createIntegerRule(1), "n_iter_no_change"),
    classWeights: createUnionRule(createEnumRule("balanced"), classWeightsRule),
    classes: classesRule,
    continueFrom: withForeignNames(modelRule, "warm_start", "partial_fit", "init_model"),
  };
}

function readClassWeights(
  classWeights: SgdOptions["classWeights"],
  classes: readonly Label[],
): SgdState["classWeights"] {
  if (typeof classWeights !== "object") return classWeights;
  const classNames = classes.map(String);
  const unknownLabel = Object.keys(classWeights).find((name) => !classNames.includes(name));
  if (unknownLabel === undefined)
    return Float64Array.from(classNames, (name) => (Object.hasOwn(classWeights, name) ? classWeights[name] : 1));
  throw new ShrinkfitError(
    "INVALID_OPTION",
    `${FUNCTION_NAME}: classWeights has the key ${formatValue(unknownLabel)}, but the classes are ${formatValueList(classes)}.`,
  );
}

/** Each class's weight sum over all batches so far, and the class factors that normalize the mean row weight to 1. */
function computeClassWeighting(
  { initialState, labels, weights, rowCount }: SgdBatch,
  classWeights: SgdState["classWeights"],
) {
  const classTotals = initialState.classTotals.slice();
  for (let row = 0; row < rowCount; row++) classTotals[labels[row]] += weights ? weights[row] : 1;
  const relativeWeights = classTotals.map((total, classIndex) =>
    classWeights === "balanced" ? (total > 0 ? 1 / total : 0) : (classWeights?.[classIndex] ?? 1),
  );
  const totalRowCount = initialState.rows + rowCount;
  const weight = classTotals.reduce((sum, total, classIndex) => sum + total * relativeWeights[classIndex], 0);
  const classFactors = relativeWeights.map((factor) => (factor * totalRowCount) / weight);
  // A pseudocount of 0.5 per class keeps the proportion of an absent class positive.
  const classProportions = classTotals.map(
    (total, classIndex) => (total * classFactors[classIndex] + 0.5) / (totalRowCount + classFactors.length / 2),
  );
  return { classTotals, classFactors, classProportions };
}

function computeRowWeights({ labels, weights }: LabeledRows, classFactors: Float64Array): Float64Array | undefined {
  if (!weights && classFactors.every((factor) => factor === 1)) return undefined;
  const rowWeights = new Float64Array(labels.length);
  for (let row = 0; row < labels.length; row++)
    rowWeights[row] = classFactors[labels[row]] * (weights ? weights[row] : 1);
  return rowWeights;
}

function readSchedule(options: SgdOptions, { initialState }: SgdBatch, classFactors: Float64Array): TrainingSchedule {
  const { validation, patience = 5, seed } = options;
  const epochs = options.epochs ?? (options.continueFrom && validation === undefined ? 1 : undefined);
  const schedule = { epochs: epochs ?? DEFAULT_MAX_EPOCHS, patience, seed };
  if (typeof validation === "number") return { ...schedule, validation };
  if (validation === undefined && epochs === undefined) return { ...schedule, validation: "folds" };
  if (validation === undefined) {
    assertOptionsUnset(FUNCTION_NAME, options, ["patience"], "on a fixed number of epochs without validation");
    return schedule;
  }
  const validationSet = checkOptions("validation", validation, {
    x: deferredRule,
    y: deferredRule,
    weights: deferredRule,
    trialCounts: deferredRule,
  });
  const { x, y, weights } = expandValidationSet(validationSet, options.trialCounts);
  const validationRows = readTrainingRows(x, y, { weights });
  const features = matchSchema(initialState.predictor.schema, validationRows.features);
  assertNoMissingValues(features, validationRows.sourceRowIndices);
  const labels = encodeLabels(
    { ...validationRows.target, argumentName: `validation.${validationRows.target.argumentName}` },
    initialState.classes,
  );
  return {
    ...schedule,
    validation: { features, labels, weights: computeRowWeights({ ...validationRows, labels }, classFactors) },
  };
}

/**
 * Fits a linear classifier by averaged stochastic gradient descent, on dense, sparse or text columns. Each column gets
 * its own scale-invariant learning rate. With `continueFrom`, it trains incrementally on a stream of batches.
 */
export function fitSgdClassifier<Class extends Label = Label>(
  x: Input,
  y: Target<Class>,
  inputOptions?: SgdOptions<Class>,
): SgdClassifier<Class> {
  return runFit(createSgdClassifierTask(x, y, inputOptions), inputOptions);
}

/** The task that {@link fitSgdClassifier} runs. */
export function* createSgdClassifierTask<Class extends Label = Label>(
  x: Input,
  y: Target<Class>,
  inputOptions?: SgdOptions<Class>,
): FitTask<SgdClassifier<Class>> {
  const options = checkOptions<SgdOptions>(FUNCTION_NAME, inputOptions, createSgdOptionRules());
  const previousState = options.continueFrom?.state;
  const {
    loss = previousState?.loss ?? "log",
    lambda = previousState?.lambda,
    alpha = previousState?.alpha ?? 0,
  } = options;
  if (lambda === 0) assertOptionsUnset(FUNCTION_NAME, options, ["alpha"], "when lambda is 0");
  if (previousState) checkContinuationOptions(previousState, loss, options.classes);
  const batch = readBatch(x, y, options, previousState);
  const { initialState, features } = batch;
  const totalRowCount = initialState.rows + batch.rowCount;
  const classWeights = readClassWeights(options.classWeights, initialState.classes) ?? previousState?.classWeights;
  const { classTotals, classFactors, classProportions } = computeClassWeighting(batch, classWeights);
  const schedule = readSchedule(options, batch, classFactors);
  const columns = computeColumnScaling(batch, initialState.history, !previousState);
  const objective: Parameters<typeof createFitContext>[3] = {
    loss,
    lambda: lambda ?? 1 / (totalRowCount * computeTrialsPerRow(batch)),
    alpha,
    weights: computeRowWeights(batch, classFactors),
    classProportions,
  };
  const entryCount = createDesignMatrix(features, "all levels").entryCount;
  using workspace = openWorkspace({
    threads: options.threads,
    operationCount: 20 * Math.min(schedule.epochs, 20) * entryCount,
  });
  const context = createFitContext(workspace, batch, columns, objective);
  const { snapshot, epochs, converged, hasReachedMaxEpochs, scoreScale } = yield* trainOnBatch(context, schedule);
  const { linearTerms, descent } = toOriginalUnits(context, snapshot);
  const hasReachedDefaultLimit = hasReachedMaxEpochs && options.epochs === undefined;
  const state: SgdState = {
    predictor: { schema: initialState.predictor.schema, coding: "all levels", ...linearTerms },
    classes: initialState.classes,
    converged,
    ...(yield* getFitStatus(
      hasReachedDefaultLimit
        ? [`The validation loss was still decreasing after ${DEFAULT_MAX_EPOCHS} epochs. Increase epochs.`]
        : [],
    )),
    loss,
    lambda,
    alpha,
    classWeights,
    epochs,
    rows: totalRowCount,
    classTotals,
    scoreScale,
    history: columns.history,
    descent,
  };
  const isSameSchema = state.predictor.schema === previousState?.predictor.schema;
  return new SgdClassifier<Class>(state, isSameSchema ? options.continueFrom?.featureNames : undefined);
}

function checkContinuationOptions(
  previousState: SgdState,
  loss: SgdLoss,
  classes: readonly Label[] = previousState.classes,
): void {
  const hasSameClasses =
    new Set(classes).size === previousState.classes.length &&
    classes.every((label) => previousState.classes.includes(label));
  if (loss === previousState.loss && hasSameClasses) return;
  throw new ShrinkfitError(
    "INVALID_OPTION",
    `${FUNCTION_NAME}: continueFrom has the ${previousState.loss} loss and the classes ${formatValueList(previousState.classes)}. ` +
      "Neither can change: remove the loss and classes options, or fit without continueFrom.",
  );
}
