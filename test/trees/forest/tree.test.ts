import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import {
  fitDecisionTreeClassifier,
  fitDecisionTreeRegressor,
  loadModel,
  logLoss,
  Matrix,
  SparseMatrix,
} from "../../../src/index.ts";
import { expectClose } from "../../support/assertions.ts";
import { createGenerator } from "../../support/random.ts";
import reference from "./fixtures/scikit-learn.json";

/** The total squared error after splitting the rows by `shouldGoLeft`, with each child predicting its mean. */
function computeSplitError(y: number[], shouldGoLeft: (row: number) => boolean): number {
  const computeSquaredError = (targets: number[]) => {
    const mean = targets.reduce((sum, value) => sum + value, 0) / targets.length;
    return targets.reduce((sum, value) => sum + (value - mean) ** 2, 0);
  };
  return (
    computeSquaredError(y.filter((_, row) => shouldGoLeft(row))) +
    computeSquaredError(y.filter((_, row) => !shouldGoLeft(row)))
  );
}

function computeStumpError(x, y: number[]): number {
  const predicted = fitDecisionTreeRegressor(x, y, { maxDepth: 1 }).predict(x);
  return y.reduce((sum, value, row) => sum + (value - predicted[row]) ** 2, 0);
}

describe("a decision tree", () => {
  it.each(reference.cases)(
    "matches scikit-learn for target $target and criterion $criterion",
    ({ target, criterion, predicted, importance }) => {
      const options = { maxDepth: 5, minLeafRows: 8, weights: reference.weights, criterion } as never;
      const fitTree = target === "numbers" ? fitDecisionTreeRegressor : fitDecisionTreeClassifier;
      const model = fitTree(reference.x, reference.targets[target], options);
      expectClose(
        "classes" in model ? model.predictDistribution(reference.test).data : model.predict(reference.test),
        predicted,
        1e-12,
      );
      expectClose(model.importance(), importance, 1e-9);
    },
  );

  it("finds the optimal threshold and missing-value direction, for dense and sparse input", async () => {
    const property = fc.property(
      fc.nat(),
      fc.integer({ min: 2, max: 400 }),
      fc.constantFrom(0, 0.93),
      (seed, rowCount, zeroFraction) => {
        const { uniform, normal } = createGenerator(seed);
        const drawValue = () =>
          uniform() < zeroFraction ? 0 : uniform() < 0.2 ? Number.NaN : Math.round(normal() * 30);
        const values = Array.from({ length: rowCount }, drawValue);
        const y = values.map(normal);
        const errors = [...values, -Infinity].flatMap((threshold) =>
          [true, false].map((isMissingLeft) =>
            computeSplitError(y, (row) => (Number.isNaN(values[row]) ? isMissingLeft : values[row] <= threshold)),
          ),
        );
        const x = Matrix.fromRows(values.map((value) => [value]));
        const minError = Math.min(...errors);
        expectClose(
          [computeStumpError(x, y), computeStumpError(SparseMatrix.fromDense(x), y)],
          [minError, minError],
          1e-9,
        );
      },
    );
    await fc.assert(property);
  });

  it("finds the optimal subset of levels", async () => {
    const property = fc.property(fc.nat(), (seed) => {
      const { uniform, normal } = createGenerator(seed);
      const codes = Array.from({ length: 60 }, () => Math.floor(7 * uniform()));
      const y = codes.map(normal);
      const errors = Array.from({ length: 64 }, (_, levelMask) =>
        computeSplitError(y, (row) => ((levelMask >> codes[row]) & 1) === 1),
      );
      const x = { level: codes.map((code) => (code === 3 ? null : `level ${code}`)) };
      expectClose([computeStumpError(x, y)], [Math.min(...errors)], 1e-9);
    });
    await fc.assert(property);
  });

  it("separates many classes, and computes importance from each split's Gini impurity decrease", () => {
    // The first split separates classes 0 and 7 from class 3, a decrease of 3; the second separates those two, of 2.
    const [x, y] = [{ first: [0, 0, 0, 0, 1, 1, 1, 1], second: [0, 0, 1, 1, 0, 0, 1, 1] }, [0, 0, 7, 7, 3, 3, 3, 3]];
    expectClose(fitDecisionTreeClassifier(x, y).importance(), [3 / 5, 2 / 5], 1e-15);
    const rows = Array.from({ length: 500 }, (_, row) => [row, (row * 7) % 50]);
    const labels = rows.map((_, row) => (row * 13) % 50);
    expect(fitDecisionTreeClassifier(rows, labels, { smoothing: 0 }).predict(rows)).toEqual(labels);
  });

  it("distinguishes all of 32 levels", () => {
    const y = Array.from({ length: 32 }, (_, code) => (code * 11) % 32);
    const x = { level: y.map((_, code) => `level ${code}`) };
    expect([...fitDecisionTreeRegressor(x, y, { smoothing: 0 }).predict(x)]).toEqual(y);
  });

  it.each([
    [20250131, 20250132],
    [1 + 2 ** -52, 1 + 2 ** -51],
    [1e308, 1.7e308],
    [-Infinity, Infinity],
    [1, null],
  ])("separates %d from %d, before and after serialization", (lowerValue, upperValue) => {
    const x = [[lowerValue], [upperValue]];
    const model = fitDecisionTreeRegressor(x, [3, 5]);
    for (const fittedModel of [model, loadModel(JSON.stringify(model))])
      expect([...fittedModel.predict(x)]).toEqual([3, 5]);
  });

  it("sends missing values and unseen levels to the larger child if training had none", () => {
    for (const [y, expected] of [
      [[0, 0, 0, 1], 0],
      [[0, 1, 1, 1], 1],
    ] as const) {
      expect(fitDecisionTreeRegressor([[1], [2], [3], [4]], y).predict([[null]])[0]).toBe(expected);
      const model = fitDecisionTreeRegressor({ level: y.map((value) => "ba"[value]) }, y);
      expect([...model.predict({ level: ["a", "unseen", null, "b"] })]).toEqual([1, expected, expected, 0]);
    }
  });

  it("learns XOR, where the first split has zero gain", () => {
    const x = Array.from({ length: 200 }, (_, row) => [row & 1, (row >> 1) & 1]);
    const y = x.map(([first, second]) => first !== second);
    expect([...fitDecisionTreeClassifier(x, y).predict(x)]).toEqual(y);
  });

  it("shrinks each node toward its parent with a prior weight of `smoothing` rows", () => {
    const model = fitDecisionTreeRegressor([[0], [0], [0], [1]], [0, 0, 0, 8], { smoothing: 1 });
    expectClose(model.predict([[0], [1]]), [(0 + 2) / 4, (8 + 2) / 2], 1e-15);
  });

  it("is not overconfident on random labels by default", () => {
    const { uniform } = createGenerator(1);
    const x = Array.from({ length: 1000 }, () => [uniform(), uniform()]);
    const [y, testLabels] = [0, 1].map(() => x.map(() => Number(uniform() < 0.5)));
    expect(logLoss(testLabels, fitDecisionTreeClassifier(x, y).predictProbability(x))).toBeLessThan(0.71);
  });

  it("warns with the name of the option that prevented splitting", () => {
    const x = [[1], [2], [3], [4]];
    expect(fitDecisionTreeRegressor(x, [1, 2, 3, 4], { minLeafRows: 3 }).warnings[0]).toMatch(/minLeafRows/);
    expect(fitDecisionTreeRegressor(x, [1, 2, 3, 4], { smoothing: 9 }).warnings[0]).toMatch(/smoothing/);
  });

  it("prints its split conditions", () => {
    const x = { size: [1, 2, 3, 4, 1, 2], placement: ["feed", "feed", "feed", "feed", "story", "story"] };
    const text = String(fitDecisionTreeRegressor(x, [0, 0, 1, 1, 9, 9]));
    expect(text).toMatch(/placement not in feed +2 +9/);
    expect(text).toMatch(/size ≤ 2.5/);
  });
});
