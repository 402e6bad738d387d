// Reads the feature values that splits compare. Each feature used by a split has a slot; NaN is missing.

import { SparseMatrix } from "../../linalg/sparse-matrix.ts";
import type { Features } from "../../table/input.ts";
import type { LevelStatistic } from "../ensemble.ts";
import { findPairIndex, getPairKey } from "../level-pairs.ts";

/** How one column is converted to the value that splits compare. The optional transforms apply in this order. */
export interface FeatureSlot {
  readonly column: number;
  /** The code of each value of a coded column. */
  readonly codes: ReadonlyMap<number, number> | undefined;
  readonly statistic: LevelStatistic | undefined;
  /** For a statistic of a cross: the earlier slots that hold the codes of its two columns, and its pair keys. */
  readonly cross?: { readonly firstSlot: number; readonly secondSlot: number; readonly keys: Float64Array };
  readonly zeroIsMissing: boolean;
  /** For an XGBoost import: applies its `missing` parameter, and its rule for category codes. */
  readonly convertValue?: (value: number) => number;
}

/** LightGBM treats every value up to this magnitude as zero. */
export const LIGHTGBM_ZERO_THRESHOLD = 1.0000000180025095e-35;

/** A slot's value, given its column's value or code. */
export function computeSlotValue(
  { codes, statistic, zeroIsMissing, convertValue }: FeatureSlot,
  rawValue: number,
): number {
  const value = codes ? (codes.get(rawValue) ?? Number.NaN) : rawValue;
  if (statistic) return value >= 0 ? statistic.values[value] : statistic.missing;
  if (convertValue) return convertValue(value);
  return zeroIsMissing && Math.abs(value) <= LIGHTGBM_ZERO_THRESHOLD ? Number.NaN : value;
}

/** A column-major block of slot values: the value of `slot` in `row` is `values[row + slot * stride]`. */
export interface Panel {
  readonly values: Float64Array;
  readonly stride: number;
}

/** Computes the slot at `slotIndex`, which has a `cross`, from the panel's earlier slots. */
export function fillCrossSlot(
  { values, stride }: Panel,
  slots: readonly FeatureSlot[],
  slotIndex: number,
  rowCount: number,
): void {
  const slot = slots[slotIndex];
  const { firstSlot, secondSlot, keys } = slot.cross as NonNullable<FeatureSlot["cross"]>;
  for (let row = 0; row < rowCount; row++) {
    const key = getPairKey(values[row + firstSlot * stride], values[row + secondSlot * stride]);
    values[row + slotIndex * stride] = computeSlotValue(slot, findPairIndex(keys, key));
  }
}

function copyCodes(values: Float64Array, offset: number, codes: Int32Array, firstRow: number, rowCount: number): void {
  for (let row = 0; row < rowCount; row++)
    values[offset + row] = codes[firstRow + row] < 0 ? Number.NaN : codes[firstRow + row];
}

function transformSlotValues(values: Float64Array, offset: number, rowCount: number, slot: FeatureSlot): void {
  for (let index = offset; index < offset + rowCount; index++) values[index] = computeSlotValue(slot, values[index]);
}

/** Reads features into panels, from the first row on. */
export class PanelReader {
  readonly #slots: readonly FeatureSlot[];
  readonly #implicitValue: number;
  readonly #features: Features;
  /** For sparse features: each slot's first unread entry. */
  readonly #nextEntries: Int32Array | undefined;
  #nextRow = 0;

  constructor({ slots, implicitValue }: { slots: readonly FeatureSlot[]; implicitValue: number }, features: Features) {
    this.#implicitValue = implicitValue;
    this.#slots = slots;
    this.#features = features;
    if (features instanceof SparseMatrix) {
      this.#nextEntries = Int32Array.from(slots, ({ column }) => features.columnStarts[column]);
    }
  }

  /** Fills a panel with the next `rowCount` rows. */
  readRows({ values, stride }: Panel, rowCount: number): void {
    const features = this.#features;
    const firstRow = this.#nextRow;
    const isSparse = features instanceof SparseMatrix;
    if (isSparse) values.fill(this.#implicitValue);
    for (let index = 0; index < this.#slots.length; index++) {
      const slot = this.#slots[index];
      if (slot.cross) {
        fillCrossSlot({ values, stride }, this.#slots, index, rowCount);
        continue;
      }
      const offset = index * stride;
      if (isSparse) this.#scatterEntries(features, index, values, offset - firstRow, firstRow + rowCount);
      else {
        const column = features.columns[slot.column];
        if (column.type === "text") copyCodes(values, offset, column.codes, firstRow, rowCount);
        else values.set(column.values.subarray(firstRow, firstRow + rowCount), offset);
      }
      if (slot.codes || slot.statistic || slot.zeroIsMissing || slot.convertValue)
        transformSlotValues(values, offset, rowCount, slot);
    }
    this.#nextRow += rowCount;
  }

  #scatterEntries(
    matrix: SparseMatrix,
    slot: number,
    target: Float64Array,
    targetOffset: number,
    endRow: number,
  ): void {
    const { columnStarts, rowIndices, values } = matrix;
    const nextEntries = this.#nextEntries as Int32Array;
    const end = columnStarts[this.#slots[slot].column + 1];
    let entry = nextEntries[slot];
    for (; entry < end && rowIndices[entry] < endRow; entry++) target[targetOffset + rowIndices[entry]] = values[entry];
    nextEntries[slot] = entry;
  }
}
