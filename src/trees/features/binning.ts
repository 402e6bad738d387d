// Quantile binning: maps each value of a numeric column to a one-byte bin index.
import type { Workspace } from "../../runtime/workspace.ts";
import { BinningJob, kernel } from "./kernel.generated.ts";

/** A column to bin. It writes directly into kernel memory, so a computed column needs no intermediate copy. */
export interface ValueSource {
  readonly length: number;
  /** The number of leading values from which thresholds are computed. Default: all. */
  readonly trainingLength?: number;
  /** The number of implicit (unstored) zeros to include when computing thresholds. */
  readonly implicitZeroCount?: number;
  write(values: Float64Array): void;
}

/** A binned column. */
export interface BinnedValues {
  /** Ascending. A value is in the first bin whose threshold it does not exceed, or else in bin `thresholds.length`. */
  readonly thresholds: Float64Array;
  /** Each value's bin. NaN is in bin `thresholds.length + 1`. */
  readonly bins: Uint8Array;
  /** The number of zeros among the first `trainingLength` values. */
  readonly zeroCount: number;
  /** The number of NaNs among the first `trainingLength` values. */
  readonly missingCount: number;
}

/** Limits on the number of bins per column. */
export interface BinLimits {
  readonly maxBins: number;
  /** The minimum mean row count per bin of a mostly zero column. Without it, wide sparse data has millions of bins. */
  readonly minRowsPerSparseBin: number;
}

/** With the missing-value bin, this many bins fill a byte. */
export const MAX_BINS = 255;

const SAMPLE_SIZE = 100_000;
/** A batch of this many values stays in the last-level cache between the copy and the read. */
const TARGET_BATCH_LENGTH = 2 ** 20;
/** A batch may exceed `TARGET_BATCH_LENGTH` to give each thread a column, up to this limit. */
const MAX_BATCH_LENGTH = 2 ** 24;
const THRESHOLD_CAPACITY = 256;

function binBatch(workspace: Workspace, sources: readonly ValueSource[], limits: BinLimits): BinnedValues[] {
  const starts = workspace.allocateInt32(sources.length + 1);
  let sampleSize = 0;
  for (const [index, { length }] of sources.entries()) {
    starts[index + 1] = starts[index] + length;
    sampleSize = Math.max(sampleSize, Math.min(length, SAMPLE_SIZE));
  }
  const arrays = {
    values: workspace.allocateUninitialized(Float64Array<SharedArrayBuffer>, starts[sources.length]),
    bins: workspace.allocateUninitialized(Uint8Array<SharedArrayBuffer>, starts[sources.length]),
    lengths: workspace.allocateInt32(sources.map(({ length }) => length)),
    trainingLength: workspace.allocateInt32(sources.map(({ length, trainingLength }) => trainingLength ?? length)),
    implicitZeroCount: workspace.allocateInt32(sources.map(({ implicitZeroCount }) => implicitZeroCount ?? 0)),
    thresholds: workspace.allocateUninitialized(Float64Array<SharedArrayBuffer>, THRESHOLD_CAPACITY * sources.length),
    thresholdCounts: workspace.allocateInt32(sources.length),
    zeroCounts: workspace.allocateInt32(sources.length),
    missingCounts: workspace.allocateInt32(sources.length),
    samples: workspace.allocateUninitialized(
      Float64Array<SharedArrayBuffer>,
      2 * (sampleSize + 4) * workspace.threadCount,
    ),
    digitCounts: workspace.allocateInt32(256 * workspace.threadCount),
  };
  for (const [index, source] of sources.entries()) {
    source.write(arrays.values.subarray(starts[index], starts[index] + source.length));
  }
  const job = workspace.createStruct(BinningJob, { ...arrays, ...limits, starts, sampleSize });
  workspace.runParallel(workspace.loadKernel(kernel).binColumn, job, sources.length);
  const bins = arrays.bins.slice();
  return sources.map(({ length }, index) => ({
    thresholds: arrays.thresholds.slice(
      THRESHOLD_CAPACITY * index,
      THRESHOLD_CAPACITY * index + arrays.thresholdCounts[index],
    ),
    bins: bins.subarray(starts[index], starts[index] + length),
    zeroCount: arrays.zeroCounts[index],
    missingCount: arrays.missingCounts[index],
  }));
}

/**
 * Bins columns into bins of approximately equal row counts, and yields each with its source, in order.
 * Only one batch is in memory at a time, and the caller may allocate in the workspace between results.
 */
export function* binValues<Source extends ValueSource>(
  workspace: Workspace,
  sources: Iterable<Source>,
  limits: BinLimits,
): Generator<[Source, BinnedValues]> {
  let batch: Source[] = [];
  let valueCount = 0;
  function flushBatch(): [Source, BinnedValues][] {
    const flushedSources = batch;
    [batch, valueCount] = [[], 0];
    return workspace
      .withScope(() => binBatch(workspace, flushedSources, limits))
      .map((binnedValues, index) => [flushedSources[index], binnedValues]);
  }
  for (const source of sources) {
    batch.push(source);
    valueCount += source.length + THRESHOLD_CAPACITY;
    const isMultipleOfThreadCount = batch.length % workspace.threadCount === 0;
    if ((valueCount >= TARGET_BATCH_LENGTH && isMultipleOfThreadCount) || valueCount >= MAX_BATCH_LENGTH)
      yield* flushBatch();
  }
  if (batch.length > 0) yield* flushBatch();
}
