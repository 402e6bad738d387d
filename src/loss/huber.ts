import { createNumberRule, type OptionRule, withForeignNames } from "../core/options.ts";
import { computeQuantiles } from "../stats/quantiles.ts";
import { readFiniteNumbers } from "../table/per-row.ts";
import { identityLink } from "./link.ts";
import { computeRowMean, type Loss } from "./loss.ts";
import { LOSS_IDS } from "./loss-ids.generated.ts";

/** The median absolute deviation of a standard normal distribution. */
const NORMAL_MEDIAN_DEVIATION = 0.6744897501960817;

/** The rule of the option `delta`. */
export function createHuberDeltaRule(): OptionRule {
  return withForeignNames(createNumberRule({ exclusiveMin: 0 }), "epsilon", "huber_slope");
}

/** The weighted median of `values` minus `offset`. Rows of weight 0 are skipped. */
function computeMedian(values: ArrayLike<number>, weights?: ArrayLike<number>, offset?: ArrayLike<number>): number {
  const isRetained = (_: number, row: number): boolean => !weights || weights[row] > 0;
  const residuals = new Float64Array(values).map((value, row) => value - (offset?.[row] ?? 0)).filter(isRetained);
  return computeQuantiles(residuals, [0.5], weights && new Float64Array(weights).filter(isRetained))[0];
}

/**
 * Half a robust standard deviation of y minus `offset`. That is the customary 1.345 residual standard deviations where
 * the features explain 86% of the variance, and is still 79% efficient on normal errors where they explain none.
 */
export function estimateHuberDelta(values: Float64Array, weights?: Float64Array, offset?: Float64Array): number {
  const median = computeMedian(values, weights, offset);
  const deviations = values.map((value, row) => Math.abs(value - (offset?.[row] ?? 0) - median));
  // The median deviation is 0 where most values are equal, and the mean deviation where all are.
  const scale =
    computeMedian(deviations, weights) / NORMAL_MEDIAN_DEVIATION ||
    computeRowMean(values.length, weights, (row) => deviations[row]);
  return scale / 2 || 1;
}

/** Huber's loss: half the squared residual up to `delta`, in the units of y, and linear beyond it. */
export function createHuberLoss(delta = 1): Loss {
  return {
    family: "huber",
    link: identityLink,
    kernelId: LOSS_IDS.huber.identity,
    parameter: delta,
    coupling: "row",
    isQuadratic: false,
    isClassification: false,
    readResponse: ({ target }) => ({ values: readFiniteNumbers(target), outputCount: 1 }),
    computeBaseline: ({ values }, weights, offset) => Float64Array.of(computeMedian(values, weights, offset)),
    computeSaturatedLosses: () => undefined,
    getCurvatureBound: () => 1,
    getGradientScale: (_mean, standardDeviation) => Math.min(delta, standardDeviation),
  };
}
