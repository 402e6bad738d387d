import { describe, expect, it } from "vitest";
import { crossValidate, fitLinearRegression, pipeline, standardScaler } from "../../src/index.ts";
import { expectClose, expectShrinkfitError } from "../support/assertions.ts";
import { createRange } from "./support.ts";

describe("cross-validation of real estimators", () => {
  const data = { a: [1, 2, 4, 3, 7, 5, 6], kind: [..."ppqqpqr"], y: [1, 2, 6, 5, 7, 7, 9] };

  it("uses the mean effect for a level unseen in a training fold, and warns", () => {
    // The first six rows are exactly y = a + 2 [kind = q].
    const { predictions, warnings } = crossValidate(pipeline([standardScaler()], fitLinearRegression), data, "y");
    expectClose([predictions[6]], [7], 1e-12);
    expect(warnings).toContainEqual(expect.stringMatching(/mean effect/));
  });

  it("reports an invalid row by its index in the caller's input", () => {
    const dataWithMissing = { ...data, a: data.a.map((value, row) => (row === 5 ? null : value)) };
    for (const seed of createRange(4)) {
      const runCrossValidation = () =>
        crossValidate(fitLinearRegression, dataWithMissing, "y", { seed, weights: [0, 1, 1, 1, 1, 1, 1] });
      expectShrinkfitError(runCrossValidation, "MISSING_VALUE", { rowIndex: 5, columnName: "a" });
    }
  });
});
