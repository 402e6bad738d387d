// The penalty, lambda (alpha l1Scale |b| + (1 − alpha) l2Scale b² / 2) within box constraints. The solver knows it
// only through these functions. concave-penalty.ts and relaxation.ts vary the weights; group-penalty.ts replaces them.

import { Span } from "../../runtime/kernel/span";
import { Coordinate, clamp } from "./coordinate";
import { GroupState } from "./group-state";

/** The penalty of one solver. Arrays are indexed by column. */
@unmanaged
export class PenaltyState {
  alpha!: f64;
  lambda!: f64;
  l1Scales!: Span<f64>;
  l2Scales!: Span<f64>;
  lowerBounds!: Span<f64>;
  upperBounds!: Span<f64>;
  /** MCP and SCAD: the two knots, in units of lambda / the column's entry in `curvatureScales`. */
  isConcave!: bool;
  firstKnot!: f64;
  gamma!: f64;
  curvatureScales!: Span<f64>;
  hasGroups!: bool;
  groups!: GroupState;
  /** The weight of the unpenalized fit in a relaxed fit. */
  refitWeight!: f64;
  /** Whether the coefficients are those of a relaxed fit. `penalizedCoefficients` then holds the penalized solution. */
  isRelaxed!: bool;
  penalizedCoefficients!: Span<f64>;
}

/** The soft-thresholding operator: sign(`value`) × max(|`value`| − `threshold`, 0). */
// @inline
function softThreshold(value: f64, threshold: f64): f64 {
  return value > threshold ? value - threshold : value < -threshold ? value + threshold : 0;
}

/** Sets a coordinate's penalty weights for the current lambda. */
export function setPenaltyWeights(penalty: PenaltyState, coordinate: Coordinate): void {
  coordinate.l1 = penalty.lambda * penalty.alpha * penalty.l1Scales[coordinate.column];
  coordinate.l2 = penalty.lambda * (1 - penalty.alpha) * penalty.l2Scales[coordinate.column];
}

/** The penalty of one coefficient. */
// @inline
export function computePenaltyValue(coordinate: Coordinate, coefficient: f64): f64 {
  const magnitude = abs(coefficient);
  return magnitude * (coordinate.l1 + (coordinate.l2 * magnitude) / 2);
}

/** The proximal operator: the minimizer of the quadratic model plus the penalty over one coefficient. */
// @inline
export function applyProx(coordinate: Coordinate, coefficient: f64, negativeGradient: f64): f64 {
  const thresholdedValue = softThreshold(negativeGradient + coordinate.curvature * coefficient, coordinate.l1);
  return clamp(thresholdedValue / (coordinate.curvature + coordinate.l2), coordinate.lowerBound, coordinate.upperBound);
}

/** The signed KKT violation: the negative minimum-norm subgradient of the objective in one coefficient. */
// @inline
export function computeNegativeSubgradient(coordinate: Coordinate, coefficient: f64, negativeGradient: f64): f64 {
  const smoothGradient = negativeGradient - coordinate.l2 * coefficient;
  const negativeSubgradient =
    coefficient === 0
      ? softThreshold(smoothGradient, coordinate.l1)
      : smoothGradient - copysign(coordinate.l1, coefficient);
  const isBoundActive =
    (coefficient >= coordinate.upperBound && negativeSubgradient > 0) ||
    (coefficient <= coordinate.lowerBound && negativeSubgradient < 0);
  return isBoundActive ? 0 : negativeSubgradient;
}

/** The penalty's derivative at a positive `magnitude`, or at 0 if that is larger. */
// @inline
export function computePenaltyDerivative(penalty: PenaltyState, coordinate: Coordinate, magnitude: f64): f64 {
  const derivative = coordinate.l1 + coordinate.l2 * magnitude;
  if (!penalty.isConcave && !penalty.isRelaxed) return derivative;
  return max(derivative, penalty.lambda * penalty.l1Scales[coordinate.column]);
}

/** The penalty's second derivative on the current face. */
// @inline
export function getPenaltyCurvature(coordinate: Coordinate): f64 {
  return coordinate.l2;
}

/** The decrease of the objective when `delta` is added to `coefficient`, without the second-order terms. */
// @inline
export function computeLinearDecrease(
  coordinate: Coordinate,
  coefficient: f64,
  negativeGradient: f64,
  delta: f64,
): f64 {
  const newValue = coefficient + delta;
  // Subtracting two nearly equal magnitudes would lose a small step to cancellation.
  const magnitudeDelta =
    coefficient * newValue > 0 ? delta * copysign(1.0, coefficient) : abs(newValue) - abs(coefficient);
  return delta * (negativeGradient - coordinate.l2 * coefficient) - coordinate.l1 * magnitudeDelta;
}

/** Whether a coordinate's penalty is not differentiable at 0. */
// @inline
export function hasKinkAtZero(coordinate: Coordinate): bool {
  return coordinate.l1 > 0;
}

/** Whether the objective is smooth in a coefficient: it is neither at a bound nor at a kink. */
// @inline
export function isOnFace(coordinate: Coordinate, coefficient: f64): bool {
  return (
    (coefficient !== 0 || !hasKinkAtZero(coordinate)) &&
    coefficient > coordinate.lowerBound &&
    coefficient < coordinate.upperBound
  );
}

/** Sets the face bounds to the interval around `coefficient` on which the penalty is one quadratic. */
// @inline
export function setFaceBounds(coordinate: Coordinate, coefficient: f64): void {
  coordinate.faceLowerBound = hasKinkAtZero(coordinate) && coefficient >= 0 ? 0 : coordinate.lowerBound;
  coordinate.faceUpperBound = hasKinkAtZero(coordinate) && coefficient <= 0 ? 0 : coordinate.upperBound;
}

/** Whether a column has a penalty. */
// @inline
export function isPenalized(penalty: PenaltyState, column: i32): bool {
  return penalty.l1Scales[column] > 0;
}

/** Whether a large enough lambda sets every penalized coefficient to 0. */
// @inline
export function isSparsityInducing(penalty: PenaltyState): bool {
  return penalty.alpha > 0;
}

/** The gradient magnitude above which a zero coefficient of `column` violates the KKT conditions at `lambda`. */
// @inline
export function getEntryThreshold(penalty: PenaltyState, column: i32, lambda: f64): f64 {
  return lambda * penalty.alpha * penalty.l1Scales[column];
}

/** The lambda below which a zero coefficient with this `gradient` becomes non-zero, for alpha 1. */
// @inline
export function computeEntryLambda(penalty: PenaltyState, column: i32, gradient: f64): f64 {
  return abs(gradient) / penalty.l1Scales[column];
}

/** Converts a result of {@link computeEntryLambda} to the current alpha, which must be positive. */
// @inline
export function scaleEntryLambda(penalty: PenaltyState, entryLambda: f64): f64 {
  return entryLambda / penalty.alpha;
}
