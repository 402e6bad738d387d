import { expect, it } from "vitest";
import {
  exportLightGbm,
  exportSql,
  fitGbdtClassifier,
  fitGbdtRegressor,
  fitRidge,
  hashEncoder,
  loadModel,
  pipeline,
  targetEncoder,
  transformTarget,
} from "../../../src/index.ts";
import { expectShrinkfitError } from "../../support/assertions.ts";
import { openDuckDb } from "../../support/duckdb.ts";
import { scoringCases, verifyScoringCase } from "./scoring-cases.ts";

const runQuery = await openDuckDb();
const dialect = "duckdb";

it.each(Object.entries(scoringCases))("scores as predict does in DuckDB: %s", async (_, createCase) => {
  expect(await verifyScoringCase(createCase(), dialect, runQuery)).toBeLessThanOrEqual(1e-12);
});

const y = Array.from({ length: 80 }, (_, row) => 1 + (row % 40));
const x = { email: y.map((value) => `user ${value}`) };
const fitFixedRidge = (features, target, options?) => fitRidge(features, target, { ...options, lambda: 0.1 });

it("scores thousands of terms without exceeding the engine's expression depth", async () => {
  const rows = [0, 1, 2].map((row) =>
    Object.fromEntries(Array.from({ length: 1500 }, (_, column) => [`c${column}`, Math.sin(row + column)])),
  );
  expect(
    await verifyScoringCase({ model: fitFixedRidge(rows, [1, 2, 4]), rows }, dialect, runQuery),
  ).toBeLessThanOrEqual(1e-12);
});

it.each([
  ["a linear model", () => fitFixedRidge(x, y), (model, options?) => exportSql(model, { ...options, dialect })],
  [
    "a pipeline",
    () => pipeline([targetEncoder()], fitFixedRidge)(x, y),
    (model, options?) => exportSql(model, { ...options, dialect }),
  ],
  [
    "trees",
    () => fitGbdtRegressor(x, y, { rounds: 2, minLeafRows: 1 }),
    (model, options?) => exportSql(model, { ...options, dialect }),
  ],
  ["trees for LightGBM", () => fitGbdtRegressor(x, y, { rounds: 2, minLeafRows: 1 }), exportLightGbm],
])("requires levels for %s loaded with hashed levels", (_, fitModel, exportModel) => {
  const model = fitModel();
  const expected = exportModel(model);
  const savedModel = JSON.stringify(model);
  expect([expected.includes("user "), savedModel.includes("user ")]).toEqual([true, false]);
  expectShrinkfitError(() => exportModel(loadModel(savedModel)), "INVALID_OPTION", {
    columnName: "email",
    mentions: "levels",
  });
  expect(exportModel(loadModel(savedModel), { levels: x })).toBe(expected);
});

it("names the part of a model that SQL cannot express", () => {
  const expectUnsupported = (model, name) =>
    expectShrinkfitError(() => exportSql(model, { dialect }), "UNSUPPORTED", name);
  expectUnsupported(pipeline([hashEncoder({ buckets: 8 })], fitFixedRidge)(x, y), "hashEncoder");
  expectUnsupported(transformTarget({ lambda: 0.5 }, fitFixedRidge)(x, y), "lambda");
  expectUnsupported(fitFixedRidge({ a: y, y }, "y ~ a + offset(a)"), "formula");
  expectUnsupported({ toJSON: () => ({ kind: "custom", version: 1 }) }, '"custom"');
  expectUnsupported(fitFixedRidge({ a: y, A: y }, y), { columnName: "A" });
});

it("rejects absent and ineffective options", () => {
  const model = fitFixedRidge({ a: y }, y);
  expectShrinkfitError(() => exportSql(model, {}), "INVALID_OPTION", "dialect");
  expectShrinkfitError(() => exportSql(fitRidge, { dialect }), "INVALID_INPUT", "model");
  for (const [name, value] of Object.entries({ label: 1, offset: "a", unseen: "mean" }))
    expectShrinkfitError(() => exportSql(model, { dialect, [name]: value }), "INVALID_OPTION", name);
  expectShrinkfitError(
    () => exportSql(fitFixedRidge({ a: y }, y, { offset: y }), { dialect }),
    "INVALID_OPTION",
    "offset",
  );
  const classifier = fitGbdtClassifier(
    { a: y },
    y.map((value) => value % 3),
    { rounds: 1 },
  );
  expectShrinkfitError(() => exportSql(classifier, { dialect }), "INVALID_OPTION", "label");
});
