// Bins timestamps into the periods of a chart axis, in UTC.
import { createEnumRule, type OptionRules } from "../core/options.ts";
import type { Input } from "../table/input.ts";
import {
  createTimeFormatRule,
  DAY_MS,
  detectTimes,
  getDayOfWeek,
  getHourOfDay,
  HOUR_MS,
  readTimes,
  type TimeFormat,
} from "../table/time.ts";
import { assertNotEmpty, readColumn } from "./arguments.ts";
import type { ChartOptions, Spec } from "./chart.ts";
import { computeExtent } from "./downsampling.ts";
import { createNominalChannel, createTimeChannel as createTimeAxis } from "./encodings.ts";

/** The options of the charts over time. */
export interface TimeChartOptions extends ChartOptions {
  /** Chronological ("time", the default), or aggregated by "hourOfDay" or "dayOfWeek". */
  readonly by?: "time" | "hourOfDay" | "dayOfWeek";
  /** Format of a numeric time column. Dates, ISO text, YYMMDDHH and YYYYMMDD are detected without it. */
  readonly format?: TimeFormat;
}

/** Each row's period, and the encoding of periods. */
export interface TimePeriods {
  /** Such as "day" or "hour of day". */
  readonly name: string;
  /** The period index of each row; NaN if its time is missing. */
  readonly rowPeriods: Float64Array;
  /** Returns the data fields that position a period: `period` and, on a chronological axis, `start` and `end`. */
  readonly getAxisFields: (period: number) => Spec;
  /** The channel of `period`. */
  readonly x: Spec;
  /** The channels that define a bar's horizontal extent. */
  readonly barChannels: { readonly x: Spec; readonly x2?: Spec };
}

/** Maps between timestamps and the indices of consecutive calendar periods. */
interface TimeInterval {
  readonly name: string;
  readonly getPeriod: (time: number) => number;
  readonly getStartTime: (period: number) => number;
}

const WEEKDAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];
const MIN_PERIOD_LIMIT = 31;
const MAX_PERIOD_LIMIT = 400;
/** With fewer rows per period, sampling noise dominates the rate. */
const ROWS_PER_PERIOD = 100;

/** The rules of the options `by` and `format`. */
export function createTimeRules(): OptionRules<Pick<TimeChartOptions, "by" | "format">> {
  return { by: createEnumRule("time", "hourOfDay", "dayOfWeek"), format: createTimeFormatRule() };
}

/** The named column as milliseconds since 1970, NaN where missing. */
export function readTimeColumn(caller: string, data: Input, name: string, format?: TimeFormat): Float64Array {
  const argumentColumn = readColumn(caller, data, name);
  const times = (format ? undefined : detectTimes(argumentColumn)?.times) ?? readTimes(argumentColumn, format);
  assertNotEmpty(caller, Number(times.some(Number.isFinite)), `time in ${argumentColumn.argumentName}`);
  return times;
}

/** The first and last day. */
export function formatDateRange(times: Float64Array): string {
  const days = computeExtent(times).map((time) => new Date(time).toISOString().split("T")[0]);
  return [...new Set(days)].join(" to ");
}

function createFixedInterval(name: string, durationMs: number, origin = 0): TimeInterval {
  return {
    name,
    getPeriod: (time) => Math.floor((time - origin) / durationMs),
    getStartTime: (period) => origin + period * durationMs,
  };
}

function createMonthInterval(name: string, monthCount: number): TimeInterval {
  const getMonthIndex = (date: Date): number => 12 * (date.getUTCFullYear() - 1970) + date.getUTCMonth();
  return {
    name,
    getPeriod: (time) => Math.floor(getMonthIndex(new Date(time)) / monthCount),
    getStartTime: (period) => Date.UTC(1970, period * monthCount),
  };
}

/** Selects the finest interval that satisfies the period limit and is no finer than the resolution of `times`. */
function selectInterval(times: Float64Array): TimeInterval {
  const firstMonday = 4 * DAY_MS;
  const intervals = [
    createFixedInterval("second", 1000),
    createFixedInterval("minute", 60_000),
    createFixedInterval("10-minute period", 600_000),
    createFixedInterval("hour", HOUR_MS),
    createFixedInterval("3-hour period", 3 * HOUR_MS),
    createFixedInterval("6-hour period", 6 * HOUR_MS),
    createFixedInterval("day", DAY_MS),
    createFixedInterval("week", 7 * DAY_MS, firstMonday),
    createMonthInterval("month", 1),
    createMonthInterval("quarter", 3),
    createMonthInterval("year", 12),
    createMonthInterval("decade", 120),
  ];
  const [minTime, maxTime] = computeExtent(times);
  const maxPeriodCount = Math.min(MAX_PERIOD_LIMIT, Math.max(MIN_PERIOD_LIMIT, times.length / ROWS_PER_PERIOD));
  const isAlignedWithTimes = (interval: TimeInterval): boolean =>
    times.every((time) => !(interval.getStartTime(interval.getPeriod(time)) < time));
  const eligibleIntervals = intervals.filter(
    (interval) => interval.getPeriod(maxTime) - interval.getPeriod(minTime) < maxPeriodCount,
  );
  return (
    eligibleIntervals.findLast(isAlignedWithTimes) ?? eligibleIntervals[0] ?? createMonthInterval("millennium", 12_000)
  );
}

function createCyclicPeriods(
  name: string,
  labels: readonly string[],
  rowPeriods: Float64Array,
  title: string | null,
): TimePeriods {
  const x = createNominalChannel("period", labels, { title, labelAngle: 0 });
  return { name, rowPeriods, getAxisFields: (period) => ({ period: labels[period] }), x, barChannels: { x } };
}

/** Bins `times` into periods. */
export function assignPeriods(times: Float64Array, by: TimeChartOptions["by"]): TimePeriods {
  if (by === "dayOfWeek")
    return createCyclicPeriods(
      "day of week",
      WEEKDAYS,
      times.map((time) => getDayOfWeek(time) - 1),
      "Day of week (UTC)",
    );
  if (by === "hourOfDay") {
    const hours = Array.from({ length: 24 }, (_, hour) => String(hour));
    return createCyclicPeriods("hour of day", hours, times.map(getHourOfDay), "Hour of day (UTC)");
  }
  const { name, getPeriod, getStartTime } = selectInterval(times);
  const x = createTimeAxis("period", `${formatDateRange(times)} (UTC)`);
  function getAxisFields(period: number): Spec {
    const [start, end] = [getStartTime(period), getStartTime(period + 1)];
    return { period: (start + end) / 2, start, end };
  }
  return {
    name,
    rowPeriods: times.map(getPeriod),
    getAxisFields,
    x,
    barChannels: { x: { ...x, field: "start" }, x2: { field: "end" } },
  };
}
