import { Span } from "../../../runtime/kernel/span";

/** Boosting's per-row arrays, each padded to `paddedRowCount`. */
@unmanaged
export class RowBuffers {
  /** A multiple of 64. */
  paddedRowCount!: i32;
  /** The row count of one task, a multiple of 64. It does not depend on the thread count, so neither does any sum. */
  rowsPerChunk!: i32;
  /** Positive for a training row, negative for a validation row, and 0 for padding. */
  weights!: Span<f32>;
  /** A bitset of the rows sampled for the current tree. */
  sampleBits!: Span<u64>;
  /** Each row's leaf in the current tree: one byte, or two if `hasWideLeafIndices`. */
  leafIndices!: Span<u8>;
  hasWideLeafIndices!: bool;
  /** For each byte value, the indices of its set bits as 16-bit integers. */
  bitIndexTable!: Span<v128>;
  /** The scores of the output that the current tree adds to. */
  scores!: Span<f64>;
  /** Each row's gradient and hessian for that output, weight included. */
  gradients!: Span<f32>;

  @inline
  getChunkStart(chunk: i32): i32 {
    return chunk * this.rowsPerChunk;
  }

  @inline
  getChunkEnd(chunk: i32): i32 {
    return min(this.paddedRowCount, (chunk + 1) * this.rowsPerChunk);
  }
}
