import { describe, expect, it } from "vitest";
import {
  compareNestedModels,
  computeConcordanceIndex,
  crossValidate,
  fitCox,
  loadCox,
  permutationImportance,
  pipeline,
  standardScaler,
  testTerms,
} from "../../../src/index.ts";
import { describeContract } from "../../contract/suite.ts";
import { expectClose, expectRelativelyClose, expectShrinkfitError } from "../../support/assertions.ts";
import { createGenerator } from "../../support/random.ts";
import fixture from "./fixtures/coxph.json" with { type: "json" };

const { a, b, g, flag, time, event, site, w: weights, shift, id } = fixture.data;
const x = { a, b, g, flag };
const takeRows = (columns, count: number) =>
  Object.fromEntries(Object.entries<unknown[]>(columns).map(([name, values]) => [name, values.slice(0, count)]));
const getField = (terms, field: string): number[] => terms.map((term) => term[field]);

describe.each(["efron", "breslow"] as const)("with %s ties", (ties) => {
  it.each([
    ["plain", {}],
    ["weights", { weights }],
    ["strata", { strata: site }],
    ["offset", { offset: shift }],
    ["robust", { strata: site, weights, robust: true }],
    ["groups", { groups: id, robust: "HC0" }],
  ] as [string, Parameters<typeof fitCox>[2]][])("agrees with coxph: %s", (name, options) => {
    const expected = fixture[ties][name];
    const model = loadCox(JSON.stringify(fitCox(x, time, { event, ties, ...options })));
    expectClose(model.coefficients, expected.estimates, 1e-7);
    expectClose(model.covariance.data, expected.covariance, 1e-8);
    expectClose([model.nullLogLikelihood, model.logLikelihood, model.aic, model.bic], expected.summary, 1e-10);
    expectRelativelyClose(getField(model.terms, "pValue"), expected.pValues, 1e-6);
    expectClose(
      ["lower", "upper"].flatMap((field) => getField(model.hazardRatios, field)),
      expected.limits,
      1e-7,
    );
    const offset = options.offset && shift.slice(0, 4);
    const survival = model.predictSurvival(takeRows(x, 4), fixture.times, {
      offset,
      strata: options.strata && site.slice(0, 4),
    });
    expectClose(survival.data, expected.survival, 1e-7);
    const risks = model.predict(x, { offset: options.offset });
    // R also centers the offset.
    if (!offset) expectRelativelyClose(risks.subarray(0, 20), expected.risks, 1e-7);
    const concordance = computeConcordanceIndex(time, risks, {
      event,
      weights: options.weights,
      strata: options.strata && site,
    });
    expectClose([concordance], [expected.concordance], 1e-10);
  });
});

it("clusters by the jackknife for few groups, and as vcovCL with HC1", () => {
  const model = fitCox(x, time, { event, groups: id });
  expect([model.robust, model.groupCount]).toEqual(["HC3", 12]);
  expectClose(model.covariance.data, fixture.jackknife, 1e-8);
  expectClose(fitCox(x, time, { event, groups: id, robust: "HC1" }).covariance.data, fixture.hc1, 1e-8);
});

it("agrees with coxph on formulas, and compares nested models", () => {
  const expected = fixture.formula;
  const model = fitCox(fixture.data, "time ~ g * a + ns(b, 3) + offset(shift)", { event: "event" });
  expectClose(
    [model.logLikelihood, ...model.coefficients.subarray(-2)],
    [expected.logLikelihood, ...expected.interactions],
    1e-7,
  );
  expect(testTerms(model).map((test) => test.degreesOfFreedom)).toEqual([2, 1, 3, 2]);
  const nullModel = fitCox(fixture.data, "time ~ 1", { event: "event" });
  expectClose(nullModel.predictSurvival(takeRows(x, 1), fixture.times).data, expected.nullSurvival, 1e-9);
  const { statistic } = compareNestedModels(nullModel, fitCox(x, time, { event }));
  expectClose([statistic], [2 * (fixture.efron.plain.summary[1] - expected.nullLogLikelihood)], 1e-8);
  const validation = crossValidate(fitCox, fixture.data, "time ~ a + b", { event: "event" });
  expect(validation.mean).toBe(crossValidate(fitCox, { a, b }, time, { event }).mean);
});

it("gives no clustered error to a term that one group determines", () => {
  const { terms, warnings } = fitCox({ a, single: id.map((group) => Number(group === 3)) }, time, {
    event,
    groups: id,
  });
  expect(getField(terms, "standardError").map(Number.isNaN)).toEqual([false, true]);
  expect(warnings).toHaveLength(1);
});

it("reads event and strata from named columns, also when it predicts", () => {
  const table = { ...x, time, site, status: event.map(Boolean) };
  const model = fitCox(table, "time", { event: "status", strata: "site" });
  expect(model.featureNames).toEqual(["a", "b", "g=q", "g=r", "flag"]);
  expectClose(model.predictSurvival(takeRows(table, 4), fixture.times).data, fixture.efron.strata.survival, 1e-7);
  expectShrinkfitError(
    () => model.predictSurvival({ ...takeRows(x, 2), site: ["east", "south"] }, [1]),
    "INVALID_INPUT",
    {
      rowIndex: 1,
      columnName: "site",
    },
  );
});

it.each([0.1, 1e-5])("excludes a column that the strata determine, with a collinearity of %s", (scale) => {
  const columns = { a, near: a.map((value, row) => value + scale * b[row]), g, flag };
  const size = site.map((name, row) => 2 * a[row] + 0.7 * name.length);
  const model = fitCox({ a, size, ...columns }, time, { event, strata: site });
  expect(model.aliased).toEqual(["size"]);
  expectClose([model.coefficients[2] * scale], [fixture.efron.strata.estimates[1]], 1e-6);
  const survival = model.predictSurvival(takeRows({ size, ...columns }, 4), fixture.times, {
    strata: site.slice(0, 4),
  });
  expectClose(survival.data, fixture.efron.strata.survival, 1e-6);
});

it.each([
  ["a level without events", "z", ["kind=z"]],
  ["a reference level without events", "a", ["kind=m", "kind=n"]],
])("reports %s, and estimates the other terms as without its rows", (_, level, separated) => {
  const isRare = event.map((value, row) => value === 0 && row % 3 === 0);
  const kind = isRare.map((rare, row) => (rare ? level : "mn"[row % 2]));
  const model = fitCox({ a, kind }, time, { event });
  const [expected] = fitCox({ a, kind }, time, { event, weights: isRare.map((rare) => Number(!rare)) }).terms;
  expect([model.separated, model.converged]).toEqual([separated, false]);
  expectClose(
    [model.terms[0].estimate, model.terms[0].standardError],
    [expected.estimate, expected.standardError],
    1e-6,
  );
});

it("reports a column that orders the times perfectly", () => {
  const times = Array.from({ length: 2000 }, (_, row) => row + 1);
  const model = fitCox({ leak: times }, times, { event: times.map(() => 1) });
  expect(model.separated).toEqual(["leak"]);
  expect(model.terms[0].standardError).toBeNaN();
});

it("is not misled by an outlier whose risk is 0", () => {
  const row = event.indexOf(0);
  const model = fitCox({ b: b.with(row, 1e5) }, time, { event });
  const expected = fitCox({ b }, time, { event, weights: b.map((_, index) => Number(index !== row)) });
  expect(model.warnings).toEqual([]);
  expectClose(model.coefficients, expected.coefficients, 1e-6);
});

it("rejects invalid survival data", () => {
  const fitWithOwnEvent = (features, y) => fitCox(features, y, { event: "event" });
  expectShrinkfitError(() => crossValidate(fitWithOwnEvent, { a, event }, time), "INVALID_OPTION", "event");
  expectShrinkfitError(() => fitCox(x, time), "INVALID_OPTION", "event");
  expectShrinkfitError(() => fitCox(x, time, { event: event.with(3, 2) }), "INVALID_INPUT", {
    rowIndex: 3,
    mentions: "event",
  });
  expectShrinkfitError(() => fitCox(x, time.with(4, -1), { event }), "INVALID_INPUT", { rowIndex: 4 });
  expectShrinkfitError(() => fitCox(x, time, { event: event.map(() => 0) }), "TOO_FEW_ROWS", "event");
  expectShrinkfitError(
    () => fitCox(x, time, { event, strata: site }).predictSurvival(x, [1]),
    "INVALID_OPTION",
    "strata",
  );
  expectShrinkfitError(() => fitCox({ a, key: a.map((_, row) => `k${row}`) }, time, { event }), "TOO_LARGE", {
    columnName: "key",
  });
});

it("is scored by concordance in crossValidate, also in a pipeline", () => {
  const folds = time.map((_, row) => row % 2);
  const expected = [0, 1].map((fold) => {
    const model = fitCox({ a, b }, time, { event, strata: site, weights: folds.map((id) => Number(id !== fold)) });
    const testWeights = folds.map((id) => Number(id === fold));
    return computeConcordanceIndex(time, model.predict({ a, b }), { event, strata: site, weights: testWeights });
  });
  for (const estimator of [fitCox, pipeline([standardScaler()], fitCox)]) {
    const result = crossValidate(estimator, { a, b, time, event, site }, "time", {
      event: "event",
      strata: "site",
      folds,
    });
    expect([result.metric, result.higherIsBetter]).toEqual(["concordanceIndex", true]);
    expectClose(result.byFold, expected, 1e-12);
  }
});

it("is scored by concordance in permutationImportance", () => {
  const table = { ...x, time, event, site };
  const options = { event: "event", strata: "site" };
  const { baseline, features } = permutationImportance(fitCox(table, "time", options), table, "time", options);
  expectClose([baseline], [fixture.efron.strata.concordance], 1e-10);
  expect(features.map((feature) => feature.name).sort()).toEqual(["a", "b", "flag", "g"]);
});

it("is bit-identical across thread counts on several row blocks", () => {
  const { uniform, normal } = createGenerator(1);
  const rows = Array.from({ length: 5000 }, () => ({
    u: normal(),
    v: normal(),
    time: uniform(),
    event: uniform() < 0.7,
  }));
  const fit = (threads: number) => JSON.stringify(fitCox(rows, "time", { event: "event", robust: true, threads }));
  expect(fit(3)).toBe(fit(1));
});

// A row is censored by its time, so that repeated rows agree. Efron's method distinguishes weights from repeats.
describeContract("fitCox", {
  fit: (features, y, options) => {
    const times = typeof y === "string" ? features[y] : y;
    const events = Array.from(times, (value: number) => Math.floor(100 * value) % 4 !== 1);
    return fitCox(features, y, { event: events, ...options });
  },
  target: "numbers",
  convex: { ties: "breslow" },
  effectiveOptions: { level: 0.9, robust: true },
  optionOutputs: {
    level: (model) => getField(model.terms, "lower"),
    robust: (model) => getField(model.terms, "standardError"),
  },
  degenerateOutcomes: {
    oneRow: "constant",
    twoRows: "varies",
    oneColumn: "varies",
    moreColumnsThanRows: "varies",
    constantColumns: "constant",
    constantTarget: "constant",
  },
});
