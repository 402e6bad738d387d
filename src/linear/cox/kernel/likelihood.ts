// The three passes of one evaluation: the scores and the gradient by row block, and the risk sets between them.
import { addProduct, addTransposedProduct } from "../../../design/kernel/products";
import { getPartitionStart, RowBlocks } from "../../../design/kernel/row-blocks";
import { evaluatePartialLikelihood } from "../../../loss/kernel/cox";
import { LossRows } from "../../../loss/kernel/loss-rows";
import { Span } from "../../../runtime/kernel/span";
import { fillZeros } from "../../../runtime/kernel/vectors";

/** The partial likelihood of a design matrix. */
@unmanaged
export class CoxJob {
  design!: RowBlocks;
  lossRows!: LossRows;
  partitionCount!: i32;
  /** By slot. */
  coefficients!: Span<f64>;
  /** `sumStride` for each partition: the negative gradient, by slot. */
  sums!: Span<f64>;
  sumStride!: i32;
}

/** Adds X · `coefficients` to the scores of one partition of the row blocks. */
export function computeScores(job: CoxJob, partition: i32, _threadIndex: i32): void {
  const design = job.design;
  const endBlock = getPartitionStart(design.blockCount, partition + 1, job.partitionCount);
  for (let block = getPartitionStart(design.blockCount, partition, job.partitionCount); block < endBlock; block++)
    addProduct(design, block, job.coefficients, job.lossRows.scores.subarray(block * design.rowsPerBlock));
}

/** Writes the derivatives of all rows, and returns half the deviance. */
export function evaluateScores(job: CoxJob): f64 {
  return evaluatePartialLikelihood(job.lossRows);
}

/** Sums the negative gradient of one partition of the row blocks. */
export function sumGradient(job: CoxJob, partition: i32, _threadIndex: i32): void {
  const design = job.design;
  const sums = job.sums.subarray(partition * job.sumStride);
  fillZeros(sums, job.sumStride);
  const endBlock = getPartitionStart(design.blockCount, partition + 1, job.partitionCount);
  for (let block = getPartitionStart(design.blockCount, partition, job.partitionCount); block < endBlock; block++)
    addTransposedProduct(design, block, job.lossRows.negativeGradients.subarray(block * design.rowsPerBlock), sums);
}
