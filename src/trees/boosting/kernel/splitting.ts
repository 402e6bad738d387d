// The best split of one feature in one leaf. A feature's cells are its bins in order, the last for missing values.
import { Span } from "../../../runtime/kernel/span";
import { FixedPointScales } from "./cells";

/** A child with a smaller hessian sum would get a value dominated by noise. */
const MIN_HESSIAN: f64 = 1e-3;
/** A gain below this fraction of the unsplit leaf's score is rounding error. */
const GAIN_TOLERANCE: f64 = 1e-14;
/** Added to a level's hessian sum when sorting levels, like LightGBM's `cat_smooth`. */
const LEVEL_SMOOTHING: f64 = 10;

/** The penalties and constraints on a split. */
@unmanaged
export class SplitConstraints {
  l1!: f64;
  l2!: f64;
  minLeafRows!: i32;
  scales!: FixedPointScales;
}

/** The best split so far of one leaf, among one task's features. */
@unmanaged
export class SplitCandidate {
  /** The bounds on the children's values. */
  lowerBound!: f64;
  upperBound!: f64;
  /** The unsplit leaf's value and score. A score is twice the loss reduction of a value. */
  value!: f64;
  score!: f64;
  /** The sum of the children's scores, which another split must exceed. */
  bestScore!: f64;
  leftValue!: f64;
  rightValue!: f64;
  leftRowCount!: i32;
  /** −1 until a split is found. */
  feature!: i32;
  /** The last bin that goes left, or for a categorical feature the last entry of `levels`. */
  lastLeftIndex!: i32;
  missingLeft!: bool;
  /** The levels of a categorical feature that go left. */
  levels!: Span<u8>;
}

// @inline
function softThreshold(gradient: f64, l1: f64): f64 {
  return abs(gradient) > l1 ? gradient - copysign(l1, gradient) : 0;
}

// @inline
function computeLeafValue(cell: v128, constraints: SplitConstraints, bestSplit: SplitCandidate): f64 {
  const hessian = constraints.scales.getHessian(cell) + constraints.l2;
  const value =
    hessian < MIN_HESSIAN ? 0 : -softThreshold(constraints.scales.getGradient(cell), constraints.l1) / hessian;
  return max(bestSplit.lowerBound, min(value, bestSplit.upperBound));
}

// @inline
function computeLeafScore(cell: v128, value: f64, constraints: SplitConstraints): f64 {
  const linearTerm = constraints.scales.getGradient(cell) + copysign(constraints.l1, value);
  return -value * (2 * linearTerm + (constraints.scales.getHessian(cell) + constraints.l2) * value);
}

/** Starts the search of a leaf whose rows sum to `total`. */
export function resetCandidate(
  bestSplit: SplitCandidate,
  total: v128,
  lowerBound: f64,
  upperBound: f64,
  constraints: SplitConstraints,
): void {
  bestSplit.lowerBound = lowerBound;
  bestSplit.upperBound = upperBound;
  bestSplit.value = computeLeafValue(total, constraints, bestSplit);
  bestSplit.score = computeLeafScore(total, bestSplit.value, constraints);
  bestSplit.bestScore = bestSplit.score + GAIN_TOLERANCE * abs(bestSplit.score);
  bestSplit.feature = -1;
}

/** Records the split if it is feasible and the best so far. `direction` is 1 or −1 for a monotone feature. */
function evaluateSplit(
  left: v128,
  total: v128,
  direction: i32,
  constraints: SplitConstraints,
  bestSplit: SplitCandidate,
): bool {
  const scales = constraints.scales;
  const right = i64x2.sub(total, left);
  if (scales.getRowCount(left) < constraints.minLeafRows || scales.getRowCount(right) < constraints.minLeafRows)
    return false;
  if (scales.getHessian(left) < MIN_HESSIAN || scales.getHessian(right) < MIN_HESSIAN) return false;
  const leftValue = computeLeafValue(left, constraints, bestSplit);
  const rightValue = computeLeafValue(right, constraints, bestSplit);
  const score = computeLeafScore(left, leftValue, constraints) + computeLeafScore(right, rightValue, constraints);
  if (score <= bestSplit.bestScore || leftValue === rightValue || direction * (rightValue - leftValue) < 0)
    return false;
  bestSplit.bestScore = score;
  bestSplit.leftValue = leftValue;
  bestSplit.rightValue = rightValue;
  bestSplit.leftRowCount = scales.getRowCount(left);
  return true;
}

/** One task's scratch for searching a leaf. Each array has a capacity of 256 entries. */
@unmanaged
export class FeatureSearch {
  constraints!: SplitConstraints;
  bestSplit!: SplitCandidate;
  /** The bins of the feature being searched. */
  cells!: Span<v128>;
  prefixSums!: Span<v128>;
  scoreBounds!: Span<f64>;
  sortedCells!: Span<v128>;
  sortKeys!: Span<f64>;
  sortedBins!: Span<u8>;
}

/**
 * For a split after each bin, writes the prefix sum from `leftSum`, and the score with only the L2 penalty and no
 * constraints, which is a branchless upper bound on the true score. Returns the maximum bound.
 */
function computeScoreBounds(cells: Span<v128>, binCount: i32, leftSum: v128, total: v128, search: FeatureSearch): f64 {
  const scales = search.constraints.scales;
  const roundingBiases = scales.roundingBiases;
  const gradientBias = f64x2.splat(f64x2.extract_lane(roundingBiases, 0));
  const hessianBias = f64x2.splat(f64x2.extract_lane(roundingBiases, 1));
  const hessianMask = i64x2.splat(scales.hessianMask);
  const l2 = f64x2.splat(search.constraints.l2);
  const totalGradient = f64x2.splat(scales.getGradient(total));
  const totalHessian = f64x2.splat(scales.getHessian(total));
  const prefixSums = search.prefixSums;
  const scoreBounds = search.scoreBounds;
  let maxBound = f64x2.splat(0);
  let secondSum = leftSum;
  let bin = 0;
  do {
    const firstSum = i64x2.add(secondSum, cells[bin]);
    secondSum = i64x2.add(firstSum, cells[bin + 1]);
    prefixSums[bin] = firstSum;
    prefixSums[bin + 1] = secondSum;
    const gradients = i64x2.add(i64x2.shuffle(firstSum, secondSum, 0, 2), gradientBias);
    const hessians = v128.or(v128.and(i64x2.shuffle(firstSum, secondSum, 1, 3), hessianMask), hessianBias);
    const leftGradient = f64x2.sub(gradients, gradientBias);
    const rightGradient = f64x2.sub(totalGradient, leftGradient);
    const leftHessian = f64x2.sub(hessians, hessianBias);
    const leftCurvature = f64x2.add(leftHessian, l2);
    const rightCurvature = f64x2.add(f64x2.sub(totalHessian, leftHessian), l2);
    const left = f64x2.mul(f64x2.mul(leftGradient, leftGradient), rightCurvature);
    const right = f64x2.mul(f64x2.mul(rightGradient, rightGradient), leftCurvature);
    const scores = f64x2.div(f64x2.add(left, right), f64x2.mul(leftCurvature, rightCurvature));
    scoreBounds.setVector(bin, scores);
    maxBound = f64x2.pmax(maxBound, scores);
    bin += 2;
  } while (bin < binCount);
  return max(f64x2.extract_lane(maxBound, 0), f64x2.extract_lane(maxBound, 1));
}

// @inline
function canImprove(scoreBound: f64, bestSplit: SplitCandidate): bool {
  return scoreBound > bestSplit.bestScore * (1 - GAIN_TOLERANCE / 2);
}

/** Whether splitting one cell's rows from the others can improve on the best split. */
// @inline
export function canImproveBySingleCell(cell: v128, total: v128, search: FeatureSearch): bool {
  const scales = search.constraints.scales;
  const complement = i64x2.sub(total, cell);
  const gradient = scales.getGradient(cell);
  const complementGradient = scales.getGradient(complement);
  const curvature = scales.getHessian(cell) + search.constraints.l2;
  const complementCurvature = scales.getHessian(complement) + search.constraints.l2;
  return canImprove(
    (gradient * gradient) / curvature + (complementGradient * complementGradient) / complementCurvature,
    search.bestSplit,
  );
}

/** Evaluates a split after each of the first `binCount` cells. Returns the bin of a new best split, or −1. */
function scanSplits(
  cells: Span<v128>,
  binCount: i32,
  leftSum: v128,
  total: v128,
  direction: i32,
  search: FeatureSearch,
): i32 {
  const bestSplit = search.bestSplit;
  const maxBound = computeScoreBounds(cells, binCount, leftSum, total, search);
  if (!canImprove(maxBound, bestSplit)) return -1;
  // Evaluating the maximum bound first usually prunes all other candidates.
  const scoreBounds = search.scoreBounds;
  let maxBoundBin = 0;
  while (maxBoundBin < binCount && scoreBounds[maxBoundBin] !== maxBound) maxBoundBin++;
  let bestBin =
    maxBoundBin < binCount &&
    evaluateSplit(search.prefixSums[maxBoundBin], total, direction, search.constraints, bestSplit)
      ? maxBoundBin
      : -1;
  if (maxBound < bestSplit.bestScore * (1 + GAIN_TOLERANCE)) return bestBin;
  for (let bin = 0; bin < binCount; bin++) {
    if (
      canImprove(scoreBounds[bin], bestSplit) &&
      evaluateSplit(search.prefixSums[bin], total, direction, search.constraints, bestSplit)
    )
      bestBin = bin;
  }
  return bestBin;
}

/** Compares a cell's row count, stored in its high bits, with an equally shifted count. */
// @inline
function hasFewerRows(cell: v128, shiftedRowCount: u64): bool {
  return (i64x2.extract_lane(cell, 1) as u64) < shiftedRowCount;
}

/**
 * {@link scanSplits}, skipping the splits at either end that violate `minLeafRows`, whose bounds are often the highest.
 * `leftSum` is always in the left child and `rightSum` in the right.
 */
function scanFeasibleSplits(
  cells: Span<v128>,
  binCount: i32,
  leftSum: v128,
  rightSum: v128,
  total: v128,
  direction: i32,
  search: FeatureSearch,
): i32 {
  const shiftedMinRows = (search.constraints.minLeafRows as u64) << search.constraints.scales.hessianBits;
  let startBin = 0;
  for (; startBin < binCount && hasFewerRows(i64x2.add(leftSum, cells[startBin]), shiftedMinRows); startBin++)
    leftSum = i64x2.add(leftSum, cells[startBin]);
  let endBin = binCount;
  for (; endBin > startBin && hasFewerRows(rightSum, shiftedMinRows); endBin--)
    rightSum = i64x2.add(rightSum, cells[endBin - 1]);
  const bestBin =
    endBin > startBin ? scanSplits(cells.subarray(startBin), endBin - startBin, leftSum, total, direction, search) : -1;
  return bestBin < 0 ? -1 : startBin + bestBin;
}

/** If a leaf has no missing values in training, missing values go to the larger child. */
// @inline
function isLeftLarger(total: v128, search: FeatureSearch): bool {
  return 2 * search.bestSplit.leftRowCount > search.constraints.scales.getRowCount(total);
}

/**
 * Searches a numeric feature, with `missingCell` in either child. Returns whether the feature has the best split.
 * The last cell is read only if there are missing values.
 */
export function searchThresholds(
  cells: Span<v128>,
  binCount: i32,
  missingCell: v128,
  total: v128,
  direction: i32,
  search: FeatureSearch,
): bool {
  const hasMissing = v128.any_true(missingCell);
  const lastValueCell = cells[binCount - 2];
  const emptyCell = i64x2.splat(0);
  let splitBin = scanFeasibleSplits(
    cells,
    hasMissing ? binCount - 1 : binCount - 2,
    emptyCell,
    hasMissing ? missingCell : lastValueCell,
    total,
    direction,
    search,
  );
  const missingLeftSplitBin = hasMissing
    ? scanFeasibleSplits(cells, binCount - 2, missingCell, lastValueCell, total, direction, search)
    : -1;
  if (missingLeftSplitBin >= 0) splitBin = missingLeftSplitBin;
  if (splitBin < 0) return false;
  // For new data, center the threshold among the empty bins, or put it above all values if no later bin has rows.
  let nextNonEmptyBin = splitBin + 1;
  while (nextNonEmptyBin < binCount - 1 && !v128.any_true(cells[nextNonEmptyBin])) nextNonEmptyBin++;
  search.bestSplit.lastLeftIndex =
    nextNonEmptyBin === binCount - 1 ? binCount - 2 : (splitBin + nextNonEmptyBin - 1) / 2;
  search.bestSplit.missingLeft = hasMissing ? missingLeftSplitBin >= 0 : isLeftLarger(total, search);
  return true;
}

/**
 * Searches a categorical feature by sorting its levels on their gradient's deviation from the leaf mean. Smoothing
 * keeps rare levels near the middle, so no split isolates them. Returns whether the feature has the best split.
 */
export function searchLevels(cells: Span<v128>, binCount: i32, total: v128, search: FeatureSearch): bool {
  const scales = search.constraints.scales;
  const mean = scales.getGradient(total) / (scales.getHessian(total) + MIN_HESSIAN);
  const sortKeys = search.sortKeys;
  const sortedBins = search.sortedBins;
  for (let bin = 0; bin < binCount; bin++) {
    const hessian = scales.getHessian(cells[bin]);
    const key = (scales.getGradient(cells[bin]) - mean * hessian) / (hessian + LEVEL_SMOOTHING);
    let rank = bin;
    for (; rank > 0 && sortKeys[rank - 1] > key; rank--) {
      sortKeys[rank] = sortKeys[rank - 1];
      sortedBins[rank] = sortedBins[rank - 1];
    }
    sortKeys[rank] = key;
    sortedBins[rank] = bin as u8;
  }
  for (let rank = 0; rank < binCount; rank++) search.sortedCells[rank] = cells[sortedBins[rank] as i32];
  const sortedCells = search.sortedCells;
  const splitBin = scanFeasibleSplits(
    sortedCells,
    binCount - 1,
    i64x2.splat(0),
    sortedCells[binCount - 1],
    total,
    0,
    search,
  );
  if (splitBin < 0) return false;
  const bestSplit = search.bestSplit;
  // Levels absent from the leaf also go to the larger child.
  const shouldSendEmptyLeft = isLeftLarger(total, search);
  bestSplit.lastLeftIndex = -1;
  bestSplit.missingLeft = false;
  for (let rank = 0; rank < binCount; rank++) {
    if (!(v128.any_true(sortedCells[rank]) ? rank <= splitBin : shouldSendEmptyLeft)) continue;
    if ((sortedBins[rank] as i32) === binCount - 1) bestSplit.missingLeft = true;
    else bestSplit.levels[++bestSplit.lastLeftIndex] = sortedBins[rank];
  }
  return true;
}
