// Fills `BinnedFeatures` with the shared thresholds and bin search. With up to 65,535 bins, computed from all values,
// a small column has one bin per distinct value.
import { Span } from "../../../runtime/kernel/span";
import { assignBins } from "../../features/kernel/bin-search";
import { sortDoubles } from "../../features/kernel/radix-sort";
import { chooseThresholds, countDistinct } from "../../features/kernel/thresholds";
import { BinnedFeatures, countBelow } from "./features";

/** A batch of consecutive features, one per task. */
@unmanaged
export class BinningJob {
  features!: BinnedFeatures;
  firstFeature!: i32;
  /** A feature is mostly zero if it has fewer nonzero rows than this. */
  sparseNonzeroLimit!: f64;
  /** Where each feature's values start, counting from the very first feature; then the end. */
  valueStarts!: Span<i32>;
  /** The batch's values: every row's of a dense feature, and the entries of a sparse one. */
  values!: Span<f64>;
  /** Twice as long as `values`, plus four for each feature. */
  scratch!: Span<f64>;
  /** 256 for each thread. */
  digitCounts!: Span<i32>;
}

/** Converts `binMaxima` from thresholds to each bin's maximum value, and writes `binMinima`. */
function computeBinRanges(
  distinctValues: Span<f64>,
  distinctCount: i32,
  binCount: i32,
  binMinima: Span<f64>,
  binMaxima: Span<f64>,
): void {
  for (let bin = 0, index = 0; bin < binCount; bin++) {
    binMinima[bin] = distinctValues[index];
    while (index < distinctCount && (bin === binCount - 1 || distinctValues[index] <= binMaxima[bin])) index++;
    binMaxima[bin] = distinctValues[index - 1];
  }
}

/** Computes one feature's bins, and assigns each of its values to a bin. */
export function binFeature(job: BinningJob, task: i32, thread: i32): void {
  const features = job.features;
  const feature = job.firstFeature + task;
  const length = job.valueStarts[feature + 1] - job.valueStarts[feature];
  const offset = job.valueStarts[feature] - job.valueStarts[job.firstFeature];
  const values = job.values.subarray(offset);
  const unsortedValues = job.scratch.subarray(2 * offset + 4 * task + 1);
  const scratch = unsortedValues.subarray(length + 2);
  let nonzeroCount = 0;
  let zeroCount = features.rowCount - length;
  for (let index = 0; index < length; index++) {
    unsortedValues[nonzeroCount] = values[index];
    nonzeroCount += i32(abs(values[index]) > 0);
    zeroCount += i32(values[index] === 0);
  }
  const sortedValues = sortDoubles(unsortedValues, scratch, nonzeroCount, job.digitCounts.subarray(256 * thread));
  const distinctValues = sortedValues.subarray(-1);
  const valueCounts = (sortedValues.address === scratch.address ? unsortedValues : scratch).subarray(-1);
  const distinctCount = countDistinct(sortedValues, nonzeroCount, 1, zeroCount, distinctValues, valueCounts);

  const edgeStart = features.edgeStarts[feature];
  const binMaxima = features.binMaxima.subarray(edgeStart);
  const maxBins = features.edgeStarts[feature + 1] - edgeStart;
  const binCount = min(
    distinctCount,
    chooseThresholds(distinctValues, valueCounts, distinctCount, maxBins, binMaxima) + 1,
  );
  computeBinRanges(distinctValues, distinctCount, binCount, features.binMinima.subarray(edgeStart), binMaxima);
  features.binCounts[feature] = binCount;
  features.zeroBins[feature] = countBelow<f64>(binMaxima, binCount, 0);
  features.isMostlyZero[feature] = i32(f64(features.rowCount - zeroCount) < job.sparseNonzeroLimit);
  const column = features.denseColumnIndices[feature];
  const bins =
    column < 0 ? features.entryBins.subarray(features.entryStarts[feature]) : features.binMatrix.subarray(column);
  const stride = column < 0 ? 1 : features.rowStride;
  assignBins<u16>(values, length, binMaxima, binCount, bins, stride);
}
