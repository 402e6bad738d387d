// The row objects that a table passes to callbacks and iterators.
import { type Column, getColumnValue } from "./column.ts";
import { findColumnIndices } from "./column-source.ts";

/** One row, by column name. */
export type Row = Record<string, number | string | boolean | Date | null>;

/** The row that a callback receives. A missing value is `undefined`, and reading an unknown column throws. */
export type RowView = Readonly<Record<string, number | string | boolean | Date | undefined>>;

interface NamedColumns {
  readonly rows: number;
  readonly names: readonly string[];
  readonly columns: readonly Column[];
}

/** Creates a function that returns a row as a new plain object. */
export function createRecordReader({ names, columns }: NamedColumns): (row: number) => Row {
  // Copies of one template share a hidden class, and have even a key such as __proto__ as an own property.
  const template: Row = Object.fromEntries(names.map((name) => [name, null]));
  return (row) => {
    const record = { ...template };
    for (let index = 0; index < names.length; index++) record[names[index]] = getColumnValue(columns[index], row);
    return record;
  };
}

/** Reuses one view with a getter per column for all rows, so that only the columns `callback` reads are converted. */
export function mapRows<Fields, Result>(
  { rows: rowCount, names, columns }: NamedColumns,
  callback: (row: Fields, index: number) => Result,
): Result[] {
  let row = 0;
  // Only a name that is no column reaches the prototype. `JSON.stringify` looks up toJSON.
  const prototype = new Proxy(
    {},
    {
      get(target, name) {
        if (typeof name === "string" && !(name in target) && name !== "toJSON") findColumnIndices(names, [name]);
        return Reflect.get(target, name);
      },
    },
  );
  const rowView = Object.create(prototype);
  for (const [index, column] of columns.entries())
    Object.defineProperty(rowView, names[index], {
      get: () => getColumnValue(column, row) ?? undefined,
      enumerable: true,
    });
  const results = new Array<Result>(rowCount);
  for (; row < rowCount; row++) results[row] = callback(rowView, row);
  return results;
}
