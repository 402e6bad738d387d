import { evaluateLogisticRow, evaluateSoftmaxRow } from "../../../loss/kernel/single-row";
import { Span } from "../../../runtime/kernel/span";

/** Loss ids are indices into `SGD_LOSSES`. Id 2 is the modified Huber loss. */
const LOG_LOSS: i32 = 0;
const HINGE_LOSS: i32 = 1;
/** No step moves a score more than this past 0, whatever the row's norm or weight. */
const MAX_MARGIN_OVERSHOOT: f64 = 4;

/** 1 if `output` corresponds to class `label`, else −1. A single output corresponds to the second class. */
// @inline
export function getLabelSign(output: i32, outputCount: i32, label: i32): f64 {
  return (2 * i32(label === output + i32(outputCount === 1)) - 1) as f64;
}

/** Returns one row's loss, and writes |∂loss/∂score| of each output to `gradientMagnitudes`. */
// @inline
export function computeRowLoss(
  lossId: i32,
  scores: Span<f64>,
  outputCount: i32,
  label: i32,
  gradientMagnitudes: Span<f64>,
): f64 {
  if (lossId === LOG_LOSS && outputCount === 1)
    return evaluateLogisticRow(getLabelSign(0, 1, label) * scores[0], gradientMagnitudes);
  if (lossId === LOG_LOSS) return evaluateSoftmaxRow(scores, outputCount, label, gradientMagnitudes);
  let total: f64 = 0;
  for (let output = 0; output < outputCount; output++) {
    const marginViolation = max(0, 1 - getLabelSign(output, outputCount, label) * scores[output]);
    const clippedViolation = min(marginViolation, 2);
    gradientMagnitudes[output] = lossId === HINGE_LOSS ? f64(marginViolation > 0) : 2 * clippedViolation;
    total += lossId === HINGE_LOSS ? marginViolation : clippedViolation * (2 * marginViolation - clippedViolation);
  }
  return total;
}

/**
 * The step length for one output of a row: the weighted gradient, damped as in implicit SGD (as if evaluated after the
 * step), so that no learning rate, weight or outlier can make the fit overshoot and diverge.
 */
// @inline
export function computeStepLength(
  lossId: i32,
  gradientMagnitude: f64,
  margin: f64,
  weight: f64,
  sensitivity: f64,
): f64 {
  if (lossId !== LOG_LOSS && lossId !== HINGE_LOSS)
    return (weight * gradientMagnitude) / (1 + 2 * weight * sensitivity);
  const step =
    lossId === HINGE_LOSS
      ? weight * gradientMagnitude
      : (weight * gradientMagnitude) / (1 + weight * sensitivity * gradientMagnitude * (1 - gradientMagnitude));
  const maxScoreChange =
    (lossId === HINGE_LOSS ? 1 : MAX_MARGIN_OVERSHOOT) + (lossId === HINGE_LOSS ? -margin : abs(margin));
  return step > 0 && step * sensitivity > maxScoreChange ? maxScoreChange / sensitivity : step;
}

/** Rows with their scores. */
@unmanaged
export class ScoredRows {
  rowCount!: i32;
  outputCount!: i32;
  /** Rows × outputs, column-major. */
  scores!: Span<f64>;
  labels!: Span<i32>;
  weights!: Span<f64>;
  /** 2 × `outputCount` doubles. */
  scratch!: Span<f64>;
}

/** The weighted sum of the rows' losses, with every score multiplied by `scale`. */
export function sumLosses(scoredRows: ScoredRows, lossId: i32, scale: f64): f64 {
  const outputCount = scoredRows.outputCount;
  const scores = scoredRows.scratch;
  let sum: f64 = 0;
  for (let row = 0; row < scoredRows.rowCount; row++) {
    for (let output = 0; output < outputCount; output++)
      scores[output] = scale * scoredRows.scores[row + output * scoredRows.rowCount];
    sum +=
      scoredRows.weights[row] *
      computeRowLoss(lossId, scores, outputCount, scoredRows.labels[row], scores.subarray(outputCount));
  }
  return sum;
}
