// The cold-start time of fitElasticNet, and the memory use of a tall fit.
// npm run build:code && node bench/studies/penalized-footprint.ts
import { runInFreshProcess } from "../support/fresh-process.ts";

async function measureFit({ fitElasticNet, Matrix }, { rows: rowCount, columns: columnCount, threads }) {
  const values = new Float64Array(rowCount * columnCount);
  for (let index = 0; index < values.length; index++) values[index] = Math.sin(index * index);
  const x = Matrix.fromColumnMajor(values, rowCount, columnCount);
  const y = x.column(0).map((value, row) => value + x.get(row, 1) + Math.cos(row * row));
  const [baselineBytes, start] = [process.memoryUsage.rss(), performance.now()];
  fitElasticNet(x, y, { threads });
  const milliseconds = performance.now() - start;
  return { milliseconds, megabytes: (process.resourceUsage().maxRSS * 1024 - baselineBytes) / 1e6 };
}

const coldStartTimes = Array.from(
  { length: 9 },
  () => runInFreshProcess(measureFit, { rows: 100, columns: 10 }).result.milliseconds,
);
console.log(`100 × 10 from a cold start: ${coldStartTimes.sort((first, second) => first - second)[4].toFixed(1)} ms`);
for (const [rowCount, columnCount] of [
  [100_000, 200],
  [1_000_000, 50],
]) {
  const [oneThreadMegabytes, twoThreadMegabytes] = [1, 2].map(
    (threads) => runInFreshProcess(measureFit, { rows: rowCount, columns: columnCount, threads }).result.megabytes,
  );
  const inputLabel = `${rowCount} × ${columnCount} (${(8 * rowCount * columnCount) / 1e6} MB)`;
  console.log(
    `${inputLabel}: ${oneThreadMegabytes.toFixed(0)} MB more on one thread, ${twoThreadMegabytes.toFixed(0)} MB on two`,
  );
}
