import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { openWorkspace } from "../../../src/runtime/workspace.ts";
import { createKernelHarness } from "./kernel-harness.ts";

/** Returns the optimal leaf value and its score, twice the loss reduction. */
function fitLeaf(rowIndices: number[], gradients, { l1, l2, bound }) {
  const gradient = rowIndices.reduce((sum, row) => sum + gradients[2 * row], 0);
  const hessian = rowIndices.reduce((sum, row) => sum + gradients[2 * row + 1], l2);
  const unclippedValue = (-Math.sign(gradient) * Math.max(0, Math.abs(gradient) - l1)) / hessian;
  const value = Math.max(-bound, Math.min(bound, unclippedValue));
  return { value, score: -2 * (gradient * value + (hessian * value * value) / 2 + l1 * Math.abs(value)) };
}

/** Returns the gain of one split, or 0 if it violates `constraints`. */
function evaluateReferenceSplit({ columns, gradients }, id: number, goesLeft: (bin: number) => boolean, constraints) {
  const allRows = [...columns[id].keys()];
  const childRows = [true, false].map((isLeft) => allRows.filter((row) => goesLeft(columns[id][row]) === isLeft));
  const [left, right, parent] = [...childRows, allRows].map((rowIndices) =>
    fitLeaf(rowIndices, gradients, constraints),
  );
  const isFeasible =
    childRows.every(({ length }) => length >= constraints.minLeafRows) &&
    (constraints.monotone?.[id] ?? 0) * (right.value - left.value) >= 0;
  return {
    gain: isFeasible ? left.score + right.score - parent.score : 0,
    left,
    right,
    leftRowCount: childRows[0].length,
  };
}

function findRootSplit(rowCount: number, featureSpecs, constraints) {
  using workspace = openWorkspace();
  const harness = createKernelHarness(workspace, rowCount, featureSpecs, constraints);
  harness.histogramBuilder.scanRows(0);
  const [split] = harness.splitFinder.findBestSplits(harness.createLeaf(-constraints.bound, constraints.bound)).splits;
  return { split, data: { columns: harness.columns, gradients: harness.gradients.slice() } };
}

/** Checks a split's gain, row count and values against the reference implementation. */
function expectSplitMatchesReference(split, data, constraints): void {
  const { storedFeature, levels, lastLeftIndex, missingLeft } = split;
  const goesLeft = (bin) =>
    bin === storedFeature.feature.binCount - 1 ? missingLeft : (levels?.includes(bin) ?? bin <= lastLeftIndex);
  const expected = evaluateReferenceSplit(data, storedFeature.feature.id, goesLeft, constraints);
  expect(split.gain).toBeCloseTo(expected.gain, 10);
  expect(split.leftRowCount).toBe(expected.leftRowCount);
  expect(split.leftValue).toBeCloseTo(expected.left.value, 12);
  expect(split.rightValue).toBeCloseTo(expected.right.value, 12);
}

describe("the split scan", () => {
  it("finds the best threshold and missing-value direction under every constraint", async () => {
    const featureSpec = fc.record({
      binCount: fc.constantFrom(3, 4, 9, 40, 256),
      hasMissing: fc.boolean(),
      isSparseRow: fc.constantFrom(undefined, (row) => row % 3 === 0),
    });
    const constraintsArbitrary = fc.record({
      seed: fc.nat(),
      l1: fc.constantFrom(0, 0.7, 4),
      l2: fc.constantFrom(0, 3),
      minLeafRows: fc.constantFrom(1, 5, 25),
      bound: fc.constantFrom(Infinity, 0.2),
      monotone: fc.array(fc.constantFrom(0, 1, -1), { maxLength: 3 }),
    });
    const featureSpecLists = fc.array(featureSpec, { minLength: 1, maxLength: 3 });
    const property = fc.property(
      fc.integer({ min: 2, max: 120 }),
      featureSpecLists,
      constraintsArbitrary,
      (rowCount, featureSpecs, constraints) => {
        const { split, data } = findRootSplit(rowCount, featureSpecs, constraints);
        let maxGain = 0;
        for (const [id, { binCount }] of featureSpecs.entries()) {
          for (let lastLeftBin = 0; lastLeftBin < binCount - 1; lastLeftBin++) {
            for (const missingLeft of [false, true]) {
              const goesLeft = (bin) => (bin === binCount - 1 ? missingLeft : bin <= lastLeftBin);
              maxGain = Math.max(maxGain, evaluateReferenceSplit(data, id, goesLeft, constraints).gain);
            }
          }
        }
        expect(split?.gain ?? 0).toBeCloseTo(maxGain, 10);
        if (split) expectSplitMatchesReference(split, data, constraints);
      },
    );
    await fc.assert(property, { numRuns: 250 });
  });

  it.each([1, 2, 3, 4, 5])("finds the best subset of frequent levels (seed %i)", (seed) => {
    const constraints = { seed, l1: 0, l2: 0, minLeafRows: 1, bound: Infinity };
    const { split, data } = findRootSplit(3000, [{ binCount: 6, hasMissing: true, isCategorical: true }], constraints);
    const gains = Array.from({ length: 31 }, (_, index) => {
      const goesLeft = (bin) => Boolean((index + 1) & (1 << bin));
      return evaluateReferenceSplit(data, 0, goesLeft, constraints).gain;
    });
    expect(split.gain).toBeCloseTo(Math.max(...gains), 10);
    expectSplitMatchesReference(split, data, constraints);
  });
});
