import { formatValue, ShrinkfitError } from "../core/errors.ts";
import { computeBetaTails, computeGammaTails, type TailProbabilities } from "./incomplete-gamma-beta.ts";

/** A continuous distribution. Both tails keep full relative precision down to about 1e-300. NaN propagates. */
export interface Distribution {
  /** The probability of a value below `x`. */
  lowerTail(x: number): number;
  /** The probability of a value above `x`. */
  upperTail(x: number): number;
  /** The inverse of `lowerTail`. */
  quantile(probability: number): number;
  /** The inverse of `upperTail`. */
  upperQuantile(probability: number): number;
}

const MAX_DEGREES_OF_FREEDOM = 1e12;

function checkDegreesOfFreedom(name: string, degrees: number): void {
  if (typeof degrees === "number" && degrees > 0 && degrees <= MAX_DEGREES_OF_FREEDOM) return;
  throw new ShrinkfitError(
    "INVALID_INPUT",
    `${name} must be greater than 0 and at most 1e12; got ${formatValue(degrees)}.`,
  );
}

function checkProbability(probability: number): void {
  if (typeof probability === "number" && !(probability < 0 || probability > 1)) return;
  throw new ShrinkfitError("INVALID_INPUT", `probability must be from 0 to 1; got ${formatValue(probability)}.`);
}

/** The positive value with `probability` in its lower (0) or upper (1) tail, by bisection on a logarithmic scale. */
function invertTail(computeTails: (x: number) => TailProbabilities, tailIndex: number, probability: number): number {
  if (probability > 0.5) return invertTail(computeTails, 1 - tailIndex, 1 - probability);
  if (!(probability > 0)) return probability === 0 ? [0, Infinity][tailIndex] : Number.NaN;
  let low = Number.MIN_VALUE;
  let high = Number.MAX_VALUE;
  for (let iteration = 0; iteration < 64; iteration++) {
    const midpoint = Math.sqrt(low) * Math.sqrt(high);
    if (computeTails(midpoint)[tailIndex] < probability === (tailIndex === 0)) low = midpoint;
    else high = midpoint;
  }
  return low;
}

function createPositiveDistribution(computeTails: (x: number) => TailProbabilities): Distribution {
  const createQuantileFunction = (tailIndex: number) => (probability: number) => {
    checkProbability(probability);
    return invertTail(computeTails, tailIndex, probability);
  };
  return {
    lowerTail: (x) => computeTails(x)[0],
    upperTail: (x) => computeTails(x)[1],
    quantile: createQuantileFunction(0),
    upperQuantile: createQuantileFunction(1),
  };
}

/** A distribution symmetric about 0, from the tails of its absolute value. */
function createSymmetricDistribution(
  computeTails: (magnitude: number) => TailProbabilities,
  invertTwoSidedTail = (probability: number): number => invertTail(computeTails, 1, probability),
): Distribution {
  const upperTail = (x: number): number => (x > 0 ? computeTails(x)[1] / 2 : 1 - computeTails(-x)[1] / 2);
  function upperQuantile(probability: number): number {
    checkProbability(probability);
    if (probability === 0.5) return 0;
    return probability < 0.5 ? invertTwoSidedTail(2 * probability) : -invertTwoSidedTail(2 * (1 - probability));
  }
  return {
    lowerTail: (x) => upperTail(-x),
    upperTail,
    quantile: (probability) => 0 - upperQuantile(probability),
    upperQuantile,
  };
}

const computeNormalTails = (magnitude: number): TailProbabilities =>
  computeGammaTails(0.5, (magnitude * magnitude) / 2);

/** Newton's method on the log tail probability, which is concave. Plots need one quantile per row. */
function invertNormalTwoSidedTail(probability: number): number {
  if (probability === 0) return Infinity;
  let magnitude = Math.sqrt(-2 * Math.log(probability));
  for (let step = Infinity, iteration = 0; Math.abs(step) > 1e-9 && iteration < 20; iteration++) {
    const tail = Math.max(computeNormalTails(magnitude)[1], Number.MIN_VALUE);
    step =
      Math.log(tail / probability) * Math.exp(Math.log(tail) + (magnitude * magnitude) / 2) * Math.sqrt(Math.PI / 2);
    magnitude += step;
  }
  return magnitude;
}

/** The standard normal distribution. */
export function normalDistribution(): Distribution {
  return createSymmetricDistribution(computeNormalTails, invertNormalTwoSidedTail);
}

/** Student's t distribution. */
export function tDistribution(degreesOfFreedom: number): Distribution {
  checkDegreesOfFreedom("degreesOfFreedom", degreesOfFreedom);
  return createSymmetricDistribution((magnitude) =>
    computeBetaTails(0.5, degreesOfFreedom / 2, (magnitude / degreesOfFreedom) * magnitude),
  );
}

/** The F distribution. */
export function fDistribution(numeratorDegrees: number, denominatorDegrees: number): Distribution {
  checkDegreesOfFreedom("numeratorDegrees", numeratorDegrees);
  checkDegreesOfFreedom("denominatorDegrees", denominatorDegrees);
  const ratio = numeratorDegrees / denominatorDegrees;
  return createPositiveDistribution((x) => computeBetaTails(numeratorDegrees / 2, denominatorDegrees / 2, ratio * x));
}

/** The chi-squared distribution. */
export function chiSquaredDistribution(degreesOfFreedom: number): Distribution {
  checkDegreesOfFreedom("degreesOfFreedom", degreesOfFreedom);
  return createPositiveDistribution((x) => computeGammaTails(degreesOfFreedom / 2, x / 2));
}
