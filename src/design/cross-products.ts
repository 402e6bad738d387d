// Per-fold means and centered cross-products of a design matrix, in one streaming pass that expands no indicator.
import { createIndexRange } from "../core/random.ts";
import { type CrossProductOptions, computeCrossProducts } from "../linalg/cross-products.ts";
import { addOuterProduct, type CrossProducts } from "../linalg/merge-cross-products.ts";
import { openWorkspace, type Workspace } from "../runtime/workspace.ts";
import { takeFloat64 } from "../table/column.ts";
import { computeCenter, sampleCenteringRows } from "./centering.ts";
import type { DesignMatrix } from "./design-matrix.ts";
import { estimateGramCostPerRow, GramSums } from "./gram-sums.ts";
import { kernel, PanelGramJob } from "./kernel.generated.ts";
import { RowLoader } from "./row-loader.ts";
import { type CategoricalSlots, createSlotLayout, type SlotLayout } from "./slot-layout.ts";

/** A panel of this many values stays in the last-level cache. */
const PANEL_VALUE_COUNT = 2 ** 19;
const MIN_ROWS_PER_PANEL = 2048;
/** A smaller ratio of variance to mean square is rounding error. */
const MIN_RELATIVE_VARIANCE = 1e-13;

/** Counting sort: writes the indices of `foldIds` to `rows` in fold order, and each fold's start to `foldStarts`. */
export function sortRowsByFold(foldIds: Int32Array, rows: Int32Array, foldStarts: Int32Array): void {
  foldStarts.fill(0);
  for (let row = 0; row < foldIds.length; row++) foldStarts[foldIds[row] + 1]++;
  for (let fold = 1; fold < foldStarts.length; fold++) foldStarts[fold] += foldStarts[fold - 1];
  const writeOffsets = foldStarts.slice();
  for (let row = 0; row < foldIds.length; row++) rows[writeOffsets[foldIds[row]]++] = row;
}

/** Each fold's row count and dense column centers. A column that is constant within a fold becomes exactly 0 there. */
function describeFolds({ rowCount, denseColumns }: SlotLayout, { weights, folds }: CrossProductOptions) {
  const computeCenters = (sampleRows: Int32Array) => denseColumns.map((values) => computeCenter(values, sampleRows));
  if (!folds) return [{ rowCount, centers: computeCenters(sampleCenteringRows(rowCount, weights)) }];
  const [rowsByFold, foldStarts] = [new Int32Array(rowCount), new Int32Array(folds.count + 1)];
  sortRowsByFold(folds.ids, rowsByFold, foldStarts);
  return Array.from({ length: folds.count }, (_, fold) => {
    const rows = rowsByFold.subarray(foldStarts[fold], foldStarts[fold + 1]);
    const sampleIndices = sampleCenteringRows(rows.length, weights && takeFloat64(weights, rows));
    return { rowCount: rows.length, centers: computeCenters(sampleIndices.map((index) => rows[index])) };
  });
}

function sumFoldGrams(
  workspace: Workspace,
  layout: SlotLayout,
  centers: readonly number[],
  { weights, folds }: CrossProductOptions,
): GramSums {
  const { rowCount, denseSlotCount, categoricals } = layout;
  const foldCount = folds?.count ?? 1;
  const cachedRowCount = Math.ceil(PANEL_VALUE_COUNT / (denseSlotCount + categoricals.length));
  const rowsPerPanel = Math.min(rowCount, Math.max(MIN_ROWS_PER_PANEL, cachedRowCount));
  const loader = new RowLoader(workspace, layout);
  const sums = new GramSums(workspace, layout, loader.allocateBlocks(workspace.threadCount), rowsPerPanel, foldCount);
  const rowsByFold = workspace.allocateInt32(createIndexRange(rowsPerPanel));
  const foldStarts = workspace.allocateInt32(foldCount + 1);
  const job = workspace.createStruct(PanelGramJob, {
    accumulator: sums.struct,
    weights: workspace.allocateFloat64(weights ? 0 : rowsPerPanel).fill(1),
    rowsByFold,
    foldStarts,
    centers: workspace.allocateFloat64(centers),
    blockRowIndices: workspace.allocateInt32(workspace.threadCount * loader.rowsPerBlock),
    blockWeights: workspace.allocateFloat64(workspace.threadCount * loader.rowsPerBlock),
  });
  let reducedRowCount = 0;
  for (const panel of loader.iteratePanels(rowsPerPanel, weights)) {
    const endRow = panel.startRow + panel.rowCount;
    if (folds) sortRowsByFold(folds.ids.subarray(panel.startRow, endRow), rowsByFold, foldStarts);
    else foldStarts[1] = panel.rowCount;
    job.set({ panel: panel.struct, ...(weights && { weights: panel.weights }) });
    workspace.runParallel(workspace.loadKernel(kernel).accumulatePanelGram, job, sums.taskCount, panel.loadNext);
    if (endRow < rowCount && endRow - reducedRowCount < sums.rowsPerReduction) continue;
    sums.reducePartials();
    reducedRowCount = endRow;
  }
  return sums;
}

/**
 * Centering cancels in the products of a level that has most of the weight. Its indicator is 1 minus the other
 * levels' indicators, so its mean and centered products are recomputed from theirs. A constant gets exact zeros.
 */
function recomputeMajorityLevel(
  products: Float64Array,
  means: Float64Array,
  { referenceSlot, columnCount }: CategoricalSlots,
): void {
  const size = means.length;
  const levelSlots = createIndexRange(columnCount + 1).map((level) => referenceSlot + level);
  const majoritySlot = levelSlots.find((slot) => means[slot] > 0.5);
  if (majoritySlot === undefined) return;
  const otherSlots = levelSlots.filter((slot) => slot !== majoritySlot);
  const majorityRow = products.subarray(majoritySlot * size, (majoritySlot + 1) * size).fill(0);
  for (const slot of otherSlots)
    for (let column = 0; column < size; column++) majorityRow[column] -= products[slot * size + column];
  majorityRow[majoritySlot] = otherSlots.reduce((sum, slot) => sum - majorityRow[slot], 0);
  for (let row = 0; row < size; row++) products[row * size + majoritySlot] = majorityRow[row];
  means[majoritySlot] = 1 - otherSlots.reduce((sum, slot) => sum + means[slot], 0);
}

/** Converts a Gram matrix over all slots, which it overwrites, to the design columns' means and centered products. */
function centerGram(gram: Float64Array, layout: SlotLayout, centers: readonly number[]) {
  const { slotCount, denseSlotCount, sparseColumns, categoricals } = layout;
  const weight = gram[0];
  const slotMeans = gram.slice(0, slotCount).map((sum) => weight && sum / weight);
  const sumsOfSquares = slotMeans.map((_, slot) => gram[slot * (slotCount + 1)]);
  addOuterProduct(gram, -weight, slotMeans);
  // Sparse columns are not centered, so one that is constant within a fold leaves rounding error instead of 0.
  for (let slot = denseSlotCount; slot < denseSlotCount + sparseColumns.length; slot++) {
    if (!(gram[slot * (slotCount + 1)] < MIN_RELATIVE_VARIANCE * sumsOfSquares[slot])) continue;
    for (let other = 0; other < slotCount; other++) gram[slot * slotCount + other] = gram[other * slotCount + slot] = 0;
  }
  for (const categorical of categoricals) recomputeMajorityLevel(gram, slotMeans, categorical);
  const slots = layout.slots.subarray(1);
  const products = new Float64Array(slots.length ** 2);
  for (let row = 0, cell = 0; row < slots.length; row++)
    for (let column = 0; column < slots.length; column++)
      products[cell++] = gram[slots[row] * slotCount + slots[column]];
  const means = Float64Array.from(slots, (slot) => weight && slotMeans[slot] + (centers[slot - 1] ?? 0));
  return { weight, means, products };
}

/**
 * The cross-products of each fold of `design`. A constant column gives exact zeros, and a missing or infinite number
 * makes its column's mean NaN or infinite. Level codes must be checked first: a missing one counts as no level.
 */
export function computeDesignCrossProducts(design: DesignMatrix, options: CrossProductOptions = {}): CrossProducts[] {
  if (design.isDense) return computeCrossProducts(design.createColumnReaders(), options);
  const layout = createSlotLayout(design, options.weights);
  const folds = describeFolds(layout, options);
  const operationCount = design.rowCount * estimateGramCostPerRow(layout);
  using workspace = openWorkspace({ threads: options.threads, operationCount });
  const foldCenters = folds.flatMap(({ centers }) => centers);
  const sums = sumFoldGrams(workspace, layout, foldCenters, options);
  const allSlots = createIndexRange(layout.slotCount);
  return folds.map(({ rowCount, centers }, fold) => ({
    rowCount,
    ...centerGram(sums.takeTotal(allSlots, fold), layout, centers),
  }));
}
