import * as fc from "fast-check";
import { expect, it } from "vitest";
import { computeCrossProducts, mergeCrossProducts } from "../../src/linalg/cross-products.ts";
import { mergeLeaveOneOut } from "../../src/linalg/merge-cross-products.ts";
import { expectClose } from "../support/assertions.ts";
import { createGenerator } from "../support/random.ts";

function expectNaiveCrossProducts(actual, columns, weights, isRowSelected: (row: number) => boolean) {
  const rowIndices = [...weights.keys()].filter(isRowSelected);
  const computeWeightedSum = (getTerm) => rowIndices.reduce((total, row) => total + weights[row] * getTerm(row), 0);
  const means = columns.map((column) => computeWeightedSum((row) => column[row]) / computeWeightedSum(() => 1));
  const products = columns.flatMap((leftColumn, i) =>
    columns.map((rightColumn, j) =>
      computeWeightedSum((row) => (leftColumn[row] - means[i]) * (rightColumn[row] - means[j])),
    ),
  );
  expect(actual.rowCount).toBe(rowIndices.length);
  expectClose([actual.weight, ...actual.means], [computeWeightedSum(() => 1), ...means], 1e-12);
  expectClose(actual.products, products, 1e-10);
}

it("matches naive sums for each fold, for all folds merged, and for each leave-one-out merge", async () => {
  const sizeArbitraries = [
    fc.integer({ min: 5, max: 1500 }),
    fc.integer({ min: 1, max: 13 }),
    fc.integer({ min: 1, max: 5 }),
  ] as const;
  await fc.assert(
    fc.property(...sizeArbitraries, (rowCount, columnCount, foldCount) => {
      const { uniform, normal } = createGenerator(rowCount);
      const columns = Array.from({ length: columnCount }, () =>
        Float64Array.from({ length: rowCount }, () => 3 + normal()),
      );
      const weights = Float64Array.from({ length: rowCount }, () => 0.1 + uniform());
      const foldIds = Int32Array.from({ length: rowCount }, (_, row) =>
        row < foldCount ? row : Math.floor(uniform() * foldCount),
      );
      const foldCrossProducts = computeCrossProducts(columns, { weights, folds: { count: foldCount, ids: foldIds } });
      for (const [fold, crossProductSums] of foldCrossProducts.entries())
        expectNaiveCrossProducts(crossProductSums, columns, weights, (row) => foldIds[row] === fold);
      expectNaiveCrossProducts(mergeCrossProducts(foldCrossProducts), columns, weights, () => true);
      const complements = foldCount > 1 ? [...mergeLeaveOneOut(foldCrossProducts)] : [];
      for (const [fold, crossProductSums] of complements.entries())
        expectNaiveCrossProducts(crossProductSums, columns, weights, (row) => foldIds[row] !== fold);
      expect(computeCrossProducts(columns, { weights, folds: { count: foldCount, ids: foldIds }, threads: 3 })).toEqual(
        foldCrossProducts,
      );
    }),
  );
});

it("stays accurate under a large offset, and gives exact zeros for a constant column", () => {
  const rowCount = 3001;
  const [{ products }] = computeCrossProducts([
    Float64Array.from({ length: rowCount }, (_, row) => 1.7e12 + row),
    new Float64Array(rowCount).fill(0.1),
  ]);
  expectClose([products[0]], [(rowCount * (rowCount * rowCount - 1)) / 12], 1e-14);
  expect([...products.subarray(1)]).toEqual([0, 0, 0]);
});
