// The maximum-likelihood theta of the negative binomial family, given each row's mean.
import { computeDigamma, computeTrigamma } from "../../stats/gamma-functions.ts";

const MIN_THETA = 1e-8;
/** Where theta is this multiple of the mean, the extra variance is negligible and the score is rounding error. */
const MAX_THETA_TO_MEAN_RATIO = 1e5;
const LOG_THETA_TOLERANCE = 1e-9;
const MAX_STEP_COUNT = 100;

/** The upper limit of theta, which is the estimate for counts that vary no more than Poisson counts. */
export function getMaxTheta(counts: ArrayLike<number>): number {
  let sum = 0;
  for (let row = 0; row < counts.length; row++) sum += counts[row];
  return MAX_THETA_TO_MEAN_RATIO * Math.max(1, sum / counts.length);
}

/** The total weight of each distinct count. */
export function sumWeightsByCount(counts: ArrayLike<number>, weights?: Float64Array): Map<number, number> {
  const totals = new Map<number, number>();
  for (let row = 0; row < counts.length; row++)
    totals.set(counts[row], (totals.get(counts[row]) ?? 0) + (weights ? weights[row] : 1));
  return totals;
}

/** Returns a function from the scores (log means) and a starting theta to the estimate, by bracketed Newton steps in ln theta. */
export function createThetaEstimator(
  counts: ArrayLike<number>,
  weights?: Float64Array,
): (scores: Float64Array, initialTheta: number) => number {
  const weightsByCount = sumWeightsByCount(counts, weights);
  const maxTheta = getMaxTheta(counts);

  /** The first two derivatives of the log-likelihood with respect to ln theta. */
  function computeDerivatives(means: Float64Array, theta: number): [number, number] {
    let [slope, curvature] = [0, 0];
    const [digamma, trigamma] = [computeDigamma(theta), computeTrigamma(theta)];
    for (const [count, weight] of weightsByCount) {
      slope += weight * (computeDigamma(theta + count) - digamma);
      curvature += weight * (computeTrigamma(theta + count) - trigamma);
    }
    for (let row = 0; row < means.length; row++) {
      const weight = weights ? weights[row] : 1;
      const residual = (means[row] - counts[row]) / (theta + means[row]);
      slope += weight * (residual - Math.log1p(means[row] / theta));
      curvature += (weight * (means[row] / theta - residual)) / (theta + means[row]);
    }
    return [theta * slope, theta * (slope + theta * curvature)];
  }

  return (scores, initialTheta) => {
    const means = scores.map(Math.exp);
    let [theta, lowerBound, upperBound] = [initialTheta, 0, Infinity];
    for (let stepCount = 0; stepCount < MAX_STEP_COUNT; stepCount++) {
      const [slope, curvature] = computeDerivatives(means, theta);
      if (slope > 0) lowerBound = theta;
      else upperBound = theta;
      const step = Math.sign(slope) * (curvature < 0 ? Math.min(2, Math.abs(slope / curvature)) : 2);
      let nextTheta = Math.min(maxTheta, Math.max(MIN_THETA, theta * Math.exp(step)));
      if (nextTheta < lowerBound || nextTheta > upperBound) nextTheta = Math.sqrt(lowerBound * upperBound);
      if (!(Math.abs(Math.log(nextTheta / theta)) > LOG_THETA_TOLERANCE)) break;
      theta = nextTheta;
    }
    return theta;
  };
}
