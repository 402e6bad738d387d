import { Span } from "../../../runtime/kernel/span";
import { assignBins } from "./bin-search";
import { sortDoubles } from "./radix-sort";
import { chooseThresholds, countDistinct } from "./thresholds";

/** A batch of columns, one per task. Arrays without a comment have one entry per column. */
@unmanaged
export class BinningJob {
  maxBins!: i32;
  /** The minimum mean row count per bin of a mostly zero column. */
  minRowsPerSparseBin!: i32;
  /** The maximum number of values sorted to find a column's thresholds. */
  sampleSize!: i32;
  /** The concatenated columns. */
  values!: Span<f64>;
  /** Laid out as `values`. */
  bins!: Span<u8>;
  starts!: Span<i32>;
  lengths!: Span<i32>;
  /** The number of leading values from which thresholds are computed. */
  trainingLength!: Span<i32>;
  /** The number of implicit (unstored) zeros to include when computing thresholds. */
  implicitZeroCount!: Span<i32>;
  /** 256 entries per column. */
  thresholds!: Span<f64>;
  thresholdCounts!: Span<i32>;
  /** Among the first `trainingLength` values. */
  zeroCounts!: Span<i32>;
  /** Among the first `trainingLength` values. */
  missingCounts!: Span<i32>;
  /** For each thread, two arrays of `sampleSize` + 4 doubles. */
  samples!: Span<f64>;
  /** 256 for each thread. */
  digitCounts!: Span<i32>;
}

/** Counts zeros and NaNs, and writes the minimum and maximum to `extremes`. */
function summarizeColumn(job: BinningJob, column: i32, extremes: Span<f64>): void {
  const values = job.values.subarray(job.starts[column]);
  const length = job.trainingLength[column];
  let zeroCounts = i64x2.splat(0);
  let nonMissingCounts = zeroCounts;
  let minima = f64x2.splat(Infinity);
  let maxima = f64x2.splat(-Infinity);
  for (let index = 0; index < length; index += 2) {
    const pair = index + 1 < length ? values.getVector(index) : f64x2(values[index], NaN);
    zeroCounts = i64x2.sub(zeroCounts, f64x2.eq(pair, f64x2.splat(0)));
    nonMissingCounts = i64x2.sub(nonMissingCounts, f64x2.eq(pair, pair));
    minima = f64x2.pmin(minima, pair);
    maxima = f64x2.pmax(maxima, pair);
  }
  job.zeroCounts[column] = i32x4.extract_lane(zeroCounts, 0) + i32x4.extract_lane(zeroCounts, 2);
  job.missingCounts[column] =
    length - i32x4.extract_lane(nonMissingCounts, 0) - i32x4.extract_lane(nonMissingCounts, 2);
  extremes[0] = min(f64x2.extract_lane(minima, 0), f64x2.extract_lane(minima, 1));
  extremes[1] = max(f64x2.extract_lane(maxima, 0), f64x2.extract_lane(maxima, 1));
}

/**
 * Samples one value from each of `sampleLength` equal strata of the `nonZeroCount` values that are neither zero nor
 * NaN. Excluding zeros gives a sparse column the same thresholds as its dense form.
 */
function drawSample(values: Span<f64>, nonZeroCount: i32, sample: Span<f64>, sampleLength: i32): void {
  const step = (nonZeroCount as f64) / sampleLength;
  let visitedCount = 0;
  let index = 0;
  for (let sampleIndex = 0; sampleIndex < sampleLength; sampleIndex++) {
    // The offset within the stratum follows the golden-ratio sequence, to avoid aliasing with periodic data.
    const jitter = (((sampleIndex as u32) * 0x9e3779b9) as f64) / 4294967296.0;
    const targetRank = ((sampleIndex + jitter) * step) as i32;
    for (; visitedCount <= targetRank; index++) visitedCount += (abs(values[index]) > 0) as i32;
    sample[sampleIndex] = values[index - 1];
  }
}

/** Enough for each value of a small-integer count feature to have its own bin. */
const MIN_SPARSE_BINS = 12;

function findThresholds(job: BinningJob, column: i32, thread: i32): i32 {
  const capacity = job.sampleSize + 4;
  const sample = job.samples.subarray(2 * thread * capacity + 1);
  const scratch = sample.subarray(capacity);
  summarizeColumn(job, column, scratch);
  const nonZeroCount = job.trainingLength[column] - job.zeroCounts[column] - job.missingCounts[column];
  let sampleLength = min(nonZeroCount, scratch[0] === scratch[1] ? 1 : job.sampleSize);
  drawSample(job.values.subarray(job.starts[column]), nonZeroCount, sample, sampleLength);
  // Add the extremes, so that sampling cannot miss a rare value in an otherwise constant column.
  if (sampleLength < nonZeroCount && scratch[0] !== 0) sample[sampleLength++] = scratch[0];
  if (sampleLength < nonZeroCount && scratch[1] !== 0) sample[sampleLength++] = scratch[1];
  const sortedValues = sortDoubles(sample, scratch, sampleLength, job.digitCounts.subarray(256 * thread));
  const distinctValues = sortedValues.subarray(-1);
  const rowCounts = (sortedValues.address === sample.address ? scratch : sample).subarray(-1);
  const zeroCount = job.zeroCounts[column] + job.implicitZeroCount[column];
  const distinctCount = countDistinct(
    sortedValues,
    sampleLength,
    (nonZeroCount as f64) / sampleLength,
    zeroCount,
    distinctValues,
    rowCounts,
  );
  const sparseBinCount = max(MIN_SPARSE_BINS, 1 + nonZeroCount / job.minRowsPerSparseBin);
  const maxBins = zeroCount > nonZeroCount ? min(job.maxBins, sparseBinCount) : job.maxBins;
  return chooseThresholds(distinctValues, rowCounts, distinctCount, maxBins, job.thresholds.subarray(256 * column));
}

/** Finds a column's thresholds and each value's bin. */
export function binColumn(job: BinningJob, column: i32, thread: i32): void {
  const thresholdCount = findThresholds(job, column, thread);
  const thresholds = job.thresholds.subarray(256 * column);
  job.thresholdCounts[column] = thresholdCount;
  const start = job.starts[column];
  const values = job.values.subarray(start);
  assignBins<u8>(values, job.lengths[column], thresholds, thresholdCount + 1, job.bins.subarray(start), 1);
}
