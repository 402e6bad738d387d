// Passes over a tall table that stays in the design matrix's row blocks, where a text column is one code a row. Each
// pass covers all columns, and the working set's Gram matrix is gathered from that of all columns.
import { accumulateGram, reducePartialGrams } from "../../design/kernel/gram-tasks";
import { addProduct, addTransposedProduct } from "../../design/kernel/products";
import { Span } from "../../runtime/kernel/span";
import { addScaled, fillZeros } from "../../runtime/kernel/vectors";
import { getCoordinate } from "./coordinate";
import { addBlockLosses, fillRows, reducePartialSums } from "./row-pass";
import { SolverState } from "./solver-state";
import { countTasks, runTasks } from "./tasks";

/** Fills one task's partial result: two losses, then each slot's product with the residuals. */
function evaluateBlocks(state: SolverState, taskIndex: i32, _threadIndex: i32): void {
  const problem = state.problem;
  const design = problem.design;
  const lossRows = state.lossRows;
  const rowBuffers = state.rowBuffers;
  const partialSums = rowBuffers.partialSums.subarray(taskIndex * rowBuffers.partialStride);
  const taskEnd = min(problem.rowCount, (taskIndex + 1) * problem.rowsPerBlock);
  fillZeros(partialSums, 2 + design.slotCount);
  for (let start = taskIndex * problem.rowsPerBlock; start < taskEnd; start += design.rowsPerBlock) {
    const blockIndex = start / design.rowsPerBlock;
    const scores = lossRows.scores.subarray(start);
    fillRows(scores, 0, 0, design.rowsPerBlock);
    if (problem.offset.address !== 0) addScaled(scores, 1, problem.offset.subarray(start), design.rowsPerBlock);
    addProduct(design, blockIndex, rowBuffers.scatteredVector, scores);
    addBlockLosses(state, start, start + design.rowsPerBlock, partialSums);
    addTransposedProduct(design, blockIndex, lossRows.negativeGradients.subarray(start), partialSums.subarray(2));
  }
}

/** Sets the losses, every column's `gradient` and the working set's `negativeGradient` from the coefficients. */
export function evaluateOnBlocks(state: SolverState): void {
  const problem = state.problem;
  const workingSet = state.workingSet;
  const gradient = state.screening.gradient;
  const slotCoefficients = state.rowBuffers.scatteredVector;
  fillZeros(slotCoefficients, problem.design.slotCount);
  for (let index = 0; index < workingSet.size; index++) {
    const coordinate = getCoordinate(workingSet.coordinates, index);
    const slot = problem.slots[coordinate.column];
    slotCoefficients[0] -= workingSet.coefficients[index] * coordinate.mean;
    if (slot >= 0) slotCoefficients[slot] = workingSet.coefficients[index];
  }
  runTasks(state, countTasks(problem.rowCount, problem.rowsPerBlock), evaluateBlocks);
  reducePartialSums(state, 2 + problem.design.slotCount);
  state.newton.loss = state.rowBuffers.partialSums[0];
  state.newton.validationLoss = state.rowBuffers.partialSums[1];
  const products = state.rowBuffers.partialSums.subarray(2);
  for (let column = 0; column < problem.columnCount; column++) {
    const slot = problem.slots[column];
    gradient[column] = (slot < 0 ? 0 : products[slot]) - state.scaling.means[column] * products[0];
  }
  state.screening.hasFullGradient = true;
  for (let index = 0; index < workingSet.size; index++)
    workingSet.negativeGradient[index] = gradient[getCoordinate(workingSet.coordinates, index).column];
}

function accumulateGramTask(state: SolverState, taskIndex: i32, threadIndex: i32): void {
  accumulateGram(state.hessian.blockGramJob, taskIndex, threadIndex);
}

/** Sums XᵀWX of all columns, for {@link getBlockProduct}. */
export function computeBlockGram(state: SolverState, weights: Span<f64>): void {
  const job = state.hessian.blockGramJob;
  const accumulator = job.accumulator;
  job.weights = weights;
  runTasks(state, accumulator.partitionCount * accumulator.stripTaskCount, accumulateGramTask);
  fillZeros(accumulator.totals, accumulator.cellCount);
  for (let partition = 0; partition < accumulator.partitionCount; partition++)
    reducePartialGrams(accumulator, partition, 0);
}

/** An entry of XᵀWX by slots. A negative slot is a column of zeros. */
function getSlotProduct(state: SolverState, firstSlot: i32, secondSlot: i32): f64 {
  const accumulator = state.hessian.blockGramJob.accumulator;
  const earlierSlot = min(firstSlot, secondSlot);
  const laterSlot = max(firstSlot, secondSlot);
  if (earlierSlot < 0) return 0;
  const rowOffset = accumulator.rowOffsets[laterSlot];
  if (rowOffset + earlierSlot < accumulator.rowOffsets[laterSlot + 1])
    return accumulator.totals[rowOffset + earlierSlot];
  // Two levels of one text column, whose products are not stored.
  return earlierSlot === laterSlot ? accumulator.totals[rowOffset] : 0;
}

/** The weighted product of two centered columns, from the last {@link computeBlockGram}. */
export function getBlockProduct(state: SolverState, firstColumn: i32, secondColumn: i32): f64 {
  const firstSlot = state.problem.slots[firstColumn];
  const secondSlot = state.problem.slots[secondColumn];
  const firstMean = state.scaling.means[firstColumn];
  const secondMean = state.scaling.means[secondColumn];
  return (
    getSlotProduct(state, firstSlot, secondSlot) -
    secondMean * getSlotProduct(state, firstSlot, 0) -
    firstMean * (getSlotProduct(state, secondSlot, 0) - secondMean * getSlotProduct(state, 0, 0))
  );
}

/** Fills the rows of the working set's new coordinates in its Gram matrix, which is recomputed if it is empty. */
export function gatherBlockGram(state: SolverState): void {
  const hessian = state.hessian;
  const coordinates = state.workingSet.coordinates;
  if (hessian.cachedSize === 0) computeBlockGram(state, state.lossRows.curvatures);
  for (let index = hessian.cachedSize; index < state.workingSet.size; index++) {
    const column = getCoordinate(coordinates, index).column;
    const row = hessian.gram.subarray(index * hessian.gramStride);
    for (let otherIndex = 0; otherIndex <= index; otherIndex++)
      row[otherIndex] = getBlockProduct(state, column, getCoordinate(coordinates, otherIndex).column);
  }
}
