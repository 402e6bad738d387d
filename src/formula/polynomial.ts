// Orthogonal polynomials with the scaling of R's `poly`: each training column has mean 0 and norm 1.

/** The three-term recurrence p[k + 1] = (x − centers[k]) p[k] − (squaredNorms[k] / squaredNorms[k − 1]) p[k − 1]. */
export interface PolynomialRecurrence {
  readonly centers: Float64Array;
  /** Of the monic polynomials of degree 0 to `centers.length`, over the training values. */
  readonly squaredNorms: Float64Array;
}

function appendPolynomial(
  polynomials: Float64Array[],
  values: Float64Array,
  { centers, squaredNorms }: PolynomialRecurrence,
): void {
  const degree = polynomials.length - 1;
  const [current, previous = current] = [polynomials[degree], polynomials[degree - 1]];
  const ratio = degree > 0 ? squaredNorms[degree] / squaredNorms[degree - 1] : 0;
  polynomials.push(values.map((value, row) => (value - centers[degree]) * current[row] - ratio * previous[row]));
}

/** The recurrence whose polynomials are orthogonal over `values`, by the Stieltjes procedure. */
export function fitPolynomials(values: Float64Array, maxDegree: number): PolynomialRecurrence {
  const recurrence = { centers: new Float64Array(maxDegree), squaredNorms: new Float64Array(maxDegree + 1) };
  const polynomials: Float64Array[] = [values.map(() => 1)];
  for (let degree = 0; degree <= maxDegree; degree++) {
    const squares = polynomials[degree].map((value) => value * value);
    const squaredNorm = squares.reduce((sum, square) => sum + square);
    recurrence.squaredNorms[degree] = squaredNorm;
    if (degree === maxDegree) break;
    // Subtracting one value keeps a large offset, such as a timestamp's, out of the sum.
    recurrence.centers[degree] =
      values[0] + squares.reduce((sum, square, row) => sum + square * (values[row] - values[0]), 0) / squaredNorm;
    appendPolynomial(polynomials, values, recurrence);
  }
  return recurrence;
}

/** The polynomials of degree 1 and above at `values`. */
export function evaluatePolynomials(values: Float64Array, recurrence: PolynomialRecurrence): Float64Array[] {
  const polynomials: Float64Array[] = [values.map(() => 1)];
  while (polynomials.length <= recurrence.centers.length) appendPolynomial(polynomials, values, recurrence);
  const norms = recurrence.squaredNorms.map(Math.sqrt);
  return polynomials.map((polynomial, degree) => polynomial.map((value) => value / norms[degree])).slice(1);
}
