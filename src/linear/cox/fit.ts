import { formatValueList, ShrinkfitError } from "../../core/errors.ts";
import {
  assertOptionsUnset,
  checkOptions,
  createEnumRule,
  deferredRule,
  withForeignNames,
} from "../../core/options.ts";
import { dot } from "../../linalg/panels.ts";
import { createSurvivalRules, type SurvivalOptions } from "../../loss/cox.ts";
import { createCommonRules } from "../../model/common-options.ts";
import { type ReferenceLevels, referenceLevelsRule } from "../../model/formula-input.ts";
import { readTrainingData } from "../../model/training-data.ts";
import type { CommonOptions, Given, Target } from "../../model/types.ts";
import { type FitTask, getFitStatus, runFit } from "../../runtime/fit-runner.ts";
import { getDesignColumnNames } from "../../table/coding.ts";
import { assertNoIdentifierColumns } from "../../table/identifier-columns.ts";
import type { Input } from "../../table/input.ts";
import { assertNoMissingValues } from "../../table/missing-values.ts";
import { createAliasWarnings, createConfidenceLevelRule, SINGLE_GROUP_WARNING } from "../inference/terms.ts";
import { type CoxEstimate, maximizePartialLikelihood } from "./maximum-likelihood.ts";
import { CoxModel } from "./model.ts";

/** Options of {@link fitCox}. `event` is required. Weights are case weights, as in R's `coxph`. */
export interface CoxOptions extends CommonOptions, SurvivalOptions, Pick<Given, "offset"> {
  /** The confidence level of the terms' intervals. Default 0.95. */
  readonly level?: number;
  /** For each text column, the level that the others are compared with. Default: the first in sorted order. */
  readonly referenceLevels?: ReferenceLevels;
  /**
   * Robust standard errors, clustered by `groups`. "HC0" is R's `coxph(robust = TRUE)`, and "HC1" adds a sample size
   * correction. True is the cluster jackknife for up to 50 groups, and "HC0" otherwise. Default: true with `groups`.
   */
  readonly robust?: boolean | "HC0" | "HC1";
}

/** The Hessian of more coefficients would take minutes and gigabytes. */
const MAX_COEFFICIENTS = 5000;

function createWarnings(
  { kept, separated, converged, robust }: CoxEstimate,
  featureNames: readonly string[],
): string[] {
  const warnings = createAliasWarnings(featureNames, kept);
  if (separated.length > 0) {
    warnings.push(
      `The partial likelihood has no maximum in ${formatValueList(separated.map((column) => featureNames[column]))}, as for a ` +
        "level without events. Those estimates are arbitrary and have no standard errors. Check that the columns do " +
        'not leak y, merge rare levels, or use fitRidge with family "cox".',
    );
  } else if (!converged) warnings.push("The fit stopped before convergence, so it has no standard errors.");
  if (robust?.groupCount === 1) warnings.push(SINGLE_GROUP_WARNING);
  else if (robust?.undefinedDirection)
    warnings.push("Some terms are determined by a single group, so their clustered standard errors are undefined.");
  return warnings;
}

/** Cox's proportional hazards model, with the inference of R's `coxph`. y is the time of the event or of censoring. */
export function fitCox(x: Input, y: Target<number>, options?: CoxOptions): CoxModel {
  return runFit(createCoxTask(x, y, options), options);
}

/** The task that {@link fitCox} runs. */
export function* createCoxTask(x: Input, y: Target<number>, inputOptions?: CoxOptions): FitTask<CoxModel> {
  const options = checkOptions("fitCox", inputOptions, {
    ...createCommonRules(),
    ...createSurvivalRules(),
    groups: withForeignNames(deferredRule, "cluster", "cluster_col"),
    offset: deferredRule,
    level: createConfidenceLevelRule(),
    referenceLevels: referenceLevelsRule,
    robust: createEnumRule(true, false, "HC0", "HC1"),
  });
  assertOptionsUnset("fitCox", options, ["trialCounts"], "on survival times; pass the counts as weights");
  const trainingData = readTrainingData(x, y, options);
  const { schema, features, sourceRowIndices, rowCount } = trainingData;
  assertNoIdentifierColumns(features);
  const featureNames = getDesignColumnNames(schema, "drop first");
  if (featureNames.length > MAX_COEFFICIENTS) {
    throw new ShrinkfitError(
      "TOO_LARGE",
      `fitCox: x gives ${featureNames.length} coefficients; the limit is ${MAX_COEFFICIENTS}. Pass a column with many levels as strata, ` +
        'or use fitElasticNet with family "cox".',
    );
  }
  // Numeric columns need no separate pass: a missing value makes their sum of squares NaN.
  if (schema.levels.some(Boolean)) assertNoMissingValues(features, sourceRowIndices);
  const estimate = yield* maximizePartialLikelihood(trainingData, options);
  const { coefficients, ...fitResult } = estimate;
  const intercepts = Float64Array.of(0 - dot(coefficients, estimate.means));
  if (!Number.isFinite(intercepts[0]))
    throw new ShrinkfitError("NUMERICAL_FAILURE", "A coefficient overflows. Rescale the smallest columns.");
  const [offset, strata] = [options.offset, options.strata].map((value) =>
    value === undefined ? undefined : typeof value !== "string" || value,
  );
  return new CoxModel({
    predictor: { schema, coding: "drop first", coefficients, intercepts, offset },
    ...fitResult,
    strata,
    rows: rowCount,
    level: options.level ?? 0.95,
    ...(yield* getFitStatus(createWarnings(estimate, featureNames))),
  });
}
