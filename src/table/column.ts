import { formatValue, type ShrinkfitError } from "../core/errors.ts";
import { createRowError, type ValueSource } from "../core/row-error.ts";
import { getTimestamp, type TemporalValue } from "./timestamp.ts";

/** One cell of a table. `null`, `undefined` and NaN are missing. */
export type Value = number | string | boolean | Date | TemporalValue | bigint | null | undefined;

/** Numbers, booleans as 0 and 1, or dates as milliseconds since 1970 UTC. NaN is missing. */
export interface NumericColumn {
  readonly type: "number" | "boolean" | "date";
  readonly values: Float64Array;
}

/** Dictionary-coded text: row `i` is `levels[codes[i]]`, or missing where the code is negative. */
export interface TextColumn {
  readonly type: "text";
  readonly codes: Int32Array;
  /** Distinct, in no particular order; some may be unused. */
  readonly levels: readonly string[];
  /** The type of the values that `toTextColumn` formatted as `levels`, which then match other levels by value. */
  readonly sourceType?: NumericColumn["type"];
  /** True if the values came as strings and nothing declared them categorical. See `assertCategorical`. */
  readonly isUndeclared?: boolean;
}

/** The storage of one column. */
export type Column = NumericColumn | TextColumn;

/** The code of a missing text value. */
export const MISSING_CODE = -1;

/** The prediction-time code of a level that was not in the training data. */
export const UNSEEN_CODE = -2;

function inferColumnType(value: unknown): Column["type"] | undefined {
  if (typeof value === "number" || typeof value === "bigint") return "number";
  if (typeof value === "string") return "text";
  if (typeof value === "boolean") return "boolean";
  return getTimestamp(value) === undefined ? undefined : "date";
}

/** Collects untyped values into a typed column, and throws on mixed types. */
export class ColumnBuilder {
  /** Once `type` is "number", callers may write numbers here directly. Text is kept as codes until the end. */
  readonly values: Float64Array;
  type: Column["type"] | undefined;
  readonly #source: ValueSource;
  #firstRow = 0;
  #codesByLevel: Map<string, number> | undefined;
  /** The digits of each BigInt beyond 2⁵³, by row. Such a value is an ID, and makes the column text. */
  #idsByRow: Map<number, string> | undefined;

  /** `source` identifies the column in errors. */
  constructor(source: ValueSource, values: Float64Array) {
    this.#source = source;
    this.values = values;
  }

  /** Sets one row's value. */
  set(row: number, value: unknown): void {
    if (value === null || value === undefined || Number.isNaN(value)) {
      this.values[row] = Number.NaN;
      return;
    }
    const type = inferColumnType(value);
    if (type === undefined) throw this.#createValueError(row, value, "Use numbers, strings, booleans, dates or null");
    if (this.type === undefined) [this.type, this.#firstRow] = [type, row];
    if (type !== this.type) {
      const remedy = `Row ${this.#firstRow} has type ${this.type}. Use one type per column, with null for a missing value`;
      throw this.#createValueError(row, value, remedy);
    }
    if (typeof value === "bigint" && !Number.isSafeInteger(Number(value))) {
      this.#idsByRow ??= new Map();
      this.#idsByRow.set(row, String(value));
    }
    this.values[row] =
      typeof value === "string" ? this.#encodeLevel(value) : Number(type === "date" ? getTimestamp(value) : value);
  }

  #encodeLevel(level: string): number {
    this.#codesByLevel ??= new Map();
    const existingCode = this.#codesByLevel.get(level);
    return existingCode ?? this.#codesByLevel.set(level, this.#codesByLevel.size).size - 1;
  }

  #createValueError(row: number, value: unknown, remedy: string): ShrinkfitError {
    return createRowError("INVALID_INPUT", row, this.#source, `is ${formatValue(value)}. ${remedy}.`);
  }

  /** Builds the column. An all-missing column has type "number". */
  build(): Column {
    const { type = "number", values } = this;
    const idsByRow = this.#idsByRow;
    if (idsByRow) {
      const ids = Array.from(values, (value, row) => idsByRow.get(row) ?? (Number.isNaN(value) ? null : String(value)));
      return toColumn(this.#source, ids);
    }
    if (type !== "text") return { type, values };
    const codes = new Int32Array(values.length);
    for (let row = 0; row < codes.length; row++) codes[row] = values[row] >= 0 ? values[row] : MISSING_CODE;
    return { type, codes, levels: [...(this.#codesByLevel?.keys() ?? [])], isUndeclared: true };
  }
}

/** A typed column from untyped values. A `Float64Array` is used directly, without a copy. */
export function toColumn(source: ValueSource, inputValues: ArrayLike<unknown>): Column {
  if (inputValues instanceof Float64Array) return { type: "number", values: inputValues };
  if (ArrayBuffer.isView(inputValues) && typeof inputValues[0] === "number") {
    return { type: "number", values: new Float64Array(inputValues as ArrayLike<number>) };
  }
  const builder = new ColumnBuilder(source, new Float64Array(inputValues.length));
  for (let row = 0; row < inputValues.length; row++) {
    const value = inputValues[row];
    if (typeof value === "number" && builder.type === "number") builder.values[row] = value;
    else builder.set(row, value);
  }
  return builder.build();
}

/** The number of rows in a column. */
export function getColumnLength(column: Column): number {
  return (column.type === "text" ? column.codes : column.values).length;
}

/** Whether a row's value is missing. */
export function isMissing(column: Column, row: number): boolean {
  return column.type === "text" ? column.codes[row] === MISSING_CODE : Number.isNaN(column.values[row]);
}

/** One row's value, `null` where missing. */
export function getColumnValue(column: Column, row: number): number | string | boolean | Date | null {
  if (column.type === "text") return column.levels[column.codes[row]] ?? null;
  const value = column.values[row];
  if (Number.isNaN(value)) return null;
  if (column.type === "number") return value;
  return column.type === "date" ? new Date(value) : value !== 0;
}

/** Gathers the elements of `values` at `rowIndices`. */
export function takeFloat64(values: Float64Array, rowIndices: ArrayLike<number>): Float64Array {
  const result = new Float64Array(rowIndices.length);
  for (let index = 0; index < rowIndices.length; index++) result[index] = values[rowIndices[index]];
  return result;
}

/** Gathers the elements of `values` at `rowIndices`. */
export function takeInt32(values: Int32Array, rowIndices: ArrayLike<number>): Int32Array {
  const result = new Int32Array(rowIndices.length);
  for (let index = 0; index < rowIndices.length; index++) result[index] = values[rowIndices[index]];
  return result;
}

/** The given rows of a column, in the given order. */
export function takeColumnRows(column: Column, rowIndices: ArrayLike<number>): Column {
  if (column.type === "text") return { ...column, codes: takeInt32(column.codes, rowIndices) };
  return { type: column.type, values: takeFloat64(column.values, rowIndices) };
}

/** The rows of `first`, then those of `second`, which has the same type. Unused levels of `first` are dropped. */
export function concatenateColumns(first: Column, second: Column): Column {
  const [firstLength, length] = [getColumnLength(first), getColumnLength(first) + getColumnLength(second)];
  if (first.type !== "text") {
    const values = new Float64Array(length);
    values.set(first.values);
    values.set((second as NumericColumn).values, firstLength);
    return { type: first.type, values };
  }
  const { levels: secondLevels, codes: secondCodes } = second as TextColumn;
  const codesByLevel = new Map(secondLevels.map((level, code) => [level, code]));
  const getCode = (level: string): number =>
    codesByLevel.get(level) ?? codesByLevel.set(level, codesByLevel.size).size - 1;
  const codes = new Int32Array(length);
  codes.set(first.codes.map((code) => (code < 0 ? code : getCode(first.levels[code]))));
  codes.set(secondCodes, firstLength);
  return { ...first, codes, levels: [...codesByLevel.keys()] };
}

/** Replaces the missing values of `column` by the only value of `replacement`, a column of the same type. */
export function fillMissingValues(column: Column, replacement: Column): Column {
  if (column.type !== "text") {
    const [filledValue] = (replacement as NumericColumn).values;
    return { ...column, values: column.values.map((value) => (Number.isNaN(value) ? filledValue : value)) };
  }
  const [level] = (replacement as TextColumn).levels;
  const levels = column.levels.includes(level) ? column.levels : [...column.levels, level];
  const filledCode = levels.indexOf(level);
  return { ...column, levels, codes: column.codes.map((code) => (code < 0 ? filledCode : code)) };
}

/** Replaces each code by `newCodes[code]`; negative codes are unchanged. */
export function remapCodes(codes: Int32Array, newCodes: Int32Array): Int32Array {
  const remappedCodes = new Int32Array(codes.length);
  for (let row = 0; row < codes.length; row++) remappedCodes[row] = codes[row] < 0 ? codes[row] : newCodes[codes[row]];
  return remappedCodes;
}

/** Drops unused levels and sorts the others by code unit. Returns `column` itself if nothing changes. */
export function sortLevels(column: TextColumn): TextColumn {
  const { codes, levels } = column;
  const isLevelUsed = new Uint8Array(levels.length);
  for (let row = 0; row < codes.length; row++) if (codes[row] >= 0) isLevelUsed[codes[row]] = 1;
  if (levels.every((level, code) => isLevelUsed[code] && (code === 0 || levels[code - 1] < level))) return column;
  const order = [...levels.keys()].filter((code) => isLevelUsed[code]);
  order.sort((first, second) => (levels[first] < levels[second] ? -1 : 1));
  const newCodes = new Int32Array(levels.length);
  for (let sortedIndex = 0; sortedIndex < order.length; sortedIndex++) newCodes[order[sortedIndex]] = sortedIndex;
  return { type: "text", codes: remapCodes(codes, newCodes), levels: order.map((code) => levels[code]) };
}

/** Integers below this limit are encoded through a lookup array, several times faster than through a Map. */
const SMALL_INTEGER_LIMIT = 2 ** 20;

function factorizeSmallIntegers(values: Float64Array): ReturnType<typeof factorizeColumn> | undefined {
  const codes = new Int32Array(values.length);
  let maxValue = 0;
  for (let row = 0; row < values.length; row++) {
    const value = values[row];
    if (value !== (value & (SMALL_INTEGER_LIMIT - 1)) && !Number.isNaN(value)) return undefined;
    codes[row] = value >= 0 ? value : MISSING_CODE;
    if (codes[row] > maxValue) maxValue = codes[row];
  }
  if (maxValue > 16 * values.length) return undefined;
  const newCodes = new Int32Array(maxValue + 1);
  for (let row = 0; row < codes.length; row++) if (codes[row] >= 0) newCodes[codes[row]] = 1;
  const distinctValues: number[] = [];
  for (let value = 0; value <= maxValue; value++) if (newCodes[value]) newCodes[value] = distinctValues.push(value) - 1;
  for (let row = 0; row < codes.length; row++) if (codes[row] >= 0) codes[row] = newCodes[codes[row]];
  return { codes, distinctValues };
}

/** Encodes a column's distinct values as codes from 0, in sorted order. Missing values get {@link MISSING_CODE}. */
export function factorizeColumn(column: Column): { codes: Int32Array; distinctValues: readonly (string | number)[] } {
  if (column.type === "text") {
    const { codes, levels } = sortLevels(column);
    return { codes, distinctValues: levels };
  }
  const { values } = column;
  const smallIntegerResult = factorizeSmallIntegers(values);
  if (smallIntegerResult) return smallIntegerResult;
  const codesByValue = new Map<number, number>();
  const codes = new Int32Array(values.length);
  for (let row = 0; row < values.length; row++) {
    const value = values[row];
    codes[row] = Number.isNaN(value)
      ? MISSING_CODE
      : (codesByValue.get(value) ?? codesByValue.set(value, codesByValue.size).size - 1);
  }
  const distinctValues = Array.from(Float64Array.from(codesByValue.keys()).sort());
  const newCodes = new Int32Array(distinctValues.length);
  for (let sortedIndex = 0; sortedIndex < distinctValues.length; sortedIndex++)
    newCodes[codesByValue.get(distinctValues[sortedIndex]) as number] = sortedIndex;
  return { codes: remapCodes(codes, newCodes), distinctValues };
}
