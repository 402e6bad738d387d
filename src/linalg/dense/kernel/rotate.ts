import { Span } from "../../../runtime/kernel/span";
import { multiplyAdd } from "../../../runtime/kernel/vectors";

/** Sets (x, y) to (cosine × x + sine × y, cosine × y − sine × x), elementwise. */
export function rotateVectors(x: Span<f64>, y: Span<f64>, cosine: f64, sine: f64, length: i32): void {
  const cosines = f64x2.splat(cosine);
  const sines = f64x2.splat(sine);
  let index = 0;
  for (; index + 2 <= length; index += 2) {
    const xValue = x.getVector(index);
    const yValue = y.getVector(index);
    x.setVector(index, multiplyAdd(f64x2.mul(cosines, xValue), sines, yValue));
    y.setVector(index, f64x2.sub(f64x2.mul(cosines, yValue), f64x2.mul(sines, xValue)));
  }
  if (index < length) {
    const xValue = x[index];
    x[index] = cosine * xValue + sine * y[index];
    y[index] = cosine * y[index] - sine * xValue;
  }
}
