import { takeColumnRows, takeFloat64, takeInt32 } from "../table/column.ts";
import { type Features, takeFeatureRows } from "../table/input.ts";
import type { ArgumentColumn } from "../table/per-row.ts";
import type { SurvivalRows } from "./survival.ts";

/** Validated training rows, without zero-weight rows. Arrays may alias the caller's: never mutate or retain them. */
export interface TrainingRows extends SurvivalRows {
  readonly rowCount: number;
  /** May hold missing values. */
  readonly features: Features;
  /** Read it with `readFiniteNumbers` or `readClasses`. */
  readonly target: ArgumentColumn;
  /** All positive, if present. */
  readonly weights?: Float64Array;
  readonly offset?: Float64Array;
  /** Each row's group, numbered from 0. */
  readonly groups?: Int32Array;
  /** Each row's fold, numbered from 0, where the caller gave fold ids. */
  readonly foldIds?: Int32Array;
  /** Each row's position in time. */
  readonly times?: Float64Array;
  /** Each row's index in the caller's input, if rows were dropped or repeated. */
  readonly sourceRowIndices?: Int32Array;
  /** The row count of the caller's input. Default `rowCount`. */
  readonly inputRowCount?: number;
  /** The number of independent trials that each row stands for, which `weights` includes as a factor. */
  readonly counts?: Float64Array;
  /** With `counts`: rows with equal ids are the outcomes of one cell, and have equal features. */
  readonly cellIds?: Int32Array;
  /** Rows with equal ids, numbered from 0, stay on one side of a split: copies, or the outcomes of a batch of trials. */
  readonly unitIds?: Int32Array;
  /** Whether `detectRepeats` has set `counts`, `cellIds` and `unitIds` where they apply. */
  readonly areRepeatsDetected?: boolean;
  /** With the `trialCounts` option: the caller's rows, which `cellIds` index. */
  readonly aggregated?: AggregatedRows;
}

/** One row per cell: `target` is the success count, and `weights` are the caller's, without the trial counts. */
export interface AggregatedRows extends TrainingRows {
  /** All at least 1. */
  readonly trialCounts: Float64Array;
}

/** One side of a split. */
export interface RowSubset {
  readonly rowIndices: Int32Array;
  /** The weight of each entry of `rowIndices`, which replaces the row's own. Default 1. */
  readonly weights?: Float64Array;
  /** The trial count of each entry, if the split divides the rows' trials. */
  readonly counts?: Float64Array;
}

/** The mean number of trials that a row stands for. Parameters that count rows are divided by it. */
export function computeTrialsPerRow({ counts }: Pick<TrainingRows, "counts">): number {
  return counts ? counts.reduce((sum, count) => sum + count, 0) / counts.length : 1;
}

/** The rows at `rowIndices`, which may repeat, with their target and per-row parameters. */
export function takeTrainingRows(rows: TrainingRows, { rowIndices, weights, counts }: RowSubset): TrainingRows {
  const sourceRowIndices = rows.sourceRowIndices ? takeInt32(rows.sourceRowIndices, rowIndices) : rowIndices;
  const takeArgumentRows = (argument: ArgumentColumn): ArgumentColumn => ({
    ...argument,
    column: takeColumnRows(argument.column, rowIndices),
    sourceRowIndices,
  });
  return {
    rowCount: rowIndices.length,
    features: takeFeatureRows(rows.features, rowIndices),
    target: takeArgumentRows(rows.target),
    weights,
    offset: rows.offset && takeFloat64(rows.offset, rowIndices),
    events: rows.events && takeFloat64(rows.events, rowIndices),
    hazardStrata: rows.hazardStrata && takeArgumentRows(rows.hazardStrata),
    groups: rows.groups && takeInt32(rows.groups, rowIndices),
    foldIds: rows.foldIds && takeInt32(rows.foldIds, rowIndices),
    times: rows.times && takeFloat64(rows.times, rowIndices),
    counts: counts ?? (rows.counts && takeFloat64(rows.counts, rowIndices)),
    cellIds: rows.cellIds && takeInt32(rows.cellIds, rowIndices),
    aggregated: rows.aggregated,
    inputRowCount: rows.inputRowCount,
    sourceRowIndices,
  };
}
