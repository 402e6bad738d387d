import { hasBrand } from "../core/brand.ts";
import { type Cell, Displayable, type Report } from "../core/display.ts";
import { formatValue, ShrinkfitError } from "../core/errors.ts";
import {
  booleanRule,
  checkOptions,
  createIntegerRule,
  isList,
  type OptionRule,
  withForeignNames,
} from "../core/options.ts";
import { createIndexRange, createRandom } from "../core/random.ts";
import {
  type Column,
  fillMissingValues,
  getColumnLength,
  getColumnValue,
  isMissing,
  takeColumnRows,
  toColumn,
  type Value,
} from "./column.ts";
import { toImmutableNames } from "./column-names.ts";
import { type ColumnSource, createColumnObjectSource, createRecordSource, findColumnIndices } from "./column-source.ts";
import { formatDate } from "./column-types.ts";
import { type ReadReport, summarizeReadReport } from "./read-report.ts";
import { groupRows, sortRows, sumByGroup } from "./row-order.ts";
import { createRecordReader, mapRows, type Row, type RowView } from "./row-view.ts";

export type { Row, RowView };

/** What a column holds. */
export type ColumnType = Column["type"];

/** Marks the result of {@link Table.column}, whose item type is known only at run time. The property does not exist. */
export interface TableColumnBrand {
  readonly "~tableColumn": true;
}

const MAX_DISPLAY_ROWS = 10;
const MAX_DISPLAY_COLUMNS = 12;

/** Named, typed columns of equal length. Immutable: methods return new tables, and arrays are copied in and out. */
export class Table extends Displayable {
  readonly rows: number;
  readonly names: readonly string[];
  /** The storage of each column, in the order of `names`. Tables share it: never write to it. */
  readonly columns: readonly Column[];
  /** How the file was read, on a table from `readCsv`, `parseCsv` or `readCsvChunks`. Derived tables have none. */
  readonly readReport: ReadReport | undefined;

  /** @internal Does not check that `names` are distinct or that each column has `rowCount` rows. */
  constructor(rowCount: number, names: readonly string[], columns: readonly Column[], readReport?: ReadReport) {
    super();
    checkInput(
      typeof rowCount === "number",
      "The Table constructor is internal. Use Table.fromRecords or Table.fromColumns.",
    );
    this.rows = rowCount;
    this.names = toImmutableNames(names);
    this.columns = columns;
    this.readReport = readReport;
    Object.freeze(this);
  }

  /** From an array of records. A key that only some have is missing in the others. */
  static fromRecords(records: readonly object[]): Table {
    checkInput(
      Array.isArray(records),
      `fromRecords: records must be an array of objects; got ${formatValue(records)}.`,
    );
    return readAllColumns(createRecordSource(records));
  }

  /** From an object of equal-length arrays, which are copied. */
  static fromColumns(columns: Readonly<Record<string, ArrayLike<Value>>>): Table {
    const isObject = typeof columns === "object" && columns !== null && !isList(columns);
    checkInput(isObject, `fromColumns: columns must be an object of arrays; got ${formatValue(columns)}.`);
    return readAllColumns(
      createColumnObjectSource(
        Object.fromEntries(
          Object.entries(columns).map(([name, inputValues]) => [name, copyIfFloat64Array(inputValues)]),
        ),
      ),
    );
  }

  /** Each column's type, by name. */
  get types(): Record<string, ColumnType> {
    return Object.fromEntries(this.names.map((name, index) => [name, this.columns[index].type]));
  }

  /** A copy of one column: a `Float64Array` with NaN for missing numbers, else an array with `null` for missing. */
  column(name: string): (Float64Array | Row[string][]) & TableColumnBrand;
  column(name: string): Float64Array | Row[string][] {
    const [column] = this.select([name]).columns;
    if (column.type === "number") return column.values.slice();
    const values = new Array<Row[string]>(this.rows);
    for (let row = 0; row < this.rows; row++) values[row] = getColumnValue(column, row);
    return values;
  }

  /** A copy of one column that is not text, as numbers: booleans as 0 and 1, dates as milliseconds, NaN for missing. */
  numbers(name: string): Float64Array {
    const [column] = this.select([name]).columns;
    checkInput(column.type !== "text", `Column ${formatValue(name)} is text. Read it with column(name).`, name);
    return column.values.slice();
  }

  /** The named columns, in the given order. */
  select(names: readonly string[]): Table {
    const columns = findTableColumns(this, names).map((index) => this.columns[index]);
    return new Table(this.rows, checkDistinctNames(names), columns);
  }

  /** All but the named columns. */
  drop(names: readonly string[]): Table {
    const droppedIndices = new Set(findTableColumns(this, names));
    return this.select(this.names.filter((_, index) => !droppedIndices.has(index)));
  }

  /** The same columns, renamed by `{ oldName: "newName" }`. */
  rename(newNames: Readonly<Record<string, string>>): Table {
    const isObject = typeof newNames === "object" && newNames !== null;
    checkInput(
      isObject,
      `rename: newNames must be an object such as { oldName: "newName" }; got ${formatValue(newNames)}.`,
    );
    findTableColumns(this, Object.keys(newNames));
    const names = this.names.map((name) => (Object.hasOwn(newNames, name) ? newNames[name] : name));
    return new Table(this.rows, checkDistinctNames(names), this.columns);
  }

  /** Adds a column, or replaces the one of that name. Takes its values, or a function as {@link filter} does. */
  withColumn<Fields = RowView>(
    name: string,
    values: ArrayLike<Value> | ((row: Fields, index: number) => Value),
  ): Table {
    const inputValues = typeof values === "function" ? mapRows(this, values) : values;
    checkInput(
      isList(inputValues),
      `withColumn: values must be an array or a function of the row; got ${formatValue(values)}.`,
    );
    const inputColumn = toColumn({ columnName: name }, copyIfFloat64Array(inputValues));
    // Strings that a callback computes, such as String(row.hour), are meant as levels.
    const column =
      typeof values === "function" && inputColumn.type === "text"
        ? { ...inputColumn, isUndeclared: false }
        : inputColumn;
    if (getColumnLength(column) !== this.rows) {
      const problem = `Column ${formatValue(name)} has ${inputValues.length} values, but the table has ${this.rows} rows.`;
      throw new ShrinkfitError("SHAPE_MISMATCH", `${problem} Pass one value per row.`, { columnName: name });
    }
    const names = this.names.includes(name) ? this.names : checkDistinctNames([...this.names, name]);
    const columns = names.map((columnName, index) => (columnName === name ? column : this.columns[index]));
    return new Table(this.rows, names, columns);
  }

  /**
   * The rows that satisfy `predicate`. A missing value is `undefined` there, so it fails comparisons, propagates
   * through arithmetic and works with `??`. `row` is a view reused between calls: keep `{ ...row }` instead.
   */
  filter<Fields = RowView>(predicate: (row: Fields, index: number) => unknown): Table {
    checkInput(
      typeof predicate === "function",
      `filter: predicate must be a function of the row; got ${formatValue(predicate)}.`,
    );
    const isSelected = mapRows(this, predicate);
    return this.take(createIndexRange(this.rows).filter((row) => isSelected[row]));
  }

  /** The rows that have a value in each of the named columns; by default, in all. */
  dropMissing(names: readonly string[] = this.names): Table {
    const hasMissing = new Uint8Array(this.rows);
    for (const index of findTableColumns(this, names)) {
      const column = this.columns[index];
      for (let row = 0; row < this.rows; row++) if (isMissing(column, row)) hasMissing[row] = 1;
    }
    return hasMissing.includes(1) ? this.take(createIndexRange(this.rows).filter((row) => !hasMissing[row])) : this;
  }

  /** Replaces missing values: by column, as in `{ clicks: 0 }`, or with one value in every column of its type. */
  fillMissing(values: Value | Readonly<Record<string, Value>>): Table {
    const isByName = Object.prototype.toString.call(values) === "[object Object]";
    if (isByName) findTableColumns(this, Object.keys(values as object));
    const readValue = (value: unknown, argumentName: string): Column => {
      const valueColumn = toColumn({ argumentName }, [value]);
      checkInput(
        !isMissing(valueColumn, 0),
        `fillMissing: ${argumentName} must not be missing; got ${formatValue(value)}.`,
      );
      return valueColumn;
    };
    const sharedValue = isByName ? undefined : readValue(values, "values");
    const columns = this.columns.map((column, index) => {
      if (sharedValue) return sharedValue.type === column.type ? fillMissingValues(column, sharedValue) : column;
      const name = this.names[index];
      if (!Object.hasOwn(values as object, name)) return column;
      const value = readValue((values as Record<string, Value>)[name], `values[${formatValue(name)}]`);
      if (value.type === column.type) return fillMissingValues(column, value);
      const isEmpty = column.type === "number" && column.values.every(Number.isNaN);
      checkInput(
        isEmpty,
        `fillMissing: column ${formatValue(name)} has type ${column.type}; got a value of type ${value.type}.`,
        name,
      );
      return takeColumnRows(value, new Int32Array(this.rows));
    });
    return new Table(this.rows, this.names, columns);
  }

  /** The rows sorted by one or more columns. The sort is stable, text is compared by code unit, and missing is last. */
  sortBy(keys: string | readonly string[], options?: { readonly descending?: boolean }): Table {
    const { descending } = checkOptions("sortBy", options, {
      descending: withForeignNames(booleanRule, "ascending", "decreasing"),
    });
    return this.take(sortRows(this.rows, this.select(typeof keys === "string" ? [keys] : keys).columns, descending));
  }

  /**
   * One row for each combination of `keys`, in sorted order, with the sums of the other number and boolean columns.
   * A sum ignores missing values, and is missing only if all are. Other text and date columns are dropped.
   */
  sumBy(keys: string | readonly string[]): Table {
    const keyTable = this.select(typeof keys === "string" ? [keys] : keys);
    const groups = groupRows(this.rows, keyTable.columns);
    const [names, columns] = [[...keyTable.names], [...keyTable.take(groups.firstRows).columns]];
    for (const [index, column] of this.columns.entries()) {
      if (column.type === "text" || column.type === "date" || keyTable.names.includes(this.names[index])) continue;
      names.push(this.names[index]);
      columns.push(sumByGroup(column, groups));
    }
    return new Table(groups.firstRows.length, names, columns);
  }

  /** The first `count` rows, or all if there are fewer. */
  takeFirst(count: number): Table {
    checkInput(
      Number.isInteger(count) && count >= 0,
      `takeFirst: count must be a non-negative integer; got ${formatValue(count)}.`,
    );
    return this.slice(0, count);
  }

  /** The given rows, in the given order. */
  take(indices: ArrayLike<number>): Table {
    checkInput(isList(indices), `take: indices must be an array of row indices; got ${formatValue(indices)}.`);
    for (let index = 0; index < indices.length; index++) {
      const row = indices[index];
      if (!(Number.isInteger(row) && row >= 0 && row < this.rows))
        checkInput(
          false,
          `take: row index ${formatValue(row)} is out of range for a table of ${this.rows} rows; indices are integers from 0.`,
        );
    }
    const columns = this.columns.map((column) => takeColumnRows(column, indices));
    return new Table(indices.length, this.names, columns);
  }

  /** The rows from `start` up to `end`, counted as by `Array.prototype.slice`. */
  slice(start = 0, end: number = this.rows): Table {
    checkInput(
      Number.isInteger(start) && Number.isInteger(end),
      `slice: start and end must be integers; got ${formatValue([start, end])}.`,
    );
    const clampIndex = (row: number): number => (row < 0 ? Math.max(0, this.rows + row) : Math.min(row, this.rows));
    const firstRow = clampIndex(start);
    return this.take(createIndexRange(Math.max(0, clampIndex(end) - firstRow)).map((offset) => firstRow + offset));
  }

  /** Samples rows without replacement, preserving their order: at most `size` rows, or that fraction if below 1. */
  sample(size: number, options?: { readonly seed?: number }): Table {
    const rules = createSampleRules();
    const random = createRandom(checkOptions("sample", options, { seed: rules.seed }).seed, "sample");
    checkInput(
      rules.sample.accepts(size),
      `sample: size must be ${rules.sample.description}; got ${formatValue(size)}.`,
    );
    const rowIndices = new Int32Array(size < 1 ? Math.round(size * this.rows) : Math.min(size, this.rows));
    for (let row = 0, selectedCount = 0; selectedCount < rowIndices.length; row++) {
      if (random() * (this.rows - row) < rowIndices.length - selectedCount) rowIndices[selectedCount++] = row;
    }
    return this.take(rowIndices);
  }

  /** The rows as plain objects, with `null` for missing. */
  toRecords<Fields = Row>(): Fields[] {
    const readRecord = createRecordReader(this);
    return Array.from({ length: this.rows }, (_, row) => readRecord(row) as Fields);
  }

  /** Iterates over the rows, each as in {@link toRecords}. */
  *[Symbol.iterator](): IterableIterator<Row> {
    const readRecord = createRecordReader(this);
    for (let row = 0; row < this.rows; row++) yield readRecord(row);
  }

  /** The records, so that `JSON.stringify` writes rows. */
  toJSON(): Row[] {
    return this.toRecords();
  }

  /** The shape and the first rows, for display. */
  report(): Report {
    const {
      names,
      columns,
      rows: rowCount,
    } = this.select(this.names.slice(0, MAX_DISPLAY_COLUMNS)).slice(0, MAX_DISPLAY_ROWS);
    const cells = Array.from({ length: rowCount }, (_, row) =>
      columns.map((column) => toCell(getColumnValue(column, row))),
    );
    const parts: Report["parts"][number][] = [{ header: names, rows: [columns.map(({ type }) => type), ...cells] }];
    if (rowCount < this.rows || names.length < this.names.length)
      parts.push(`Showing ${rowCount} rows and ${names.length} columns. describe(table) lists the columns.`);
    if (this.readReport) parts.push(...summarizeReadReport(this.readReport));
    return { title: `Table: ${this.rows} rows × ${this.names.length} columns`, parts };
  }

  get [Symbol.toStringTag](): string {
    return "shrinkfit.Table";
  }

  static override [Symbol.hasInstance](value: unknown): boolean {
    return hasBrand(value, "Table");
  }
}

/** The rules of a sample's size and seed. */
export function createSampleRules(): { sample: OptionRule; seed: OptionRule } {
  return {
    sample: {
      description: "a row count, or a fraction less than 1",
      accepts: (size) => typeof size === "number" && size >= 0 && (size < 1 || Number.isInteger(size)),
    },
    seed: withForeignNames(createIntegerRule(0, Number.MAX_SAFE_INTEGER), "random_state"),
  };
}

/** A value for display or for a file: a date becomes ISO text, without its time if that is midnight UTC. */
export function toCell(value: Row[string]): Cell {
  return value instanceof Date ? formatDate(value) : value;
}

/** All the columns of `source`. They may alias the caller's arrays. */
export function readAllColumns(source: ColumnSource): Table {
  return new Table(source.rowCount, source.names, source.readColumns([...source.names.keys()]));
}

function checkInput(condition: boolean, message: string, columnName?: string): asserts condition {
  if (!condition) throw new ShrinkfitError("INVALID_INPUT", message, { columnName });
}

/** Only a `Float64Array` would become a column without a copy. */
function copyIfFloat64Array(inputValues: ArrayLike<Value>): ArrayLike<Value> {
  return inputValues instanceof Float64Array ? inputValues.slice() : inputValues;
}

function findTableColumns(table: Table, names: readonly string[]): number[] {
  checkInput(
    Array.isArray(names),
    `names must be an array of column names, such as ["a", "b"]; got ${formatValue(names)}.`,
  );
  return findColumnIndices(table.names, names);
}

/** Returns `names`. Throws on a duplicate or a non-string. */
export function checkDistinctNames(names: readonly string[]): readonly string[] {
  const seenNames = new Set<string>();
  for (const name of names) {
    if (typeof name !== "string") checkInput(false, `A column name must be a string; got ${formatValue(name)}.`);
    if (seenNames.has(name))
      checkInput(false, `Duplicate column name ${formatValue(name)}. Column names must be unique.`, name);
    seenNames.add(name);
  }
  return names;
}
