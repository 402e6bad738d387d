import { describe, expect, test } from "vitest";
import { dashboard, plotCounts, plotCountsOverTime, plotRateBy, plotRateOverTime } from "../../src/entries/plot.ts";
import { expectShrinkfitError, expectShrinkfitRejection } from "../support/assertions.ts";
import { getMarkRows, renderTexts, SPECIAL_CHARACTER_NAMES } from "./support.ts";

const createArray = (length, createElement) => Array.from({ length }, (_, index) => createElement(index));

describe("by level", () => {
  test("sorts levels by frequency, and distinguishes the pooled level from a literal (other)", async () => {
    const site = ["b", "b", "b", "b", "(other)", "(other)", "(other)", null, null, "c", "d"];
    const chart = plotRateBy({ site, click: [1, 0, 0, 0, 1, 1, 1, 0, 0, 1, 0] }, "site", "click", { top: 3 });
    expect(getMarkRows(chart, "circle").map(({ level, rows, rate }) => [level, rows, rate])).toEqual([
      ["b", 4, 0.25],
      ['"(other)"', 3, 1],
      ["(missing)", 2, 0],
      ["(other)", 2, 0.5],
    ]);
    expect(await renderTexts(chart)).toContain("11 rows; the dashed line is the overall rate, 45.5%");
  });

  test("names the positive label in the title", () => {
    const data = { site: ["a", "a"], deal: ["lost", "won"], click: [0, 1] };
    expect(plotRateBy(data, "site", "deal").title.text).toBe("Rate of deal = won by site");
    expect(plotRateBy(data, "site", "deal", { positive: "lost" }).title.text).toBe("Rate of deal = lost by site");
    expect(plotRateBy(data, "site", "click", { positive: 0 }).title.text).toBe("Rate of click = 0 by site");
  });

  test("bins a continuous column by quantile", () => {
    const data = { price: createArray(100, (row) => row / 4), click: createArray(100, (row) => row >= 75) };
    expect(
      getMarkRows(plotRateBy(data, "price", "click", { top: 2 }), "circle").map(({ level, rows, rate }) => [
        level,
        rows,
        rate,
      ]),
    ).toEqual([
      ["below 12.5", 50, 0],
      ["12.5 or more", 50, 0.5],
    ]);
  });

  test("renders levels with special characters verbatim", async () => {
    const data = { level: SPECIAL_CHARACTER_NAMES, click: SPECIAL_CHARACTER_NAMES.map((_, row) => row % 2) };
    for (const chart of [plotCounts(data, "level"), plotRateBy(data, "level", "click")]) {
      expect(await renderTexts(chart)).toEqual(expect.arrayContaining(SPECIAL_CHARACTER_NAMES));
    }
  });
});

describe("over time", () => {
  // 21 October 2014 was a Tuesday.
  const clicks = { hour: [14102100, 14102100, 14102123, 14102600, null], click: [1, 0, 1, 0, 1] };
  const getRatesByPeriod = (by) =>
    getMarkRows(plotRateOverTime(clicks, "hour", "click", { by }), "line").map(({ period, rate }) => [period, rate]);

  test("aggregates by hour of day and by day of week", () => {
    expect(getRatesByPeriod("hourOfDay")).toEqual([
      ["0", 1 / 3],
      ["23", 1],
    ]);
    expect(getRatesByPeriod("dayOfWeek")).toEqual([
      ["Tue", 2 / 3],
      ["Sun", 0],
    ]);
  });

  test.each(["time", "hourOfDay", "dayOfWeek"])("draws by %s, and counts the row with no time", async (by) => {
    for (const chart of [
      plotRateOverTime(clicks, "hour", "click", { by }),
      plotCountsOverTime(clicks, "hour", { by }),
    ]) {
      expect((await renderTexts(chart)).join()).toContain("4 rows; 1 more left out");
    }
  });

  test.each([
    ["hour", createArray(3000, (row) => new Date(row * 20_000))],
    ["day", ["2024-03-01", "2024-03-02"]],
    ["week", createArray(100, (row) => new Date(Date.UTC(2024, 0, row)))],
    ["month", createArray(20, (row) => new Date(Date.UTC(2020, row)))],
  ])("chooses the %s as its period", (name, time) => {
    const chart = plotCountsOverTime({ time }, "time");
    expect(chart.title.text).toBe(`Rows by ${name}`);
    for (const { start, end, rows } of getMarkRows(chart, "rect")) {
      expect(time.filter((timestamp) => new Date(timestamp) >= start && new Date(timestamp) < end)).toHaveLength(rows);
    }
  });

  test("a numeric time column requires format", () => {
    const data = { time: [1.7e9, 1.7e9 + 5] };
    expectShrinkfitError(() => plotCountsOverTime(data, "time"), "INVALID_INPUT", {
      rowIndex: 0,
      columnName: "time",
      mentions: "format",
    });
    expect(getMarkRows(plotCountsOverTime(data, "time", { format: "seconds" }), "rect")[0].start).toBe(1.7e12);
  });
});

describe("dashboard", () => {
  const clicks = {
    id: createArray(60, (row) => `person-${row}`),
    email: createArray(60, (row) => (row < 50 ? "unknown" : `private-${row}`)),
    hour: createArray(60, (row) => 14102100 + (row % 20)),
    click: createArray(60, (row) => Number(row % 4 === 0)),
  };

  test("contains summary statistics and menus, and no single-row level", async () => {
    const page = await dashboard(clicks, { target: "click", time: "hour" });
    expect([...page.matchAll(/<dd>(.*?)<\/dd>/g)].map(([, text]) => text)).toEqual([
      "60",
      "15",
      "25.0%",
      "15.8% to 37.2%",
      "2014-10-21",
    ]);
    expect([...page.matchAll(/<option>(.*?)<\/option>/g)].map(([, text]) => text)).toEqual([
      "Over time",
      "By hour of day",
      "By day of week",
      "email",
    ]);
    expect(page).toContain(">unknown<");
    expect(page).not.toMatch(/person-|private-/);
  });

  test("names the values of a column of over 32 levels only if columns lists it", async () => {
    const visits = {
      email: createArray(330, (row) => `user${row % 33}@example.com`),
      phone: createArray(330, (row) => 5550100 + (row % 33)),
      region: createArray(330, (row) => `region-${row % 32}`),
      spend: createArray(330, (row) => row / 7),
      click: createArray(330, (row) => Number(row % 4 === 0)),
    };
    const page = await dashboard(visits, { target: "click" });
    expect(page).not.toMatch(/example\.com|55501\d\d\b/);
    for (const text of [">rank 10<", ">region-", ">below ", "identifiers: email, phone."]) expect(page).toContain(text);
    expect(await dashboard(visits, { target: "click", columns: ["email"] })).toContain("@example.com<");
  });

  test("requires a binary target, and rejects more than 200 columns", async () => {
    await expectShrinkfitRejection(dashboard(clicks, {}), "INVALID_OPTION", "target");
    await expectShrinkfitRejection(dashboard(clicks, { target: "id" }), "INVALID_INPUT", "positive");
    const wideTable = Object.fromEntries(createArray(202, (index) => [`c${index}`, [0, 1]]));
    await expect(dashboard(wideTable, { target: "c0" })).rejects.toMatchObject({ code: "TOO_LARGE" });
  });
});
