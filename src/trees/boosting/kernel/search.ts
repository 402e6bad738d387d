// Finds the best splits of a leaf and of its sibling from a stored histogram.
import { Span } from "../../../runtime/kernel/span";
import { getMergedHistogram, HistogramJob } from "./histogram";
import { canImproveBySingleCell, FeatureSearch, resetCandidate, searchLevels, searchThresholds } from "./splitting";

/** The location of each feature in a stored histogram and in a leaf's histogram. */
@unmanaged
export class FeatureTable {
  /** The stored cell of its first code, or −1 if the feature is not sampled for this tree. */
  sourceCells!: Span<i32>;
  /** A code's rows are in `repeatCount` runs of `radix` stored cells, `period` apart. */
  radixes!: Span<i32>;
  periods!: Span<i32>;
  repeatCounts!: Span<i32>;
  binCounts!: Span<i32>;
  /** The bin without a code. Its cell is the leaf total minus the other bins. */
  defaultBins!: Span<i32>;
  /** The cell of its first code in a leaf's histogram. One more entry ends the last feature. */
  offsets!: Span<i32>;
  /** 1 for increasing, −1 for decreasing, 0 for unconstrained, or `CATEGORICAL_MARKER`. */
  directions!: Span<i32>;
}

const CATEGORICAL_MARKER = 2;

/** One of the two leaves of a search. */
@unmanaged
export class LeafSearch {
  /** The leaf's total, and then each feature's codes. */
  histogram!: Span<v128>;
  lowerBound!: f64;
  upperBound!: f64;
  /** For each task, the address of its `FeatureSearch`. */
  searchAddresses!: Span<u32>;
}

/** A search of the leaf whose histogram was just built, and of its sibling, which holds the parent's until then. */
@unmanaged
export class SearchJob {
  histogramJob!: HistogramJob;
  features!: FeatureTable;
  /** The first feature of each task, and the end of the last. */
  taskStarts!: Span<i32>;
  builtLeaf!: LeafSearch;
  sibling!: LeafSearch;
  hasSibling!: bool;
}

/** Sets the totals, which every task reads. */
export function beginSearch(job: SearchJob): void {
  const total = getMergedHistogram(job.histogramJob)[0];
  job.builtLeaf.histogram[0] = total;
  if (job.hasSibling) job.sibling.histogram[0] = i64x2.sub(job.sibling.histogram[0], total);
}

/** Sums the stored cells by code, for a feature that is one of several digits of its column. */
function marginalizeDigit(
  source: Span<v128>,
  radix: i32,
  period: i32,
  repeatCount: i32,
  codeCells: Span<v128>,
  codeCount: i32,
): void {
  for (let code = 0; code < codeCount; code++) {
    let sum = i64x2.splat(0);
    for (let run = code * radix; run < repeatCount * period; run += period) {
      for (let cell = run; cell < run + radix; cell++) sum = i64x2.add(sum, source[cell]);
    }
    codeCells[code] = sum;
  }
}

function resetSearch(leafSearch: LeafSearch, task: i32): FeatureSearch {
  const search = changetype<FeatureSearch>(leafSearch.searchAddresses[task]);
  resetCandidate(
    search.bestSplit,
    leafSearch.histogram[0],
    leafSearch.lowerBound,
    leafSearch.upperBound,
    search.constraints,
  );
  return search;
}

/** Expands a feature's code cells to bin cells, with `defaultCell` at `defaultBin`. */
function toBins(
  codeCells: Span<v128>,
  codeCount: i32,
  defaultCell: v128,
  binCount: i32,
  defaultBin: i32,
  cells: Span<v128>,
): Span<v128> {
  cells[binCount - 1] = i64x2.splat(0);
  for (let code = 0; code < codeCount; code++) cells[code + ((code >= defaultBin) as i32)] = codeCells[code];
  cells[defaultBin] = defaultCell;
  return cells;
}

/** Searches a feature whose codes sum to `sum`. */
function searchBins(
  codeCells: Span<v128>,
  codeCount: i32,
  sum: v128,
  total: v128,
  table: FeatureTable,
  feature: i32,
  search: FeatureSearch,
): void {
  const binCount = table.binCounts[feature];
  const defaultBin = table.defaultBins[feature];
  const direction = table.directions[feature];
  const defaultCell = i64x2.sub(total, sum);
  // For a numeric feature without missing values, the codes are already the bins.
  const areCodesBins = direction !== CATEGORICAL_MARKER && defaultBin === binCount - 1 && !v128.any_true(defaultCell);
  const cells = areCodesBins
    ? codeCells
    : toBins(codeCells, codeCount, defaultCell, binCount, defaultBin, search.cells);
  const isBest =
    direction === CATEGORICAL_MARKER
      ? searchLevels(cells, binCount, total, search)
      : searchThresholds(cells, binCount, areCodesBins ? defaultCell : cells[binCount - 1], total, direction, search);
  if (isBest) search.bestSplit.feature = feature;
}

/** There can be thousands of one-hot features, and nearly all can be pruned from their single cell. */
// @inline
function shouldSearchFeature(codeCount: i32, sum: v128, total: v128, search: FeatureSearch): bool {
  const constraints = search.constraints;
  if (constraints.scales.getRowCount(sum) < constraints.minLeafRows) return false;
  return codeCount > 1
    ? constraints.scales.getRowCount(total) >> 1 >= constraints.minLeafRows
    : canImproveBySingleCell(sum, total, search);
}

/** Searches one task's features for both leaves. The first feature wins ties. */
export function searchFeatures(job: SearchJob, task: i32, _thread: i32): void {
  const table = job.features;
  const storedHistogram = getMergedHistogram(job.histogramJob);
  const builtLeaf = job.builtLeaf;
  const sibling = job.sibling;
  const builtSearch = resetSearch(builtLeaf, task);
  const siblingSearch = job.hasSibling ? resetSearch(sibling, task) : builtSearch;
  const end = job.taskStarts[task + 1];
  const builtTotal = builtLeaf.histogram[0];
  const siblingTotal = job.hasSibling ? sibling.histogram[0] : builtTotal;
  for (let feature = job.taskStarts[task]; feature < end; feature++) {
    if (table.sourceCells[feature] < 0) continue;
    const source = storedHistogram.subarray(table.sourceCells[feature]);
    const radix = table.radixes[feature];
    const repeatCount = table.repeatCounts[feature];
    const offset = table.offsets[feature];
    const codeCount = table.offsets[feature + 1] - offset;
    const codeCells = builtLeaf.histogram.subarray(offset);
    const isOnlyDigit = radix * repeatCount === 1;
    if (!isOnlyDigit) marginalizeDigit(source, radix, table.periods[feature], repeatCount, codeCells, codeCount);
    const cells = isOnlyDigit ? source : codeCells;
    // Without a sibling, the subtraction goes to scratch.
    const siblingCells = job.hasSibling ? sibling.histogram.subarray(offset) : builtSearch.prefixSums;
    let sum = i64x2.splat(0);
    let siblingSum = sum;
    for (let code = 0; code < codeCount; code++) {
      const cell = cells[code];
      const siblingCell = i64x2.sub(siblingCells[code], cell);
      codeCells[code] = cell;
      siblingCells[code] = siblingCell;
      sum = i64x2.add(sum, cell);
      siblingSum = i64x2.add(siblingSum, siblingCell);
    }
    if (shouldSearchFeature(codeCount, sum, builtTotal, builtSearch))
      searchBins(codeCells, codeCount, sum, builtTotal, table, feature, builtSearch);
    if (job.hasSibling && shouldSearchFeature(codeCount, siblingSum, siblingTotal, siblingSearch))
      searchBins(siblingCells, codeCount, siblingSum, siblingTotal, table, feature, siblingSearch);
  }
}

/** The score of the best split that a search found, or −Infinity if it found none. */
export function getBestScore(search: FeatureSearch): f64 {
  return search.bestSplit.feature < 0 ? -Infinity : search.bestSplit.bestScore;
}
