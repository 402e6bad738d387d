// Tree traversal in JavaScript: for a few rows, and for any row count if WebAssembly is unavailable.

import { Matrix } from "../../linalg/matrix.ts";
import type { Features } from "../../table/input.ts";
import { CATEGORICAL, MISSING_LEFT } from "../tree.ts";
import { type Panel, PanelReader } from "./feature-slots.ts";
import { CHILDREN_OFFSET, FLAGS_OFFSET, type PackedTrees, SLOT_OFFSET } from "./packed.ts";

/** Whether `value` goes left at the split whose first word is at `nodeOffset`. */
export function shouldGoLeft(
  { words, thresholds, categoryBitsets }: PackedTrees,
  nodeOffset: number,
  value: number,
): boolean {
  const flags = words[nodeOffset + FLAGS_OFFSET];
  if (Number.isNaN(value)) return (flags & MISSING_LEFT) !== 0;
  if (!(flags & CATEGORICAL)) return value <= thresholds[nodeOffset >> 1];
  return (
    value > -1 &&
    value < words[nodeOffset + 1] &&
    ((categoryBitsets[words[nodeOffset] + (value >> 5)] >> (value & 31)) & 1) === 1
  );
}

/** Writes the scores of a panel's first `rowCount` rows to `scores`, starting at `firstRow`. */
export function traversePanel(
  packedEnsemble: PackedTrees,
  panel: Panel,
  rowCount: number,
  scores: Matrix,
  firstRow: number,
): void {
  const { roots, words, leafValues, leafWidth, baseScores } = packedEnsemble;
  const { values, stride } = panel;
  const { data, rows: totalRowCount } = scores;
  for (let output = 0; output < baseScores.length; output++) {
    for (let row = 0; row < rowCount; row++) data[firstRow + row + output * totalRowCount] = baseScores[output];
  }
  for (let tree = 0, output = 0; tree < roots.length; tree++) {
    for (let row = 0; row < rowCount; row++) {
      let nodeOffset = roots[tree];
      while (nodeOffset >= 0) {
        const value = values[row + words[nodeOffset + SLOT_OFFSET] * stride];
        nodeOffset = shouldGoLeft(packedEnsemble, nodeOffset, value)
          ? words[nodeOffset + CHILDREN_OFFSET]
          : words[nodeOffset + CHILDREN_OFFSET + 1];
      }
      for (let outputIndex = 0; outputIndex < leafWidth; outputIndex++) {
        data[firstRow + row + (output + outputIndex) * totalRowCount] += leafValues[~nodeOffset + outputIndex];
      }
    }
    output = output + leafWidth < baseScores.length ? output + leafWidth : 0;
  }
}

/** A panel of this many values stays in the L2 cache. */
const PANEL_VALUE_COUNT = 2 ** 15;

/** The sums of the trees, as rows × outputs. */
export function traverseRows(packedEnsemble: PackedTrees, features: Features): Matrix {
  const { slots } = packedEnsemble;
  const stride = Math.min(features.rows, Math.max(8, Math.floor(PANEL_VALUE_COUNT / slots.length)));
  const panel = { values: new Float64Array(stride * slots.length), stride };
  const reader = new PanelReader(packedEnsemble, features);
  const scores = Matrix.zeros(features.rows, packedEnsemble.baseScores.length);
  for (let firstRow = 0; firstRow < features.rows; firstRow += stride) {
    const rowCount = Math.min(stride, features.rows - firstRow);
    reader.readRows(panel, rowCount);
    traversePanel(packedEnsemble, panel, rowCount, scores, firstRow);
  }
  return scores;
}
