// Partitions the caller's x and y by one holdout.

import { ShrinkfitError } from "../core/errors.ts";
import { assertOptionsUnset, checkOptions, createNumberRule, isList, withForeignNames } from "../core/options.ts";
import { Matrix } from "../linalg/matrix.ts";
import type { SparseMatrix } from "../linalg/sparse-matrix.ts";
import { createCommonRules } from "../model/common-options.ts";
import { readTrainingRows } from "../model/training-data.ts";
import { type AggregatedRows, takeTrainingRows } from "../model/training-rows.ts";
import { collapseOutcomes } from "../model/trials.ts";
import type { PerRow, Target } from "../model/types.ts";
import { type Column, takeFloat64, type Value } from "../table/column.ts";
import { type Input, readFeatures, takeFeatureRows } from "../table/input.ts";
import { readFiniteNumbers, readPerRowArgument } from "../table/per-row.ts";
import { Table } from "../table/table.ts";
import { toRowIndices } from "./splits.ts";
import { countRows, createSplitRules, readValidationPolicy, type SplitOptions } from "./splitters.ts";

/** Options of {@link trainTestSplit}. */
export interface TrainTestOptions extends SplitOptions {
  /** Default 0.25. */
  readonly testFraction?: number;
  /** Makes y a success count. Each row's trials are then divided, so a row can be in both partitions. */
  readonly trialCounts?: PerRow<number>;
}

/** The type of a partition of `x`: arrays and matrices keep their type, and other inputs become a table. */
export type PartOf<X> = X extends readonly (infer Row)[] ? Row[] : X extends Matrix | SparseMatrix ? X : Table;

/** The two partitions of `x`, and their row indices in `x`. */
export interface TrainTest<X> {
  readonly train: PartOf<X>;
  readonly test: PartOf<X>;
  readonly trainRows: Int32Array;
  readonly testRows: Int32Array;
}

/** The two partitions of `y`. A column name is returned unchanged, because both partitions of `x` keep that column. */
export interface TrainTestTargets<Y> {
  readonly trainY: Y extends string
    ? Y
    : Y extends Float64Array
      ? Float64Array
      : Y extends ArrayLike<infer Item>
        ? Item[]
        : never;
  readonly testY: this["trainY"];
  /** With the option `trialCounts`: the trial count of each row of the partition. */
  readonly trainTrialCounts?: Float64Array;
  readonly testTrialCounts?: Float64Array;
}

function takeItems(values: ArrayLike<unknown>, rowIndices: Int32Array): ArrayLike<unknown> {
  if (values instanceof Float64Array) return takeFloat64(values, rowIndices);
  const items = isList(values) ? values : Array.from(values);
  const result = new Array(rowIndices.length);
  for (let index = 0; index < rowIndices.length; index++) result[index] = items[rowIndices[index]];
  return result;
}

function takeInputRows(x: Input, rowIndices: Int32Array): unknown {
  if (Array.isArray(x)) return takeItems(x, rowIndices);
  if (!(x instanceof Matrix)) return readFeatures(takeFeatureRows(readFeatures(x), rowIndices));
  const result = Matrix.zeros(rowIndices.length, x.columns);
  for (let column = 0; column < x.columns; column++) {
    const [sourceColumn, targetColumn] = [x.column(column), result.column(column)];
    for (let index = 0; index < rowIndices.length; index++) targetColumn[index] = sourceColumn[rowIndices[index]];
  }
  return result;
}

/** `partition` with the `values` of each column that `name` refers to replaced. */
function replaceNamedColumns(
  partition: Input,
  replacements: readonly (readonly [name: unknown, values: Float64Array])[],
): Input {
  const valuesByName = new Map(replacements.filter(([name]) => typeof name === "string"));
  if (valuesByName.size === 0) return partition;
  if (partition instanceof Table) {
    const columns = partition.names.map((name, index): Column => {
      const values = valuesByName.get(name);
      return values ? { type: "number", values } : partition.columns[index];
    });
    return new Table(partition.rows, partition.names, columns);
  }
  if (!Array.isArray(partition) || isList(partition[0])) {
    throw new ShrinkfitError(
      "INVALID_OPTION",
      "trainTestSplit: y and trialCounts can name columns of a table or of records, but not of a matrix. Pass them as arrays.",
    );
  }
  return partition.map((record, row) => ({
    ...record,
    ...Object.fromEntries(Array.from(valuesByName, ([name, values]) => [name, values[row]])),
  }));
}

function splitTrials(x: Input, y: Target, options: TrainTestOptions): unknown {
  const { trialCounts, testFraction = 0.25 } = options;
  const rows = readTrainingRows(x, y, { trialCounts });
  const policy = readValidationPolicy("trainTestSplit", { x, rowCount: countRows(x), rows }, options);
  const { training, validation } = policy.createHoldout(testFraction);
  const entries = Object.entries({ train: training, test: validation }).flatMap(([side, subset]) => {
    const cells = collapseOutcomes(takeTrainingRows(rows, subset)) as AggregatedRows;
    const rowIndices = cells.sourceRowIndices as Int32Array;
    const successCounts = readFiniteNumbers(cells.target);
    const replacements = [
      [y, successCounts],
      [trialCounts, cells.trialCounts],
    ] as const;
    return [
      [side, replaceNamedColumns(takeInputRows(x, rowIndices) as Input, replacements)],
      [`${side}Rows`, rowIndices],
      [`${side}Y`, typeof y === "string" ? y : y instanceof Float64Array ? successCounts : Array.from(successCounts)],
      [`${side}TrialCounts`, cells.trialCounts],
    ];
  });
  return Object.fromEntries(entries);
}

/** Splits rows into a training set and a test set, each in the original row order. */
export function trainTestSplit<X extends Input, Y extends PerRow<Value>>(
  x: X,
  y: Y,
  options?: TrainTestOptions,
): TrainTest<X> & TrainTestTargets<Y>;
export function trainTestSplit<X extends Input>(x: X, options?: TrainTestOptions): TrainTest<X>;
export function trainTestSplit(
  x: Input,
  yOrOptions?: PerRow<Value> | TrainTestOptions,
  trailingOptions?: TrainTestOptions,
): unknown {
  const y = (yOrOptions as PerRow<Value> | undefined)?.length === undefined ? undefined : (yOrOptions as PerRow<Value>);
  const options = checkOptions(
    "trainTestSplit",
    y === undefined ? ((yOrOptions as TrainTestOptions) ?? trailingOptions) : trailingOptions,
    {
      ...createSplitRules(),
      testFraction: withForeignNames(createNumberRule({ exclusiveMin: 0, exclusiveMax: 1 }), "test_size", "fraction"),
      trialCounts: createCommonRules().trialCounts,
    },
  );
  if (y === undefined) assertOptionsUnset("trainTestSplit", options, ["trialCounts"], "without y");
  else if (options.trialCounts !== undefined) return splitTrials(x, y as Target, options);
  const rowCount = countRows(x);
  const target = y === undefined ? undefined : readPerRowArgument("y", y, x, rowCount);
  const policy = readValidationPolicy("trainTestSplit", { x, rowCount, rows: { rowCount, target } }, options);
  const { train, test } = toRowIndices(policy.createHoldout(options.testFraction ?? 0.25));
  const partitions = { train: takeInputRows(x, train), test: takeInputRows(x, test), trainRows: train, testRows: test };
  if (y === undefined) return partitions;
  const [trainY, testY] = [train, test].map((rowIndices) => (typeof y === "string" ? y : takeItems(y, rowIndices)));
  return { ...partitions, trainY, testY };
}
