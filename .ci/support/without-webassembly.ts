// Runs in environments where WebAssembly is disabled.
import * as shrinkfit from "shrinkfit";
import { createSampleFits, createSampleRows } from "../../test/support/sample-fits.ts";

/** Returns each saved model's predictions for `rowCount` sample rows, and the error message of each fit. */
export function predictAndFit(
  savedModels: readonly object[],
  rowCount: number,
): { predictions: unknown[][]; errorMessages: string[] } {
  const errorMessages = Object.entries(createSampleFits(shrinkfit, rowCount)).map(([name, fit]) => {
    try {
      fit();
      return `No error from ${name}`;
    } catch (error) {
      return String(error);
    }
  });
  const predictions = savedModels.map((model) =>
    Array.from(shrinkfit.loadModel(model).predict(createSampleRows(rowCount))),
  );
  return { predictions, errorMessages };
}
