// Each group's score Σ r x, from one sequential pass over the rows.
import { addGatheredRow, gatherRow } from "../../../design/kernel/gather";
import { RowBlocks } from "../../../design/kernel/row-blocks";
import { Span } from "../../../runtime/kernel/span";

/** Each task sums one range of rows into its own slots × groups matrix. */
@unmanaged
export class RowOrderJob {
  design!: RowBlocks;
  scores!: Span<f64>;
  groups!: Span<i32>;
  rowCount!: i32;
  rowsPerTask!: i32;
  /** Output, zero on entry: `sumsStride` for each task. */
  sums!: Span<f64>;
  sumsStride!: i32;
  /** `vectorStride` for each thread. */
  rowSlots!: Span<i32>;
  rowValues!: Span<f64>;
  vectorStride!: i32;
}

/** Adds score × row to the sum of the row's group, for the rows of one task. */
export function sumScoresInRowOrder(job: RowOrderJob, taskIndex: i32, threadIndex: i32): void {
  const design = job.design;
  const slots = job.rowSlots.subarray(threadIndex * job.vectorStride);
  const values = job.rowValues.subarray(threadIndex * job.vectorStride);
  const sums = job.sums.subarray(taskIndex * job.sumsStride);
  const endRow = min(job.rowCount, (taskIndex + 1) * job.rowsPerTask);
  for (let row = taskIndex * job.rowsPerTask; row < endRow; row++) {
    const count = gatherRow(design, row, slots, values);
    addGatheredRow(sums.subarray(job.groups[row] * design.slotCount), job.scores[row], slots, values, count);
  }
}
