// The regularized incomplete gamma and beta functions. Each computes its smaller tail directly, so that a tiny
// probability keeps its relative precision, and uses log differences that stay small at any degrees of freedom.

/** The probabilities below and above a point. */
export type TailProbabilities = readonly [lower: number, upper: number];

/** The series and continued fractions need about sqrt(shape) terms. */
const MAX_TERM_COUNT = 1e7;

/** ln Γ(shape) minus Stirling's approximation to it. */
export function computeStirlingError(shape: number): number {
  let sum = 0;
  let shiftedShape = shape;
  for (; shiftedShape < 15; shiftedShape++) sum += (shiftedShape + 0.5) * Math.log1p(1 / shiftedShape) - 1;
  const inverseSquare = 1 / (shiftedShape * shiftedShape);
  return (
    sum +
    (1 / 12 -
      inverseSquare * (1 / 360 - inverseSquare * (1 / 1260 - inverseSquare * (1 / 1680 - inverseSquare / 1188)))) /
      shiftedShape
  );
}

/** count × ln(count / mean) + mean − count, without cancellation where the two are close. */
function computeDevianceTerm(count: number, mean: number): number {
  const ratio = (count - mean) / (count + mean);
  if (!(Math.abs(ratio) < 0.1)) return count * Math.log(count / mean) + mean - count;
  let series = 0;
  for (let order = 19; order >= 3; order -= 2) series = (series + 1 / order) * ratio * ratio;
  return ratio * (count - mean + 2 * count * series);
}

/** leadingTerm + a₁ / (b₁ + a₂ / (b₂ + ...)), by Lentz's method. */
function evaluateContinuedFraction(
  leadingTerm: number,
  getNumerator: (term: number) => number,
  getDenominator: (term: number) => number,
): number {
  let value = leadingTerm;
  let numeratorRatio = leadingTerm;
  let denominatorRatio = 0;
  for (let term = 1; term < MAX_TERM_COUNT; term++) {
    const numerator = getNumerator(term);
    const denominator = getDenominator(term);
    numeratorRatio = denominator + numerator / numeratorRatio;
    denominatorRatio = 1 / (denominator + numerator * denominatorRatio);
    value *= numeratorRatio * denominatorRatio;
    if (!(Math.abs(numeratorRatio * denominatorRatio - 1) > Number.EPSILON)) break;
  }
  return value;
}

/** The tails of the gamma distribution with unit scale. */
export function computeGammaTails(shape: number, x: number): TailProbabilities {
  if (Number.isNaN(x)) return [x, x];
  if (x <= 0) return [0, 1];
  if (x === Infinity) return [1, 0];
  const prefactor =
    Math.sqrt(shape / (2 * Math.PI)) * Math.exp(-computeStirlingError(shape) - computeDevianceTerm(shape, x));
  if (x < shape + 1) {
    let sum = 0;
    for (let term = 1 / shape, index = 1; sum + term > sum && index < MAX_TERM_COUNT; index++) {
      sum += term;
      term *= x / (shape + index);
    }
    return [prefactor * sum, 1 - prefactor * sum];
  }
  const fraction = evaluateContinuedFraction(
    x - shape + 1,
    (term) => term * (shape - term),
    (term) => x - shape + 1 + 2 * term,
  );
  return [1 - prefactor / fraction, prefactor / fraction];
}

/** The even part of the usual fraction (DiDonato and Morris, 1992), which uses 1 − x only as `oneMinusX`. */
function computeLowerBetaTail(alpha: number, beta: number, x: number, oneMinusX: number): number {
  const shapeSum = alpha + beta;
  const stirlingCorrection = computeStirlingError(shapeSum) - computeStirlingError(alpha) - computeStirlingError(beta);
  const exponent =
    stirlingCorrection - computeDevianceTerm(alpha, shapeSum * x) - computeDevianceTerm(beta, shapeSum * oneMinusX);
  const distance = alpha * oneMinusX - beta * x + 1;
  const fraction = evaluateContinuedFraction(
    (alpha * distance) / (alpha + 1),
    (term) => (alpha + term - 1) * (shapeSum + term - 1) * term * (beta - term) * (x / (alpha + 2 * term - 1)) ** 2,
    (term) =>
      term +
      (term * (beta - term) * x) / (alpha + 2 * term - 1) +
      ((alpha + term) * (distance + term * (1 + oneMinusX))) / (alpha + 2 * term + 1),
  );
  return (Math.sqrt((alpha * beta) / (2 * Math.PI * shapeSum)) / fraction) * Math.exp(exponent);
}

/** The tails of the beta distribution at the point x whose `odds` are x / (1 − x). */
export function computeBetaTails(alpha: number, beta: number, odds: number): TailProbabilities {
  if (odds <= 0) return [0, 1];
  if (odds === Infinity) return [1, 0];
  const x = odds / (1 + odds);
  const oneMinusX = 1 / (1 + odds);
  if (odds < (alpha + 1) / (beta + 1)) {
    const lower = computeLowerBetaTail(alpha, beta, x, oneMinusX);
    return [lower, 1 - lower];
  }
  const upper = computeLowerBetaTail(beta, alpha, oneMinusX, x);
  return [1 - upper, upper];
}
