import { expect, it } from "vitest";
import { fitGlmFromSql } from "../../../src/index.ts";
import { expectClose, expectShrinkfitRejection } from "../../support/assertions.ts";
import { openDuckDb } from "../../support/duckdb.ts";
import { glmCases, ROWS_QUERY, verifyGlmCase } from "./glm-cases.ts";

const runQuery = await openDuckDb();

/** Fits y on the level and x of `rows`, which are SQL tuples (level, x, y, w). */
function fitTuples(rows: string, options?, overrides = {}) {
  const subquery = `FROM (VALUES ${rows}) AS t(level, x, y, w)`;
  return fitGlmFromSql(
    runQuery,
    {
      dialect: "duckdb",
      subquery,
      columns: ["level", "x"],
      categorical: ["level"],
      target: "y",
      weights: "w",
      ...overrides,
    },
    options,
  );
}

it.each(Object.entries(glmCases))("equals fitGlm on %s", async (_, glmCase) => {
  expect(await verifyGlmCase(glmCase, "duckdb", runQuery)).toBeLessThanOrEqual(1e-6);
});

it("fits a logistic model in at most 8 queries, each with one result row per level", async () => {
  const resultSizes: number[] = [];
  const query = {
    dialect: "duckdb",
    subquery: ROWS_QUERY,
    columns: ["reach", "placement"],
    categorical: ["placement"],
    target: "is_clicked",
  } as const;
  async function runAndRecord(sql: string): Promise<object[]> {
    const rows = await runQuery(sql);
    resultSizes.push(rows.length);
    return rows;
  }
  await fitGlmFromSql(runAndRecord, query, { family: "binomial" });
  expect(resultSizes.length).toBeLessThanOrEqual(8);
  expect(new Set(resultSizes)).toEqual(new Set([3]));
});

it("fits only numeric columns, and only text columns", async () => {
  for (const overrides of [{ columns: ["x"], categorical: undefined }, { columns: ["level"] }]) {
    const model = await fitTuples("('a', 0, 1, 1), ('a', 0, 3, 1), ('b', 1, 6, 1)", { family: "poisson" }, overrides);
    expectClose([model.intercept, ...model.coefficients], [Math.log(2), Math.log(3)], 1e-12);
  }
});

it("converges on rates that differ a millionfold, on an exact fit, and with an aliased column", async () => {
  const model = await fitTuples("('a', 1, 1, 1e6), ('b', 1, 1e6, 1e-3), ('c', 1, -5, 0)", { family: "poisson" });
  expect([model.converged, model.aliased]).toEqual([true, ["x"]]);
  expectClose(model.predict({ level: ["a", "b"], x: [1, 1] }), [1, 1e6], 1e-9);
});

it.each(["a", "z"])("reports separation by the level %s, and fits the other levels", async (pureLevel) => {
  const model = await fitTuples(
    `('${pureLevel}', 0, 0, 9), ('m', 0, 0, 3), ('m', 0, 1, 1), ('n', 0, 0, 1), ('n', 0, 1, 1)`,
    { family: "binomial" },
  );
  expect([model.converged, model.separated]).toEqual([false, pureLevel === "a" ? ["level=m", "level=n"] : ["level=z"]]);
  expectClose(model.predict({ level: [pureLevel, "m", "n"], x: [0, 0, 0] }), [0, 0.25, 0.5], 1e-5);
});

it("rejects invalid rows and options", async () => {
  const rows = "('a', 1, 0, 1), ('a', 2, 3, 1)";
  await expectShrinkfitRejection(fitTuples(rows, { family: "binomial" }), "INVALID_INPUT", { columnName: "y" });
  await expectShrinkfitRejection(fitTuples(rows, { family: "gamma" }), "INVALID_INPUT", { columnName: "y" });
  await expectShrinkfitRejection(fitTuples("('a', 1, 0, 1)", { family: "poisson" }), "INVALID_INPUT", {
    columnName: "y",
  });
  await expectShrinkfitRejection(fitTuples(`${rows}, ('a', 1, 1, -1)`), "INVALID_INPUT", { columnName: "w" });
  await expectShrinkfitRejection(fitTuples(`${rows}, (NULL, 1, 1, 1)`), "MISSING_VALUE", "missing");
  await expectShrinkfitRejection(fitTuples("('a', 1, 1, 0)"), "TOO_FEW_ROWS");
  await expectShrinkfitRejection(fitTuples(rows, {}, { folds: 3 }), "INVALID_OPTION", "folds");
  await expectShrinkfitRejection(fitTuples(rows, { family: "negativeBinomial" }), "INVALID_OPTION", "theta");
  await expectShrinkfitRejection(fitTuples(rows, { family: "binomial", link: "probit" }), "UNSUPPORTED", "probit");
  await expectShrinkfitRejection(fitTuples(rows, { robust: true }), "UNKNOWN_OPTION", "robust");
});
