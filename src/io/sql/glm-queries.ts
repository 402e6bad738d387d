// The aggregate queries of fitGlmFromSql. Each is a moments query over a subquery of working responses and weights.
import { formatValue, ShrinkfitError } from "../../core/errors.ts";
import { quoteText } from "../../core/sql-dialect.ts";
import type { GlmFamily } from "../../linear/glm/model.ts";
import { buildAliasQuery, buildMomentsSql, planQuery, type QueryPlan, STATE_VALID } from "../../linear/moments/sql.ts";
import { readMomentsResult } from "../../linear/moments/sql-result.ts";
import type { GlmLinkName } from "../../loss/glm-links.ts";
import type { LinearPredictor } from "../../model/linear-predictor.ts";
import type { Moments } from "../../stats/moments.ts";
import { SQL_FAMILIES, SQL_LINKS } from "./glm-families.ts";
import { formatLinearScore } from "./linear.ts";
import { formatIn, type SqlRow, SqlWriter } from "./writer.ts";

/** Runs a SELECT statement, and resolves to its rows as objects keyed by column name. */
export type RunQuery = (sql: string) => PromiseLike<readonly object[]> | readonly object[];

/** The model that the queries evaluate. */
export interface SqlGlmSpec {
  readonly family: GlmFamily;
  readonly link: GlmLinkName;
  /** Theta or the power. */
  readonly parameter?: number;
  readonly offset?: string;
  readonly trialCounts?: string;
}

/** The moments of a query, and the total of each requested expression over the same rows. */
export interface Aggregates<Name extends string> {
  readonly moments: Moments;
  readonly sums: Record<Name, number>;
}

/** The sums of an iteration. Those of the intercept-only model are absent unless its intercept was given. */
export type IterationSumName = "deviance" | "pearson" | "scoreSquares" | "nullDeviance" | "nullWeight" | "nullResidual";

type ResultRow = Readonly<Record<string, unknown>>;

const CALLER = "fitGlmFromSql";

/** Builds and runs the queries of one fit. */
export class GlmQueries {
  readonly #runQuery: RunQuery;
  readonly #plan: QueryPlan;
  readonly #spec: SqlGlmSpec;
  readonly #writer: SqlWriter;
  /** The alias of each feature column: x0, x1 and so on for numbers, and t0, t1 and so on for text. */
  readonly #aliases: ReadonlyMap<string, string>;
  /** The numeric columns' means, once they are known. They save each later query its first scan. */
  #featureShifts: number[] | undefined;
  /** Each numeric column's maximum minus its minimum, after {@link summarize}. */
  readonly ranges = new Map<string, number>();

  constructor(runQuery: RunQuery, plan: QueryPlan, spec: SqlGlmSpec) {
    this.#runQuery = runQuery;
    this.#plan = plan;
    this.#spec = spec;
    this.#writer = new SqlWriter(plan.dialect);
    const { columns, numericNames, textNames } = plan;
    this.#aliases = new Map(
      columns.map((name) => [
        name,
        textNames.includes(name) ? `t${textNames.indexOf(name)}` : `x${numericNames.indexOf(name)}`,
      ]),
    );
  }

  /** The moments of y under the prior weights. Throws on a y outside the family's support, or on a missing value. */
  async summarize(): Promise<Aggregates<"offset" | "likelihoodTerm" | "invalidCount">> {
    const { support, formatLikelihoodTerm } = SQL_FAMILIES[this.#spec.family];
    const sums = {
      offset: "w * score_offset",
      likelihoodTerm: `CASE WHEN w > 0 AND ${support[0]} THEN ${formatLikelihoodTerm(this.#formatParameter())} END`,
      invalidCount: `CASE WHEN ${support[0]} THEN 0 ELSE 1 END`,
    };
    const summary = await this.#aggregate(this.#buildRowQuery(), { response: "y", weight: "w" }, sums);
    if (summary.sums.invalidCount === 0) return summary;
    const { target } = this.#plan;
    throw new ShrinkfitError(
      "INVALID_INPUT",
      `${CALLER}: family "${this.#spec.family}" requires column ${formatValue(target)} to be ${support[1]}, but ${summary.sums.invalidCount} rows are not.`,
      { columnName: target },
    );
  }

  /** The moments of the working residual (y − μ) / μ′ under the Fisher weights, at `predictor`. */
  evaluate(predictor: LinearPredictor, nullIntercept?: number): Promise<Aggregates<IterationSumName>> {
    const writer = this.#writer;
    const row: SqlRow = (name) => {
      const alias = this.#aliases.get(name) as string;
      return {
        formatNumber: () => alias,
        formatIsMissing: () => `${alias} IS NULL`,
        formatIsIn: (levels) =>
          formatIn(
            alias,
            levels.map((level) => quoteText(level, writer.dialect)),
          ),
      };
    };
    const scores = [formatLinearScore(writer, row, predictor, 0, "zero")];
    if (nullIntercept !== undefined) scores.push(writer.formatDouble(nullIntercept));
    const [model, nullModel] = scores.map((score, index) => this.#formatWorkingTerms(score, index));
    const stages = [model, nullModel].filter(Boolean);
    const scoreQuery = `SELECT *, ${stages.map(({ scoreColumn }) => scoreColumn)} FROM (${this.#buildRowQuery(true)}) AS glm_rows`;
    const meanQuery = `SELECT *, ${stages.map(({ meanColumn }) => meanColumn)} FROM (${scoreQuery}) AS glm_scores`;
    const sums = {
      deviance: model.deviance,
      pearson: `${model.weight} * power(${model.residual}, 2)`,
      scoreSquares: `${model.weight} * score_0 * score_0`,
      ...(nullModel && {
        nullDeviance: nullModel.deviance,
        nullWeight: nullModel.weight,
        nullResidual: `${nullModel.weight} * ${nullModel.residual}`,
      }),
    };
    return this.#aggregate(
      meanQuery,
      { response: model.residual, weight: model.weight },
      sums as Record<IterationSumName, string>,
    );
  }

  #formatParameter(): string {
    return this.#writer.formatDouble(this.#spec.parameter ?? 0);
  }

  #formatWorkingTerms(linearScore: string, index: number) {
    const { formatVariance, formatUnitDeviance } = SQL_FAMILIES[this.#spec.family];
    const { scoreRange, formatMean, formatSlope } = SQL_LINKS[this.#spec.link] as NonNullable<
      (typeof SQL_LINKS)["log"]
    >;
    const [score, mean, parameter] = [`score_${index}`, `mean_${index}`, this.#formatParameter()];
    const [min, max] = scoreRange?.map((bound) => this.#writer.formatDouble(bound)) ?? [];
    const unclampedScore = `${linearScore} + score_offset`;
    const slope = formatSlope(score, mean);
    return {
      scoreColumn: `${scoreRange ? `least(${max}, greatest(${min}, ${unclampedScore}))` : unclampedScore} AS ${score}`,
      meanColumn: `${formatMean(score)} AS ${mean}`,
      residual: `((y - ${mean}) / (${slope}))`,
      weight: `(w * (${slope}) * (${slope}) / (${formatVariance(mean, parameter)}))`,
      deviance: `w * ${formatUnitDeviance(mean, parameter)}`,
    };
  }

  /** The features with y, w, trials and score_offset. A row of weight 0 may have an invalid y, which `masksInvalid` hides. */
  #buildRowQuery(masksInvalid = false): string {
    const { offset, trialCounts, family } = this.#spec;
    const numericNames = [...this.#plan.numericNames];
    const targetAlias = `x${numericNames.length - 1}`;
    const [offsetAlias, trialsAlias] = [offset, trialCounts].map((name) =>
      name === undefined ? undefined : `x${numericNames.push(name) - 1}`,
    );
    // Multiplying by 0 × offset + 1 makes a row with a missing offset a row with a missing weight.
    const weight = ["w", trialsAlias, offsetAlias && `(0 * ${offsetAlias} + 1)`].filter(Boolean).join(" * ");
    const features = [...this.#aliases.values()];
    const response = trialsAlias ? `${targetAlias} / nullif(${trialsAlias}, 0)` : targetAlias;
    const query =
      `SELECT ${features}, ${response} AS y, ${weight} AS w, ${trialsAlias ?? "w"} AS trials, ${offsetAlias ?? 0} AS score_offset ` +
      `FROM (${buildAliasQuery({ ...this.#plan, numericNames })}) AS glm_source`;
    if (!masksInvalid) return query;
    return `SELECT ${features}, CASE WHEN ${SQL_FAMILIES[family].support[0]} THEN y END AS y, w, score_offset FROM (${query}) AS glm_unmasked`;
  }

  async #aggregate<Name extends string>(
    rowQuery: string,
    { response, weight }: { response: string; weight: string },
    sumExpressions: Record<Name, string>,
  ): Promise<Aggregates<Name>> {
    const { dialect, numericNames, textNames } = this.#plan;
    const sumEntries = Object.entries<string>(sumExpressions);
    const features = [...this.#aliases.values()];
    const sumColumns = sumEntries.map((_, index) => `term_${index}`);
    const expressions = [
      ...features,
      `${response} AS response`,
      `${weight} AS weight`,
      ...sumEntries.map(([, expression], index) => `${expression} AS ${sumColumns[index]}`),
    ];
    const workingPlan = planQuery(CALLER, {
      dialect,
      subquery: `SELECT ${expressions.join(",\n")} FROM (${rowQuery}) AS glm_means`,
      columns: features,
      categorical: textNames.length > 0 ? textNames.map((name) => this.#aliases.get(name) as string) : undefined,
      target: "response",
      weights: "weight",
    });
    const result = await this.#runQuery(
      buildMomentsSql(workingPlan, { sumColumns, shifts: this.#featureShifts && [...this.#featureShifts, 0] }),
    );
    // The result's layout depends only on the column counts, so the caller's plan names its columns in any error.
    const moments = readMomentsResult(CALLER, result, {
      ...this.#plan,
      weights: this.#plan.weights ?? this.#spec.trialCounts,
    });
    const validRows = (result as ResultRow[]).filter((row) => Number(row.state) === STATE_VALID);
    const reduceField = (field: string, combine: (first: number, second: number) => number): number =>
      validRows.map((row) => Number(row[field])).reduce(combine);
    if (validRows.length === 0)
      throw new ShrinkfitError("TOO_FEW_ROWS", `${CALLER} requires at least 1 row with a weight above 0; got none.`);
    this.#featureShifts ??= numericNames.slice(0, -1).map((name, index) => {
      const range =
        reduceField(`most_${index}`, (first, second) => Math.max(first, second)) -
        reduceField(`least_${index}`, (first, second) => Math.min(first, second));
      this.ranges.set(name, range);
      return Number(validRows[0][`origin_${index}`]);
    });
    const sums = Object.fromEntries(
      sumEntries.map(([name], index) => [name, reduceField(`total_${index}`, (first, second) => first + second)]),
    );
    return { moments, sums: sums as Record<Name, number> };
  }
}
