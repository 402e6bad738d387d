import { expect, test } from "vitest";
import { fitGbdtRegressor } from "../../../src/index.ts";
import { expectClose, expectShrinkfitError } from "../../support/assertions.ts";

const x = { group: [0, 0, 0, 1, 1, 1] };
const y = [0, 0, 3, 0, 4, 11];
const means = [1, 1, 1, 5, 5, 5];

test.each([1.2, 1.8])("converges to the group means and their Tweedie deviance with power %d", (power) => {
  const model = fitGbdtRegressor(x, y, { objective: "tweedie", power, rounds: 40, learningRate: 0.5 });
  expectClose(model.predict(x), means, 1e-5);
  const halfDeviances = y.map(
    (value, row) =>
      value ** (2 - power) / ((1 - power) * (2 - power)) -
      (value * means[row] ** (1 - power)) / (1 - power) +
      means[row] ** (2 - power) / (2 - power),
  );
  expect(model.history.trainingLoss?.at(-1)).toBeCloseTo(
    (2 * halfDeviances.reduce((sum, value) => sum + value)) / y.length,
    5,
  );
});

test("rejects power with another objective", () => {
  expectShrinkfitError(() => fitGbdtRegressor(x, y, { power: 1.5 }), "INVALID_OPTION", { mentions: "tweedie" });
});
