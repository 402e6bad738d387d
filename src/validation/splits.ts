// The splits that a validation policy returns, and their conversion to row indices and weight vectors.
import { ShrinkfitError } from "../core/errors.ts";
import type { RowSubset } from "../model/training-rows.ts";
import { takeFloat64 } from "../table/column.ts";
import type { Folds } from "./folds.ts";

/** The training row indices and the test row indices, each ascending. */
export interface Split {
  readonly train: Int32Array;
  readonly test: Int32Array;
}

export type { RowSubset };

/** The two sides of a split. A row may be on neither side, and a counted row on both. */
export interface WeightedSplit {
  readonly training: RowSubset;
  readonly validation: RowSubset;
}

/** The splits of one cross-validation, each created on demand. */
export interface SplitSequence {
  readonly splitCount: number;
  createSplit(splitIndex: number): WeightedSplit;
  /** Present if every side is a union of whole folds, so that one pass of per-fold sums serves all splits. */
  readonly folds?: Folds;
}

/** Each split stores every row index, which totals 1 GiB at this count. Ten splits are allowed for any row count. */
const MAX_TOTAL_INDEX_COUNT = 2 ** 28;

/** The rows at `rowIndices`, with their entries of `rowWeights`. */
export function createRowSubset(rowIndices: Int32Array, rowWeights?: Float64Array): RowSubset {
  return { rowIndices, weights: rowWeights && takeFloat64(rowWeights, rowIndices) };
}

function countRowsInFolds(foldIds: Int32Array, startFold: number, endFold: number): number {
  let rowCount = 0;
  // One unsigned comparison tests both ends of the range.
  for (let row = 0; row < foldIds.length; row++) rowCount += +((foldIds[row] - startFold) >>> 0 < endFold - startFold);
  return rowCount;
}

/** The split that validates on `validationFold`. */
export function splitAtFold(
  { ids, count, isTimeOrdered }: Folds,
  validationFold: number,
  rowWeights?: Float64Array,
): WeightedSplit {
  const endFold = isTimeOrdered ? validationFold + 1 : count;
  const validationRows = new Int32Array(countRowsInFolds(ids, validationFold, validationFold + 1));
  const trainingRows = new Int32Array(
    isTimeOrdered ? countRowsInFolds(ids, 0, validationFold) : ids.length - validationRows.length,
  );
  for (let row = 0, trainingIndex = 0, validationIndex = 0; row < ids.length; row++) {
    const fold = ids[row];
    if (fold === validationFold) validationRows[validationIndex++] = row;
    else if (fold < endFold) trainingRows[trainingIndex++] = row;
  }
  return {
    training: createRowSubset(trainingRows, rowWeights),
    validation: createRowSubset(validationRows, rowWeights),
  };
}

/** Throws if the row indices of `splitCount` splits of `rowCount` rows exceed the memory limit. */
export function assertSplitCount(splitCount: number, rowCount: number): void {
  const maxSplitCount = Math.max(10, Math.floor(MAX_TOTAL_INDEX_COUNT / rowCount));
  if (splitCount <= maxSplitCount) return;
  throw new ShrinkfitError(
    "TOO_LARGE",
    `${splitCount} folds of ${rowCount} rows exceed the memory limit for row indices. Use at most ${maxSplitCount} folds.`,
  );
}

/** Creates all splits of a sequence over `rowCount` rows. */
export function listSplits({ splitCount, createSplit }: SplitSequence, rowCount: number): WeightedSplit[] {
  assertSplitCount(splitCount, rowCount);
  return Array.from({ length: splitCount }, (_, splitIndex) => createSplit(splitIndex));
}

/** Adds the weight of each entry of a subset to its row of `rowWeights`, and returns `rowWeights`. */
export function scatterWeights<Weights extends Float64Array | Int32Array>(
  { rowIndices, weights }: RowSubset,
  rowWeights: Weights,
): Weights {
  for (let index = 0; index < rowIndices.length; index++) rowWeights[rowIndices[index]] += weights ? weights[index] : 1;
  return rowWeights;
}

/** The row indices of the two sides of a split. */
export function toRowIndices({ training, validation }: WeightedSplit): Split {
  return { train: training.rowIndices, test: validation.rowIndices };
}

/** The total weight of a subset. */
export function sumWeights({ rowIndices, weights }: RowSubset): number {
  return weights?.reduce((sum, weight) => sum + weight, 0) ?? rowIndices.length;
}
