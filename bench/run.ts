// npm run bench -- [case names] [--peers] [--peer name] [--quick] [--seed n] [--scale factor]
import { execFileSync } from "node:child_process";
import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import type { Case } from "./support/case.ts";
import type { Measurement } from "./support/measure.ts";
import { runPeerScript } from "./support/peers.ts";

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    peers: { type: "boolean" },
    peer: { type: "string" },
    quick: { type: "boolean" },
    seed: { type: "string", default: "1" },
    scale: { type: "string", default: "1" },
  },
});
const shouldRunPeers = values.peers || values.peer !== undefined;
const getLastLine = (output: string): string => output.trim().split("\n").at(-1) ?? "";
const formatNumber = (value: number | undefined, digitCount = 3): string => value?.toPrecision(digitCount) ?? "";
const printRow = (cells: readonly string[]): void => console.log(`| ${cells.join(" | ")} |`);

function measureCase(file: string, name: string, dataDirectory: string): Measurement {
  const flags = ["--file", file, "--name", name, "--seed", values.seed, "--scale", values.scale];
  if (values.quick) flags.push("--quick");
  if (shouldRunPeers) flags.push("--directory", dataDirectory);
  const command = [...process.execArgv, "bench/support/measure.ts", ...flags];
  return JSON.parse(getLastLine(execFileSync(process.execPath, command, { encoding: "utf8" })));
}

function measurePeers({ peers, targetSpeedup }: Case, measurement: Measurement, dataDirectory: string): string[] {
  const results: { name: string; seconds: number; loss: number }[] = peers
    .filter((peer) => peer.name.includes(values.peer ?? ""))
    .map(({ name, script, entry }) => ({
      name,
      ...JSON.parse(getLastLine(runPeerScript(`bench/peers/${script}`, [entry, dataDirectory]))),
    }))
    .sort((first, second) => first.seconds - second.seconds);
  if (results.length === 0) return ["", "", ""];
  const descriptions = results.map(
    ({ name, seconds, loss }) => `${name} ${formatNumber(seconds)} (${formatNumber(loss, 7)})`,
  );
  return [
    descriptions.join("; "),
    `${(results[0].seconds / measurement.warmSeconds).toFixed(1)}×`,
    targetSpeedup ? `${targetSpeedup}×` : "",
  ];
}

const header = ["Case", "Seconds", "First call", "One thread", "Loss"];
if (shouldRunPeers) header.push("Peers: seconds (loss)", "Ratio", "Target");
printRow(header);
printRow(header.map(() => "---"));
for (const file of readdirSync("bench/cases").sort()) {
  const { cases }: { cases: Case[] } = await import(`./cases/${file}`);
  for (const benchmarkCase of cases.filter(({ name }) => positionals.length === 0 || positionals.includes(name))) {
    const dataDirectory = mkdtempSync(join(tmpdir(), "shrinkfit-bench-"));
    try {
      const measurement = measureCase(file, benchmarkCase.name, dataDirectory);
      const cells = [
        benchmarkCase.name,
        formatNumber(measurement.warmSeconds),
        formatNumber(measurement.firstCallSeconds),
        formatNumber(measurement.singleThreadSeconds),
        formatNumber(measurement.loss, 7),
      ];
      printRow(shouldRunPeers ? [...cells, ...measurePeers(benchmarkCase, measurement, dataDirectory)] : cells);
    } finally {
      rmSync(dataDirectory, { recursive: true });
    }
  }
}
