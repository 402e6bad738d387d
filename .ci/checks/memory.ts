// Checks that repeated fits leak no memory, that idle threads use no CPU, and that large scratch memory is released.
import assert from "node:assert/strict";
import { setTimeout } from "node:timers/promises";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import * as shrinkfit from "shrinkfit";
import { createSampleFits } from "../../test/support/sample-fits.ts";

const FIT_COUNT = 2000;

setFlagsFromString("--expose-gc");
const collectGarbage: () => void = runInNewContext("gc");
const getResidentMegabytes = (): number => Math.round(process.memoryUsage.rss() / 1e6);

const fits = Object.values(createSampleFits(shrinkfit, 1000));
function measureMegabytesAfterFits(fitCount: number): number {
  for (let fitIndex = 0; fitIndex < fitCount; fitIndex++) fits[fitIndex % fits.length]({ threads: 1 + (fitIndex % 3) });
  collectGarbage();
  // Unused heap capacity is excluded: V8 doubles its young generation at intervals, although the live heap is constant.
  const { rss, heapTotal, heapUsed } = process.memoryUsage();
  return Math.round((rss - heapTotal + heapUsed) / 1e6);
}

// The first fits compile code and size the heap.
const [initialMegabytes, finalMegabytes] = [measureMegabytesAfterFits(FIT_COUNT), measureMegabytesAfterFits(FIT_COUNT)];
console.log(`${FIT_COUNT} fits in a row: ${initialMegabytes} MB before, ${finalMegabytes} MB after.`);
assert(finalMegabytes - initialMegabytes < 25, "Repeated fits must grow the resident set by less than 25 MB.");

await setTimeout(100);
const initialCpuUsage = process.cpuUsage();
await setTimeout(1000);
const { user, system } = process.cpuUsage(initialCpuUsage);
assert(
  user + system < 300_000,
  `Idle threads must use less than 300,000 µs of CPU time a second; got ${user + system}.`,
);

// No forced garbage collection here: the memory must be released without one.
const values = new Float64Array(1e7).map((_, index) => Math.sin(index * index));
const x = shrinkfit.Matrix.fromColumnMajor(values, 200, values.length / 200);
const idleMegabytes = getResidentMegabytes();
shrinkfit.fitLasso(x, x.column(0), { lambda: 0.1, threads: 2 });
const peakMegabytes = getResidentMegabytes();
const isMemoryReleased = (): boolean => getResidentMegabytes() < (idleMegabytes + peakMegabytes) / 2;
for (let pollCount = 0; pollCount < 60 && !isMemoryReleased(); pollCount++) await setTimeout(100);
console.log(
  `A large fit: ${idleMegabytes} MB before, ${peakMegabytes} MB during, ${getResidentMegabytes()} MB after a pause.`,
);
assert(isMemoryReleased(), "The memory of a large fit was not released.");
