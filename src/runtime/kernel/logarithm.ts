import { evaluateCubic, loadSplat } from "./polynomial";
import { multiplyAdd } from "./vectors";

/** 2 / k for odd k: ln m = 2 atanh((m − 1) / (m + 1)), as a series in the square of that ratio. */
const ATANH_COEFFICIENTS = memory.data<f64>([
  2,
  2.0 / 3,
  2.0 / 5,
  2.0 / 7,
  2.0 / 9,
  2.0 / 11,
  2.0 / 13,
  2.0 / 15,
  2.0 / 17,
  2.0 / 19,
]);
/** The bit pattern of 1 minus that of √½. */
const EXPONENT_CARRY = memory.data<i64>([0x00095f619980c433]);
/** 1; 2⁵², whose low bits convert an integer to a double; that plus the exponent bias; and ln 2. */
const LOG_CONSTANTS = memory.data<f64>([1, 4503599627370496, 4503599627371519, Math.LN2]);

/** The natural logarithm of two positive, normal doubles, with error about 3e-16 × max(1, |result|). */
// @inline
export function computeLog(values: v128): v128 {
  // Splits each value into 2^exponent times a mantissa between √½ and √2.
  const one = loadSplat(LOG_CONSTANTS, 0);
  const biasedExponent = i64x2.shr_u(i64x2.add(values, loadSplat(EXPONENT_CARRY, 0)), 52);
  const mantissa = i64x2.add(i64x2.sub(values, i64x2.shl(biasedExponent, 52)), one);
  const exponent = f64x2.sub(v128.or(biasedExponent, loadSplat(LOG_CONSTANTS, 1)), loadSplat(LOG_CONSTANTS, 2));
  const ratio = f64x2.div(f64x2.sub(mantissa, one), f64x2.add(mantissa, one));
  const square = f64x2.mul(ratio, ratio);
  const fourthPower = f64x2.mul(square, square);
  const eighthPower = f64x2.mul(fourthPower, fourthPower);
  const highTerms = multiplyAdd(
    evaluateCubic(ATANH_COEFFICIENTS, 4, square, fourthPower),
    eighthPower,
    multiplyAdd(loadSplat(ATANH_COEFFICIENTS, 8), loadSplat(ATANH_COEFFICIENTS, 9), square),
  );
  const series = multiplyAdd(evaluateCubic(ATANH_COEFFICIENTS, 0, square, fourthPower), eighthPower, highTerms);
  return multiplyAdd(f64x2.mul(ratio, series), exponent, loadSplat(LOG_CONSTANTS, 3));
}
