// Measures fitAsync on a million rows: its time against the synchronous fit, event loop stalls, and aborts.
import assert from "node:assert/strict";
import { monitorEventLoopDelay } from "node:perf_hooks";
import { setTimeout as sleep } from "node:timers/promises";
import { fitAsync, fitGbdtRegressor, fitRidge, pipeline, standardScaler, Table } from "shrinkfit";
import { createGenerator } from "../../test/support/random.ts";

const [ROW_COUNT, COLUMN_COUNT, ABORT_COUNT] = [1_000_000, 20, 200];
const { uniform } = createGenerator(1);
const columns = Array.from({ length: COLUMN_COUNT }, () => new Float64Array(ROW_COUNT).map(uniform));
const table = Table.fromColumns(Object.fromEntries(columns.map((values, index) => [`c${index}`, values])));
const y = columns[0].map((value, row) => value * columns[1][row] + uniform());

async function timeCall<Result>(call: () => Result): Promise<[Awaited<Result>, number]> {
  const startTime = performance.now();
  return [await call(), Math.round(performance.now() - startTime)];
}

const fits = {
  boosting: [fitGbdtRegressor, { rounds: 100 }],
  pipeline: [pipeline([standardScaler()], fitRidge), {}],
} as const;
for (const [name, [estimator, options]] of Object.entries(fits)) {
  for (const run of ["cold", "warm"]) {
    const delays = monitorEventLoopDelay({ resolution: 1 });
    delays.enable();
    const [model, asyncMs] = await timeCall(() => fitAsync(estimator, table, y, options));
    await sleep(5);
    delays.disable();
    const [expectedModel, syncMs] = await timeCall(() => estimator(table, y, options));
    assert.equal(JSON.stringify(model), JSON.stringify(expectedModel));
    console.log(
      `${name}, ${run}: ${asyncMs} ms against ${syncMs} ms; longest stall ${Math.round(delays.max / 1e6)} ms`,
    );
  }
}

const [smallTable, smallY] = [table.takeFirst(10_000), y.subarray(0, 10_000)];
let maxAbortMs = 0;
for (let abortIndex = 1; abortIndex <= ABORT_COUNT; abortIndex++) {
  const controller = new AbortController();
  const { promise: firstRound, resolve: onProgress } = Promise.withResolvers();
  const fit = fitAsync(fitGbdtRegressor, smallTable, smallY, {
    rounds: 10_000,
    threads: 2,
    signal: controller.signal,
    onProgress,
  });
  await firstRound;
  controller.abort();
  maxAbortMs = Math.max(maxAbortMs, (await timeCall(() => assert.rejects(fit)))[1]);
  if (abortIndex % 50 !== 0) continue;
  await sleep(100);
  console.log(
    `${abortIndex} aborts: at most ${maxAbortMs} ms; ${Math.round(process.memoryUsage.rss() / 1e6)} MB resident`,
  );
}
