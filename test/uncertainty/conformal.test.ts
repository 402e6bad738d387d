import { describe, expect, it } from "vitest";
import {
  type ConformalRegressor,
  createConformalEstimator,
  fitLinearRegression,
  fitLogisticRegression,
  loadModel,
  Table,
} from "../../src/index.ts";
import { expectClose, expectShrinkfitError } from "../support/assertions.ts";
import { createGenerator } from "../support/random.ts";

/** The noise grows tenfold with `b`, which has no effect on the mean. */
function simulateRows(rowCount: number, seed: number) {
  const { uniform, normal } = createGenerator(seed);
  return Array.from({ length: rowCount }, (_, id) => {
    const [a, b] = [normal(), uniform()];
    return { id, a, b, y: 2 * a + (0.2 + 1.8 * b) * normal() };
  });
}

const computeFraction = (flags: boolean[]) => flags.filter(Boolean).length / flags.length;
const fitConformal = createConformalEstimator(fitLinearRegression);

describe("createConformalEstimator", () => {
  it.each([{}, { time: true as const }])("covers 90% overall and in the noisiest third with %o", (options) => {
    const model = fitConformal(simulateRows(3000, 1), "y ~ . - id", options);
    const rows = simulateRows(6000, 2);
    const x = rows.map(({ a, b }) => ({ a, b }));
    const intervals = model.predictInterval(x, { level: 0.9 });
    const isCovered = rows.map(({ y }, row) => intervals.lower[row] <= y && y <= intervals.upper[row]);
    expectClose([computeFraction(isCovered)], [0.9], 0.02);
    expect(computeFraction(isCovered.filter((_, row) => rows[row].b > 2 / 3))).toBeGreaterThan(0.85);
    expect(computeFraction(isCovered.filter((_, row) => rows[row].b < 1 / 3))).toBeLessThan(0.95);
    expect(loadModel<ConformalRegressor>(JSON.stringify(model)).predictInterval(x, { level: 0.9 })).toEqual(intervals);
  });

  it("uses the absolute error of rank ceil((n + 1) level), and infinite bounds beyond rank n", () => {
    const fitZero = () => ({
      featureNames: [],
      warnings: [],
      predict: (x) => new Float64Array(x.rows),
      toJSON: () => ({ kind: "zero", version: 1 }),
    });
    const y = Array.from({ length: 19 }, (_, row) => (row + 1) * (-1) ** row);
    const model = createConformalEstimator(fitZero)({ a: y }, y);
    const x = Table.fromRecords([{ a: 0 }]);
    const bounds = [0.5, 0.9, 0.91, 0.95, 0.96].map((level) => model.predictInterval(x, { level }).upper[0]);
    expect(bounds).toEqual([10, 18, 19, 19, Infinity]);
  });

  it.each(["groups", "time"])("separates training and held-out rows by %s", (option) => {
    const rows = simulateRows(60, 3).map((row) => ({ ...row, id: Math.floor(row.id / 5) }));
    let foldCount = 0;
    const fitChecked = (x, y) => {
      const trainingIds = [...x.numbers("id")];
      const model = fitLinearRegression(x, y);
      const predict = (heldOut) => {
        foldCount++;
        for (const id of heldOut.numbers("id"))
          expect(option === "time" ? id > Math.max(...trainingIds) : !trainingIds.includes(id)).toBe(true);
        return model.predict(heldOut);
      };
      return { featureNames: model.featureNames, warnings: [], toJSON: () => model.toJSON(), predict };
    };
    createConformalEstimator(fitChecked)(Table.fromRecords(rows), "y", { [option]: rows.map(({ id }) => id) });
    expect(foldCount).toBe(5);
  });

  it("gives class sets that cover 90%", () => {
    const [training, test] = [simulateRows(2000, 4), simulateRows(4000, 5)];
    const getLabel = ({ y }) => (y < -1 ? "low" : y < 1 ? "middle" : "high");
    const model = createConformalEstimator(fitLogisticRegression)(
      training.map(({ a }) => ({ a })),
      training.map(getLabel),
    );
    const sets = model.predictSet(test, { level: 0.9 });
    expectClose([computeFraction(test.map((row, index) => sets[index].includes(getLabel(row))))], [0.9], 0.02);
    expect(sets.map(([label]) => label)).toEqual(model.predict(test));
  });

  it("rejects an invalid level, censored times and a fitted model", () => {
    const rows = simulateRows(30, 6);
    const model = fitConformal(rows, "y");
    expectShrinkfitError(() => model.predictInterval(rows, { level: 90 }), "INVALID_OPTION");
    expectShrinkfitError(() => fitConformal(rows, "y", { event: "id" }), "INVALID_OPTION");
    expectShrinkfitError(() => createConformalEstimator(model as never), "INVALID_INPUT");
  });
});
