import { ShrinkfitError } from "../../core/errors.ts";
import { createIndexRange } from "../../core/random.ts";
import { openWorkspace } from "../../runtime/workspace.ts";
import { Matrix } from "../matrix.ts";
import { type ColumnReader, iteratePanels, normalize, roundUp } from "../panels.ts";
import { kernel, TsqrJob } from "./kernel.generated.ts";

/** The sufficient statistics of weighted columns for least squares: a factor with no more rows than columns. */
export interface Reduction {
  /** The number of rows with positive weight. */
  readonly rowCount: number;
  readonly weight: number;
  readonly isCentered: boolean;
  /** Zeros unless `isCentered`. */
  readonly means: Float64Array;
  /** Each column's weighted Euclidean norm about `means`. */
  readonly norms: Float64Array;
  /** Has the Gram matrix of the weighted columns after (column − mean) / norm. A norm of 0 gives a zero column. */
  readonly factor: Matrix;
  /** Below this, an entry of `factor` may be rounding error. */
  readonly precision: number;
}

/** Options of {@link reduceColumns}. */
export interface ReduceOptions {
  /** Non-negative, and not all 0. */
  readonly weights?: Float64Array;
  /** Default true. */
  readonly isCentered?: boolean;
  readonly threads?: number;
}

/** Exact column shifts and scales, so that no offset causes cancellation and no square overflows. */
interface ColumnScaling {
  readonly shifts: Float64Array;
  readonly scales: Float64Array;
  readonly maxWeight: number;
}

/** The factor and the means of columns after a {@link ColumnScaling}. */
interface ScaledFactorization {
  readonly factor: Matrix;
  readonly means: Float64Array;
}

/** A factor with more rows than this would take minutes and gigabytes. */
const MAX_FACTOR_ROWS = 5000;
const MAX_PARTITIONS = 8;
/** A block of this many doubles stays in L2 cache. */
const BLOCK_ELEMENT_COUNT = 32_768;
/** The `precision` of a reduction by QR. */
export const QR_PRECISION = 1e-12;

/** Throws if the factor would have more than `MAX_FACTOR_ROWS` rows. */
export function checkFactorSize(rowCount: number, columnCount: number): void {
  if (Math.min(rowCount, columnCount) <= MAX_FACTOR_ROWS) return;
  throw new ShrinkfitError(
    "TOO_LARGE",
    `Cannot factor ${rowCount} rows × ${columnCount} columns: the smaller dimension exceeds the limit of ${MAX_FACTOR_ROWS}. ` +
      "Drop text columns that are identifiers, or fit a penalized model.",
  );
}

/** A power of two that scales |value − shift| into (1e-6, 1e6), estimated from the first 8 nonzero deviations. */
function chooseColumnScale(values: Float64Array, shift: number, weights?: Float64Array): number {
  let maxDeviation = 0;
  for (let row = 0, sampledCount = 0; row < values.length && sampledCount < 8; row++) {
    if (values[row] === shift || weights?.[row] === 0) continue;
    maxDeviation = Math.max(maxDeviation, Math.abs(values[row] - shift));
    sampledCount++;
  }
  return maxDeviation === 0 || (maxDeviation > 1e-6 && maxDeviation < 1e6)
    ? 1
    : 2 ** Math.min(1000, -Math.round(Math.log2(maxDeviation)));
}

/** Shifting by the maximum-weight row, not the mean, needs no data pass and makes a constant column exactly 0. */
function chooseColumnScaling(
  columns: readonly ColumnReader[],
  isCentered: boolean,
  weights?: Float64Array,
): ColumnScaling {
  let maxWeightRow = 0;
  for (let row = 1; weights && row < weights.length; row++)
    if (weights[row] > weights[maxWeightRow]) maxWeightRow = row;
  const shifts = Float64Array.from(columns, (column) =>
    isCentered ? column.subarray(maxWeightRow, maxWeightRow + 1)[0] : 0,
  );
  const scales = shifts.map((shift, index) => chooseColumnScale(columns[index].subarray(), shift, weights));
  return { shifts, scales, maxWeight: weights?.[maxWeightRow] ?? 1 };
}

function factorTallMatrix(
  columns: readonly ColumnReader[],
  scaling: ColumnScaling,
  { weights, isCentered = true, threads }: ReduceOptions,
): ScaledFactorization {
  const rowCount = columns[0].length;
  const columnCount = columns.length;
  const paddedColumnCount = roundUp(columnCount + 1, 4);
  const partitionCount =
    2 ** Math.floor(Math.log2(Math.max(1, Math.min(MAX_PARTITIONS, rowCount / Math.max(1024, 2 * paddedColumnCount)))));
  const rowsPerBlock = Math.min(256, Math.max(96, roundUp(BLOCK_ELEMENT_COUNT / paddedColumnCount, 8)));
  const blocksPerTask = Math.max(
    1,
    Math.min(Math.floor(BLOCK_ELEMENT_COUNT / paddedColumnCount), rowCount / partitionCount) / rowsPerBlock,
  );
  const rowsPerTask = rowsPerBlock * Math.floor(blocksPerTask);
  using workspace = openWorkspace({ threads, operationCount: rowCount * paddedColumnCount * (paddedColumnCount + 20) });
  const { factorRowsTask, mergePartitionsTask } = workspace.loadKernel(kernel);
  const factors = workspace.allocateFloat64(partitionCount * paddedColumnCount * paddedColumnCount);
  const job = workspace.createStruct(TsqrJob, {
    rowsPerTask,
    columnCount,
    isCentered,
    isWeighted: weights !== undefined,
    shifts: workspace.allocateFloat64(scaling.shifts),
    scales: workspace.allocateFloat64([...scaling.scales, 1 / scaling.maxWeight]),
    paddedColumnCount,
    rowsPerBlock,
    blocks: workspace.allocateFloat64(workspace.threadCount * (paddedColumnCount + 1) * rowsPerBlock),
    factors,
  });
  for (const panel of iteratePanels(
    workspace,
    weights ? [...columns, weights] : columns,
    rowCount,
    partitionCount * rowsPerTask,
  )) {
    job.set({ panel: panel.values, panelStride: panel.stride, panelRowCount: panel.rowCount });
    workspace.runParallel(factorRowsTask, job, partitionCount, panel.loadNext);
  }
  for (let mergeDistance = 1; mergeDistance < partitionCount; mergeDistance *= 2) {
    job.set({ mergeDistance });
    workspace.runParallel(mergePartitionsTask, job, partitionCount / mergeDistance / 2);
  }
  // Eliminating the column of ones first centers the other columns, and leaves their means in the first row.
  const factor = Matrix.zeros(columnCount, columnCount);
  for (let row = 0; row < columnCount; row++) {
    for (let column = row; column < columnCount; column++) {
      factor.data[row + column * columnCount] = factors[(row + 1) * paddedColumnCount + column + 1];
    }
  }
  return { factor, means: scaling.shifts.map((_, column) => (isCentered ? factors[column + 1] / factors[0] : 0)) };
}

/** The positive-weight rows of a wide problem, their weights relative to the maximum, and the square roots of those. */
interface WeightedRows {
  readonly rowIndices: Int32Array;
  readonly relativeWeights: Float64Array;
  readonly sqrtWeights: Float64Array;
  /** 1 / sum(`relativeWeights`), or 0 without centering. */
  readonly inverseWeightSum: number;
}

function centerColumn(
  values: Float64Array,
  shift: number,
  scale: number,
  { rowIndices, relativeWeights, sqrtWeights, inverseWeightSum }: WeightedRows,
  target: Float64Array,
): number {
  let sum = 0;
  for (let row = 0; row < rowIndices.length; row++) {
    target[row] = (values[rowIndices[row]] - shift) * scale;
    sum += relativeWeights[row] * target[row];
  }
  const mean = sum * inverseWeightSum;
  for (let row = 0; row < rowIndices.length; row++) target[row] = (target[row] - mean) * sqrtWeights[row];
  return mean;
}

/** With no more rows than columns, the weighted, centered matrix is itself the smallest factor. */
function factorWideMatrix(
  columns: readonly ColumnReader[],
  scaling: ColumnScaling,
  { weights, isCentered = true }: ReduceOptions,
): ScaledFactorization {
  const rowIndices = createIndexRange(columns[0].length).filter((row) => weights?.[row] !== 0);
  const relativeWeights = Float64Array.from(rowIndices, (row) => (weights?.[row] ?? 1) / scaling.maxWeight);
  const inverseWeightSum = isCentered
    ? 1 / relativeWeights.reduce((sum, relativeWeight) => sum + relativeWeight, 0)
    : 0;
  const weightedRows: WeightedRows = {
    rowIndices,
    relativeWeights,
    sqrtWeights: relativeWeights.map(Math.sqrt),
    inverseWeightSum,
  };
  const factor = Matrix.zeros(rowIndices.length, columns.length);
  const means = scaling.shifts.map((shift, index) =>
    centerColumn(columns[index].subarray(), shift, scaling.scales[index], weightedRows, factor.column(index)),
  );
  return { factor, means };
}

/** Returns `reduction`. Throws if its norms or its weight sum are not finite. */
export function checkNoOverflow(reduction: Reduction): Reduction {
  if (reduction.norms.every(Number.isFinite) && Number.isFinite(reduction.weight)) return reduction;
  throw new ShrinkfitError(
    "NUMERICAL_FAILURE",
    "A sum of squares overflows. Rescale the largest columns or the weights, or drop the rows with extreme values.",
  );
}

/** Reduces finite columns by Householder QR, in one pass and without a copy of a tall matrix. */
export function reduceColumns(columns: readonly ColumnReader[], options: ReduceOptions = {}): Reduction {
  const { weights, isCentered = true } = options;
  let [rowCount, weight] = weights ? [0, 0] : [columns[0].length, columns[0].length];
  for (let row = 0; weights && row < weights.length; row++) {
    rowCount += weights[row] > 0 ? 1 : 0;
    weight += weights[row];
  }
  checkFactorSize(rowCount, columns.length);
  const scaling = chooseColumnScaling(columns, isCentered, weights);
  const { factor, means } = (rowCount > columns.length ? factorTallMatrix : factorWideMatrix)(
    columns,
    scaling,
    options,
  );
  const norms = scaling.scales.map(
    (scale, index) => (normalize(factor.column(index)) / scale) * Math.sqrt(scaling.maxWeight),
  );
  const unscaledMeans = means.map((mean, index) => scaling.shifts[index] + mean / scaling.scales[index]);
  return checkNoOverflow({
    rowCount,
    weight,
    isCentered,
    means: unscaledMeans,
    norms,
    factor,
    precision: QR_PRECISION,
  });
}
