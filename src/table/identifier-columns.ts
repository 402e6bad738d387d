import { formatValue, ShrinkfitError } from "../core/errors.ts";
import { SparseMatrix } from "../linalg/sparse-matrix.ts";
import type { Features } from "./input.ts";

/** A text column with at most this many levels is never treated as identifiers. */
const MAX_UNCHECKED_LEVEL_COUNT = 32;

/**
 * Throws if most rows are alone in their level of a text column. With a coefficient for each level, a model would
 * interpolate those rows, in time cubic in the row count.
 */
export function assertNoIdentifierColumns(features: Features): void {
  if (features instanceof SparseMatrix) return;
  for (const [index, column] of features.columns.entries()) {
    if (column.type !== "text" || column.levels.length <= Math.max(MAX_UNCHECKED_LEVEL_COUNT, features.rows / 2))
      continue;
    const rowCounts = new Int32Array(column.levels.length);
    for (const code of column.codes) if (code >= 0) rowCounts[code]++;
    const uniqueCount = rowCounts.filter((rowCount) => rowCount === 1).length;
    if (uniqueCount <= Math.max(MAX_UNCHECKED_LEVEL_COUNT, features.rows / 2)) continue;
    const columnName = features.names[index];
    throw new ShrinkfitError(
      "TOO_LARGE",
      `Column ${formatValue(columnName)} appears to hold identifiers: ${uniqueCount} of its ${features.rows} values occur once, ` +
        "and each would get its own coefficient. Drop the column, or fit a penalized or tree model.",
      { columnName },
    );
  }
}
