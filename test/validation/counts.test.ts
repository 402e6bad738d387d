import { describe, expect, it } from "vitest";
import { createRandom } from "../../src/core/random.ts";
import { plotRateBy, plotRateOverTime } from "../../src/entries/plot.ts";
import * as shrinkfit from "../../src/index.ts";
import { readTrainingRows } from "../../src/model/training-data.ts";
import { divideCellsIntoBatches, sampleHypergeometric } from "../../src/validation/trial-sampling.ts";
import { expectClose, expectShrinkfitError } from "../support/assertions.ts";
import { computeExpectedLogLoss, toOutcomeRows, toTrialRows } from "../support/counted-cells.ts";
import { createRange } from "./support.ts";

const { crossValidate, fitGbdtClassifier, fitLogisticRegression, pipeline, targetEncoder, trainTestSplit } = shrinkfit;
const x = createRange(40).map((ad) => ({ ad: `ad ${ad}` }));
const rates = x.map((_, ad) => (ad % 2 ? 0.1 : 0.02));
const cells = { x, successCounts: rates.map((rate) => 1000 * rate), trialCounts: x.map(() => 1000) };
const { successCounts, trialCounts } = cells;
const outcomes = toOutcomeRows(cells);
const records = x.map((row, ad) => ({ ...row, clicks: successCounts[ad], impressions: 1000 }));
const entropy = rates.reduce((sum, rate) => sum - rate * Math.log(rate) - (1 - rate) * Math.log1p(-rate), 0) / 40;
const sum = (values) => values.reduce((total, value) => total + value, 0);

describe.each(
  Object.entries({
    boosting: fitGbdtClassifier,
    forest: shrinkfit.fitRandomForestClassifier,
    tree: shrinkfit.fitDecisionTreeClassifier,
    sgd: shrinkfit.fitSgdClassifier,
    "elastic net": (rows, y, options) => shrinkfit.fitElasticNet(rows, y, { ...options, family: "binomial" }),
    "target encoder and logistic regression": pipeline([targetEncoder()], fitLogisticRegression),
    "target encoder and boosting": pipeline([targetEncoder()], fitGbdtClassifier),
  }),
)("%s on 40 ads of 1,000 impressions", (_, fit) => {
  it("predicts the click rates from trialCounts, and from one weighted row per outcome", () => {
    expectClose(fit(records, "clicks", { trialCounts: "impressions" }).predictProbability(x), rates, 0.012);
    expectClose(fit(outcomes.x, outcomes.y, { weights: outcomes.weights }).predictProbability(x), rates, 0.012);
  });
});

describe("splits of counted rows", () => {
  it("cross-validates to the entropy of the rates, in either form", () => {
    for (const [rows, y, options] of [
      [x, successCounts, { trialCounts }],
      [outcomes.x, outcomes.y, { weights: outcomes.weights }],
    ])
      expect(crossValidate(fitLogisticRegression, rows, y, options).mean / entropy).toBeCloseTo(1, 1);
  });

  it("keeps cells whole by groups, by fold ids and in listed splits", () => {
    const ids = x.map((_, ad) => ad % 4);
    for (const options of [{ groups: ids, folds: 4 }, { folds: ids }, { folds: shrinkfit.kFold(40, { folds: ids }) }]) {
      const fitRecordingCounts = (rows, y, given) => {
        expect([...given.trialCounts]).toEqual(Array(30).fill(1000));
        return fitLogisticRegression(rows, y, { trialCounts: given.trialCounts, lambda: 1 });
      };
      expect(crossValidate(fitRecordingCounts, x, successCounts, { trialCounts, ...options }).folds).toBe(4);
    }
  });

  it("stops early on a holdout fraction, and on a validation set with trialCounts", () => {
    for (const validation of [0.2, { x: records, y: "clicks" }]) {
      for (const fit of [
        fitGbdtClassifier,
        shrinkfit.fitSgdClassifier,
        pipeline([targetEncoder()], fitGbdtClassifier),
      ]) {
        const model = fit(records, "clicks", { trialCounts: "impressions", validation });
        expect(computeExpectedLogLoss(rates, model.predictProbability(x)) / entropy).toBeLessThan(1.01);
      }
    }
  });

  it("divides each row's trials in trainTestSplit, also in named columns", () => {
    const split = trainTestSplit(x, successCounts, { trialCounts });
    expect(split.trainY.map((count, ad) => count + split.testY[ad])).toEqual(successCounts);
    expect([sum(split.testY), sum(split.testTrialCounts), sum(split.trainTrialCounts)]).toEqual([600, 10_000, 30_000]);
    const options = { trialCounts: "impressions" };
    expect(trainTestSplit(records, "clicks", options).test.map(({ clicks }) => clicks)).toEqual(split.testY);
    const { train } = trainTestSplit(shrinkfit.Table.fromRecords(records), "clicks", options);
    expect([...train.column("impressions")]).toEqual([...split.trainTrialCounts]);
  });

  it("divides a billion trials into a bounded number of batches that conserve the counts", () => {
    const options = { trialCounts: x.map(() => 25e6) };
    const batches = divideCellsIntoBatches(readTrainingRows(x, successCounts, options));
    expect(batches.rowCount).toBeLessThan(10_000);
    expect(sum(batches.counts)).toBe(1e9);
    expect(sum(batches.counts.filter((_, row) => batches.target.column.values[row] === 1))).toBe(sum(successCounts));
  });

  it.each([
    [10, 7, 6],
    [1000, 30, 200],
    [1e9, 1e5, 6e4],
    [1e6, 9e5, 2e5],
  ])("samples the hypergeometric mean and variance for %d items, %d marked and %d drawn", (total, marked, drawn) => {
    const random = createRandom(1);
    const counts = createRange(10_000).map(() => sampleHypergeometric(total, marked, drawn, random));
    const mean = (drawn * marked) / total;
    const variance = (mean * (1 - marked / total) * (total - drawn)) / (total - 1);
    expect(Math.abs(sum(counts) / 10_000 - mean)).toBeLessThan(0.04 * Math.sqrt(variance));
    expect(sum(counts.map((count) => (count - mean) ** 2)) / 10_000 / variance).toBeCloseTo(1, 1);
  });
});

describe("a standalone target encoder", () => {
  it("gives both outcomes of a large cell its smoothed rate", () => {
    const expected = rates.map((rate) => (1000 * rate + 20 * 0.06) / 1020);
    const encode = (rows, y, options) => targetEncoder().fitTransform(rows, y, options).transformed.columns[0].values;
    expectClose(encode(records, "clicks", { trialCounts: "impressions" }), expected, 1e-12);
    expectClose(
      encode(outcomes.x, outcomes.y, { weights: outcomes.weights }),
      expected.flatMap((rate) => [rate, rate]),
      1e-12,
    );
  });

  it("does not leak the outcomes of small cells", () => {
    const random = createRandom(2);
    const ids = createRange(1000).map((id) => ({ id: `id ${id}` }));
    const [y, options] = [
      ids.map(() => Number(random() < 0.5) + Number(random() < 0.5)),
      { trialCounts: ids.map(() => 2) },
    ];
    const { values } = targetEncoder().fitTransform(ids, y, options).transformed.columns[0];
    expect(shrinkfit.rocAuc(y, values, options)).toBeLessThan(0.55);
  });

  it.each(["targetEncoder", "rateLevelEncoder"])("%s rejects its training rows as new rows", (name) => {
    const random = createRandom(3);
    const createIds = (prefix) => createRange(200).map((id) => ({ id: `${prefix}${id}` }));
    const [ids, y] = [createIds("a"), createRange(200).map(() => Number(random() < 0.5))];
    const { fitted } = Reflect.get(shrinkfit, name)().fitTransform(ids, y);
    for (const rows of [ids, ids.toReversed()])
      expectShrinkfitError(() => fitted.transform(rows), "INVALID_INPUT", "transformed");
    expect(fitted.transform(createIds("b")).rows).toBe(200);
    expect(pipeline([Reflect.get(shrinkfit, name)()], fitGbdtClassifier)(ids, y).predict(ids)).toHaveLength(200);
  });
});

describe("summaries of counted rows", () => {
  const scores = [0.2, 0.7, 0.4, 0.7, 0.9];
  const smallCells = { x: scores, successCounts: [1, 3, 0, 2, 0], trialCounts: [5, 4, 2, 2, 0] };
  const trials = toTrialRows(smallCells);
  const toLabels = (values) => values.map((score) => Number(score > 0.5));
  const scoreMetrics = [
    "logLoss",
    "brierScore",
    "rocAuc",
    "averagePrecision",
    "rocCurve",
    "precisionRecallCurve",
    "calibrationCurve",
  ];
  const labelMetrics = ["accuracy", "errorRate", "precision", "recall", "f1", "confusionMatrix"];
  const toRoundedJson = (value) =>
    JSON.stringify(value, (_, item) => (typeof item === "number" ? item.toFixed(12) : item));

  it.each([...scoreMetrics, ...labelMetrics])("%s equals its value on one row per trial", (name) => {
    const toPredictions = scoreMetrics.includes(name) ? (values) => values : toLabels;
    const actual = Reflect.get(shrinkfit, name)(smallCells.successCounts, toPredictions(scores), {
      trialCounts: smallCells.trialCounts,
    });
    expect(toRoundedJson(actual)).toBe(toRoundedJson(Reflect.get(shrinkfit, name)(trials.y, toPredictions(trials.x))));
  });

  it("rejects more successes than trials in a metric", () => {
    expectShrinkfitError(() => shrinkfit.logLoss([1, 3], [0.5, 0.5], { trialCounts: [2, 2] }), "INVALID_INPUT", {
      rowIndex: 1,
    });
  });

  it("draws the rate charts of one row per trial", () => {
    const days = ["2024-01-01", "2024-01-02", "2024-01-03"];
    const dayCells = { x: days, successCounts: [1, 0, 4], trialCounts: [5, 3, 6] };
    const [dayTrials, dayOutcomes] = [toTrialRows(dayCells), toOutcomeRows(dayCells)];
    for (const plot of [plotRateBy, plotRateOverTime]) {
      const drawChart = (day, y, options?) => JSON.stringify(plot({ day, y }, "day", "y", options));
      const expected = drawChart(dayTrials.x, dayTrials.y);
      expect(drawChart(days, dayCells.successCounts, { trialCounts: dayCells.trialCounts })).toBe(expected);
      expect(drawChart(dayOutcomes.x, dayOutcomes.y, { weights: dayOutcomes.weights })).toBe(expected);
    }
  });
});
