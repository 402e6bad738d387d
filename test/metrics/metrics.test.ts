import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import * as metrics from "../../src/entries/metrics.ts";
import { Matrix } from "../../src/linalg/matrix.ts";
import { sortScoresByGroup } from "../../src/metrics/bucket-sort.ts";
import { expectClose, expectShrinkfitError } from "../support/assertions.ts";
import { createGenerator } from "../support/random.ts";
import { cases, data } from "./fixtures/scikit-learn.json";

const { accuracy, brierScore, confusionMatrix, logLoss, precision, recall, rocAuc, rocCurve, rSquared } = metrics;
const toMetricArgument = (values) => (Array.isArray(values[0]) ? Matrix.fromRows(values) : values);
const flattenNumbers = (result) =>
  typeof result === "number" ? [result] : Object.values(result).flatMap((value) => flattenNumbers(value));

describe.each(cases)("$name of $predicted with $options", ({ name, truth, predicted, options, expected }) => {
  const { weighted, ...metricOptions } = options;
  const computeMetric = (rowIndices, weights?) => {
    const selectRows = (values) => rowIndices.map((row) => values[row]);
    return Reflect.get(metrics, name)(selectRows(data[truth]), toMetricArgument(selectRows(data[predicted])), {
      ...metricOptions,
      weights,
    });
  };
  const allRowIndices = [...data.binary.keys()];

  it("agrees with scikit-learn", () => {
    const result = computeMetric(allRowIndices, weighted ? data.weights : undefined);
    if (typeof expected === "number") expectClose([result], [expected], 1e-13);
    else for (const key in expected) expectClose(flattenNumbers(result[key]), flattenNumbers(expected[key]), 1e-13);
  });

  if (weighted) return;
  it("treats integer weights as repeated rows, in any order", () => {
    const weights = allRowIndices.map((row) => (row * 7) % 4);
    const repeatedRowIndices = allRowIndices.flatMap((row) => Array(weights[row]).fill(row)).reverse();
    expectClose(
      flattenNumbers(computeMetric(allRowIndices, weights)),
      flattenNumbers(computeMetric(repeatedRowIndices)),
      1e-13,
    );
  });
});

describe("sortScoresByGroup", () => {
  it("sorts any finite doubles and permutes their weights", () => {
    const { uniform, normal } = createGenerator(1);
    const samplers = [
      normal,
      () => (2 * uniform() - 1) * Number.MAX_VALUE,
      () => Math.round(100 * normal()) * Number.MIN_VALUE,
      () => Math.round(4 * normal()),
      () => Math.sign(normal()) * 10 ** (600 * uniform() - 300),
      () => 1 + Math.floor(uniform() * 5000) * Number.EPSILON,
      () => -1 - uniform() * 1e-7,
      () => 2 ** -Math.floor(uniform() * 60) + 1,
    ];
    for (const sampleValue of samplers) {
      for (const length of [1, 2, 17, 120, 1000, 30_000]) {
        const values = Float64Array.from({ length }, () => sampleValue() + 0);
        const groupIds = new Uint16Array(length).map((_, row) => row % 3);
        const sortedGroups = sortScoresByGroup({ scores: values, weights: values.map((value) => value / 2) }, groupIds);
        for (const [groupId, { scores, weights }] of sortedGroups.entries()) {
          expectClose(scores, values.filter((_, row) => row % 3 === groupId).sort(), 0);
          expect(weights.every((weight, index) => weight === scores[index] / 2)).toBe(true);
        }
      }
    }
  });
});

describe("rocAuc", () => {
  it("counts a tie as half, in every row order", async () => {
    const permutations = fc.shuffledSubarray([0, 1, 2, 3], { minLength: 4 });
    const selectRows = (values, order) => order.map((row) => values[row]);
    await fc.assert(
      fc.property(
        permutations,
        (order) => rocAuc(selectRows([1, 0, 1, 0], order), selectRows([0.3, 0.3, 0.8, 0.1], order)) === 0.875,
      ),
    );
  });

  it("equals the fraction of concordant pairs", async () => {
    const score = fc.oneof(fc.double({ noNaN: true, noDefaultInfinity: true }), fc.constantFrom(0, -0, 1));
    await fc.assert(
      fc.property(fc.array(score, { minLength: 2, maxLength: 300, size: "max" }), (scores) => {
        const truth = scores.map((_, row) => row % 3 === 0);
        const [positives, negatives] = [true, false].map((label) => scores.filter((_, row) => truth[row] === label));
        const pairs = positives.flatMap((positiveScore) =>
          negatives.map((negativeScore) =>
            positiveScore === negativeScore ? 0.5 : Number(positiveScore > negativeScore),
          ),
        );
        expect(rocAuc(truth, scores)).toBeCloseTo(pairs.reduce((sum, pair) => sum + pair) / pairs.length, 12);
      }),
    );
  });

  it("throws when truth has one class", () => {
    for (const truth of [
      [1, 1],
      [0, 0],
      ["a", "a"],
    ]) {
      expectShrinkfitError(() => rocAuc(truth, [0.2, 0.4]), "INVALID_INPUT", "truth");
    }
    expectShrinkfitError(() => rocAuc([0, 1], [0.2, 0.4], { weights: [0, 1] }), "INVALID_INPUT", "truth");
  });

  it("handles a million rows", () => {
    const scores = new Float64Array(1_000_000).map((_, row) => (row * 7919) % 1_000_000);
    expect(
      rocAuc(
        Array.from(scores, (score) => score >= 400_000),
        scores,
      ),
    ).toBe(1);
  });
});

describe("classes", () => {
  it("uses options.positive, or the second sorted label, as the positive class", () => {
    expect(rocAuc(["yes", "no", "no"], [3, 2, 1])).toBe(1);
    expect(rocAuc([10, 9, 9], [3, 2, 1])).toBe(1);
    expect(rocAuc(["yes", "no", "maybe"], [3, 2, 1], { positive: "no" })).toBe(0.5);
    expect([...rocCurve([true, false], [3, 2]).thresholds]).toEqual([Infinity, 3, 2]);
    expectShrinkfitError(() => rocAuc(["a", "b", "c"], [3, 2, 1]), "INVALID_INPUT", "{ positive }");
    expectShrinkfitError(() => rocAuc([0, 1], [3, 2], { positive: "1" }), "INVALID_INPUT", '"1"');
  });

  it("scores a single-class batch when the positive class is unambiguous, and throws otherwise", () => {
    expect(logLoss([0, 0], [0.25, 0.25])).toBeCloseTo(-Math.log(0.75), 15);
    expect(logLoss([true], [0.25])).toBeCloseTo(-Math.log(0.25), 15);
    expect(brierScore(["no"], [0.25], { positive: "yes" })).toBe(0.0625);
    expect(brierScore(["yes"], [0.25], { classes: ["no", "yes"] })).toBe(0.5625);
    expectShrinkfitError(() => logLoss(["no"], [0.25]), "INVALID_INPUT", "{ positive }");
  });

  it("reads a distribution's columns in the order of classes", () => {
    const distribution = Matrix.fromRows([[0.5, 0.25, 0.25]]);
    expect(logLoss(["c"], distribution, { classes: ["c", "a", "b"] })).toBe(Math.LN2);
    expectShrinkfitError(() => logLoss([1], distribution), "SHAPE_MISMATCH", "model.classes");
    expectShrinkfitError(() => logLoss(["d"], distribution, { classes: ["c", "a", "b"] }), "INVALID_INPUT", '"d"');
  });

  it("ignores the label of a row of weight 0", () => {
    const weights = [0, 1, 1];
    expect(rocAuc([7, 0, 1], [0.9, 0.1, 0.5], { weights })).toBe(1);
    expect(confusionMatrix([7, 0, 1], [8, 0, 0], { weights }).counts).toEqual([
      [1, 0],
      [1, 0],
    ]);
  });
});

describe("edge cases", () => {
  it("clips probabilities of 0 and 1", () => expect(logLoss([1, 0], [0, 1])).toBeCloseTo(52 * Math.LN2, 12));

  it("returns 0 for a zero denominator", () => expect([precision([1, 0], [0, 0]), recall([0], [0])]).toEqual([0, 0]));

  it("keeps R² exact on a large mean, and throws for constant truth", () => {
    expect(rSquared([1.7e12, 1.7e12 + 1, 1.7e12 + 2], [1.7e12, 1.7e12 + 1, 1.7e12 + 3])).toBeCloseTo(0.5, 14);
    expectShrinkfitError(() => rSquared(Array(10).fill(0.1), Array(10).fill(1)), "INVALID_INPUT", "constant");
  });

  it("throws for invalid input, naming the argument and row", () => {
    expectShrinkfitError(() => logLoss([0, 1], [0.1, 1.2]), "INVALID_INPUT", { rowIndex: 1, mentions: "1.2" });
    expectShrinkfitError(
      () =>
        logLoss(
          [0, 1],
          Matrix.fromRows([
            [1, 0],
            [1, 1],
          ]),
        ),
      "INVALID_INPUT",
      { rowIndex: 1, mentions: "predicted" },
    );
    expectShrinkfitError(() => rocAuc([null, 1], [1, 2]), "MISSING_VALUE", { rowIndex: 0, mentions: "truth" });
    expectShrinkfitError(() => rocAuc([0, "1"], [1, 2]), "INVALID_INPUT", { rowIndex: 1, mentions: "truth" });
    expectShrinkfitError(() => rocAuc([0, 1], [1, Number.NaN]), "MISSING_VALUE", {
      rowIndex: 1,
      mentions: "predicted",
    });
    expectShrinkfitError(() => rocAuc([0, 1], [1]), "SHAPE_MISMATCH", "1 values");
    expectShrinkfitError(() => rocAuc([], []), "INVALID_INPUT", "truth");
    expectShrinkfitError(() => rocAuc([0, 1], [1, 2], { weights: [1, -1] }), "INVALID_INPUT", {
      rowIndex: 1,
      mentions: "weights",
    });
    expectShrinkfitError(() => rocAuc([0, 1], [1, 2], { sample_weight: [] }), "UNKNOWN_OPTION", '"weights"');
    expectShrinkfitError(() => rSquared(["1", "2"], [1, 2]), "INVALID_INPUT", { rowIndex: 0, mentions: "truth" });
    expectShrinkfitError(() => accuracy([0, 1], [0.2, 0.9]), "INVALID_INPUT", "0.2");
    expectShrinkfitError(() => accuracy([0, 1], [false, true]), "INVALID_INPUT", "false");
  });

  it("formats results as tables", () => {
    expect(String(confusionMatrix(["a", "b"], ["a", "a"]))).toMatch(/b +1 +0/);
    expect(String(rocCurve([0, 1], [1, 2]))).toContain("area 1");
  });
});
