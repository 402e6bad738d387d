// XᵀWX of one row block. A level's row of it holds per-level sums of the numeric columns and weighted contingency
// tables with the earlier categorical columns, so a data row costs the square of its nonzero count.
import { addPackedProducts } from "../../linalg/gram/kernel/block";
import { Span } from "../../runtime/kernel/span";
import { multiplyAdd } from "../../runtime/kernel/vectors";
import { getDenseValues, getEntryRanges, getLevelSlots, getPackedOffset, RowBlocks } from "./row-blocks";

/** This many weighted columns of a block stay in the L1 cache while the earlier columns stream past. */
const STRIP_WIDTH: i32 = 8;

/** Partial Gram matrices, each summed over one partition of the rows, so that no sum depends on the thread count. */
@unmanaged
export class GramAccumulator {
  design!: RowBlocks;
  /**
   * The start of each slot's row in a packed lower triangle. A dense row extends to the end of its group of 4 slots.
   * A level's row ends before its own categorical column, whose diagonal block equals the products with the intercept.
   */
  rowOffsets!: Span<i32>;
  /** The length of one packed triangle. Even. */
  cellCount!: i32;
  partitionCount!: i32;
  /** The number of tasks that share one partial matrix. Each computes different strips of its dense rows. */
  stripTaskCount!: i32;
  /** Folds × partitions × `cellCount`. */
  partials!: Span<f64>;
  /** Folds × `cellCount`. */
  totals!: Span<f64>;
  /** `scratchLength` for each thread: room for a block's weighted dense values, or for one strip if all slots are dense. */
  scratch!: Span<f64>;
  scratchLength!: i32;
}

/** Multiplies one group of 4 packed columns by the row weights. */
function weightGroup(target: Span<f64>, source: Span<f64>, weights: Span<f64>, rowCount: i32): void {
  for (let row = 0; row < rowCount; row += 2) {
    const weightPair = weights.getVector(row);
    const from = source.subarray(4 * row).address;
    const to = target.subarray(4 * row).address;
    v128.store(to, f64x2.mul(v128.load(from), weightPair));
    v128.store(to, f64x2.mul(v128.load(from, 16), weightPair), 16);
    v128.store(to, f64x2.mul(v128.load(from, 32), weightPair), 32);
    v128.store(to, f64x2.mul(v128.load(from, 48), weightPair), 48);
  }
}

function addDenseStrip(
  accumulator: GramAccumulator,
  values: Span<f64>,
  weights: Span<f64>,
  rowCount: i32,
  start: i32,
  weighted: Span<f64>,
  gram: Span<f64>,
): void {
  const design = accumulator.design;
  const end = min(design.denseSlotCount, start + STRIP_WIDTH);
  for (let left = start; left < end; left += 4) {
    const target = weighted.subarray(getPackedOffset(design, left - start));
    weightGroup(target, values.subarray(getPackedOffset(design, left)), weights, rowCount);
  }
  for (let right = 0; right < end; right += 2) {
    const rightColumns = values.subarray(getPackedOffset(design, right));
    for (let left = max(start, right & ~3); left < end; left += 4) {
      const leftColumns = weighted.subarray(getPackedOffset(design, left - start));
      addPackedProducts(
        leftColumns,
        rightColumns,
        rowCount,
        gram.subarray(accumulator.rowOffsets[left] + right),
        left + 4,
      );
    }
  }
}

/** Writes the weighted dense values row-major. The first value of a row, the intercept's, is then its weight. */
function transposeWeighted(
  design: RowBlocks,
  values: Span<f64>,
  weights: Span<f64>,
  rowCount: i32,
  target: Span<f64>,
): void {
  const width = design.denseSlotCount;
  for (let slot = 0; slot < width; slot += 2) {
    const source = values.subarray(getPackedOffset(design, slot));
    for (let row = 0; row < rowCount; row += 2) {
      const weightPair = weights.getVector(row);
      const first = f64x2.mul(source.getVector(4 * row), weightPair);
      const second = f64x2.mul(source.getVector(4 * row + 2), weightPair);
      target.setVector(row * width + slot, v128.shuffle<f64>(first, second, 0, 2));
      target.setVector((row + 1) * width + slot, v128.shuffle<f64>(first, second, 1, 3));
    }
  }
}

function addSparseRows(
  accumulator: GramAccumulator,
  blockIndex: i32,
  weightedRows: Span<f64>,
  rowCount: i32,
  gram: Span<f64>,
): void {
  const design = accumulator.design;
  const width = design.denseSlotCount;
  const rowOffsets = accumulator.rowOffsets;
  const ranges = getEntryRanges(design, blockIndex);
  const levelSlots = getLevelSlots(design, blockIndex);
  const categoricalCount = design.categoricalCount;
  const slots = design.entrySlots;
  const values = design.entryValues;
  for (let row = 0; row < rowCount; row++) {
    const weightedRow = weightedRows.subarray(row * width);
    const start = ranges[2 * row];
    for (let left = start, end = ranges[2 * row + 1]; left < end; left++) {
      const target = gram.subarray(rowOffsets[slots[left]]);
      const value = f64x2.splat(values[left]);
      for (let slot = 0; slot < width; slot += 2) {
        target.setVector(slot, multiplyAdd(target.getVector(slot), value, weightedRow.getVector(slot)));
      }
      const weightedValue = weightedRow[0] * values[left];
      for (let right = start; right <= left; right++) target[slots[right]] += weightedValue * values[right];
      for (let categorical = 0; categorical < categoricalCount; categorical++) {
        gram[rowOffsets[levelSlots[row * categoricalCount + categorical]] + slots[left]] += weightedValue;
      }
    }
  }
}

function addLevelRows(
  accumulator: GramAccumulator,
  blockIndex: i32,
  categorical: i32,
  weightedRows: Span<f64>,
  rowCount: i32,
  gram: Span<f64>,
): void {
  const width = accumulator.design.denseSlotCount;
  const categoricalCount = accumulator.design.categoricalCount;
  const rowOffsets = accumulator.rowOffsets;
  let slots = getLevelSlots(accumulator.design, blockIndex);
  let weightedRow = weightedRows;
  for (let row = 0; row < rowCount; row++) {
    const target = gram.subarray(rowOffsets[slots[categorical]]);
    for (let slot = 0; slot < width; slot += 4) {
      const from = weightedRow.subarray(slot).address;
      const to = target.subarray(slot).address;
      v128.store(to, f64x2.add(v128.load(to), v128.load(from)));
      v128.store(to, f64x2.add(v128.load(to, 16), v128.load(from, 16)), 16);
    }
    const weight = weightedRow[0];
    for (let earlier = 0; earlier < categorical; earlier++) {
      const cell = target.subarray(slots[earlier]);
      cell[0] += weight;
    }
    slots = slots.subarray(categoricalCount);
    weightedRow = weightedRow.subarray(width);
  }
}

/**
 * Adds XᵀWX of the first `rowCount` rows of a block to a partial matrix. `rowCount` is even, and `weights` may have
 * any sign. `taskIndex` is the partial matrix's index × `stripTaskCount` + the strip task's index.
 */
export function addBlockGram(
  accumulator: GramAccumulator,
  blockIndex: i32,
  weights: Span<f64>,
  rowCount: i32,
  taskIndex: i32,
  threadIndex: i32,
): void {
  const design = accumulator.design;
  const gram = accumulator.partials.subarray((taskIndex / accumulator.stripTaskCount) * accumulator.cellCount);
  const stripTask = taskIndex % accumulator.stripTaskCount;
  const scratch = accumulator.scratch.subarray(threadIndex * accumulator.scratchLength);
  const values = getDenseValues(design, blockIndex);
  const step = accumulator.stripTaskCount * STRIP_WIDTH;
  for (let start = stripTask * STRIP_WIDTH; start < design.denseSlotCount; start += step) {
    addDenseStrip(accumulator, values, weights, rowCount, start, scratch, gram);
  }
  if (stripTask > 0 || design.slotCount === design.denseSlotCount) return;
  transposeWeighted(design, values, weights, rowCount, scratch);
  if (design.hasSparseEntries) addSparseRows(accumulator, blockIndex, scratch, rowCount, gram);
  for (let categorical = 0; categorical < design.categoricalCount; categorical++) {
    addLevelRows(accumulator, blockIndex, categorical, scratch, rowCount, gram);
  }
}
