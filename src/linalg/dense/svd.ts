import { openWorkspace } from "../../runtime/workspace.ts";
import { Matrix } from "../matrix.ts";
import { copyWithPadding, normalize } from "../panels.ts";
import { decomposeSymmetric, findMaxMagnitudeEntry } from "./eigen.ts";
import { kernel } from "./kernel.generated.ts";
import { computeInnerProducts, multiplyDense, transposeDense } from "./products.ts";

/** The factorization u × diag(values) × vᵀ. The column count of `u` and `v` is the rank. */
export interface Svd {
  /** Orthonormal columns. */
  readonly u: Matrix;
  /** The singular values above rounding error, in descending order. */
  readonly values: Float64Array;
  /** Orthonormal columns. */
  readonly v: Matrix;
}

const MAX_SWEEPS = 30;

/**
 * The SVD of a matrix of full row rank. The eigenvectors of its Gram matrix approximate it but lose the small singular
 * values; one-sided Jacobi rotations recover those in one or two sweeps.
 */
export function computeFullRowRankSvd(matrix: Matrix, threads?: number): Svd {
  const { rows: rank, columns: columnCount } = matrix;
  const scale = Math.abs(findMaxMagnitudeEntry(matrix.data));
  const tallMatrix = transposeDense(matrix);
  for (let index = 0; index < tallMatrix.data.length; index++) tallMatrix.data[index] /= scale;
  const [{ vectors }] = decomposeSymmetric([computeInnerProducts(tallMatrix, tallMatrix, threads)], { threads });
  const rotatedMatrix = multiplyDense(tallMatrix, vectors, threads);
  using workspace = openWorkspace();
  const { orthogonalizeColumn } = workspace.loadKernel(kernel);
  const stride = columnCount + rank;
  const augmentedMatrix = copyWithPadding(workspace, rotatedMatrix, stride, rank);
  const getColumnSlice = (column: number, startRow: number, endRow: number): Float64Array =>
    augmentedMatrix.subarray(column * stride + startRow, column * stride + endRow);
  for (let column = 0; column < rank; column++) getColumnSlice(column, columnCount, stride).set(vectors.column(column));
  for (let sweep = 0, rotationCount = 1; rotationCount > 0 && sweep < MAX_SWEEPS; sweep++) {
    rotationCount = 0;
    for (let index = 0; index < rank; index++)
      rotationCount += orthogonalizeColumn(augmentedMatrix, stride, columnCount, rank, index);
  }
  const norms = Array.from({ length: rank }, (_, column) => normalize(getColumnSlice(column, 0, columnCount)));
  const sortedIndices = [...norms.keys()].sort((leftIndex, rightIndex) => norms[rightIndex] - norms[leftIndex]);
  const [u, v] = [Matrix.zeros(rank, rank), Matrix.zeros(columnCount, rank)];
  for (const [outputColumn, column] of sortedIndices.entries()) {
    u.column(outputColumn).set(getColumnSlice(column, columnCount, stride));
    v.column(outputColumn).set(getColumnSlice(column, 0, columnCount));
  }
  return { u, values: Float64Array.from(sortedIndices, (column) => norms[column] * scale), v };
}
