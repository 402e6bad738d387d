// A table of Gaussian and text columns, with a numeric, a binary and a positive target. Matrices are column-major.
import { Table } from "shrinkfit";
import { createGenerator } from "../../test/support/random.ts";

const NUMERIC_COLUMN_COUNT = 10;
const LEVEL_COUNTS = [5, 8, 12, 25, 50, 100];

/** Levels follow Zipf's law, and every column has an effect. */
export function generateTableData(rowCount: number, seed: number) {
  const { uniform, normal } = createGenerator(seed);
  const x = Float64Array.from({ length: rowCount * NUMERIC_COLUMN_COUNT }, normal);
  const codes = new Int32Array(rowCount * LEVEL_COUNTS.length);
  const scores = new Float64Array(rowCount);
  for (let column = 0; column < NUMERIC_COLUMN_COUNT; column++) {
    const coefficient = 0.2 * normal();
    for (let row = 0; row < rowCount; row++) scores[row] += coefficient * x[row + column * rowCount];
  }
  for (const [column, levelCount] of LEVEL_COUNTS.entries()) {
    const effects = Float64Array.from({ length: levelCount }, () => 0.3 * normal());
    let total = 0;
    const cumulativeWeights = effects.map((_, level) => (total += 1 / (level + 1)));
    for (let row = 0; row < rowCount; row++) {
      const draw = uniform() * total;
      const code = cumulativeWeights.findIndex((weight) => weight >= draw);
      codes[row + column * rowCount] = code;
      scores[row] += effects[code];
    }
  }
  return {
    rows: rowCount,
    x,
    codes,
    y: scores.map((score) => score + normal()),
    labels: scores.map((score) => Number(uniform() < 1 / (1 + Math.exp(-score)))),
    // Gamma with shape 2.
    amounts: scores.map((score) => (-Math.exp(score) * Math.log((1 - uniform()) * (1 - uniform()))) / 2),
  };
}

/** The features of {@link generateTableData}. */
export function createFeatureTable({ rows, x, codes }: ReturnType<typeof generateTableData>): Table {
  const columns: Record<string, Float64Array | string[]> = {};
  for (let column = 0; column < NUMERIC_COLUMN_COUNT; column++)
    columns[`x${column}`] = x.subarray(column * rows, (column + 1) * rows);
  for (const column of LEVEL_COUNTS.keys())
    columns[`c${column}`] = Array.from(codes.subarray(column * rows, (column + 1) * rows), (code) => `level${code}`);
  return Table.fromColumns(columns);
}
