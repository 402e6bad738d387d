// Unsupervised encoders of categorical columns: text, and numeric category codes.

import { formatValue, ShrinkfitError } from "../core/errors.ts";
import {
  booleanRule,
  checkOptions,
  createIntegerRule,
  type OptionRule,
  stringRule,
  withForeignNames,
} from "../core/options.ts";
import { toDenseColumns } from "../design/column-storage.ts";
import { createDesignMatrix } from "../design/design-matrix.ts";
import { SparseMatrix } from "../linalg/sparse-matrix.ts";
import { createArrayReader, createObjectReader, readBoolean, readString } from "../model/serialization.ts";
import type { Label } from "../model/types.ts";
import { type Column, MISSING_CODE, type TextColumn, UNSEEN_CODE } from "../table/column.ts";
import { findColumnIndices } from "../table/column-source.ts";
import type { Features } from "../table/input.ts";
import { createInvalidValueError } from "../table/per-row.ts";
import { markRareLevels } from "../table/rare-levels.ts";
import { matchLevels, toTextColumn } from "../table/schema.ts";
import { Table } from "../table/table.ts";
import {
  assertNoPassthroughText,
  compressColumns,
  flatMapSelectedColumns,
  getColumn,
  getNumericColumn,
  getOutputNames,
  replaceColumns,
} from "./column-operations.ts";
import { type LevelValues, levelValuesSpec } from "./level-values.ts";
import {
  createCodeTable,
  createLevelsReader,
  getMostFrequentLevels,
  getObservedCodes,
  getTextColumn,
  hasMissing,
  isCategorical,
  lookUpLevels,
} from "./levels.ts";
import {
  type BuiltInStep,
  createColumnsRule,
  createColumnTable,
  defineStep,
  type FitContext,
  type StepOptions,
  type TransformerSpec,
  withExpectedLength,
} from "./step.ts";

/** Options of {@link oneHotEncoder}. */
export interface OneHotOptions extends StepOptions {
  /** Whether to return a `SparseMatrix`. Default: true if that is smaller and no other column holds text or dates. */
  readonly sparse?: boolean;
}

/** The fitted state of {@link oneHotEncoder}. */
export interface Indicators {
  /** For each column, the sorted levels seen in training. */
  readonly levels: readonly (readonly string[])[];
  /** For each column, whether the training data had missing values, which then get their own indicator. */
  readonly hasGaps: readonly boolean[];
  readonly sparse: boolean;
}

/** Options of {@link ordinalEncoder}. */
export interface OrdinalOptions extends StepOptions {
  /** The levels of some columns, from lowest to highest. Default: sorted. */
  readonly order?: Readonly<Record<string, readonly Label[]>>;
}

/** Options of {@link topCategories}. */
export interface TopOptions extends StepOptions {
  /** The number of levels to keep. Default 10. */
  readonly count?: number;
  /** The label that replaces all remaining levels. Default "other". */
  readonly other?: string;
}

/** The fitted state of {@link topCategories}. */
export interface TopLevels {
  /** For each column, the retained levels in descending order of frequency. */
  readonly levels: readonly (readonly string[])[];
  readonly other: string;
}

function getSortedLevels(column: Column): readonly string[] {
  if (column.type !== "text") return Object.freeze(toTextColumn(column).levels);
  return Object.freeze(
    getObservedCodes(column)
      .map((code) => column.levels[code])
      .sort(),
  );
}

/** Loads, applies and describes a fitted {@link oneHotEncoder}. */
export const oneHotSpec: TransformerSpec<Indicators> = {
  createStateReader: (columnCount) =>
    createObjectReader({
      levels: createLevelsReader(columnCount),
      hasGaps: withExpectedLength(createArrayReader(readBoolean), columnCount),
      sparse: readBoolean,
    }),
  createTransform({ levels, hasGaps: hasMissingValues, sparse }, selection) {
    const { columnIndices, columns, inputNames } = selection;
    const labels = levels.map((columnLevels, selectionIndex) =>
      hasMissingValues[selectionIndex] ? [...columnLevels, "(missing)"] : columnLevels,
    );
    const names = getOutputNames(selection, (selectionIndex) =>
      labels[selectionIndex].map((label) => `${columns[selectionIndex]}=${label}`),
    );
    const lookupTables = levels.map(({ length }, selectionIndex) =>
      createCodeTable(length, UNSEEN_CODE, hasMissingValues[selectionIndex] ? length : MISSING_CODE),
    );
    function applyTransform(features: Features): Features {
      const { rows: rowCount } = features;
      const encodedColumns = columnIndices.map((index, selectionIndex): TextColumn => {
        const codes = lookUpLevels(
          getTextColumn(features, index),
          levels[selectionIndex],
          lookupTables[selectionIndex],
          new Int32Array(rowCount),
        );
        return { type: "text", codes, levels: labels[selectionIndex] };
      });
      if (features instanceof SparseMatrix)
        return replaceColumns(features, columnIndices, names, (selectionIndex) => [encodedColumns[selectionIndex]]);
      if (sparse) {
        const outputColumns = flatMapSelectedColumns<Column>(
          inputNames.length,
          columnIndices,
          (selectionIndex) => [encodedColumns[selectionIndex]],
          (index) => getNumericColumn(features, index),
        );
        return new SparseMatrix(rowCount, compressColumns(rowCount, outputColumns), names);
      }
      const indicators = toDenseColumns(createDesignMatrix(new Table(rowCount, columns, encodedColumns), "all levels"));
      let nextIndicatorIndex = 0;
      return replaceColumns(features, columnIndices, names, (selectionIndex) =>
        labels[selectionIndex].map(() => ({ type: "number", values: indicators[nextIndicatorIndex++] })),
      );
    }
    return { names, applyTransform };
  },
  describeState: ({ levels }, columns) => createColumnTable(columns, { levels: levels.map(({ length }) => length) }),
};

/** Encodes each level as a 0/1 indicator column, such as `placement=feed`. An unseen level is 0 in every indicator. */
export function oneHotEncoder(options?: OneHotOptions): BuiltInStep<Indicators, Features> {
  const rules = { columns: createColumnsRule(), sparse: withForeignNames(booleanRule, "sparse_output") };
  const { columns, sparse } = checkOptions("oneHotEncoder", options, rules);
  function fitState({ features, columnIndices, inputNames }: FitContext): Indicators {
    const columnSummaries = columnIndices.map((index) => {
      const column = getColumn(features, index);
      return { levels: getSortedLevels(column), hasGaps: hasMissing(column) };
    });
    const state = {
      levels: columnSummaries.map(({ levels }) => levels),
      hasGaps: columnSummaries.map(({ hasGaps }) => hasGaps),
    };
    if (features instanceof SparseMatrix) {
      if (sparse !== false) return { ...state, sparse: true };
      throw new ShrinkfitError(
        "INVALID_OPTION",
        "oneHotEncoder does not support sparse: false when x is a SparseMatrix. Remove the option.",
      );
    }
    if (sparse) assertNoPassthroughText("oneHotEncoder", features, columnIndices);
    const outputColumnCount = columnSummaries.reduce((sum, { levels }) => sum + levels.length - 1, inputNames.length);
    const selectedIndices = new Set(columnIndices);
    const canBeSparse = features.columns.every(
      ({ type }, index) => selectedIndices.has(index) || (type !== "text" && type !== "date"),
    );
    // A sparse entry takes 12 bytes and a dense one 8.
    return { ...state, sparse: sparse ?? (canBeSparse && 12 * inputNames.length < 8 * outputColumnCount) };
  }
  return defineStep({
    name: "oneHotEncoder",
    options,
    transformerSpec: oneHotSpec,
    columns,
    isDefaultColumn: isCategorical,
    fitState,
  });
}

function createOrderRule(): OptionRule {
  const isLevelOrder = (levels: unknown): boolean =>
    Array.isArray(levels) && new Set(levels.map(String)).size === levels.length;
  return {
    description: 'the distinct levels of columns, such as { size: ["small", "large"] }',
    accepts: (value) =>
      typeof value === "object" && !Array.isArray(value) && Object.values(value ?? [0]).every(isLevelOrder),
    foreignNames: ["categories", "levels"],
  };
}

/** Encodes each column's levels as integers from 0. Missing values and unseen levels are encoded as missing. */
export function ordinalEncoder(options?: OrdinalOptions): BuiltInStep<LevelValues> {
  const { columns, order = {} } = checkOptions("ordinalEncoder", options, {
    columns: createColumnsRule(),
    order: createOrderRule(),
  });
  function fitState(context: FitContext): LevelValues {
    findColumnIndices(context.columns, Object.keys(order));
    const levels = context.columns.map((name, selectionIndex) => {
      const column = getColumn(context.features, context.columnIndices[selectionIndex]);
      if (!Object.hasOwn(order, name)) return markRareLevels(getSortedLevels(column), toTextColumn(column));
      const orderedLevels = Object.freeze(order[name].map(String));
      const row = matchLevels(column, orderedLevels).codes.indexOf(UNSEEN_CODE);
      if (row >= 0)
        throw createInvalidValueError(
          { column, columnName: name, argumentName: `column ${formatValue(name)}` },
          row,
          "Add that level to order",
        );
      return orderedLevels;
    });
    const values = levels.map(({ length }) => [createCodeTable(length, Number.NaN, Number.NaN)]);
    return { levels, suffixes: [""], values };
  }
  const isDefaultColumn = (column: Column, name: string): boolean =>
    Object.hasOwn(order, name) || isCategorical(column, name);
  return defineStep({
    name: "ordinalEncoder",
    options,
    transformerSpec: levelValuesSpec,
    columns,
    isDefaultColumn,
    fitState,
  });
}

/** Loads, applies and describes a fitted {@link topCategories}. */
export const topCategoriesSpec: TransformerSpec<TopLevels> = {
  createStateReader: (columnCount) =>
    createObjectReader({ levels: createLevelsReader(columnCount), other: readString }),
  createTransform({ levels, other: otherLabel }, { inputNames, columnIndices }) {
    const outputLevels = levels.map((retainedLevels) =>
      retainedLevels.includes(otherLabel) ? retainedLevels : [...retainedLevels, otherLabel],
    );
    function applyTransform(features: Features): Features {
      if (features instanceof SparseMatrix && columnIndices.length > 0) {
        throw new ShrinkfitError(
          "INVALID_INPUT",
          "topCategories outputs text, which a SparseMatrix cannot store. Pass x as a table.",
        );
      }
      return replaceColumns(features, columnIndices, inputNames, (selectionIndex) => {
        const columnLevels = outputLevels[selectionIndex];
        const lookupTable = createCodeTable(columnLevels.length, columnLevels.indexOf(otherLabel), MISSING_CODE);
        const codes = lookUpLevels(
          getTextColumn(features, columnIndices[selectionIndex]),
          columnLevels,
          lookupTable,
          new Int32Array(features.rows),
        );
        return [{ type: "text", codes, levels: columnLevels }];
      });
    }
    return { names: inputNames, applyTransform };
  },
  describeState: ({ levels }, columns) =>
    createColumnTable(columns, { kept: levels.map((columnLevels) => columnLevels.slice(0, 30).join(", ")) }),
};

/** Keeps each column's `count` most frequent levels; other and unseen levels become `other`. Keeps missing values. */
export function topCategories(options?: TopOptions): BuiltInStep<TopLevels> {
  const {
    columns,
    count: maxLevelCount = 10,
    other: otherLabel = "other",
  } = checkOptions("topCategories", options, {
    columns: createColumnsRule(),
    count: withForeignNames(createIntegerRule(1), "k", "n", "top", "max_categories"),
    other: stringRule,
  });
  const fitState = ({ features, columnIndices, weights }: FitContext): TopLevels => ({
    levels: columnIndices.map((index) =>
      Object.freeze(getMostFrequentLevels(getTextColumn(features, index), maxLevelCount, weights)),
    ),
    other: otherLabel,
  });
  return defineStep({
    name: "topCategories",
    options,
    transformerSpec: topCategoriesSpec,
    columns,
    isDefaultColumn: isCategorical,
    fitState,
  });
}
