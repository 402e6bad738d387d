import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { logLoss, rocAuc, rootMeanSquaredError } from "shrinkfit";
import { holdOutEveryTenthRow, realDatasets } from "../../test/trees/real-datasets.ts";
import { runPeerScript } from "./peers.ts";

/** A family's two estimators, and the peer library to compare them with. */
export interface Comparison {
  readonly fitClassifier: (x, y) => { predictProbability(x): Float64Array };
  readonly fitRegressor: (x, y) => { predict(x): Float64Array };
  /** The model property that the fit tunes automatically. */
  readonly tunedProperty: string;
  readonly peer: string;
  /** Receives a JSON file of the training and test tables, and prints `{ seconds, predicted }`. */
  readonly script: string;
}

/** Prints test losses on the real files. The command-line argument is the test rows' index modulo 10; default 9. */
export function compareOnRealFiles({ fitClassifier, fitRegressor, tunedProperty, peer, script }: Comparison): void {
  const temporaryDirectory = mkdtempSync(join(tmpdir(), "shrinkfit-study-"));
  console.log(
    `| Data | Loss | \`${tunedProperty}\` | Seconds | ${peer}'s loss | ${peer}'s seconds |\n|---|---|---|---|---|---|`,
  );
  for (const [name, readDataset] of Object.entries(realDatasets)) {
    const { train, test } = holdOutEveryTenthRow(readDataset(), Number(process.argv[2] ?? 9));
    const isBinary = new Set(train.y).size === 2;
    const formatLosses = (predictions: ArrayLike<number>): string =>
      isBinary
        ? `log loss ${logLoss(test.y, predictions).toFixed(4)}, AUC ${rocAuc(test.y, predictions).toFixed(3)}`
        : `RMSE ${rootMeanSquaredError(test.y, predictions).toFixed(0)}`;
    const start = performance.now();
    const model = (isBinary ? fitClassifier : fitRegressor)(train.x, train.y);
    const seconds = (performance.now() - start) / 1000;
    const predictions = "predictProbability" in model ? model.predictProbability(test.x) : model.predict(test.x);
    const tablesPath = join(temporaryDirectory, "tables.json");
    writeFileSync(tablesPath, JSON.stringify([train.x.withColumn("target", train.y), test.x]));
    const peerResult = JSON.parse(runPeerScript(script, [tablesPath]));
    const shrinkfitCells = [name, formatLosses(predictions), model[tunedProperty], seconds.toFixed(2)];
    console.log(
      `| ${[...shrinkfitCells, formatLosses(peerResult.predicted), peerResult.seconds.toFixed(2)].join(" | ")} |`,
    );
  }
  rmSync(temporaryDirectory, { recursive: true });
}
