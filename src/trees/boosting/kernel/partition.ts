// Rows are never reordered. Each has a leaf index, and a split updates 16 of them at a time. Unsampled rows and
// validation rows are assigned to their leaves in the same pass.
import { Span } from "../../../runtime/kernel/span";
import { RowBuffers } from "./row-buffers";

/** A split, expressed on the stored bytes. */
@unmanaged
export class LeafPartition {
  sourceLeaf!: i32;
  targetLeaf!: i32;
  column!: Span<u8>;
  /** The bytes whose rows move. Byte `b` is bit `(b >> 4) & 7` of entry `(b & 15) + 16 * (b >> 7)`. */
  movedByteSet!: Span<u8>;
  /** If the set is one contiguous byte range, which may wrap past 255: its start and length. Otherwise −1 length. */
  firstByte!: i32;
  byteCount!: i32;
  /** Whether to select the rows that stay in `sourceLeaf` instead of those that move. */
  selectsSourceRows!: bool;
}

const BIT_MASKS = memory.data<u8>([1, 2, 4, 8, 16, 32, 64, 128]);

// @inline
function splatLeaf<LeafIndex>(leaf: i32): v128 {
  return sizeof<LeafIndex>() === 1 ? i8x16.splat(leaf as i8) : i16x8.splat(leaf as i16);
}

/** Returns a byte mask of which of 16 rows are in `leaf`. */
// @inline
function computeLeafMask<LeafIndex>(leafIndices: Span<LeafIndex>, row: i32, leaf: v128): v128 {
  if (sizeof<LeafIndex>() === 1) return i8x16.eq(leafIndices.getVector(row), leaf);
  return i8x16.narrow_i16x8_s(
    i16x8.eq(leafIndices.getVector(row), leaf),
    i16x8.eq(leafIndices.getVector(row + 8), leaf),
  );
}

/** XORs `xorMask` into the leaf indices of those of 16 rows that `moveMask` selects. */
// @inline
function relabelRows<LeafIndex>(leafIndices: Span<LeafIndex>, row: i32, moveMask: v128, xorMask: v128): void {
  const lowMask = sizeof<LeafIndex>() === 1 ? moveMask : i16x8.extend_low_i8x16_s(moveMask);
  leafIndices.setVector(row, v128.xor(leafIndices.getVector(row), v128.and(lowMask, xorMask)));
  if (sizeof<LeafIndex>() === 1) return;
  leafIndices.setVector(
    row + 8,
    v128.xor(leafIndices.getVector(row + 8), v128.and(i16x8.extend_high_i8x16_s(moveMask), xorMask)),
  );
}

/** Returns a byte mask of which bytes are in a {@link LeafPartition}'s `movedByteSet`. */
// @inline
function computeSetMask(bytes: v128, lowSet: v128, highSet: v128): v128 {
  // An index with its top bit set selects zero, which picks the half of the set.
  const index = v128.and(bytes, i8x16.splat(-113));
  const entry = v128.or(i8x16.swizzle(lowSet, index), i8x16.swizzle(highSet, v128.xor(index, i8x16.splat(-128))));
  const bit = i8x16.swizzle(v128.load64_zero(BIT_MASKS), v128.and(i16x8.shr_u(bytes, 4), i8x16.splat(7)));
  return i8x16.eq(v128.and(entry, bit), bit);
}

/** Appends `baseOffsets` plus the index of each set bit of the low byte at `address`. Returns the new end address. */
// @inline
function appendRowOffsets(bits: i32, bitIndexTable: Span<v128>, baseOffsets: v128, address: usize): usize {
  const byte = bits & 255;
  v128.store(address, i16x8.add(bitIndexTable[byte], baseOffsets));
  return address + (popcnt(byte) << 1);
}

/** Inlined with a constant `isRange`. Selecting rows in the same loop hides the load latency of the column. */
// @inline
function partitionAndSelect<LeafIndex>(
  rowBuffers: RowBuffers,
  partition: LeafPartition,
  start: i32,
  end: i32,
  rowOffsets: Span<u16>,
  isRange: bool,
): i32 {
  const leafIndices = changetype<Span<LeafIndex>>(rowBuffers.leafIndices);
  const column = partition.column;
  const sampleAddress = rowBuffers.sampleBits.address;
  const bitIndexTable = rowBuffers.bitIndexTable;
  const sourceLeaf = splatLeaf<LeafIndex>(partition.sourceLeaf);
  const xorMask = splatLeaf<LeafIndex>(partition.sourceLeaf ^ partition.targetLeaf);
  const selectsSourceRows = i8x16.splat(partition.selectsSourceRows ? -1 : 0);
  const lowSet = partition.movedByteSet.getVector(0);
  const highSet = partition.movedByteSet.getVector(16);
  // A bias of −128 lets a signed comparison order unsigned bytes.
  const rangeStart = i8x16.splat((partition.firstByte + 128) as i8);
  const rangeLimit = i8x16.splat((partition.byteCount - 128) as i8);
  const offsetStep = i16x8.splat(8);
  let address = rowOffsets.address;
  let offsets = i16x8.splat(0);
  let row = start;
  do {
    const bytes = column.getVector(row);
    const setMask = isRange
      ? i8x16.lt_s(i8x16.sub(bytes, rangeStart), rangeLimit)
      : computeSetMask(bytes, lowSet, highSet);
    const leafMask = computeLeafMask<LeafIndex>(leafIndices, row, sourceLeaf);
    relabelRows<LeafIndex>(leafIndices, row, v128.and(leafMask, setMask), xorMask);
    const bits =
      i8x16.bitmask(v128.and(leafMask, v128.xor(setMask, selectsSourceRows))) & load<u16>(sampleAddress + (row >> 3));
    address = appendRowOffsets(bits, bitIndexTable, offsets, address);
    offsets = i16x8.add(offsets, offsetStep);
    address = appendRowOffsets(bits >> 8, bitIndexTable, offsets, address);
    offsets = i16x8.add(offsets, offsetStep);
    row += 16;
  } while (row < end);
  return ((address - rowOffsets.address) >> 1) as i32;
}

function partitionByLeafType<LeafIndex>(
  rowBuffers: RowBuffers,
  partition: LeafPartition,
  start: i32,
  end: i32,
  rowOffsets: Span<u16>,
): i32 {
  if (partition.byteCount >= 0)
    return partitionAndSelect<LeafIndex>(rowBuffers, partition, start, end, rowOffsets, true);
  return partitionAndSelect<LeafIndex>(rowBuffers, partition, start, end, rowOffsets, false);
}

/**
 * Applies a split to a row range, writes the offsets from `start` of one child's sampled rows to `rowOffsets`, and
 * returns their count. Writes up to 16 entries past that count.
 */
export function partitionRows(
  rowBuffers: RowBuffers,
  partition: LeafPartition,
  start: i32,
  end: i32,
  rowOffsets: Span<u16>,
): i32 {
  if (rowBuffers.hasWideLeafIndices) return partitionByLeafType<u16>(rowBuffers, partition, start, end, rowOffsets);
  return partitionByLeafType<u8>(rowBuffers, partition, start, end, rowOffsets);
}

/** The score update for a finished tree. */
@unmanaged
export class UpdateJob {
  rowBuffers!: RowBuffers;
  leafValues!: Span<f64>;
}

function addLeafValuesInRange<LeafIndex>(job: UpdateJob, start: i32, end: i32): void {
  const leafIndices = changetype<Span<LeafIndex>>(job.rowBuffers.leafIndices);
  const scores = job.rowBuffers.scores;
  const values = job.leafValues;
  for (let row = start; row < end; row += 2) {
    const pair = f64x2(values[leafIndices[row] as i32], values[leafIndices[row + 1] as i32]);
    scores.setVector(row, f64x2.add(scores.getVector(row), pair));
  }
  for (let row = start; row < end; row += 16 / sizeof<LeafIndex>()) leafIndices.setVector(row, i8x16.splat(0));
}

/** Adds each row's leaf value to its score, and resets its leaf index to 0 for the next tree. */
export function addLeafValues(job: UpdateJob, chunk: i32, _thread: i32): void {
  const rowBuffers = job.rowBuffers;
  if (rowBuffers.hasWideLeafIndices)
    addLeafValuesInRange<u16>(job, rowBuffers.getChunkStart(chunk), rowBuffers.getChunkEnd(chunk));
  else addLeafValuesInRange<u8>(job, rowBuffers.getChunkStart(chunk), rowBuffers.getChunkEnd(chunk));
}
