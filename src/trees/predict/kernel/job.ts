import { Span } from "../../../runtime/kernel/span";

/** One panel of rows to score. The trees are laid out as in ../packed.ts, and the lanes as in ../lane-plan.ts. */
@unmanaged
export class ScoreJob {
  treeCount!: i32;
  outputCount!: i32;
  leafWidth!: i32;
  baseScores!: Span<f64>;
  roots!: Span<i32>;
  /** The number of words in each tree. */
  treeWordCounts!: Span<i32>;
  words!: Span<i32>;
  categoryBitsets!: Span<i32>;
  leafValues!: Span<f64>;

  laneCount!: i32;
  lanes!: Span<i32>;
  edges!: Span<f64>;
  stepStarts!: Span<i32>;
  steps!: Span<i32>;
  byteSets!: Span<u8>;
  leafOffsets!: Span<i32>;

  rowCount!: i32;
  tileRowCount!: i32;
  /** The distance between slots in `values`, and between outputs in `sums`. */
  stride!: i32;
  values!: Span<f64>;
  sums!: Span<f64>;
  /** For each thread, rows of `tileRowCount` bytes: two for each lane, then one for positions. */
  laneBytes!: Span<u8>;
  /** For each thread, `3 * tileRowCount` words. */
  cursors!: Span<i32>;
}
