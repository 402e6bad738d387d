// Passes over the rows. Each task computes Xβ, then Xᵀr, for one row block while it is in cache.

import { multiplyCoxHessian } from "../../loss/kernel/cox";
import { evaluateLossBlock } from "../../loss/kernel/dispatch.generated";
import { multiplyRowHessians } from "../../loss/kernel/row-hessian";
import { Span } from "../../runtime/kernel/span";
import { addScaled, fillZeros, sumLanes } from "../../runtime/kernel/vectors";
import { addColumn, computeColumnDot } from "./columns";
import { getCoordinate } from "./coordinate";
import { addScaledRows, multiplyRows } from "./csr-products";
import { getFlatIndex, SolverState } from "./solver-state";
import { countTasks, runTasks, TaskFunction } from "./tasks";

/** In CSR order, a block is processed in chunks of this many rows. */
const CSR_ROWS_PER_CHUNK: i32 = 1024;

/** The sum of the values from `start` to `end`, both even. */
export function sumRows(values: Span<f64>, start: i32, end: i32): f64 {
  let sums = f64x2.splat(0);
  for (let row = start; row < end; row += 2) sums = f64x2.add(sums, values.getVector(row));
  return sumLanes(sums);
}

/** Sets the values from `start` to `end`, both even. */
export function fillRows(values: Span<f64>, value: f64, start: i32, end: i32): void {
  for (let row = start; row < end; row += 2) values.setVector(row, f64x2.splat(value));
}

/** Evaluates the loss derivatives of a row range, and adds its training and validation loss to the first two `sums`. */
// @inline
export function addBlockLosses(state: SolverState, start: i32, end: i32, sums: Span<f64>): void {
  const losses = evaluateLossBlock(state.lossRows, start, end);
  sums.setVector(0, f64x2.add(sums.getVector(0), losses));
}

/** Whether passes use CSR order over all columns, rather than column order over the working set. */
// @inline
function shouldUseCsr(state: SolverState): bool {
  const problem = state.problem;
  return (
    problem.isSparse &&
    4 * state.workingSet.entryCount > (problem.outputCount as f64) * problem.columnStarts[problem.columnCount]
  );
}

/** Sets a row range of `scores` to the centered working set columns times `vector`. */
function computeScores(state: SolverState, vector: Span<f64>, scores: Span<f64>, start: i32, end: i32): void {
  const workingSet = state.workingSet;
  const rowBuffers = state.rowBuffers;
  const problem = state.problem;
  for (let output = 0; output < problem.outputCount; output++) {
    const outputScores = scores.subarray(output * problem.rowCount);
    if (shouldUseCsr(state))
      multiplyRows(
        problem,
        rowBuffers.scatteredVector.subarray(output * problem.columnCount),
        rowBuffers.shifts[output],
        outputScores,
        start,
        end,
      );
    else fillRows(outputScores, rowBuffers.shifts[output], start, end);
  }
  if (shouldUseCsr(state)) return;
  for (let index = 0; index < workingSet.size; index++) {
    if (vector[index] === 0) continue;
    const coordinate = getCoordinate(workingSet.coordinates, index);
    addColumn(
      problem,
      coordinate.column,
      vector[index],
      scores.subarray(coordinate.output * problem.rowCount),
      start,
      end,
    );
  }
}

/** Adds to `partialSums` each output's sum of `rowValues`, followed by the uncentered columns' products with it. */
function accumulateTransposedProduct(
  state: SolverState,
  rowValues: Span<f64>,
  partialSums: Span<f64>,
  start: i32,
  end: i32,
): void {
  const workingSet = state.workingSet;
  const problem = state.problem;
  const products = partialSums.subarray(problem.outputCount);
  for (let output = 0; output < problem.outputCount; output++) {
    const outputValues = rowValues.subarray(output * problem.rowCount);
    partialSums[output] += sumRows(outputValues, start, end);
    if (shouldUseCsr(state))
      addScaledRows(problem, outputValues, products.subarray(output * problem.columnCount), start, end);
  }
  if (shouldUseCsr(state)) return;
  // Reverse order, so that the columns still in cache from `computeScores` are read first.
  for (let index = workingSet.size - 1; index >= 0; index--) {
    const coordinate = getCoordinate(workingSet.coordinates, index);
    products[index] += computeColumnDot(
      problem,
      coordinate.column,
      rowValues.subarray(coordinate.output * problem.rowCount),
      start,
      end,
    );
  }
}

/** A partial result holds two losses, each output's sum, and one product per coefficient or working set coordinate. */
function getPartialSumsLength(state: SolverState): i32 {
  return (
    2 +
    state.problem.outputCount +
    (shouldUseCsr(state) ? state.problem.outputCount * state.problem.columnCount : state.workingSet.size)
  );
}

/** Multiplies a row range of `scoreDeltas` in place by the quadratic model's Hessian. A global loss needs all rows. */
export function multiplyScoreHessian(
  state: SolverState,
  scoreDeltas: Span<f64>,
  stride: i32,
  start: i32,
  end: i32,
): void {
  const hessian = state.hessian;
  if (!state.problem.isGlobal) {
    multiplyRowHessians(state.lossRows, hessian.modelCurvature, scoreDeltas, stride, start, end);
    return;
  }
  const riskSets = hessian.modelRiskSets;
  multiplyCoxHessian(riskSets, hessian.modelCurvature, scoreDeltas);
  // The padding row is in no risk set.
  if (riskSets.stepStarts[riskSets.stepCount] < end) scoreDeltas[end - 1] = 0;
}

/** Maps a row range of scores to residuals: the loss's negative gradients, or the Hessian's product with `deltas`. */
function computeResiduals(state: SolverState, start: i32, end: i32, sums: Span<f64>): void {
  if (state.rowBuffers.isEvaluating) addBlockLosses(state, start, end, sums);
  else multiplyScoreHessian(state, state.rowBuffers.deltas, state.problem.rowCount, start, end);
}

/** Runs a task per row block: once for a row loss, or before and after {@link computeResiduals} for a global one. */
export function runBlockTasks(state: SolverState, taskFunction: TaskFunction): void {
  const problem = state.problem;
  const rowBuffers = state.rowBuffers;
  const taskCount = countTasks(problem.rowCount, problem.rowsPerBlock);
  rowBuffers.computesScores = true;
  rowBuffers.computesProducts = !problem.isGlobal;
  runTasks(state, taskCount, taskFunction);
  if (!problem.isGlobal) return;
  computeResiduals(state, 0, problem.rowCount, rowBuffers.partialSums);
  rowBuffers.computesScores = false;
  rowBuffers.computesProducts = true;
  runTasks(state, taskCount, taskFunction);
}

function processBlock(state: SolverState, blockIndex: i32, _threadIndex: i32): void {
  const workingSet = state.workingSet;
  const descent = state.descent;
  const lossRows = state.lossRows;
  const rowBuffers = state.rowBuffers;
  const problem = state.problem;
  const partialSums = rowBuffers.partialSums.subarray(blockIndex * rowBuffers.partialStride);
  const blockEnd = min(problem.rowCount, (blockIndex + 1) * problem.rowsPerBlock);
  const rowsPerChunk = shouldUseCsr(state) ? CSR_ROWS_PER_CHUNK : problem.rowsPerBlock;
  const isEvaluating = rowBuffers.isEvaluating;
  if (rowBuffers.computesScores) fillZeros(partialSums, getPartialSumsLength(state));
  for (let start = blockIndex * problem.rowsPerBlock; start < blockEnd; start += rowsPerChunk) {
    const end = min(blockEnd, start + rowsPerChunk);
    if (rowBuffers.computesScores && isEvaluating) {
      computeScores(state, workingSet.coefficients, lossRows.scores, start, end);
      if (problem.offset.address !== 0)
        addScaled(lossRows.scores.subarray(start), 1, problem.offset.subarray(start), end - start);
    } else if (rowBuffers.computesScores) computeScores(state, descent.direction, rowBuffers.deltas, start, end);
    if (!problem.isGlobal) computeResiduals(state, start, end, partialSums);
    const residuals = isEvaluating ? lossRows.negativeGradients : rowBuffers.deltas;
    if (rowBuffers.computesProducts) accumulateTransposedProduct(state, residuals, partialSums.subarray(2), start, end);
  }
}

/** Sums the blocks' partial results into the first, in a fixed order. */
export function reducePartialSums(state: SolverState, length: i32): void {
  const rowBuffers = state.rowBuffers;
  for (let blockIndex = 1; blockIndex < countTasks(state.problem.rowCount, state.problem.rowsPerBlock); blockIndex++)
    addScaled(
      rowBuffers.partialSums,
      1,
      rowBuffers.partialSums.subarray(blockIndex * rowBuffers.partialStride),
      length,
    );
}

/** Computes the scores X `vector`, maps them to residuals r, and writes Xᵀr to `result`. */
function runRowPass(state: SolverState, vector: Span<f64>, result: Span<f64>): void {
  const workingSet = state.workingSet;
  const rowBuffers = state.rowBuffers;
  const problem = state.problem;
  const usesCsr = shouldUseCsr(state);
  fillZeros(rowBuffers.shifts, problem.outputCount);
  if (usesCsr) fillZeros(rowBuffers.scatteredVector, problem.outputCount * problem.columnCount);
  for (let index = 0; index < workingSet.size; index++) {
    const coordinate = getCoordinate(workingSet.coordinates, index);
    rowBuffers.shifts[coordinate.output] -= vector[index] * coordinate.mean;
    if (usesCsr) rowBuffers.scatteredVector[getFlatIndex(state, coordinate)] = vector[index];
  }
  runBlockTasks(state, processBlock);
  reducePartialSums(state, getPartialSumsLength(state));
  const totals = rowBuffers.partialSums.subarray(2);
  const products = totals.subarray(problem.outputCount);
  for (let index = 0; index < workingSet.size; index++) {
    const coordinate = getCoordinate(workingSet.coordinates, index);
    result[index] =
      products[usesCsr ? getFlatIndex(state, coordinate) : index] - coordinate.mean * totals[coordinate.output];
  }
}

/** Sets the losses, the residuals and `negativeGradient` from the coefficients; in CSR order, all of `gradient` too. */
export function evaluateOnRows(state: SolverState): void {
  const scaling = state.scaling;
  const workingSet = state.workingSet;
  const screening = state.screening;
  const newton = state.newton;
  const rowBuffers = state.rowBuffers;
  rowBuffers.isEvaluating = true;
  runRowPass(state, workingSet.coefficients, workingSet.negativeGradient);
  newton.loss = rowBuffers.partialSums[0];
  newton.validationLoss = rowBuffers.partialSums[1];
  screening.hasFullGradient = shouldUseCsr(state);
  if (!screening.hasFullGradient) return;
  const columnCount = state.problem.columnCount;
  const totals = rowBuffers.partialSums.subarray(2);
  for (let output = 0; output < state.problem.outputCount; output++) {
    const products = totals.subarray(state.problem.outputCount + output * columnCount);
    const gradient = screening.gradient.subarray(output * columnCount);
    for (let column = 0; column < columnCount; column++)
      gradient[column] = products[column] - scaling.means[column] * totals[output];
  }
}

/** Sets `hessianProduct` to the Hessian times `direction`, without forming the Hessian. */
export function multiplyHessianMatrixFree(state: SolverState): void {
  const descent = state.descent;
  state.rowBuffers.isEvaluating = false;
  runRowPass(state, descent.direction, descent.hessianProduct);
}
