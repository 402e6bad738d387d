// The fitted transformer of the encoders that map each level to a number: ordinal, target and rate level.

import {
  assertValidModel,
  createArrayReader,
  createObjectReader,
  readFloat64Array,
  readString,
} from "../model/serialization.ts";
import { UNSEEN_CODE } from "../table/column.ts";
import { getOutputNames, replaceColumns } from "./column-operations.ts";
import { createLevelsReader, getTextColumn, lookUpLevels } from "./levels.ts";
import { type ColumnSelection, createColumnTable, type TransformerSpec, withExpectedLength } from "./step.ts";

/** The fitted state of an encoder that maps each level to one or more numbers. */
export interface LevelValues {
  /** For each column, the levels seen in training. */
  readonly levels: readonly (readonly string[])[];
  /** Each output's column name suffix: empty for a single output, and `.class` for one output per class. */
  readonly suffixes: readonly string[];
  /** For each column and output: the encoding of an unseen level, of a missing value, and then of each level. */
  readonly values: readonly (readonly Float64Array[])[];
}

/** The column names after each selected column is replaced by its outputs. */
export function getEncodedNames(selection: ColumnSelection, suffixes: readonly string[]): readonly string[] {
  return getOutputNames(selection, (selectionIndex) =>
    suffixes.map((suffix) => selection.columns[selectionIndex] + suffix),
  );
}

/** Loads, applies and describes a fitted encoder that is a lookup table by level. */
export const levelValuesSpec: TransformerSpec<LevelValues> = {
  createStateReader: (columnCount) => (value, path) => {
    const state = createObjectReader({
      levels: createLevelsReader(columnCount),
      suffixes: createArrayReader(readString),
      values: withExpectedLength(createArrayReader(createArrayReader(readFloat64Array)), columnCount),
    })(value, path);
    const { levels, suffixes, values } = state;
    const hasExpectedShape = (lookupTables: readonly Float64Array[], selectionIndex: number): boolean =>
      lookupTables.length === suffixes.length &&
      lookupTables.every((lookupTable) => lookupTable.length === levels[selectionIndex].length - UNSEEN_CODE);
    assertValidModel(values.every(hasExpectedShape), `${path}.values must have one number for each level and output`);
    // Only the entries for a missing and an unseen level, which come first, may be NaN.
    const areFinite = values.flat().every((lookupTable) => lookupTable.subarray(-UNSEEN_CODE).every(Number.isFinite));
    assertValidModel(areFinite, `${path}.values must be finite for every level`);
    return state;
  },
  createTransform({ levels, suffixes, values }, selection) {
    const { columnIndices } = selection;
    const names = getEncodedNames(selection, suffixes);
    return {
      names,
      applyTransform: (features) =>
        replaceColumns(features, columnIndices, names, (selectionIndex) => {
          const column = getTextColumn(features, columnIndices[selectionIndex]);
          return values[selectionIndex].map((lookupTable) => ({
            type: "number",
            values: lookUpLevels(column, levels[selectionIndex], lookupTable, new Float64Array(features.rows)),
          }));
        }),
    };
  },
  describeState: ({ levels }, columns) => createColumnTable(columns, { levels: levels.map(({ length }) => length) }),
};
