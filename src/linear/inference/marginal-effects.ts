// Average marginal effects: differences of mean predictions on altered copies of x, with delta-method errors.

import { withDisplay } from "../../core/display.ts";
import { ShrinkfitError } from "../../core/errors.ts";
import { checkOptions, deferredRule } from "../../core/options.ts";
import { createDesignMatrix } from "../../design/design-matrix.ts";
import { dot, getColumns } from "../../linalg/panels.ts";
import { SparseMatrix } from "../../linalg/sparse-matrix.ts";
import { computeGlmMeans, createGlmLink } from "../../loss/glm-links.ts";
import { assertNoFixedEffects, predictLinearScores, readPredictionOffset } from "../../model/linear-predictor.ts";
import type { Given } from "../../model/types.ts";
import type { Column } from "../../table/column.ts";
import type { Input } from "../../table/input.ts";
import { readFiniteNumbers, readPerRowArgument } from "../../table/per-row.ts";
import { matchSchema } from "../../table/schema.ts";
import { Table } from "../../table/table.ts";
import { createConfidenceLevelRule, createTerms, createTermsGrid, type InferenceContext, type Term } from "./terms.ts";
import { type ModelWithCovariance, readInferenceContext } from "./wald-tests.ts";

/** Options of {@link computeMarginalEffects}. */
export interface MarginalEffectOptions extends Pick<Given, "offset"> {
  /** The rows' weights in the average, such as their trial counts. Default 1. */
  readonly weights?: Given["weights"];
  /** Default: the model's. */
  readonly level?: number;
}

/** The effect is the sum over rows of `factors` × (the mean under `upper` − the mean under `lower`). */
interface Contrast {
  readonly name: string;
  readonly lower: Column;
  readonly upper: Column;
  readonly factors: Float64Array;
}

const FUNCTION_NAME = "computeMarginalEffects";
/** The half-width of a central difference, in standard deviations. Truncation and rounding errors are then near 1e-10. */
const RELATIVE_STEP = 1e-5;

function createSlopeContrast(name: string, values: Float64Array, weights: Float64Array): Contrast {
  const mean = dot(values, weights);
  const standardDeviation = Math.sqrt(
    dot(
      values.map((value) => (value - mean) ** 2),
      weights,
    ),
  );
  const step = Math.max(RELATIVE_STEP * standardDeviation, 1e-9 * Math.abs(mean)) || RELATIVE_STEP;
  // A positive column stays positive, as a formula may take its logarithm.
  const isPositive = values.every((value) => value > 0);
  const [lower, upper] = [-1, 1].map((sign) =>
    values.map((value) => value + sign * (isPositive ? Math.min(step, 1e-3 * value) : step)),
  );
  return {
    name,
    lower: { type: "number", values: lower },
    upper: { type: "number", values: upper },
    factors: weights.map((weight, row) => weight / (upper[row] - lower[row])),
  };
}

function* createContrasts(name: string, column: Column, weights: Float64Array): Generator<Contrast> {
  if (column.type === "text") {
    const fillLevel = (code: number): Column => ({ ...column, codes: new Int32Array(weights.length).fill(code) });
    const lower = fillLevel(0);
    for (let code = 1; code < column.levels.length; code++)
      yield { name: `${name}=${column.levels[code]}`, lower, upper: fillLevel(code), factors: weights };
  } else if (column.type === "boolean") {
    const [lower, upper] = [0, 1].map((value) => ({ ...column, values: weights.map(() => value) }));
    yield { name, lower, upper, factors: weights };
  } else yield createSlopeContrast(name, column.values, weights);
}

/** The sum of `factors` × mean over the rows of `table`, and its gradient with respect to the intercept and coefficients. */
function sumPredictions(context: InferenceContext, table: Table, factors: Float64Array, offset?: Float64Array) {
  const { predictor, link = createGlmLink("identity") } = context;
  const scores = predictLinearScores(predictor, table, { offset }).data;
  const slopes = scores.map((score, row) => factors[row] * link.computeMeanSlope(score));
  const design = createDesignMatrix(matchSchema(predictor.schema, table), predictor.coding);
  const interceptSlope = slopes.reduce((sum, slope) => sum + slope, 0);
  return {
    means: computeGlmMeans(link, scores),
    gradient: Float64Array.of(interceptSlope, ...design.multiplyTransposed(slopes)),
  };
}

/** √(gᵀVg). `gradient` ends with one entry per term; aliased terms are fixed at 0. */
function computeDeltaError({ terms, covariance }: ModelWithCovariance, gradient: Float64Array): number {
  const slopes = gradient.subarray(gradient.length - terms.length);
  const indices = [...terms.keys()].filter((index) => slopes[index] !== 0 && !Number.isNaN(terms[index].estimate));
  let variance = 0;
  for (const column of indices)
    for (const row of indices) variance += slopes[row] * covariance.get(row, column) * slopes[column];
  return Math.sqrt(Math.max(0, variance));
}

function readAveragingWeights(x: Input, rowCount: number, weights?: Given["weights"]): Float64Array {
  const values =
    weights === undefined
      ? new Float64Array(rowCount).fill(1)
      : readFiniteNumbers(readPerRowArgument("weights", weights, x, rowCount), 0);
  const total = values.reduce((sum, weight) => sum + weight, 0);
  if (total > 0) return values.map((weight) => weight / total);
  throw new ShrinkfitError("TOO_FEW_ROWS", `${FUNCTION_NAME}: x must have at least 1 row of positive weight; got 0.`);
}

/**
 * The average effect of each column on the mean of y over the rows of `x`: the slope of a numeric column, and the
 * difference from the first level for each other level of a text or boolean column.
 */
export function computeMarginalEffects(
  model: ModelWithCovariance,
  x: Input,
  options?: MarginalEffectOptions,
): readonly Term[] {
  const rules = { weights: deferredRule, offset: deferredRule, level: createConfidenceLevelRule() };
  const checkedOptions = checkOptions(FUNCTION_NAME, options, rules);
  const context = readInferenceContext(FUNCTION_NAME, model);
  const { predictor, distribution } = context;
  const { level = (model as { level?: number }).level ?? 0.95 } = checkedOptions;
  if (predictor.intercepts.length > 1) {
    throw new ShrinkfitError(
      "UNSUPPORTED",
      `${FUNCTION_NAME}: model must have at most 2 classes; got ${predictor.intercepts.length}. Use computePartialDependence.`,
    );
  }
  if (context.link) assertNoFixedEffects(FUNCTION_NAME, predictor);
  // Rejects missing values and unseen levels, which the altered copies could hide.
  const { rows: rowCount } = predictLinearScores(predictor, x, { offset: checkedOptions.offset });
  const offset = readPredictionOffset(predictor.offset, checkedOptions.offset, x, rowCount);
  const weights = readAveragingWeights(x, rowCount, checkedOptions.weights);
  const formulaInputs = predictor.schema.formula?.readInputs(x);
  const { names } = formulaInputs?.table ?? predictor.schema;
  const features = formulaInputs?.table ?? matchSchema(predictor.schema, x);
  const columns: readonly Column[] =
    features instanceof SparseMatrix
      ? getColumns(features.toDense()).map((values) => ({ type: "number", values }))
      : features.columns;
  const variedColumns = [...names.entries()].filter(([, name]) => formulaInputs?.termInputNames.includes(name) ?? true);
  const effects = variedColumns.flatMap(([index, columnName]) =>
    Array.from(createContrasts(columnName, columns[index], weights), ({ name, factors, ...contrast }) => {
      const [lower, upper] = [contrast.lower, contrast.upper].map((column) =>
        sumPredictions(context, new Table(rowCount, names, columns.with(index, column)), factors, offset),
      );
      const gradient = upper.gradient.map((slope, term) => slope - lower.gradient[term]);
      const estimate = dot(
        factors,
        upper.means.map((mean, row) => mean - lower.means[row]),
      );
      return { name, estimate, standardError: computeDeltaError(model, gradient) };
    }),
  );
  const terms = createTerms(
    effects.map(({ name }) => name),
    effects.map(({ estimate }) => estimate),
    effects.map(({ standardError }) => standardError),
    distribution,
    level,
  );
  const report = {
    title: `Average marginal effects on the mean of y, over ${rowCount} rows`,
    parts: [createTermsGrid(terms, "statistic")],
  };
  return Object.freeze(withDisplay([...terms], () => report));
}
