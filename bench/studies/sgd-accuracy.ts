// Held-out log loss of default SGD on real files: SHRINKFIT_DATA=folder node bench/studies/sgd-accuracy.ts
import { fitSgdClassifier, logLoss } from "../../src/index.ts";
import { datasetReaders } from "../../test/support/classification-datasets.ts";
import { runPeerScript } from "../support/peers.ts";

const peerLosses: Record<string, number[]> = JSON.parse(runPeerScript("bench/studies/sgd-accuracy.py"));
console.log("| Data | fitSgdClassifier | Epochs | LogisticRegressionCV | Difference | SGDClassifier |");
console.log("| --- | --- | --- | --- | --- | --- |");
for (const [name, readDataset] of Object.entries(datasetReaders)) {
  const [train, test] = await readDataset();
  const model = fitSgdClassifier(train.x, train.y);
  const loss = logLoss(test.y, model.predictProbability(test.x));
  const [logisticLoss, sgdLoss] = peerLosses[name];
  const difference = `${(100 * (loss / logisticLoss - 1)).toFixed(1)}%`;
  console.log(
    `| ${[name, loss.toFixed(4), model.epochs, logisticLoss.toFixed(4), difference, sgdLoss.toFixed(4)].join(" | ")} |`,
  );
}
