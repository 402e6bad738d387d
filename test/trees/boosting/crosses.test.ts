import { expect, test } from "vitest";
import {
  exportLightGbm,
  exportSql,
  fitGbdtRegressor,
  loadGbdt,
  Matrix,
  meanSquaredError,
  SparseMatrix,
} from "../../../src/index.ts";
import { expectClose, expectShrinkfitError } from "../../support/assertions.ts";
import { createGenerator } from "../../support/random.ts";

const LEVEL_COUNT = 40;
const { normal } = createGenerator(1);
/** Each site has ten ads, and each of those pairs has an independent effect of variance 1. */
const pairs = Array.from({ length: 10 * LEVEL_COUNT }, (_, index) => {
  const site = index % LEVEL_COUNT;
  return { site, ad: (7 * site + 3 * Math.floor(index / LEVEL_COUNT)) % LEVEL_COUNT, effect: normal() };
});
const trainingPairs = Array.from({ length: 8 }, () => pairs).flat();
const y = trainingPairs.map(({ effect }) => effect + 0.5 * normal());
const toRecord = ({ site, ad }: { site: number; ad: number }) => ({ site: `site ${site}`, ad: `ad ${ad}` });
const options = { maxLeaves: 8, learningRate: 0.3 };
const model = fitGbdtRegressor(trainingPairs.map(toRecord), y, options);
const records = pairs.map(toRecord);
const effects = pairs.map(({ effect }) => effect);

test("estimates pair effects nearly as well as the pair means, whose error variance is 0.25 / 8", () => {
  expect(meanSquaredError(effects, model.predict(records))).toBeLessThan(2 * (0.25 / 8));
});

test("predicts the same in a batch, by record and after loading, also for unseen and missing levels", () => {
  const rows = [...records, toRecord({ site: 0, ad: 1 }), { site: "new", ad: "ad 1" }, { site: "site 1", ad: null }];
  const expected = model.predict(rows);
  expect(Float64Array.from(rows, (row) => model.predict([row])[0])).toEqual(expected);
  expect(loadGbdt(JSON.stringify(model)).predict(rows)).toEqual(expected);
});

test("crosses the numeric categorical columns of a sparse matrix", () => {
  const toMatrix = (rows: typeof pairs) =>
    SparseMatrix.fromDense(Matrix.fromRows(rows.map(({ site, ad }) => [site / 2, -ad])));
  const codedModel = fitGbdtRegressor(toMatrix(trainingPairs), y, { ...options, categorical: [0, 1] });
  expect(meanSquaredError(effects, codedModel.predict(toMatrix(pairs)))).toBeLessThan(2 * (0.25 / 8));
});

test("credits a cross to both of its columns", () => {
  expectClose(model.importance(), [0.5, 0.5], 0.1);
  const contributions = model.contributions(records);
  const sums = records.map((_, row) => [0, 1, 2].reduce((sum, column) => sum + contributions.column(column)[row], 0));
  expectClose(sums, model.predict(records), 1e-9);
  expect(meanSquaredError(contributions.column(0), contributions.column(1))).toBeLessThan(0.05);
});

test("exports only a model fitted with crosses: false", () => {
  expectShrinkfitError(() => exportLightGbm(model), "UNSUPPORTED", { mentions: "crosses: false" });
  expectShrinkfitError(() => exportSql(model, { dialect: "duckdb" }), "UNSUPPORTED", { mentions: "crosses: false" });
  const plainModel = fitGbdtRegressor(trainingPairs.map(toRecord), y, { ...options, patience: 1, crosses: false });
  expect(exportLightGbm(plainModel)).toContain("end of trees");
});

test("rejects crosses: true with rounds", () => {
  expectShrinkfitError(() => fitGbdtRegressor(records, effects, { rounds: 1, crosses: true }), "INVALID_OPTION", {
    mentions: "crosses",
  });
});

test("scores noise labels with unique ids at chance", () => {
  const rows = Array.from({ length: 1200 }, (_, row) => ({ ...toRecord(pairs[row % pairs.length]), id: `id ${row}` }));
  const noise = rows.map(() => normal());
  const noiseModel = fitGbdtRegressor(rows.slice(0, 600), noise.slice(0, 600), options);
  const testNoise = noise.slice(600);
  const chanceLoss = meanSquaredError(testNoise, new Float64Array(600));
  expect(meanSquaredError(testNoise, noiseModel.predict(rows.slice(600)))).toBeLessThan(1.05 * chanceLoss);
});
