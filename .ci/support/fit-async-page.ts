// Runs on a page's main thread.
import { fitAsync, fitGbdtRegressor } from "shrinkfit";
import { createSampleRows } from "../../test/support/sample-fits.ts";

/** Aborts one fit, then compares another with the synchronous model. */
export async function compareAsyncFit(): Promise<{ errorName: string; isSameModel: boolean }> {
  const rows = createSampleRows(5000);
  const controller = new AbortController();
  const abortOptions = { rounds: 50_000, signal: controller.signal, onProgress: () => controller.abort() };
  const error = await fitAsync(fitGbdtRegressor, rows, "y", abortOptions).catch((reason) => reason);
  const model = await fitAsync(fitGbdtRegressor, rows, "y", { rounds: 10, threads: 2 });
  const expectedModel = fitGbdtRegressor(rows, "y", { rounds: 10 });
  return { errorName: error.name, isSameModel: JSON.stringify(model) === JSON.stringify(expectedModel) };
}
