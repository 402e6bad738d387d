// Default boosting beside default CatBoost, each on one thread. CatBoost's results are kept in the cache directory.
// SHRINKFIT_DATA=directory node bench/studies/boosting-catboost.ts <tuning|final> <cache directory>
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fitGbdtClassifier, fitGbdtRegressor, logLoss, rootMeanSquaredError } from "../../src/index.ts";
import { readSplitTable, TABLE_NAMES } from "../support/accuracy-tables.ts";
import { runPeerScript } from "../support/peers.ts";

const [half, cacheDirectory] = process.argv.slice(2);
mkdirSync(cacheDirectory, { recursive: true });
let [logRatioSum, totalSeconds, peerTotalSeconds] = [0, 0, 0];
console.log("| Table | Rows | Loss | CatBoost's | Ratio | CPU seconds | CatBoost's |\n|---|---|---|---|---|---|---|");
for (const name of TABLE_NAMES[half]) {
  const { train, test } = readSplitTable(name, cacheDirectory);
  const [tablesPath, resultPath] = ["tables", "catboost"].map((kind) => join(cacheDirectory, `${name}.${kind}.json`));
  if (!existsSync(resultPath)) {
    writeFileSync(tablesPath, JSON.stringify([train.x.withColumn("target", train.y), test.x]));
    writeFileSync(resultPath, runPeerScript("bench/studies/catboost-accuracy.py", [tablesPath]));
  }
  const peerResult = JSON.parse(readFileSync(resultPath, "utf8"));
  const isBinary = new Set(train.y).size === 2;
  const startUsage = process.cpuUsage();
  const model = (isBinary ? fitGbdtClassifier : fitGbdtRegressor)(train.x, train.y, { threads: 1 });
  const { user, system } = process.cpuUsage(startUsage);
  const seconds = (user + system) / 1e6;
  const predictions = "predictProbability" in model ? model.predictProbability(test.x) : model.predict(test.x);
  const [loss, peerLoss] = [predictions, peerResult.predictions].map((values) =>
    (isBinary ? logLoss : rootMeanSquaredError)(test.y, values),
  );
  logRatioSum += Math.log(loss / peerLoss);
  totalSeconds += seconds;
  peerTotalSeconds += peerResult.seconds;
  const figures = [loss, peerLoss, loss / peerLoss, seconds, peerResult.seconds].map((value) => +value.toPrecision(4));
  console.log(`| ${[name, train.y.length + test.y.length, ...figures].join(" | ")} |`);
}
console.log(`Geometric mean of the loss ratios: ${Math.exp(logRatioSum / TABLE_NAMES[half].length).toFixed(4)}`);
console.log(`Total CPU time ratio: ${(totalSeconds / peerTotalSeconds).toFixed(3)}`);
