// The KKT conditions, which are the only convergence criterion at each lambda.

import { clamp, getCoordinate } from "./coordinate";
import { computeGroupViolation } from "./group-penalty";
import { computeNegativeSubgradient, computePenaltyDerivative } from "./penalty";
import { SolverState } from "./solver-state";

/** The rounding error of a gradient, relative to the terms that it sums. */
const RELATIVE_ROUNDING_ERROR: f64 = 4e-15;
/** Above this row count the error grows linearly: sums of millions of equal residuals round in the same direction. */
const ROUNDING_ROW_THRESHOLD: f64 = 2e4;
/** With fewer non-zero coefficients the tolerance is tightened: the cost is low, and collinear columns need it. */
const MAX_TIGHTENED_NONZERO_COUNT: f64 = 256;
const MIN_TOLERANCE_FACTOR: f64 = 1e-4;
/** For a non-quadratic loss each check is a pass over the rows, so tightening applies only up to this row count. */
const MAX_TIGHTENED_ROW_COUNT: i32 = 5000;
/** After this many Hessian-vector products at one lambda, the tolerance is no longer tightened. */
const MAX_TIGHTENED_PRODUCT_COUNT: i32 = 1000;

/** The largest KKT violation in the working set. Also sets `kkt.tolerance`, which depends on the coefficients. */
export function computeKktViolation(state: SolverState): f64 {
  const penalty = state.penalty;
  const workingSet = state.workingSet;
  const hessian = state.hessian;
  const newton = state.newton;
  const kkt = state.kkt;
  let violation = 0.0;
  let nonzeroCount = 0;
  let maxPenaltyGradient = 0.0;
  let magnitude = kkt.gradientScale;
  for (let index = 0, workingSetSize = workingSet.size; index < workingSetSize; index++) {
    const coordinate = getCoordinate(workingSet.coordinates, index);
    const coefficient = workingSet.coefficients[index];
    const coordinateViolation =
      abs(computeNegativeSubgradient(coordinate, coefficient, workingSet.negativeGradient[index])) *
      coordinate.inverseScale;
    if (coordinateViolation > violation) violation = coordinateViolation;
    if (coefficient === 0) continue;
    nonzeroCount++;
    const penaltyGradient = computePenaltyDerivative(penalty, coordinate, abs(coefficient)) * coordinate.inverseScale;
    if (penaltyGradient > maxPenaltyGradient) maxPenaltyGradient = penaltyGradient;
    magnitude += abs(coefficient) * coordinate.curvature * coordinate.inverseScale;
  }
  if (penalty.hasGroups) {
    violation = computeGroupViolation(state);
    maxPenaltyGradient = penalty.groups.maxPenaltyGradient;
  }
  const shouldTighten =
    hessian.productCount < MAX_TIGHTENED_PRODUCT_COUNT &&
    (newton.isQuadratic || state.problem.rowCount <= MAX_TIGHTENED_ROW_COUNT);
  const nonzeroRatio = (nonzeroCount as f64) / MAX_TIGHTENED_NONZERO_COUNT;
  const toleranceFactor = shouldTighten ? clamp(nonzeroRatio * nonzeroRatio, MIN_TOLERANCE_FACTOR, 1) : 1;
  // Scale `relativeTolerance` by min(lambda, largest penalty gradient); for ridge, lambda alone is too loose.
  const toleranceScale = maxPenaltyGradient > 0 ? min(penalty.lambda * kkt.lambdaScale, maxPenaltyGradient) : 0;
  kkt.roundingError =
    RELATIVE_ROUNDING_ERROR *
    max(1.0, (state.problem.rowCount as f64) / ROUNDING_ROW_THRESHOLD) *
    magnitude *
    kkt.errorScale *
    (1 + hessian.productCount / 50);
  kkt.tolerance = max(kkt.relativeTolerance * toleranceFactor * toleranceScale, kkt.roundingError);
  return violation;
}
