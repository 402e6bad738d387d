import * as fc from "fast-check";
import { expect, it } from "vitest";
import { Matrix, SparseMatrix } from "../../src/index.ts";
import { expectShrinkfitError } from "../support/assertions.ts";

it("stores a matrix column-major, with NaN for missing values, and wraps data without copying", () => {
  const matrix = Matrix.fromRows([
    [1, 2, null],
    [4, 5, 6],
  ]);
  expect([...matrix.data]).toEqual([1, 4, 2, 5, Number.NaN, 6]);
  expect(Matrix.fromColumnMajor(matrix.data, 3, 2).data).toBe(matrix.data);
  expect(String(Matrix.zeros(30, 2))).toMatch(/30 rows × 2 columns[\s\S]*Showing 10 rows/);
});

it("rejects invalid Matrix input", () => {
  expectShrinkfitError(() => Matrix.fromRows([[1, 2], [3]]), "SHAPE_MISMATCH", { rowIndex: 1 });
  expectShrinkfitError(() => Matrix.fromRows([[1, "2"]]), "INVALID_INPUT", { rowIndex: 0, mentions: "column 1" });
  expectShrinkfitError(() => Matrix.fromColumnMajor(new Float64Array(5), 2, 3), "SHAPE_MISMATCH", "5 values");
  expectShrinkfitError(() => Matrix.fromColumnMajor([1, 2], 2, 1), "INVALID_INPUT", "Float64Array");
});

function compressSlices(slices: number[][]) {
  const entries = slices.map((slice) => [...slice.entries()].filter(([, value]) => value !== 0).reverse());
  let entryCount = 0;
  const starts = [0, ...entries.map((slice) => (entryCount += slice.length))];
  return { starts, indices: entries.flat().map(([index]) => index), values: entries.flat().map(([, value]) => value) };
}

it("reads CSR and CSC input with unsorted indices", async () => {
  const rowArbitrary = fc.array(fc.constantFrom(0, 0, 1, -2.5), { minLength: 4, maxLength: 4 });
  await fc.assert(
    fc.property(fc.array(rowArbitrary, { minLength: 1 }), (denseRows) => {
      const shape = { rows: denseRows.length, columns: 4 };
      const [csr, csc] = [denseRows, denseRows[0].map((_, column) => denseRows.map((slice) => slice[column]))].map(
        compressSlices,
      );
      const matrices = [
        SparseMatrix.fromCsr({ ...shape, rowStarts: csr.starts, columnIndices: csr.indices, values: csr.values }),
        SparseMatrix.fromCsc({
          ...shape,
          columnStarts: csc.starts,
          rowIndices: csc.indices,
          values: csc.values,
        }),
      ];
      for (const matrix of matrices) expect(matrix.toDense().toRows()).toEqual(denseRows);
    }),
  );
});

it("reports the invalid SparseMatrix field in the error message", () => {
  const validParts = { rows: 2, columns: 2, columnStarts: [0, 1, 2], rowIndices: [0, 1], values: [3, 4] };
  const expectInvalidInput = (overrides, fieldName) =>
    expectShrinkfitError(() => SparseMatrix.fromCsc({ ...validParts, ...overrides }), "INVALID_INPUT", fieldName);
  expectShrinkfitError(() => SparseMatrix.fromCsc({ ...validParts, columns: 2e9 }), "TOO_LARGE", "16777216");
  expectInvalidInput({ rowIndices: [0, 2] }, "rowIndices");
  expectInvalidInput({ columnStarts: [0, 2, 1] }, "columnStarts");
  expectInvalidInput({ values: [3] }, "values");
  expectInvalidInput({ names: ["a", "a"] }, "names");
});
