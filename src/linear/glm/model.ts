import { formatNumber, type Report, truncateTable } from "../../core/display.ts";
import { checkOptions, createEnumRule, deferredRule } from "../../core/options.ts";
import type { FitStatus } from "../../core/progress.ts";
import type { Matrix } from "../../linalg/matrix.ts";
import { computeGlmMeans, createGlmLink, type GlmLink, type GlmLinkName } from "../../loss/glm-links.ts";
import { LOSS_IDS } from "../../loss/loss-ids.generated.ts";
import { withIntervalsDisplay } from "../../model/intervals-display.ts";
import type { LinearPredictor } from "../../model/linear-predictor.ts";
import { assertNoFixedEffects, getAbsorbedCount } from "../../model/linear-predictor.ts";
import {
  assertValidModel,
  createArrayReader,
  createEnumReader,
  createObjectReader,
  createOptionalReader,
  readBoolean,
  readFiniteNumber,
  readFlag,
  readFloat64Array,
  readInteger,
  readNumber,
  readSavedModel,
  readString,
  type SavedModel,
  serializeModel,
} from "../../model/serialization.ts";
import type { PerRow, PredictOptions } from "../../model/types.ts";
import { normalDistribution, tDistribution } from "../../stats/distributions.ts";
import type { Input } from "../../table/input.ts";
import type { FixedEffects } from "../../table/schema.ts";
import {
  assertValidCenteredFit,
  type CenteredFit,
  createCenteredFitReaders,
  createRobustReaders,
  getRank,
  type RobustCovariance,
  type RobustKind,
} from "../inference/centered-fit.ts";
import { TermCovariance } from "../inference/covariance.ts";
import {
  createConfidenceLevelRule,
  createTerms,
  createTermsGrid,
  describeFixedEffects,
  describeRobustErrors,
  formatStatistic,
  INTERCEPT,
  type InferenceContext,
  STARS_LEGEND,
  type Term,
} from "../inference/terms.ts";
import { LinearModel, readSingleOutputPredictor } from "../linear-model.ts";
import type { Intervals } from "../ols/model.ts";

/** The families of {@link fitGlm}. */
export const GLM_FAMILIES = ["gaussian", "binomial", "poisson", "negativeBinomial", "gamma", "tweedie"] as const;

/** The distribution of y in a generalized linear model. */
export type GlmFamily = (typeof GLM_FAMILIES)[number];

/** Options of {@link GlmModel.predictInterval}. */
export interface GlmIntervalOptions {
  /** The interval is for the mean of y. For a new value of y, use `createConformalEstimator`. */
  readonly interval?: "confidence";
  /** Default: the model's. */
  readonly level?: number;
  readonly offset?: PerRow<number>;
}

/** The serialized state of a generalized linear model. `basis` is for a dispersion of 1. */
export interface GlmState extends Omit<CenteredFit, "outputCount">, FitStatus {
  readonly predictor: LinearPredictor;
  readonly family: GlmFamily;
  readonly link: GlmLinkName;
  /** Theta or the power. */
  readonly parameter?: number;
  readonly rows: number;
  readonly robust?: RobustCovariance;
  /** In the order of the terms. */
  readonly standardErrors: Float64Array;
  readonly separated: readonly number[];
  readonly deviance: number;
  readonly nullDeviance: number;
  readonly dispersion: number;
  readonly isDispersionEstimated: boolean;
  readonly logLikelihood: number;
  /** The number of parameters of the likelihood, for AIC and BIC. */
  readonly parameterCount: number;
  readonly level: number;
  readonly converged: boolean;
}

const MODEL_KIND = "glm";
const MAX_DISPLAY_TERMS = 200;

/** A generalized linear model with its inference. An undefined statistic is NaN. */
export class GlmModel extends LinearModel {
  readonly #state: GlmState;
  readonly #link: GlmLink;
  readonly #covariance: TermCovariance;
  /** Of the terms' t distribution; undefined for the normal distribution. */
  readonly #testDegreesOfFreedom: number | undefined;
  readonly family: GlmFamily;
  readonly link: GlmLinkName;
  /** On the link scale: the intercept, if there is one, then one for each of `featureNames`. Wald intervals. */
  readonly terms: readonly Term[];
  /** The columns excluded as linear combinations of earlier ones. */
  readonly aliased: readonly string[];
  /** The columns that have no finite estimate because of separation, by descending effect size. */
  readonly separated: readonly string[];
  /** The number of rows with a weight above 0. */
  readonly rows: number;
  /** The number of coefficients estimated, the intercept and any fixed effects included. */
  readonly rank: number;
  readonly residualDegreesOfFreedom: number;
  /** The effects of the terms after a formula's `|`. */
  readonly fixedEffects: readonly FixedEffects[];
  readonly deviance: number;
  /** The deviance of the model with only the intercept and the offset. */
  readonly nullDeviance: number;
  readonly dispersion: number;
  /** Whether `dispersion` is Pearson's estimate. The terms then have t tests. */
  readonly isDispersionEstimated: boolean;
  /** For the negative binomial family: the variance is mean + mean² / theta. */
  readonly theta: number | undefined;
  /** For the Tweedie family: the variance is dispersion × mean^power. */
  readonly power: number | undefined;
  /** NaN, like `aic` and `bic`, for the Tweedie and the quasi families. */
  readonly logLikelihood: number;
  readonly aic: number;
  readonly bic: number;
  /** The confidence level of the terms' intervals. */
  readonly level: number;
  /** The kind of robust standard errors, if there are any. */
  readonly robust: RobustKind | undefined;
  /** The number of groups, if the standard errors are clustered. Tests then have one degree of freedom fewer. */
  readonly groupCount: number | undefined;
  readonly converged: boolean;

  /** @internal */
  constructor(state: GlmState) {
    super(state.predictor, state);
    const { family, hasIntercept, parameter, logLikelihood, parameterCount } = state;
    const { featureNames } = this;
    const pivotColumns = new Set(state.kept);
    this.#state = state;
    this.#link = createGlmLink(state.link);
    const hasInference = state.converged || state.separated.length > 0;
    const scale = hasInference ? Math.sqrt(state.dispersion) : Number.NaN;
    this.#covariance = new TermCovariance(state, featureNames.length, scale);
    this.family = family;
    this.link = state.link;
    this.aliased = Object.freeze(featureNames.filter((_, column) => !pivotColumns.has(column)));
    this.separated = Object.freeze(state.separated.map((column) => featureNames[column]));
    this.rows = state.rows;
    this.rank = getRank(state) + getAbsorbedCount(state.predictor);
    this.fixedEffects = Object.freeze(state.predictor.schema.formula?.listFixedEffects() ?? []);
    this.residualDegreesOfFreedom = this.rows - this.rank;
    this.deviance = state.deviance;
    this.nullDeviance = state.nullDeviance;
    this.dispersion = state.dispersion;
    this.isDispersionEstimated = state.isDispersionEstimated;
    this.theta = family === "negativeBinomial" ? parameter : undefined;
    this.power = family === "tweedie" ? parameter : undefined;
    this.logLikelihood = logLikelihood;
    this.aic = 2 * (parameterCount - logLikelihood);
    this.bic = Math.log(this.rows) * parameterCount - 2 * logLikelihood;
    this.level = state.level;
    this.robust = state.robust?.kind;
    this.groupCount = state.robust?.groupCount;
    this.converged = state.converged;
    if (this.groupCount) this.#testDegreesOfFreedom = Math.max(1, this.groupCount - 1);
    else if (this.isDispersionEstimated) this.#testDegreesOfFreedom = Math.max(1, this.residualDegreesOfFreedom);
    const names = hasIntercept ? [INTERCEPT, ...featureNames] : featureNames;
    const values = hasIntercept ? [this.intercept, ...this.coefficients] : this.coefficients;
    const estimates = names.map(() => Number.NaN);
    for (const termIndex of this.#covariance.termIndices) estimates[termIndex] = values[termIndex];
    this.terms = createTerms(names, estimates, state.standardErrors, this.#createDistribution(), this.level);
    Object.freeze(this);
  }

  #createDistribution() {
    return this.#testDegreesOfFreedom ? tDistribution(this.#testDegreesOfFreedom) : normalDistribution();
  }

  /** @internal */
  get state(): GlmState {
    return this.#state;
  }

  /** @internal */
  get inference(): InferenceContext {
    return {
      predictor: this.#state.predictor,
      link: this.#link,
      distribution: this.#createDistribution(),
      denominatorDegreesOfFreedom: this.groupCount && this.groupCount - 1,
    };
  }

  /** The covariance of `terms`, in their order; NaN for a term without a standard error. */
  get covariance(): Matrix {
    return this.#covariance.getMatrix(this.terms);
  }

  /** The mean of y at each row. For the binomial family, the probability of a success in one trial. */
  override predict(x: Input, options?: Omit<PredictOptions, "threshold">): Float64Array {
    return computeGlmMeans(this.#link, super.predict(x, options));
  }

  /** Means with their confidence intervals, which are computed on the link scale. */
  predictInterval(x: Input, options?: GlmIntervalOptions): Intervals {
    const { level = this.level, offset } = checkOptions("predictInterval", options, {
      interval: createEnumRule("confidence"),
      level: createConfidenceLevelRule(),
      offset: deferredRule,
    });
    assertNoFixedEffects("predictInterval", this.#state.predictor);
    const link = this.#link;
    const scores = super.predict(x, { offset });
    const scoreErrors = this.#covariance.computeScoreErrors(this.#state.predictor, x);
    const criticalValue = this.#createDistribution().upperQuantile((1 - level) / 2);
    const computeLimits = (factor: number): Float64Array =>
      computeGlmMeans(
        link,
        scores.map((score, row) => score + factor * scoreErrors[row]),
      );
    return withIntervalsDisplay({
      predicted: computeGlmMeans(link, scores),
      lower: computeLimits(-criticalValue),
      upper: computeLimits(criticalValue),
      standardError: scoreErrors.map((error, row) => error * link.computeMeanSlope(scores[row])),
    });
  }

  /** The summary, for display. */
  report(): Report {
    const parameters = Object.entries({ dispersion: this.dispersion, theta: this.theta, power: this.power })
      .filter(([, value]) => value !== undefined)
      .map(([name, value]) => `${name} ${formatStatistic(value as number)}`);
    return {
      title: `Generalized linear model (${this.family}, ${this.link} link) on ${this.rows} rows${describeRobustErrors(this.#state.robust)}`,
      parts: [
        ...truncateTable(createTermsGrid(this.terms, this.#testDegreesOfFreedom ? "t" : "z"), MAX_DISPLAY_TERMS),
        `${STARS_LEGEND}; ${formatNumber(100 * this.level)}% intervals`,
        ...describeFixedEffects(this),
        `Deviance ${formatStatistic(this.deviance)} on ${this.residualDegreesOfFreedom} degrees of freedom, ` +
          `null deviance ${formatStatistic(this.nullDeviance)}; ${parameters.join(", ")}`,
        ...(Number.isNaN(this.aic) ? [] : [`AIC ${formatStatistic(this.aic)}, BIC ${formatStatistic(this.bic)}`]),
        ...this.warnings.map((warning) => `Warning: ${warning}`),
      ],
    };
  }

  /** The model as plain data, for `loadModel`. */
  toJSON(): SavedModel {
    return serializeModel(MODEL_KIND, 1, this.#state);
  }
}

/** Restores a model saved from `fitGlm`, without bundling any training code. */
export function loadGlm(savedModel: string | object): GlmModel {
  const readState = createObjectReader<GlmState>({
    predictor: readSingleOutputPredictor,
    family: createEnumReader(...GLM_FAMILIES),
    link: (value, path) => readString(value, path) as GlmLinkName,
    parameter: createOptionalReader(readNumber),
    rows: readInteger,
    ...createCenteredFitReaders(),
    robust: createOptionalReader(createObjectReader(createRobustReaders())),
    standardErrors: readFloat64Array,
    separated: createArrayReader(readInteger),
    deviance: readNumber,
    nullDeviance: readNumber,
    dispersion: readNumber,
    isDispersionEstimated: readBoolean,
    logLikelihood: readNumber,
    parameterCount: readInteger,
    level: readFiniteNumber,
    converged: readBoolean,
    warnings: createArrayReader(readString),
    isInterrupted: readFlag,
  });
  const state = readSavedModel(savedModel, MODEL_KIND, 1, readState);
  const { family, link, level } = state;
  const columnCount = state.predictor.coefficients.length;
  assertValidModel(Object.hasOwn(LOSS_IDS[family], link), `model.link must be a link of the family ${family}`);
  assertValidCenteredFit(state, columnCount, "model");
  assertValidModel(
    state.standardErrors.length === columnCount + Number(state.hasIntercept) &&
      state.separated.every((column) => column >= 0 && column < columnCount),
    `model.standardErrors or model.separated is inconsistent with its ${columnCount} columns`,
  );
  assertValidModel(level > 0 && level < 1, `model.level must be between 0 and 1; got ${level}`);
  return new GlmModel(state);
}
