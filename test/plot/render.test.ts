import { expect, test } from "vitest";
import { plotCounts, toHtml, toSvg } from "../../src/entries/plot.ts";

const createTestChart = () => plotCounts({ level: ["<b>bold</b>", "bell\u0007"] }, "level");

test("toSvg escapes data as XML text and does not mutate the chart", async () => {
  const chart = createTestChart();
  const svg = await toSvg(chart);
  expect(svg).toMatch(/^<svg xmlns=.*<\/svg>$/);
  expect(svg).toContain(">&lt;b&gt;bold&lt;/b&gt;<");
  expect(svg).not.toMatch(/<b>|\p{Cc}/u);
  expect(chart).toStrictEqual(createTestChart());
});

test("toHtml renders several charts on one page with no external resources", async () => {
  const page = await toHtml([createTestChart(), createTestChart()], { title: "</title><b>" });
  expect(page.match(/<svg /g)).toHaveLength(2);
  expect(page).not.toMatch(/<b>| src=| href=/);
});

test("a chart's string form names toSvg", () => {
  expect(String(createTestChart())).toMatch(/^Chart "Rows by level".*toSvg/);
});

test("toSvg and toHtml reject a non-chart argument", async () => {
  await expect(toSvg({ rows: 3 })).rejects.toMatchObject({ code: "INVALID_INPUT" });
  await expect(toHtml(undefined)).rejects.toMatchObject({ code: "INVALID_INPUT" });
});
