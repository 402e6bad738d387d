// Selects the categorical columns of a tree model and reads their codes.
import { formatValue, ShrinkfitError } from "../../core/errors.ts";
import {
  createIntegerRule,
  createUnionRule,
  isList,
  type OptionRule,
  stringRule,
  withForeignNames,
} from "../../core/options.ts";
import { SparseMatrix } from "../../linalg/sparse-matrix.ts";
import { takeSparseColumns } from "../../linalg/sparse-slices.ts";
import { type Column, factorizeColumn } from "../../table/column.ts";
import { findColumnIndices } from "../../table/column-source.ts";
import type { Features } from "../../table/input.ts";
import type { Schema } from "../../table/schema.ts";

/** Creates the validation rule for the `categorical` option. */
export function createCategoricalRule(): OptionRule {
  const itemRule = createUnionRule(stringRule, createIntegerRule(0));
  const rule: OptionRule = {
    description: "an array of column names or indices",
    accepts: (value) => isList(value) && Array.from(value).every(itemRule.accepts),
  };
  return withForeignNames(rule, "categorical_feature", "categorical_features", "cat_features");
}

/** Returns the feature indices of the columns in the `categorical` option and of all text columns. */
export function findCategoricalColumns(
  { names, levels }: Schema,
  categorical: ArrayLike<string | number> = [],
): Set<number> {
  const columnSelectors = Array.from(categorical);
  const columnIndices = columnSelectors.filter((column) => typeof column === "number");
  const outOfRangeIndex = columnIndices.find((columnIndex) => columnIndex >= names.length);
  if (outOfRangeIndex !== undefined) {
    throw new ShrinkfitError(
      "INVALID_OPTION",
      `categorical contains ${formatValue(outOfRangeIndex)}, but feature indices range from 0 to ${names.length - 1}.`,
    );
  }
  const namedColumnIndices = findColumnIndices(
    names,
    columnSelectors.filter((column) => typeof column === "string"),
  );
  const categoricalColumns = new Set([...columnIndices, ...namedColumnIndices]);
  for (let column = 0; column < levels.length; column++) if (levels[column]) categoricalColumns.add(column);
  return categoricalColumns;
}

/** A categorical column's codes, negative where missing. */
export interface CategoryCodes {
  readonly codes: Int32Array;
  /** The number of levels. */
  readonly levelCount: number;
  /** For a numeric column, the value of each code. */
  readonly values?: Float64Array;
}

function getColumn(features: Features, column: number): Column {
  if (!(features instanceof SparseMatrix)) return features.columns[column];
  return { type: "number", values: takeSparseColumns(features, [column]).toDense().data };
}

/** Reads one column of features as categories. */
export function readCategories(features: Features, index: number): CategoryCodes {
  const column = getColumn(features, index);
  if (column.type === "text") return { codes: column.codes, levelCount: column.levels.length };
  const { codes, distinctValues } = factorizeColumn(column);
  return { codes, levelCount: distinctValues.length, values: Float64Array.from(distinctValues as number[]) };
}
