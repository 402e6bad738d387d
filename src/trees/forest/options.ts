import { ShrinkfitError } from "../../core/errors.ts";
import {
  createEnumRule,
  createIntegerRule,
  createNumberRule,
  createUnionRule,
  type OptionRules,
  withForeignNames,
} from "../../core/options.ts";
import { createCommonRules } from "../../model/common-options.ts";
import type { CommonOptions } from "../../model/types.ts";
import { createCategoricalRule } from "../features/categories.ts";

/** The impurity that splits reduce: Gini or entropy for classification, and squared error for regression. */
export type Criterion = "gini" | "entropy" | "squared";

/** Options of a decision tree. */
export interface DecisionTreeOptions<AllowedCriterion extends Criterion = Criterion> extends CommonOptions {
  /** Default "gini" for classification. */
  readonly criterion?: AllowedCriterion;
  /** Default: no limit. */
  readonly maxDepth?: number;
  /** The minimum number of distinct rows in a leaf. Default 1, increasing from 200,000 rows to bound the model size. */
  readonly minLeafRows?: number;
  /**
   * The number of candidate features per split: a count, a fraction below 1, or a named rule. A tree's default is
   * "all". A forest's is "sqrt" for classification and 0.5 for regression.
   */
  readonly maxFeatures?: number | "sqrt" | "log2" | "all";
  /**
   * Shrinks each node's mean toward its parent's with a prior weight of this many rows; nodes up to twice as large are
   * not split. Default: selected by validation loss, but 0 for a single tree with `maxDepth` or `minLeafRows`.
   */
  readonly smoothing?: number;
  /**
   * A column with more distinct values is split between quantiles only. Default: exact up to 65,535 rows, or fewer with
   * over 16 classes, and then 2,048.
   */
  readonly maxBins?: number;
  /** The names or indices of numeric columns that hold category codes. Text columns are always categorical. */
  readonly categorical?: ArrayLike<string | number>;
}

/** Options of a random forest. */
export interface RandomForestOptions<AllowedCriterion extends Criterion = Criterion>
  extends DecisionTreeOptions<AllowedCriterion> {
  /** Default 100. */
  readonly trees?: number;
  /** The size of each tree's bootstrap sample, as a fraction of the rows, or of the `groups` if given. Default 1. */
  readonly rowFraction?: number;
}

/** Bins are 16-bit, and one is reserved for missing values. */
export const MAX_BIN_COUNT = 65_535;

/** The rules of a decision tree's options. */
export function createTreeRules(...criteria: readonly Criterion[]): OptionRules<DecisionTreeOptions> {
  const maxFeaturesRule = createUnionRule(
    createIntegerRule(1),
    createNumberRule({ exclusiveMin: 0, exclusiveMax: 1 }),
    createEnumRule("sqrt", "log2", "all"),
  );
  return {
    ...createCommonRules(),
    criterion: withForeignNames(createEnumRule(...criteria), "splitrule"),
    maxDepth: createIntegerRule(1),
    minLeafRows: withForeignNames(createIntegerRule(1), "min_samples_leaf", "min.bucket", "min.node.size", "nodesize"),
    maxFeatures: withForeignNames(maxFeaturesRule, "mtry", "columnFraction"),
    smoothing: withForeignNames(createNumberRule({ min: 0 }), "ccp_alpha", "cp"),
    maxBins: createIntegerRule(2, MAX_BIN_COUNT),
    categorical: createCategoricalRule(),
  };
}

/** The rules of a random forest's options. */
export function createForestRules(...criteria: readonly Criterion[]): OptionRules<RandomForestOptions> {
  return {
    ...createTreeRules(...criteria),
    trees: withForeignNames(createIntegerRule(1, 100_000), "n_estimators", "ntree", "num.trees", "rounds"),
    rowFraction: withForeignNames(createNumberRule({ exclusiveMin: 0, max: 1 }), "max_samples", "sample.fraction"),
  };
}

/** Converts `maxFeatures` to a fraction of `featureCount`. */
export function getFeatureFraction(
  maxFeatures: NonNullable<DecisionTreeOptions["maxFeatures"]>,
  featureCount: number,
): number {
  if (maxFeatures === "all") return 1;
  if (typeof maxFeatures === "string") return Math[maxFeatures](featureCount) / featureCount;
  if (maxFeatures <= featureCount) return maxFeatures < 1 ? maxFeatures : maxFeatures / featureCount;
  throw new ShrinkfitError(
    "INVALID_OPTION",
    `maxFeatures is ${maxFeatures}, but there are only ${featureCount} features. Lower it, or pass "all".`,
  );
}
