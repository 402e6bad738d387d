// Converts the category lists of a model file to the levels and coded columns of an ensemble.
import { createEnumRule, type OptionRule } from "../core/options.ts";
import type { CodedColumn } from "../trees/ensemble.ts";

/** A column's categories in code order. An integer that a double cannot hold exactly is a bigint. */
export type CategoryList = readonly (string | number | boolean | bigint)[];

/** The option that both importers take. */
export interface ImportOptions {
  /**
   * How rows give a column whose categories the file lists: as the training data's own values, or as their integer
   * codes. Default "values".
   */
  readonly categories?: "values" | "codes";
}

/** The rule of `categories`. */
export function createCategoriesRule(): OptionRule {
  return createEnumRule("values", "codes");
}

function isAscendingNumbers(list: CategoryList): list is readonly number[] {
  return list.every((value, code) => typeof value === "number" && (code === 0 || value > (list[code - 1] as number)));
}

/** Ascending numbers become a coded column. Any other list becomes text levels, which keep the file's code order. */
export function encodeCategoryLists(listsByColumn: ReadonlyMap<number, CategoryList>, featureCount: number) {
  const levels = Array<readonly string[] | null>(featureCount).fill(null);
  const codedColumns: CodedColumn[] = [];
  let hasConvertedLevels: true | undefined;
  for (const [column, list] of listsByColumn) {
    if (isAscendingNumbers(list)) {
      codedColumns.push({ column, values: Float64Array.from(list) });
      continue;
    }
    levels[column] = Object.freeze(list.map(String));
    if (list.some((value) => typeof value !== "string")) hasConvertedLevels = true;
  }
  return { levels, codedColumns, hasConvertedLevels };
}
