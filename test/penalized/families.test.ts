import { expect, it } from "vitest";
import {
  computeConcordanceIndex,
  elasticNetPath,
  fitElasticNet,
  fitLasso,
  loadModel,
  Matrix,
  SparseMatrix,
} from "../../src/index.ts";
import { expectClose, expectShrinkfitError } from "../support/assertions.ts";
import { createGenerator } from "../support/random.ts";
import reference from "./fixtures/glmnet-families.json";
import { generateProblem } from "./problem.ts";
import { computeGroupKktViolation, computeKktViolation, getTerms } from "./reference-objective.ts";

const { data } = reference;
const toSparse = (x: number[][]) => SparseMatrix.fromDense(Matrix.fromRows(x));

it.each(reference.cases)("matches glmnet with $options", (expected) => {
  const options = Object.fromEntries(
    Object.entries(expected.options).map(([name, value]) => [name, value === true ? data[name] : value]),
  );
  const y = data[options.family];
  const strictOptions = { ...options, lambda: expected.lambdas, tolerance: 1e-10 };
  for (const x of [data.x, toSparse(data.x)]) {
    const path = elasticNetPath(x, y, strictOptions);
    for (const [index, terms] of expected.terms.entries())
      expectClose(getTerms(path.model(index)).slice(-terms.length), terms, 1e-5);
    expectClose([elasticNetPath(x, y, options).lambdas[0]], [expected.largestLambda], 1e-5);
    expectClose(fitElasticNet(x, y, { ...strictOptions, folds: data.folds }).cv.mean, expected.mean, 1e-5);
    expectClose(path.devianceExplained, expected.devianceExplained, 1e-5);
  }
});

/** Heavy-tailed errors, a near-duplicate column, and weights that span six orders of magnitude. */
function generateHardProblem(rowCount: number, columnCount: number, zeroFraction: number) {
  const { uniform, normal } = createGenerator(rowCount);
  const { x, gaussian, gamma } = generateProblem(rowCount, columnCount, 1, 0.5, zeroFraction);
  for (const row of x) row[2] = row[0] * (1 + 1e-4 * normal());
  return {
    x,
    huber: gaussian.map((value) => value + normal() / normal()),
    tweedie: gamma.map((value) => (uniform() < 0.4 ? 0 : value * Math.exp(normal()))),
    cox: gamma.map(Math.ceil),
    event: gamma.map(() => Number(uniform() < 0.7)),
    weights: gamma.map(() => 10 ** (6 * uniform() ** 8)),
  };
}

const SHAPES = [
  [81, 7, 0],
  [41, 90, 0],
  [301, 120, 0.97],
  [5101, 5, 0],
];

for (const family of ["huber", "tweedie", "cox"] as const) {
  it.each(SHAPES)(
    `satisfies the KKT conditions of the ${family} family on %i × %i`,
    (rowCount, columnCount, zeroFraction) => {
      const { x, event, weights, [family]: y } = generateHardProblem(rowCount, columnCount, zeroFraction);
      const input = zeroFraction > 0 ? toSparse(x) : x;
      const featureGroups = x[0].map((_, column) => column >> 1);
      for (const penaltyOptions of [{ alpha: 1 }, { alpha: 0.5, weights }, { penalty: "group", featureGroups }]) {
        const options = { family, ...penaltyOptions, ...(family === "cox" && { event, ties: "breslow" }) };
        const path = elasticNetPath(input, y, { ...options, threads: 1 });
        expect(path.converged).toBe(true);
        const computeViolation = options.penalty ? computeGroupKktViolation : computeKktViolation;
        for (const index of [1, 50, 99]) expect(computeViolation(x, y, path.model(index), options)).toBeLessThan(1e-3);
        if (rowCount > 5000)
          expect(elasticNetPath(input, y, { ...options, threads: 3 }).coefficients).toEqual(path.coefficients);
      }
    },
  );
}

it("equals the Gaussian fit where delta exceeds every residual", () => {
  const { x, gaussian: y } = generateProblem(80, 6, 1);
  const options = { lambda: 0.1, tolerance: 1e-10 };
  const expected = getTerms(fitElasticNet(x, y, options));
  expectClose(getTerms(fitElasticNet(x, y, { ...options, family: "huber", delta: 1e3 })), expected, 1e-8);
});

it("gives the same Huber fit for any size of an outlier, and in any units of y", () => {
  const { x, gaussian: y } = generateProblem(80, 6, 1);
  const options = { family: "huber", tolerance: 1e-10 } as const;
  const [model, extremeModel] = [1e3, 1e9].map((outlier) =>
    fitElasticNet(x, y.with(3, outlier), { ...options, lambda: 0.1 }),
  );
  expectClose(getTerms(extremeModel), getTerms(model), 1e-7);
  const scaledY = y.with(3, 1e3).map((value) => 1e9 + 1e3 * value);
  const scaledModel = fitElasticNet(x, scaledY, { ...options, lambda: 100 });
  expectClose(
    scaledModel.predict(x).map((value) => (value - 1e9) / 1e3),
    model.predict(x),
    1e-7,
  );
  expect(loadModel(JSON.stringify(model))).toMatchObject({ family: "huber", delta: model.delta });
});

it("selects a Cox lambda by the concordance index of separate fits on each fold", () => {
  const { event, strata, folds } = data;
  const options = { family: "cox", lambda: 0.05, tolerance: 1e-10 } as const;
  const { cv } = fitLasso(data.x, data.cox, {
    ...options,
    lambda: [0.05],
    event,
    strata,
    folds,
    metric: "concordanceIndex",
  });
  const foldScores = [1, 2, 3, 4, 5].map((fold) => {
    const take = <Value>(values: Value[], isTraining: boolean) =>
      values.filter((_, row) => (folds[row] !== fold) === isTraining);
    const takeSurvival = (isTraining: boolean) => ({
      event: take(event, isTraining),
      strata: take(strata, isTraining),
    });
    const model = fitLasso(take(data.x, true), take(data.cox, true), { ...options, ...takeSurvival(true) });
    const times = take(data.cox, false);
    return times.length * computeConcordanceIndex(times, model.predict(take(data.x, false)), takeSurvival(false));
  });
  expectClose(cv.mean, [foldScores.reduce((sum, score) => sum + score) / folds.length], 1e-9);
});

it("predicts Cox risks relative to the mean row", () => {
  const x = data.x.map((row) => row.map((value) => value + 1e6));
  const model = fitLasso(x, data.cox, { family: "cox", event: data.event });
  const meanRow = x[0].map((_, column) => x.reduce((sum, row) => sum + row[column], 0) / x.length);
  expectClose(loadModel(JSON.stringify(model)).predict([meanRow]), [1], 1e-6);
  expect(model.coefficients[0]).toBeGreaterThan(0);
});

it.each([
  { power: 1.5 },
  { family: "tweedie", power: 2 },
  { family: "huber", delta: 0 },
  { family: "poisson", event: data.event },
  { family: "cox" },
  { family: "cox", event: data.event, intercept: true },
  { family: "cox", event: data.event, metric: "meanSquaredError" },
])("rejects invalid family options (%#)", (options) => {
  expectShrinkfitError(() => fitLasso(data.x, data.cox, options), "INVALID_OPTION");
});
