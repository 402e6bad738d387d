// The Box-Cox transform, computed from log(value / reference). With the textbook reference of 1, a strongly negative
// lambda rounds all large values to −1/lambda. With the geometric mean as reference they keep their precision, and the
// two results differ only by a shift and a positive factor.
import { formatValue, ShrinkfitError } from "../core/errors.ts";
import { checkOptions, createNumberRule } from "../core/options.ts";
import {
  type ArgumentColumn,
  createInvalidValueError,
  readFiniteNumbers,
  readPerRowArgument,
} from "../table/per-row.ts";

/** Options of {@link boxCoxTransform} and {@link inverseBoxCox}. */
export interface BoxCoxTransformOptions {
  /** Values are divided by this first. Default 1; a typical value preserves precision at an extreme `lambda`. */
  readonly reference?: number;
}

/** Below this value ** lambda, fewer than six significant digits distinguish the result from −1/lambda. */
const MIN_POWER = 1e-10;

/** Returns the values without copying. Throws if one is missing or not positive. */
export function readPositiveNumbers(argumentColumn: ArgumentColumn): Float64Array {
  const values = readFiniteNumbers(argumentColumn);
  const row = values.findIndex((value) => value <= 0);
  if (row >= 0)
    throw createInvalidValueError(
      argumentColumn,
      row,
      "Logarithms and Box-Cox require values above 0: shift the values or drop the row",
    );
  return values;
}

/** log(value / reference), at full precision for a ratio near 1 and without overflow for an extreme ratio. */
export function computeLogRatio(value: number, reference: number): number {
  const relativeDifference = (value - reference) / reference;
  return relativeDifference > -0.5 && relativeDifference < 1e300
    ? Math.log1p(relativeDifference)
    : Math.log(value) - Math.log(reference);
}

/** Returns the geometric mean as `reference`, and log(value / reference) as `logs`, whose weighted mean is 0. */
export function computeCenteredLogs(
  values: Float64Array,
  weights?: Float64Array,
): { reference: number; logs: Float64Array } {
  let [sum, totalWeight] = [0, 0];
  for (let row = 0; row < values.length; row++) {
    const weight = weights ? weights[row] : 1;
    sum += weight * computeLogRatio(values[row], values[0]);
    totalWeight += weight;
  }
  const reference = Math.exp(Math.log(values[0]) + sum / totalWeight);
  return { reference, logs: values.map((value) => computeLogRatio(value, reference)) };
}

/** The Box-Cox transform of exp(`logValue`). */
export function computeBoxCoxFromLog(logValue: number, lambda: number): number {
  const exponent = lambda * logValue;
  return Math.abs(exponent) < Number.EPSILON || lambda === 0 ? logValue : Math.expm1(exponent) / lambda;
}

/** The inverse of {@link computeBoxCoxFromLog}. NaN if `transformedValue` is outside the transform's range. */
export function computeLogFromBoxCox(transformedValue: number, lambda: number): number {
  const scaledValue = lambda * transformedValue;
  return Math.abs(scaledValue) < Number.EPSILON || lambda === 0 ? transformedValue : Math.log1p(scaledValue) / lambda;
}

function readArguments(
  functionName: string,
  values: ArrayLike<number>,
  lambda: number,
  options?: BoxCoxTransformOptions,
) {
  if (!Number.isFinite(lambda)) {
    throw new ShrinkfitError(
      "INVALID_INPUT",
      `${functionName}: lambda must be a finite number; got ${formatValue(lambda)}.`,
    );
  }
  const { reference = 1 } = checkOptions(functionName, options, { reference: createNumberRule({ exclusiveMin: 0 }) });
  return { reference, argumentColumn: readPerRowArgument("values", values, [], values?.length) };
}

/** (valueᵏ − 1) / k at k = `lambda`, and the logarithm at 0. Throws if a result overflows or loses precision. */
export function boxCoxTransform(
  values: ArrayLike<number>,
  lambda: number,
  options?: BoxCoxTransformOptions,
): Float64Array {
  const { reference, argumentColumn } = readArguments("boxCoxTransform", values, lambda, options);
  return readPositiveNumbers(argumentColumn).map((value, row) => {
    const transformedValue = computeBoxCoxFromLog(computeLogRatio(value, reference), lambda);
    if (Number.isFinite(transformedValue) && 1 + lambda * transformedValue >= MIN_POWER) return transformedValue;
    throw new ShrinkfitError(
      "NUMERICAL_FAILURE",
      `At lambda ${lambda}, row ${row} (${value}) ${Number.isFinite(transformedValue) ? "collapses to −1/lambda" : "overflows"}. ` +
        "Pass a typical value as { reference }, or use a lambda nearer 0.",
      { rowIndex: row, columnName: argumentColumn.columnName },
    );
  });
}

/** The inverse of {@link boxCoxTransform}. Throws if a value is outside the transform's range. */
export function inverseBoxCox(
  values: ArrayLike<number>,
  lambda: number,
  options?: BoxCoxTransformOptions,
): Float64Array {
  const { reference, argumentColumn } = readArguments("inverseBoxCox", values, lambda, options);
  return readFiniteNumbers(argumentColumn).map((transformedValue, row) => {
    if (lambda * transformedValue > -1) return reference * Math.exp(computeLogFromBoxCox(transformedValue, lambda));
    throw createInvalidValueError(
      argumentColumn,
      row,
      `At lambda ${lambda} the value must be ${lambda > 0 ? "above" : "below"} ${-1 / lambda}`,
    );
  });
}
