import { formatValue, ShrinkfitError } from "../core/errors.ts";
import { checkOptions, createArrayRule, createEnumRule, type OptionRule } from "../core/options.ts";
import {
  assertValidModel,
  createArrayReader,
  createEnumReader,
  createNullableReader,
  createObjectReader,
  readString,
} from "../model/serialization.ts";
import type { Column } from "../table/column.ts";
import type { ArgumentColumn } from "../table/per-row.ts";
import {
  createTimeFormatRule,
  DAY_MS,
  detectTimes,
  getDayOfWeek,
  getHourOfDay,
  readTimes,
  type TimeFormat,
} from "../table/time.ts";
import { getColumn, getOutputNames, replaceColumns } from "./column-operations.ts";
import {
  type BuiltInStep,
  createColumnsRule,
  createColumnTable,
  defineStep,
  type FitContext,
  type StepOptions,
  type TransformerSpec,
  withExpectedLength,
} from "./step.ts";

/** `hourOfDay` runs from 0 to 23, `dayOfWeek` from 1 for Monday to 7, and `dayOfMonth` and `month` from 1. */
export type TimePart = "hourOfDay" | "dayOfWeek" | "dayOfMonth" | "month" | "year";

/** Options of {@link timeParts}. */
export interface TimePartsOptions extends StepOptions {
  /** Default `["hourOfDay", "dayOfWeek"]`. */
  readonly parts?: readonly TimePart[];
  /** The format of numeric times. Eight-digit values are detected automatically, unless they are ambiguous. */
  readonly format?: TimeFormat;
  /** The time zone of the parts, such as "Asia/Tokyo". Default "UTC". A time without a zone is parsed as UTC. */
  readonly timeZone?: string;
}

/** The fitted state of {@link timeParts}. */
export interface TimeReading {
  readonly parts: readonly TimePart[];
  /** For each column, the format of its numeric times; `null` for dates and ISO text. */
  readonly formats: readonly (TimeFormat | null)[];
  readonly timeZone: string;
}

const PART_EXTRACTORS: Readonly<Record<TimePart, (time: number) => number>> = {
  hourOfDay: getHourOfDay,
  dayOfWeek: getDayOfWeek,
  dayOfMonth: (time) => new Date(time).getUTCDate(),
  month: (time) => new Date(time).getUTCMonth() + 1,
  year: (time) => new Date(time).getUTCFullYear(),
};

function createZoneFormatter(timeZone: string): Intl.DateTimeFormat {
  return new Intl.DateTimeFormat("en-US", { timeZone, timeZoneName: "longOffset" });
}

function isTimeZone(value: unknown): boolean {
  try {
    return typeof value === "string" && Boolean(createZoneFormatter(value));
  } catch {
    return false;
  }
}

/** Creates a function that shifts timestamps so that their UTC fields equal the local time in `timeZone`. */
function createZoneConverter(timeZone: string): (times: Float64Array) => Float64Array {
  if (timeZone === "UTC") return (times) => times;
  const formatter = createZoneFormatter(timeZone);
  function getUtcOffset(time: number): number {
    const [, sign, hours = 0, minutes = 0, seconds = 0] =
      /GMT(\D)?(\d+)?:?(\d+)?:?(\d+)?/.exec(formatter.format(time)) ?? [];
    return (sign === "+" ? 1000 : -1000) * (3600 * Number(hours) + 60 * Number(minutes) + Number(seconds));
  }
  return (times) => {
    // Intl lookups are slow, so offsets are cached per midnight, and looked up per timestamp only on transition days.
    const midnightOffsets = new Map<number, number>();
    const getMidnightOffset = (day: number): number =>
      midnightOffsets.get(day) ?? (midnightOffsets.set(day, getUtcOffset(day * DAY_MS)).get(day) as number);
    return times.map((time) => {
      if (Number.isNaN(time)) return time;
      const day = Math.floor(time / DAY_MS);
      return (
        time +
        (time > day * DAY_MS && getMidnightOffset(day) !== getMidnightOffset(day + 1)
          ? getUtcOffset(time)
          : getMidnightOffset(day))
      );
    });
  };
}

function extractTimePart(times: Float64Array, part: TimePart): Column {
  const extractPart = PART_EXTRACTORS[part];
  const values = new Float64Array(times.length);
  for (let row = 0; row < times.length; row++) {
    values[row] = row > 0 && times[row] === times[row - 1] ? values[row - 1] : extractPart(times[row]);
  }
  return { type: "number", values };
}

function toArgumentColumn(column: Column, name: string): ArgumentColumn {
  return { column, columnName: name, argumentName: `column ${formatValue(name)}` };
}

/** Loads, applies and describes a fitted {@link timeParts}. */
export const timePartsSpec: TransformerSpec<TimeReading> = {
  createStateReader: (columnCount) => (value, path) => {
    const { formats, ...state } = createObjectReader({
      parts: createArrayReader(createEnumReader(...(Object.keys(PART_EXTRACTORS) as TimePart[]))),
      formats: withExpectedLength(createArrayReader(createNullableReader(readString)), columnCount),
      timeZone: readString,
    })(value, path);
    assertValidModel(
      formats.every((format) => format === null || createTimeFormatRule().accepts(format)),
      `${path}.formats contains an unknown time format`,
    );
    assertValidModel(
      isTimeZone(state.timeZone),
      `${path}.timeZone must be a known time zone; got ${formatValue(state.timeZone)}`,
    );
    return { parts: state.parts, formats: formats as TimeReading["formats"], timeZone: state.timeZone };
  },
  createTransform({ parts, formats, timeZone }, selection) {
    const { columnIndices, columns } = selection;
    const names = getOutputNames(selection, (selectionIndex) =>
      parts.map((part) => `${columns[selectionIndex]}.${part}`),
    );
    const toLocalTimes = createZoneConverter(timeZone);
    return {
      names,
      applyTransform: (features) =>
        replaceColumns(features, columnIndices, names, (selectionIndex) => {
          const column = toArgumentColumn(getColumn(features, columnIndices[selectionIndex]), columns[selectionIndex]);
          const times = toLocalTimes(readTimes(column, formats[selectionIndex] ?? undefined));
          return parts.map((part) => extractTimePart(times, part));
        }),
    };
  },
  describeState: ({ formats }, columns) =>
    createColumnTable(columns, { "read as": formats.map((format) => format ?? "date") }),
};

/**
 * Replaces times by their parts, such as `sent.hourOfDay` and `sent.dayOfWeek`. By default it takes the columns that
 * hold dates, ISO text, or only valid YYMMDDHH or YYYYMMDD digits. The system time zone is never used.
 */
export function timeParts(options?: TimePartsOptions): BuiltInStep<TimeReading> {
  const zoneRule: OptionRule = {
    description: 'a time zone such as "Europe/Paris"',
    accepts: isTimeZone,
    foreignNames: ["tz"],
  };
  const {
    columns,
    parts = ["hourOfDay", "dayOfWeek"],
    format,
    timeZone = "UTC",
  } = checkOptions("timeParts", options, {
    columns: createColumnsRule(),
    parts: createArrayRule(createEnumRule(...Object.keys(PART_EXTRACTORS))),
    format: createTimeFormatRule(),
    timeZone: zoneRule,
  });
  if (format && !columns) {
    throw new ShrinkfitError(
      "INVALID_OPTION",
      "timeParts: format requires columns, to identify the numeric time columns.",
    );
  }
  function fitState(context: FitContext): TimeReading {
    if (context.columnIndices.length === 0)
      context.addWarning("timeParts detected no time column. Specify time columns with { columns, format }.");
    const formats = context.columnIndices.map(
      (index, selectionIndex) =>
        format ??
        detectTimes(toArgumentColumn(getColumn(context.features, index), context.columns[selectionIndex]))?.format ??
        null,
    );
    return { parts: [...parts], formats, timeZone };
  }
  const isDefaultColumn = (column: Column, name: string): boolean =>
    detectTimes(toArgumentColumn(column, name)) !== undefined;
  return defineStep({ name: "timeParts", options, transformerSpec: timePartsSpec, columns, isDefaultColumn, fitState });
}
