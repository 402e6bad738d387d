// Matrix-vector products with one row block. Coefficient and gradient vectors are indexed by slot.
import { Span } from "../../runtime/kernel/span";
import { multiplyAdd, sumLanes } from "../../runtime/kernel/vectors";
import { getDenseValues, getEntryRanges, getLevelSlots, getPackedOffset, RowBlocks } from "./row-blocks";

function addDenseProduct(design: RowBlocks, blockIndex: i32, coefficients: Span<f64>, scores: Span<f64>): void {
  const rowCount = design.rowsPerBlock;
  for (let slot = 0; slot < design.denseSlotCount; slot += 4) {
    const group = getDenseValues(design, blockIndex).subarray(getPackedOffset(design, slot));
    const coefficient0 = f64x2.splat(coefficients[slot]);
    const coefficient1 = f64x2.splat(coefficients[slot + 1]);
    const coefficient2 = f64x2.splat(coefficients[slot + 2]);
    const coefficient3 = f64x2.splat(coefficients[slot + 3]);
    for (let row = 0; row < rowCount; row += 2) {
      const address = group.subarray(4 * row).address;
      let sum = multiplyAdd(scores.getVector(row), coefficient0, v128.load(address));
      sum = multiplyAdd(sum, coefficient1, v128.load(address, 16));
      sum = multiplyAdd(sum, coefficient2, v128.load(address, 32));
      scores.setVector(row, multiplyAdd(sum, coefficient3, v128.load(address, 48)));
    }
  }
}

function addCategoricalProduct(design: RowBlocks, blockIndex: i32, coefficients: Span<f64>, scores: Span<f64>): void {
  const rowCount = design.rowsPerBlock;
  const categoricalCount = design.categoricalCount;
  for (let categorical = 0; categorical < categoricalCount; categorical++) {
    let slots = getLevelSlots(design, blockIndex).subarray(categorical);
    for (let row = 0; row < rowCount; row += 2) {
      const first = v128.load64_zero(coefficients.subarray(slots[0]).address);
      const pair = v128.load64_lane(coefficients.subarray(slots[categoricalCount]).address, first, 1);
      scores.setVector(row, f64x2.add(scores.getVector(row), pair));
      slots = slots.subarray(2 * categoricalCount);
    }
  }
}

function addSparseProduct(design: RowBlocks, blockIndex: i32, coefficients: Span<f64>, scores: Span<f64>): void {
  const ranges = getEntryRanges(design, blockIndex);
  const slots = design.entrySlots;
  const values = design.entryValues;
  for (let row = 0, rowCount = design.rowsPerBlock; row < rowCount; row++) {
    let sum = scores[row];
    for (let entry = ranges[2 * row], end = ranges[2 * row + 1]; entry < end; entry++) {
      sum += values[entry] * coefficients[slots[entry]];
    }
    scores[row] = sum;
  }
}

/** `scores += X · coefficients`, where X is one row block. */
export function addProduct(design: RowBlocks, blockIndex: i32, coefficients: Span<f64>, scores: Span<f64>): void {
  addDenseProduct(design, blockIndex, coefficients, scores);
  addCategoricalProduct(design, blockIndex, coefficients, scores);
  if (design.hasSparseEntries) addSparseProduct(design, blockIndex, coefficients, scores);
}

function addDenseTransposed(design: RowBlocks, blockIndex: i32, residuals: Span<f64>, sums: Span<f64>): void {
  const rowCount = design.rowsPerBlock;
  for (let slot = 0; slot < design.denseSlotCount; slot += 4) {
    const group = getDenseValues(design, blockIndex).subarray(getPackedOffset(design, slot));
    let sum0 = f64x2.splat(0);
    let sum1 = sum0;
    let sum2 = sum0;
    let sum3 = sum0;
    for (let row = 0; row < rowCount; row += 2) {
      const address = group.subarray(4 * row).address;
      const pair = residuals.getVector(row);
      sum0 = multiplyAdd(sum0, pair, v128.load(address));
      sum1 = multiplyAdd(sum1, pair, v128.load(address, 16));
      sum2 = multiplyAdd(sum2, pair, v128.load(address, 32));
      sum3 = multiplyAdd(sum3, pair, v128.load(address, 48));
    }
    sums[slot] += sumLanes(sum0);
    sums[slot + 1] += sumLanes(sum1);
    sums[slot + 2] += sumLanes(sum2);
    sums[slot + 3] += sumLanes(sum3);
  }
}

/** Rows are the outer loop: consecutive updates then go to different columns, and do not wait for each other's stores. */
function addCategoricalTransposed(design: RowBlocks, blockIndex: i32, residuals: Span<f64>, sums: Span<f64>): void {
  const categoricalCount = design.categoricalCount;
  let slots = getLevelSlots(design, blockIndex);
  for (let row = 0, rowCount = design.rowsPerBlock; row < rowCount; row++) {
    const residual = residuals[row];
    for (let categorical = 0; categorical < categoricalCount; categorical++) {
      const sum = sums.subarray(slots[categorical]);
      sum[0] += residual;
    }
    slots = slots.subarray(categoricalCount);
  }
}

function addSparseTransposed(design: RowBlocks, blockIndex: i32, residuals: Span<f64>, sums: Span<f64>): void {
  const ranges = getEntryRanges(design, blockIndex);
  const slots = design.entrySlots;
  const values = design.entryValues;
  for (let row = 0, rowCount = design.rowsPerBlock; row < rowCount; row++) {
    const residual = residuals[row];
    for (let entry = ranges[2 * row], end = ranges[2 * row + 1]; entry < end; entry++) {
      sums[slots[entry]] += residual * values[entry];
    }
  }
}

/** `sums += Xᵀ · residuals`, where X is one row block. */
export function addTransposedProduct(design: RowBlocks, blockIndex: i32, residuals: Span<f64>, sums: Span<f64>): void {
  addDenseTransposed(design, blockIndex, residuals, sums);
  if (design.categoricalCount > 0) addCategoricalTransposed(design, blockIndex, residuals, sums);
  if (design.hasSparseEntries) addSparseTransposed(design, blockIndex, residuals, sums);
}
