import { Matrix } from "../../src/index.ts";
import { createGenerator } from "../support/random.ts";

/** A linear model with 5 nonzero coefficients and noise of variance 1. Adjacent columns have the given correlation. */
export function createSparseProblem(
  seed: number,
  { rowCount = 100, columnCount = 200, correlation = 0.7, size = 1, groupCount = 0 } = {},
) {
  const { normal } = createGenerator(seed);
  const groups = Array.from({ length: rowCount }, (_, row) => row % (groupCount || rowCount));
  /** With groups, half of the variance is shared within each. */
  function drawColumn(): Float64Array {
    const effects = Array.from({ length: groupCount }, normal);
    return Float64Array.from(groups, (group) => (groupCount ? (effects[group] + normal()) * Math.SQRT1_2 : normal()));
  }
  const x = Matrix.zeros(rowCount, columnCount);
  const coefficients = new Float64Array(columnCount);
  for (const [index, column] of [0, 1, 10, 13, 30].entries())
    coefficients[column] = size * [1, 0.5, -1, 0.75, 0.3][index];
  const y = drawColumn();
  let values = drawColumn();
  for (let column = 0; column < columnCount; column++) {
    const innovations = drawColumn();
    values = values.map((value, row) => correlation * value + Math.sqrt(1 - correlation ** 2) * innovations[row]);
    x.column(column).set(values);
    for (let row = 0; row < rowCount; row++) y[row] += coefficients[column] * values[row];
  }
  return { x, y, coefficients, groups: groupCount ? groups : undefined };
}
