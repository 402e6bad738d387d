import { expect, it } from "vitest";
import { plotImportance } from "../../src/entries/plot.ts";
import {
  fitLinearRegression,
  fitLogisticRegression,
  Matrix,
  meanSquaredError,
  permutationImportance,
  SparseMatrix,
} from "../../src/index.ts";
import { expectClose, expectShrinkfitError } from "../support/assertions.ts";
import { createGenerator } from "../support/random.ts";

const { uniform, normal } = createGenerator(1);
const rows = Array.from({ length: 2000 }, () => [uniform() < 0.5 ? 0 : Math.SQRT2 * normal(), normal(), normal()]);
const records = rows.map(([small, large, noise]) => ({ small, large, noise }));
const y = rows.map(([small, large]) => small + 3 * large + 0.1 * normal());
const model = fitLinearRegression(records, y);
const getFeatureNames = ({ features }) => features.map(({ name }) => name);
const getImportances = ({ features }) => features.map(({ importance }) => importance);
const computeVariance = (values: number[]) => values.reduce((sum, value) => sum + value * value, 0) / values.length;
// Shuffling a term of a linear model adds twice its variance to the squared error.
const expected = [18 * computeVariance(rows.map((row) => row[1])), 2 * computeVariance(rows.map((row) => row[0])), 0];

it("equals twice each term's variance for every input format", () => {
  for (const x of [records, rows, Matrix.fromRows(rows), SparseMatrix.fromDense(Matrix.fromRows(rows))]) {
    const result = permutationImportance(model, x, y, { repeats: 20 });
    expect([result.metric, result.baseline]).toEqual(["meanSquaredError", meanSquaredError(y, model.predict(x))]);
    expect(getFeatureNames(result)).toEqual(["large", "small", "noise"]);
    expectClose(getImportances(result), expected, 0.02);
  }
});

it("permutes a column group jointly, and is deterministic for a seed", () => {
  const options = { columns: [["small", "large"], "noise"], repeats: 20 };
  const result = permutationImportance(model, records, y, options);
  expect(getFeatureNames(result)).toEqual(["small + large", "noise"]);
  expectClose(getImportances(result), [2 * computeVariance(y), 0], 0.02);
  expect(permutationImportance(model, records, y, options)).toEqual(result);
  expect(permutationImportance(model, records, y, { ...options, seed: 1 })).not.toEqual(result);
});

it("permutes a text column as one feature, and reports an AUC decrease as positive importance", () => {
  const clicks = records.map(({ large, noise }) => ({
    noise,
    placement: large < -0.5 ? "feed" : large < 0.5 ? "story" : "search",
    click: large + normal() > 0,
  }));
  const classifier = fitLogisticRegression(clicks, "click");
  const result = permutationImportance(classifier, clicks, "click", { metric: "rocAuc" });
  expect(getFeatureNames(result)).toEqual(["placement", "noise"]);
  expectClose(getImportances(result), [result.baseline - 0.5, 0], 0.02);
  const unnamedRows = clicks.map(({ noise, placement }) => [noise, placement]);
  const labels = clicks.map(({ click }) => click);
  expect(getImportances(permutationImportance(classifier, unnamedRows, labels, { metric: "rocAuc" }))).toEqual(
    getImportances(result),
  );
  expect(String(result)).toMatch(/rocAuc[\s\S]*placement/);
  expect(JSON.stringify(plotImportance(result))).toMatch(/when shuffled/);
});

it("ignores zero-weight rows, forwards offset, and stops when onProgress returns false", () => {
  const weights = y.map((_, row) => Number(row < 500));
  expect(permutationImportance(model, records, y, { weights }).features).toEqual(
    permutationImportance(model, records.slice(0, 500), y.slice(0, 500), { weights: weights.slice(0, 500) }).features,
  );
  const offset = rows.map((row) => 3 * row[1]);
  expect(
    getFeatureNames(permutationImportance(fitLinearRegression(records, y, { offset }), records, y, { offset }))[0],
  ).toBe("small");
  expect(getFeatureNames(permutationImportance(model, records, y, { onProgress: () => false }))).toEqual(["small"]);
});

it("rejects an unfitted estimator, an unknown column and an incompatible metric", () => {
  expectShrinkfitError(() => permutationImportance(fitLinearRegression as never, records, y), "INVALID_INPUT", "model");
  expectShrinkfitError(() => permutationImportance(model, records, y, { columns: ["lage"] }), "UNKNOWN_COLUMN", {
    columnName: "lage",
    mentions: '"large"',
  });
  expectShrinkfitError(
    () => permutationImportance(model, records, y, { metric: "rocAuc" }),
    "INVALID_OPTION",
    "rocAuc",
  );
});
