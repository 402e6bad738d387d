import { type Report, withDisplay } from "../core/display.ts";

type IntervalColumns = Readonly<Record<"predicted" | "lower" | "upper", Float64Array>>;

const MAX_DISPLAY_ROW_COUNT = 30;

function createReport({ predicted, lower, upper }: IntervalColumns): Report {
  const rows = Array.from(predicted.subarray(0, MAX_DISPLAY_ROW_COUNT), (value, row) => [
    row,
    value,
    lower[row],
    upper[row],
  ]);
  return {
    title: `Intervals for ${predicted.length} rows${rows.length < predicted.length ? `; the first ${rows.length}` : ""}`,
    parts: [{ header: ["row", "predicted", "lower", "upper"], rows }],
  };
}

/** Makes the result of `predictInterval` display as a table. */
export function withIntervalsDisplay<Intervals extends IntervalColumns>(intervals: Intervals): Intervals {
  return withDisplay(intervals, createReport);
}
