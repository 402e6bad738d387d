import { expect, it } from "vitest";
import { selectStableFeatures } from "../../src/index.ts";
import { expectClose, expectShrinkfitError } from "../support/assertions.ts";
import { createGenerator } from "../support/random.ts";
import { createSparseProblem } from "./sparse-problem.ts";

it.each([
  ["rows", { rowCount: 60, columnCount: 150 }],
  ["moments", { rowCount: 100, columnCount: 60 }],
])("keeps its bound on correlated columns, from %s", (_, settings) => {
  let [falseCount, trueCount] = [0, 0];
  for (let seed = 0; seed < 10; seed++) {
    const { x, y, coefficients } = createSparseProblem(seed, settings);
    const result = selectStableFeatures(x, y, { splitCount: 15 });
    const { frequencies, featuresPerSubsample, falseSelectionBound } = result;
    expectClose([frequencies.reduce((sum, frequency) => sum + frequency)], [featuresPerSubsample], 1e-12);
    expectClose([falseSelectionBound], [featuresPerSubsample ** 2 / (0.5 * settings.columnCount)], 1e-12);
    expect(falseSelectionBound).toBeLessThanOrEqual(1);
    for (const name of result.selected) {
      if (coefficients[result.featureNames.indexOf(name)] === 0) falseCount++;
      else trueCount++;
    }
  }
  expect(falseCount / 10).toBeLessThan(0.8);
  expect(trueCount / 10).toBeGreaterThan(1.5);
});

it("keeps groups together, so that chance correlations between them are unstable", () => {
  const { normal } = createGenerator(1);
  const groups = Array.from({ length: 400 }, (_, row) => row % 20);
  function drawColumn(): number[] {
    const effects = Array.from({ length: 20 }, normal);
    return groups.map((group) => effects[group] + 0.2 * normal());
  }
  let [ungroupedCount, groupedCount] = [0, 0];
  for (let trial = 0; trial < 10; trial++) {
    const x = Object.fromEntries(Array.from({ length: 50 }, (_, column) => [`c${column}`, drawColumn()]));
    const y = drawColumn();
    ungroupedCount += selectStableFeatures(x, y, { splitCount: 15 }).selected.length;
    groupedCount += selectStableFeatures(x, y, { splitCount: 15, groups }).selected.length;
  }
  expect(ungroupedCount / 10).toBeGreaterThan(2);
  expect(groupedCount / 10).toBeLessThan(1);
});

it("selects for classes, always keeps an unpenalized feature, and depends on seed but not on threads", () => {
  const { x, y } = createSparseProblem(1, { rowCount: 300, columnCount: 40, correlation: 0.3 });
  const labels = Array.from(y, (value) => value > 0);
  const penaltyFactor = Array(40).fill(1).with(39, 0);
  const select = (options?) =>
    selectStableFeatures(x, labels, { family: "binomial", splitCount: 7, penaltyFactor, ...options });
  const { frequencies, subsampleCount } = select({ threads: 1 });
  expect([subsampleCount, frequencies[0], frequencies[10], frequencies[39]]).toEqual([14, 1, 1, 1]);
  expect(select({ threads: 3 }).frequencies).toEqual(frequencies);
  expect(select({ seed: 1 }).frequencies).not.toEqual(frequencies);
  expect(select({ onProgress: () => false })).toMatchObject({ isInterrupted: true, subsampleCount: 10 });
});

it("rejects options and data that give no bound", () => {
  const { x, y } = createSparseProblem(1, { columnCount: 40 });
  expectShrinkfitError(() => selectStableFeatures(x, y, { threshold: 0.5 }), "INVALID_OPTION", "threshold");
  expectShrinkfitError(
    () => selectStableFeatures(x, y, { featuresPerSubsample: 40 }),
    "INVALID_INPUT",
    "featuresPerSubsample",
  );
  expectShrinkfitError(
    () => selectStableFeatures(x, y, { groups: y.map((_, row) => row % 3) }),
    "TOO_FEW_ROWS",
    "groups",
  );
});
