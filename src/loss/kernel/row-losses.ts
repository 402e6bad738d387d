// One function per family and link, named evaluate<Family><Link>Rows; the build generates the ids and the dispatch
// from these names. Each stores the derivatives of rows `row` and `row + 1` and returns half their unit deviances.
// Padding rows have response 0 and weight 0, and must give finite values.
import { computeExp } from "../../runtime/kernel/exponential";
import { computeLog } from "../../runtime/kernel/logarithm";
import { multiplyAdd } from "../../runtime/kernel/vectors";
import { LossRows, storeDerivatives } from "./loss-rows";
import { computeMillsRatio } from "./mills-ratio";

/** Log-odds are clamped to this before exponentiation, so that products of probabilities are never subnormal (slow). */
const MIN_LOG_ODDS: f64 = -200;
const LOG_SQRT_TWO_PI: f64 = 0.9189385332046728;

// @inline
function subtractSaturatedLosses(rows: LossRows, row: i32, losses: v128): v128 {
  return rows.saturatedLosses.address === 0 ? losses : f64x2.sub(losses, rows.saturatedLosses.getVector(row));
}

/** (y − η)² / 2. */
// @inline
export function evaluateGaussianIdentityRows(rows: LossRows, row: i32): v128 {
  const residuals = f64x2.sub(rows.response.getVector(row), rows.scores.getVector(row));
  rows.negativeGradients.setVector(row, f64x2.mul(rows.weights.getVector(row), residuals));
  return f64x2.mul(f64x2.splat(0.5), f64x2.mul(residuals, residuals));
}

/** ln(1 + exp η) − y η, for y in [0, 1]. */
// @inline
export function evaluateBinomialLogitRows(rows: LossRows, row: i32): v128 {
  const one = f64x2.splat(1);
  const zero = f64x2.splat(0);
  const response = rows.response.getVector(row);
  const scores = rows.scores.getVector(row);
  const odds = computeExp(f64x2.pmax(f64x2.neg(f64x2.abs(scores)), f64x2.splat(MIN_LOG_ODDS)));
  const maxProbability = f64x2.div(one, f64x2.add(one, odds));
  const minProbability = f64x2.mul(odds, maxProbability);
  // For p > ½, y − p is computed as (y − 1) + (1 − p), which avoids cancellation as p approaches 1.
  const residuals = v128.bitselect(
    f64x2.add(f64x2.sub(response, one), minProbability),
    f64x2.sub(response, minProbability),
    f64x2.gt(scores, zero),
  );
  storeDerivatives(rows, row, row, residuals, f64x2.mul(maxProbability, minProbability));
  const linearTerm = f64x2.sub(f64x2.pmax(scores, zero), f64x2.mul(response, scores));
  return subtractSaturatedLosses(rows, row, f64x2.sub(linearTerm, computeLog(maxProbability)));
}

/** −y ln Φ(η) − (1 − y) ln Φ(−η), computed for |η| with the classes swapped where η < 0. */
export function evaluateBinomialProbitRows(rows: LossRows, row: i32): v128 {
  const one = f64x2.splat(1);
  const response = rows.response.getVector(row);
  const isPositive = f64x2.gt(rows.scores.getVector(row), f64x2.splat(0));
  const magnitudes = f64x2.abs(rows.scores.getVector(row));
  const likelyFractions = v128.bitselect(response, f64x2.sub(one, response), isPositive);
  const unlikelyFractions = v128.bitselect(f64x2.sub(one, response), response, isPositive);
  const logDensities = multiplyAdd(f64x2.splat(-LOG_SQRT_TWO_PI), f64x2.splat(-0.5), f64x2.mul(magnitudes, magnitudes));
  const densities = computeExp(f64x2.pmax(logDensities, f64x2.splat(MIN_LOG_ODDS)));
  const millsRatios = computeMillsRatio(magnitudes, densities);
  const maxProbabilities = f64x2.sub(one, f64x2.mul(densities, millsRatios));
  const likelyHazards = f64x2.div(densities, maxProbabilities);
  const unlikelyHazards = f64x2.div(one, millsRatios);
  const likelyTerms = f64x2.mul(likelyFractions, likelyHazards);
  const unlikelyTerms = f64x2.mul(unlikelyFractions, unlikelyHazards);
  const slopes = f64x2.sub(likelyTerms, unlikelyTerms);
  const curvatures = multiplyAdd(
    f64x2.mul(likelyTerms, f64x2.add(likelyHazards, magnitudes)),
    unlikelyTerms,
    f64x2.sub(unlikelyHazards, magnitudes),
  );
  storeDerivatives(rows, row, row, v128.bitselect(slopes, f64x2.neg(slopes), isPositive), curvatures);
  const logLikelihoods = multiplyAdd(
    f64x2.mul(likelyFractions, computeLog(maxProbabilities)),
    unlikelyFractions,
    f64x2.add(logDensities, computeLog(millsRatios)),
  );
  return subtractSaturatedLosses(rows, row, f64x2.neg(logLikelihoods));
}

/** −y ln(1 − exp(−m)) + (1 − y) m, where m = exp η. */
export function evaluateBinomialCloglogRows(rows: LossRows, row: i32): v128 {
  const one = f64x2.splat(1);
  const response = rows.response.getVector(row);
  const rates = computeExp(f64x2.pmax(rows.scores.getVector(row), f64x2.splat(MIN_LOG_ODDS)));
  const clampedRates = f64x2.pmin(rates, f64x2.splat(-MIN_LOG_ODDS));
  const survivals = computeExp(f64x2.neg(clampedRates));
  // 1 − exp(−m) cancels for small m, where its series is used.
  let series = one;
  for (let term = 6; term > 1; term--)
    series = multiplyAdd(one, series, f64x2.mul(clampedRates, f64x2.splat(-1 / (term as f64))));
  const isSmall = f64x2.lt(rates, f64x2.splat(0.01));
  const probabilities = v128.bitselect(f64x2.mul(clampedRates, series), f64x2.sub(one, survivals), isSmall);
  const hazards = f64x2.div(f64x2.mul(clampedRates, survivals), probabilities);
  const successTerms = f64x2.mul(response, hazards);
  const failureTerms = f64x2.mul(f64x2.sub(one, response), rates);
  const curvatures = multiplyAdd(failureTerms, successTerms, f64x2.add(f64x2.sub(hazards, one), clampedRates));
  storeDerivatives(rows, row, row, f64x2.sub(successTerms, failureTerms), curvatures);
  return subtractSaturatedLosses(rows, row, f64x2.sub(failureTerms, f64x2.mul(response, computeLog(probabilities))));
}

/** ln Σ exp ηₖ − Σ yₖ ηₖ. */
export function evaluateMultinomialSoftmaxRows(rows: LossRows, row: i32): v128 {
  const one = f64x2.splat(1);
  const stride = rows.outputStride;
  const end = row + stride * rows.outputCount;
  let maxScore = rows.scores.getVector(row);
  for (let index = row + stride; index < end; index += stride)
    maxScore = f64x2.pmax(maxScore, rows.scores.getVector(index));
  let normalizer = f64x2.splat(0);
  let trueClassScore = normalizer;
  // The sum over the other classes gives 1 − p of the true class without cancellation.
  let otherClassSum = normalizer;
  for (let index = row; index < end; index += stride) {
    const response = rows.response.getVector(index);
    const scores = f64x2.sub(rows.scores.getVector(index), maxScore);
    const exponentials = computeExp(f64x2.pmax(scores, f64x2.splat(MIN_LOG_ODDS)));
    rows.negativeGradients.setVector(index, exponentials);
    normalizer = f64x2.add(normalizer, exponentials);
    otherClassSum = f64x2.add(otherClassSum, v128.andnot(exponentials, f64x2.eq(response, one)));
    trueClassScore = multiplyAdd(trueClassScore, scores, response);
  }
  const inverseNormalizer = f64x2.div(one, normalizer);
  const trueClassResiduals = f64x2.mul(otherClassSum, inverseNormalizer);
  for (let index = row; index < end; index += stride) {
    const response = rows.response.getVector(index);
    const probabilities = f64x2.mul(rows.negativeGradients.getVector(index), inverseNormalizer);
    const residuals = v128.bitselect(trueClassResiduals, f64x2.sub(response, probabilities), f64x2.eq(response, one));
    storeDerivatives(rows, row, index, residuals, probabilities);
  }
  return f64x2.sub(computeLog(normalizer), trueClassScore);
}

/** exp η − y η. */
// @inline
export function evaluatePoissonLogRows(rows: LossRows, row: i32): v128 {
  const response = rows.response.getVector(row);
  const scores = rows.scores.getVector(row);
  const means = computeExp(scores);
  storeDerivatives(rows, row, row, f64x2.sub(response, means), means);
  return f64x2.sub(f64x2.sub(means, f64x2.mul(response, scores)), rows.saturatedLosses.getVector(row));
}

/** (y + θ) ln(1 + exp η / θ) − y η. */
export function evaluateNegativeBinomialLogRows(rows: LossRows, row: i32): v128 {
  const one = f64x2.splat(1);
  const theta = f64x2.splat(rows.parameter);
  const response = rows.response.getVector(row);
  const scores = rows.scores.getVector(row);
  const means = computeExp(scores);
  const ratios = f64x2.pmin(f64x2.div(means, theta), f64x2.splat(1e300));
  const sums = f64x2.add(one, ratios);
  const inverseSums = f64x2.div(one, sums);
  const shapes = f64x2.add(response, theta);
  const curvatures = f64x2.mul(f64x2.mul(shapes, inverseSums), f64x2.mul(ratios, inverseSums));
  storeDerivatives(rows, row, row, f64x2.mul(f64x2.sub(response, means), inverseSums), curvatures);
  // The second term restores the rounding error of 1 + ratio, which a large θ would magnify.
  const logarithms = multiplyAdd(computeLog(sums), f64x2.sub(ratios, f64x2.sub(sums, one)), inverseSums);
  return subtractSaturatedLosses(rows, row, f64x2.sub(f64x2.mul(shapes, logarithms), f64x2.mul(response, scores)));
}

/** y exp((1 − p) η) / (p − 1) + exp((2 − p) η) / (2 − p), for a power p between 1 and 2. */
export function evaluateTweedieLogRows(rows: LossRows, row: i32): v128 {
  const scores = rows.scores.getVector(row);
  const lowerExponent = f64x2.splat(rows.parameter - 1);
  const upperExponent = f64x2.splat(2 - rows.parameter);
  const responseTerms = f64x2.pmin(
    f64x2.mul(rows.response.getVector(row), computeExp(f64x2.neg(f64x2.mul(lowerExponent, scores)))),
    f64x2.splat(1e290),
  );
  const meanTerms = f64x2.pmin(computeExp(f64x2.mul(upperExponent, scores)), f64x2.splat(1e290));
  const curvatures = multiplyAdd(f64x2.mul(lowerExponent, responseTerms), upperExponent, meanTerms);
  storeDerivatives(rows, row, row, f64x2.sub(responseTerms, meanTerms), curvatures);
  const losses = f64x2.add(f64x2.div(responseTerms, lowerExponent), f64x2.div(meanTerms, upperExponent));
  return subtractSaturatedLosses(rows, row, losses);
}

/** y exp(−η) + η. */
// @inline
export function evaluateGammaLogRows(rows: LossRows, row: i32): v128 {
  const scores = rows.scores.getVector(row);
  // The ratio y / mean is kept finite, because Infinity times a weight of 0 is NaN.
  const ratios = f64x2.pmin(f64x2.mul(rows.response.getVector(row), computeExp(f64x2.neg(scores))), f64x2.splat(1e300));
  storeDerivatives(rows, row, row, f64x2.sub(ratios, f64x2.splat(1)), ratios);
  return f64x2.add(ratios, f64x2.sub(scores, rows.saturatedLosses.getVector(row)));
}

/** r² / 2 for a residual |r| ≤ δ, else δ (|r| − δ / 2). Beyond δ, the curvature δ / |r| gives an upper bound. */
// @inline
export function evaluateHuberIdentityRows(rows: LossRows, row: i32): v128 {
  const delta = f64x2.splat(rows.parameter);
  const residuals = f64x2.sub(rows.response.getVector(row), rows.scores.getVector(row));
  const clampedResiduals = f64x2.pmin(f64x2.pmax(residuals, f64x2.neg(delta)), delta);
  const magnitudes = f64x2.abs(residuals);
  const outerCurvatures = f64x2.div(f64x2.splat(rows.parameter * (1 - rows.curvatureExactness)), magnitudes);
  const curvatures = v128.bitselect(outerCurvatures, f64x2.splat(1), f64x2.gt(magnitudes, delta));
  storeDerivatives(rows, row, row, clampedResiduals, curvatures);
  return f64x2.mul(clampedResiduals, multiplyAdd(residuals, f64x2.splat(-0.5), clampedResiduals));
}
