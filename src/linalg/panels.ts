import type { SharedFloat64Array } from "../runtime/kernel-types.ts";
import type { Workspace } from "../runtime/workspace.ts";
import { Matrix } from "./matrix.ts";

/** Equal-length columns. The arrays may be owned by the caller. */
export type Columns = readonly Float64Array[];

/** A column that is read in row ranges. `Float64Array` implements it. */
export interface ColumnReader {
  readonly length: number;
  /** Default: all rows. The result may be overwritten by the next read of any column of the same matrix. */
  subarray(start?: number, end?: number): Float64Array;
}

/** A row range of every column, in kernel memory. */
export interface Panel {
  /** Column-major. Entries beyond `rowCount` in a column are unspecified. */
  readonly values: SharedFloat64Array;
  readonly stride: number;
  readonly start: number;
  readonly rowCount: number;
  /** Copies the next panel into kernel memory. Call it once, as the `callerTask` of this panel's job. */
  readonly loadNext: () => void;
}

/** The smallest multiple of `step` that is at least `count`. */
export function roundUp(count: number, step: number): number {
  return Math.ceil(count / step) * step;
}

/** The columns of a matrix, as views. */
export function getColumns(matrix: Matrix): Columns {
  return Array.from({ length: matrix.columns }, (_, index) => matrix.column(index));
}

/** The column stride of a panel. A power-of-two stride would cause cache conflict misses. */
export function computePanelStride(panelRowCount: number): number {
  return panelRowCount + 8;
}

/** Streams `rowCount` rows of `columns` through kernel memory, `panelRowCount` at a time. An empty column gives zeros. */
export function* iteratePanels(
  workspace: Workspace,
  columns: readonly ColumnReader[],
  rowCount: number,
  panelRowCount: number,
): Generator<Panel> {
  const stride = computePanelStride(panelRowCount);
  const buffers = Array.from({ length: rowCount > panelRowCount ? 2 : 1 }, () =>
    workspace.allocateFloat64(stride * columns.length),
  );
  function loadPanel(start: number): void {
    const buffer = buffers[(start / panelRowCount) % 2];
    for (let index = 0; index < columns.length && start < rowCount; index++) {
      buffer.set(columns[index].subarray(start, start + panelRowCount), index * stride);
    }
  }
  loadPanel(0);
  for (let start = 0; start < rowCount; start += panelRowCount) {
    const values = buffers[(start / panelRowCount) % 2];
    yield {
      values,
      stride,
      start,
      rowCount: Math.min(panelRowCount, rowCount - start),
      loadNext: () => loadPanel(start + panelRowCount),
    };
  }
}

/** Copies `matrix` into kernel memory, zero-padded to `rowCount` × `columnCount`. */
export function copyWithPadding(
  workspace: Workspace,
  matrix: Matrix,
  rowCount: number,
  columnCount: number,
): SharedFloat64Array {
  const values = workspace.allocateFloat64(rowCount * columnCount);
  for (let column = 0; column < matrix.columns; column++) values.set(matrix.column(column), column * rowCount);
  return values;
}

/** A copy of the leading `rowCount` × `columnCount` block of column-major data. */
export function copyLeadingBlock(source: Pick<Matrix, "data" | "rows">, rowCount: number, columnCount: number): Matrix {
  const result = Matrix.zeros(rowCount, columnCount);
  for (let column = 0; column < columnCount; column++) {
    result.data.set(source.data.subarray(column * source.rows, column * source.rows + rowCount), column * rowCount);
  }
  return result;
}

/** diag(rowFactors) × matrix × diag(columnFactors), as a copy. Omitted factors default to 1. */
export function scaleMatrix(matrix: Matrix, rowFactors?: ArrayLike<number>, columnFactors?: ArrayLike<number>): Matrix {
  const { rows: rowCount, columns: columnCount, data } = matrix;
  const result = Matrix.zeros(rowCount, columnCount);
  const rowScales = rowFactors ? Float64Array.from(rowFactors) : new Float64Array(rowCount).fill(1);
  for (let column = 0; column < columnCount; column++) {
    const factor = columnFactors?.[column] ?? 1;
    for (let row = 0; row < rowCount; row++)
      result.data[row + column * rowCount] = data[row + column * rowCount] * rowScales[row] * factor;
  }
  return result;
}

/** The inner product of two equal-length arrays. */
export function dot(left: Float64Array, right: Float64Array): number {
  let sum = 0;
  for (let index = 0; index < left.length; index++) sum += left[index] * right[index];
  return sum;
}

/** The sum of the squares of values. */
export function computeSumOfSquares(values: Float64Array): number {
  return dot(values, values);
}

/** Multiplies values by a factor. */
export function scaleInPlace(values: Float64Array, factor: number): void {
  for (let index = 0; index < values.length; index++) values[index] *= factor;
}

/** Divides `values` by their Euclidean norm, unless it is 0, and returns the norm. */
export function normalize(values: Float64Array): number {
  const norm = Math.sqrt(computeSumOfSquares(values));
  if (norm > 0) scaleInPlace(values, 1 / norm);
  return norm;
}
