// Numbers and dates held as text: detects them before they become levels, and converts a column to a declared type.
import { formatValue, ShrinkfitError } from "../core/errors.ts";
import { createEnumRule, isList, type OptionRule } from "../core/options.ts";
import { createRowError } from "../core/row-error.ts";
import { type Column, factorizeColumn, type NumericColumn, type TextColumn } from "./column.ts";
import { formatLevel, parseTypedText } from "./level-identity.ts";
import { isNonTextMissingToken } from "./missing-tokens.ts";
import { parseDate } from "./parse-date.ts";
import { parseFormattedNumber } from "./parse-number.ts";

/** At most this many distinct integers can be category codes or a rating scale. More are measurements. */
export const MAX_SCALE_LEVELS = 20;
/** Values of one type determine a column's type if there are at least this many for each other value. */
export const MIN_VALUES_PER_OUTLIER = 4;

/** Whether `text` is letters and digits in one token, such as 7f3a or V45.8, which makes a column of numbers IDs. */
export function isAlphanumericId(text: string): boolean {
  return /^[\w.-]+$/.test(text) && /\d/.test(text) && /[a-z]/i.test(text);
}

/** The type of value that `levels` spell, with one example; undefined if they are categories or IDs. */
function inferLevelValueType(levels: readonly string[]): { type: "number" | "date"; example: string } | undefined {
  const counts = { number: 0, date: 0, other: 0 };
  const examples = { number: "", date: "" };
  let hasFractions = false;
  for (const level of levels) {
    const text = level.trim();
    if (isNonTextMissingToken(text)) continue;
    const parsedNumber = parseFormattedNumber(text);
    const type = parsedNumber ? "number" : parseDate(text) ? "date" : "other";
    if (parsedNumber?.isIdLike || (type === "other" && isAlphanumericId(text))) return undefined;
    hasFractions ||= (parsedNumber?.decimalPointValue || parsedNumber?.decimalCommaValue || 0) % 1 !== 0;
    counts[type]++;
    if (type !== "other") examples[type] ||= level;
    else if (counts.other > MAX_SCALE_LEVELS + counts.number + counts.date) return undefined;
  }
  const type = counts.date > counts.number ? "date" : "number";
  const minCount = type === "number" && !hasFractions ? MAX_SCALE_LEVELS + 1 : 2;
  return counts[type] >= Math.max(minCount, MIN_VALUES_PER_OUTLIER * counts.other)
    ? { type, example: examples[type] }
    : undefined;
}

const categoricalLevelLists = new WeakSet<readonly string[]>();

/** Throws if `column` holds numbers or dates as undeclared text, which a fit would treat as unordered levels. */
export function assertCategorical(column: Column, columnName: string): void {
  if (column.type !== "text" || !column.isUndeclared || categoricalLevelLists.has(column.levels)) return;
  const valueType = inferLevelValueType(column.levels);
  if (!valueType) {
    categoricalLevelLists.add(column.levels);
    return;
  }
  const { type, example } = valueType;
  const key = JSON.stringify(columnName);
  throw new ShrinkfitError(
    "INVALID_INPUT",
    `Column ${formatValue(columnName)} holds ${type}s as text, such as ${formatValue(example)}. Convert it with ` +
      `toTable(x, { types: { ${key}: "${type}" } }), or declare it categorical with { types: { ${key}: "text" } }.`,
    { columnName },
  );
}

/** The rule of a `types` option. */
export function createTypesRule(): OptionRule {
  const typeRule = createEnumRule("number", "text", "boolean", "date");
  return {
    description: `an object that maps column names to ${typeRule.description}`,
    accepts: (value) =>
      typeof value === "object" && value !== null && !isList(value) && Object.values(value).every(typeRule.accepts),
    foreignNames: ["dtype", "colClasses", "col_types", "schema", "dynamicTyping"],
  };
}

/** Parses each level as `type`. A decimal point is assumed unless only a decimal comma fits all levels. */
function parseLevels({ codes, levels }: TextColumn, type: NumericColumn["type"], columnName: string): NumericColumn {
  const isMissingLevel = levels.map((level) => isNonTextMissingToken(level.trim()));
  const valuePairs = levels.map((level) => parseTypedText(level.trim(), type) ?? [Number.NaN, Number.NaN]);
  const findRow = (predicate: (values: readonly number[]) => boolean): number =>
    codes.findIndex((code) => code >= 0 && !isMissingLevel[code] && predicate(valuePairs[code]));
  const createError = (row: number, detail: string): ShrinkfitError =>
    createRowError("INVALID_INPUT", row, { columnName }, `is ${formatValue(levels[codes[row]])}, ${detail}.`);
  const invalidRows = [0, 1].map((format) => findRow((values) => Number.isNaN(values[format])));
  const format = invalidRows.indexOf(-1);
  if (format < 0) throw createError(Math.max(...invalidRows), `which is not a ${type} in the format of the other rows`);
  const ambiguousRow =
    type === "date" && Math.max(...invalidRows) < 0 ? findRow(([dayFirst, monthFirst]) => dayFirst !== monthFirst) : -1;
  if (ambiguousRow >= 0)
    throw createError(ambiguousRow, "and no row determines whether the day or the month comes first. Use YYYY-MM-DD");
  return { type, values: Float64Array.from(codes, (code) => valuePairs[code]?.[format] ?? Number.NaN) };
}

/** A date as ISO text, without its time if that is midnight UTC. */
export function formatDate(date: Date): string {
  return date.toISOString().replace("T00:00:00.000Z", "").replace(".000Z", "Z");
}

/** Converts `column` to `type`. Text is parsed as in a CSV file, and "text" declares the column categorical. */
export function convertColumn(column: Column, type: Column["type"], columnName: string): Column {
  if (column.type === "text")
    return type === "text" ? { ...column, isUndeclared: false } : parseLevels(column, type, columnName);
  if (type === column.type || type === "number") return { type, values: column.values };
  const { codes, distinctValues } = factorizeColumn(column);
  const levels = (distinctValues as number[]).map((value) =>
    column.type === "date" ? formatDate(new Date(value)) : formatLevel(value, column.type),
  );
  return convertColumn(
    { type: "text", codes, levels, sourceType: column.type === "date" ? undefined : column.type },
    type,
    columnName,
  );
}
