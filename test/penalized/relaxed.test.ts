import { expect, it } from "vitest";
import {
  elasticNetPath,
  fitElasticNet,
  fitLasso,
  fitLinearRegression,
  loadModel,
  Matrix,
  SparseMatrix,
} from "../../src/index.ts";
import { expectClose, expectShrinkfitError } from "../support/assertions.ts";
import reference from "./fixtures/glmnet-relaxed.json";
import { generateProblem } from "./problem.ts";
import { getTerms } from "./reference-objective.ts";

const { x, weights, folds } = reference.data;

it.each(reference.cases)("matches glmnet's relaxed $family fit at alpha $alpha", (expected) => {
  const { family, alpha, lambdas } = expected;
  const options = { family, alpha, weights, lambda: lambdas, tolerance: 1e-10 };
  const y = reference.data[family];
  const model = fitElasticNet(x, y, { ...options, folds, relax: [0, 0.5, 1] });
  for (const [blendIndex, { relax, terms, mean }] of expected.blends.entries()) {
    const path = elasticNetPath(x, y, { ...options, relax });
    for (const index of lambdas.keys()) expectClose(getTerms(path.model(index)), terms[index], 1e-5);
    expectClose(model.cv.byRelax[blendIndex].mean, mean, 1e-5);
  }
  expect([model.lambda, model.relax]).toEqual([expected.lambdaMin, expected.relaxMin]);
});

it.each([false, true])("equals least squares on the lasso's features at relax 0 (sparse: %s)", (isSparse) => {
  const { x: rows, gaussian: y } = generateProblem(150, 400, 1, 0.5, 0.9);
  const input = isSparse ? SparseMatrix.fromDense(Matrix.fromRows(rows)) : rows;
  const options = { lambda: 0.15, tolerance: 1e-10 };
  const { coefficients } = fitLasso(input, y, options);
  const selectedRows = rows.map((row) => row.filter((_, feature) => coefficients[feature] !== 0));
  const expected = fitLinearRegression(selectedRows, y).predict(selectedRows);
  expectClose(fitLasso(input, y, { ...options, relax: 0 }).predict(input), expected, 1e-8);
});

it("searches five blends, and saves the selected one", () => {
  const model = fitLasso(x, reference.data.gaussian, { relax: true });
  expect(model.cv.byRelax.map(({ relax }) => relax)).toEqual([1, 0.75, 0.5, 0.25, 0]);
  expect(model.cv.byAlpha).toHaveLength(1);
  expect(loadModel(JSON.stringify(model))).toMatchObject({ relax: model.relax, cv: { byRelax: model.cv.byRelax } });
  expectShrinkfitError(() => fitLasso(x, reference.data.gaussian, { relax: 2 }), "INVALID_OPTION");
});
