// The dropping-columns tree of Gatu and Kontoghiorghes (2006), with the preordering of Hofmann, Gatu and Kontoghiorghes
// (2007). A node has `fixedCount` columns common to all its subsets, and `freeCount` more. Its factor is the row-major R
// of the free columns and y, with the fixed ones projected out, and gives the RSS of every leading subset. A child drops
// one free column and fixes those before it. The RSS of all of a child's columns is a lower bound for every subset in
// its subtree.
import { rotateVectors } from "../../../linalg/dense/kernel/rotate";
import { Span } from "../../../runtime/kernel/span";
import { addScaled, copyFloat64, dot, fillZeros } from "../../../runtime/kernel/vectors";

/** One search. A node's arrays are followed by its child's. */
@unmanaged
export class SubsetSearch {
  columnCount!: i32;
  maxSize!: i32;
  /** Row stride is `columnCount` + 1. Each factor is followed by one more row, of the node's bounds. */
  factors!: Span<f64>;
  /** `columnCount` indices per node: its fixed columns, then its free ones. */
  permutations!: Span<i32>;
  /** `columnCount` + 1 elements. */
  scratch!: Span<f64>;
  /** Indexed by size, from 0: the minimum RSS so far, and `columnCount` slots for its subset. */
  bestRss!: Span<f64>;
  bestSubsets!: Span<i32>;
  /** The approximate remaining multiply-add count. Negative if the search was aborted. */
  budget!: f64;
  /** The search of the next task. */
  next!: SubsetSearch;
}

/** Smaller nodes have too few descendants to amortize sorting their columns. */
const MIN_COLUMNS_TO_SORT: i32 = 8;

/** Records a subset: the first `size` − 1 entries of `permutation`, and `lastColumn`. */
function recordSubset(search: SubsetSearch, permutation: Span<i32>, size: i32, lastColumn: i32, rss: f64): void {
  const subset = search.bestSubsets.subarray(size * search.columnCount);
  for (let index = 0; index < size - 1; index++) subset[index] = permutation[index];
  subset[size - 1] = lastColumn;
  search.bestRss[size] = rss;
}

function recordLeadingSubsets(
  search: SubsetSearch,
  factor: Span<f64>,
  permutation: Span<i32>,
  fixedCount: i32,
  freeCount: i32,
): void {
  let rss = 0.0;
  for (let count = freeCount; count > 0; count--) {
    const effect = factor[count * (search.columnCount + 1) + freeCount];
    const size = fixedCount + count;
    rss += effect * effect;
    if (size <= search.maxSize && rss < search.bestRss[size])
      recordSubset(search, permutation, size, permutation[size - 1], rss);
  }
}

/** Evaluates each free column directly, when `maxSize` allows only one more. */
function recordSingleColumnExtensions(
  search: SubsetSearch,
  factor: Span<f64>,
  permutation: Span<i32>,
  fixedCount: i32,
  freeCount: i32,
): void {
  const stride = search.columnCount + 1;
  for (let column = 0; column < freeCount; column++) {
    let squaredNorm = 0.0;
    let innerProduct = 0.0;
    for (let row = 0; row <= column; row++) {
      const value = factor[row * stride + column];
      squaredNorm += value * value;
      innerProduct += value * factor[row * stride + freeCount];
    }
    let rss = 0.0;
    const slope = innerProduct / squaredNorm;
    for (let row = 0; row <= freeCount; row++) {
      const residual = factor[row * stride + freeCount] - (row <= column ? slope * factor[row * stride + column] : 0);
      rss += residual * residual;
    }
    if (rss < search.bestRss[fixedCount + 1])
      recordSubset(search, permutation, fixedCount + 1, permutation[fixedCount + column], rss);
  }
}

/** Applies the Givens rotation that zeroes the first element of `lowerRow`. */
// @inline
function applyGivensRotation(upperRow: Span<f64>, lowerRow: Span<f64>, length: i32): void {
  const radius = sqrt(upperRow[0] * upperRow[0] + lowerRow[0] * lowerRow[0]);
  if (radius > 0) rotateVectors(upperRow, lowerRow, upperRow[0] / radius, lowerRow[0] / radius, length);
}

/** The RSS increase from dropping each free column: its squared slope divided by the squared norm of its row of R⁻¹. */
function computeRssIncreases(search: SubsetSearch, factor: Span<f64>, freeCount: i32, rssIncreases: Span<f64>): void {
  const stride = search.columnCount + 1;
  const inverseRow = search.scratch;
  for (let column = 0; column < freeCount; column++) {
    fillZeros(inverseRow.subarray(column), freeCount + 1 - column);
    inverseRow[column] = 1;
    for (let row = column; row < freeCount; row++) {
      const entries = factor.subarray(row * stride + row);
      inverseRow[row] /= entries[0];
      addScaled(inverseRow.subarray(row + 1), -inverseRow[row], entries.subarray(1), freeCount - row);
    }
    rssIncreases[column] =
      (inverseRow[freeCount] * inverseRow[freeCount]) /
      dot(inverseRow.subarray(column), inverseRow.subarray(column), freeCount - column);
  }
}

// @inline
function swapWithNext<T>(values: Span<T>, index: i32): void {
  const temporary = values[index];
  values[index] = values[index + 1];
  values[index + 1] = temporary;
}

/** Insertion sort (the input is nearly sorted) by descending RSS increase: the largest subtrees get the highest bounds. */
function sortColumns(
  search: SubsetSearch,
  factor: Span<f64>,
  permutation: Span<i32>,
  freeCount: i32,
  rssIncreases: Span<f64>,
): void {
  const stride = search.columnCount + 1;
  for (let insertIndex = 1; insertIndex < freeCount; insertIndex++) {
    for (
      let leftIndex = insertIndex - 1;
      leftIndex >= 0 && rssIncreases[leftIndex] < rssIncreases[leftIndex + 1];
      leftIndex--
    ) {
      swapWithNext(rssIncreases, leftIndex);
      swapWithNext(permutation, leftIndex);
      const diagonal = factor.subarray(leftIndex * stride + leftIndex);
      diagonal[stride] = 0;
      for (let row = 0; row <= leftIndex + 1; row++) swapWithNext(factor, row * stride + leftIndex);
      applyGivensRotation(diagonal, diagonal.subarray(stride), freeCount + 1 - leftIndex);
    }
  }
}

/** Writes the factor of the columns after `droppedIndex`, with those before it projected out. */
function dropColumn(factor: Span<f64>, stride: i32, freeCount: i32, droppedIndex: i32, childFactor: Span<f64>): void {
  const width = freeCount - droppedIndex;
  const source = factor.subarray(droppedIndex * stride + droppedIndex + 1);
  copyFloat64(childFactor, source, width);
  for (let row = 0; row < width; row++) {
    const diagonal = childFactor.subarray(row * stride + row);
    copyFloat64(diagonal.subarray(stride), source.subarray((row + 1) * stride + row), width - row);
    applyGivensRotation(diagonal, diagonal.subarray(stride), width - row);
  }
}

function visitNode(
  search: SubsetSearch,
  factor: Span<f64>,
  permutation: Span<i32>,
  fixedCount: i32,
  freeCount: i32,
): void {
  const stride = search.columnCount + 1;
  search.budget -= 3 * freeCount * freeCount + 100;
  if (fixedCount + 1 === search.maxSize) {
    recordSingleColumnExtensions(search, factor, permutation, fixedCount, freeCount);
    return;
  }
  const rssIncreases = factor.subarray((freeCount + 1) * stride);
  if (freeCount >= MIN_COLUMNS_TO_SORT) {
    search.budget -= (freeCount * freeCount * (freeCount + 30)) / 6;
    computeRssIncreases(search, factor, freeCount, rssIncreases);
    sortColumns(search, factor, permutation.subarray(fixedCount), freeCount, rssIncreases);
  } else fillZeros(rssIncreases, freeCount);
  recordLeadingSubsets(search, factor, permutation, fixedCount, freeCount);

  const rss = factor[freeCount * stride + freeCount] * factor[freeCount * stride + freeCount];
  const childFactor = rssIncreases.subarray(stride);
  const childPermutation = permutation.subarray(search.columnCount);
  for (
    let droppedIndex = min(freeCount - 2, search.maxSize - 1 - fixedCount);
    droppedIndex >= 0 && search.budget >= 0;
    droppedIndex--
  ) {
    // The child's smallest size has the highest best RSS, so its bound is the only one to test.
    if (rss + rssIncreases[droppedIndex] >= search.bestRss[fixedCount + droppedIndex + 1]) continue;
    for (let index = 0; index < fixedCount + freeCount - 1; index++) {
      childPermutation[index] = permutation[index < fixedCount + droppedIndex ? index : index + 1];
    }
    dropColumn(factor, stride, freeCount, droppedIndex, childFactor);
    visitNode(search, childFactor, childPermutation, fixedCount + droppedIndex, freeCount - 1 - droppedIndex);
  }
}

/** Runs one search from its root, whose factor and permutation come first in its arrays. */
export function runSearchTask(firstSearch: SubsetSearch, taskIndex: i32, _threadIndex: i32): void {
  let search = firstSearch;
  for (let index = 0; index < taskIndex; index++) search = search.next;
  visitNode(search, search.factors, search.permutations, 0, search.columnCount);
}
