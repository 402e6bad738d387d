// The float32 variant of `LossRows`, for boosting, whose passes over the gradients are bound by memory.
import { Span } from "../../runtime/kernel/span";

/** Rows whose derivatives are stored in 32-bit floats. A function on them takes a range of whole 64-row blocks. */
@unmanaged
export class Float32Rows {
  /** The number of scores per row. */
  outputCount!: i32;
  /** The number of rows between outputs in `scores` and `gradients`. */
  outputStride!: i32;
  /** For classification: the class indices. */
  labels!: Span<u16>;
  /** For regression: the values of y. */
  targets!: Span<f64>;
  /** The quantile; or for squared error, the factor that brings residuals within the range of 32-bit floats. */
  parameter!: f64;
  /** Positive for a training row, negative for a validation row, and 0 for padding. */
  weights!: Span<f32>;
  scores!: Span<f64>;
  /** Output: each row's weighted gradient and hessian, interleaved. Both are 0 for a validation row. */
  gradients!: Span<f32>;
}

/** The signed weights of two rows, as doubles. */
// @inline
export function loadWeightPair(rows: Float32Rows, row: i32): v128 {
  return f64x2.promote_low_f32x4(v128.load64_zero(rows.weights.subarray(row).address));
}

/** Rounds and stores the weighted derivatives of two rows. */
// @inline
export function storeDerivativePair(rows: Float32Rows, row: i32, gradients: v128, hessians: v128): void {
  const pairs = f32x4.shuffle(f32x4.demote_f64x2_zero(gradients), f32x4.demote_f64x2_zero(hessians), 0, 4, 1, 5);
  rows.gradients.setVector(2 * row, pairs);
}
