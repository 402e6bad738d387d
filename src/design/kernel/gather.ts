import { Span } from "../../runtime/kernel/span";
import { getDenseValues, getEntryRanges, getLevelSlots, getPackedOffset, RowBlocks } from "./row-blocks";

/** Writes one row's entries in ascending slot order, and returns their count. The first are all the dense slots. */
export function gatherRow(design: RowBlocks, rowIndex: i32, slots: Span<i32>, values: Span<f64>): i32 {
  const blockIndex = rowIndex / design.rowsPerBlock;
  const row = rowIndex - blockIndex * design.rowsPerBlock;
  const denseValues = getDenseValues(design, blockIndex).subarray(4 * (row & ~1) + (row & 1));
  let count = 0;
  for (; count < design.denseSlotCount; count++) {
    slots[count] = count;
    values[count] = denseValues[getPackedOffset(design, count)];
  }
  if (design.hasSparseEntries) {
    const ranges = getEntryRanges(design, blockIndex);
    for (let entry = ranges[2 * row]; entry < ranges[2 * row + 1]; entry++, count++) {
      slots[count] = design.entrySlots[entry];
      values[count] = design.entryValues[entry];
    }
  }
  const levelSlots = getLevelSlots(design, blockIndex).subarray(row * design.categoricalCount);
  for (let categorical = 0; categorical < design.categoricalCount; categorical++, count++) {
    slots[count] = levelSlots[categorical];
    values[count] = 1;
  }
  return count;
}

/** The inner product of a gathered row's first `count` entries with a vector that is indexed by slot. */
// @inline
export function dotGatheredRow(slots: Span<i32>, values: Span<f64>, count: i32, vector: Span<f64>): f64 {
  let sum: f64 = 0;
  for (let entry = 0; entry < count; entry++) sum += values[entry] * vector[slots[entry]];
  return sum;
}

/** `vector += factor ×` a gathered row's first `count` entries. */
// @inline
export function addGatheredRow(vector: Span<f64>, factor: f64, slots: Span<i32>, values: Span<f64>, count: i32): void {
  for (let entry = 0; entry < count; entry++) vector[slots[entry]] += factor * values[entry];
}
