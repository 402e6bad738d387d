// Iterative refinement: the residuals and their products with the columns are computed in double-double precision, by
// Dekker's TwoProduct and Knuth's TwoSum, and the triangular factor converts them to a correction.
import { computeProductError } from "../../core/product-error.ts";
import { type ColumnReader, computeSumOfSquares } from "../../linalg/panels.ts";
import { getRank } from "../inference/centered-fit.ts";
import type { OlsFit } from "./state.ts";

/** The rounding error of `sum`, which is `first + second` (TwoSum). */
function computeSumError(first: number, second: number, sum: number): number {
  const roundedSecond = sum - first;
  return first - (sum - roundedSecond) + (second - roundedSecond);
}

function addScaledCompensated(high: Float64Array, low: Float64Array, factor: number, values: Float64Array): void {
  for (let row = 0; row < high.length; row++) {
    const product = factor * values[row];
    const sum = high[row] + product;
    low[row] += computeProductError(factor, values[row]) + computeSumError(high[row], product, sum);
    high[row] = sum;
  }
}

function computeCompensatedDot(first: Float64Array, second: Float64Array): number {
  let high = 0;
  let low = 0;
  for (let row = 0; row < first.length; row++) {
    const product = first[row] * second[row];
    const sum = high + product;
    low += computeProductError(first[row], second[row]) + computeSumError(high, product, sum);
    high = sum;
  }
  return high + low;
}

/** One step of refinement. `columns` are the design's, then y. Each step gains about 16 − log₁₀(condition) digits. */
export function refineFit(fit: OlsFit, columns: readonly ColumnReader[], rowWeights?: Float64Array): OlsFit {
  const { kept: pivotColumns, means, basis, hasIntercept, predictor } = fit;
  const ones = new Float64Array(fit.rows).fill(1);
  const weights = rowWeights ?? ones;
  const residuals = new Float64Array(columns[columns.length - 1].subarray());
  const low = new Float64Array(fit.rows);
  addScaledCompensated(residuals, low, -predictor.intercepts[0], ones);
  for (const column of pivotColumns)
    addScaledCompensated(residuals, low, -predictor.coefficients[column], columns[column].subarray());
  // Rounding the intercept shifts all residuals, and a large mean would magnify that in the products below.
  const residualMean = hasIntercept
    ? (computeCompensatedDot(weights, residuals) + computeCompensatedDot(weights, low)) /
      computeCompensatedDot(weights, ones)
    : 0;
  const weightedResiduals = low;
  for (let row = 0; row < residuals.length; row++) {
    residuals[row] = residuals[row] - residualMean + low[row];
    weightedResiduals[row] = weights[row] * residuals[row];
  }
  const weightedResidualSum = computeCompensatedDot(weightedResiduals, ones);
  const slopeGradients = pivotColumns.map(
    (column) =>
      computeCompensatedDot(weightedResiduals, columns[column].subarray()) - means[column] * weightedResidualSum,
  );
  const gradient = Float64Array.from(hasIntercept ? [weightedResidualSum, ...slopeGradients] : slopeGradients);

  const rank = getRank(fit);
  const correction = new Float64Array(rank);
  const effects = gradient.map((_, index) => {
    const direction = basis.subarray(index * rank, index * rank + index + 1);
    const effect = computeCompensatedDot(direction, gradient);
    for (let row = 0; row <= index; row++) correction[row] += effect * direction[row];
    return effect;
  });
  const coefficients = predictor.coefficients.slice();
  let interceptCorrection = hasIntercept ? residualMean + correction[0] : 0;
  for (const [pivotIndex, column] of pivotColumns.entries()) {
    const coefficientCorrection = correction[pivotIndex + Number(hasIntercept)];
    coefficients[column] += coefficientCorrection;
    interceptCorrection -= means[column] * coefficientCorrection;
  }
  const rss = Math.max(0, computeCompensatedDot(weightedResiduals, residuals) - computeSumOfSquares(effects));
  // Dekker's split overflows above 1e300.
  if (!Number.isFinite(interceptCorrection + rss)) return fit;
  return {
    ...fit,
    rss,
    predictor: {
      ...predictor,
      coefficients,
      intercepts: Float64Array.of(predictor.intercepts[0] + interceptCorrection),
    },
  };
}
