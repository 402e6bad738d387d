// Sorts and groups rows by key columns.
import { createIndexRange } from "../core/random.ts";
import { type Column, factorizeColumn, type NumericColumn } from "./column.ts";

/** A stable counting sort of `rowIndices` by one column, with missing values last. */
function sortRowsByColumn(rowIndices: Int32Array, column: Column, isDescending: boolean): Int32Array {
  const { codes, distinctValues } = factorizeColumn(column);
  const missingRank = distinctValues.length;
  const ranks = codes.map((code) => (code < 0 ? missingRank : isDescending ? missingRank - 1 - code : code));
  const offsets = new Int32Array(missingRank + 2);
  for (const rank of ranks) offsets[rank + 1]++;
  for (let rank = 1; rank < offsets.length; rank++) offsets[rank] += offsets[rank - 1];
  const sortedRows = new Int32Array(rowIndices.length);
  for (const row of rowIndices) sortedRows[offsets[ranks[row]]++] = row;
  return sortedRows;
}

/** The row indices in the order of `keyColumns`, of which the first is the most significant. */
export function sortRows(rowCount: number, keyColumns: readonly Column[], isDescending = false): Int32Array {
  return keyColumns.reduceRight<Int32Array>(
    (rowIndices, column) => sortRowsByColumn(rowIndices, column, isDescending),
    createIndexRange(rowCount),
  );
}

/** Rows with equal keys form a group. Groups are numbered in key order, and a missing key equals another. */
export interface RowGroups {
  readonly groupIndices: Int32Array;
  readonly firstRows: readonly number[];
}

/** Groups the rows by `keyColumns`. */
export function groupRows(rowCount: number, keyColumns: readonly Column[]): RowGroups {
  const keyValues = keyColumns.map((column) => (column.type === "text" ? column.codes : column.values));
  const groupIndices = new Int32Array(rowCount);
  const firstRows: number[] = [];
  for (const row of sortRows(rowCount, keyColumns)) {
    const firstRow = firstRows.at(-1);
    const isSameGroup =
      firstRow !== undefined && keyValues.every((values) => Object.is(values[row] + 0, values[firstRow] + 0));
    if (!isSameGroup) firstRows.push(row);
    groupIndices[row] = firstRows.length - 1;
  }
  return { groupIndices, firstRows };
}

/** The sum of each group's non-missing values; missing for a group that has none. */
export function sumByGroup({ values }: NumericColumn, { groupIndices, firstRows }: RowGroups): NumericColumn {
  const sums = new Float64Array(firstRows.length);
  const hasValues = new Uint8Array(firstRows.length);
  for (let row = 0; row < values.length; row++) {
    if (Number.isNaN(values[row])) continue;
    sums[groupIndices[row]] += values[row];
    hasValues[groupIndices[row]] = 1;
  }
  return { type: "number", values: sums.map((sum, group) => (hasValues[group] ? sum : Number.NaN)) };
}
