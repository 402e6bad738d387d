// Decides how each input column becomes features, for boosting and forests alike.

import { createIndexRange } from "../../core/random.ts";
import { SparseMatrix } from "../../linalg/sparse-matrix.ts";
import type { NumericColumn } from "../../table/column.ts";
import type { Features } from "../../table/input.ts";
import type { CategoryCross, CodedColumn, LevelStatistic } from "../ensemble.ts";
import type { CrossedColumn } from "./crosses.ts";
import {
  assignStatisticFolds,
  type EncodingTarget,
  type FittedStatistic,
  fitLevelFrequency,
  fitLevelStatistic,
  type StatisticFolds,
} from "./level-statistic.ts";
import { type CategoricalColumn, readLevels } from "./levels.ts";
import type { FeatureRows } from "./rows.ts";

/**
 * A subset search over more levels than this overfits, so they are ordered once, by a target statistic.
 * The forest kernel stores a subset as a 32-bit mask.
 */
export const MAX_SUBSET_SEARCH_LEVELS = 32;

/** A row range of a numeric column, from `startRow`: all values, or only those at `rowIndices`. */
export interface ColumnSegment {
  readonly startRow: number;
  readonly values: Float64Array;
  readonly rowIndices?: Int32Array;
}

/** A numeric column, not copied. `id` is its column index. */
export interface NumericFeature {
  readonly kind: "numeric";
  readonly id: number;
  /** The training rows, then any validation rows. */
  readonly segments: readonly ColumnSegment[];
}

/** A categorical column that is split by subsets of its levels. `id` is its column index. */
export interface SubsetFeature {
  readonly kind: "subset";
  readonly id: number;
  /** From 0 to {@link MAX_SUBSET_SEARCH_LEVELS}. */
  readonly levelCount: number;
  /** Each row's level in the model, or `levelCount` if it is missing or unseen. */
  readonly codes: Uint8Array;
}

/** A number computed from a row's levels, and split by threshold. `id` counts upward from the column count. */
export interface DerivedFeature {
  readonly kind: "derived";
  readonly id: number;
  /** The index of the encoding target that it is computed from, if any. */
  readonly targetIndex?: number;
  /** Writes every row's value, so that it can go directly into kernel memory. */
  writeValues(values: Float64Array): void;
}

/** A feature before binning. `id` is its feature index in the fitted trees. */
export type EncodedFeature = NumericFeature | SubsetFeature | DerivedFeature;

/** The encodings that a model needs to compute the features of new rows. */
export interface Encodings {
  readonly codedColumns: CodedColumn[];
  readonly statistics: LevelStatistic[];
  readonly crosses?: readonly CategoryCross[];
}

/** The options of {@link encodeFeatures}. */
export interface EncodingOptions {
  /** The indices of the categorical columns. */
  readonly categorical: ReadonlySet<number>;
  /** The number of statistics for each column with many levels. */
  readonly targetCount: number;
  getEncodingTarget(targetIndex: number): EncodingTarget;
  /** Whether each column with many levels also gets the relative frequency of its level as a feature. */
  readonly hasLevelFrequencies?: boolean;
  /** The crosses to encode by target statistics, after the columns. */
  readonly crossedColumns?: readonly CrossedColumn[];
  /** The rows of `training` that contribute to statistics; the others are only encoded. Default: all. */
  readonly trainingRowIndices?: Int32Array;
  readonly seed?: number;
}

function getColumnSegment(features: Features, column: number, startRow: number): ColumnSegment {
  if (!(features instanceof SparseMatrix))
    return { startRow, values: (features.columns[column] as NumericColumn).values };
  const [start, end] = [features.columnStarts[column], features.columnStarts[column + 1]];
  return {
    startRow,
    values: features.values.subarray(start, end),
    rowIndices: features.rowIndices.subarray(start, end),
  };
}

function hasNonzeroValue(features: Features, column: number): boolean {
  if (features instanceof SparseMatrix && features.columnStarts[column] === features.columnStarts[column + 1])
    return false;
  return getColumnSegment(features, column, 0).values.some((value) => value !== 0);
}

function createNumericFeature({ training, validation }: FeatureRows, id: number): NumericFeature {
  const segments = [getColumnSegment(training.features, id, 0)];
  if (validation) segments.push(getColumnSegment(validation, id, training.rowCount));
  return { kind: "numeric", id, segments };
}

function createSubsetFeature({ codes, modelCodes, levelCount }: CategoricalColumn, id: number): SubsetFeature {
  const levelByCode = Uint8Array.from(modelCodes);
  const levels = new Uint8Array(codes.length);
  for (let row = 0; row < codes.length; row++) levels[row] = codes[row] < 0 ? levelCount : levelByCode[codes[row]];
  return { kind: "subset", id, levelCount, codes: levels };
}

/**
 * Encodes the columns in order. `features` is lazy, so a consumer can bin and release each feature before the next is
 * computed; `encodings` is complete once `features` is exhausted.
 */
export function encodeFeatures(
  rows: FeatureRows,
  options: EncodingOptions,
): { features: Generator<EncodedFeature>; encodings: Encodings } {
  const columnCount = rows.training.schema.names.length;
  const crosses = options.crossedColumns?.map(({ codes: _codes, ...cross }) => cross);
  const encodings: Encodings = { codedColumns: [], statistics: [], ...(crosses && { crosses }) };
  let folds: StatisticFolds | undefined;

  function* generateStatistics(
    levels: CategoricalColumn,
    source: Pick<LevelStatistic, "column" | "cross">,
  ): Generator<DerivedFeature> {
    function addStatistic({ writeValues, ...statistic }: FittedStatistic, targetIndex?: number): DerivedFeature {
      const id = columnCount + encodings.statistics.length;
      encodings.statistics.push({ ...source, ...statistic });
      return { kind: "derived", id, targetIndex, writeValues };
    }
    folds ??= assignStatisticFolds(rows, options.trainingRowIndices, options.seed);
    for (let targetIndex = 0; targetIndex < options.targetCount; targetIndex++)
      yield addStatistic(fitLevelStatistic(levels, options.getEncodingTarget(targetIndex), folds), targetIndex);
    if (options.hasLevelFrequencies && source.cross === undefined)
      yield addStatistic(fitLevelFrequency(levels, rows.training.weights, folds));
  }

  function* generateCategoricalFeatures(column: number): Generator<EncodedFeature> {
    const levels = readLevels(rows, column);
    if (levels.values) encodings.codedColumns.push({ column, values: levels.values });
    if (levels.levelCount <= MAX_SUBSET_SEARCH_LEVELS) yield createSubsetFeature(levels, column);
    else yield* generateStatistics(levels, { column });
  }

  function* generateFeatures(): Generator<EncodedFeature> {
    for (let column = 0; column < columnCount; column++) {
      if (options.categorical.has(column)) yield* generateCategoricalFeatures(column);
      // Column 0 is always kept, so that there is at least one feature.
      else if (column === 0 || hasNonzeroValue(rows.training.features, column))
        yield createNumericFeature(rows, column);
    }
    for (const [cross, { firstColumn, keys, codes }] of (options.crossedColumns ?? []).entries()) {
      const levels = { codes, levelCount: keys.length, modelCodes: createIndexRange(keys.length) };
      yield* generateStatistics(levels, { column: firstColumn, cross });
    }
  }

  return { features: generateFeatures(), encodings };
}
