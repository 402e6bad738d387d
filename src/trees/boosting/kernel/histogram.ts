// A stored histogram is the leaf's total, then a cell for each code of the sparse features, then 256 cells for
// each packed column. Each thread fills a thread-local histogram.
import { Span } from "../../../runtime/kernel/span";
import { addToCell, clearCells, FixedPointScales, toCells } from "./cells";
import { LeafPartition, partitionRows } from "./partition";
import { RowBuffers } from "./row-buffers";

/** The bytes of a row that are gathered at once. */
const COLUMNS_PER_SLICE = 32;
/** Seven columns' cells take 28 kB, which fits in the L1 cache: 30% faster than a whole row at once. */
const COLUMNS_PER_PASS = 7;
const COLUMN_BYTES = 4096;

/** One pass over the rows, which applies a split and builds the histogram of one child. */
@unmanaged
export class HistogramJob {
  rowBuffers!: RowBuffers;
  scales!: FixedPointScales;
  partition!: LeafPartition;
  /** Whether to build the histogram of the rows that `partition` selects. */
  shouldBuild!: bool;
  /** At most 2¹⁶. Sums are exact, so this may depend on the thread count. */
  rowsPerTask!: i32;
  /** The number of rows gathered at once. */
  rowsPerBlock!: i32;

  /** Row-major bins, `stride` bytes per row, of which the first `columnCount` are valid. */
  packedRows!: Span<u8>;
  stride!: i32;
  columnCount!: i32;
  /** The cell indices of each row's sparse features, in CSR form. */
  sparseRowStarts!: Span<i32>;
  sparseCellIndices!: Span<i32>;
  /** The first cell of the packed columns. It is 1 if there are no sparse features. */
  firstPackedCell!: i32;

  threadCount!: i32;
  /** For each thread, `histogramCapacity` cells. */
  histograms!: Span<v128>;
  histogramCapacity!: i32;
  /** For each thread, whether it has initialized its histogram for this leaf. */
  initializedFlags!: Span<i32>;
  /** For each thread, `rowsPerTask` + 16 row offsets, relative to the task's first row. */
  rowOffsetBuffers!: Span<u16>;
  /** For each thread, a cell for each row of a block. */
  rowCells!: Span<v128>;
  /** For each thread, `COLUMNS_PER_SLICE` bytes for each row of a block. */
  slices!: Span<u8>;
  /** For each thread, the start and end in `sparseCellIndices` of each row of a block. */
  ranges!: Span<i32>;
  /** The number of tasks that merge the threads' histograms. */
  mergeTaskCount!: i32;

  @inline
  get cellCount(): i32 {
    return this.firstPackedCell + 256 * this.columnCount;
  }

  @inline
  getThreadHistogram(thread: i32): Span<v128> {
    return this.histograms.subarray(thread * this.histogramCapacity);
  }
}

/** There is no prefetch instruction, but the cache misses of so tight a loop overlap. */
function gatherSlice(source: usize, stride: i32, rowOffsets: Span<u16>, length: i32, width: i32, slice: usize): void {
  const end = rowOffsets.subarray(length).address;
  for (let cursor = rowOffsets.address; cursor < end; cursor += 2, slice += width) {
    const rowAddress = source + (load<u16>(cursor) as usize) * stride;
    v128.store(slice, v128.load(rowAddress));
    if (width > 16) v128.store(slice, v128.load(rowAddress, 16), 16);
  }
}

// @inline
function getCellAddress(histogram: usize, byte: u8): usize {
  return histogram + ((byte as usize) << 4);
}

/** Inlined with a constant `width`, which removes the branches. Constant offsets save an addition each. */
// @inline
function accumulateRows(
  histogram: usize,
  binAddress: usize,
  stride: i32,
  cells: Span<v128>,
  length: i32,
  width: i32,
): void {
  const end = cells.subarray(length).address;
  for (let cursor = cells.address; cursor < end; cursor += 16, binAddress += stride) {
    const cell = v128.load(cursor);
    let cellAddress = getCellAddress(histogram, load<u8>(binAddress));
    v128.store(cellAddress, i64x2.add(v128.load(cellAddress), cell));
    if (width === 1) continue;
    cellAddress = getCellAddress(histogram, load<u8>(binAddress, 1));
    v128.store(cellAddress, i64x2.add(v128.load(cellAddress, COLUMN_BYTES), cell), COLUMN_BYTES);
    if (width === 2) continue;
    cellAddress = getCellAddress(histogram, load<u8>(binAddress, 2));
    v128.store(cellAddress, i64x2.add(v128.load(cellAddress, 2 * COLUMN_BYTES), cell), 2 * COLUMN_BYTES);
    if (width === 3) continue;
    cellAddress = getCellAddress(histogram, load<u8>(binAddress, 3));
    v128.store(cellAddress, i64x2.add(v128.load(cellAddress, 3 * COLUMN_BYTES), cell), 3 * COLUMN_BYTES);
    if (width === 4) continue;
    cellAddress = getCellAddress(histogram, load<u8>(binAddress, 4));
    v128.store(cellAddress, i64x2.add(v128.load(cellAddress, 4 * COLUMN_BYTES), cell), 4 * COLUMN_BYTES);
    if (width === 5) continue;
    cellAddress = getCellAddress(histogram, load<u8>(binAddress, 5));
    v128.store(cellAddress, i64x2.add(v128.load(cellAddress, 5 * COLUMN_BYTES), cell), 5 * COLUMN_BYTES);
    if (width === 6) continue;
    cellAddress = getCellAddress(histogram, load<u8>(binAddress, 6));
    v128.store(cellAddress, i64x2.add(v128.load(cellAddress, 6 * COLUMN_BYTES), cell), 6 * COLUMN_BYTES);
  }
}

function accumulatePass(
  histogram: usize,
  binAddress: usize,
  stride: i32,
  cells: Span<v128>,
  length: i32,
  width: i32,
): void {
  if (width === 7) accumulateRows(histogram, binAddress, stride, cells, length, 7);
  else if (width === 6) accumulateRows(histogram, binAddress, stride, cells, length, 6);
  else if (width === 5) accumulateRows(histogram, binAddress, stride, cells, length, 5);
  else if (width === 4) accumulateRows(histogram, binAddress, stride, cells, length, 4);
  else if (width === 3) accumulateRows(histogram, binAddress, stride, cells, length, 3);
  else if (width === 2) accumulateRows(histogram, binAddress, stride, cells, length, 2);
  else accumulateRows(histogram, binAddress, stride, cells, length, 1);
}

function accumulatePackedColumns(
  job: HistogramJob,
  firstRow: i32,
  rowOffsets: Span<u16>,
  cells: Span<v128>,
  length: i32,
  thread: i32,
): void {
  const packedAddress = job.packedRows.address + (firstRow as usize) * job.stride;
  // Short contiguous rows, as in the root, need no gathering.
  const isContiguous =
    job.stride <= COLUMNS_PER_SLICE && (rowOffsets[length - 1] as i32) - (rowOffsets[0] as i32) === length - 1;
  const slice = isContiguous
    ? packedAddress + (rowOffsets[0] as usize) * job.stride
    : job.slices.subarray(thread * job.rowsPerBlock * COLUMNS_PER_SLICE).address;
  for (let startColumn = 0; startColumn < job.columnCount; startColumn += COLUMNS_PER_SLICE) {
    const columnCount = min(COLUMNS_PER_SLICE, job.columnCount - startColumn);
    const stride = isContiguous ? job.stride : columnCount > 16 ? COLUMNS_PER_SLICE : 16;
    if (!isContiguous) gatherSlice(packedAddress + startColumn, job.stride, rowOffsets, length, stride, slice);
    const histogram = job.getThreadHistogram(thread).subarray(job.firstPackedCell + 256 * startColumn);
    for (
      let processedCount = 0, remainingPassCount = (columnCount + COLUMNS_PER_PASS - 1) / COLUMNS_PER_PASS;
      remainingPassCount > 0;
      remainingPassCount--
    ) {
      const width = (columnCount - processedCount) / remainingPassCount;
      accumulatePass(
        histogram.subarray(256 * processedCount).address,
        slice + processedCount,
        stride,
        cells,
        length,
        width,
      );
      processedCount += width;
    }
  }
}

/**
 * Each row's first four entries are copied to a flat list unconditionally, since a loop over one or two entries
 * would cause a branch misprediction at every row.
 */
function accumulateSparseFeatures(
  job: HistogramJob,
  firstRow: i32,
  rowOffsets: Span<u16>,
  cells: Span<v128>,
  length: i32,
  thread: i32,
): void {
  const histogram = job.getThreadHistogram(thread);
  const starts = job.sparseRowStarts.subarray(firstRow);
  const entries = job.sparseCellIndices;
  const cellIndices = changetype<Span<i32>>(job.slices.subarray(thread * job.rowsPerBlock * COLUMNS_PER_SLICE));
  const entryRowIndices = cellIndices.subarray(4 * job.rowsPerBlock);
  const ranges = job.ranges.subarray(2 * thread * job.rowsPerBlock);
  // A loop for each of the two reads that miss the cache lets the misses overlap.
  for (let index = 0; index < length; index++) {
    store<u64>(ranges.subarray(2 * index).address, load<u64>(starts.subarray(rowOffsets[index] as i32).address));
  }
  for (let index = 0; index < length; index++) cellIndices.setVector(4 * index, entries.getVector(ranges[2 * index]));
  let flatLength = 0;
  for (let index = 0; index < length; index++) {
    const start = ranges[2 * index];
    const end = ranges[2 * index + 1];
    cellIndices.setVector(flatLength, cellIndices.getVector(4 * index));
    entryRowIndices.setVector(flatLength, i32x4.splat(index));
    flatLength += min(4, end - start);
    for (let entry = start + 4; entry < end; entry++)
      addToCell(histogram.subarray(entries[entry]).address, cells[index]);
  }
  for (let entry = 0; entry < flatLength; entry++)
    addToCell(histogram.subarray(cellIndices[entry]).address, cells[entryRowIndices[entry]]);
}

/** Partitions one task's rows and accumulates them into the thread's histogram. */
export function buildHistogram(job: HistogramJob, task: i32, thread: i32): void {
  const start = task * job.rowsPerTask;
  const end = min(job.rowBuffers.paddedRowCount, start + job.rowsPerTask);
  const rowOffsets = job.rowOffsetBuffers.subarray(thread * (job.rowsPerTask + 16));
  const selectedRowCount = partitionRows(job.rowBuffers, job.partition, start, end, rowOffsets);
  if (!job.shouldBuild) return;
  const histogram = job.getThreadHistogram(thread);
  if (!job.initializedFlags[thread]) {
    clearCells(histogram, job.cellCount);
    job.initializedFlags[thread] = 1;
  }
  const cells = job.rowCells.subarray(thread * job.rowsPerBlock);
  for (
    let processedCount = 0, remainingBlockCount = (selectedRowCount + job.rowsPerBlock - 1) / job.rowsPerBlock;
    remainingBlockCount > 0;
    remainingBlockCount--
  ) {
    const length = (selectedRowCount - processedCount) / remainingBlockCount;
    addToCell(
      histogram.address,
      toCells(
        job.rowBuffers.gradients.subarray(2 * start),
        rowOffsets.subarray(processedCount),
        length,
        job.scales,
        cells,
      ),
    );
    accumulatePackedColumns(job, start, rowOffsets.subarray(processedCount), cells, length, thread);
    if (job.firstPackedCell > 1)
      accumulateSparseFeatures(job, start, rowOffsets.subarray(processedCount), cells, length, thread);
    processedCount += length;
  }
}

/** Returns the first initialized thread histogram, into which the other threads' histograms are merged. */
export function getMergedHistogram(job: HistogramJob): Span<v128> {
  let thread = 0;
  while (!job.initializedFlags[thread]) thread++;
  return job.getThreadHistogram(thread);
}

/** Adds one task's range of cells from the other threads' histograms to the merged histogram. */
export function mergeHistograms(job: HistogramJob, task: i32, _thread: i32): void {
  const cellsPerTask = job.cellCount / job.mergeTaskCount + 1;
  const end = min(job.cellCount, (task + 1) * cellsPerTask);
  const mergedHistogram = getMergedHistogram(job);
  for (let thread = 1; thread < job.threadCount; thread++) {
    const threadHistogram = job.getThreadHistogram(thread);
    if (!job.initializedFlags[thread] || threadHistogram.address === mergedHistogram.address) continue;
    for (let cell = task * cellsPerTask; cell < end; cell++)
      addToCell(mergedHistogram.subarray(cell).address, threadHistogram[cell]);
  }
}
