import { openWorkspace } from "../../runtime/workspace.ts";
import { Matrix } from "../matrix.ts";
import {
  type ColumnReader,
  type Columns,
  computePanelStride,
  copyLeadingBlock,
  copyWithPadding,
  getColumns,
  iteratePanels,
  roundUp,
} from "../panels.ts";
import { InnerProductJob, kernel, ProductJob } from "./kernel.generated.ts";

/** Sized so that the doubles of one task stay in L2 cache. */
const TASK_ELEMENT_COUNT = 16_384;
const TASKS_PER_PANEL = 8;

/** Receives rows [start, start + rowCount) of a product, by column. The arrays are reused after the call. */
export type RowConsumer = (start: number, rowCount: number, productColumns: Columns) => void;

/** For each group of four columns, the start of its trailing zero rows. */
function computeGroupDepths(matrix: Matrix): Int32Array {
  const depths = new Int32Array(Math.ceil(matrix.columns / 4));
  for (let column = 0; column < matrix.columns; column++) {
    let depth = matrix.rows;
    while (depth > 0 && matrix.get(depth - 1, column) === 0) depth--;
    depths[column >> 2] = Math.max(depths[column >> 2], depth);
  }
  return depths;
}

/** Computes (left.columns − left.shifts) × right for finite columns, and passes each row panel to `consumeRows`. */
export function multiplyInPanels(
  left: { readonly columns: readonly ColumnReader[]; readonly rowCount: number; readonly shifts?: ArrayLike<number> },
  right: Matrix,
  consumeRows: RowConsumer,
  threads?: number,
): void {
  const depth = right.rows;
  const paddedColumnCount = roundUp(right.columns, 4);
  const cacheRowLimit = Math.max(16, TASK_ELEMENT_COUNT / Math.max(1, depth, paddedColumnCount));
  const rowsPerTask = roundUp(Math.max(1, Math.min(cacheRowLimit, left.rowCount / TASKS_PER_PANEL)), 4);
  const stride = computePanelStride(TASKS_PER_PANEL * rowsPerTask);
  using workspace = openWorkspace({ threads, operationCount: left.rowCount * (depth + 10) * paddedColumnCount });
  const { multiplyRowsTask } = workspace.loadKernel(kernel);
  const job = workspace.createStruct(ProductJob, {
    stride,
    rowsPerTask,
    depth,
    shifts: workspace.allocateFloat64(left.shifts ?? depth),
    right: copyWithPadding(workspace, right, depth, paddedColumnCount),
    groupCount: paddedColumnCount / 4,
    groupDepths: workspace.allocateInt32(computeGroupDepths(right)),
    strips: workspace.allocateFloat64(workspace.threadCount * rowsPerTask * depth),
  });
  const outputs = [0, 1].map(() => {
    const output = workspace.allocateFloat64(stride * paddedColumnCount);
    return {
      output,
      productColumns: Array.from({ length: right.columns }, (_, column) => output.subarray(column * stride)),
    };
  });
  // Each panel's product is consumed while the next is computed.
  let consumePrevious = (): void => {};
  for (const panel of iteratePanels(workspace, left.columns, left.rowCount, TASKS_PER_PANEL * rowsPerTask)) {
    const { output, productColumns } = outputs.reverse()[0];
    job.set({ panel: panel.values, output });
    workspace.runParallel(multiplyRowsTask, job, Math.ceil(panel.rowCount / rowsPerTask), () => {
      panel.loadNext();
      consumePrevious();
    });
    consumePrevious = () => consumeRows(panel.start, panel.rowCount, productColumns);
  }
  consumePrevious();
}

/** The product of two finite matrices. */
export function multiplyDense(left: Matrix, right: Matrix, threads?: number): Matrix {
  const result = Matrix.zeros(left.rows, right.columns);
  const storeRows: RowConsumer = (start, rowCount, columns) => {
    for (const [index, values] of columns.entries())
      result.data.set(values.subarray(0, rowCount), start + index * left.rows);
  };
  multiplyInPanels({ columns: getColumns(left), rowCount: left.rows }, right, storeRows, threads);
  return result;
}

/** leftᵀ × right. If `left === right`, symmetry saves half the work. */
export function computeInnerProducts(left: Matrix, right: Matrix, threads?: number): Matrix {
  const padding = new Float64Array(0);
  const getPaddedColumns = (matrix: Matrix): Columns =>
    Array.from({ length: roundUp(matrix.columns, 4) }, (_, index) =>
      index < matrix.columns ? matrix.column(index) : padding,
    );
  const [leftColumnCount, rightColumnCount] = [roundUp(left.columns, 4), roundUp(right.columns, 4)];
  const columns = left === right ? getPaddedColumns(left) : [...getPaddedColumns(left), ...getPaddedColumns(right)];
  const panelRowCount = roundUp(Math.max(1, Math.min(left.rows, 512)), 2);
  const columnsPerTask = Math.min(32, roundUp(Math.max(1, rightColumnCount / TASKS_PER_PANEL), 4));
  using workspace = openWorkspace({ threads, operationCount: left.rows * leftColumnCount * rightColumnCount });
  const { computeInnerProductsTask } = workspace.loadKernel(kernel);
  const output = workspace.allocateFloat64(leftColumnCount * rightColumnCount);
  const rightStart = left === right ? 0 : leftColumnCount;
  const job = workspace.createStruct(InnerProductJob, {
    leftColumnCount,
    rightStart,
    rightColumnCount,
    columnsPerTask,
    output,
  });
  for (const { values, stride, rowCount, loadNext } of iteratePanels(workspace, columns, left.rows, panelRowCount)) {
    for (let index = 0; index < columns.length; index++) values[rowCount + index * stride] = 0;
    job.set({ panel: values, stride, rowCount: roundUp(rowCount, 2) });
    workspace.runParallel(computeInnerProductsTask, job, Math.ceil(rightColumnCount / columnsPerTask), loadNext);
  }
  const result = copyLeadingBlock({ data: output, rows: leftColumnCount }, left.columns, right.columns);
  for (let column = 0; left === right && column < result.columns; column++) {
    for (let row = 0; row < column; row++) result.data[column + row * result.rows] = result.get(row, column);
  }
  return result;
}

/** A transposed copy. */
export function transposeDense({ data, rows: rowCount, columns: columnCount }: Matrix): Matrix {
  const result = new Float64Array(data.length);
  // Row blocking keeps the writes within a few cache lines.
  for (let blockStart = 0; blockStart < rowCount; blockStart += 32) {
    const end = Math.min(rowCount, blockStart + 32);
    for (let column = 0; column < columnCount; column++) {
      for (let row = blockStart; row < end; row++) result[column + row * columnCount] = data[row + column * rowCount];
    }
  }
  return Matrix.fromColumnMajor(result, columnCount, rowCount);
}
