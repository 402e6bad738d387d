// Conversion of every input format to a Table, and to Apache Arrow.

import { formatValue, ShrinkfitError } from "../core/errors.ts";
import { checkOptions } from "../core/options.ts";
import { getColumns } from "../linalg/panels.ts";
import { SparseMatrix } from "../linalg/sparse-matrix.ts";
import { type Column, getColumnLength, isMissing } from "./column.ts";
import { findColumnIndices } from "./column-source.ts";
import { convertColumn, createTypesRule } from "./column-types.ts";
import { getColumnNames, type Input, readFeatures } from "./input.ts";
import { type ColumnType, Table } from "./table.ts";

/** Any input as a table, which may share the input's arrays. */
export function viewAsTable(x: Input): Table {
  const features = readFeatures(x);
  if (!(features instanceof SparseMatrix)) return features;
  const columns = getColumns(features.toDense()).map((values): Column => ({ type: "number", values }));
  return new Table(features.rows, getColumnNames(features), columns);
}

/** Options of {@link toTable}. */
export interface ToTableOptions {
  /** Declared types by column name. Strings are parsed as in a CSV file, and "text" declares a column categorical. */
  readonly types?: Readonly<Record<string, ColumnType>>;
}

/** A table that holds a copy of any input, such as an Arrow table, records or a matrix. */
export function toTable(x: Input, options?: ToTableOptions): Table {
  const { types = {} } = checkOptions("toTable", options, { types: createTypesRule() });
  const table = viewAsTable(x);
  if (x instanceof Table && !options?.types) return table;
  findColumnIndices(table.names, Object.keys(types));
  const isCopy = x instanceof Table || Array.isArray(x) || x instanceof SparseMatrix;
  const columns = table.columns.map((column, index) => {
    const name = table.names[index];
    const ownColumn = column.type === "number" && !isCopy ? { ...column, values: column.values.slice() } : column;
    return Object.hasOwn(types, name) ? convertColumn(ownColumn, types[name], name) : ownColumn;
  });
  return new Table(table.rows, table.names, columns);
}

type Constructor = new (...args: unknown[]) => unknown;
type ArrowClassName =
  | "Bool"
  | "Dictionary"
  | "Field"
  | "Float64"
  | "Int32"
  | "RecordBatch"
  | "Schema"
  | "Struct"
  | "Table"
  | "TimestampMillisecond"
  | "Utf8";

/** The subset of the apache-arrow module that {@link toArrow} calls. */
type ArrowModule = Record<ArrowClassName, Constructor> & {
  makeData(fields: object): { readonly type: unknown };
  makeVector(data: unknown): unknown;
};

function createBitmap(rowCount: number, isSet: (row: number) => boolean): Uint8Array {
  const bits = new Uint8Array(8 * Math.ceil(rowCount / 64));
  for (let row = 0; row < rowCount; row++) if (isSet(row)) bits[row >> 3] |= 1 << (row & 7);
  return bits;
}

function createStringData(strings: readonly string[], arrow: ArrowModule): unknown {
  const encoder = new TextEncoder();
  const bytes = encoder.encode(strings.join(""));
  const isAscii = bytes.length === strings.reduce((sum, text) => sum + text.length, 0);
  const valueOffsets = new Int32Array(strings.length + 1);
  for (let index = 0; index < strings.length; index++) {
    valueOffsets[index + 1] = valueOffsets[index] + (isAscii ? strings[index] : encoder.encode(strings[index])).length;
  }
  return arrow.makeData({ type: new arrow.Utf8(), length: strings.length, valueOffsets, data: bytes });
}

function createColumnData(column: Column, arrow: ArrowModule): { readonly type: unknown } {
  const length = getColumnLength(column);
  const hasMissing = column.type === "text" ? column.codes.includes(-1) : column.values.includes(Number.NaN);
  const commonFields = {
    length,
    nullBitmap: hasMissing ? createBitmap(length, (row) => !isMissing(column, row)) : undefined,
  };
  if (column.type === "text") {
    const type = new arrow.Dictionary(new arrow.Utf8(), new arrow.Int32());
    const data = hasMissing ? column.codes.map((code) => Math.max(0, code)) : column.codes.slice();
    return arrow.makeData({
      ...commonFields,
      type,
      data,
      dictionary: arrow.makeVector(createStringData(column.levels, arrow)),
    });
  }
  const { values } = column;
  if (column.type === "number")
    return arrow.makeData({ ...commonFields, type: new arrow.Float64(), data: values.slice() });
  if (column.type === "boolean")
    return arrow.makeData({
      ...commonFields,
      type: new arrow.Bool(),
      data: createBitmap(length, (row) => values[row] === 1),
    });
  const data = new BigInt64Array(length);
  for (let row = 0; row < length; row++) data[row] = BigInt(values[row] || 0);
  return arrow.makeData({ ...commonFields, type: new arrow.TimestampMillisecond("UTC"), data });
}

/**
 * A copy of any input as an Apache Arrow table: doubles, booleans, UTC timestamps and dictionaries of strings, with
 * nulls for missing values. `arrow` is the module, from `import * as arrow from "apache-arrow"`.
 */
export function toArrow<Result>(x: Input, arrow: { readonly Table: new () => Result }): Result {
  const arrowModule = arrow as unknown as ArrowModule;
  if (typeof arrowModule?.makeData !== "function") {
    const remedy = 'Use import * as arrow from "apache-arrow", then toArrow(table, arrow).';
    throw new ShrinkfitError(
      "INVALID_INPUT",
      `toArrow: arrow must be the apache-arrow module; got ${formatValue(arrow)}. ${remedy}`,
    );
  }
  const { rows: rowCount, names, columns } = viewAsTable(x);
  const children = columns.map((column) => createColumnData(column, arrowModule));
  const fields = names.map((name, index) => new arrowModule.Field(name, children[index].type, true));
  const data = arrowModule.makeData({ type: new arrowModule.Struct(fields), length: rowCount, children });
  return new arrowModule.Table(new arrowModule.RecordBatch(new arrowModule.Schema(fields), data)) as Result;
}
