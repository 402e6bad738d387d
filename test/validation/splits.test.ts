import * as fc from "fast-check";
import { expect, it } from "vitest";
import { kFold, Matrix, SparseMatrix, trainTestSplit } from "../../src/index.ts";
import { expectShrinkfitError } from "../support/assertions.ts";
import { createRange } from "./support.ts";

const concatSorted = (...arrays) => arrays.flatMap((array) => [...array]).sort((first, second) => first - second);
const labels = fc.array(fc.nat(5), { minLength: 30, maxLength: 90 });

it("tests each row once, in folds of near-equal size", async () => {
  const property = fc.property(
    fc.integer({ min: 5, max: 60 }),
    fc.integer({ min: 2, max: 5 }),
    (rowCount, foldCount) => {
      const splits = kFold(rowCount, { folds: foldCount });
      expect(concatSorted(...splits.map(({ test }) => test))).toEqual(createRange(rowCount));
      for (const { train, test } of splits) {
        expect(concatSorted(train, test)).toEqual(createRange(rowCount));
        expect(Math.abs(test.length - rowCount / foldCount)).toBeLessThan(1);
      }
    },
  );
  await fc.assert(property);
  expect(kFold(50, { seed: 1 })).not.toEqual(kFold(50));
  expect(kFold(50)).toEqual(kFold(50));
});

it("allocates each stratum proportionally", async () => {
  const property = fc.property(labels, (y) => {
    const testSets = [...kFold({ y }, { folds: 3, stratify: "y" }).map(({ test }) => test)];
    const { testRows } = trainTestSplit({ y }, "y", { testFraction: 1 / 3 });
    for (const label of new Set(y)) {
      const countLabelRows = (rowIndices) => rowIndices.filter((row) => y[row] === label).length;
      const expectedCount = countLabelRows(createRange(y.length)) / 3;
      for (const test of testSets) expect(Math.abs(countLabelRows(test) - expectedCount)).toBeLessThan(1);
      expect(Math.abs(countLabelRows(testRows) - expectedCount)).toBeLessThan(1.34);
    }
  });
  await fc.assert(property);
});

it("keeps a singleton class in the training set", () => {
  const y = createRange(20).map((row) => (row === 7 ? "rare" : "common"));
  for (const seed of createRange(20))
    expect(trainTestSplit({ y }, y, { seed, testFraction: 0.5 }).trainY).toContain("rare");
});

it("never splits a group between train and test", async () => {
  const property = fc.property(labels, fc.double({ min: 0.01, max: 0.99, noNaN: true }), (groups, testFraction) => {
    fc.pre(new Set(groups).size >= 3);
    const { trainRows, testRows } = trainTestSplit({ groups }, { groups: "groups", testFraction });
    for (const { train, test } of [
      ...kFold(groups.length, { folds: 3, groups }),
      { train: trainRows, test: testRows },
    ]) {
      const trainGroups = new Set(Array.from(train, (row) => groups[row]));
      expect(test.some((row) => trainGroups.has(groups[row]))).toBe(false);
      expect(Math.min(train.length, test.length)).toBeGreaterThan(0);
    }
  });
  await fc.assert(property);
});

it("tests only rows later than all training rows, and never splits tied times", async () => {
  const property = fc.property(labels, (time) => {
    fc.pre(new Set(time).size >= 4);
    for (const { train, test } of kFold(time.length, { folds: 3, time })) {
      const start = Math.min(...Array.from(test, (row) => time[row]));
      expect([...train]).toEqual(createRange(time.length).filter((row) => time[row] < start));
      expect(Math.min(train.length, test.length)).toBeGreaterThan(0);
    }
  });
  await fc.assert(property);
  // As scikit-learn's TimeSeriesSplit(3) on eight rows.
  expect(kFold(8, { folds: 3, time: true }).map(({ test }) => [...test])).toEqual([
    [2, 3],
    [4, 5],
    [6, 7],
  ]);
  const day = ["2024-01-01T23:00-05:00", "2024-01-02T01:00Z"];
  expect([...trainTestSplit({ day }, { time: "day" }).testRows]).toEqual([0]);
  expectShrinkfitError(() => kFold({ day: ["1/2/2024", "12/1/2023"] }, { time: "day" }), "INVALID_INPUT", {
    rowIndex: 0,
    mentions: "time",
  });
});

it("preserves the input type of arrays and matrices, aligned with their targets", () => {
  const rows = createRange(8).map((row) => [row, -row - 1]);
  const y = createRange(8);
  const arraySplit = trainTestSplit(rows, y);
  expect(arraySplit.test).toEqual(arraySplit.testY.map((row) => rows[row]));
  expect(arraySplit.train).toHaveLength(6);
  const matrix = Matrix.fromRows(rows);
  expect(trainTestSplit(matrix, y).test.toRows()).toEqual(arraySplit.test);
  expect(trainTestSplit(SparseMatrix.fromDense(matrix), y).test.toDense().toRows()).toEqual(arraySplit.test);
  const namedSplit = trainTestSplit({ y }, "y");
  expect([namedSplit.testY, [...namedSplit.test.column("y")]]).toEqual(["y", arraySplit.testY]);
});

it("rejects conflicting options and too few rows", () => {
  expectShrinkfitError(() => kFold(9, { time: true, seed: 1 }), "INVALID_OPTION", "seed");
  expectShrinkfitError(() => kFold(2, { time: [0, 1], stratify: [0, 1] }), "INVALID_OPTION", "stratify");
  expectShrinkfitError(() => kFold(1e5, { folds: 1e5 }), "TOO_LARGE", "2684");
  expectShrinkfitError(() => kFold(1e5, { folds: 9e4, time: true }), "TOO_LARGE", "2684");
  expectShrinkfitError(() => trainTestSplit([[1]]), "TOO_FEW_ROWS", "2 rows");
  expectShrinkfitError(() => kFold(3, { time: [1, 1, 2], folds: 2 }), "TOO_FEW_ROWS", "3 distinct times");
  expectShrinkfitError(() => trainTestSplit([[1], [2]], { test_size: 0.2 }), "UNKNOWN_OPTION", "testFraction");
});
