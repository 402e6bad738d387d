// Per-fold column means and centered cross-products, in one streaming pass.
import type { Struct } from "../runtime/kernel-types.ts";
import { openWorkspace, type Workspace } from "../runtime/workspace.ts";
import { CrossProductBatch, kernel } from "./gram/kernel.generated.ts";
import type { CrossProducts } from "./merge-cross-products.ts";
import type { ColumnReader } from "./panels.ts";

export { type CrossProducts, mergeCrossProducts } from "./merge-cross-products.ts";

/** Options of {@link computeCrossProducts}. */
export interface CrossProductOptions {
  /** Row weights, all positive. */
  readonly weights?: Float64Array;
  /** Each row's fold, numbered from 0. Default: one fold. */
  readonly folds?: { readonly count: number; readonly ids: Int32Array };
  readonly threads?: number;
}

const STRIP_COLUMNS = 8;

/** A batch is large enough to give each fold a full panel, but a small fraction of the input. */
function chooseBatchRowCount(rowCount: number, columnCount: number, foldCount: number): number {
  const preferredRowCount = Math.max(2 ** 16 / columnCount, 512, 256 * foldCount);
  return Math.min(rowCount, Math.ceil(Math.min(preferredRowCount, Math.max(512, rowCount / 16))));
}

function allocateBatch(workspace: Workspace, columnCount: number, batchRowCount: number, foldCount: number) {
  const paddedColumnCount = 4 * Math.ceil(columnCount / 4);
  const segmentCount = Math.min(foldCount, batchRowCount);
  // An odd number of cache lines, so that adjacent columns map to different cache sets.
  const stride = 8 * (Math.ceil((batchRowCount + 2 * segmentCount) / 8) | 1);
  return {
    columnCount,
    paddedColumnCount,
    stride,
    products: workspace.allocateFloat64(foldCount * paddedColumnCount * paddedColumnCount),
    rawValues: workspace.allocateFloat64(stride * columnCount),
    centeredValues: workspace.allocateFloat64(stride * paddedColumnCount),
    segmentFolds: workspace.allocateInt32(segmentCount),
    segmentStarts: workspace.allocateInt32(segmentCount),
    segmentRowCounts: workspace.allocateInt32(segmentCount),
    segmentWeights: workspace.allocateFloat64(segmentCount),
    previousFoldWeights: workspace.allocateFloat64(segmentCount),
    sourceRows: workspace.allocateInt32(stride),
    weights: workspace.allocateFloat64(stride),
    sqrtWeights: workspace.allocateFloat64(stride),
    origins: workspace.allocateFloat64(foldCount * paddedColumnCount),
    means: workspace.allocateFloat64(foldCount * paddedColumnCount),
  };
}

type BatchArrays = ReturnType<typeof allocateBatch>;

interface FoldTotals {
  readonly rowCounts: Int32Array;
  readonly weights: Float64Array;
}

/** Partitions rows [start, end) into one segment per fold, and adds them to `totals`. */
function planSegments(
  batch: Struct<CrossProductBatch>,
  arrays: BatchArrays,
  totals: FoldTotals,
  { weights, folds }: CrossProductOptions,
  [start, end]: readonly [number, number],
): void {
  const foldIds = folds?.ids;
  const foldRowCounts = new Int32Array(totals.rowCounts.length);
  for (let row = start; row < end; row++) foldRowCounts[foldIds ? foldIds[row] : 0]++;
  const nextPositions = new Int32Array(foldRowCounts.length);
  let segmentCount = 0;
  for (let fold = 0, position = 0; fold < foldRowCounts.length; fold++) {
    if (foldRowCounts[fold] === 0) continue;
    arrays.segmentFolds[segmentCount] = fold;
    arrays.segmentRowCounts[segmentCount] = foldRowCounts[fold];
    arrays.segmentStarts[segmentCount++] = nextPositions[fold] = position;
    position += (foldRowCounts[fold] + 2) & ~1;
  }
  const weightSums = new Float64Array(foldRowCounts.length);
  for (let row = start; row < end; row++) {
    const fold = foldIds ? foldIds[row] : 0;
    const weight = weights ? weights[row] : 1;
    const position = nextPositions[fold]++;
    arrays.sourceRows[position] = row - start;
    arrays.weights[position] = weight;
    arrays.sqrtWeights[position] = Math.sqrt(weight);
    weightSums[fold] += weight;
  }
  for (let segment = 0; segment < segmentCount; segment++) {
    const fold = arrays.segmentFolds[segment];
    arrays.sourceRows[nextPositions[fold]] = arrays.sourceRows[nextPositions[fold] - 1];
    arrays.weights[nextPositions[fold]] = 0;
    arrays.segmentWeights[segment] = weightSums[fold];
    arrays.previousFoldWeights[segment] = totals.weights[fold];
    totals.weights[fold] += weightSums[fold];
    totals.rowCounts[fold] += foldRowCounts[fold];
  }
  batch.set({ segmentCount });
}

function extractFoldCrossProducts(arrays: BatchArrays, totals: FoldTotals, fold: number): CrossProducts {
  const { columnCount, paddedColumnCount, origins, means: relativeMeans } = arrays;
  const lowerTriangle = arrays.products.subarray(fold * paddedColumnCount * paddedColumnCount);
  const products = new Float64Array(columnCount * columnCount);
  for (let row = 0; row < columnCount; row++) {
    for (let column = 0; column <= row; column++) {
      products[row * columnCount + column] = products[column * columnCount + row] =
        lowerTriangle[row * paddedColumnCount + column];
    }
  }
  const means = new Float64Array(columnCount).map(
    (_, column) => origins[fold * paddedColumnCount + column] + relativeMeans[fold * paddedColumnCount + column],
  );
  return { rowCount: totals.rowCounts[fold], weight: totals.weights[fold], means, products };
}

/**
 * Per-fold cross-products of equal-length columns. A constant column gives exact zeros, and a missing or infinite
 * value makes its column's mean NaN or infinite. Extra memory is the result plus two row batches.
 */
export function computeCrossProducts(
  columns: readonly ColumnReader[],
  options: CrossProductOptions = {},
): CrossProducts[] {
  const rowCount = columns[0].length;
  const foldCount = options.folds?.count ?? 1;
  const batchRowCount = chooseBatchRowCount(rowCount, columns.length, foldCount);
  const work = rowCount * columns.length * (columns.length / 4 + 4);
  using workspace = openWorkspace({ threads: options.threads, operationCount: work });
  const { centerColumns, multiplyStrip } = workspace.loadKernel(kernel);
  const arrays = allocateBatch(workspace, columns.length, batchRowCount, foldCount);
  const batch = workspace.createStruct(CrossProductBatch, arrays);
  const stripCount = Math.ceil(arrays.paddedColumnCount / STRIP_COLUMNS);
  const totals = { rowCounts: new Int32Array(foldCount), weights: new Float64Array(foldCount) };

  function loadBatch(start: number): void {
    for (let column = 0; column < columns.length; column++) {
      arrays.rawValues.set(columns[column].subarray(start, start + batchRowCount), column * arrays.stride);
    }
  }

  loadBatch(0);
  for (let start = 0; start < rowCount; start += batchRowCount) {
    planSegments(batch, arrays, totals, options, [start, Math.min(rowCount, start + batchRowCount)]);
    workspace.runParallel(centerColumns, batch, stripCount);
    workspace.runParallel(multiplyStrip, batch, stripCount, () => loadBatch(start + batchRowCount));
  }
  return Array.from({ length: foldCount }, (_, fold) => extractFoldCrossProducts(arrays, totals, fold));
}
