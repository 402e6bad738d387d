import { describe, expect, it } from "vitest";
import * as shrinkfit from "../../src/index.ts";
import { readTrainingRows } from "../../src/model/training-data.ts";
import { detectRepeats } from "../../src/validation/repeats.ts";
import { computeExpectedLogLoss, sampleSuccessCounts, toOutcomeRows } from "../support/counted-cells.ts";
import { createGenerator } from "../support/random.ts";
import { createRange } from "./support.ts";

/** Events with P(y) = sigmoid(a − 2), and four columns that are normal or have `levelCount` values. */
function createEvents(rowCount: number, seed: number, levelCount?: number) {
  const { uniform, normal } = createGenerator(seed);
  const drawValue = () => (levelCount ? Math.floor(levelCount * uniform()) - (levelCount >> 1) : normal());
  const x = createRange(rowCount).map(() => createRange(4).map(drawValue));
  const rates = x.map(([a]) => 1 / (1 + Math.exp(2 - (levelCount ? a / 3 : a))));
  return { x, rates, y: rates.map((rate) => Number(uniform() < rate)) };
}

function copyRows({ x, y }, getCopyCount: (row: number) => number) {
  const sourceRows = x.flatMap((_, row) => Array(getCopyCount(row)).fill(row));
  return { x: sourceRows.map((row) => x[row]), y: sourceRows.map((row) => y[row]), sourceRows };
}

const detect = ({ x, y, weights = undefined }) => detectRepeats(readTrainingRows(x, y, { weights }));

describe("copied rows", () => {
  it.each(["fitGbdtClassifier", "fitRandomForestClassifier", "fitDecisionTreeClassifier"])(
    "do not overfit %s",
    (name) => {
      const [events, test] = [createEvents(1000, 1), createEvents(2000, 2)];
      const [expected, actual] = [1, 2].map((copyCount) => {
        const { x, y } = copyRows(events, () => copyCount);
        return computeExpectedLogLoss(test.rates, Reflect.get(shrinkfit, name)(x, y).predictProbability(test.x));
      });
      expect(actual / expected).toBeLessThan(1.02);
    },
  );

  const events = createEvents(1000, 3);
  it.each([
    ["a tenth of the rows twice", copyRows(events, (row) => 1 + Number(row < 100))],
    ["the positive rows 20 times", copyRows(events, (row) => 1 + 19 * events.y[row])],
    ["a tenth of 30,000 rows twice", copyRows(createEvents(30_000, 4), (row) => 1 + Number(row % 10 === 0))],
    ["half of the discrete rows twice", copyRows(createEvents(1000, 5, 10), (row) => 1 + (row % 2))],
    ["all discrete rows 20 times", copyRows(createEvents(1000, 5, 8), () => 20)],
    ["all rows of a log with frequent collisions twice", copyRows(createEvents(2000, 6, 4), () => 2)],
    ["rows of a numeric y twice", copyRows({ x: events.x, y: events.rates }, (row) => 1 + (row % 2))],
  ])("stay together: %s", (_, { x, y, sourceRows }) => {
    for (const input of [x, shrinkfit.SparseMatrix.fromDense(shrinkfit.Matrix.fromRows(x))]) {
      const { unitIds } = detect({ x: input, y });
      expect(
        sourceRows.every((source, row) => source !== sourceRows[row - 1] || unitIds[row] === unitIds[row - 1]),
      ).toBe(true);
    }
  });

  it("stay on one side in crossValidate, also with one fold per row", () => {
    const { x, y } = copyRows(createEvents(40, 7), () => 2);
    const fitRecordingRows = (rows, target) => {
      expect(new Set(rows.column("x0")).size).toBe(rows.rows / 2);
      return shrinkfit.fitRidge(rows, target, { lambda: 1 });
    };
    expect([5, 80].map((folds) => shrinkfit.crossValidate(fitRecordingRows, x, y, { folds }).folds)).toEqual([5, 40]);
  });
});

describe("independent events with equal features", () => {
  const ids = createRange(1000).map((row) => ({ id: `id ${row % 200}` }));
  const log = createEvents(5000, 8, 6);
  const { uniform } = createGenerator(9);
  it.each([
    ["a click log", log],
    ["a large click log", createEvents(40_000, 8, 10)],
    ["an id that determines y", { x: ids, y: ids.map((_, row) => Number((row % 200) % 3 === 0)) }],
    ["down-sampled negatives of weight 10", { ...log, weights: log.y.map((label) => (label ? 1 : 10)) }],
    ["integer survey weights", { ...log, weights: log.y.map(() => Math.ceil(50 * uniform())) }],
  ])("are neither copies nor counts: %s", (_, rows) => {
    const { unitIds, counts } = detect(rows);
    expect([unitIds, counts]).toEqual([undefined, undefined]);
  });
});

describe("one weighted row per outcome", () => {
  function createOutcomeRows(cellCount: number, levelCount: number | undefined, trialCount: number) {
    const { x, rates } = createEvents(cellCount, 10, levelCount);
    const trialCounts = x.map((_, cell) => trialCount + (cell % 3));
    return toOutcomeRows({ x, trialCounts, successCounts: sampleSuccessCounts(rates, trialCounts, 10) });
  }

  it.each([
    ["two cells", createOutcomeRows(2, undefined, 100)],
    ["few trials per cell", createOutcomeRows(1000, undefined, 1)],
    ["cells that sometimes repeat", createOutcomeRows(2000, 8, 3)],
    ["cells that often repeat", createOutcomeRows(1000, 2, 50)],
    ["15,000 cells", createOutcomeRows(15_000, undefined, 10)],
  ])("has its weights read as counts: %s", (_, rows) => {
    expect([...detect(rows).counts]).toEqual(rows.weights);
  });

  it("keeps each cell together if the weights are fractions", () => {
    const { x, y, weights } = createOutcomeRows(20, undefined, 500);
    const { unitIds } = detect({ x, y, weights: weights.map((weight) => weight / 7) });
    expect([...unitIds]).toEqual(createRange(40).map((row) => row >> 1));
  });
});
