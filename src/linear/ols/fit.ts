import { assertOptionsUnset, booleanRule, checkOptions, deferredRule, withForeignNames } from "../../core/options.ts";
import { computeCholeskyFactor, solveCholesky } from "../../linalg/dense/cholesky.ts";
import { computeInnerProducts } from "../../linalg/dense/products.ts";
import { Matrix } from "../../linalg/matrix.ts";
import { computeSumOfSquares, dot } from "../../linalg/panels.ts";
import { MAX_SAFE_VIF_SUM } from "../../linalg/qr/cholesky-qr.ts";
import type { Reduction } from "../../linalg/qr/reduce.ts";
import { estimateColumnError, type LeastSquaresSolution, regressLastColumn } from "../../linalg/qr/solve.ts";
import { createCommonRules } from "../../model/common-options.ts";
import { type ReferenceLevels, referenceLevelsRule } from "../../model/formula-input.ts";
import type { CommonOptions, Given, Target } from "../../model/types.ts";
import { type FitTask, getFitStatus, reportProgress, runFit } from "../../runtime/fit-runner.ts";
import type { Moments } from "../../stats/moments.ts";
import type { Input } from "../../table/input.ts";
import { addDemeaningError } from "../fixed-effects/absorber.ts";
import { absorbFixedEffects, resolveAbsorbedRobustKind } from "../fixed-effects/least-squares.ts";
import { getRank } from "../inference/centered-fit.ts";
import { computeSandwich, createRobustRule, type RobustOptions, resolveRobustKind } from "../inference/sandwich.ts";
import { createAliasWarnings, createConfidenceLevelRule } from "../inference/terms.ts";
import {
  createPredictor,
  type RowSample,
  readSample,
  reduceSample,
  resolveOptionsArgument,
  type Sample,
} from "../sample.ts";
import { computeBasis } from "./basis.ts";
import { LinearRegressionModel } from "./model.ts";
import { refineFit } from "./refine.ts";
import { computeResiduals, countResidualDegreesOfFreedom, type OlsFit, type RegressionState } from "./state.ts";

/** Options of {@link fitLinearRegression}. `weights` are precision weights, as in R's `lm`. */
export interface LinearRegressionOptions extends CommonOptions, RobustOptions, Pick<Given, "offset"> {
  /** Default true. Without one, every level of a text column gets a coefficient. */
  readonly intercept?: boolean;
  /** The level of each text column that its other levels are compared with. Default: the first in sort order. */
  readonly referenceLevels?: ReferenceLevels;
  /** The confidence level of the terms' intervals. Default 0.95. */
  readonly level?: number;
}

const CALLER = "fitLinearRegression";
/** Up to this many design elements, iterative refinement takes 1 to 2 ms, and so always runs. */
const ALWAYS_REFINE_MAX_ELEMENTS = 100_000;
/** Above this sum of variance inflation factors, one refinement step is not enough. */
const TWO_STEP_VIF_THRESHOLD = 1e14;

function getRefinementStepCount(sample: Sample, { inverse }: LeastSquaresSolution): number {
  const vifSum = computeSumOfSquares(inverse.data);
  if (vifSum > TWO_STEP_VIF_THRESHOLD || sample.rowCount * sample.names.length <= ALWAYS_REFINE_MAX_ELEMENTS) return 2;
  return vifSum > MAX_SAFE_VIF_SUM ? 1 : 0;
}

function collectWarnings(fit: OlsFit, { names }: Sample, reduction: Reduction): string[] {
  const warnings = createAliasWarnings(names, fit.kept);
  const targetNorm = reduction.norms[names.length];
  if (countResidualDegreesOfFreedom(fit) <= 0) {
    warnings.push(
      "Inference is undefined: there are as many coefficients as rows, and so no residual degrees of freedom.",
    );
  } else if (targetNorm === 0) {
    warnings.push("Inference is undefined: y is constant.");
  } else if (Math.sqrt(fit.rss) <= estimateColumnError(reduction, names.length) * targetNorm) {
    warnings.push(
      "The fit is exact to rounding error, so standard errors and p-values are unreliable. Check whether y is derived from x.",
    );
  }
  return warnings;
}

/** The Wald statistic of the slopes, divided by their count. `meatFactor` has one column per orthonormal basis vector. */
function computeWaldStatistic(meatFactor: Matrix, effects: Float64Array): number {
  const slopeCount = effects.length;
  const slopeData = meatFactor.data.subarray((meatFactor.columns - slopeCount) * meatFactor.rows);
  const slopes = Matrix.fromColumnMajor(slopeData, meatFactor.rows, slopeCount);
  const factor = computeCholeskyFactor(computeInnerProducts(slopes, slopes), 1e-12);
  if (effects.some((_, index) => factor.get(index, index) === 0)) return Number.NaN;
  return dot(solveCholesky(factor, effects), effects) / slopeCount;
}

/** The sandwich estimate of a fit with signed `effects`. Appends to `warnings`. */
function estimateRobustCovariance(
  fit: OlsFit,
  { design, training: { weights, groups } }: RowSample,
  effects: Float64Array,
  options: Parameters<typeof computeSandwich>[2],
  warnings: string[],
): RegressionState["robust"] {
  const residuals = computeResiduals(fit, design);
  const scores = weights ? residuals.map((residual, row) => residual * weights[row]) : residuals;
  const { robust, meatFactor, ...sandwich } = computeSandwich(fit, { design, weights, scores, groups }, options);
  warnings.push(...sandwich.warnings);
  const isTestable = !robust.undefinedDirection && (robust.groupCount ?? Infinity) > effects.length;
  return { ...robust, fStatistic: isTestable ? computeWaldStatistic(meatFactor, effects) : Number.NaN };
}

/** Least squares from moments. */
export function fitLinearRegression(moments: Moments, options?: LinearRegressionOptions): LinearRegressionModel;
/** Least squares by QR, with the inference of R's `lm`. */
export function fitLinearRegression(
  x: Input,
  y: Target<number>,
  options?: LinearRegressionOptions,
): LinearRegressionModel;
export function fitLinearRegression(
  x: Input | Moments,
  y?: unknown,
  uncheckedOptions?: LinearRegressionOptions,
): LinearRegressionModel {
  return runFit(createLinearRegressionTask(x, y, uncheckedOptions), resolveOptionsArgument(x, y, uncheckedOptions));
}

/** The task that {@link fitLinearRegression} runs. */
export function* createLinearRegressionTask(
  x: Input | Moments,
  y?: unknown,
  uncheckedOptions?: LinearRegressionOptions,
): FitTask<LinearRegressionModel> {
  const options = checkOptions(CALLER, resolveOptionsArgument(x, y, uncheckedOptions), {
    ...createCommonRules(),
    offset: deferredRule,
    intercept: withForeignNames(booleanRule, "fit_intercept"),
    referenceLevels: referenceLevelsRule,
    level: createConfidenceLevelRule(),
    robust: createRobustRule(),
  });
  const { intercept = true, level = 0.95, threads } = options;
  const inputSample = readSample(CALLER, x, y, options, intercept ? "drop first" : "all levels", {
    canOmitIntercept: true,
    canAbsorb: true,
  });
  const hasIntercept = inputSample.schema.formula?.hasIntercept ?? intercept;
  using absorption = absorbFixedEffects(inputSample, threads);
  const sample = absorption?.sample ?? inputSample;
  const robustKind = (absorption ? resolveAbsorbedRobustKind : resolveRobustKind)(CALLER, options);
  if ("folds" in sample && options.robust)
    assertOptionsUnset(CALLER, options, ["robust"], "on moments, which contain no residuals");

  const reduction = reduceSample(sample, threads, hasIntercept);
  const solution = regressLastColumn(absorption ? addDemeaningError(reduction) : reduction);
  const targetNorm = reduction.norms[sample.names.length];
  const effects = solution.effects.data.map((effect) => effect * targetNorm);
  let fit: OlsFit = {
    predictor: createPredictor(sample, solution, options.offset),
    hasIntercept,
    kept: solution.pivotColumns,
    means: reduction.means,
    basis: computeBasis(reduction, solution),
    rows: sample.rowCount,
    logWeight: sample.logWeight,
    isWeighted:
      "columns" in sample ? sample.training.weights?.some((weight) => weight !== 1) === true : sample.logWeight !== 0,
    gains: effects.map((effect) => effect * effect),
    rss: (solution.residualNorms[0] * targetNorm) ** 2,
  };
  for (let step = getRefinementStepCount(sample, solution); step > 0 && "columns" in sample && targetNorm > 0; step--) {
    fit = refineFit(fit, sample.columns, sample.training.weights);
  }

  if (absorption) fit = absorption.addFixedEffects(fit);

  const warnings = collectWarnings(fit, sample, reduction);
  const hasInference = countResidualDegreesOfFreedom(fit) > 0 && targetNorm > 0;
  const robust =
    robustKind && hasInference && getRank(fit) > 0 && "columns" in sample
      ? estimateRobustCovariance(
          fit,
          sample,
          effects,
          { kind: robustKind, threads, parameterCount: getRank(fit) + (absorption?.countUnnestedParameters() ?? 0) },
          warnings,
        )
      : undefined;
  yield* reportProgress({ stage: "rows", completed: fit.rows, total: fit.rows });
  return new LinearRegressionModel({
    ...fit,
    robust,
    level,
    ...(yield* getFitStatus(warnings)),
  });
}
