// Compares fitGlmFromSql with fitGlm. Shared by the DuckDB test and the Spark check.
import assert from "node:assert/strict";
import {
  fitGlm,
  fitGlmFromSql,
  loadModel,
  type MomentsQuery,
  type RunQuery,
  type SqlGlmOptions,
  Table,
} from "../../../src/index.ts";

/** Deterministic rows, with a NULL, zero weights, a column far from 0 and a level that needs quoting. */
export const ROWS_QUERY = `SELECT
  1e6 + sin(id) AS reach,
  CASE WHEN id = 7 THEN NULL ELSE cos(3 * id) END AS spend,
  CASE id % 3 WHEN 0 THEN 'feed' WHEN 1 THEN concat('it', chr(39), 's') ELSE 'story' END AS placement,
  CAST(id % 5 AS DOUBLE) / 2 AS weight,
  ln(1 + id % 7) AS log_exposure,
  CAST(10 + id % 11 AS INTEGER) AS impressions,
  CAST(floor(exp(sin(id) / 2 + (id % 3) / 4e0 + sin(id * id))) AS INTEGER) AS clicks,
  exp(sin(id) + cos(id * id)) AS cost,
  sin(id) + 2 * sin(id * id) > 1 AS is_clicked
FROM range(300) AS ids(id)`;

/** The target, the weights column and the options of a fit. */
export type GlmCase = SqlGlmOptions & { readonly target: string; readonly weights?: string };

/** Each case by name. */
export const glmCases: Record<string, GlmCase> = {
  "a weighted Gaussian target": { target: "cost", weights: "weight" },
  "a boolean target": { target: "is_clicked", family: "binomial" },
  "trial counts with the cloglog link": {
    target: "clicks",
    trialCounts: "impressions",
    link: "cloglog",
    weights: "weight",
  },
  "Poisson counts with an offset": { target: "clicks", family: "poisson", offset: "log_exposure" },
  "negative binomial counts": { target: "clicks", family: "negativeBinomial", theta: 2.5 },
  "a Gamma target": { target: "cost", family: "gamma", weights: "weight", level: 0.9 },
  "a Tweedie target": { target: "clicks", family: "tweedie", power: 1.3 },
};

const COLUMNS = ["reach", "placement", "spend"];

function listStatistics(model): number[] {
  const { terms, deviance, nullDeviance, dispersion, aic, rows } = model;
  return [
    ...terms.flatMap(({ estimate, standardError, lower }) => [estimate, standardError, lower]),
    deviance,
    nullDeviance,
    dispersion,
    aic,
    rows,
  ];
}

/** Asserts that the statistics and predictions equal those of `fitGlm` to a relative 1e-6, and returns the largest error. */
export async function verifyGlmCase(
  { target, weights, ...options }: GlmCase,
  dialect: MomentsQuery["dialect"],
  runQuery: RunQuery,
): Promise<number> {
  const query = {
    dialect,
    subquery: ROWS_QUERY,
    columns: COLUMNS,
    categorical: ["placement"],
    target,
    weights,
    missing: "drop",
  } as const;
  const model = loadModel(JSON.stringify(await fitGlmFromSql(runQuery, query, options)));
  const names = [...COLUMNS, target, weights, options.offset, options.trialCounts].filter(Boolean);
  const table = Table.fromRecords(await runQuery(ROWS_QUERY))
    .select(names)
    .dropMissing();
  const expectedModel = fitGlm(table, target, { ...options, weights });
  assert.deepEqual([model.featureNames, model.converged], [expectedModel.featureNames, true]);
  const [actual, expected] = [model, expectedModel].map((fitted) => [
    ...listStatistics(fitted),
    ...fitted.predict(table),
  ]);
  const errors = expected.map((value, index) =>
    Object.is(value, actual[index]) ? 0 : Math.abs(actual[index] / value - 1),
  );
  for (const [index, error] of errors.entries())
    assert(error <= 1e-6, `Statistic ${index} is ${actual[index]}; expected ${expected[index]}`);
  return Math.max(...errors);
}
