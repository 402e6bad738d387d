// Solving one lambda: proximal Newton steps on the working set. For a quadratic loss the model is exact.

import { computeConcavePenaltyValue, linearizePenalty } from "./concave-penalty";
import { runConjugateGradient } from "./conjugate-gradient";
import { clamp, getCoordinate } from "./coordinate";
import { shouldUsePartialSweep, sweepCoordinates, sweepViolatingCoordinates } from "./coordinate-descent";
import { evaluateOnBlocks } from "./design-blocks";
import { resetFloat32Baseline, tryEvaluateInFloat32 } from "./float32-gradient";
import { descendOnGroups } from "./group-descent";
import { computeGroupPenaltyValue } from "./group-penalty";
import { updateHessian } from "./hessian";
import { computeKktViolation } from "./kkt";
import { evaluateOnMoments } from "./moments";
import { computePenaltyValue } from "./penalty";
import { evaluateOnRows } from "./row-pass";
import { SolverState, usesGramMatrix } from "./solver-state";
import { extrapolateWarmStart } from "./warm-start";
import { addKktViolators, updateScreenedGradient } from "./working-set";

const MAX_HESSIAN_PRODUCTS: i32 = 50_000;
const ILL_CONDITIONED_PRODUCT_COUNT: i32 = 400;
const MIN_DAMPING: f64 = 1e-4;
const MAX_NEWTON_STEPS: i32 = 200;
const MAX_STEP_HALVINGS: i32 = 60;
/** The maximum number of steps per lambda that may be partial sweeps, which converge slowly on correlated columns. */
const MAX_PARTIAL_SWEEPS: i32 = 6;
/** A partial sweep updates the coordinates whose KKT violation exceeds about this fraction of the largest. */
const PARTIAL_SWEEP_VIOLATION_FRACTION: f64 = 0.15;
/** An inexact quadratic subproblem is solved only to this fraction of its initial KKT violation. */
const SUBPROBLEM_RELATIVE_TOLERANCE: f64 = 1e-3;

/** The loss at the last evaluation plus the penalty at the current coefficients. */
function computeObjective(state: SolverState): f64 {
  const workingSet = state.workingSet;
  const newton = state.newton;
  if (state.penalty.hasGroups) return newton.loss + computeGroupPenaltyValue(state);
  if (state.penalty.isConcave) return newton.loss + computeConcavePenaltyValue(state);
  let penaltyValue = 0.0;
  for (let index = 0; index < workingSet.size; index++)
    penaltyValue += computePenaltyValue(getCoordinate(workingSet.coordinates, index), workingSet.coefficients[index]);
  return newton.loss + penaltyValue;
}

/** Sets the loss and its derivatives from the coefficients. */
export function evaluateLoss(state: SolverState): void {
  if (state.problem.usesMoments) evaluateOnMoments(state);
  else if (state.problem.usesBlocks) evaluateOnBlocks(state);
  else if (!state.problem.hasFloat32Copy) evaluateOnRows(state);
  else if (!tryEvaluateInFloat32(state)) {
    evaluateOnRows(state);
    updateScreenedGradient(state);
    resetFloat32Baseline(state);
  }
}

/**
 * Sets `kkt.tolerance` for the subproblem: below the outer tolerance, but at least `minTolerance`. With an inexact Gram
 * matrix it is much tighter, which is cheap and leaves a margin for the approximation error.
 */
function isSubproblemSolved(state: SolverState, minTolerance: f64): bool {
  const kkt = state.kkt;
  const violation = computeKktViolation(state);
  const toleranceFactor = !state.newton.isQuadratic && usesGramMatrix(state) ? 0.15 : 0.9;
  kkt.tolerance = max(minTolerance, max(toleranceFactor * kkt.tolerance, 0.6 * kkt.roundingError));
  return !(violation > kkt.tolerance);
}

/** Solves the quadratic subproblem from `violation`. With `canUsePartialSweep`, stops once a partial sweep suffices. */
function solveSubproblem(state: SolverState, violation: f64, canUsePartialSweep: bool): void {
  const hessian = state.hessian;
  const kkt = state.kkt;
  const isExact = state.newton.isQuadratic;
  const minTolerance = isExact ? 0 : SUBPROBLEM_RELATIVE_TOLERANCE * violation;
  while (hessian.productCount < MAX_HESSIAN_PRODUCTS && !isSubproblemSolved(state, minTolerance)) {
    if (state.penalty.hasGroups) {
      descendOnGroups(state);
      continue;
    }
    sweepCoordinates(state);
    // The first non-zero coefficients set the scale of `kkt.tolerance`.
    if (kkt.tolerance <= kkt.roundingError && isSubproblemSolved(state, minTolerance)) return;
    if (hessian.productCount > ILL_CONDITIONED_PRODUCT_COUNT) hessian.isIllConditioned = true;
    // A sweep would undo the step to a face boundary, unless the new face is solved first.
    const shouldSolveFace = usesGramMatrix(state) || hessian.isIllConditioned;
    while (runConjugateGradient(state) && shouldSolveFace && hessian.productCount < MAX_HESSIAN_PRODUCTS) {}
    if (!state.newton.hasBacktracked) linearizePenalty(state);
    if (canUsePartialSweep && !isExact && shouldUsePartialSweep(state)) return;
  }
}

/** Sweeps the coordinates with the largest violations, if their columns are low-frequency. Returns whether it did. */
function tryPartialSweep(state: SolverState, violation: f64): bool {
  const kkt = state.kkt;
  kkt.tolerance = max(kkt.tolerance, PARTIAL_SWEEP_VIOLATION_FRACTION * violation);
  if (!shouldUsePartialSweep(state)) return false;
  sweepViolatingCoordinates(state);
  return true;
}

/**
 * Evaluates the step from `stepStartValue`, and halves it until the objective is at most `previousObjective`. If no
 * step size achieves that, the step is undone.
 */
function backtrackStep(state: SolverState, previousObjective: f64): void {
  const workingSet = state.workingSet;
  const hessian = state.hessian;
  evaluateLoss(state);
  if (state.newton.isQuadratic) return;
  state.newton.hasBacktracked = false;
  const maxObjective = previousObjective + 1e-13 * (abs(previousObjective) + state.kkt.gradientScale);
  for (
    let halvingCount = 0;
    halvingCount <= MAX_STEP_HALVINGS && !(computeObjective(state) <= maxObjective);
    halvingCount++
  ) {
    for (let index = 0; index < workingSet.size; index++) {
      const startValue = getCoordinate(workingSet.coordinates, index).stepStartValue;
      workingSet.coefficients[index] =
        halvingCount < MAX_STEP_HALVINGS ? (workingSet.coefficients[index] + startValue) / 2 : startValue;
    }
    evaluateLoss(state);
    hessian.staleStepCount += 4;
    state.newton.hasBacktracked = true;
  }
  // Levenberg–Marquardt damping of Huber's loss, whose exact Hessian is singular if few residuals are small.
  const damping = (1 - state.lossRows.curvatureExactness) * (state.newton.hasBacktracked ? 8 : 0.5);
  state.lossRows.curvatureExactness = 1 - clamp(damping, MIN_DAMPING, 1);
}

function takeNewtonStep(state: SolverState, violation: f64, canUsePartialSweep: bool): void {
  const workingSet = state.workingSet;
  const previousObjective = computeObjective(state);
  for (let index = 0; index < workingSet.size; index++)
    getCoordinate(workingSet.coordinates, index).stepStartValue = workingSet.coefficients[index];
  updateHessian(state);
  if (!(canUsePartialSweep && tryPartialSweep(state, violation))) solveSubproblem(state, violation, canUsePartialSweep);
  backtrackStep(state, previousObjective);
}

/** Solves the working set alone, from evaluated coefficients. Returns whether it converged. */
export function solveWorkingSet(state: SolverState): bool {
  const penalty = state.penalty;
  const screening = state.screening;
  const hessian = state.hessian;
  const newton = state.newton;
  const kkt = state.kkt;
  const float32 = state.float32;
  for (let step = 0; step < MAX_NEWTON_STEPS && hessian.productCount < MAX_HESSIAN_PRODUCTS; step++) {
    // If the evaluation computed the full gradient, KKT violators join the working set in the same step.
    if (screening.hasFullGradient && penalty.lambda > 0 && !penalty.isRelaxed && !usesGramMatrix(state))
      addKktViolators(state, penalty.lambda, kkt.tolerance);
    linearizePenalty(state);
    const violation = computeKktViolation(state);
    if (violation + float32.errorBound <= kkt.tolerance) return newton.loss < Infinity;
    // Steps that stall at rounding error count as Hessian products, which raises `roundingError`.
    if (step > 3) hessian.productCount += 50;
    hessian.staleStepCount++;
    takeNewtonStep(state, violation, step < MAX_PARTIAL_SWEEPS);
  }
  return false;
}

/** Solves the current lambda for all columns, from the previous solution. Returns whether it converged. */
export function solveCurrentLambda(state: SolverState): bool {
  const previousObjective = computeObjective(state);
  extrapolateWarmStart(state);
  linearizePenalty(state);
  const violation = computeKktViolation(state);
  // With low-frequency columns the extrapolated gradient is too inaccurate to justify a matrix-free solve.
  if (state.newton.isQuadratic || usesGramMatrix(state)) solveSubproblem(state, violation, false);
  else tryPartialSweep(state, violation);
  backtrackStep(state, previousObjective);
  do {
    if (!solveWorkingSet(state)) return false;
    if (state.screening.isDisabled) return true;
    updateScreenedGradient(state);
  } while (addKktViolators(state, state.penalty.lambda, state.kkt.tolerance - state.float32.errorBound));
  return true;
}
