// The `pandas_categorical` line of a LightGBM file: one list per pandas category column, without the columns' indices.
import { formatValueList, ShrinkfitError } from "../../core/errors.ts";
import type { CategoryList } from "../category-lists.ts";
import { assertValidModelFile } from "../imported-model.ts";

/** What a file records about the training columns. */
export interface ColumnEvidence {
  readonly names: readonly string[];
  /** Per column: "none" if it is unused, "[min:max]" if it is numeric, and "-1:0:1" (its codes) if it is categorical. */
  readonly featureInfos: readonly string[];
  /** The columns that the parameters or the splits treat as categorical. */
  readonly categoricalColumns: ReadonlySet<number>;
}

function reviveLargeInteger(_key: string, value: unknown, context?: { source?: string }): unknown {
  const isLargeInteger = !Number.isSafeInteger(value) && /^-?\d+$/.test(context?.source ?? "");
  return isLargeInteger ? BigInt(context?.source as string) : value;
}

function isCategoryList(list: unknown): boolean {
  return Array.isArray(list) && list.every((value) => typeof value !== "object");
}

/** Parses the lists in `footer`, the text after the trees. Empty if the model was not trained on a data frame. */
export function readCategoryLists(footer: string): CategoryList[] {
  let lists: unknown;
  try {
    lists = JSON.parse(/^pandas_categorical:(.*)/m.exec(footer)?.[1] ?? "[]", reviveLargeInteger) ?? [];
  } catch {
    // Reported by the assertion below.
  }
  const isValid = Array.isArray(lists) && lists.every(isCategoryList);
  assertValidModelFile("LightGBM", isValid, "pandas_categorical must be null or lists of categories");
  return lists as CategoryList[];
}

/** The largest training value of a column; -1 if the file does not record one. */
function getMaxCode(featureInfo = ""): number {
  return featureInfo
    .split(/[[\]:]/)
    .reduce((maxCode, text) => (text && Number(text) > maxCode ? Number(text) : maxCode), -1);
}

/**
 * The column of each list. By default LightGBM treats exactly the unordered category columns as categorical; with
 * ordered categories or an explicit `categorical_feature`, the two sets differ and this throws.
 */
export function findListColumns(lists: readonly CategoryList[], evidence: ColumnEvidence): number[] {
  const { names, featureInfos, categoricalColumns } = evidence;
  const columns = [...names.keys()].filter(
    (column) => categoricalColumns.has(column) || /^-?\d/.test(featureInfos[column] ?? ""),
  );
  function isListColumn(column: number, listIndex: number): boolean {
    const [lastCode, maxCode] = [lists[listIndex].length - 1, getMaxCode(featureInfos[column])];
    if (maxCode >= lastCode || maxCode < 0) return maxCode <= lastCode;
    // The last category did not occur in this column, so a neighboring numeric column may hold the list's codes.
    return !featureInfos.slice((columns[listIndex - 1] ?? -1) + 1, columns[listIndex + 1]).includes(`[0:${lastCode}]`);
  }
  if (columns.length === lists.length && columns.every(isListColumn)) return columns;
  throw new ShrinkfitError(
    "INVALID_OPTION",
    `importLightGbm: the file has ${lists.length} category lists, the first being ${formatValueList(lists[0], 4)}, and does not ` +
      'determine their columns. Pass { categoryColumns } with the names of the pandas category columns, or { categories: "codes" }.',
  );
}
