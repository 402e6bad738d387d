// Times one case in a fresh process, and prints the measurement as JSON.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import type { Case, Data } from "./case.ts";

/** shrinkfit's measurement of one case. */
export interface Measurement {
  readonly firstCallSeconds: number;
  readonly warmSeconds: number;
  readonly singleThreadSeconds?: number;
  readonly loss: number;
}

function writeData(outputDirectory: string, data: Data): void {
  const manifest = Object.entries(data).map(([name, value]) => {
    if (typeof value === "number") return { name, type: "number", value };
    writeFileSync(join(outputDirectory, name), value);
    return { name, type: value instanceof Int32Array ? "int32" : "float64", value: value.length };
  });
  writeFileSync(join(outputDirectory, "manifest.json"), JSON.stringify(manifest));
}

function measureSeconds(action: () => unknown): number {
  const start = performance.now();
  action();
  return (performance.now() - start) / 1000;
}

/** The median of five runs, or of as many as fit in about five seconds. The peers' harnesses follow the same rule. */
function measureMedianSeconds(action: () => unknown): number {
  const times: number[] = [];
  while (times.length < 5 && times.reduce((sum, time) => sum + time, 0) < 5) times.push(measureSeconds(action));
  return times.sort((first, second) => first - second)[(times.length - 1) >> 1];
}

const stringOption = { type: "string" } as const;
const { values } = parseArgs({
  options: {
    file: stringOption,
    name: stringOption,
    seed: stringOption,
    scale: stringOption,
    directory: stringOption,
    quick: { type: "boolean" },
  },
});
const { cases }: { cases: Case[] } = await import(`../cases/${values.file}`);
const benchmarkCase = cases.find((candidate) => candidate.name === values.name) as Case;
const data = benchmarkCase.generateData(Number(values.seed), Number(values.scale));
const runCase = benchmarkCase.prepare(data);
let result: unknown;
const measurement: Measurement = {
  firstCallSeconds: measureSeconds(() => (result = runCase({}))),
  warmSeconds: measureMedianSeconds(() => runCase({})),
  singleThreadSeconds: values.quick ? undefined : measureMedianSeconds(() => runCase({ threads: 1 })),
  loss: benchmarkCase.computeLoss(result, data),
};
if (values.directory) writeData(values.directory, data);
console.log(JSON.stringify(measurement));
