// The only code that decides which rows train and which validate: folds, holdouts, cross-fitting and bootstraps.
import { ShrinkfitError } from "../core/errors.ts";
import { createIndexRange, createRandom, type Random, shuffleIndices } from "../core/random.ts";
import type { TrainingRows } from "../model/training-rows.ts";
import { takeInt32 } from "../table/column.ts";
import { partitionRows } from "./equal-rows.ts";
import {
  assignGroupsToFolds,
  assignRowsToFolds,
  assignTimesToFolds,
  countCodes,
  createTooFewRowsError,
  type Folds,
} from "./folds.ts";
import { sampleTestGroups, sampleTestRows } from "./holdout.ts";
import { detectRepeats } from "./repeats.ts";
import { assertSplitCount, type SplitSequence, scatterWeights, splitAtFold, type WeightedSplit } from "./splits.ts";
import { assignTrialsToFolds, createCountedSubset } from "./trial-sampling.ts";

/**
 * The per-row data that constrains a split. Estimators pass their whole `TrainingData`, so every field applies, and
 * copies and counted rows are detected from `features` and `target`.
 */
export type RowStructure = Pick<TrainingRows, "rowCount"> & Partial<TrainingRows>;

/** Options of a {@link ValidationPolicy}. */
export interface PolicyOptions {
  /** Each row's class or other stratum, numbered from 0. */
  readonly strata?: Int32Array;
  readonly seed?: number;
}

/** How many rows an estimator validates on to tune itself. */
export interface TuningBudget {
  /** From `minRowCount` rows, one holdout of `fraction` replaces the folds. */
  readonly holdout?: { readonly minRowCount: number; readonly fraction: number };
  /** Folds are used until this many rows are validated. Default: all folds. */
  readonly minValidationRowCount?: number;
  /** Omits folds of one stratum, unless all are. On those, a loss decreases for as long as confidence increases. */
  readonly shouldOmitSingleStratumFolds?: boolean;
}

/** A bootstrap sample is `drawCount` draws with replacement from `unitCount` units. */
export interface BootstrapPlan {
  /** Each row's unit. */
  readonly unitIds: Int32Array;
  readonly unitCount: number;
  readonly drawCount: number;
  /** For rows that are ordered by time, where out-of-bag rows would be predicted from their future. */
  readonly timeHoldout?: {
    /** The latest rows. */
    readonly validationRows: Int32Array;
    /** Each unit's draw count in a new bootstrap sample of the earlier rows. */
    drawTrainingSample(): Int32Array;
  };
}

const DEFAULT_FOLD_COUNT = 10;
/** Time-ordered folds never validate on their earliest range, so fewer and larger folds are usual. */
const DEFAULT_TIME_FOLD_COUNT = 5;
/** The fold count of an estimator's own tuning and cross-fitting. */
const INTERNAL_FOLD_COUNT = 5;
const BOOTSTRAP_HOLDOUT_FRACTION = 0.2;

/** Splits one data set. The first defined of `foldIds`, `times`, `groups`, `unitIds` and `counts` applies. */
export class ValidationPolicy {
  /** The number of units that a split can separate: groups, sets of copies, batches, trials or rows. */
  readonly unitCount: number;
  readonly #rows: RowStructure;
  readonly #options: PolicyOptions;
  /** The rows' trial counts, if splits divide those. */
  readonly #dividedCounts?: Float64Array;

  constructor(inputRows: RowStructure, options: PolicyOptions = {}) {
    // Rows of one time have no order, as in the earliest training set of an outer split.
    const hasOrder = inputRows.times?.some((time, _, times) => time !== times[0]);
    const rows = hasOrder || !inputRows.features ? inputRows : { ...inputRows, times: undefined };
    const isSplitAtRandom = !(rows.foldIds ?? rows.times ?? rows.groups);
    this.#rows = isSplitAtRandom && rows.features && rows.target ? detectRepeats(rows as TrainingRows) : rows;
    this.#options = options;
    const unitIds = rows.groups ?? this.#rows.unitIds;
    this.#dividedCounts = isSplitAtRandom && !unitIds ? this.#rows.counts : undefined;
    this.unitCount = unitIds
      ? countCodes(unitIds)
      : (this.#dividedCounts?.reduce((sum, count) => sum + count, 0) ?? rows.rowCount);
  }

  /** The splits of a cross-validation. The default `splitCount` is 10, 5 by time, and at most one per unit. */
  createSplits(splitCount?: number): SplitSequence {
    const { rowCount, times, weights } = this.#rows;
    const { strata, seed } = this.#options;
    const count = splitCount ?? (times ? DEFAULT_TIME_FOLD_COUNT : Math.min(DEFAULT_FOLD_COUNT, this.unitCount));
    if (this.#dividedCounts) {
      assertFoldCount(Math.max(2, count), this.unitCount, "trials");
      assertSplitCount(count, rowCount);
      const foldCounts = assignTrialsToFolds(this.#dividedCounts, count, createRandom(seed, "folds"), strata);
      return { splitCount: count, createSplit: (splitIndex) => this.#splitTrials(foldCounts[splitIndex]) };
    }
    const folds = this.#assignFolds(count, strata);
    const firstFold = folds.isTimeOrdered ? 1 : 0;
    return {
      splitCount: folds.count - firstFold,
      createSplit: (splitIndex) => splitAtFold(folds, firstFold + splitIndex, weights),
      folds,
    };
  }

  /** One split that validates on about `fraction` of the rows, and leaves at least one row on each side. */
  createHoldout(fraction: number): WeightedSplit {
    const { rowCount, times, groups, unitIds, counts, weights } = this.#rows;
    const { strata, seed } = this.#options;
    const random = createRandom(seed, "hold out");
    if (this.#dividedCounts && this.unitCount > 2)
      return this.#splitTrials(assignTrialsToFolds(this.#dividedCounts, fraction, random, strata)[1]);
    if (rowCount < 2) throw createTooFewRowsError(2, "rows", rowCount);
    if (times) return splitAtFold(assignTimesToFolds(times, [1 - fraction]), 1, weights);
    const getTestSize = (total: number): number => Math.min(total - 1, Math.max(1, Math.round(fraction * total)));
    const splitAtIds = (ids: Int32Array): WeightedSplit => splitAtFold({ count: 2, ids }, 1, weights);
    if (!groups && unitIds && counts) {
      const cells = this.#getBatchCells(random);
      return splitAtIds(takeInt32(sampleTestRows(cells.length, getTestSize(cells.length), random, cells), unitIds));
    }
    const sets = groups ?? unitIds;
    return splitAtIds(
      sets
        ? sampleTestGroups(sets, getTestSize(rowCount), random, strata)
        : sampleTestRows(rowCount, getTestSize(rowCount), random, strata),
    );
  }

  /** The splits on which an estimator selects its round count, epoch count or smoothing. */
  createTuningSplits({
    holdout,
    minValidationRowCount = Infinity,
    shouldOmitSingleStratumFolds,
  }: TuningBudget): WeightedSplit[] {
    const { rowCount, times } = this.#rows;
    if (holdout && rowCount >= holdout.minRowCount) return [this.createHoldout(holdout.fraction)];
    const sequence = this.createSplits(this.#getInternalFoldCount());
    const { splitCount } = sequence;
    // By time, the latest splits come first: their training rows are the most like the final fit's.
    const createSplit = (index: number): WeightedSplit => sequence.createSplit(times ? splitCount - 1 - index : index);
    const maxSplitCount = Math.min(splitCount, Math.ceil((minValidationRowCount * splitCount) / rowCount));
    const strata = shouldOmitSingleStratumFolds ? this.#options.strata : undefined;
    const splits: WeightedSplit[] = [];
    for (let splitIndex = 0; splitIndex < splitCount && splits.length < maxSplitCount; splitIndex++) {
      const split = createSplit(splitIndex);
      const { rowIndices } = split.validation;
      if (!strata || rowIndices.some((row) => strata[row] !== strata[rowIndices[0]])) splits.push(split);
    }
    return splits.length > 0 ? splits : Array.from({ length: maxSplitCount }, (_, index) => createSplit(index));
  }

  /**
   * Folds for statistics that must exclude each row's own fold. Never stratified by label, which would leak it. A row
   * is in one fold, so a counted cell is not divided.
   */
  createCrossFittingFolds(foldCount?: number): Folds {
    return this.#assignFolds(foldCount ?? this.#getInternalFoldCount(this.#dividedCounts && this.#rows.rowCount));
  }

  /** The units and the sample size of a bootstrap that draws `fraction` of the unit count. */
  planBootstrap(fraction: number): BootstrapPlan {
    const { rowCount, groups, times, cellIds } = this.#rows;
    const setIds = groups ?? this.#rows.unitIds ?? cellIds ?? createIndexRange(rowCount);
    const getDrawCount = (unitCount: number): number => Math.max(1, Math.round(fraction * unitCount));
    if (!times) return { unitIds: setIds, unitCount: countCodes(setIds), drawCount: getDrawCount(countCodes(setIds)) };
    const { training, validation } = this.createHoldout(BOOTSTRAP_HOLDOUT_FRACTION);
    const isLatest = scatterWeights({ rowIndices: validation.rowIndices }, new Int32Array(rowCount));
    const { ids: unitIds, count: unitCount } = partitionRows([setIds, isLatest], createIndexRange(rowCount));
    const earlierUnits = Int32Array.from(new Set(takeInt32(unitIds, training.rowIndices)));
    const random = createRandom(this.#options.seed, "bootstrap");
    function drawTrainingSample(): Int32Array {
      const drawCounts = new Int32Array(unitCount);
      for (let draw = getDrawCount(earlierUnits.length); draw > 0; draw--)
        drawCounts[earlierUnits[Math.floor(random() * earlierUnits.length)]]++;
      return drawCounts;
    }
    const timeHoldout = { validationRows: validation.rowIndices, drawTrainingSample };
    return { unitIds, unitCount, drawCount: getDrawCount(unitCount), timeHoldout };
  }

  #getInternalFoldCount(unitCount: number = this.unitCount): number {
    const { times } = this.#rows;
    if (!times) return Math.min(INTERNAL_FOLD_COUNT, unitCount);
    const distinctTimes = new Set<number>();
    for (let row = 0; row < times.length && distinctTimes.size <= INTERNAL_FOLD_COUNT; row++)
      distinctTimes.add(times[row]);
    return Math.max(1, distinctTimes.size - 1);
  }

  /** The split that validates on `validationCounts` of each row's trials, and trains on the others. */
  #splitTrials(validationCounts: Float64Array): WeightedSplit {
    const rowIndices = createIndexRange(validationCounts.length);
    const trainingCounts = (this.#dividedCounts as Float64Array).map((count, row) => count - validationCounts[row]);
    return {
      training: createCountedSubset(this.#rows, rowIndices, trainingCounts),
      validation: createCountedSubset(this.#rows, rowIndices, validationCounts),
    };
  }

  /** Each batch's cell, renumbered at random. As strata, they spread the batches of a cell evenly over the folds. */
  #getBatchCells(random: Random): Int32Array {
    const [cellIds, unitIds] = [this.#rows.cellIds as Int32Array, this.#rows.unitIds as Int32Array];
    const cellRanks = shuffleIndices(createIndexRange(countCodes(cellIds)), random);
    const batchCells = new Int32Array(this.unitCount);
    for (let row = 0; row < unitIds.length; row++) batchCells[unitIds[row]] = cellRanks[cellIds[row]];
    return batchCells;
  }

  #assignFolds(splitCount: number, strata?: Int32Array): Folds {
    const { rowCount, foldIds, times, groups, unitIds, cellIds } = this.#rows;
    if (foldIds) {
      assertFoldCount(2, countCodes(foldIds), "distinct fold ids");
      return { count: countCodes(foldIds), ids: foldIds };
    }
    if (times) {
      if (splitCount >= rowCount) throw createTooFewRowsError(splitCount + 1, "rows", rowCount);
      assertSplitCount(splitCount, rowCount);
      return assignTimesToFolds(
        times,
        Array.from({ length: splitCount }, (_, fold) => (fold + 1) / (splitCount + 1)),
      );
    }
    const random = createRandom(this.#options.seed, "folds");
    const sets = groups ?? unitIds ?? cellIds;
    const setCount = sets ? countCodes(sets) : rowCount;
    // The caller cannot know the number of detected sets, so it caps the fold count instead of raising an error.
    const count = Math.max(2, groups || splitCount > rowCount ? splitCount : Math.min(splitCount, setCount));
    assertFoldCount(count, setCount, groups ? "groups" : "rows");
    if (!sets) return { count, ids: assignRowsToFolds(rowCount, count, random, strata) };
    if (sets !== unitIds || !cellIds) return { count, ids: assignGroupsToFolds(sets, count, random, strata) };
    return { count, ids: takeInt32(assignRowsToFolds(setCount, count, random, this.#getBatchCells(random)), sets) };
  }
}

function assertFoldCount(foldCount: number, unitCount: number, unit: string): void {
  if (foldCount <= unitCount) return;
  throw new ShrinkfitError(
    "TOO_FEW_ROWS",
    `${foldCount} folds require at least ${foldCount} ${unit}; got ${unitCount}. Use fewer folds or more data.`,
  );
}
