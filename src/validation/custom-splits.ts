// Reads the splits that a caller passes as `folds`.
import { formatValue, ShrinkfitError } from "../core/errors.ts";
import { isList } from "../core/options.ts";
import { createIndexRange } from "../core/random.ts";
import { type FoldsOption, isSplitList, type SplitList } from "../model/folds-option.ts";
import type { TrainingRows } from "../model/training-data.ts";
import { argsortByCode, getFoldCount } from "./folds.ts";
import { type PolicyOptions, ValidationPolicy } from "./policy.ts";
import { createRowSubset, type SplitSequence, type WeightedSplit } from "./splits.ts";

/** Validates caller-supplied splits, and remaps their row indices to the rows with positive weight. */
export function readCustomSplits(
  splits: SplitList,
  { sourceRowIndices, groups, weights, rowCount, inputRowCount = rowCount }: TrainingRows,
): WeightedSplit[] {
  // With `trialCounts`, one input row is several rows.
  const { order, starts } = argsortByCode(sourceRowIndices ?? createIndexRange(rowCount), inputRowCount);
  return splits.map((split, fold) => {
    const createSplitError = (problem: string): ShrinkfitError =>
      new ShrinkfitError("INVALID_OPTION", `folds[${fold}] ${problem}.`);
    const [train, test] = [split?.train, split?.test].map((rowIndices) => {
      if (!isList(rowIndices))
        throw createSplitError("must be { train, test }, two arrays of row indices, as kFold returns");
      const invalidIndex = Array.from(rowIndices).findIndex(
        (row) => !(Number.isInteger(row) && row >= 0 && row < inputRowCount),
      );
      if (invalidIndex >= 0)
        throw createSplitError(
          `contains the invalid row index ${formatValue(rowIndices[invalidIndex])}; x has ${inputRowCount} rows, indexed from 0`,
        );
      const retainedRows: number[] = [];
      for (const sourceRow of Int32Array.from(rowIndices))
        for (let index = starts[sourceRow]; index < starts[sourceRow + 1]; index++) retainedRows.push(order[index]);
      if (retainedRows.length === 0)
        throw createSplitError("must have training rows and test rows with positive weight");
      return Int32Array.from(retainedRows);
    });
    const isInTrainSet = new Uint8Array(rowCount);
    for (const row of train) isInTrainSet[groups?.[row] ?? row] = 1;
    const leakedRow = test.find((row) => isInTrainSet[groups?.[row] ?? row] === 1);
    if (leakedRow === undefined)
      return { training: createRowSubset(train, weights), validation: createRowSubset(test, weights) };
    throw createSplitError(
      `tests row ${sourceRowIndices?.[leakedRow] ?? leakedRow}, but trains on ${groups ? "its group" : "it"} too`,
    );
  });
}

/** The splits of an estimator's `folds` option. */
export function createOptionSplits(
  rows: TrainingRows,
  folds: FoldsOption | undefined,
  options: PolicyOptions,
): SplitSequence {
  if (!isSplitList(folds)) return new ValidationPolicy(rows, options).createSplits(getFoldCount(folds));
  const splits = readCustomSplits(folds, rows);
  return { splitCount: splits.length, createSplit: (splitIndex) => splits[splitIndex] };
}
