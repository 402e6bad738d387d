import { formatValue, formatValueList, ShrinkfitError } from "../core/errors.ts";
import { isList } from "../core/options.ts";
import { createRowError } from "../core/row-error.ts";
import { findClosestName } from "../core/suggest.ts";
import { type Column, ColumnBuilder, toColumn } from "./column.ts";
import { createPositionalNames } from "./column-names.ts";

/** Lazily converted columns, so that unused ones cost nothing and throw no error. */
export interface ColumnSource {
  readonly rowCount: number;
  readonly names: readonly string[];
  /** False if `names` are generated, in which case columns are matched by index. */
  readonly hasNames: boolean;
  readColumns(indices: readonly number[]): Column[];
}

/** The index in `names` of each of `requestedNames`. Throws on an unknown name. */
export function findColumnIndices(names: readonly string[], requestedNames: readonly string[]): number[] {
  if (requestedNames.length <= names.length && requestedNames.every((name, index) => name === names[index]))
    return [...requestedNames.keys()];
  const indicesByName = new Map(names.map((name, index) => [name, index]));
  return requestedNames.map((name) => {
    const columnIndex = indicesByName.get(name);
    if (columnIndex !== undefined) return columnIndex;
    const suggestion = findClosestName(
      String(name),
      names.filter((candidate) => !requestedNames.includes(candidate)),
    );
    const remedy =
      suggestion === undefined
        ? `The columns are ${formatValueList(names)}.`
        : `Did you mean ${formatValue(suggestion)}?`;
    throw new ShrinkfitError("UNKNOWN_COLUMN", `Unknown column ${formatValue(name)}. ${remedy}`, { columnName: name });
  });
}

/** Rows are read in blocks that stay in cache while each column's values are extracted. */
const BLOCK_ROW_COUNT = 128;

type InputRow = Record<string | number, unknown>;

// Arrays and records have separate loops, so that each property access stays monomorphic in its key type.
function fillFromArrays(
  builder: ColumnBuilder,
  rows: readonly InputRow[],
  index: number,
  start: number,
  end: number,
): void {
  for (let row = start; row < end; row++) {
    const value = rows[row][index];
    if (typeof value === "number" && builder.type === "number") builder.values[row] = value;
    else builder.set(row, value);
  }
}

function fillFromRecords(
  builder: ColumnBuilder,
  rows: readonly InputRow[],
  name: string,
  start: number,
  end: number,
): void {
  const isInherited = name in Object.prototype;
  for (let row = start; row < end; row++) {
    builder.set(row, isInherited && !Object.hasOwn(rows[row], name) ? null : rows[row][name]);
  }
}

function readColumnsFromRows(rows: readonly InputRow[], keys: readonly (string | number)[]): Column[] {
  const builders = keys.map((key) => new ColumnBuilder({ columnName: String(key) }, new Float64Array(rows.length)));
  for (let start = 0; start < rows.length; start += BLOCK_ROW_COUNT) {
    const end = Math.min(rows.length, start + BLOCK_ROW_COUNT);
    for (let index = 0; index < keys.length; index++) {
      const key = keys[index];
      if (typeof key === "number") fillFromArrays(builders[index], rows, key, start, end);
      else fillFromRecords(builders[index], rows, key, start, end);
    }
  }
  return builders.map((builder) => builder.build());
}

/** The columns of an array of equal-length row arrays. */
export function createRowArraySource(rows: readonly unknown[], columnCount: number): ColumnSource {
  return {
    rowCount: rows.length,
    names: createPositionalNames(columnCount),
    hasNames: false,
    readColumns: (indices) => readColumnsFromRows(rows as InputRow[], indices),
  };
}

function assertKeyInAllRecords(records: readonly object[], columnName: string): void {
  const row = records.findIndex((record) => !(columnName in record));
  if (row < 0) return;
  const detail =
    "is absent from its record. Set it to null if the value is missing, or pass Table.fromRecords(records).";
  throw createRowError("UNKNOWN_COLUMN", row, { columnName }, detail);
}

/**
 * The columns of an array of records. A key that only some records have is missing in the others or, if
 * `requiresKeys`, an error once its column is read.
 */
export function createRecordSource(records: readonly unknown[], requiresKeys = false): ColumnSource {
  const names: string[] = [];
  const seenNames = new Set<string>();
  let keyCount = 0;
  for (let row = 0; row < records.length; row++) {
    const record = records[row];
    if (typeof record !== "object" || record === null || isList(record)) {
      throw new ShrinkfitError(
        "INVALID_INPUT",
        `Row ${row} is ${formatValue(record)}, but the rows must be all arrays or all records. ` +
          "Write one column as [[1], [2]] and one row as [[1, 2]].",
        { rowIndex: row },
      );
    }
    let columnIndex = 0;
    for (const name in record) {
      if (name !== names[columnIndex++] && !seenNames.has(name)) {
        names.push(name);
        seenNames.add(name);
      }
    }
    keyCount += columnIndex;
  }
  const readColumns = (indices: readonly number[]): Column[] => {
    const keys = indices.map((index) => names[index]);
    if (requiresKeys && keyCount < records.length * names.length)
      for (const key of keys) assertKeyInAllRecords(records as object[], key);
    return readColumnsFromRows(records as InputRow[], keys);
  };
  return { rowCount: records.length, names, hasNames: true, readColumns };
}

/** The columns of an object of arrays. */
export function createColumnObjectSource(object: object): ColumnSource {
  const entries = Object.entries(object);
  const rowCount = entries[0]?.[1]?.length ?? 0;
  for (const [name, values] of entries) {
    if (!isList(values)) {
      throw new ShrinkfitError(
        "INVALID_INPUT",
        `Column ${formatValue(name)} must be an array; got ${formatValue(values)}. To pass one record, wrap it in an array: [record].`,
        { columnName: name },
      );
    }
    if (values.length !== rowCount) {
      throw new ShrinkfitError(
        "SHAPE_MISMATCH",
        `Column ${formatValue(name)} has ${values.length} rows, but column ${formatValue(entries[0][0])} has ${rowCount}. All columns must have the same length.`,
        { columnName: name },
      );
    }
  }
  const readColumn = (index: number): Column => toColumn({ columnName: entries[index][0] }, entries[index][1]);
  return {
    rowCount,
    names: entries.map(([name]) => name),
    hasNames: true,
    readColumns: (indices) => indices.map(readColumn),
  };
}
