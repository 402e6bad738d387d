import { describe, expect, test } from "vitest";
import { dashboard, plotCoefficients, toHtml } from "../../src/entries/plot.ts";
import { fitDecisionTreeRegressor, fitLinearRegression, fitRidge, regressionTable, Table } from "../../src/index.ts";
import { expectClose, expectShrinkfitError } from "../support/assertions.ts";
import { getMarkRows, renderTexts, SPECIAL_CHARACTER_NAMES } from "./support.ts";

const MARKUP = "<img src=x>";
const x = { [MARKUP]: [0, 0, 1, 1] };
const y = [0, 2, 4, 6];
const model = fitLinearRegression(x, y);
const getNotebookHtml = (value) => value[Symbol.for("Jupyter.display")]()["text/html"];

describe("plotCoefficients", () => {
  test("draws the estimate and interval, without the intercept", async () => {
    const chart = plotCoefficients(model);
    const [row, ...otherRows] = getMarkRows(chart, "circle");
    // The standard error is √2, and the 97.5% quantile of t with 2 degrees of freedom is 4.302653.
    const margin = 4.302653 * Math.SQRT2;
    expectClose([row.estimate, row.lower, row.upper], [4, 4 - margin, 4 + margin], 1e-6);
    expect(otherRows).toEqual([]);
    expect(await renderTexts(chart)).toEqual(expect.arrayContaining([MARKUP, "With 95% intervals"]));
  });

  test("exponentiates, keeps the largest and leaves out aliased terms", async () => {
    const terms = SPECIAL_CHARACTER_NAMES.map((name, index) => ({ name, estimate: index < 6 ? -index : Number.NaN }));
    const chart = plotCoefficients(terms, { top: 3, exponentiate: true });
    const expectedRows = [3, 4, 5].map((index) => ({ term: terms[index].name, estimate: Math.exp(-index) }));
    expect(getMarkRows(chart, "circle")).toEqual(expectedRows);
    expect(await renderTexts(chart)).toContain("3 of 6 terms");
  });

  test("rejects an unknown term and a model without coefficients", () => {
    expectShrinkfitError(() => plotCoefficients(model, { terms: ["age"] }), "INVALID_OPTION", "age");
    expectShrinkfitError(() => plotCoefficients(fitDecisionTreeRegressor(x, y)), "INVALID_INPUT", "terms");
  });
});

describe("toHtml", () => {
  test("renders Markdown, a whole table, a model and a chart in order, with users' text as text", async () => {
    const table = Table.fromColumns({ [MARKUP]: Array.from({ length: 50 }, (_, row) => `*row ${row}*`) });
    const markdown = `## Costs\n${MARKUP} ![logo](logo.png) [link](javascript:void(0))`;
    const page = await toHtml([markdown, table, model, plotCoefficients(model)]);
    expect(page).toMatch(/<h2>Costs<\/h2>.*>\*row 49\*<.*Linear regression on 4 rows.*<svg /s);
    expect(page).not.toMatch(/<img|href="javascript/);
  });

  test("takes terms as one item, and rejects an unknown item and an oversized table", async () => {
    expect(await toHtml(model.terms)).toContain("std. error");
    await expect(toHtml(["text", { a: 1 }])).rejects.toMatchObject({ code: "INVALID_INPUT" });
    const table = Table.fromColumns({ a: new Float64Array(100_001) });
    await expect(toHtml(table)).rejects.toMatchObject({ code: "TOO_LARGE" });
  });
});

describe("display", () => {
  test.each([
    ["terms", () => model.terms, "&#60;img"],
    ["intervals", () => model.predictInterval(x), ">upper<"],
    ["importances", () => fitDecisionTreeRegressor(x, y).importance(), "&#60;img"],
    ["regressionTable", () => regressionTable(model, { display: true }), "&#60;img"],
  ])("shows %s as a table", (_, createResult, expectedText) => {
    const html = getNotebookHtml(createResult());
    expect(html).toContain("<table>");
    expect(html).toContain(expectedText);
  });

  test("shows a dashboard in a sandboxed frame", async () => {
    const html = getNotebookHtml(await dashboard({ ...x, click: [0, 1, 0, 1] }, { target: "click", display: true }));
    expect(html).toMatch(/<iframe [^>]*sandbox="allow-scripts"[^>]* srcdoc="&#60;!doctype[^"<]*"><\/iframe>/);
  });

  test("prints the 30 largest coefficients, largest first", () => {
    const indices = Array.from({ length: 40 }, (_, index) => index);
    // Each feature is nonzero in two rows of its own, so its coefficient grows with its index.
    const rows = indices.flatMap((row) => [1, -1].map((sign) => indices.map((index) => sign * Number(index === row))));
    const target = indices.flatMap((index) => [-index - 1, index + 1]);
    const ridge = fitRidge(rows, target, { lambda: 0.01 });
    const printedNames = String(ridge)
      .split("\n")
      .map((line) => line.split(" ")[0])
      .filter((name) => ridge.featureNames.includes(name));
    expect(printedNames).toEqual(ridge.featureNames.slice(10).toReversed());
  });
});
