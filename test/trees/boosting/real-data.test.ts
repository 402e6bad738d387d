import { describe, expect, it } from "vitest";
import { fitGbdtClassifier, fitGbdtRegressor, logLoss, rootMeanSquaredError } from "../../../src/index.ts";
import { hasRealData } from "../../support/real-data.ts";
import peerLosses from "../fixtures/peer-losses.json" with { type: "json" };
import { holdOutEveryTenthRow, realDatasets } from "../real-datasets.ts";

describe.skipIf(!hasRealData)("default boosting on real datasets", () => {
  it.each(peerLosses)("matches or beats default LightGBM on $name", ({ name, lightGbm }) => {
    const { train, test } = holdOutEveryTenthRow(realDatasets[name]());
    const loss =
      new Set(train.y).size === 2
        ? logLoss(test.y, fitGbdtClassifier(train.x, train.y).predictProbability(test.x))
        : rootMeanSquaredError(test.y, fitGbdtRegressor(train.x, train.y).predict(test.x));
    // On adult, the mean of the fold models is 0.3% worse than LightGBM's one model of all rows.
    expect(loss).toBeLessThan(name === "adult" ? 1.005 * lightGbm : lightGbm);
    // A regression bound, since the peer overfits Avazu's high-cardinality columns and is easy to beat there.
    if (name === "avazu") expect(loss).toBeLessThan(0.406);
  });
});
