import { Span } from "../../runtime/kernel/span";

/**
 * The groups of a group penalty. With L Lᵀ the covariance of a group's columns, its whitened coefficients are θ = Lᵀb,
 * and its penalty is lambda × weight × (alpha ‖θ‖ + (1 − alpha) ridgeScale ‖θ‖² / 2). A group occupies one contiguous
 * block of the working set: its columns for the first output, then for the next.
 */
@unmanaged
export class GroupState {
  groupCount!: i32;
  /** The columns sorted by group, and each group's start among them. An unpenalized column is a group of its own. */
  columns!: Span<i32>;
  columnStarts!: Span<i32>;
  /** By column. */
  groupIndices!: Span<i32>;
  /** Each group's start in `factors`. */
  factorStarts!: Span<i32>;
  /** Each L: its diagonal, or a row-major square. An excluded or aliased column has a zero row. */
  factors!: Span<f64>;
  /** The penalty factor times the square root of the rank. */
  weights!: Span<f64>;
  ridgeScale!: f64;
  /** The host fills the diagonal factors. Whether `factorGroups` has filled the others, and scaled their weights. */
  isFactored!: bool;
  /** The largest penalty derivative among the non-zero groups, at the last KKT check. */
  maxPenaltyGradient!: f64;
  /** Whitened vectors, indexed like the working set. */
  coefficients!: Span<f64>;
  negativeGradient!: Span<f64>;
  step!: Span<f64>;
  residual!: Span<f64>;
  searchDirection!: Span<f64>;
  scratch!: Span<f64>;
}

/** The number of columns in a group. */
// @inline
export function getGroupSize(groups: GroupState, group: i32): i32 {
  return groups.columnStarts[group + 1] - groups.columnStarts[group];
}

/** Whether a group's factor is stored as a diagonal. */
// @inline
export function hasDiagonalFactor(groups: GroupState, group: i32): bool {
  return groups.factorStarts[group + 1] - groups.factorStarts[group] === getGroupSize(groups, group);
}
