// The click study runs to completion on simulated rows, and on a real sample if available.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { getRealDataPath, hasRealData } from "../../test/support/real-data.ts";

const MODEL_NAMES = ["random forest", "logistic regression", "SGD", "boosting", "boosting on the raw table"];
/** The log loss of predicting 17% for every row. */
const BASELINE_LOG_LOSS = -0.17 * Math.log(0.17) - 0.83 * Math.log(0.83);

function runStudy(...flags: string[]): string {
  const output = execFileSync(process.execPath, ["examples/clicks.ts", ...flags], {
    encoding: "utf8",
  });
  const rows = output.split("\n").map((line) => line.split("│").map((cell) => cell.trim()));
  for (const name of MODEL_NAMES) {
    const [auc, loss] = (rows.find((cells) => cells[1] === name) ?? []).slice(5).map(Number);
    assert(auc > 0.6 && loss < BASELINE_LOG_LOSS, `${name} has AUC ${auc} and log loss ${loss}`);
  }
  return output;
}

const outputDirectory = mkdtempSync(join(tmpdir(), "shrinkfit-clicks-"));
try {
  const pagePath = join(outputDirectory, "clicks.html");
  assert.match(runStudy("--rows", "30000", "--charts", pagePath), /30000 simulated impressions/);
  assert.match(readFileSync(pagePath, "utf8"), /site_category/);
} finally {
  rmSync(outputDirectory, { recursive: true });
}
if (hasRealData) assert.match(runStudy(getRealDataPath("avazu/avazu_all.csv")), /^78401 rows/);
console.log("The click study runs.");
