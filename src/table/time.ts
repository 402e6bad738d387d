// Reading times from dates, ISO text and packed digits. Nothing here depends on the machine's time zone.
import { ShrinkfitError } from "../core/errors.ts";
import { createEnumRule, type OptionRule } from "../core/options.ts";
import type { Column } from "./column.ts";
import { getStartOfDay, parseIsoTime } from "./parse-date.ts";
import { type ArgumentColumn, createInvalidValueError } from "./per-row.ts";

/** How a number encodes a time: as packed digits, or as a count since 1970 UTC. */
export type TimeFormat = "YYMMDDHH" | "YYYYMMDD" | "seconds" | "milliseconds";

/** Milliseconds in an hour. */
export const HOUR_MS = 3_600_000;

/** Milliseconds in a day. */
export const DAY_MS = 86_400_000;

/** The maximum absolute timestamp that a Date supports. */
const MAX_TIMESTAMP = 8.64e15;

/** The rule of a `format` option. */
export function createTimeFormatRule(): OptionRule {
  return createEnumRule("YYMMDDHH", "YYYYMMDD", "seconds", "milliseconds");
}

function parseNumericTime(value: number, format: TimeFormat | undefined): number {
  if (format === "seconds" || format === "milliseconds") {
    const time = format === "seconds" ? value * 1000 : value;
    return Math.abs(time) <= MAX_TIMESTAMP ? time : Number.NaN;
  }
  if (!(format && Number.isInteger(value) && value >= 0 && value < 1e8)) return Number.NaN;
  const getDigitPair = (divisor: number): number => Math.floor(value / divisor) % 100;
  if (format === "YYYYMMDD") return getStartOfDay(Math.floor(value / 1e4), getDigitPair(100), getDigitPair(1));
  // As in POSIX, the years 69 to 99 are those of the 1900s.
  const year = getDigitPair(1e6) + (getDigitPair(1e6) < 69 ? 2000 : 1900);
  return getDigitPair(1) < 24
    ? getStartOfDay(year, getDigitPair(1e4), getDigitPair(100)) + getDigitPair(1) * HOUR_MS
    : Number.NaN;
}

function parseTextTime(text: string, format: TimeFormat | undefined): number {
  const time = parseIsoTime(text);
  return Number.isNaN(time) && text.trim() ? parseNumericTime(Number(text), format) : time;
}

/** The column's timestamps, or the index of the first row that cannot be parsed. */
function convertToTimestamps(column: Column, format: TimeFormat | undefined): Float64Array | number {
  if (column.type === "date") return column.values;
  if (column.type === "text") {
    const { codes, levels } = column;
    const times = new Float64Array(codes.length).fill(Number.NaN);
    const levelTimes = new Float64Array(levels.length);
    for (let row = 0; row < codes.length; row++) {
      if (codes[row] < 0) continue;
      times[row] = levelTimes[codes[row]] ||= parseTextTime(levels[codes[row]], format);
      if (Number.isNaN(times[row])) return row;
    }
    return times;
  }
  const { values } = column;
  const times = new Float64Array(values.length);
  for (let row = 0; row < values.length; row++) {
    times[row] = row > 0 && values[row] === values[row - 1] ? times[row - 1] : parseNumericTime(values[row], format);
    if (Number.isNaN(times[row]) && !Number.isNaN(values[row])) return row;
  }
  return times;
}

/** The column's timestamps if they can be detected from its values alone, and the detected format, if any. */
export function detectTimes({
  column,
  argumentName,
}: ArgumentColumn): { times: Float64Array; format?: TimeFormat } | undefined {
  const defaultResult = convertToTimestamps(column, undefined);
  if (typeof defaultResult !== "number")
    return column.type === "date" || defaultResult.some(Boolean) ? { times: defaultResult } : undefined;
  const firstUnparsedValue =
    column.type === "text" ? column.levels[column.codes[defaultResult]] : String(column.values[defaultResult]);
  if (!/^\d{8}$/.test(firstUnparsedValue)) return undefined;
  const [hourlyResult, dailyResult] = [
    convertToTimestamps(column, "YYMMDDHH"),
    /^(19|20)/.test(firstUnparsedValue) ? convertToTimestamps(column, "YYYYMMDD") : 0,
  ];
  if (typeof hourlyResult === "number")
    return typeof dailyResult === "number" ? undefined : { times: dailyResult, format: "YYYYMMDD" };
  if (typeof dailyResult === "number") return { times: hourlyResult, format: "YYMMDDHH" };
  throw new ShrinkfitError(
    "INVALID_INPUT",
    `The values of ${argumentName}, such as ${firstUnparsedValue}, match both "YYMMDDHH" and "YYYYMMDD". Specify one with { format }.`,
  );
}

/** Milliseconds since 1970 UTC, NaN where missing, of dates, ISO text and numbers in `format`. May alias the input. */
export function readTimes(argumentColumn: ArgumentColumn, format: TimeFormat | undefined): Float64Array {
  const times = convertToTimestamps(argumentColumn.column, format);
  if (typeof times !== "number") return times;
  const remedy = format
    ? `It must be a time as ${format}`
    : 'It must be a Date or ISO text such as "2024-01-31T09:30". For numbers, specify the encoding with { format }';
  throw createInvalidValueError(argumentColumn, times, remedy);
}

/** The hour of a time in UTC, from 0 to 23. */
export function getHourOfDay(time: number): number {
  return Math.floor(time / HOUR_MS) - 24 * Math.floor(time / DAY_MS);
}

/** The day of the week of a time in UTC, as in ISO 8601: 1 is Monday and 7 is Sunday. */
export function getDayOfWeek(time: number): number {
  const daysSinceMonday = Math.floor(time / DAY_MS) + 3;
  return daysSinceMonday - 7 * Math.floor(daysSinceMonday / 7) + 1;
}
