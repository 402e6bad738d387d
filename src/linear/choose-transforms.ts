import { type Report, truncateTable, withDisplay } from "../core/display.ts";
import { formatValue } from "../core/errors.ts";
import { checkOptions, deferredRule } from "../core/options.ts";
import { reduceColumns } from "../linalg/qr/reduce.ts";
import { assertNoFormula } from "../model/formula-input.ts";
import { readTrainingData } from "../model/training-data.ts";
import type { Given, Target } from "../model/types.ts";
import type { Column, NumericColumn } from "../table/column.ts";
import { viewAsTable } from "../table/convert.ts";
import type { Input } from "../table/input.ts";
import { assertNoMissingValues } from "../table/missing-values.ts";
import { createInvalidValueError, readFiniteNumbers } from "../table/per-row.ts";
import { matchSchema } from "../table/schema.ts";
import { Table } from "../table/table.ts";

/** The transforms that {@link chooseTransforms} tries. */
export type TransformName = "x" | "sqrt(x)" | "ln(x)" | "x^-1" | "x^-1.5" | "x^-2";

/** The transforms of one column. */
export interface TransformChoice {
  readonly name: string;
  /** R² of the simple regression of y on each transform. NaN if the transform is undefined for any row. */
  readonly rSquared: Readonly<Record<TransformName, number>>;
  /** The transform with the highest R²; the first one on a tie. */
  readonly best: TransformName;
}

/** The result of {@link chooseTransforms}. */
export interface ChosenTransforms {
  /** One for each numeric column. */
  readonly columns: readonly TransformChoice[];
  /** Applies the best transform to each numeric column of `x`. Names and other columns are unchanged. */
  transform(x: Input): Table;
}

const TRANSFORM_NAMES: readonly TransformName[] = ["x", "sqrt(x)", "ln(x)", "x^-1", "x^-1.5", "x^-2"];

/** Negative powers require positive values: they have a pole at 0, and are not monotonic across it. */
function transformValue(transformIndex: number, value: number): number {
  if (transformIndex === 0) return value;
  if (transformIndex === 1) return Math.sqrt(value);
  if (!(value > 0)) return Number.NaN;
  if (transformIndex === 2) return Math.log(value);
  return 1 / (transformIndex === 3 ? value : value * (transformIndex === 4 ? Math.sqrt(value) : value));
}

/** Writes the transformed `values` to `output`. Returns the first row index where the transform is undefined, or −1. */
function applyTransform(transformIndex: number, values: Float64Array, output: Float64Array): number {
  for (let row = 0; row < values.length; row++) {
    output[row] = transformValue(transformIndex, values[row]);
    if (!Number.isFinite(output[row]) && !Number.isNaN(values[row])) return row;
  }
  return -1;
}

function transformRows(choices: readonly TransformChoice[], x: Input): Table {
  const table = viewAsTable(x);
  const numericSchema = { names: choices.map(({ name }) => name), levels: choices.map(() => null) };
  const sourceColumns = (matchSchema(numericSchema, table) as Table).columns as readonly NumericColumn[];
  const transformedColumns = new Map<string, Column>();
  for (const [index, { name, best: bestTransform }] of choices.entries()) {
    if (bestTransform === "x") continue;
    const values = new Float64Array(table.rows);
    const row = applyTransform(TRANSFORM_NAMES.indexOf(bestTransform), sourceColumns[index].values, values);
    if (row >= 0)
      throw createInvalidValueError(
        { column: sourceColumns[index], columnName: name, argumentName: `column ${formatValue(name)}` },
        row,
        `${bestTransform} is undefined for that value: drop the row`,
      );
    transformedColumns.set(name, { type: "number", values });
  }
  return new Table(
    table.rows,
    table.names,
    table.names.map((name, index) => transformedColumns.get(name) ?? table.columns[index]),
  );
}

function createReport({ columns }: ChosenTransforms): Report {
  const rows = columns.map(({ name, rSquared, best: bestTransform }) => [
    name,
    ...TRANSFORM_NAMES.map((transformName) => rSquared[transformName]),
    bestTransform,
  ]);
  return {
    title: "R² of y on each transform of each column",
    parts: truncateTable({ header: ["column", ...TRANSFORM_NAMES, "best"], rows }),
  };
}

/** A separate function, so that the closure does not retain the training data. */
function createResult(columns: readonly TransformChoice[]): ChosenTransforms {
  return withDisplay<ChosenTransforms>({ columns, transform: (x) => transformRows(columns, x) }, createReport);
}

/** For each numeric column, the R² of y on x, √x, ln x, x⁻¹, x^−1.5 and x⁻², and the best of them. */
export function chooseTransforms(x: Input, y: Target<number>, options?: Pick<Given, "weights">): ChosenTransforms {
  const table = viewAsTable(x);
  assertNoFormula(table, y);
  const trainingData = readTrainingData(table, y, checkOptions("chooseTransforms", options, { weights: deferredRule }));
  const { schema, rowCount, weights, features } = trainingData;
  const target = readFiniteNumbers(trainingData.target);
  assertNoMissingValues(features, trainingData.sourceRowIndices);
  const buffers = TRANSFORM_NAMES.map(() => new Float64Array(rowCount));

  function chooseColumnTransform(name: string, values: Float64Array): TransformChoice {
    const validTransformIndices = [...TRANSFORM_NAMES.keys()].filter(
      (transformIndex) => applyTransform(transformIndex, values, buffers[transformIndex]) < 0,
    );
    const { factor } = reduceColumns(
      [target, ...validTransformIndices.map((transformIndex) => buffers[transformIndex])],
      { weights },
    );
    const rSquaredValues = TRANSFORM_NAMES.map(() => Number.NaN);
    for (const [index, transformIndex] of validTransformIndices.entries()) {
      rSquaredValues[transformIndex] =
        factor.column(0).reduce((sum, value, row) => sum + value * factor.get(row, index + 1), 0) ** 2;
    }
    // On a two-valued column all transforms tie; the tolerance keeps rounding error from breaking the tie.
    const bestIndex = validTransformIndices.reduce(
      (currentBestIndex, transformIndex) =>
        rSquaredValues[transformIndex] > rSquaredValues[currentBestIndex] + 1e-12 ? transformIndex : currentBestIndex,
      0,
    );
    const rSquared = Object.fromEntries(
      TRANSFORM_NAMES.map((transformName, index) => [transformName, rSquaredValues[index]]),
    ) as TransformChoice["rSquared"];
    return { name, rSquared, best: TRANSFORM_NAMES[bestIndex] };
  }

  const columns = (features as Table).columns.flatMap((column, index) =>
    column.type === "text" ? [] : [chooseColumnTransform(schema.names[index], column.values)],
  );
  return createResult(columns);
}
