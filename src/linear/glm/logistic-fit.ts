import { formatNumber } from "../../core/display.ts";
import { ShrinkfitError } from "../../core/errors.ts";
import { assertOptionsUnset, checkOptions, deferredRule, withForeignNames } from "../../core/options.ts";
import { Matrix } from "../../linalg/matrix.ts";
import { createBinomialLoss } from "../../loss/binomial.ts";
import { createMultinomialLoss } from "../../loss/multinomial.ts";
import { createCommonRules } from "../../model/common-options.ts";
import { type ReferenceLevels, referenceLevelsRule } from "../../model/formula-input.ts";
import type { LinearPredictor } from "../../model/linear-predictor.ts";
import {
  type EncodedClasses,
  readClasses,
  readRowsWithFormula,
  readTrainingData,
  type TrainingData,
} from "../../model/training-data.ts";
import type { CommonOptions, Given, Label, Target } from "../../model/types.ts";
import { fitElasticNet } from "../../penalized/elastic-net.ts";
import type { PenalizedClassifier, PenalizedMultinomial } from "../../penalized/model.ts";
import { createElasticNetRules, type ElasticNetOptions } from "../../penalized/options.ts";
import { type FitTask, getFitStatus, runFit, runNestedFit } from "../../runtime/fit-runner.ts";
import { getDesignColumnNames } from "../../table/coding.ts";
import { assertNoIdentifierColumns } from "../../table/identifier-columns.ts";
import { type Input, readFeatures } from "../../table/input.ts";
import { createRobustRule, type RobustOptions, resolveRobustKind } from "../inference/sandwich.ts";
import { createConfidenceLevelRule } from "../inference/terms.ts";
import { countOutputs } from "../linear-classifier.ts";
import { computeSaturatedBinomialLikelihood } from "./families.ts";
import { LogisticRegressionModel, type LogisticState } from "./logistic-model.ts";
import { MAX_COEFFICIENTS, maximizeLikelihood } from "./maximum-likelihood.ts";
import { readAggregatedRows } from "./response.ts";

/** Options of {@link fitLogisticRegression}. Weights are frequency weights, as in R's `glm`. */
export interface LogisticRegressionOptions extends CommonOptions, RobustOptions, Pick<Given, "offset"> {
  /** The level of each text column that its other levels are compared with. Default: the first in sort order. */
  readonly referenceLevels?: ReferenceLevels;
  /** The confidence level of the terms' intervals. Default 0.95. */
  readonly level?: number;
}

/** Options of a penalized {@link fitLogisticRegression}. `fitElasticNet` has more. */
export interface PenalizedLogisticOptions extends CommonOptions, Pick<ElasticNetOptions, "offset" | "tolerance"> {
  /** A number is fitted exactly; an array is searched by cross-validation. */
  readonly lambda: number | ArrayLike<number>;
  /** 1 is the lasso and 0 is ridge. An array is searched too. Default 0. */
  readonly alpha?: number | ArrayLike<number>;
}

type CombinedOptions = LogisticRegressionOptions & Partial<PenalizedLogisticOptions>;

/** The result of the maximum-likelihood fit or the ridge fallback. */
type LogisticFitResult = Omit<LogisticState, "predictor" | "classes" | "level"> &
  Pick<LinearPredictor, "coding" | "coefficients" | "intercepts">;

const FUNCTION_NAME = "fitLogisticRegression";
/** Each class pair takes one pass over the rows. A larger class count most likely means a numeric target. */
const MAX_CLASSES = 100;

function countClasses(classes: readonly Label[], options: CombinedOptions): number {
  if (classes.length > 2)
    assertOptionsUnset(
      FUNCTION_NAME,
      options,
      ["offset"],
      "with more than two classes, as it is added to every class's score",
    );
  return classes.length;
}

function* fitPenalizedModel(
  x: Input,
  y: Target,
  options: CombinedOptions,
): FitTask<PenalizedClassifier | PenalizedMultinomial> {
  assertOptionsUnset(
    FUNCTION_NAME,
    options,
    ["level", "robust", "referenceLevels"],
    "with lambda, as a penalized model has no intervals",
  );
  const features = readFeatures(x);
  const { classes } = readClasses(readRowsWithFormula(features, y, options).target);
  const family = countClasses(classes, options) === 2 ? "binomial" : "multinomial";
  const penalizedOptions = { alpha: 0, ...options, family } as const;
  return yield* runNestedFit(fitElasticNet<typeof family>, features, y, penalizedOptions);
}

function* fitMaximumLikelihood(
  trainingData: TrainingData,
  encodedClasses: EncodedClasses,
  featureNames: readonly string[],
  options: CombinedOptions,
): FitTask<LogisticFitResult> {
  const { classes, codes } = encodedClasses;
  const robustKind = resolveRobustKind(FUNCTION_NAME, options);
  if (robustKind === "HC2" && classes.length > 2) {
    throw new ShrinkfitError(
      "INVALID_OPTION",
      `${FUNCTION_NAME}: with more than two classes, robust must be "HC0", "HC1" or "HC3"; got "HC2".`,
    );
  }
  const aggregatedRows = readAggregatedRows(trainingData);
  const { data, values } = aggregatedRows ?? { data: trainingData, values: codes };
  const loss = classes.length === 2 ? createBinomialLoss() : createMultinomialLoss();
  const response = { values, classes, outputCount: countOutputs(classes) };
  const { estimates, centeredFit, ...fit } = yield* maximizeLikelihood(
    { data, loss, response, hasIntercept: true, coding: "drop first", lossScale: 1 },
    { threads: options.threads, robustKind, dispersion: 1 },
  );
  // With more than two classes, the reference (first) class keeps zero coefficients.
  const coefficients = Matrix.zeros(featureNames.length, countOutputs(encodedClasses.classes));
  const intercepts = new Float64Array(coefficients.columns);
  for (let output = 0; output < estimates.columns; output++) {
    const outputColumn = output + coefficients.columns - estimates.columns;
    intercepts[outputColumn] = estimates.get(0, output);
    coefficients.column(outputColumn).set(estimates.column(output).subarray(1));
  }
  return {
    coding: "drop first",
    coefficients: coefficients.data,
    intercepts,
    rows: data.rowCount,
    standardErrors: fit.standardErrors,
    kept: centeredFit.kept,
    separated: fit.separated,
    deviance: fit.deviance,
    nullDeviance: fit.nullDeviance,
    saturatedLogLikelihood: aggregatedRows && computeSaturatedBinomialLikelihood(aggregatedRows),
    robust: fit.robust && { kind: fit.robust.kind, groupCount: fit.robust.groupCount },
    coordinates: { means: centeredFit.means, basis: centeredFit.basis, robust: fit.robust },
    converged: fit.converged,
    ...(yield* getFitStatus(fit.warnings)),
  };
}

/** With far more columns than rows, as in bag-of-words data, the MLE does not exist. A ridge fit replaces it. */
function createRidgeFallback(
  ridgeModel: PenalizedClassifier | PenalizedMultinomial,
  rowCount: number,
): LogisticFitResult {
  const { featureNames, classes, converged, lambda, isInterrupted } = ridgeModel;
  const featureCount = featureNames.length;
  const subtractReferenceClass = (values: Float64Array, valuesPerClass: number): Float64Array =>
    values.map((value, index) => value - values[index % valuesPerClass]);
  const linearTerms =
    "intercepts" in ridgeModel
      ? {
          coefficients: subtractReferenceClass(ridgeModel.coefficients.data, featureCount),
          intercepts: subtractReferenceClass(ridgeModel.intercepts, 1),
        }
      : { coefficients: ridgeModel.coefficients, intercepts: Float64Array.of(ridgeModel.intercept) };
  return {
    coding: "all levels",
    rows: rowCount,
    ...linearTerms,
    standardErrors: new Float64Array((featureCount + 1) * (classes.length - 1)).fill(Number.NaN),
    kept: [...featureNames.keys()],
    separated: [],
    deviance: Number.NaN,
    nullDeviance: Number.NaN,
    converged,
    warnings: [
      ...(isInterrupted ? ridgeModel.warnings : []),
      `${rowCount} rows cannot determine the coefficients of ${featureCount} columns. These are a ridge fit at lambda ` +
        `${formatNumber(lambda)}, chosen by cross-validation, and have no standard errors. Set lambda to override it.`,
    ],
    isInterrupted,
  };
}

/** Logistic regression with a ridge, lasso or elastic-net penalty: the binomial or multinomial `fitElasticNet`. */
export function fitLogisticRegression<Class extends Label = Label>(
  x: Input,
  y: Target<Class>,
  options: PenalizedLogisticOptions,
): PenalizedClassifier<Class> | PenalizedMultinomial<Class>;
/** Logistic regression by maximum likelihood, for two classes or more, with the inference of R's `glm`. */
export function fitLogisticRegression<Class extends Label = Label>(
  x: Input,
  y: Target<Class>,
  options?: LogisticRegressionOptions,
): LogisticRegressionModel<Class>;
export function fitLogisticRegression(
  x: Input,
  y: Target,
  inputOptions?: CombinedOptions,
): LogisticRegressionModel | PenalizedClassifier | PenalizedMultinomial {
  return runFit(createLogisticRegressionTask(x, y, inputOptions), inputOptions);
}

/** The task that {@link fitLogisticRegression} runs. */
export function* createLogisticRegressionTask(
  x: Input,
  y: Target,
  inputOptions?: CombinedOptions,
): FitTask<LogisticRegressionModel | PenalizedClassifier | PenalizedMultinomial> {
  const { lambda, alpha, tolerance } = createElasticNetRules();
  const options = checkOptions(FUNCTION_NAME, inputOptions, {
    ...createCommonRules(),
    offset: deferredRule,
    level: createConfidenceLevelRule(),
    robust: createRobustRule(),
    referenceLevels: referenceLevelsRule,
    lambda: withForeignNames(lambda, "C", "penalty"),
    alpha,
    tolerance,
  });
  if (options.lambda !== undefined) return yield* fitPenalizedModel(x, y, options);
  assertOptionsUnset(FUNCTION_NAME, options, ["alpha", "tolerance"], "without lambda");

  const input = readFeatures(x);
  const trainingData = readTrainingData(input, y, options);
  const { schema, rowCount } = trainingData;
  const encodedClasses = readClasses(trainingData.target);
  const { classes } = encodedClasses;
  assertNoIdentifierColumns(trainingData.features);
  const featureNames = getDesignColumnNames(schema, "drop first");
  const { level = 0.95, robust: _robust, referenceLevels: _referenceLevels, ...penalizedOptions } = options;
  const coefficientCount = (featureNames.length + 1) * (countClasses(classes, options) - 1);
  const shouldUseRidgeFallback = coefficientCount > MAX_COEFFICIENTS && featureNames.length >= rowCount;
  if (classes.length > MAX_CLASSES || (coefficientCount > MAX_COEFFICIENTS && !shouldUseRidgeFallback)) {
    throw new ShrinkfitError(
      "TOO_LARGE",
      `${FUNCTION_NAME}: ${featureNames.length} columns and ${classes.length} classes give ${coefficientCount} coefficients; the limits are ` +
        `${MAX_CLASSES} classes and ${MAX_COEFFICIENTS} coefficients. Set lambda for a penalized fit, or keep only ` +
        "the most frequent levels with topCategories().",
    );
  }
  const { coding, coefficients, intercepts, ...fitResult } = shouldUseRidgeFallback
    ? createRidgeFallback(yield* fitPenalizedModel(input, y, penalizedOptions), rowCount)
    : yield* fitMaximumLikelihood(trainingData, encodedClasses, featureNames, options);
  const offset = options.offset === undefined ? undefined : typeof options.offset !== "string" || options.offset;
  const predictor = { schema, coding, coefficients, intercepts, offset };
  return new LogisticRegressionModel({ predictor, classes, level, ...fitResult });
}
