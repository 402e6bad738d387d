import { expect, it } from "vitest";
import { fitLinearRegression } from "../../src/linear/ols/fit.ts";
import { createRowSample, reduceSample } from "../../src/linear/sample.ts";
import { readTrainingData } from "../../src/model/training-data.ts";
import { expectRelativelyClose } from "../support/assertions.ts";
import { createGenerator } from "../support/random.ts";

// Large enough to be solved from cross-products. Each ad belongs to one campaign, and `budget` is constant per campaign.
const ROW_COUNT = 30_000;
const { uniform, normal } = createGenerator(1);
const ads = Array.from({ length: ROW_COUNT }, () => Math.floor(48 * uniform() ** 2));
const columns = {
  campaign: ads.map((ad) => `c${ad % 6}`),
  ad: ads.map((ad) => `a${ad}`),
  time: Float64Array.from(ads, () => 1.7e12 + Math.round(1000 * normal())),
  budget: Float64Array.from(ads, (ad) => 0.1 * (ad % 6) ** 2),
};
const y = columns.time.map((time, row) => (time - 1.7e12) / 1000 + Math.sin(ads[row]) + normal());
const weights = y.map(() => 0.1 + uniform());

/** The same design matrix with hand-built indicators, which an aliased column sends to QR. */
function expandIndicators(table: typeof columns): Record<string, Float64Array> {
  const expandColumn = ([name, values]: [string, string[] | Float64Array]): [string, Float64Array][] =>
    values instanceof Float64Array
      ? [[name, values]]
      : [...new Set(values)]
          .sort()
          .slice(1)
          .map((level) => [`${name}=${level}`, Float64Array.from(values, (value) => +(value === level))]);
  return Object.fromEntries(Object.entries(table).flatMap(expandColumn));
}

it.each([
  ["exactly", 0, 6],
  ["only to 9 digits", 1e-9, 5],
])("agrees with QR on indicators where a column depends on nested text columns %s", (_, noise, aliasedCount) => {
  const table = { ...columns, budget: columns.budget.map((budget) => budget + noise * normal()) };
  const actual = fitLinearRegression(table, y, { weights });
  const expected = fitLinearRegression(expandIndicators(table), y, { weights });
  expect(actual.aliased).toHaveLength(aliasedCount);
  expect(actual.aliased).toEqual(expected.aliased);
  for (const field of ["estimate", "standardError"] as const) {
    const [actualValues, expectedValues] = [actual, expected].map(({ terms }) =>
      terms.map((term) => term[field]).filter((value) => !Number.isNaN(value)),
    );
    expectRelativelyClose(actualValues, expectedValues, 1e-10);
  }
});

it("needs no QR for nested text columns", () => {
  expect(reduceSample(createRowSample(readTrainingData(columns, y, { weights }))).precision).toBe(1e-7);
});
