import { Span } from "../../../runtime/kernel/span";
import { addScaled, dot } from "../../../runtime/kernel/vectors";

/** Replaces `values` by R⁻¹ `values`, for a column-major upper triangular R. A pivot of 0 gives 0. */
export function solveUpper(factor: Span<f64>, stride: i32, size: i32, values: Span<f64>): void {
  for (let row = size - 1; row >= 0; row--) {
    const column = factor.subarray(row * stride);
    values[row] = column[row] === 0 ? 0 : values[row] / column[row];
    addScaled(values, -values[row], column, row);
  }
}

/** Replaces `values` by R⁻ᵀ `values`, with the conventions of {@link solveUpper}. */
export function solveUpperTransposed(factor: Span<f64>, stride: i32, size: i32, values: Span<f64>): void {
  for (let row = 0; row < size; row++) {
    const column = factor.subarray(row * stride);
    values[row] = column[row] === 0 ? 0 : (values[row] - dot(column, values, row)) / column[row];
  }
}
