// SGD on hashed chunks of a simulated click log: node bench/studies/streaming.ts [rows or files...]
// The default, 4 and 40 million rows, needs 6 GB of disk.
import { mkdtempSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { writeClicks } from "../../examples/support/simulate-clicks.ts";
import { runInFreshProcess } from "../support/fresh-process.ts";

/** Progressive validation: each chunk is scored before training on it, so the loss is on unseen rows. */
async function trainOnChunks(
  { readCsvChunks, hashEncoder, fitSgdClassifier, logLoss }: typeof import("shrinkfit"),
  path: string,
) {
  const { value: firstChunk } = await readCsvChunks(path, { maxRows: 1000 }).next();
  const columns = firstChunk.drop(["id", "click", "hour"]).names;
  const { fitted: encoder } = hashEncoder({ columns }).fitTransform(firstChunk.select(columns));
  let [model, rowCount, scoredRowCount, lossSum] = [undefined, 0, 0, 0];
  for await (const chunk of readCsvChunks(path, { columns: [...columns, "click"] })) {
    const [x, y] = [encoder.transform(chunk), chunk.numbers("click")];
    if (model) {
      lossSum += chunk.rows * logLoss(y, model.predictProbability(x));
      scoredRowCount += chunk.rows;
    }
    model = fitSgdClassifier(x, y, { continueFrom: model, epochs: 1, classes: [0, 1] });
    rowCount += chunk.rows;
  }
  return { rows: rowCount, loss: lossSum / scoredRowCount };
}

console.log("| Rows | File MB | Seconds | Peak MB | Log loss on unseen rows |\n| --- | --- | --- | --- | --- |");
const temporaryDirectory = mkdtempSync(join(tmpdir(), "shrinkfit-streaming-"));
try {
  for (const argument of process.argv.length > 2 ? process.argv.slice(2) : ["4e6", "40e6"]) {
    const path = Number(argument) ? join(temporaryDirectory, "clicks.csv") : argument;
    if (Number(argument)) await writeClicks(path, Number(argument));
    const { result, seconds, megabytes } = runInFreshProcess(trainOnChunks, path);
    console.log(
      `| ${[result.rows, Math.round(statSync(path).size / 1e6), seconds.toFixed(1), megabytes, result.loss.toFixed(4)].join(" | ")} |`,
    );
  }
} finally {
  rmSync(temporaryDirectory, { recursive: true });
}
