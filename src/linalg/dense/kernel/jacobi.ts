import { Span } from "../../../runtime/kernel/span";
import { dot } from "../../../runtime/kernel/vectors";
import { rotateVectors } from "./rotate";

/**
 * Applies Jacobi rotations between column `columnIndex` and each later non-orthogonal column, and returns their count.
 * Columns are `stride` apart. The first `rowCount` entries determine the rotations; the others accumulate them.
 */
export function orthogonalizeColumn(
  matrix: Span<f64>,
  stride: i32,
  rowCount: i32,
  columnCount: i32,
  columnIndex: i32,
): i32 {
  const column = matrix.subarray(columnIndex * stride);
  const tolerance = 4 * rowCount * f64.EPSILON * f64.EPSILON;
  let squaredNorm = dot(column, column, rowCount);
  let rotationCount = 0;
  for (let otherIndex = columnIndex + 1; otherIndex < columnCount; otherIndex++) {
    const otherColumn = matrix.subarray(otherIndex * stride);
    const innerProduct = dot(column, otherColumn, rowCount);
    const otherSquaredNorm = dot(otherColumn, otherColumn, rowCount);
    if (innerProduct * innerProduct <= tolerance * squaredNorm * otherSquaredNorm) continue;
    const doubleAngleCotangent = (squaredNorm - otherSquaredNorm) / (2 * innerProduct);
    const tangent = copysign(
      1 / (abs(doubleAngleCotangent) + sqrt(doubleAngleCotangent * doubleAngleCotangent + 1)),
      doubleAngleCotangent,
    );
    const cosine = 1 / sqrt(tangent * tangent + 1);
    rotateVectors(column, otherColumn, cosine, cosine * tangent, stride);
    squaredNorm = dot(column, column, rowCount);
    rotationCount++;
  }
  return rotationCount;
}
