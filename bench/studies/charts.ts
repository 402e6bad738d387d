// Build time, render time and size of charts of a million rows. Prints a Markdown table.
import { fitLinearRegression, influence, readCsv } from "shrinkfit";
import {
  dashboard,
  plotHistogram,
  plotRateBy,
  plotRateOverTime,
  plotResiduals,
  plotRoc,
  plotScatter,
  toSvg,
} from "shrinkfit/plot";
import { simulateClicks } from "../../examples/support/simulate-clicks.ts";
import { createGenerator } from "../../test/support/random.ts";

const rowCount = Number(process.argv[2] ?? 1_000_000);
const { normal } = createGenerator(1);
const x = Float64Array.from({ length: rowCount }, normal);
const data = { x, y: x.map((value) => value + normal()) };
const diagnostics = influence(fitLinearRegression(data, "y"), data, "y");
const labels = data.y.map(Math.sign);
const clicks = await readCsv(new Blob([...simulateClicks(rowCount)]));

async function measureTime<Result>(action: () => Result): Promise<[Awaited<Result>, string]> {
  const startTime = performance.now();
  return [await action(), `${Math.round(performance.now() - startTime)} ms`];
}

const formatKilobytes = (text: string): string => `${Math.round(text.length / 1000)} kB`;
const charts = {
  plotScatter: () => plotScatter(data, "x", "y"),
  plotHistogram: () => plotHistogram(data, "x"),
  plotResiduals: () => plotResiduals(diagnostics),
  plotRoc: () => plotRoc(labels, x),
  plotRateBy: () => plotRateBy(clicks, "site_id", "click"),
  plotRateOverTime: () => plotRateOverTime(clicks, "hour", "click"),
};

// Warm-up: loads Vega, so that its import time is excluded from the measurements.
await toSvg(plotHistogram({ x: [1] }, "x"));
console.log("| Call | Time | Size | toSvg |\n|---|---|---|---|");
for (const [name, createChart] of Object.entries(charts)) {
  const [chart, buildTime] = await measureTime(createChart);
  const [, renderTime] = await measureTime(() => toSvg(chart));
  console.log(`| \`${name}\` | ${buildTime} | ${formatKilobytes(JSON.stringify(chart))} | ${renderTime} |`);
}
const [page, time] = await measureTime(() => dashboard(clicks, { target: "click", time: "hour" }));
console.log(`| \`dashboard\`, ${clicks.names.length} columns | ${time} | ${formatKilobytes(page)} | included |`);
