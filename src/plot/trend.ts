import { computeExtent, type Points, sampleIndices } from "./downsampling.ts";

/** A point of a trend. */
export interface Point {
  readonly x: number;
  readonly y: number;
}

const LOWESS_SAMPLE_SIZE = 20_000;
const CURVE_STEPS = 30;
const LOWESS_SPAN = 2 / 3;
const TRIM_FRACTION = 0.002;

/** Evaluates the weighted least-squares line at `queryX`. */
function evaluateWeightedLine({ x, y }: Points, queryX: number, computeWeight: (distance: number) => number): number {
  let [weightSum, meanX, meanY, sumOfSquares, sumOfProducts] = [0, 0, 0, 0, 0];
  for (let index = 0; index < x.length; index++) {
    const distance = x[index] - queryX;
    const weight = computeWeight(Math.abs(distance));
    if (weight === 0) continue;
    weightSum += weight;
    const deviation = distance - meanX;
    meanX += deviation * (weight / weightSum);
    meanY += (y[index] - meanY) * (weight / weightSum);
    sumOfSquares += weight * deviation * (distance - meanX);
    sumOfProducts += weight * deviation * (y[index] - meanY);
  }
  return sumOfSquares > 0 ? meanY - (meanX * sumOfProducts) / sumOfSquares : meanY;
}

/** Returns the endpoints of the least-squares line through all `points`. */
export function fitLinearTrend(points: Points): Point[] {
  return computeExtent(points.x).map((x) => ({ x, y: evaluateWeightedLine(points, x, () => 1) }));
}

/** Cleveland's LOWESS with tricube weights and no robustness iterations, which would flatten a binary outcome. */
export function fitLowessTrend(points: Points): Point[] {
  const sampledIndices = sampleIndices(points.x.length, LOWESS_SAMPLE_SIZE);
  const sample = {
    x: Float64Array.from(sampledIndices, (index) => points.x[index]),
    y: Float64Array.from(sampledIndices, (index) => points.y[index]),
  };
  const sortedX = sample.x.toSorted();
  const lastIndex = sortedX.length - 1;
  const neighborCount = Math.min(lastIndex + 1, Math.max(2, Math.floor(LOWESS_SPAN * sortedX.length)));
  // Trim the evaluation range, since the local fit would interpolate the high-leverage outermost points.
  const trimCount = Math.floor(sortedX.length * TRIM_FRACTION);
  const [start, end] = [trimCount, lastIndex - trimCount];
  // Evaluate at quantiles to resolve dense regions, and on a uniform grid to cover sparse ones.
  const fractions = Array.from({ length: CURVE_STEPS }, (_, step) => step / CURVE_STEPS);
  const evaluationPoints = fractions.flatMap((fraction) => [
    sortedX[end - Math.floor(fraction * (end - start))],
    sortedX[start] + fraction * (sortedX[end] - sortedX[start]),
  ]);
  let windowStart = 0;
  return Array.from(Float64Array.from(new Set(evaluationPoints)).sort(), (x) => {
    while (
      windowStart + neighborCount <= lastIndex &&
      sortedX[windowStart + neighborCount] - x < x - sortedX[windowStart]
    )
      windowStart++;
    // Slightly wider than the distance to the farthest neighbor, so that weights are positive when all neighbors tie.
    const bandwidth =
      (1 + 1e-9) * Math.max(x - sortedX[windowStart], sortedX[windowStart + neighborCount - 1] - x) || Number.MIN_VALUE;
    const computeCube = (value: number): number => value * value * value;
    return {
      x,
      y: evaluateWeightedLine(sample, x, (distance) =>
        distance < bandwidth ? computeCube(1 - computeCube(distance / bandwidth)) : 0,
      ),
    };
  });
}
