import { describe, expect, it } from "vitest";
import { GbdtClassifier, GbdtRegressor, loadGbdt, Matrix, SparseMatrix } from "../../../src/index.ts";
import { matchSchema } from "../../../src/table/schema.ts";
import { scoreBatch } from "../../../src/trees/predict/batch.ts";
import { scoreInput } from "../../../src/trees/predict/index.ts";
import { getPackedTrees } from "../../../src/trees/predict/packed.ts";
import { traverseRows } from "../../../src/trees/predict/traversal.ts";
import { expectClose, expectShrinkfitError } from "../../support/assertions.ts";
import { computeReferenceScore, createRandomEnsemble } from "../random-ensemble.ts";

const commonState = { objective: "squared", history: {}, warnings: [] };
const createRegressor = (ensemble, overrides = {}) =>
  new GbdtRegressor({ ...commonState, link: "identity", ensemble, ...overrides });

describe("the scorers", () => {
  it.each([
    ["small trees", {}],
    ["stumps", { leafCount: 3 }],
    ["more thresholds than fit in a SIMD lane", { treeCount: 60, leafCount: 120 }],
    ["leaf counts around the SIMD scorer's limit", { treeCount: 12, leafCount: 257 }],
    ["codes up to the SIMD lane limit", { levelCount: 254 }],
    ["codes above the SIMD lane limit", { levelCount: 255, leafCount: 4, treeCount: 30 }],
    ["a tree for each class", { treeCount: 9, outputCount: 3 }],
    ["vector-valued leaves", { outputCount: 3, leafWidth: 3 }],
    ["deep trees with vector-valued leaves", { outputCount: 3, leafWidth: 3, leafCount: 600 }],
    ["no trees", { treeCount: 0 }],
  ])("are bit-identical to a reference traversal on %s", (_name, ensembleOptions) => {
    const { ensemble, createRecords } = createRandomEnsemble(1, ensembleOptions);
    const rows = createRecords(701);
    const outputIndices = [...ensemble.baseScores.keys()];
    const expected = Float64Array.from(
      outputIndices.flatMap((output) => rows.map((row) => computeReferenceScore(ensemble, row, output))),
    );
    const [packedEnsemble, features] = [getPackedTrees(ensemble), matchSchema(ensemble.schema, rows)];
    expect(traverseRows(packedEnsemble, features).data).toEqual(expected);
    for (const threadCount of [1, 3])
      expect(scoreBatch(packedEnsemble, ensemble.trees, features, threadCount).data).toEqual(expected);
    for (let row = 0; row < 50; row++) {
      expect([...scoreInput(ensemble, [rows[row]]).data]).toEqual(
        outputIndices.map((output) => expected[row + output * 701]),
      );
    }
  });

  it("agree over many panels, dense and sparse", () => {
    const { ensemble: textEnsemble, createRecords } = createRandomEnsemble(2);
    const ensemble = {
      ...textEnsemble,
      schema: { ...textEnsemble.schema, levels: textEnsemble.schema.names.map(() => null) },
      codedColumns: [...textEnsemble.codedColumns, { column: 3, values: Float64Array.of(0, 1, 2, 3, 4, 5, 6, 7, 8) }],
    };
    const baseRows = createRecords(1009).map((record, row) => Object.values({ ...record, text: row % 11 }));
    const denseMatrix = Matrix.fromRows(Array.from({ length: 140_001 }, (_, row) => baseRows[row % 1009]));
    const expected = traverseRows(getPackedTrees(ensemble), matchSchema(ensemble.schema, denseMatrix)).data;
    expectClose(expected.subarray(1009 * 137), expected.subarray(0, 140_001 - 1009 * 137), 0);
    for (const x of [denseMatrix, SparseMatrix.fromDense(denseMatrix)])
      expectClose(scoreInput(ensemble, x, 2).data, expected, 0);
  });

  it("throw the same errors for a single row as for a batch", () => {
    const { ensemble, createRecords } = createRandomEnsemble(3);
    const [{ a, ...otherFields }] = createRecords(1);
    expectShrinkfitError(() => scoreInput(ensemble, [otherFields]), "UNKNOWN_COLUMN", { columnName: "a" });
    expectShrinkfitError(() => scoreInput(ensemble, [{ ...otherFields, a: "1" }]), "INVALID_INPUT", {
      rowIndex: 0,
      columnName: "a",
    });
    expectShrinkfitError(() => scoreInput(ensemble, [[a]]), "SHAPE_MISMATCH", "1 columns");
  });
});

describe("contributions", () => {
  function computeShapleyValues(ensemble, record, output: number): number[] {
    const coalitionValues = Array.from({ length: 64 }, (_, subsetMask) =>
      computeReferenceScore(ensemble, record, output, (column) => ((subsetMask >> column) & 1) === 1),
    );
    // The probability that a given subset of each size is exactly a column's predecessors in a random permutation of 6.
    const shapleyWeights = [1 / 6, 1 / 30, 1 / 60, 1 / 60, 1 / 30, 1 / 6, 0];
    const countSetBits = (subsetMask: number) => subsetMask.toString(2).replaceAll("0", "").length;
    const values = ensemble.schema.names.map((_, column) =>
      coalitionValues.reduce(
        (sum, valueWithoutColumn, subsetMask) =>
          sum +
          shapleyWeights[countSetBits(subsetMask)] * (coalitionValues[subsetMask | (1 << column)] - valueWithoutColumn),
        0,
      ),
    );
    return [...values, coalitionValues[0]];
  }

  it.each([1, 2, 3])("match Shapley values computed by subset enumeration (seed %i)", (seed) => {
    const { ensemble, createRecords } = createRandomEnsemble(seed, {
      leafCount: 20 * seed,
      outputCount: 3,
      leafWidth: seed === 2 ? 3 : 1,
    });
    const model = new GbdtClassifier({ ...commonState, classes: ["p", "q", "r"], ensemble });
    const rows = createRecords(4);
    const contributions = model.contributions(rows, "r");
    for (const [row, record] of rows.entries())
      expectClose(contributions.row(row), computeShapleyValues(ensemble, record, 2), 1e-12);
    expectShrinkfitError(() => model.contributions(rows), "INVALID_INPUT", "label");
  });

  it("sum to the score, with an offset, empty leaves and either class", () => {
    const { ensemble, createTable } = createRandomEnsemble(4, { leafCount: 300 });
    for (const tree of ensemble.trees) tree.leafCover.fill(0, 0, 100);
    const model = new GbdtClassifier({ ...commonState, classes: [0, 1], ensemble, offset: true });
    const x = createTable(30);
    const options = { offset: Array.from({ length: 30 }, (_, row) => row / 10) };
    const sumContributions = (label) =>
      model
        .contributions(x, label, options)
        .toRows()
        .map((row) => row.reduce((sum, value) => sum + value));
    const scores = model.predictScores(x, options).data;
    expectClose(sumContributions(undefined), scores, 1e-12);
    expectClose(
      sumContributions(0),
      scores.map((score) => -score),
      1e-12,
    );
  });
});

describe("a boosted model", () => {
  it("attributes a level statistic's splits to its source column", () => {
    const { ensemble } = createRandomEnsemble(5);
    const features = ensemble.trees.flatMap((tree) => [...tree.feature]);
    const model = createRegressor(ensemble);
    expect(model.importance("splits")[3]).toBe(features.filter((feature) => feature === 3 || feature === 6).length);
    expect(model.importance().reduce((sum, fraction) => sum + fraction)).toBeCloseTo(1, 12);
  });

  it("round-trips infinite thresholds through JSON, and rejects a cycle", () => {
    const { ensemble, createTable } = createRandomEnsemble(6, { leafCount: 60 });
    const [model, x] = [createRegressor(ensemble, { link: "log" }), createTable(200)];
    const savedModel = JSON.parse(JSON.stringify(model));
    expect(JSON.stringify(savedModel)).toContain("Infinity");
    expect(loadGbdt(savedModel).predict(x)).toEqual(model.predictScores(x).data.map(Math.exp));
    savedModel.ensemble.trees[0].left[5] = 0;
    expectShrinkfitError(() => loadGbdt(savedModel), "INVALID_MODEL", "cycle");
  });
});
