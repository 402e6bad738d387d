// The quadratic model's second derivatives: a Gram matrix while the working set is small, else only its diagonal.

import { RiskSets, RiskStep } from "../../loss/kernel/risk-sets";
import { Span } from "../../runtime/kernel/span";
import { copyFloat64, fillZeros } from "../../runtime/kernel/vectors";
import { addColumn, addPanelProducts, COLUMNS_PER_TASK, computeWeightedSums } from "./columns";
import { Coordinate, getCoordinate } from "./coordinate";
import { gatherBlockGram } from "./design-blocks";
import { addTransposedProduct } from "./gemv";
import { gatherGram } from "./moments";
import { Problem } from "./problem";
import { fillRows, multiplyHessianMatrixFree, multiplyScoreHessian, sumRows } from "./row-pass";
import { SolverState, usesGramMatrix } from "./solver-state";
import { countTasks, runTasks } from "./tasks";

/** The number of new coordinates per task. */
const GROUP_SIZE: i32 = 8;
const DENSE_ROWS_PER_PANEL: i32 = 384;
const SPARSE_ROWS_PER_PANEL: i32 = 4096;
const ENTRIES_PER_TILE: i32 = 1 << 19;
/** Below this working set size, parallelizing a Gram matrix product costs more than it saves. */
const MIN_PARALLEL_SIZE: i32 = 192;

// @inline
function getRowsPerPanel(problem: Problem): i32 {
  if (problem.isGlobal) return problem.rowCount;
  return min(problem.rowCount, problem.isSparse ? SPARSE_ROWS_PER_PANEL : DENSE_ROWS_PER_PANEL);
}

function getPanelLength(problem: Problem): i32 {
  return (GROUP_SIZE + 1) * problem.outputCount * (getRowsPerPanel(problem) + 1);
}

/** The length of one thread's part of `panels`: a panel, then its products with each cached coordinate. */
export function getPanelStride(problem: Problem, gramCapacity: i32): i32 {
  return getPanelLength(problem) + GROUP_SIZE * gramCapacity;
}

/**
 * Fills a panel: for each output, `modelCurvature` times the centered columns of a coordinate group, in row-major
 * order. Scratch for one column and the panel's column sums follow it in the buffer.
 */
function fillPanel(state: SolverState, firstIndex: i32, panel: Span<f64>, start: i32, end: i32): Span<f64> {
  const workingSet = state.workingSet;
  const outputCount = state.problem.outputCount;
  const stride = getRowsPerPanel(state.problem);
  const scratch = panel.subarray(GROUP_SIZE * outputCount * stride - start);
  const columnSums = panel.subarray((GROUP_SIZE + 1) * outputCount * stride);
  for (let groupOffset = 0; groupOffset < min(GROUP_SIZE, workingSet.size - firstIndex); groupOffset++) {
    const coordinate = getCoordinate(workingSet.coordinates, firstIndex + groupOffset);
    for (let output = 0; output < outputCount; output++) {
      fillRows(scratch.subarray(output * stride), output === coordinate.output ? -coordinate.mean : 0, start, end);
    }
    addColumn(state.problem, coordinate.column, 1, scratch.subarray(coordinate.output * stride), start, end);
    multiplyScoreHessian(state, scratch, stride, start, end);
    for (let output = 0; output < outputCount; output++) {
      const values = scratch.subarray(output * stride);
      const target = panel.subarray(GROUP_SIZE * (output * stride - start) + groupOffset);
      for (let row = start; row < end; row++) target[GROUP_SIZE * row] = values[row];
      columnSums[GROUP_SIZE * output + groupOffset] = sumRows(values, start, end);
    }
  }
  return columnSums;
}

/** Adds one tile's products of a new coordinate group with itself and all earlier coordinates. Largest tasks first. */
function multiplyGroup(state: SolverState, taskIndex: i32, threadIndex: i32): void {
  const workingSet = state.workingSet;
  const hessian = state.hessian;
  const problem = state.problem;
  const firstIndex =
    hessian.cachedSize + GROUP_SIZE * (countTasks(workingSet.size - hessian.cachedSize, GROUP_SIZE) - 1 - taskIndex);
  const endIndex = min(workingSet.size, firstIndex + GROUP_SIZE);
  const rowsPerPanel = getRowsPerPanel(problem);
  const panel = hessian.panels.subarray(threadIndex * getPanelStride(problem, hessian.gramCapacity));
  const sums = panel.subarray(getPanelLength(problem));
  fillZeros(sums, GROUP_SIZE * endIndex);
  for (let start = hessian.tileStart; start < hessian.tileEnd; start += rowsPerPanel) {
    const end = min(hessian.tileEnd, start + rowsPerPanel);
    const columnSums = fillPanel(state, firstIndex, panel, start, end);
    for (let otherIndex = 0; otherIndex < endIndex; otherIndex++) {
      const coordinate = getCoordinate(workingSet.coordinates, otherIndex);
      const target = sums.subarray(GROUP_SIZE * otherIndex);
      addPanelProducts(
        problem,
        coordinate.column,
        panel.subarray(GROUP_SIZE * coordinate.output * rowsPerPanel),
        start,
        end,
        target,
      );
      for (let groupOffset = 0; groupOffset < GROUP_SIZE; groupOffset++)
        target[groupOffset] -= coordinate.mean * columnSums[GROUP_SIZE * coordinate.output + groupOffset];
    }
  }
  for (let index = firstIndex; index < endIndex; index++) {
    const row = hessian.gram.subarray(index * hessian.gramStride);
    for (let otherIndex = 0; otherIndex <= index; otherIndex++)
      row[otherIndex] += sums[GROUP_SIZE * otherIndex + index - firstIndex];
  }
}

/** Every group reads every column, so all groups process one row tile while it is in cache. */
function multiplyNewColumns(state: SolverState): void {
  const workingSet = state.workingSet;
  const hessian = state.hessian;
  const rowCount = state.problem.rowCount;
  const isSparse = state.problem.isSparse;
  const rowsPerTile = isSparse
    ? rowCount
    : getRowsPerPanel(state.problem) * countTasks(ENTRIES_PER_TILE / workingSet.size, getRowsPerPanel(state.problem));
  for (let index = hessian.cachedSize; index < workingSet.size; index++)
    fillZeros(hessian.gram.subarray(index * hessian.gramStride), index + 1);
  for (hessian.tileStart = 0; hessian.tileStart < rowCount; hessian.tileStart += rowsPerTile) {
    hessian.tileEnd = min(rowCount, hessian.tileStart + rowsPerTile);
    const taskCount = countTasks(workingSet.size - hessian.cachedSize, GROUP_SIZE);
    // The products with a global loss's Hessian share the scratch in `modelRiskSets`.
    if (!state.problem.isGlobal) runTasks(state, taskCount, multiplyGroup);
    else for (let taskIndex = 0; taskIndex < taskCount; taskIndex++) multiplyGroup(state, taskIndex, 0);
  }
}

function extendGram(state: SolverState): void {
  const workingSet = state.workingSet;
  const hessian = state.hessian;
  if (state.problem.usesMoments) gatherGram(state);
  else if (state.problem.usesBlocks) gatherBlockGram(state);
  else multiplyNewColumns(state);
  const stride = hessian.gramStride;
  for (let index = hessian.cachedSize; index < workingSet.size; index++) {
    const row = hessian.gram.subarray(index * stride);
    for (let otherIndex = 0; otherIndex < index; otherIndex++)
      hessian.gram[otherIndex * stride + index] = row[otherIndex];
    getCoordinate(workingSet.coordinates, index).curvature = max(row[index], f64.MIN_NORMAL_VALUE);
  }
}

/**
 * Sets a coordinate's curvature from its output's `totalCurvature`, and returns the uncentered column's weighted sum.
 * With several outputs it is an upper bound, because it omits the −p pᵀ term of the softmax Hessian.
 */
export function updateCoordinateCurvature(state: SolverState, coordinate: Coordinate, totalCurvature: f64): f64 {
  const sums = computeWeightedSums(
    state.problem,
    coordinate.column,
    state.hessian.modelCurvature.subarray(coordinate.output * state.problem.rowCount),
  );
  const sum = f64x2.extract_lane(sums, 0);
  const centeringTerm = coordinate.mean * (coordinate.mean * totalCurvature - 2 * sum);
  coordinate.curvature = max(f64x2.extract_lane(sums, 1) + centeringTerm, f64.MIN_NORMAL_VALUE);
  return sum;
}

function computeDiagonal(state: SolverState, taskIndex: i32, _threadIndex: i32): void {
  const workingSet = state.workingSet;
  const rowBuffers = state.rowBuffers;
  const firstIndex = state.hessian.cachedSize + taskIndex * COLUMNS_PER_TASK;
  for (let index = firstIndex; index < min(workingSet.size, firstIndex + COLUMNS_PER_TASK); index++) {
    const coordinate = getCoordinate(workingSet.coordinates, index);
    updateCoordinateCurvature(state, coordinate, rowBuffers.partialSums[coordinate.output]);
  }
}

function extendDiagonal(state: SolverState): void {
  const workingSet = state.workingSet;
  const hessian = state.hessian;
  const rowBuffers = state.rowBuffers;
  const rowCount = state.problem.rowCount;
  for (let output = 0; output < state.problem.outputCount; output++) {
    rowBuffers.partialSums[output] = sumRows(hessian.modelCurvature.subarray(output * rowCount), 0, rowCount);
  }
  runTasks(state, countTasks(workingSet.size - hessian.cachedSize, COLUMNS_PER_TASK), computeDiagonal);
}

function copyRiskSums(target: RiskSets, source: RiskSets): void {
  copyFloat64(target.risks, source.risks, source.stepStarts[source.stepCount]);
  copyFloat64(target.steps, source.steps, source.stepCount * i32(offsetof<RiskStep>() / sizeof<f64>()));
}

/**
 * Extends the quadratic model to the current working set. A stale Gram matrix still gives good steps, so it is
 * recomputed only once the extra Newton steps have cost as much as recomputing it.
 */
export function updateHessian(state: SolverState): void {
  const workingSet = state.workingSet;
  const hessian = state.hessian;
  const problem = state.problem;
  const gramCost = problem.usesBlocks ? problem.gramCost : f64(workingSet.size / 8);
  const isStale = hessian.cachedSize === 0 || !usesGramMatrix(state) || hessian.staleStepCount > gramCost;
  if (!state.newton.isQuadratic && isStale) {
    if (!problem.usesBlocks)
      copyFloat64(hessian.modelCurvature, state.lossRows.curvatures, problem.rowCount * problem.outputCount);
    if (problem.isGlobal) copyRiskSums(hessian.modelRiskSets, state.lossRows.riskSets);
    // Without a Gram matrix, sweeps recompute the diagonal entries that they use.
    if (usesGramMatrix(state)) hessian.cachedSize = 0;
    hessian.staleStepCount = 0;
  }
  if (hessian.cachedSize === workingSet.size) return;
  if (usesGramMatrix(state)) extendGram(state);
  else extendDiagonal(state);
  hessian.cachedSize = workingSet.size;
}

function multiplyGramHalf(state: SolverState, halfIndex: i32, _threadIndex: i32): void {
  const workingSet = state.workingSet;
  const hessian = state.hessian;
  const descent = state.descent;
  const splitIndex = (workingSet.size >> 4) << 3;
  const firstIndex = halfIndex * splitIndex;
  addTransposedProduct(
    descent.hessianProduct.subarray(firstIndex),
    halfIndex ? workingSet.size - splitIndex : splitIndex,
    hessian.gram.subarray(firstIndex),
    hessian.gramStride,
    descent.direction,
    workingSet.size,
  );
}

/** Sets `hessianProduct` to the Hessian times `direction`. */
export function multiplyHessian(state: SolverState): void {
  const workingSet = state.workingSet;
  const hessian = state.hessian;
  const descent = state.descent;
  hessian.productCount++;
  if (!usesGramMatrix(state)) {
    multiplyHessianMatrixFree(state);
    return;
  }
  fillZeros(descent.hessianProduct, workingSet.size);
  if (state.isParallel && workingSet.size >= MIN_PARALLEL_SIZE) runTasks(state, 2, multiplyGramHalf);
  else
    addTransposedProduct(
      descent.hessianProduct,
      workingSet.size,
      hessian.gram,
      hessian.gramStride,
      descent.direction,
      workingSet.size,
    );
}
