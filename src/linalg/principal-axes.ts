import { decomposeSymmetric, findMaxMagnitudeEntry } from "./dense/eigen.ts";
import { computeInnerProducts, multiplyDense, transposeDense } from "./dense/products.ts";
import type { Matrix } from "./matrix.ts";
import { copyLeadingBlock, scaleInPlace } from "./panels.ts";

/** The principal axes of a matrix's rows, by descending eigenvalue, down to the last above rounding error. */
export interface PrincipalAxes {
  /** The sum of squares along each axis: the squared singular values. */
  readonly eigenvalues: Float64Array;
  /** Columns × axes, orthonormal. The largest-magnitude entry of each axis is positive. */
  readonly axes: Matrix;
}

/** An eigenvalue below this fraction of the largest is rounding error. */
const RELATIVE_EIGENVALUE_TOLERANCE = 1e-12;

/** Up to `maxAxisCount` axes of each finite matrix, from the eigenvectors of its smaller Gram matrix. Does not center. */
export function computePrincipalAxes(
  matrices: readonly Matrix[],
  threads?: number,
  maxAxisCount = Infinity,
): PrincipalAxes[] {
  const tallMatrices = matrices.map((matrix) => (matrix.rows >= matrix.columns ? matrix : transposeDense(matrix)));
  const gramMatrices = tallMatrices.map((tallMatrix) => computeInnerProducts(tallMatrix, tallMatrix, threads));
  return decomposeSymmetric(gramMatrices, { maxVectorCount: maxAxisCount, threads }).map(
    ({ values, vectors }, index) => {
      const eigenvalues = values.filter(
        (value, axis) => axis < maxAxisCount && value > RELATIVE_EIGENVALUE_TOLERANCE * values[0],
      );
      const leadingVectors = copyLeadingBlock(vectors, vectors.rows, eigenvalues.length);
      if (tallMatrices[index] === matrices[index]) return { eigenvalues, axes: leadingVectors };
      const axes = multiplyDense(tallMatrices[index], leadingVectors, threads);
      for (let column = 0; column < axes.columns; column++) {
        const axis = axes.column(column);
        scaleInPlace(axis, Math.sign(findMaxMagnitudeEntry(axis)) / Math.sqrt(eigenvalues[column]));
      }
      return { eigenvalues, axes };
    },
  );
}
