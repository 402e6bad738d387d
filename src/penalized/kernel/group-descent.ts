// The quadratic subproblem of a group penalty, in whitened coordinates. Proximal steps add and remove groups, and a
// truncated Newton step solves the non-zero groups, on which the objective is smooth.
import { Span } from "../../runtime/kernel/span";
import { addScaled, dot, fillZeros } from "../../runtime/kernel/vectors";
import { getCoordinate } from "./coordinate";
import {
  computeBlockDot,
  computeBlockNorm,
  computeGroupViolation,
  getBlockL1,
  getBlockL2,
  getBlockLength,
} from "./group-penalty";
import { RESTORE_COEFFICIENTS, transformWorkingSet, WHITEN_GRADIENT } from "./group-whitening";
import { multiplyHessian } from "./hessian";
import { applyStep } from "./line-search";
import { SolverState } from "./solver-state";

const MAX_STEP_HALVINGS: i32 = 50;
/** A step must achieve this fraction of its first-order decrease. */
const MIN_DECREASE_FRACTION: f64 = 0.1;
/** Conjugate gradient stops at this fraction of its initial residual, because the penalty is not quadratic. */
const NEWTON_RELATIVE_TOLERANCE: f64 = 3e-3;

/** An estimate of the whitened Hessian's diagonal; 1 for an excluded column. */
function estimateCurvature(state: SolverState, index: i32): f64 {
  const coordinate = getCoordinate(state.workingSet.coordinates, index);
  const inverseScale = coordinate.inverseScale;
  return inverseScale < Infinity ? max(coordinate.curvature * inverseScale * inverseScale, 1e-100) : 1;
}

/** Whether the objective is smooth in a block. */
function isBlockOnFace(state: SolverState, start: i32): bool {
  return getBlockL1(state, start) === 0 || computeBlockNorm(state, start, state.penalty.groups.coefficients) > 0;
}

/** The largest block norm of `residual` on the face. */
function computeFaceViolation(state: SolverState): f64 {
  let violation = 0.0;
  for (let start = 0; start < state.workingSet.size; start += getBlockLength(state, start)) {
    if (isBlockOnFace(state, start))
      violation = max(violation, computeBlockNorm(state, start, state.penalty.groups.residual));
  }
  return violation;
}

/** Sets `descent.direction` to the whitened `vector` in original coordinates, and multiplies it by the Hessian. */
function multiplyWhitened(state: SolverState, vector: Span<f64>): void {
  transformWorkingSet(state, RESTORE_COEFFICIENTS, vector, state.descent.direction);
  multiplyHessian(state);
}

/** The decrease of the objective at `stepSize` × `step`, without the loss's second-order term. */
function computeStepDecrease(state: SolverState, stepSize: f64): f64 {
  const groups = state.penalty.groups;
  let decrease = stepSize * dot(groups.negativeGradient, groups.step, state.workingSet.size);
  for (let start = 0; start < state.workingSet.size; start += getBlockLength(state, start)) {
    let newSquaredNorm = 0.0;
    let squaredNormDelta = 0.0;
    for (let index = start, end = start + getBlockLength(state, start); index < end; index++) {
      const delta = stepSize * groups.step[index];
      const newValue = groups.coefficients[index] + delta;
      newSquaredNorm += newValue * newValue;
      squaredNormDelta += delta * (groups.coefficients[index] + newValue);
    }
    if (squaredNormDelta === 0) continue;
    // The difference of the norms is computed from that of their squares, which has no cancellation.
    const normSum = sqrt(newSquaredNorm) + computeBlockNorm(state, start, groups.coefficients);
    decrease -= squaredNormDelta * (getBlockL1(state, start) / normSum + getBlockL2(state, start) / 2);
  }
  return decrease;
}

/** Takes `step`, halved up to `maxHalvingCount` times until the decrease is sufficient. Returns whether it did. */
function searchStep(state: SolverState, maxHalvingCount: i32): bool {
  const groups = state.penalty.groups;
  const workingSet = state.workingSet;
  multiplyWhitened(state, groups.step);
  const curvature = dot(state.descent.direction, state.descent.hessianProduct, workingSet.size);
  let stepSize = 1.0;
  for (let halvingCount = 0; ; halvingCount++, stepSize /= 2) {
    const decrease = computeStepDecrease(state, stepSize);
    if (decrease > 0 && (1 - MIN_DECREASE_FRACTION) * decrease >= (stepSize * stepSize * curvature) / 2) break;
    if (halvingCount === maxHalvingCount) return false;
  }
  applyStep(state, stepSize);
  // Rounding in the transforms would leave a removed group slightly off 0.
  addScaled(groups.coefficients, stepSize, groups.step, workingSet.size);
  for (let start = 0; start < workingSet.size; start += getBlockLength(state, start)) {
    if (computeBlockNorm(state, start, groups.coefficients) === 0)
      fillZeros(workingSet.coefficients.subarray(start), getBlockLength(state, start));
  }
  computeGroupViolation(state);
  return true;
}

/** Sets one block of `step` to `factor` × `source`. */
function setBlockStep(state: SolverState, start: i32, factor: f64, source: Span<f64>): void {
  for (let index = start, end = start + getBlockLength(state, start); index < end; index++)
    state.penalty.groups.step[index] = factor * source[index];
}

/** The mean of {@link estimateCurvature} over a block. */
function estimateBlockCurvature(state: SolverState, start: i32): f64 {
  const length = getBlockLength(state, start);
  let sum = 0.0;
  for (let index = start; index < start + length; index++) sum += estimateCurvature(state, index);
  return sum / length;
}

/** Steps to 0 in the groups whose proximal operator is 0. */
function removeGroups(state: SolverState): void {
  const groups = state.penalty.groups;
  let hasStep = false;
  fillZeros(groups.step, state.workingSet.size);
  for (let start = 0; start < state.workingSet.size; start += getBlockLength(state, start)) {
    if (computeBlockNorm(state, start, groups.coefficients) === 0) continue;
    const curvature = estimateBlockCurvature(state, start);
    for (let index = start, end = start + getBlockLength(state, start); index < end; index++)
      groups.scratch[index] = curvature * groups.coefficients[index] + groups.negativeGradient[index];
    if (computeBlockNorm(state, start, groups.scratch) >= getBlockL1(state, start)) continue;
    setBlockStep(state, start, -1, groups.coefficients);
    hasStep = true;
  }
  if (hasStep) searchStep(state, 0);
}

/** Takes a proximal step in the zero groups whose violation exceeds that of the face. */
function addGroups(state: SolverState): void {
  const groups = state.penalty.groups;
  const faceViolation = computeFaceViolation(state);
  const minViolation = faceViolation > state.kkt.tolerance ? 1.5 * faceViolation : state.kkt.tolerance;
  let hasStep = false;
  fillZeros(groups.step, state.workingSet.size);
  for (let start = 0; start < state.workingSet.size; start += getBlockLength(state, start)) {
    if (isBlockOnFace(state, start) || computeBlockNorm(state, start, groups.residual) <= minViolation) continue;
    setBlockStep(state, start, 1 / (estimateBlockCurvature(state, start) + getBlockL2(state, start)), groups.residual);
    hasStep = true;
  }
  if (hasStep) searchStep(state, MAX_STEP_HALVINGS);
}

/** The curvature of a block's l1 term in the directions orthogonal to θ. Along θ it is 0. */
function getTangentialCurvature(state: SolverState, start: i32): f64 {
  const norm = computeBlockNorm(state, start, state.penalty.groups.coefficients);
  return norm > 0 ? getBlockL1(state, start) / norm : 0;
}

/** Sets `scratch` to M⁻¹ `residual` on the face, where M is the penalty's Hessian plus the estimated diagonal. */
function preconditionResidual(state: SolverState): void {
  const groups = state.penalty.groups;
  const coefficients = groups.coefficients;
  fillZeros(groups.scratch, state.workingSet.size);
  for (let start = 0; start < state.workingSet.size; start += getBlockLength(state, start)) {
    if (!isBlockOnFace(state, start)) continue;
    const end = start + getBlockLength(state, start);
    const l2 = getBlockL2(state, start);
    const tangentialCurvature = getTangentialCurvature(state, start);
    // The Sherman–Morrison formula, for a diagonal matrix minus a multiple of θθᵀ.
    let numerator = 0.0;
    let denominator = 0.0;
    for (let index = start; index < end; index++) {
      const curvature = estimateCurvature(state, index) + l2;
      const scaledCoefficient = coefficients[index] / (curvature + tangentialCurvature);
      numerator += scaledCoefficient * groups.residual[index];
      denominator += scaledCoefficient * coefficients[index] * curvature;
    }
    const factor = denominator > 0 ? (tangentialCurvature * numerator) / denominator : 0;
    for (let index = start; index < end; index++) {
      groups.scratch[index] =
        (groups.residual[index] + factor * coefficients[index]) /
        (estimateCurvature(state, index) + l2 + tangentialCurvature);
    }
  }
}

/** Sets `scratch` to the Hessian of the objective times `searchDirection`. */
function multiplyObjectiveHessian(state: SolverState): void {
  const groups = state.penalty.groups;
  const direction = groups.searchDirection;
  multiplyWhitened(state, direction);
  transformWorkingSet(state, WHITEN_GRADIENT, state.descent.hessianProduct, groups.scratch);
  for (let start = 0; start < state.workingSet.size; start += getBlockLength(state, start)) {
    const length = getBlockLength(state, start);
    const product = groups.scratch.subarray(start);
    const tangentialCurvature = getTangentialCurvature(state, start);
    addScaled(product, tangentialCurvature + getBlockL2(state, start), direction.subarray(start), length);
    if (tangentialCurvature === 0) continue;
    const radialFactor =
      computeBlockDot(state, start, groups.coefficients, direction) /
      computeBlockDot(state, start, groups.coefficients, groups.coefficients);
    addScaled(product, -tangentialCurvature * radialFactor, groups.coefficients.subarray(start), length);
  }
}

/** Solves for the Newton `step`, until a group's component along its θ reaches 0. Returns that block, or −1. */
function solveNewtonStep(state: SolverState): i32 {
  const groups = state.penalty.groups;
  const size = state.workingSet.size;
  const direction = groups.searchDirection;
  const tolerance = max(0.7 * state.kkt.tolerance, NEWTON_RELATIVE_TOLERANCE * computeFaceViolation(state));
  fillZeros(groups.step, size);
  fillZeros(direction, size);
  let previousSquaredNorm = Infinity;
  for (let iteration = 0; iteration < 2 * size + 20 && computeFaceViolation(state) > tolerance; iteration++) {
    preconditionResidual(state);
    const squaredNorm = dot(groups.residual, groups.scratch, size);
    for (let index = 0; index < size; index++)
      direction[index] = groups.scratch[index] + (squaredNorm / previousSquaredNorm) * direction[index];
    previousSquaredNorm = squaredNorm;
    multiplyObjectiveHessian(state);
    const curvature = dot(direction, groups.scratch, size);
    const hasZeroCurvature = !(curvature > 1e-14 * squaredNorm);
    let stepSize = hasZeroCurvature ? 1e14 : squaredNorm / curvature;
    let blockingStart = -1;
    for (let start = 0; start < size; start += getBlockLength(state, start)) {
      const slope = computeBlockDot(state, start, groups.coefficients, direction);
      if (!(slope < 0) || getBlockL1(state, start) === 0) continue;
      const distance =
        computeBlockDot(state, start, groups.coefficients, groups.coefficients) +
        computeBlockDot(state, start, groups.coefficients, groups.step);
      if (distance + stepSize * slope >= 0) continue;
      stepSize = distance / -slope;
      blockingStart = start;
    }
    if (hasZeroCurvature && blockingStart < 0) break;
    addScaled(groups.step, stepSize, direction, size);
    if (blockingStart >= 0) return blockingStart;
    addScaled(groups.residual, -stepSize, groups.scratch, size);
  }
  return -1;
}

/** One iteration on the subproblem. The whitened vectors must be those of the last KKT check. */
export function descendOnGroups(state: SolverState): void {
  const groups = state.penalty.groups;
  removeGroups(state);
  addGroups(state);
  const blockingStart = solveNewtonStep(state);
  if (blockingStart >= 0) {
    // Remove the blocking group if that decreases the objective; otherwise it only changes direction.
    for (let index = 0; index < state.workingSet.size; index++) groups.searchDirection[index] = groups.step[index];
    setBlockStep(state, blockingStart, -1, groups.coefficients);
    if (searchStep(state, 0)) return;
    setBlockStep(state, blockingStart, 1, groups.searchDirection);
  }
  searchStep(state, MAX_STEP_HALVINGS);
}
