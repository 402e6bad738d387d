import { DuckDBInstance } from "@duckdb/node-api";
import { afterAll, expect, test } from "vitest";
import { fitElasticNet } from "../../../src/entries/penalized.ts";
import { accumulateMoments, momentsFromSql, momentsSql } from "../../../src/linear/moments/index.ts";
import { Table } from "../../../src/table/table.ts";
import { expectClose, expectShrinkfitError, expectShrinkfitRejection } from "../../support/assertions.ts";
import { computeMomentsDifference, createAdQuery, generateAdRows } from "./support.ts";
import { verifyTypedLevels } from "./typed-levels.ts";

const instance = await DuckDBInstance.create(":memory:", { autoinstall_known_extensions: "false" });
const connection = await instance.connect();
afterAll(() => {
  connection.closeSync();
  instance.closeSync();
});

const TABLE = 'ad "rows"';
const runQuery = (query) => connection.runAndReadAll(momentsSql(query));
const queryMoments = async (query) => momentsFromSql((await runQuery(query)).getRowObjects(), query);

async function loadRecords(records) {
  const columns = Object.entries(records[0]).map(([name, value]) => {
    return `"${name.replaceAll('"', '""')}" ${name === "fold" ? "BIGINT" : typeof value === "string" ? "VARCHAR" : "DOUBLE"}`;
  });
  const toSqlLiteral = (value) => (value === null ? "NULL" : `'${String(value).replaceAll("'", "''")}'`);
  const rows = records.map((record) => `(${Object.values(record).map(toSqlLiteral)})`);
  await connection.run(`CREATE OR REPLACE TABLE "ad ""rows""" (${columns}); INSERT INTO "ad ""rows""" VALUES ${rows}`);
}

test.each([
  [0, 1e-12],
  [1e9, 1e-6],
])("DuckDB moments of columns offset by %d give the same fit as the rows", async (offset, tolerance) => {
  const records = generateAdRows(600, { offset });
  await loadRecords(records);
  const moments = await queryMoments(createAdQuery("duckdb", ["main", TABLE]));
  const options = { weights: "w", folds: "fold" };
  expect(computeMomentsDifference(moments, accumulateMoments(records, "cpm", options))).toBeLessThan(tolerance);
  const [rowModel, sqlModel] = [
    fitElasticNet(records, "cpm", { ...options, tolerance: 1e-9 }),
    fitElasticNet(moments, { tolerance: 1e-9 }),
  ];
  expectClose(sqlModel.coefficients, rowModel.coefficients, Math.max(tolerance, 1e-8));
  expect(sqlModel.warnings).toEqual(rowModel.warnings);
});

test("rows with NULL or NaN are rejected, or dropped and counted", async () => {
  const records = generateAdRows(300, { hasMissingValues: true });
  records[1].cpm = Number.NaN;
  await loadRecords(records);
  const query = { ...createAdQuery("duckdb", TABLE), folds: "select" };
  const result = (await runQuery(query)).getRowObjectsJson();
  const expected = accumulateMoments(Table.fromRecords(records).drop(["fold"]), "cpm", {
    weights: "w",
    folds: records.map(({ select }) => select),
    missing: "drop",
  });
  expectShrinkfitError(() => momentsFromSql(result, query), "MISSING_VALUE", `${expected.droppedRows} rows`);
  expect(computeMomentsDifference(momentsFromSql(result, { ...query, missing: "drop" }), expected)).toBeLessThan(1e-12);
});

test("a subquery of integers, decimals and booleans is hashed into balanced folds by seed", async () => {
  const subquery =
    "SELECT i AS x0, i % 3 AS code, i % 2 = 0 AS even, (i / 4)::DECIMAL(9, 2) AS state FROM range(4000) AS t(i);";
  const query = {
    dialect: "duckdb",
    subquery,
    columns: ["x0", "code", "even"],
    categorical: ["code"],
    target: "state",
  };
  const records = Array.from({ length: 4000 }, (_, i) => ({
    x0: i,
    code: String(i % 3),
    even: i % 2 === 0,
    state: i / 4,
  }));
  expect(computeMomentsDifference(await queryMoments(query), accumulateMoments(records, "state"))).toBeLessThan(1e-12);
  const getFoldSizes = async (seed) =>
    (await queryMoments({ ...query, folds: 4, seed })).folds.map(({ rows: rowCount }) => rowCount);
  expectClose(await getFoldSizes(1), [1000, 1000, 1000, 1000], 0.1);
  expect(await getFoldSizes(2)).not.toEqual(await getFoldSizes(1));
});

test("rejects invalid values and results that do not match the query", async () => {
  const createValuesQuery = (rows) => ({
    dialect: "duckdb",
    subquery: `FROM (VALUES ${rows}) AS t(a, b, y, w)`,
    columns: ["a", "b"],
    target: "y",
    weights: "w",
  });
  await expectShrinkfitRejection(
    queryMoments(createValuesQuery("(1, 1, 2, 1), (2, 'inf'::DOUBLE, 3, 1)")),
    "INVALID_INPUT",
    { columnName: "b" },
  );
  await expectShrinkfitRejection(queryMoments(createValuesQuery("(1, 1, 2, -1)")), "INVALID_INPUT", {
    columnName: "w",
  });
  const query = createValuesQuery("(1, 1, 2, 1)");
  const result = await runQuery(query);
  expectShrinkfitError(
    () => momentsFromSql(result.getRowObjects(), { ...query, columns: ["a"] }),
    "SHAPE_MISMATCH",
    "query",
  );
  expectShrinkfitError(() => momentsFromSql(result.getRows(), query), "INVALID_INPUT", '"state"');
});

test("validates the query specification", () => {
  const query = { dialect: "spark", table: "ads", columns: ["a"], target: "y" };
  expectShrinkfitError(() => momentsSql({ ...query, table: undefined }), "INVALID_OPTION", "subquery");
  expectShrinkfitError(() => momentsSql({ ...query, target: "A" }), "INVALID_OPTION", '"A"');
  expectShrinkfitError(() => momentsSql({ ...query, categorical: ["b"] }), "INVALID_OPTION", '"b"');
  expectShrinkfitError(() => momentsSql({ ...query, target: `$\{y}` }), "INVALID_OPTION", { columnName: `$\{y}` });
  expectShrinkfitError(
    () => momentsSql({ ...query, columns: Array.from({ length: 51 }, (_, index) => `c${index}`) }),
    "TOO_LARGE",
    "accumulateMoments",
  );
});

test("numeric and date levels match their values, and NaN levels and fold ids are missing", () =>
  verifyTypedLevels("duckdb", async (sql) => (await connection.runAndReadAll(sql)).getRowObjects()));
