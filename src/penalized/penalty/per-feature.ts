import { ShrinkfitError } from "../../core/errors.ts";
import { isList } from "../../core/options.ts";
import { takeFloat64 } from "../../table/column.ts";
import { findColumnIndices } from "../../table/column-source.ts";
import type { PenalizedData } from "../data.ts";
import type { PerFeature } from "../options.ts";

/** Returns one value per feature. A categorical column's value applies to each level without an entry of its own. */
export function readAllFeatures(
  optionName: string,
  optionValue: Exclude<PerFeature, number>,
  defaultValue: number,
  data: PenalizedData,
): Float64Array {
  const { featureNames } = data;
  const { names, levels } = data.description.schema;
  const expandToFeatures = (columnValues: ArrayLike<number>): Float64Array =>
    Float64Array.from(
      levels.flatMap((columnLevels, column) => columnLevels?.map(() => columnValues[column]) ?? columnValues[column]),
    );
  if (isList(optionValue)) {
    if (optionValue.length === featureNames.length) return Float64Array.from(optionValue as ArrayLike<number>);
    if (optionValue.length === names.length) return expandToFeatures(optionValue as ArrayLike<number>);
    throw new ShrinkfitError(
      "SHAPE_MISMATCH",
      `${optionName} has ${optionValue.length} values, but there are ${featureNames.length} features. Pass one value per feature, or an object keyed by name.`,
    );
  }
  const valuesByName = new Map(Object.entries(optionValue));
  findColumnIndices([...names, ...featureNames], [...valuesByName.keys()]);
  const values = expandToFeatures(names.map((name) => valuesByName.get(name) ?? defaultValue));
  return values.map((value, feature) => valuesByName.get(featureNames[feature]) ?? value);
}

/** {@link readAllFeatures} for the solver's features only. One number applies to all of them. */
export function readPerFeature(
  optionName: string,
  optionValue: PerFeature | undefined,
  defaultValue: number,
  data: PenalizedData,
): Float64Array {
  if (typeof optionValue !== "object") return new Float64Array(data.featureCount).fill(optionValue ?? defaultValue);
  const values = readAllFeatures(optionName, optionValue, defaultValue, data);
  return data.retainedFeatures ? takeFloat64(values, data.retainedFeatures) : values;
}

/** The multiplier that rescales `factors` to a mean of 1. As in glmnet, an excluded feature counts as 1. */
export function computeFactorScale(factors: Float64Array): number {
  const sum = factors.reduce((total, factor) => total + (factor < Infinity ? factor : 1), 0);
  if (sum > 0) return factors.length / sum;
  throw new ShrinkfitError(
    "INVALID_OPTION",
    "penaltyFactor is 0 for every feature. For no penalty, pass lambda: 0 instead.",
  );
}
