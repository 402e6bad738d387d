import { multiplyAdd } from "../../runtime/kernel/vectors";

/** The series loses 3 digits to cancellation at this value, where the continued fraction has converged. */
const SERIES_LIMIT: f64 = 3;
const TERM_COUNT = 40;

/** The normal upper tail divided by the density, for two `values` of at least 0 and their `densities`. */
export function computeMillsRatio(values: v128, densities: v128): v128 {
  const one = f64x2.splat(1);
  const smallValues = f64x2.pmin(values, f64x2.splat(SERIES_LIMIT));
  const largeValues = f64x2.pmax(values, f64x2.splat(SERIES_LIMIT));
  const squares = f64x2.mul(smallValues, smallValues);
  // Φ(x) − ½ = φ(x) (x + x³/3 + x⁵/15 + …), and Laplace's 1 / (x + 1 / (x + 2 / (x + …))).
  let series = one;
  let fraction = largeValues;
  for (let term = TERM_COUNT; term > 0; term--) {
    series = multiplyAdd(one, series, f64x2.mul(squares, f64x2.splat(1 / ((2 * term + 1) as f64))));
    fraction = f64x2.add(largeValues, f64x2.div(f64x2.splat(term as f64), fraction));
  }
  return v128.bitselect(
    f64x2.sub(f64x2.div(f64x2.splat(0.5), densities), f64x2.mul(smallValues, series)),
    f64x2.div(one, fraction),
    f64x2.lt(values, f64x2.splat(SERIES_LIMIT)),
  );
}
