// A fitted model's training rows as a weighted least-squares problem, from which `influence` computes its measures.
import { formatNumber } from "../../core/display.ts";
import { formatValue, ShrinkfitError } from "../../core/errors.ts";
import { createDesignMatrix } from "../../design/design-matrix.ts";
import { computeGlmMeans, createGlmLink } from "../../loss/glm-links.ts";
import { addLinearTerms, type LinearPredictor } from "../../model/linear-predictor.ts";
import { readClasses, type TrainingData } from "../../model/training-data.ts";
import { assertNoMissingValues } from "../../table/missing-values.ts";
import { createGlmLoss, FAMILY_FORMULAS } from "../glm/families.ts";
import type { LogisticState } from "../glm/logistic-model.ts";
import type { GlmState } from "../glm/model.ts";
import { readGlmRows } from "../glm/response.ts";
import { computeResiduals, type OlsFit } from "../ols/state.ts";
import { createRowSample } from "../sample.ts";
import type { CenteredFit } from "./centered-fit.ts";
import type { WeightedDesign } from "./loaded-fit.ts";

/** Each row's fit. The weighted residuals square and sum to `deviance`; for least squares they equal Pearson's. */
export interface WorkingRows extends WeightedDesign {
  readonly fitted: Float64Array;
  /** As reported: y − fitted for least squares, and the deviance residuals for a GLM. */
  readonly residuals: Float64Array;
  readonly weightedResiduals: Float64Array;
  readonly pearsonResiduals: Float64Array;
  readonly deviance: number;
  readonly dispersion: number;
  /** Whether studentized residuals have no leave-one-out scale: as in R, for the binomial and Poisson families. */
  readonly hasUnitDispersion: boolean;
  readonly sourceRowIndices?: Int32Array;
}

/** The saved state of a model that {@link computeWorkingRows} supports. */
export type DiagnosedFit = CenteredFit & { readonly predictor: LinearPredictor; readonly rows: number } & (
    | OlsFit
    | GlmFit
  );

type GlmFit = Pick<
  GlmState,
  "predictor" | "family" | "link" | "parameter" | "deviance" | "dispersion" | "separated"
> & {
  readonly classes?: LogisticState["classes"];
};

/** The error for data other than the training data. */
export function createDataMismatchError(difference: string): ShrinkfitError {
  return new ShrinkfitError(
    "INVALID_INPUT",
    `influence requires the model's training data, but ${difference}. Pass the same x, y, weights, trialCounts and offset.`,
  );
}

/** The state of a least-squares model, a GLM or a logistic regression of two classes. */
export function readDiagnosedFit(model: unknown): DiagnosedFit {
  const state = (model as { state?: Partial<DiagnosedFit & LogisticState> } | undefined)?.state;
  if (state?.basis) return state as DiagnosedFit;
  if (state?.coordinates && state.classes?.length === 2) {
    const { coordinates, ...fields } = state as LogisticState;
    return {
      ...fields,
      ...(coordinates as CenteredFit),
      hasIntercept: true,
      family: "binomial",
      link: "logit",
      dispersion: 1,
    };
  }
  throw new ShrinkfitError(
    "INVALID_INPUT",
    `influence: model must come from fitLinearRegression, fitGlm or a two-class fitLogisticRegression; got ${formatValue(model)}.`,
  );
}

function computeLeastSquaresRows(fit: OlsFit, data: TrainingData): WorkingRows {
  const { design, columns } = createRowSample(data, fit.predictor.coding);
  const { weights, offset, sourceRowIndices } = data;
  const residuals = computeResiduals(fit, design);
  const weightedResiduals = weights ? residuals.map((residual, row) => residual * Math.sqrt(weights[row])) : residuals;
  const fitted = new Float64Array(columns[columns.length - 1].subarray());
  let [rss, weightSum] = [0, 0];
  for (let row = 0; row < residuals.length; row++) {
    fitted[row] += (offset ? offset[row] : 0) - residuals[row];
    rss += weightedResiduals[row] * weightedResiduals[row];
    weightSum += weights ? weights[row] : 1;
  }
  const meanMagnitude = fit.means.reduce(
    (sum, mean, column) => sum + Math.abs(mean * (fit.predictor.coefficients[column] ?? 1)),
    0,
  );
  const explainedSumOfSquares = fit.gains.reduce((sum, sumOfSquares) => sum + sumOfSquares, 0);
  // The rounding error of the data.
  const tolerance =
    1e-5 * Math.sqrt(fit.rss) + 1e-6 * Math.sqrt(explainedSumOfSquares) + 1e-14 * meanMagnitude * Math.sqrt(weightSum);
  if (!(Math.abs(Math.sqrt(rss) - Math.sqrt(fit.rss)) <= tolerance))
    throw createDataMismatchError(
      `the residual sum of squares is ${formatNumber(rss)}, expected ${formatNumber(fit.rss)}`,
    );
  const dispersion = fit.rss > 0 ? fit.rss / (fit.rows - fit.kept.length - Number(fit.hasIntercept)) : Number.NaN;
  return {
    design,
    weights,
    fitted,
    residuals,
    weightedResiduals,
    pearsonResiduals: weightedResiduals,
    deviance: fit.rss,
    dispersion,
    hasUnitDispersion: false,
    sourceRowIndices,
  };
}

function computeGlmRows(fit: GlmFit, trainingData: TrainingData): WorkingRows {
  const { predictor, family, parameter = 0 } = fit;
  if (fit.separated.length > 0) {
    throw new ShrinkfitError(
      "INVALID_INPUT",
      `influence requires a maximum of the likelihood, but model.separated lists ${fit.separated.length} columns. Remove them or merge their levels, and fit again.`,
    );
  }
  const [loss, link] = [createGlmLoss(family, fit.link, fit.parameter), createGlmLink(fit.link)];
  const { data, values, ...response } =
    fit.classes && !trainingData.aggregated
      ? { data: trainingData, values: readClasses(trainingData.target).codes, weights: trainingData.weights }
      : readGlmRows(trainingData, loss);
  assertNoMissingValues(data.features, data.sourceRowIndices);
  const scores = new Float64Array(data.rowCount).map((_, row) => predictor.intercepts[0] + (data.offset?.[row] ?? 0));
  addLinearTerms(scores, data.features, predictor.coding, predictor.coefficients);
  const fitted = computeGlmMeans(link, scores);
  const formulas = FAMILY_FORMULAS[family];
  const [weights, residuals, pearsonResiduals] = Array.from({ length: 3 }, () => new Float64Array(scores.length));
  let deviance = 0;
  for (let row = 0; row < scores.length; row++) {
    const priorWeight = response.weights?.[row] ?? 1;
    const slope = link.computeMeanSlope(scores[row]);
    const difference = values[row] - fitted[row];
    const rowDeviance = priorWeight * Math.max(0, formulas.computeUnitDeviance(values[row], fitted[row], parameter));
    // Under a canonical link, the expected curvature is the slope of the mean.
    weights[row] = priorWeight * (loss.computeFisherWeight?.(scores[row]) ?? slope);
    residuals[row] = Math.sign(difference) * Math.sqrt(rowDeviance);
    pearsonResiduals[row] = difference && (difference / slope) * Math.sqrt(weights[row]);
    deviance += rowDeviance;
  }
  const roundingError = 1e-12 * data.rowCount * formulas.computeLossScale({ values, ...response }, parameter);
  if (!(Math.abs(deviance - fit.deviance) <= 1e-5 * fit.deviance + roundingError))
    throw createDataMismatchError(`the deviance is ${formatNumber(deviance)}, expected ${formatNumber(fit.deviance)}`);
  return {
    design: createDesignMatrix(data.features, predictor.coding),
    weights,
    fitted,
    residuals,
    weightedResiduals: residuals,
    pearsonResiduals,
    deviance,
    dispersion: fit.dispersion,
    hasUnitDispersion: fit.dispersion === 1 && (family === "binomial" || family === "poisson"),
    sourceRowIndices: data.sourceRowIndices,
  };
}

/** The working rows of `fit`. Throws unless `data` reproduces its deviance. */
export function computeWorkingRows(fit: DiagnosedFit, data: TrainingData): WorkingRows {
  const { rowCount } = data.aggregated ?? data;
  if (rowCount !== fit.rows) throw createDataMismatchError(`x has ${rowCount} rows, expected ${fit.rows}`);
  return "rss" in fit ? computeLeastSquaresRows(fit, data) : computeGlmRows(fit, data);
}
