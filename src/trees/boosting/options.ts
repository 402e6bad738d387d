// The options of boosting: their types, rules and defaults.
import { formatValue, ShrinkfitError } from "../../core/errors.ts";
import {
  assertOptionsUnset,
  booleanRule,
  checkOptions,
  createEnumRule,
  createIntegerRule,
  createNumberRule,
  createUnionRule,
  deferredRule,
  functionRule,
  isList,
  type OptionRule,
  type OptionRules,
  withForeignNames,
} from "../../core/options.ts";
import { createLoss } from "../../loss/families.ts";
import { listFamilies } from "../../loss/link.ts";
import type { Family } from "../../loss/loss.ts";
import { createTweediePowerRule } from "../../loss/tweedie.ts";
import { createCommonRules } from "../../model/common-options.ts";
import type { TrainingData } from "../../model/training-data.ts";
import { computeTrialsPerRow } from "../../model/training-rows.ts";
import type { CommonOptions, PerRow, Target } from "../../model/types.ts";
import { findColumnIndices } from "../../table/column-source.ts";
import type { Input } from "../../table/input.ts";
import type { Schema } from "../../table/schema.ts";
import { MAX_BINS } from "../features/binning.ts";
import { createCategoricalRule, findCategoricalColumns } from "../features/categories.ts";
import type { EncodingOptions } from "../features/encoding.ts";

/** Validation rows for early stopping. */
export interface ValidationData {
  readonly x: Input;
  readonly y: Target;
  readonly weights?: PerRow<number>;
  /** Default: the fit's, if that is a column name. */
  readonly trialCounts?: PerRow<number>;
  /** Required when the fit's `offset` option is an array. */
  readonly offset?: PerRow<number>;
}

/** Gradient-based one-side sampling: each tree uses the rows with the largest gradients and a sample of the others. */
export interface GossOptions {
  /** The fraction of rows kept for having the largest absolute gradients. Default 0.2. */
  readonly topRate?: number;
  /** The fraction of all rows sampled from the remainder, and weighted by (1 − topRate) / otherRate. Default 0.1. */
  readonly otherRate?: number;
}

/** The options of `fitGbdtClassifier`, which `fitGbdtRegressor` has too. */
export interface GbdtOptions extends CommonOptions {
  /** The number of rounds; with `validation`, the maximum. With neither, early stopping on an internal split selects it. */
  readonly rounds?: number;
  /** The shrinkage of each tree. Default 0.1 if `rounds` is set, otherwise 0.05 to 0.2, increasing with the row count. */
  readonly learningRate?: number;
  /** Default 31. */
  readonly maxLeaves?: number;
  /** Default: no limit. */
  readonly maxDepth?: number;
  /** The minimum row count of a leaf. Default 20, or a tenth of the rows if that is less. */
  readonly minLeafRows?: number;
  /** The maximum bin count of a numeric column, excluding the missing-value bin. Default 255. */
  readonly maxBins?: number;
  /** The L1 penalty on leaf values. Default 0. */
  readonly l1?: number;
  /** The L2 penalty on leaf values. Default 2, or 0 if `rounds` is set. */
  readonly l2?: number;
  /** The fraction of rows sampled for each tree. Default 1. */
  readonly rowFraction?: number;
  /** The fraction of columns sampled for each tree. Default 0.7 but at least seven columns, or 1 if `rounds` is set. */
  readonly columnFraction?: number;
  /** Samples rows by gradient magnitude, after 1 / `learningRate` warm-up rounds on all rows. */
  readonly goss?: GossOptions;
  /** Exclusive feature bundling: stores mutually exclusive sparse columns as one. The model is bit-identical. Default true. */
  readonly bundle?: boolean;
  /** Names or indices of numeric columns to treat as categorical. Text columns are always categorical. */
  readonly categorical?: ArrayLike<string | number>;
  /** Whether a fit without `rounds` or `validation` may add category crosses, which cannot be exported. Default true. */
  readonly crosses?: boolean;
  /** Monotone constraints: 1 for non-decreasing, −1 for non-increasing. Keyed by column name, or one per column. */
  readonly monotone?: Readonly<Record<string, number>> | ArrayLike<number>;
  /** Validation rows for early stopping, or the fraction of the training rows to use as validation rows. */
  readonly validation?: number | ValidationData;
  /** Stops after this many rounds without a lower validation loss. Default 2 / `learningRate`, and at least 10. */
  readonly patience?: number;
  /** Added to the raw score. */
  readonly offset?: PerRow<number>;
}

/** The per-row derivatives of a custom loss at the current raw scores. */
export interface Derivatives {
  readonly gradient: ArrayLike<number>;
  /** At least 0. */
  readonly hessian: ArrayLike<number>;
  /** Needed for early stopping and for the history. */
  readonly loss?: ArrayLike<number>;
}

/** A custom objective. Its arguments contain the training rows followed by any validation rows. */
export type CustomObjective = (scores: Float64Array, y: Float64Array) => Derivatives;

/** A family whose deviance is a regression objective, such as "poisson". The Gaussian family is "squared". */
export type RegressionFamily = Exclude<Family, "gaussian" | "binomial" | "multinomial" | "cox" | "huber">;

/** The options of `fitGbdtRegressor`. */
export interface GbdtRegressorOptions extends GbdtOptions {
  /** The loss to minimize. Default "squared". */
  readonly objective?: "squared" | "absolute" | "quantile" | RegressionFamily | CustomObjective;
  /** For the objective "quantile": the quantile level, between 0 and 1. Default 0.5. */
  readonly quantile?: number;
  /** For the objective "tweedie": the variance power, between 1 and 2. Default 1.5. */
  readonly power?: number;
}

/** Each split scans every row's leaf index, which becomes the dominant cost near this leaf count. */
const MAX_LEAVES = 8192;

function createObjectRule(description: string): OptionRule {
  return { description, accepts: (value) => typeof value === "object" && value !== null };
}

/** The rules of {@link GbdtOptions}. */
export function createGbdtRules(): OptionRules<GbdtOptions> {
  const fractionRule = createNumberRule({ exclusiveMin: 0, max: 1 });
  const penaltyRule = createNumberRule({ min: 0 });
  const validationRule = createUnionRule(
    createNumberRule({ exclusiveMin: 0, exclusiveMax: 1 }),
    createObjectRule("{ x, y }"),
  );
  return {
    ...createCommonRules(),
    rounds: withForeignNames(
      createIntegerRule(1),
      "n_estimators",
      "num_iterations",
      "num_boost_round",
      "max_iter",
      "trees",
    ),
    learningRate: withForeignNames(fractionRule, "eta", "shrinkage"),
    maxLeaves: withForeignNames(createIntegerRule(2, MAX_LEAVES), "num_leaves", "max_leaf_nodes"),
    maxDepth: createIntegerRule(1),
    minLeafRows: withForeignNames(createIntegerRule(1), "min_data_in_leaf", "min_child_samples", "min_samples_leaf"),
    maxBins: createIntegerRule(2, MAX_BINS),
    l1: withForeignNames(penaltyRule, "lambda_l1", "reg_alpha", "alpha"),
    l2: withForeignNames(penaltyRule, "lambda_l2", "reg_lambda", "lambda", "l2_regularization"),
    rowFraction: withForeignNames(fractionRule, "bagging_fraction", "subsample"),
    columnFraction: withForeignNames(fractionRule, "feature_fraction", "colsample_bytree"),
    goss: withForeignNames(
      createObjectRule("{ topRate, otherRate }"),
      "top_rate",
      "other_rate",
      "data_sample_strategy",
    ),
    bundle: withForeignNames(booleanRule, "enable_bundle"),
    categorical: createCategoricalRule(),
    crosses: booleanRule,
    monotone: withForeignNames(
      createObjectRule("an object or array of 1, 0 and -1"),
      "monotone_constraints",
      "monotonic_cst",
    ),
    validation: withForeignNames(validationRule, "eval_set", "valid_sets", "validation_fraction"),
    patience: withForeignNames(
      createIntegerRule(1),
      "early_stopping_rounds",
      "early_stopping_round",
      "n_iter_no_change",
    ),
    offset: withForeignNames(deferredRule, "init_score", "base_margin"),
  };
}

/** The rules of {@link GbdtRegressorOptions}. */
export function createGbdtRegressorRules(): OptionRules<GbdtRegressorOptions> {
  const families = listFamilies().filter((family) => {
    const { coupling, isClassification, isQuadratic } = createLoss(family);
    return coupling === "row" && !isClassification && !isQuadratic && family !== "huber";
  });
  const objectiveRule = createUnionRule(createEnumRule("squared", "absolute", "quantile", ...families), functionRule);
  return {
    ...createGbdtRules(),
    objective: withForeignNames(objectiveRule, "loss", "family"),
    power: createTweediePowerRule(),
    quantile: createNumberRule({ exclusiveMin: 0, exclusiveMax: 1 }),
  };
}

type DefaultedOptionName =
  | "learningRate"
  | "maxLeaves"
  | "maxDepth"
  | "minLeafRows"
  | "maxBins"
  | "l1"
  | "l2"
  | "rowFraction"
  | "columnFraction"
  | "bundle"
  | "patience";

/** Validated options with defaults applied. */
export interface BoostingSettings
  extends Required<Pick<GbdtOptions, DefaultedOptionName>>,
    Pick<GbdtOptions, "seed" | "threads">,
    Pick<EncodingOptions, "crossedColumns" | "hasLevelFrequencies"> {
  readonly goss?: Required<GossOptions>;
  readonly categorical: ReadonlySet<number>;
  /** Each column's monotone constraint: 1, 0 or −1. */
  readonly monotone: Int8Array;
}

function readGoss(caller: string, options: GbdtOptions): BoostingSettings["goss"] {
  if (!options.goss) return undefined;
  assertOptionsUnset(caller, options, ["rowFraction"], "with goss, which already samples the rows");
  const rateRule = createNumberRule({ exclusiveMin: 0, exclusiveMax: 1 });
  const { topRate = 0.2, otherRate = 0.1 } = checkOptions("goss", options.goss, {
    topRate: rateRule,
    otherRate: rateRule,
  });
  if (topRate + otherRate > 1) {
    throw new ShrinkfitError(
      "INVALID_OPTION",
      `${caller}: goss has topRate ${topRate} and otherRate ${otherRate}, but their sum must be at most 1.`,
    );
  }
  return { topRate, otherRate };
}

function readMonotone(monotone: GbdtOptions["monotone"] = {}, { names }: Schema, categorical: Set<number>): Int8Array {
  const createMonotoneError = (detail: string, columnName?: string): ShrinkfitError =>
    new ShrinkfitError("INVALID_OPTION", `monotone ${detail}.`, { columnName });
  if (isList(monotone) && monotone.length !== names.length) {
    throw createMonotoneError(
      `has ${monotone.length} entries, but there are ${names.length} features. Pass one per feature, or key them by name`,
    );
  }
  const columnIndices = isList(monotone) ? [...names.keys()] : findColumnIndices(names, Object.keys(monotone));
  const directions = new Int8Array(names.length);
  for (const [index, direction] of Object.values(monotone).entries()) {
    const columnName = names[columnIndices[index]];
    const name = formatValue(columnName);
    if (![1, 0, -1].includes(direction))
      throw createMonotoneError(`is ${formatValue(direction)} for ${name}, but must be 1, 0 or -1`, columnName);
    if (direction !== 0 && categorical.has(columnIndices[index]))
      throw createMonotoneError(`constrains ${name}, a categorical column whose levels have no order`, columnName);
    directions[columnIndices[index]] = direction;
  }
  return directions;
}

/** Sampling fewer columns per tree would prevent trees from fitting their interactions. */
const MIN_SAMPLED_COLUMNS = 7;

/**
 * More regularized trees generalize better but need more rounds, so they are the default only if `rounds` is unset.
 * A low learning rate reduces variance on small data; on large data it only adds training time.
 */
function getRegularizationDefaults(
  { rounds }: GbdtOptions,
  rowCount: number,
  columnCount: number,
): Pick<BoostingSettings, "learningRate" | "l2" | "columnFraction"> {
  if (rounds !== undefined) return { learningRate: 0.1, l2: 0, columnFraction: 1 };
  return {
    learningRate: rowCount < 50_000 ? 0.05 : rowCount < 200_000 ? 0.1 : 0.2,
    l2: 2,
    columnFraction: Math.min(1, Math.max(0.7, MIN_SAMPLED_COLUMNS / columnCount)),
  };
}

/** Applies defaults to validated options, and checks them against each other and against the data. */
export function toSettings(caller: string, options: GbdtOptions, training: TrainingData): BoostingSettings {
  const { schema, rowCount } = training;
  if (options.rounds !== undefined && options.validation === undefined) {
    assertOptionsUnset(caller, options, ["patience"], "with rounds and no validation");
  }
  if (options.crosses && (options.rounds ?? options.validation) !== undefined)
    assertOptionsUnset(caller, options, ["crosses"], "with rounds or validation");
  const regularizationDefaults = getRegularizationDefaults(options, rowCount, schema.names.length);
  const categorical = findCategoricalColumns(schema, options.categorical);
  // These three options are in trials, and the booster counts rows of mean weight 1.
  const trialsPerRow = computeTrialsPerRow(training);
  const {
    l1 = 0,
    l2 = regularizationDefaults.l2,
    minLeafRows = Math.min(20, Math.ceil((rowCount * trialsPerRow) / 10)),
  } = options;
  return {
    ...regularizationDefaults,
    maxLeaves: 31,
    maxDepth: Infinity,
    maxBins: MAX_BINS,
    rowFraction: 1,
    bundle: true,
    patience: Math.max(10, Math.round(2 / (options.learningRate ?? regularizationDefaults.learningRate))),
    ...options,
    l1: l1 / trialsPerRow,
    l2: l2 / trialsPerRow,
    minLeafRows: Math.ceil(minLeafRows / trialsPerRow),
    goss: readGoss(caller, options),
    categorical,
    monotone: readMonotone(options.monotone, schema, categorical),
  };
}
