// A fast path around `matchSchema` for one row, where building columns would cost more than the prediction.

import { isList } from "../core/options.ts";
import type { Input } from "./input.ts";
import { lookUpLevel } from "./rare-levels.ts";
import { getLevelCodes, type Schema } from "./schema.ts";

/**
 * The numbers and level codes of `x`, with NaN for a missing value or an unseen level, if it is an array of one row
 * whose every value has its column's type. Otherwise undefined: `matchSchema` then converts or rejects it.
 */
export function readSingleRow({ names, levels }: Schema, x: Input): number[] | undefined {
  const row = Array.isArray(x) && x.length === 1 ? x[0] : undefined;
  if (typeof row !== "object" || row === null) return undefined;
  const isPositional = isList(row);
  if (isPositional && row.length !== names.length) return undefined;
  const values = new Array<number>(names.length).fill(Number.NaN);
  for (let column = 0; column < names.length; column++) {
    const value = isPositional ? row[column] : row[names[column]];
    const columnLevels = levels[column];
    if (columnLevels && typeof value === "string")
      values[column] = lookUpLevel(getLevelCodes(columnLevels), columnLevels, value) ?? Number.NaN;
    else if (!columnLevels && (typeof value === "number" || typeof value === "boolean")) values[column] = Number(value);
    else if (value !== null) return undefined;
  }
  return values;
}
