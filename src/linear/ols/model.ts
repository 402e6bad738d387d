import { formatNumber, type Report } from "../../core/display.ts";
import { ShrinkfitError } from "../../core/errors.ts";
import {
  assertOptionsUnset,
  checkOptions,
  createEnumRule,
  deferredRule,
  withForeignNames,
} from "../../core/options.ts";
import type { Matrix } from "../../linalg/matrix.ts";
import { withIntervalsDisplay } from "../../model/intervals-display.ts";
import { assertNoFixedEffects, getAbsorbedCount } from "../../model/linear-predictor.ts";
import { readSavedModel, type SavedModel, serializeModel } from "../../model/serialization.ts";
import type { PerRow } from "../../model/types.ts";
import { type Distribution, tDistribution } from "../../stats/distributions.ts";
import type { Input } from "../../table/input.ts";
import { readFiniteNumbers, readPerRowArgument } from "../../table/per-row.ts";
import type { FixedEffects } from "../../table/schema.ts";
import { type Anova, computeAnova, createFTest } from "../inference/anova.ts";
import { getRank, type RobustKind } from "../inference/centered-fit.ts";
import { TermCovariance } from "../inference/covariance.ts";
import {
  createConfidenceLevelRule,
  createTerms,
  createTermsGrid,
  describeFixedEffects,
  describeRobustErrors,
  formatPValue,
  formatStatistic,
  INTERCEPT,
  type InferenceContext,
  STARS_LEGEND,
  type Term,
} from "../inference/terms.ts";
import { computeInformationCriteria, LinearModel } from "../linear-model.ts";
import { type RegressionState, readRegressionState } from "./state.ts";

/** Options of {@link LinearRegressionModel.predictInterval}. */
export interface IntervalOptions {
  /** "prediction", the default, is for a new value of y; "confidence" is for its mean. */
  readonly interval?: "prediction" | "confidence";
  /** Default: the model's. */
  readonly level?: number;
  /** The new rows' precision weights, for prediction intervals. Required if the model was fitted with weights. */
  readonly weights?: PerRow<number>;
  readonly offset?: PerRow<number>;
}

/** Predictions and their interval bounds. */
export interface Intervals {
  readonly predicted: Float64Array;
  readonly lower: Float64Array;
  readonly upper: Float64Array;
  /** Of the predicted mean. */
  readonly standardError: Float64Array;
}

const KIND = "linearRegression";

/** A least-squares fit with its inference. An undefined statistic is NaN, and `warnings` gives the reason. */
export class LinearRegressionModel extends LinearModel {
  readonly #state: RegressionState;
  readonly #distribution: Distribution;
  readonly #covariance: TermCovariance;
  readonly #testDegreesOfFreedom: number;
  readonly #fDegreesOfFreedom: number;
  /** The intercept, if there is one, then one for each of `featureNames`. */
  readonly terms: readonly Term[];
  /** The columns excluded as linear combinations of earlier ones. */
  readonly aliased: readonly string[];
  /** The number of rows with a weight above 0. */
  readonly rows: number;
  /** The number of coefficients estimated, the intercept and any fixed effects included. */
  readonly rank: number;
  readonly residualDegreesOfFreedom: number;
  /** Without an intercept, it compares with predicting 0, as in R. */
  readonly rSquared: number;
  readonly adjustedRSquared: number;
  /** With fixed effects: the R² of the variation that they leave, which `anova` and `fStatistic` describe too. */
  readonly withinRSquared: number | undefined;
  /** The effects of the terms after a formula's `|`. */
  readonly fixedEffects: readonly FixedEffects[];
  /** Tests that all slopes are 0; a Wald test with robust standard errors. */
  readonly fStatistic: number;
  readonly fPValue: number;
  /** The residual standard error. */
  readonly sigma: number;
  readonly anova: Anova;
  readonly logLikelihood: number;
  readonly aic: number;
  readonly bic: number;
  /** The confidence level of the terms' intervals. */
  readonly level: number;
  /** The kind of robust standard errors, if requested. */
  readonly robust: RobustKind | undefined;
  /** The number of groups, if the standard errors are clustered. Tests then have one degree of freedom fewer. */
  readonly groupCount: number | undefined;

  /** @internal */
  constructor(state: RegressionState) {
    super(state.predictor, state);
    this.#state = state;
    const anova = computeAnova(state);
    const { regression, residual, total } = anova;
    const pivotColumnSet = new Set(state.kept);
    this.aliased = Object.freeze(this.featureNames.filter((_, column) => !pivotColumnSet.has(column)));
    this.rows = state.rows;
    this.rank = getRank(state) + getAbsorbedCount(state.predictor);
    this.fixedEffects = Object.freeze(state.predictor.schema.formula?.listFixedEffects() ?? []);
    this.residualDegreesOfFreedom = residual.degreesOfFreedom;
    const { overallSumOfSquares } = state;
    const explainedFraction = regression.sumOfSquares / total.sumOfSquares;
    this.withinRSquared = overallSumOfSquares === undefined ? undefined : explainedFraction;
    this.rSquared = overallSumOfSquares === undefined ? explainedFraction : 1 - state.rss / overallSumOfSquares;
    this.adjustedRSquared =
      1 -
      residual.meanSquare /
        (overallSumOfSquares === undefined ? total.meanSquare : overallSumOfSquares / (state.rows - 1));
    this.groupCount = state.robust?.groupCount;
    this.#testDegreesOfFreedom = this.groupCount ? this.groupCount - 1 : residual.degreesOfFreedom;
    const fTest = createFTest(
      { robust: state.robust?.kind, groupCount: this.groupCount },
      state.robust?.fStatistic ?? regression.fStatistic,
      regression.degreesOfFreedom,
      this.#testDegreesOfFreedom,
    );
    this.fStatistic = fTest.statistic;
    this.fPValue = fTest.pValue;
    this.#fDegreesOfFreedom = fTest.denominatorDegreesOfFreedom;
    const hasInference = residual.degreesOfFreedom > 0 && total.sumOfSquares > 0;
    this.sigma = Math.sqrt(residual.meanSquare);
    this.anova = anova;
    const criteria = computeInformationCriteria(
      { rowCount: state.rows, logWeight: state.logWeight },
      hasInference ? state.rss : Number.NaN,
      this.rank,
    );
    this.logLikelihood = criteria.logLikelihood;
    this.aic = criteria.aic;
    this.bic = criteria.bic;
    this.level = state.level;
    this.robust = state.robust?.kind;
    this.#distribution = tDistribution(Math.max(1, this.#testDegreesOfFreedom));
    this.#covariance = new TermCovariance(state, this.featureNames.length, hasInference ? this.sigma : Number.NaN);
    this.terms = this.#createTerms();
    Object.freeze(this);
  }

  /** @internal */
  get state(): RegressionState {
    return this.#state;
  }

  /** The covariance of `terms`, in their order; NaN for a term without a standard error. */
  get covariance(): Matrix {
    return this.#covariance.getMatrix(this.terms);
  }

  /** @internal */
  get inference(): InferenceContext {
    return {
      predictor: this.#state.predictor,
      distribution: this.#distribution,
      denominatorDegreesOfFreedom: this.#testDegreesOfFreedom,
    };
  }

  #createTerms(): readonly Term[] {
    const { hasIntercept, predictor } = this.#state;
    const names = hasIntercept ? [INTERCEPT, ...this.featureNames] : this.featureNames;
    const values = hasIntercept ? [this.intercept, ...predictor.coefficients] : predictor.coefficients;
    const estimates = names.map(() => Number.NaN);
    for (const termIndex of this.#covariance.termIndices) estimates[termIndex] = values[termIndex];
    return createTerms(names, estimates, this.#covariance.computeStandardErrors(), this.#distribution, this.level);
  }

  /** Predictions with an interval for each new value of y, or for its mean. */
  predictInterval(x: Input, options?: IntervalOptions): Intervals {
    const checkedOptions = checkOptions("predictInterval", options, {
      interval: withForeignNames(createEnumRule("prediction", "confidence"), "kind", "type"),
      level: createConfidenceLevelRule(),
      weights: deferredRule,
      offset: deferredRule,
    });
    const { interval = "prediction", level = this.level, offset } = checkedOptions;
    if (interval === "confidence")
      assertOptionsUnset("predictInterval", checkedOptions, ["weights"], "on a confidence interval");
    const state = this.#state;
    assertNoFixedEffects("predictInterval", state.predictor);
    if (interval === "prediction" && checkedOptions.weights === undefined && state.isWeighted) {
      throw new ShrinkfitError(
        "INVALID_OPTION",
        "predictInterval: weights is required, because the model was fitted with weights and a new row's variance " +
          'depends on its weight. Pass { weights }, or { interval: "confidence" } for the mean.',
      );
    }
    const predicted = this.predict(x, { offset });
    const rowCount = predicted.length;
    const weights =
      checkedOptions.weights === undefined
        ? undefined
        : readFiniteNumbers(readPerRowArgument("weights", checkedOptions.weights, x, rowCount), 0);
    const standardError = this.#covariance.computeScoreErrors(state.predictor, x);
    const criticalValue = this.#distribution.upperQuantile((1 - level) / 2);
    const variance = interval === "prediction" ? this.sigma ** 2 : 0;
    const margins = standardError.map(
      (error, row) => criticalValue * Math.sqrt(error * error + variance / (weights?.[row] ?? 1)),
    );
    const lower = predicted.map((value, row) => value - margins[row]);
    const upper = predicted.map((value, row) => value + margins[row]);
    return withIntervalsDisplay({ predicted, lower, upper, standardError });
  }

  /** The summary, for display. */
  report(): Report {
    const degreesOfFreedom = this.residualDegreesOfFreedom;
    return {
      title: `Linear regression on ${this.rows} rows${describeRobustErrors(this.#state.robust)}`,
      parts: [
        createTermsGrid(this.terms, "t"),
        `${STARS_LEGEND}; ${formatNumber(100 * this.level)}% intervals`,
        ...describeFixedEffects(this),
        `Residual standard error ${formatStatistic(this.sigma)} on ${degreesOfFreedom} degrees of freedom`,
        `${this.#state.hasIntercept || this.fixedEffects.length > 0 ? "R²" : "Uncentered R²"} ${formatStatistic(this.rSquared)}, adjusted ${formatStatistic(this.adjustedRSquared)}; AIC ${formatStatistic(this.aic)}, BIC ${formatStatistic(this.bic)}`,
        `F ${formatStatistic(this.fStatistic)} on ${this.#state.kept.length} and ${this.#fDegreesOfFreedom} degrees of freedom, p ${formatStatistic(formatPValue(this.fPValue))}`,
        ...this.warnings.map((warning) => `Warning: ${warning}`),
      ],
    };
  }

  /** The model as plain data, for `loadModel`. */
  toJSON(): SavedModel {
    return serializeModel(KIND, 1, this.#state);
  }
}

/** Restores a model saved from `fitLinearRegression`. */
export function loadLinearRegression(savedModel: string | object): LinearRegressionModel {
  return new LinearRegressionModel(readSavedModel(savedModel, KIND, 1, readRegressionState));
}
