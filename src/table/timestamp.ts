import { parseIsoTime } from "./parse-date.ts";

/** A Temporal date or time, typed structurally so that the `Temporal` global is not required. */
export interface TemporalValue {
  readonly [Symbol.toStringTag]: `Temporal.${"Instant" | "ZonedDateTime" | "PlainDate" | "PlainDateTime"}`;
}

/**
 * Milliseconds since 1970 UTC of a Date or Temporal value from any realm; undefined for any other value.
 * A Temporal value without a time zone is UTC.
 */
export function getTimestamp(value: unknown): number | undefined {
  if (value instanceof Date) return value.getTime();
  switch (Object.prototype.toString.call(value)) {
    case "[object Date]":
      return (value as Date).getTime();
    case "[object Temporal.Instant]":
    case "[object Temporal.ZonedDateTime]":
      return (value as { epochMilliseconds: number }).epochMilliseconds;
    case "[object Temporal.PlainDate]":
    case "[object Temporal.PlainDateTime]":
      // The brackets hold the name of a non-ISO calendar; the fields before them are always ISO.
      return parseIsoTime(String(value).replace(/\[.*/, ""));
    default:
      return undefined;
  }
}
