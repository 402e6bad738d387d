// Helpers for categorical columns: level frequencies and lookup tables.

import { createArrayReader, type Reader, readString } from "../model/serialization.ts";
import { selectTopK } from "../stats/value-counts.ts";
import { type Column, MISSING_CODE, type TextColumn, UNSEEN_CODE } from "../table/column.ts";
import { assertCategorical } from "../table/column-types.ts";
import type { Features } from "../table/input.ts";
import { matchLevels, toTextColumn } from "../table/schema.ts";
import { getColumn } from "./column-operations.ts";
import { withExpectedLength } from "./step.ts";

/** Creates a reader of the saved levels of `columnCount` columns. */
export function createLevelsReader(columnCount: number): Reader<readonly (readonly string[])[]> {
  return withExpectedLength(createArrayReader(createArrayReader(readString)), columnCount);
}

/** Whether a column is text. */
export function isText({ type }: Column): boolean {
  return type === "text";
}

/** Whether an encoder selects a column by default. Throws on numbers or dates held as undeclared text. */
export function isCategorical(column: Column, name: string): boolean {
  assertCategorical(column, name);
  return isText(column);
}

/** Whether any of a column's values is missing. */
export function hasMissing(column: Column): boolean {
  return column.type === "text" ? column.codes.includes(MISSING_CODE) : column.values.includes(Number.NaN);
}

/** Returns a column as text. The levels of a numeric column are in numeric order. */
export function getTextColumn(features: Features, index: number): TextColumn {
  return toTextColumn(getColumn(features, index));
}

/** The total row weight of each level. */
export function sumWeightsByLevel(
  { codes, levels }: { codes: Int32Array; levels: readonly unknown[] },
  weights?: Float64Array,
): Float64Array {
  const weightSums = new Float64Array(levels.length);
  for (let row = 0; row < codes.length; row++)
    if (codes[row] >= 0) weightSums[codes[row]] += weights ? weights[row] : 1;
  return weightSums;
}

/** The codes of the levels that occur in at least one row. */
export function getObservedCodes({ codes, levels }: TextColumn): number[] {
  const isObserved = new Uint8Array(levels.length + 1);
  for (let row = 0; row < codes.length; row++) isObserved[codes[row] + 1] = 1;
  const observedCodes: number[] = [];
  for (let code = 0; code < levels.length; code++) if (isObserved[code + 1]) observedCodes.push(code);
  return observedCodes;
}

/** The `maxLevelCount` levels of greatest total weight, in descending order. Ties are broken by sort order. */
export function getMostFrequentLevels(column: TextColumn, maxLevelCount: number, weights?: Float64Array): string[] {
  const { levels } = column;
  const weightSums = sumWeightsByLevel(column, weights);
  const compareLevels = (firstCode: number, secondCode: number): number =>
    weightSums[secondCode] - weightSums[firstCode] || (levels[firstCode] < levels[secondCode] ? -1 : 1);
  const observedCodes = [...levels.keys()].filter((code) => weightSums[code] > 0);
  return selectTopK(observedCodes, maxLevelCount, compareLevels).map((code) => levels[code]);
}

/** Replaces `MISSING` by `newCode`. Copies `codes` only if a value is missing. */
export function replaceMissingCodes(codes: Int32Array, newCode: number): Int32Array {
  if (!codes.includes(MISSING_CODE)) return codes;
  const replacedCodes = new Int32Array(codes.length);
  for (let row = 0; row < codes.length; row++) replacedCodes[row] = codes[row] === MISSING_CODE ? newCode : codes[row];
  return replacedCodes;
}

/** A lookup table for {@link lookUpLevels} that maps each of `levelCount` levels to its own code. */
export function createCodeTable(levelCount: number, unseenValue: number, missingValue: number): Float64Array {
  const lookupTable = new Float64Array(levelCount - UNSEEN_CODE).map((_, index) => index + UNSEEN_CODE);
  lookupTable.set([unseenValue, missingValue]);
  return lookupTable;
}

function gatherByCode<Output extends Float64Array | Int32Array>(
  codes: Int32Array,
  lookupTable: Float64Array,
  output: Output,
): Output {
  for (let row = 0; row < codes.length; row++) output[row] = lookupTable[codes[row] - UNSEEN_CODE];
  return output;
}

/** Writes each row's entry of `lookupTable`, whose entries are: unseen level, missing value, then each of `levels`. */
export function lookUpLevels<Output extends Float64Array | Int32Array>(
  column: TextColumn,
  levels: readonly string[],
  lookupTable: Float64Array,
  output: Output,
): Output {
  if (column.codes.length < column.levels.length)
    return gatherByCode(matchLevels(column, levels).codes, lookupTable, output);
  // Translating the column's dictionary first saves a pass over its rows.
  const dictionary = Int32Array.from(createCodeTable(column.levels.length, UNSEEN_CODE, MISSING_CODE));
  const { codes } = matchLevels({ ...column, codes: dictionary }, levels);
  return gatherByCode(column.codes, gatherByCode(codes, lookupTable, new Float64Array(codes.length)), output);
}
