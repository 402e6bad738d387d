import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { openWorkspace } from "../../../src/runtime/workspace.ts";
import { binValues } from "../../../src/trees/features/binning.ts";
import { createGenerator } from "../../support/random.ts";

function binColumn(values, maxBins = 255, sourceOverrides = {}, minRowsPerSparseBin = 1) {
  const source = { length: values.length, write: (target) => target.set(values), ...sourceOverrides };
  using workspace = openWorkspace();
  return [...binValues(workspace, [source], { maxBins, minRowsPerSparseBin })][0][1];
}

function countRowsPerBin({ bins, thresholds }) {
  const rowCounts = new Array(thresholds.length + 1).fill(0);
  for (const index of bins) rowCounts[index]++;
  return rowCounts;
}

describe("binValues", () => {
  it("matches a linear search, and gives each distinct value a bin if there are at most maxBins", async () => {
    const valueArbitrary = fc.oneof(fc.double(), fc.integer({ min: -2, max: 2 }));
    const property = fc.property(
      fc.array(valueArbitrary, { size: "medium" }),
      fc.integer({ min: 2, max: 255 }),
      (values, maxBins) => {
        const { thresholds, bins, missingCount } = binColumn(values, maxBins);
        const findBinLinearly = (x) =>
          Number.isNaN(x) ? thresholds.length + 1 : thresholds.filter((threshold) => threshold < x).length;
        expect([...bins]).toEqual(values.map(findBinLinearly));
        expect(thresholds.length).toBeLessThan(maxBins);
        expect(missingCount).toBe(values.filter(Number.isNaN).length);
        const distinctCount = new Set(values).size;
        if (distinctCount <= maxBins) expect(new Set(bins).size).toBe(distinctCount);
      },
    );
    await fc.assert(property, { numRuns: 300 });
  });

  it("balances bin sizes from a sample, and gives a frequent value its own bin", () => {
    const { normal, uniform } = createGenerator(1);
    const values = Float64Array.from({ length: 400_000 }, () => (uniform() < 0.5 ? 0.25 : normal()));
    const rowCounts = countRowsPerBin(binColumn(values, 51)).sort((first, second) => first - second);
    expect(rowCounts).toHaveLength(51);
    expect(rowCounts[50] / 200_000).toBeLessThan(1.02);
    expect(rowCounts[49] / 4000).toBeLessThan(1.2);
    expect(rowCounts[1] / 4000).toBeGreaterThan(0.8);
  });

  it("separates a rare value and a periodic value despite sampling", () => {
    const values = new Float64Array(1_000_000).map((_, row) => (row % 10 === 3 ? 2 : 1));
    values[12_345] = 7;
    expect([...binColumn(values).thresholds]).toEqual([1.5, 4.5]);
  });

  it("uses fewer bins for a mostly zero column, with a separate bin for zero", () => {
    const values = new Float64Array(5000).map((_, row) => (row < 300 ? row + 1 : 0));
    expect(countRowsPerBin(binColumn(values, 255, {}, 10))).toEqual([4700, ...Array(30).fill(10)]);
    expect(binColumn(values.subarray(0, 400), 255, {}, 10).thresholds).toHaveLength(254);
  });

  it("treats implicit zeros as stored zeros, and computes thresholds from the first trainingLength values", () => {
    const { normal, uniform } = createGenerator(2);
    const denseValues = Float64Array.from({ length: 300_000 }, () => (uniform() < 0.6 ? 0 : normal()));
    const storedValues = [...denseValues.filter((value) => value !== 0)];
    const sourceOverrides = {
      trainingLength: storedValues.length,
      implicitZeroCount: denseValues.length - storedValues.length,
    };
    expect(binColumn(storedValues.concat(50, 60), 255, sourceOverrides).thresholds).toEqual(
      binColumn(denseValues).thresholds,
    );
  });
});
