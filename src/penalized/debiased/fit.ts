import { formatValueList, ShrinkfitError } from "../../core/errors.ts";
import { assertOptionsUnset, booleanRule, checkOptions } from "../../core/options.ts";
import { createIndexRange } from "../../core/random.ts";
import { createDesignMatrix } from "../../design/design-matrix.ts";
import { computeCholeskyFactor } from "../../linalg/dense/cholesky.ts";
import { transposeDense } from "../../linalg/dense/products.ts";
import { Matrix } from "../../linalg/matrix.ts";
import { createConfidenceLevelRule, SINGLE_GROUP_WARNING } from "../../linear/inference/terms.ts";
import { fitLinearRegression } from "../../linear/ols/fit.ts";
import type { LinearRegressionModel } from "../../linear/ols/model.ts";
import { createCommonRules } from "../../model/common-options.ts";
import { type ReferenceLevels, referenceLevelsRule } from "../../model/formula-input.ts";
import { readTrainingData, type TrainingData } from "../../model/training-data.ts";
import type { CommonOptions, Target } from "../../model/types.ts";
import { type FitTask, getFitStatus, runFit, runNestedFit } from "../../runtime/fit-runner.ts";
import { getDesignColumnNames } from "../../table/coding.ts";
import { assertNoIdentifierColumns } from "../../table/identifier-columns.ts";
import { type Input, readFeatures } from "../../table/input.ts";
import { assertNoMissingValues } from "../../table/missing-values.ts";
import { readFiniteNumbers } from "../../table/per-row.ts";
import { DebiasedLassoModel } from "./model.ts";
import { fitNodewiseLassos, standardizeColumns } from "./nodewise.ts";
import { computeDebiasedEstimates, type DebiasedEstimates } from "./projection.ts";

/** Options of {@link fitDebiasedLasso}. Weights are precision weights, as in least squares. */
export interface DebiasedLassoOptions extends CommonOptions {
  /** The confidence level of the terms' intervals. Default 0.95. */
  readonly level?: number;
  /** For each text column, the level that the others are compared with. Default: the first in sorted order. */
  readonly referenceLevels?: ReferenceLevels;
  /** Jackknife standard errors, which allow unequal error variances and are clustered by `groups`. Default: true with `groups`. */
  readonly robust?: boolean;
}

type DebiasedFit = DebiasedEstimates & { readonly warnings: readonly string[] };

/** From here on, least squares is unbiased at little cost in variance. It is the estimator's limit for no penalty. */
const MIN_LEAST_SQUARES_ROWS_PER_TERM = 2;
/** Of rows × features², which is about 5 minutes on one thread. */
const MAX_OPERATION_COUNT = 2e11;

function convertLeastSquares(model: LinearRegressionModel): DebiasedFit {
  const { terms, covariance, coefficients, intercept, inference, warnings } = model;
  const size = coefficients.length;
  const slopeCovariance = Matrix.zeros(size, size);
  for (let feature = 0; feature < size; feature++)
    slopeCovariance.column(feature).set(
      covariance
        .column(feature + 1)
        .subarray(1)
        .map((value) => value || 0),
    );
  const root = transposeDense(computeCholeskyFactor(slopeCovariance, 1e-14));
  for (const [feature, { standardError }] of terms.slice(1).entries()) root.data[feature] += 0 * standardError;
  const estimates = Float64Array.from(terms.slice(1), ({ estimate }) => estimate);
  const degreesOfFreedom = inference.denominatorDegreesOfFreedom ?? 0;
  return { estimates, covarianceRoot: root.data, degreesOfFreedom, coefficients, intercept, warnings };
}

function* fitByProjection(
  { features, target, rowCount, weights, groups, sourceRowIndices }: TrainingData,
  featureNames: readonly string[],
  { robust = groups !== undefined, threads }: DebiasedLassoOptions,
): FitTask<DebiasedFit> {
  const response = readFiniteNumbers(target);
  assertNoIdentifierColumns(features);
  if (rowCount < 3)
    throw new ShrinkfitError("TOO_FEW_ROWS", `fitDebiasedLasso requires at least 3 rows; got ${rowCount}.`);
  if (rowCount * featureNames.length ** 2 > MAX_OPERATION_COUNT) {
    throw new ShrinkfitError(
      "TOO_LARGE",
      `fitDebiasedLasso: rows × features² must be at most ${MAX_OPERATION_COUNT.toExponential()}; got ${rowCount} rows and ${featureNames.length} features. Use selectStableFeatures.`,
    );
  }
  assertNoMissingValues(features, sourceRowIndices);
  const design = createDesignMatrix(features, "drop first").appendColumn(response);
  const standardized = standardizeColumns(design, weights ?? new Float64Array(rowCount).fill(1));
  if (!standardized.norms.every(Number.isFinite))
    throw new ShrinkfitError("NUMERICAL_FAILURE", "A sum of squares of x or y overflows. Rescale the largest columns.");
  const nodewiseFit = yield* fitNodewiseLassos(standardized.columns, threads);
  const units = robust ? (groups ?? createIndexRange(rowCount)) : undefined;
  const fit = computeDebiasedEstimates(standardized, nodewiseFit, { units, threads });
  const undefinedNames = featureNames.filter((_, feature) => Number.isNaN(fit.estimates[feature]));
  const warnings: string[] = [];
  if (undefinedNames.length > 0)
    warnings.push(
      `No estimate (constant, a combination of selected columns, or not reached): ${formatValueList(undefinedNames)}.`,
    );
  if (fit.degreesOfFreedom === 0) warnings.push(SINGLE_GROUP_WARNING);
  return { ...fit, warnings };
}

/**
 * Tests and intervals for each coefficient of a linear model, also with more columns than rows. They assume that few
 * coefficients are large. With at least 2 rows per term, they are those of least squares.
 */
export function fitDebiasedLasso(x: Input, y: Target<number>, options?: DebiasedLassoOptions): DebiasedLassoModel {
  return runFit(createDebiasedLassoTask(x, y, options), options);
}

/** The task that {@link fitDebiasedLasso} runs. */
export function* createDebiasedLassoTask(
  x: Input,
  y: Target<number>,
  inputOptions?: DebiasedLassoOptions,
): FitTask<DebiasedLassoModel> {
  const rules = {
    ...createCommonRules(),
    level: createConfidenceLevelRule(),
    referenceLevels: referenceLevelsRule,
    robust: booleanRule,
  };
  const options = checkOptions("fitDebiasedLasso", inputOptions, rules);
  assertOptionsUnset("fitDebiasedLasso", options, ["trialCounts"], "on a Gaussian model");
  const input = readFeatures(x);
  const trainingData = readTrainingData(input, y, options);
  const { schema, rowCount } = trainingData;
  const featureNames = getDesignColumnNames(schema, "drop first");
  const { coefficients, intercept, warnings, ...fit } =
    rowCount >= MIN_LEAST_SQUARES_ROWS_PER_TERM * (featureNames.length + 1)
      ? convertLeastSquares(yield* runNestedFit(() => fitLinearRegression(input, y, options)))
      : yield* fitByProjection(trainingData, featureNames, options);
  return new DebiasedLassoModel({
    predictor: { schema, coding: "drop first", coefficients, intercepts: Float64Array.of(intercept) },
    ...fit,
    rows: rowCount,
    level: options.level ?? 0.95,
    ...(yield* getFitStatus([...warnings])),
  });
}
