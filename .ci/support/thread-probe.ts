// A Web Worker that reports whether its fits run tasks on other threads.
import { fitGbdtRegressor, startThreads } from "shrinkfit";
import { createSampleRows } from "../../test/support/sample-fits.ts";
import { usesWorkerThreads } from "../../test/support/worker-usage.ts";

await startThreads();
const rows = createSampleRows(200_000);
self.postMessage(usesWorkerThreads(() => fitGbdtRegressor(rows, "y", { rounds: 100 })));
