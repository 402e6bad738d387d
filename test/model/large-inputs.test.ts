// The results of inputs that are costly for a naive implementation. .ci/checks/limits.ts bounds their time and memory.
import { expect, it } from "vitest";
import * as shrinkfit from "../../src/index.ts";
import { runFit } from "../../src/runtime/fit-runner.ts";
import { expectShrinkfitError } from "../support/assertions.ts";

const createRange = (length) => Array.from({ length }, (_, index) => index);
const rows = createRange(2000);

it.each(["fitLinearRegression", "fitLogisticRegression", "fitGlm", "fitPcr", "larsPath", "bestSubsets", "boxCox"])(
  "%s rejects an id column by name",
  (name) => {
    const x = { reach: rows, user: rows.map((row) => `user ${row}`) };
    expectShrinkfitError(
      () =>
        Reflect.get(shrinkfit, name)(
          x,
          rows.map((row) => 1 + (row % 2)),
        ),
      "TOO_LARGE",
      {
        columnName: "user",
        mentions: "identifiers",
      },
    );
  },
);

it("accepts a text column with two rows per level", () => {
  const subjects = createRange(200).map((row) => `subject ${row >> 1}`);
  const isTreated = subjects.map((_, row) => row % 2);
  const y = isTreated.map((value, row) => 3 * value + Math.sin(row >> 1));
  expect(shrinkfit.fitLinearRegression({ isTreated, subjects }, y).coefficients[0]).toBeCloseTo(3, 9);
});

it("names and predicts from the columns of a very wide unnamed sparse matrix", () => {
  const columnCount = 2 ** 19;
  const x = shrinkfit.SparseMatrix.fromCsc({
    rows: 200,
    columns: columnCount,
    columnStarts: new Int32Array(columnCount + 1).fill(100, 500_001),
    rowIndices: createRange(100),
    values: Array(100).fill(1),
  });
  const y = createRange(200).map((row) => Number(row < 100));
  for (const fit of [shrinkfit.fitRandomForestClassifier, shrinkfit.fitGbdtClassifier, shrinkfit.fitSgdClassifier]) {
    const model = fit(x, y);
    expect([model.featureNames.length, model.featureNames.at(-1)]).toEqual([columnCount, `x${columnCount - 1}`]);
    expect(model.predict(x)).toEqual(y);
    expect(String(model)).toContain("x500000");
  }
  const loadedModel = shrinkfit.loadModel(JSON.stringify(shrinkfit.fitDecisionTreeClassifier(x, y)));
  expect([loadedModel.featureNames[500_000], loadedModel.predict(x)]).toEqual(["x500000", y]);
});

it("interpolates alternating labels with a tree of bounded depth", () => {
  const y = rows.map((row) => row % 2);
  const fitTree = (maxDepth) => shrinkfit.fitDecisionTreeClassifier({ x: rows }, y, { maxDepth });
  // Best splits alone would remove one row each, and so need a depth of 1,999.
  expect(fitTree(170).predict({ x: rows })).toEqual(y);
});

it("reports a failed array allocation as TOO_LARGE", () => {
  // biome-ignore lint/correctness/useYield: the task fails before its first request
  function* allocateTooMuch() {
    return new Uint8Array(2 ** 52);
  }
  expectShrinkfitError(() => runFit(allocateTooMuch()), "TOO_LARGE", "allocation failed");
});
