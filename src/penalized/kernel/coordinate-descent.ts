// Coordinate descent: one sweep over the coefficients that violate the KKT conditions. It identifies the active set.
import { addScaled, fillZeros } from "../../runtime/kernel/vectors";
import { addWeightedColumn, computeColumnDot } from "./columns";
import { getCoordinate } from "./coordinate";
import { multiplyHessian, updateCoordinateCurvature } from "./hessian";
import { applyStep, runLineSearch } from "./line-search";
import { applyProx, computeNegativeSubgradient, hasKinkAtZero, isOnFace } from "./penalty";
import { sumRows } from "./row-pass";
import { SolverState, usesGramMatrix } from "./solver-state";

/** The maximum fraction of the working set's stored entries that a partial sweep may visit. */
const MAX_PARTIAL_SWEEP_FRACTION: f64 = 0.3;

// @inline
function getViolation(state: SolverState, index: i32): f64 {
  const workingSet = state.workingSet;
  const coordinate = getCoordinate(workingSet.coordinates, index);
  return (
    abs(computeNegativeSubgradient(coordinate, workingSet.coefficients[index], workingSet.negativeGradient[index])) *
    coordinate.inverseScale
  );
}

// @inline
function violatesKkt(state: SolverState, index: i32): bool {
  return getViolation(state, index) > state.kkt.tolerance / 2;
}

/**
 * The KKT violation above which a matrix-free sweep updates a coefficient. The near-duplicate of a column on the face
 * shares that column's violation, and would make the face nearly singular if it entered for that reason.
 */
function computeSweepThreshold(state: SolverState): f64 {
  const workingSet = state.workingSet;
  const tolerance = state.kkt.tolerance;
  if (!state.hessian.isIllConditioned) return tolerance / 2;
  let faceViolation = 0.0;
  for (let index = 0; index < workingSet.size; index++) {
    if (isOnFace(getCoordinate(workingSet.coordinates, index), workingSet.coefficients[index]))
      faceViolation = max(faceViolation, getViolation(state, index));
  }
  return faceViolation > tolerance ? 1.5 * faceViolation : tolerance;
}

function sweepOnGram(state: SolverState): void {
  const workingSet = state.workingSet;
  const hessian = state.hessian;
  hessian.productCount++;
  for (let index = 0; index < workingSet.size; index++) {
    if (!violatesKkt(state, index)) continue;
    const oldValue = workingSet.coefficients[index];
    const newValue = applyProx(
      getCoordinate(workingSet.coordinates, index),
      oldValue,
      workingSet.negativeGradient[index],
    );
    workingSet.coefficients[index] = newValue;
    addScaled(
      workingSet.negativeGradient,
      oldValue - newValue,
      hessian.gram.subarray(index * hessian.gramStride),
      workingSet.size,
    );
  }
}

/**
 * Sweeps one output's coefficients into `direction`. The residual update is `residualDeltas + shift × curvature`:
 * centering a column affects every row, and the scalar `shift` keeps the update sparse.
 */
function sweepOutput(state: SolverState, output: i32, minViolation: f64, shouldSkipFace: bool): bool {
  const workingSet = state.workingSet;
  const descent = state.descent;
  const problem = state.problem;
  const rowCount = problem.rowCount;
  const curvature = state.hessian.modelCurvature.subarray(output * rowCount);
  const totalCurvature = sumRows(curvature, 0, rowCount);
  const residualDeltas = state.rowBuffers.deltas;
  let shift = 0.0;
  let residualDeltaSum = 0.0;
  let hasChanged = false;
  fillZeros(residualDeltas, rowCount);
  for (let index = 0; index < workingSet.size; index++) {
    const coordinate = getCoordinate(workingSet.coordinates, index);
    if (coordinate.output !== output || !(getViolation(state, index) > minViolation)) continue;
    const oldValue = workingSet.coefficients[index];
    const hasChangedSign = hasKinkAtZero(coordinate) && oldValue * coordinate.stepStartValue <= 0;
    if (shouldSkipFace && isOnFace(coordinate, oldValue) && !hasChangedSign) continue;
    const column = coordinate.column;
    const weightedColumnSum = updateCoordinateCurvature(state, coordinate, totalCurvature);
    const gradientDelta =
      computeColumnDot(problem, column, residualDeltas, 0, rowCount) +
      shift * weightedColumnSum -
      coordinate.mean * residualDeltaSum;
    const delta = applyProx(coordinate, oldValue, workingSet.negativeGradient[index] - gradientDelta) - oldValue;
    if (delta === 0) continue;
    descent.direction[index] = delta;
    addWeightedColumn(problem, column, delta, curvature, residualDeltas);
    shift -= delta * coordinate.mean;
    residualDeltaSum += delta * (weightedColumnSum - coordinate.mean * totalCurvature);
    hasChanged = true;
  }
  return hasChanged;
}

/** One sweep, on the Gram matrix or on residuals. The latter is serial, so it leaves the face to conjugate gradient. */
export function sweepCoordinates(state: SolverState): void {
  if (usesGramMatrix(state)) {
    sweepOnGram(state);
    return;
  }
  state.hessian.productCount++;
  fillZeros(state.descent.direction, state.workingSet.size);
  const minViolation = computeSweepThreshold(state);
  let hasChanged = false;
  for (let output = 0; output < state.problem.outputCount; output++)
    hasChanged = sweepOutput(state, output, minViolation, true) || hasChanged;
  if (!hasChanged) return;
  multiplyHessian(state);
  runLineSearch(state);
}

/**
 * Whether the remaining KKT violations are in low-frequency sparse columns. A Newton step leaves those unsolved,
 * because the scores of their few rows change by a large amount.
 */
export function shouldUsePartialSweep(state: SolverState): bool {
  const workingSet = state.workingSet;
  const problem = state.problem;
  if (usesGramMatrix(state) || !problem.isSparse || state.penalty.hasGroups) return false;
  let entryCount = 0.0;
  for (let index = 0; index < workingSet.size; index++) {
    const column = getCoordinate(workingSet.coordinates, index).column;
    if (violatesKkt(state, index)) entryCount += problem.columnStarts[column + 1] - problem.columnStarts[column];
  }
  return entryCount <= MAX_PARTIAL_SWEEP_FRACTION * workingSet.entryCount;
}

/** One sweep instead of a full subproblem solve. `negativeGradient` is stale until the next evaluation. */
export function sweepViolatingCoordinates(state: SolverState): void {
  fillZeros(state.descent.direction, state.workingSet.size);
  for (let output = 0; output < state.problem.outputCount; output++)
    sweepOutput(state, output, state.kkt.tolerance / 2, false);
  applyStep(state, 1);
}
