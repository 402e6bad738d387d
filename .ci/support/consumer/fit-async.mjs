// Aborts one fit, completes another on threads, and prints its model.
import assert from "node:assert/strict";
import { fitAsync, fitGbdtRegressor, fitRidge, loadModel, pipeline, saveModel, standardScaler } from "shrinkfit";

const rows = Array.from({ length: 5000 }, (_, row) => ({ a: row % 101, b: row % 97, y: (row % 101) + (row % 11) }));
const controller = new AbortController();
const options = { rounds: 50_000, threads: 2, signal: controller.signal, onProgress: () => controller.abort() };
await assert.rejects(fitAsync(fitGbdtRegressor, rows, "y", options), { name: "AbortError" });

const estimator = pipeline([standardScaler()], fitRidge);
const model = await fitAsync(estimator, rows, "y", { lambda: 1, threads: 2 });
assert.deepEqual(model.predict(rows), estimator(rows, "y", { lambda: 1 }).predict(rows));
console.log(JSON.stringify(loadModel(saveModel(model))));
