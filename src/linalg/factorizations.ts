import { ShrinkfitError } from "../core/errors.ts";
import { computeCholeskyFactor } from "./dense/cholesky.ts";
import { decomposeSymmetric, type Eigen, findMaxMagnitudeEntry } from "./dense/eigen.ts";
import { multiplyDense, transposeDense } from "./dense/products.ts";
import { computeFullRowRankSvd, type Svd } from "./dense/svd.ts";
import { Matrix } from "./matrix.ts";
import { type MatrixLike, readFiniteMatrix, readThreadCount, type ThreadOptions } from "./operands.ts";
import { getColumns, scaleMatrix } from "./panels.ts";
import { reduceByCholeskyOrQr } from "./qr/cholesky-qr.ts";
import { checkFactorSize } from "./qr/reduce.ts";
import { solveReduced } from "./qr/solve.ts";

/** The factorization q × r. */
export interface Qr {
  /** Rows × rank, with orthonormal columns. */
  readonly q: Matrix;
  /** Rank × columns. Its `independent` columns form an upper triangle with a positive diagonal. */
  readonly r: Matrix;
  readonly rank: number;
  /** The indices of the columns that are linearly independent of earlier columns. */
  readonly independent: readonly number[];
}

const ARGUMENT_NAME = "the matrix";

function readSymmetricMatrix(functionName: string, input: MatrixLike): Matrix {
  const matrix = readFiniteMatrix(ARGUMENT_NAME, input);
  const { rows: rowCount, columns: columnCount } = matrix;
  if (rowCount !== columnCount) {
    throw new ShrinkfitError(
      "SHAPE_MISMATCH",
      `${functionName} requires a square matrix; got ${rowCount} × ${columnCount}.`,
    );
  }
  checkFactorSize(rowCount, columnCount);
  const tolerance = 1e-10 * Math.abs(findMaxMagnitudeEntry(matrix.data));
  for (let column = 0; column < columnCount; column++) {
    for (let row = 0; row < column; row++) {
      if (Math.abs(matrix.get(row, column) - matrix.get(column, row)) <= tolerance) continue;
      throw new ShrinkfitError(
        "INVALID_INPUT",
        `${functionName} requires a symmetric matrix, but entry (${row}, ${column}) is ${matrix.get(row, column)} and entry ` +
          `(${column}, ${row}) is ${matrix.get(column, row)}. For other matrices use qr, svd or toMlMatrix.`,
      );
    }
  }
  return matrix;
}

/** The upper triangular R with RᵀR equal to a symmetric, positive definite matrix. */
export function cholesky(matrix: MatrixLike): Matrix {
  const factor = computeCholeskyFactor(readSymmetricMatrix("cholesky", matrix), Number.EPSILON);
  const failedColumn = getColumns(factor).findIndex((column, index) => !(column[index] > 0));
  if (failedColumn < 0) return factor;
  throw new ShrinkfitError(
    "NUMERICAL_FAILURE",
    `cholesky requires a positive definite matrix, but the pivot of column ${failedColumn} is not positive. Use eigen or qr.`,
  );
}

/** The eigenvalues and eigenvectors of a symmetric matrix. */
export function eigen(matrix: MatrixLike, options?: ThreadOptions): Eigen {
  return decomposeSymmetric([readSymmetricMatrix("eigen", matrix)], { threads: readThreadCount("eigen", options) })[0];
}

/** QR with q = matrix × r⁻¹, whose loss of orthogonality grows with the condition number. */
function computeApproximateQr(matrix: Matrix, threads?: number): Qr {
  const columns = getColumns(matrix);
  if (matrix.data.length === 0) {
    return { q: Matrix.zeros(matrix.rows, 0), r: Matrix.zeros(0, matrix.columns), rank: 0, independent: [] };
  }
  const reduction = reduceByCholeskyOrQr(columns, { isCentered: false, threads });
  const { pivotColumns, inverse, upperFactor } = solveReduced(reduction, [...columns.keys()], []);
  const rank = pivotColumns.length;
  const signs = pivotColumns.map((column, row) => Math.sign(upperFactor.get(row, column)));
  const basisTransform = Matrix.zeros(matrix.columns, rank);
  for (let column = 0; column < rank; column++) {
    for (let row = 0; row <= column; row++) {
      basisTransform.data[pivotColumns[row] + column * matrix.columns] =
        (inverse.get(row, column) * signs[column]) / reduction.norms[pivotColumns[row]];
    }
  }
  return {
    q: multiplyDense(matrix, basisTransform, threads),
    r: scaleMatrix(upperFactor, signs, reduction.norms),
    rank,
    independent: pivotColumns,
  };
}

function computeRefinedQr(matrix: Matrix, threads?: number): Qr {
  const firstPass = computeApproximateQr(matrix, threads);
  // The first q is well conditioned, so the second pass gives a q that is orthonormal to rounding error.
  const secondPass = computeApproximateQr(firstPass.q, threads);
  return { ...firstPass, q: secondPass.q, r: multiplyDense(secondPass.r, firstPass.r, threads) };
}

/** The rank-revealing QR factorization. Columns are not reordered, and the rank is invariant to column scaling. */
export function qr(matrix: MatrixLike, options?: ThreadOptions): Qr {
  return computeRefinedQr(readFiniteMatrix(ARGUMENT_NAME, matrix), readThreadCount("qr", options));
}

/** The compact singular value decomposition. */
export function svd(matrix: MatrixLike, options?: ThreadOptions): Svd {
  const threads = readThreadCount("svd", options);
  const denseMatrix = readFiniteMatrix(ARGUMENT_NAME, matrix);
  const isTall = denseMatrix.rows >= denseMatrix.columns;
  const { q, r } = computeRefinedQr(isTall ? denseMatrix : transposeDense(denseMatrix), threads);
  const { u, values, v } = computeFullRowRankSvd(r, threads);
  const longSideVectors = multiplyDense(q, u, threads);
  return isTall ? { u: longSideVectors, values, v } : { u: v, values, v: longSideVectors };
}
