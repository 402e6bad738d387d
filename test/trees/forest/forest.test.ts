import { describe, expect, it } from "vitest";
import {
  accuracy,
  fitRandomForestClassifier,
  fitRandomForestRegressor,
  logLoss,
  Matrix,
  meanSquaredError,
  rocAuc,
  SparseMatrix,
} from "../../../src/index.ts";
import { expectClose, expectShrinkfitError } from "../../support/assertions.ts";
import { createGenerator } from "../../support/random.ts";

/** Twelve columns, of which the fourth and the tenth are informative. The noise variance is 1/4. */
function createDataset(rowCount: number, seed: number) {
  const { normal } = createGenerator(seed);
  const x = Array.from({ length: rowCount }, () => Array.from({ length: 12 }, normal));
  const y = x.map((row) => 2 * Number(row[3] > 0.3) + Number(row[9] > 0) + normal() / 2);
  return { x, y, labels: y.map((value) => Math.max(0, Math.min(2, Math.floor(value)))) };
}

// Above 1,000 rows, coarse histograms screen the features before the exact search.
describe.each([800, 3000])("a forest on %i rows", (rowCount) => {
  const [train, test] = [createDataset(rowCount, 1), createDataset(3000, 2)];

  it("approaches the noise variance in test and out-of-bag loss, and assigns importance to the informative columns", () => {
    const model = fitRandomForestRegressor(train.x, train.y, { trees: 40 });
    const error = meanSquaredError(test.y, model.predict(test.x));
    expect(error).toBeLessThan(0.3);
    expect(model.outOfBag.rows).toBe(rowCount);
    expect(Math.abs(model.outOfBag.loss - error)).toBeLessThan(0.04);
    expect(model.importance()[3] + model.importance()[9]).toBeGreaterThan(0.8);
  });

  it.each(["gini", "entropy"] as const)(
    "has out-of-bag accuracy close to test accuracy on three classes, with criterion %s",
    (criterion) => {
      const model = fitRandomForestClassifier(train.x, train.labels, { trees: 40, criterion });
      const score = accuracy(test.labels, model.predict(test.x));
      expect(score).toBeGreaterThan(0.66);
      expect(Math.abs(model.outOfBag.score - score)).toBeLessThan(0.04);
    },
  );

  it("splits on the only informative column, by value or by missingness", () => {
    for (const column of [0, 4, 7, 11]) {
      for (const classCount of [2, 5]) {
        const y = train.x.map((row) =>
          row[column] > 0.5 ? 0 : 1 + (Math.floor(1e6 * Math.abs(row[1])) % (classCount - 1)),
        );
        const xWithMissing = train.x.map((row) =>
          row.with(column, row[column] > 1 ? null : row[column] > 0.5 ? -9 : row[2]),
        );
        for (const x of [train.x, xWithMissing]) {
          const options = { trees: 2, maxDepth: 1, maxFeatures: "all", smoothing: 0 } as const;
          const model = fitRandomForestClassifier(x, y, options);
          expect(model.importance("splits")[column]).toBe(2);
          expect(
            rocAuc(
              y.map((label) => label === 0),
              model.predictProbability(x, 0),
            ),
          ).toBeGreaterThan(0.99);
        }
      }
    }
  });

  it("predicts the same for sparse input, and for any thread count", () => {
    const x = Matrix.fromRows(
      train.x.map((row) => row.map((value, column) => (column % 3 > 0 && value < 1.5 ? 0 : value))),
    );
    const options = { trees: 5, minLeafRows: 3, smoothing: 1 };
    const expected = fitRandomForestRegressor(x, train.y, { ...options, threads: 1 }).predict(x);
    expect(fitRandomForestRegressor(x, train.y, { ...options, threads: 3 }).predict(x)).toEqual(expected);
    expectClose(fitRandomForestRegressor(SparseMatrix.fromDense(x), train.y, options).predict(x), expected, 1e-12);
  });

  it("computes a single tree's out-of-bag loss from that tree's predictions", () => {
    // An unpruned tree reproduces the target of exactly its in-bag rows.
    const model = fitRandomForestRegressor(train.x, train.y, { trees: 1, smoothing: 0 });
    const errors = model
      .predict(train.x)
      .map((value, row) => (value - train.y[row]) ** 2)
      .filter((error) => error > 1e-20);
    expect(model.outOfBag.rows).toBe(errors.length);
    expect(errors.length / rowCount).toBeCloseTo(Math.exp(-1), 1);
    expectClose([model.outOfBag.loss], [errors.reduce((sum, error) => sum + error) / errors.length], 1e-12);
  });

  it("fits the remaining rows despite one outlier target of 1e9", () => {
    const model = fitRandomForestRegressor(train.x, train.y.with(0, 1e9), { trees: 10 });
    const errors = model.predict(test.x).map((value, row) => Math.abs(value - test.y[row]));
    expect(errors.sort()[2700]).toBeLessThan(1.1);
  });
});

describe("a forest", () => {
  it("fits two rows, and excludes rows that are never out of bag from outOfBag", () => {
    const model = fitRandomForestRegressor([[0], [1]], [0, 1]);
    const [firstPrediction, secondPrediction] = model.predict([[0], [1]]);
    expect(firstPrediction).toBeLessThan(secondPrediction);
    expect(model.outOfBag).toMatchObject({ rows: 2, loss: 1 });
    const singleRowModel = fitRandomForestRegressor([[0], [1], [2], [3]], [5, 6, 7, 8], { weights: [1, 0, 0, 0] });
    expect([singleRowModel.predict([[3]])[0], singleRowModel.outOfBag]).toEqual([5, undefined]);
  });

  it("learns y = x from 15 rows", () => {
    const y = [...Array(15).keys()];
    expect(meanSquaredError(y, fitRandomForestRegressor({ x: y }, y).predict({ x: y }))).toBeLessThan(0.3);
  });

  it("learns from a high-cardinality column, and does not overfit unique ids", () => {
    const { uniform } = createGenerator(3);
    const codes = Array.from({ length: 4000 }, () => Math.floor(200 * uniform()));
    const x = { site: codes.map((code) => `site ${code}`), id: codes.map((_, row) => `row ${row}`) };
    const [y, testLabels] = [0, 1].map(() => codes.map((code) => Number(uniform() < (code % 2 ? 0.8 : 0.2))));
    const model = fitRandomForestClassifier(x, y, { trees: 30 });
    // The entropy of 0.8 is 0.500.
    expect(logLoss(testLabels, model.predictProbability({ ...x, id: x.site }))).toBeLessThan(0.53);
    const randomLabels = codes.map(() => Number(uniform() < 0.5));
    expect(fitRandomForestClassifier(x, randomLabels, { trees: 30 }).outOfBag.loss).toBeGreaterThan(0.68);
  });

  it("samples by group, so that duplicate rows do not inflate the out-of-bag score", () => {
    const { normal } = createGenerator(4);
    const distinctRows = Array.from({ length: 100 }, () => [normal(), normal()]);
    const groups = Array.from({ length: 500 }, (_, row) => row % 100);
    const [x, y] = [groups.map((group) => [distinctRows[group][0]]), groups.map((group) => distinctRows[group][1])];
    expect(fitRandomForestRegressor(x, y, { groups: [...groups.keys()] }).outOfBag.score).toBeGreaterThan(0.9);
    expect(fitRandomForestRegressor(x, y).outOfBag.score).toBeLessThan(0.1);
    expect(fitRandomForestRegressor(x, y, { groups }).outOfBag.score).toBeLessThan(0.1);
  });

  it("has contributions that sum to each probability", () => {
    const { x, labels } = createDataset(300, 5);
    for (const y of [labels, labels.map(Math.sign)]) {
      const model = fitRandomForestClassifier(x, y, { trees: 5 });
      const sums = model
        .contributions(x, 0)
        .toRows()
        .map((row) => row.reduce((sum, value) => sum + value));
      expectClose(sums, model.predictProbability(x, 0), 1e-12);
    }
  });

  it("limits later trees if the pilot trees fit only noise, identically for any thread count", () => {
    const [{ x }, { y }] = [createDataset(1200, 8), createDataset(1200, 9)];
    const [singleThreadModel, multiThreadModel] = [1, 3].map((threads) =>
      fitRandomForestRegressor(x, y, { trees: 30, threads }),
    );
    expect(JSON.stringify(multiThreadModel)).toBe(JSON.stringify(singleThreadModel));
    expect(Math.abs(singleThreadModel.outOfBag.score)).toBeLessThan(0.02);
  });

  it("keeps the completed trees when onProgress returns false", () => {
    const { x, y } = createDataset(100, 6);
    const stoppedModel = fitRandomForestRegressor(x, y, { onProgress: ({ completed }) => completed < 7 });
    expect(stoppedModel.predict(x)).toEqual(fitRandomForestRegressor(x, y, { trees: 7 }).predict(x));
  });

  it("rejects invalid options and oversized models, and names the option", () => {
    const { x, y } = createDataset(2000, 7);
    expectShrinkfitError(() => fitRandomForestRegressor(x, y, { maxFeatures: 13 }), "INVALID_OPTION", "maxFeatures");
    expectShrinkfitError(
      () => fitRandomForestRegressor(x, y, { n_estimators: 5 } as never),
      "UNKNOWN_OPTION",
      '"trees"',
    );
    expectShrinkfitError(() => fitRandomForestRegressor(x, y, { trees: 100_000 }), "TOO_LARGE", "minLeafRows");
  });
});
