import { describe, expect, it } from "vitest";
import {
  createCalibratedEstimator,
  fitGbdtClassifier,
  fitLinearRegression,
  fitLogisticRegression,
  loadCalibratedModel,
  loadGbdt,
  Matrix,
} from "../../src/index.ts";
import { expectClose, expectShrinkfitError } from "../support/assertions.ts";
import fixture from "./fixtures/scikit-learn.json" with { type: "json" };

const { x, newX, targets, folds, weights } = fixture;
const fitLogistic = (features, labels, options) =>
  fitLogisticRegression(features, labels, { weights: options.weights });

describe("createCalibratedEstimator", () => {
  it.each(fixture.calibration)("matches scikit-learn: $method, $target, weighted $isWeighted", (testCase) => {
    const fit = createCalibratedEstimator(fitLogistic, { method: testCase.method as "isotonic" });
    const model = fit(x, targets[testCase.target], { folds, weights: testCase.isWeighted ? weights : undefined });
    expectClose(model.predictDistribution(newX).data, Matrix.fromRows(testCase.expected).data, 1e-5);
  });

  it.each(["isotonic", "sigmoid"] as const)("predicts the overall rate from constant features: %s", (method) => {
    const [features, successes, trialCounts] = [{ a: [1, 1, 1] }, [100, 200, 300], [2000, 2000, 2000]];
    const model = createCalibratedEstimator(fitLogisticRegression, { method })(features, successes, { trialCounts });
    expectClose(model.predictProbability({ a: [1] }), [0.1], 0.01);
  });

  it("loads with the wrapped family's loader", () => {
    const model = createCalibratedEstimator(fitGbdtClassifier)(x, targets.multiclass, { rounds: 5 });
    const loaded = loadCalibratedModel(JSON.stringify(model), loadGbdt);
    expect(loaded.predictDistribution(newX)).toEqual(model.predictDistribution(newX));
    expectShrinkfitError(() => loadCalibratedModel({ ...model.toJSON(), maps: [] }, loadGbdt), "INVALID_MODEL");
  });

  it("rejects a regressor and an unknown method", () => {
    expectShrinkfitError(() => createCalibratedEstimator(fitLinearRegression)(x, weights), "INVALID_INPUT");
    expectShrinkfitError(() => createCalibratedEstimator(fitLogistic, { method: "beta" as never }), "INVALID_OPTION");
  });
});
