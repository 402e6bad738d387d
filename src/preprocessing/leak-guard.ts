// Refuses to transform a supervised step's training rows as new rows, which would leak their labels.
import { ShrinkfitError } from "../core/errors.ts";
import { SparseMatrix } from "../linalg/sparse-matrix.ts";
import type { Column } from "../table/column.ts";
import type { Features } from "../table/input.ts";

/** A checksum of each numeric column's values, which is independent of the row order. */
function computeChecksum(features: Features): string {
  const columns: readonly Column[] =
    features instanceof SparseMatrix ? [{ type: "number", values: features.values }] : features.columns;
  const checksums = columns.map((column) => {
    if (column.type === "text") return 0;
    const words = new Int32Array(column.values.buffer, column.values.byteOffset, 2 * column.values.length);
    return words.reduce((sum, word) => (sum + Math.imul(word ^ (word >>> 15), word | 1)) | 0, 0);
  });
  return checksums.join();
}

/** Returns a check that throws on `leakedOutput`, the result of transforming the training rows, in any row order. */
export function createLeakGuard(stepName: string, leakedOutput: Features): (output: Features) => void {
  const [rowCount, checksum] = [leakedOutput.rows, computeChecksum(leakedOutput)];
  return (output) => {
    if (output.rows !== rowCount || computeChecksum(output) !== checksum) return;
    throw new ShrinkfitError(
      "INVALID_INPUT",
      `${stepName}: transform received the ${rowCount} training rows, whose encodings would contain their own y. ` +
        "Use the cross-fitted `transformed` that fitTransform returns, or use the step in a pipeline.",
    );
  };
}
