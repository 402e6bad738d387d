// Tests what docs/from-r-and-python.md states about LightGBM's defaults.
import { expect, it } from "vitest";
import { fitGbdtRegressor } from "../../../src/index.ts";
import lightGbmPredictions from "./fixtures/lightgbm-defaults.json" with { type: "json" };
import reference from "./fixtures/reference.json" with { type: "json" };

function computeMaxDifference(objective: keyof typeof lightGbmPredictions): number {
  const y = reference.targets[objective === "poisson" ? "counts" : "numbers"];
  const model = fitGbdtRegressor(reference.x, y, {
    rounds: 10,
    objective,
    ...(objective === "quantile" && { quantile: 0.8 }),
  });
  const predictions = model.predict(reference.x);
  return Math.max(...lightGbmPredictions[objective].map((expected, row) => Math.abs(expected - predictions[row])));
}

it("predicts as default LightGBM does with squared error", () => {
  expect(computeMaxDifference("squared")).toBeLessThan(1e-6);
});

it.each(["poisson", "absolute", "quantile"] as const)(
  "differs from default LightGBM with the %s objective",
  (objective) => {
    expect(computeMaxDifference(objective)).toBeGreaterThan(1e-3);
  },
);
