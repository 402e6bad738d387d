// Maximum-likelihood estimates and their inference, from validated training data.

import { formatValueList, ShrinkfitError } from "../../core/errors.ts";
import { createDesignMatrix } from "../../design/design-matrix.ts";
import { computeCholeskyFactor, invertCholeskyFactor } from "../../linalg/dense/cholesky.ts";
import { Matrix } from "../../linalg/matrix.ts";
import { computeSumOfSquares, dot, getColumns } from "../../linalg/panels.ts";
import type { Loss } from "../../loss/loss.ts";
import {
  type Iterate,
  minimizeByNewton,
  type NewtonResult,
  PIVOT_TOLERANCE,
  restrictToSubspace,
} from "../../optimize/newton.ts";
import { type FitTask, runFit } from "../../runtime/fit-runner.ts";
import { openWorkspace } from "../../runtime/workspace.ts";
import { getDesignColumnNames } from "../../table/coding.ts";
import { assertNoMissingValues } from "../../table/missing-values.ts";
import { type CenteredFit, getRank, type RobustCovariance, type RobustKind } from "../inference/centered-fit.ts";
import { TermCovariance } from "../inference/covariance.ts";
import { createAliasWarnings } from "../inference/terms.ts";
import { findFlatDirections, findSeparatingDirections, findSingularDirections } from "./flat-directions.ts";
import { Likelihood, type LikelihoodProblem } from "./likelihood.ts";
import {
  chooseParameterization,
  type Parameterization,
  throwNonFiniteSumError,
  toShiftedCoefficients,
} from "./parameterization.ts";
import { computeLikelihoodSandwich } from "./robust.ts";
import { findUndeterminedTerms, regularizeSeparation } from "./separation.ts";

/** Options of {@link maximizeLikelihood}. */
export interface MaximumLikelihoodOptions {
  readonly threads?: number;
  readonly robustKind?: RobustKind;
  readonly dispersion: number | "estimate";
  /** For a loss whose parameter is estimated: returns the loss with the best parameter at these scores. */
  readonly updateLoss?: (scores: Float64Array, parameter?: number) => Loss;
}

/** The result of {@link maximizeLikelihood}. */
export interface MaximumLikelihoodFit {
  /** One row for the intercept and for each design column, and one column per output. */
  readonly estimates: Matrix;
  /** Its basis is that of the expected information, at a dispersion of 1. */
  readonly centeredFit: CenteredFit;
  readonly robust?: RobustCovariance;
  /** In the order of the terms. */
  readonly standardErrors: Float64Array;
  readonly separated: readonly number[];
  readonly deviance: number;
  readonly nullDeviance: number;
  readonly dispersion: number;
  /** Pearson's statistic divided by the residual degrees of freedom. NaN for a softmax. */
  readonly pearsonDispersion: number;
  readonly parameter?: number;
  readonly converged: boolean;
  readonly warnings: string[];
}

/** The Hessian of more coefficients would take minutes and gigabytes. */
export const MAX_COEFFICIENTS = 5000;
const MAX_PARAMETER_UPDATES = 100;

/** Targets 1e-8 standard errors from the maximum: tighter under small weights, and never below rounding error. */
function chooseTolerance(weight: number, rowCount: number): number {
  return Math.max(1e-16 * Math.min(1, weight / rowCount), 1e-24 * weight);
}

/** Converts `parameters` to coefficients of the unshifted design by adjusting each output's intercept. */
function toOriginalCoefficients(parameterization: Parameterization, parameters: Float64Array): Matrix {
  const coefficients = toShiftedCoefficients(parameterization, parameters.slice());
  for (const column of getColumns(coefficients)) column[0] -= dot(parameterization.shifts, column.subarray(1));
  if (coefficients.data.every(Number.isFinite)) return coefficients;
  throw new ShrinkfitError("NUMERICAL_FAILURE", "A coefficient overflows. Rescale the smallest columns.");
}

/** The coordinates of a fit whose information matrix has the Cholesky factor `factor`. */
function createCenteredFit(parameterization: Parameterization, factor: Matrix, hasIntercept: boolean): CenteredFit {
  const { pivotColumns, activeColumns, shifts, loadedDesign } = parameterization;
  const outputCount = factor.rows / loadedDesign.columnCount;
  const coefficients = toShiftedCoefficients(parameterization, invertCholeskyFactor(factor).data);
  const listIndices = (indices: readonly number[], stride: number): number[] =>
    Array.from({ length: outputCount }, (_, output) => indices.map((index) => index + output * stride)).flat();
  const termIndices = [...(hasIntercept ? [0] : []), ...pivotColumns.map((column) => column + 1)];
  const sourceRows = listIndices(termIndices, coefficients.rows);
  const basis = new Float64Array(sourceRows.length ** 2);
  let cell = 0;
  for (const column of listIndices(activeColumns, loadedDesign.columnCount)) {
    const start = column * outputCount * coefficients.rows;
    for (let index = 0; index < sourceRows.length; index++)
      basis[cell++] = coefficients.data[start + sourceRows[index]];
  }
  return { hasIntercept, kept: pivotColumns, means: shifts, basis, outputCount };
}

/** Evaluates the fit of the intercepts alone, which has a closed form unless there is an offset. */
function fitNullModel(likelihood: Likelihood, problem: LikelihoodProblem, tolerance: number): Iterate {
  const { data, response, hasIntercept } = problem;
  const parameters = new Float64Array(likelihood.parameterCount);
  if (!hasIntercept) return likelihood.evaluate(parameters);
  const baseline = likelihood.loss.computeBaseline(response, data.weights, data.offset);
  const intercepts = baseline.length === 1 ? baseline : baseline.subarray(1).map((score) => score - baseline[0]);
  for (const [output, intercept] of intercepts.entries())
    parameters[(output * parameters.length) / intercepts.length] = intercept;
  if (!data.offset) return likelihood.evaluate(parameters);
  const direction = Matrix.zeros(parameters.length, 1);
  direction.data[0] = 1;
  const objective = restrictToSubspace(likelihood, parameters, direction, Matrix.zeros(1, 1));
  // The mean Hessian is exact for the intercept.
  objective.computeHessian = () => Matrix.fromColumnMajor(likelihood.computeMeanHessian().data.slice(0, 1), 1, 1);
  const minimum = runFit(minimizeByNewton(objective, objective.evaluate(new Float64Array(1)), { tolerance }));
  return likelihood.evaluate(objective.expandParameters(minimum.parameters));
}

/** Alternates between the loss's parameter and the coefficients, which are nearly orthogonal. */
function optimizeLossParameter(
  likelihood: Likelihood,
  initialMinimum: NewtonResult,
  updateLoss: NonNullable<MaximumLikelihoodOptions["updateLoss"]>,
  tolerance: number,
): NewtonResult {
  let minimum = initialMinimum;
  for (let updateCount = 0; minimum.converged && updateCount < MAX_PARAMETER_UPDATES; updateCount++) {
    const { parameter } = likelihood.loss;
    likelihood.setLoss(updateLoss(likelihood.copyRowValues("scores"), parameter));
    minimum = runFit(minimizeByNewton(likelihood, likelihood.evaluate(minimum.parameters), { tolerance }));
    if (minimum.stepCount === 0) return minimum;
  }
  return { ...minimum, converged: false };
}

/** Each row's weighted, expected curvature and negative gradient, at the last evaluated parameters. */
function readWorkingRows(likelihood: Likelihood, { data }: LikelihoodProblem) {
  const { computeFisherWeight } = likelihood.loss;
  const scores = likelihood.copyRowValues("negativeGradients");
  const weights = likelihood.copyRowValues(computeFisherWeight ? "scores" : "curvatures");
  for (let row = 0; computeFisherWeight && row < weights.length; row++)
    weights[row] = computeFisherWeight(weights[row]) * (data.weights ? data.weights[row] : 1);
  let pearsonStatistic = 0;
  for (let row = 0; row < data.rowCount; row++)
    if (weights[row] > 0) pearsonStatistic += (scores[row] / weights[row]) * scores[row];
  return { weights, scores, pearsonStatistic };
}

function createWarnings(
  { data, coding, loss }: LikelihoodProblem,
  pivotColumns: readonly number[],
  separatedColumns: readonly number[],
  converged: boolean,
): string[] {
  const names = getDesignColumnNames(data.schema, coding);
  const warnings = createAliasWarnings(names, pivotColumns);
  if (separatedColumns.length > 0) {
    warnings.push(
      `Separation: ${formatValueList(separatedColumns.map((column) => names[column]))} can predict some rows' ` +
        `${loss.isClassification ? "classes" : "zeros"} perfectly, so the likelihood has no maximum. A weak prior keeps those ` +
        "terms finite, and they have no standard errors. Check that they do not leak y, merge rare levels, or fit a " +
        "penalized model (lambda).",
    );
  } else if (!converged) {
    warnings.push("The fit stopped before convergence, so it has no standard errors.");
  }
  return warnings;
}

/** Detects separation, and finds the terms whose standard error is undefined (NaN) or infinite. */
function analyzeMaximum(
  likelihood: Likelihood,
  parameterization: Parameterization,
  problem: LikelihoodProblem,
  minimum: NewtonResult,
  tolerance: number,
) {
  const flatBasis = minimum.converged
    ? findFlatDirections(likelihood, parameterization, minimum, tolerance)
    : Matrix.zeros(0, 0);
  const separatingBasis = findSeparatingDirections(parameterization, problem, flatBasis, minimum.parameters);
  const separation =
    separatingBasis.columns > 0
      ? regularizeSeparation(likelihood, parameterization, minimum.parameters, separatingBasis, tolerance)
      : undefined;
  // If rounding made the Hessian singular, its factor would give a flat direction a standard error of 0.
  const singularBasis = findSingularDirections(minimum.factor, parameterization);
  const isUnidentified = singularBasis.columns > 0 ? findUndeterminedTerms(parameterization, singularBasis) : undefined;
  function maskStandardError(standardError: number, termIndex: number): number {
    const index = termIndex + Number(!problem.hasIntercept);
    if (!minimum.converged || separation?.isUndetermined.data[index] === 1) return Number.NaN;
    return isUnidentified?.data[index] === 1 ? Infinity : standardError;
  }
  return { separation, maskStandardError };
}

/** Maximizes the likelihood. */
export function* maximizeLikelihood(
  problem: LikelihoodProblem,
  { threads, robustKind, updateLoss, ...options }: MaximumLikelihoodOptions,
): FitTask<MaximumLikelihoodFit> {
  const { data, response, hasIntercept } = problem;
  // Numeric columns need no separate pass: a missing value makes their sum of squares NaN.
  if (data.schema.levels.some(Boolean)) assertNoMissingValues(data.features, data.sourceRowIndices);
  const design = createDesignMatrix(data.features, problem.coding);
  const entriesPerRow = (design.entryCount / design.rowCount) * Math.max(1, response.outputCount - 1);
  using workspace = openWorkspace({ threads, operationCount: data.rowCount * (entriesPerRow + 20) ** 2 });
  const parameterization = chooseParameterization(workspace, problem, design);
  const likelihood = new Likelihood(parameterization, problem);
  const tolerance = chooseTolerance(likelihood.weight, data.rowCount);
  const nullFit = fitNullModel(likelihood, problem, tolerance);
  if (!Number.isFinite(computeSumOfSquares(nullFit.gradient))) throwNonFiniteSumError(data);
  let minimum = yield* minimizeByNewton(likelihood, nullFit, {
    tolerance,
    initialHessian: likelihood.computeMeanHessian(),
  });
  if (updateLoss) minimum = optimizeLossParameter(likelihood, minimum, updateLoss, tolerance);

  const { weights, scores, pearsonStatistic } = readWorkingRows(likelihood, problem);
  const factor = likelihood.loss.computeFisherWeight
    ? computeCholeskyFactor(likelihood.computeWeightedGram(weights), PIVOT_TOLERANCE)
    : minimum.factor;
  const centeredFit = createCenteredFit(parameterization, factor, hasIntercept);
  const degreesOfFreedom = data.rowCount - getRank(centeredFit);
  const pearsonDispersion =
    degreesOfFreedom > 0 && response.outputCount === 1 ? pearsonStatistic / degreesOfFreedom : Number.NaN;
  const dispersion = options.dispersion === "estimate" ? pearsonDispersion : options.dispersion;
  const fittedProblem = { ...problem, loss: likelihood.loss };
  const { separation, maskStandardError } = analyzeMaximum(
    likelihood,
    parameterization,
    fittedProblem,
    minimum,
    tolerance,
  );
  const sandwich =
    robustKind && minimum.converged && centeredFit.basis.length > 0
      ? computeLikelihoodSandwich(
          centeredFit,
          { design, weights, scores, groups: data.groups },
          { kind: robustKind, threads },
        )
      : undefined;
  const robust = sandwich?.robust;
  const covariance = new TermCovariance({ ...centeredFit, robust }, design.columnCount, Math.sqrt(dispersion));
  const separated = separation?.columns ?? [];
  return {
    estimates: toOriginalCoefficients(parameterization, (separation ?? minimum).parameters),
    centeredFit,
    robust,
    standardErrors: covariance.computeStandardErrors().map(maskStandardError),
    separated,
    deviance: Math.max(0, 2 * minimum.loss),
    nullDeviance: Math.max(0, 2 * (updateLoss ? fitNullModel(likelihood, problem, tolerance) : nullFit).loss),
    dispersion,
    pearsonDispersion,
    parameter: likelihood.loss.parameter,
    converged: minimum.converged && !separation,
    warnings: [
      ...createWarnings(problem, centeredFit.kept, separated, minimum.converged),
      ...(sandwich?.warnings ?? []),
    ],
  };
}
