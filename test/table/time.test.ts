import * as fc from "fast-check";
import { expect, it } from "vitest";
import { toColumn } from "../../src/table/column.ts";
import { parseIsoTime } from "../../src/table/parse-date.ts";
import { detectTimes, getDayOfWeek, getHourOfDay, readTimes } from "../../src/table/time.ts";
import { expectShrinkfitError } from "../support/assertions.ts";

const createArgumentColumn = (values) => ({ column: toColumn("when", values), argumentName: "when" });

it("agrees with Date on ISO text, hours and weekdays", async () => {
  const dates = fc.date({ min: new Date("1600-01-01"), max: new Date("9000-01-01"), noInvalidDate: true });
  const property = fc.property(dates, fc.constantFrom("Z", "+05:30", "-08:00"), (date, zone) => {
    const text = date.toISOString().replace("Z", zone);
    expect(parseIsoTime(text)).toBe(Date.parse(text));
    expect([getHourOfDay(+date), getDayOfWeek(+date) % 7]).toEqual([date.getUTCHours(), date.getUTCDay()]);
  });
  await fc.assert(property, { numRuns: 300 });
});

it("parses text without a time zone as UTC, and returns NaN for invalid dates", () => {
  for (const text of ["2024-02-29 09:30", "2024-02-29T09:30:00", "2024-02-29 11:30+02", "2024-02-29 09:30:00 UTC"]) {
    expect(parseIsoTime(text)).toBe(Date.UTC(2024, 1, 29, 9, 30));
  }
  for (const text of ["2023-02-29", "2024-13-01", "2024-01-01T25:00", "01/02/2024"])
    expect(parseIsoTime(text)).toBeNaN();
});

it("detects packed-digit formats, and throws if the format is ambiguous", () => {
  expect(detectTimes(createArgumentColumn([14102123, null]))).toEqual({
    format: "YYMMDDHH",
    times: Float64Array.of(Date.UTC(2014, 9, 21, 23), Number.NaN),
  });
  expect(detectTimes(createArgumentColumn(["20120315", "20120331"]))?.format).toBe("YYYYMMDD");
  expectShrinkfitError(() => detectTimes(createArgumentColumn([20120315])), "INVALID_INPUT", "format");
  for (const values of [[1, 2], [14102124], ["feed"], [null]])
    expect(detectTimes(createArgumentColumn(values))).toBeUndefined();
  expectShrinkfitError(() => readTimes(createArgumentColumn([14102100, 14103200]), "YYMMDDHH"), "INVALID_INPUT", {
    rowIndex: 1,
    mentions: "when",
  });
});
