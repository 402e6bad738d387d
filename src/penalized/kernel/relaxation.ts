// The relaxed fit: a blend of the penalized solution and the unpenalized fit on its non-zero coefficients.
import { copyFloat64 } from "../../runtime/kernel/vectors";
import { getCoordinate } from "./coordinate";
import { isPenalized } from "./penalty";
import { evaluateLoss, solveWorkingSet } from "./prox-newton";
import { SolverState } from "./solver-state";

/** Replaces the penalized solution by the evaluated blend. Returns whether the unpenalized fit converged. */
export function applyRelaxation(state: SolverState): bool {
  const penalty = state.penalty;
  const workingSet = state.workingSet;
  const coefficients = workingSet.coefficients;
  copyFloat64(penalty.penalizedCoefficients, coefficients, workingSet.size);
  for (let index = 0; index < workingSet.size; index++) {
    const coordinate = getCoordinate(workingSet.coordinates, index);
    coordinate.l1 = coordinate.l2 = 0;
    if (coefficients[index] === 0 && isPenalized(penalty, coordinate.column))
      coordinate.lowerBound = coordinate.upperBound = 0;
  }
  penalty.isRelaxed = true;
  state.hessian.productCount = 0;
  const hasConverged = solveWorkingSet(state);
  const penalizedWeight = 1 - penalty.refitWeight;
  if (penalizedWeight === 0) return hasConverged;
  for (let index = 0; index < workingSet.size; index++)
    coefficients[index] += penalizedWeight * (penalty.penalizedCoefficients[index] - coefficients[index]);
  evaluateLoss(state);
  return hasConverged;
}

/** Restores the penalized solution, from which the next lambda starts. `setLambda` restores the penalty weights. */
export function undoRelaxation(state: SolverState): void {
  const penalty = state.penalty;
  const workingSet = state.workingSet;
  copyFloat64(workingSet.coefficients, penalty.penalizedCoefficients, workingSet.size);
  for (let index = 0; index < workingSet.size; index++) {
    const coordinate = getCoordinate(workingSet.coordinates, index);
    coordinate.lowerBound = penalty.lowerBounds[coordinate.column];
    coordinate.upperBound = penalty.upperBounds[coordinate.column];
  }
  penalty.isRelaxed = false;
  evaluateLoss(state);
}
