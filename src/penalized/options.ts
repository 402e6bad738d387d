import {
  booleanRule,
  createArrayRule,
  createEnumRule,
  createNumberRule,
  createUnionRule,
  deferredRule,
  isList,
  type OptionRule,
  type OptionRules,
  withForeignNames,
} from "../core/options.ts";
import { createSurvivalRules, type SurvivalOptions } from "../loss/cox.ts";
import { createHuberDeltaRule } from "../loss/huber.ts";
import { listFamilies } from "../loss/link.ts";
import type { Family } from "../loss/loss.ts";
import { createTweediePowerRule } from "../loss/tweedie.ts";
import { createMetricListRule, type Metric } from "../metrics/scorer.ts";
import { createCommonRules } from "../model/common-options.ts";
import type { FoldsOption } from "../model/folds-option.ts";
import type { CommonOptions, Given, Label } from "../model/types.ts";
import { createFoldsRule } from "../validation/folds.ts";

export type { Family };

/** The family of a fit that specifies none. */
export const DEFAULT_FAMILY: Family = "gaussian";

/** One number for all features, an array with one per feature or per column of `x`, or an object keyed by name. */
export type PerFeature = number | ArrayLike<number> | Readonly<Record<string, number>>;

/** Each feature's group id: an array with one per feature or per column of `x`, or an object keyed by name. */
export type FeatureGroups = ArrayLike<Label> | Readonly<Record<string, Label>>;

/** The kind of penalty. */
export type PenaltyName = "elasticNet" | "group" | "mcp" | "scad";

/** The options that paths and cross-validated fits have in common. */
export interface SharedOptions<Kind extends Family = Family>
  extends CommonOptions,
    Pick<Given, "offset">,
    SurvivalOptions {
  /** Default "gaussian". */
  readonly family?: Kind;
  /** The Tweedie family's variance power, between 1 and 2. Default 1.5. */
  readonly power?: number;
  /** The residual at which Huber's loss becomes linear. Default: half a robust standard deviation of y. */
  readonly delta?: number;
  /** Default: 100 values decreasing from the smallest lambda at which every penalized coefficient is 0. */
  readonly lambda?: number | ArrayLike<number>;
  /** Multiplies each feature's penalty: 0 means unpenalized, Infinity excludes the feature. Rescaled to a mean of 1. */
  readonly penaltyFactor?: PerFeature;
  /** At most 0, in original units. */
  readonly lowerBounds?: PerFeature;
  /** At least 0, in original units. */
  readonly upperBounds?: PerFeature;
  /** Whether the penalty applies to the coefficients of standardized columns. Default true. */
  readonly standardize?: boolean;
  /** Default true. */
  readonly intercept?: boolean;
  /** The maximum violation of the KKT conditions, as a fraction of lambda. Default 1e-3. */
  readonly tolerance?: number;
}

/** Options of `elasticNetPath`. */
export interface PathOptions<Kind extends Family = Family> extends SharedOptions<Kind> {
  /** Default "elasticNet". */
  readonly penalty?: PenaltyName;
  /** 1 has no ridge term and 0 has no other. Default 0.5 for the elastic net, else 1. */
  readonly alpha?: number;
  /** As in `fitGroupLasso`. */
  readonly featureGroups?: FeatureGroups;
  /** As in `fitMcp` and `fitScad`. */
  readonly gamma?: number;
  /** The weight of the elastic net's solution in a blend with the unpenalized fit of its non-zero coefficients. */
  readonly relax?: number;
}

/** The cross-validation metric. For the Gaussian family the deviance is the mean squared error. */
export type SearchMetric = "deviance" | Metric;

/** Options of `fitRidge` and the other cross-validated fits. A `lambda` that is one number is solved exactly, with no cross-validation. */
export interface PenalizedOptions<Kind extends Family = Family> extends SharedOptions<Kind> {
  /** A count, each row's fold id, or splits such as `kFold` returns. Default 10, stratified for classes. */
  readonly folds?: FoldsOption;
  /** The lambda of the best score, or the largest within one standard error of it. Default "min". */
  readonly select?: "min" | "1se";
  /** Default "deviance". Or as in `crossValidate`: one metric or several, of which the first selects lambda. */
  readonly metric?: SearchMetric | readonly Metric[];
}

/** Options of `fitLasso`. */
export interface LassoOptions<Kind extends Family = Family> extends PenalizedOptions<Kind> {
  /**
   * The weight of the penalized solution in a blend with the unpenalized fit of its non-zero coefficients. An array is
   * searched by cross-validation, and `true` searches 1, 0.75, 0.5, 0.25 and 0. Default false, which is the same as 1.
   */
  readonly relax?: boolean | number | ArrayLike<number>;
}

/** Options of `fitElasticNet`. */
export interface ElasticNetOptions<Kind extends Family = Family> extends LassoOptions<Kind> {
  /** 1 is the lasso and 0 is ridge. An array is searched by cross-validation, on the same folds. Default 0.5. */
  readonly alpha?: number | ArrayLike<number>;
}

/** The initial estimator of an adaptive lasso, whose coefficients determine the penalty factors. */
export type Pilot = "leastSquares" | "ridge";

/** Options of `fitAdaptiveLasso`. */
export interface AdaptiveLassoOptions<Kind extends Family = Family> extends PenalizedOptions<Kind> {
  /** Each penalty is divided by |pilot coefficient|^gamma. An array is searched by cross-validation. Default 1. */
  readonly gamma?: number | ArrayLike<number>;
  /** Default: "leastSquares" where there are more rows than features, up to 2,000 features; else "ridge". */
  readonly pilot?: Pilot;
}

/** Options of `fitGroupLasso`. */
export interface GroupLassoOptions<Kind extends Family = Family>
  extends Omit<PenalizedOptions<Kind>, "standardize" | "lowerBounds" | "upperBounds"> {
  /** Default: each column of `x` is a group. That also holds for the columns that an object omits. */
  readonly featureGroups?: FeatureGroups;
  /** Below 1, adds a ridge term: the group elastic net. An array is searched by cross-validation. Default 1. */
  readonly alpha?: number | ArrayLike<number>;
}

/** Options of `fitMcp` and `fitScad`. */
export interface ConcaveOptions<Kind extends Family = Family> extends PenalizedOptions<Kind> {
  /** Shrinkage ends at `gamma` × lambda. An array is searched. Default 3 for MCP (above 1), 3.7 for SCAD (above 2). */
  readonly gamma?: number | ArrayLike<number>;
  /** Below 1, adds a ridge term. Default 1. */
  readonly alpha?: number;
}

/** Every option of every penalized fit. */
export type AllOptions = ElasticNetOptions & AdaptiveLassoOptions;

function createScalarOrListRule(rule: OptionRule): OptionRule {
  return createUnionRule(rule, createArrayRule(rule));
}

function createPerFeatureRule(expects: string, accepts: (value: number) => boolean): OptionRule {
  const isValid = (value: unknown): boolean => typeof value === "number" && accepts(value);
  return {
    description: `${expects}: a number, an array of numbers, or an object of numbers keyed by name`,
    accepts: (value) =>
      typeof value === "object" && value !== null
        ? (isList(value) ? Array.from(value) : Object.values(value)).every(isValid)
        : isValid(value),
  };
}

function createSharedRules(): OptionRules<SharedOptions> {
  return {
    ...createCommonRules(),
    ...createSurvivalRules(),
    power: createTweediePowerRule(),
    delta: createHuberDeltaRule(),
    offset: deferredRule,
    family: createEnumRule(...listFamilies()),
    lambda: withForeignNames(
      createScalarOrListRule(createNumberRule({ min: 0 })),
      "alpha",
      "alphas",
      "C",
      "s",
      "nlambda",
      "n_alphas",
      "lambda.min.ratio",
    ),
    penaltyFactor: createPerFeatureRule("at least 0", (value) => value >= 0),
    lowerBounds: withForeignNames(
      createPerFeatureRule("at most 0", (value) => value <= 0),
      "lower.limits",
      "positive",
    ),
    upperBounds: withForeignNames(
      createPerFeatureRule("at least 0", (value) => value >= 0),
      "upper.limits",
    ),
    standardize: withForeignNames(booleanRule, "normalize"),
    intercept: withForeignNames(booleanRule, "fit_intercept"),
    tolerance: withForeignNames(createNumberRule({ exclusiveMin: 0, exclusiveMax: 1 }), "tol", "thresh"),
  };
}

function createFeatureGroupsRule(): OptionRule {
  const isLabel = (id: unknown): boolean => typeof id === "string" || typeof id === "boolean" || Number.isFinite(id);
  const rule: OptionRule = {
    description: "an array of group ids, or an object of them keyed by name",
    accepts: (value) => typeof value === "object" && value !== null && Object.values(value).every(isLabel),
  };
  return withForeignNames(rule, "group");
}

function createFractionRule(): OptionRule {
  return createNumberRule({ min: 0, max: 1 });
}

/** The rules of {@link PathOptions}. */
export function createPathRules(): OptionRules<PathOptions> {
  return {
    ...createSharedRules(),
    penalty: createEnumRule("elasticNet", "group", "mcp", "scad"),
    alpha: withForeignNames(createFractionRule(), "l1_ratio"),
    featureGroups: createFeatureGroupsRule(),
    gamma: createNumberRule(),
    relax: createFractionRule(),
  };
}

/** The rules of {@link PenalizedOptions}. */
export function createPenalizedRules(): OptionRules<PenalizedOptions> {
  const metricRule = withForeignNames(
    createUnionRule(createEnumRule("deviance"), createMetricListRule()),
    "type.measure",
    "measure",
    "scoring",
  );
  return { ...createSharedRules(), folds: createFoldsRule(), select: createEnumRule("min", "1se"), metric: metricRule };
}

/** The rules of {@link LassoOptions}. */
export function createLassoRules(): OptionRules<LassoOptions> {
  return {
    ...createPenalizedRules(),
    relax: createUnionRule(booleanRule, createScalarOrListRule(createFractionRule())),
  };
}

/** The rules of {@link GroupLassoOptions}. */
export function createGroupLassoRules(): OptionRules<GroupLassoOptions> {
  const {
    standardize: _standardize,
    lowerBounds: _lowerBounds,
    upperBounds: _upperBounds,
    relax: _relax,
    ...rules
  } = createElasticNetRules();
  return { ...rules, featureGroups: createFeatureGroupsRule() };
}

/** The rules of {@link ConcaveOptions}. */
export function createConcaveRules(): OptionRules<ConcaveOptions> {
  return { ...createPenalizedRules(), alpha: createFractionRule(), gamma: createScalarOrListRule(createNumberRule()) };
}

/** The rules of {@link ElasticNetOptions}. */
export function createElasticNetRules(): OptionRules<ElasticNetOptions> {
  return { ...createLassoRules(), alpha: withForeignNames(createScalarOrListRule(createFractionRule()), "l1_ratio") };
}

/** The rules of {@link AdaptiveLassoOptions}. */
export function createAdaptiveLassoRules(): OptionRules<AdaptiveLassoOptions> {
  return {
    ...createPenalizedRules(),
    gamma: createScalarOrListRule(createNumberRule({ min: 0, max: 10 })),
    pilot: createEnumRule("leastSquares", "ridge"),
  };
}
