import { type DisplayTable, formatNumber, type Report, truncateTable, withDisplay } from "../../core/display.ts";
import { formatValueList } from "../../core/errors.ts";
import { createNumberRule, type OptionRule, withForeignNames } from "../../core/options.ts";
import type { GlmLink } from "../../loss/glm-links.ts";
import type { LinearPredictor } from "../../model/linear-predictor.ts";
import type { Distribution } from "../../stats/distributions.ts";
import type { FixedEffects } from "../../table/schema.ts";
import type { RobustCovariance } from "./centered-fit.ts";

/** One row of a coefficient table. Undefined values, as for an aliased column, are NaN. */
export interface Term {
  readonly name: string;
  readonly estimate: number;
  readonly standardError: number;
  /** The estimate divided by its standard error: t for least squares, z for logistic regression. */
  readonly statistic: number;
  /** Two-sided. */
  readonly pValue: number;
  /** The lower confidence limit. */
  readonly lower: number;
  /** The upper confidence limit. */
  readonly upper: number;
}

/** What tests and marginal effects need of a model beyond its `terms` and `covariance`: its internal `inference`. */
export interface InferenceContext {
  /** The terms of each output are its intercept, if it has one, then this predictor's design columns. */
  readonly predictor: LinearPredictor;
  /** Of the terms' statistics. */
  readonly distribution: Distribution;
  /** Of F tests. Absent where tests are chi-squared. */
  readonly denominatorDegreesOfFreedom?: number;
  /** The inverse link. Default: the identity. */
  readonly link?: GlmLink;
}

/** The end of a report's title that names the robust standard errors, if there are any. */
export function describeRobustErrors(robust?: Pick<RobustCovariance, "kind" | "groupCount">): string {
  if (!robust) return "";
  const { kind, groupCount } = robust;
  if (!groupCount) return `, with ${kind} standard errors`;
  return `, with ${kind === "HC3" ? "jackknife" : kind} standard errors clustered in ${groupCount} groups`;
}

/** The warning of a fit with clustered errors and one group. */
export const SINGLE_GROUP_WARNING =
  "Clustered standard errors are undefined: groups has 1 distinct value, and they require at least 2.";

/** The name of the intercept's term. */
export const INTERCEPT = "(Intercept)";

/** The option rule for a confidence level. */
export function createConfidenceLevelRule(): OptionRule {
  return withForeignNames(
    createNumberRule({ exclusiveMin: 0, exclusiveMax: 1 }),
    "confidence",
    "confidenceLevel",
    "conf.level",
    "alpha",
  );
}

/** A warning that lists the columns not in `pivotColumns`, if there are any. */
export function createAliasWarnings(names: readonly string[], pivotColumns: readonly number[]): string[] {
  const pivotColumnSet = new Set(pivotColumns);
  const aliasedNames = names.filter((_, column) => !pivotColumnSet.has(column));
  if (aliasedNames.length === 0) return [];
  return [
    `Excluded as aliased (constant, or a linear combination of earlier columns): ${formatValueList(aliasedNames)}.`,
  ];
}

/** Tests and intervals at the confidence `level`. A standard error of NaN leaves only the estimate. */
export function createTerms(
  names: readonly string[],
  estimates: ArrayLike<number>,
  standardErrors: ArrayLike<number>,
  distribution: Distribution,
  level: number,
): readonly Term[] {
  const criticalValue = distribution.upperQuantile((1 - level) / 2);
  const terms = names.map((name, index): Term => {
    const [estimate, standardError] = [estimates[index], standardErrors[index]];
    const statistic = estimate / standardError;
    const pValue = 2 * distribution.upperTail(Math.abs(statistic));
    const margin = criticalValue * standardError;
    const [lower, upper] = [estimate - margin, estimate + margin];
    return Object.freeze({ name, estimate, standardError, statistic, pValue, lower, upper });
  });
  return Object.freeze(withDisplay(terms, createTermsReport));
}

function createTermsReport(terms: readonly Term[]): Report {
  return { title: `Terms: ${terms.length}`, parts: truncateTable(createTermsGrid(terms, "statistic"), 200) };
}

/** The legend of {@link formatSignificanceStars}. */
export const STARS_LEGEND = "*** p < 0.001, ** p < 0.01, * p < 0.05";

/** The conventional significance stars of a p-value. */
export function formatSignificanceStars(pValue: number): string {
  return "*".repeat([0.05, 0.01, 0.001].filter((threshold) => pValue < threshold).length);
}

/** A p-value for display: three significant digits, and a bound instead of 0 on underflow. */
export function formatPValue(pValue: number): number | string {
  return pValue < 1e-300 ? "< 1e-300" : Number(pValue.toPrecision(3));
}

/** Formats a statistic for inline text. */
export function formatStatistic(value: number | string): string {
  return typeof value === "string" ? value : Number.isNaN(value) ? "undefined" : formatNumber(value);
}

/** Terms as a table for display. `statisticLabel` is the test statistic's column header: "t" or "z". */
export function createTermsGrid(terms: readonly Term[], statisticLabel: string): DisplayTable {
  return {
    header: ["term", "estimate", "std. error", statisticLabel, "p", "", "lower", "upper"],
    rows: terms.map((term) => [
      term.name,
      term.estimate,
      term.standardError,
      term.statistic,
      formatPValue(term.pValue),
      formatSignificanceStars(term.pValue),
      term.lower,
      term.upper,
    ]),
  };
}

/** The report's line on a model's fixed effects, if it has any. */
export function describeFixedEffects(model: {
  readonly fixedEffects: readonly FixedEffects[];
  readonly withinRSquared?: number;
}): string[] {
  const descriptions = model.fixedEffects.map(({ name, levels }) => `${name} (${levels.length} levels)`);
  const fitText = model.withinRSquared === undefined ? "" : `; within R² ${formatStatistic(model.withinRSquared)}`;
  return descriptions.length > 0 ? [`Fixed effects: ${descriptions.join(", ")}${fitText}`] : [];
}
