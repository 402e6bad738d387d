// MCP and SCAD. Their derivative in |b| is `l1` up to a first knot (0 for MCP), then decreases linearly to 0 at a second
// knot. The solver sees them through each coordinate's `l1` and `l2`: as the tangent at the current coefficient, which
// is an upper bound, or during conjugate gradient as the exact quadratic between the knots.
import { Coordinate, clamp, getCoordinate } from "./coordinate";
import { getEntryThreshold, isPenalized, PenaltyState, setPenaltyWeights } from "./penalty";
import { SolverState } from "./solver-state";

/** The magnitude at which the loss's gradient changes by the entry threshold. The knots are multiples of it. */
// @inline
function getKnotUnit(penalty: PenaltyState, column: i32): f64 {
  return getEntryThreshold(penalty, column, penalty.lambda) / penalty.curvatureScales[column];
}

/** The negated second derivative between the knots. */
// @inline
function getConcavity(penalty: PenaltyState, column: i32): f64 {
  return penalty.curvatureScales[column] / (penalty.gamma - penalty.firstKnot);
}

/** The penalty of the working set. */
export function computeConcavePenaltyValue(state: SolverState): f64 {
  const penalty = state.penalty;
  const workingSet = state.workingSet;
  let value = 0.0;
  for (let index = 0; index < workingSet.size; index++) {
    const coordinate = getCoordinate(workingSet.coordinates, index);
    const column = coordinate.column;
    if (!isPenalized(penalty, column)) continue;
    const magnitude = abs(workingSet.coefficients[index]);
    const knotUnit = getKnotUnit(penalty, column);
    const clampedMagnitude = min(magnitude, penalty.gamma * knotUnit);
    const concaveLength = max(0, clampedMagnitude - penalty.firstKnot * knotUnit);
    value +=
      getEntryThreshold(penalty, column, penalty.lambda) * clampedMagnitude +
      (coordinate.l2 * magnitude * magnitude - getConcavity(penalty, column) * concaveLength * concaveLength) / 2;
  }
  return value;
}

/** Sets every coordinate's penalty weights to the tangent at its coefficient. Does nothing for a convex penalty. */
export function linearizePenalty(state: SolverState): void {
  const penalty = state.penalty;
  const workingSet = state.workingSet;
  if (!penalty.isConcave) return;
  for (let index = 0; index < workingSet.size; index++) {
    const coordinate = getCoordinate(workingSet.coordinates, index);
    const column = coordinate.column;
    if (!isPenalized(penalty, column)) continue;
    setPenaltyWeights(penalty, coordinate);
    const magnitude = abs(workingSet.coefficients[index]);
    const knotDistance = penalty.gamma * getKnotUnit(penalty, column) - magnitude;
    if (magnitude > 0) coordinate.l1 = clamp(getConcavity(penalty, column) * knotDistance, 0, coordinate.l1);
  }
}

/** If `coefficient` is between the knots, replaces the tangent by the quadratic, and ends the face at the knots. */
export function selectConcavePiece(penalty: PenaltyState, coordinate: Coordinate, coefficient: f64): void {
  const column = coordinate.column;
  if (!isPenalized(penalty, column)) return;
  const start = penalty.firstKnot * getKnotUnit(penalty, column);
  const end = penalty.gamma * getKnotUnit(penalty, column);
  if (!(abs(coefficient) > start && abs(coefficient) < end)) return;
  coordinate.l1 = getConcavity(penalty, column) * end;
  coordinate.l2 -= getConcavity(penalty, column);
  coordinate.faceLowerBound = max(coordinate.faceLowerBound, coefficient > 0 ? start : -end);
  coordinate.faceUpperBound = min(coordinate.faceUpperBound, coefficient > 0 ? end : 0 - start);
}
