import { formatNumber, type Report, truncateTable, withDisplay } from "../core/display.ts";
import { formatValue, ShrinkfitError } from "../core/errors.ts";
import {
  checkOptions,
  createArrayRule,
  createEnumRule,
  createIntegerRule,
  createUnionRule,
  deferredRule,
  stringRule,
  withForeignNames,
} from "../core/options.ts";
import type { FitStatus } from "../core/progress.ts";
import { createIndexRange, createRandom, shuffleIndices } from "../core/random.ts";
import { withSourceRowIndices } from "../core/row-error.ts";
import { Matrix } from "../linalg/matrix.ts";
import { SparseMatrix } from "../linalg/sparse-matrix.ts";
import { createMetricRule, getDefaultScorer, type Metric, scoreModel, toScorer } from "../metrics/scorer.ts";
import { createCommonRules } from "../model/common-options.ts";
import type { SurvivalParameters } from "../model/survival.ts";
import { readRowsWithFormula } from "../model/training-data.ts";
import type { CommonOptions, Model, PredictOptions, Target } from "../model/types.ts";
import { type FitTask, getFitStatus, reportProgress, runFit } from "../runtime/fit-runner.ts";
import { type Column, getColumnValue, takeColumnRows } from "../table/column.ts";
import { findColumnIndices } from "../table/column-source.ts";
import { createColumnSource, type Features, getColumnNames, type Input } from "../table/input.ts";
import { Table } from "../table/table.ts";
import { getFitParameters, getTargetValues } from "../validation/meta-estimator.ts";
import { summarizeScores } from "../validation/scores.ts";

/** Options of {@link permutationImportance}. `offset` and `unseen` go to the model's `predict`. */
export interface PermutationOptions
  extends Pick<CommonOptions, "weights" | "seed" | "onProgress">,
    Pick<PredictOptions, "offset" | "unseen">,
    SurvivalParameters {
  /** Default: the log loss for a classifier, the concordance index for a Cox model, and the mean squared error otherwise. */
  readonly metric?: Metric;
  /** How many times each column is shuffled. Default 5. */
  readonly repeats?: number;
  /** The columns to shuffle. Those of an inner array are shuffled together. Default: each column of `x`. */
  readonly columns?: readonly (string | readonly string[])[];
}

/** How much worse a model scores when one column, or one group of them, is shuffled. */
export interface ShuffledFeature {
  readonly name: string;
  /** The mean of `byRepeat`. Positive means a worse score, whether the metric is minimized or maximized. */
  readonly importance: number;
  /** The standard error of that mean over the shuffles, on these rows. NaN for a single shuffle. */
  readonly standardError: number;
  readonly byRepeat: Float64Array;
}

/** The result of {@link permutationImportance}. */
export interface PermutationImportance extends FitStatus {
  readonly metric: string;
  /** The score with nothing shuffled. */
  readonly baseline: number;
  /** The most important first. */
  readonly features: readonly ShuffledFeature[];
}

/** Returns `x` with the rows of `columns` permuted. The result is valid until the next call. */
type Shuffler = (columns: readonly number[], permutation: Int32Array) => Input;

function createSparseShuffler(x: SparseMatrix): Shuffler {
  const { rows: rowCount, columnStarts: starts, names } = x;
  const [indices, values] = [x.rowIndices.slice(), x.values.slice()];
  const valuesByRow = new Float64Array(rowCount);
  let permutedColumns: readonly number[] = [];
  return (columns, permutation) => {
    for (const column of permutedColumns) {
      indices.set(x.rowIndices.subarray(starts[column], starts[column + 1]), starts[column]);
      values.set(x.values.subarray(starts[column], starts[column + 1]), starts[column]);
    }
    for (const column of columns) {
      const [start, end] = [starts[column], starts[column + 1]];
      for (let entryIndex = start; entryIndex < end; entryIndex++) {
        indices[entryIndex] = permutation[indices[entryIndex]];
        valuesByRow[indices[entryIndex]] = values[entryIndex];
      }
      indices.subarray(start, end).sort();
      for (let entryIndex = start; entryIndex < end; entryIndex++)
        values[entryIndex] = valuesByRow[indices[entryIndex]];
    }
    permutedColumns = columns;
    return new SparseMatrix(rowCount, { starts, indices, values }, names);
  };
}

/** Unnamed columns are matched by index, so they must be passed to the model without names. */
export function createUnnamedInputBuilder({ rows: rowCount, columns }: Table): (columns: readonly Column[]) => Input {
  if (columns.some(({ type }) => type === "text")) {
    return (newColumns) =>
      Array.from({ length: rowCount }, (_, row) => newColumns.map((column) => getColumnValue(column, row)));
  }
  const matrix = Matrix.zeros(rowCount, columns.length);
  let writtenColumns: readonly Column[] = [];
  return (newColumns) => {
    for (const [index, column] of newColumns.entries()) {
      if (column !== writtenColumns[index] && column.type !== "text") matrix.column(index).set(column.values);
    }
    writtenColumns = newColumns;
    return matrix;
  };
}

function createShuffler(features: Features, isNamed: boolean): Shuffler {
  if (features instanceof SparseMatrix) return createSparseShuffler(features);
  const buildInput = isNamed
    ? (columns: readonly Column[]): Input => new Table(features.rows, features.names, columns)
    : createUnnamedInputBuilder(features);
  return (columns, permutation) =>
    buildInput(
      features.columns.map((column, index) => (columns.includes(index) ? takeColumnRows(column, permutation) : column)),
    );
}

/**
 * How much worse any model scores on `x` and `y` when one column at a time is shuffled. Use validation rows: on the
 * training rows, a column that the model has overfitted also appears important.
 */
export function permutationImportance(
  model: Model,
  x: Input,
  y: Target,
  rawOptions?: PermutationOptions,
): PermutationImportance {
  return runFit(createPermutationImportanceTask(model, x, y, rawOptions), rawOptions);
}

/** The task that {@link permutationImportance} runs. */
export function* createPermutationImportanceTask(
  model: Model,
  x: Input,
  y: Target,
  rawOptions?: PermutationOptions,
): FitTask<PermutationImportance> {
  const { weights, seed, onProgress } = createCommonRules();
  const options = checkOptions("permutationImportance", rawOptions, {
    weights,
    seed,
    onProgress,
    offset: deferredRule,
    event: deferredRule,
    strata: deferredRule,
    unseen: createEnumRule("error", "mean"),
    metric: createMetricRule(),
    repeats: withForeignNames(createIntegerRule(1, 1000), "n_repeats", "nsim"),
    columns: createArrayRule(createUnionRule(stringRule, createArrayRule(stringRule))),
  });
  if (typeof model?.predict !== "function") {
    throw new ShrinkfitError(
      "INVALID_INPUT",
      `permutationImportance: model must be a fitted model; got ${formatValue(model)}.`,
    );
  }
  const { repeats: repeatCount = 5, unseen } = options;
  const trainingRows = readRowsWithFormula(x, y, options);
  const { features, offset } = trainingRows;
  const yTrue = getTargetValues(trainingRows.target);
  const scorer = options.metric ? toScorer(options.metric) : getDefaultScorer(model);
  const isNamed = x instanceof SparseMatrix ? x.names !== undefined : createColumnSource(x).hasNames;
  const inputNames = getColumnNames(features);
  const names = !isNamed && model.featureNames?.length === inputNames.length ? model.featureNames : inputNames;
  const columnGroups =
    options.columns?.map((group) => findColumnIndices(names, [...new Set([group].flat())])) ??
    names.map((_, index) => [index]);

  const shuffleColumns = createShuffler(features, isNamed);
  const predictOptions = (offset ?? unseen) && { ...(offset && { offset }), ...(unseen && { unseen }) };
  const survival = trainingRows.events && getFitParameters(trainingRows);
  const scoreInput = (input: Input): number =>
    scoreModel(scorer, model, input, yTrue, trainingRows.weights, predictOptions, survival);
  const baseline = withSourceRowIndices(trainingRows.sourceRowIndices, () =>
    scoreInput(shuffleColumns([], createIndexRange(0))),
  );
  // Every column uses the same permutations, which reduces the variance of their differences.
  const permutations = Array.from({ length: repeatCount }, (_, repeat) =>
    shuffleIndices(createIndexRange(trainingRows.rowCount), createRandom(options.seed, repeat)),
  );
  const results: ShuffledFeature[] = [];
  for (const group of columnGroups) {
    const byRepeat = Float64Array.from(permutations, (permutation) => {
      const permutedScore = scoreInput(shuffleColumns(group, permutation));
      return scorer.higherIsBetter ? baseline - permutedScore : permutedScore - baseline;
    });
    const { mean: importance, standardError } = summarizeScores(byRepeat, Array(repeatCount).fill(1));
    results.push({ name: group.map((column) => names[column]).join(" + "), importance, standardError, byRepeat });
    if (!(yield* reportProgress({ stage: "columns", completed: results.length, total: columnGroups.length }))) break;
  }
  results.sort((first, second) => second.importance - first.importance);
  const importance: PermutationImportance = {
    metric: scorer.name,
    baseline,
    features: results,
    ...(yield* getFitStatus()),
  };
  return Object.freeze(withDisplay(importance, createImportanceReport));
}

function createImportanceReport({ metric, baseline, features, warnings }: PermutationImportance): Report {
  const rows = features.map(({ name, importance, standardError }) => [name, importance, standardError]);
  return {
    title: `Permutation importance: how much worse ${metric} gets, from ${formatNumber(baseline)}`,
    parts: [
      ...truncateTable({ header: ["feature", "importance", "standard error"], rows }),
      ...warnings.map((warning) => `Warning: ${warning}`),
    ],
  };
}
