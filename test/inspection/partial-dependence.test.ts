import { describe, expect, it } from "vitest";
import { plotPartialDependence, toSvg } from "../../src/entries/plot.ts";
import {
  computePartialDependence,
  fitLinearRegression,
  fitLogisticRegression,
  Matrix,
  SparseMatrix,
} from "../../src/index.ts";
import { expectClose, expectShrinkfitError } from "../support/assertions.ts";
import fixture from "../uncertainty/fixtures/scikit-learn.json" with { type: "json" };

// y is exactly a × b in the feed, and 5 more in stories. The mean of b is 1.
const rows = Array.from({ length: 42 }, (_, row) => {
  const [a, b, placement] = [row / 2, row % 3, row % 2 ? "story" : "feed"];
  return { a, b, placement, y: a * b + 5 * (row % 2) };
});
const regression = fitLinearRegression(rows, "y ~ a * b + placement");

describe("computePartialDependence", () => {
  it.each(fixture.dependence)("matches scikit-learn on columns $columns, dense and sparse", (testCase) => {
    const model = fitLogisticRegression(fixture.x, fixture.targets.binary);
    const names = testCase.columns.map((index) => `x${index}`);
    const grid = Object.fromEntries(names.map((name, axis) => [name, testCase.grids[axis]]));
    const weights = testCase.isWeighted ? fixture.weights : undefined;
    for (const x of [fixture.x, SparseMatrix.fromDense(Matrix.fromRows(fixture.x))])
      expectClose(computePartialDependence(model, x, names, { grid, weights }).values, testCase.expected, 1e-7);
  });

  it("spans the 5% to 95% quantiles and the levels by default", () => {
    const { grids, values } = computePartialDependence(regression, rows, ["a", "placement"], { gridSize: 2 });
    const [min, max] = [0.05 * 20.5, 0.95 * 20.5];
    expectClose(grids[0] as number[], [min, max], 1e-12);
    expect(grids[1]).toEqual(["feed", "story"]);
    expectClose(values, [min, min + 5, max, max + 5], 1e-9);
  });

  it("rejects invalid columns and ineffective options", () => {
    expectShrinkfitError(() => computePartialDependence(regression, rows, ["a", "a"]), "INVALID_INPUT");
    expectShrinkfitError(() => computePartialDependence(regression, rows, "a", { grid: { b: [1] } }), "INVALID_OPTION");
    expectShrinkfitError(() => computePartialDependence(regression, rows, "a", { label: 1 }), "INVALID_OPTION");
  });
});

it.each([
  [["a"], 1],
  [["placement"], 0],
  [["placement", "a"], 2],
  [["a", "b"], 3],
])("plots the dependence on %o with %i lines", async (columns, lineCount) => {
  const svg = await toSvg(plotPartialDependence(computePartialDependence(regression, rows, columns)));
  expect(svg).toContain("Mean prediction");
  expect(svg.match(/aria-roledescription="line mark"/g) ?? []).toHaveLength(lineCount);
});
