import { expect, it } from "vitest";
import { compareModels, crossValidate, gridSearch, kFold, randomSearch } from "../../src/index.ts";
import { expectClose, expectShrinkfitError } from "../support/assertions.ts";
import { createRange, fitClassPriors, fitMean } from "./support.ts";

const data = { a: createRange(5), y: [1, 3, 5, 7, 12], fold: ["p", "p", "q", "q", "q"] };

it("weights folds by row count, and returns out-of-fold predictions", () => {
  // The means of the other fold are 8 and 2, so the squared errors are 49, 25 and 9, 25, 100.
  const result = crossValidate(fitMean, data, "y", { folds: "fold" });
  expectClose(result.byFold, [37, 134 / 3], 1e-14);
  expectClose([result.mean, result.standardError], [208 / 5, (134 / 3 - 37) * Math.sqrt(0.4 * 0.6)], 1e-14);
  expect([...result.predictions]).toEqual([8, 8, 2, 2, 2]);
  expect(String(result)).toMatch(/meanSquaredError +41.6/);
});

it("slices per-row fit parameters, and excludes their columns from the features", () => {
  const calls = [];
  const fitWithSpy = (x, y, fitParameters) => {
    calls.push([x.names, [...y], Object.keys(fitParameters), [...fitParameters.weights]]);
    return fitMean(x, y, fitParameters);
  };
  const table = { ...data, w: [1, 0, 2, 1, 1], o: [0, 0, 1, 1, 2] };
  const { predictions } = crossValidate(fitWithSpy, table, "y", { folds: "fold", weights: "w", offset: "o" });
  expect(calls[0]).toEqual([["a"], [5, 7, 12], ["weights", "offset"], [2, 1, 1]]);
  expect([...predictions]).toEqual([6, Number.NaN, 2, 2, 3]);
});

it("accepts kFold splits, and rejects overlapping or out-of-range splits", () => {
  const computeMeanScore = (folds) => crossValidate(fitMean, data, "y", { folds }).mean;
  expect(computeMeanScore(kFold(5, { folds: 2 }))).toBe(computeMeanScore(2));
  expectShrinkfitError(() => computeMeanScore([{ train: [0, 1], test: [1] }]), "INVALID_OPTION", "row 1");
  expectShrinkfitError(() => computeMeanScore([{ train: [0], test: [5] }]), "INVALID_OPTION", "index 5");
});

it("scores classifiers, also where a fold's training rows lack a class", () => {
  const y = ["a", "a", "b", "b", "b", "b"];
  const result = crossValidate(fitClassPriors, { a: createRange(6) }, y, { folds: 2 });
  expectClose([result.mean, result.scores.rocAuc.mean], [Math.log(3) - (2 / 3) * Math.log(2), 0.5], 1e-14);
  expectClose(result.probabilities, Array(6).fill(2 / 3), 1e-15);
  const rareClassResult = crossValidate(fitClassPriors, { a: createRange(5) }, ["0", "b", "c", "b", "c"], {
    folds: [0, 0, 0, 1, 1],
  });
  expect([rareClassResult.classes, rareClassResult.distribution.row(0)]).toEqual([
    ["0", "b", "c"],
    [0, 0.5, 0.5],
  ]);
});

it("omits R² when it is undefined for a fold, and accepts a custom metric", () => {
  expect(Object.keys(crossValidate(fitMean, data, "y").scores)).toEqual(["meanSquaredError", "meanAbsoluteError"]);
  const compute = (yTrue) => yTrue.length;
  const metric = [{ name: "rows", takes: "numbers", higherIsBetter: true, compute }, "rSquared"];
  expect([...crossValidate(fitMean, data, "y", { folds: "fold", metric }).byFold]).toEqual([2, 3]);
});

it("stops after the current fold when onProgress returns false", () => {
  expect(
    compareModels({ a: fitMean, b: fitMean }, data, "y", { onProgress: ({ completed }) => completed < 3 }).folds,
  ).toBe(2);
});

it("compares models fold by fold", () => {
  const fitBiasedMean = (x, y) => fitMean(x, y, { bias: 10 });
  const comparison = compareModels({ high: fitBiasedMean, mean: fitMean }, data, "y", {
    folds: "fold",
    metric: "meanAbsoluteError",
  });
  // The absolute errors are 16 and 4 on the two folds with the bias, and 6 and 6 without.
  const [{ difference, differenceStandardError }] = comparison.models;
  expectClose([difference, differenceStandardError], [2.8, 12 * Math.sqrt(0.24)], 1e-14);
  expect(comparison.best).toBe("mean");
  expect(String(comparison)).toContain("2.8 ± 5.88");
});

it("searches a grid, and refits the best on all rows", () => {
  const search = gridSearch(fitMean, { bias: [5, 0, -3], unused: ["p", "q"] }, data, "y");
  expect(search.candidates.map(({ parameters }) => parameters.bias)).toEqual([0, 0, -3, -3, 5, 5]);
  expect(search.best).toEqual({ bias: 0, unused: "p" });
  expect(search.model.predict({ rows: 1 })[0]).toBe(5.6);
  expect(gridSearch(fitMean, { bias: [50, 0] }, data, "y", { folds: "fold", metric: "rSquared" }).best.bias).toBe(0);
  expectShrinkfitError(
    () => gridSearch(fitMean, { a: createRange(400), b: createRange(400) }, data, "y"),
    "TOO_LARGE",
    "randomSearch",
  );
  expectShrinkfitError(() => gridSearch(fitMean, { bias: 1 }, data, "y"), "INVALID_OPTION", "bias");
});

it("draws distinct candidates from lists and ranges", () => {
  const sampleBiases = (space, options?) =>
    randomSearch(fitMean, space, data, "y", { folds: "fold", ...options }).candidates.map(
      ({ parameters }) => parameters.bias,
    );
  expect(sampleBiases({ bias: { min: 1, max: 4, integer: true } }).sort()).toEqual([1, 2, 3, 4]);
  expect(sampleBiases({ bias: [7, 8] }).sort()).toEqual([7, 8]);
  const logUniformBiases = sampleBiases({ bias: { min: 1e-6, max: 1, scale: "log" } }, { trials: 400, seed: 3 });
  expect(Math.abs(logUniformBiases.filter((bias) => bias < 1e-3).length - 200)).toBeLessThan(40);
  expectShrinkfitError(() => sampleBiases({ bias: { min: 0, max: 1, scale: "log" } }), "INVALID_OPTION", "min");
});
