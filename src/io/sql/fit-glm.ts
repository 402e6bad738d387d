// Fits a generalized linear model on rows that stay in a database.
import { formatValue, formatValueList, ShrinkfitError } from "../../core/errors.ts";
import { assertOptionsUnset, checkOptions, deferredRule, stringRule } from "../../core/options.ts";
import { computeGammaLogLikelihood, createGlmLoss, FAMILY_FORMULAS } from "../../linear/glm/families.ts";
import { checkGlmOptions, createOverdispersionWarnings, type GlmOptions } from "../../linear/glm/fit.ts";
import { type GlmFamily, GlmModel } from "../../linear/glm/model.ts";
import { getRank } from "../../linear/inference/centered-fit.ts";
import { TermCovariance } from "../../linear/inference/covariance.ts";
import { createAliasWarnings } from "../../linear/inference/terms.ts";
import { computeInformationCriteria } from "../../linear/linear-model.ts";
import { type MomentsQuery, planQuery } from "../../linear/moments/sql.ts";
import type { GlmLinkName } from "../../loss/glm-links.ts";
import type { FoldMoments } from "../../stats/moments.ts";
import { getDesignColumnNames } from "../../table/coding.ts";
import { SQL_LINKS } from "./glm-families.ts";
import { runFisherScoring, type ScoringResult } from "./glm-iterations.ts";
import { GlmQueries, type RunQuery } from "./glm-queries.ts";

/** Options of {@link fitGlmFromSql}. Prior weights are `weights` of the query. */
export interface SqlGlmOptions
  extends Pick<GlmOptions, "family" | "link" | "dispersion" | "power" | "theta" | "level"> {
  /** The name of a column that is added to the linear predictor. */
  readonly offset?: string;
  /** The name of a column of trial counts. The target is then the number of successes. */
  readonly trialCounts?: string;
}

const CALLER = "fitGlmFromSql";

function checkSqlGlmOptions(uncheckedOptions?: SqlGlmOptions): SqlGlmOptions & { readonly family: GlmFamily } {
  const sharedRules = {
    family: deferredRule,
    link: deferredRule,
    dispersion: deferredRule,
    power: deferredRule,
    theta: deferredRule,
    level: deferredRule,
  };
  const options = checkOptions(CALLER, uncheckedOptions, {
    ...sharedRules,
    offset: stringRule,
    trialCounts: stringRule,
  });
  const { family } = checkGlmOptions(options, CALLER);
  if (family === "negativeBinomial" && options.theta === undefined)
    throw new ShrinkfitError(
      "INVALID_OPTION",
      `${CALLER}: family "negativeBinomial" requires theta. Estimate it with fitGlm on a sample.`,
    );
  if (options.link && !SQL_LINKS[options.link])
    throw new ShrinkfitError(
      "UNSUPPORTED",
      `${CALLER} cannot express the link ${formatValue(options.link)} in SQL. Use "logit".`,
    );
  return { ...options, family };
}

/** `likelihoodTerm` is the sum of the family's `formatLikelihoodTerm`. */
function computeLogLikelihood(
  family: GlmFamily,
  { rows: rowCount, weight }: FoldMoments,
  likelihoodTerm: number,
  deviance: number,
): number {
  if (family === "gaussian")
    return computeInformationCriteria({ rowCount, logWeight: likelihoodTerm }, deviance, 0).logLikelihood;
  if (family === "gamma") return computeGammaLogLikelihood(weight, likelihoodTerm / weight, deviance);
  return family === "tweedie" ? Number.NaN : likelihoodTerm - deviance / 2;
}

function createWarnings(
  { predictor, regression, separated, converged }: ScoringResult,
  droppedRowCount: number,
): string[] {
  const names = getDesignColumnNames(predictor.schema, predictor.coding);
  const warnings = createAliasWarnings(names, regression.kept);
  if (droppedRowCount > 0) warnings.push(`${droppedRowCount} rows with a missing value were dropped.`);
  if (separated.length > 0)
    warnings.push(
      `Separation: ${formatValueList(separated.map((column) => names[column]))} can predict some rows perfectly, so the likelihood ` +
        "has no maximum. Those coefficients are arbitrarily large, and the fit has no standard errors. Merge rare levels in a subquery.",
    );
  else if (!converged) warnings.push("The fit stopped before convergence, so it has no standard errors.");
  return warnings;
}

/**
 * The model that `fitGlm` gives on the rows of `query`, which stay in DuckDB or Spark. `runQuery` is called once to
 * summarize them and then once per iteration, so they must not change meanwhile.
 */
export async function fitGlmFromSql(
  runQuery: RunQuery,
  query: MomentsQuery,
  options?: SqlGlmOptions,
): Promise<GlmModel> {
  if (typeof runQuery !== "function")
    throw new ShrinkfitError(
      "INVALID_INPUT",
      `${CALLER}: runQuery must be a function from SQL text to rows; got ${formatValue(runQuery)}.`,
    );
  const plan = planQuery(CALLER, query);
  assertOptionsUnset(CALLER, plan, ["folds"], "on a fit without cross-validation");
  const {
    family,
    link: linkName,
    power,
    theta,
    offset,
    trialCounts,
    level = 0.95,
    dispersion: dispersionOption,
  } = checkSqlGlmOptions(options);
  const { link, parameter } = createGlmLoss(family, linkName, power ?? theta);
  const spec = { family, link: link.name as GlmLinkName, parameter, offset, trialCounts };
  const queries = new GlmQueries(runQuery, plan, spec);

  const { moments, sums } = await queries.summarize();
  const [totals] = moments.folds;
  const targetMean = totals.means.at(-1) as number;
  const initialIntercept = link.computeScore(targetMean) - sums.offset / totals.weight;
  if (!Number.isFinite(initialIntercept))
    throw new ShrinkfitError(
      "INVALID_INPUT",
      `${CALLER}: column ${formatValue(plan.target)} has the mean ${targetMean}, which family "${family}" cannot fit.`,
      { columnName: plan.target },
    );
  const schema = { names: moments.names, levels: moments.levels };
  const columnCount = getDesignColumnNames(schema, "drop first").length;
  const initialPredictor = {
    schema,
    coding: "drop first",
    coefficients: new Float64Array(columnCount),
    intercepts: Float64Array.of(initialIntercept),
    offset,
  } as const;
  const result = await runFisherScoring(queries, initialPredictor, family !== "gaussian" && family !== "gamma");

  const { predictor, deviance, nullDeviance, separated, converged } = result;
  const { hasIntercept, kept, means, basis } = result.regression;
  const centeredFit = { hasIntercept, kept, means: means.slice(0, columnCount), basis };
  const { hasDispersion } = FAMILY_FORMULAS[family];
  const degreesOfFreedom = totals.rows - getRank(centeredFit);
  const pearsonDispersion = degreesOfFreedom > 0 ? result.pearson / degreesOfFreedom : Number.NaN;
  const requestedDispersion = dispersionOption ?? (hasDispersion ? "estimate" : 1);
  const dispersion = requestedDispersion === "estimate" ? pearsonDispersion : requestedDispersion;
  const warnings = createWarnings(result, moments.droppedRows ?? 0);
  if ((family === "poisson" || trialCounts !== undefined) && dispersionOption === undefined && converged)
    warnings.push(...createOverdispersionWarnings(pearsonDispersion, degreesOfFreedom));
  const isQuasi = !hasDispersion && requestedDispersion !== 1;
  return new GlmModel({
    predictor,
    family,
    link: spec.link,
    parameter,
    rows: totals.rows,
    ...centeredFit,
    standardErrors: new TermCovariance(
      centeredFit,
      columnCount,
      converged ? Math.sqrt(dispersion) : Number.NaN,
    ).computeStandardErrors(),
    separated,
    deviance: Math.max(0, deviance),
    nullDeviance: Math.max(0, nullDeviance),
    dispersion,
    isDispersionEstimated: requestedDispersion === "estimate",
    logLikelihood: isQuasi ? Number.NaN : computeLogLikelihood(family, totals, sums.likelihoodTerm, deviance),
    parameterCount: getRank(centeredFit) + Number(hasDispersion),
    level,
    converged,
    warnings,
    isInterrupted: false,
  });
}
