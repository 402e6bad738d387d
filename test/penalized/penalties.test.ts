import * as fc from "fast-check";
import { expect, it } from "vitest";
import { elasticNetPath, fitGroupLasso, fitLasso, fitMcp, fitScad, Matrix, SparseMatrix } from "../../src/index.ts";
import { expectClose, expectShrinkfitError } from "../support/assertions.ts";
import reference from "./fixtures/grpreg.json";
import { generateProblem } from "./problem.ts";
import { computeGroupKktViolation, computeKktViolation, getTerms } from "./reference-objective.ts";

const { numbers, level, groups, folds, gaussian } = reference.data;
const table = {
  ...Object.fromEntries(numbers[0].map((_, column) => [`x${column}`, numbers.map((row) => row[column])])),
  level,
};
const FITS = { group: fitGroupLasso, mcp: fitMcp, scad: fitScad };

it.each(reference.cases)("matches grpreg's $penalty $family fit at alpha $alpha", (expected) => {
  const { penalty, family, alpha, lambdas } = expected;
  const [x, y] = [penalty === "group" ? table : numbers, reference.data[family]];
  const options = { family, alpha, tolerance: 1e-10, featureGroups: penalty === "group" ? groups : undefined };
  expectClose([elasticNetPath(x, y, { ...options, penalty }).lambdas[0]], [expected.largestLambda], 1e-4);
  const path = elasticNetPath(x, y, { ...options, penalty, lambda: lambdas });
  // The coefficients of the four levels are determined up to a constant, which the intercept absorbs.
  const toContrasts = (terms: number[]) =>
    terms.map((value, index) => (index === 0 ? value + (terms[9] ?? 0) : index >= 9 ? value - terms[9] : value));
  for (const [index, terms] of expected.terms.entries())
    expectClose(toContrasts(getTerms(path.model(index))), toContrasts(terms), 1e-5);
  // The ridge term is divided by each fold's sd(y), which is not exactly 1.
  if (alpha < 1) return;
  const { featureGroups: _featureGroups, ...ungroupedOptions } = options;
  const { cv } = FITS[penalty](x, y, { ...(penalty === "group" ? options : ungroupedOptions), lambda: lambdas, folds });
  expectClose(cv.mean, expected.mean, 1e-5);
});

const settings = fc.record({
  seed: fc.nat(),
  shape: fc.constantFrom([61, 7], [40, 35], [23, 90], [200, 1]),
  correlation: fc.constantFrom(0, 0.5, 0.999),
  zeroFraction: fc.constantFrom(0, 0.8),
  alpha: fc.constantFrom(0.5, 1),
  family: fc.constantFrom("gaussian", "binomial", "multinomial", "poisson", "gamma"),
  isSparse: fc.boolean(),
  isWeighted: fc.boolean(),
  intercept: fc.boolean(),
  groupSize: fc.constantFrom(1, 3, 30),
});

it.each(["group", "mcp", "scad"] as const)("satisfies the KKT conditions of the %s penalty", async (penalty) => {
  const expectKktConditions = ({
    seed,
    shape,
    correlation,
    zeroFraction,
    isSparse,
    isWeighted,
    groupSize,
    ...fitOptions
  }) => {
    const data = generateProblem(shape[0], shape[1], seed, correlation, zeroFraction);
    const featureGroups =
      penalty === "group" ? data.x[0].map((_, column) => Math.floor(column / groupSize)) : undefined;
    const options = { ...fitOptions, penalty, featureGroups, weights: isWeighted ? data.weights : undefined };
    const y = data[fitOptions.family];
    const path = elasticNetPath(isSparse ? SparseMatrix.fromDense(Matrix.fromRows(data.x)) : data.x, y, options);
    expect(path.converged).toBe(true);
    const computeViolation = featureGroups ? computeGroupKktViolation : computeKktViolation;
    for (const index of [0, 1, 30, 65, 99])
      expect(computeViolation(data.x, y, path.model(index), options)).toBeLessThan(1e-3);
  };
  await fc.assert(fc.property(settings, expectKktConditions), {
    endOnFailure: true,
    numRuns: Number(process.env.PROPERTY_RUNS ?? 20),
  });
});

it.each([
  ["the float32 copy", 5203, 12, 0],
  ["matrix-free products", 700, 300, 0.97],
])("solves a binomial group lasso with %s, for any thread count", (_name, rowCount, columnCount, zeroFraction) => {
  const { x, binomial: y } = generateProblem(rowCount, columnCount, 1, 0.5, zeroFraction);
  const input = zeroFraction > 0 ? SparseMatrix.fromDense(Matrix.fromRows(x)) : x;
  const options = {
    family: "binomial",
    alpha: 1,
    lambda: 0.002,
    featureGroups: x[0].map((_, column) => column >> 2),
  } as const;
  const model = fitGroupLasso(input, y, { ...options, threads: 1 });
  expect(computeGroupKktViolation(x, y, model, options)).toBeLessThan(1e-3);
  expect(fitGroupLasso(input, y, { ...options, threads: 3 }).toJSON()).toEqual(model.toJSON());
});

it("selects a text column as one group by default, and is the lasso on groups of one", () => {
  const { nonzero } = elasticNetPath({ level }, gaussian, { penalty: "group" });
  expect(new Set(nonzero)).toEqual(new Set([0, 4]));
  const options = { lambda: 0.05, tolerance: 1e-10, penaltyFactor: { x1: 0, x2: Infinity, x3: 2 } };
  const { level: _level, ...x } = table;
  expectClose(getTerms(fitGroupLasso(x, gaussian, options)), getTerms(fitLasso(x, gaussian, options)), 1e-8);
});

it("selects a formula term as one group by default", () => {
  const rows = { ...table, y: gaussian };
  const formula = "y ~ level + poly(x0, 3) + x1 + x3:level";
  const featureGroups = [0, 0, 0, 0, 1, 1, 1, 2, 3, 3, 3, 3];
  const expected = fitGroupLasso(rows, formula, { lambda: 0.05, featureGroups });
  expect(fitGroupLasso(rows, formula, { lambda: 0.05 }).coefficients).toEqual(expected.coefficients);
});

it("warns where unshrunk coefficients separate the classes", () => {
  const labels = numbers.map(([value]) => value > 2);
  const options = { family: "binomial", lambda: 0.01 } as const;
  expect(fitMcp(numbers, labels, options).warnings.join()).toMatch(/separate/);
  expect(fitLasso(numbers, labels, { ...options, relax: 0 }).warnings.join()).toMatch(/separate/);
  expect(fitLasso(numbers, labels, options).warnings).toEqual([]);
});

it("reads featureGroups by name", () => {
  const byName = fitGroupLasso(table, gaussian, { lambda: 0.05, featureGroups: { x0: "first", x5: "first" } });
  const byColumn = fitGroupLasso(table, gaussian, { lambda: 0.05, featureGroups: [0, 1, 2, 3, 4, 0, 6, 7, 8] });
  expect(byName.coefficients).toEqual(byColumn.coefficients);
});

it.each([
  ["INVALID_OPTION", () => fitMcp(numbers, gaussian, { gamma: 1 })],
  ["INVALID_OPTION", () => fitScad(numbers, gaussian, { gamma: [3, 2] })],
  ["INVALID_OPTION", () => elasticNetPath(numbers, gaussian, { gamma: 3 })],
  ["INVALID_OPTION", () => elasticNetPath(numbers, gaussian, { penalty: "group", lowerBounds: 0 })],
  ["INVALID_OPTION", () => fitGroupLasso(table, gaussian, { penaltyFactor: { "level=a": 2 } })],
  ["SHAPE_MISMATCH", () => fitGroupLasso(table, gaussian, { featureGroups: [1, 2] })],
] as const)("rejects invalid penalty options with %s (%#)", (code, action) => {
  expectShrinkfitError(action, code);
});
