import { ShrinkfitError } from "../../core/errors.ts";
import { createIndexRange } from "../../core/random.ts";
import { transposeDense } from "../../linalg/dense/products.ts";
import type { Matrix } from "../../linalg/matrix.ts";
import { getColumns } from "../../linalg/panels.ts";
import { type Reduction, reduceColumns } from "../../linalg/qr/reduce.ts";
import { estimateColumnError, regressLastColumn } from "../../linalg/qr/solve.ts";
import { openWorkspace } from "../../runtime/workspace.ts";
import { kernel, SubsetSearch } from "./kernel.generated.ts";

/** Up to this column count, pruning nearly always reduces the search to seconds. */
const MAX_COLUMNS = 50;
/** Up to this column count, a search is allowed if it fits the budget without any pruning. */
const MAX_COLUMNS_FOR_SMALL_SUBSETS = 200;
/** In multiply-adds: some tens of seconds. */
const OPERATION_BUDGET = 4e10;

function createTooLargeError(reason: string): ShrinkfitError {
  return new ShrinkfitError(
    "TOO_LARGE",
    `bestSubsets: ${reason}. Pass { method: "forward" } or { method: "backward" }, or a smaller maxSize.`,
  );
}

/** Throws if the search would be too large. With no more rows than columns, every bound is 0 and nothing is pruned. */
export function assertSearchFeasible(rowCount: number, columnCount: number, maxSize = columnCount): void {
  if (columnCount <= MAX_COLUMNS && rowCount > columnCount + 1) return;
  let operationCount = columnCount * columnCount;
  for (let size = 1; size < Math.min(maxSize, rowCount, columnCount / 2); size++)
    operationCount *= (columnCount - size + 1) / size;
  if (columnCount <= MAX_COLUMNS_FOR_SMALL_SUBSETS && operationCount <= OPERATION_BUDGET) return;
  throw createTooLargeError(
    `an exhaustive search of ${columnCount} columns on ${rowCount} rows is too large: it requires at most ${MAX_COLUMNS} columns, and more rows than columns`,
  );
}

/**
 * The square triangular factor of the root node. If any column is aliased, each gets a ridge term just above its
 * rounding error, which keeps the factor nonsingular: all columns remain candidates, and none fits rounding noise.
 */
function computeRootFactor(reduction: Reduction): Matrix {
  const { factor } = reduction;
  const targetIndex = factor.columns - 1;
  const isFullRank = regressLastColumn(reduction).pivotColumns.length === targetIndex;
  const augmentedColumns = getColumns(factor).map((values, column) => {
    const augmentedColumn = new Float64Array(factor.rows + factor.columns);
    augmentedColumn.set(values);
    if (!isFullRank && column < targetIndex)
      augmentedColumn[factor.rows + column] = 10 * estimateColumnError(reduction, column);
    return augmentedColumn;
  });
  return reduceColumns(augmentedColumns, { isCentered: false, threads: 1 }).factor;
}

/** For each reduction, the minimum-RSS subset of each size from 1 to `maxSize`. */
export function searchExhaustively(reductions: readonly Reduction[], maxSize: number, threads?: number): number[][][] {
  const columnCount = reductions[0].factor.columns - 1;
  const rootFactors = reductions.map(computeRootFactor);
  const operationCount = (reductions.length - 1) * 1000 * 2 ** (columnCount / 2.5);
  using workspace = openWorkspace({ threads, operationCount });
  const subsets = reductions.map(() => workspace.allocateInt32((maxSize + 1) * columnCount));
  const searches = rootFactors.map((rootFactor, index) => {
    const arrays = {
      factors: workspace.allocateFloat64(((columnCount + 1) * (columnCount + 3) * (columnCount + 4)) / 2),
      permutations: workspace.allocateInt32(columnCount * (columnCount + 1)),
      scratch: workspace.allocateFloat64(columnCount + 1),
      bestRss: workspace.allocateFloat64(maxSize + 1).fill(Infinity),
    };
    arrays.factors.set(transposeDense(rootFactor).data);
    arrays.permutations.set(createIndexRange(columnCount));
    return workspace.createStruct(SubsetSearch, {
      ...arrays,
      columnCount,
      maxSize,
      bestSubsets: subsets[index],
      budget: OPERATION_BUDGET,
    });
  });
  for (let index = 1; index < searches.length; index++) searches[index - 1].set({ next: searches[index] });
  workspace.runParallel(workspace.loadKernel(kernel).runSearchTask, searches[0], searches.length);
  if (searches.some((search) => search.get("budget") < 0)) {
    throw createTooLargeError(
      `the exhaustive search exceeded its budget of ${OPERATION_BUDGET} operations, because too many subsets have nearly equal RSS`,
    );
  }
  return subsets.map((subsetBuffer) =>
    Array.from({ length: maxSize }, (_, index) =>
      Array.from(subsetBuffer.subarray((index + 1) * columnCount).subarray(0, index + 1)),
    ),
  );
}
