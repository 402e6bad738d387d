// Centers and scales a batch's columns so that SGD is invariant to their units, while preserving sparsity.
import { ShrinkfitError } from "../../core/errors.ts";
import { computeCenter, sampleCenteringRows } from "../../design/centering.ts";
import { createDesignMatrix } from "../../design/design-matrix.ts";
import type { SparseMatrix } from "../../linalg/sparse-matrix.ts";
import { takeSparseColumns } from "../../linalg/sparse-slices.ts";
import type { TrainingRows } from "../../model/training-data.ts";
import { MISSING_CODE } from "../../table/column.ts";
import { assertNoMissingValues } from "../../table/missing-values.ts";
import type { ColumnStatistics } from "./model.ts";

/** A numeric column, and its index in the design matrix. */
interface NumericColumn {
  readonly designColumn: number;
  readonly values: Float64Array;
}

/** A batch's columns, grouped by storage format. Columns that always equal their center are omitted. */
export interface BatchColumns {
  readonly denseColumns: readonly NumericColumn[];
  readonly mostlyConstantColumns: readonly NumericColumn[];
  /** A sparse batch, and the indices of its columns that need no centering. */
  readonly matrix?: SparseMatrix;
  readonly storedColumnIndices: Int32Array;
  readonly textColumns: readonly { readonly designColumn: number; readonly codes: Int32Array }[];
  /** For each design column: its entry count and its scale multiplier. */
  readonly entryCounts: Int32Array;
  readonly multipliers: Float64Array;
  /** False if every sparse entry scales to 1. */
  readonly hasValues: boolean;
  readonly history: ColumnStatistics;
}

/** The count of nonzero deviations from a center, their sum and their sum of squares. */
interface DeviationSums {
  readonly count: number;
  readonly sum: number;
  readonly sumOfSquares: number;
}

/** A random sample of this size misses a majority value with probability below 1e-6. */
const MIN_CONCLUSIVE_SAMPLE_SIZE = 20;

function sumDeviations(center: number, values: Float64Array, start = 0, end: number = values.length): DeviationSums {
  let count = 0;
  let sum = 0;
  let sumOfSquares = 0;
  for (let index = start; index < end; index++) {
    const difference = values[index] - center;
    count += +(difference !== 0);
    sum += difference;
    sumOfSquares += difference * difference;
  }
  return { count, sum, sumOfSquares };
}

/** The majority value, which keeps the column sparse, or else the mean. */
function chooseCenter(
  values: Float64Array,
  sampleIndices: Int32Array,
): { center: number; deviationSums: DeviationSums } {
  const rowCount = values.length;
  // The sample median can miss a narrow majority of zeros, and the result must match that of sparse input.
  if (sampleIndices.length < MIN_CONCLUSIVE_SAMPLE_SIZE || sampleIndices.some((row) => values[row] === 0)) {
    const deviationSums = sumDeviations(0, values);
    if (2 * deviationSums.count < rowCount) return { center: 0, deviationSums };
  }
  const median = computeCenter(values, sampleIndices);
  const deviationSums = sumDeviations(median, values);
  if (2 * deviationSums.count < rowCount) return { center: median, deviationSums };
  const meanOffset = deviationSums.sum / rowCount;
  return {
    center: median + meanOffset,
    deviationSums: {
      ...deviationSums,
      count: rowCount,
      sum: 0,
      sumOfSquares: deviationSums.sumOfSquares - rowCount * meanOffset ** 2,
    },
  };
}

function throwScaleError({ features, sourceRowIndices }: TrainingRows): never {
  assertNoMissingValues(features, sourceRowIndices);
  throw new ShrinkfitError(
    "NUMERICAL_FAILURE",
    "A column's sum of squares overflows or underflows. Rescale x to magnitudes between 1e-150 and 1e150.",
  );
}

/**
 * Updates the column statistics with `batch`. A column's scale is the root mean square of its nonzero deviations from
 * the center, so an indicator has scale 1 at any frequency.
 */
export function computeColumnScaling(
  batch: TrainingRows,
  previousStatistics: ColumnStatistics,
  isFirstBatch: boolean,
): BatchColumns {
  const { rowCount, features } = batch;
  const history = {
    ...previousStatistics,
    counts: previousStatistics.counts.slice(),
    squares: previousStatistics.squares.slice(),
  };
  if (isFirstBatch) history.centres = new Float64Array(previousStatistics.centres.length);
  const { centres: centers, counts, squares: sumsOfSquares } = history;
  const entryCounts = new Int32Array(centers.length);
  const multipliers = new Float64Array(centers.length);
  const denseColumns: NumericColumn[] = [];
  const mostlyConstantColumns: NumericColumn[] = [];
  const textColumns: BatchColumns["textColumns"][number][] = [];
  const sampleIndices = sampleCenteringRows(rowCount);
  let hasValues = false;

  function recordColumn(column: number, deviationSums: DeviationSums, entryCount: number, isDense = false): void {
    counts[column] += deviationSums.count;
    sumsOfSquares[column] += deviationSums.sumOfSquares;
    entryCounts[column] = entryCount;
    const multiplier = (deviationSums.sum < 0 ? -1 : 1) * Math.sqrt(counts[column] / sumsOfSquares[column]);
    if (multiplier === 0 || !Number.isFinite(multiplier)) throwScaleError(batch);
    multipliers[column] = multiplier;
    const squaredDistanceFromOnes =
      deviationSums.sumOfSquares * multiplier * multiplier - 2 * deviationSums.sum * multiplier + entryCount;
    hasValues ||= !isDense && squaredDistanceFromOnes > 1e-12 * entryCount;
  }

  function addNumericColumn(designColumn: number, values: Float64Array): void {
    const { center, deviationSums } = isFirstBatch
      ? chooseCenter(values, sampleIndices)
      : { center: centers[designColumn], deviationSums: sumDeviations(centers[designColumn], values) };
    if (isFirstBatch) centers[designColumn] = center;
    if (deviationSums.count === 0) return;
    const isDense = 2 * deviationSums.count >= rowCount;
    recordColumn(designColumn, deviationSums, isDense ? rowCount : deviationSums.count, isDense);
    (isDense ? denseColumns : mostlyConstantColumns).push({ designColumn, values });
  }

  function addTextColumn(designColumn: number, codes: Int32Array, levelCount: number): void {
    if (codes.includes(MISSING_CODE)) assertNoMissingValues(features, batch.sourceRowIndices);
    for (let row = 0; row < rowCount; row++) entryCounts[designColumn + codes[row]]++;
    for (let column = designColumn; column < designColumn + levelCount; column++) {
      counts[column] += entryCounts[column];
      sumsOfSquares[column] = counts[column];
      multipliers[column] = 1;
    }
    textColumns.push({ designColumn, codes });
  }

  function addSparseMatrix(matrix: SparseMatrix): Int32Array {
    const { columnStarts, values } = matrix;
    const usedColumns = new Int32Array(matrix.columns);
    let usedColumnCount = 0;
    for (let column = 0; column < matrix.columns; column++) {
      const entryCount = columnStarts[column + 1] - columnStarts[column];
      if (2 * entryCount >= rowCount || centers[column] !== 0) {
        addNumericColumn(column, takeSparseColumns(matrix, [column]).toDense().data);
      } else if (entryCount > 0) {
        const deviationSums = sumDeviations(0, values, columnStarts[column], columnStarts[column + 1]);
        if (deviationSums.count === 0) continue;
        recordColumn(column, deviationSums, entryCount);
        usedColumns[usedColumnCount++] = column;
      }
    }
    return usedColumns.subarray(0, usedColumnCount);
  }

  const { blocks, firstColumns } = createDesignMatrix(features, "all levels");
  let sparseFields: Pick<BatchColumns, "matrix" | "storedColumnIndices"> = { storedColumnIndices: new Int32Array(0) };
  for (const [index, block] of blocks.entries()) {
    if (block.kind === "dense") addNumericColumn(firstColumns[index], block.values);
    else if (block.kind === "categorical") addTextColumn(firstColumns[index], block.codes, block.columnCount);
    // A sparse block is the only block of its design matrix.
    else sparseFields = { matrix: block.matrix, storedColumnIndices: addSparseMatrix(block.matrix) };
  }
  return {
    ...sparseFields,
    denseColumns,
    mostlyConstantColumns,
    textColumns,
    entryCounts,
    multipliers,
    history,
    hasValues,
  };
}
