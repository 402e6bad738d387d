// The centering rule of every linear solver: subtract the weighted median of a small sample of the rows.
// That removes a large offset without rounding, makes a constant column exactly 0, and is not moved by outliers.

const MIN_SAMPLE_SIZE = 5;
const MAX_SAMPLE_SIZE = 127;
/** Multiples of this are equidistributed modulo 1, so the sample does not resonate with periodic rows. */
const GOLDEN_RATIO = (1 + Math.sqrt(5)) / 2;

/** One point of [0, 1) in each of an odd number of equal strata. The count grows with √`rowCount`. */
function createSampleQuantiles(rowCount: number): Float64Array {
  const size = Math.min(MAX_SAMPLE_SIZE, Math.max(MIN_SAMPLE_SIZE, Math.floor(Math.sqrt(rowCount) / 3))) | 1;
  return new Float64Array(size).map((_, index) => (index + (((index + 1) * GOLDEN_RATIO) % 1)) / size);
}

/** The rows that {@link computeCenter} reads: a deterministic stratified sample, in proportion to `weights`. */
export function sampleCenteringRows(rowCount: number, weights?: Float64Array): Int32Array {
  const quantiles = createSampleQuantiles(rowCount);
  if (!weights) return Int32Array.from(quantiles, (quantile) => quantile * rowCount);
  let totalWeight = 0;
  for (let row = 0; row < rowCount; row++) totalWeight += weights[row];
  const sampleRows = new Int32Array(quantiles.length);
  for (let index = 0, row = 0, cumulativeWeight = weights[0]; index < quantiles.length; index++) {
    while (cumulativeWeight <= quantiles[index] * totalWeight && row < rowCount - 1) cumulativeWeight += weights[++row];
    sampleRows[index] = row;
  }
  return sampleRows;
}

const sampleBuffer = new Float64Array(MAX_SAMPLE_SIZE);

/** The value to subtract from a column: its median over `sampleRows`, from {@link sampleCenteringRows}. */
export function computeCenter(values: ArrayLike<number>, sampleRows: Int32Array): number {
  // Insertion sort: on a wide matrix the samples are short, and a call to `sort` for each column would dominate.
  for (let count = 0; count < sampleRows.length; count++) {
    const value = values[sampleRows[count]];
    let index = count;
    for (; index > 0 && sampleBuffer[index - 1] > value; index--) sampleBuffer[index] = sampleBuffer[index - 1];
    sampleBuffer[index] = value;
  }
  return sampleBuffer[sampleRows.length >> 1];
}
