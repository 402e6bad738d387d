// Builds the stored bins: column-major for splits, and row-major (selected columns only) for histograms.
import { Span } from "../../../runtime/kernel/span";
import { RowBuffers } from "./row-buffers";

/** Adds `radix` times each code to a column's bytes. No sum exceeds 255, so byte pairs multiply as 16-bit lanes. */
export function addCodes(column: Span<u8>, codes: Span<u8>, radix: i32, length: i32): void {
  const factor = i16x8.splat(radix as i16);
  for (let row = 0; row < length; row += 16) {
    column.setVector(row, i8x16.add(column.getVector(row), i16x8.mul(codes.getVector(row), factor)));
  }
}

/** Columns to transpose into row-major order. */
@unmanaged
export class PackingJob {
  rowBuffers!: RowBuffers;
  /** The addresses of `stride` columns. */
  columnAddresses!: Span<u32>;
  /** A multiple of 8. */
  stride!: i32;
  packedRows!: Span<u8>;
}

// @inline
function interleaveLow(first: v128, second: v128): v128 {
  return i8x16.shuffle(first, second, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
}

// @inline
function interleaveHigh(first: v128, second: v128): v128 {
  return i8x16.shuffle(first, second, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31);
}

/** Eight rows of two columns, interleaved. */
// @inline
function interleaveColumns(first: u32, second: u32, row: i32): v128 {
  return interleaveLow(v128.load64_zero(first + row), v128.load64_zero(second + row));
}

/** Writes four rows of eight bytes, from their even and their odd columns. */
// @inline
function storeRows(even: v128, odd: v128, address: usize, stride: i32): void {
  const low = interleaveLow(even, odd);
  const high = interleaveHigh(even, odd);
  v128.store64_lane(address, low, 0);
  v128.store64_lane(address + stride, low, 1);
  v128.store64_lane(address + 2 * stride, high, 0);
  v128.store64_lane(address + 3 * stride, high, 1);
}

/** Transposes a chunk in 8 × 8 byte tiles, 64 rows at a time so that each cache line is read once. */
export function packRows(job: PackingJob, chunk: i32, _thread: i32): void {
  const stride = job.stride;
  const end = job.rowBuffers.getChunkEnd(chunk);
  for (let start = job.rowBuffers.getChunkStart(chunk); start < end; start += 64) {
    for (let startColumn = 0; startColumn < stride; startColumn += 8) {
      const columnAddresses = job.columnAddresses.subarray(startColumn);
      for (let row = start; row < start + 64; row += 8) {
        const pair04 = interleaveColumns(columnAddresses[0], columnAddresses[4], row);
        const pair26 = interleaveColumns(columnAddresses[2], columnAddresses[6], row);
        const pair15 = interleaveColumns(columnAddresses[1], columnAddresses[5], row);
        const pair37 = interleaveColumns(columnAddresses[3], columnAddresses[7], row);
        const address = job.packedRows.address + (row as usize) * stride + startColumn;
        storeRows(interleaveLow(pair04, pair26), interleaveLow(pair15, pair37), address, stride);
        storeRows(interleaveHigh(pair04, pair26), interleaveHigh(pair15, pair37), address + 4 * stride, stride);
      }
    }
  }
}
