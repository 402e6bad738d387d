import { openWorkspace } from "../../runtime/workspace.ts";
import type { Matrix } from "../matrix.ts";
import { copyLeadingBlock, copyWithPadding, roundUp } from "../panels.ts";
import { kernel } from "./kernel.generated.ts";

/**
 * The upper triangular R with RᵀR = `matrix`; only the upper triangle of `matrix` is read. A column whose pivot is at
 * most `tolerance` × its diagonal entry is linearly dependent on earlier columns, and its row of R is zero.
 */
export function computeCholeskyFactor(matrix: Matrix, tolerance: number): Matrix {
  const size = roundUp(matrix.rows, 4);
  using workspace = openWorkspace();
  const { factorRows } = workspace.loadKernel(kernel);
  const source = copyWithPadding(workspace, matrix, size, size);
  const factor = workspace.allocateFloat64(size * size);
  for (let startRow = 0; startRow < size; startRow += 4) factorRows(source, factor, size, startRow, tolerance);
  return copyLeadingBlock({ data: factor, rows: size }, matrix.rows, matrix.rows);
}

/** Solves RᵀR x = b for each column b of the column-major `rightHandSides`. x is 0 where the row of R is zero. */
export function solveCholesky(factor: Matrix, rightHandSides: Float64Array): Float64Array {
  const size = factor.rows;
  using workspace = openWorkspace();
  const { solveUpper, solveUpperTransposed } = workspace.loadKernel(kernel);
  const upperFactor = workspace.allocateFloat64(factor.data);
  const values = workspace.allocateFloat64(rightHandSides);
  for (let start = 0; start < values.length; start += size) {
    solveUpperTransposed(upperFactor, size, size, values.subarray(start));
    solveUpper(upperFactor, size, size, values.subarray(start));
  }
  return new Float64Array(values);
}

/** R⁻¹, which is upper triangular. Its row and column are zero where the row of R is. */
export function invertCholeskyFactor(factor: Matrix): Matrix {
  const size = factor.rows;
  using workspace = openWorkspace();
  const { solveUpper } = workspace.loadKernel(kernel);
  const upperFactor = workspace.allocateFloat64(factor.data);
  const inverse = workspace.allocateFloat64(size * size);
  for (let column = 0; column < size; column++) {
    inverse[column * (size + 1)] = 1;
    solveUpper(upperFactor, size, column + 1, inverse.subarray(column * size));
  }
  return copyLeadingBlock({ data: inverse, rows: size }, size, size);
}
