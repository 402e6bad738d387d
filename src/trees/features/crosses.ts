// Category crosses: a pair of categorical columns as one column, whose levels are the pairs that occur.
import type { CategoryCross } from "../ensemble.ts";
import { findPairIndex, getPairKey } from "../level-pairs.ts";
import { readLevels } from "./levels.ts";
import type { FeatureRows } from "./rows.ts";

/** A cross, with each row's index in `keys`; negative if either level is missing. */
export interface CrossedColumn extends CategoryCross {
  readonly codes: Int32Array;
}

/** Finds the level pairs of two categorical columns. */
export function crossColumns(rows: FeatureRows, firstColumn: number, secondColumn: number): CrossedColumn {
  const [first, second] = [readLevels(rows, firstColumn), readLevels(rows, secondColumn)];
  const rowKeys = new Float64Array(rows.rowCount).fill(Number.NaN);
  for (let row = 0; row < rowKeys.length; row++) {
    if (first.codes[row] >= 0 && second.codes[row] >= 0)
      rowKeys[row] = getPairKey(first.modelCodes[first.codes[row]], second.modelCodes[second.codes[row]]);
  }
  const distinctKeys = new Set(rowKeys);
  distinctKeys.delete(Number.NaN);
  const keys = Float64Array.from(distinctKeys).sort();
  const codes = new Int32Array(rowKeys.length);
  for (let row = 0; row < codes.length; row++) codes[row] = findPairIndex(keys, rowKeys[row]);
  return { firstColumn, secondColumn, keys, codes };
}
