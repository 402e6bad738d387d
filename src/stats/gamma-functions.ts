// The logarithm of the gamma function and its first two derivatives, for positive arguments.
import { computeStirlingError } from "./incomplete-gamma-beta.ts";

/** The asymptotic series reach full precision from this argument. */
const MIN_SERIES_ARGUMENT = 20;

/** ln Γ(x). */
export function computeLogGamma(x: number): number {
  return computeStirlingError(x) + (x - 0.5) * Math.log(x) - x + 0.5 * Math.log(2 * Math.PI);
}

/** The derivative of ln Γ(x). */
export function computeDigamma(x: number): number {
  if (x < MIN_SERIES_ARGUMENT) return computeDigamma(x + 1) - 1 / x;
  const inverseSquare = 1 / (x * x);
  const tail = 1 / 252 - inverseSquare * (1 / 240 - inverseSquare / 132);
  return Math.log(x) - 0.5 / x - inverseSquare * (1 / 12 - inverseSquare * (1 / 120 - inverseSquare * tail));
}

/** The second derivative of ln Γ(x). */
export function computeTrigamma(x: number): number {
  if (x < MIN_SERIES_ARGUMENT) return computeTrigamma(x + 1) + 1 / (x * x);
  const inverseSquare = 1 / (x * x);
  const tail = 1 / 42 - inverseSquare / 30;
  return (1 + 0.5 / x + inverseSquare * (1 / 6 - inverseSquare * (1 / 30 - inverseSquare * tail))) / x;
}
