const GOLDEN_SECTION_RATIO = (3 - Math.sqrt(5)) / 2;

interface EvaluatedPoint {
  readonly x: number;
  readonly value: number;
}

/** The step from `bestPoint` to the vertex of the parabola through three points. Not finite if they are collinear. */
function computeParabolicStep(
  bestPoint: EvaluatedPoint,
  secondPoint: EvaluatedPoint,
  thirdPoint: EvaluatedPoint,
): number {
  const [secondOffset, thirdOffset] = [secondPoint.x - bestPoint.x, thirdPoint.x - bestPoint.x];
  const [firstProduct, secondProduct] = [
    secondOffset * (thirdPoint.value - bestPoint.value),
    thirdOffset * (secondPoint.value - bestPoint.value),
  ];
  return (secondOffset * firstProduct - thirdOffset * secondProduct) / (2 * (firstProduct - secondProduct));
}

/** The argmax of a unimodal `objective` on [lowerBound, upperBound], by Brent's method. NaN is treated as −Infinity. */
export function maximizeScalar(
  objective: (x: number) => number,
  lowerBound: number,
  upperBound: number,
  tolerance = 1e-8,
): number {
  function evaluatePoint(x: number): EvaluatedPoint {
    const value = objective(x);
    return { x, value: Number.isNaN(value) ? -Infinity : value };
  }
  let bestPoint = evaluatePoint(lowerBound + GOLDEN_SECTION_RATIO * (upperBound - lowerBound));
  let [secondPoint, thirdPoint, step, previousStep] = [bestPoint, bestPoint, 0, 0];
  while (Math.max(bestPoint.x - lowerBound, upperBound - bestPoint.x) > 2 * tolerance) {
    const largerSegment = (bestPoint.x < (lowerBound + upperBound) / 2 ? upperBound : lowerBound) - bestPoint.x;
    const parabolicStep = computeParabolicStep(bestPoint, secondPoint, thirdPoint);
    // Parabolic steps must keep shrinking; otherwise a golden section guarantees progress.
    const isStepShrinking = Math.abs(parabolicStep) < Math.abs(previousStep) / 2 && Math.abs(previousStep) > tolerance;
    const isWithinBounds = bestPoint.x + parabolicStep > lowerBound && bestPoint.x + parabolicStep < upperBound;
    [previousStep, step] =
      isStepShrinking && isWithinBounds ? [step, parabolicStep] : [largerSegment, GOLDEN_SECTION_RATIO * largerSegment];
    const distanceToBound = Math.min(bestPoint.x + step - lowerBound, upperBound - bestPoint.x - step);
    if (Math.abs(step) < tolerance || distanceToBound < tolerance) step = Math.sign(largerSegment) * tolerance;
    const trialPoint = evaluatePoint(bestPoint.x + step);
    const isBetter = trialPoint.value > bestPoint.value;
    const [betterPoint, worsePoint] = isBetter ? [trialPoint, bestPoint] : [bestPoint, trialPoint];
    if (worsePoint.x < betterPoint.x) lowerBound = worsePoint.x;
    else upperBound = worsePoint.x;
    if (isBetter) [bestPoint, secondPoint, thirdPoint] = [trialPoint, bestPoint, secondPoint];
    else if (trialPoint.value >= secondPoint.value || secondPoint === bestPoint)
      [secondPoint, thirdPoint] = [trialPoint, secondPoint];
    else if (trialPoint.value >= thirdPoint.value || thirdPoint === bestPoint || thirdPoint === secondPoint)
      thirdPoint = trialPoint;
  }
  return bestPoint.x;
}
