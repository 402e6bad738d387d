// The mean prediction of any model when one or two columns are set to each value of a grid.
import { type Report, truncateTable, withDisplay } from "../core/display.ts";
import { formatValue, ShrinkfitError } from "../core/errors.ts";
import {
  assertOptionsUnset,
  checkOptions,
  createIntegerRule,
  deferredRule,
  isList,
  type OptionRule,
  withForeignNames,
} from "../core/options.ts";
import { createIndexRange } from "../core/random.ts";
import { SparseMatrix } from "../linalg/sparse-matrix.ts";
import { isClassifier } from "../model/is-classifier.ts";
import type { Given, Label, Model, PredictOptions } from "../model/types.ts";
import { computeQuantiles } from "../stats/quantiles.ts";
import {
  type Column,
  getColumnLength,
  getColumnValue,
  isMissing,
  takeColumnRows,
  type Value,
} from "../table/column.ts";
import { findColumnIndices } from "../table/column-source.ts";
import {
  createColumnSource,
  type Features,
  getColumnNames,
  type Input,
  readFeatures,
  takeFeatureRows,
} from "../table/input.ts";
import { readFiniteNumbers, readPerRowArgument } from "../table/per-row.ts";
import { Table } from "../table/table.ts";
import { createUnnamedInputBuilder } from "./permutation-importance.ts";

/** Options of {@link computePartialDependence}. `offset`, `unseen` and `threads` go to the model. */
export interface PartialDependenceOptions
  extends Pick<Given, "weights" | "trialCounts">,
    Omit<PredictOptions, "threshold"> {
  /** The maximum number of default grid values per column. Default 20. */
  readonly gridSize?: number;
  /** The values of a column, by name, in place of its default grid. */
  readonly grid?: Readonly<Record<string, ArrayLike<Value>>>;
  /** For a classifier: the class whose probability is averaged. Default: the second of two. */
  readonly label?: Label;
}

/** The result of {@link computePartialDependence}. */
export interface PartialDependence {
  readonly columns: readonly string[];
  /** The values of each of `columns`. */
  readonly grids: readonly (readonly (number | string | boolean | Date | null)[])[];
  /** The mean prediction at each grid point. With two columns, point (i, j) has the index i × `grids[1].length` + j. */
  readonly values: Float64Array;
  /** For a classifier: the class whose probabilities `values` are. */
  readonly label?: Label;
}

const FUNCTION_NAME = "computePartialDependence";
const DEFAULT_GRID_SIZE = 20;
const MAX_GRID_SIZE = 1000;

const gridRule: OptionRule = {
  description: `an object that maps column names to arrays of 1 to ${MAX_GRID_SIZE} values`,
  accepts: (value) =>
    typeof value === "object" &&
    value !== null &&
    Object.values(value).every((values) => isList(values) && values.length > 0 && values.length <= MAX_GRID_SIZE),
};

/** Up to `gridSize` distinct values; beyond that, the most frequent levels, or equal steps from the 5% to the 95% quantile. */
function createDefaultGrid(column: Column, name: string, gridSize: number, weights: Float64Array): Column {
  const rowIndices = createIndexRange(weights.length).filter((row) => !isMissing(column, row));
  if (rowIndices.length === 0) {
    throw new ShrinkfitError(
      "INVALID_INPUT",
      `${FUNCTION_NAME}: column ${formatValue(name)} has only missing values.`,
      { columnName: name },
    );
  }
  if (column.type === "text") {
    const totals = new Float64Array(column.levels.length);
    for (const row of rowIndices) totals[column.codes[row]] += weights[row];
    const codes = createIndexRange(totals.length).filter((code) => totals[code] > 0);
    codes.sort((first, second) => totals[second] - totals[first]);
    const compareLevels = (first: number, second: number): number =>
      column.levels[first] < column.levels[second] ? -1 : 1;
    return { ...column, codes: codes.slice(0, gridSize).sort(compareLevels) };
  }
  const values = Float64Array.from(rowIndices, (row) => column.values[row]);
  const distinctValues = values.toSorted().filter((value, index, sorted) => value !== sorted[index - 1]);
  if (distinctValues.length <= gridSize) return { ...column, values: distinctValues };
  const quantiles = computeQuantiles(values, [0.05, 0.95]);
  const [min, max] =
    quantiles[0] < quantiles[1] ? quantiles : [distinctValues[0], distinctValues[distinctValues.length - 1]];
  const steps = Float64Array.from({ length: gridSize }, (_, index) => min + (max - min) * (index / (gridSize - 1)));
  // A model may treat an integer column as a factor, whose levels are the observed values.
  if (!distinctValues.every(Number.isInteger)) return { ...column, values: steps };
  const observedSteps = steps.map((step) => distinctValues.find((value) => value >= step) ?? max);
  return { ...column, values: Float64Array.from(new Set(observedSteps)) };
}

function readColumn(features: Features, index: number): Column {
  if (features instanceof Table) return features.columns[index];
  const values = new Float64Array(features.rows);
  for (let entry = features.columnStarts[index]; entry < features.columnStarts[index + 1]; entry++)
    values[features.rowIndices[entry]] = features.values[entry];
  return { type: "number", values };
}

function replaceSparseColumn(matrix: SparseMatrix, index: number, column: Column): SparseMatrix {
  if (column.type === "text")
    throw new ShrinkfitError("INVALID_OPTION", `${FUNCTION_NAME}: grid must be numeric where x is a SparseMatrix.`);
  const { rows: rowCount, columnStarts } = matrix;
  const [start, end, entryCount] = [columnStarts[index], columnStarts[index + 1], columnStarts[matrix.columns]];
  const addedCount = rowCount - (end - start);
  function spliceEntries<Entries extends Int32Array | Float64Array>(
    target: Entries,
    source: Entries,
    inserted: Entries,
  ): Entries {
    target.set(source.subarray(0, start));
    target.set(inserted, start);
    target.set(source.subarray(end, entryCount), start + rowCount);
    return target;
  }
  const compressed = {
    starts: columnStarts.map((columnStart, columnIndex) => columnStart + (columnIndex > index ? addedCount : 0)),
    indices: spliceEntries<Int32Array>(
      new Int32Array(entryCount + addedCount),
      matrix.rowIndices,
      createIndexRange(rowCount),
    ),
    values: spliceEntries<Float64Array>(new Float64Array(entryCount + addedCount), matrix.values, column.values),
  };
  return new SparseMatrix(rowCount, compressed, matrix.names);
}

/** Returns a function that replaces the columns at `indices`. Its result is valid until the next call. */
function createColumnReplacer(
  features: Features,
  indices: readonly number[],
  isNamed: boolean,
): (columns: Column[]) => Input {
  if (features instanceof SparseMatrix)
    return (columns) =>
      columns.reduce((matrix, column, axis) => replaceSparseColumn(matrix, indices[axis], column), features);
  const buildInput = isNamed
    ? (columns: readonly Column[]): Input => new Table(features.rows, features.names, columns)
    : createUnnamedInputBuilder(features);
  return (columns) => buildInput(features.columns.map((column, index) => columns[indices.indexOf(index)] ?? column));
}

/** The grid index on each axis of the point at `pointIndex` of `values`. */
export function getGridIndices({ grids }: Pick<PartialDependence, "grids">, pointIndex: number): number[] {
  return grids.length === 1 ? [pointIndex] : [Math.floor(pointIndex / grids[1].length), pointIndex % grids[1].length];
}

function createDependenceReport({ columns, grids, values, label }: PartialDependence): Report {
  const rows = Array.from(values, (value, pointIndex) => [
    ...getGridIndices({ grids }, pointIndex)
      .map((index, axis) => grids[axis][index])
      .map((gridValue) => (gridValue instanceof Date ? gridValue.toISOString() : gridValue)),
    value,
  ]);
  const header = [...columns, label === undefined ? "mean prediction" : `mean probability of ${label}`];
  return { title: `Partial dependence on ${columns.join(" and ")}`, parts: truncateTable({ header, rows }) };
}

/** The mean prediction over the rows of `x` with one or two `columns` set to each grid value. It predicts `x` once per grid point. */
export function computePartialDependence(
  model: Model,
  x: Input,
  columns: string | readonly string[],
  rawOptions?: PartialDependenceOptions,
): PartialDependence {
  const {
    gridSize = DEFAULT_GRID_SIZE,
    grid = {},
    label,
    weights,
    trialCounts,
    offset,
    ...predictOptions
  } = checkOptions(FUNCTION_NAME, rawOptions, {
    gridSize: withForeignNames(createIntegerRule(2, MAX_GRID_SIZE), "grid_resolution"),
    grid: gridRule,
    label: deferredRule,
    weights: deferredRule,
    trialCounts: deferredRule,
    offset: deferredRule,
    unseen: deferredRule,
    threads: deferredRule,
  });
  if (typeof model?.predict !== "function")
    throw new ShrinkfitError(
      "INVALID_INPUT",
      `${FUNCTION_NAME}: model must be a fitted model; got ${formatValue(model)}.`,
    );
  if (!isClassifier(model)) assertOptionsUnset(FUNCTION_NAME, { label }, ["label"], "on a regressor");
  const names = [columns].flat();
  if (![1, 2].includes(names.length) || names[0] === names[1] || names.some((name) => typeof name !== "string"))
    throw new ShrinkfitError(
      "INVALID_INPUT",
      `${FUNCTION_NAME}: columns must be 1 or 2 distinct column names; got ${formatValue(columns)}.`,
    );
  const unknownName = Object.keys(grid).find((name) => !names.includes(name));
  if (unknownName !== undefined)
    throw new ShrinkfitError(
      "INVALID_OPTION",
      `${FUNCTION_NAME}: grid has the key ${formatValue(unknownName)}, which is not in columns.`,
    );

  const input = readFeatures(x);
  const readNumbers = (name: string, values: Given["weights"], min?: number): Float64Array | undefined =>
    values === undefined ? undefined : readFiniteNumbers(readPerRowArgument(name, values, input, input.rows), min);
  const [inputWeights, counts, offsets] = [
    readNumbers("weights", weights, 0),
    readNumbers("trialCounts", trialCounts, 0),
    readNumbers("offset", offset),
  ];
  const getWeight = (row: number): number => (inputWeights?.[row] ?? 1) * (counts?.[row] ?? 1);
  const rowIndices = createIndexRange(input.rows).filter((row) => getWeight(row) > 0);
  if (rowIndices.length === 0)
    throw new ShrinkfitError("TOO_FEW_ROWS", `${FUNCTION_NAME}: x must have at least 1 row of positive weight.`);
  const features = rowIndices.length < input.rows ? takeFeatureRows(input, rowIndices) : input;
  const rowWeights = Float64Array.from(rowIndices, getWeight);
  const totalWeight = rowWeights.reduce((sum, weight) => sum + weight, 0);
  const modelOptions = {
    ...predictOptions,
    ...(offsets && { offset: Float64Array.from(rowIndices, (row) => offsets[row]) }),
  };

  const isNamed = x instanceof SparseMatrix ? x.names !== undefined : createColumnSource(x).hasNames;
  const inputNames = getColumnNames(features);
  const indices = findColumnIndices(
    !isNamed && model.featureNames?.length === inputNames.length ? model.featureNames : inputNames,
    names,
  );
  const gridColumns = names.map((name, axis) =>
    Object.hasOwn(grid, name)
      ? readColumn(readFeatures({ [name]: grid[name] }), 0)
      : createDefaultGrid(readColumn(features, indices[axis]), name, gridSize, rowWeights),
  );
  const grids = gridColumns.map((column) =>
    Array.from({ length: getColumnLength(column) }, (_, index) => getColumnValue(column, index)),
  );
  const replaceColumns = createColumnReplacer(features, indices, isNamed);
  const values = Float64Array.from({ length: grids[0].length * (grids[1]?.length ?? 1) }, (_, pointIndex) => {
    const modified = replaceColumns(
      getGridIndices({ grids }, pointIndex).map((index, axis) =>
        takeColumnRows(gridColumns[axis], new Int32Array(features.rows).fill(index)),
      ),
    );
    const predictions = isClassifier(model)
      ? model.predictProbability(modified, label, modelOptions)
      : (model.predict(modified, modelOptions) as ArrayLike<number>);
    return rowWeights.reduce((sum, weight, row) => sum + weight * predictions[row], 0) / totalWeight;
  });
  const result: PartialDependence = {
    columns: names,
    grids,
    values,
    ...(isClassifier(model) && { label: label ?? model.classes[1] }),
  };
  return Object.freeze(withDisplay(result, createDependenceReport));
}
