// What a row means: counted trials, copies, order in time and identifiers.
import { expect, it } from "vitest";
import { createSampleData, predictOutputs, type TargetKind } from "../../src/contract/sample-data.ts";
import { logLoss, meanSquaredError, ShrinkfitError } from "../../src/index.ts";
import { expectClose, expectShrinkfitError } from "../support/assertions.ts";
import { computeExpectedLogLoss, sampleSuccessCounts, toOutcomeRows, toTrialRows } from "../support/counted-cells.ts";

type Fit = (x, y, options?) => { predict; predictDistribution?; predictProbability? };

function createCells() {
  const { x } = createSampleData("numbers", 11, 40);
  const rates = x.map((row) => 1 / (1 + Math.exp(1 - row[0] + 0.5 * row[3])));
  const trialCounts = x.map((_, cell) => 60 + 20 * (cell % 5));
  return { x, rates, trialCounts, successCounts: sampleSuccessCounts(rates, trialCounts, 11) };
}

function computeLoss(model, x, y): number {
  return model.predictDistribution ? logLoss(y, model.predictDistribution(x)) : meanSquaredError(y, model.predict(x));
}

/** The result of `action`, or the ShrinkfitError that it throws. */
function catchShrinkfitError<Result>(action: () => Result): Result | ShrinkfitError {
  try {
    return action();
  } catch (error) {
    if (error instanceof ShrinkfitError) return error;
    throw error;
  }
}

/** Defines the tests for one estimator. `convex` has its exact fit, if there is one. */
export function defineRowTests(fit: Fit, target: TargetKind, convex?: { fit: Fit; tolerance: number }): void {
  if (target === "two classes") {
    it("has the held-out loss of one row per trial, from trialCounts and from weighted outcomes", () => {
      const cells = createCells();
      const { x, rates, successCounts, trialCounts } = cells;
      const [trials, outcomes] = [toTrialRows(cells), toOutcomeRows(cells)];
      const fitAllForms = (fitForm: Fit) => [
        fitForm(trials.x, trials.y),
        fitForm(x, successCounts, { trialCounts }),
        fitForm(outcomes.x, outcomes.y, { weights: outcomes.weights }),
      ];
      const [expected, ...losses] = fitAllForms(fit).map((model) =>
        computeExpectedLogLoss(rates, model.predictProbability(x)),
      );
      for (const loss of losses) expect(Math.abs(loss / expected - 1)).toBeLessThan(0.01);
      if (!convex) return;
      const [expectedOutputs, ...outputs] = fitAllForms(convex.fit).map((model) => predictOutputs(model, x));
      for (const output of outputs) expectClose(output, expectedOutputs, convex.tolerance);
    });

    it("rejects rates as labels, and more successes than trials", () => {
      const { x, trialCounts } = createCells();
      const rates = x.map((_, row) => (1 + (row % 3)) / 10);
      expectShrinkfitError(() => fit(x, rates, { weights: trialCounts }), "INVALID_INPUT", "trialCounts");
      expectShrinkfitError(() => fit(x, trialCounts.with(0, 61), { trialCounts }), "INVALID_INPUT", {
        rowIndex: 0,
        mentions: "trialCounts",
      });
    });
  } else if (target !== "three classes") {
    it("predicts rates from trialCounts, or rejects the input", () => {
      const { x, successCounts, trialCounts } = createCells();
      const result = catchShrinkfitError(() => fit(x, successCounts, { trialCounts }));
      if (result instanceof ShrinkfitError) expect(result.code).toMatch(/^INVALID_(OPTION|INPUT)$/);
      else expect(Math.max(...result.predict(x))).toBeLessThan(1.5);
    });
  }

  it("loses at most 5% of held-out loss if half or all of the rows are copied", () => {
    const [{ x, y }, test] = [createSampleData(target, 12, 600), createSampleData(target, 13, 2000)];
    const [expected, ...losses] = [0, 300, 600].map((copyCount) =>
      computeLoss(fit([...x, ...x.slice(0, copyCount)], [...y, ...y.slice(0, copyCount)]), test.x, test.y),
    );
    for (const loss of losses) expect(loss / expected).toBeLessThan(1.05);
  });

  it("depends on time only through the order that it gives", () => {
    const { x, y } = createSampleData(target, 14);
    const time = x.map((_, row) => new Date(2020, 0, 1 + row));
    expect(predictOutputs(fit(x, y, { time }), x)).toEqual(predictOutputs(fit(x, y, { time: true }), x));
    expectShrinkfitError(() => fit(x, y, { time: time.with(5, null) }), "MISSING_VALUE", {
      rowIndex: 5,
      mentions: "time",
    });
  });

  it("handles an id column, or rejects it by name", () => {
    const toRecords = (x, prefix) => x.map(([a, b, c, d], row) => ({ a, b, c, d, id: `${prefix}${row}` }));
    const [{ x, y }, test] = [createSampleData(target, 15, 200), createSampleData(target, 13, 1000)];
    const result = catchShrinkfitError(() =>
      computeLoss(fit(toRecords(x, "train"), y), toRecords(test.x, "test"), test.y),
    );
    if (result instanceof ShrinkfitError) expect(result.columnName).toBe("id");
    else expect(result / computeLoss(fit(x, y), test.x, test.y)).toBeLessThan(1.25);
  });
}
