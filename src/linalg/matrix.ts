import { hasBrand } from "../core/brand.ts";
import { Displayable, type Report } from "../core/display.ts";
import { formatValue, ShrinkfitError } from "../core/errors.ts";
import { isList } from "../core/options.ts";

const MAX_DISPLAY_SIZE = 10;
/** 16 GiB of doubles. */
export const MAX_DENSE_ELEMENTS = 2 ** 31;

/** Throws unless `rowCount` and `columnCount` are non-negative integers. */
export function checkShape(rowCount: number, columnCount: number): void {
  if (!(Number.isInteger(rowCount) && rowCount >= 0 && Number.isInteger(columnCount) && columnCount >= 0)) {
    throw new ShrinkfitError(
      "INVALID_INPUT",
      `rows and columns must be non-negative integers; got ${formatValue(rowCount)} and ${formatValue(columnCount)}.`,
    );
  }
}

/** A dense matrix of doubles. The entry at `row`, `column` is `data[row + column * rows]`. */
export class Matrix extends Displayable {
  readonly rows: number;
  readonly columns: number;
  readonly data: Float64Array;

  /** Labels of a result's columns, as in `contributions`. As `x`, a matrix is always matched by index. */
  declare readonly columnNames?: readonly string[];

  private constructor(data: Float64Array, rowCount: number, columnCount: number, columnNames?: readonly string[]) {
    super();
    this.rows = rowCount;
    this.columns = columnCount;
    this.data = data;
    if (columnNames) this.columnNames = Object.freeze([...columnNames]);
    Object.freeze(this);
  }

  /** Wraps column-major data without copying it. */
  static fromColumnMajor(data: Float64Array, rowCount: number, columnCount: number): Matrix {
    checkShape(rowCount, columnCount);
    if (data?.[Symbol.toStringTag] !== "Float64Array") {
      throw new ShrinkfitError("INVALID_INPUT", `data must be a Float64Array; got ${formatValue(data)}.`);
    }
    if (data.length !== rowCount * columnCount) {
      throw new ShrinkfitError(
        "SHAPE_MISMATCH",
        `data has ${data.length} values, but ${rowCount} rows × ${columnCount} columns need ${rowCount * columnCount}.`,
      );
    }
    return new Matrix(data, rowCount, columnCount);
  }

  /** @internal The same data, with one label for each column. */
  withColumnNames(columnNames: readonly string[]): Matrix {
    return new Matrix(this.data, this.rows, this.columns, columnNames);
  }

  /** A matrix of zeros. */
  static zeros(rowCount: number, columnCount: number): Matrix {
    checkShape(rowCount, columnCount);
    if (rowCount * columnCount > MAX_DENSE_ELEMENTS) {
      throw new ShrinkfitError(
        "TOO_LARGE",
        `A dense ${rowCount} × ${columnCount} matrix exceeds the limit of 16 GiB. Use fewer rows or columns.`,
      );
    }
    return new Matrix(new Float64Array(rowCount * columnCount), rowCount, columnCount);
  }

  /** Copies an array of rows. `null` and `undefined` become NaN, which represents a missing value. */
  static fromRows(rows: readonly ArrayLike<number | null | undefined>[]): Matrix {
    const matrix = Matrix.zeros(rows?.length, checkRectangular(rows));
    for (let row = 0; row < matrix.rows; row++) {
      for (let column = 0; column < matrix.columns; column++) {
        const value = rows[row][column] ?? Number.NaN;
        if (typeof value !== "number") {
          throw new ShrinkfitError(
            "INVALID_INPUT",
            `Row ${row}, column ${column} is ${formatValue(value)}, but a Matrix holds numbers. Use a Table for text.`,
            { rowIndex: row },
          );
        }
        matrix.data[row + column * matrix.rows] = value;
      }
    }
    return matrix;
  }

  /** One entry. */
  get(row: number, column: number): number {
    return this.data[row + column * this.rows];
  }

  /** One column, as a view of `data`. */
  column(index: number): Float64Array {
    return this.data.subarray(index * this.rows, (index + 1) * this.rows);
  }

  /** A copy of one row. */
  row(index: number): number[] {
    return Array.from({ length: this.columns }, (_, column) => this.get(index, column));
  }

  /** A copy as an array of rows. */
  toRows(): number[][] {
    return Array.from({ length: this.rows }, (_, row) => this.row(row));
  }

  /** The leading rows and columns, for display. */
  report(): Report {
    const [displayedRowCount, displayedColumnCount] = [
      Math.min(this.rows, MAX_DISPLAY_SIZE),
      Math.min(this.columns, MAX_DISPLAY_SIZE),
    ];
    const header = [
      "",
      ...Array.from({ length: displayedColumnCount }, (_, column) => this.columnNames?.[column] ?? String(column)),
    ];
    const rows = Array.from({ length: displayedRowCount }, (_, row) => [
      row,
      ...this.row(row).slice(0, displayedColumnCount),
    ]);
    const truncationNotes =
      displayedRowCount * displayedColumnCount < this.data.length
        ? [`Showing ${displayedRowCount} rows × ${displayedColumnCount} columns.`]
        : [];
    return {
      title: `Matrix: ${this.rows} rows × ${this.columns} columns`,
      parts: [{ header, rows }, ...truncationNotes],
    };
  }

  get [Symbol.toStringTag](): string {
    return "shrinkfit.Matrix";
  }

  static override [Symbol.hasInstance](value: unknown): boolean {
    return hasBrand(value, "Matrix");
  }
}

/** Returns the common length of `rows`. Throws if their lengths differ. */
export function checkRectangular(rows: readonly unknown[]): number {
  if (!Array.isArray(rows))
    throw new ShrinkfitError("INVALID_INPUT", `Expected an array of rows; got ${formatValue(rows)}.`);
  const columnCount = isList(rows[0]) ? rows[0].length : 0;
  const invalidRowIndex = rows.findIndex((row) => !isList(row) || row.length !== columnCount);
  if (invalidRowIndex < 0) return columnCount;
  const row = rows[invalidRowIndex];
  throw new ShrinkfitError(
    "SHAPE_MISMATCH",
    isList(row)
      ? `Row ${invalidRowIndex} has ${row.length} columns, but row 0 has ${columnCount}. Give every row the same length, with null for a missing value.`
      : `Row ${invalidRowIndex} is ${formatValue(row)}, but each row must be an array.`,
    { rowIndex: invalidRowIndex },
  );
}
