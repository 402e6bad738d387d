// Learns each variable's levels or basis from the training rows, and evaluates it on any rows.

import { formatValue, formatValueList, ShrinkfitError } from "../core/errors.ts";
import { createRowError } from "../core/row-error.ts";
import { factorizeColumn, getColumnValue, sortLevels, type TextColumn, UNSEEN_CODE } from "../table/column.ts";
import { matchLevels, toTextColumn } from "../table/schema.ts";
import { evaluateColumn, evaluateNumbers, type FormulaRows, getOnlyArgument } from "./arithmetic.ts";
import { createFormulaError, type Expression, listColumnNames } from "./parser.ts";
import { evaluatePolynomials, fitPolynomials, type PolynomialRecurrence } from "./polynomial.ts";
import { chooseKnots, evaluateNaturalSplines } from "./spline.ts";
import type { Variable } from "./terms.ts";

/** What a variable learned from the training rows. One that is a single numeric column has none of the fields. */
export interface VariableState {
  /** Of a factor, the reference level first. */
  readonly levels?: readonly string[];
  /** Of `ns`, ascending, with the boundary knots. */
  readonly knots?: Float64Array;
  /** Of `poly`, unless it is raw. */
  readonly recurrence?: PolynomialRecurrence;
}

/** The level of each text column or `factor()` that the others are compared with. Default: the first in sort order. */
export type ReferenceLevels = Readonly<Record<string, string | number | boolean>>;

interface BasisCall {
  readonly name: "poly" | "ns";
  readonly input: Expression;
  readonly columnCount: number;
  readonly isRaw: boolean;
}

const MAX_BASIS_COLUMN_COUNTS = { poly: 20, ns: 100 };
const SIZE_ARGUMENT_NAMES = { poly: "degree", ns: "df" };

/** The arguments of `poly(x, degree, raw = TRUE)` or `ns(x, df)`; undefined for any other expression. */
function readBasisCall(text: string, expression: Expression): BasisCall | undefined {
  if (expression.type !== "call" || (expression.name !== "poly" && expression.name !== "ns")) return undefined;
  const { name, args, start } = expression;
  const [input, ...otherArguments] = args;
  const rawValue = name === "poly" ? otherArguments.find((argument) => argument.name === "raw")?.value : undefined;
  const [size, ...extraArguments] = otherArguments.filter(({ value }) => value !== rawValue);
  const rawText = rawValue ? text.slice(rawValue.start, rawValue.end) : "FALSE";
  const columnCount = size?.value.type === "number" ? size.value.value : Number.NaN;
  const [sizeName, maxCount] = [SIZE_ARGUMENT_NAMES[name], MAX_BASIS_COLUMN_COUNTS[name]];
  const isValidSize =
    Number.isInteger(columnCount) &&
    columnCount >= 1 &&
    columnCount <= maxCount &&
    (size.name ?? sizeName) === sizeName;
  if (input.name || !isValidSize || extraArguments.length > 0 || !/^(true|false)$/i.test(rawText))
    throw createFormulaError(
      text,
      start,
      `expected ${name}(x, ${sizeName}), with ${sizeName} an integer from 1 to ${maxCount}`,
    );
  return { name, input: input.value, columnCount, isRaw: /^true$/i.test(rawText) };
}

/** The argument of `factor()`, or else `expression` itself. */
export function getFactorInput(text: string, expression: Expression): Expression {
  return expression.type === "call" && expression.name === "factor" ? getOnlyArgument(text, expression) : expression;
}

/** The `levels` with the one that `reference` denotes moved to the front. */
export function moveReferenceLevel(
  name: string,
  levels: readonly string[],
  reference?: ReferenceLevels[string],
): readonly string[] {
  if (reference === undefined) return levels;
  if (levels.includes(String(reference)))
    return [String(reference), ...levels.filter((level) => level !== String(reference))];
  throw new ShrinkfitError(
    "INVALID_OPTION",
    `referenceLevels: ${formatValue(name)} has no level ${formatValue(reference)}. Its levels are ${formatValueList(levels)}.`,
    { columnName: name },
  );
}

function fitBasis(
  rows: FormulaRows,
  { name, input, columnCount, isRaw }: BasisCall,
  variableName: string,
): VariableState {
  if (isRaw) return {};
  const values = evaluateNumbers(rows, input);
  const knots = name === "ns" ? chooseKnots(values, columnCount) : undefined;
  if (knots) return { knots };
  if (name === "poly" && factorizeColumn({ type: "number", values }).distinctValues.length > columnCount)
    return { recurrence: fitPolynomials(values, columnCount) };
  throw new ShrinkfitError(
    "INVALID_INPUT",
    `The input of ${variableName} has too few distinct values. Lower ${SIZE_ARGUMENT_NAMES[name]}, or use factor().`,
  );
}

/** A variable of any type as a factor, coded by its sorted levels. */
export function readFactor(rows: FormulaRows, { expression }: Variable): TextColumn {
  const column = evaluateColumn(rows, getFactorInput(rows.text, expression));
  return column.type === "text" ? sortLevels(column) : toTextColumn(column);
}

/** Learns a variable's state. Text, booleans and calls of `factor` are factors. */
export function fitVariable(rows: FormulaRows, variable: Variable): VariableState {
  const { name, expression } = variable;
  const basisCall = readBasisCall(rows.text, expression);
  if (basisCall) return fitBasis(rows, basisCall, name);
  const isFactor =
    expression.type === "name"
      ? ["text", "boolean"].includes(rows.table.select([name]).columns[0].type)
      : getFactorInput(rows.text, expression) !== expression;
  return isFactor ? { levels: readFactor(rows, variable).levels } : {};
}

/** The suffixes that name a numeric variable's columns: none for one column, and otherwise 1, 2 and so on. */
export function getColumnSuffixes(text: string, { expression }: Variable): string[] {
  const columnCount = readBasisCall(text, expression)?.columnCount ?? 1;
  return columnCount === 1 ? [""] : Array.from({ length: columnCount }, (_, index) => String(index + 1));
}

/** Whether a loaded `state` has the fields and sizes that `variable` needs. */
export function isValidState(
  text: string,
  { expression }: Variable,
  { levels, knots, recurrence }: VariableState,
): boolean {
  const basisCall = readBasisCall(text, expression);
  if (!basisCall || basisCall.isRaw) return !knots && !recurrence && (levels ? !basisCall && levels.length > 0 : true);
  const { columnCount } = basisCall;
  if (levels || (knots && recurrence)) return false;
  if (basisCall.name === "ns") {
    const isOrdered = (knot: number, index: number): boolean =>
      Number.isFinite(knot) && (index === 0 || knot >= (knots?.[index - 1] as number));
    return (
      knots?.length === columnCount + 1 &&
      knots.every(isOrdered) &&
      knots[0] < knots[1] &&
      knots[columnCount - 1] < knots[columnCount]
    );
  }
  return (
    recurrence?.centers.length === columnCount &&
    recurrence.centers.every(Number.isFinite) &&
    recurrence.squaredNorms.length === columnCount + 1 &&
    recurrence.squaredNorms.every((squaredNorm) => squaredNorm > 0 && squaredNorm < Infinity)
  );
}

/** A factor's codes by its training `levels`. */
export function evaluateFactor(rows: FormulaRows, { expression }: Variable, levels: readonly string[]): TextColumn {
  return matchLevels(evaluateColumn(rows, getFactorInput(rows.text, expression)), levels);
}

/** A numeric variable's columns. */
export function evaluateBasis(
  rows: FormulaRows,
  { expression }: Variable,
  { knots, recurrence }: VariableState,
): Float64Array[] {
  const basisCall = readBasisCall(rows.text, expression);
  const values = evaluateNumbers(rows, basisCall?.input ?? expression);
  if (knots) return evaluateNaturalSplines(values, knots);
  if (recurrence) return evaluatePolynomials(values, recurrence);
  return basisCall
    ? Array.from({ length: basisCall.columnCount }, (_, index) => values.map((value) => value ** (index + 1)))
    : [values];
}

/** Throws if `factor`, the codes of `variable` at `rows`, has a level that training lacked. */
export function assertNoUnseenLevel(rows: FormulaRows, { name, expression }: Variable, factor: TextColumn): void {
  const row = factor.codes.indexOf(UNSEEN_CODE);
  if (row < 0) return;
  const input = getFactorInput(rows.text, expression);
  throw createUnseenLevelError(
    row,
    listColumnNames(input)[0] ?? name,
    getColumnValue(evaluateColumn(rows, input), row),
  );
}

/** The error for a level at prediction that is not among the training levels. */
export function createUnseenLevelError(row: number, columnName: string, value: unknown): ShrinkfitError {
  return createRowError(
    "UNSEEN_LEVEL",
    row,
    { columnName },
    `has the level ${formatValue(value)}, which is not among the training levels. ` +
      'Drop the row, or pass { unseen: "mean" } to give it the levels\' mean effect.',
  );
}
