// The parallel jobs that sum Gram matrices: over a loaded design matrix, or by fold over a streamed panel.
import { Span } from "../../runtime/kernel/span";
import { addScaled, fillZeros } from "../../runtime/kernel/vectors";
import { addBlockGram, GramAccumulator } from "./gram";
import { gatherPair, InputPanel, loadBlock } from "./load";
import { getPartitionStart } from "./row-blocks";

/** XᵀWX of a loaded design matrix. */
@unmanaged
export class GramJob {
  accumulator!: GramAccumulator;
  weights!: Span<f64>;
  /** Only blocks whose index is a multiple of this are summed. */
  blockStep!: i32;
}

/** Sums one partition of the row blocks. */
export function accumulateGram(job: GramJob, taskIndex: i32, threadIndex: i32): void {
  const accumulator = job.accumulator;
  const rowCount = accumulator.design.rowsPerBlock;
  const sampledCount = (accumulator.design.blockCount + job.blockStep - 1) / job.blockStep;
  const partition = taskIndex / accumulator.stripTaskCount;
  const end = getPartitionStart(sampledCount, partition + 1, accumulator.partitionCount);
  for (let index = getPartitionStart(sampledCount, partition, accumulator.partitionCount); index < end; index++) {
    const blockIndex = index * job.blockStep;
    addBlockGram(
      accumulator,
      blockIndex,
      job.weights.subarray(blockIndex * rowCount),
      rowCount,
      taskIndex,
      threadIndex,
    );
  }
}

/** XᵀWX of each fold's rows in one panel. The accumulator's design matrix has one scratch block for each thread. */
@unmanaged
export class PanelGramJob {
  accumulator!: GramAccumulator;
  panel!: InputPanel;
  /** The panel's row weights. */
  weights!: Span<f64>;
  /** The panel's rows sorted by fold, and the start of each fold among them. */
  rowsByFold!: Span<i32>;
  foldStarts!: Span<i32>;
  /** Folds × dense columns. */
  centers!: Span<f64>;
  /** `rowsPerBlock` for each thread. */
  blockRowIndices!: Span<i32>;
  blockWeights!: Span<f64>;
}

/** Loads and sums one partition of one fold's rows, a block at a time. */
export function accumulatePanelGram(job: PanelGramJob, taskIndex: i32, threadIndex: i32): void {
  const accumulator = job.accumulator;
  const rowsPerBlock = accumulator.design.rowsPerBlock;
  const partitionCount = accumulator.partitionCount;
  const fold = taskIndex / accumulator.stripTaskCount / partitionCount;
  const partition = (taskIndex / accumulator.stripTaskCount) % partitionCount;
  const foldRows = job.rowsByFold.subarray(job.foldStarts[fold]);
  const foldRowCount = job.foldStarts[fold + 1] - job.foldStarts[fold];
  const centers = job.centers.subarray(fold * job.panel.denseColumnCount);
  const rowIndices = job.blockRowIndices.subarray(threadIndex * rowsPerBlock);
  const weights = job.blockWeights.subarray(threadIndex * rowsPerBlock);
  const end = getPartitionStart(foldRowCount, partition + 1, partitionCount);
  for (let start = getPartitionStart(foldRowCount, partition, partitionCount); start < end; start += rowsPerBlock) {
    const rowCount = min(rowsPerBlock, end - start);
    const evenRowCount = (rowCount + 1) & ~1;
    for (let row = 0; row < evenRowCount; row++) rowIndices[row] = foldRows[min(start + row, end - 1)];
    for (let row = 0; row < evenRowCount; row += 2) weights.setVector(row, gatherPair(job.weights, rowIndices, row));
    if (rowCount < evenRowCount) weights[rowCount] = 0;
    loadBlock(accumulator.design, threadIndex, job.panel, centers, rowIndices, evenRowCount);
    addBlockGram(accumulator, threadIndex, weights, evenRowCount, taskIndex, threadIndex);
  }
}

/** Adds one range of cells of one fold's partial matrices to its total, in partition order, and clears them. */
export function reducePartialGrams(accumulator: GramAccumulator, taskIndex: i32, _threadIndex: i32): void {
  const cellCount = accumulator.cellCount;
  const partitionCount = accumulator.partitionCount;
  const fold = taskIndex / partitionCount;
  const start = getPartitionStart(cellCount, taskIndex % partitionCount, partitionCount);
  const length = getPartitionStart(cellCount, (taskIndex % partitionCount) + 1, partitionCount) - start;
  for (let partition = 0; partition < partitionCount; partition++) {
    const partial = accumulator.partials.subarray((fold * partitionCount + partition) * cellCount + start);
    addScaled(accumulator.totals.subarray(fold * cellCount + start), 1, partial, length);
    fillZeros(partial, length);
  }
}
