// The host side of the kernel's Gram accumulator: its memory layout, its task count and the unpacking of its result.
import { roundUp } from "../linalg/panels.ts";
import type { SharedFloat64Array, Struct } from "../runtime/kernel-types.ts";
import type { Workspace } from "../runtime/workspace.ts";
import { GramAccumulator, kernel, type RowBlocks } from "./kernel.generated.ts";
import type { SlotLayout } from "./slot-layout.ts";

/** Two tasks for each of 16 threads. Constant, because results must not depend on the thread count. */
export const TARGET_TASK_COUNT = 32;
/** Limits the partial matrices to 16 MiB, unless two already exceed that. */
const MAX_PARTIAL_CELLS = 2 ** 21;
/** Summing rows must take this many operations for each cell of a partial matrix, to amortize its reduction. */
const MIN_OPERATIONS_PER_CELL = 32;
const DENSE_SLOTS_PER_STRIP_TASK = 64;
/** An indexed update costs about as much as this many multiply-adds of a dense tile. */
const INDEXED_UPDATE_COST = 6;

/** The cost of one row's contribution to the Gram matrix, in dense multiply-adds. */
export function estimateGramCostPerRow({ denseSlotCount, indexedCountPerRow }: SlotLayout): number {
  const indexedUpdateCount = (indexedCountPerRow * (denseSlotCount + indexedCountPerRow)) / 2;
  return denseSlotCount * (denseSlotCount / 2 + 8) + INDEXED_UPDATE_COST * indexedUpdateCount;
}

/** The start of each slot's row in the packed lower triangle, then its total length. Every row has an even length. */
function computeRowOffsets({ slotCount, denseSlotCount, sparseColumns, categoricals }: SlotLayout): Int32Array {
  const rowLengths = new Int32Array(slotCount);
  for (let slot = 0; slot < denseSlotCount + sparseColumns.length; slot++)
    rowLengths[slot] = roundUp(slot + 1, slot < denseSlotCount ? 4 : 2);
  for (const { referenceSlot } of categoricals) rowLengths.fill(roundUp(referenceSlot, 2), referenceSlot);
  const rowOffsets = new Int32Array(slotCount + 1);
  for (let slot = 0; slot < slotCount; slot++) rowOffsets[slot + 1] = rowOffsets[slot] + rowLengths[slot];
  return rowOffsets;
}

/** The Gram matrix of each fold, while the kernel's tasks sum it. */
export class GramSums {
  readonly struct: Struct<GramAccumulator>;
  readonly taskCount: number;
  /** The number of rows whose summation amortizes one call of {@link reducePartials}. */
  readonly rowsPerReduction: number;
  readonly #workspace: Workspace;
  readonly #layout: SlotLayout;
  readonly #rowOffsets: Int32Array;
  readonly #partialCount: number;
  readonly #totals: SharedFloat64Array;
  readonly #cellCount: number;

  /** `rowsPerJob` is the number of rows that one parallel job sums. */
  constructor(workspace: Workspace, layout: SlotLayout, design: Struct<RowBlocks>, rowsPerJob: number, foldCount = 1) {
    const { slotCount, denseSlotCount } = layout;
    const rowsPerBlock = design.get("rowsPerBlock");
    const rowOffsets = computeRowOffsets(layout);
    const cellCount = roundUp(rowOffsets[slotCount], 8);
    const rowsPerPartial = (MIN_OPERATIONS_PER_CELL * cellCount) / estimateGramCostPerRow(layout);
    const maxPartialCount = Math.min(
      TARGET_TASK_COUNT,
      Math.max(2, MAX_PARTIAL_CELLS / cellCount),
      rowsPerJob / Math.max(rowsPerBlock, rowsPerPartial),
    );
    // An even count divides evenly between two threads.
    const partitionCount = Math.max(1, 2 * Math.floor(maxPartialCount / foldCount / 2));
    const partialCount = foldCount * partitionCount;
    const stripTaskCount = Math.ceil(
      Math.min(TARGET_TASK_COUNT / partialCount, denseSlotCount / DENSE_SLOTS_PER_STRIP_TASK),
    );
    const scratchLength = rowsPerBlock * (slotCount > denseSlotCount ? Math.max(8, denseSlotCount) : 8);
    this.taskCount = partialCount * stripTaskCount;
    this.rowsPerReduction = partialCount * rowsPerPartial;
    this.#workspace = workspace;
    this.#layout = layout;
    this.#rowOffsets = rowOffsets;
    this.#partialCount = partialCount;
    this.#cellCount = cellCount;
    this.#totals = workspace.allocateFloat64(foldCount * cellCount);
    this.struct = workspace.createStruct(GramAccumulator, {
      design,
      rowOffsets: workspace.allocateInt32(rowOffsets),
      cellCount,
      partitionCount,
      stripTaskCount,
      partials: workspace.allocateFloat64(partialCount * cellCount),
      totals: this.#totals,
      scratch: workspace.allocateUninitialized(Float64Array<SharedArrayBuffer>, workspace.threadCount * scratchLength),
      scratchLength,
    });
  }

  /** Moves the partial matrices into the totals. Summing in two stages also limits the growth of rounding error. */
  reducePartials(): void {
    const workspace = this.#workspace;
    workspace.runParallel(workspace.loadKernel(kernel).reducePartialGrams, this.struct, this.#partialCount);
  }

  /** Returns one fold's total as a full symmetric matrix over `slots`, and resets the total to 0. */
  takeTotal(slots: Int32Array, fold = 0): Float64Array {
    const total = this.#totals.subarray(fold * this.#cellCount, (fold + 1) * this.#cellCount);
    const firstLevelSlots = new Int32Array(this.#layout.slotCount).fill(this.#layout.slotCount);
    for (const { referenceSlot } of this.#layout.categoricals) firstLevelSlots.fill(referenceSlot, referenceSlot);
    const rowOffsets = this.#rowOffsets;
    const size = slots.length;
    const gram = new Float64Array(size * size);
    for (let row = 0; row < size; row++) {
      for (let column = 0; column <= row; column++) {
        const later = Math.max(slots[row], slots[column]);
        const earlier = Math.min(slots[row], slots[column]);
        const isSameCategorical = earlier >= firstLevelSlots[later];
        if (isSameCategorical && earlier !== later) continue;
        const product = total[rowOffsets[later] + (isSameCategorical ? 0 : earlier)];
        gram[row * size + column] = gram[column * size + row] = product;
      }
    }
    total.fill(0);
    return gram;
  }
}
