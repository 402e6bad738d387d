import * as fc from "fast-check";
import { expect, it } from "vitest";
import { elasticNetPath, fitElasticNet, Matrix, SparseMatrix } from "../../src/index.ts";
import { generateProblem } from "./problem.ts";
import { computeKktViolation } from "./reference-objective.ts";

const toSparse = (x) => SparseMatrix.fromDense(Matrix.fromRows(x));

it.each(["gaussian", "binomial", "multinomial", "poisson", "gamma"] as const)(
  "satisfies the KKT conditions of the %s family",
  async (family) => {
    const settings = fc.record({
      seed: fc.nat(),
      shape: fc.constantFrom([61, 7], [40, 35], [23, 130], [200, 1]),
      correlation: fc.constantFrom(0, 0.5, 0.999),
      zeroFraction: fc.constantFrom(0, 0.3, 0.8),
      alpha: fc.constantFrom(0, 0.05, 0.5, 1),
      isSparse: fc.boolean(),
      isWeighted: fc.boolean(),
      intercept: fc.boolean(),
      standardize: fc.boolean(),
      bounds: fc.constantFrom({}, { lowerBounds: 0 }, { lowerBounds: -0.1, upperBounds: 0.3 }),
    });
    const expectKktConditions = ({
      seed,
      shape,
      correlation,
      zeroFraction,
      isSparse,
      isWeighted,
      bounds,
      ...fitOptions
    }) => {
      const data = generateProblem(shape[0], shape[1], seed, correlation, zeroFraction);
      const offset = isWeighted && family !== "multinomial" ? data.offset : undefined;
      const options = { ...fitOptions, ...bounds, family, offset, weights: isWeighted ? data.weights : undefined };
      const path = elasticNetPath(isSparse ? toSparse(data.x) : data.x, data[family], options);
      expect(path.converged).toBe(true);
      for (const index of [0, 1, 30, 65, 99])
        expect(computeKktViolation(data.x, data[family], path.model(index), options)).toBeLessThan(1e-3);
    };
    await fc.assert(fc.property(settings, expectKktConditions), {
      endOnFailure: true,
      numRuns: Number(process.env.PROPERTY_RUNS ?? 20),
    });
  },
);

it.each([
  ["tall data in row blocks", "binomial", 6001, 30, false],
  ["tall multiclass data", "multinomial", 5001, 12, false],
  ["wide data with quantized screening", "gaussian", 301, 1700, false],
  ["sparse data with more features than the Gram matrix capacity", "binomial", 5501, 400, true],
  ["tall sparse data from moments", "gaussian", 6001, 40, true],
  ["tall sparse data with too many features for moments", "gaussian", 2001, 150, true],
  ["sparse multiclass data", "multinomial", 1501, 300, true],
] as const)("solves %s, bitwise identically for any thread count", (_name, family, rowCount, columnCount, isSparse) => {
  const data = generateProblem(rowCount, columnCount, 1, 0.5, isSparse ? 0.95 : 0);
  const x = isSparse ? toSparse(data.x) : Matrix.fromRows(data.x);
  const options = { family, lambda: family === "gaussian" ? 0.05 : 0.002 };
  const model = fitElasticNet(x, data[family], { ...options, threads: 1 });
  expect(computeKktViolation(data.x, data[family], model, options)).toBeLessThan(1e-3);
  expect(fitElasticNet(x, data[family], { ...options, threads: 3 }).toJSON()).toEqual(model.toJSON());
});

it.each([
  ["binomial", 1e-3],
  ["binomial", 1e-7],
  ["multinomial", 1e-5],
  ["poisson", 1e-5],
  ["gamma", 1e-5],
] as const)("keeps the KKT violation of a %s path below %f with the float32 copy", (family, tolerance) => {
  const data = generateProblem(5203, 9, 3, 0.99);
  const scales = [1e-45, 1e45, 1];
  const x = data.x.map((row) => row.map((value, column) => value * scales[column % 3]));
  const options = { family, tolerance, weights: data.weights, offset: family === "poisson" ? data.offset : undefined };
  const path = elasticNetPath(x, data[family], options);
  expect(path.converged).toBe(true);
  for (const index of [1, 20, 45, 70, 99])
    expect(computeKktViolation(x, data[family], path.model(index), options)).toBeLessThan(tolerance);
});

it.each([
  [300, 12, 0.9999, 1],
  [300, 12, 0.9999, 0.5],
  [700, 400, 0.999, 1],
  [80, 600, 0.99, 1],
  [80, 600, 0.99, 0],
])(
  "predicts within 0.1% of the exact solution's range on %i × %i with correlation %f and alpha %f",
  (rowCount, columnCount, correlation, alpha) => {
    const { x, gaussian } = generateProblem(rowCount, columnCount, 2, correlation, 0);
    const matrix = Matrix.fromRows(x);
    const [path, exactPath] = [undefined, 1e-11].map((tolerance) =>
      elasticNetPath(matrix, gaussian, { alpha, tolerance }),
    );
    for (let index = 1; index < 100; index += 7) {
      const expected = exactPath.model(index).predict(matrix);
      const errors = path
        .model(index)
        .predict(matrix)
        .map((value, row) => Math.abs(value - expected[row]));
      expect(Math.max(...errors)).toBeLessThanOrEqual(1e-3 * (Math.max(...expected) - Math.min(...expected)));
    }
  },
);
