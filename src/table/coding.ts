// How text columns map to indicator columns.
import { toImmutableNames } from "./column-names.ts";
import type { Schema } from "./schema.ts";

/** Which levels get a column: all, for penalized models, or all but the first, for unpenalized ones. */
export type Coding = "all levels" | "drop first";

/** The names of the design matrix's columns, such as `reach` and `placement=feed`. */
export function getDesignColumnNames({ names, levels, formula }: Schema, coding: Coding): readonly string[] {
  if (formula) return formula.columnNames;
  if (!levels.some(Boolean)) return toImmutableNames(names);
  const droppedLevelCount = coding === "drop first" ? 1 : 0;
  return Object.freeze(
    names.flatMap((name, index) => levels[index]?.slice(droppedLevelCount).map((level) => `${name}=${level}`) ?? name),
  );
}
