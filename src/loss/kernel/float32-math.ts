// The exponential and logarithm of four 32-bit floats.
import { multiplyAddFloat32 } from "../../runtime/kernel/vectors";

// V8 rebuilds a constant vector from integer registers at each use, which costs more than loading it from a table.
/** The addresses of −0 and 1, for `loadConstant`. */
export const SIGN = memory.data<f32>([-0.0]);
export const ONE = memory.data<f32>([1]);
/** Below this, eˣ would soon be denormal, and slow. */
const MIN_EXPONENT = memory.data<f32>([-60]);
/** Adding this rounds a float to an integer, and leaves that integer in the low bits. */
const ROUNDING_BIAS = memory.data<f32>([12582912]);
const LOG2_E = memory.data<f32>([Mathf.LOG2E]);
const LN_2 = memory.data<f32>([Mathf.LN2]);
const SQRT_HALF = memory.data<f32>([Mathf.SQRT1_2]);
const EXPONENTIAL_SERIES = memory.data<f32>([1, 1, 1.0 / 2, 1.0 / 6, 1.0 / 24, 1.0 / 120, 1.0 / 720]);
const LOGARITHM_SERIES = memory.data<f32>([2, 2.0 / 3, 2.0 / 5, 2.0 / 7]);

/** The float at `address`, in every lane. */
// @inline
export function loadConstant(address: usize): v128 {
  return v128.load32_splat(address);
}

/** Four terms of a series, in Estrin's order, which has shorter dependency chains than Horner's. */
// @inline
function evaluateCubic(series: usize, x: v128, square: v128): v128 {
  const lowTerms = multiplyAddFloat32(loadConstant(series), loadConstant(series + 4), x);
  return multiplyAddFloat32(
    lowTerms,
    square,
    multiplyAddFloat32(loadConstant(series + 8), loadConstant(series + 12), x),
  );
}

/** eˣ for x ≤ 0. */
// @inline
export function computeExpFloat32(values: v128): v128 {
  const clampedValues = f32x4.pmax(values, loadConstant(MIN_EXPONENT));
  const biasedExponent = multiplyAddFloat32(loadConstant(ROUNDING_BIAS), clampedValues, loadConstant(LOG2_E));
  const remainder = f32x4.sub(
    clampedValues,
    f32x4.mul(f32x4.sub(biasedExponent, loadConstant(ROUNDING_BIAS)), loadConstant(LN_2)),
  );
  const square = f32x4.mul(remainder, remainder);
  const middleTerms = multiplyAddFloat32(
    loadConstant(EXPONENTIAL_SERIES + 16),
    loadConstant(EXPONENTIAL_SERIES + 20),
    remainder,
  );
  const highTerms = multiplyAddFloat32(middleTerms, loadConstant(EXPONENTIAL_SERIES + 24), square);
  const series = multiplyAddFloat32(
    evaluateCubic(EXPONENTIAL_SERIES, remainder, square),
    f32x4.mul(square, square),
    highTerms,
  );
  return i32x4.add(series, i32x4.shl(biasedExponent, 23));
}

/** ln x for x ≥ 1, by the series of atanh on a mantissa near 1. */
// @inline
export function computeLogFloat32(values: v128): v128 {
  const exponent = i32x4.shr_s(i32x4.sub(values, loadConstant(SQRT_HALF)), 23);
  const mantissa = i32x4.sub(values, i32x4.shl(exponent, 23));
  const ratio = f32x4.div(f32x4.sub(mantissa, loadConstant(ONE)), f32x4.add(mantissa, loadConstant(ONE)));
  const square = f32x4.mul(ratio, ratio);
  const series = evaluateCubic(LOGARITHM_SERIES, square, f32x4.mul(square, square));
  return multiplyAddFloat32(f32x4.mul(f32x4.convert_i32x4_s(exponent), loadConstant(LN_2)), ratio, series);
}
