// Solves a small positive semidefinite system inside a task. Matrices are row-major lower triangles of width `size`.
import { Span } from "../../../runtime/kernel/span";
import { addScaled, dot } from "../../../runtime/kernel/vectors";

/** The Cholesky factor, in place. A pivot of at most its `minPivots` entry gives a zero column. */
export function factorSemidefinite(matrix: Span<f64>, size: i32, minPivots: Span<f64>): void {
  for (let row = 0; row < size; row++) {
    const values = matrix.subarray(row * size);
    for (let column = 0; column < row; column++) {
      const earlierRow = matrix.subarray(column * size);
      const pivot = earlierRow[column];
      values[column] = pivot === 0 ? 0 : (values[column] - dot(values, earlierRow, column)) / pivot;
    }
    const pivot = values[row] - dot(values, values, row);
    values[row] = pivot > minPivots[row] ? Math.sqrt(pivot) : 0;
  }
}

/** Solves Lᵀx = `vector` in place. An entry at a zero pivot is a free variable, and keeps its value. */
export function substituteBackward(factor: Span<f64>, size: i32, vector: Span<f64>): void {
  for (let row = size - 1; row >= 0; row--) {
    const values = factor.subarray(row * size);
    if (values[row] !== 0) vector[row] /= values[row];
    if (vector[row] !== 0) addScaled(vector, -vector[row], values, row);
  }
}

/** Solves LLᵀx = `vector` in place, with 0 at the zero pivots. */
export function solveSemidefinite(factor: Span<f64>, size: i32, vector: Span<f64>): void {
  for (let row = 0; row < size; row++) {
    const values = factor.subarray(row * size);
    vector[row] = values[row] === 0 ? 0 : (vector[row] - dot(values, vector, row)) / values[row];
  }
  substituteBackward(factor, size, vector);
}
