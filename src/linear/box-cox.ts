import { formatNumber, type Report, withDisplay } from "../core/display.ts";
import { ShrinkfitError } from "../core/errors.ts";
import {
  checkOptions,
  createArrayRule,
  createIntegerRule,
  createNumberRule,
  deferredRule,
  withForeignNames,
} from "../core/options.ts";
import { reduceColumns } from "../linalg/qr/reduce.ts";
import { solveReduced } from "../linalg/qr/solve.ts";
import { readTrainingData } from "../model/training-data.ts";
import type { CommonOptions, Target } from "../model/types.ts";
import { maximizeScalar } from "../optimize/brent.ts";
import { computeBoxCoxFromLog, computeCenteredLogs, readPositiveNumbers } from "../preprocessing/box-cox.ts";
import { chiSquaredDistribution } from "../stats/distributions.ts";
import type { Input } from "../table/input.ts";
import { createConfidenceLevelRule } from "./inference/terms.ts";
import { createRowSample, type RowSample } from "./sample.ts";

/** Options of {@link boxCox}. */
export interface BoxCoxOptions extends Pick<CommonOptions, "weights" | "threads"> {
  /** The confidence level of the interval. Default 0.95. */
  readonly level?: number;
  /** Lambdas at which to report the profile; the search ignores them. Default: −2 to 2 by 0.1, extended to cover the interval. */
  readonly lambdas?: ArrayLike<number>;
}

/** The result of {@link boxCox}. Log-likelihoods are those of MASS: −n/2 × log(RSS), with y over its geometric mean. */
export interface BoxCox {
  /** The maximum-likelihood power of y. */
  readonly lambda: number;
  readonly lower: number;
  readonly upper: number;
  readonly level: number;
  /** At `lambda`. */
  readonly logLikelihood: number;
  /** The log-likelihood at the confidence limits. */
  readonly cutoff: number;
  readonly profile: { readonly lambdas: Float64Array; readonly logLikelihoods: Float64Array };
  readonly warnings: readonly string[];
}

/** Computes the residual sum of squares at each lambda. */
type RssEvaluator = (lambdas: readonly number[]) => number[];

/** Grid points are integer multiples of 1 / STEPS_PER_UNIT. */
const STEPS_PER_UNIT = 10;
const MAX_ABS_LAMBDA = 10;
/** Over two grid steps, an interpolant with this many nodes matches the RSS to rounding error. */
const CHEBYSHEV_NODE_COUNT = 12;

function createRssEvaluator(
  { columns, names, rowCount, training: trainingData }: RowSample,
  logTargets: Float64Array,
  threads?: number,
): RssEvaluator {
  const design = columns.slice(0, -1);
  // A batch of lambdas shares one QR, as extra right-hand sides. The batch size keeps the extra memory near that of x.
  const buffers = Array.from({ length: Math.min(41, Math.max(14, names.length)) }, () => new Float64Array(rowCount));

  function evaluateBatch(lambdas: readonly number[]): number[] {
    const targets = lambdas.map((lambda, index) => {
      const target = buffers[index];
      for (let row = 0; row < rowCount; row++) target[row] = computeBoxCoxFromLog(logTargets[row], lambda);
      return target;
    });
    const reduction = reduceColumns([...design, ...targets], { weights: trainingData.weights, threads });
    const targetIndices = lambdas.map((_, index) => design.length + index);
    const { pivotColumns, residualNorms } = solveReduced(reduction, [...design.keys()], targetIndices);
    if (pivotColumns.length + 1 >= rowCount) {
      throw new ShrinkfitError(
        "TOO_FEW_ROWS",
        `boxCox needs more rows than coefficients; got ${rowCount} rows and ${pivotColumns.length + 1} coefficients. Use fewer columns.`,
      );
    }
    return targetIndices.map((targetIndex, index) => (residualNorms[index] * reduction.norms[targetIndex]) ** 2);
  }

  return (lambdas) => {
    const results: number[] = [];
    while (results.length < lambdas.length) {
      results.push(...evaluateBatch(lambdas.slice(results.length, results.length + buffers.length)));
    }
    return results;
  };
}

/** Barycentric interpolant of the RSS at Chebyshev nodes on [lowerBound, upperBound]. */
function interpolateRss(evaluateRss: RssEvaluator, lowerBound: number, upperBound: number): (lambda: number) => number {
  const angles = Array.from(
    { length: CHEBYSHEV_NODE_COUNT },
    (_, index) => ((index + 0.5) * Math.PI) / CHEBYSHEV_NODE_COUNT,
  );
  const nodes = angles.map((angle) => (lowerBound + upperBound + (upperBound - lowerBound) * Math.cos(angle)) / 2);
  const values = evaluateRss(nodes);
  return (lambda) => {
    const barycentricWeights = nodes.map(
      (node, index) => ((-1) ** index * Math.sin(angles[index])) / (lambda - node || 1e-100),
    );
    const weightSum = barycentricWeights.reduce((sum, weight) => sum + weight, 0);
    return Math.max(
      0,
      barycentricWeights.reduce((sum, weight, index) => sum + (weight / weightSum) * values[index], 0),
    );
  };
}

/** RSS on a grid extended in steps of 1, up to ±`maxAbsLambda`, until both endpoints exceed `rssRatio` × the minimum. */
function evaluateLambdaGrid(
  evaluateRss: RssEvaluator,
  rssRatio: number,
  maxAbsLambda: number,
): { lambdas: number[]; rss: number[] } {
  const createGridPoints = (startIndex: number, count: number): number[] =>
    Array.from({ length: count }, (_, index) => (startIndex + index) / STEPS_PER_UNIT);
  let low = -Math.min(2, maxAbsLambda);
  let high = -low;
  const rss = evaluateRss(createGridPoints(low * STEPS_PER_UNIT, 2 * high * STEPS_PER_UNIT + 1));
  for (;;) {
    const rssThreshold = rssRatio * Math.min(...rss);
    if (rss[0] <= rssThreshold && low > -maxAbsLambda)
      rss.unshift(...evaluateRss(createGridPoints(--low * STEPS_PER_UNIT, STEPS_PER_UNIT)));
    else if (rss[rss.length - 1] <= rssThreshold && high < maxAbsLambda)
      rss.push(...evaluateRss(createGridPoints(high++ * STEPS_PER_UNIT + 1, STEPS_PER_UNIT)));
    else return { lambdas: createGridPoints(low * STEPS_PER_UNIT, rss.length), rss };
  }
}

/** Bisects for the crossing of `rssThreshold` between `innerLambda` (at or below it) and `outerLambda` (above it). */
function findCrossing(
  computeRss: (lambda: number) => number,
  rssThreshold: number,
  innerLambda: number,
  outerLambda: number,
): number {
  let [innerBound, outerBound] = [innerLambda, outerLambda];
  for (let step = 0; step < 50; step++) {
    const midpoint = (innerBound + outerBound) / 2;
    if (computeRss(midpoint) <= rssThreshold) innerBound = midpoint;
    else outerBound = midpoint;
  }
  return innerBound;
}

/** The largest integer lambda for which the sum of squared powers does not overflow. */
function computeMaxAbsLambda(logTargets: Float64Array): number {
  let maxAbsLog = 0;
  for (let row = 0; row < logTargets.length; row++) maxAbsLog = Math.max(maxAbsLog, Math.abs(logTargets[row]));
  if (maxAbsLog > 0 && maxAbsLog < 300) return Math.min(MAX_ABS_LAMBDA, Math.floor(300 / maxAbsLog));
  const reason =
    maxAbsLog === 0
      ? "y is constant, so lambda is not identifiable"
      : "y spans too many orders of magnitude. Fit its logarithm";
  throw new ShrinkfitError("INVALID_INPUT", `boxCox: ${reason}.`);
}

function createReport({ lambda, lower, upper, level, warnings }: BoxCox): Report {
  const interval = `${formatNumber(100 * level)}% interval ${formatNumber(lower)} to ${formatNumber(upper)}`;
  return {
    title: `Box-Cox: lambda ${formatNumber(lambda)}, ${interval}`,
    parts: warnings.map((warning) => `Warning: ${warning}`),
  };
}

/** Estimates the Box-Cox power of y for its regression on x, by profile likelihood. y must be positive. */
export function boxCox(x: Input, y: Target<number>, options?: BoxCoxOptions): BoxCox {
  const {
    level = 0.95,
    lambdas: requestedLambdas,
    weights,
    threads,
  } = checkOptions("boxCox", options, {
    weights: deferredRule,
    threads: createIntegerRule(1, 1024),
    level: createConfidenceLevelRule(),
    lambdas: withForeignNames(createArrayRule(createNumberRule()), "lambda"),
  });
  const trainingData = readTrainingData(x, y, { weights });
  // Precision weights do not repeat rows, so the Jacobian counts each row once.
  const { logs: logTargets } = computeCenteredLogs(readPositiveNumbers(trainingData.target));
  const maxAbsLambda = computeMaxAbsLambda(logTargets);
  const evaluateRss = createRssEvaluator(createRowSample(trainingData), logTargets, threads);
  const rssRatio = Math.exp(chiSquaredDistribution(1).quantile(level) / trainingData.rowCount);
  const { lambdas, rss } = evaluateLambdaGrid(evaluateRss, rssRatio, maxAbsLambda);

  const bestIndex = rss.indexOf(Math.min(...rss));
  const [lowerBound, upperBound] = [lambdas[bestIndex - 1] ?? -maxAbsLambda, lambdas[bestIndex + 1] ?? maxAbsLambda];
  const computeInterpolatedRss = interpolateRss(evaluateRss, lowerBound, upperBound);
  const lambda = maximizeScalar(
    (candidateLambda) => -computeInterpolatedRss(candidateLambda),
    lowerBound,
    upperBound,
    1e-10,
  );
  const minRss = computeInterpolatedRss(lambda);

  function findConfidenceLimit(direction: number): number {
    let outerIndex = bestIndex + direction;
    while (rss[outerIndex] <= rssRatio * minRss) outerIndex += direction;
    if (outerIndex < 0 || outerIndex >= rss.length) return direction * maxAbsLambda;
    if (outerIndex === bestIndex + direction)
      return findCrossing(computeInterpolatedRss, rssRatio * minRss, lambda, lambdas[outerIndex]);
    const bracket = [lambdas[outerIndex - direction], lambdas[outerIndex]] as const;
    return findCrossing(interpolateRss(evaluateRss, ...bracket), rssRatio * minRss, ...bracket);
  }

  const [lower, upper] = [findConfidenceLimit(-1), findConfidenceLimit(1)];
  const computeLogLikelihood = (residualSumOfSquares: number): number =>
    (-trainingData.rowCount / 2) * Math.log(residualSumOfSquares);
  const result: BoxCox = {
    lambda,
    lower,
    upper,
    level,
    logLikelihood: computeLogLikelihood(minRss),
    cutoff: computeLogLikelihood(rssRatio * minRss),
    profile: {
      lambdas: Float64Array.from(requestedLambdas ?? lambdas),
      logLikelihoods: Float64Array.from(
        requestedLambdas ? evaluateRss(Array.from(requestedLambdas)) : rss,
        computeLogLikelihood,
      ),
    },
    warnings:
      Math.max(-lower, upper) < maxAbsLambda
        ? []
        : [`The confidence interval reaches the search limit of ±${maxAbsLambda}: lambda is weakly identified.`],
  };
  return withDisplay(result, createReport);
}
