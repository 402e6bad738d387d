import { describe, expect, test } from "vitest";
import {
  plotBoxCox,
  plotCorrelation,
  plotErrorBy,
  plotInfluence,
  plotResiduals,
  plotSubsets,
} from "../../src/entries/plot.ts";
import { bestSubsets, boxCox, fitLinearRegression, fitPcr, influence, Matrix, SparseMatrix } from "../../src/index.ts";
import { expectClose, expectShrinkfitError } from "../support/assertions.ts";
import { createGenerator } from "../support/random.ts";
import { getMarkRows, renderTexts, SPECIAL_CHARACTER_NAMES } from "./support.ts";

const { normal } = createGenerator(1);

function simulateRegression(rowCount) {
  const x = Object.fromEntries(
    SPECIAL_CHARACTER_NAMES.map((name) => [name, Float64Array.from({ length: rowCount }, normal)]),
  );
  return { x, y: x.constructor.map((value) => 20 + 2 * value + normal()) };
}

function computeInfluence(x, y, options) {
  return influence(fitLinearRegression(x, y, options), x, y, options);
}

describe("diagnostics", () => {
  const { x, y } = simulateRegression(40);
  x.constructor[7] = 9;
  const result = computeInfluence(x, y);

  test("all four panels label the outlier row", async () => {
    const chart = plotResiduals(result);
    expect(
      chart.concat.map((panel) => getMarkRows(panel, "text").find(({ label }) => typeof label === "number").label),
    ).toEqual([7, 7, 7, 7]);
    expect(await renderTexts(chart)).toEqual(expect.arrayContaining(["Normal Q-Q", "D = 0.5", "D = 1"]));
  });

  test("Cook's distance is constant along its contours", () => {
    const contour = getMarkRows(plotResiduals(result).concat[3], "line").filter(({ curve }) =>
      curve?.startsWith("0.5"),
    );
    expect(contour.length).toBeGreaterThan(10);
    expectClose(
      contour.map((point) => (point.y ** 2 / 8) * (point.x / (1 - point.x))),
      contour.map(() => 0.5),
      1e-12,
    );
  });

  test("the Q-Q plot has the positions of R's qnorm(ppoints(5))", () => {
    const smallInfluence = computeInfluence([[1], [2], [3], [4], [5]], [1, 3, 2, 5, 4.5]);
    const points = getMarkRows(plotResiduals(smallInfluence).concat[1], "circle").toSorted(
      (first, second) => first.x - second.x,
    );
    expectClose(
      points.map((point) => point.x),
      [-1.1797611, -0.4972006, 0, 0.4972006, 1.1797611],
      1e-6,
    );
    expectClose(
      points.map((point) => point.y),
      smallInfluence.standardizedResiduals.toSorted(),
      0,
    );
  });

  test("plotInfluence draws the thresholds and counts the rows beyond them", async () => {
    const chart = plotInfluence(result);
    const threshold = 2 * Math.sqrt(8 / 40);
    expectClose(
      getMarkRows(chart.vconcat[1], "rule")
        .slice(-2)
        .map((row) => row.y),
      [threshold, -threshold],
      1e-12,
    );
    expect(await renderTexts(chart)).toContain("Cook's distance: 1 row beyond 1");
  });

  test("a row of weight 0 is not drawn", async () => {
    const weightedInfluence = computeInfluence(x, y, { weights: y.map((_, row) => Number(row !== 7)) });
    expect(getMarkRows(plotResiduals(weightedInfluence), "circle").some(({ row }) => row === 7)).toBe(false);
    for (const plot of [plotResiduals, plotInfluence])
      expect((await renderTexts(plot(weightedInfluence))).join()).toContain("39 rows");
  });

  test("downsamples 100,000 rows", () => {
    const largeData = simulateRegression(100_000);
    const largeInfluence = computeInfluence(largeData.x, largeData.y);
    expect(getMarkRows(plotResiduals(largeInfluence), "circle").length).toBeLessThan(12_000);
    expect(getMarkRows(plotInfluence(largeInfluence), "rule").length).toBeLessThan(2010);
  });

  test("rejects a model, with an error that names influence()", () => {
    expectShrinkfitError(() => plotResiduals(fitLinearRegression(x, y)), "INVALID_INPUT", "influence(model, x, y)");
  });
});

describe("model specification charts", () => {
  const { x, y } = simulateRegression(60);

  test("Box-Cox shades its interval", async () => {
    const result = boxCox(
      x,
      y.map((value) => Math.exp(value / 3)),
    );
    expect(getMarkRows(plotBoxCox(result), "rect")).toEqual([{ lambda: result.lower, upper: result.upper }]);
    expect((await renderTexts(plotBoxCox(result))).join()).toContain("95% interval");
  });

  test("plotSubsets labels the columns and each criterion's best size", async () => {
    const result = bestSubsets(x, y, { criterion: "crossValidation" });
    const titles = [`BIC: best with ${result.best.bic}`, `Cross-validated error: best with ${result.size}`];
    expect(await renderTexts(plotSubsets(result))).toEqual(
      expect.arrayContaining([...SPECIAL_CHARACTER_NAMES, ...titles]),
    );
  });

  test("plotErrorBy includes 0 components", () => {
    const model = fitPcr(x, y);
    const points = getMarkRows(plotErrorBy(model, "components"), "line");
    expect(points[0].setting).toBe(model.components);
    expect(points.find(({ setting }) => setting === 0).score).toBe(model.cv.mean[0]);
  });
});

describe("plotCorrelation", () => {
  test("uses the numeric columns and complete cases", async () => {
    const data = {
      a: [1, 2, 3, 4, 5],
      b: [1, 3, 2, 4, null],
      name: [..."vwxyz"],
      empty: Array(5).fill(null),
      constant: [1, 1, 1, 1, 1],
    };
    const chart = plotCorrelation(data);
    expectClose(
      getMarkRows(chart, "rect").map(({ correlation }) => correlation),
      [1, 0.8, 0.8, 1],
      1e-12,
    );
    expect(await renderTexts(chart)).toEqual(expect.arrayContaining(["0.80", "constant"]));
    expect(await renderTexts(plotCorrelation(simulateRegression(5).x))).toEqual(
      expect.arrayContaining(SPECIAL_CHARACTER_NAMES),
    );
  });

  test("accepts a sparse matrix, and rejects more than 100 columns", () => {
    expect(
      getMarkRows(
        plotCorrelation(
          SparseMatrix.fromDense(
            Matrix.fromRows([
              [0, 1],
              [1, 0],
            ]),
          ),
        ),
        "rect",
      )[1].correlation,
    ).toBeCloseTo(-1);
    expectShrinkfitError(() => plotCorrelation(Matrix.zeros(3, 101)), "TOO_LARGE", "select");
  });
});
