import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import * as shrinkfit from "../../src/index.ts";
import { expectClose, expectShrinkfitError } from "../support/assertions.ts";
import reference from "./fixtures/formulas.json" with { type: "json" };

const { crossValidate, fitLasso, fitLinearRegression, fitLogisticRegression, loadModel, pipeline, ShrinkfitError } =
  shrinkfit;
const training = shrinkfit.Table.fromColumns(reference.training);
const newRows = shrinkfit.Table.fromColumns(reference.new);

/** R writes `agem` for `age=m` and `TRUE` for `true`, and keeps backticks. */
const normalizeName = (name) => name.replace(/[= `]/g, "").toLowerCase();
const toNumbers = (values) => values.map((value) => value ?? Number.NaN);

function expectReference(model, expected, tolerance = 1e-9) {
  expect(model.terms.map(({ name }) => normalizeName(name))).toEqual(expected.names.map(normalizeName));
  for (const [field, values] of [
    ["estimate", expected.estimates],
    ["standardError", expected.standardErrors],
  ]) {
    const actual = model.terms.map((term) => term[field]);
    expect(actual.map(Number.isNaN)).toEqual(toNumbers(values).map(Number.isNaN));
    expectClose(actual.filter(Number.isFinite), values.filter(Number.isFinite), tolerance);
  }
  expectClose(model.predict(newRows), expected.predictions, tolerance);
  const loadedModel = loadModel(JSON.stringify(model));
  expect(loadedModel.predict(newRows.toRecords())).toEqual(model.predict(newRows));
  expect(JSON.stringify(loadedModel)).toBe(JSON.stringify(model));
}

describe("least squares agrees with R's lm", () => {
  it.each(Object.entries(reference.leastSquares))("%s", (formula, expected) => {
    const model = fitLinearRegression(training, formula);
    expectReference(model, expected);
    expectClose([model.anova.residual.sumOfSquares], [expected.deviance], 1e-9);
  });

  it("with referenceLevels", () =>
    expectReference(
      fitLinearRegression(training, "y ~ age * a", { referenceLevels: { age: "65+" } }),
      reference.relevel,
    ));
});

describe("Poisson regression agrees with R's glm", () => {
  it.each(Object.entries(reference.poisson))("%s", (formula, expected) => {
    const model = shrinkfit.fitGlm(training, formula, { family: "poisson" });
    expectReference(model, expected, 1e-7);
    expectClose([model.deviance], [expected.deviance], 1e-9);
  });
});

it("gives marginal effects of the raw columns", () => {
  const model = fitLinearRegression(training, "y ~ a * sex + I(a^2) + offset(b)");
  const [slope, maleEffect, curvature, maleSlope] = model.coefficients;
  const computeMean = (values) => values.reduce((sum, value) => sum + value) / values.length;
  const [meanA, maleFraction] = [
    computeMean(reference.training.a),
    computeMean(reference.training.sex.map((sex) => Number(sex === "m"))),
  ];
  const effects = shrinkfit.computeMarginalEffects(model, training);
  expect(effects.map(({ name }) => name)).toEqual(["a", "sex=m"]);
  expectClose(
    effects.map(({ estimate }) => estimate),
    [slope + 2 * curvature * meanA + maleSlope * maleFraction, maleEffect + maleSlope * meanA],
    1e-6,
  );
});

it("names terms as written, levels with = and interactions with :", () => {
  const model = fitLinearRegression(training, "y ~ sex * log(`ad spend`) + ns(a, 2) + `ad spend`");
  expect(model.featureNames).toEqual([
    "sex=m",
    "log(`ad spend`)",
    "ns(a, 2)1",
    "ns(a, 2)2",
    "ad spend",
    "sex=m:log(`ad spend`)",
  ]);
});

it("applies referenceLevels without a formula", () => {
  const options = { referenceLevels: { age: "25-34" } };
  const model = fitLinearRegression(training.select(["y", "age"]), "y", options);
  expect(model.terms).toEqual(fitLinearRegression(training, "y ~ age", options).terms);
  expect(model.featureNames).toEqual(["age=18-24", "age=65+"]);
});

it("treats a column whose name contains ~ as a column", () =>
  expect(fitLinearRegression({ "a~b": [1, 3, 5, 8], x: [0, 1, 2, 3] }, "a~b").featureNames).toEqual(["x"]));

it("ignores the values of zero-weight rows, and keeps a column that an option names too", () => {
  const weights = training.numbers("y").map((_, row) => Number(row > 2));
  const withInvalidRows = training.withColumn("y", (row, index) => (index > 2 ? row.y : 0)).withColumn("w", weights);
  const formula = "log(y) ~ site + ns(a, 3)";
  expect(fitLasso(withInvalidRows, formula, { weights: "w", groups: "site", folds: 3 }).coefficients).toEqual(
    fitLasso(training.slice(3), formula, { groups: training.slice(3).column("site"), folds: 3 }).coefficients,
  );
});

describe("a formula equals its columns built by hand", () => {
  const formula = "log(y) ~ a * sex + offset(b / 10)";
  const byHand = shrinkfit.Table.fromRecords(
    training.toRecords().map(({ a, b, sex, y }) => ({
      a,
      sex,
      af: a * (sex === "f"),
      am: a * (sex === "m"),
      offset: b / 10,
      target: Math.log(y),
    })),
  );
  const fitAtLambda = (x, y, options) => fitLasso(x, y, { ...options, lambda: 0.01, tolerance: 1e-10 });

  it("in a penalized fit, where every level has a column", () => {
    const model = fitAtLambda(training, formula);
    expect(model.featureNames).toEqual(["a", "sex=f", "sex=m", "a:sex=f", "a:sex=m"]);
    expectClose(model.predict(training), fitAtLambda(byHand, "target", { offset: "offset" }).predict(byHand), 1e-9);
  });

  it("in cross-validation, on the transformed scale", () =>
    expectClose(
      [crossValidate(fitAtLambda, training, formula).mean],
      [crossValidate(fitAtLambda, byHand, "target", { offset: "offset" }).mean],
      1e-9,
    ));

  it("in a search", () => {
    const { model } = shrinkfit.gridSearch(fitLasso, { lambda: [0.01, 10] }, training, formula);
    expectClose(model.predict(training), fitAtLambda(training, formula).predict(training), 1e-3);
  });

  it("in a pipeline", () => {
    const withMissing = training.withColumn("a", (row, index) => (index === 5 ? null : row.a));
    const model = pipeline([shrinkfit.imputer({ value: 0 })], fitLinearRegression)(withMissing, formula);
    const imputed = training.withColumn("a", (row, index) => (index === 5 ? 0 : row.a));
    const expected = fitLinearRegression(imputed, formula).predict(imputed);
    expectClose(loadModel(JSON.stringify(model)).predict(withMissing.drop(["y"])), expected, 1e-12);
  });

  it("in logistic regression, with a text response", () =>
    expectClose(
      fitLogisticRegression(training, "sex ~ I(a * b)").coefficients,
      fitLogisticRegression({ product: training.toRecords().map(({ a, b }) => a * b) }, training.column("sex"))
        .coefficients,
      1e-12,
    ));

  it("in influence", () =>
    expectClose(
      shrinkfit.influence(fitLinearRegression(training, formula), training, formula).cooksDistance,
      shrinkfit.influence(fitLinearRegression(byHand.drop(["af"]), "target", { offset: "offset" }), byHand, "target")
        .cooksDistance,
      1e-9,
    ));
});

describe("errors", () => {
  it.each([
    ["y ~ a +", "position 8"],
    ["y ~ ad spend", "position 8"],
    ["y ~ `ad spend", "position 5"],
    ["y ~ (a + b", "position 11"],
    ["y ~ a + 2", "position 9"],
    ["y ~ a^0.5", "position 7"],
    ["y ~ a $ b", "position 7"],
    ["y ~ a ~ b", "position 7"],
    ["~ a", "position 1"],
    ["y ~ b + constructor(a)", "position 9"],
    ["y ~ ns(a)", "position 5"],
    ["y ~ log(a, 2)", "position 5"],
    ["y ~ a:offset(b)", "position 7"],
    [`y ~ ${"(".repeat(5000)}a`, "nested"],
    [`y ~ ${Array.from({ length: 30 }, (_, index) => `c${index}`).join("*")}`, "10000 terms"],
  ])("gives the position of the fault in formula %#", (formula, mentions) =>
    expectShrinkfitError(() => fitLinearRegression(training, formula), "INVALID_INPUT", mentions),
  );

  it("names the column and row of invalid data", () => {
    const fit = (formula, options?) => () => fitLinearRegression(training, formula, options);
    expectShrinkfitError(fit("y ~ agee"), "UNKNOWN_COLUMN", { columnName: "agee" });
    expectShrinkfitError(fit("y ~ . - agee"), "UNKNOWN_COLUMN", { columnName: "agee" });
    expectShrinkfitError(fit("y ~ log(age)"), "INVALID_INPUT", { columnName: "age", rowIndex: 0 });
    const rowIndex = reference.training.clicks.indexOf(0);
    expectShrinkfitError(fit("log(clicks) ~ a"), "INVALID_INPUT", {
      columnName: "clicks",
      rowIndex,
      mentions: "-Infinity",
    });
    expectShrinkfitError(fit("y ~ poly(size, 3)"), "INVALID_INPUT", "too few distinct");
    expectShrinkfitError(fit("y ~ age", { referenceLevels: { age: "99" } }), "INVALID_OPTION", { columnName: "age" });
    expectShrinkfitError(fit("y ~ a", { referenceLevels: { age: "65+" } }), "INVALID_OPTION", { columnName: "age" });
    expectShrinkfitError(fit("y ~ 0 + a", { intercept: true }), "INVALID_INPUT", "intercept");
  });

  it("rejects an unseen level or a missing value at prediction, by its raw column", () => {
    const model = fitLinearRegression(training, "y ~ a:age");
    expectShrinkfitError(() => model.predict([{ a: 1, age: "new" }]), "UNSEEN_LEVEL", {
      columnName: "age",
      rowIndex: 0,
    });
    expectShrinkfitError(() => model.predict([{ a: null, age: "65+" }]), "MISSING_VALUE", {
      columnName: "a",
      rowIndex: 0,
    });
    const [first, second, third] = model.predict({ a: [1, 1, 1], age: ["18-24", "25-34", "65+"] });
    expectClose(model.predict([{ a: 1, age: "new" }], { unseen: "mean" }), [(first + second + third) / 3], 1e-12);
  });

  it("rejects what an estimator does not support", () => {
    for (const fit of [shrinkfit.fitGbdtRegressor, shrinkfit.fitSgdClassifier, shrinkfit.accumulateMoments])
      expectShrinkfitError(() => fit(training, "y ~ a"), "UNSUPPORTED", "formula");
    expectShrinkfitError(() => fitLasso(training, "y ~ a | site"), "INVALID_INPUT", "fixed effects");
    expectShrinkfitError(() => shrinkfit.fitPcr(training, "y ~ 0 + a + b"), "INVALID_INPUT", "intercept");
  });

  it("rejects a saved formula whose knots or text were changed", () => {
    const json = JSON.stringify(fitLinearRegression(training, "y ~ ns(a, 2) + age"));
    for (const [from, to] of [
      ['"knots":[', '"knots":[9,'],
      ["ns(a, 2) + age", "ns(a, 2)"],
      ["ns(a, 2)", "ns(a, 2"],
    ])
      expectShrinkfitError(() => loadModel(json.replace(from, to)), "INVALID_MODEL", "formula");
  });

  it("fits or throws ShrinkfitError for any sequence of tokens", async () => {
    const operands = [
      "a",
      "b",
      "age",
      "sex",
      "flag",
      ".",
      "0",
      "1",
      "2",
      "log(b)",
      "ns(a, 2)",
      "factor(size)",
      "(a",
      "b)",
      "I(a",
      "offset(a",
      "poly(b,",
      "`",
      "__proto__",
    ];
    const operators = [" + ", " + ", " - ", ":", "*", "^", "/", " | ", "", ",", "="];
    const pairs = fc.array(fc.tuple(fc.constantFrom(...operators), fc.constantFrom(...operands)), { maxLength: 4 });
    const rightSides = fc.oneof(
      pairs.map((tokens) => `age${tokens.flat().join("")}`),
      fc.string(),
    );
    let fitCount = 0;
    const property = fc.property(rightSides, (rightSide) => {
      let model: shrinkfit.Regressor;
      try {
        model = fitLinearRegression(training, `y ~ ${rightSide}`);
      } catch (error) {
        expect(error).toBeInstanceOf(ShrinkfitError);
        return;
      }
      fitCount++;
      expect(loadModel(JSON.stringify(model)).predict(training).every(Number.isFinite)).toBe(true);
    });
    await fc.assert(property, { numRuns: 600 });
    expect(fitCount).toBeGreaterThan(30);
  });
});
