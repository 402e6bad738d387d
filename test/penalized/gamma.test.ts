import { describe, expect, it } from "vitest";
import { elasticNetPath, fitElasticNet, loadModel, Matrix, SparseMatrix } from "../../src/index.ts";
import { expectClose, expectRelativelyClose, expectShrinkfitError } from "../support/assertions.ts";
import reference from "./fixtures/glmnet-gamma.json";
import { getTerms } from "./reference-objective.ts";

const family = "gamma";
const TOLERANCE = 1e-5;

for (const expected of reference.cases) {
  const dataset = reference.data[expected.shape];
  const options = { ...expected.options, family };
  for (const name of ["weights", "offset"]) if (options[name]) options[name] = dataset[name];

  describe(`${expected.shape} data with ${JSON.stringify(expected.options)}`, () => {
    const inputFormats = { dense: dataset.x, sparse: SparseMatrix.fromDense(Matrix.fromRows(dataset.x)) };

    it.each(Object.entries(inputFormats))('matches glmnet with Gamma("log"), %s', (_format, x) => {
      const strictOptions = { ...options, lambda: expected.lambdas, tolerance: 1e-10 };
      const path = elasticNetPath(x, dataset.gamma, strictOptions);
      for (const [index, terms] of expected.terms.entries()) expectClose(getTerms(path.model(index)), terms, TOLERANCE);
      expectClose(path.devianceExplained, expected.devianceExplained, TOLERANCE);
      expectClose([elasticNetPath(x, dataset.gamma, options).lambdas[0]], [expected.largestLambda], TOLERANCE);
      const { cv } = fitElasticNet(x, dataset.gamma, { ...strictOptions, folds: dataset.folds });
      expectClose(cv.mean, expected.mean, TOLERANCE);
      expectClose(cv.standardError, expected.standardError, TOLERANCE);
      expect([cv.lambdaMin, cv.lambda1se]).toEqual([expected.lambdaMin, expected.lambda1se]);
    });
  });
}

const { x, gamma: y } = reference.data.tall;

it.each([1e-100, 1e-6, 1e9, 1e100])("scales the predictions with y, by %d", (scale) => {
  const options = { family, lambda: 0.02, tolerance: 1e-9 } as const;
  const expectedMeans = fitElasticNet(x, y, options)
    .predict(x)
    .map((mean) => scale * mean);
  const model = fitElasticNet(
    x,
    y.map((value) => scale * value),
    options,
  );
  expect(model.converged).toBe(true);
  expectRelativelyClose(model.predict(x), expectedMeans, 1e-8);
});

it("predicts the exponential of the linear predictor, also after loading", () => {
  const model = fitElasticNet(x, y, { family, lambda: 0.02 });
  const expectedMeans = x.map((row) =>
    Math.exp(row.reduce((sum, value, column) => sum + value * model.coefficients[column], model.intercept)),
  );
  expectRelativelyClose(model.predict(x), expectedMeans, 1e-13);
  expect(loadModel(JSON.stringify(model)).predict(x)).toEqual(model.predict(x));
});

it("predicts a constant y exactly", () => {
  const model = fitElasticNet(
    x,
    y.map(() => 7),
    { family },
  );
  expect(model.converged).toBe(true);
  expectRelativelyClose(
    model.predict(x),
    y.map(() => 7),
    1e-12,
  );
});

it.each([0, -1])("rejects y = %d, with its row index", (value) => {
  expectShrinkfitError(() => fitElasticNet(x, y.with(4, value), { family }), "INVALID_INPUT", { rowIndex: 4 });
});
