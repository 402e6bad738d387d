// Reads the arguments that have one value per row: y, weights, offsets, groups and fold ids.
import { formatValue, ShrinkfitError } from "../core/errors.ts";
import { isList } from "../core/options.ts";
import { createRowError } from "../core/row-error.ts";
import { SparseMatrix } from "../linalg/sparse-matrix.ts";
import { takeSparseColumns } from "../linalg/sparse-slices.ts";
import { type Column, factorizeColumn, getColumnLength, getColumnValue, MISSING_CODE, toColumn } from "./column.ts";
import { findColumnIndices } from "./column-source.ts";
import { createColumnSource, getColumnNames, type Input } from "./input.ts";
import type { TableColumnBrand } from "./table.ts";

/** A class label. */
export type Label = number | string | boolean;

/** One value per row: an array, or the name of a column of `x`, which is then excluded from the features. */
export type PerRow<Item> =
  | string
  | NoInfer<ArrayLike<Item>>
  // `Item` is inferred through `values`, which a string lacks, so that a column name says nothing about it.
  | (ArrayLike<unknown> & { values(): Iterable<Item> })
  | (ArrayLike<unknown> & TableColumnBrand);

/** Every accepted form of `y`. */
export type Target<Item = Label> = PerRow<Item | null | undefined>;

/** A column, with the argument name and row indices that error messages report. */
export interface ArgumentColumn {
  readonly column: Column;
  readonly argumentName: string;
  /** Set if the argument is the name of a column of `x`. */
  readonly columnName?: string;
  /** For the `y` of a meta-estimator: the formula whose response this is. */
  readonly formula?: string;
  /** Each row's index in the caller's input, if rows have been dropped. */
  readonly sourceRowIndices?: Int32Array;
}

function readColumnByName(x: Input, name: string): Column {
  if (x instanceof SparseMatrix) {
    return {
      type: "number",
      values: takeSparseColumns(x, findColumnIndices(getColumnNames(x), [name])).toDense().data,
    };
  }
  const source = createColumnSource(x);
  return source.readColumns(findColumnIndices(source.names, [name]))[0];
}

/** Reads the argument `argumentName`: an array of `rowCount` values, or the name of a column of `x`. */
export function readPerRowArgument(
  argumentName: string,
  argumentValue: PerRow<unknown>,
  x: Input,
  rowCount: number,
): ArgumentColumn {
  if (typeof argumentValue === "string")
    return {
      column: readColumnByName(x, argumentValue),
      argumentName: `${argumentName} (column ${formatValue(argumentValue)})`,
      columnName: argumentValue,
    };
  const isArrayLike = typeof argumentValue === "object" && Number.isInteger(argumentValue?.length);
  if (!isArrayLike) {
    throw new ShrinkfitError(
      "INVALID_INPUT",
      `${argumentName} must be an array or the name of a column of x; got ${formatValue(argumentValue)}.`,
    );
  }
  // An Arrow vector has a length and can be iterated, but not indexed.
  const column = toColumn({ argumentName }, isList(argumentValue) ? argumentValue : Array.from(argumentValue));
  if (getColumnLength(column) !== rowCount) {
    throw new ShrinkfitError(
      "SHAPE_MISMATCH",
      `${argumentName} has ${argumentValue.length} values, but x has ${rowCount} rows. Pass one value per row.`,
    );
  }
  return { column, argumentName };
}

/** Creates the error for a missing or invalid value in `row`. */
export function createInvalidValueError(source: ArgumentColumn, row: number, remedy: string): ShrinkfitError {
  const value = getColumnValue(source.column, row);
  const location = { argumentName: source.argumentName, columnName: source.columnName };
  const rowIndex = source.sourceRowIndices?.[row] ?? row;
  if (value === null)
    return createRowError("MISSING_VALUE", rowIndex, location, "is missing. Drop that row or impute the value.");
  return createRowError("INVALID_INPUT", rowIndex, location, `is ${formatValue(value)}. ${remedy}.`);
}

/** The values, checked to be finite and at least `minimum`. Not a copy. */
export function readFiniteNumbers(argumentColumn: ArgumentColumn, minimum: number = -Number.MAX_VALUE): Float64Array {
  const { column } = argumentColumn;
  if (column.type === "text") {
    const isNonNumeric = (code: number): boolean => Number.isNaN(Number(column.levels[code]));
    throw createInvalidValueError(
      argumentColumn,
      Math.max(0, column.codes.findIndex(isNonNumeric)),
      "It must be a number, not text: convert the column, or fit classes with a classifier or a family",
    );
  }
  const { values } = column;
  for (let row = 0; row < values.length; row++) {
    if (!(values[row] >= minimum && values[row] < Infinity)) {
      throw createInvalidValueError(
        argumentColumn,
        row,
        values[row] > -Infinity && values[row] < minimum ? `It must be at least ${minimum}` : "It must be finite",
      );
    }
  }
  return values;
}

function getCount(argument: ArgumentColumn, row: number, maxCount: number, boundDescription: string): number {
  const count = argument.column.type === "text" ? Number.NaN : argument.column.values[row];
  if (Number.isInteger(count) && count >= 0 && count <= maxCount) return count;
  throw createInvalidValueError(argument, row, `It must be an integer from 0 to ${boundDescription}${maxCount}`);
}

/** Reads `trialCounts`, and checks that y holds success counts. Rows of weight 0 get 0 trials and are not checked. */
export function readTrialCounts(
  trialArgument: ArgumentColumn,
  target: ArgumentColumn,
  weights?: Float64Array,
): Float64Array {
  return new Float64Array(getColumnLength(target.column)).map((_, row) => {
    if (weights?.[row] === 0) return 0;
    const trialCount = getCount(trialArgument, row, Number.MAX_SAFE_INTEGER, "");
    getCount(target, row, trialCount, "its trialCounts value, ");
    return trialCount;
  });
}

/** Encodes the distinct values as codes from 0 in sorted order. Throws on a missing value. */
export function factorizeArgument(argumentColumn: ArgumentColumn): ReturnType<typeof factorizeColumn> {
  const factorization = factorizeColumn(argumentColumn.column);
  const missingRow = factorization.codes.indexOf(MISSING_CODE);
  if (missingRow >= 0) throw createInvalidValueError(argumentColumn, missingRow, "");
  return factorization;
}
