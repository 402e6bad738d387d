// Divides counted rows as a random partition of their trials would, at a cost that is independent of the counts.
import { createRandom, type Random } from "../core/random.ts";
import { type TrainingRows, takeTrainingRows } from "../model/training-rows.ts";
import { argsortByCode } from "./folds.ts";
import { detectRepeats } from "./repeats.ts";
import type { RowSubset } from "./splits.ts";

/** Above this variance, a hypergeometric count is drawn from the normal approximation. */
const MAX_INVERSION_VARIANCE = 9;
/** The probability of a count of 0 is a product. With more factors, all are replaced by the middle one. */
const MAX_EXACT_FACTOR_COUNT = 256;
/** A cell has at least one batch for each internal fold, unless it has fewer trials. */
const MIN_BATCHES_PER_CELL = 5;
/** Cells are divided into about this many batches on average, within the bounds on the total. */
const MEAN_BATCHES_PER_CELL = 32;
const [MIN_BATCH_COUNT, MAX_BATCH_COUNT] = [2 ** 12, 2 ** 14];

/** The number of marked items among `drawCount` draws without replacement from `total` items. */
export function sampleHypergeometric(total: number, markedCount: number, drawCount: number, random: Random): number {
  const [smaller, larger] = [Math.min(markedCount, drawCount), Math.max(markedCount, drawCount)];
  if (smaller === 0) return 0;
  if (2 * larger > total) return smaller - sampleHypergeometric(total, total - larger, smaller, random);
  const mean = (smaller * larger) / total;
  const variance = (mean * (1 - larger / total) * (total - smaller)) / (total - 1);
  if (variance > MAX_INVERSION_VARIANCE) {
    const deviate = Math.sqrt(-2 * Math.log(1 - random())) * Math.cos(2 * Math.PI * random());
    return Math.min(smaller, Math.max(0, Math.round(mean + Math.sqrt(variance) * deviate)));
  }
  let probability = 1;
  if (smaller > MAX_EXACT_FACTOR_COUNT) probability = Math.exp(smaller * Math.log1p(-larger / (total - smaller / 2)));
  else for (let draw = 0; draw < smaller; draw++) probability *= 1 - larger / (total - draw);
  let count = 0;
  for (let remainder = random() - probability; remainder > 0 && count < smaller; remainder -= probability) {
    // The approximate probabilities can sum to slightly less than 1.
    if (count > mean && probability < 1e-9) return Math.round(mean);
    probability *= ((smaller - count) * (larger - count)) / ((count + 1) * (total - smaller - larger + count + 1));
    count++;
  }
  return count;
}

/** Assigns `count` trials at random to the free slots of each part. Decreases `capacities` and returns the counts. */
function assignTrials(count: number, capacities: Float64Array, random: Random): Float64Array {
  let totalCapacity = capacities.reduce((sum, capacity) => sum + capacity, 0);
  let remainingCount = count;
  return capacities.map((capacity, part) => {
    const partCount = sampleHypergeometric(totalCapacity, capacity, remainingCount, random);
    totalCapacity -= capacity;
    remainingCount -= partCount;
    capacities[part] -= partCount;
    return partCount;
  });
}

/** The sizes of `partCount` equal parts of `total` items that are assigned in turn, starting at `firstPart`. */
function computePartSizes(total: number, partCount: number, firstPart = 0): Float64Array {
  return new Float64Array(partCount).map(
    (_, part) => Math.floor(total / partCount) + Number((part + partCount - firstPart) % partCount < total % partCount),
  );
}

/**
 * Each row's trial count in each fold, indexed by fold and then by row. Every stratum is divided into `folds` equal
 * parts or, if `folds` is a fraction, into the remainder and that fraction.
 */
export function assignTrialsToFolds(
  counts: Float64Array,
  folds: number,
  random: Random,
  strata: Int32Array = new Int32Array(counts.length),
): Float64Array[] {
  const foldCounts = Array.from({ length: Math.max(2, folds) }, () => new Float64Array(counts.length));
  const { order, starts } = argsortByCode(strata);
  let assignedCount = 0;
  for (let stratum = 0; stratum + 1 < starts.length; stratum++) {
    const rowIndices = order.subarray(starts[stratum], starts[stratum + 1]);
    const total = rowIndices.reduce((sum, row) => sum + counts[row], 0);
    const testCount = Math.min(total - 1, Math.max(1, Math.round(folds * total)));
    const capacities =
      folds < 1 ? Float64Array.of(total - testCount, testCount) : computePartSizes(total, folds, assignedCount % folds);
    assignedCount += total;
    for (const row of rowIndices) {
      const rowCounts = assignTrials(counts[row], capacities, random);
      for (let fold = 0; fold < rowCounts.length; fold++) foldCounts[fold][row] = rowCounts[fold];
    }
  }
  return foldCounts;
}

/** The entries of `rowIndices` with a positive count, weighted in proportion to it. */
export function createCountedSubset(
  rows: { readonly counts?: Float64Array; readonly weights?: Float64Array },
  rowIndices: Int32Array,
  counts: Float64Array,
): RowSubset {
  const [rowWeights, rowCounts] = [rows.weights as Float64Array, rows.counts as Float64Array];
  const retainedRows = rowIndices.filter((_, index) => counts[index] > 0);
  const retainedCounts = counts.filter((count) => count > 0);
  return {
    rowIndices: retainedRows,
    counts: retainedCounts,
    weights: retainedCounts.map(
      (count, index) => count * (rowWeights[retainedRows[index]] / rowCounts[retainedRows[index]]),
    ),
  };
}

/**
 * Detects repeated rows, and divides each counted cell into batches of randomly assigned trials. Batches are
 * independent units, so estimators that give a row one weight and one fold can split and resample them like trials.
 */
export function divideCellsIntoBatches(inputRows: TrainingRows, seed?: number): TrainingRows {
  const rows = detectRepeats(inputRows);
  const { counts, cellIds } = rows;
  if (!counts || !cellIds) return rows;
  const { order, starts } = argsortByCode(cellIds);
  const cellCount = starts.length - 1;
  const targetBatchCount = Math.min(MAX_BATCH_COUNT, Math.max(MIN_BATCH_COUNT, MEAN_BATCHES_PER_CELL * cellCount));
  const batchSize = counts.reduce((sum, count) => sum + count, 0) / targetBatchCount;
  const random = createRandom(seed, "batches");
  const [rowIndices, batchCounts, unitIds]: number[][] = [[], [], []];
  for (let cell = 0, unitId = 0; cell < cellCount; cell++) {
    const cellRows = Array.from(order.subarray(starts[cell], starts[cell + 1]));
    const total = cellRows.reduce((sum, row) => sum + counts[row], 0);
    const batchCount = Math.min(total, Math.max(MIN_BATCHES_PER_CELL, Math.round(total / batchSize)));
    const capacities = computePartSizes(total, batchCount);
    const outcomeCounts = cellRows.map((row) => assignTrials(counts[row], capacities, random));
    for (let batch = 0; batch < batchCount; batch++, unitId++) {
      for (let outcome = 0; outcome < cellRows.length; outcome++) {
        if (outcomeCounts[outcome][batch] === 0) continue;
        rowIndices.push(cellRows[outcome]);
        batchCounts.push(outcomeCounts[outcome][batch]);
        unitIds.push(unitId);
      }
    }
  }
  const subset = createCountedSubset(rows, Int32Array.from(rowIndices), Float64Array.from(batchCounts));
  return { ...takeTrainingRows(rows, subset), unitIds: Int32Array.from(unitIds), areRepeatsDetected: true };
}
