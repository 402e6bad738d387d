// Records a node's best split, and partitions its rows.
import { Span } from "../../../runtime/kernel/span";
import { computeMidpoint } from "../../features/kernel/thresholds";
import { gatherBins } from "./features";
import { ForestTreeGrower } from "./grower";

/** Appends the best split to the tree, and returns its index. */
export function recordSplit(grower: ForestTreeGrower): i32 {
  const features = grower.problem.features;
  const feature = grower.bestFeature;
  const binMinima = features.binMinima.subarray(features.edgeStarts[feature]);
  const binMaxima = features.binMaxima.subarray(features.edgeStarts[feature]);
  const binCount = features.binCounts[feature];
  let threshold: f64 = 0;
  if (features.isCategorical[feature]) {
    for (let bin = 0; bin < binCount; bin++) threshold += f64(((grower.leftBins >> bin) & 1) << u32(binMinima[bin]));
  } else {
    threshold =
      grower.upperBin === binCount ? Infinity : computeMidpoint(binMaxima[grower.lowerBin], binMinima[grower.upperBin]);
  }
  const split = grower.splitCount++;
  grower.feature[split] = feature;
  grower.threshold[split] = threshold;
  grower.missingLeft[split] = i32(grower.missingGoesLeft);
  grower.gain[split] = grower.gainFactor * max(grower.bestGain, 0);
  return split;
}

/** For each of eight bins below 32, whether its bit is set in the first word of `bitset`. */
// @inline
function testBinMembership(bins: v128, bitset: v128): v128 {
  const bits = i8x16.swizzle(
    i8x16(1, 2, 4, 8, 16, 32, 64, -128, 0, 0, 0, 0, 0, 0, 0, 0),
    v128.and(bins, i16x8.splat(7)),
  );
  const matchedBits = v128.and(v128.and(i8x16.swizzle(bitset, i16x8.shr_u(bins, 3)), bits), i16x8.splat(255));
  return i16x8.gt_s(matchedBits, i16x8.splat(0));
}

/** Replaces each bin of the best feature by −1 if it goes left, and otherwise by 0. Returns how many go left. */
export function computeSideMasks(grower: ForestTreeGrower, bins: Span<u16>, rowCount: i32): i32 {
  const features = grower.problem.features;
  const isCategorical = features.isCategorical[grower.bestFeature] !== 0;
  const missingBin = i16x8.splat(i16(features.binCounts[grower.bestFeature]));
  const missingSide = i16x8.splat(-i16(grower.missingGoesLeft));
  const lastLeftBin = i16x8.splat(i16(grower.lowerBin));
  const leftBins = i32x4.splat(grower.leftBins);
  let leftCount = 0;
  for (let blockStart = 0; blockStart < rowCount; blockStart += 8) {
    const binVector = bins.getVector(blockStart);
    const nonMissingSides = isCategorical ? testBinMembership(binVector, leftBins) : i16x8.le_u(binVector, lastLeftBin);
    const sideMasks = v128.bitselect(missingSide, nonMissingSides, i16x8.eq(binVector, missingBin));
    bins.setVector(blockStart, sideMasks);
    leftCount += popcnt(i16x8.bitmask(sideMasks) & ((1 << min(rowCount - blockStart, 8)) - 1));
  }
  return leftCount;
}

/** Like `computeSideMasks`, for validation rows, whose bins may lie between `lowerBin` and `upperBin`. */
export function computeValidationSideMasks(
  grower: ForestTreeGrower,
  rowIndices: Span<i32>,
  sideMasks: Span<u16>,
  rowCount: i32,
): i32 {
  const features = grower.problem.features;
  const feature = grower.bestFeature;
  const lowerBin = grower.lowerBin;
  const intermediateBinCount = features.isCategorical[feature] ? 0 : grower.upperBin - lowerBin - 1;
  const binMaxima = features.binMaxima.subarray(features.edgeStarts[feature]);
  const threshold = grower.threshold[grower.splitCount - 1];
  gatherBins(features, feature, rowIndices, rowCount, sideMasks);
  for (let index = 0; index < rowCount && intermediateBinCount > 0; index++) {
    const bin = i32(sideMasks[index]);
    if (u32(bin - lowerBin - 1) < u32(intermediateBinCount))
      sideMasks[index] = u16(lowerBin + i32(binMaxima[bin] > threshold));
  }
  return computeSideMasks(grower, sideMasks, rowCount);
}

/** Stable partition into `target`: items whose side mask is −1 first, and the others from `leftCount` on. */
export function partitionBySide<T>(
  sideMasks: Span<u16>,
  source: usize,
  target: usize,
  rowCount: i32,
  leftCount: i32,
): void {
  let leftIndex = 0;
  for (let blockStart = 0; blockStart < rowCount; blockStart += 16) {
    // With the sides in a register, no store's address waits for a load.
    let bits = i8x16.bitmask(
      i8x16.narrow_i16x8_s(sideMasks.getVector(blockStart), sideMasks.getVector(blockStart + 8)),
    );
    for (let index = blockStart, end = min(blockStart + 16, rowCount); index < end; index++, bits >>= 1) {
      const rightIndex = leftCount + index - leftIndex;
      const targetIndex = rightIndex + ((leftIndex - rightIndex) & -(bits & 1));
      store<T>(target + (usize(targetIndex) << alignof<T>()), load<T>(source + (usize(index) << alignof<T>())));
      leftIndex += bits & 1;
    }
  }
}
