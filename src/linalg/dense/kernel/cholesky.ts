import { Span } from "../../../runtime/kernel/span";
import { fillZeros } from "../../../runtime/kernel/vectors";
import { addBlockProducts } from "../../gram/kernel/block";

/**
 * Computes rows `startRow` to `startRow` + 3 of the zero-initialized upper triangular `factor` from the preceding rows.
 * Both matrices are column-major, and `size` is a multiple of 4. A pivot of at most `tolerance` × its diagonal entry
 * gives a zero row.
 */
export function factorRows(matrix: Span<f64>, factor: Span<f64>, size: i32, startRow: i32, tolerance: f64): void {
  const pivotColumns = factor.subarray(startRow * size);
  for (let column = startRow; column < size; column += 4) {
    const columnBlock = factor.subarray(column * size);
    addBlockProducts(columnBlock, pivotColumns, size, startRow, columnBlock.subarray(startRow), size);
    addBlockProducts(
      columnBlock,
      pivotColumns.subarray(2 * size),
      size,
      startRow,
      columnBlock.subarray(startRow + 2),
      size,
    );
  }
  for (let column = startRow; column < size; column++) {
    const target = factor.subarray(column * size);
    for (let row = startRow; row < startRow + 4; row++) {
      if (row > column) {
        fillZeros(target.subarray(row), startRow + 4 - row);
        break;
      }
      const source = factor.subarray(row * size);
      const entry = matrix[row + column * size];
      let remainder = entry - target[row];
      for (let previousRow = startRow; previousRow < row; previousRow++)
        remainder -= source[previousRow] * target[previousRow];
      if (row === column) target[row] = remainder > tolerance * abs(entry) ? sqrt(remainder) : 0;
      else target[row] = source[row] === 0 ? 0 : remainder / source[row];
    }
  }
}
