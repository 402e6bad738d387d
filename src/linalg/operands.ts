import { formatValue, ShrinkfitError } from "../core/errors.ts";
import { checkOptions, createIntegerRule } from "../core/options.ts";
import { Matrix } from "./matrix.ts";
import { SparseMatrix } from "./sparse-matrix.ts";

/** A `Matrix`, a `SparseMatrix`, an array of rows or an ml-matrix matrix. */
export type MatrixLike = Matrix | SparseMatrix | readonly ArrayLike<number>[] | { to2DArray(): number[][] };

/** Options of products and factorizations. */
export interface ThreadOptions {
  /** Default: all cores, if the problem is large enough. The result is bitwise identical for any thread count. */
  readonly threads?: number;
}

/** Checks {@link ThreadOptions}. */
export function readThreadCount(functionName: string, options?: ThreadOptions): number | undefined {
  return checkOptions(functionName, options, { threads: createIntegerRule(1, 1024) }).threads;
}

/** Converts any `MatrixLike` to a `Matrix`. */
export function toMatrix(input: MatrixLike): Matrix {
  if (input instanceof Matrix) return input;
  if (input instanceof SparseMatrix) return input.toDense();
  return Matrix.fromRows((input as { to2DArray?(): number[][] } | undefined)?.to2DArray?.() ?? (input as number[][]));
}

/** The error for an entry that is missing or infinite. */
export function createNonFiniteError(argumentName: string, row: number, column: number, value: number): ShrinkfitError {
  return new ShrinkfitError(
    Number.isNaN(value) ? "MISSING_VALUE" : "INVALID_INPUT",
    `Row ${row}, column ${column} of ${argumentName} is ${formatValue(value)}. Replace it with a finite number.`,
    { rowIndex: row },
  );
}

/** Reads a matrix whose entries must all be finite. Error messages refer to it as `argumentName`. */
export function readFiniteMatrix(argumentName: string, input: MatrixLike): Matrix {
  const matrix = toMatrix(input);
  const { data, rows: rowCount } = matrix;
  for (let index = 0; index < data.length; index++) {
    if (!Number.isFinite(data[index]))
      throw createNonFiniteError(argumentName, index % rowCount, Math.floor(index / rowCount), data[index]);
  }
  return matrix;
}
