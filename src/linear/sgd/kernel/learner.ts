import { Span } from "../../../runtime/kernel/span";
import { multiplyAdd } from "../../../runtime/kernel/vectors";
import { computeRowLoss, computeStepLength, getLabelSign, ScoredRows } from "./losses";
import { computeScoreAndSensitivity, prefetchRows, RowMajorDesign, updateCoefficients } from "./packed-design";

/** The state shared by all learners of one fit. */
@unmanaged
export class SgdProblem {
  design!: RowMajorDesign;
  labels!: Span<i32>;
  isWeighted!: bool;
  weights!: Span<f64>;
  lossId!: i32;
  outputCount!: i32;
  /** For each slot: the number of rows with a nonzero entry, and the mean number of rows per update. */
  nonzeroCounts!: Span<f64>;
  updateIntervals!: Span<f64>;
  /** The per-row penalty strengths. */
  l1!: f64;
  l2!: f64;
  /** The number of rows that are prefetched and shuffled together. */
  rowsPerWindow!: i32;
  /** Each replica's address, and the epoch segment to run. */
  replicaAddresses!: Span<i32>;
  segment!: i32;
  segmentCount!: i32;
}

/** One SGD run on a subset of the rows. Coefficient arrays are slots × outputs, column-major. */
@unmanaged
export class Learner {
  /** In ascending order. */
  rowIndices!: Span<i32>;
  rowCount!: i32;
  /** `rowIndices` is sampled in chunks of this many rows, which are contiguous in memory. */
  rowsPerChunk!: i32;
  averagedCoefficients!: Span<f64>;
  /** For each slot: its learning rate, and its L2 decay factor per update. */
  learningRates!: Span<f64>;
  decayFactors!: Span<f64>;
}

/** One thread's part of an SGD run: a subset of the row chunks, and its own copy of the coefficients. */
@unmanaged
export class Replica {
  learner!: Learner;
  chunkIndices!: Span<i32>;
  chunkCount!: i32;
  randomState!: u32;
  coefficients!: Span<f64>;
  /** For each coefficient: the cumulative L1 penalty, and the part of it that has been applied. */
  cumulativePenalties!: Span<f64>;
  appliedPenalties!: Span<f64>;
  /** Weighted sums over the epoch so far. */
  lossSum!: f64;
  squaredGradientSum!: f64;
  /** 2 × `outputCount` doubles, and the row indices of one window. */
  scratch!: Span<f64>;
  window!: Span<i32>;
  /** Prevents the compiler from eliminating the prefetch loads. */
  prefetchChecksum!: i32;
}

/** Sets each slot's learning rate to 1 / (`minInverseRate` + `inverseRateGrowth` √count + its L2 penalty). */
export function setLearningRates(
  problem: SgdProblem,
  learner: Learner,
  minInverseRate: f64,
  inverseRateGrowth: f64,
): void {
  for (let slot = 0; slot < problem.design.slotCount; slot++) {
    const l2 = problem.l2 * problem.updateIntervals[slot];
    learner.learningRates[slot] = 1 / (minInverseRate + inverseRateGrowth * sqrt(problem.nonzeroCounts[slot]) + l2);
    learner.decayFactors[slot] = 1 - learner.learningRates[slot] * l2;
  }
}

/**
 * Soft-thresholds the unpenalized coefficient by the cumulative L1 penalty. Unlike a single step's penalty, that
 * exceeds the gradient noise, and so produces exact zeros.
 */
// @inline
function applyL1Penalty(problem: SgdProblem, replica: Replica, slot: i32, outputOffset: i32): void {
  const index = outputOffset + slot;
  const cumulativePenalty =
    replica.cumulativePenalties[index] +
    problem.l1 * problem.updateIntervals[slot] * replica.learner.learningRates[slot];
  const unpenalizedCoefficient = replica.coefficients[index] + replica.appliedPenalties[index];
  const appliedPenalty = copysign(
    abs(unpenalizedCoefficient) < cumulativePenalty ? unpenalizedCoefficient : cumulativePenalty,
    unpenalizedCoefficient,
  );
  replica.cumulativePenalties[index] = cumulativePenalty;
  replica.appliedPenalties[index] = appliedPenalty;
  replica.coefficients[index] = unpenalizedCoefficient - appliedPenalty;
}

function applyL1PenaltyToRow(problem: SgdProblem, replica: Replica, row: i32, outputOffset: i32): void {
  const design = problem.design;
  for (let slot = 0; slot < design.denseSlotCount; slot++) applyL1Penalty(problem, replica, slot, outputOffset);
  for (let entry = design.rowStarts[row]; entry < design.rowStarts[row + 1]; entry++) {
    applyL1Penalty(problem, replica, design.entrySlots[entry], outputOffset);
  }
}

// @inline
function updateOnRow(problem: SgdProblem, replica: Replica, row: i32): void {
  const design = problem.design;
  const outputCount = problem.outputCount;
  const scores = replica.scratch;
  const gradientMagnitudes = scores.subarray(outputCount);
  const label = problem.labels[row];
  const weight = problem.isWeighted ? problem.weights[row] : 1;
  let sensitivity: f64 = 0;
  for (let output = 0; output < outputCount; output++) {
    const scoreAndSensitivity = computeScoreAndSensitivity(
      design,
      row,
      replica.coefficients.subarray(output * design.slotCount),
      replica.learner.learningRates,
    );
    scores[output] = f64x2.extract_lane(scoreAndSensitivity, 0);
    sensitivity = f64x2.extract_lane(scoreAndSensitivity, 1);
  }
  replica.lossSum += weight * computeRowLoss(problem.lossId, scores, outputCount, label, gradientMagnitudes);
  for (let output = 0; output < outputCount; output++) {
    const sign = getLabelSign(output, outputCount, label);
    const step =
      sign * computeStepLength(problem.lossId, gradientMagnitudes[output], sign * scores[output], weight, sensitivity);
    updateCoefficients(
      design,
      row,
      replica.coefficients.subarray(output * design.slotCount),
      replica.learner.learningRates,
      replica.learner.decayFactors,
      step,
    );
    if (problem.l1 > 0) applyL1PenaltyToRow(problem, replica, row, output * design.slotCount);
    replica.squaredGradientSum += weight * weight * gradientMagnitudes[output] * gradientMagnitudes[output];
  }
}

/** One Fisher-Yates step: swaps a random item of [position, length) into `position`, and returns it. */
// @inline
function drawWithoutReplacement(replica: Replica, items: Span<i32>, position: i32, length: i32): i32 {
  // A counter through MurmurHash3's finalizer.
  replica.randomState += 0x9e3779b9;
  let bits = (replica.randomState ^ (replica.randomState >> 16)) * 0x85ebca6b;
  bits = (bits ^ (bits >> 13)) * 0xc2b2ae35;
  const swapIndex = position + ((((bits as u64) * ((length - position) as u64)) >> 32) as i32);
  const item = items[swapIndex];
  items[swapIndex] = items[position];
  items[position] = item;
  return item;
}

/** Samples chunks [start, end) into the window, and prefetches their rows so that the cache misses overlap. */
function fillWindow(problem: SgdProblem, replica: Replica, start: i32, end: i32): i32 {
  const learner = replica.learner;
  const window = replica.window;
  const rowsPerChunk = learner.rowsPerChunk;
  let checksum = 0;
  for (let position = start; position < end; position++) {
    const row =
      learner.rowIndices[
        drawWithoutReplacement(replica, replica.chunkIndices, position, replica.chunkCount) * rowsPerChunk
      ];
    checksum += problem.design.rowStarts[row] + problem.labels[row];
  }
  let rowCount = 0;
  for (let position = start; position < end; position++) {
    const chunkStart = replica.chunkIndices[position] * rowsPerChunk;
    const chunkEnd = min(learner.rowCount, chunkStart + rowsPerChunk);
    for (let index = chunkStart; index < chunkEnd; index++) window[rowCount++] = learner.rowIndices[index];
    checksum += prefetchRows(problem.design, learner.rowIndices[chunkStart], learner.rowIndices[chunkEnd - 1] + 1);
  }
  for (let index = 0; index < rowCount; index++) drawWithoutReplacement(replica, window, index, rowCount);
  replica.prefetchChecksum = checksum;
  return rowCount;
}

/** Trains one replica on one segment of an epoch. */
export function trainSegment(problem: SgdProblem, taskIndex: i32, _threadIndex: i32): void {
  const replica = changetype<Replica>(problem.replicaAddresses[taskIndex]);
  const chunksPerSegment = (replica.chunkCount as f64) / (problem.segmentCount as f64);
  const segmentEnd = nearest(chunksPerSegment * ((problem.segment + 1) as f64)) as i32;
  const chunksPerWindow = problem.rowsPerWindow / replica.learner.rowsPerChunk;
  for (
    let start = nearest(chunksPerSegment * (problem.segment as f64)) as i32;
    start < segmentEnd;
    start += chunksPerWindow
  ) {
    const rowCount = fillWindow(problem, replica, start, min(segmentEnd, start + chunksPerWindow));
    for (let index = 0; index < rowCount; index++) updateOnRow(problem, replica, replica.window[index]);
  }
}

/** Sets two replicas, which may be identical, to their mean, and updates the running average with `averageDecay`. */
export function averageReplicas(firstReplica: Replica, secondReplica: Replica, length: i32, averageDecay: f64): void {
  const firstCoefficients = firstReplica.coefficients;
  const secondCoefficients = secondReplica.coefficients;
  const averagedCoefficients = firstReplica.learner.averagedCoefficients;
  const averageDecays = f64x2.splat(averageDecay);
  for (let index = 0; index < length; index += 2) {
    const mean = f64x2.mul(
      f64x2.add(firstCoefficients.getVector(index), secondCoefficients.getVector(index)),
      f64x2.splat(0.5),
    );
    firstCoefficients.setVector(index, mean);
    secondCoefficients.setVector(index, mean);
    averagedCoefficients.setVector(
      index,
      multiplyAdd(mean, averageDecays, f64x2.sub(averagedCoefficients.getVector(index), mean)),
    );
  }
}

/** Scores `selectedRows` with the learner's averaged coefficients. */
export function scoreRows(
  problem: SgdProblem,
  learner: Learner,
  selectedRows: Span<i32>,
  scoredRows: ScoredRows,
): void {
  const design = problem.design;
  for (let output = 0; output < problem.outputCount; output++) {
    const averagedCoefficients = learner.averagedCoefficients.subarray(output * design.slotCount);
    for (let index = 0; index < scoredRows.rowCount; index++) {
      const scoreAndSensitivity = computeScoreAndSensitivity(
        design,
        selectedRows[index],
        averagedCoefficients,
        learner.learningRates,
      );
      scoredRows.scores[index + output * scoredRows.rowCount] = f64x2.extract_lane(scoreAndSensitivity, 0);
    }
  }
}
