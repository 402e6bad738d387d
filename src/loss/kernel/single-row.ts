// The log loss of one row, for SGD, where each row's scores depend on the previous row's update.
import { computeExp } from "../../runtime/kernel/exponential";
import { computeLog } from "../../runtime/kernel/logarithm";
import { Span } from "../../runtime/kernel/span";

// @inline
function computeScalarExp(value: f64): f64 {
  return f64x2.extract_lane(computeExp(f64x2.splat(value)), 0);
}

// @inline
function computeScalarLog(value: f64): f64 {
  return f64x2.extract_lane(computeLog(f64x2.splat(value)), 0);
}

/** Returns ln(1 + exp(−`margin`)), where `margin` is the true class's log-odds, and writes |∂loss/∂score|. */
// @inline
export function evaluateLogisticRow(margin: f64, gradientMagnitudes: Span<f64>): f64 {
  const odds = computeScalarExp(-margin);
  gradientMagnitudes[0] = odds / (1 + odds);
  return computeScalarLog(1 + odds);
}

/** Returns ln Σ exp ηₖ − η of class `label`, and writes |∂loss/∂score| of each class. */
// @inline
export function evaluateSoftmaxRow(
  scores: Span<f64>,
  outputCount: i32,
  label: i32,
  gradientMagnitudes: Span<f64>,
): f64 {
  let total: f64 = 0;
  let maxScore = scores[0];
  for (let output = 1; output < outputCount; output++) maxScore = max(maxScore, scores[output]);
  for (let output = 0; output < outputCount; output++) {
    gradientMagnitudes[output] = computeScalarExp(scores[output] - maxScore);
    total += gradientMagnitudes[output];
  }
  for (let output = 0; output < outputCount; output++) gradientMagnitudes[output] /= total;
  gradientMagnitudes[label] = 1 - gradientMagnitudes[label];
  return computeScalarLog(total) + maxScore - scores[label];
}
