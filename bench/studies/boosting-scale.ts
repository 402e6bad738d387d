// Time and peak memory of 100 rounds on many click rows, versus LightGBM. Each step runs in its own process.
// node bench/studies/boosting-scale.ts 40000000
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fitGbdtClassifier, logLoss, Table } from "shrinkfit";
import { createGenerator } from "../../test/support/random.ts";
import { CLICK_LEVEL_COUNTS, generateClickData } from "../support/data.ts";
import { runPeerScript } from "../support/peers.ts";

/** Writes a file for each column: the 21 categorical ones of the click rows, a price that is noise, and the label. */
function writeColumns(dataDirectory: string, trainingRowCount: number): void {
  const { codes, y, testCodes, testY } = generateClickData(trainingRowCount, 1);
  const { normal } = createGenerator(2);
  for (const [splitName, splitCodes, labels] of [["train", codes, y] as const, ["test", testCodes, testY] as const]) {
    const rowCount = labels.length;
    for (const column of CLICK_LEVEL_COUNTS.keys())
      writeFileSync(
        join(dataDirectory, `${splitName}-${column}`),
        splitCodes.subarray(column * rowCount, (column + 1) * rowCount),
      );
    const prices = labels.map(() => Math.exp(normal()));
    writeFileSync(join(dataDirectory, `${splitName}-price`), prices);
    writeFileSync(join(dataDirectory, `${splitName}-y`), labels);
  }
}

/** The table that `readCsv` would give: four bytes for a text cell and eight for a number. */
function readColumns(dataDirectory: string, splitName: string): { x: Table; y: Float64Array } {
  const readBytes = (name: string | number) => readFileSync(join(dataDirectory, `${splitName}-${name}`)).buffer;
  const textColumns = CLICK_LEVEL_COUNTS.map((length, column) => ({
    type: "text" as const,
    codes: new Int32Array(readBytes(column)),
    levels: Array.from({ length }, (_, level) => level.toString(16)),
  }));
  const columns = [...textColumns, { type: "number" as const, values: new Float64Array(readBytes("price")) }];
  const names = columns.map((_, column) => `c${column}`);
  const y = new Float64Array(readBytes("y"));
  return { x: new Table(y.length, names, columns), y };
}

function measureFit(dataDirectory: string): void {
  const getPeakMegabytes = (): number => process.resourceUsage().maxRSS / 1024;
  const [train, test] = [readColumns(dataDirectory, "train"), readColumns(dataDirectory, "test")];
  const baselineMegabytes = getPeakMegabytes();
  const start = performance.now();
  const model = fitGbdtClassifier(train.x, train.y, { rounds: 100 });
  const [seconds, peakMegabytes] = [(performance.now() - start) / 1000, getPeakMegabytes()];
  console.log(
    JSON.stringify({
      seconds,
      loaded: baselineMegabytes,
      peak: peakMegabytes,
      loss: logLoss(test.y, model.predictProbability(test.x)),
    }),
  );
}

function compareWithLightGbm(rowCount: string): void {
  const dataDirectory = mkdtempSync(join(tmpdir(), "shrinkfit-study-"));
  const runStep = (step: string): string =>
    execFileSync(process.execPath, [...process.execArgv, process.argv[1], rowCount, step, dataDirectory], {
      encoding: "utf8",
    });
  try {
    runStep("write");
    const outputs = {
      shrinkfit: runStep("fit"),
      LightGBM: runPeerScript("bench/studies/boosting-scale.py", [dataDirectory]),
    };
    console.log("| | Seconds | Peak MB | MB before the fit | Held-out log loss |\n|---|---|---|---|---|");
    for (const [name, output] of Object.entries(outputs)) {
      const { seconds, peak: peakMegabytes, loaded: baselineMegabytes, loss } = JSON.parse(output);
      console.log(
        `| ${name} | ${seconds.toFixed(1)} | ${peakMegabytes.toFixed(0)} | ${baselineMegabytes.toFixed(0)} | ${loss.toFixed(4)} |`,
      );
    }
  } finally {
    rmSync(dataDirectory, { recursive: true });
  }
}

const [rowCount = "4000000", step, dataDirectory] = process.argv.slice(2);
if (step === "write") writeColumns(dataDirectory, Number(rowCount));
else if (step === "fit") measureFit(dataDirectory);
else compareWithLightGbm(rowCount);
