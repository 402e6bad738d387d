import { describe, expect, it } from "vitest";
import { fitGbdtRegressor, loadModel, meanSquaredError, rSquared } from "../../../src/index.ts";
import { expectClose, expectShrinkfitError } from "../../support/assertions.ts";
import { createGenerator } from "../../support/random.ts";

const { uniform, normal } = createGenerator(1);
const a = Array.from({ length: 2000 }, uniform);
const big = a.map(() => Number(uniform() < 0.5));
const noisyY = a.map((value) => value + 0.05 * normal());
const computeMean = (values) => values.reduce((sum, value) => sum + value) / values.length;

it("fits a small effect beside one that is 1e9 times as large", () => {
  const model = fitGbdtRegressor(
    { a, big },
    noisyY.map((value, row) => value + 1e9 * big[row]),
  );
  expectClose(model.predict({ a: [0.1, 0.9], big: [0, 0] }), [0.1, 0.9], 0.05);
});

it("prints the training loss of the returned model, also after loading", () => {
  const model = fitGbdtRegressor({ a, big }, noisyY);
  const printedLoss = Number(/Training loss ([\d.e-]+)/.exec(String(loadModel(JSON.stringify(model))))?.[1]);
  expect(printedLoss / meanSquaredError(noisyY, model.predict({ a, big }))).toBeCloseTo(1, 3);
});

describe("a custom objective", () => {
  const prices = a.map((value) => 2e5 * Math.exp(2 * value + 0.1 * normal()));
  const createObjective = (derive) => (scores, y) => ({
    gradient: scores.map((score, row) => derive(score, y[row])[0]),
    hessian: scores.map((score, row) => derive(score, y[row])[1]),
  });
  const gamma = createObjective((score, y) => [1 - y * Math.exp(-score), y * Math.exp(-score)]);

  it.each([
    ["Gamma", gamma, Math.log(computeMean(prices))],
    ["Poisson", createObjective((score, y) => [Math.exp(score) - y, Math.exp(score)]), Math.log(computeMean(prices))],
    ["squared", createObjective((score, y) => [score - y, 1]), computeMean(prices)],
    [
      "quantile",
      createObjective((score, y) => [Number(score > y) - 0.10025, 1]),
      prices.toSorted((p, q) => p - q)[200],
    ],
  ])("starts from the best constant: %s", (_, objective, expected) => {
    const model = fitGbdtRegressor({ a }, prices, { objective, rounds: 1, learningRate: 1e-12 });
    expectClose(model.predict({ a: [0.5] }), [expected], 1e-7);
  });

  it("fits large values of y in 100 rounds", () => {
    const scores = fitGbdtRegressor({ a }, prices, { objective: gamma, rounds: 100 }).predict({ a });
    expect(rSquared(prices, scores.map(Math.exp))).toBeGreaterThan(0.9);
  });
});

it.each([
  [{ rounds: 1e9 }, "rounds must be"],
  [{ rounds: 1e6 }, "2 GiB"],
  [{ learningRate: 1e-9 }, "learningRate"],
])("rejects %o", (options, mentions) =>
  expectShrinkfitError(() => fitGbdtRegressor({ a }, noisyY, options), "TOO_LARGE", mentions),
);
