import { hasBrand } from "../core/brand.ts";
import { Displayable, type Report } from "../core/display.ts";
import { formatValue, ShrinkfitError } from "../core/errors.ts";
import { isList } from "../core/options.ts";
import { checkShape, Matrix } from "./matrix.ts";

interface SparseParts {
  readonly rows: number;
  readonly columns: number;
  readonly values: ArrayLike<number>;
  /** Column names. With them, the matrix is matched by name at prediction. */
  readonly names?: readonly string[];
}

/** Compressed sparse columns: column `j` holds the entries from `columnStarts[j]` up to `columnStarts[j + 1]`. */
export interface CscParts extends SparseParts {
  readonly columnStarts: ArrayLike<number>;
  readonly rowIndices: ArrayLike<number>;
}

/** Compressed sparse rows: row `i` holds the entries from `rowStarts[i]` up to `rowStarts[i + 1]`. */
export interface CsrParts extends SparseParts {
  readonly rowStarts: ArrayLike<number>;
  readonly columnIndices: ArrayLike<number>;
}

/** CSC or CSR storage: major index `k` has the entries from `starts[k]` up to `starts[k + 1]`. */
export interface Compressed {
  readonly starts: Int32Array;
  readonly indices: Int32Array;
  readonly values: Float64Array;
}

/** Even an empty column costs memory, here and in every fit. */
const MAX_COLUMNS = 2 ** 24;

function createInvalidInputError(reason: string): ShrinkfitError {
  return new ShrinkfitError("INVALID_INPUT", `SparseMatrix: ${reason}.`);
}

function readIndices(fieldName: string, input: ArrayLike<number>, upperBound: number): Int32Array {
  if (!isList(input)) throw createInvalidInputError(`${fieldName} must be an array; got ${formatValue(input)}`);
  for (let entry = 0; entry < input.length; entry++) {
    const index = input[entry];
    if (!(Number.isInteger(index) && index >= 0 && index < upperBound)) {
      throw createInvalidInputError(
        `${fieldName}[${entry}] must be an integer from 0 to ${upperBound - 1}; got ${formatValue(index)}`,
      );
    }
  }
  return input instanceof Int32Array ? input : Int32Array.from(input);
}

function readValues(input: ArrayLike<number>): Float64Array {
  if (input instanceof Float64Array) return input;
  if (!isList(input)) throw createInvalidInputError(`values must be an array; got ${formatValue(input)}`);
  const values = new Float64Array(input.length);
  for (let entry = 0; entry < input.length; entry++) {
    const value = input[entry] ?? Number.NaN;
    if (typeof value !== "number")
      throw createInvalidInputError(`values[${entry}] must be a number; got ${formatValue(value)}`);
    values[entry] = value;
  }
  return values;
}

function readCompressed(parts: CscParts | CsrParts, majorAxis: "row" | "column"): Compressed {
  checkShape(parts?.rows, parts?.columns);
  const { rows: rowCount, columns: columnCount, names } = parts;
  if (columnCount > MAX_COLUMNS)
    throw new ShrinkfitError("TOO_LARGE", `The matrix has ${columnCount} columns, and the limit is ${MAX_COLUMNS}.`);
  if (names && !(names.length === columnCount && new Set(names).size === columnCount)) {
    throw createInvalidInputError(`names must contain ${columnCount} distinct names, one for each column`);
  }
  const [majorSize, minorSize, minorAxis] =
    majorAxis === "row" ? [rowCount, columnCount, "column"] : [columnCount, rowCount, "row"];
  const arraysByName = parts as unknown as Record<string, ArrayLike<number>>;
  const values = readValues(parts.values);

  const indices = readIndices(`${minorAxis}Indices`, arraysByName[`${minorAxis}Indices`], minorSize);
  if (indices.length !== values.length)
    throw createInvalidInputError(`${minorAxis}Indices and values must have the same length`);
  const starts = readIndices(`${majorAxis}Starts`, arraysByName[`${majorAxis}Starts`], values.length + 1);
  const isNondecreasing = starts.every((start, index) => index === 0 || start >= starts[index - 1]);
  if (starts.length !== majorSize + 1 || starts[0] !== 0 || starts[majorSize] !== values.length || !isNondecreasing) {
    throw createInvalidInputError(
      `${majorAxis}Starts must contain ${majorSize + 1} nondecreasing offsets from 0 to ${values.length}`,
    );
  }
  return { starts, indices, values };
}

/** Converts CSC to CSR, or the reverse. The output's minor indices are sorted. */
export function transposeCompressed({ starts, indices, values }: Compressed, minorSize: number): Compressed {
  const newStarts = new Int32Array(minorSize + 1);
  for (let entry = 0; entry < indices.length; entry++) newStarts[indices[entry] + 1]++;
  for (let majorIndex = 0; majorIndex < minorSize; majorIndex++) newStarts[majorIndex + 1] += newStarts[majorIndex];
  const nextPositions = newStarts.slice();
  const newIndices = new Int32Array(indices.length);
  const newValues = new Float64Array(indices.length);
  for (let majorIndex = 0; majorIndex + 1 < starts.length; majorIndex++) {
    for (let entry = starts[majorIndex]; entry < starts[majorIndex + 1]; entry++) {
      const position = nextPositions[indices[entry]]++;
      newIndices[position] = majorIndex;
      newValues[position] = values[entry];
    }
  }
  return { starts: newStarts, indices: newIndices, values: newValues };
}

/** The first entry at which a column's row indices are not strictly increasing. */
function findUnsortedEntry({ starts, indices }: Compressed): { row: number; column: number } | undefined {
  for (let column = 0; column + 1 < starts.length; column++) {
    for (let entry = starts[column] + 1; entry < starts[column + 1]; entry++) {
      if (indices[entry] <= indices[entry - 1]) return { row: indices[entry], column };
    }
  }
  return undefined;
}

/** A matrix in compressed sparse column format, with ascending row indices. An entry that is not stored is 0. */
export class SparseMatrix extends Displayable {
  readonly rows: number;
  readonly columns: number;
  readonly columnStarts: Int32Array;
  readonly rowIndices: Int32Array;
  readonly values: Float64Array;
  readonly names: readonly string[] | undefined;

  /** @internal Does not validate `Compressed`, whose indices must be sorted. Use {@link SparseMatrix.fromCsc}. */
  constructor(rowCount: number, { starts, indices, values }: Compressed, names?: readonly string[]) {
    super();
    this.rows = rowCount;
    this.columns = starts.length - 1;
    this.columnStarts = starts;
    this.rowIndices = indices;
    this.values = values;
    this.names = names;
    Object.freeze(this);
  }

  /** From compressed columns. Sorted `Int32Array`s and a `Float64Array` are used without a copy. */
  static fromCsc(parts: CscParts): SparseMatrix {
    const compressed = readCompressed(parts, "column");
    if (!findUnsortedEntry(compressed)) return new SparseMatrix(parts.rows, compressed, parts.names);
    return fromCompressedRows(transposeCompressed(compressed, parts.rows), parts);
  }

  /** From compressed rows. */
  static fromCsr(parts: CsrParts): SparseMatrix {
    return fromCompressedRows(readCompressed(parts, "row"), parts);
  }

  /** The non-zero entries of a dense matrix. */
  static fromDense(matrix: Matrix): SparseMatrix {
    const values = matrix.data.filter((value) => value !== 0);
    const indices = new Int32Array(values.length);
    const starts = new Int32Array(matrix.columns + 1);
    for (let column = 0, entry = 0; column < matrix.columns; column++) {
      for (let row = 0; row < matrix.rows; row++) if (matrix.get(row, column) !== 0) indices[entry++] = row;
      starts[column + 1] = entry;
    }
    return new SparseMatrix(matrix.rows, { starts, indices, values });
  }

  /** The same entries as compressed rows. */
  byRows(): Compressed {
    return transposeCompressed({ starts: this.columnStarts, indices: this.rowIndices, values: this.values }, this.rows);
  }

  /** A dense copy. */
  toDense(): Matrix {
    const denseMatrix = Matrix.zeros(this.rows, this.columns);
    for (let column = 0; column < this.columns; column++) {
      for (let entry = this.columnStarts[column]; entry < this.columnStarts[column + 1]; entry++) {
        denseMatrix.data[this.rowIndices[entry] + column * this.rows] = this.values[entry];
      }
    }
    return denseMatrix;
  }

  /** The shape and the number of stored entries, for display. */
  report(): Report {
    return {
      title: `SparseMatrix: ${this.rows} rows × ${this.columns} columns, ${this.values.length} entries`,
      parts: [],
    };
  }

  get [Symbol.toStringTag](): string {
    return "shrinkfit.SparseMatrix";
  }

  static override [Symbol.hasInstance](value: unknown): boolean {
    return hasBrand(value, "SparseMatrix");
  }
}

function fromCompressedRows(
  compressedRows: Compressed,
  { rows: rowCount, columns: columnCount, names }: SparseParts,
): SparseMatrix {
  const compressed = transposeCompressed(compressedRows, columnCount);
  const duplicateEntry = findUnsortedEntry(compressed);
  if (duplicateEntry)
    throw createInvalidInputError(
      `row ${duplicateEntry.row}, column ${duplicateEntry.column} has duplicate entries. Sum them into one`,
    );
  return new SparseMatrix(rowCount, compressed, names);
}
