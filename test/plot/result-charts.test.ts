import { describe, expect, test } from "vitest";
import {
  plotCalibration,
  plotCoefficientPath,
  plotComparison,
  plotCrossValidation,
  plotErrorBy,
  plotImportance,
  plotLearningCurve,
  plotPrecisionRecall,
  plotRoc,
} from "../../src/entries/plot.ts";
import {
  compareModels,
  elasticNetPath,
  fitAdaptiveLasso,
  fitElasticNet,
  fitLasso,
  fitLinearRegression,
  fitRidge,
  gridSearch,
  larsPath,
  Table,
} from "../../src/index.ts";
import { expectShrinkfitError } from "../support/assertions.ts";
import { createGenerator } from "../support/random.ts";
import { getMarkRows, renderTexts, SPECIAL_CHARACTER_NAMES } from "./support.ts";

const { normal, uniform } = createGenerator(1);
const x = Table.fromColumns(
  Object.fromEntries(
    SPECIAL_CHARACTER_NAMES.map((name, index) => [
      name,
      Float64Array.from({ length: 80 }, () => normal() * 10 ** index),
    ]),
  ),
);
const y = x.numbers(SPECIAL_CHARACTER_NAMES[0]).map((value) => 2 * value + normal());

describe("plotCoefficientPath", () => {
  const path = elasticNetPath(x, y, { lambda: [1, 0.1, 0.001] });

  test("labels the features and shows nonzero counts on the top axis", async () => {
    const chart = plotCoefficientPath(path, { standardize: false });
    expect(await renderTexts(chart)).toEqual(
      expect.arrayContaining([...SPECIAL_CHARACTER_NAMES, ...Array.from(path.nonzero, String)]),
    );
    const firstFeatureRows = getMarkRows(chart, "line").filter(({ series }) => series === SPECIAL_CHARACTER_NAMES[0]);
    expect(firstFeatureRows.map(({ coefficient }) => coefficient)).toEqual(path.coefficients.row(0));
  });

  test("labels multinomial coefficients by class", async () => {
    const labels = Array.from(y, (value) => (value < -1 ? "low" : value > 1 ? "high" : "middle"));
    const texts = await renderTexts(plotCoefficientPath(elasticNetPath(x, labels, { family: "multinomial" })));
    expect(texts).toEqual(
      expect.arrayContaining([`${SPECIAL_CHARACTER_NAMES[0]} (high)`, `${SPECIAL_CHARACTER_NAMES[0]} (low)`]),
    );
  });

  test("draws at most 100 lines of a wide ridge path", () => {
    const wideMatrix = Array.from({ length: 20 }, () => Array.from({ length: 300 }, normal));
    const chart = plotCoefficientPath(elasticNetPath(wideMatrix, wideMatrix.map(normal), { alpha: 0 }));
    expect(new Set(getMarkRows(chart, "line").map(({ series }) => series)).size).toBe(100);
  });

  test("labels a logarithmic axis at 1, 2 and 5", async () => {
    const texts = await renderTexts(plotCoefficientPath(elasticNetPath(x, y, { lambda: [0.9, 0.0011] })));
    expect(texts).toEqual(expect.arrayContaining(["0.5", "0.2", "0.1", "0.05", "0.02", "0.01", "0.005", "0.002"]));
  });

  test("draws a path that reaches lambda 0 against the sum of the absolute coefficients", async () => {
    const lars = larsPath(x, y);
    const chart = plotCoefficientPath(lars, { standardize: false });
    expect(await renderTexts(chart)).toContain("Sum of absolute coefficients");
    const lastPoint = getMarkRows(chart, "line").find(({ lambda }) => lambda === 0);
    const olsCoefficients = fitLinearRegression(x, y).coefficients;
    expect(lastPoint.norm).toBeCloseTo(
      olsCoefficients.reduce((sum, value) => sum + Math.abs(value), 0),
      8,
    );
  });

  test("rejects a fitted model", () => {
    expectShrinkfitError(() => plotCoefficientPath(path.model(0)), "INVALID_INPUT", "elasticNetPath");
  });
});

describe("cross-validation", () => {
  test("the curve has error bars and both chosen lambdas", async () => {
    const { cv } = fitLasso(x, y);
    const chart = plotCrossValidation({ cv });
    expect(
      getMarkRows(chart, "rule")
        .filter(({ lower }) => lower)
        .map(({ upper }) => upper),
    ).toEqual(Array.from(cv.mean, (mean, step) => mean + cv.standardError[step]));
    expect(getMarkRows(chart, "text")).toEqual([
      { lambda: cv.lambdaMin, label: `min: ${cv.nonzero[cv.lambdas.indexOf(cv.lambdaMin)]}` },
      { lambda: cv.lambda1se, label: `1se: ${cv.nonzero[cv.lambdas.indexOf(cv.lambda1se)]}` },
    ]);
    expect(await renderTexts(chart)).toContain("Mean squared error");
    expectShrinkfitError(() => plotCrossValidation(fitLasso(x, y, { lambda: 1 })), "INVALID_INPUT", "cross-validation");
  });

  test.each([
    ["alpha", () => fitElasticNet(x, y, { alpha: [0, 0.5, 1] })],
    [
      "alpha",
      () => fitElasticNet(x, y.map(Math.sign), { alpha: [0, 0.5, 1], family: "binomial", metric: "rocAuc", folds: 3 }),
    ],
    ["gamma", () => fitAdaptiveLasso(x, y, { gamma: [0.5, 1, 2] })],
  ])("error by %s marks the value that the fit chose", async (setting, fitModel) => {
    const model = fitModel();
    const chart = plotErrorBy(model, setting);
    expect(getMarkRows(chart, "line")).toHaveLength(3);
    expect(await renderTexts(chart)).toContain(`Best at ${model[setting]}; bars are ± 1 standard error`);
    expectShrinkfitError(() => plotErrorBy(model, "depth"), "INVALID_INPUT", `"${setting}"`);
  });

  test("plots a grid search by any parameter, with the others at their best values", async () => {
    const search = gridSearch(fitLasso, { lambda: [0.01, 5], standardize: [true, false] }, x, y);
    const errorsAtLambda5 = search.candidates
      .filter(({ parameters }) => parameters.lambda === 5)
      .map(({ mean }) => mean);
    expect(getMarkRows(plotErrorBy(search, "lambda"), "line").find(({ setting }) => setting === 5).score).toBe(
      Math.min(...errorsAtLambda5),
    );
    expect(await renderTexts(plotErrorBy(search, "standardize"))).toEqual(expect.arrayContaining(["true", "false"]));
  });

  test("a comparison lists the best model first", async () => {
    const constant = (rows, target) => fitLasso(rows, target, { lambda: 1e6 });
    const texts = await renderTexts(plotComparison(compareModels({ constant, ridge: fitRidge }, x, y)));
    expect(texts.filter((text) => ["constant", "ridge"].includes(text))).toEqual(["ridge", "constant"]);
  });
});

describe("classifiers", () => {
  const truth = [1, 0, 1, 0];
  const scores = { tied: [0.3, 0.3, 0.8, 0.1], perfect: [1, 0, 1, 0] };
  const getSeriesPoints = (chart, series) =>
    getMarkRows(chart, "line")
      .filter((row) => row.series === series)
      .map((row) => [row.x, row.y]);

  test("plots a curve and a summary statistic for each model", async () => {
    expect(getSeriesPoints(plotRoc(truth, scores), "tied: AUC 0.875")).toEqual([
      [0, 0],
      [0, 0.5],
      [0.5, 1],
      [1, 1],
    ]);
    expect(getSeriesPoints(plotPrecisionRecall(truth, scores), "tied: AP 0.833")).toEqual([
      [0, 1],
      [0.5, 1],
      [1, 2 / 3],
      [1, 0.5],
    ]);
    expect(getSeriesPoints(plotCalibration(truth, scores), "tied")).toEqual([
      [0.1, 0],
      [0.3, 0.5],
      [0.8, 1],
    ]);
    for (const plot of [plotRoc, plotPrecisionRecall, plotCalibration]) {
      expect((await renderTexts(plot(truth, scores))).join()).toContain("perfect");
      expect((await renderTexts(plot(truth, scores.tied))).join()).toContain("4 rows");
    }
  });

  test("forwards options to the metric", async () => {
    expect(await renderTexts(plotRoc(truth, scores.tied, { weights: [0, 1, 1, 1] }))).toContain("AUC 1.000");
  });

  test("downsamples a long curve", () => {
    const probabilities = Float64Array.from({ length: 100_000 }, uniform);
    const labels = probabilities.map((probability) => Number(uniform() < probability));
    for (const plot of [plotRoc, plotPrecisionRecall])
      expect(getMarkRows(plot(labels, probabilities), "line").length).toBeLessThanOrEqual(1002);
  });
});

test("a learning curve numbers rounds from 1 and marks the selected round", async () => {
  const model = {
    rounds: 2,
    history: { trainingLoss: Float64Array.of(3, 2, 1), validationLoss: Float64Array.of(3, 2.5, 2.75) },
  };
  const chart = plotLearningCurve(model);
  expect(getMarkRows(chart, "line").at(-1)).toEqual({ series: "Validation", round: 3, value: 2.75 });
  expect(getMarkRows(chart, "rule")).toEqual([{ round: 2 }]);
  expect(await renderTexts(chart)).toEqual(expect.arrayContaining(["Training", "Validation", "kept"]));
  expectShrinkfitError(() => plotLearningCurve(model, { metric: "auc" }), "TOO_FEW_ROWS", "AUC");
});

test("importance shows the top features, largest first", async () => {
  const model = {
    featureNames: ["a", "b", "c"],
    importance: (kind) => (kind === "splits" ? [9, 1, 4] : [0.1, 0.6, 0.3]),
  };
  const getFeatureNames = (chart) => getMarkRows(chart, "bar").map(({ name }) => name);
  expect(getFeatureNames(plotImportance(model, { top: 2 }))).toEqual(["b", "c"]);
  expect(getFeatureNames(plotImportance(model, { kind: "splits" }))).toEqual(["a", "c", "b"]);
  expect(await renderTexts(plotImportance(model))).toContain("Share of the gain");
  expectShrinkfitError(() => plotImportance(fitRidge(x, y)), "INVALID_INPUT", "permutationImportance");
});
