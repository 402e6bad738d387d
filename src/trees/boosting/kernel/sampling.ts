// Row sampling for one tree. Row sets are bitsets, and gradient magnitudes are compared as float32 bit patterns.
import { advanceRandomState } from "../../../runtime/kernel/random";
import { Span } from "../../../runtime/kernel/span";
import { RowBuffers } from "./row-buffers";

/** The passes over the rows before a tree. Arrays without a comment have an entry for each chunk. */
@unmanaged
export class SamplingJob {
  rowBuffers!: RowBuffers;
  /** A bit for each training row. */
  trainingBits!: Span<u64>;
  /** A bit for each training row whose gradient magnitude equals `threshold`. */
  tiedBits!: Span<u64>;
  /** A scratch bit for each row. */
  selectedBits!: Span<u64>;
  /** The minimum magnitude among the top gradients, or the prefix of its bits selected so far. */
  threshold!: i32;
  /** The bit offset and width of the current radix digit. */
  shift!: i32;
  digitBits!: i32;
  /** For each thread, a count for each digit. */
  digitCounts!: Span<i32>;
  aboveCounts!: Span<i32>;
  tiedCounts!: Span<i32>;
  /** False for uniform sampling. */
  isGoss!: bool;
  /** The number of tied rows to include in the top set. */
  tiedQuotas!: Span<i32>;
  /** The number of other rows to sample. */
  otherQuotas!: Span<i32>;
  /** The factor applied to the gradients and hessians of those other rows. */
  amplification!: f64;
  seeds!: Span<u32>;
  /** For each chunk, the sum of its absolute gradients and the sum of its hessians. */
  sums!: Span<f64>;
}

// @inline
function loadMagnitudes(gradients: Span<f32>, row: i32): v128 {
  return f32x4.abs(f32x4.shuffle(gradients.getVector(2 * row), gradients.getVector(2 * row + 4), 0, 2, 4, 6));
}

/** One radix-select pass: counts the next digit of the magnitudes whose prefix matches `threshold`. */
export function countDigits(job: SamplingJob, chunk: i32, thread: i32): void {
  const gradients = job.rowBuffers.gradients;
  const shift = job.shift;
  const radix = 1 << job.digitBits;
  const counts = job.digitCounts.subarray(thread * radix);
  const prefixMask = i32x4.splat(-radix << shift);
  const prefix = i32x4.splat(job.threshold);
  const end = job.rowBuffers.getChunkEnd(chunk);
  let row = job.rowBuffers.getChunkStart(chunk);
  do {
    const magnitudes = loadMagnitudes(gradients, row);
    const matchMask = i32x4.eq(v128.and(magnitudes, prefixMask), prefix);
    const digitValues = i32x4.shr_u(v128.andnot(magnitudes, prefixMask), shift);
    row += 4;
    if (!v128.any_true(matchMask)) continue;
    counts[i32x4.extract_lane(digitValues, 0)] -= i32x4.extract_lane(matchMask, 0);
    counts[i32x4.extract_lane(digitValues, 1)] -= i32x4.extract_lane(matchMask, 1);
    counts[i32x4.extract_lane(digitValues, 2)] -= i32x4.extract_lane(matchMask, 2);
    counts[i32x4.extract_lane(digitValues, 3)] -= i32x4.extract_lane(matchMask, 3);
  } while (row < end);
}

/** Adds the rows above `threshold` to the sample, and marks those equal to it in `tiedBits`. */
export function markTopRows(job: SamplingJob, chunk: i32, _thread: i32): void {
  const rowBuffers = job.rowBuffers;
  const gradients = rowBuffers.gradients;
  const threshold = i32x4.splat(job.threshold);
  let aboveCount: u64 = 0;
  let tiedCount: u64 = 0;
  for (let word = rowBuffers.getChunkStart(chunk) >> 6; word < rowBuffers.getChunkEnd(chunk) >> 6; word++) {
    let aboveBits: u64 = 0;
    let tiedBits: u64 = 0;
    let bit = 64;
    do {
      bit -= 4;
      const magnitudes = loadMagnitudes(gradients, 64 * word + bit);
      aboveBits = (aboveBits << 4) | i32x4.bitmask(i32x4.gt_s(magnitudes, threshold));
      tiedBits = (tiedBits << 4) | i32x4.bitmask(i32x4.eq(magnitudes, threshold));
    } while (bit > 0);
    rowBuffers.sampleBits[word] = aboveBits;
    job.tiedBits[word] = tiedBits & job.trainingBits[word];
    aboveCount += popcnt(aboveBits);
    tiedCount += popcnt(job.tiedBits[word]);
  }
  job.aboveCounts[chunk] = aboveCount as i32;
  job.tiedCounts[chunk] = tiedCount as i32;
}

/** Sets exactly `quota` bits of `selectedBits`, sampled uniformly from `eligibleBits`. Returns the next PRNG state. */
function sampleBits(eligibleBits: Span<u64>, wordCount: i32, quota: i32, selectedBits: Span<u64>, state: u64): u64 {
  let eligibleCount = 0;
  let rowLimit: u64 = 0;
  for (let word = 0; word < wordCount; word++) {
    selectedBits[word] = eligibleBits[word];
    eligibleCount += popcnt(eligibleBits[word]) as i32;
    if (eligibleBits[word] !== 0) rowLimit = 64 * (word + 1);
  }
  // Clearing the smaller of the sample and its complement keeps the rejection rate low.
  const shouldInvert = 2 * quota < eligibleCount;
  for (let remainingCount = shouldInvert ? quota : eligibleCount - quota; remainingCount > 0;) {
    state = advanceRandomState(state);
    const row = ((state >> 32) * rowLimit) >> 32;
    const bits = selectedBits[(row >> 6) as i32];
    remainingCount -= ((bits >> row) as i32) & 1;
    selectedBits[(row >> 6) as i32] = bits & ~((1 as u64) << row);
  }
  if (shouldInvert) for (let word = 0; word < wordCount; word++) selectedBits[word] ^= eligibleBits[word];
  return state;
}

function scaleGradients(gradients: Span<f32>, selectedBits: Span<u64>, wordCount: i32, factor: f32): void {
  for (let word = 0; word < wordCount; word++) {
    for (let bits = selectedBits[word]; bits !== 0; bits &= bits - 1) {
      const address = gradients.subarray(2 * (64 * word + (ctz(bits) as i32))).address;
      v128.store64_lane(address, f32x4.mul(v128.load64_zero(address), f32x4.splat(factor)), 0);
    }
  }
}

/** Computes upper bounds for a histogram's gradient and hessian sums. */
export function sumGradients(job: SamplingJob, chunk: i32, _thread: i32): void {
  const gradients = job.rowBuffers.gradients;
  const end = job.rowBuffers.getChunkEnd(chunk);
  let lowSums = f32x4.splat(0);
  let highSums = lowSums;
  for (let row = job.rowBuffers.getChunkStart(chunk); row < end; row += 4) {
    lowSums = f32x4.add(lowSums, f32x4.abs(gradients.getVector(2 * row)));
    highSums = f32x4.add(highSums, f32x4.abs(gradients.getVector(2 * row + 4)));
  }
  const pairs = f32x4.add(lowSums, highSums);
  job.sums.setVector(2 * chunk, f64x2.promote_low_f32x4(f32x4.add(pairs, i64x2.shuffle(pairs, pairs, 1, 1))));
}

/** Samples a chunk's quotas of rows, and then sums its gradients. */
export function sampleRows(job: SamplingJob, chunk: i32, thread: i32): void {
  const start = job.rowBuffers.getChunkStart(chunk);
  const wordCount = (job.rowBuffers.getChunkEnd(chunk) - start) >> 6;
  const sampleWords = job.rowBuffers.sampleBits.subarray(start >> 6);
  const selectedBits = job.selectedBits.subarray(start >> 6);
  const eligibleBits = job.tiedBits.subarray(start >> 6);
  let state = job.seeds[chunk] as u64;
  if (job.isGoss) state = sampleBits(eligibleBits, wordCount, job.tiedQuotas[chunk], selectedBits, state);
  for (let word = 0; word < wordCount; word++) {
    sampleWords[word] = job.isGoss ? sampleWords[word] | selectedBits[word] : 0;
    eligibleBits[word] = job.trainingBits[(start >> 6) + word] & ~sampleWords[word];
  }
  sampleBits(eligibleBits, wordCount, job.otherQuotas[chunk], selectedBits, state);
  for (let word = 0; word < wordCount; word++) sampleWords[word] |= selectedBits[word];
  if (job.isGoss)
    scaleGradients(job.rowBuffers.gradients.subarray(2 * start), selectedBits, wordCount, job.amplification as f32);
  sumGradients(job, chunk, thread);
}
