// Streaming tall-skinny Householder QR (TSQR). Each row partition updates its own triangular factor block by block; the
// factors are then merged pairwise. A factor is square and row-major, and a block is column-major. Their column count
// is a multiple of 4: a column of ones or zeros, the data, then zero padding.
import { Span } from "../../../runtime/kernel/span";
import { addScaled, dot, fillZeros, multiplyAdd } from "../../../runtime/kernel/vectors";
import { addBlockProducts } from "../../gram/kernel/block";

@unmanaged
export class TsqrJob {
  /** Raw rows, column-major. The weights, if any, follow the data as one more column. */
  panel!: Span<f64>;
  panelStride!: i32;
  panelRowCount!: i32;
  rowsPerTask!: i32;
  columnCount!: i32;
  isCentered!: bool;
  isWeighted!: bool;
  /** Each column, the weights included, becomes (value − shift) × scale. */
  shifts!: Span<f64>;
  scales!: Span<f64>;
  paddedColumnCount!: i32;
  /** Even. */
  rowsPerBlock!: i32;
  /** For each thread: a block, then `rowsPerBlock` doubles of scratch. */
  blocks!: Span<f64>;
  factors!: Span<f64>;
  /** The index difference between two partitions that are merged. */
  mergeDistance!: i32;
}

/** Columns are scaled to about 1. A smaller squared norm is rounding error, and would lead to slow subnormals. */
const MIN_SQUARED_NORM: f64 = 1e-200;

/** Eliminates a block column against `factorRow` by a reflection, also applied to the trailing columns. Returns its τ. */
function reflectColumn(
  factorRow: Span<f64>,
  column: Span<f64>,
  stride: i32,
  rowCount: i32,
  trailingColumnCount: i32,
): f64 {
  const squaredNorm = dot(column, column, rowCount);
  if (squaredNorm < MIN_SQUARED_NORM) return 0;
  const pivot = factorRow[0];
  const reducedPivot = -copysign(sqrt(pivot * pivot + squaredNorm), pivot);
  const scale = f64x2.splat(1 / (pivot - reducedPivot));
  for (let index = 0; index < rowCount; index += 2) column.setVector(index, f64x2.mul(column.getVector(index), scale));
  const tau = (reducedPivot - pivot) / reducedPivot;
  factorRow[0] = reducedPivot;
  for (let columnOffset = 1; columnOffset <= trailingColumnCount; columnOffset++) {
    const coefficient = tau * (factorRow[columnOffset] + dot(column, column.subarray(columnOffset * stride), rowCount));
    factorRow[columnOffset] -= coefficient;
    addScaled(column.subarray(columnOffset * stride), -coefficient, column, rowCount);
  }
  return tau;
}

/** `columnPair += reflectors × coefficients`, for four reflectors and row-major 4 × 2 `coefficients`. */
function addBlockUpdate(
  reflectors: Span<f64>,
  columnPair: Span<f64>,
  stride: i32,
  rowCount: i32,
  coefficients: Span<f64>,
): void {
  const coefficient00 = f64x2.splat(coefficients[0]);
  const coefficient01 = f64x2.splat(coefficients[1]);
  const coefficient10 = f64x2.splat(coefficients[2]);
  const coefficient11 = f64x2.splat(coefficients[3]);
  const coefficient20 = f64x2.splat(coefficients[4]);
  const coefficient21 = f64x2.splat(coefficients[5]);
  const coefficient30 = f64x2.splat(coefficients[6]);
  const coefficient31 = f64x2.splat(coefficients[7]);
  for (let row = 0; row < rowCount; row += 2) {
    let values = reflectors.getVector(row);
    let firstSum = multiplyAdd(columnPair.getVector(row), values, coefficient00);
    let secondSum = multiplyAdd(columnPair.getVector(row + stride), values, coefficient01);
    values = reflectors.getVector(row + stride);
    firstSum = multiplyAdd(firstSum, values, coefficient10);
    secondSum = multiplyAdd(secondSum, values, coefficient11);
    values = reflectors.getVector(row + 2 * stride);
    firstSum = multiplyAdd(firstSum, values, coefficient20);
    secondSum = multiplyAdd(secondSum, values, coefficient21);
    values = reflectors.getVector(row + 3 * stride);
    columnPair.setVector(row, multiplyAdd(firstSum, values, coefficient30));
    columnPair.setVector(row + stride, multiplyAdd(secondSum, values, coefficient31));
  }
}

/** Eliminates four columns from `startColumn`, and applies their reflections as a block to each later column pair. */
function eliminateFourColumns(
  job: TsqrJob,
  factor: Span<f64>,
  block: Span<f64>,
  rowCount: i32,
  startColumn: i32,
): void {
  const paddedColumnCount = job.paddedColumnCount;
  const stride = job.rowsPerBlock;
  const reflectors = block.subarray(startColumn * stride);
  const taus = block.subarray(paddedColumnCount * stride);
  const reflectorProducts = taus.subarray(4);
  const coefficients = reflectorProducts.subarray(16);
  for (let index = 0; index < 4; index++) {
    const diagonal = factor.subarray((startColumn + index) * (paddedColumnCount + 1));
    taus[index] = reflectColumn(diagonal, reflectors.subarray(index * stride), stride, rowCount, 3 - index);
  }
  if (startColumn + 4 === paddedColumnCount || taus[0] + taus[1] + taus[2] + taus[3] === 0) return;
  fillZeros(reflectorProducts, 16);
  addBlockProducts(reflectors, reflectors, stride, rowCount, reflectorProducts, 4);
  addBlockProducts(reflectors, reflectors.subarray(2 * stride), stride, rowCount, reflectorProducts.subarray(2), 4);
  for (let column = startColumn + 4; column <= job.columnCount; column += 2) {
    const columnPair = block.subarray(column * stride);
    fillZeros(coefficients, 8);
    addBlockProducts(reflectors, columnPair, stride, rowCount, coefficients, 2);
    for (let index = 0; index < 4; index++) {
      const entries = factor.subarray((startColumn + index) * paddedColumnCount + column);
      let coefficient = f64x2.add(entries.getVector(0), coefficients.getVector(2 * index));
      for (let previousIndex = 0; previousIndex < index; previousIndex++) {
        coefficient = multiplyAdd(
          coefficient,
          f64x2.splat(reflectorProducts[previousIndex + 4 * index]),
          coefficients.getVector(2 * previousIndex),
        );
      }
      coefficient = f64x2.mul(coefficient, f64x2.splat(-taus[index]));
      entries.setVector(0, f64x2.add(entries.getVector(0), coefficient));
      coefficients.setVector(2 * index, coefficient);
    }
    addBlockUpdate(reflectors, columnPair, stride, rowCount, coefficients);
  }
}

function updateFactor(job: TsqrJob, partition: i32, block: Span<f64>, rowCount: i32): void {
  const factor = job.factors.subarray(partition * job.paddedColumnCount * job.paddedColumnCount);
  for (let startColumn = 0; startColumn < job.paddedColumnCount; startColumn += 4)
    eliminateFourColumns(job, factor, block, rowCount, startColumn);
}

/** Shifts, scales and weights panel rows into `block`. An odd `rowCount` is padded with a zero row. */
function loadBlock(job: TsqrJob, source: Span<f64>, block: Span<f64>, rowCount: i32): void {
  const weights = source.subarray(job.columnCount * job.panelStride);
  for (let row = 0; row < rowCount; row++)
    block[row] = job.isWeighted ? sqrt(weights[row] * job.scales[job.columnCount]) : 1;
  for (let column = 0; column < job.columnCount; column++) {
    const values = source.subarray(column * job.panelStride);
    const target = block.subarray((column + 1) * job.rowsPerBlock);
    const shift = f64x2.splat(job.shifts[column]);
    const scale = f64x2.splat(job.scales[column]);
    for (let row = 0; row < rowCount; row += 2) {
      target.setVector(row, f64x2.mul(f64x2.mul(f64x2.sub(values.getVector(row), shift), scale), block.getVector(row)));
    }
  }
  if (!job.isCentered) fillZeros(block, rowCount);
  for (let column = 0; column <= job.columnCount && rowCount % 2 === 1; column++)
    block[rowCount + column * job.rowsPerBlock] = 0;
}

// @inline
function getThreadBlock(job: TsqrJob, threadIndex: i32): Span<f64> {
  return job.blocks.subarray(threadIndex * (job.paddedColumnCount + 1) * job.rowsPerBlock);
}

/** Updates one partition's factor with its rows of the panel. */
export function factorRowsTask(job: TsqrJob, partition: i32, threadIndex: i32): void {
  const block = getThreadBlock(job, threadIndex);
  const end = min(job.panelRowCount, (partition + 1) * job.rowsPerTask);
  for (let start = partition * job.rowsPerTask; start < end; start += job.rowsPerBlock) {
    const rowCount = min(job.rowsPerBlock, end - start);
    loadBlock(job, job.panel.subarray(start), block, rowCount);
    updateFactor(job, partition, block, rowCount + (rowCount % 2));
  }
}

/** Merges one partition's factor into another's. Leading zeros are skipped. */
export function mergePartitionsTask(job: TsqrJob, taskIndex: i32, threadIndex: i32): void {
  const paddedColumnCount = job.paddedColumnCount;
  const block = getThreadBlock(job, threadIndex);
  const partition = 2 * taskIndex * job.mergeDistance;
  const otherFactor = job.factors.subarray((partition + job.mergeDistance) * paddedColumnCount * paddedColumnCount);
  for (let start = 0; start < paddedColumnCount; start += job.rowsPerBlock) {
    const rowCount = min(job.rowsPerBlock, paddedColumnCount - start);
    for (let column = 0; column < paddedColumnCount; column++) {
      for (let row = 0; row < rowCount; row++)
        block[row + column * job.rowsPerBlock] = otherFactor[(start + row) * paddedColumnCount + column];
    }
    updateFactor(job, partition, block, rowCount);
  }
}
