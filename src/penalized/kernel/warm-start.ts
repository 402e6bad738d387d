// The warm start for the next lambda. Coefficients and gradient are extrapolated, which needs no pass over
// the data and predicts which columns are about to enter.
import { addScaled } from "../../runtime/kernel/vectors";
import { clamp, getCoordinate } from "./coordinate";
import { multiplyHessian, updateHessian } from "./hessian";
import { hasKinkAtZero, isSparsityInducing } from "./penalty";
import { getFlatIndex, SolverState, usesGramMatrix } from "./solver-state";
import { addKktViolators } from "./working-set";

/** The ratio of the next lambda step to the previous one, on the scale where the path is closest to linear. */
function computeStepRatio(state: SolverState): f64 {
  const penalty = state.penalty;
  const results = state.results;
  // The path of a concave penalty has jumps, and extrapolating one could select another local minimum.
  if (penalty.isConcave) return 0;
  if (results.secondPreviousLambda === Infinity || !(results.secondPreviousLambda > results.previousLambda)) return 0;
  const linearRatio =
    (results.previousLambda - penalty.lambda) / (results.secondPreviousLambda - results.previousLambda);
  const isLinear = state.newton.isQuadratic && isSparsityInducing(penalty);
  return min(2, isLinear ? linearRatio : (linearRatio * results.secondPreviousLambda) / results.previousLambda);
}

/**
 * The weight of the second difference in the extrapolation. On a geometric grid it cancels the second-order error of a
 * non-quadratic loss's gradient, which often saves a pass. Without a Gram matrix, its overshoot costs more than that.
 */
function computeSecondOrderWeight(state: SolverState, stepRatio: f64): f64 {
  const isGeometric = abs(stepRatio - 1) < 0.01 && abs(state.results.previousStepRatio - 1) < 0.01;
  return isGeometric && !state.newton.isQuadratic && usesGramMatrix(state) ? 1 : 0;
}

function extrapolateGradient(state: SolverState, stepRatio: f64, secondOrderWeight: f64): void {
  const workingSet = state.workingSet;
  const screening = state.screening;
  const gradient = screening.gradient;
  const previousGradient = screening.previousGradient;
  const previousDeltas = screening.previousGradientDeltas;
  const isQuadratic = state.newton.isQuadratic;
  for (let index = 0; index < workingSet.size; index++)
    gradient[getFlatIndex(state, getCoordinate(workingSet.coordinates, index))] = workingSet.negativeGradient[index];
  for (
    let flatIndex = 0, coefficientCount = state.problem.columnCount * state.problem.outputCount;
    flatIndex < coefficientCount;
    flatIndex++
  ) {
    const previousValue = gradient[flatIndex];
    const delta = previousValue - previousGradient[flatIndex];
    gradient[flatIndex] = previousValue + stepRatio * delta;
    previousGradient[flatIndex] = previousValue;
    if (isQuadratic) continue;
    gradient[flatIndex] += secondOrderWeight * (delta - previousDeltas[flatIndex]);
    previousDeltas[flatIndex] = delta;
  }
}

/** Extrapolates the coefficients and `negativeGradient` from the previous lambda to the current one. */
export function extrapolateWarmStart(state: SolverState): void {
  const workingSet = state.workingSet;
  const screening = state.screening;
  const descent = state.descent;
  const stepRatio = computeStepRatio(state);
  const secondOrderWeight = computeSecondOrderWeight(state, stepRatio);
  state.results.previousStepRatio = stepRatio;
  extrapolateGradient(state, stepRatio, secondOrderWeight);
  if (!screening.isDisabled) addKktViolators(state, state.penalty.lambda, state.kkt.roundingError);
  let isClamped = false;
  for (let index = 0; index < workingSet.size; index++) {
    const coordinate = getCoordinate(workingSet.coordinates, index);
    const previousValue = workingSet.coefficients[index];
    const delta = previousValue - coordinate.previousSolution;
    const extrapolatedValue =
      previousValue + stepRatio * delta + secondOrderWeight * (delta - coordinate.previousDelta);
    coordinate.previousDelta = delta;
    // Without a Gram matrix it is cheaper to let the next sweep correct a coefficient that has changed sign.
    const hasChangedSign = state.penalty.hasGroups
      ? previousValue === 0
      : usesGramMatrix(state) && hasKinkAtZero(coordinate) && extrapolatedValue * previousValue <= 0;
    workingSet.coefficients[index] = hasChangedSign
      ? 0
      : clamp(extrapolatedValue, coordinate.lowerBound, coordinate.upperBound);
    workingSet.negativeGradient[index] = screening.gradient[getFlatIndex(state, coordinate)];
    descent.direction[index] = workingSet.coefficients[index] - extrapolatedValue;
    coordinate.previousSolution = coordinate.stepStartValue = previousValue;
    isClamped = isClamped || descent.direction[index] !== 0;
  }
  updateHessian(state);
  if (!isClamped) return;
  // Correct the extrapolated gradient for the coefficients that were clamped at 0 or at a bound.
  multiplyHessian(state);
  addScaled(workingSet.negativeGradient, -1, descent.hessianProduct, workingSet.size);
}
