import { describe, expect, it } from "vitest";
import { plotResiduals } from "../../../src/entries/plot.ts";
import {
  compareNestedModels,
  computeMarginalEffects,
  fitGlm,
  fitLasso,
  fitLinearRegression,
  fitLogisticRegression,
  influence,
  testTerms,
} from "../../../src/index.ts";
import { expectClose, expectRelativelyClose, expectShrinkfitError } from "../../support/assertions.ts";
import { cases, comparisons, data, fitCase, linear, selectCaseColumns, x } from "../glm/reference.ts";

const flattenTests = (tests) => [...tests.map((test) => test.statistic), ...tests.map((test) => test.pValue)];

describe.each(Object.entries(cases))("%s", (name, expected) => {
  it("equals car::Anova's Wald tests", () => {
    expectRelativelyClose(flattenTests(testTerms(fitCase(name))), expected.wald, 1e-5);
  });

  it("equals R's influence measures", () => {
    const { weights, offset, trialCounts } = cases[name].options;
    const result = influence(fitCase(name), selectCaseColumns(name), expected.y, { weights, offset, trialCounts });
    const { residuals, leverage, standardizedResiduals, studentizedResiduals, cooksDistance, dffits, dfbetas } = result;
    const measures = [
      residuals,
      leverage,
      standardizedResiduals,
      studentizedResiduals,
      cooksDistance,
      dffits,
      dfbetas.column(1),
    ];
    expectClose(
      measures.flatMap((values) => [...values.subarray(0, 8)]),
      expected.influence,
      1e-6,
    );
  });
});

it("diagnoses a logistic regression on text labels, and rejects other data", () => {
  const labels = data.label.map((label) => (label ? "yes" : "no"));
  const model = fitLogisticRegression(x, labels);
  const result = influence(model, x, labels);
  expectClose(result.cooksDistance.subarray(0, 8), cases.logit.influence.slice(32, 40), 1e-7);
  expect(JSON.stringify(plotResiduals(result))).toContain("Residuals against leverage");
  expectShrinkfitError(() => influence(model, x, labels.toReversed()), "INVALID_INPUT", "deviance");
});

describe("testTerms", () => {
  it("gives F tests for least squares", () => {
    const model = fitLinearRegression(x, data.real);
    expectRelativelyClose(model.covariance.data, linear.covariance, 1e-9);
    expectRelativelyClose(flattenTests(testTerms(model)), linear.tests, 1e-8);
    expect(testTerms(model).map(({ name, degreesOfFreedom }) => [name, degreesOfFreedom])).toEqual([
      ["a", 1],
      ["b", 1],
      ["g", 2],
    ]);
    expect(String(testTerms(model))).toContain("Type II");
  });

  it("tests a multinomial column over all classes, whichever is the reference", () => {
    const [first, second] = [data.w, data.w.map((label) => -label)].map((y) => testTerms(fitLogisticRegression(x, y)));
    expect(first.map((test) => test.degreesOfFreedom)).toEqual([2, 2, 4]);
    expectClose(flattenTests(first), flattenTests(second), 1e-7);
  });

  it("does not adjust a term for the interactions that contain it", () => {
    const getRss = (formula: string) => fitLinearRegression(data, formula).anova.residual.sumOfSquares;
    const model = fitLinearRegression(data, "real ~ a * g + b");
    const expected = (getRss("real ~ g + b") - getRss("real ~ a + g + b")) / model.sigma ** 2;
    expectClose([testTerms(model)[0].statistic], [expected], 1e-9);
  });

  it("applies Hotelling's correction to the cluster jackknife", () => {
    const model = fitLinearRegression({ g: x.g }, data.real, { groups: data.cluster });
    const [, first, second] = model.terms;
    const correlation = model.covariance.get(1, 2) / (first.standardError * second.standardError);
    const wald =
      (first.statistic ** 2 - 2 * correlation * first.statistic * second.statistic + second.statistic ** 2) /
      (1 - correlation ** 2);
    const denominator = model.groupCount - 2;
    const statistic = (wald * denominator) / (2 * (model.groupCount - 1));
    const expected = [statistic, (1 + (2 * statistic) / denominator) ** (-denominator / 2)];
    expectClose(flattenTests(testTerms(model)), expected, 1e-9);
    expectClose([model.fStatistic, model.fPValue], expected, 1e-9);
  });

  it("rejects a model without a covariance", () => {
    expectShrinkfitError(
      () => testTerms(fitLasso(x, data.real, { lambda: 1 }) as never),
      "INVALID_INPUT",
      "covariance",
    );
  });
});

describe("compareNestedModels", () => {
  const flatten = ({ statistic, degreesOfFreedom, pValue }) => [statistic, degreesOfFreedom, pValue];

  it.each([
    ["gaussian", "real", "F"],
    ["poisson", "count", "likelihoodRatio"],
    ["gamma", "cost", "F"],
  ] as const)("equals R's anova for the %s family", (family, y, test) => {
    const result = compareNestedModels(fitGlm({ a: x.a }, data[y], { family }), fitGlm(x, data[y], { family }));
    expect(result.test).toBe(test);
    expectRelativelyClose(flatten(result), comparisons[family], 1e-6);
  });

  it("compares least-squares fits, by a Wald test if the errors are clustered", () => {
    const result = compareNestedModels(fitLinearRegression({ a: x.a }, data.real), fitLinearRegression(x, data.real));
    expectRelativelyClose(flatten(result), comparisons.gaussian, 1e-9);
    const larger = fitLinearRegression(x, data.real, { groups: data.cluster });
    const { test, pValue } = compareNestedModels(fitLinearRegression({ b: x.b, g: x.g }, data.real), larger);
    expect(test).toBe("Wald");
    expectClose([pValue], [larger.terms[1].pValue], 1e-10);
  });

  it("rejects models that cannot be nested", () => {
    const larger = fitLinearRegression(x, data.real);
    for (const smaller of [larger, fitLinearRegression({ a: x.a }, data.cost), fitGlm({ a: x.a }, data.real)])
      expectShrinkfitError(() => compareNestedModels(smaller, larger), "INVALID_INPUT", "smaller");
  });
});

describe("computeMarginalEffects", () => {
  const flatten = (terms) => terms.flatMap(({ estimate, standardError, lower }) => [estimate, standardError, lower]);

  it("equals the slopes of a linear model", () => {
    const model = fitLinearRegression(x, data.real, { groups: data.cluster });
    expectClose(flatten(computeMarginalEffects(model, x)), flatten(model.terms.slice(1)), 1e-7);
  });

  it("gives the difference of two proportions its textbook error", () => {
    const cells = { isVideo: [false, true], clicks: [20, 45], views: [100, 150] };
    const [effect] = computeMarginalEffects(fitGlm(cells, "clicks", { trialCounts: "views", link: "probit" }), cells);
    expectClose([effect.estimate, effect.standardError], [0.1, Math.sqrt(0.16 / 100 + 0.21 / 150)], 1e-8);
  });

  it("gives a Poisson slope its closed form, the coefficient times the mean of y", () => {
    const model = fitGlm(x, data.count, { family: "poisson", offset: data.o });
    const [effect] = computeMarginalEffects(model, x, { offset: data.o });
    const mean = data.count.reduce((sum, count) => sum + count) / data.count.length;
    const { estimate, standardError } = model.terms[1];
    // The fitted total has variance equal to itself, and is uncorrelated with the slopes.
    const variance = (mean * standardError) ** 2 + (estimate ** 2 * mean) / data.count.length;
    expectClose([effect.estimate, effect.standardError], [estimate * mean, Math.sqrt(variance)], 1e-7);
  });
});
