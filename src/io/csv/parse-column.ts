// Parses a column's dictionary entries as numbers, dates, booleans or text.
import { MISSING_CODE, remapCodes, type TextColumn } from "../../table/column.ts";
import { parseTypedText } from "../../table/level-identity.ts";
import { isDefaultMissingToken, isNonTextMissingToken } from "../../table/missing-tokens.ts";
import { parseDate } from "../../table/parse-date.ts";
import { parseFormattedNumber } from "../../table/parse-number.ts";
import type { CellDictionary } from "./cell-dictionary.ts";
import { normalizeCell, normalizeText, unescapeFormula, unquoteCell } from "./cell-text.ts";
import { COMMA, POINT, parseSimpleNumber, reinterpretAsThousands } from "./numbers.ts";
import { parseSimpleTime } from "./times.ts";

/** A file's quoting style and missing-value tokens. */
export interface Dialect {
  readonly quotes: boolean;
  readonly hasMinimalQuoting: boolean;
  readonly missing?: ReadonlySet<string>;
}

/**
 * Each entry's value under two conventions: decimal point and decimal comma, or day first and month first.
 * The values of a convention are undefined once any entry is invalid under it.
 */
export class ParsedEntries {
  readonly values: [Float64Array | undefined, Float64Array | undefined];
  /** Index of the first invalid entry under each convention, or -1. */
  readonly firstInvalidIndices = [-1, -1];
  /** Index of the first entry whose value differs between the conventions, or -1. */
  firstAmbiguousIndex = -1;
  /** Indices of the entries that parse under neither convention. Parsing stops after a few. */
  readonly unparsedIndices: number[] = [];
  /** Their distinct texts. A continuous column is not deduplicated, so it has an entry for each occurrence. */
  readonly unparsedTexts = new Set<string>();
  /** Index of a numeric entry that is formatted like an ID, or -1. */
  idLikeIndex = -1;
  /** The number of entries that parsed. */
  valueCount = 0;
  hasFractions = false;
  /** Index of one entry for each unit, such as "$", "%" or "". */
  readonly entryIndexByUnit = new Map<string, number>();

  constructor(entryCount: number) {
    // The conventions share one array until they differ, at which point usually only one remains valid.
    const sharedValues = new Float64Array(entryCount);
    this.values = [sharedValues, sharedValues];
  }

  setValues(entry: number, firstValue: number, secondValue: number): void {
    this.valueCount++;
    if (firstValue !== secondValue && this.firstAmbiguousIndex < 0) {
      this.firstAmbiguousIndex = entry;
      if (!Number.isNaN(firstValue) && !Number.isNaN(secondValue)) this.values[1] = this.values[0]?.slice();
    }
    this.#storeValue(0, entry, firstValue);
    this.#storeValue(1, entry, secondValue);
  }

  setMissing(entry: number): void {
    for (const values of this.values) if (values) values[entry] = Number.NaN;
  }

  #storeValue(convention: 0 | 1, entry: number, value: number): void {
    const values = this.values[convention];
    if (!values) return;
    if (Number.isNaN(value)) [this.values[convention], this.firstInvalidIndices[convention]] = [undefined, entry];
    else values[entry] = value;
  }
}

/** A column with more distinct unparsed texts or ID-like entries than this is text. */
export const MAX_UNPARSED_TEXTS = 20;
const SPACE = 32;
const APOSTROPHE = 39;

function isMissingToken(text: string, { missing }: Dialect): boolean {
  return isNonTextMissingToken(text) || missing?.has(text) === true;
}

/** Returns the values of the numeric missing-value tokens, so that -999 also matches -999.0. */
function parseNumericTokens(tokens: ReadonlySet<string>): Set<number> {
  const parsedNumbers = [...tokens].flatMap((token) => parseFormattedNumber(token) ?? []);
  return new Set(
    parsedNumbers.map(({ decimalPointValue, decimalCommaValue }) =>
      Number.isNaN(decimalPointValue) ? decimalCommaValue : decimalPointValue,
    ),
  );
}

/** Parses the entries as numbers. Unless `shouldAllowIds`, stops early if many are ID-like and all are integers. */
export function parseNumberEntries(cells: CellDictionary, dialect: Dialect, shouldAllowIds: boolean): ParsedEntries {
  const { bytes, starts, entryCount } = cells;
  const parsedEntries = new ParsedEntries(entryCount);
  const missingNumbers = dialect.missing && parseNumericTokens(dialect.missing);
  let [idLikeCount, unitlessIndex, decimalSeparator] = [0, -1, POINT];
  for (let entry = 0; entry < entryCount && parsedEntries.unparsedTexts.size <= MAX_UNPARSED_TEXTS; entry++) {
    const start = starts[entry];
    const end = starts[entry + 1];
    // The decimal separator that last succeeded is tried first.
    let value = parseSimpleNumber(cells, start, end, decimalSeparator);
    if (Number.isNaN(value)) {
      decimalSeparator = decimalSeparator === POINT ? COMMA : POINT;
      value = parseSimpleNumber(cells, start, end, decimalSeparator);
    }
    if (!Number.isNaN(value)) {
      const isOtherConventionValid = parsedEntries.values[decimalSeparator === POINT ? 1 : 0] !== undefined;
      const otherConventionValue = isOtherConventionValid
        ? reinterpretAsThousands(value, bytes, start, end, decimalSeparator)
        : Number.NaN;
      const decimalPointValue = decimalSeparator === POINT ? value : otherConventionValue;
      const preferredValue = Number.isNaN(decimalPointValue) ? value : decimalPointValue;
      if (missingNumbers?.has(preferredValue)) parsedEntries.setMissing(entry);
      else {
        parsedEntries.setValues(entry, decimalPointValue, decimalSeparator === POINT ? otherConventionValue : value);
        parsedEntries.hasFractions ||= !Number.isInteger(preferredValue);
        if (value !== 0) unitlessIndex = entry;
      }
      continue;
    }
    const text = normalizeCell(cells.decodeEntry(entry), dialect.quotes);
    const parsedNumber = dialect.missing?.has(text) ? undefined : parseFormattedNumber(text);
    if (!parsedNumber) {
      if (isMissingToken(text, dialect)) parsedEntries.setMissing(entry);
      else {
        parsedEntries.unparsedIndices.push(entry);
        parsedEntries.unparsedTexts.add(text);
      }
      continue;
    }
    const { decimalPointValue, decimalCommaValue, unit, isIdLike } = parsedNumber;
    parsedEntries.setValues(entry, decimalPointValue, decimalCommaValue);
    parsedEntries.hasFractions ||=
      Math.abs(Number.isNaN(decimalPointValue) ? decimalCommaValue : decimalPointValue) % 1 > 0;
    if (decimalPointValue !== 0 && decimalCommaValue !== 0) parsedEntries.entryIndexByUnit.set(unit, entry);
    if (!isIdLike || shouldAllowIds) continue;
    parsedEntries.idLikeIndex = entry;
    if (++idLikeCount > MAX_UNPARSED_TEXTS && !parsedEntries.hasFractions) break;
  }
  if (unitlessIndex >= 0) parsedEntries.entryIndexByUnit.set("", unitlessIndex);
  return parsedEntries;
}

/** Parses the entries with `parseText`, which returns both conventions' values. Stops at the first failure. */
function parseEntries(
  cells: CellDictionary,
  dialect: Dialect,
  parseText: (text: string) => readonly [number, number] | undefined,
  parseBytes?: typeof parseSimpleTime,
): ParsedEntries {
  const parsedEntries = new ParsedEntries(cells.entryCount);
  for (let entry = 0; entry < cells.entryCount && parsedEntries.unparsedIndices.length === 0; entry++) {
    const value = parseBytes ? parseBytes(cells, cells.starts[entry], cells.starts[entry + 1]) : Number.NaN;
    if (!Number.isNaN(value)) {
      parsedEntries.setValues(entry, value, value);
      continue;
    }
    const text = normalizeCell(cells.decodeEntry(entry), dialect.quotes);
    const values = dialect.missing?.has(text) ? undefined : parseText(text);
    if (values) parsedEntries.setValues(entry, values[0], values[1]);
    else if (isMissingToken(text, dialect)) parsedEntries.setMissing(entry);
    else parsedEntries.unparsedIndices.push(entry);
  }
  return parsedEntries;
}

/** Parses the entries as dates. */
export function parseDateEntries(cells: CellDictionary, dialect: Dialect): ParsedEntries {
  return parseEntries(cells, dialect, parseDate, dialect.missing ? undefined : parseSimpleTime);
}

/** Parses the entries as true/false and, if `isDeclared`, also as yes/no or 1/0. */
export function parseBooleanEntries(cells: CellDictionary, dialect: Dialect, isDeclared: boolean): ParsedEntries {
  return parseEntries(cells, dialect, (text) =>
    isDeclared || /^(?:true|false)$/i.test(text) ? parseTypedText(text, "boolean") : undefined,
  );
}

/**
 * Returns the raw cells that look like missing-value tokens but are levels here: - beside +, and NA among uppercase
 * codes if it is quoted as they are. R quotes text, and writes a missing value as a bare NA.
 */
export function findLiteralTokens(cells: CellDictionary, dialect: Dialect): string[] {
  if (cells.entryCount > 1000) return [];
  const rawCells = Array.from({ length: cells.entryCount }, (_, entry) => cells.decodeEntry(entry).trim());
  const rawLevels = rawCells.filter((cell) => !isDefaultMissingToken(normalizeCell(cell, dialect.quotes)));
  if (rawLevels.some((cell) => /^"?\+"?$/.test(cell))) return ["-", "--", '"-"', '"--"'];
  if (rawLevels.length === 0 || !rawLevels.every((cell) => /^"?[A-Z]{2,5}"?$/.test(cell))) return [];
  return rawLevels.every((cell) => cell[0] === '"') ? ['"NA"'] : ["NA", '"NA"'];
}

/** Parses the cells as text. `literalTokens` lists the default missing-value tokens to keep as levels. */
export function parseTextColumn(cells: CellDictionary, dialect: Dialect, literalTokens: readonly string[]): TextColumn {
  const { quotes, hasMinimalQuoting, missing } = dialect;
  const isMissingText = (text: string, rawText: string): boolean =>
    missing ? text === "" || missing.has(text) : isDefaultMissingToken(text) && !literalTokens.includes(rawText.trim());
  const { bytes, starts, entryCount } = cells;
  const codes = new Int32Array(cells.codes.subarray(0, cells.rowCount));
  const newCodes = new Int32Array(entryCount);
  let levels = new Array<string>(entryCount);
  let [levelCount, areLevelsDistinct] = [0, cells.hasDistinctEntries];
  for (let entry = 0; entry < entryCount; entry++) {
    const rawText = cells.decodeEntry(entry);
    const [start, end] = [starts[entry], starts[entry + 1]];
    // Most cells are ASCII, with no padding, quote or apostrophe.
    const isSimpleAscii = rawText.length === end - start && bytes[start] > APOSTROPHE && bytes[end - 1] > SPACE;
    const quotedContent = quotes && !isSimpleAscii ? unquoteCell(rawText) : undefined;
    const isLiteral = hasMinimalQuoting && quotedContent !== undefined;
    const text = isSimpleAscii ? rawText : isLiteral ? quotedContent : normalizeText(quotedContent ?? rawText);
    if (isLiteral ? missing?.has(text) : isMissingText(text, rawText)) newCodes[entry] = MISSING_CODE;
    else {
      levels[levelCount] = isSimpleAscii ? text : unescapeFormula(text);
      areLevelsDistinct &&= isSimpleAscii || levels[levelCount] === rawText;
      newCodes[entry] = levelCount++;
    }
  }
  levels.length = levelCount;
  if (!areLevelsDistinct) {
    const codeByLevel = new Map<string, number>();
    for (let entry = 0; entry < cells.entryCount; entry++) {
      const level = levels[newCodes[entry]];
      if (level !== undefined)
        newCodes[entry] = codeByLevel.get(level) ?? codeByLevel.set(level, codeByLevel.size).size - 1;
    }
    levels = [...codeByLevel.keys()];
  }
  return { type: "text", codes: levels.length === entryCount ? codes : remapCodes(codes, newCodes), levels };
}
