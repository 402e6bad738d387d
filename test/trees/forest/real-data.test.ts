import { describe, expect, it } from "vitest";
import {
  accuracy,
  fitRandomForestClassifier,
  fitRandomForestRegressor,
  logLoss,
  rootMeanSquaredError,
} from "../../../src/index.ts";
import { datasetReaders } from "../../support/classification-datasets.ts";
import { hasRealData } from "../../support/real-data.ts";
import peerLosses from "../fixtures/peer-losses.json" with { type: "json" };
import { holdOutEveryTenthRow, realDatasets } from "../real-datasets.ts";

describe.skipIf(!hasRealData)("a default forest on real datasets", () => {
  it.each(peerLosses)(
    "has a lower test loss than scikit-learn's default forest on $name",
    ({ name, scikitLearnForest }) => {
      const { train, test } = holdOutEveryTenthRow(realDatasets[name]());
      const loss =
        new Set(train.y).size === 2
          ? logLoss(test.y, fitRandomForestClassifier(train.x, train.y).predictProbability(test.x))
          : rootMeanSquaredError(test.y, fitRandomForestRegressor(train.x, train.y).predict(test.x));
      expect(loss).toBeLessThan(scikitLearnForest);
      // A regression bound, since the peer overfits Avazu's high-cardinality columns and is easy to beat there.
      if (name === "avazu") expect(loss).toBeLessThan(0.407);
    },
  );

  it.each(Object.entries({ rcv1: 0.84, agaricus: 0.999 }))(
    "reaches the minimum accuracy on the sparse dataset %s",
    async (name, minAccuracy) => {
      const [train, test] = await datasetReaders[name]();
      expect(accuracy(test.y, fitRandomForestClassifier(train.x, train.y).predict(test.x))).toBeGreaterThan(
        minAccuracy,
      );
    },
  );
});
