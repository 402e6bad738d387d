// Models of every exportable kind, and a table to score. Shared by the DuckDB test and the Spark and PostgreSQL check.
import assert from "node:assert/strict";
import * as shrinkfit from "../../../src/index.ts";
import { createGenerator } from "../../support/random.ts";
import inputRuleCases from "../fixtures/input-rules.json" with { type: "json" };
import pythonCases from "../fixtures/python-models.json" with { type: "json" };

type Dialect = shrinkfit.SqlDialect;
type Row = Record<string, string | number | boolean | null>;

const NUMBER_NAME = 'reach "net"; -- it\'s `x`';
const LEVELS = ["feed", "it's", "back\\slash", "'); DROP TABLE t; --", `$\{spark.app.name}`, "駐在\n", "", "NaN", "7"];
const { uniform, normal } = createGenerator(1);

function createRow(_: unknown, row: number): Row {
  const [select, site] = [LEVELS[row % LEVELS.length], `site ${Math.floor(50 * uniform() ** 2)}`];
  return {
    [NUMBER_NAME]: normal(),
    spend: 3 + uniform(),
    select,
    site,
    code: Math.floor(4 * uniform()) / 2,
    isPaid: uniform() < 0.5,
  };
}

const trainingRows = Array.from({ length: 400 }, createRow);
const columnNames = Object.keys(trainingRows[0]);
const rowsWithMissing = trainingRows.map((row, index) =>
  index % 4 ? row : { ...row, [columnNames[(index / 4) % 6]]: null },
);
const y = trainingRows.map(
  (row, index) =>
    20 + row[NUMBER_NAME] + (index % 3) + (row.site.length % 2) + (row.code % 1) + row.isPaid + normal() / 2,
);
const binaryLabels = y.map((value) => (value > 22 ? "yes" : "no"));
const threeLabels = y.map((value) => Number(value > 21.5) + Number(value > 23));
const testRows: Row[] = [
  ...trainingRows.slice(0, 20),
  ...columnNames.map((name) => ({ ...trainingRows[1], [name]: null })),
  ...[
    { select: "FEED" },
    { select: "7.0" },
    { site: "unseen" },
    { code: 9 },
    { code: Number.NaN },
    { spend: Number.NaN },
  ].map((values) => ({ ...trainingRows[2], ...values })),
];

/** A model, its export options, and the rows to score. */
export interface ScoringCase {
  readonly model;
  readonly options?: { label?; unseen?: "mean"; offset?: string };
  readonly rows?: Row[];
}

const { pipeline, fitGbdtRegressor, fitGbdtClassifier, fitRidge, fitLinearRegression, fitLogisticRegression } =
  shrinkfit;
const boostingOptions = { rounds: 4, maxLeaves: 8, minLeafRows: 3, categorical: ["code"] };
const forestOptions = { trees: 3, maxDepth: 4 };
const withoutSite = shrinkfit.Table.fromRecords(trainingRows).drop(["site"]);

function createImportCase({ sourceLibrary, library = sourceLibrary, model: text, options, rows }): ScoringCase {
  const model = (library === "LightGBM" ? shrinkfit.importLightGbm : shrinkfit.importXgboost)(text, options);
  const toRecord = (row) => Object.fromEntries(model.featureNames.map((name, index) => [name, row[index]]));
  return {
    model,
    options: { label: model.classes?.at(-1) },
    rows: rows.map((row) => (Array.isArray(row) ? toRecord(row) : row)),
  };
}

/** Each case by name. */
export const scoringCases: Record<string, () => ScoringCase> = {
  "least squares": () => ({ model: fitLinearRegression(trainingRows, y) }),
  "least squares without an intercept, with the mean effect": () => ({
    model: fitLinearRegression(withoutSite, y, { intercept: false }),
    options: { unseen: "mean" },
  }),
  "principal component regression": () => ({ model: shrinkfit.fitPcr(withoutSite, y, { components: 3 }) }),
  "Poisson ridge with an offset": () => ({
    model: fitRidge(trainingRows, y, { family: "poisson", offset: "spend", lambda: 0.1 }),
  }),
  "logistic regression, first class": () => ({
    model: fitLogisticRegression(withoutSite, binaryLabels),
    options: { label: "no" },
  }),
  ...Object.fromEntries(
    ["logit", "cloglog"].map((link) => [
      `a GLM with the ${link} link`,
      () => ({ model: shrinkfit.fitGlm(withoutSite, binaryLabels, { family: "binomial", link }) }),
    ]),
  ),
  "multinomial ridge": () => ({
    model: fitRidge(trainingRows, threeLabels, { family: "multinomial", lambda: 0.1 }),
    options: { label: 1 },
  }),
  "SGD, with scores beyond the range of exp": () => ({
    model: shrinkfit.fitSgdClassifier(trainingRows, binaryLabels, { loss: "hinge", epochs: 3 }),
    rows: [...testRows, ...[-1e6, 1e6].map((value) => ({ ...testRows[0], [NUMBER_NAME]: value }))],
  }),
  "boosted regression": () => ({
    model: fitGbdtRegressor(rowsWithMissing, y, { ...boostingOptions, objective: "poisson" }),
  }),
  "boosting of three classes": () => ({
    model: fitGbdtClassifier(rowsWithMissing, threeLabels, boostingOptions),
    options: { label: 2 },
  }),
  "100 boosted trees": () => ({
    model: fitGbdtClassifier(rowsWithMissing, binaryLabels, { rounds: 100, minLeafRows: 3 }),
  }),
  "a tree of depth 99": () => {
    const rows = Array.from({ length: 100 }, (_, index) => ({ index }));
    return {
      model: shrinkfit.fitDecisionTreeRegressor(
        rows,
        rows.map(({ index }) => 1 + (index % 2)),
        { smoothing: 0 },
      ),
      rows,
    };
  },
  "forest regression": () => ({ model: shrinkfit.fitRandomForestRegressor(rowsWithMissing, y, forestOptions) }),
  "a forest of two classes": () => ({
    model: shrinkfit.fitRandomForestClassifier(rowsWithMissing, binaryLabels, forestOptions),
    options: { label: "no" },
  }),
  "a forest of three classes": () => ({
    model: shrinkfit.fitRandomForestClassifier(rowsWithMissing, threeLabels, forestOptions),
    options: { label: 1 },
  }),
  "imputing, pooling, one-hot encoding and scaling": () => ({
    model: pipeline(
      [
        shrinkfit.imputer({ indicator: true, columns: columnNames.filter((name) => name !== "code") }),
        shrinkfit.topCategories({ count: 4 }),
        shrinkfit.oneHotEncoder({ columns: ["select", "site", "code", "isPaid"], sparse: false }),
        shrinkfit.minMaxScaler({ range: [-1, 2] }),
        shrinkfit.dropCorrelated(),
      ],
      fitRidge,
    )(rowsWithMissing, y, { lambda: 0.1 }),
  }),
  "level encoders before trees": () => ({
    model: pipeline([shrinkfit.ordinalEncoder({ columns: ["select"] }), shrinkfit.targetEncoder()], fitGbdtClassifier)(
      rowsWithMissing,
      binaryLabels,
      boostingOptions,
    ),
  }),
  "pca and a log target": () => ({
    model: shrinkfit.transformTarget(
      "log1p",
      pipeline([shrinkfit.pca({ components: 2, standardize: true })], fitLinearRegression),
      { estimate: "mean" },
    )(withoutSite, y),
  }),
  ...Object.fromEntries(
    [
      ...pythonCases.slice(0, 4),
      ...inputRuleCases.filter(({ name }) => /^(?:integers|text|fractional|the missing)/.test(name)),
    ].map((testCase) => [
      `${testCase.sourceLibrary ?? testCase.library} with ${testCase.name}`,
      () => createImportCase(testCase),
    ]),
  ),
};

/** A literal that uses none of the exporter's quoting: text is written as hexadecimal UTF-8. */
function formatCell(value: Row[string], type: string, dialect: Dialect): string {
  if (type !== "string") {
    const sqlType = type === "boolean" ? "BOOLEAN" : dialect === "postgres" ? "FLOAT8" : "DOUBLE";
    return `CAST(${value === null ? "NULL" : `'${value}'`} AS ${sqlType})`;
  }
  if (value === null) return "NULL";
  const hex = Buffer.from(value as string).toString("hex");
  return {
    duckdb: `decode(from_hex('${hex}'))`,
    spark: `CAST(unhex('${hex}') AS STRING)`,
    postgres: `convert_from('\\x${hex}', 'UTF8')`,
  }[dialect];
}

/** The model's output for one row; NaN where it rejects a missing value or an unseen level. */
function computeExpectedScore({ model, options: { label, unseen } = {} }: ScoringCase, row: Row): number {
  const predictOptions = unseen && { unseen };
  try {
    return (
      model.classes ? model.predictProbability([row], label, predictOptions) : model.predict([row], predictOptions)
    )[0];
  } catch (error) {
    if (error.code === "MISSING_VALUE" || error.code === "UNSEEN_LEVEL") return Number.NaN;
    throw error;
  }
}

/** Asserts that the engine's scores equal the model's to a relative 1e-12, and returns the largest error. */
export async function verifyScoringCase(
  scoringCase: ScoringCase,
  dialect: Dialect,
  runQuery: (sql: string) => Promise<object[]>,
): Promise<number> {
  const { model, options, rows = testRows } = scoringCase;
  const names = Object.keys(rows[0]);
  const types = names.map((name) => typeof rows.find((row) => row[name] !== null)[name]);
  const quote = dialect === "spark" ? "`" : '"';
  const quotedNames = names.map((name) => quote + name.replaceAll(quote, quote + quote) + quote);
  const tuples = rows.map(
    (row, rowIndex) => `(${rowIndex}, ${names.map((name, index) => formatCell(row[name], types[index], dialect))})`,
  );
  const expression = shrinkfit.exportSql(model, { ...options, dialect });
  const result = await runQuery(
    `SELECT ${expression} AS score FROM (VALUES ${tuples}) AS t(row_index, ${quotedNames}) ORDER BY row_index`,
  );
  assert.equal(result.length, rows.length);
  const errors = rows.map((row, rowIndex) => {
    const [actual, expected] = [result[rowIndex].score, computeExpectedScore(scoringCase, row)];
    const error =
      actual === expected || (actual === null && Number.isNaN(expected))
        ? 0
        : Math.abs((actual ?? Number.NaN) / expected - 1);
    assert(error <= 1e-12, `Row ${rowIndex} scores ${actual} in ${dialect}; expected ${expected}`);
    return error;
  });
  return Math.max(...errors);
}
