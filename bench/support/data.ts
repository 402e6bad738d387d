// The three kinds of generated data. Matrices are column-major.
import { createGenerator } from "../../test/support/random.ts";

const computeSigmoid = (score: number): number => 1 / (1 + Math.exp(-score));

/** Gaussian columns with one pairwise correlation, up to 40 true coefficients, and a signal three times the noise. */
export function generateLinearData(rowCount: number, columnCount: number, seed: number, correlation = 0.5) {
  const { uniform, normal } = createGenerator(seed);
  const commonFactor = Float64Array.from({ length: rowCount }, () => Math.sqrt(correlation) * normal());
  const x = new Float64Array(rowCount * columnCount);
  const signal = new Float64Array(rowCount);
  const spacing = Math.max(1, Math.floor(columnCount / 40));
  for (let column = 0; column < columnCount; column++) {
    const coefficient = column % spacing === 0 && column / spacing < 40 ? normal() : 0;
    for (let row = 0; row < rowCount; row++) {
      const value = commonFactor[row] + Math.sqrt(1 - correlation) * normal();
      x[row + column * rowCount] = value;
      signal[row] += coefficient * value;
    }
  }
  const signalScale = Math.sqrt(signal.reduce((sum, value) => sum + value * value, 0) / rowCount);
  const y = signal.map((value) => value + (signalScale / 3) * normal());
  const labels = signal.map((value) => Number(uniform() < computeSigmoid((2 * value) / signalScale)));
  return { rows: rowCount, columns: columnCount, x, y, labels };
}

/** Gaussian and log-normal columns, with labels drawn from a sum of 30 thresholded interactions; and test rows. */
export function generateDenseTreeData(rowCount: number, columnCount: number, seed: number, testRowCount = 100_000) {
  const { uniform, normal } = createGenerator(seed);
  const sampleValue = (column: number): number => (column % 2 === 0 ? normal() : Math.exp(normal()));
  const sampleCondition = () => {
    const column = Math.floor(uniform() * columnCount);
    return { column, threshold: column % 2 === 0 ? 0.7 * normal() : Math.exp(0.7 * normal()) };
  };
  const interactions = Array.from({ length: 30 }, () => ({
    first: sampleCondition(),
    second: sampleCondition(),
    effect: normal(),
  }));

  function sampleRows(sampleRowCount: number): [Float64Array, Float64Array] {
    const x = new Float64Array(sampleRowCount * columnCount);
    for (let index = 0; index < x.length; index++) x[index] = sampleValue(Math.floor(index / sampleRowCount));
    const scores = new Float64Array(sampleRowCount);
    for (const { first, second, effect } of interactions) {
      for (let row = 0; row < sampleRowCount; row++) {
        const isActive =
          x[row + first.column * sampleRowCount] > first.threshold &&
          x[row + second.column * sampleRowCount] > second.threshold;
        scores[row] += effect * (Number(isActive) - 0.25);
      }
    }
    return [x, scores.map((score) => Number(uniform() < computeSigmoid(score)))];
  }

  const [x, y] = sampleRows(rowCount);
  const [testX, testY] = sampleRows(testRowCount);
  return { rows: rowCount, columns: columnCount, x, y, testRows: testRowCount, testX, testY };
}

/** The level count of each column of {@link generateClickData}. */
export const CLICK_LEVEL_COUNTS = [
  24, 7, 7, 2800, 3200, 22, 3400, 220, 28, 6340, 3900, 5, 4, 1700, 8, 9, 400, 4, 65, 165, 60,
];

/** Zipf-distributed level codes with main effects and interactions, about 17% positive; and test rows. */
export function generateClickData(rowCount: number, seed: number, testRowCount = 100_000) {
  const { uniform, normal } = createGenerator(seed);
  const columnCount = CLICK_LEVEL_COUNTS.length;
  const levelCdfs = CLICK_LEVEL_COUNTS.map((levelCount) => {
    let total = 0;
    const sums = Float64Array.from({ length: levelCount }, (_, rank) => (total += (rank + 1) ** -1.1));
    return sums.map((sum) => sum / total);
  });
  const sampleEffects = (standardDeviation: number) =>
    CLICK_LEVEL_COUNTS.map((levelCount) =>
      Float64Array.from({ length: levelCount }, () => standardDeviation * normal()),
    );
  const [effects, factors] = [sampleEffects(0.22), sampleEffects(0.5)];

  function sampleLevel(cdf: Float64Array): number {
    const probability = uniform();
    let [low, high] = [0, cdf.length - 1];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (cdf[middle] < probability) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  const totalRowCount = rowCount + testRowCount;
  const levelCodes = levelCdfs.map((cdf) => new Int32Array(totalRowCount).map(() => sampleLevel(cdf)));
  const scores = new Float64Array(totalRowCount);
  for (let column = 0; column < columnCount; column++) {
    const interactionColumn = (column + 5) % columnCount;
    for (let row = 0; row < totalRowCount; row++) {
      scores[row] += effects[column][levelCodes[column][row]];
      if (column % 3 === 0)
        scores[row] +=
          factors[column][levelCodes[column][row]] * factors[interactionColumn][levelCodes[interactionColumn][row]];
    }
  }
  const mean = scores.reduce((sum, score) => sum + score, 0) / totalRowCount;
  const labels = scores.map((score) => Number(uniform() < computeSigmoid(score - mean - 1.85)));
  const packCodes = (start: number, sampleRowCount: number): Int32Array => {
    const codes = new Int32Array(sampleRowCount * columnCount);
    for (let column = 0; column < columnCount; column++)
      codes.set(levelCodes[column].subarray(start, start + sampleRowCount), column * sampleRowCount);
    return codes;
  };
  return {
    rows: rowCount,
    columns: columnCount,
    levelCounts: Int32Array.from(CLICK_LEVEL_COUNTS),
    codes: packCodes(0, rowCount),
    y: labels.slice(0, rowCount),
    testRows: testRowCount,
    testCodes: packCodes(rowCount, testRowCount),
    testY: labels.slice(rowCount),
  };
}

/** Click codes one-hot encoded, as the arguments of `SparseMatrix.fromCsr`. */
export function encodeOneHotCsr(codes: Int32Array) {
  const featureCount = CLICK_LEVEL_COUNTS.length;
  const rowCount = codes.length / featureCount;
  const columnIndices = new Int32Array(codes.length);
  let columnCount = 0;
  for (let column = 0; column < featureCount; column++) {
    for (let row = 0; row < rowCount; row++)
      columnIndices[row * featureCount + column] = columnCount + codes[row + column * rowCount];
    columnCount += CLICK_LEVEL_COUNTS[column];
  }
  const rowStarts = new Int32Array(rowCount + 1).map((_, row) => row * featureCount);
  return {
    rows: rowCount,
    columns: columnCount,
    rowStarts,
    columnIndices,
    values: new Float64Array(codes.length).fill(1),
  };
}
