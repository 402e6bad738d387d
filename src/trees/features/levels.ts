// Reads categorical columns in their input codes: a recoded copy would use more memory than the rest of the fit.

import { createIndexRange } from "../../core/random.ts";
import { SparseMatrix } from "../../linalg/sparse-matrix.ts";
import { readTrainingRows, type TrainingData } from "../../model/training-data.ts";
import type { CommonOptions, Given, Target } from "../../model/types.ts";
import { capExtremeWeights } from "../../model/weight-limit.ts";
import { MISSING_CODE, remapCodes, type TextColumn } from "../../table/column.ts";
import { toImmutableNames } from "../../table/column-names.ts";
import { assertCategorical } from "../../table/column-types.ts";
import { type Features, getColumnNames, type Input } from "../../table/input.ts";
import { markRareLevelsOfColumns } from "../../table/rare-levels.ts";
import { getLevelCodes, type Schema } from "../../table/schema.ts";
import { divideCellsIntoBatches } from "../../validation/trial-sampling.ts";
import { type CategoryCodes, readCategories } from "./categories.ts";
import { concatenateArrays, type FeatureRows } from "./rows.ts";

/** A categorical column over all rows. `levelCount` is the number of levels in the model. */
export interface CategoricalColumn extends CategoryCodes {
  /** For each of the `codes`, its level in the model; negative if no training row has it. */
  readonly modelCodes: Int32Array;
}

/** The levels that occur, sorted. */
function findUsedLevels({ codes, levels }: TextColumn): readonly string[] {
  const isUsed = new Uint8Array(levels.length);
  for (let row = 0, unseenCount = levels.length; row < codes.length && unseenCount > 0; row++) {
    if (codes[row] < 0 || isUsed[codes[row]]) continue;
    isUsed[codes[row]] = 1;
    unseenCount--;
  }
  return Object.freeze(levels.filter((_, code) => isUsed[code]).sort());
}

function getTextColumn(features: Features, index: number): TextColumn | undefined {
  const column = features instanceof SparseMatrix ? undefined : features.columns[index];
  return column?.type === "text" ? column : undefined;
}

function inferSchema(features: Features): Schema {
  const names = toImmutableNames(getColumnNames(features));
  const levels =
    features instanceof SparseMatrix
      ? new Array(names.length).fill(null)
      : features.columns.map((column) => (column.type === "text" ? findUsedLevels(column) : null));
  return { names, levels };
}

/** Reads the input of a tree model, and infers its schema without recoding the text columns. */
export function readTreeTrainingData(
  x: Input,
  y: Target,
  options: Given & CommonOptions & { readonly categorical?: ArrayLike<unknown> },
): TrainingData {
  const trainingRows = capExtremeWeights(divideCellsIntoBatches(readTrainingRows(x, y, options), options.seed));
  const declaredColumns = Array.from(options.categorical ?? []);
  for (const [index, name] of getColumnNames(trainingRows.features).entries()) {
    const column = getTextColumn(trainingRows.features, index);
    if (column && !declaredColumns.includes(name) && !declaredColumns.includes(index)) assertCategorical(column, name);
  }
  const schema = inferSchema(trainingRows.features);
  markRareLevelsOfColumns(schema.levels, trainingRows.features);
  return { ...trainingRows, schema };
}

function readColumnLevels(features: Features, schema: Schema, index: number): CategoricalColumn {
  const categories = readCategories(features, index);
  const textColumn = getTextColumn(features, index);
  if (!textColumn) return { ...categories, modelCodes: createIndexRange(categories.levelCount) };
  const codeByLevel = getLevelCodes(schema.levels[index] as readonly string[]);
  const modelCodes = Int32Array.from(textColumn.levels, (level) => codeByLevel.get(level) ?? MISSING_CODE);
  return { codes: textColumn.codes, modelCodes, levelCount: codeByLevel.size };
}

/** Reads a categorical column. A validation row whose level the training rows lack counts as missing. */
export function readLevels({ training, validation }: FeatureRows, index: number): CategoricalColumn {
  const trainingLevels = readColumnLevels(training.features, training.schema, index);
  if (!validation) return trainingLevels;
  const validationLevels = readColumnLevels(validation, training.schema, index);
  const getLevelKey = ({ values, modelCodes }: CategoricalColumn, code: number): number => (values ?? modelCodes)[code];
  const trainingCodeByKey = new Map(
    Array.from(trainingLevels.modelCodes, (_, code) => [getLevelKey(trainingLevels, code), code]),
  );
  const codeMapping = validationLevels.modelCodes.map(
    (_, code) => trainingCodeByKey.get(getLevelKey(validationLevels, code)) ?? MISSING_CODE,
  );
  return {
    ...trainingLevels,
    codes: concatenateArrays(trainingLevels.codes, remapCodes(validationLevels.codes, codeMapping)),
  };
}
