import { Span } from "../../../runtime/kernel/span";

/**
 * The training features as 16-bit bins. A feature's values fill bins 0 to `binCounts` − 1, and missing ones the next.
 * Arrays without a comment have an item for each feature.
 */
@unmanaged
export class BinnedFeatures {
  rowCount!: i32;
  featureCount!: i32;
  /** The dense features' bins in row-major order, so that a small node's rows stay in cache. */
  binMatrix!: Span<u16>;
  rowStride!: i32;
  /** A dense feature's column in `binMatrix`; −1 for a sparse one. */
  denseColumnIndices!: Span<i32>;
  /** Each feature's offset in `entryRows` (ascending) and `entryBins`, then the end. Dense features have no entries. */
  entryStarts!: Span<i32>;
  entryRows!: Span<i32>;
  entryBins!: Span<u16>;
  /** Whether the feature has few enough nonzeros to be sparse, regardless of its input format. */
  isMostlyZero!: Span<i32>;
  /** The bin of the rows that a sparse feature does not store. */
  zeroBins!: Span<i32>;
  binCounts!: Span<i32>;
  isCategorical!: Span<i32>;
  /** Each feature's offset in `binMinima` and `binMaxima`, then the end. The difference bounds its bin count. */
  edgeStarts!: Span<i32>;
  /** The minimum and maximum value in each bin. */
  binMinima!: Span<f64>;
  binMaxima!: Span<f64>;

  @inline
  getEntryCount(feature: i32): i32 {
    return this.entryStarts[feature + 1] - this.entryStarts[feature];
  }
}

/** The number of the ascending `items` that are less than `value`. */
// @inline
export function countBelow<T>(items: Span<T>, length: i32, value: T): i32 {
  let lowerBound = 0;
  for (let remainingCount = length; remainingCount > 1; remainingCount -= remainingCount >> 1) {
    lowerBound += (remainingCount >> 1) & -i32(items[lowerBound + (remainingCount >> 1) - 1] < value);
  }
  return lowerBound + i32(length > 0 && items[lowerBound] < value);
}

/** A binary search costs about as much as a linear scan of this many entries. */
export const SEARCH_COST: i32 = 8;

function gatherSparseBins(
  features: BinnedFeatures,
  feature: i32,
  rowIndices: Span<i32>,
  rowCount: i32,
  output: Span<u16>,
): void {
  const entryCount = features.getEntryCount(feature);
  const entryRows = features.entryRows.subarray(features.entryStarts[feature]);
  const bins = features.entryBins.subarray(features.entryStarts[feature]);
  const zeroBin = u16(features.zeroBins[feature]);
  const usesBinarySearch = entryCount / SEARCH_COST > rowCount;
  for (let index = 0, entry = 0; index < rowCount; index++) {
    const row = rowIndices[index];
    if (usesBinarySearch) entry = countBelow<i32>(entryRows, entryCount, row);
    else while (entry < entryCount && entryRows[entry] < row) entry++;
    output[index] = entry < entryCount && entryRows[entry] === row ? bins[entry] : zeroBin;
  }
}

/** Writes a feature's bin for each of the ascending `rowIndices`. A dedicated loop lets cache misses overlap. */
export function gatherBins(
  features: BinnedFeatures,
  feature: i32,
  rowIndices: Span<i32>,
  rowCount: i32,
  output: Span<u16>,
): void {
  const bins = features.binMatrix.subarray(features.denseColumnIndices[feature]);
  const rowStride = features.rowStride;
  if (features.denseColumnIndices[feature] < 0) gatherSparseBins(features, feature, rowIndices, rowCount, output);
  else for (let index = 0; index < rowCount; index++) output[index] = bins[rowIndices[index] * rowStride];
}

/** Features are searched in batches of this many, whose bins of one row fill a vector. */
export const LANE_COUNT: i32 = 8;

/** Rows of a larger node are seldom in the cache. */
const MAX_CACHED_ROWS: i32 = 2048;
const PREFETCH_ROW_COUNT: i32 = 256;

/** There is no instruction to prefetch, but the cache misses of a loop this short overlap. */
function prefetchRows(binMatrix: Span<u16>, rowStride: i32, rowIndices: Span<i32>, rowCount: i32): i32 {
  let sum = 0;
  for (let index = 0; index + 4 <= rowCount; index += 4) {
    const indexAddress = rowIndices.subarray(index).address;
    sum += binMatrix[load<i32>(indexAddress) * rowStride] + binMatrix[load<i32>(indexAddress, 4) * rowStride];
    sum += binMatrix[load<i32>(indexAddress, 8) * rowStride] + binMatrix[load<i32>(indexAddress, 12) * rowStride];
  }
  return sum;
}

function copyLanes(
  binMatrix: Span<u16>,
  rowStride: i32,
  byteOffsets: Span<i32>,
  rowIndices: Span<i32>,
  rowCount: i32,
  output: Span<u16>,
): void {
  const offset0 = byteOffsets[0];
  const offset1 = byteOffsets[1];
  const offset2 = byteOffsets[2];
  const offset3 = byteOffsets[3];
  const offset4 = byteOffsets[4];
  const offset5 = byteOffsets[5];
  const offset6 = byteOffsets[6];
  const offset7 = byteOffsets[7];
  for (let index = 0; index < rowCount; index++) {
    const rowAddress = binMatrix.subarray(rowIndices[index] * rowStride).address;
    let bins = v128.load16_splat(rowAddress + offset0);
    bins = v128.load16_lane(rowAddress + offset1, bins, 1);
    bins = v128.load16_lane(rowAddress + offset2, bins, 2);
    bins = v128.load16_lane(rowAddress + offset3, bins, 3);
    bins = v128.load16_lane(rowAddress + offset4, bins, 4);
    bins = v128.load16_lane(rowAddress + offset5, bins, 5);
    bins = v128.load16_lane(rowAddress + offset6, bins, 6);
    bins = v128.load16_lane(rowAddress + offset7, bins, 7);
    output.setVector(LANE_COUNT * index, bins);
  }
}

/** Writes one vector per row of `rowIndices`, with the bins at the eight `byteOffsets` of its row in `binMatrix`. */
export function gatherLanes(
  features: BinnedFeatures,
  byteOffsets: Span<i32>,
  rowIndices: Span<i32>,
  rowCount: i32,
  output: Span<u16>,
): void {
  for (let blockStart = 0; blockStart < rowCount; blockStart += PREFETCH_ROW_COUNT) {
    const blockRowCount = min(PREFETCH_ROW_COUNT, rowCount - blockStart);
    const block = output.subarray(LANE_COUNT * blockStart);
    // Storing the sum keeps the loads from being optimized away.
    if (rowCount > MAX_CACHED_ROWS)
      block[0] = u16(
        prefetchRows(
          features.binMatrix.subarray(byteOffsets[0] >> 1),
          features.rowStride,
          rowIndices.subarray(blockStart),
          blockRowCount,
        ),
      );
    copyLanes(
      features.binMatrix,
      features.rowStride,
      byteOffsets,
      rowIndices.subarray(blockStart),
      blockRowCount,
      block,
    );
  }
}
