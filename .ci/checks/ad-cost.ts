// The ad-cost study runs to completion on simulated rows, and on a real export if available.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempDisposableSync, readFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { getRealDataPath, hasRealData } from "../../test/support/real-data.ts";

function runStudy(...paths: string[]): string {
  using directory = mkdtempDisposableSync(join(tmpdir(), "ad-cost-"));
  const reportPath = join(directory.path, "report.html");
  const output = execFileSync(process.execPath, ["examples/ad-cost.ts", ...paths, "--report", reportPath], {
    encoding: "utf8",
  });
  const table = output.slice(output.indexOf("Comparison on 10 folds"));
  for (const name of ["VIF-reduced", "Best subset", "Ridge", "Lasso", "Elastic net", "Adaptive lasso", "PCR"]) {
    assert.match(table, new RegExp(`^${name} +\\d`, "m"));
  }
  assert.match(output, /do not explain CPM\s+Identities among columns: [1-9]/);
  assert.match(readFileSync(reportPath, "utf8"), /<h2>Findings<.*<svg .*clustered by ad set/s);
  return output;
}

assert.match(runStudy(), /SIMULATED/);
if (hasRealData) {
  const output = runStudy(getRealDataPath("ads/gwwc_text_breakdown.csv"));
  for (const expected of [/1086 usable rows/, /R² 0\.99408/, /Impressions +237\.1/, /2389\.75/, /lambda 0\.977/])
    assert.match(output, expected);
}
console.log("The ad-cost study runs.");
