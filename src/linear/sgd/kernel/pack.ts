import { Span } from "../../../runtime/kernel/span";
import { RowMajorDesign } from "./packed-design";

/** A panel of dense columns to pack into `design.denseValues`. */
@unmanaged
export class DensePackJob {
  design!: RowMajorDesign;
  /** Column-major, with one column per dense slot. It holds `rowCount` rows, beginning at row `start`. */
  panel!: Span<f64>;
  stride!: i32;
  start!: i32;
  rowCount!: i32;
  rowsPerTask!: i32;
  centers!: Span<f64>;
  multipliers!: Span<f64>;
}

/** Centers, scales and transposes one task's rows of the panel, two columns at a time. */
export function packDenseRows(job: DensePackJob, taskIndex: i32, _threadIndex: i32): void {
  const denseSlotCount = job.design.denseSlotCount;
  const denseValues = job.design.denseValues.subarray(job.start * denseSlotCount);
  const end = min(job.rowCount, (taskIndex + 1) * job.rowsPerTask);
  for (let slot = 0; slot < denseSlotCount; slot += 2) {
    const leftColumn = job.panel.subarray(slot * job.stride);
    const rightColumn = leftColumn.subarray(job.stride);
    const centers = job.centers.getVector(slot);
    const multipliers = job.multipliers.getVector(slot);
    for (let row = taskIndex * job.rowsPerTask; row < end; row++) {
      const scaledPair = f64x2.mul(f64x2.sub(f64x2(leftColumn[row], rightColumn[row]), centers), multipliers);
      v128.store64_lane(
        denseValues.subarray(row * denseSlotCount + slot).address,
        f32x4.demote_f64x2_zero(scaledPair),
        0,
      );
    }
  }
}

/** Sparse and text columns to pack into the CSR entries of `design`. */
@unmanaged
export class SparsePackJob {
  design!: RowMajorDesign;
  rowCount!: i32;
  rowsPerTask!: i32;
  /** The entries of this many rows stay in cache while each column is scattered into them. */
  rowsPerBlock!: i32;
  /** For each sparse column: its slot, and where its entries start and end in `rowIndices` and `values`. */
  sparseColumnCount!: i32;
  columnSlots!: Span<i32>;
  starts!: Span<i32>;
  ends!: Span<i32>;
  rowIndices!: Span<i32>;
  values!: Span<f64>;
  /** For each slot. */
  multipliers!: Span<f64>;
  /** Level codes as rows × text columns, and for each text column the index of its first level in `slotByColumn`. */
  textColumnCount!: i32;
  codes!: Span<i32>;
  firstLevelColumns!: Span<i32>;
  slotByColumn!: Span<i32>;
  /** For each thread: each sparse column's read cursor, then each block row's write cursor. */
  scratch!: Span<i32>;
}

/** Sets each column's cursor to its first entry from `row` on, and returns the number of entries before those. */
function seekCursors(job: SparsePackJob, cursors: Span<i32>, row: i32): i32 {
  let precedingEntryCount = row * job.textColumnCount;
  for (let column = 0; column < job.sparseColumnCount; column++) {
    let low = job.starts[column];
    for (let high = job.ends[column]; low < high;) {
      const middle = (low + high) >>> 1;
      if (job.rowIndices[middle] < row) low = middle + 1;
      else high = middle;
    }
    cursors[column] = low;
    precedingEntryCount += low - job.starts[column];
  }
  return precedingEntryCount;
}

/** Sets `rowCursors` to the offsets of rows [start, end), beginning at `entryOffset`. Returns the end offset. */
function computeRowOffsets(
  job: SparsePackJob,
  cursors: Span<i32>,
  rowCursors: Span<i32>,
  start: i32,
  end: i32,
  entryOffset: i32,
): i32 {
  const rowIndices = job.rowIndices;
  for (let row = start; row < end; row++) rowCursors[row] = job.textColumnCount;
  for (let column = 0; column < job.sparseColumnCount; column++) {
    const columnEnd = job.ends[column];
    for (let entry = cursors[column]; entry < columnEnd && rowIndices[entry] < end; entry++)
      rowCursors[rowIndices[entry]]++;
  }
  for (let row = start; row < end; row++) {
    const rowEntryCount = rowCursors[row];
    rowCursors[row] = entryOffset;
    entryOffset += rowEntryCount;
    job.design.rowStarts[row + 1] = entryOffset;
  }
  return entryOffset;
}

function writeEntries(job: SparsePackJob, cursors: Span<i32>, rowCursors: Span<i32>, start: i32, end: i32): void {
  const rowIndices = job.rowIndices;
  const entrySlots = job.design.entrySlots;
  const entryValues = job.design.entryValues;
  const hasValues = job.design.hasValues;
  for (let column = 0; column < job.sparseColumnCount; column++) {
    const columnEnd = job.ends[column];
    const slot = job.columnSlots[column];
    let entry = cursors[column];
    for (; entry < columnEnd && rowIndices[entry] < end; entry++) {
      const row = rowIndices[entry];
      const entryOffset = rowCursors[row];
      rowCursors[row] = entryOffset + 1;
      entrySlots[entryOffset] = slot;
      if (hasValues) entryValues[entryOffset] = (job.values[entry] * job.multipliers[slot]) as f32;
    }
    cursors[column] = entry;
  }
  for (let column = 0; column < job.textColumnCount; column++) {
    const codes = job.codes.subarray(column * job.rowCount);
    const levelSlots = job.slotByColumn.subarray(job.firstLevelColumns[column]);
    for (let row = start; row < end; row++) {
      entrySlots[rowCursors[row] + column] = levelSlots[codes[row]];
      if (hasValues) entryValues[rowCursors[row] + column] = 1;
    }
  }
}

/** Transposes one task's rows, a block at a time. */
export function packSparseRows(job: SparsePackJob, taskIndex: i32, threadIndex: i32): void {
  const cursors = job.scratch.subarray(threadIndex * (job.sparseColumnCount + job.rowsPerBlock));
  const taskEnd = min(job.rowCount, (taskIndex + 1) * job.rowsPerTask);
  let entryOffset = seekCursors(job, cursors, taskIndex * job.rowsPerTask);
  for (let start = taskIndex * job.rowsPerTask; start < taskEnd; start += job.rowsPerBlock) {
    const end = min(taskEnd, start + job.rowsPerBlock);
    const rowCursors = cursors.subarray(job.sparseColumnCount - start);
    entryOffset = computeRowOffsets(job, cursors, rowCursors, start, end, entryOffset);
    writeEntries(job, cursors, rowCursors, start, end);
  }
}
