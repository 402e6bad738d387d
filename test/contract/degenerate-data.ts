// Degenerate training sets, each with one expected outcome per estimator: a result or an error code.
import { expect, it } from "vitest";
import { createSampleData, predictOutputs, type TargetKind } from "../../src/contract/sample-data.ts";
import type { ErrorCode } from "../../src/index.ts";
import { expectClose, expectShrinkfitError } from "../support/assertions.ts";

/**
 * - "mean": every prediction is the mean of y, or the class frequencies.
 * - "constant": every row has the same finite prediction.
 * - "varies": the predictions are finite and not all equal.
 * - "interpolates": every prediction equals the row's target.
 * - "beats mean": the training squared error is below that of "mean".
 * - "beats uniform": the training squared error is below that of equal class probabilities.
 */
type Result = "mean" | "constant" | "varies" | "interpolates" | "beats mean" | "beats uniform";

type CaseName = "oneRow" | "twoRows" | "oneColumn" | "moreColumnsThanRows" | "constantColumns" | "constantTarget";

/** The outcomes in which an estimator differs from {@link getDefaultOutcomes}. */
export type DegenerateOutcomes = Partial<Record<CaseName, Result | ErrorCode>>;

function getDefaultOutcomes(isClassifier: boolean): Required<DegenerateOutcomes> {
  const singleValueOutcome = isClassifier ? "INVALID_INPUT" : "interpolates";
  return {
    oneRow: singleValueOutcome,
    twoRows: "beats mean",
    oneColumn: "beats mean",
    moreColumnsThanRows: "beats mean",
    constantColumns: "mean",
    constantTarget: singleValueOutcome,
  };
}

function createCases(target: TargetKind): Record<CaseName, [number[][], number[]]> {
  const { x, y } = createSampleData(target, 2, 12, 30);
  return {
    oneRow: [x.slice(0, 1), y.slice(0, 1)],
    twoRows: [x.slice(0, 2), y.slice(0, 2)],
    oneColumn: [x.map((row) => [row[0]]), y],
    moreColumnsThanRows: [x, y],
    constantColumns: [x.map(() => [0.1, 0]), y],
    constantTarget: [x, y.map(() => 1)],
  };
}

const computeSum = (values: number[]) => values.reduce((sum, value) => sum + value, 0);

function expectResult(result: Result, outputs: Float64Array, targetColumns: number[][]): void {
  const rowCount = targetColumns[0].length;
  const targets = targetColumns.flat();
  const means = targetColumns.flatMap((column) => Array(rowCount).fill(computeSum(column) / rowCount));
  const computeSquaredError = (values) => computeSum(targets.map((target, index) => (target - values[index]) ** 2));
  expect(outputs.every(Number.isFinite)).toBe(true);
  if (result === "mean") expectClose(outputs, means, 1e-6);
  else if (result === "interpolates") expectClose(outputs, targets, 1e-6);
  else if (result === "varies") expect(new Set(outputs).size).toBeGreaterThan(1);
  else if (result === "constant")
    expect(outputs).toEqual(outputs.map((_, index) => outputs[index - (index % rowCount)]));
  else {
    const baseline = result === "beats mean" ? means : means.map(() => 1 / targetColumns.length);
    expect(computeSquaredError(outputs) / computeSquaredError(baseline)).toBeLessThan(1 - 1e-4);
  }
}

/** Registers one test per degenerate training set. */
export function testDegenerateData(fit: (x, y) => unknown, target: TargetKind, overrides?: DegenerateOutcomes): void {
  const isClassifier = target.endsWith("classes");
  const outcomes = { ...getDefaultOutcomes(isClassifier), ...overrides };
  for (const [caseName, [x, y]] of Object.entries(createCases(target))) {
    const outcome = outcomes[caseName];
    it(`on ${caseName}: ${outcome}`, () => {
      const isErrorCode = outcome === outcome.toUpperCase();
      if (isErrorCode) return expectShrinkfitError(() => fit(x, y), outcome);
      const targetColumns = isClassifier
        ? [...new Set(y)].sort().map((label) => y.map((value) => Number(value === label)))
        : [y];
      expectResult(outcome, predictOutputs(fit(x, y), x), targetColumns);
    });
  }
}
