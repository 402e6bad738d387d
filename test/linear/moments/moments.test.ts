import { expect, test } from "vitest";
import { fitElasticNet } from "../../../src/entries/penalized.ts";
import { SparseMatrix } from "../../../src/linalg/sparse-matrix.ts";
import { accumulateMoments, mergeMoments } from "../../../src/linear/moments/index.ts";
import { readMoments } from "../../../src/stats/moments.ts";
import { Table } from "../../../src/table/table.ts";
import { expectClose, expectShrinkfitError } from "../../support/assertions.ts";
import { computeMomentsDifference, generateAdRows } from "./support.ts";

const options = { weights: "w", folds: "fold" };
// With text columns a fit on rows uses the sparse solver, which converges to a different point within the tolerance.
const tightTolerance = { tolerance: 1e-9 };

test("moments are the weighted means and centered cross-products", () => {
  const moments = accumulateMoments({ size: [1, 3, 9], kind: ["b", "a", "c"] }, [2, 10, 9], { weights: [3, 1, 0] });
  expect(moments).toMatchObject({ kind: "moments", names: ["size", "kind"], levels: [null, ["a", "b"]], target: null });
  const [{ means, products, ...counts }] = moments.folds;
  expect(counts).toEqual({ id: null, rows: 2, weight: 4, logWeight: Math.log(3) });
  expectClose(means, [1.5, 0.25, 0.75, 4], 1e-15);
  expectClose(products, [3, 1.5, 0.75, -1.5, -0.75, 0.75, 12, 6, -6, 48], 1e-15);
  expectClose(readMoments(moments, "drop first").folds[0].products, [3, -1.5, 12, -1.5, 0.75, -6, 12, -6, 48], 1e-15);
  expect(JSON.parse(JSON.stringify(moments))).toEqual(moments);
});

test.each([
  [0, 1e-12],
  [1e9, 1e-6],
])(
  "merged shards offset by %d, with different column orders and levels, fit like the full table",
  (offset, tolerance) => {
    const table = Table.fromRecords(generateAdRows(600, { offset }));
    const shards = [
      table.slice(0, 30),
      table.slice(0, 0),
      table.slice(30, 32),
      table.slice(32).select([...table.names].reverse()),
    ];
    const mergedMoments = mergeMoments(
      shards.map((shard) => JSON.parse(JSON.stringify(accumulateMoments(shard, "cpm", options)))),
    );
    expect(computeMomentsDifference(mergedMoments, accumulateMoments(table, "cpm", options))).toBeLessThan(tolerance);
    const [rowModel, momentsModel] = [
      fitElasticNet(table, "cpm", { ...options, ...tightTolerance }),
      fitElasticNet(mergedMoments, tightTolerance),
    ];
    expect(momentsModel.featureNames).toEqual(rowModel.featureNames);
    expectClose(momentsModel.coefficients, rowModel.coefficients, Math.max(tolerance, 1e-8));
    expectClose(momentsModel.cv.mean, rowModel.cv.mean, Math.max(tolerance, 1e-8));
  },
);

test("a fold count assigns rows as an estimator does, even with fewer rows than folds", () => {
  const table = Table.fromRecords(generateAdRows(200)).drop(["w", "fold", "placement", "select"]);
  const moments = accumulateMoments(table, "cpm", { folds: 5, seed: 2 });
  expectClose(fitElasticNet(moments).cv.mean, fitElasticNet(table, "cpm", { folds: 5, seed: 2 }).cv.mean, 1e-8);
  const mergedMoments = mergeMoments([moments, accumulateMoments(table.slice(0, 2), "cpm", { folds: 5 })]);
  expect(mergedMoments.folds.map(({ rows: rowCount }) => rowCount)).toEqual([41, 41, 40, 40, 40]);
});

test("rows with missing values are rejected, or dropped and counted", () => {
  const table = Table.fromRecords(generateAdRows(200, { hasMissingValues: true }));
  expectShrinkfitError(() => accumulateMoments(table, "cpm", options), "MISSING_VALUE", {
    rowIndex: 3,
    columnName: "placement",
  });
  const completeRows = table.dropMissing();
  const expected = { ...accumulateMoments(completeRows, "cpm", options), droppedRows: 200 - completeRows.rows };
  expect(accumulateMoments(table, "cpm", { ...options, missing: "drop" })).toEqual(expected);
  expectShrinkfitError(() => fitElasticNet(accumulateMoments([[null]], [1], { missing: "drop" })), "TOO_FEW_ROWS");
});

test("a sparse matrix densified in blocks has the moments of its dense equivalent", () => {
  const [rowCount, columnCount] = [28_500, 300];
  const rowStarts = Int32Array.from({ length: rowCount + 1 }, (_, row) => row);
  const values = Float64Array.from({ length: rowCount }, (_, row) => Math.sin(row + 1));
  const sparseMatrix = SparseMatrix.fromCsr({
    rows: rowCount,
    columns: columnCount,
    rowStarts,
    columnIndices: rowStarts.slice(1).map((row) => row % columnCount),
    values,
  });
  const momentsOptions = {
    folds: rowStarts.slice(1).map((row) => Number(row > 28_000)),
    weights: values.map(Math.abs),
  };
  expect(
    computeMomentsDifference(
      accumulateMoments(sparseMatrix, values, momentsOptions),
      accumulateMoments(sparseMatrix.toDense(), values, momentsOptions),
    ),
  ).toBeLessThan(1e-12);
});

test("rejects incompatible partitions, invalid moments and oversized moments", () => {
  const createMoments = (columns, momentsOptions) =>
    accumulateMoments({ y: [1, 2], z: [0, 3], ...columns }, "y", momentsOptions);
  const baseMoments = createMoments({ a: [1, 4] });
  expectShrinkfitError(() => mergeMoments([baseMoments, createMoments({ b: [1, 4] })]), "SHAPE_MISMATCH", '"b", "a"');
  expectShrinkfitError(() => mergeMoments([baseMoments, createMoments({ a: ["1", "4"] })]), "SHAPE_MISMATCH", '"a"');
  expectShrinkfitError(
    () => mergeMoments([baseMoments, createMoments({ a: [1, 4] }, { folds: 2 })]),
    "SHAPE_MISMATCH",
    "folds",
  );
  expectShrinkfitError(
    () => mergeMoments([baseMoments, { ...baseMoments, target: "other" }]),
    "SHAPE_MISMATCH",
    "target",
  );
  expectShrinkfitError(() => mergeMoments([JSON.stringify(baseMoments)]), "INVALID_INPUT", "JSON.parse");
  const invalidFoldFields = [
    { rows: 0 },
    { weight: -1 },
    { means: [1] },
    { products: [1, 9, 1, 0, 0, 1] },
    { products: [-1, 0, 1, 0, 0, 1] },
  ];
  const invalidFields = [
    { names: ["a", "a"] },
    { levels: [["b", "a"], null] },
    { folds: [null] },
    ...invalidFoldFields.map((overrides) => ({ folds: [{ ...baseMoments.folds[0], ...overrides }] })),
  ];
  for (const overrides of invalidFields)
    expectShrinkfitError(
      () => readMoments({ ...baseMoments, ...overrides }, "all levels"),
      "INVALID_INPUT",
      "moments.",
    );
  const id = Array.from({ length: 20_000 }, (_, row) => `k${row}`);
  expectShrinkfitError(() => accumulateMoments({ id }, new Float64Array(20_000)), "TOO_LARGE", "hashEncoder");
});
