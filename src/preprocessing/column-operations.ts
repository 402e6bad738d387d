// Replaces selected columns of a table or a sparse matrix, and passes the others through.
import { formatValue, ShrinkfitError } from "../core/errors.ts";
import { createIndexRange } from "../core/random.ts";
import { createRowError } from "../core/row-error.ts";
import { toSparseMatrix } from "../design/column-storage.ts";
import { createDesignMatrix } from "../design/design-matrix.ts";
import { type Compressed, SparseMatrix } from "../linalg/sparse-matrix.ts";
import type { Column, NumericColumn } from "../table/column.ts";
import { type Features, getColumnNames } from "../table/input.ts";
import { Table } from "../table/table.ts";

/** 12 GiB of entries. */
const MAX_ENTRY_COUNT = 2 ** 30;

/** Returns `features` with the column `names`. A table already has them. */
export function withNames(features: Features, names: readonly string[]): Features {
  if (!(features instanceof SparseMatrix) || features.names === names) return features;
  return new SparseMatrix(features.rows, sliceColumns(features), names);
}

/** A view of the columns from `start` up to `end`. */
export function sliceColumns(matrix: SparseMatrix, start = 0, end: number = matrix.columns): Compressed {
  return { starts: matrix.columnStarts.subarray(start, end + 1), indices: matrix.rowIndices, values: matrix.values };
}

/** A view of the stored entries of one column of a sparse matrix. */
export function getStoredEntries(
  matrix: SparseMatrix,
  index: number,
): { rowIndices: Int32Array; values: Float64Array } {
  const [start, end] = [matrix.columnStarts[index], matrix.columnStarts[index + 1]];
  return { rowIndices: matrix.rowIndices.subarray(start, end), values: matrix.values.subarray(start, end) };
}

/** Returns one column, converted to dense if `features` is sparse. */
export function getColumn(features: Features, index: number): Column {
  if (!(features instanceof SparseMatrix)) return features.columns[index];
  const storedColumn = getStoredEntries(features, index);
  const values = new Float64Array(features.rows);
  for (let entry = 0; entry < storedColumn.rowIndices.length; entry++)
    values[storedColumn.rowIndices[entry]] = storedColumn.values[entry];
  return { type: "number", values };
}

/** Returns one column. Throws if it contains text. */
export function getNumericColumn(features: Features, index: number): NumericColumn {
  const column = getColumn(features, index);
  if (column.type !== "text") return column;
  const row = column.codes.findIndex((code) => code >= 0);
  if (row < 0) return { type: "number", values: new Float64Array(features.rows).fill(Number.NaN) };
  throw createRowError(
    "INVALID_INPUT",
    row,
    { columnName: getColumnNames(features)[index] },
    `is the text ${formatValue(column.levels[column.codes[row]])}, ` +
      "but this step needs numbers there. Convert or encode the column first.",
  );
}

/** Throws if `entryCount` exceeds the limit for a sparse result. */
export function checkEntryCount(entryCount: number): void {
  if (entryCount <= MAX_ENTRY_COUNT) return;
  throw new ShrinkfitError(
    "TOO_LARGE",
    `The sparse result would have ${entryCount} entries; the limit is ${MAX_ENTRY_COUNT}. Transform fewer rows per call, or select fewer columns.`,
  );
}

/** Concatenates blocks of sparse columns horizontally. */
export function concatenateColumns(
  rowCount: number,
  columnBlocks: readonly Compressed[],
  names: readonly string[],
): SparseMatrix {
  const entryCount = columnBlocks.reduce((sum, { starts }) => sum + starts[starts.length - 1] - starts[0], 0);
  checkEntryCount(entryCount);
  const [starts, indices, values] = [
    new Int32Array(names.length + 1),
    new Int32Array(entryCount),
    new Float64Array(entryCount),
  ];
  let column = 0;
  for (const columnBlock of columnBlocks) {
    const [start, end, entry] = [
      columnBlock.starts[0],
      columnBlock.starts[columnBlock.starts.length - 1],
      starts[column],
    ];
    indices.set(columnBlock.indices.subarray(start, end), entry);
    values.set(columnBlock.values.subarray(start, end), entry);
    for (let index = 1; index < columnBlock.starts.length; index++)
      starts[++column] = entry + columnBlock.starts[index] - start;
  }
  return new SparseMatrix(rowCount, { starts, indices, values }, names);
}

/** Converts to compressed sparse columns. Numeric columns are unchanged; text is one-hot encoded. */
export function compressColumns(rowCount: number, columns: readonly Column[]): Compressed {
  checkEntryCount(rowCount * columns.length);
  return sliceColumns(toSparseMatrix(createDesignMatrix(new Table(rowCount, [], columns), "all levels")));
}

function createSelectionIndexMap(columnIndices: readonly number[]): Map<number, number> {
  return new Map(columnIndices.map((index, selectionIndex) => [index, selectionIndex]));
}

/** For each input column: `mapSelected` of its index within `columnIndices` if selected, otherwise `mapUnselected`. */
export function flatMapSelectedColumns<Item>(
  columnCount: number,
  columnIndices: readonly number[],
  mapSelected: (selectionIndex: number) => readonly Item[],
  mapUnselected: (index: number) => Item,
): Item[] {
  const selectionIndices = createSelectionIndexMap(columnIndices);
  const items: Item[] = [];
  for (let index = 0; index < columnCount; index++) {
    const selectionIndex = selectionIndices.get(index);
    if (selectionIndex === undefined) items.push(mapUnselected(index));
    else for (const item of mapSelected(selectionIndex)) items.push(item);
  }
  return items;
}

/** Creates the error for a duplicate output column name. */
export function createDuplicateNameError(name: string): ShrinkfitError {
  return new ShrinkfitError(
    "INVALID_INPUT",
    `This step would output two columns named ${formatValue(name)}. Rename one first.`,
    { columnName: name },
  );
}

/** The column names after each selected column is replaced by the names that `mapSelected` returns. */
export function getOutputNames(
  { inputNames, columnIndices }: { inputNames: readonly string[]; columnIndices: readonly number[] },
  mapSelected: (selectionIndex: number) => readonly string[],
): readonly string[] {
  const names = flatMapSelectedColumns(inputNames.length, columnIndices, mapSelected, (index) => inputNames[index]);
  const seenNames = new Set<string>();
  for (const name of names) if (seenNames.size === seenNames.add(name).size) throw createDuplicateNameError(name);
  return Object.freeze(names);
}

/** Replaces each selected column by new columns. In a sparse matrix, text is one-hot encoded. */
export function replaceColumns(
  features: Features,
  columnIndices: readonly number[],
  names: readonly string[],
  mapSelected: (selectionIndex: number) => readonly Column[],
): Features {
  const { rows: rowCount } = features;
  if (columnIndices.length === 0) return features;
  if (!(features instanceof SparseMatrix)) {
    const { columns } = features;
    return new Table(
      rowCount,
      names,
      flatMapSelectedColumns(columns.length, columnIndices, mapSelected, (index) => columns[index]),
    );
  }
  const columnBlocks = flatMapSelectedColumns(
    features.columns,
    columnIndices,
    (selectionIndex) => [compressColumns(rowCount, mapSelected(selectionIndex))],
    (index) => sliceColumns(features, index, index + 1),
  );
  return concatenateColumns(rowCount, columnBlocks, names);
}

/** Writes the mapped `values` of one selected column to `output`. */
export type ValueMapper = (values: Float64Array, output: Float64Array, selectionIndex: number) => void;

function mapSparseColumns(matrix: SparseMatrix, columnIndices: readonly number[], mapValues: ValueMapper): Features {
  const { rows: rowCount, columnStarts } = matrix;
  const names = getColumnNames(matrix);
  const [zero, mappedZero] = [new Float64Array(1), new Float64Array(1)];
  const output = matrix.values.slice();
  const densifiedIndices: number[] = [];
  let entryCount = output.length;
  for (const [selectionIndex, index] of columnIndices.entries()) {
    const [start, end] = [columnStarts[index], columnStarts[index + 1]];
    if (end - start < rowCount) mapValues(zero, mappedZero, selectionIndex);
    if (end - start < rowCount && mappedZero[0] !== 0) {
      densifiedIndices.push(selectionIndex);
      entryCount += rowCount - (end - start);
    } else if (end > start) mapValues(matrix.values.subarray(start, end), output.subarray(start, end), selectionIndex);
  }
  checkEntryCount(entryCount);
  const mappedMatrix = new SparseMatrix(rowCount, { ...sliceColumns(matrix), values: output }, names);
  if (densifiedIndices.length === 0) return mappedMatrix;
  const indices = createIndexRange(rowCount);
  const columnBlocks = flatMapSelectedColumns(
    matrix.columns,
    densifiedIndices.map((selectionIndex) => columnIndices[selectionIndex]),
    (densifiedIndex) => {
      const values = new Float64Array(rowCount);
      mapValues(
        getNumericColumn(matrix, columnIndices[densifiedIndices[densifiedIndex]]).values,
        values,
        densifiedIndices[densifiedIndex],
      );
      return [{ starts: Int32Array.of(0, rowCount), indices, values }];
    },
    (index) => sliceColumns(mappedMatrix, index, index + 1),
  );
  return concatenateColumns(rowCount, columnBlocks, names);
}

/** Maps the selected columns elementwise. A sparse column stays sparse if 0 maps to 0. */
export function mapNumericColumns(
  features: Features,
  columnIndices: readonly number[],
  mapValues: ValueMapper,
): Features {
  if (features instanceof SparseMatrix) return mapSparseColumns(features, columnIndices, mapValues);
  return replaceColumns(features, columnIndices, features.names, (selectionIndex) => {
    const values = new Float64Array(features.rows);
    mapValues(getNumericColumn(features, columnIndices[selectionIndex]).values, values, selectionIndex);
    return [{ type: "number", values }];
  });
}

/** Throws if an unselected column is text, which a step with sparse output cannot pass through. */
export function assertNoPassthroughText(stepName: string, features: Features, columnIndices: readonly number[]): void {
  if (features instanceof SparseMatrix) return;
  const selectionIndices = createSelectionIndexMap(columnIndices);
  const textColumnIndex = features.columns.findIndex(
    (column, index) => column.type === "text" && !selectionIndices.has(index),
  );
  if (textColumnIndex < 0) return;
  throw new ShrinkfitError(
    "INVALID_INPUT",
    `${stepName} outputs a sparse matrix, which cannot store the text of column ${formatValue(features.names[textColumnIndex])}. ` +
      "Add it to columns, encode it in an earlier step, or drop it.",
    { columnName: features.names[textColumnIndex] },
  );
}
