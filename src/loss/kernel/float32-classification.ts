// The log loss, four rows at a time in 32-bit floats, which is the precision that gradients are stored in.
// Each exported function returns the weighted training loss in lane 0 and the validation loss in lane 1.
import { Span } from "../../runtime/kernel/span";
import { computeExpFloat32, computeLogFloat32, loadConstant, ONE, SIGN } from "./float32-math";
import { Float32Rows } from "./float32-rows";

/** Adds the lanes of `trainingLosses` and of `validationLosses` to their two sums. */
// @inline
function addLosses(lossSums: v128, trainingLosses: v128, validationLosses: v128): v128 {
  const pairs = f32x4.add(
    f32x4.shuffle(trainingLosses, validationLosses, 0, 4, 1, 5),
    f32x4.shuffle(trainingLosses, validationLosses, 2, 6, 3, 7),
  );
  return f64x2.add(lossSums, f64x2.promote_low_f32x4(f32x4.add(pairs, i64x2.shuffle(pairs, pairs, 1, 1))));
}

/** Stores the gradients and hessians of four rows. Validation rows get zeros. */
// @inline
function storeGradients(target: Span<f32>, row: i32, gradients: v128, hessians: v128, weights: v128): void {
  const trainingWeights = f32x4.pmax(weights, f32x4.splat(0));
  const weightedGradients = f32x4.mul(gradients, trainingWeights);
  const weightedHessians = f32x4.mul(hessians, trainingWeights);
  target.setVector(2 * row, f32x4.shuffle(weightedGradients, weightedHessians, 0, 4, 1, 5));
  target.setVector(2 * row + 4, f32x4.shuffle(weightedGradients, weightedHessians, 2, 6, 3, 7));
}

// @inline
function loadScores(scores: Span<f64>, row: i32): v128 {
  const lowScores = f32x4.demote_f64x2_zero(scores.getVector(row));
  return i64x2.shuffle(lowScores, f32x4.demote_f64x2_zero(scores.getVector(row + 2)), 0, 2);
}

// @inline
function loadLabels(labels: Span<u16>, row: i32): v128 {
  return v128.load16x4_u(labels.subarray(row).address);
}

/** Each stage loops over this many rows: a single fused loop would be latency-bound by its dependency chain. */
const ROWS_PER_BLOCK = 64;

/** Uses four rows' gradient slots as scratch for the wrong class's log-odds and the less likely class's odds. */
// @inline
function storeOdds(scores: Span<f64>, labels: Span<u16>, gradients: Span<f32>, row: i32): void {
  const wrongClassLogOdds = v128.xor(loadScores(scores, row), i32x4.shl(loadLabels(labels, row), 31));
  gradients.setVector(2 * row, wrongClassLogOdds);
  gradients.setVector(2 * row + 4, computeExpFloat32(v128.or(wrongClassLogOdds, loadConstant(SIGN))));
}

/** Two classes, with one score: the log-odds of the second. */
export function evaluateLogisticFloat32(rows: Float32Rows, start: i32, end: i32): v128 {
  const scores = rows.scores;
  const labels = rows.labels;
  const gradients = rows.gradients;
  const weights = rows.weights;
  const zero = f32x4.splat(0);
  let lossSums = zero;
  for (let blockStart = start; blockStart < end; blockStart += ROWS_PER_BLOCK) {
    const blockEnd = blockStart + ROWS_PER_BLOCK;
    for (let row = blockStart; row < blockEnd; row += 4) storeOdds(scores, labels, gradients, row);
    let validationLosses = zero;
    let trainingLosses = zero;
    for (let row = blockStart; row < blockEnd; row += 4) {
      const normalizer = f32x4.add(loadConstant(ONE), gradients.getVector(2 * row + 4));
      const losses = f32x4.add(computeLogFloat32(normalizer), f32x4.pmax(gradients.getVector(2 * row), zero));
      const weightedLosses = f32x4.mul(losses, weights.getVector(row));
      trainingLosses = f32x4.add(trainingLosses, f32x4.pmax(weightedLosses, zero));
      validationLosses = f32x4.sub(validationLosses, f32x4.pmin(weightedLosses, zero));
    }
    lossSums = addLosses(lossSums, trainingLosses, validationLosses);
    for (let row = blockStart; row < blockEnd; row += 4) {
      const odds = gradients.getVector(2 * row + 4);
      const maxProbability = f32x4.div(loadConstant(ONE), f32x4.add(loadConstant(ONE), odds));
      const minProbability = f32x4.mul(odds, maxProbability);
      // Using the probability of the wrong class preserves precision when it is small.
      const wrongClassProbability = v128.bitselect(
        maxProbability,
        minProbability,
        f32x4.gt(gradients.getVector(2 * row), zero),
      );
      const sign = i32x4.shl(loadLabels(labels, row), 31);
      storeGradients(
        gradients,
        row,
        v128.xor(wrongClassProbability, sign),
        f32x4.mul(maxProbability, minProbability),
        weights.getVector(row),
      );
    }
  }
  return lossSums;
}

/** A score for each class. */
export function evaluateSoftmaxFloat32(rows: Float32Rows, start: i32, end: i32): v128 {
  const outputStride = rows.outputStride;
  const classCount = rows.outputCount;
  const one = loadConstant(ONE);
  // One of the K scores is redundant. The factor K / (K − 1) makes the two-class step equal the binary log-odds step.
  const hessianFactor = f32x4.splat((classCount as f32) / ((classCount - 1) as f32));
  let lossSums = f64x2.splat(0);
  for (let row = start; row < end; row += 4) {
    const labels = loadLabels(rows.labels, row);
    const weights = rows.weights.getVector(row);
    let maxScore = loadScores(rows.scores, row);
    for (let label = 1; label < classCount; label++)
      maxScore = f32x4.pmax(maxScore, loadScores(rows.scores, label * outputStride + row));
    let normalizer = f32x4.splat(0);
    let trueClassScore = normalizer;
    for (let label = 0; label < classCount; label++) {
      const score = f32x4.sub(loadScores(rows.scores, label * outputStride + row), maxScore);
      const odds = computeExpFloat32(score);
      rows.gradients.setVector(2 * (label * outputStride + row), odds);
      normalizer = f32x4.add(normalizer, odds);
      trueClassScore = v128.or(trueClassScore, v128.and(score, i32x4.eq(labels, i32x4.splat(label))));
    }
    const inverseNormalizer = f32x4.div(one, normalizer);
    for (let label = 0; label < classCount; label++) {
      const probability = f32x4.mul(rows.gradients.getVector(2 * (label * outputStride + row)), inverseNormalizer);
      const gradient = f32x4.sub(probability, v128.and(one, i32x4.eq(labels, i32x4.splat(label))));
      const hessian = f32x4.mul(hessianFactor, f32x4.mul(probability, f32x4.sub(one, probability)));
      storeGradients(rows.gradients, label * outputStride + row, gradient, hessian, weights);
    }
    const weightedLosses = f32x4.mul(f32x4.sub(computeLogFloat32(normalizer), trueClassScore), weights);
    const trainingLosses = f32x4.pmax(weightedLosses, f32x4.splat(0));
    lossSums = addLosses(lossSums, trainingLosses, f32x4.sub(trainingLosses, weightedLosses));
  }
  return lossSums;
}
