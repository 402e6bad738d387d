// Steps along `direction`, whose product with the Hessian is in `hessianProduct`.

import { clamp, getCoordinate } from "./coordinate";
import { computeLinearDecrease, getPenaltyCurvature } from "./penalty";
import { SolverState } from "./solver-state";

/** Adds `stepSize` × `direction` to the coefficients, and updates the quadratic model's `negativeGradient`. */
export function applyStep(state: SolverState, stepSize: f64): void {
  const workingSet = state.workingSet;
  const descent = state.descent;
  const coefficients = workingSet.coefficients;
  const negativeGradient = workingSet.negativeGradient;
  for (let index = 0, workingSetSize = workingSet.size; index < workingSetSize; index++) {
    const coordinate = getCoordinate(workingSet.coordinates, index);
    coefficients[index] = clamp(
      coefficients[index] + stepSize * descent.direction[index],
      coordinate.lowerBound,
      coordinate.upperBound,
    );
    negativeGradient[index] -= stepSize * descent.hessianProduct[index];
  }
}

/** Takes the full step if it decreases the model, so that zeros are exact; else a shorter one. Returns its size. */
export function runLineSearch(state: SolverState): f64 {
  const workingSet = state.workingSet;
  const descent = state.descent;
  let linearDecrease = 0.0;
  let curvature = 0.0;
  for (let index = 0; index < workingSet.size; index++) {
    const delta = descent.direction[index];
    if (delta === 0) continue;
    const coordinate = getCoordinate(workingSet.coordinates, index);
    linearDecrease += computeLinearDecrease(
      coordinate,
      workingSet.coefficients[index],
      workingSet.negativeGradient[index],
      delta,
    );
    curvature += delta * (descent.hessianProduct[index] + getPenaltyCurvature(coordinate) * delta);
  }
  if (!(linearDecrease > 0)) return 0;
  const stepSize = linearDecrease > 0.55 * curvature ? 1 : linearDecrease / curvature;
  applyStep(state, stepSize);
  return stepSize;
}
