import { formatNumber } from "../../core/display.ts";
import { ShrinkfitError } from "../../core/errors.ts";
import {
  assertOptionsUnset,
  booleanRule,
  checkOptions,
  createEnumRule,
  createNumberRule,
  createUnionRule,
  deferredRule,
  withForeignNames,
} from "../../core/options.ts";
import type { GlmLinkName } from "../../loss/glm-links.ts";
import { createTweediePowerRule } from "../../loss/tweedie.ts";
import { createCommonRules } from "../../model/common-options.ts";
import { type ReferenceLevels, referenceLevelsRule } from "../../model/formula-input.ts";
import { getAbsorbedCount } from "../../model/linear-predictor.ts";
import { readTrainingData } from "../../model/training-data.ts";
import type { CommonOptions, Given, Target } from "../../model/types.ts";
import { type FitTask, getFitStatus, runFit } from "../../runtime/fit-runner.ts";
import { chiSquaredDistribution } from "../../stats/distributions.ts";
import { getDesignColumnNames } from "../../table/coding.ts";
import { assertNoIdentifierColumns } from "../../table/identifier-columns.ts";
import type { Input } from "../../table/input.ts";
import { resolveAbsorbedRobustKind } from "../fixed-effects/least-squares.ts";
import { dropZeroLevels, fitAbsorbedPoisson } from "../fixed-effects/poisson.ts";
import { getRank } from "../inference/centered-fit.ts";
import { createRobustRule, type RobustOptions, resolveRobustKind } from "../inference/sandwich.ts";
import { createConfidenceLevelRule } from "../inference/terms.ts";
import { createPredictor } from "../sample.ts";
import { createGlmLoss, FAMILY_FORMULAS } from "./families.ts";
import { MAX_COEFFICIENTS, maximizeLikelihood } from "./maximum-likelihood.ts";
import { GLM_FAMILIES, type GlmFamily, GlmModel } from "./model.ts";
import { readGlmRows } from "./response.ts";
import { createThetaEstimator, getMaxTheta } from "./theta.ts";

/** Options of {@link fitGlm}. `weights` are prior weights, as in R's `glm`. */
export interface GlmOptions extends CommonOptions, RobustOptions, Pick<Given, "offset"> {
  /** Default "gaussian", or "binomial" with `trialCounts`. */
  readonly family?: GlmFamily;
  /** "identity" for the Gaussian family; "logit" (default), "probit" or "cloglog" for the binomial; "log" for the others. */
  readonly link?: GlmLinkName;
  /** A known value, or "estimate" for Pearson's. Default: estimated for "gaussian", "gamma" and "tweedie", and otherwise 1. */
  readonly dispersion?: number | "estimate";
  /** For "tweedie": the variance is proportional to mean^power. Between 1 and 2. Default 1.5. */
  readonly power?: number;
  /** For "negativeBinomial": a known theta. Default: its maximum-likelihood estimate. */
  readonly theta?: number;
  /** Default true. Without one, every level of a text column gets a coefficient. */
  readonly intercept?: boolean;
  /** The level of each text column that its other levels are compared with. Default: the first in sort order. */
  readonly referenceLevels?: ReferenceLevels;
  /** The confidence level of the terms' intervals. Default 0.95. */
  readonly level?: number;
}

const FUNCTION_NAME = "fitGlm";
/** Overdispersion is reported if it is significant at this level, and makes the standard errors over 20% too small. */
const [OVERDISPERSION_P_VALUE, MIN_REPORTED_DISPERSION] = [1e-4, 1.5];

/** Validates the options, and resolves `family`. */
export function checkGlmOptions(
  uncheckedOptions?: GlmOptions,
  caller: string = FUNCTION_NAME,
): GlmOptions & { readonly family: GlmFamily } {
  const positiveRule = createNumberRule({ exclusiveMin: 0 });
  const options = checkOptions(caller, uncheckedOptions, {
    ...createCommonRules(),
    offset: deferredRule,
    family: createEnumRule(...GLM_FAMILIES),
    link: createEnumRule("identity", "log", "logit", "probit", "cloglog"),
    dispersion: withForeignNames(createUnionRule(createEnumRule("estimate"), positiveRule), "scale"),
    power: createTweediePowerRule(),
    theta: positiveRule,
    intercept: withForeignNames(booleanRule, "fit_intercept"),
    level: createConfidenceLevelRule(),
    robust: createRobustRule(),
    referenceLevels: referenceLevelsRule,
  });
  const { family = options.trialCounts === undefined ? "gaussian" : "binomial" } = options;
  const familiesByOption = { trialCounts: "binomial", power: "tweedie", theta: "negativeBinomial" } as const;
  for (const name of ["trialCounts", "power", "theta"] as const) {
    if (family !== familiesByOption[name])
      assertOptionsUnset(caller, options, [name], `unless family is "${familiesByOption[name]}"`);
  }
  return { ...options, family };
}

/** A warning if the Pearson `dispersion` is significantly and materially above 1. */
export function createOverdispersionWarnings(dispersion: number, degreesOfFreedom: number): string[] {
  const isOverdispersed =
    degreesOfFreedom > 0 &&
    dispersion > MIN_REPORTED_DISPERSION &&
    chiSquaredDistribution(degreesOfFreedom).upperTail(dispersion * degreesOfFreedom) < OVERDISPERSION_P_VALUE;
  if (!isOverdispersed) return [];
  return [
    `y varies ${formatNumber(dispersion, 3)} times as much as the family assumes. ` +
      'For standard errors that allow for it, set dispersion: "estimate", robust or groups.',
  ];
}

/** A generalized linear model by maximum likelihood, with the inference of R's `glm`. */
export function fitGlm(x: Input, y: Target, options?: GlmOptions): GlmModel {
  return runFit(createGlmTask(x, y, options), options);
}

/** The task that {@link fitGlm} runs. */
export function* createGlmTask(x: Input, y: Target, uncheckedOptions?: GlmOptions): FitTask<GlmModel> {
  const options = checkGlmOptions(uncheckedOptions);
  const { family, intercept = true, level = 0.95, threads } = options;
  const formulas = FAMILY_FORMULAS[family];
  const { dispersion = formulas.hasDispersion ? "estimate" : 1 } = options;
  const loss = createGlmLoss(family, options.link, options.power ?? options.theta);
  const formulaSupport = { canOmitIntercept: true, canAbsorb: family === "poisson" };
  const rows = readGlmRows(dropZeroLevels(readTrainingData(x, y, options, formulaSupport)), loss);
  const { data, values } = rows;
  const robustKind = (data.absorbedFactors ? resolveAbsorbedRobustKind : resolveRobustKind)(FUNCTION_NAME, options);
  const hasIntercept = data.schema.formula?.hasIntercept ?? intercept;
  const coding = hasIntercept || data.schema.formula ? "drop first" : "all levels";
  assertNoIdentifierColumns(data.features);
  const columnCount = getDesignColumnNames(data.schema, coding).length;
  if (columnCount >= MAX_COEFFICIENTS) {
    throw new ShrinkfitError(
      "TOO_LARGE",
      `${FUNCTION_NAME}: x has ${columnCount} design columns; the limit is ${MAX_COEFFICIENTS - 1}. ` +
        "Use fitElasticNet, or keep only the most frequent levels with topCategories().",
    );
  }
  const estimateTheta =
    family === "negativeBinomial" && options.theta === undefined
      ? createThetaEstimator(values, data.weights)
      : undefined;
  const lossScale = formulas.computeLossScale(rows, loss.parameter ?? 0);
  const absorbedFit = data.absorbedFactors && (yield* fitAbsorbedPoisson(rows, { threads, robustKind, dispersion }));
  const { estimates, centeredFit, parameter, pearsonDispersion, warnings, ...fit } =
    absorbedFit ??
    (yield* maximizeLikelihood(
      { data, loss, response: { values, outputCount: 1 }, hasIntercept, coding, lossScale },
      {
        threads,
        robustKind,
        dispersion,
        updateLoss:
          estimateTheta && ((scores, theta) => createGlmLoss(family, undefined, estimateTheta(scores, theta ?? 1))),
      },
    ));
  const schema = absorbedFit?.schema ?? data.schema;
  const { outputCount: _outputCount, ...coordinates } = centeredFit;
  const rank = getRank(centeredFit) + getAbsorbedCount({ schema });
  if (rank === data.rowCount && dispersion === "estimate")
    warnings.push("Inference is undefined: there are as many coefficients as rows to estimate the dispersion from.");
  if (estimateTheta && parameter === getMaxTheta(values))
    warnings.push('theta is at its upper limit, as y varies no more than Poisson counts. Use family: "poisson".');
  const canBeOverdispersed = family === "poisson" || rows.trialCounts !== undefined;
  if (canBeOverdispersed && options.dispersion === undefined && !robustKind && fit.converged)
    warnings.push(...createOverdispersionWarnings(pearsonDispersion, data.rowCount - rank));
  const isQuasi = !formulas.hasDispersion && dispersion !== 1;
  const linearFit = { intercept: estimates.data[0], coefficients: estimates.data.slice(1) };
  return new GlmModel({
    predictor: createPredictor({ schema, coding }, linearFit, options.offset),
    family,
    link: loss.link.name as GlmLinkName,
    parameter,
    rows: data.rowCount,
    ...coordinates,
    robust: fit.robust,
    standardErrors: fit.standardErrors,
    separated: fit.separated,
    deviance: fit.deviance,
    nullDeviance: fit.nullDeviance,
    dispersion: fit.dispersion,
    isDispersionEstimated: dispersion === "estimate",
    logLikelihood: isQuasi ? Number.NaN : formulas.computeLogLikelihood(rows, fit.deviance, parameter ?? 0),
    parameterCount: rank + Number(formulas.hasDispersion || estimateTheta !== undefined),
    level,
    converged: fit.converged,
    ...(yield* getFitStatus(warnings)),
  });
}
