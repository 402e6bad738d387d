// The best split of one feature, from its histogram.
import { computeLog } from "../../../runtime/kernel/logarithm";
import { Span } from "../../../runtime/kernel/span";
import { fillZeros, multiplyAdd, sumLanes } from "../../../runtime/kernel/vectors";
import { CLASS_WEIGHTS_OFFSET, ForestTreeGrower, ROW_COUNT_OFFSET, SUM_OFFSET, WEIGHT_OFFSET } from "./grower";

/** A child with less than this fraction of the node's weight is rounding error from a subtraction. */
export const MIN_WEIGHT_FRACTION: f64 = 1e-14;
/** For multiclass targets, categories are ordered by each of at most this many classes. */
const MAX_ORDERING_CLASSES: i32 = 4;

// @inline
function computeXLogX(weights: v128): v128 {
  return f64x2.mul(weights, computeLog(f64x2.pmax(weights, f64x2.splat(1e-300))));
}

/** The negated weighted impurity of two children, up to a constant. `leftCell` holds the left child's sums. */
// @inline
export function computeNegativeSplitImpurity(
  leftCell: Span<f64>,
  nodeTotals: Span<f64>,
  cellSize: i32,
  leftWeight: f64,
  usesEntropy: bool,
): f64 {
  const weights = f64x2(leftWeight, nodeTotals[WEIGHT_OFFSET] - leftWeight);
  let leftSum = f64x2.splat(0);
  let rightSum = leftSum;
  for (let fieldOffset = CLASS_WEIGHTS_OFFSET; fieldOffset < cellSize; fieldOffset += 2) {
    const leftWeights = leftCell.getVector(fieldOffset);
    const rightWeights = f64x2.sub(nodeTotals.getVector(fieldOffset), leftWeights);
    leftSum = usesEntropy
      ? f64x2.add(leftSum, computeXLogX(leftWeights))
      : multiplyAdd(leftSum, leftWeights, leftWeights);
    rightSum = usesEntropy
      ? f64x2.add(rightSum, computeXLogX(rightWeights))
      : multiplyAdd(rightSum, rightWeights, rightWeights);
  }
  const sums = f64x2(sumLanes(leftSum), sumLanes(rightSum));
  return sumLanes(usesEntropy ? f64x2.sub(sums, computeXLogX(weights)) : f64x2.div(sums, weights));
}

/** The negated weighted impurity of an unsplit node, up to the same constant. */
export function computeNegativeNodeImpurity(nodeTotals: Span<f64>, classCount: i32, usesEntropy: bool): f64 {
  let sum: f64 = 0;
  for (let fieldOffset = CLASS_WEIGHTS_OFFSET; fieldOffset < CLASS_WEIGHTS_OFFSET + classCount; fieldOffset++) {
    const proportion = nodeTotals[fieldOffset] / nodeTotals[WEIGHT_OFFSET];
    sum += usesEntropy ? f64x2.extract_lane(computeXLogX(f64x2.splat(proportion)), 0) : proportion * proportion;
  }
  return sum * nodeTotals[WEIGHT_OFFSET];
}

// @inline
function scanSplitPoints(
  grower: ForestTreeGrower,
  binOrder: Span<i32>,
  occupiedCount: i32,
  firstSplitPoint: i32,
  cellSize: i32,
  hasClasses: bool,
): i32 {
  const problem = grower.problem;
  const histogram = grower.histogram;
  const nodeTotals = grower.nodeTotals;
  const leftCell = nodeTotals.subarray(cellSize);
  const weight = nodeTotals[WEIGHT_OFFSET];
  const minRowCount = f64(grower.minChildRowCount);
  const maxRowCount = nodeTotals[ROW_COUNT_OFFSET] - minRowCount;
  const parentNegativeImpurity = grower.negativeImpurity;
  if (hasClasses) fillZeros(leftCell, cellSize);
  let gainThreshold = grower.bestGain + grower.gainTolerance;
  let bestSplitPoint = 0;
  let leftWeight: f64 = 0;
  let leftSum: f64 = 0;
  let leftRowCount: f64 = 0;
  for (let splitPoint = 1; splitPoint < occupiedCount; splitPoint++) {
    const cell = histogram.subarray(binOrder[splitPoint - 1] * cellSize);
    leftWeight += cell[WEIGHT_OFFSET];
    leftSum += cell[SUM_OFFSET];
    leftRowCount += cell[ROW_COUNT_OFFSET];
    for (let fieldOffset = CLASS_WEIGHTS_OFFSET; fieldOffset < cellSize; fieldOffset += 2) {
      leftCell.setVector(fieldOffset, f64x2.add(leftCell.getVector(fieldOffset), cell.getVector(fieldOffset)));
    }
    const weightProduct = leftWeight * (weight - leftWeight);
    const gain = hasClasses
      ? computeNegativeSplitImpurity(leftCell, nodeTotals, cellSize, leftWeight, problem.usesEntropy) -
        parentNegativeImpurity
      : (leftSum * leftSum * weight) / weightProduct;
    if (!(gain > gainThreshold)) continue;
    if (
      leftRowCount < minRowCount ||
      leftRowCount > maxRowCount ||
      splitPoint < firstSplitPoint ||
      weightProduct < MIN_WEIGHT_FRACTION * weight * weight
    )
      continue;
    bestSplitPoint = splitPoint;
    gainThreshold = gain + grower.gainTolerance;
    grower.bestGain = gain;
    grower.leftWeight = leftWeight;
  }
  return bestSplitPoint;
}

/** Tries each split point of `binOrder`. If one exceeds `bestGain`, records its gain and returns it; otherwise 0. */
function findSplitPoint(grower: ForestTreeGrower, binOrder: Span<i32>, occupiedCount: i32, firstSplitPoint: i32): i32 {
  if (grower.classCount > 0)
    return scanSplitPoints(grower, binOrder, occupiedCount, firstSplitPoint, grower.cellSize, true);
  return scanSplitPoints(grower, binOrder, occupiedCount, firstSplitPoint, CLASS_WEIGHTS_OFFSET, false);
}

// @inline
function hasGreaterLeftWeight(grower: ForestTreeGrower): bool {
  return 2 * grower.leftWeight > grower.nodeTotals[WEIGHT_OFFSET] * (1 + 1e-9);
}

function recordNumericSplit(
  grower: ForestTreeGrower,
  feature: i32,
  binOrder: Span<i32>,
  splitPoint: i32,
  missingGoesLeft: bool,
): void {
  grower.bestFeature = feature;
  grower.lowerBin = binOrder[splitPoint - 1];
  grower.upperBin = binOrder[splitPoint];
  grower.missingGoesLeft = missingGoesLeft;
}

/** Tries missing values on each side. If the node has none, they default to the child with greater weight. */
export function searchNumericSplit(grower: ForestTreeGrower, feature: i32, occupiedCount: i32): void {
  const binOrder = grower.occupiedBins;
  const hasMissing = binOrder[occupiedCount - 1] === grower.problem.features.binCounts[feature];
  const splitPoint = findSplitPoint(grower, binOrder, occupiedCount, 1);
  if (splitPoint > 0)
    recordNumericSplit(grower, feature, binOrder, splitPoint, !hasMissing && hasGreaterLeftWeight(grower));
  if (!hasMissing) return;
  binOrder[-1] = binOrder[occupiedCount - 1];
  const missingLeftSplitPoint = findSplitPoint(grower, binOrder.subarray(-1), occupiedCount, 2);
  if (missingLeftSplitPoint > 0)
    recordNumericSplit(grower, feature, binOrder.subarray(-1), missingLeftSplitPoint, true);
}

function sortBinsByMean(grower: ForestTreeGrower, occupiedCount: i32, fieldOffset: i32): void {
  const cellSize = grower.cellSize;
  const binOrder = grower.occupiedBins;
  for (let index = 1; index < occupiedCount; index++) {
    const bin = binOrder[index];
    const cell = grower.histogram.subarray(bin * cellSize);
    let insertionIndex = index;
    for (; insertionIndex > 0; insertionIndex--) {
      const previousCell = grower.histogram.subarray(binOrder[insertionIndex - 1] * cellSize);
      if (previousCell[fieldOffset] * cell[WEIGHT_OFFSET] <= cell[fieldOffset] * previousCell[WEIGHT_OFFSET]) break;
      binOrder[insertionIndex] = binOrder[insertionIndex - 1];
    }
    binOrder[insertionIndex] = bin;
  }
}

function searchOrderedCategories(grower: ForestTreeGrower, feature: i32, occupiedCount: i32, fieldOffset: i32): void {
  sortBinsByMean(grower, occupiedCount, fieldOffset);
  const splitPoint = findSplitPoint(grower, grower.occupiedBins, occupiedCount, 1);
  if (splitPoint === 0) return;
  // Categories absent from the node go to the child with greater weight.
  const isComplement = hasGreaterLeftWeight(grower);
  let binMask: u64 = 0;
  const end = isComplement ? occupiedCount : splitPoint;
  for (let index = isComplement ? splitPoint : 0; index < end; index++)
    binMask |= u64(1) << u64(grower.occupiedBins[index]);
  if (isComplement) binMask = ~binMask;
  grower.bestFeature = feature;
  grower.leftBins = u32(binMask);
  grower.missingGoesLeft = ((binMask >> u64(grower.problem.features.binCounts[feature])) & 1) === 1;
}

/**
 * For regression and two classes, the optimal category subset is a split point in mean-target order. For more classes,
 * ordering by the proportions of a few classes is a good heuristic. Missing values are treated as a category.
 */
export function searchCategoricalSplit(grower: ForestTreeGrower, feature: i32, occupiedCount: i32): void {
  const classCount = grower.classCount;
  if (classCount <= 2) {
    searchOrderedCategories(grower, feature, occupiedCount, classCount === 0 ? SUM_OFFSET : CLASS_WEIGHTS_OFFSET);
    return;
  }
  const firstClass = grower.nextRandomIndex(classCount);
  for (let iteration = 0; iteration < min(classCount, MAX_ORDERING_CLASSES); iteration++) {
    searchOrderedCategories(
      grower,
      feature,
      occupiedCount,
      CLASS_WEIGHTS_OFFSET + ((firstClass + iteration) % classCount),
    );
  }
}
