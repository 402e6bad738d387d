import { describe, expect, it } from "vitest";
import { computeCrossProducts } from "../../src/linalg/cross-products.ts";
import { computeTargetStatistic } from "../../src/preprocessing/target-statistic.ts";
import { EarlyStopper } from "../../src/validation/early-stopping.ts";
import { splitFoldMoments } from "../../src/validation/fold-moments.ts";
import { ValidationPolicy } from "../../src/validation/policy.ts";
import { selectCandidate } from "../../src/validation/scores.ts";
import { listSplits } from "../../src/validation/splits.ts";

const rowCount = 60;
const times = Float64Array.from({ length: rowCount }, (_, row) => (7 * row) % 30);
const groups = Int32Array.from({ length: rowCount }, (_, row) => row % 12);

function listAllSplits(policy: ValidationPolicy) {
  return [...listSplits(policy.createSplits(), rowCount), policy.createHoldout(0.3), ...policy.createTuningSplits({})];
}

describe("ValidationPolicy", () => {
  it("keeps each group on one side of every split", () => {
    for (const { training, validation } of listAllSplits(new ValidationPolicy({ rowCount, groups }))) {
      const trainingGroups = new Set(training.rowIndices.map((row) => groups[row]));
      expect(validation.rowIndices.some((row) => trainingGroups.has(groups[row]))).toBe(false);
      expect(training.rowIndices.length + validation.rowIndices.length).toBe(rowCount);
    }
  });

  it("trains on exactly the earlier rows in every split by time", () => {
    for (const { training, validation } of listAllSplits(new ValidationPolicy({ rowCount, times }))) {
      const startTime = Math.min(...Array.from(validation.rowIndices, (row) => times[row]));
      expect([...training.rowIndices]).toEqual([...times.keys()].filter((row) => times[row] < startTime));
    }
  });

  it("tunes on the latest rows first", () => {
    const [{ validation }] = new ValidationPolicy({ rowCount, times }).createTuningSplits({ minValidationRowCount: 1 });
    expect(Math.min(...Array.from(validation.rowIndices, (row) => times[row]))).toBe(25);
  });

  it("limits tuning splits to the row budget, and omits single-stratum folds on request", () => {
    const policy = new ValidationPolicy({ rowCount }, { strata: new Int32Array(rowCount).fill(1, 0, 3) });
    const getSizes = (budget) =>
      policy.createTuningSplits(budget).map(({ validation }) => validation.rowIndices.length);
    expect(getSizes({ minValidationRowCount: 13 })).toEqual([12, 12]);
    expect(getSizes({ shouldOmitSingleStratumFolds: true })).toEqual([12, 12, 12]);
    expect(getSizes({ holdout: { minRowCount: rowCount, fraction: 0.1 } })).toEqual([6]);
  });

  it.each([{ groups }, { times }])("has per-fold moments that match the rows of its splits", (structure) => {
    const { folds, createSplit } = new ValidationPolicy({ rowCount, ...structure }).createSplits(3);
    const momentSplits = [...splitFoldMoments(computeCrossProducts([times], { folds }), folds.isTimeOrdered)];
    expect(momentSplits).toHaveLength(3);
    for (const [splitIndex, momentSplit] of momentSplits.entries()) {
      for (const side of ["training", "validation"]) {
        const { rowIndices } = createSplit(splitIndex)[side];
        const mean = rowIndices.reduce((sum, row) => sum + times[row], 0) / rowIndices.length;
        expect(momentSplit[side].means[0]).toBeCloseTo(mean, 12);
      }
    }
  });

  it("cross-fits a target statistic on the earlier rows only", () => {
    const target = Float64Array.of(1, 2, 3, 4, 5, 6);
    const folds = new ValidationPolicy({ rowCount: 6, times: target }).createCrossFittingFolds(2);
    const { encodeRows } = computeTargetStatistic(new Int32Array(6), 1, target, {
      folds,
      smoothing: 0,
      unknownValue: -1,
    });
    expect([...encodeRows(new Float64Array(6))]).toEqual([-1, -1, 1.5, 1.5, 2.5, 2.5]);
  });
});

it("selects the first minimum, or the first candidate within one standard error of it", () => {
  const curve = { mean: Float64Array.of(Number.NaN, 5, 3, 2, 2), standardError: Float64Array.of(0, 9, 0, 1, 9) };
  expect([selectCandidate(curve, "min"), selectCandidate(curve, "1se")]).toEqual([3, 2]);
});

it("stops early after steps that improve by less than the tolerance, and keeps the minimum", () => {
  const stopper = new EarlyStopper({ maxStepsWithoutImprovement: 2, absoluteTolerance: 1 });
  const stopFlags = [10, 9.5, 8.5, 8, 8.2].map((loss) => {
    stopper.recordLoss(loss);
    return stopper.shouldStop;
  });
  expect(stopFlags).toEqual([false, false, false, false, true]);
  expect(stopper.bestStepCount).toBe(4);
});
