import { evaluateCubic, loadSplat } from "./polynomial";
import { multiplyAdd } from "./vectors";

/** 1 / k! for k from 0 to 12. */
const TAYLOR_COEFFICIENTS = memory.data<f64>([
  1,
  1,
  1.0 / 2,
  1.0 / 6,
  1.0 / 24,
  1.0 / 120,
  1.0 / 720,
  1.0 / 5040,
  1.0 / 40320,
  1.0 / 362880,
  1.0 / 3628800,
  1.0 / 39916800,
  1.0 / 479001600,
]);
const INPUT_BOUNDS = memory.data<f64>([-708, 708]);
/** 1.5 × 2⁵², whose addition leaves the nearest integer in a double's low bits; log₂ e; and −ln 2 in two parts. */
const REDUCTION_CONSTANTS = memory.data<f64>([
  6755399441055744,
  Math.LOG2E,
  -0.6931471803691238,
  -1.9082149292705877e-10,
]);

/** eˣ of two doubles, with relative error about 4e-16. x is clamped to ±708, so the result is finite and positive. */
// @inline
export function computeExp(values: v128): v128 {
  const clamped = f64x2.pmin(f64x2.pmax(values, loadSplat(INPUT_BOUNDS, 0)), loadSplat(INPUT_BOUNDS, 1));
  const shifted = multiplyAdd(loadSplat(REDUCTION_CONSTANTS, 0), loadSplat(REDUCTION_CONSTANTS, 1), clamped);
  const exponent = f64x2.sub(shifted, loadSplat(REDUCTION_CONSTANTS, 0));
  const remainder = multiplyAdd(
    multiplyAdd(clamped, exponent, loadSplat(REDUCTION_CONSTANTS, 2)),
    exponent,
    loadSplat(REDUCTION_CONSTANTS, 3),
  );
  const square = f64x2.mul(remainder, remainder);
  const fourthPower = f64x2.mul(square, square);
  const highTerms = multiplyAdd(
    evaluateCubic(TAYLOR_COEFFICIENTS, 8, remainder, square),
    fourthPower,
    loadSplat(TAYLOR_COEFFICIENTS, 12),
  );
  const middleTerms = multiplyAdd(evaluateCubic(TAYLOR_COEFFICIENTS, 4, remainder, square), fourthPower, highTerms);
  return i64x2.add(
    multiplyAdd(evaluateCubic(TAYLOR_COEFFICIENTS, 0, remainder, square), fourthPower, middleTerms),
    i64x2.shl(shifted, 52),
  );
}
