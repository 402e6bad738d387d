// readCsv versus pandas, each once in a fresh process: node bench/studies/read-csv.ts [names...] [--scale factor]
import assert from "node:assert/strict";
import { createWriteStream, mkdtempSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { parseArgs } from "node:util";
import { simulateClicks } from "../../examples/support/simulate-clicks.ts";
import { createGenerator } from "../../test/support/random.ts";
import { runInFreshProcess } from "../support/fresh-process.ts";
import { runPeerScript } from "../support/peers.ts";

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { scale: { type: "string", default: "1" } },
});
const scaleRowCount = (rowCount: number): number => Math.round(rowCount * Number(values.scale));
const { uniform, normal } = createGenerator(1);

function* generateCsvChunks(
  rowCount: number,
  columnCount: number,
  generateCell: (column: number, row: number) => string | number,
  delimiter = ",",
): Generator<string> {
  let text = `${Array.from({ length: columnCount }, (_, column) => `c${column}`).join(delimiter)}\n`;
  for (let row = 0; row < scaleRowCount(rowCount); row++) {
    for (let column = 0; column < columnCount; column++)
      text += generateCell(column, row) + (column + 1 < columnCount ? delimiter : "\n");
    if (text.length < 2 ** 16) continue;
    yield text;
    text = "";
  }
  yield text;
}

const generateOrderCell = (column: number, row: number): string =>
  column === 0
    ? new Date(1.7e12 + 7000 * row).toISOString()
    : column < 4
      ? `"Level ${Math.floor(50 ** (column * uniform()))}, ${column}"`
      : (100 * uniform()).toFixed(2);

// pandas is given the options that shrinkfit infers, and keeps its faster, inexact float parser.
const files: Record<string, { generateText: () => Iterable<string>; pandas?: object }> = {
  clicks: { generateText: () => simulateClicks(scaleRowCount(1e6)) },
  doubles: { generateText: () => generateCsvChunks(200_000, 20, normal) },
  "short-decimals": { generateText: () => generateCsvChunks(250_000, 28, () => normal().toFixed(3)) },
  "decimal-commas": {
    generateText: () => generateCsvChunks(200_000, 20, () => (100 * normal()).toFixed(4).replace(".", ","), ";"),
    pandas: { sep: ";", decimal: "," },
  },
  "dates-and-quotes": {
    generateText: () => generateCsvChunks(500_000, 8, generateOrderCell),
    pandas: { parse_dates: ["c0"], date_format: "ISO8601" },
  },
  wide: { generateText: () => generateCsvChunks(300, 10_000, () => normal().toFixed(5)) },
};

console.log("| File | Rows | MB | Seconds | Peak MB | pandas: seconds | pandas: peak MB | Ratio |");
console.log("| --- | --- | --- | --- | --- | --- | --- | --- |");
const temporaryDirectory = mkdtempSync(join(tmpdir(), "shrinkfit-csv-"));
try {
  for (const name of positionals.length > 0 ? positionals : Object.keys(files)) {
    const path = join(temporaryDirectory, "table.csv");
    await pipeline(files[name].generateText(), createWriteStream(path));
    const shrinkfitResult = runInFreshProcess(async ({ readCsv }, file) => (await readCsv(file)).rows, path);
    const pandasResult = JSON.parse(
      runPeerScript("bench/studies/read-csv.py", [path, JSON.stringify(files[name].pandas ?? {})]),
    );
    assert.equal(shrinkfitResult.result, pandasResult.rows);
    const measurementCells = [shrinkfitResult, pandasResult].flatMap(({ seconds, megabytes }) => [
      seconds.toFixed(2),
      megabytes,
    ]);
    const ratio = `${(pandasResult.seconds / shrinkfitResult.seconds).toFixed(1)}×`;
    console.log(
      `| ${[name, shrinkfitResult.result, Math.round(statSync(path).size / 1e6), ...measurementCells, ratio].join(" | ")} |`,
    );
  }
} finally {
  rmSync(temporaryDirectory, { recursive: true });
}
