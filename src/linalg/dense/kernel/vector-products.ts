import { Span } from "../../../runtime/kernel/span";
import { addScaled, dot, fillZeros } from "../../../runtime/kernel/vectors";

/** Matrix-vector products over selected columns of a column-major matrix. */
@unmanaged
export class ColumnJob {
  matrix!: Span<f64>;
  rowCount!: i32;
  /** For each column, the start of its trailing zeros. Skipping them halves the work for a triangular matrix. */
  columnLengths!: Span<i32>;
  /** The selected columns. */
  columnIndices!: Span<i32>;
  columnCount!: i32;
  columnsPerTask!: i32;
  /** Of length `rowCount`. */
  vector!: Span<f64>;
  /** One value for each of `columnIndices`. */
  columnScalars!: Span<f64>;
}

/** One task's range of `columnScalars = columnsᵀ × vector`. */
export function dotColumnsTask(job: ColumnJob, taskIndex: i32, _threadIndex: i32): void {
  const end = min(job.columnCount, (taskIndex + 1) * job.columnsPerTask);
  for (let index = taskIndex * job.columnsPerTask; index < end; index++) {
    const column = job.columnIndices[index];
    job.columnScalars[index] = dot(job.matrix.subarray(column * job.rowCount), job.vector, job.columnLengths[column]);
  }
}

/** `vector = columns × columnScalars`. */
export function combineColumns(job: ColumnJob): void {
  fillZeros(job.vector, job.rowCount);
  for (let index = 0; index < job.columnCount; index++) {
    const column = job.columnIndices[index];
    addScaled(
      job.vector,
      job.columnScalars[index],
      job.matrix.subarray(column * job.rowCount),
      job.columnLengths[column],
    );
  }
}
