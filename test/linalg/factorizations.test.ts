import * as fc from "fast-check";
import { EigenvalueDecomposition, SingularValueDecomposition } from "ml-matrix";
import { describe, expect, it } from "vitest";
import {
  cholesky,
  crossProduct,
  eigen,
  Matrix,
  multiply,
  qr,
  SparseMatrix,
  svd,
  toMlMatrix,
  transpose,
} from "../../src/entries/linalg.ts";
import { expectClose, expectShrinkfitError } from "../support/assertions.ts";
import { createGenerator } from "../support/random.ts";

function createRandomMatrix(rowCount: number, columnCount: number, seed = 1): Matrix {
  return Matrix.fromColumnMajor(
    Float64Array.from({ length: rowCount * columnCount }, createGenerator(seed).normal),
    rowCount,
    columnCount,
  );
}

const toColumnMajorArray = (matrix) => matrix.transpose().to1DArray();
const multiplyReference = (left, right) => toMlMatrix(left).mmul(toMlMatrix(right));
const createDiagonalMatrix = (values) =>
  Array.from(values, (value, row) => Array.from(values, (_, column) => (row === column ? value : 0))) as number[][];
const sizeArbitrary = fc.integer({ min: 1, max: 23 });

function expectOrthonormal(matrix: Matrix): void {
  expectClose(
    toColumnMajorArray(multiplyReference(transpose(matrix), matrix)),
    createDiagonalMatrix(Array(matrix.columns).fill(1)).flat(),
    1e-13,
  );
}

describe("products", () => {
  it("match ml-matrix for any shape, dense or sparse", async () => {
    const expectCorrectProducts = (rowCount, innerSize, columnCount) => {
      const [left, right] = [createRandomMatrix(rowCount, innerSize), createRandomMatrix(innerSize, columnCount, 2)];
      const expected = toColumnMajorArray(multiplyReference(left, right));
      for (const convertMatrix of [(matrix) => matrix, SparseMatrix.fromDense, toMlMatrix]) {
        expectClose(multiply(convertMatrix(left), right).data, expected, 1e-11);
        expectClose(crossProduct(convertMatrix(transpose(left)), right).data, expected, 1e-11);
      }
      expectClose(crossProduct(right).data, toColumnMajorArray(multiplyReference(transpose(right), right)), 1e-11);
    };
    await fc.assert(fc.property(sizeArbitrary, sizeArbitrary, sizeArbitrary, expectCorrectProducts));
    expectCorrectProducts(9001, 41, 7);
    expectCorrectProducts(70, 1333, 45);
  });

  it("throw on mismatched shapes and missing values", () => {
    expectShrinkfitError(() => multiply([[1, 2]], [[1, 2]]), "SHAPE_MISMATCH", "2 columns");
    expectShrinkfitError(() => multiply([[1, Number.NaN]], [[1], [2]]), "MISSING_VALUE", {
      rowIndex: 0,
      mentions: "column 1",
    });
  });
});

describe("qr", () => {
  it("factors any shape", async () => {
    const expectValidQr = (rowCount, columnCount) => {
      const matrix = createRandomMatrix(rowCount, columnCount);
      const { q, r, rank } = qr(matrix);
      expect(rank).toBe(Math.min(rowCount, columnCount));
      expectOrthonormal(q);
      expectClose(toColumnMajorArray(multiplyReference(q, r)), matrix.data, 1e-12);
      for (let row = 0; row < rank; row++) expect(r.row(row).findIndex((value) => value !== 0)).toBe(row);
      for (let row = 0; row < rank; row++) expect(r.get(row, row)).toBeGreaterThan(0);
    };
    await fc.assert(fc.property(sizeArbitrary, sizeArbitrary, expectValidQr));
    expectValidQr(9001, 13);
    expectValidQr(2100, 131);
  });

  it("drops the later of linearly dependent columns, at any scale", () => {
    const rows = createRandomMatrix(50, 3)
      .toRows()
      .map(([a, b, c]) => [0, a * 1e-150, b * 1e150, a - 3 * b, c]);
    const { q, r, independent } = qr(rows);
    expect(independent).toEqual([1, 2, 4]);
    expectClose(multiplyReference(q, r).to1DArray(), rows.flat(), 1e-12);
    expect(qr([[0, 0]]).rank).toBe(0);
  });

  it("is bitwise identical for any thread count", () => {
    const matrix = createRandomMatrix(20_001, 9);
    expect(qr(matrix, { threads: 3 }).r.data).toEqual(qr(matrix, { threads: 1 }).r.data);
  });
});

describe("cholesky", () => {
  it("equals the r of qr", () =>
    fc.assert(
      fc.property(sizeArbitrary, (size) => {
        const matrix = createRandomMatrix(3 * size, size);
        expectClose(cholesky(crossProduct(matrix)).data, qr(matrix).r.data, 1e-11);
      }),
    ));

  it("throws on indefinite, asymmetric and non-square matrices", () => {
    expectShrinkfitError(
      () =>
        cholesky([
          [1, 2],
          [2, 1],
        ]),
      "NUMERICAL_FAILURE",
      "column 1",
    );
    expectShrinkfitError(
      () =>
        cholesky([
          [1, 2],
          [0, 9],
        ]),
      "INVALID_INPUT",
      "symmetric",
    );
    expectShrinkfitError(() => cholesky([[1, 2]]), "SHAPE_MISMATCH", "square");
  });
});

describe("eigen", () => {
  function expectValidEigen(matrix): void {
    const { values, vectors } = eigen(matrix);
    expectClose(values, new EigenvalueDecomposition(toMlMatrix(matrix)).realEigenvalues.reverse(), 1e-11);
    expectOrthonormal(vectors);
    expectClose(
      toColumnMajorArray(multiplyReference(matrix, vectors)),
      toColumnMajorArray(multiplyReference(vectors, createDiagonalMatrix(values))),
      1e-11,
    );
  }

  it("matches ml-matrix on indefinite and singular matrices", () =>
    fc.assert(
      fc.property(sizeArbitrary, sizeArbitrary, (size, rank) => {
        const squareMatrix = toMlMatrix(createRandomMatrix(size, size));
        expectValidEigen(squareMatrix.clone().add(squareMatrix.transpose()));
        expectValidEigen(crossProduct(createRandomMatrix(rank, size)));
      }),
    ));

  it("handles repeated eigenvalues and zeros", () => {
    for (const matrix of [
      createDiagonalMatrix([2, 2, 0, 5]),
      createDiagonalMatrix([0, 0]),
      Array(40).fill(Array(40).fill(1)),
    ])
      expectValidEigen(matrix);
  });
});

describe("svd", () => {
  it("matches ml-matrix for any shape", () =>
    fc.assert(
      fc.property(sizeArbitrary, sizeArbitrary, (rowCount, columnCount) => {
        const matrix = createRandomMatrix(rowCount, columnCount);
        const { u, values, v } = svd(matrix);
        expectClose(
          values,
          new SingularValueDecomposition(toMlMatrix(matrix), { autoTranspose: true }).diagonal,
          1e-12,
        );
        expectOrthonormal(u);
        expectOrthonormal(v);
        expectClose(
          toColumnMajorArray(multiplyReference(multiplyReference(u, createDiagonalMatrix(values)), transpose(v))),
          matrix.data,
          1e-12,
        );
      }),
    ));

  it("resolves singular values below the Gram matrix's precision, and omits zero ones", () => {
    const expected = [1, 1e-3, 1e-6, 1e-9, 1e-10];
    const matrix = multiplyReference(
      multiplyReference(qr(createRandomMatrix(30, 5)).q, createDiagonalMatrix(expected)),
      transpose(qr(createRandomMatrix(8, 5, 2)).q),
    );
    const { u, values, v } = svd(matrix);
    expectClose(values, expected, 1e-14);
    expectOrthonormal(u);
    expectOrthonormal(v);
    expectClose(
      toColumnMajorArray(multiplyReference(multiplyReference(u, createDiagonalMatrix(values)), transpose(v))),
      toColumnMajorArray(matrix),
      1e-14,
    );
    expect(svd([[0, 0]]).values).toHaveLength(0);
  });

  it("throws on a sparse matrix that is too large to densify", () => {
    const size = 100_000;
    const cscParts = { rows: size, columns: size, columnStarts: new Int32Array(size + 1), rowIndices: [], values: [] };
    expectShrinkfitError(() => svd(SparseMatrix.fromCsc(cscParts)), "TOO_LARGE", "100000 × 100000");
  });
});
