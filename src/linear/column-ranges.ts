import type { Coding } from "../table/coding.ts";
import type { Schema } from "../table/schema.ts";

/** The design matrix columns [start, end) that encode one column of x. */
export interface ColumnRange {
  readonly name: string;
  readonly start: number;
  readonly end: number;
  /** For a formula term, the variables whose product it is. */
  readonly variables?: readonly string[];
}

/** The range of each column of x, or of each term of a formula. */
export function getColumnRanges({ names, levels, formula }: Schema, coding: Coding): readonly ColumnRange[] {
  if (formula) return formula.terms;
  let end = 0;
  return names.map((name, index) => {
    const start = end;
    const columnLevels = levels[index];
    end += columnLevels ? columnLevels.length - Number(coding === "drop first") : 1;
    return { name, start, end };
  });
}
