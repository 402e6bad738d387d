import { Span } from "../../runtime/kernel/span";
import { getDenseValues, getEntryRanges, getLevelSlots, getPackedOffset, RowBlocks } from "./row-blocks";

/** A range of rows as the host copied it into kernel memory: column-major and not centered. */
@unmanaged
export class InputPanel {
  startRow!: i32;
  rowCount!: i32;
  /** The column strides of `values` and of `codes`. */
  stride!: i32;
  codeStride!: i32;
  denseColumnCount!: i32;
  values!: Span<f64>;
  codes!: Span<i32>;
  /** For each categorical column: the slot of rows without an indicator, and the lowest code that has one. */
  referenceSlots!: Span<i32>;
  firstCodes!: Span<i32>;
  /** The row pointers of the sparse entries, for all rows of the design matrix. */
  entryStarts!: Span<i32>;
}

/** The values at `rowIndices[row]` and `rowIndices[row + 1]`. */
// @inline
export function gatherPair(values: Span<f64>, rowIndices: Span<i32>, row: i32): v128 {
  const first = v128.load64_zero(values.subarray(rowIndices[row]).address);
  return v128.load64_lane(values.subarray(rowIndices[row + 1]).address, first, 1);
}

function loadDenseSlots(
  design: RowBlocks,
  blockIndex: i32,
  panel: InputPanel,
  centers: Span<f64>,
  rowIndices: Span<i32>,
  rowCount: i32,
): void {
  for (let slot = 0; slot < design.denseSlotCount; slot++) {
    const target = getDenseValues(design, blockIndex).subarray(getPackedOffset(design, slot));
    if (slot === 0 || slot > panel.denseColumnCount) {
      const constant = f64x2.splat(slot === 0 ? 1 : 0);
      for (let row = 0; row < rowCount; row += 2) target.setVector(4 * row, constant);
      continue;
    }
    const source = panel.values.subarray((slot - 1) * panel.stride);
    const center = f64x2.splat(centers[slot - 1]);
    for (let row = 0; row < rowCount; row += 2) {
      target.setVector(4 * row, f64x2.sub(gatherPair(source, rowIndices, row), center));
    }
  }
}

function loadLevelSlots(
  design: RowBlocks,
  blockIndex: i32,
  panel: InputPanel,
  rowIndices: Span<i32>,
  rowCount: i32,
): void {
  const categoricalCount = design.categoricalCount;
  for (let categorical = 0; categorical < categoricalCount; categorical++) {
    const target = getLevelSlots(design, blockIndex).subarray(categorical);
    const codes = panel.codes.subarray(categorical * panel.codeStride);
    const referenceSlot = panel.referenceSlots[categorical];
    const codeToSlot = referenceSlot + 1 - panel.firstCodes[categorical];
    for (let row = 0; row < rowCount; row++) {
      target[row * categoricalCount] = max(referenceSlot, codes[rowIndices[row]] + codeToSlot);
    }
  }
}

/** Fills a row block from the panel rows `rowIndices`, less the dense columns' `centers`. `rowCount` is even. */
export function loadBlock(
  design: RowBlocks,
  blockIndex: i32,
  panel: InputPanel,
  centers: Span<f64>,
  rowIndices: Span<i32>,
  rowCount: i32,
): void {
  loadDenseSlots(design, blockIndex, panel, centers, rowIndices, rowCount);
  loadLevelSlots(design, blockIndex, panel, rowIndices, rowCount);
  if (!design.hasSparseEntries) return;
  const ranges = getEntryRanges(design, blockIndex);
  const starts = panel.entryStarts.subarray(panel.startRow);
  for (let row = 0; row < rowCount; row++) {
    ranges[2 * row] = starts[rowIndices[row]];
    ranges[2 * row + 1] = starts[rowIndices[row] + 1];
  }
}

/** Loads a panel that starts at a block boundary into a design matrix that stays in kernel memory. */
@unmanaged
export class LoadJob {
  design!: RowBlocks;
  panel!: InputPanel;
  centers!: Span<f64>;
  /** `rowsPerBlock` for each thread. */
  rowIndices!: Span<i32>;
}

/** Loads one row block of the panel. */
export function loadPanelBlock(job: LoadJob, taskIndex: i32, threadIndex: i32): void {
  const rowCount = job.design.rowsPerBlock;
  const rowIndices = job.rowIndices.subarray(threadIndex * rowCount);
  const lastRow = job.panel.rowCount - 1;
  for (let row = 0; row < rowCount; row++) rowIndices[row] = min(lastRow, taskIndex * rowCount + row);
  loadBlock(job.design, job.panel.startRow / rowCount + taskIndex, job.panel, job.centers, rowIndices, rowCount);
}
