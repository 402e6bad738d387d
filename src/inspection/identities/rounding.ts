/** A numeric column with the precision that its values were printed in. */
export interface RoundedColumn {
  readonly name: string;
  readonly values: Float64Array;
  /** Whether every sampled value is an integer. Such a column is either an exact count or rounded to 0 decimals. */
  readonly isInteger: boolean;
  /** The largest rounding error that `value` can have. */
  getErrorBound(value: number): number;
}

/** The relative error of a value that was computed in float32: a few roundings of 2⁻²⁴ each. */
const FLOAT32_ERROR = 2 ** -22;
/** A value with more significant digits than this was not rounded to decimals after its conversion from float32. */
const FLOAT32_DIGIT_COUNT = 9;

/** Infers a column's precision from its values at `rowIndices`: fixed decimals, fixed significant digits, or float32. */
export function inferRounding(name: string, values: Float64Array, rowIndices: Int32Array): RoundedColumn {
  let [decimalCount, digitCount, isFloat32] = [0, 1, true];
  for (const row of rowIndices) {
    const value = values[row];
    if (!Number.isFinite(value)) continue;
    const [mantissa, exponent] = Math.abs(value).toExponential().split("e");
    const fractionDigitCount = Math.max(0, mantissa.length - 2);
    digitCount = Math.max(digitCount, fractionDigitCount + 1);
    decimalCount = Math.max(decimalCount, fractionDigitCount - Number(exponent));
    isFloat32 &&= Math.fround(value) === value;
  }
  const isInteger = decimalCount === 0;
  const absoluteError = 0.5 * 10 ** -decimalCount;
  const relativeError = isFloat32 && digitCount > FLOAT32_DIGIT_COUNT ? FLOAT32_ERROR : 0;
  // Below this magnitude, the decimal count limits the precision; above it, the significant digit count does.
  const crossover = isInteger ? Infinity : 10 ** (digitCount - decimalCount);
  function getErrorBound(value: number): number {
    const magnitude = Math.abs(value);
    const decimalError =
      magnitude < crossover ? absoluteError : 0.5 * 10 ** (Math.floor(Math.log10(magnitude)) + 1 - digitCount);
    return isInteger ? decimalError : Math.max(decimalError, relativeError * magnitude);
  }
  return { name, values, isInteger, getErrorBound };
}
