import { formatNumber, type Report, truncateTable } from "../../core/display.ts";
import { formatValue, formatValueList } from "../../core/errors.ts";
import { Matrix } from "../../linalg/matrix.ts";
import { createGlmLink } from "../../loss/glm-links.ts";
import { computeClassProbabilities, readSavedClasses } from "../../model/classifier.ts";
import { predictLinearScores, readLinearPredictor } from "../../model/linear-predictor.ts";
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
import type { Classifier, Label, PredictOptions } from "../../model/types.ts";
import {
  chiSquaredDistribution,
  type Distribution,
  normalDistribution,
  tDistribution,
} from "../../stats/distributions.ts";
import { getDesignColumnNames } from "../../table/coding.ts";
import type { Input } from "../../table/input.ts";
import {
  assertValidCenteredFit,
  type CenteredFit,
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
  INTERCEPT,
  type InferenceContext,
  STARS_LEGEND,
  type Term,
} from "../inference/terms.ts";
import { checkOutputCount, LinearClassifier, type LinearClassifierState } from "../linear-classifier.ts";
import { checkPredictOptions } from "../linear-model.ts";

/** The odds multiplier for a unit increase in a term, with its confidence interval. */
export type OddsRatio = Pick<Term, "name" | "estimate" | "lower" | "upper">;

/** The serialized state of a logistic regression. */
export interface LogisticState extends LinearClassifierState {
  readonly rows: number;
  /** In the order of the terms. */
  readonly standardErrors: Float64Array;
  /** The design's columns that are not aliased. */
  readonly kept: readonly number[];
  readonly separated: readonly number[];
  readonly deviance: number;
  readonly nullDeviance: number;
  /** With `trialCounts`. Default 0. */
  readonly saturatedLogLikelihood?: number;
  readonly robust?: Pick<RobustCovariance, "kind" | "groupCount">;
  /** The rest of the centered fit. Absent for a ridge fallback, and in large or old saved models. */
  readonly coordinates?: Pick<CenteredFit, "means" | "basis"> & { readonly robust?: RobustCovariance };
  readonly level: number;
}

const MODEL_KIND = "logisticRegression";
const MAX_DISPLAY_TERMS = 200;
/** The covariance of more coefficients would add over 10 MB to a saved model, so it is not saved. */
const MAX_SAVED_COVARIANCE_RANK = 1000;

function createDistribution({ robust }: LogisticState): Distribution {
  return robust?.groupCount ? tDistribution(Math.max(1, robust.groupCount - 1)) : normalDistribution();
}

function getCenteredFit({ coordinates, kept, classes }: LogisticState) {
  return coordinates && { ...coordinates, kept, hasIntercept: true, outputCount: classes.length - 1 };
}

function computeTerms(state: LogisticState, featureNames: readonly string[]): readonly Term[] {
  const { predictor, classes, kept: pivotColumns, standardErrors, level } = state;
  const { coefficients, intercepts } = predictor;
  const names: string[] = [];
  const estimates = new Float64Array(standardErrors.length).fill(Number.NaN);
  for (let classIndex = 1; classIndex < classes.length; classIndex++) {
    const [output, interceptIndex] = [classes.length === 2 ? 0 : classIndex, names.length];
    estimates[interceptIndex] = intercepts[output];
    for (const column of pivotColumns)
      estimates[interceptIndex + 1 + column] = coefficients[output * featureNames.length + column];
    for (const name of [INTERCEPT, ...featureNames])
      names.push(classes.length === 2 ? name : `${classes[classIndex]}: ${name}`);
  }
  const termStandardErrors = standardErrors.map((standardError, termIndex) =>
    Number.isNaN(estimates[termIndex]) ? Number.NaN : standardError,
  );
  return createTerms(names, estimates, termStandardErrors, createDistribution(state), level);
}

/** A logistic regression with its inference. A statistic that is undefined is NaN, and `warnings` says why. */
export class LogisticRegressionModel<Class extends Label = Label>
  extends LinearClassifier<Class>
  implements Classifier<Class>
{
  readonly #state: LogisticState;
  readonly #covariance: TermCovariance | undefined;
  /** Log-odds against the first class: for each later class, the intercept and then `featureNames`. Wald intervals. */
  readonly terms: readonly Term[];
  /** The exponentials of `terms`. */
  readonly oddsRatios: readonly OddsRatio[];
  /** The columns that were dropped as linear combinations of earlier ones. */
  readonly aliased: readonly string[];
  /** The columns that have no finite estimate because of separation, by descending effect size. */
  readonly separated: readonly string[];
  /** The number of rows with positive weight. */
  readonly rows: number;
  /** The number of coefficients estimated, intercepts included. */
  readonly rank: number;
  /** Under separation, the infimum of the deviance. */
  readonly deviance: number;
  /** The deviance of the intercept-only model, with any offset. */
  readonly nullDeviance: number;
  /** Of the likelihood-ratio test that all slopes are 0. NaN with clustered errors, as it assumes independent rows. */
  readonly likelihoodRatioPValue: number;
  readonly logLikelihood: number;
  readonly aic: number;
  readonly bic: number;
  /** The confidence level of the terms' intervals. */
  readonly level: number;
  /** The kind of robust standard errors, if there are any. */
  readonly robust: RobustKind | undefined;
  /** The number of groups, if the standard errors are clustered. Tests then have one degree of freedom fewer. */
  readonly groupCount: number | undefined;

  /** @internal */
  constructor(state: LogisticState) {
    super(state, getDesignColumnNames(state.predictor.schema, state.predictor.coding));
    const { rows: rowCount, deviance, nullDeviance, classes } = state;
    const pivotColumns = new Set(state.kept);
    const slopeCount = pivotColumns.size * (classes.length - 1);
    this.#state = state;
    this.terms = computeTerms(state, this.featureNames);
    this.oddsRatios = Object.freeze(
      this.terms.map(({ name, estimate, lower, upper }) =>
        Object.freeze({ name, estimate: Math.exp(estimate), lower: Math.exp(lower), upper: Math.exp(upper) }),
      ),
    );
    this.aliased = Object.freeze(this.featureNames.filter((_, column) => !pivotColumns.has(column)));
    this.separated = Object.freeze(state.separated.map((column) => this.featureNames[column]));
    this.rows = rowCount;
    this.rank = slopeCount + classes.length - 1;
    this.deviance = deviance;
    this.nullDeviance = nullDeviance;
    this.likelihoodRatioPValue =
      slopeCount > 0 && !state.robust?.groupCount
        ? chiSquaredDistribution(slopeCount).upperTail(Math.max(0, nullDeviance - deviance))
        : Number.NaN;
    this.logLikelihood = (state.saturatedLogLikelihood ?? 0) - deviance / 2;
    this.aic = 2 * this.rank - 2 * this.logLikelihood;
    this.bic = Math.log(rowCount) * this.rank - 2 * this.logLikelihood;
    this.level = state.level;
    this.robust = state.robust?.kind;
    this.groupCount = state.robust?.groupCount;
    const centeredFit = getCenteredFit(state);
    this.#covariance = centeredFit && new TermCovariance(centeredFit, this.featureNames.length);
    Object.freeze(this);
  }

  /** @internal */
  get state(): LogisticState {
    return this.#state;
  }

  /** @internal */
  get inference(): InferenceContext {
    return {
      predictor: this.#state.predictor,
      link: createGlmLink("logit"),
      distribution: createDistribution(this.#state),
      denominatorDegreesOfFreedom: this.groupCount && this.groupCount - 1,
    };
  }

  /**
   * The covariance of `terms`, in their order; NaN for a term without a standard error. A saved model of more than
   * 1,000 coefficients keeps only the diagonal.
   */
  get covariance(): Matrix {
    const { terms } = this;
    if (this.#covariance) return this.#covariance.getMatrix(terms);
    const data = new Float64Array(terms.length ** 2).fill(Number.NaN);
    for (const [index, term] of terms.entries()) data[index * (terms.length + 1)] = term.standardError ** 2;
    return Matrix.fromColumnMajor(data, terms.length, terms.length);
  }

  /** Probabilities as rows × classes. */
  predictDistribution(x: Input, options?: PredictOptions): Matrix {
    return computeClassProbabilities(predictLinearScores(this.#state.predictor, x, checkPredictOptions(options)));
  }

  /** The summary, for display. */
  report(): Report {
    const [referenceClass, ...otherClasses] = this.classes;
    const { header, rows } = createTermsGrid(this.terms, this.groupCount ? "t" : "z");
    const grid = {
      header: [...header, "odds ratio"],
      rows: rows.map((row, termIndex) => [...row, this.oddsRatios[termIndex].estimate]),
    };
    return {
      title: `Logistic regression on ${this.rows} rows: log-odds of ${formatValueList(otherClasses)} against ${formatValue(referenceClass)}${describeRobustErrors(this.#state.robust)}`,
      parts: [
        ...truncateTable(grid, MAX_DISPLAY_TERMS),
        `${STARS_LEGEND}; ${formatNumber(100 * this.level)}% intervals`,
        `Deviance ${formatStatistic(this.deviance)}, null deviance ${formatStatistic(this.nullDeviance)}` +
          (this.groupCount ? "" : `; likelihood-ratio p ${formatStatistic(formatPValue(this.likelihoodRatioPValue))}`),
        `AIC ${formatStatistic(this.aic)}, BIC ${formatStatistic(this.bic)}`,
        ...this.warnings.map((warning) => `Warning: ${warning}`),
      ],
    };
  }

  /** The model as plain data, for `loadModel`. */
  toJSON(): SavedModel {
    const coordinates = this.rank <= MAX_SAVED_COVARIANCE_RANK ? this.#state.coordinates : undefined;
    return serializeModel(MODEL_KIND, 1, { ...this.#state, coordinates });
  }
}

/** Restores an unpenalized model of `fitLogisticRegression`, without bundling any training code. */
export function loadLogisticRegression<Class extends Label = Label>(
  savedModel: string | object,
): LogisticRegressionModel<Class> {
  const { kind, groupCount } = createRobustReaders();
  const readState = createObjectReader<LogisticState>({
    predictor: readLinearPredictor,
    classes: readSavedClasses,
    level: readFiniteNumber,
    rows: readNumber,
    standardErrors: readFloat64Array,
    kept: createArrayReader(readInteger),
    separated: createArrayReader(readInteger),
    deviance: readNumber,
    nullDeviance: readNumber,
    saturatedLogLikelihood: createOptionalReader(readNumber),
    robust: createOptionalReader(createObjectReader({ kind, groupCount })),
    coordinates: createOptionalReader(
      createObjectReader({
        means: readFloat64Array,
        basis: readFloat64Array,
        robust: createOptionalReader(createObjectReader(createRobustReaders())),
      }),
    ),
    converged: readBoolean,
    warnings: createArrayReader(readString),
    isInterrupted: readFlag,
  });
  const state = readSavedModel(savedModel, MODEL_KIND, 1, readState);
  const { predictor, classes, standardErrors, kept: pivotColumns, separated: separatedColumns, level } = state;
  const featureCount = predictor.coefficients.length / predictor.intercepts.length;
  checkOutputCount(state);
  assertValidModel(
    standardErrors.length === (featureCount + 1) * (classes.length - 1) &&
      [...pivotColumns, ...separatedColumns].every((column) => column >= 0 && column < featureCount),
    "standardErrors, kept or separated does not match the feature and class counts",
  );
  const centeredFit = getCenteredFit(state);
  if (centeredFit) assertValidCenteredFit(centeredFit, featureCount, "model.coordinates");
  assertValidModel(level > 0 && level < 1, `level must be between 0 and 1; got ${level}`);
  return new LogisticRegressionModel(state);
}
