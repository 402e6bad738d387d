import { formatNumber, type Report, truncateTable } from "../../core/display.ts";
import type { FitStatus } from "../../core/progress.ts";
import { Matrix } from "../../linalg/matrix.ts";
import { computeRowNorms } from "../../linear/inference/centered-fit.ts";
import {
  createTerms,
  createTermsGrid,
  type InferenceContext,
  STARS_LEGEND,
  type Term,
} from "../../linear/inference/terms.ts";
import { LinearModel, readSingleOutputPredictor } from "../../linear/linear-model.ts";
import type { LinearPredictor } from "../../model/linear-predictor.ts";
import {
  assertValidModel,
  createArrayReader,
  createObjectReader,
  readFlag,
  readFloat64Array,
  readNumber,
  readSavedModel,
  readString,
  type SavedModel,
  serializeModel,
} from "../../model/serialization.ts";
import { tDistribution } from "../../stats/distributions.ts";
import type { DebiasedEstimates } from "./projection.ts";

/** The serialized state of a debiased lasso. */
export interface DebiasedLassoState extends Omit<DebiasedEstimates, "coefficients" | "intercept">, FitStatus {
  readonly predictor: LinearPredictor;
  readonly rows: number;
  readonly level: number;
}

const MODEL_KIND = "debiasedLasso";

/** Tests and intervals for every feature. `coefficients` and `predict` are least squares on the selected features. */
export class DebiasedLassoModel extends LinearModel {
  readonly #state: DebiasedLassoState;
  readonly #covarianceRoot: Matrix;
  #covariance: Matrix | undefined;
  /** One for each of `featureNames`, without the intercept. The p-values are not adjusted for their number. */
  readonly terms: readonly Term[];
  /** The number of rows with positive weight. */
  readonly rows: number;
  /** Of the terms' t tests. */
  readonly degreesOfFreedom: number;
  /** The confidence level of the terms' intervals. */
  readonly level: number;

  /** @internal */
  constructor(state: DebiasedLassoState) {
    super(state.predictor, state);
    const { estimates, covarianceRoot, degreesOfFreedom, level } = state;
    this.#state = state;
    this.#covarianceRoot = Matrix.fromColumnMajor(
      covarianceRoot,
      estimates.length,
      covarianceRoot.length / (estimates.length || 1),
    );
    const standardErrors = computeRowNorms(this.#covarianceRoot).map((norm, feature) =>
      degreesOfFreedom > 0 && !Number.isNaN(estimates[feature]) ? norm : Number.NaN,
    );
    this.terms = createTerms(this.featureNames, estimates, standardErrors, this.inference.distribution, level);
    this.rows = state.rows;
    this.degreesOfFreedom = degreesOfFreedom;
    this.level = level;
    Object.freeze(this);
  }

  /** The covariance of `terms`, computed on first use; NaN for a term without a standard error. */
  get covariance(): Matrix {
    if (this.#covariance) return this.#covariance;
    const { data, rows: size } = this.#covarianceRoot;
    const covariance = Matrix.zeros(size, size);
    const masks = Float64Array.from(this.terms, ({ standardError }) => 0 * standardError);
    for (let feature = 0; feature < size; feature++) {
      const column = covariance.column(feature);
      column.set(masks.map((mask) => mask + masks[feature]));
      for (let start = 0; start < data.length; start += size) {
        const factor = data[start + feature];
        for (let row = 0; row < size; row++) column[row] += factor * data[start + row];
      }
    }
    this.#covariance = covariance;
    return covariance;
  }

  /** @internal */
  get inference(): InferenceContext {
    const { predictor, degreesOfFreedom } = this.#state;
    return {
      predictor,
      distribution: tDistribution(Math.max(1, degreesOfFreedom)),
      denominatorDegreesOfFreedom: degreesOfFreedom,
    };
  }

  /** The terms of the largest |t|, for display. */
  report(): Report {
    const getMagnitude = ({ statistic }: Term): number => Math.abs(statistic) || 0;
    const rankedTerms = this.terms.toSorted((first, second) => getMagnitude(second) - getMagnitude(first));
    return {
      title: `Debiased lasso on ${this.rows} rows and ${this.terms.length} features, by p-value`,
      parts: [
        ...truncateTable(createTermsGrid(rankedTerms, "t")),
        `${STARS_LEGEND}, not adjusted for multiple tests; ${formatNumber(100 * this.level)}% intervals`,
        ...this.warnings.map((warning) => `Warning: ${warning}`),
      ],
    };
  }

  /** The model as plain data, for `loadModel`. */
  toJSON(): SavedModel {
    return serializeModel(MODEL_KIND, 1, this.#state);
  }
}

/** Restores a model of `fitDebiasedLasso`, without bundling any training code. */
export function loadDebiasedLasso(savedModel: string | object): DebiasedLassoModel {
  const readState = createObjectReader<DebiasedLassoState>({
    predictor: readSingleOutputPredictor,
    estimates: readFloat64Array,
    covarianceRoot: readFloat64Array,
    degreesOfFreedom: readNumber,
    rows: readNumber,
    level: readNumber,
    warnings: createArrayReader(readString),
    isInterrupted: readFlag,
  });
  const state = readSavedModel(savedModel, MODEL_KIND, 1, readState);
  const { predictor, estimates, covarianceRoot, degreesOfFreedom, level } = state;
  assertValidModel(
    estimates.length === predictor.coefficients.length && covarianceRoot.length % (estimates.length || Infinity) === 0,
    "estimates and covarianceRoot must have one row per feature",
  );
  assertValidModel(degreesOfFreedom >= 0, `degreesOfFreedom must be at least 0; got ${degreesOfFreedom}`);
  assertValidModel(level > 0 && level < 1, `level must be between 0 and 1; got ${level}`);
  return new DebiasedLassoModel(state);
}
