// One candidate identity: its check against the columns' rounding errors, and its text.
import { quoteName } from "../../formula/parser.ts";
import type { RoundedColumn } from "./rounding.ts";

/** "linear" is `constant + Σ coefficient · column`; "multiplicative" is `constant · Π column ^ coefficient`. */
export type RelationKind = "linear" | "multiplicative";

/** The claim that `target` equals a function of `predictors`. */
export interface Relation {
  readonly kind: RelationKind;
  readonly target: RoundedColumn;
  readonly predictors: readonly RoundedColumn[];
  readonly coefficients: readonly number[];
  readonly constant: number;
}

/** How closely a relation holds. */
export interface RelationFit {
  readonly maxError: number;
  /** The number of rows in which the relation is defined. */
  readonly rowCount: number;
}

/** The relative error of evaluating a relation in float64. */
const ARITHMETIC_ERROR = 1e-13;
/** A relation is reported only if unrelated columns would satisfy it with a probability below 2 to minus this. */
const MIN_EVIDENCE_BITS = 40;

function isNearInteger(value: number): boolean {
  return Math.abs(value - Math.round(value)) < 0.02 * Math.min(1, Math.abs(value));
}

/** The right-hand side at one row, and how far the rounding of all the columns can move it from the target. */
function evaluateRow({ kind, target, predictors, coefficients, constant }: Relation, row: number): [number, number] {
  const isLinear = kind === "linear";
  let predicted = constant;
  let magnitude = Math.abs(constant);
  for (let index = 0; index < predictors.length; index++) {
    const value = predictors[index].values[row];
    predicted = isLinear ? predicted + coefficients[index] * value : predicted * value ** coefficients[index];
    magnitude = isLinear ? magnitude + Math.abs(coefficients[index] * value) : Math.abs(predicted);
  }
  // Integer columns are mostly exact counts, so only one of them is assumed to be rounded.
  const targetError = target.getErrorBound(target.values[row]);
  let [decimalError, integerError] = target.isInteger ? [0, targetError] : [targetError, 0];
  let upperProduct = Math.abs(constant);
  for (let index = 0; index < predictors.length; index++) {
    const { values, isInteger, getErrorBound } = predictors[index];
    const [value, error, coefficient] = [Math.abs(values[row]), getErrorBound(values[row]), coefficients[index]];
    if (!isLinear) upperProduct *= (isInteger ? value : value + Math.sign(coefficient) * error) ** coefficient;
    else if (isInteger) integerError = Math.max(integerError, Math.abs(coefficient) * error);
    else decimalError += Math.abs(coefficient) * error;
  }
  if (!isLinear) decimalError += upperProduct - magnitude;
  return [predicted, decimalError + integerError + ARITHMETIC_ERROR * magnitude];
}

/** The information, in bits, that the rows give for a relation beyond the rows that its parameters can interpolate. */
function computeEvidenceBits(relation: Relation, targets: number[], errorBounds: number[]): number {
  const median = Float64Array.from(targets).sort()[targets.length >> 1];
  const bits = Float64Array.from(targets, (value, index) =>
    Math.max(0, Math.log2(Math.abs(value - median) / errorBounds[index])),
  ).sort();
  return bits.subarray(0, -(relation.predictors.length + 1)).reduce((sum, value) => sum + value, 0);
}

/**
 * Checks a relation in every row where it is defined, with the rounding error bounds multiplied by `boundFactor`.
 * Returns `undefined` if a row violates it, or if the rows are too few or too coarse to exclude chance.
 */
export function checkRelation(relation: Relation, boundFactor: number): RelationFit | undefined {
  const { kind, target, predictors, coefficients } = relation;
  // Integer arithmetic involves no rounding, so two counts that differ by at most 1 form no identity.
  const isExact =
    kind === "linear" &&
    coefficients.every(isNearInteger) &&
    [target, ...predictors].every((column) => column.isInteger);
  const targets: number[] = [];
  const errorBounds: number[] = [];
  let maxError = 0;
  for (let row = 0; row < target.values.length; row++) {
    const [predicted, errorBound] = evaluateRow(relation, row);
    const error = Math.abs(target.values[row] - predicted);
    if (!Number.isFinite(error + errorBound)) continue;
    if (error > (isExact ? 0 : boundFactor * errorBound)) return undefined;
    maxError = Math.max(maxError, error);
    targets.push(target.values[row]);
    errorBounds.push(errorBound);
  }
  const isSignificant = computeEvidenceBits(relation, targets, errorBounds) >= MIN_EVIDENCE_BITS;
  return isSignificant ? { maxError, rowCount: targets.length } : undefined;
}

function formatSum({ predictors, coefficients, constant }: Relation): string {
  const terms = coefficients.map((coefficient, index) => {
    const factor = Math.abs(coefficient) === 1 ? "" : `${Math.abs(coefficient)} * `;
    return `${coefficient < 0 ? "-" : "+"} ${factor}${quoteName(predictors[index].name)}`;
  });
  if (constant !== 0) terms.push(`${constant < 0 ? "-" : "+"} ${Math.abs(constant)}`);
  return terms.join(" ").replace(/^\+ /, "").replace(/^- /, "-");
}

function formatProduct({ predictors, coefficients, constant }: Relation): string {
  const formatFactors = (sign: number): string[] =>
    coefficients.flatMap((exponent, index) =>
      sign * exponent > 0
        ? quoteName(predictors[index].name) + (sign * exponent === 1 ? "" : `^${sign * exponent}`)
        : [],
    );
  const numerator = formatFactors(1);
  if (constant !== 1 || numerator.length === 0) numerator.unshift(String(constant));
  return [numerator.join(" * "), ...formatFactors(-1)].join(" / ");
}

/** The relation as an equation, with column names quoted as in a formula. */
export function formatRelation(relation: Relation): string {
  return `${quoteName(relation.target.name)} = ${(relation.kind === "linear" ? formatSum : formatProduct)(relation)}`;
}
