// Preconditioned conjugate gradient on the orthant face where the coefficient signs are fixed. The objective is a
// smooth quadratic there, and correlated columns, on which coordinate descent converges slowly, need few iterations.

import { linearizePenalty, selectConcavePiece } from "./concave-penalty";
import { clamp, getCoordinate } from "./coordinate";
import { multiplyHessian } from "./hessian";
import { applyStep, runLineSearch } from "./line-search";
import { computeNegativeSubgradient, getPenaltyCurvature, isOnFace, setFaceBounds } from "./penalty";
import { SolverState } from "./solver-state";

/** Stop once the KKT violation on the face is below this fraction of that of coefficients fixed at 0 or a bound. */
const FACE_EXIT_RATIO: f64 = 0.3;

function selectOrthantFace(state: SolverState): void {
  const workingSet = state.workingSet;
  const descent = state.descent;
  const usesConcavePieces = state.penalty.isConcave && !state.newton.hasBacktracked;
  if (usesConcavePieces) linearizePenalty(state);
  for (let index = 0; index < workingSet.size; index++) {
    const coordinate = getCoordinate(workingSet.coordinates, index);
    const coefficient = workingSet.coefficients[index];
    setFaceBounds(coordinate, coefficient);
    coordinate.preconditioner = isOnFace(coordinate, coefficient)
      ? 1 / (coordinate.curvature + getPenaltyCurvature(coordinate))
      : 0;
    if (usesConcavePieces) selectConcavePiece(state.penalty, coordinate, coefficient);
    descent.direction[index] = 0;
  }
}

/**
 * Adding a constant to every class's intercept has no effect, so rounding error could cause an arbitrarily large step
 * in that direction. Removes it from `preconditionedResidual`, and returns the change in rᵀM⁻¹r.
 */
function centerInterceptResiduals(state: SolverState): f64 {
  const workingSet = state.workingSet;
  const outputCount = state.problem.outputCount;
  const residuals = state.descent.preconditionedResidual;
  if (outputCount === 1 || workingSet.size === 0) return 0;
  if (getCoordinate(workingSet.coordinates, 0).column !== state.problem.columnCount - 1) return 0;
  let meanGradient = 0.0;
  for (let output = 0; output < outputCount; output++)
    meanGradient += workingSet.negativeGradient[output] / outputCount;
  let meanResidual = 0.0;
  let normDelta = 0.0;
  for (let output = 0; output < outputCount; output++) {
    const gradient = workingSet.negativeGradient[output] - meanGradient;
    normDelta -= residuals[output] * workingSet.negativeGradient[output];
    residuals[output] = gradient * getCoordinate(workingSet.coordinates, output).preconditioner;
    normDelta += residuals[output] * gradient;
    meanResidual += residuals[output] / outputCount;
  }
  for (let output = 0; output < outputCount; output++) residuals[output] -= meanResidual;
  return normDelta;
}

/** Fills `preconditionedResidual` with M⁻¹r and returns rᵀM⁻¹r, or 0 if iteration on this face should stop. */
function preconditionResidual(state: SolverState): f64 {
  const workingSet = state.workingSet;
  const descent = state.descent;
  const kkt = state.kkt;
  let squaredNorm = 0.0;
  let freeViolation = 0.0;
  let fixedViolation = 0.0;
  for (let index = 0, workingSetSize = workingSet.size; index < workingSetSize; index++) {
    const coordinate = getCoordinate(workingSet.coordinates, index);
    const negativeSubgradient = computeNegativeSubgradient(
      coordinate,
      workingSet.coefficients[index],
      workingSet.negativeGradient[index],
    );
    const violation = abs(negativeSubgradient) * coordinate.inverseScale;
    descent.preconditionedResidual[index] = negativeSubgradient * coordinate.preconditioner;
    squaredNorm += negativeSubgradient * negativeSubgradient * coordinate.preconditioner;
    if (coordinate.preconditioner > 0 && violation > freeViolation) freeViolation = violation;
    if (coordinate.preconditioner === 0 && violation > fixedViolation) fixedViolation = violation;
  }
  squaredNorm += centerInterceptResiduals(state);
  return freeViolation > max(kkt.tolerance, FACE_EXIT_RATIO * fixedViolation) ? squaredNorm : 0;
}

/** Steps along `direction` to the nearest face boundary, and sets the blocking coefficient exactly to its bound. */
function stepToBoundary(state: SolverState): void {
  const workingSet = state.workingSet;
  const descent = state.descent;
  let maxStepSize = Infinity;
  let blockingIndex = -1;
  let blockingBound = 0.0;
  for (let index = 0; index < workingSet.size; index++) {
    const delta = descent.direction[index];
    if (delta === 0) continue;
    const coordinate = getCoordinate(workingSet.coordinates, index);
    const bound = delta > 0 ? coordinate.faceUpperBound : coordinate.faceLowerBound;
    const stepSize = (bound - workingSet.coefficients[index]) / delta;
    if (stepSize >= maxStepSize) continue;
    maxStepSize = stepSize;
    blockingIndex = index;
    blockingBound = bound;
  }
  if (blockingIndex < 0) return;
  applyStep(state, maxStepSize);
  workingSet.coefficients[blockingIndex] = blockingBound;
}

/** For an infeasible step: steps to the nearest boundary, then line-searches the remainder projected on the face. */
function takeProjectedStep(state: SolverState, stepSize: f64): void {
  const workingSet = state.workingSet;
  const descent = state.descent;
  for (let index = 0; index < workingSet.size; index++) {
    descent.preconditionedResidual[index] = workingSet.coefficients[index] + stepSize * descent.direction[index];
  }
  stepToBoundary(state);
  let clampedCount = 0;
  for (let index = 0; index < workingSet.size; index++) {
    const coordinate = getCoordinate(workingSet.coordinates, index);
    const projectedValue = clamp(
      descent.preconditionedResidual[index],
      coordinate.faceLowerBound,
      coordinate.faceUpperBound,
    );
    clampedCount += i32(projectedValue !== descent.preconditionedResidual[index]);
    descent.direction[index] = projectedValue - workingSet.coefficients[index];
  }
  if (clampedCount < 2) return;
  multiplyHessian(state);
  runLineSearch(state);
}

function isStepFeasible(state: SolverState, stepSize: f64): bool {
  const workingSet = state.workingSet;
  const descent = state.descent;
  for (let index = 0, workingSetSize = workingSet.size; index < workingSetSize; index++) {
    const coordinate = getCoordinate(workingSet.coordinates, index);
    const value = workingSet.coefficients[index] + stepSize * descent.direction[index];
    if (value < coordinate.faceLowerBound || value > coordinate.faceUpperBound) return false;
  }
  return true;
}

/** Iterates until the face is solved or the active set must change. Returns whether a boundary was reached. */
export function runConjugateGradient(state: SolverState): bool {
  const workingSet = state.workingSet;
  const descent = state.descent;
  selectOrthantFace(state);
  const workingSetSize = workingSet.size;
  const direction = descent.direction;
  let previousSquaredNorm = Infinity;
  for (let iteration = 0; iteration < 2 * workingSetSize + 20; iteration++) {
    const squaredNorm = preconditionResidual(state);
    if (!(squaredNorm > 0)) break;
    const beta = squaredNorm / previousSquaredNorm;
    previousSquaredNorm = squaredNorm;
    for (let index = 0; index < workingSetSize; index++)
      direction[index] = descent.preconditionedResidual[index] + beta * direction[index];
    multiplyHessian(state);
    let curvature = 0.0;
    for (let index = 0; index < workingSetSize; index++) {
      const delta = direction[index];
      curvature +=
        delta *
        (descent.hessianProduct[index] + getPenaltyCurvature(getCoordinate(workingSet.coordinates, index)) * delta);
    }
    // Exactly collinear columns give zero-curvature directions, along which only a boundary limits the step.
    const hasZeroCurvature = !(curvature > 1e-14 * squaredNorm);
    const stepSize = squaredNorm / (hasZeroCurvature ? 1e-14 * squaredNorm : curvature);
    if (!isStepFeasible(state, stepSize)) {
      takeProjectedStep(state, stepSize);
      return true;
    }
    if (hasZeroCurvature) break;
    applyStep(state, stepSize);
  }
  return false;
}
