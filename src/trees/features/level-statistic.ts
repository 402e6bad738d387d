// Cross-fitted target statistics, which replace categorical columns with many levels.
import { computeTrialsPerRow } from "../../model/training-rows.ts";
import { computeLevelFrequencies, computeTargetStatistic } from "../../preprocessing/target-statistic.ts";
import type { Folds } from "../../validation/folds.ts";
import { ValidationPolicy } from "../../validation/policy.ts";
import type { LevelStatistic } from "../ensemble.ts";
import type { CategoricalColumn } from "./levels.ts";
import type { FeatureRows } from "./rows.ts";

/** The values and weights that a target statistic averages over each level's rows. */
export interface EncodingTarget {
  readonly target: ArrayLike<number>;
  readonly weights?: Float64Array;
}

/** Cross-fitting folds, with the prior weight in rows of average weight. */
export interface StatisticFolds extends Folds {
  readonly smoothing: number;
}

/** The prior weight, in trials, that shrinks a level's mean toward the global mean. */
const STATISTIC_SMOOTHING = 20;

/**
 * A missing or unseen level is encoded as missing. So is a training row whose level is absent from the other folds,
 * from which each split learns its direction for unseen levels.
 */
const UNKNOWN_LEVEL_VALUE = Number.NaN;

/**
 * Assigns the cross-fitting folds. A group is never split, unless there is only one group. Rows outside
 * `trainingRowIndices` (default: all of `training`) are in no fold, so they are encoded as at prediction time.
 */
export function assignStatisticFolds(
  { training, rowCount }: FeatureRows,
  trainingRowIndices?: Int32Array,
  seed?: number,
): StatisticFolds {
  const policy = new ValidationPolicy(training, { seed });
  const folds = (
    policy.unitCount > 1 ? policy : new ValidationPolicy({ ...training, groups: undefined }, { seed })
  ).createCrossFittingFolds();
  const ids = new Int32Array(rowCount).fill(folds.count);
  if (!trainingRowIndices) ids.set(folds.ids);
  else for (const row of trainingRowIndices) ids[row] = folds.ids[row];
  return { ...folds, ids, smoothing: STATISTIC_SMOOTHING / computeTrialsPerRow(training) };
}

/** The lookup table that a model stores, and a function that writes each row's cross-fitted value. */
export interface FittedStatistic extends Pick<LevelStatistic, "values" | "missing"> {
  writeValues(values: Float64Array): void;
}

function toModelOrder({ modelCodes, levelCount }: CategoricalColumn, valuesByCode: Float64Array): Float64Array {
  const values = new Float64Array(levelCount);
  for (let code = 0; code < modelCodes.length; code++)
    if (modelCodes[code] >= 0) values[modelCodes[code]] = valuesByCode[code];
  return values;
}

/** Fits each level's share of the total weight. */
export function fitLevelFrequency(
  levels: CategoricalColumn,
  weights: Float64Array | undefined,
  folds: Folds,
): FittedStatistic {
  const { frequencies, encodeRows } = computeLevelFrequencies(levels.codes, levels.modelCodes.length, folds, weights);
  return { values: toModelOrder(levels, frequencies), missing: UNKNOWN_LEVEL_VALUE, writeValues: encodeRows };
}

/** Fits each level's smoothed target mean. */
export function fitLevelStatistic(
  levels: CategoricalColumn,
  { target, weights }: EncodingTarget,
  folds: StatisticFolds,
): FittedStatistic {
  const { levelMeans, encodeRows } = computeTargetStatistic(levels.codes, levels.modelCodes.length, target, {
    folds,
    smoothing: folds.smoothing,
    weights,
    unknownValue: UNKNOWN_LEVEL_VALUE,
  });
  return { values: toModelOrder(levels, levelMeans), missing: UNKNOWN_LEVEL_VALUE, writeValues: encodeRows };
}
