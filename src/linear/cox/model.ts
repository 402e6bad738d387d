import { Displayable, formatNumber, type Report, truncateTable } from "../../core/display.ts";
import { ShrinkfitError } from "../../core/errors.ts";
import type { FitStatus } from "../../core/progress.ts";
import type { Matrix } from "../../linalg/matrix.ts";
import { readNumbers } from "../../metrics/arguments.ts";
import { type LinearPredictor, predictLinearScores } from "../../model/linear-predictor.ts";
import {
  assertValidModel,
  createArrayReader,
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
import type { Given, PredictOptions, Regressor } from "../../model/types.ts";
import { chiSquaredDistribution, normalDistribution, tDistribution } from "../../stats/distributions.ts";
import { getDesignColumnNames } from "../../table/coding.ts";
import type { Input } from "../../table/input.ts";
import { readPerRowArgument } from "../../table/per-row.ts";
import {
  assertValidCenteredFit,
  type CenteredFit,
  createCenteredFitReaders,
  createRobustReaders,
  type RobustCovariance,
  type RobustKind,
} from "../inference/centered-fit.ts";
import { TermCovariance } from "../inference/covariance.ts";
import {
  createTerms,
  createTermsGrid,
  describeRobustErrors,
  formatPValue,
  formatStatistic,
  type InferenceContext,
  STARS_LEGEND,
  type Term,
} from "../inference/terms.ts";
import { checkPredictOptions, readSingleOutputPredictor } from "../linear-model.ts";
import { type BaselineHazard, computeSurvival } from "./baseline.ts";

/** The hazard multiplier for a unit increase in a term, with its confidence interval. */
export type HazardRatio = Pick<Term, "name" | "estimate" | "lower" | "upper">;

/** Options of {@link CoxModel.predictSurvival}. `strata` defaults to the column that the fit named. */
export type SurvivalPredictOptions = Omit<PredictOptions, "threshold"> & Pick<Given, "strata">;

/** The serialized state of a Cox model. */
export interface CoxState extends CenteredFit, FitStatus {
  /** The log relative risk. Its intercept makes that 0 at `means`. */
  readonly predictor: LinearPredictor;
  readonly robust?: RobustCovariance;
  readonly baselineHazards: readonly BaselineHazard[];
  /** Whether the model was fitted with strata: true, or the name of their column. */
  readonly strata?: boolean | string;
  readonly separated: readonly number[];
  readonly rows: number;
  readonly eventCount: number;
  readonly logLikelihood: number;
  readonly nullLogLikelihood: number;
  readonly level: number;
  readonly converged: boolean;
}

const MODEL_KIND = "cox";
const MAX_DISPLAY_TERMS = 200;

/** A proportional hazards model with its inference. A statistic that is undefined is NaN, and `warnings` says why. */
export class CoxModel extends Displayable implements Regressor {
  readonly #state: CoxState;
  readonly #covariance: TermCovariance;
  readonly featureNames: readonly string[];
  /** Log hazard ratios, in the order of `featureNames`; 0 for an aliased column. */
  readonly coefficients: Float64Array;
  /** One for each of `featureNames`, with Wald intervals. There is no intercept. */
  readonly terms: readonly Term[];
  /** The exponentials of `terms`. */
  readonly hazardRatios: readonly HazardRatio[];
  /** The columns that were dropped as constant, or as linear combinations of earlier ones, within every risk set. */
  readonly aliased: readonly string[];
  /** The columns that have no finite estimate, because the likelihood increases without limit along them. */
  readonly separated: readonly string[];
  /** The number of rows with positive weight. */
  readonly rows: number;
  /** The number of those rows with an event. */
  readonly eventCount: number;
  /** The number of coefficients estimated. */
  readonly rank: number;
  /** The log partial likelihood. */
  readonly logLikelihood: number;
  /** The same with all coefficients 0. */
  readonly nullLogLikelihood: number;
  /** Of the likelihood-ratio test that all coefficients are 0. It assumes independent rows. */
  readonly likelihoodRatioPValue: number;
  readonly aic: number;
  /** Its sample size is `eventCount`, as in R. */
  readonly bic: number;
  /** The kind of robust standard errors, if any. "HC3" is the cluster jackknife. */
  readonly robust: RobustKind | undefined;
  /** The number of groups, if the standard errors are clustered. */
  readonly groupCount: number | undefined;
  /** The confidence level of the terms' intervals. */
  readonly level: number;
  readonly converged: boolean;
  readonly warnings: readonly string[];
  /** Whether `onProgress` stopped the fit early. */
  readonly isInterrupted: boolean;

  /** @internal */
  constructor(state: CoxState) {
    super();
    const { predictor, kept: pivotColumns, logLikelihood, nullLogLikelihood, robust } = state;
    const names = getDesignColumnNames(predictor.schema, predictor.coding);
    this.#state = state;
    this.#covariance = new TermCovariance(state, names.length);
    const estimates = new Float64Array(names.length).fill(Number.NaN);
    for (const column of pivotColumns) estimates[column] = predictor.coefficients[column];
    const standardErrors = this.#covariance.computeStandardErrors();
    for (const column of state.separated) standardErrors[column] = Number.NaN;
    this.featureNames = names;
    this.coefficients = predictor.coefficients.slice();
    this.terms = createTerms(names, estimates, standardErrors, this.inference.distribution, state.level);
    this.hazardRatios = Object.freeze(
      this.terms.map(({ name, estimate, lower, upper }) =>
        Object.freeze({ name, estimate: Math.exp(estimate), lower: Math.exp(lower), upper: Math.exp(upper) }),
      ),
    );
    this.aliased = Object.freeze(names.filter((_, column) => Number.isNaN(estimates[column])));
    this.separated = Object.freeze(state.separated.map((column) => names[column]));
    this.rows = state.rows;
    this.eventCount = state.eventCount;
    this.rank = pivotColumns.length;
    this.logLikelihood = logLikelihood;
    this.nullLogLikelihood = nullLogLikelihood;
    const ratioStatistic = Math.max(0, 2 * (logLikelihood - nullLogLikelihood));
    this.likelihoodRatioPValue =
      this.rank > 0 ? chiSquaredDistribution(this.rank).upperTail(ratioStatistic) : Number.NaN;
    this.aic = 2 * this.rank - 2 * logLikelihood;
    this.bic = Math.log(state.eventCount) * this.rank - 2 * logLikelihood;
    this.robust = robust?.kind;
    this.groupCount = robust?.groupCount;
    this.level = state.level;
    this.converged = state.converged;
    this.warnings = Object.freeze([...state.warnings]);
    this.isInterrupted = state.isInterrupted;
    Object.freeze(this);
  }

  /** The covariance of `terms`, in their order; NaN for a term without a standard error. */
  get covariance(): Matrix {
    return this.#covariance.getMatrix(this.terms);
  }

  /** A copy of each stratum's cumulative hazard at a relative risk of 1. */
  get baselineHazards(): BaselineHazard[] {
    return structuredClone([...this.#state.baselineHazards]);
  }

  /** @internal */
  get inference(): InferenceContext {
    const { predictor, robust } = this.#state;
    if (robust?.kind !== "HC3") return { predictor, distribution: normalDistribution() };
    const denominatorDegreesOfFreedom = Math.max(1, (robust.groupCount ?? 0) - 1);
    return { predictor, distribution: tDistribution(denominatorDegreesOfFreedom), denominatorDegreesOfFreedom };
  }

  /** Each row's hazard relative to a row with the training means, and with 0 in each indicator column. */
  predict(x: Input, options?: Omit<PredictOptions, "threshold">): Float64Array {
    const scores = predictLinearScores(this.#state.predictor, x, checkPredictOptions(options)).data;
    return scores.map((score) => Math.min(Math.exp(score), Number.MAX_VALUE));
  }

  /** Rows × `times`: the probability of no event up to and including each time. It is constant after the last event. */
  predictSurvival(x: Input, times: ArrayLike<number>, options?: SurvivalPredictOptions): Matrix {
    const { predictor, baselineHazards, strata: trainingStrata } = this.#state;
    const { strata = typeof trainingStrata === "string" ? trainingStrata : undefined, ...predictOptions } =
      options ?? {};
    if (Boolean(trainingStrata) !== (strata !== undefined)) {
      throw new ShrinkfitError(
        "INVALID_OPTION",
        trainingStrata
          ? "strata is required because the model was fitted with strata. Pass { strata }."
          : "strata has no effect on a model that was fitted without strata. Remove it.",
      );
    }
    const scores = predictLinearScores(predictor, x, checkPredictOptions(predictOptions)).data;
    const rowStrata = strata === undefined ? undefined : readPerRowArgument("strata", strata, x, scores.length);
    return computeSurvival(baselineHazards, scores, readNumbers("times", times), rowStrata);
  }

  /** The summary, for display. */
  report(): Report {
    const { baselineHazards, strata, robust } = this.#state;
    const { header, rows } = createTermsGrid(this.terms, this.inference.denominatorDegreesOfFreedom ? "t" : "z");
    const grid = {
      header: [...header, "hazard ratio"],
      rows: rows.map((row, termIndex) => [...row, this.hazardRatios[termIndex].estimate]),
    };
    const strataText = strata ? ` in ${baselineHazards.length} strata` : "";
    return {
      title: `Cox regression on ${this.rows} rows with ${this.eventCount} events${strataText}${describeRobustErrors(robust)}`,
      parts: [
        ...truncateTable(grid, MAX_DISPLAY_TERMS),
        `${STARS_LEGEND}; ${formatNumber(100 * this.level)}% intervals`,
        `Log partial likelihood ${formatStatistic(this.logLikelihood)}, null ${formatStatistic(this.nullLogLikelihood)}; ` +
          `likelihood-ratio p ${formatStatistic(formatPValue(this.likelihoodRatioPValue))}`,
        `AIC ${formatStatistic(this.aic)}, BIC ${formatStatistic(this.bic)}`,
        ...this.warnings.map((warning) => `Warning: ${warning}`),
      ],
    };
  }

  /** The model as plain data, for `loadModel`. */
  toJSON(): SavedModel {
    return serializeModel(MODEL_KIND, 1, this.#state);
  }
}

/** Restores a model of `fitCox`, without bundling any training code. */
export function loadCox(savedModel: string | object): CoxModel {
  const readBaselineHazard = createObjectReader<BaselineHazard>({
    stratum: readString,
    times: readFloat64Array,
    logCumulativeHazards: readFloat64Array,
    maxTime: readNumber,
  });
  const readState = createObjectReader<Omit<CoxState, "outputCount">>({
    predictor: readSingleOutputPredictor,
    ...createCenteredFitReaders(),
    robust: createOptionalReader(createObjectReader<RobustCovariance>(createRobustReaders())),
    baselineHazards: createArrayReader(readBaselineHazard),
    separated: createArrayReader(readInteger),
    eventCount: readNumber,
    logLikelihood: readNumber,
    nullLogLikelihood: readNumber,
    converged: readBoolean,
    strata: createOptionalReader((value, path) => (typeof value === "string" ? value : readBoolean(value, path))),
    rows: readNumber,
    level: readFiniteNumber,
    warnings: createArrayReader(readString),
    isInterrupted: readFlag,
  });
  const state = readSavedModel(savedModel, MODEL_KIND, 1, readState);
  const { predictor, baselineHazards, level } = state;
  assertValidCenteredFit(state, predictor.coefficients.length, "state");
  assertValidModel(!state.hasIntercept, "hasIntercept must be false");
  assertValidModel(new Set(state.separated).isSubsetOf(new Set(state.kept)), "separated must be a subset of kept");
  assertValidModel(
    baselineHazards.length > 0 &&
      baselineHazards.every(({ times, logCumulativeHazards }) => times.length === logCumulativeHazards.length),
    "baselineHazards must have at least 1 stratum, and one hazard per time",
  );
  assertValidModel(level > 0 && level < 1, `level must be between 0 and 1; got ${level}`);
  return new CoxModel(state);
}
