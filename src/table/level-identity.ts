// The one rule for which level a value is. Text equals only the same text. A number, boolean or date equals the level
// that spells it, so that 2.1 matches the level "2.10", and a Date the level "2024-01-31".

import { formatValue, formatValueList, ShrinkfitError } from "../core/errors.ts";
import { type NumericColumn, UNSEEN_CODE } from "./column.ts";
import { parseDate } from "./parse-date.ts";
import { parseFormattedNumber } from "./parse-number.ts";
import { lookUpLevel } from "./rare-levels.ts";

type ValueType = NumericColumn["type"];

/** The level of a stored value: the shortest decimal form of a number or of a date's milliseconds, or a boolean. */
export function formatLevel(value: number, type: ValueType): string {
  return String(type === "boolean" ? value === 1 : value);
}

/**
 * The values that `text` can denote in a column of `type`, as stored in a column: first with a decimal point or the day
 * first, then with a decimal comma or the month first. Each is NaN where `text` is invalid in that format.
 */
export function parseTypedText(text: string, type: ValueType): readonly [number, number] | undefined {
  if (type === "date") return parseDate(text);
  if (type === "boolean")
    return /^(?:true|t|yes|y|1)$/i.test(text) ? [1, 1] : /^(?:false|f|no|n|0)$/i.test(text) ? [0, 0] : undefined;
  const parsedNumber = parseFormattedNumber(text);
  return parsedNumber && [parsedNumber.decimalPointValue, parsedNumber.decimalCommaValue];
}

/** Maps the {@link formatLevel} form of each value to the codes of the `levels` that spell it. */
function indexLevels(levels: readonly string[], type: ValueType): Map<string, number[]> {
  const codesByLevel = new Map<string, number[]>();
  for (const [code, level] of levels.entries()) {
    // An ID such as 007 is never read as a number, so it equals none.
    const isId = type === "number" && parseFormattedNumber(level)?.isIdLike;
    const values = (isId ? undefined : parseTypedText(level, type))?.filter((value) => !Number.isNaN(value)) ?? [];
    const spellings = values.slice(0, type === "date" ? 2 : 1).map((value) => formatLevel(value, type));
    for (const spelling of new Set([level, ...spellings]))
      codesByLevel.set(spelling, [...(codesByLevel.get(spelling) ?? []).slice(0, 1), code]);
  }
  return codesByLevel;
}

const levelIndexCache = new WeakMap<readonly string[], Partial<Record<ValueType, Map<string, number[]>>>>();

/**
 * Creates a function that maps a result of {@link formatLevel} to its code in `levels`, or to {@link UNSEEN_CODE}.
 * The function throws if several levels spell the value.
 */
export function createValueMatcher(levels: readonly string[], type: ValueType): (level: string) => number {
  const indicesByType = levelIndexCache.get(levels) ?? {};
  levelIndexCache.set(levels, indicesByType);
  indicesByType[type] ??= indexLevels(levels, type);
  const codesByLevel = indicesByType[type];
  return (level) => {
    const codes = lookUpLevel(codesByLevel, levels, level) ?? [UNSEEN_CODE];
    if (codes.length === 1) return codes[0];
    throw new ShrinkfitError(
      "INVALID_INPUT",
      `The ${type} ${formatValue(level)} matches each of the levels ${formatValueList(codes.map((code) => levels[code]))}. ` +
        'Pass its column as text, such as with readCsv(source, { types: { name: "text" } }).',
    );
  };
}
