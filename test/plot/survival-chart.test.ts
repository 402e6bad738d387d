import { expect, it } from "vitest";
import { plotSurvival } from "../../src/entries/plot.ts";
import { fitCox } from "../../src/index.ts";
import fixture from "../linear/cox/fixtures/coxph.json" with { type: "json" };
import { expectClose, expectShrinkfitError } from "../support/assertions.ts";
import { getMarkRows, renderTexts } from "./support.ts";

const { a, b, g, flag, time, event } = fixture.data;
const rows = a.map((_, row) => ({ a: a[row], b: b[row], g: g[row], flag: flag[row] }));
const model = fitCox(rows, time, { event });
const getSurvivalAtTime1 = (chart): number[] =>
  getMarkRows(chart, "line").flatMap((point) => (point.time === 1 ? [point.survival] : []));
const expected = fixture.efron.plain.survival.slice(4, 8);

it("draws survfit's curve for each row", async () => {
  const chart = plotSurvival(model, rows.slice(0, 4));
  expectClose(getSurvivalAtTime1(chart), expected, 1e-7);
  expect(await renderTexts(chart)).toContain("Row 3");
});

it("averages the curves of each value of by", async () => {
  const chart = plotSurvival(model, rows.slice(0, 4), { by: ["first", "first", "second", "second"] });
  expectClose(getSurvivalAtTime1(chart), [(expected[0] + expected[1]) / 2, (expected[2] + expected[3]) / 2], 1e-7);
  expect(await renderTexts(plotSurvival(model, rows, { by: "g" }))).toEqual(
    expect.arrayContaining(["g", "p", "q", "r"]),
  );
  expectShrinkfitError(() => plotSurvival(model, rows, { by: "a" }), "TOO_LARGE", { columnName: "a" });
});
