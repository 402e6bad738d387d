// The trees and feature encodings that boosted models and forests have in common.

import { type Report, truncateTable, withNotebookDisplay } from "../core/display.ts";
import { formatValue, ShrinkfitError } from "../core/errors.ts";
import {
  assertValidModel,
  createArrayReader,
  createObjectReader,
  createOptionalReader,
  type Reader,
  readBoolean,
  readFloat64Array,
  readInteger,
  readNumber,
  readSchema,
  type SavedModel,
  serializeModel,
} from "../model/serialization.ts";
import type { Schema } from "../table/schema.ts";
import { createTreeReader, type Tree } from "./tree.ts";

/** A numeric categorical column. A value's code is its index in `values`; any other value is treated as missing. */
export interface CodedColumn {
  readonly column: number;
  /** Strictly ascending. */
  readonly values: Float64Array;
}

/** Two text or coded columns as one, whose levels are the level pairs that occurred in training. */
export interface CategoryCross {
  readonly firstColumn: number;
  readonly secondColumn: number;
  /** The `getPairKey` of each pair, strictly ascending. A pair's code is its index. */
  readonly keys: Float64Array;
}

/** Maps each level of a text column, coded column or cross to a target mean or frequency, which trees split by threshold. */
export interface LevelStatistic {
  readonly column: number;
  /** For a statistic of a cross: its index in `crosses`. Then `column` is its first column. */
  readonly cross?: number;
  /** One for each code. NaN counts as missing. */
  readonly values: Float64Array;
  /** The value for a missing or unseen level. With NaN, each split's default direction for missing values applies. */
  readonly missing: number;
}

/** A sum of trees. */
export interface Ensemble {
  readonly schema: Schema;
  readonly codedColumns: readonly CodedColumn[];
  /** Statistic `k` is the trees' feature `schema.names.length + k`. */
  readonly statistics: readonly LevelStatistic[];
  readonly crosses?: readonly CategoryCross[];
  /** The initial raw score of each output. */
  readonly baseScores: Float64Array;
  /** 1, where tree `t` adds to output `t % outputs`; or the number of outputs, where each tree adds to all. */
  readonly leafWidth: number;
  readonly trees: readonly Tree[];
  /** Whether an implicit entry of a sparse matrix is missing, as in XGBoost, instead of 0. */
  readonly absentIsMissing?: boolean;
  /** XGBoost's `missing` parameter: a float32 value that is missing in every numeric column. */
  readonly missingValue?: number;
  /** Whether some levels of an imported model were not strings in its file, so that an export would change their type. */
  readonly hasConvertedLevels?: boolean;
}

/** The column of the schema that a tree's feature comes from. */
export function getFeatureColumn({ schema, statistics }: Ensemble, feature: number): number {
  const columnCount = schema.names.length;
  return feature < columnCount ? feature : statistics[feature - columnCount].column;
}

/** The cross that a tree's feature comes from, if any. */
export function getFeatureCross({ schema, statistics, crosses }: Ensemble, feature: number): CategoryCross | undefined {
  const crossIndex = crosses && statistics[feature - schema.names.length]?.cross;
  return crossIndex === undefined ? undefined : crosses?.[crossIndex];
}

/** The feature importance measure: the fraction of the total training loss reduction, or the split count. */
export type ImportanceKind = "gain" | "splits";

/** Each column's importance. The two columns of a cross each get half of its gain, and each count its splits. */
export function computeImportance(ensemble: Ensemble, kind: ImportanceKind): Float64Array {
  if (kind !== "gain" && kind !== "splits") {
    throw new ShrinkfitError(
      "INVALID_OPTION",
      `importance(kind): kind must be "gain" or "splits"; got ${formatValue(kind)}.`,
    );
  }
  const totals = new Float64Array(ensemble.schema.names.length);
  for (const { feature, gain } of ensemble.trees) {
    for (let split = 0; split < feature.length; split++) {
      const cross = getFeatureCross(ensemble, feature[split]);
      const amount = kind === "gain" ? gain[split] / (cross ? 2 : 1) : 1;
      totals[getFeatureColumn(ensemble, feature[split])] += amount;
      if (cross) totals[cross.secondColumn] += amount;
    }
  }
  const total = totals.reduce((sum, value) => sum + value, 0);
  const importances = kind === "gain" && total > 0 ? totals.map((value) => value / total) : totals;
  return withNotebookDisplay(importances, () => {
    const rows = ensemble.schema.names.map((name, column) => [name, importances[column]] as const);
    rows.sort(([, first], [, second]) => second - first);
    return { title: "Feature importance", parts: truncateTable({ header: ["feature", kind], rows }) };
  });
}

const MAX_REPORTED_FEATURES = 10;

/** The size of the trees and the most important features, for a model's report. */
export function describeTrees(ensemble: Ensemble): Report["parts"] {
  const { trees, schema } = ensemble;
  const leafCount = trees.reduce((sum, tree) => sum + tree.leafCover.length, 0);
  const [gain, splitCounts] = [computeImportance(ensemble, "gain"), computeImportance(ensemble, "splits")];
  const usedColumns = [...splitCounts.keys()].filter((column) => splitCounts[column] > 0);
  const reportedColumns = usedColumns
    .sort((first, second) => gain[second] - gain[first])
    .slice(0, MAX_REPORTED_FEATURES);
  return [
    `${leafCount} leaves in all, with splits on ${usedColumns.length} of ${schema.names.length} features`,
    {
      header: ["feature", "share of gain", "splits"],
      rows: reportedColumns.map((column) => [schema.names[column], gain[column], splitCounts[column]]),
    },
  ];
}

function sortFields(value: unknown): unknown {
  // A level list keeps its identity, by which its rare levels are found.
  if (Array.isArray(value)) return typeof value[0] === "string" ? value : value.map(sortFields);
  if (typeof value !== "object" || value === null || ArrayBuffer.isView(value)) return value;
  const fields = Object.entries(value).sort(([first], [second]) => (first < second ? -1 : 1));
  return Object.fromEntries(fields.map(([name, field]) => [name, sortFields(field)]));
}

/** Serializes a model's state with sorted keys, so that the JSON does not depend on property insertion order. */
export function saveTrees(kind: string, version: number, state: { readonly ensemble: Ensemble }): SavedModel {
  return serializeModel(kind, version, sortFields(state) as object);
}

function isAscending(values: Float64Array): boolean {
  return values.every((value, index) => index === 0 || value > values[index - 1]);
}

/** Reads a saved {@link Ensemble}. */
export const readEnsemble: Reader<Ensemble> = (value, path) => {
  const metadata = createObjectReader({
    schema: readSchema,
    codedColumns: createArrayReader(createObjectReader({ column: readInteger, values: readFloat64Array })),
    statistics: createArrayReader(
      createObjectReader({
        column: readInteger,
        cross: createOptionalReader(readInteger),
        values: readFloat64Array,
        missing: readNumber,
      }),
    ),
    crosses: createOptionalReader(
      createArrayReader(
        createObjectReader({ firstColumn: readInteger, secondColumn: readInteger, keys: readFloat64Array }),
      ),
    ),
    baseScores: readFloat64Array,
    leafWidth: readInteger,
    absentIsMissing: createOptionalReader(readBoolean),
    missingValue: createOptionalReader(readNumber),
    hasConvertedLevels: createOptionalReader(readBoolean),
  })(value, path);
  const { schema, codedColumns, statistics, crosses = [], baseScores, leafWidth } = metadata;
  const levelCounts = schema.levels.map((levels) => levels?.length);
  for (const { column, values } of codedColumns) {
    assertValidModel(
      schema.levels[column] === null && isAscending(values),
      `${path}.codedColumns must have strictly ascending values and refer to numeric columns; column ${column} does not`,
    );
    levelCounts[column] = values.length;
  }
  for (const { firstColumn, secondColumn, keys } of crosses) {
    assertValidModel(
      levelCounts[firstColumn] !== undefined && levelCounts[secondColumn] !== undefined && isAscending(keys),
      `${path}.crosses must have strictly ascending keys and refer to categorical columns`,
    );
  }
  const hasMatchingLevelCounts = statistics.every(({ column, cross, values }) =>
    cross === undefined
      ? values.length === levelCounts[column]
      : column === crosses[cross]?.firstColumn && values.length === crosses[cross].keys.length,
  );
  assertValidModel(hasMatchingLevelCounts, `${path}.statistics must have one value for each level of its column`);
  assertValidModel(
    baseScores.length > 0 && baseScores.every(Number.isFinite),
    `${path}.baseScores must have at least 1 value, all finite`,
  );
  assertValidModel(
    leafWidth === 1 || leafWidth === baseScores.length,
    `${path}.leafWidth must be 1 or baseScores.length (${baseScores.length}); got ${leafWidth}`,
  );
  const readTrees = createArrayReader(createTreeReader(schema.names.length + statistics.length, leafWidth));
  return { ...metadata, ...createObjectReader({ trees: readTrees })(value, path) };
};
