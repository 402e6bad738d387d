import { describe, expect, it } from "vitest";
import * as shrinkfit from "../../src/index.ts";
import { expectClose } from "../support/assertions.ts";
import { createGenerator } from "../support/random.ts";
import { createRange, fitClassPriors } from "./support.ts";

describe("stratified groups", () => {
  const groups = createRange(400).map((row) => row >> 2);
  const [x, y] = [groups.map((_, row) => [row]), groups.map((group) => Number(group % 20 === 0))];

  it("puts one of five positive groups in each fold, for every seed", () => {
    const fitCountingPositives = (rows, target) => {
      expect([rows.rows, target.filter(Boolean).length]).toEqual([320, 16]);
      return fitClassPriors(rows, target);
    };
    for (const seed of createRange(20))
      expect(
        shrinkfit.crossValidate(fitCountingPositives, x, y, { groups, folds: 5, metric: "rocAuc", seed }).mean,
      ).toBe(0.5);
  });

  it("puts one of them in a holdout of a fifth", () => {
    for (const seed of createRange(20)) {
      const { testY } = shrinkfit.trainTestSplit(x, y, { groups, testFraction: 0.2, seed });
      expect([testY.length, testY.filter(Boolean).length]).toEqual([80, 4]);
    }
  });
});

describe("time", () => {
  // y has one random level per day, which `day` reveals for the past and not for the future.
  const { normal } = createGenerator(1);
  const dayLevels = createRange(60).map(normal);
  const day = createRange(1200).map((row) => row % 60);
  const y = day.map((value) => dayLevels[value] + 0.5 * normal());
  const x = { day: day.map((value) => `day ${value}`), noise: day.map(normal) };
  const computeVariance = (values: Float64Array) =>
    shrinkfit.meanSquaredError(
      values,
      values.map(() => values.reduce((sum, value) => sum + value) / values.length),
    );

  it.each([
    ["boosting", shrinkfit.fitGbdtRegressor],
    ["a forest", shrinkfit.fitRandomForestRegressor],
    ["a tree", shrinkfit.fitDecisionTreeRegressor],
  ])("keeps %s from fitting what only the same day reveals", (_, fit) => {
    expect(computeVariance(fit(x, y).predict(x))).toBeGreaterThan(0.5);
    expect(computeVariance(fit(x, y, { time: day }).predict(x))).toBeLessThan(0.15);
  });

  it("keeps later labels out of a target encoding", () => {
    const encode = (target) => {
      const input = { level: day.map((_, row) => `level ${row % 7}`) };
      const { values } = shrinkfit.targetEncoder().fitTransform(input, target, { time: day }).transformed.columns[0];
      return values.filter((_, row) => day[row] >= 10 && day[row] <= 40);
    };
    expect(encode(y.map((value, row) => (day[row] >= 40 ? 100 : value)))).toEqual(encode(y));
  });

  it("gives a penalized fit the splits of kFold", () => {
    const folds = shrinkfit.kFold(x, { time: day });
    const [actual, expected] = [{ time: day }, { folds }].map((options) => shrinkfit.fitElasticNet(x, y, options).cv);
    expect(actual.mean[5]).toBeCloseTo(expected.mean[5], 3);
  });

  it("gives the same model as its listed splits, in a pipeline and in subset selection", () => {
    const numericX = { first: x.noise, second: y.map((value) => value + normal()) };
    const folds = shrinkfit.kFold(x, { time: day });
    const weights = day.map((_, row) => Number(row >= 60));
    for (const fit of [
      shrinkfit.pipeline([shrinkfit.standardScaler()], shrinkfit.fitLasso),
      shrinkfit.fitPcr,
      (rows, target, options) => shrinkfit.bestSubsets(rows, target, { ...options, select: "min" }),
    ]) {
      const [actual, expected] = [{ folds }, { time: day }].map((options) => fit(numericX, y, { ...options, weights }));
      expectClose((actual.model ?? actual).cv.mean, (expected.model ?? expected).cv.mean, 1e-3);
    }
  });

  it("scores a forest on the latest rows only", () => {
    expect(shrinkfit.fitRandomForestRegressor(x, y, { time: day }).outOfBag.rows).toBe(240);
  });

  it("reaches the estimator in crossValidate, even where a training set has a single time", () => {
    const time = day.map((value) => value % 3);
    const fitRecordingTimes = (rows, target, given) => {
      expect([...given.time]).toEqual(time.filter((value) => value < rows.rows / 400));
      return shrinkfit.fitGbdtRegressor(rows, target, given);
    };
    expect(shrinkfit.crossValidate(fitRecordingTimes, x, y, { time, folds: 2 }).folds).toBe(2);
  });
});
