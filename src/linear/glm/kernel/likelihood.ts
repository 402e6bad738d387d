import { addProduct, addTransposedProduct } from "../../../design/kernel/products";
import { getPartitionStart, RowBlocks } from "../../../design/kernel/row-blocks";
import { evaluateLossBlock } from "../../../loss/kernel/dispatch.generated";
import { LossRows } from "../../../loss/kernel/loss-rows";
import { Span } from "../../../runtime/kernel/span";
import { copyFloat64, fillZeros } from "../../../runtime/kernel/vectors";

/** Any row loss of the scores `offset + X · coefficients`, and its negative gradient. */
@unmanaged
export class LikelihoodJob {
  design!: RowBlocks;
  lossRows!: LossRows;
  partitionCount!: i32;
  /** The first output with coefficients. The scores of earlier outputs, a softmax's reference class, stay 0. */
  firstOutput!: i32;
  /** Absent if there is none. */
  offset!: Span<f64>;
  /** Slots × outputs with coefficients. */
  coefficients!: Span<f64>;
  /** `sumStride` for each partition: the loss, then the negative gradient in the layout of `coefficients`. */
  sums!: Span<f64>;
  sumStride!: i32;
}

/** Sums one partition of the row blocks. A block is still in cache when the gradient reads it again. */
export function sumLikelihood(job: LikelihoodJob, partition: i32, _threadIndex: i32): void {
  const design = job.design;
  const rows = job.lossRows;
  const rowsPerBlock = design.rowsPerBlock;
  const sums = job.sums.subarray(partition * job.sumStride);
  fillZeros(sums, job.sumStride);
  const endBlock = getPartitionStart(design.blockCount, partition + 1, job.partitionCount);
  for (let block = getPartitionStart(design.blockCount, partition, job.partitionCount); block < endBlock; block++) {
    const startRow = block * rowsPerBlock;
    for (let output = job.firstOutput; output < rows.outputCount; output++) {
      const scores = rows.scores.subarray(output * rows.outputStride + startRow);
      if (job.offset.address === 0) fillZeros(scores, rowsPerBlock);
      else copyFloat64(scores, job.offset.subarray(startRow), rowsPerBlock);
      addProduct(design, block, job.coefficients.subarray((output - job.firstOutput) * design.slotCount), scores);
    }
    sums[0] += f64x2.extract_lane(evaluateLossBlock(rows, startRow, startRow + rowsPerBlock), 0);
    for (let output = job.firstOutput; output < rows.outputCount; output++) {
      const residuals = rows.negativeGradients.subarray(output * rows.outputStride + startRow);
      addTransposedProduct(design, block, residuals, sums.subarray(1 + (output - job.firstOutput) * design.slotCount));
    }
  }
}
