// Regression metrics.
import { ShrinkfitError } from "../core/errors.ts";
import { checkOptions } from "../core/options.ts";
import { createMetricRules, type MetricOptions, readNumbers, readWeights, type Values } from "./arguments.ts";
import { computeWeightedMean } from "./mean.ts";

interface RegressionPairs {
  readonly truth: Float64Array;
  readonly predicted: Float64Array;
  readonly weights?: Float64Array;
}

function readPairs(
  caller: string,
  truth: Values<number>,
  predicted: Values<number>,
  options?: MetricOptions,
): RegressionPairs {
  const checkedOptions = checkOptions(caller, options, createMetricRules());
  return {
    truth: readNumbers("truth", truth),
    predicted: readNumbers("predicted", predicted, truth.length),
    weights: readWeights(checkedOptions, truth.length),
  };
}

function computeMeanErrors({ truth, predicted, weights }: RegressionPairs): {
  squaredError: number;
  absoluteError: number;
} {
  let squaredError = 0;
  let absoluteError = 0;
  let totalWeight = 0;
  for (let row = 0; row < truth.length; row++) {
    const weight = weights ? weights[row] : 1;
    const error = Math.abs(truth[row] - predicted[row]);
    squaredError += weight * error * error;
    absoluteError += weight * error;
    totalWeight += weight;
  }
  return { squaredError: squaredError / totalWeight, absoluteError: absoluteError / totalWeight };
}

/** Shifts by one of the values, so that a constant gives exactly 0 and a large mean causes no cancellation. */
function computeTruthVariance({ truth, weights }: RegressionPairs): number {
  const origin = truth[weights?.findIndex((weight) => weight > 0) ?? 0];
  const deviations = new Float64Array(truth.length);
  for (let row = 0; row < truth.length; row++) deviations[row] = truth[row] - origin;
  const mean = computeWeightedMean(deviations, weights);
  for (let row = 0; row < truth.length; row++) deviations[row] = (deviations[row] - mean) ** 2;
  return computeWeightedMean(deviations, weights);
}

/** The mean of the squared errors. */
export function meanSquaredError(truth: Values<number>, predicted: Values<number>, options?: MetricOptions): number {
  return computeMeanErrors(readPairs("meanSquaredError", truth, predicted, options)).squaredError;
}

/** The square root of the mean squared error, in the units of the target. */
export function rootMeanSquaredError(
  truth: Values<number>,
  predicted: Values<number>,
  options?: MetricOptions,
): number {
  return Math.sqrt(computeMeanErrors(readPairs("rootMeanSquaredError", truth, predicted, options)).squaredError);
}

/** The mean of the absolute errors. */
export function meanAbsoluteError(truth: Values<number>, predicted: Values<number>, options?: MetricOptions): number {
  return computeMeanErrors(readPairs("meanAbsoluteError", truth, predicted, options)).absoluteError;
}

/** One minus the mean squared error over the variance of `truth`. Below 0, the mean would have predicted better. */
export function rSquared(truth: Values<number>, predicted: Values<number>, options?: MetricOptions): number {
  const pairs = readPairs("rSquared", truth, predicted, options);
  const variance = computeTruthVariance(pairs);
  if (variance === 0) {
    throw new ShrinkfitError("INVALID_INPUT", "truth is constant, so rSquared is undefined. Use meanSquaredError.");
  }
  return 1 - computeMeanErrors(pairs).squaredError / variance;
}
