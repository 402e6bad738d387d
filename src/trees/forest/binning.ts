// Copies features into kernel memory as 16-bit bins.
import type { Struct } from "../../runtime/kernel-types.ts";
import type { Workspace } from "../../runtime/workspace.ts";
import type { EncodedFeature, NumericFeature, SubsetFeature } from "../features/encoding.ts";
import { BinnedFeatures, BinningJob, kernel } from "./kernel.generated.ts";

/** A feature that trees can split. It writes itself into kernel memory, so that a computed one needs no copy. */
export interface FeatureSource {
  /** Its feature index in the fitted trees. */
  readonly feature: number;
  /** For a feature with categorical splits: the number of codes. */
  readonly levelCount?: number;
  /** For a sparse feature: the ascending row indices of its entries, fewer than the row count. Other rows are 0. */
  readonly entryRows?: Int32Array;
  writeValues(values: Float64Array): void;
}

/** A sparse column whose density exceeds 1 / this is faster in dense form. */
const MIN_ROWS_PER_SPARSE_ENTRY = 8;

const BATCH_VALUE_COUNT = 2 ** 19;

function createNumericSource({ id: feature, segments }: NumericFeature, rowCount: number): FeatureSource {
  const [{ values: entryValues, rowIndices: entryRows }] = segments;
  if (!entryRows || MIN_ROWS_PER_SPARSE_ENTRY * entryValues.length < rowCount)
    return { feature, entryRows, writeValues: (values) => values.set(entryValues) };
  return {
    feature,
    writeValues(values) {
      values.fill(0);
      for (let entry = 0; entry < entryValues.length; entry++) values[entryRows[entry]] = entryValues[entry];
    },
  };
}

function createSubsetSource({ id: feature, levelCount, codes }: SubsetFeature): FeatureSource {
  function writeValues(values: Float64Array): void {
    for (let row = 0; row < codes.length; row++) values[row] = codes[row] === levelCount ? Number.NaN : codes[row];
  }
  return { feature, levelCount: Math.max(1, levelCount), writeValues };
}

/** Selects the dense or sparse storage of an encoded feature. */
export function createFeatureSource(feature: EncodedFeature, rowCount: number): FeatureSource {
  if (feature.kind === "numeric") return createNumericSource(feature, rowCount);
  if (feature.kind === "subset") return createSubsetSource(feature);
  return { feature: feature.id, writeValues: feature.writeValues };
}

function computeOffsets(
  workspace: Workspace,
  lengths: readonly number[],
): { starts: Int32Array<SharedArrayBuffer>; total: number } {
  const starts = workspace.allocateInt32(lengths.length + 1);
  let total = 0;
  for (const [index, length] of lengths.entries()) {
    total += length;
    starts[index + 1] = total;
  }
  return { starts, total };
}

/** Bins each feature's values. A feature with at most `maxBins` distinct values gets one bin per value. */
export function binFeatures(
  workspace: Workspace,
  sources: readonly FeatureSource[],
  rowCount: number,
  maxBins: number,
): { features: Struct<BinnedFeatures>; maxBinCount: number } {
  const lengths = sources.map(({ entryRows }) => entryRows?.length ?? rowCount);
  const valueOffsets = computeOffsets(workspace, lengths);
  const entryOffsets = computeOffsets(
    workspace,
    sources.map(({ entryRows }) => entryRows?.length ?? 0),
  );
  const edgeOffsets = computeOffsets(
    workspace,
    sources.map(({ levelCount }, index) => levelCount ?? Math.min(maxBins, lengths[index] + 1)),
  );
  const entryRows = workspace.allocateUninitialized(Int32Array<SharedArrayBuffer>, entryOffsets.total);
  for (const [index, source] of sources.entries())
    if (source.entryRows) entryRows.set(source.entryRows, entryOffsets.starts[index]);
  let denseCount = 0;
  const denseColumnIndices = sources.map((source) => (source.entryRows ? -1 : denseCount++));
  // A short row is padded so that it lies within one cache line.
  const rowStride = denseCount > 32 ? denseCount : 2 ** Math.ceil(Math.log2(denseCount));
  const binCounts = workspace.allocateInt32(sources.length);
  const features = workspace.createStruct(BinnedFeatures, {
    rowCount,
    featureCount: sources.length,
    binMatrix: workspace.allocateUninitialized(Uint16Array<SharedArrayBuffer>, rowCount * rowStride),
    rowStride,
    denseColumnIndices: workspace.allocateInt32(denseColumnIndices),
    entryStarts: entryOffsets.starts,
    entryRows,
    entryBins: workspace.allocateUninitialized(Uint16Array<SharedArrayBuffer>, entryOffsets.total),
    isMostlyZero: workspace.allocateInt32(sources.length),
    zeroBins: workspace.allocateInt32(sources.length),
    binCounts,
    isCategorical: workspace.allocateInt32(sources.map(({ levelCount }) => Number(levelCount !== undefined))),
    edgeStarts: edgeOffsets.starts,
    binMinima: workspace.allocateUninitialized(Float64Array<SharedArrayBuffer>, edgeOffsets.total),
    binMaxima: workspace.allocateUninitialized(Float64Array<SharedArrayBuffer>, edgeOffsets.total),
  });

  function binBatch(firstFeature: number, endFeature: number): void {
    const values = workspace.allocateUninitialized(
      Float64Array<SharedArrayBuffer>,
      valueOffsets.starts[endFeature] - valueOffsets.starts[firstFeature],
    );
    for (let index = firstFeature; index < endFeature; index++) {
      const start = valueOffsets.starts[index] - valueOffsets.starts[firstFeature];
      sources[index].writeValues(values.subarray(start, start + lengths[index]));
    }
    const scratch = workspace.allocateUninitialized(
      Float64Array<SharedArrayBuffer>,
      2 * values.length + 4 * (endFeature - firstFeature),
    );
    const digitCounts = workspace.allocateInt32(256 * workspace.threadCount);
    const job = workspace.createStruct(BinningJob, {
      features,
      firstFeature,
      values,
      scratch,
      digitCounts,
      valueStarts: valueOffsets.starts,
      sparseNonzeroLimit: rowCount / MIN_ROWS_PER_SPARSE_ENTRY,
    });
    workspace.runParallel(workspace.loadKernel(kernel).binFeature, job, endFeature - firstFeature);
  }

  const batchCapacity = Math.max(BATCH_VALUE_COUNT, Math.min(workspace.threadCount * rowCount, 32 * BATCH_VALUE_COUNT));
  for (let firstFeature = 0, endFeature = 1; firstFeature < sources.length; firstFeature = endFeature++) {
    while (
      endFeature < sources.length &&
      valueOffsets.starts[endFeature + 1] - valueOffsets.starts[firstFeature] <= batchCapacity
    )
      endFeature++;
    workspace.withScope(() => binBatch(firstFeature, endFeature));
  }
  return { features, maxBinCount: binCounts.reduce((maxCount, count) => Math.max(maxCount, count), 0) + 1 };
}
