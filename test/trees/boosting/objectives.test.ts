import { describe, expect, it } from "vitest";
import { fitGbdtClassifier, fitGbdtRegressor, logLoss, meanAbsoluteError } from "../../../src/index.ts";
import { expectClose, expectShrinkfitError } from "../../support/assertions.ts";
import { createGenerator } from "../../support/random.ts";
import fixture from "./fixtures/reference.json";
import { computeMean, generateDataset } from "./synthetic-data.ts";

describe("boosting compared with LightGBM", () => {
  it.each(Object.entries(fixture.cases))("grows the same trees with %s", (_, { target, options, ...expected }) => {
    const fit = target === "two" || target === "three" ? fitGbdtClassifier : fitGbdtRegressor;
    const model = fit(fixture.x, fixture.targets[target], options);
    expectClose(model.predictScores(fixture.x.slice(0, fixture.checkedRows)).data, expected.scores, 2e-6);
    expectClose(model.importance(), expected.gain, 2e-6);
    expect([...model.importance("splits")]).toEqual(expected.splits);
  });
});

describe("objectives", () => {
  const { x, y, labels } = generateDataset(2000);

  it("sets each leaf to its weighted median or quantile", () => {
    const groups = [0, 0, 0, 0, 0, 1, 1, 1, 1, 1].map((group) => [group]);
    const targets = [1, 2, 3, 4, 50, 101, 102, 103, 104, 1e6];
    const fitAndPredict = (options) => [
      ...fitGbdtRegressor(groups, targets, { rounds: 1, learningRate: 1, ...options }).predict([[0], [1]]),
    ];
    expect(fitAndPredict({ objective: "absolute" })).toEqual([3, 103]);
    expect(fitAndPredict({ objective: "quantile", quantile: 0.7 })).toEqual([4, 104]);
    expect(fitAndPredict({ objective: "absolute", weights: [9, 1, 1, 1, 1, 1, 1, 1, 9, 1] })).toEqual([1, 104]);
  });

  it("achieves the requested quantile coverage on test rows", () => {
    const testData = generateDataset(4000, 2);
    const predictions = fitGbdtRegressor(x, y, { objective: "quantile", quantile: 0.8, maxLeaves: 6 }).predict(
      testData.x,
    );
    expect(Math.abs(computeMean(predictions.map((value, row) => +(testData.y[row] <= value))) - 0.8)).toBeLessThan(
      0.04,
    );
  });

  it("reports the absolute error as its loss", () => {
    const model = fitGbdtRegressor(x, y, { objective: "absolute", rounds: 10 });
    expect(model.history.trainingLoss[9]).toBeCloseTo(meanAbsoluteError(y, model.predict(x)), 10);
  });

  it("finds each group's rate from counts and exposures", () => {
    const table = { group: ["a", "a", "b", "b"], logExposure: [10, 30, 5, 15].map(Math.log) };
    const model = fitGbdtRegressor(table, [2, 10, 20, 30], {
      objective: "poisson",
      offset: "logExposure",
      rounds: 200,
    });
    expectClose(model.predict({ group: ["a", "b"], logExposure: [0, 0] }), [12 / 40, 50 / 20], 1e-6);
    expectShrinkfitError(() => fitGbdtRegressor(table, [1, -1, 0, 2], { objective: "poisson" }), "INVALID_INPUT", {
      rowIndex: 1,
    });
  });

  it("adds offset to the raw score", () => {
    const offset = x.map((row) => 3 * row[3]);
    const shiftedTargets = y.map((value, row) => value + offset[row]);
    const predictions = fitGbdtRegressor(x, shiftedTargets, { offset, rounds: 10 }).predict(x, {
      offset: y.map(() => 0),
    });
    expectClose(predictions, fitGbdtRegressor(x, y, { rounds: 10 }).predict(x), 1e-6);
    const classifier = fitGbdtClassifier(x, labels, { offset, rounds: 10 });
    const probabilities = classifier.predictDistribution(x, { offset }).column(1);
    expect(classifier.history.trainingLoss[9]).toBeCloseTo(logLoss(labels, probabilities), 6);
  });

  it("matches the built-in model with a custom squared error objective, including early stopping", () => {
    const center = computeMean(y);
    const centeredTargets = y.map((value) => value - center);
    const objective = (scores, targets) => {
      const gradient = scores.map((score, row) => score - targets[row]);
      return { gradient, hessian: scores.map(() => 1), loss: gradient.map((error) => error * error) };
    };
    const testData = generateDataset(300, 2);
    const options = { validation: { x: testData.x, y: testData.y.map((value) => value - center) }, maxLeaves: 4 };
    const [customModel, builtInModel] = [{ objective }, {}].map((overrides) =>
      fitGbdtRegressor(x, centeredTargets, { ...options, ...overrides }),
    );
    expect(customModel.rounds).toBe(builtInModel.rounds);
    expectClose(customModel.predict(x), builtInModel.predict(x), 1e-6);
  });

  it("reports invalid derivatives from a custom objective", () => {
    const ones = y.map(() => 1);
    const fitWithDerivatives = (result, options = { rounds: 2 }) =>
      fitGbdtRegressor(x, y, { objective: () => result, ...options });
    expectShrinkfitError(() => fitWithDerivatives({ gradient: [1], hessian: ones }), "INVALID_OPTION", "gradient");
    expectShrinkfitError(
      () => fitWithDerivatives({ gradient: ones, hessian: ones.with(7, -1) }),
      "INVALID_OPTION",
      "hessian[7]",
    );
    expectShrinkfitError(() => fitWithDerivatives({ gradient: ones, hessian: ones }, {}), "INVALID_OPTION", "loss");
  });
});

describe("the precision of gradients", () => {
  it("fits targets near 1 despite an outlier of 1e9", () => {
    const { uniform } = createGenerator(1);
    const x = Array.from({ length: 2000 }, (_, row) => [row === 77 ? 100 : Math.floor(20 * uniform())]);
    const y = x.map(([step], row) => (row === 77 ? 1e9 : 1 + step / 100));
    expectClose(fitGbdtRegressor(x, y, { rounds: 300, minLeafRows: 1 }).predict(x), y, 1e-4);
    // With the default minLeafRows, only the x value that must share a leaf with the outlier is fitted badly.
    const predictions = fitGbdtRegressor(x, y, { rounds: 300 }).predict(x);
    const isOutsideOutlierLeaf = (_, row) => x[row][0] < 19;
    expectClose(predictions.filter(isOutsideOutlierLeaf), y.filter(isOutsideOutlierLeaf), 1e-4);
  });

  it.each([2 ** -400, 2 ** 400])("scales predictions exactly when the target is scaled by %d", (scale) => {
    const { x, y } = generateDataset(300);
    const scaledTargets = y.map((value) => value * scale);
    const predictions = fitGbdtRegressor(x, scaledTargets, { rounds: 10 }).predict(x);
    expect(predictions.map((value) => value / scale)).toEqual(fitGbdtRegressor(x, y, { rounds: 10 }).predict(x));
  });

  it("stays finite on separable classes, and learns a rare one", () => {
    const x = Array.from({ length: 5000 }, (_, row) => [row < 25 ? -1 : row]);
    const y = x.map((_, row) => row < 25);
    const predictions = fitGbdtClassifier(x, y, { rounds: 200, learningRate: 1 }).predictProbability(x);
    expectClose(predictions, y.map(Number), 1e-3);
  });
});
