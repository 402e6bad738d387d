// The value and the KKT conditions of the group penalty. A block is identified by its start in the working set.
import { Span } from "../../runtime/kernel/span";
import { dot } from "../../runtime/kernel/vectors";
import { getGroupSize } from "./group-state";
import {
  getGroupAt,
  transformGroup,
  transformWorkingSet,
  WHITEN_COEFFICIENTS,
  WHITEN_GRADIENT,
} from "./group-whitening";
import { SolverState } from "./solver-state";

/** The number of coordinates in a block. */
export function getBlockLength(state: SolverState, start: i32): i32 {
  return getGroupSize(state.penalty.groups, getGroupAt(state, start)) * state.problem.outputCount;
}

/** The weight of ‖θ‖ in a block's penalty. */
export function getBlockL1(state: SolverState, start: i32): f64 {
  const penalty = state.penalty;
  return penalty.lambda * penalty.alpha * penalty.groups.weights[getGroupAt(state, start)];
}

/** The weight of ‖θ‖² / 2 in a block's penalty. */
export function getBlockL2(state: SolverState, start: i32): f64 {
  const penalty = state.penalty;
  const groups = penalty.groups;
  return penalty.lambda * (1 - penalty.alpha) * groups.ridgeScale * groups.weights[getGroupAt(state, start)];
}

/** The inner product of two vectors over one block. */
export function computeBlockDot(state: SolverState, start: i32, first: Span<f64>, second: Span<f64>): f64 {
  return dot(first.subarray(start), second.subarray(start), getBlockLength(state, start));
}

/** The Euclidean norm of a vector over one block. */
export function computeBlockNorm(state: SolverState, start: i32, vector: Span<f64>): f64 {
  return sqrt(computeBlockDot(state, start, vector, vector));
}

/** The penalty of the working set. */
export function computeGroupPenaltyValue(state: SolverState): f64 {
  const groups = state.penalty.groups;
  transformWorkingSet(state, WHITEN_COEFFICIENTS, state.workingSet.coefficients, groups.coefficients);
  let value = 0.0;
  for (let start = 0; start < state.workingSet.size; start += getBlockLength(state, start)) {
    const norm = computeBlockNorm(state, start, groups.coefficients);
    value += norm * (getBlockL1(state, start) + (getBlockL2(state, start) * norm) / 2);
  }
  return value;
}

/**
 * Whitens the coefficients and the gradient, and sets `residual` to the negative minimum-norm subgradient of the
 * objective. Returns the largest norm of a block of `residual`.
 */
export function computeGroupViolation(state: SolverState): f64 {
  const groups = state.penalty.groups;
  const workingSet = state.workingSet;
  transformWorkingSet(state, WHITEN_COEFFICIENTS, workingSet.coefficients, groups.coefficients);
  transformWorkingSet(state, WHITEN_GRADIENT, workingSet.negativeGradient, groups.negativeGradient);
  let violation = 0.0;
  groups.maxPenaltyGradient = 0;
  for (let start = 0; start < workingSet.size; start += getBlockLength(state, start)) {
    const l1 = getBlockL1(state, start);
    const norm = computeBlockNorm(state, start, groups.coefficients);
    let gradientFactor = 1.0;
    let coefficientFactor = 0.0;
    if (norm > 0) coefficientFactor = l1 / norm + getBlockL2(state, start);
    else if (l1 > 0) gradientFactor = max(0, 1 - l1 / computeBlockNorm(state, start, groups.negativeGradient));
    for (let index = start, end = start + getBlockLength(state, start); index < end; index++) {
      groups.residual[index] =
        gradientFactor * groups.negativeGradient[index] - coefficientFactor * groups.coefficients[index];
    }
    groups.maxPenaltyGradient = max(groups.maxPenaltyGradient, coefficientFactor * norm);
    violation = max(violation, computeBlockNorm(state, start, groups.residual));
  }
  return violation;
}

/** The norm of the whitened gradient of a group outside the working set; −Infinity if it cannot enter. */
export function computeScreenedNorm(state: SolverState, group: i32): f64 {
  const groups = state.penalty.groups;
  const columns = groups.columns.subarray(groups.columnStarts[group]);
  if (groups.weights[group] === 0 || state.workingSet.isMember[columns[0]]) return -Infinity;
  const size = getGroupSize(groups, group);
  let squaredNorm = 0.0;
  for (let output = 0; output < state.problem.outputCount; output++) {
    const gradient = state.screening.gradient.subarray(output * state.problem.columnCount);
    for (let index = 0; index < size; index++) groups.scratch[index] = gradient[columns[index]];
    transformGroup(groups, group, WHITEN_GRADIENT, groups.scratch);
    squaredNorm += dot(groups.scratch, groups.scratch, size);
  }
  return sqrt(squaredNorm);
}

/** The lambda at which the first group enters, for alpha 1. */
export function computeGroupLambdaMax(state: SolverState): f64 {
  const groups = state.penalty.groups;
  let lambdaMax = 0.0;
  for (let group = 0; group < groups.groupCount; group++) {
    const norm = computeScreenedNorm(state, group);
    if (norm > state.kkt.roundingError) lambdaMax = max(lambdaMax, norm / groups.weights[group]);
  }
  return lambdaMax;
}
