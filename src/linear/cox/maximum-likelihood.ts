// Maximizes the partial likelihood of validated training data.
import { assertDenseSize, createDesignMatrix, type DesignMatrix } from "../../design/design-matrix.ts";
import { computeSumOfSquares, scaleMatrix } from "../../linalg/panels.ts";
import { createCoxLoss, type SurvivalOptions } from "../../loss/cox.ts";
import type { RiskSetLayout } from "../../loss/risk-sets.ts";
import type { TrainingData } from "../../model/training-data.ts";
import { minimizeByNewton } from "../../optimize/newton.ts";
import type { FitTask } from "../../runtime/fit-runner.ts";
import { openWorkspace } from "../../runtime/workspace.ts";
import { chooseParameterization, throwNonFiniteSumError } from "../glm/parameterization.ts";
import { computeRowNorms } from "../inference/centered-fit.ts";
import { createBaselineHazards, readStrata } from "./baseline.ts";
import { CoefficientMap, restorePivots } from "./information.ts";
import type { CoxState } from "./model.ts";
import { PartialLikelihood } from "./partial-likelihood.ts";
import { computeRobustCovariance } from "./robust.ts";

/** The fields of a model's state that depend on the optimum. */
export type CoxEstimate = Omit<CoxState, "predictor" | "strata" | "rows" | "level" | "warnings" | "isInterrupted"> & {
  readonly coefficients: Float64Array;
};

/** On the squared Newton decrement, per unit of mean weight: about 3e-8 standard errors from the maximum. */
const TOLERANCE = 1e-15;
/**
 * A coefficient diverges if its standard error has grown by this factor since the null model, and either its |z| is tiny
 * or the Hessian has become singular. The first alone also happens where an outlier's risk vanishes.
 */
const MIN_DIVERGENT_ERROR_RATIO = 1e3;
const MAX_DIVERGENT_STATISTIC = 0.05;

/** The weighted mean of each column, or 0 if it holds only −1, 0 and 1, as in R's `coxph`. */
function computeReferenceValues(design: DesignMatrix, weights?: Float64Array): Float64Array {
  const means = new Float64Array(design.columnCount);
  const totalWeight = weights?.reduce((sum, weight) => sum + weight, 0) ?? design.rowCount;
  function setMean(column: number, values: Float64Array, rowIndices?: Int32Array): void {
    if (values.every((value) => value === 0 || Math.abs(value) === 1)) return;
    let sum = 0;
    for (let index = 0; index < values.length; index++)
      sum += weights ? values[index] * weights[rowIndices ? rowIndices[index] : index] : values[index];
    means[column] = sum / totalWeight;
  }
  for (const [index, block] of design.blocks.entries()) {
    if (block.kind === "dense") setMean(design.firstColumns[index], block.values);
    for (let column = 0; block.kind === "sparse" && column < block.matrix.columns; column++) {
      const { columnStarts, values, rowIndices } = block.matrix;
      const [start, end] = [columnStarts[column], columnStarts[column + 1]];
      setMean(design.firstColumns[index] + column, values.subarray(start, end), rowIndices.subarray(start, end));
    }
  }
  return means;
}

/** The supremum of the log partial likelihood, where each time's events outrank the rest of their risk set. */
function computeSaturatedLogLikelihood(layout: RiskSetLayout, weights?: Float64Array): number {
  const { order, stepStarts, eventStarts, isEfron } = layout;
  let logLikelihood = 0;
  for (const [step, start] of eventStarts.entries()) {
    const count = stepStarts[step + 1] - start;
    let weight = 0;
    for (let tie = 0; tie < count; tie++) weight += weights ? weights[order[start + tie]] : 1;
    for (let tie = 0; tie < count; tie++)
      logLikelihood -= (weight / count) * Math.log(weight * (isEfron ? 1 - tie / count : 1));
  }
  return logLikelihood;
}

/** The estimates, their covariance and the baseline hazards. */
export function* maximizePartialLikelihood(
  trainingData: TrainingData,
  options: SurvivalOptions & { readonly robust?: boolean | "HC0" | "HC1"; readonly threads?: number },
): FitTask<CoxEstimate> {
  const { rowCount, weights, groups, hazardStrata, events } = trainingData;
  const { robust: robustKind = groups !== undefined } = options;
  const response = createCoxLoss(options).readResponse(trainingData);
  const layout = response.riskSets as RiskSetLayout;
  const design = createDesignMatrix(trainingData.features, "drop first");
  if (robustKind && !groups) assertDenseSize(design);
  const operationCount = rowCount * (design.entryCount / rowCount + 20) ** 2;
  using workspace = openWorkspace({ threads: options.threads, operationCount });
  const parameterization = chooseParameterization(workspace, { data: trainingData, hasIntercept: true }, design);
  const { loadedDesign, activeColumns } = parameterization;
  const likelihood = new PartialLikelihood(loadedDesign, layout, trainingData);
  const { isEstimated } = likelihood;
  for (const column of activeColumns.slice(1)) isEstimated[column] = 1;
  const start = likelihood.evaluate(new Float64Array(isEstimated.length));
  if (!Number.isFinite(computeSumOfSquares(start.gradient))) throwNonFiniteSumError(trainingData);
  const nullHessian = likelihood.computeHessian();
  const coefficientMap = new CoefficientMap(parameterization, nullHessian);
  const { pivotColumns, parameterIndices, nullFactor } = coefficientMap;
  isEstimated.fill(0);
  for (const index of parameterIndices) isEstimated[index] = 1;
  const minimum = yield* minimizeByNewton(likelihood, start, {
    tolerance: (TOLERANCE * likelihood.weight) / rowCount,
    initialHessian: scaleMatrix(nullHessian, isEstimated, isEstimated),
  });
  const { parameters } = minimum;
  const factor = restorePivots(minimum, coefficientMap, () => likelihood.computeHessian(), nullHessian);
  const inverseFactor = coefficientMap.invertFactor(factor);
  const basis = coefficientMap.toCoefficients(inverseFactor.data);
  const estimates = coefficientMap.toCoefficients(parameters).data;
  const standardErrors = computeRowNorms(basis);
  const nullErrors = computeRowNorms(coefficientMap.toCoefficients(coefficientMap.invertFactor(nullFactor).data));
  const hasLostPivot = factor !== minimum.factor;
  const maxStatistic = hasLostPivot ? Infinity : MAX_DIVERGENT_STATISTIC * Math.sqrt(likelihood.weight / rowCount);
  const separated = pivotColumns.filter(
    (_, index) =>
      standardErrors[index] > MIN_DIVERGENT_ERROR_RATIO * nullErrors[index] &&
      Math.abs(estimates[index]) < maxStatistic * standardErrors[index],
  );
  const coefficients = new Float64Array(design.columnCount);
  for (const [index, column] of pivotColumns.entries()) coefficients[column] = estimates[index];

  const stratumNames = hazardStrata ? readStrata(hazardStrata).names : [""];
  const coxMinimum = { likelihood, coefficientMap, parameters, factor, inverseFactor, basis };
  const hasRobustErrors = robustKind && minimum.converged && pivotColumns.length > 0;
  const robust = hasRobustErrors
    ? computeRobustCovariance(coxMinimum, trainingData, robustKind, workspace.threadCount)
    : undefined;
  const means = computeReferenceValues(design, weights);
  const logHazards = likelihood.computeLogHazards(design.multiplyVector(coefficients, means));
  const saturatedLogLikelihood = computeSaturatedLogLikelihood(layout, weights);
  return {
    coefficients,
    hasIntercept: false,
    kept: pivotColumns,
    means,
    basis: minimum.converged ? basis.data : basis.data.fill(Number.NaN),
    robust,
    baselineHazards: createBaselineHazards(layout, response.values as Float64Array, logHazards, stratumNames),
    separated,
    eventCount: (events as Float64Array).reduce((sum, event) => sum + event, 0),
    logLikelihood: saturatedLogLikelihood - minimum.loss,
    nullLogLikelihood: saturatedLogLikelihood - start.loss,
    converged: minimum.converged && separated.length === 0,
  };
}
