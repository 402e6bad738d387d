// Natural cubic splines in the basis of R's `ns`: cubic B-splines without the first, projected onto the functions whose
// second derivative is 0 at both boundary knots, and continued linearly beyond them.
import { computeQuantiles } from "../stats/quantiles.ts";

const ORDER = 4;
/** An interior knot that equals a boundary knot moves this fraction of the way to the next distinct knot. */
const TIED_KNOT_SHIFT = 1 / 8;

/** The knots, boundary included, at evenly spaced quantiles. Undefined if all interior knots are at one boundary. */
export function chooseKnots(values: Float64Array, columnCount: number): Float64Array | undefined {
  const probabilities = Array.from({ length: columnCount + 1 }, (_, index) => index / columnCount);
  const knots = Float64Array.from(computeQuantiles(values, probabilities));
  const interior = knots.subarray(1, -1);
  for (const [boundary, sign] of [
    [knots[0], 1],
    [knots[columnCount], -1],
  ]) {
    const distance = Math.min(...interior.filter((knot) => knot !== boundary).map((knot) => Math.abs(knot - boundary)));
    interior.set(interior.map((knot) => (knot === boundary ? knot + sign * TIED_KNOT_SHIFT * distance : knot)));
  }
  return knots[0] < knots[columnCount] && knots.every(Number.isFinite) ? knots : undefined;
}

/** Writes every B-spline, or its derivative of order `derivativeOrder`, at an `x` within the knots (Cox-de Boor). */
function evaluateBSplines(knots: Float64Array, x: number, derivativeOrder: number, basis: Float64Array): Float64Array {
  let span = ORDER - 1;
  while (span < knots.length - ORDER - 1 && x >= knots[span + 1]) span++;
  basis.fill(0)[span] = 1;
  for (let degree = 1; degree < ORDER; degree++) {
    const isDifferentiated = degree >= ORDER - derivativeOrder;
    for (let index = span - degree + 1; index <= span; index++) {
      const scaled = basis[index] / (knots[index + degree] - knots[index]);
      basis[index - 1] += scaled * (isDifferentiated ? -degree : knots[index + degree] - x);
      basis[index] = scaled * (isDifferentiated ? degree : x - knots[index]);
    }
  }
  return basis;
}

/** Applies I − v vᵀ / v[start] to `vector`, for the Householder vector v of the entries from `start` on. */
function reflectVector(vector: Float64Array, reflector: Float64Array, start: number): void {
  let product = 0;
  for (let index = start; index < vector.length; index++) product += reflector[index] * vector[index];
  for (let index = start; index < vector.length; index++)
    vector[index] -= (product / reflector[start]) * reflector[index];
}

/** The `knots.length − 1` basis functions at `values`. */
export function evaluateNaturalSplines(values: Float64Array, knots: Float64Array): Float64Array[] {
  const [lower, upper] = [knots[0], knots[knots.length - 1]];
  const paddedKnots = Float64Array.of(lower, lower, lower, ...knots, upper, upper, upper);
  const [basis, slopes] = [new Float64Array(knots.length + 2), new Float64Array(knots.length + 2)];
  // The QR factorization of the two constraints, on B-splines 1 and above. Q's other columns span their null space.
  const reflectors: Float64Array[] = [];
  for (const boundary of [lower, upper]) {
    const constraint = evaluateBSplines(paddedKnots, boundary, 2, basis).slice();
    const start = reflectors.length + 1;
    if (reflectors.length > 0) reflectVector(constraint, reflectors[0], 1);
    const norm = (constraint[start] < 0 ? -1 : 1) * Math.hypot(...constraint.subarray(start));
    reflectors.push(constraint.map((value, index) => value / norm + Number(index === start)));
  }
  const columns = Array.from({ length: knots.length - 1 }, () => new Float64Array(values.length));
  for (let row = 0; row < values.length; row++) {
    const x = Math.min(upper, Math.max(lower, values[row]));
    evaluateBSplines(paddedKnots, x, 0, basis);
    if (x !== values[row]) {
      evaluateBSplines(paddedKnots, x, 1, slopes);
      for (let index = 0; index < basis.length; index++) basis[index] += (values[row] - x) * slopes[index];
    }
    reflectVector(basis, reflectors[0], 1);
    reflectVector(basis, reflectors[1], 2);
    for (let column = 0; column < columns.length; column++) columns[column][row] = basis[column + 3];
  }
  return columns;
}
