import { describe, expect, it } from "vitest";
import {
  fitGlm,
  fitLinearRegression,
  fitLogisticRegression,
  type GlmModel,
  loadModel,
  regressionTable,
  Table,
} from "../../../src/index.ts";
import { describeContract } from "../../contract/suite.ts";
import { expectClose, expectRelativelyClose, expectShrinkfitError } from "../../support/assertions.ts";
import { createGenerator } from "../../support/random.ts";
import { cases, data, fitCase, x } from "./reference.ts";

describe.each(Object.entries(cases))("%s", (name, expected) => {
  const model = fitCase(name);

  it("equals R's coefficient table, deviances and predictions", () => {
    const table = model.terms.flatMap((term) => [term.estimate, term.standardError, term.statistic, term.pValue]);
    expectClose(table, expected.coefficients, 1e-6);
    expectRelativelyClose(model.covariance.data, expected.covariance, 1e-6);
    expectClose([model.deviance, model.nullDeviance, model.dispersion], expected.statistics, 1e-7);
    if (expected.aic[0] === null) expect(model.aic).toBeNaN();
    else expectClose([model.aic, model.bic], expected.aic, 1e-8);
    if (expected.theta) expectClose([model.theta], [expected.theta], 1e-6);
    const { predicted, standardError } = loadModel<GlmModel>(JSON.stringify(model)).predictInterval(data);
    expectClose([...predicted.slice(0, 5), ...standardError.slice(0, 5)], expected.predictions, 1e-7);
    expect(model.converged).toBe(true);
  });

  it("equals sandwich's vcovHC and vcovCL", () => {
    expectClose(fitCase(name, { robust: "HC0" }).covariance.data, expected.hc0, 1e-7);
    expectClose(fitCase(name, { robust: true }).covariance.data, expected.hc3, 1e-7);
    expectClose(fitCase(name, { robust: "HC1", groups: data.cluster }).covariance.data, expected.clustered, 1e-7);
  });
});

it("gives logistic regression on trial counts the statistics of the binomial family", () => {
  const model = fitLogisticRegression(x, data.successes, { trialCounts: data.trials });
  expectClose(model.covariance.data, cases.trials.covariance, 1e-7);
  expectClose([model.deviance, model.aic, model.bic], [cases.trials.statistics[0], ...cases.trials.aic], 1e-8);
});

it("reads proportions with their trial counts as weights", () => {
  const rates = data.successes.map((count, row) => count / data.trials[row]);
  const model = fitGlm(x, rates, { family: "binomial", weights: data.trials });
  expectClose([model.deviance, model.aic], [cases.trials.statistics[0], cases.trials.aic[0]], 1e-8);
});

it("maps confidence limits through the inverse link", () => {
  const model = fitGlm({ a: [0, 0, 1, 1] }, [3, 5, 10, 15], { family: "poisson" });
  const { lower, upper } = model.predictInterval({ a: [0] });
  const ratio = Math.exp(1.959963984540054 / Math.sqrt(8));
  expectClose([lower[0], upper[0]], [4 / ratio, 4 * ratio], 1e-8);
  expect(regressionTable([model])).toContain("Deviance");
});

it.each([
  ["gaussian", "real", 1e-9],
  ["gaussian", "real", 1e9],
  ["poisson", "count", 1e-9],
  ["poisson", "count", 1e12],
  ["gamma", "cost", 1e100],
  ["tweedie", "spend", 1e-12],
  ["tweedie", "spend", 1e12],
] as const)("gives the %s family's tests for %s in units of %d", (family, column, unit) => {
  const fitScaled = (scale: number) =>
    fitGlm(
      x,
      data[column].map((value) => value * scale),
      { family, dispersion: "estimate" },
    );
  const getStatistics = (model: GlmModel) => model.terms.slice(1).map((term) => term.statistic);
  expectClose(getStatistics(fitScaled(unit)), getStatistics(fitScaled(1)), 1e-6);
});

it.each([
  { family: "poisson" },
  { family: "negativeBinomial", theta: 2 },
  { family: "tweedie", dispersion: 1 },
  { family: "binomial", link: "probit" },
  { family: "binomial", link: "cloglog", robust: "HC0" },
] as const)("reports a level of only zeros as separated under %o", (options) => {
  const y = (options.family === "binomial" ? data.label : data.count).map((value, row) =>
    data.g[row] === "r" ? 0 : value,
  );
  const model = fitGlm(x, y, options);
  const weights = data.g.map((level) => Number(level !== "r"));
  const getValues = ({ terms }: GlmModel) => terms.slice(0, 4).flatMap((term) => [term.estimate, term.standardError]);
  expect(model.separated).toEqual(["g=r"]);
  expect(model.terms[4].standardError).toBeNaN();
  expectClose(getValues(model), getValues(fitGlm(x, y, { ...options, weights })), 1e-6);
});

it("excludes an aliased column", () => {
  const model = fitGlm({ ...x, copy: data.a.map((value) => 2 * value) }, data.cost, { family: "gamma" });
  expect(model.aliased).toEqual(["copy"]);
  expectClose(
    [model.deviance, model.covariance.get(1, 1)],
    [cases.gamma.statistics[0], cases.gamma.covariance[6]],
    1e-8,
  );
  expect(model.covariance.get(1, 5)).toBeNaN();
});

it.each([true, false])("fits raw powers of a year beside a text column, with intercept %s", (intercept) => {
  const { uniform } = createGenerator(1);
  const years = Array.from({ length: 600 }, () => Math.floor(30 * uniform()) - 15);
  const g = years.map(() => `level${Math.floor(20 * uniform())}`);
  const y = years.map((year) => Math.floor(uniform() * (8 + year ** 2 / 20)));
  const fitPowers = (origin: number) => {
    const [a, b, c] = [1, 2, 3].map((power) => years.map((year) => (origin + year) ** power));
    const model = fitGlm({ g, a, b, c }, y, { family: "poisson", intercept, groups: years.map((_, row) => row % 9) });
    return [model.deviance, model.terms.at(-1).statistic];
  };
  expectClose(fitPowers(2000), fitPowers(0), 1e-6);
});

it("warns of overdispersion, and of a theta at its limit", () => {
  expect(fitGlm(x, data.count, { family: "poisson" }).warnings.join()).toContain("dispersion");
  const model = fitGlm(x, data.w, { family: "negativeBinomial" });
  expect(model.warnings.join()).toContain("theta");
  expectClose(model.coefficients, fitGlm(x, data.w, { family: "poisson" }).coefficients, 1e-4);
});

it("rejects a y outside the family's support, and options without effect", () => {
  const table = Table.fromColumns({ a: [1, 2, 3, 4], y: [1, 0, 2, -1] });
  for (const [family, rowIndex] of [
    ["gamma", 1],
    ["poisson", 3],
    ["tweedie", 3],
    ["negativeBinomial", 3],
    ["binomial", 3],
  ] as const)
    expectShrinkfitError(() => fitGlm(table, "y", { family }), "INVALID_INPUT", { rowIndex, columnName: "y" });
  expectShrinkfitError(() => fitGlm(x, data.trials, { family: "binomial" }), "INVALID_INPUT", {
    rowIndex: 0,
    mentions: "trialCounts",
  });
  for (const options of [{ link: "probit" }, { power: 1.3 }, { theta: 2 }, { trialCounts: data.trials }] as const)
    expectShrinkfitError(
      () => fitGlm(x, data.count, { family: "poisson", ...options }),
      "INVALID_OPTION",
      Object.keys(options)[0],
    );
});

it("equals least squares on a y with a large mean", () => {
  const y = data.real.map((value) => value + 1e8);
  expectClose(fitGlm(x, y).coefficients, fitLinearRegression(x, y).coefficients, 1e-6);
});

const getStandardErrors = (model) => model.terms.map((term) => term.standardError);

describeContract("fitGlm", {
  fit: fitGlm,
  target: "numbers",
  convex: {},
  effectiveOptions: { intercept: false, level: 0.9, robust: true, dispersion: 7 },
  optionOutputs: {
    level: (model) => model.terms.map((term) => term.lower),
    robust: getStandardErrors,
    dispersion: getStandardErrors,
  },
  degenerateOutcomes: { twoRows: "interpolates", moreColumnsThanRows: "interpolates" },
});
describeContract("fitGlm with a negative binomial family", {
  fit: fitGlm,
  target: "counts",
  options: { family: "negativeBinomial", robust: true },
  convex: {},
  effectiveOptions: { theta: 0.5 },
  degenerateOutcomes: { oneRow: "INVALID_INPUT" },
});
