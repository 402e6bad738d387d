// Poisson regression with absorbed fixed effects, by iteratively reweighted least squares on the demeaned design.

import { ShrinkfitError } from "../../core/errors.ts";
import { createIndexRange } from "../../core/random.ts";
import { createDesignMatrix } from "../../design/design-matrix.ts";
import type { AbsorbedFactor } from "../../formula/fixed-effects.ts";
import { Matrix } from "../../linalg/matrix.ts";
import { reduceByCholeskyOrQr } from "../../linalg/qr/cholesky-qr.ts";
import { regressLastColumn } from "../../linalg/qr/solve.ts";
import { withFixedEffects } from "../../model/formula-input.ts";
import type { TrainingData } from "../../model/training-data.ts";
import { takeTrainingRows } from "../../model/training-rows.ts";
import { reportProgress } from "../../runtime/fit-runner.ts";
import { takeInt32 } from "../../table/column.ts";
import { readFiniteNumbers } from "../../table/per-row.ts";
import { FAMILY_FORMULAS } from "../glm/families.ts";
import type { GlmRows } from "../glm/response.ts";
import type { RobustKind } from "../inference/centered-fit.ts";
import { TermCovariance } from "../inference/covariance.ts";
import { computeSandwich } from "../inference/sandwich.ts";
import { createAliasWarnings } from "../inference/terms.ts";
import { computeBasis } from "../ols/basis.ts";
import { Absorber, addDemeaningError, openAbsorberWorkspace } from "./absorber.ts";
import { countAbsorbedParameters, countUnnestedParameters } from "./parameter-count.ts";

/** The options of {@link fitAbsorbedPoisson}. */
export interface AbsorbedPoissonOptions {
  readonly threads?: number;
  readonly robustKind?: RobustKind;
  readonly dispersion: number | "estimate";
}

const MAX_ITERATION_COUNT = 40;
const MAX_HALVING_COUNT = 30;
/** The fit converges when no row's log mean changes by more than this. */
const SCORE_TOLERANCE = 1e-7;

/** Removes the rows of each level whose y is always 0. Its effect is −Infinity, and its rows carry no other information. */
export function dropZeroLevels(data: TrainingData): TrainingData {
  const factors = data.absorbedFactors;
  if (!factors) return data;
  const y = readFiniteNumbers(data.target, 0);
  const isRetained = new Uint8Array(data.rowCount).fill(1);
  for (const { codes, levelCount } of factors) {
    const hasCount = new Uint8Array(levelCount);
    for (let row = 0; row < y.length; row++) hasCount[codes[row]] |= Number(y[row] > 0);
    for (let row = 0; row < y.length; row++) isRetained[row] &= hasCount[codes[row]];
  }
  if (!isRetained.includes(0) || !isRetained.includes(1)) return data;
  const rowIndices = createIndexRange(data.rowCount).filter((row) => isRetained[row]);
  return {
    ...takeTrainingRows(data, { rowIndices, weights: data.weights?.filter((_, row) => isRetained[row]) }),
    schema: data.schema,
    absorbedFactors: factors.map((factor) => ({ ...factor, codes: takeInt32(factor.codes, rowIndices) })),
  };
}

function computeDeviance({ values, weights }: GlmRows, means: Float64Array): number {
  const { computeUnitDeviance } = FAMILY_FORMULAS.poisson;
  return means.reduce((sum, mean, row) => sum + (weights?.[row] ?? 1) * computeUnitDeviance(values[row], mean, 0), 0);
}

/** The means of the model with only an intercept and the offset. */
function computeNullMeans({ data, values, weights }: GlmRows): Float64Array {
  const exposures = data.offset?.map(Math.exp) ?? new Float64Array(data.rowCount).fill(1);
  let [countSum, exposureSum] = [0, 0];
  for (let row = 0; row < exposures.length; row++) {
    countSum += (weights?.[row] ?? 1) * values[row];
    exposureSum += (weights?.[row] ?? 1) * exposures[row];
  }
  return exposures.map((exposure) => (exposure * countSum) / exposureSum);
}

/** Sets the effect of each level without rows to −Infinity. */
function markZeroLevels(effects: Float64Array, { codes }: AbsorbedFactor): Float64Array {
  const markedEffects = new Float64Array(effects.length).fill(-Infinity);
  for (let row = 0; row < codes.length; row++) markedEffects[codes[row]] = effects[codes[row]];
  return markedEffects;
}

/** Fits `rows`, which have passed through {@link dropZeroLevels}. */
export function* fitAbsorbedPoisson(rows: GlmRows, { threads, robustKind, dispersion }: AbsorbedPoissonOptions) {
  const { data, values: y, weights: priorWeights } = rows;
  const factors = data.absorbedFactors as readonly AbsorbedFactor[];
  const nullMeans = computeNullMeans(rows);
  const inputDesign = createDesignMatrix(data.features, "drop first").appendColumn(nullMeans);
  using workspace = openAbsorberWorkspace(inputDesign, factors, threads);
  const absorber = new Absorber(workspace, inputDesign, factors);

  /** One weighted least-squares solve, about the log means `scores`. */
  function solveWorkingProblem(scores: Float64Array) {
    const means = scores.map(Math.exp);
    const weights = priorWeights ? means.map((mean, row) => mean * priorWeights[row]) : means;
    const workingResiduals = means.map((mean, row) => y[row] / mean - 1);
    absorber.setResponse(scores.map((score, row) => score - (data.offset?.[row] ?? 0) + workingResiduals[row]));
    absorber.demean(weights);
    const reduction = reduceByCholeskyOrQr(absorber.columns, { weights, isCentered: false, threads });
    const solution = regressLastColumn(addDemeaningError(reduction));
    const residuals = absorber.design.multiplyVector(
      Float64Array.of(...solution.coefficients.map((value) => -value), 1),
      reduction.means,
    );
    return { weights, reduction, solution, steps: workingResiduals.map((value, row) => value - residuals[row]) };
  }

  let scores: Float64Array = nullMeans.map((mean, row) => Math.log((mean + y[row]) / 2));
  let [deviance, converged] = [Infinity, false];
  let workingFit = solveWorkingProblem(scores);
  for (let completed = 1; ; completed++) {
    const { steps } = workingFit;
    const [startScores, maxDeviance] = [scores, deviance + 1e-10 * (deviance + 1)];
    for (let halvingCount = 0; halvingCount === 0 || !(deviance < maxDeviance); halvingCount++) {
      if (halvingCount > MAX_HALVING_COUNT)
        throw new ShrinkfitError("NUMERICAL_FAILURE", "The Poisson means overflow. Rescale y or the offset.");
      scores = startScores.map((score, row) => score + steps[row] / 2 ** halvingCount);
      deviance = computeDeviance(rows, scores.map(Math.exp));
    }
    converged = steps.every((step) => Math.abs(step) <= SCORE_TOLERANCE);
    const progress = { stage: "iterations", completed, total: MAX_ITERATION_COUNT, loss: deviance / data.rowCount };
    if (!(yield* reportProgress(progress, converged)) || converged || completed === MAX_ITERATION_COUNT) break;
    workingFit = solveWorkingProblem(scores);
  }

  const { weights, reduction, solution } = workingFit;
  const { coefficients, pivotColumns } = solution;
  const centeredFit = {
    hasIntercept: false,
    outputCount: 1,
    kept: pivotColumns,
    means: reduction.means,
    basis: computeBasis(reduction, solution),
  };
  const absorbedCount = countAbsorbedParameters(factors);
  const rowScores = scores.map((score, row) => (priorWeights?.[row] ?? 1) * (y[row] - Math.exp(score)));
  const pearsonSum = rowScores.reduce((sum, score, row) => sum + (score * score) / weights[row], 0);
  const pearsonDispersion = pearsonSum / (data.rowCount - pivotColumns.length - absorbedCount);
  const fittedDispersion = dispersion === "estimate" ? pearsonDispersion : dispersion;
  const parameterCount = pivotColumns.length + countUnnestedParameters(factors, data.groups);
  const scoredRows = { design: absorber.design, weights, scores: rowScores, groups: data.groups };
  const sandwich =
    robustKind && converged && pivotColumns.length > 0
      ? computeSandwich(centeredFit, scoredRows, { kind: robustKind, threads, parameterCount })
      : undefined;
  const scale = converged ? Math.sqrt(fittedDispersion) : Number.NaN;
  const effects = absorber.recoverEffects(coefficients).map((values, index) => markZeroLevels(values, factors[index]));
  const zeroLevelCount = effects.reduce(
    (count, values) => count + values.filter((effect) => effect === -Infinity).length,
    0,
  );
  const warnings = [
    ...createAliasWarnings(data.schema.formula?.columnNames ?? [], pivotColumns),
    ...(sandwich?.warnings ?? []),
  ];
  if (zeroLevelCount > 0)
    warnings.push(
      `y is always 0 in ${zeroLevelCount} levels of the fixed effects. Their mean is 0, and their rows are not counted.`,
    );
  if (!converged)
    warnings.push(
      "The fit stopped before convergence, so it has no standard errors. A term may separate rows whose y is 0.",
    );
  return {
    schema: withFixedEffects(data.schema, factors, effects, absorbedCount),
    estimates: Matrix.fromColumnMajor(Float64Array.of(0, ...coefficients), coefficients.length + 1, 1),
    centeredFit,
    robust: sandwich?.robust,
    standardErrors: new TermCovariance(
      { ...centeredFit, robust: sandwich?.robust },
      coefficients.length,
      scale,
    ).computeStandardErrors(),
    separated: [],
    deviance,
    nullDeviance: computeDeviance(rows, nullMeans),
    dispersion: fittedDispersion,
    pearsonDispersion,
    parameter: undefined,
    converged,
    warnings,
  };
}
