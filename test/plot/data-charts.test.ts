import { inspect } from "node:util";
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { plotHistogram, plotScatter } from "../../src/entries/plot.ts";
import { downsampleLine } from "../../src/plot/downsampling.ts";
import { expectClose, expectShrinkfitError } from "../support/assertions.ts";
import { createGenerator } from "../support/random.ts";
import { getMarkRows, renderTexts, SPECIAL_CHARACTER_NAMES } from "./support.ts";

test("a chart is plain JSON with a Jupyter display bundle and a one-line inspect string", () => {
  const chart = plotHistogram({ a: [1, 2, 3] }, "a", { title: "Mine", width: 200 });
  const bundle = chart[Symbol.for("Jupyter.display")]();
  expect(bundle["application/vnd.vegalite.v5+json"]).toEqual(JSON.parse(JSON.stringify(chart)));
  expect(inspect(chart)).toMatch(/^Chart "Mine" [^\n]+$/);
  expect(chart.width).toBe(200);
});

describe("plotScatter", () => {
  test("fits the least-squares line at a large x offset, and reports dropped rows", async () => {
    // About the means, the products sum to 4 and the squares to 5.
    const chart = plotScatter({ x: [0, 1, 2, 3, 9].map((x) => 1.7e12 + x), y: [1, 3, 2, 4, null] }, "x", "y");
    expectClose(
      getMarkRows(chart, "line").map(({ y }) => y),
      [2.5 - 1.5 * 0.8, 2.5 + 1.5 * 0.8],
      1e-12,
    );
    expect((await renderTexts(chart)).join()).toContain("4 rows; 1 more left out");
  });

  test("the smooth trend is R's lowess(x, y, iter = 0)", () => {
    const x = [1, 2, 3, 5, 8, 9, 12, 15, 16];
    const line = getMarkRows(plotScatter({ x, y: [2, 4, 3, 8, 6, 9, 4, 1, 2] }, "x", "y", { trend: "smooth" }), "line");
    expectClose(
      x.map((queryX) => line.find((point) => point.x === queryX).y),
      [2.016107, 3.233434, 4.429836, 6.413996, 7.096473, 6.720484, 4.429611, 1.932744, 1.095682],
      1e-6,
    );
  });

  test("the trend of a power law is linear on log-log axes", () => {
    const x = [1, 10, 30, 100];
    const line = getMarkRows(
      plotScatter({ x, y: x.map((value) => 3 * value ** 2) }, "x", "y", { log: "both" }),
      "line",
    );
    expectClose(
      line.flatMap((point) => [point.x, point.y]),
      [1, 3, 100, 30_000],
      1e-12,
    );
    expectShrinkfitError(() => plotScatter({ x: [1, 0], y: [1, 2] }, "x", "y", { log: "x" }), "INVALID_INPUT", {
      rowIndex: 1,
      columnName: "x",
    });
  });

  test("downsamples a million rows to at most 4,500 and preserves a single outlier", () => {
    const { uniform } = createGenerator(1);
    const [x, y] = [0, 1].map(() => Float64Array.from({ length: 1e6 }, uniform));
    y[777_777] = 3;
    const rows = getMarkRows(plotScatter({ x, y }, "x", "y", { trend: "smooth" }), "circle");
    expect(rows.length).toBeLessThanOrEqual(4500);
    expect(rows).toContainEqual({ x: x[777_777], y: 3, row: 777_777 });
  });

  test.each([
    ["one row", [1], [2]],
    ["constant x", [1, 1, 1], [1, 2, 3]],
    ["two values of x", [0, 0, 0, 1, 1, 1], [1, 2, 3, 4, 5, 6]],
    ["dates", [new Date(0), new Date(1e10), new Date(3e10)], [1, 2, 4]],
  ])("draws %s", async (_, x, y) => {
    for (const trend of ["line", "smooth"]) {
      const chart = plotScatter({ x, y }, "x", "y", { trend });
      expect(getMarkRows(chart, "line").every((point) => Number.isFinite(point.y))).toBe(true);
      expect(await renderTexts(chart)).toContain("y against x");
    }
  });

  test.each(SPECIAL_CHARACTER_NAMES)("renders the column name %s as an axis title", async (name) => {
    const data = Object.fromEntries([[name, [1, 2, 4]]]);
    expect(await renderTexts(plotScatter(data, name, name))).toContain(name);
    expect(await renderTexts(plotHistogram(data, name))).toContain(name);
  });

  test("error messages identify the invalid argument", () => {
    const data = { reach: [1, 2], placement: ["a", "b"], allMissing: [null, null] };
    expectShrinkfitError(() => plotScatter(data, "reech", "reach"), "UNKNOWN_COLUMN", {
      columnName: "reech",
      mentions: '"reach"',
    });
    expectShrinkfitError(() => plotScatter(data, "reach", "placement"), "INVALID_INPUT", { columnName: "placement" });
    expectShrinkfitError(() => plotScatter(data, "reach", "allMissing"), "TOO_FEW_ROWS", '"allMissing"');
    expectShrinkfitError(() => plotScatter(data, [1, 2], "reach"), "INVALID_INPUT", "[1, 2]");
    expectShrinkfitError(() => plotScatter(data, "reach", "reach", { trnd: "line" }), "UNKNOWN_OPTION", '"trend"');
  });
});

describe("plotHistogram", () => {
  const getHistogramBars = (values, options) => getMarkRows(plotHistogram({ values }, "values", options), "rect");

  test("bins are closed on the left", () => {
    expect(getHistogramBars([0.1, 0.2, 0.3, 0.3, 0.5], { bins: 4 }).map(({ from, rows }) => [from, rows])).toEqual([
      [0.1, 1],
      [0.2, 1],
      [0.3, 2],
      [0.5, 1],
    ]);
  });

  test("integers in a small range each get a centered bar", () => {
    expect(getHistogramBars([1, 2, 2])).toEqual([
      { from: 0.5, to: 1.5, rows: 1 },
      { from: 1.5, to: 2.5, rows: 2 },
    ]);
  });

  test("every finite value is counted once, in a bounded number of bars", async () => {
    await fc.assert(
      fc.property(fc.array(fc.double({ min: -1e300, max: 1e300 }), { maxLength: 200 }), (generatedValues) => {
        const values = [...generatedValues, 0];
        const bins = getHistogramBars(values);
        expect(bins.reduce((sum, { rows }) => sum + rows, 0)).toBe(values.filter(Number.isFinite).length);
        expect(bins.every(({ from, to }) => from < to)).toBe(true);
      }),
    );
    expect(getHistogramBars([5e-324, 0])).toHaveLength(1);
    expect(getHistogramBars([0.25, 0.25])).toHaveLength(1);
  });
});

test("line downsampling preserves endpoints and extrema, in order", () => {
  const x = Float64Array.from({ length: 100_000 }, (_, index) => index);
  const y = x.map((index) => (index === 31_415 ? 9 : index === 31_420 ? -9 : Math.sin(index)));
  const selectedIndices = downsampleLine({ x, y });
  expect(selectedIndices.length).toBeLessThanOrEqual(1000);
  expect(selectedIndices).toEqual(expect.arrayContaining([0, 31_415, 31_420, 99_999]));
  expect(selectedIndices).toEqual(selectedIndices.toSorted((first, second) => first - second));
});
