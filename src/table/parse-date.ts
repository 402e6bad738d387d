// Parses ISO and spreadsheet date formats. A date without a time zone is UTC, regardless of the system time zone.

const ISO_PATTERN = /^\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?: ?(?:Z|UTC|[+-]\d\d(?::?\d\d)?))?)?$/;
const MONTH_NAMES = "january february march april may june july august september october november december";
const DATE_PATTERN = /^(\d{1,4}|[a-z]{3,9})([-/. ])(\d\d?|[a-z]{3,9})(?:\2|, )(\d{1,4})(?:(?:T|,? )(.+))?$/i;
const TIME_PATTERN = /^(\d\d?)(:\d\d(?::\d\d(?:\.\d+)?)?)\s?([AP]M)?(.*)$/i;
const MAX_DATE_LENGTH = 60;

/** NaN for a day that does not exist, which `Date.UTC` would roll over into the next month. */
export function getStartOfDay(year: number, month: number, day: number): number {
  const dayStart = Date.UTC(year, month - 1, day);
  const isValidDate =
    year >= 100 && month >= 1 && month <= 12 && day >= 1 && (day <= 28 || dayStart < Date.UTC(year, month));
  return isValidDate ? dayStart : Number.NaN;
}

function parseTwoDigits(text: string, offset: number): number {
  return 10 * (text.charCodeAt(offset) - 48) + text.charCodeAt(offset + 1) - 48;
}

/** ISO 8601 text as milliseconds since 1970, or NaN. A time without a zone is UTC. */
export function parseIsoTime(text: string): number {
  if (!ISO_PATTERN.test(text)) return Number.NaN;
  const dayStart = getStartOfDay(
    100 * parseTwoDigits(text, 0) + parseTwoDigits(text, 2),
    parseTwoDigits(text, 5),
    parseTwoDigits(text, 8),
  );
  if (text.length === 10) return dayStart;
  const [hour, minute, second] = [
    parseTwoDigits(text, 11),
    parseTwoDigits(text, 14),
    text[16] === ":" ? parseTwoDigits(text, 17) : 0,
  ];
  if (hour > 23 || minute > 59 || second > 60) return Number.NaN;
  const fraction = text[19] === "." ? Number.parseFloat(text.slice(19)) : 0;
  const localTime = dayStart + (60 * hour + minute) * 60_000 + second * 1000 + Math.round(fraction * 1000);
  const signIndex = Math.max(text.indexOf("+", 16), text.indexOf("-", 16));
  if (signIndex < 0) return localTime;
  const offsetMinutes =
    parseTwoDigits(text, signIndex + 1) * 60 +
    (text.length > signIndex + 3 ? parseTwoDigits(text, text.length - 2) : 0);
  return localTime + (text[signIndex] === "-" ? offsetMinutes : -offsetMinutes) * 60_000;
}

function padWithZeros(number: number, digitCount = 2): string {
  return String(number).padStart(digitCount, "0");
}

function parseMonth(month: string): number {
  return Number(month) || 1 + MONTH_NAMES.split(" ").findIndex((name) => name.startsWith(month.toLowerCase()));
}

/** Converts a time of day such as 1:05 PM to an ISO 8601 suffix, or to "?" if it is invalid. */
function toIsoTimeSuffix(text: string): string {
  const [, hour, minutes, meridiem, timeZone] = TIME_PATTERN.exec(text) ?? [];
  if (!hour || (meridiem && Number(hour) > 12)) return "?";
  return `T${padWithZeros(meridiem ? (Number(hour) % 12) + (/p/i.test(meridiem) ? 12 : 0) : Number(hour))}${minutes}${timeZone}`;
}

/**
 * Parses 2024-01-31, 2024/1/31, 31.01.2024, 1/31/24, 31 Jan 2024 or January 31, 2024, with or without a time. Returns
 * epoch milliseconds as [dayFirst, monthFirst], with NaN for an order that gives no valid date.
 */
export function parseDate(cell: string): [number, number] | undefined {
  const isoTimestamp = parseIsoTime(cell);
  if (!Number.isNaN(isoTimestamp)) return [isoTimestamp, isoTimestamp];
  const match = cell.length <= MAX_DATE_LENGTH && DATE_PATTERN.exec(cell);
  if (!match) return undefined;
  const [, firstField, separator, secondField, thirdField, time] = match;
  const hasMonthName = Number.isNaN(Number(firstField) + Number(secondField));
  if (separator === " " && !hasMonthName) return undefined;
  const timeSuffix = time === undefined ? "" : toIsoTimeSuffix(time);
  const toTimestamp = (year: number, month: string, day: string): number =>
    parseIsoTime(
      `${padWithZeros(year, 4)}-${padWithZeros(parseMonth(month))}-${padWithZeros(Number(day))}${timeSuffix}`,
    );
  let [dayFirst, monthFirst] = [Number.NaN, Number.NaN];
  if (/^\d{4}$/.test(firstField)) {
    dayFirst = monthFirst = toTimestamp(Number(firstField), secondField, thirdField);
  } else if (thirdField.length === 4 || (thirdField.length === 2 && (separator === "/" || hasMonthName))) {
    // Two-digit years map to 1969-2068, as in POSIX. With "." or "-" separators the cell may be a version or a code.
    const year = Number(thirdField) + (thirdField.length === 4 ? 0 : Number(thirdField) < 69 ? 2000 : 1900);
    [dayFirst, monthFirst] = [toTimestamp(year, secondField, firstField), toTimestamp(year, firstField, secondField)];
    // A month name is unambiguous, and dates separated by "." are always day-first.
    if (hasMonthName && Number.isNaN(dayFirst)) dayFirst = monthFirst;
    else if (hasMonthName || separator === ".") monthFirst = dayFirst;
  }
  return Number.isNaN(dayFirst) && Number.isNaN(monthFirst) ? undefined : [dayFirst, monthFirst];
}
