import { Matrix as MlMatrix } from "ml-matrix";
import { type MatrixLike, toMatrix } from "./operands.ts";

/** A copy as an ml-matrix matrix, for operations that shrinkfit lacks, such as LU and nonsymmetric eigenvalues. */
export function toMlMatrix(matrix: MatrixLike): MlMatrix {
  const denseMatrix = toMatrix(matrix);
  return denseMatrix.rows === 0 ? new MlMatrix(0, denseMatrix.columns) : new MlMatrix(denseMatrix.toRows());
}
