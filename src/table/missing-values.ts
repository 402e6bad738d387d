// Finds and reports the missing and infinite values that linear models do not accept.
import type { ShrinkfitError } from "../core/errors.ts";
import { createRowError } from "../core/row-error.ts";
import { SparseMatrix } from "../linalg/sparse-matrix.ts";
import { isMissing, MISSING_CODE } from "./column.ts";
import { type Features, getColumnNames } from "./input.ts";

/** The index of the first NaN or infinite value, or −1. */
export function findNonFiniteIndex(values: Float64Array): number {
  for (let index = 0; index < values.length; index++) if (!Number.isFinite(values[index])) return index;
  return -1;
}

function createNonFiniteError(name: string, row: number, isMissingValue: boolean): ShrinkfitError {
  if (!isMissingValue)
    return createRowError(
      "INVALID_INPUT",
      row,
      { columnName: name },
      "is infinite. Drop that row or replace the value.",
    );
  return createRowError(
    "MISSING_VALUE",
    row,
    { columnName: name },
    "is missing. Drop such rows with table.dropMissing(), impute them with imputer(), or use a tree estimator, which supports missing values.",
  );
}

/** Throws on the first missing or infinite value. `sourceRowIndices` maps rows to indices in the caller's input. */
export function assertNoMissingValues(features: Features, sourceRowIndices?: Int32Array): void {
  if (features instanceof SparseMatrix) {
    const entryIndex = findNonFiniteIndex(features.values);
    if (entryIndex < 0) return;
    const name = getColumnNames(features)[features.columnStarts.findIndex((start) => start > entryIndex) - 1];
    const row = features.rowIndices[entryIndex];
    throw createNonFiniteError(name, sourceRowIndices?.[row] ?? row, Number.isNaN(features.values[entryIndex]));
  }
  for (const [index, column] of features.columns.entries()) {
    const row = column.type === "text" ? column.codes.indexOf(MISSING_CODE) : findNonFiniteIndex(column.values);
    if (row >= 0)
      throw createNonFiniteError(features.names[index], sourceRowIndices?.[row] ?? row, isMissing(column, row));
  }
}

/** Sets `mask` to 1 for each row of `features` that has a missing value. */
export function markMissingRows(features: Features, mask: Uint8Array): void {
  if (features instanceof SparseMatrix) {
    for (const [entryIndex, value] of features.values.entries())
      if (Number.isNaN(value)) mask[features.rowIndices[entryIndex]] = 1;
    return;
  }
  for (const column of features.columns)
    for (let row = 0; row < mask.length; row++) if (isMissing(column, row)) mask[row] = 1;
}
