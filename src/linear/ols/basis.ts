import { Matrix } from "../../linalg/matrix.ts";
import type { Reduction } from "../../linalg/qr/reduce.ts";
import type { LeastSquaresSolution } from "../../linalg/qr/solve.ts";

/** The `basis` of a least-squares solution: the upper triangular matrix that orthonormalizes its design. */
export function computeBasis(
  { isCentered, weight, norms }: Reduction,
  { pivotColumns, inverse }: LeastSquaresSolution,
): Float64Array {
  const interceptOffset = Number(isCentered);
  const basis = Matrix.zeros(interceptOffset + pivotColumns.length, interceptOffset + pivotColumns.length);
  if (isCentered) basis.data[0] = 1 / Math.sqrt(weight);
  for (let column = 0; column < pivotColumns.length; column++) {
    const basisColumn = basis.column(interceptOffset + column);
    for (let row = 0; row <= column; row++)
      basisColumn[interceptOffset + row] = inverse.get(row, column) / norms[pivotColumns[row]];
  }
  return basis.data;
}
