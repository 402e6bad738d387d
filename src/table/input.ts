// The only module that handles the accepted input formats of x.

import { formatValue, ShrinkfitError } from "../core/errors.ts";
import { isList } from "../core/options.ts";
import { checkRectangular, Matrix } from "../linalg/matrix.ts";
import { SparseMatrix } from "../linalg/sparse-matrix.ts";
import { takeSparseRows } from "../linalg/sparse-slices.ts";
import { type ArrowTable, createArrowSource, isArrowTable } from "./arrow.ts";
import { type Column, takeColumnRows, type Value } from "./column.ts";
import { createPositionalNames } from "./column-names.ts";
import {
  type ColumnSource,
  createColumnObjectSource,
  createRecordSource,
  createRowArraySource,
} from "./column-source.ts";
import { readAllColumns, Table } from "./table.ts";

/** The subset of the ml-matrix interface that shrinkfit uses. */
export interface MlMatrix {
  readonly rows: number;
  readonly columns: number;
  getColumn(index: number): number[];
  to2DArray(): number[][];
}

/** Every accepted form of `x`: besides the classes, an array of rows, an array of records or an object of columns. */
export type Input =
  | Matrix
  | SparseMatrix
  | Table
  | readonly ArrayLike<Value>[]
  | readonly object[]
  | Readonly<Record<string, ArrayLike<Value>>>
  | MlMatrix
  | ArrowTable;

/** The internal form of any {@link Input}. Reading it again does not convert or copy. */
export type Features = Table | SparseMatrix;

function createMatrixSource(matrix: Matrix | MlMatrix): ColumnSource {
  const readColumn = (index: number): Column => ({
    type: "number",
    values: "getColumn" in matrix ? new Float64Array(matrix.getColumn(index)) : matrix.column(index),
  });
  return {
    rowCount: matrix.rows,
    names: createPositionalNames(matrix.columns),
    hasNames: false,
    readColumns: (indices) => indices.map(readColumn),
  };
}

/** The columns of any dense input, not yet converted. See {@link createRecordSource} for `requiresKeys`. */
export function createColumnSource(x: Exclude<Input, SparseMatrix>, requiresKeys = false): ColumnSource {
  if (Array.isArray(x))
    return isList(x[0]) ? createRowArraySource(x, checkRectangular(x)) : createRecordSource(x, requiresKeys);
  if (x instanceof Table) {
    const { rows: rowCount, names, columns } = x;
    return { rowCount, names, hasNames: true, readColumns: (indices) => indices.map((index) => columns[index]) };
  }
  if (typeof x !== "object" || x === null || isList(x) || x instanceof Promise) {
    throw new ShrinkfitError(
      "INVALID_INPUT",
      `x must be a Table, a matrix, an array of rows or records, or an object of columns; got ${formatValue(x)}.`,
    );
  }
  if (x instanceof Matrix || typeof (x as MlMatrix).to2DArray === "function")
    return createMatrixSource(x as Matrix | MlMatrix);
  return isArrowTable(x) ? createArrowSource(x) : createColumnObjectSource(x);
}

/** Reads any input. Dense matrices and tables are not copied; unnamed columns are called x0, x1 and so on. */
export function readFeatures(x: Input): Features {
  if (x instanceof SparseMatrix || x instanceof Table) return x;
  return readAllColumns(createColumnSource(x));
}

/** The column names of `features`; generated for a sparse matrix that has none. */
export function getColumnNames(features: Features): readonly string[] {
  return features.names ?? createPositionalNames((features as SparseMatrix).columns);
}

/** The given rows of features, in the given order. */
export function takeFeatureRows(features: Features, rowIndices: ArrayLike<number>): Features {
  if (features instanceof SparseMatrix) return takeSparseRows(features, rowIndices);
  return new Table(
    rowIndices.length,
    features.names,
    features.columns.map((column) => takeColumnRows(column, rowIndices)),
  );
}
