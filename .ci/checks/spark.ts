// Moments that a real Spark computes over four partitions give the same fits as the in-memory rows.
import assert from "node:assert/strict";
import { accumulateMoments, fitElasticNet, fitLinearRegression, momentsFromSql, momentsSql, Table } from "shrinkfit";
import { glmCases, verifyGlmCase } from "../../test/io/sql/glm-cases.ts";
import { computeMomentsDifference, createAdQuery, generateAdRows } from "../../test/linear/moments/support.ts";
import { verifyTypedLevels } from "../../test/linear/moments/typed-levels.ts";
import { startSpark } from "../../test/support/spark.ts";

const query = { ...createAdQuery("spark", "ad rows"), missing: "drop" } as const;
// The spacing of doubles near 1e9 is 1e-7, which limits the precision of the offset case.
const cases = [
  { name: "plain", records: generateAdRows(2000), tolerance: 1e-8 },
  { name: "with nulls", records: generateAdRows(2000, { hasMissingValues: true }), tolerance: 1e-8 },
  { name: "offset by 1e9", records: generateAdRows(2000, { offset: 1e9 }), tolerance: 1e-6 },
];
const subquery = "SELECT id, id % 2 = 0 AS even, CAST(id / 4 AS DECIMAL(9, 2)) AS state FROM range(4000)";
const hashedQuery = { dialect: "spark", subquery, columns: ["id", "even"], target: "state", folds: 4 } as const;
// Spark's planning time is exponential in the column count for some query forms.
const wideColumnNames = Array.from({ length: 24 }, (_, index) => `c${index}`);
const wideExpressions = wideColumnNames.map((name, index) => `(id * ${2 * index + 3}) % 101 AS ${name}`);
const wideQuery = {
  dialect: "spark",
  subquery: `SELECT id, ${wideExpressions} FROM range(100)`,
  columns: wideColumnNames,
  target: "id",
} as const;
await using spark = startSpark();
const results = [];
for (const { records } of cases) results.push(await spark.runQuery(momentsSql(query), records));
for (const otherQuery of [hashedQuery, wideQuery]) results.push(await spark.runQuery(momentsSql(otherQuery)));

function computeMaxDifference(first: ArrayLike<number>, second: ArrayLike<number>): number {
  assert.equal(first.length, second.length);
  return Math.max(...Array.from(first, (value, index) => Math.abs(value - second[index])));
}

for (const [index, { name, records, tolerance }] of cases.entries()) {
  const moments = momentsFromSql(results[index].rows, query);
  const table = Table.fromRecords(records).dropMissing();
  const [options, strictTolerance] = [{ weights: "w", folds: "fold" }, { tolerance: 1e-9 }];
  const [elasticNetFromRows, elasticNetFromMoments] = [
    fitElasticNet(table, "cpm", { ...options, ...strictTolerance }),
    fitElasticNet(moments, strictTolerance),
  ];
  const [regressionFromRows, regressionFromMoments] = [
    fitLinearRegression(table.drop(["fold"]), "cpm", { weights: "w" }),
    fitLinearRegression(moments),
  ];
  const differences = {
    moments: computeMomentsDifference(moments, accumulateMoments(records, "cpm", { ...options, missing: "drop" })),
    "elastic net": computeMaxDifference(elasticNetFromMoments.coefficients, elasticNetFromRows.coefficients),
    "least squares": computeMaxDifference(
      [...regressionFromMoments.coefficients, regressionFromMoments.sigma],
      [...regressionFromRows.coefficients, regressionFromRows.sigma],
    ),
  };
  console.log(`Spark, ${name}: the largest differences are`, differences);
  for (const difference of Object.values(differences))
    assert(difference <= tolerance, `Expected a difference of at most ${tolerance}; got ${difference}.`);
}

const hashedMoments = momentsFromSql(results[cases.length].rows, hashedQuery);
assert(
  computeMaxDifference(
    hashedMoments.folds.map(({ rows }) => rows),
    [1000, 1000, 1000, 1000],
  ) < 100,
  "Each hashed fold must have 1000 ± 100 rows.",
);
assert(
  computeMaxDifference(fitLinearRegression(hashedMoments).coefficients, [0.25, 0]) < 1e-8,
  "Integer, boolean or decimal columns were read incorrectly.",
);
assert.equal(momentsFromSql(results[cases.length + 1].rows, wideQuery).folds[0].means.at(-1), 49.5);
await verifyTypedLevels("spark", async (sql) => (await spark.runQuery(sql)).rows);

for (const [name, glmCase] of Object.entries(glmCases)) {
  const error = await verifyGlmCase(glmCase, "spark", async (sql) => (await spark.runQuery(sql)).rows);
  console.log(`Spark, GLM of ${name}: the largest difference is ${error}.`);
}
