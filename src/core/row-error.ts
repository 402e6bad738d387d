import { type ErrorCode, formatValue, ShrinkfitError } from "./errors.ts";

/** The column or argument that holds an invalid value. */
export interface ValueSource {
  readonly columnName?: string;
  /** How the message names the source. Default: `column "<columnName>"`. */
  readonly argumentName?: string;
}

/** The arguments that create the same error at another row index. */
export interface RowErrorParts {
  readonly source: ValueSource;
  readonly detail: string;
}

const partsByError = new WeakMap<object, RowErrorParts>();

/** The parts of an error of {@link createRowError} whose row index can be remapped. */
export function getRowErrorParts(error: unknown): RowErrorParts | undefined {
  return partsByError.get(error as object);
}

/** An error whose message is `Row <rowIndex> of <source> <detail>`, with `rowIndex` and `columnName` set. */
export function createRowError(code: ErrorCode, rowIndex: number, source: ValueSource, detail: string): ShrinkfitError {
  const { columnName, argumentName = `column ${formatValue(columnName)}` } = source;
  const error = new ShrinkfitError(code, `Row ${rowIndex} of ${argumentName} ${detail}`, { rowIndex, columnName });
  // Row indices of the `validation` option refer to its own table, so they are never remapped.
  if (!argumentName.startsWith("validation")) partsByError.set(error, { source: { columnName, argumentName }, detail });
  return error;
}

/** Runs `action` on a subset of the caller's rows, and maps a row error's index back through `sourceRowIndices`. */
export function withSourceRowIndices<Result>(sourceRowIndices: Int32Array | undefined, action: () => Result): Result {
  try {
    return action();
  } catch (error) {
    throw toSourceRowError(error, sourceRowIndices);
  }
}

/** Maps a row error's index back through `sourceRowIndices`. Any other error is returned unchanged. */
export function toSourceRowError(error: unknown, sourceRowIndices: Int32Array | undefined): unknown {
  const parts = getRowErrorParts(error);
  const sourceIndex = parts && sourceRowIndices?.[(error as ShrinkfitError).rowIndex as number];
  return parts && sourceIndex !== undefined
    ? createRowError((error as ShrinkfitError).code, sourceIndex, parts.source, parts.detail)
    : error;
}
