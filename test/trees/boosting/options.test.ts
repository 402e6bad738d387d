import { describe, expect, it } from "vitest";
import { fitGbdtClassifier, fitGbdtRegressor, logLoss, meanSquaredError, rocAuc } from "../../../src/index.ts";
import { expectClose, expectShrinkfitError } from "../../support/assertions.ts";
import { createGenerator } from "../../support/random.ts";
import { computeMean, generateDataset } from "./synthetic-data.ts";

const { x, y, labels } = generateDataset(1000);
const testData = generateDataset(1000, 2);
const fitTrees = (options) => fitGbdtRegressor(x, y, { rounds: 20, ...options }).state.ensemble.trees;
const countTreeRows = ({ leafCover }) => leafCover.reduce((sum, rowCount) => sum + rowCount);

describe("tree structure", () => {
  it("respects maxLeaves, minLeafRows and maxBins", () => {
    expect(fitTrees({ maxLeaves: 7 }).every(({ leafCover }) => leafCover.length === 7)).toBe(true);
    expect(Math.min(...fitTrees({ minLeafRows: 60 }).flatMap(({ leafCover }) => [...leafCover]))).toBe(60);
    const thresholds = fitTrees({ maxBins: 5 }).flatMap(({ threshold, feature }) => [
      ...threshold.filter((_, split) => !feature[split]),
    ]);
    expect(new Set(thresholds).size).toBe(4);
  });

  it("grows one leaf per row with maxLeaves above 256", () => {
    const grid = Array.from({ length: 600 }, (_, row) => [row % 25, Math.floor(row / 25)]);
    const model = fitGbdtRegressor(grid, y.slice(0, 600), {
      rounds: 1,
      learningRate: 1,
      maxLeaves: 600,
      minLeafRows: 1,
    });
    expectClose(model.predict(grid), y.slice(0, 600), 1e-6);
  });

  it("keeps predictions monotone in a constrained column for any values of the other columns", () => {
    const model = fitGbdtRegressor(x, y, { rounds: 50, monotone: { x1: 1, x3: -1 } });
    for (const [column, direction] of [
      [1, 1],
      [3, -1],
    ]) {
      for (const row of testData.x.slice(0, 30)) {
        const predictions = model.predict(Array.from({ length: 60 }, (_, step) => row.with(column, step / 10 - 3)));
        expect(predictions.every((value, step) => step === 0 || direction * (value - predictions[step - 1]) >= 0)).toBe(
          true,
        );
      }
    }
    expect(model.importance()[1]).toBeGreaterThan(0.05);
  });
});

describe("sampling", () => {
  it("resamples rows and columns for each tree, depending on seed", () => {
    const trees = fitTrees({ rowFraction: 0.4, columnFraction: 0.5 });
    expect(trees.every((tree) => countTreeRows(tree) === 400 && new Set(tree.feature).size <= 2)).toBe(true);
    expect(new Set(trees.flatMap(({ feature }) => [...feature])).size).toBe(4);
    expect(fitTrees({ rowFraction: 0.4, seed: 1 })).not.toEqual(fitTrees({ rowFraction: 0.4, seed: 2 }));
  });

  it("grows trees on 300 of 1,000 rows after the GOSS warm-up, and updates the scores of all rows", () => {
    const model = fitGbdtClassifier(x, labels, { rounds: 40, goss: { topRate: 0.2, otherRate: 0.1 } });
    expect(model.state.ensemble.trees.map(countTreeRows)).toEqual([...Array(10).fill(1000), ...Array(30).fill(300)]);
    expect(model.history.trainingLoss[39]).toBeCloseTo(logLoss(labels, model.predictProbability(x)), 6);
  });

  it("keeps the GOSS log loss within 2% of full sampling, bit-identical across thread counts", () => {
    const largeData = generateDataset(40_000);
    const [baseline, gossPredictions, threadedPredictions] = [
      {},
      { goss: {}, threads: 1 },
      { goss: {}, threads: 3 },
    ].map((options) =>
      fitGbdtClassifier(largeData.x, largeData.labels, { rounds: 40, ...options }).predictProbability(testData.x),
    );
    expect(logLoss(testData.labels, gossPredictions)).toBeLessThan(1.02 * logLoss(testData.labels, baseline));
    expect(threadedPredictions).toEqual(gossPredictions);
  });
});

describe("the number of rounds", () => {
  it("stops after patience rounds, truncates to the best round, and records metrics that match predictions", () => {
    const weights = testData.y.map((_, row) => row % 3);
    const model = fitGbdtClassifier(x, labels, {
      validation: { x: testData.x, y: testData.labels, weights },
      patience: 7,
    });
    const { trainingLoss, validationLoss, trainingAuc, validationAuc } = model.history;
    const bestRoundIndex = model.rounds - 1;
    expect(validationLoss).toHaveLength(model.rounds + 7);
    expect(validationLoss[bestRoundIndex]).toBe(Math.min(...validationLoss));
    const [trainingPredictions, validationPredictions] = [x, testData.x].map((rows) => model.predictProbability(rows));
    expectClose(
      [trainingLoss, validationLoss, trainingAuc, validationAuc].map((curve) => curve[bestRoundIndex]),
      [
        logLoss(labels, trainingPredictions),
        logLoss(testData.labels, validationPredictions, { weights }),
        rocAuc(labels, trainingPredictions),
        rocAuc(testData.labels, validationPredictions, { weights }),
      ],
      1e-6,
    );
    expect(validationPredictions).toEqual(
      fitGbdtClassifier(x, labels, { rounds: model.rounds, learningRate: 0.05, l2: 2 }).predictProbability(testData.x),
    );
  });

  it("holds out the validation fraction, and no rows when only rounds is set", () => {
    expect(countTreeRows(fitTrees({ validation: 0.25 })[0])).toBe(750);
    expect(fitTrees({}).map(countTreeRows)).toEqual(Array(20).fill(1000));
  });

  it("selects few rounds for noise and more for signal on 200 rows, and averages five fold models", () => {
    const [rows, { normal }] = [x.slice(0, 200), createGenerator(3)];
    const noiseModel = fitGbdtRegressor(rows, rows.map(normal));
    expect(computeMean(noiseModel.predict(testData.x).map((value) => value * value))).toBeLessThan(0.1);
    const model = fitGbdtRegressor(rows, y.slice(0, 200));
    expect(meanSquaredError(testData.means, model.predict(testData.x))).toBeLessThan(0.3);
    expect(model.state.foldModelCount).toBe(5);
  });

  it("stops early on noiseless data", () => {
    const binaryRows = x.slice(0, 200).map((_, row) => [row % 2]);
    for (const fit of [fitGbdtClassifier, fitGbdtRegressor]) {
      const model = fit(binaryRows, binaryRows.flat());
      expect(model.warnings).toEqual([]);
      expect(model.rounds).toBeLessThan(1000);
      expectClose(model.predict(binaryRows), binaryRows.flat(), 1e-3);
    }
  });

  it("does not overfit a class with one row", () => {
    const model = fitGbdtClassifier(
      x,
      x.map((_, row) => row === 5),
    );
    expect(model.predictProbability([x[5]])[0]).toBeLessThan(0.1);
  });

  it("learns an interaction of two columns without main effects", () => {
    const [rows, testRows] = [x, testData.x].map((rows) => rows.map((row) => row.slice(0, 2)));
    const [signs, testSigns] = [rows, testRows].map((rows) => rows.map(([first, second]) => +(first * second > 0)));
    expect(rocAuc(testSigns, fitGbdtClassifier(rows, signs).predictProbability(testRows))).toBeGreaterThan(0.98);
  });

  it("holds out whole groups, so that duplicated rows do not leak into validation", () => {
    const { normal } = createGenerator(4);
    const noise = Array.from({ length: 100 }, normal);
    const groups = x.map((_, row) => row % 100);
    const [rows, targets] = [x, noise].map((values) => groups.map((group) => values[group]));
    const fitRoundCount = (options) =>
      fitGbdtRegressor(rows, targets, { learningRate: 0.5, maxLeaves: 4, ...options }).rounds;
    expect(5 * fitRoundCount({ groups })).toBeLessThan(fitRoundCount({ groups: [...groups.keys()] }));
  });

  it("returns the completed rounds when onProgress returns false", () => {
    const model = fitGbdtRegressor(x, y, { rounds: 50, onProgress: ({ completed }) => completed < 6 });
    expect(model.predict(x)).toEqual(fitGbdtRegressor(x, y, { rounds: 6 }).predict(x));
  });
});

describe("input validation", () => {
  const threeClassLabels = y.map((_, row) => row % 3);
  it.each([
    [{ num_leaves: 7 }, "UNKNOWN_OPTION", "maxLeaves"],
    [{ goss: { topRate: 0.7, otherRate: 0.5 } }, "INVALID_OPTION", "topRate"],
    [{ goss: {}, rowFraction: 0.5 }, "INVALID_OPTION", "rowFraction"],
    [{ rounds: 5, patience: 2 }, "INVALID_OPTION", "patience"],
    [{ monotone: [1, 0] }, "INVALID_OPTION", "monotone"],
    [{ monotone: { x0: 2 } }, "INVALID_OPTION", { columnName: "x0", mentions: "monotone" }],
    [{ monotone: { x0: 1 }, categorical: [0] }, "INVALID_OPTION", { columnName: "x0", mentions: "monotone" }],
    [{ monotone: { x0: 1 } }, "INVALID_OPTION", "monotone"],
    [{ offset: y }, "INVALID_OPTION", "offset"],
    [{ categorical: [4] }, "INVALID_OPTION", "categorical"],
    [{ validation: { x } }, "INVALID_OPTION", "validation"],
  ])("reports the invalid value in options %#", (options, code, fields) => {
    expectShrinkfitError(() => fitGbdtClassifier(x, threeClassLabels, options), code, fields);
  });

  it("throws TOO_LARGE with the required size and a remedy when the fit exceeds kernel memory", () => {
    const classes = new Float64Array(300_000).map((_, row) => row % 1000);
    expectShrinkfitError(() => fitGbdtClassifier({ a: classes }, classes), "TOO_LARGE", "4.5 GiB");
    const values = new Float64Array(1_000_000).map((_, row) => Math.sin(row));
    const wideTable = Object.fromEntries(Array.from({ length: 3000 }, (_, column) => [`c${column}`, values]));
    expectShrinkfitError(() => fitGbdtRegressor(wideTable, values), "TOO_LARGE", "5.6 GiB");
  });
});
