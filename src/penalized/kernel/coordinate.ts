import { Span } from "../../runtime/kernel/span";

/** One coefficient of the working set. */
@unmanaged
export class Coordinate {
  column!: i32;
  output!: i32;
  mean!: f64;
  /** The penalty's weights at the current lambda. The solver reads them only through penalty.ts. */
  l1!: f64;
  l2!: f64;
  lowerBound!: f64;
  upperBound!: f64;
  /** The loss's second derivative. */
  curvature!: f64;
  /** The reciprocal of the column's scale, which normalizes KKT violations. */
  inverseScale!: f64;
  /** The solution at `secondPreviousLambda`, and its change from the lambda before. */
  previousSolution!: f64;
  previousDelta!: f64;
  /** The value at the start of the current Newton step. */
  stepStartValue!: f64;
  /** With a float32 copy: the value at the last evaluation. */
  evaluatedValue!: f64;
  /** Conjugate gradient: the diagonal preconditioner (0 off the face), and the bounds of the face. */
  preconditioner!: f64;
  faceLowerBound!: f64;
  faceUpperBound!: f64;
}

/** The coordinate at `index` in the working set. */
// @inline
export function getCoordinate(coordinates: Span<u8>, index: i32): Coordinate {
  return changetype<Coordinate>(coordinates.subarray(index * offsetof<Coordinate>()));
}

/** Clamps `value` to the bounds. Comparisons are faster than `min` and `max`, which must handle NaN. */
// @inline
export function clamp(value: f64, lowerBound: f64, upperBound: f64): f64 {
  return value < lowerBound ? lowerBound : value > upperBound ? upperBound : value;
}
