import * as fc from "fast-check";
import { expect, it } from "vitest";
import { computeQuantiles } from "../../src/stats/quantiles.ts";
import { expectClose } from "../support/assertions.ts";
import { createGenerator } from "../support/random.ts";

const PROBABILITIES = [0, 0.01, 0.25, 0.5, 0.9, 1];

function computeReferenceQuantiles(values: number[]): number[] {
  const sortedValues = values.filter((value) => !Number.isNaN(value)).sort((first, second) => first - second);
  return PROBABILITIES.map((probability) => {
    const fractionalIndex = probability * (sortedValues.length - 1);
    const lower = sortedValues[Math.floor(fractionalIndex)];
    return lower + (fractionalIndex % 1) * (sortedValues[Math.ceil(fractionalIndex)] - lower);
  });
}

it("matches a full sort with missing values, ties and integer weights as repeated rows", async () => {
  const property = fc.property(
    fc.nat(),
    fc.constantFrom(2, 7, 5000),
    fc.constantFrom(1, 1e9),
    (seed, rowCount, scale) => {
      const { uniform, normal } = createGenerator(seed);
      const values = new Float64Array(rowCount).map((_, row) =>
        row % 5 === 1 ? Number.NaN : Math.round(normal() * scale),
      );
      expectClose(computeQuantiles(values, PROBABILITIES), computeReferenceQuantiles([...values]), 1e-12);
      const weights = values.map((_, row) => (row === 3 ? 4000 : 1 + Math.floor(3 * uniform())));
      const repeatedValues = [...values].flatMap((value, row) => Array(weights[row]).fill(value));
      expectClose(computeQuantiles(values, PROBABILITIES, weights), computeReferenceQuantiles(repeatedValues), 1e-12);
    },
  );
  await fc.assert(property);
});

it("treats equal fractional weights as unweighted, and returns NaN if all values are missing", () => {
  const values = Float64Array.of(4, 1, 9, 2, 7, 3);
  expectClose(
    computeQuantiles(values, PROBABILITIES, new Float64Array(6).fill(0.1)),
    computeReferenceQuantiles([...values]),
    1e-12,
  );
  expect(computeQuantiles(Float64Array.of(Number.NaN), [0.5])).toEqual([Number.NaN]);
});
