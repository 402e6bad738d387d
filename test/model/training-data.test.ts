import { it } from "vitest";
import { fitGbdtClassifier, fitLasso } from "../../src/index.ts";
import { expectShrinkfitError } from "../support/assertions.ts";

const y = Array.from({ length: 30 }, (_, row) => row / 4);

it("suggests the right estimator for a target of the wrong type", () => {
  expectShrinkfitError(() => fitGbdtClassifier({ y }, y), "TOO_LARGE", "regressor");
  const labels = y.map((value) => (value > 3 ? "yes" : "no"));
  expectShrinkfitError(() => fitLasso({ y }, labels), "INVALID_INPUT", { rowIndex: 0, mentions: "family" });
  expectShrinkfitError(() => fitLasso({ y }, y, { alpha: 0.1 }), "UNKNOWN_OPTION", '"lambda"');
});
