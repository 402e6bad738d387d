// Parses machine-formatted timestamps from bytes. `parseDate` handles all other formats.
import { getStartOfDay } from "../../table/parse-date.ts";
import type { ByteViews } from "./numbers.ts";

const [SPACE, MINUS, POINT, ZERO, COLON, UPPER_T, UPPER_Z] = [32, 45, 46, 48, 58, 84, 90];

/** Returns NaN if a byte is not a digit. */
function parseDigits(bytes: Uint8Array, start: number, digitCount: number): number {
  let value = 0;
  for (let position = start; position < start + digitCount; position++) {
    if ((bytes[position] - ZERO) >>> 0 > 9) return Number.NaN;
    value = 10 * value + bytes[position] - ZERO;
  }
  return value;
}

/** Parses a UTC time such as 2024-01-31T09:30:00.250Z, with optional milliseconds and Z. NaN for any other format. */
export function parseSimpleTime({ bytes }: ByteViews, start: number, end: number): number {
  const length = end - start - (bytes[end - 1] === UPPER_Z ? 1 : 0);
  const hasFormat =
    (length === 19 || (length === 23 && bytes[start + 19] === POINT)) &&
    bytes[start + 4] === MINUS &&
    bytes[start + 7] === MINUS &&
    (bytes[start + 10] === UPPER_T || bytes[start + 10] === SPACE) &&
    bytes[start + 13] === COLON &&
    bytes[start + 16] === COLON;
  if (!hasFormat) return Number.NaN;
  const hour = parseDigits(bytes, start + 11, 2);
  const minute = parseDigits(bytes, start + 14, 2);
  const second = parseDigits(bytes, start + 17, 2);
  if (!(hour <= 23 && minute <= 59 && second <= 60)) return Number.NaN;
  const dayStart = getStartOfDay(
    parseDigits(bytes, start, 4),
    parseDigits(bytes, start + 5, 2),
    parseDigits(bytes, start + 8, 2),
  );
  return (
    dayStart + 1000 * (3600 * hour + 60 * minute + second) + (length === 23 ? parseDigits(bytes, start + 20, 3) : 0)
  );
}
