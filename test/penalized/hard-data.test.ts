import { expect, it } from "vitest";
import { elasticNetPath, fitElasticNet, Matrix, SparseMatrix } from "../../src/index.ts";
import { expectClose } from "../support/assertions.ts";
import { createGenerator } from "../support/random.ts";
import { generateProblem } from "./problem.ts";
import { computeKktViolation } from "./reference-objective.ts";

it.each([1e9, 1e12, 1e15])("finds the multinomial optimum when one row has weight %d", (weight) => {
  const x = [2, 0, 3, -9, 0, -4, 4, 0, 6, 3].map((value) => [value]);
  const y = [0, 1, 2, 0, 1, 2, 0, 0, 2, 2];
  for (const alpha of [0.5, 1]) {
    const weights = y.map((_, row) => (row === 0 ? weight : 1));
    const options = { family: "multinomial", lambda: 1e-8, alpha, weights } as const;
    const model = fitElasticNet(x, y, options);
    expect(model.converged).toBe(true);
    expect(computeKktViolation(x, y, model, options)).toBeLessThan(1e-3);
    expect(Math.max(...model.intercepts)).toBeLessThan(Math.log(weight));
  }
});

it.each([1e-3, 1e-6])("converges on sparse pairs of columns that differ by %d", (difference) => {
  const { uniform, normal } = createGenerator(1);
  const x = Array.from({ length: 600 }, () =>
    Array.from({ length: 100 }, () => (uniform() < 0.05 ? normal() : 0)).flatMap((value) => [
      value,
      value * (1 + difference * normal()),
    ]),
  );
  const y = x.map((row) => {
    const scores = [0, 1, 2, 3].map((output) => 2 * row[2 * output] + row[2 * output + 8] + normal());
    return scores.indexOf(Math.max(...scores));
  });
  const options = { family: "multinomial", alpha: 1 } as const;
  const path = elasticNetPath(SparseMatrix.fromDense(Matrix.fromRows(x)), y, options);
  expect(path.converged).toBe(true);
  for (const index of [30, 99]) expect(computeKktViolation(x, y, path.model(index), options)).toBeLessThan(1e-3);
});

it("omits the empty columns of very wide sparse input without changing the fit", () => {
  const { x, multinomial: y } = generateProblem(60, 8, 1);
  const narrowMatrix = SparseMatrix.fromDense(Matrix.fromRows(x));
  const [stride, columns] = [5000, 40_000];
  const wideMatrix = SparseMatrix.fromCsc({
    rows: 60,
    columns,
    columnStarts: new Int32Array(columns + 1).map(
      (_, column) => narrowMatrix.columnStarts[Math.floor(column / stride)],
    ),
    rowIndices: narrowMatrix.rowIndices,
    values: narrowMatrix.values,
  });
  const options = { family: "multinomial", lambda: 0.02, tolerance: 1e-10 } as const;
  const toWideArray = (values: number[]) =>
    Array.from({ length: columns }, (_, column) => values[Math.floor(column / stride)]);
  const penaltyFactor = [0, 1, 2, 1, 1, 3, 1, 1];
  const expected = elasticNetPath(narrowMatrix, y, { ...options, penaltyFactor });
  const path = elasticNetPath(wideMatrix, y, { ...options, penaltyFactor: toWideArray(penaltyFactor) });
  const takeStoredColumns = (values: Float64Array) => values.filter((_, index) => index % stride === stride - 1);
  expectClose(takeStoredColumns(path.coefficients.data), expected.coefficients.data, 1e-7);
  expectClose(takeStoredColumns(path.standardDeviations), expected.standardDeviations, 1e-12);
});
