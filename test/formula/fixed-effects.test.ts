import { describe, expect, it } from "vitest";
import { crossValidate, fitGlm, fitLinearRegression, influence, loadModel, Table } from "../../src/index.ts";
import { expectClose, expectRelativelyClose, expectShrinkfitError } from "../support/assertions.ts";
import { createGenerator } from "../support/random.ts";
import reference from "./fixtures/fixed-effects.json" with { type: "json" };

const rows = Table.fromColumns(reference.rows);
const getField = (model, field, names = model.featureNames) =>
  names.map((name) => model.terms.find((term) => term.name === name)[field]);

describe("agrees with fixest", () => {
  it.each(reference.cases.map((entry) => [JSON.stringify(entry.options), entry]))("%s", (_, expected) => {
    const { formula, ...options } = expected.options;
    const model = (options.family ? fitGlm : fitLinearRegression)(rows, formula, options);
    expectClose(getField(model, "estimate"), expected.estimates, 1e-8);
    expectRelativelyClose(getField(model, "standardError"), expected.standardErrors, 1e-6);
    // For clustered Poisson errors, fixest tests with the normal distribution, and shrinkfit with t.
    if (!(options.family && options.groups)) expectRelativelyClose(getField(model, "pValue"), expected.pValues, 1e-4);
    expect(model.rows).toBe(expected.rows);
    expectClose([model.deviance ?? model.anova.residual.sumOfSquares], [expected.deviance], 1e-8);
    if (!options.weights) expectClose([model.logLikelihood], [expected.logLikelihood], 1e-8);
    if (expected.rSquared)
      expectClose([model.rSquared, model.adjustedRSquared, model.withinRSquared], expected.rSquared, 1e-8);
    const newRows = rows.filter(({ ad }) => ad !== 5).slice(0, 8);
    expectClose(model.predict(newRows), expected.predictions, 1e-7);
    const loadedModel = loadModel(JSON.stringify(model));
    expect([loadedModel.predict(rows), String(loadedModel)]).toEqual([model.predict(rows), String(model)]);
  });
});

describe("equals the fit with indicators", () => {
  function expectSameFit(x, absorbed, explicit, options?) {
    const [model, expected] = [absorbed, explicit].map((formula) => fitLinearRegression(x, formula, options));
    expect(model.residualDegreesOfFreedom).toBe(expected.residualDegreesOfFreedom);
    for (const field of ["estimate", "standardError"])
      expectClose(getField(model, field, ["a"]), getField(expected, field, ["a"]), 1e-8);
    expectClose(model.predict(x), expected.predict(x), 1e-7);
    return model;
  }

  it("for nested effects, whose shared levels count once", () =>
    void expectSameFit(rows, "y ~ a | campaign + ad + day", "y ~ a + campaign + factor(ad) + day"));

  it("for a chain of levels in two disconnected parts", () => {
    const { normal } = createGenerator(1);
    const chain = Array.from({ length: 800 }, (_, row) => {
      const a = 1e6 + normal();
      return { worker: row >> 2, firm: ((row + 2) >> 2) + 1000 * Number(row >= 400), a, y: a + row / 50 + normal() };
    });
    expectSameFit(chain, "y ~ a | worker + firm", "y ~ a + factor(worker) + factor(firm)");
  });

  it("with a predictor that the effects determine, which is aliased", () => {
    const x = rows.withColumn("budget", ({ ad, day }) => Math.sqrt(ad) + day.charCodeAt(0));
    expect(expectSameFit(x, "y ~ budget + a | ad + day", "y ~ factor(ad) + day + budget + a").aliased).toEqual([
      "budget",
    ]);
  });
});

it("gives each level's effect, which is its mean without predictors", () => {
  const { fixedEffects } = fitLinearRegression({ site: ["b", "a", "b", "a"], y: [1, 2, 5, 8] }, "y ~ 1 | site");
  expect(fixedEffects.map(({ name, levels }) => [name, levels])).toEqual([["site", ["a", "b"]]]);
  expectClose(fixedEffects[0].effects, [5, 3], 1e-12);
});

it("predicts 0 for a Poisson level without counts, and says so", () => {
  const model = fitGlm(rows, "clicks ~ y | ad + day", { family: "poisson" });
  expect(model.predict([{ y: 1, ad: 5, day: "a" }])[0]).toBeLessThan(1e-300);
  expect(model.warnings.join()).toContain("always 0");
});

it("reports a Poisson term that separates zeros as not converged", () => {
  const x = rows.withColumn("paused", ({ clicks }, row) => Number(clicks === 0 && row % 2 === 0));
  const model = fitGlm(x, "clicks ~ y + paused | day", { family: "poisson" });
  expect([model.converged, model.terms[1].pValue]).toEqual([false, Number.NaN]);
});

it("changes no bit with the thread count, and works in cross-validation", () => {
  const formula = "y ~ a * sex + b | day + site";
  const fit = (threads) => JSON.stringify(fitLinearRegression(rows, formula, { threads, groups: "campaign" }));
  expect(fit(3)).toBe(fit(1));
  const score = (text) => crossValidate(fitLinearRegression, rows, text).mean;
  expectClose([score(formula)], [score(formula.replace("|", "+"))], 1e-8);
});

it("rejects unseen levels and what needs the effects' covariance", () => {
  const formula = "y ~ a | day^site";
  const model = fitLinearRegression(rows, formula);
  const newRows = [{ a: 0, day: "z", site: "p" }];
  expectShrinkfitError(() => model.predict(newRows), "UNSEEN_LEVEL", { rowIndex: 0, columnName: "day" });
  const { effects } = model.fixedEffects[0];
  expectClose(
    model.predict(newRows, { unseen: "mean" }),
    [effects.reduce((sum, effect) => sum + effect) / effects.length],
    1e-12,
  );
  expectShrinkfitError(() => model.predictInterval(rows), "UNSUPPORTED", "fixed effects");
  expectShrinkfitError(() => influence(model, rows, formula), "UNSUPPORTED", "fixed effects");
  expectShrinkfitError(() => fitLinearRegression(rows, formula, { robust: "HC3" }), "INVALID_OPTION", "HC1");
  expectShrinkfitError(() => fitGlm(rows, formula), "INVALID_INPUT", "fixed effects");
});

describe("degenerate predictors", () => {
  const { uniform, normal } = createGenerator(8);
  const firm = Array.from({ length: 400 }, () => Math.floor(30 * uniform()));
  const day = firm.map(() => Math.floor(12 * uniform()));
  const a = firm.map(normal);
  const shifted = a.map((value, row) => value + Math.sin(firm[row]) + Math.cos(3 * day[row]));
  const count = a.map((value) => Math.floor(4 * uniform() * Math.exp(0.3 * value)));
  const panel = Table.fromColumns({ firm, day, a, shifted, count, tiny: a.map((value) => 1e-200 * value) });

  it.each([
    ["least squares", (formula) => fitLinearRegression(panel, formula)],
    ["Poisson regression", (formula) => fitGlm(panel, formula, { family: "poisson" })],
  ])("%s aliases a predictor that differs from another only by effects", (_, fit) => {
    const model = fit("count ~ a + shifted | firm + day");
    expect(model.aliased).toEqual(["shifted"]);
    expectClose(getField(model, "estimate", ["a"]), getField(fit("count ~ a | firm + day"), "estimate"), 1e-8);
  });

  it("rejects a column whose squares underflow", () => {
    expectShrinkfitError(() => fitLinearRegression(panel, "count ~ tiny | firm + day"), "NUMERICAL_FAILURE");
  });
});
