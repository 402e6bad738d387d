import { dotGatheredRow, gatherRow } from "../../../design/kernel/gather";
import { RowBlocks } from "../../../design/kernel/row-blocks";
import { Span } from "../../../runtime/kernel/span";

/** xᵀAx of each row x, at the square of its nonzero count. */
@unmanaged
export class QuadraticFormJob {
  design!: RowBlocks;
  /** A: slots × slots, symmetric. */
  matrix!: Span<f64>;
  /** One for each padded row. */
  results!: Span<f64>;
  /** `scratchStride` for each thread. */
  rowSlots!: Span<i32>;
  rowValues!: Span<f64>;
  scratchStride!: i32;
}

/** Computes one row block. */
export function computeQuadraticForms(job: QuadraticFormJob, blockIndex: i32, threadIndex: i32): void {
  const design = job.design;
  const slots = job.rowSlots.subarray(threadIndex * job.scratchStride);
  const values = job.rowValues.subarray(threadIndex * job.scratchStride);
  for (let row = blockIndex * design.rowsPerBlock; row < (blockIndex + 1) * design.rowsPerBlock; row++) {
    const count = gatherRow(design, row, slots, values);
    let sum: f64 = 0;
    for (let entry = 0; entry < count; entry++) {
      const matrixRow = job.matrix.subarray(slots[entry] * design.slotCount);
      const value = values[entry];
      sum += value * (value * matrixRow[slots[entry]] + 2 * dotGatheredRow(slots, values, entry, matrixRow));
    }
    job.results[row] = sum;
  }
}
