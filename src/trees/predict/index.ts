// Selects the prediction path. All paths return bit-identical results.
import { ShrinkfitError } from "../../core/errors.ts";
import { Matrix } from "../../linalg/matrix.ts";
import type { Features, Input } from "../../table/input.ts";
import { matchSchema } from "../../table/schema.ts";
import { readSingleRow } from "../../table/single-row.ts";
import type { Ensemble } from "../ensemble.ts";
import { scoreBatch } from "./batch.ts";
import { computeSlotValue, fillCrossSlot } from "./feature-slots.ts";
import { getPackedTrees, type PackedTrees } from "./packed.ts";
import { traversePanel, traverseRows } from "./traversal.ts";

/** Copying the trees into the kernel costs about as much as traversing one row per 64 splits of a tree. */
function shouldUseKernel({ words, roots }: PackedTrees, rowCount: number): boolean {
  return rowCount >= 32 && rowCount * roots.length > Math.max(2000, words.length / 400);
}

/** Set once the runtime has blocked WebAssembly, so that a page reports only one Content Security Policy violation. */
let isKernelUnavailable = false;

/** The sums of the trees at rows that `matchSchema` has read, as rows × outputs. */
function scoreFeatures(ensemble: Ensemble, features: Features, threads?: number): Matrix {
  const packedEnsemble = getPackedTrees(ensemble);
  if (!isKernelUnavailable && shouldUseKernel(packedEnsemble, features.rows)) {
    try {
      return scoreBatch(packedEnsemble, ensemble.trees, features, threads);
    } catch (error) {
      // The JavaScript traversal needs neither WebAssembly nor its memory.
      const code = error instanceof ShrinkfitError && error.code;
      if (code !== "UNSUPPORTED" && code !== "TOO_LARGE") throw error;
      isKernelUnavailable = code === "UNSUPPORTED";
    }
  }
  return traverseRows(packedEnsemble, features);
}

/** The sums of the trees at each row of `x`, as rows × outputs. */
export function scoreInput(ensemble: Ensemble, x: Input, threads?: number): Matrix {
  const row = readSingleRow(ensemble.schema, x);
  if (!row) return scoreFeatures(ensemble, matchSchema(ensemble.schema, x), threads);
  const packedEnsemble = getPackedTrees(ensemble);
  const { slots, rowPanel } = packedEnsemble;
  for (let slot = 0; slot < slots.length; slot++) {
    if (slots[slot].cross) fillCrossSlot(rowPanel, slots, slot, 1);
    else rowPanel.values[slot] = computeSlotValue(slots[slot], row[slots[slot].column]);
  }
  const scores = Matrix.zeros(1, ensemble.baseScores.length);
  traversePanel(packedEnsemble, rowPanel, 1, scores, 0);
  return scores;
}
