// Assigns design columns to slots, the column order of the kernels: dense columns, sparse columns, then levels.
import { roundUp } from "../linalg/panels.ts";
import type { SparseMatrix } from "../linalg/sparse-matrix.ts";
import { takeSparseColumns } from "../linalg/sparse-slices.ts";
import type { CategoricalBlock } from "./blocks.ts";
import type { DesignMatrix } from "./design-matrix.ts";

/** One column of a sparse block. */
export interface SparseColumn {
  readonly rowIndices: Int32Array;
  readonly values: Float64Array;
}

/** A categorical block's slots: `referenceSlot` for the rows without an indicator, then one for each column. */
export interface CategoricalSlots extends CategoricalBlock {
  readonly referenceSlot: number;
}

/** The columns of a design matrix by slot. Slot 0 is the intercept. */
export interface SlotLayout {
  readonly rowCount: number;
  readonly slotCount: number;
  /** The intercept, `denseColumns` and padding up to a multiple of 4. */
  readonly denseSlotCount: number;
  readonly denseColumns: readonly Float64Array[];
  readonly sparseColumns: readonly SparseColumn[];
  readonly categoricals: readonly CategoricalSlots[];
  /** The slot of the intercept, then of each design column. */
  readonly slots: Int32Array;
  /** The mean number of sparse entries and level codes in a row. */
  readonly indexedCountPerRow: number;
}

/** A sparse column with entries in a larger fraction of the rows, or of the weight, is loaded dense and centered. */
const MAX_SPARSE_DENSITY = 1 / 3;

function getSparseColumn({ columnStarts, rowIndices, values }: SparseMatrix, column: number): SparseColumn {
  const [start, end] = [columnStarts[column], columnStarts[column + 1]];
  return { rowIndices: rowIndices.subarray(start, end), values: values.subarray(start, end) };
}

/** Chooses the slot and the kernel storage format of each design column. */
export function createSlotLayout(
  { blocks, firstColumns, rowCount, columnCount }: DesignMatrix,
  weights?: Float64Array,
): SlotLayout {
  const totalWeight = weights?.reduce((sum, weight) => sum + weight, 0) ?? rowCount;
  const denseColumns = new Map<number, Float64Array>();
  const sparseColumns = new Map<number, SparseColumn>();
  for (const [index, block] of blocks.entries()) {
    if (block.kind === "dense") denseColumns.set(firstColumns[index], block.values);
    if (block.kind !== "sparse") continue;
    for (let column = 0; column < block.matrix.columns; column++) {
      const entries = getSparseColumn(block.matrix, column);
      const storedWeight = weights ? entries.rowIndices.reduce((sum, row) => sum + weights[row], 0) : 0;
      if (Math.max(entries.values.length / rowCount, storedWeight / totalWeight) <= MAX_SPARSE_DENSITY)
        sparseColumns.set(firstColumns[index] + column, entries);
      else denseColumns.set(firstColumns[index] + column, takeSparseColumns(block.matrix, [column]).toDense().data);
    }
  }
  const slots = new Int32Array(columnCount + 1);
  let slotCount = 1;
  for (const column of denseColumns.keys()) slots[column + 1] = slotCount++;
  const denseSlotCount = roundUp(slotCount, 4);
  slotCount = denseSlotCount;
  let entryCount = 0;
  for (const [column, { values }] of sparseColumns) {
    slots[column + 1] = slotCount++;
    entryCount += values.length;
  }
  const categoricals: CategoricalSlots[] = [];
  for (const [index, block] of blocks.entries()) {
    if (block.kind !== "categorical") continue;
    categoricals.push({ ...block, referenceSlot: slotCount++ });
    for (let column = 0; column < block.columnCount; column++) slots[firstColumns[index] + column + 1] = slotCount++;
  }
  return {
    rowCount,
    slotCount,
    denseSlotCount,
    denseColumns: [...denseColumns.values()],
    sparseColumns: [...sparseColumns.values()],
    categoricals,
    slots,
    indexedCountPerRow: categoricals.length + entryCount / rowCount,
  };
}
