// Tests the parameter conversions in docs/from-r-and-python.md.
import { describe, it } from "vitest";
import { fitElasticNet, fitLasso, fitRidge } from "../../src/index.ts";
import { expectClose } from "../support/assertions.ts";
import reference from "./fixtures/scikit-learn.json";
import { getTerms } from "./reference-objective.ts";

const { x, y, labels, weights } = reference;
const mean = y.reduce((sum, value) => sum + value) / y.length;
const standardDeviation = Math.sqrt(y.reduce((sum, value) => sum + (value - mean) ** 2, 0) / y.length);
const unstandardizedOptions = { standardize: false, tolerance: 1e-10 };

it("matches ElasticNet(alpha=0.7, l1_ratio=0.3)", () => {
  const lambda = 0.7 * (0.3 + (1 - 0.3) * standardDeviation);
  const model = fitElasticNet(x, y, { ...unstandardizedOptions, lambda, alpha: (0.7 * 0.3) / lambda });
  expectClose(getTerms(model), reference.elasticNet, 1e-8);
});

it("matches Ridge(alpha=12)", () => {
  expectClose(
    getTerms(fitRidge(x, y, { ...unstandardizedOptions, lambda: (12 * standardDeviation) / y.length })),
    reference.ridge,
    1e-8,
  );
});

it("matches LogisticRegression(C=0.4, l1_ratio=0.3)", () => {
  const model = fitElasticNet(x, labels, {
    ...unstandardizedOptions,
    family: "binomial",
    lambda: 1 / (0.4 * y.length),
    alpha: 0.3,
  });
  expectClose(getTerms(model), reference.logistic, 1e-7);
});

it("matches Lasso(alpha=0.7)", () => {
  expectClose(getTerms(fitLasso(x, y, { ...unstandardizedOptions, lambda: 0.7 })), reference.lasso, 1e-8);
});

it("matches Ridge(alpha=12, fit_intercept=False), where s is the root mean square of y", () => {
  const lambda = (12 * Math.hypot(mean, standardDeviation)) / y.length;
  expectClose(
    getTerms(fitRidge(x, y, { ...unstandardizedOptions, lambda, intercept: false })),
    reference.ridgeWithoutIntercept,
    1e-8,
  );
});

describe("with sample_weight, where n is the total weight and s is weighted", () => {
  const totalWeight = weights.reduce((sum, weight) => sum + weight);
  const computeWeightedMean = (values) =>
    values.reduce((sum, value, row) => sum + weights[row] * value, 0) / totalWeight;
  const computeDeviation = (center) => Math.sqrt(computeWeightedMean(y.map((value) => (value - center) ** 2)));
  const options = { ...unstandardizedOptions, weights };

  it("matches Ridge(alpha=12)", () => {
    const lambda = (12 * computeDeviation(computeWeightedMean(y))) / totalWeight;
    expectClose(getTerms(fitRidge(x, y, { ...options, lambda })), reference.weightedRidge, 1e-8);
  });

  it("matches ElasticNet(alpha=0.7, l1_ratio=0.3, fit_intercept=False)", () => {
    const lambda = 0.7 * (0.3 + (1 - 0.3) * computeDeviation(0));
    const model = fitElasticNet(x, y, { ...options, intercept: false, lambda, alpha: (0.7 * 0.3) / lambda });
    expectClose(getTerms(model), reference.weightedElasticNetWithoutIntercept, 1e-8);
  });

  it("matches LogisticRegression(C=0.4)", () => {
    const model = fitRidge(x, labels, { ...options, family: "binomial", lambda: 1 / (0.4 * totalWeight) });
    expectClose(getTerms(model), reference.weightedLogistic, 1e-7);
  });
});
