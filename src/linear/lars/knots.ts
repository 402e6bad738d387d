// Least-angle regression (Efron, Hastie, Johnstone and Tibshirani, 2004), one knot at a time.
import { createIndexRange } from "../../core/random.ts";
import type { ActiveSet } from "./active-set.ts";

/** A breakpoint of the piecewise-linear path, in the units of the columns and of y scaled to norm 1. */
export interface Knot {
  /** The absolute inner product of every active column with the residuals. */
  readonly correlation: number;
  /** The fraction of y's sum of squares that the fit explains. */
  readonly explainedFraction: number;
  readonly columns: readonly number[];
  readonly coefficients: Float64Array;
  /** The active set change at this knot. Absent at the end of the path. */
  readonly event?: { readonly column: number; readonly action: "enter" | "leave" };
}

/** A correlation below this fraction of the initial one is rounding error. */
const MIN_RELATIVE_CORRELATION = 1e-13;
/** A column whose correlation rate is within this of the active columns' rate never enters. */
const MIN_RATE_DIFFERENCE = 1e-11;

/** The first inactive column whose correlation reaches `activeCorrelation` within `maxStepSize`, and its step size. */
function findEnteringColumn(
  correlations: Float64Array,
  correlationRates: Float64Array,
  activeCorrelation: number,
  maxStepSize: number,
  isExcluded: Uint8Array,
) {
  let [candidateIndex, stepSize, sign] = [-1, maxStepSize, 0];
  for (let index = 0; index < correlationRates.length; index++) {
    const nextCorrelation = correlations[index] - stepSize * correlationRates[index];
    if (Math.abs(nextCorrelation) <= activeCorrelation - stepSize || isExcluded[index] === 1) continue;
    const candidateSign = Math.sign(nextCorrelation);
    const rateDifference = 1 - candidateSign * correlationRates[index];
    const candidateStepSize = Math.max(0, (activeCorrelation - candidateSign * correlations[index]) / rateDifference);
    // Among columns tied up to rounding error, the first enters.
    if (rateDifference > MIN_RATE_DIFFERENCE && candidateStepSize < stepSize * (1 - 1e-12))
      [candidateIndex, stepSize, sign] = [index, candidateStepSize, candidateSign];
  }
  return { candidateIndex, stepSize, sign };
}

/** The first active coefficient to reach 0, and its step size. */
function findLeavingColumn(activeSet: ActiveSet, coefficients: Float64Array, coefficientRates: Float64Array) {
  let [candidateIndex, stepSize] = [-1, Infinity];
  for (let index = 0; index < coefficientRates.length; index++) {
    const candidateStepSize = Math.max(0, -coefficients[activeSet.columns[index]] / coefficientRates[index]);
    if (coefficientRates[index] * activeSet.getSign(index) < 0 && candidateStepSize < stepSize)
      [candidateIndex, stepSize] = [index, candidateStepSize];
  }
  return { candidateIndex, stepSize };
}

function subtractScaled(target: Float64Array, factor: number, values: Float64Array): void {
  for (let index = 0; index < values.length; index++) target[index] -= factor * values[index];
}

/** The knots from the null model to least squares. y is the column at index `featureCount`. */
export function* generateKnots(activeSet: ActiveSet, featureCount: number, isLasso: boolean): Generator<Knot> {
  const coefficients = new Float64Array(featureCount);
  // The first `inactiveCount` elements are the inactive columns and their correlations.
  const inactiveColumns = createIndexRange(featureCount);
  const correlations = new Float64Array(activeSet.computeColumnProducts(featureCount, inactiveColumns));
  let inactiveCount = featureCount;
  let activeCorrelation = correlations.reduce(
    (maxCorrelation, correlation) => Math.max(maxCorrelation, Math.abs(correlation)),
    0,
  );
  const minCorrelation = MIN_RELATIVE_CORRELATION * activeCorrelation;
  let explainedFraction = 0;
  const correlationRateBuffer = new Float64Array(featureCount);
  const isCollinear = new Uint8Array(featureCount);

  while (true) {
    const columns = [...activeSet.columns];
    const correlationRates = correlationRateBuffer.subarray(0, inactiveCount);
    const { coefficientRates, squaredNorm } = activeSet.computeDirection(
      inactiveColumns.subarray(0, inactiveCount),
      correlationRates,
    );
    const exit = isLasso
      ? findLeavingColumn(activeSet, coefficients, coefficientRates)
      : { candidateIndex: -1, stepSize: Infinity };
    const maxStepSize = Math.max(0, Math.min(exit.stepSize, activeCorrelation - minCorrelation));
    let entry = findEnteringColumn(
      correlations,
      correlationRates,
      activeCorrelation,
      maxStepSize,
      isCollinear.fill(Number(activeSet.isFull)),
    );
    while (entry.candidateIndex >= 0 && !activeSet.addColumn(inactiveColumns[entry.candidateIndex], entry.sign)) {
      isCollinear[entry.candidateIndex] = 1;
      entry = findEnteringColumn(correlations, correlationRates, activeCorrelation, maxStepSize, isCollinear);
    }
    const isEnd = entry.candidateIndex < 0 && exit.stepSize >= activeCorrelation - minCorrelation;
    const stepSize = isEnd ? activeCorrelation : entry.stepSize;
    for (let index = 0; index < columns.length; index++)
      coefficients[columns[index]] += stepSize * coefficientRates[index];
    subtractScaled(correlations, stepSize, correlationRates);
    explainedFraction = Math.min(1, explainedFraction + stepSize * (2 * activeCorrelation - stepSize) * squaredNorm);
    activeCorrelation -= stepSize;

    let event: Knot["event"];
    if (entry.candidateIndex >= 0) {
      event = { column: inactiveColumns[entry.candidateIndex], action: "enter" };
      for (const list of [inactiveColumns, correlations])
        list.copyWithin(entry.candidateIndex, entry.candidateIndex + 1, inactiveCount);
      inactiveCount--;
    } else if (!isEnd) {
      event = { column: columns[exit.candidateIndex], action: "leave" };
      coefficients[event.column] = 0;
      inactiveColumns[inactiveCount] = event.column;
      correlations[inactiveCount++] = activeCorrelation * activeSet.getSign(exit.candidateIndex);
      activeSet.removeColumn(exit.candidateIndex);
    }
    yield {
      correlation: activeCorrelation,
      explainedFraction,
      columns,
      coefficients: new Float64Array(columns.map((column) => coefficients[column])),
      event,
    };
    if (isEnd) return;
  }
}
