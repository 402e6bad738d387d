// Samples the candidate features for a node's split.
import { Span } from "../../../runtime/kernel/span";
import { estimateLaneGains } from "./coarse-histogram";
import { gatherLanes, LANE_COUNT } from "./features";
import { ForestTreeGrower, Node } from "./grower";
import { clearHistogram, fillHistogram } from "./histogram";
import { computeNegativeNodeImpurity, searchCategoricalSplit, searchNumericSplit } from "./split-search";

/** A node with fewer than this × `minLeafRows` rows does not fall back to searching every feature. */
const MIN_EXHAUSTIVE_SEARCH_LEAVES: i32 = 8;
/** From this depth, a split that leaves a quarter of the rows on each side is preferred to any other. */
const BALANCED_SPLIT_DEPTH: i32 = 128;

/** Tries every split of one feature. Returns false if it is constant in the node. */
function searchExactSplit(grower: ForestTreeGrower, node: Node, rowIndices: Span<i32>, feature: i32, lane: i32): bool {
  const occupiedCount = fillHistogram(grower, feature, lane, rowIndices, node.start, node.rowCount);
  if (occupiedCount >= 2) {
    if (grower.problem.features.isCategorical[feature]) searchCategoricalSplit(grower, feature, occupiedCount);
    else searchNumericSplit(grower, feature, occupiedCount);
  }
  clearHistogram(grower, occupiedCount);
  if (grower.bestFeature === feature) {
    const bins = grower.gatheredBins;
    grower.gatheredBins = grower.bestBins;
    grower.bestBins = bins;
  }
  return occupiedCount >= 2;
}

/** Searches the lanes in `laneMask` in descending order of estimated gain, while an estimate exceeds the best gain. */
function searchByEstimatedGain(
  grower: ForestTreeGrower,
  node: Node,
  rowIndices: Span<i32>,
  featureBatch: Span<i32>,
  laneMask: i32,
): void {
  const gainEstimates = grower.gainEstimates;
  while (laneMask !== 0) {
    let bestLane = ctz(laneMask);
    for (let remainingMask = laneMask & (laneMask - 1); remainingMask !== 0; remainingMask &= remainingMask - 1) {
      bestLane += (ctz(remainingMask) - bestLane) & -i32(gainEstimates[ctz(remainingMask)] > gainEstimates[bestLane]);
    }
    if (gainEstimates[bestLane] <= grower.bestGain + grower.gainTolerance) return;
    searchExactSplit(grower, node, rowIndices, featureBatch[bestLane], bestLane);
    laneMask ^= 1 << bestLane;
  }
}

/** Searches up to eight features. Returns a bitmask of those that are constant in the node. */
function searchBatch(
  grower: ForestTreeGrower,
  node: Node,
  rowIndices: Span<i32>,
  featureBatch: Span<i32>,
  batchSize: i32,
): i32 {
  const features = grower.problem.features;
  let hasDenseFeature = 0;
  let screenedMask = 0;
  for (let lane = 0; lane < batchSize; lane++) {
    const column = features.denseColumnIndices[featureBatch[lane]];
    grower.laneByteOffsets[lane] = 2 * max(column, 0);
    hasDenseFeature |= i32(column >= 0);
    screenedMask |=
      (1 ^ (features.isCategorical[featureBatch[lane]] | features.isMostlyZero[featureBatch[lane]])) << lane;
  }
  for (let lane = batchSize; lane < LANE_COUNT; lane++) grower.laneByteOffsets[lane] = grower.laneByteOffsets[0];
  if (!grower.problem.usesCoarseHistogram || popcnt(screenedMask) < 2) screenedMask = 0;
  if (hasDenseFeature) gatherLanes(features, grower.laneByteOffsets, rowIndices, node.rowCount, grower.laneBins);
  let constantMask =
    screenedMask === 0 ? 0 : screenedMask & estimateLaneGains(grower, featureBatch, batchSize, node.rowCount);
  for (
    let remainingMask = ((1 << batchSize) - 1) ^ screenedMask;
    remainingMask !== 0;
    remainingMask &= remainingMask - 1
  ) {
    const lane = ctz(remainingMask);
    if (!searchExactSplit(grower, node, rowIndices, featureBatch[lane], lane)) constantMask |= 1 << lane;
  }
  searchByEstimatedGain(grower, node, rowIndices, featureBatch, screenedMask & ~constantMask);
  return constantMask;
}

// @inline
function swapItems(items: Span<i32>, firstIndex: i32, secondIndex: i32): void {
  const item = items[firstIndex];
  items[firstIndex] = items[secondIndex];
  items[secondIndex] = item;
}

/** Tries `maxFeatures` random features, and more until one has a split. Zero-gain splits are valid: XOR needs one. */
function searchFeatures(grower: ForestTreeGrower, node: Node, rowIndices: Span<i32>, minChildRowCount: i32): bool {
  const problem = grower.problem;
  grower.minChildRowCount = minChildRowCount;
  const featureCount = problem.features.featureCount;
  const candidateFeatures = grower.candidateFeatures;
  const isExhaustive = node.rowCount / MIN_EXHAUSTIVE_SEARCH_LEAVES >= problem.minLeafRows;
  // Features known to be constant use up a proportional number of the draws, with stochastic rounding.
  const end =
    node.constantFeatureCount +
    i32(
      (i64(problem.maxFeatures) * (featureCount - node.constantFeatureCount) + grower.nextRandomIndex(featureCount)) /
        featureCount,
    );
  grower.negativeImpurity = computeNegativeNodeImpurity(grower.nodeTotals, grower.classCount, problem.usesEntropy);
  grower.bestFeature = -1;
  grower.bestGain = -Infinity;
  for (let nextIndex = node.constantFeatureCount; nextIndex < featureCount;) {
    const canStop = grower.bestFeature >= 0 || (!isExhaustive && nextIndex > node.constantFeatureCount);
    if (nextIndex >= end && canStop) break;
    const batchSize = max(1, min(LANE_COUNT, end - nextIndex));
    for (let index = nextIndex; index < nextIndex + batchSize; index++)
      swapItems(candidateFeatures, index, index + grower.nextRandomIndex(featureCount - index));
    let constantMask = searchBatch(grower, node, rowIndices, candidateFeatures.subarray(nextIndex), batchSize);
    for (; constantMask !== 0; constantMask &= constantMask - 1)
      swapItems(candidateFeatures, nextIndex + ctz(constantMask), node.constantFeatureCount++);
    nextIndex += batchSize;
  }
  return grower.bestFeature >= 0;
}

/**
 * Finds the node's split. Best splits that remove a few rows each would take time quadratic in the row count, so deep
 * nodes are split evenly where a feature allows it, as introsort bounds quicksort.
 */
export function findSplit(grower: ForestTreeGrower, node: Node, rowIndices: Span<i32>): bool {
  const minLeafRows = grower.problem.minLeafRows;
  const prefersBalance = node.depth >= BALANCED_SPLIT_DEPTH && node.rowCount >> 2 > minLeafRows;
  if (prefersBalance && searchFeatures(grower, node, rowIndices, node.rowCount >> 2)) return true;
  return searchFeatures(grower, node, rowIndices, minLeafRows);
}
