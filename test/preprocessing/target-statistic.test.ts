import { describe, expect, it } from "vitest";
import { computeTargetStatistic } from "../../src/preprocessing/target-statistic.ts";
import { expectClose } from "../support/assertions.ts";
import { createGenerator } from "../support/random.ts";

const { uniform, normal } = createGenerator(1);
const rowCount = 200;
const codes = Int32Array.from({ length: rowCount }, () => Math.floor(uniform() ** 2 * 41) - 1);
const target = Float64Array.from(codes, (code) => (code % 3) + normal());
const weights = Float64Array.from(codes, () => 0.5 + uniform());
const folds = { count: 4, ids: codes.map((_, row) => row % 5) };
const includedRows = [...codes.keys()].filter((row) => folds.ids[row] < 4);
const computeWeightedSum = (rowIndices, getTerm) =>
  rowIndices.reduce((sum, row) => sum + weights[row] * getTerm(row), 0);

function computeReferenceMean(level, trainingRows) {
  const prior = computeWeightedSum(trainingRows, (row) => target[row]) / computeWeightedSum(trainingRows, () => 1);
  const levelRows = trainingRows.filter((row) => level >= 0 && codes[row] === level);
  const priorWeight = (3 * computeWeightedSum(includedRows, () => 1)) / includedRows.length;
  return (
    (computeWeightedSum(levelRows, (row) => target[row]) + priorWeight * prior) /
    (computeWeightedSum(levelRows, () => 1) + priorWeight)
  );
}

const encodeTrainingRows = (y, options?) =>
  computeTargetStatistic(codes, 42, y, { folds, smoothing: 3, weights, ...options }).encodeRows(
    new Float64Array(rowCount),
  );

describe("computeTargetStatistic", () => {
  it("equals the definition, for new rows and for training rows", () => {
    const { levelMeans, prior } = computeTargetStatistic(codes, 42, target, { folds, smoothing: 3, weights });
    expectClose(
      [prior, ...levelMeans],
      Array.from({ length: 43 }, (_, index) => computeReferenceMean(index - 1, includedRows)),
      1e-12,
    );
    const getOutOfFoldRows = (row) => includedRows.filter((otherRow) => folds.ids[otherRow] !== folds.ids[row]);
    expectClose(
      encodeTrainingRows(target),
      Array.from(codes, (code, row) => computeReferenceMean(code, getOutOfFoldRows(row))),
      1e-12,
    );
  });

  it("computes an encoding that is bitwise independent of the row's own label", () => {
    const baselineEncoding = encodeTrainingRows(target);
    for (let row = 0; row < 20; row++) {
      expect(encodeTrainingRows(target.map((value, index) => (index === row ? 1e15 : value)))[row]).toBe(
        baselineEncoding[row],
      );
    }
  });

  it("uses unknownValue for missing values and levels without out-of-fold rows", () => {
    const isKnown = (code, row) =>
      code >= 0 && includedRows.some((otherRow) => codes[otherRow] === code && folds.ids[otherRow] !== folds.ids[row]);
    expect(Array.from(encodeTrainingRows(target, { unknownValue: Number.NaN }), Number.isFinite)).toEqual(
      Array.from(codes, isKnown),
    );
  });
});
