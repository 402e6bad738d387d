import { Span } from "../../runtime/kernel/span";

/**
 * A centered design matrix in blocks of rows. Kernels index its columns by slot: first the dense slots (the intercept,
 * then the dense columns, then zero padding), then the sparse columns, then the levels of each categorical column.
 */
@unmanaged
export class RowBlocks {
  /** Even. The last block is padded with copies of the last row, which callers must give weight 0. */
  rowsPerBlock!: i32;
  blockCount!: i32;
  slotCount!: i32;
  /** A multiple of 4. */
  denseSlotCount!: i32;
  /** For each block and each group of 4 dense slots: one cache line for each pair of rows, 2 rows × 4 slots. */
  denseValues!: Span<f64>;
  categoricalCount!: i32;
  /** Row-major, rows × `categoricalCount`: the slot of the row's level. */
  levelSlots!: Span<i32>;
  hasSparseEntries!: bool;
  /** For each row: the start and the end of its entries in `entrySlots` and `entryValues`. */
  entryRanges!: Span<i32>;
  /** Ascending within each row. */
  entrySlots!: Span<i32>;
  entryValues!: Span<f64>;
}

/** The start of part `partIndex`, where `itemCount` items are split evenly into `partCount` contiguous parts. */
export function getPartitionStart(itemCount: i32, partIndex: i32, partCount: i32): i32 {
  return (((partIndex as i64) * itemCount) / partCount) as i32;
}

/** The offset of a dense slot within a block. Rows `row` and `row + 1`, for even `row`, are `4 * row` further on. */
// @inline
export function getPackedOffset(design: RowBlocks, slot: i32): i32 {
  return (slot & ~3) * design.rowsPerBlock + 2 * (slot & 3);
}

/** The dense values of one block. */
// @inline
export function getDenseValues(design: RowBlocks, blockIndex: i32): Span<f64> {
  return design.denseValues.subarray(blockIndex * design.rowsPerBlock * design.denseSlotCount);
}

/** The level slots of one block. */
// @inline
export function getLevelSlots(design: RowBlocks, blockIndex: i32): Span<i32> {
  return design.levelSlots.subarray(blockIndex * design.rowsPerBlock * design.categoricalCount);
}

/** The sparse entry ranges of one block. */
// @inline
export function getEntryRanges(design: RowBlocks, blockIndex: i32): Span<i32> {
  return design.entryRanges.subarray(2 * blockIndex * design.rowsPerBlock);
}
