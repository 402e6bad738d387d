import { describe, expect, it } from "vitest";
import {
  fitGbdtClassifier,
  fitGbdtRegressor,
  loadModel,
  logLoss,
  meanSquaredError,
  rocAuc,
  SparseMatrix,
  Table,
} from "../../../src/index.ts";
import { expectClose, expectShrinkfitError } from "../../support/assertions.ts";
import { createGenerator } from "../../support/random.ts";
import { computeMean, generateDataset } from "./synthetic-data.ts";

const SINGLE_TREE_OPTIONS = { rounds: 1, learningRate: 1, minLeafRows: 1 };

function toSparse(rows: number[][]): SparseMatrix {
  const nonzeroColumns = rows.map((row) => [...row.keys()].filter((column) => row[column] !== 0));
  const rowStarts = [0];
  for (const { length } of nonzeroColumns) rowStarts.push(rowStarts.at(-1) + length);
  const values = nonzeroColumns.flatMap((columns, row) => columns.map((column) => rows[row][column]));
  return SparseMatrix.fromCsr({
    rows: rows.length,
    columns: rows[0].length,
    rowStarts,
    columnIndices: nonzeroColumns.flat(),
    values,
  });
}

describe("numeric columns", () => {
  it.each([
    [20250131, 20250132],
    [1 + 2 ** -52, 1 + 2 ** -51],
    [1e308, 1.7e308],
    [-Infinity, Infinity],
  ])("splits %d from %d", (lower, upper) => {
    const model = fitGbdtRegressor([[lower], [upper]], [0, 1], SINGLE_TREE_OPTIONS);
    expect([...loadModel(JSON.stringify(model)).predict([[lower], [upper]])]).toEqual([0, 1]);
  });

  it("gives the same fitted values after a shift and a rescaling", () => {
    const { x, y } = generateDataset(500);
    const transformedRows = x.map((row) => row.map((value) => 1e6 + 1000 * value));
    expect(fitGbdtRegressor(transformedRows, y, { rounds: 10 }).predict(transformedRows)).toEqual(
      fitGbdtRegressor(x, y, { rounds: 10 }).predict(x),
    );
  });

  it("learns from 15 rows by default, and warns when minLeafRows prevents every split", () => {
    const y = [...Array(15).keys()];
    const x = y.map((value) => [value]);
    expect(meanSquaredError(y, fitGbdtRegressor(x, y).predict(x))).toBeLessThan(1);
    expect(fitGbdtRegressor(x, y, { minLeafRows: 20 }).warnings.join()).toMatch(/minLeafRows \(20\)/);
  });
});

describe("missing values", () => {
  it.each([0, 1])("go to the child with the matching target (%i)", (missingTarget) => {
    const model = fitGbdtRegressor([[1], [2], [3], [4], [null]], [0, 0, 1, 1, missingTarget], {
      ...SINGLE_TREE_OPTIONS,
      maxLeaves: 2,
    });
    expectClose(model.predict([[Number.NaN], [1], [4]]), [missingTarget, 0, 1], 1e-6);
  });

  it("go to the larger child when training had none, and are not treated as zero", () => {
    const x = [[0], [1], [2], [3], [4]];
    expectClose(fitGbdtRegressor(x, [0, 0, 1, 1, 1], SINGLE_TREE_OPTIONS).predict([[null]]), [1], 1e-6);
    expectClose(fitGbdtRegressor(x, [0, 0, 0, 1, 1], SINGLE_TREE_OPTIONS).predict([[null]]), [0], 1e-6);
  });

  it("are split from non-missing values, through early stopping, saving and loading", () => {
    const { x, y } = generateDataset(400);
    const rowsWithMissing = x.map(([value], row) => [row % 2 ? null : value]);
    const targets = y.map((noise, row) => 10 * (row % 2) + noise / 10);
    const model = fitGbdtRegressor(rowsWithMissing, targets, { validation: 0.25, maxLeaves: 2 });
    const testRows = [[null], [1e300], [-1e300], ...rowsWithMissing];
    expect(model.rounds).toBeLessThan(model.history.validationLoss.length);
    expect(loadModel(JSON.stringify(model)).predict(testRows)).toEqual(model.predict(testRows));
    expectClose(model.predict(testRows.slice(0, 3)), [10, 0, 0], 0.5);
  });

  it("are rejected with the row index in labels and weights, including validation data", () => {
    const { x, y, labels } = generateDataset(50);
    const ones = y.map(() => 1);
    for (const [fit, target] of [
      [fitGbdtRegressor, y],
      [fitGbdtClassifier, labels],
    ]) {
      const [invalidTarget, weights] = [target, ones].map((values) => values.with(7, Number.NaN));
      expectShrinkfitError(() => fit(x, invalidTarget), "MISSING_VALUE", { rowIndex: 7, mentions: "of y" });
      expectShrinkfitError(() => fit(x, target, { weights }), "MISSING_VALUE", { rowIndex: 7, mentions: "weights" });
      expectShrinkfitError(() => fit(x, target, { validation: { x, y: invalidTarget } }), "MISSING_VALUE", {
        rowIndex: 7,
        mentions: "validation",
      });
      expectShrinkfitError(() => fit(x, target, { validation: { x, y: target, weights } }), "MISSING_VALUE", {
        rowIndex: 7,
        mentions: "weights",
      });
    }
    expectShrinkfitError(
      () => fitGbdtClassifier(x, labels, { validation: { x, y: labels.with(3, 2) } }),
      "INVALID_INPUT",
      { rowIndex: 3, mentions: "validation" },
    );
  });
});

describe("sparse columns and bundling", () => {
  it("gives identical models with and without bundling, for columns that overlap in 3 of 50,000 rows", () => {
    const { normal } = createGenerator(1);
    const x = Array.from({ length: 50_000 }, (_, row) => [
      row < 10_003 ? 1 + (row % 3) : 0,
      +(row >= 10_000 && row < 20_000),
    ]);
    const y = x.map(([first, second]) => first - second + 500 * first * second + normal());
    const [bundledModel, unbundledModel] = [true, false].map((bundle) =>
      fitGbdtRegressor(toSparse(x), y, { ...SINGLE_TREE_OPTIONS, bundle }),
    );
    expect(bundledModel.toJSON()).toEqual(unbundledModel.toJSON());
    expectClose(bundledModel.predict(x.slice(10_000, 10_003)), y.slice(10_000, 10_003), 1e-6);
  });

  it("gives identical models for bundled, unbundled, dense and threaded fits, with sampling and validation", () => {
    const { uniform, normal } = createGenerator(2);
    const drawRow = (): number[] => {
      const row = Array(150).fill(0);
      row[Math.floor(10 * uniform())] = 1;
      row[10 + Math.floor(130 * uniform() ** 3)] = Math.round(2 * normal());
      for (let column = 140; column < 150; column++)
        if (uniform() < (column - 139) ** 2 / 120) row[column] = uniform() < 0.1 ? Number.NaN : normal();
      return row;
    };
    const [x, validationX] = [3000, 500].map((length) => Array.from({ length }, drawRow));
    const [y, validationY] = [x, validationX].map((rows) =>
      rows.map((row) => row.reduce((sum, value, column) => sum + (value || 0) * Math.sin(column), normal())),
    );
    const fitModel = (rows, validationRows, overrides = {}) => {
      const options = {
        rounds: 25,
        minLeafRows: 3,
        columnFraction: 0.7,
        goss: {},
        validation: { x: validationRows, y: validationY },
      };
      return fitGbdtRegressor(rows, y, { ...options, ...overrides });
    };
    const model = fitModel(toSparse(x), toSparse(validationX));
    expect(model.history.validationLoss[model.rounds - 1]).toBeCloseTo(
      meanSquaredError(validationY, model.predict(validationX)),
      10,
    );
    for (const otherModel of [
      fitModel(toSparse(x), validationX, { bundle: false }),
      fitModel(x, toSparse(validationX), { threads: 3 }),
      fitModel(x, validationX),
    ])
      expect(JSON.stringify(otherModel)).toBe(JSON.stringify(model));
  });

  it("never densifies sparse input", () => {
    // Even at one byte per entry, the dense matrix would take 40 GB.
    const rowCount = 200_000;
    const columnIndices = new Int32Array(rowCount).map((_, row) => (row % 2 ? row : 0));
    const rowStarts = new Int32Array(rowCount + 1).map((_, row) => row);
    const x = SparseMatrix.fromCsr({
      rows: rowCount,
      columns: rowCount,
      rowStarts,
      columnIndices,
      values: new Float64Array(rowCount).fill(1),
    });
    const y = new Float64Array(rowCount).map((_, row) => row % 2);
    expect(meanSquaredError(y, fitGbdtRegressor(x, y, { rounds: 1, learningRate: 1 }).predict(x))).toBe(0);
  });
});

describe("categorical columns", () => {
  it("separates a subset of levels in one split, and matches columns and levels by name", () => {
    const table = { level: ["a", "b", "c", "d", "a", "c", "a"], other: [1, 1, 1, 1, 1, 1, 1] };
    const model = fitGbdtRegressor(table, [1, 0, 1, 0, 1, 1, 1], { ...SINGLE_TREE_OPTIONS, maxLeaves: 2 });
    expectClose(model.predict({ other: [1, 1, 1], level: ["d", "c", "b"] }), [0, 1, 0], 1e-6);
    expectClose(model.predict([{ other: 1, level: "d" }]), [0], 1e-6);
    expectClose(model.predict({ other: [1, 1], level: ["new", null] }), [1, 1], 1e-6);
  });

  it("routes an unseen level in the learned missing-value direction", () => {
    const model = fitGbdtRegressor({ level: ["a", "a", "a", "b", null] }, [0, 0, 0, 1, 5], SINGLE_TREE_OPTIONS);
    expectClose(model.predict({ level: ["new", null, "b"] }), [5, 5, 1], 1e-6);
  });

  function generateHighCardinalityData(rowCount: number, seed: number) {
    const { uniform } = createGenerator(seed);
    const codes = Array.from({ length: rowCount }, () => Math.floor(500 * uniform() ** 2));
    const probabilities = codes.map((code) => 0.5 + 0.35 * Math.sin(code * code));
    return {
      codes,
      probabilities,
      text: codes.map((code) => `id${code}`),
      y: probabilities.map((probability) => +(uniform() < probability)),
    };
  }
  const [train, test] = [generateHighCardinalityData(20_000, 1), generateHighCardinalityData(5000, 2)];

  it("approaches the Bayes log loss with hundreds of levels, as text or as codes", () => {
    const bayesLoss = logLoss(test.y, test.probabilities);
    const textPredictions = fitGbdtClassifier({ id: train.text }, train.y).predictProbability({ id: test.text });
    const codeModel = fitGbdtClassifier({ id: train.codes }, train.y, { categorical: ["id"] });
    expect(logLoss(test.y, textPredictions)).toBeLessThan(bayesLoss + 0.02);
    expect(codeModel.predictProbability({ id: test.codes })).toEqual(textPredictions);
  });

  it.each(["text", "codes"])("scores validation rows as at prediction time (%s)", (encoding) => {
    const [x, validationX] = [train[encoding].slice(0, 1500), test[encoding]].map((id) => ({ id }));
    const [y, validationY] = [train, test].map((dataset) =>
      dataset.y.map((label, row) => label + +(dataset.codes[row] % 3 === 0)),
    );
    const model = fitGbdtClassifier(x, y.slice(0, 1500), {
      categorical: [0],
      validation: { x: validationX, y: validationY },
      rounds: 15,
    });
    const distribution = model.predictDistribution(validationX);
    const loss = computeMean(validationY.map((label, row) => -Math.log(distribution.column(label)[row])));
    expect(model.history.validationLoss[model.rounds - 1]).toBeCloseTo(loss, 6);
    expect(loss).toBeLessThan(0.95);
  });

  it("does not depend on a table's level order", () => {
    const y = train.probabilities.map((probability, row) => probability + train.y[row] / 3);
    const reversedTable = Table.fromColumns({ id: [...train.text, "unused"].reverse() });
    const reorderedTable = reversedTable.take(train.y.map((_, row) => train.y.length - row));
    const [first, second] = [{ id: train.text }, reorderedTable].map((x) =>
      JSON.stringify(fitGbdtRegressor(x, y, { rounds: 3 })),
    );
    expect(second).toBe(first);
  });

  it.each([1, 4])("does not overfit random labels with %i rows per id", (rowsPerId) => {
    const { uniform } = createGenerator(3);
    const y = Array.from({ length: 8000 }, () => +(uniform() < 0.5));
    const x = { id: y.map((_, row) => `id${Math.floor(row / rowsPerId)}`) };
    const predictions = fitGbdtClassifier(x, y).predictProbability(x);
    expect(computeMean(predictions.map((probability) => Math.abs(probability - 0.5)))).toBeLessThan(0.02);
    if (rowsPerId === 1) expect(rocAuc(y, predictions)).toBe(0.5);
  });
});
