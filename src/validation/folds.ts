// Assigns rows to folds, at random, by stratum, by group or by time.
import { ShrinkfitError } from "../core/errors.ts";
import {
  createArrayRule,
  createIntegerRule,
  createUnionRule,
  deferredRule,
  type OptionRule,
  stringRule,
  withForeignNames,
} from "../core/options.ts";
import { createIndexRange, type Random, shuffleIndices } from "../core/random.ts";
import { takeInt32 } from "../table/column.ts";

/** Each row's fold, numbered from 0. No fold is empty. */
export interface Folds {
  readonly count: number;
  readonly ids: Int32Array;
  /** If true, each fold after the first is tested by training on the earlier folds. Otherwise, on all other folds. */
  readonly isTimeOrdered?: boolean;
}

/** The rule of a `folds` option. */
export function createFoldsRule(): OptionRule {
  const rule = createUnionRule(createIntegerRule(2), stringRule, createArrayRule(deferredRule));
  const description = "a count of at least 2, or each row's fold id";
  return withForeignNames({ ...rule, description }, "cv", "nfolds", "foldid", "n_splits");
}

/** The count in a `folds` option, if it is one. */
export function getFoldCount(folds: unknown): number | undefined {
  return typeof folds === "number" ? folds : undefined;
}

/** The error for a split that needs more rows, groups or times than the data has. */
export function createTooFewRowsError(requiredCount: number, unit: string, actualCount: number): ShrinkfitError {
  return new ShrinkfitError(
    "TOO_FEW_ROWS",
    `This split requires at least ${requiredCount} ${unit}; got ${actualCount}. Use more data or fewer folds.`,
  );
}

/** The number of distinct `codes`, which are numbered from 0. */
export function countCodes(codes: Int32Array): number {
  let maxCode = -1;
  for (let row = 0; row < codes.length; row++) maxCode = Math.max(maxCode, codes[row]);
  return maxCode + 1;
}

/** The row count of each code. */
export function countByCode(codes: Int32Array): Int32Array {
  const counts = new Int32Array(countCodes(codes));
  for (let row = 0; row < codes.length; row++) counts[codes[row]]++;
  return counts;
}

/** A stable counting sort: the indices of `codes` ordered by code, and the start offset of each code's run. */
export function argsortByCode(
  codes: Int32Array,
  codeCount: number = countCodes(codes),
): { order: Int32Array; starts: Int32Array } {
  const starts = new Int32Array(codeCount + 1);
  for (let row = 0; row < codes.length; row++) starts[codes[row] + 1]++;
  for (let code = 0; code < codeCount; code++) starts[code + 1] += starts[code];
  const writeOffsets = starts.slice();
  const order = new Int32Array(codes.length);
  for (let row = 0; row < codes.length; row++) order[writeOffsets[codes[row]]++] = row;
  return { order, starts };
}

/** Assigns shuffled rows to the folds in turn, one stratum after another. */
export function assignRowsToFolds(
  rowCount: number,
  foldCount: number,
  random: Random,
  strata?: Int32Array,
): Int32Array {
  const shuffledRows = shuffleIndices(createIndexRange(rowCount), random);
  const order = strata ? takeInt32(shuffledRows, argsortByCode(takeInt32(strata, shuffledRows)).order) : shuffledRows;
  const foldIds = new Int32Array(rowCount);
  for (let index = 0; index < rowCount; index++) foldIds[order[index]] = index % foldCount;
  return foldIds;
}

/** For each group, its strata and the fraction of each stratum's rows that it holds, from `starts[group]` on. */
function computeStratumFractions(groups: Int32Array, strata: Int32Array) {
  const stratumSizes = countByCode(strata);
  const { order, starts: rowStarts } = argsortByCode(groups);
  const starts = new Int32Array(rowStarts.length);
  const [entryStrata, fractions] = [new Int32Array(groups.length), new Float64Array(groups.length)];
  const entryByStratum = new Int32Array(stratumSizes.length).fill(-1);
  for (let group = 0, entryCount = 0; group + 1 < starts.length; starts[++group] = entryCount) {
    for (let index = rowStarts[group]; index < rowStarts[group + 1]; index++) {
      const stratum = strata[order[index]];
      if (entryByStratum[stratum] < starts[group]) entryByStratum[stratum] = entryCount++;
      entryStrata[entryByStratum[stratum]] = stratum;
      fractions[entryByStratum[stratum]]++;
    }
  }
  // Rounding to 40 bits keeps sums of fractions exact, so that equal folds tie.
  const scales = Float64Array.from(stratumSizes, (size) => Math.round(2 ** 40 / size) / 2 ** 40);
  return {
    starts,
    entryStrata,
    fractions: fractions.subarray(0, starts.at(-1)).map((count, entry) => count * scales[entryStrata[entry]]),
  };
}

/**
 * Assigns each group to the fold that so far has the smallest fraction of its strata, and among those the fewest rows.
 * Groups that hold the largest fraction of a stratum come first.
 */
export function assignGroupsToFolds(
  groups: Int32Array,
  foldCount: number,
  random: Random,
  strata?: Int32Array,
): Int32Array {
  const groupSizes = countByCode(groups);
  const { starts, entryStrata, fractions } = strata
    ? computeStratumFractions(groups, strata)
    : {
        starts: createIndexRange(groupSizes.length + 1),
        entryStrata: new Int32Array(groupSizes.length),
        fractions: new Float64Array(groupSizes),
      };
  const priorities = new Float64Array(groupSizes.length);
  for (let group = 0; group < priorities.length; group++)
    for (let entry = starts[group]; entry < starts[group + 1]; entry++) priorities[group] += fractions[entry] ** 2;
  const foldFractions = new Float64Array(countCodes(entryStrata) * foldCount);
  const foldSizes = new Int32Array(foldCount);
  const groupFoldIds = new Int32Array(groupSizes.length);
  const order = shuffleIndices(createIndexRange(groupSizes.length), random);
  for (const group of order.sort((first, second) => priorities[second] - priorities[first])) {
    let [bestFold, minOverlap] = [0, Infinity];
    for (let fold = 0; fold < foldCount; fold++) {
      let overlap = 0;
      for (let entry = starts[group]; entry < starts[group + 1]; entry++)
        overlap += fractions[entry] * foldFractions[entryStrata[entry] * foldCount + fold];
      if (overlap < minOverlap || (overlap === minOverlap && foldSizes[fold] < foldSizes[bestFold])) {
        bestFold = fold;
        minOverlap = overlap;
      }
    }
    groupFoldIds[group] = bestFold;
    foldSizes[bestFold] += groupSizes[group];
    for (let entry = starts[group]; entry < starts[group + 1]; entry++)
      foldFractions[entryStrata[entry] * foldCount + bestFold] += fractions[entry];
  }
  return takeInt32(groupFoldIds, groups);
}

/** Consecutive time ranges. Those after the first start at about `startFractions` of the rows; ties stay together. */
export function assignTimesToFolds(times: Float64Array, startFractions: readonly number[]): Folds {
  const rowCount = times.length;
  const count = startFractions.length + 1;
  const sortedTimes = times.toSorted();
  const runStarts = createIndexRange(rowCount).filter((row) => row === 0 || sortedTimes[row] > sortedTimes[row - 1]);
  if (runStarts.length < count) throw createTooFewRowsError(count, "distinct times", runStarts.length);
  const ids = new Int32Array(rowCount);
  let runIndex = 0;
  for (const [index, fraction] of startFractions.entries()) {
    const maxRunIndex = runStarts.length - startFractions.length + index;
    runIndex++;
    while (runIndex < maxRunIndex && runStarts[runIndex] + runStarts[runIndex + 1] < 2 * fraction * rowCount)
      runIndex++;
    const startTime = sortedTimes[runStarts[runIndex]];
    for (let row = 0; row < rowCount; row++) ids[row] += +(times[row] >= startTime);
  }
  return { count, ids, isTimeOrdered: true };
}
