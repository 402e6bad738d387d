// Solves the lambdas in decreasing order, each warm-started by extrapolation from the previous two.

import { Span } from "../../runtime/kernel/span";
import { copyFloat64 } from "../../runtime/kernel/vectors";
import { getCoordinate } from "./coordinate";
import { computeGroupLambdaMax } from "./group-penalty";
import { factorGroups } from "./group-whitening";
import { updateValidationLoss } from "./moments";
import { computeEntryLambda, isPenalized, isSparsityInducing, scaleEntryLambda } from "./penalty";
import { evaluateLoss, solveCurrentLambda, solveWorkingSet } from "./prox-newton";
import { applyRelaxation, undoRelaxation } from "./relaxation";
import { getFlatIndex, SolverState } from "./solver-state";
import { addKktViolators, addToWorkingSet, setLambda, updateScreenedGradient } from "./working-set";

/** A smaller ratio between lambdas gets intermediate lambdas, which keep the working set small and the starts warm. */
const MIN_LAMBDA_RATIO: f64 = 0.6;
/** Below this fraction of `lambdaMax` nearly all columns have entered, and intermediate lambdas no longer help. */
const MIN_CONTINUATION_FRACTION: f64 = 1e-4;

/** Solver states, and the range of lambdas that each solves next. */
@unmanaged
export class PathJob {
  /** The addresses of the `SolverState` structs. */
  stateAddresses!: Span<i32>;
  lambdas!: Span<f64>;
  start!: i32;
  end!: i32;
}

function solveUnpenalized(state: SolverState, start: i32, end: i32): void {
  const scaling = state.scaling;
  const penalty = state.penalty;
  const workingSet = state.workingSet;
  const previousSize = workingSet.size;
  for (let column = start; column < end; column++) {
    if (scaling.scales[column] === 0 || isPenalized(penalty, column)) continue;
    for (let output = 0; output < state.problem.outputCount; output++) addToWorkingSet(state, output, column);
  }
  if (workingSet.size === previousSize && start === 0) return;
  const initialIntercepts = state.newton.initialIntercepts;
  const isInterceptOnly = start > 0;
  if (isInterceptOnly && initialIntercepts.address !== 0)
    copyFloat64(workingSet.coefficients, initialIntercepts, workingSet.size);
  evaluateLoss(state);
  solveWorkingSet(state);
}

function computeLambdaMax(state: SolverState): f64 {
  const columnCount = state.problem.columnCount;
  let lambdaMax = 0.0;
  for (let flatIndex = 0; flatIndex < columnCount * state.problem.outputCount; flatIndex++) {
    const column = flatIndex % columnCount;
    if (state.workingSet.isMember[flatIndex] || state.scaling.scales[column] === 0) continue;
    if (abs(state.screening.gradient[flatIndex]) <= state.kkt.roundingError * state.scaling.scales[column]) continue;
    lambdaMax = max(lambdaMax, computeEntryLambda(state.penalty, column, state.screening.gradient[flatIndex]));
  }
  return lambdaMax;
}

/** Resets a state to the model with only the intercept and unpenalized columns, and computes its `lambdaMax`. */
export function resetPath(job: PathJob, taskIndex: i32, _threadIndex: i32): void {
  const state = changetype<SolverState>(job.stateAddresses[taskIndex]);
  const columnCount = state.problem.columnCount;
  const coefficientCount = columnCount * state.problem.outputCount;
  state.workingSet.size = state.hessian.cachedSize = state.hessian.productCount = 0;
  state.hessian.isIllConditioned = state.newton.hasBacktracked = state.penalty.isRelaxed = false;
  if (!state.newton.isQuadratic) state.lossRows.curvatureExactness = 0;
  if (state.penalty.hasGroups && !state.penalty.groups.isFactored) factorGroups(state);
  state.penalty.lambda = state.workingSet.entryCount = state.kkt.tolerance = 0;
  for (let flatIndex = 0; flatIndex < coefficientCount; flatIndex++) state.workingSet.isMember[flatIndex] = 0;
  solveUnpenalized(state, columnCount - 1, columnCount);
  state.results.nullLoss = state.newton.loss;
  solveUnpenalized(state, 0, columnCount - 1);
  updateScreenedGradient(state);
  state.results.lambdaMax = state.penalty.hasGroups ? computeGroupLambdaMax(state) : computeLambdaMax(state);
  if (state.screening.isDisabled) addKktViolators(state, 0, -1);
  // The null model's Hessian is too small to be worth extending.
  state.hessian.cachedSize = 0;
  state.results.previousLambda = state.results.secondPreviousLambda = Infinity;
}

function solveNextLambda(state: SolverState, lambda: f64): bool {
  const results = state.results;
  state.hessian.productCount = 0;
  setLambda(state, lambda);
  const hasConverged = solveCurrentLambda(state);
  results.secondPreviousLambda = results.previousLambda;
  results.previousLambda = lambda;
  return hasConverged;
}

function solveIntermediateLambdas(state: SolverState, lambda: f64): void {
  const kkt = state.kkt;
  const results = state.results;
  const lambdaMax = scaleEntryLambda(state.penalty, results.lambdaMax);
  const minLambda = max(lambda, MIN_CONTINUATION_FRACTION * lambdaMax);
  const tolerance = kkt.relativeTolerance;
  kkt.relativeTolerance = 0.05;
  for (
    let nextLambda = MIN_LAMBDA_RATIO * min(results.previousLambda, lambdaMax);
    nextLambda > minLambda;
    nextLambda *= MIN_LAMBDA_RATIO
  )
    solveNextLambda(state, nextLambda);
  kkt.relativeTolerance = tolerance;
}

/** Solves the job's lambda range for one state, and records the losses. */
export function advancePath(job: PathJob, taskIndex: i32, _threadIndex: i32): void {
  const state = changetype<SolverState>(job.stateAddresses[taskIndex]);
  for (let index = job.start; index < job.end; index++) {
    if (state.penalty.isRelaxed) undoRelaxation(state);
    if (isSparsityInducing(state.penalty)) solveIntermediateLambdas(state, job.lambdas[index]);
    let hasConverged = solveNextLambda(state, job.lambdas[index]);
    if (state.penalty.refitWeight > 0) hasConverged = applyRelaxation(state) && hasConverged;
    state.results.converged[index] = u8(hasConverged);
    if (state.problem.usesMoments) updateValidationLoss(state);
    state.results.losses[index] = state.newton.loss;
    state.results.validationLosses[index] = state.newton.validationLoss;
  }
}

/** Writes the non-zero coefficients and their flat indices, `output × columnCount + column`. Returns their count. */
export function readCoefficients(state: SolverState, flatIndices: Span<i32>, values: Span<f64>): i32 {
  const workingSet = state.workingSet;
  let count = 0;
  for (let index = 0; index < workingSet.size; index++) {
    if (workingSet.coefficients[index] === 0) continue;
    const coordinate = getCoordinate(workingSet.coordinates, index);
    flatIndices[count] = getFlatIndex(state, coordinate);
    values[count++] = workingSet.coefficients[index];
  }
  return count;
}
