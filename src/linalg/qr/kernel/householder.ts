import { Span } from "../../../runtime/kernel/span";
import { addScaled, dot } from "../../../runtime/kernel/vectors";

/** The norm of `length` doubles. */
export function computeNorm(values: Span<f64>, length: i32): f64 {
  return sqrt(dot(values, values, length));
}

/**
 * Reflects `length` entries of `column` onto the first, and applies the reflection to the next `trailingColumnCount`
 * columns, which are `stride` apart. Trailing zeros are skipped, so a column of a triangular matrix needs no work.
 */
export function applyHouseholderReflection(
  column: Span<f64>,
  length: i32,
  stride: i32,
  trailingColumnCount: i32,
): void {
  let nonzeroLength = length;
  while (nonzeroLength > 1 && column[nonzeroLength - 1] === 0) nonzeroLength--;
  if (nonzeroLength === 1) return;
  const reducedPivot = -copysign(computeNorm(column, nonzeroLength), column[0]);
  column[0] -= reducedPivot;
  const scale = 1 / (reducedPivot * column[0]);
  for (let columnOffset = 1; columnOffset <= trailingColumnCount; columnOffset++) {
    const trailingColumn = column.subarray(columnOffset * stride);
    addScaled(trailingColumn, scale * dot(column, trailingColumn, nonzeroLength), column, nonzeroLength);
  }
  column[0] = reducedPivot;
}
