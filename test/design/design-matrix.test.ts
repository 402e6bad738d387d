import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import type { DesignBlock } from "../../src/design/blocks.ts";
import { computeCenter, sampleCenteringRows } from "../../src/design/centering.ts";
import { toDenseColumns, toSparseMatrix } from "../../src/design/column-storage.ts";
import { computeDesignCrossProducts } from "../../src/design/cross-products.ts";
import { DesignMatrix } from "../../src/design/design-matrix.ts";
import { LoadedDesign } from "../../src/design/loaded-design.ts";
import { SparseMatrix } from "../../src/linalg/sparse-matrix.ts";
import { openWorkspace } from "../../src/runtime/workspace.ts";
import { expectClose, expectRelativelyClose } from "../support/assertions.ts";
import { createGenerator } from "../support/random.ts";

function createSparseBlock(columns: Float64Array[]): DesignBlock {
  const rowIndices = columns.map((column) => [...column.keys()].filter((row) => column[row] !== 0));
  const columnStarts = [0];
  for (const { length } of rowIndices) columnStarts.push(columnStarts[columnStarts.length - 1] + length);
  const values = columns.flatMap((column) => [...column].filter((value) => value !== 0));
  const shape = { rows: columns[0].length, columns: columns.length };
  return {
    kind: "sparse",
    matrix: SparseMatrix.fromCsc({ ...shape, columnStarts, rowIndices: rowIndices.flat(), values }),
  };
}

/** A random design matrix with blocks of the given kinds, and its columns expanded independently of the library. */
function createProblem(rowCount: number, kinds: readonly DesignBlock["kind"][]) {
  const { uniform, normal } = createGenerator(rowCount);
  const createColumn = (getValue: (row: number) => number) => new Float64Array(rowCount).map((_, row) => getValue(row));
  const columns: Float64Array[] = [];
  const blocks = kinds.map((kind, index): DesignBlock => {
    if (kind === "dense") {
      columns.push(createColumn(() => 3 + normal()));
      return { kind, values: columns[columns.length - 1] };
    }
    if (kind === "sparse") {
      columns.push(...[0.1, 0.8, 0.25].map((density) => createColumn(() => (uniform() < density ? 2 + normal() : 0))));
      return createSparseBlock(columns.slice(-3));
    }
    const [levelCount, firstCode] = [1 + Math.floor(6 * uniform()), index % 2];
    const codes = Int32Array.from(createColumn(() => levelCount * uniform() ** 3));
    for (let code = firstCode; code < levelCount; code++) columns.push(createColumn((row) => +(codes[row] === code)));
    return { kind, codes, firstCode, columnCount: levelCount - firstCode };
  });
  return { design: new DesignMatrix(rowCount, blocks), columns, weights: createColumn(() => 0.1 + uniform()), uniform };
}

function computeNaiveGram(columns: Float64Array[], weights: Float64Array): number[] {
  return columns.flatMap((left) =>
    columns.map((right) => weights.reduce((sum, weight, row) => sum + weight * left[row] * right[row], 0)),
  );
}

function computeNaiveMoments(columns: Float64Array[], weights: Float64Array) {
  const weight = weights.reduce((sum, rowWeight) => sum + rowWeight, 0);
  const means = columns.map((column) => column.reduce((sum, value, row) => sum + weights[row] * value, 0) / weight);
  const centered = columns.map((column, index) => column.map((value) => value - means[index]));
  return { weight, means, products: computeNaiveGram(centered, weights) };
}

const problems = fc
  .tuple(
    fc.integer({ min: 4, max: 1500 }),
    fc.array(fc.constantFrom("dense", "sparse", "categorical"), { minLength: 1, maxLength: 8 }),
  )
  .map(([rowCount, kinds]) => createProblem(rowCount, kinds));

it("expands to the same dense and sparse columns", () =>
  fc.assert(
    fc.property(problems, ({ design, columns }) => {
      expectClose(
        toDenseColumns(design).flatMap((column) => [...column]),
        columns.flatMap((column) => [...column]),
        0,
      );
      expectClose(
        toSparseMatrix(design).toDense().data,
        columns.flatMap((column) => [...column]),
        0,
      );
    }),
    { numRuns: 20 },
  ));

it("multiplies the centered columns by a vector", () =>
  fc.assert(
    fc.property(problems, ({ design, columns, weights, uniform }) => {
      const [coefficients, means] = [0, 1].map(() => Float64Array.from(columns, uniform));
      const expected = weights.map((_, row) =>
        columns.reduce((sum, column, index) => sum + coefficients[index] * (column[row] - means[index]), 0),
      );
      expectClose(design.multiplyVector(coefficients, means), expected, 1e-12);
    }),
    { numRuns: 20 },
  ));

it("computes the Gram matrix of a loaded design, with weights of either sign", () =>
  fc.assert(
    fc.property(problems, ({ design, columns, weights }) => {
      using workspace = openWorkspace();
      const loaded = new LoadedDesign(workspace, design, weights);
      const centered = columns.map((column, index) => column.map((value) => value - loaded.centers[index]));
      const signedWeights = weights.map((weight) => weight - 0.3);
      const paddedWeights = workspace.allocateFloat64(loaded.paddedRowCount);
      paddedWeights.set(signedWeights);
      const expectedGram = computeNaiveGram([weights.map(() => 1), ...centered], signedWeights);
      expectClose(loaded.computeGram(paddedWeights).data, expectedGram, 1e-10);
    }),
    { numRuns: 40 },
  ));

describe("computeDesignCrossProducts", () => {
  function expectNaiveFolds({ design, columns, weights, uniform }: ReturnType<typeof createProblem>, count: number) {
    const ids = Int32Array.from(weights, (_, row) => (row < count ? row : uniform() * count));
    const options = { weights, folds: { count, ids } };
    const folds = computeDesignCrossProducts(design, { ...options, threads: 1 });
    for (const [fold, actual] of folds.entries()) {
      const expected = computeNaiveMoments(
        columns,
        weights.map((weight, row) => (ids[row] === fold ? weight : 0)),
      );
      expect(actual.rowCount).toBe(ids.filter((id) => id === fold).length);
      expectClose([actual.weight, ...actual.means], [expected.weight, ...expected.means], 1e-11);
      expectClose(actual.products, expected.products, 1e-10);
    }
    expect(computeDesignCrossProducts(design, { ...options, threads: 3 })).toEqual(folds);
  }

  it("agrees with naive sums for each fold, on any thread count", () =>
    fc.assert(fc.property(problems, fc.integer({ min: 1, max: 4 }), expectNaiveFolds), { numRuns: 40 }));

  it("agrees with naive sums over several panels, and over several tasks per partial matrix", () => {
    expectNaiveFolds(createProblem(120_001, ["categorical", "sparse", "categorical"]), 2);
    expectNaiveFolds(createProblem(301, ["categorical", ...Array(140).fill("dense")]), 1);
  });

  it("gives exact zeros for columns that are constant within a fold", () => {
    const { weights } = createProblem(1000, []);
    const ids = Int32Array.from(weights, (_, row) => +(row >= 100));
    const design = new DesignMatrix(1000, [
      { kind: "dense", values: Float64Array.from(ids, (id) => 0.1 + 1e9 * id) },
      createSparseBlock([Float64Array.from(ids, (id) => (id === 0 ? 0.7 : 0))]),
      { kind: "categorical", codes: ids, firstCode: 0, columnCount: 2 },
    ]);
    for (const { products } of computeDesignCrossProducts(design, { weights, folds: { count: 2, ids } }))
      expect([...products.map(Math.abs)]).toEqual(Array(16).fill(0));
  });

  it("keeps the variance of a level, a large number and a sparse entry in a row with nearly all the weight", () => {
    const weights = Float64Array.of(1, 1, 1, 1e12, 1, 1);
    const codes = Int32Array.from(weights, (weight) => +(weight > 1));
    const design = new DesignMatrix(6, [
      { kind: "categorical", codes, firstCode: 1, columnCount: 1 },
      { kind: "dense", values: Float64Array.from(codes, (code) => 1.7e12 + code) },
      createSparseBlock([Float64Array.from(codes)]),
    ]);
    const [{ products }] = computeDesignCrossProducts(design, { weights });
    expectRelativelyClose(products, Array(9).fill((5 * 1e12) / (5 + 1e12)), 1e-14);
  });
});

it("centers on the majority value despite outliers and periodic rows", () => {
  const rowCount = 127 * 2000;
  const values = new Float64Array(rowCount).map((_, row) => (row % 5 === 0 ? 1e300 : 0.1));
  expect(computeCenter(values, sampleCenteringRows(rowCount))).toBe(0.1);
});
