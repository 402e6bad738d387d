import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import {
  accuracy,
  crossValidate,
  fitElasticNet,
  fitLogisticRegression,
  loadModel,
  logLoss,
  Matrix,
  regressionTable,
  SparseMatrix,
} from "../../../src/index.ts";
import { expectClose, expectRelativelyClose, expectShrinkfitError } from "../../support/assertions.ts";
import { datasetReaders } from "../../support/classification-datasets.ts";
import { createGenerator } from "../../support/random.ts";
import { hasRealData } from "../../support/real-data.ts";
import glm from "./fixtures/glm.json" with { type: "json" };
import separationCases from "./fixtures/separation.json" with { type: "json" };

const { x, y, kind: multiclassLabels, weights, offset, level } = glm;
const flattenTerms = (terms) =>
  terms.flatMap((term) => [term.estimate, term.standardError, term.statistic, term.pValue, term.lower, term.upper]);
/** The p-values of terms flattened by {@link flattenTerms}. */
const selectPValues = (flatTerms: number[]) => flatTerms.filter((_, index) => index % 6 === 3);
const takeRows = (columns, rowIndices: number[]) =>
  Object.fromEntries(
    Object.entries<unknown[]>(columns).map(([name, values]) => [name, rowIndices.map((row) => values[row])]),
  );
const toSingleColumnRows = (values: number[]) => values.map((value) => [value]);

describe("against R's glm", () => {
  const collinearFeatures = { a: x.a, near: x.a.map((value, row) => value + 1e-6 * x.b[row]), c: x.c };
  it.each([
    ["plain", x, {}],
    ["weighted", x, { weights }],
    ["shifted", x, { offset }],
    ["levels", { a: x.a, level }, {}],
    ["collinear", collinearFeatures, {}],
  ])("matches the %s coefficient table", (name, features, options: { offset?: number[] }) => {
    const model = fitLogisticRegression(features, y, options);
    const { deviance, nullDeviance, logLikelihood, aic, bic, likelihoodRatioPValue } = model;
    expectClose(flattenTerms(model.terms), glm[name].terms, 1e-7);
    expectRelativelyClose(selectPValues(flattenTerms(model.terms)), selectPValues(glm[name].terms), 1e-6);
    expectClose([deviance, nullDeviance, logLikelihood, aic, bic, likelihoodRatioPValue], glm[name].summary, 1e-9);
    expectRelativelyClose([likelihoodRatioPValue], glm[name].summary.slice(-1), 1e-8);
    expectClose(model.predictProbability(features, 1, { offset: options.offset }), glm[name].fitted, 1e-8);
    expect([model.converged, model.warnings]).toEqual([true, []]);
  });

  it("matches the multinomial coefficient table", () => {
    const model = fitLogisticRegression(x, multiclassLabels, { weights });
    expectClose(flattenTerms(model.terms), glm.multinomial.terms, 1e-7);
    expectRelativelyClose(selectPValues(flattenTerms(model.terms)), selectPValues(glm.multinomial.terms), 1e-6);
    expectClose([model.deviance, model.aic], glm.multinomial.summary, 1e-8);
    expectClose(model.predictDistribution(x).data, glm.multinomial.fitted, 1e-8);
    expect([0, 3, 6].map((term) => model.terms[term].name)).toEqual([
      "low: (Intercept)",
      "low: g=q",
      "middle: (Intercept)",
    ]);
  });
});

it("computes a 2 × 2 table's odds ratio and Woolf's interval for rare events", () => {
  const counts = [1e9, 3, 2, 40];
  const [, oddsRatio] = fitLogisticRegression(toSingleColumnRows([0, 0, 1, 1]), [0, 1, 0, 1], {
    weights: counts,
  }).oddsRatios;
  const halfWidth = 1.959963984540054 * Math.sqrt(counts.reduce((sum, count) => sum + 1 / count, 0));
  const expected = [0, -halfWidth, halfWidth].map((logOffset) => ((1e9 * 40) / 6) * Math.exp(logOffset));
  expectClose([oddsRatio.estimate, oddsRatio.lower, oddsRatio.upper], expected, 1e-6);
});

it("solves the likelihood equations over many blocks, for dense and sparse input and any thread count", () =>
  fc.assert(
    fc.property(fc.nat(), fc.integer({ min: 2, max: 4 }), (seed, classCount) => {
      const { uniform, normal } = createGenerator(seed);
      const drawValue = (_, index: number) => (index === 0 ? 50 + normal() : uniform() < 0.1 ? normal() : 0);
      const rows = Array.from({ length: 3001 }, () => Array.from({ length: 30 }, drawValue));
      const labels = rows.map((row) => Math.floor(classCount / (1 + Math.exp(row[0] - 50 + row[1] + 2 * normal()))));
      const denseModel = fitLogisticRegression(rows, labels, { threads: 1 });
      const distribution = denseModel.predictDistribution(rows);
      const gradient = rows[0].flatMap((_, index) =>
        denseModel.classes.map((label) =>
          rows.reduce(
            (sum, row, rowIndex) =>
              sum + row[index] * (distribution.get(rowIndex, label) - Number(labels[rowIndex] === label)),
            0,
          ),
        ),
      );
      expectClose(
        gradient,
        gradient.map(() => 0),
        1e-4,
      );
      expect(fitLogisticRegression(rows, labels, { threads: 3 }).terms).toEqual(denseModel.terms);
      const sparseModel = fitLogisticRegression(SparseMatrix.fromDense(Matrix.fromRows(rows)), labels);
      expectClose(flattenTerms(sparseModel.terms), flattenTerms(denseModel.terms), 1e-7);
    }),
    { numRuns: 4 },
  ));

it("gives the same terms with a sampled initial Hessian, and detects a missing value outside the sample", () => {
  const { normal } = createGenerator(2);
  const [rowCount, columnCount] = [12_000, 64];
  const matrix = Matrix.fromColumnMajor(new Float64Array(rowCount * columnCount).map(normal), rowCount, columnCount);
  const labels = matrix.column(0).map((value) => Number(value + normal() > 0));
  const namedColumns = Object.fromEntries(
    Array.from({ length: columnCount }, (_, index) => [`c${index}`, matrix.column(index)]),
  );
  // An aliased column forces the initial Gram matrix to use every row.
  const fullDataModel = fitLogisticRegression({ ...namedColumns, copy: namedColumns.c0 }, labels);
  const sampledModel = fitLogisticRegression(namedColumns, labels);
  expectClose(flattenTerms(sampledModel.terms), flattenTerms(fullDataModel.terms.slice(0, -1)), 1e-7);
  expectClose(
    [sampledModel.deviance, sampledModel.nullDeviance],
    [fullDataModel.deviance, fullDataModel.nullDeviance],
    1e-12,
  );
  namedColumns.c7[300] = Number.NaN;
  expectShrinkfitError(() => fitLogisticRegression(namedColumns, labels), "MISSING_VALUE", {
    rowIndex: 300,
    columnName: "c7",
  });
  expectShrinkfitError(
    () => fitLogisticRegression(namedColumns, labels, { offset: namedColumns.c1 }),
    "MISSING_VALUE",
    { rowIndex: 300, columnName: "c7" },
  );
});

it("reports aliased columns, and fits the other columns unchanged", () => {
  const denseModel = fitLogisticRegression(
    { ...x, twice: x.a.map((value) => 2 * value - 1), fixed: y.map(() => 0.1) },
    y,
  );
  expect([denseModel.aliased, denseModel.rank]).toEqual([["twice", "fixed"], 6]);
  expectClose(flattenTerms(denseModel.terms.slice(0, 6)), glm.plain.terms, 1e-7);
  expect(flattenTerms(denseModel.terms.slice(6)).every(Number.isNaN)).toBe(true);
  const sparseModel = fitLogisticRegression(
    { a: x.a, level, group: level.map((name) => (name < "l07" ? "a" : "b")) },
    y,
  );
  expect(sparseModel.aliased).toEqual(["group=b"]);
  expectClose(flattenTerms(sparseModel.terms.slice(0, -1)), glm.levels.terms, 1e-7);
});

it("has z statistics that are invariant to column scale", () => {
  for (const scale of [1e-170, 1e140]) {
    const { terms } = fitLogisticRegression({ ...x, b: x.b.map((value) => value * scale) }, y);
    expectClose(
      terms.map((term) => term.statistic),
      glm.plain.terms.filter((_, index) => index % 6 === 2),
      1e-7,
    );
  }
});

describe("separation", () => {
  it("is reported with a NaN p-value, and leaves identified terms unchanged", () => {
    const model = fitLogisticRegression({ seen: [0, 0, 0, 0, 1, 1] }, [0, 1, 0, 1, 1, 1]);
    const [intercept, slope] = model.terms;
    expect([model.separated, model.converged, slope.pValue]).toEqual([["seen"], false, Number.NaN]);
    expect(model.warnings[0]).toMatch(/Separation: "seen"/);
    expectClose([intercept.estimate, intercept.standardError, model.deviance], [0, 1, 8 * Math.LN2], 1e-8);
    // The prior's gradient, for the slope and for the log-odds at the mean of 1/3, cancels that of the two rows.
    expectClose([slope.estimate * (1 / 2.5 ** 2 + 1 / 30 ** 2)], [2 / (1 + Math.exp(slope.estimate))], 1e-7);
    expect(String(loadModel(JSON.stringify(model)))).toBe(String(model));
  });

  it.each(["l00", "l99"])("by the level %s leaves the fit of the other rows unchanged", (pureLevel) => {
    const features = { a: [...x.a, 9, 11], level: [...level, pureLevel, pureLevel] };
    const model = fitLogisticRegression(features, [...y, 0, 0]);
    const probabilities = model.predictProbability(features);
    expectClose(probabilities.subarray(0, y.length), glm.levels.fitted, 1e-7);
    expectClose(flattenTerms([model.terms[1]]), glm.levels.terms.slice(6, 12), 1e-6);
    // When the first level is the pure one, every contrast with it is infinite.
    expect(model.separated).toHaveLength(pureLevel === "l00" ? 12 : 1);
    expect(probabilities[y.length]).toBeGreaterThan(0.01);
  });

  it("lists the separating column first under complete separation", () => {
    const features = { ...x, leak: y.map((label, row) => label + x.c[row] / 1000) };
    const model = fitLogisticRegression(features, y);
    expect([model.separated[0], accuracy(y, model.predict(features))]).toEqual(["leak", 1]);
    expect(model.terms.every((term) => Number.isNaN(term.pValue))).toBe(true);
  });

  it("of one class leaves the odds between the other classes unchanged", () => {
    const remainingRows = [...multiclassLabels.keys()].filter((row) => multiclassLabels[row] !== "middle");
    const features = { a: x.a, b: x.b.map((value, row) => (multiclassLabels[row] === "middle" ? value + 20 : value)) };
    const model = fitLogisticRegression(features, multiclassLabels);
    const binaryModel = fitLogisticRegression(
      takeRows(features, remainingRows),
      remainingRows.map((row) => multiclassLabels[row]),
    );
    expectClose(flattenTerms(model.terms.slice(0, 3)), flattenTerms(binaryModel.terms), 1e-6);
    expect(model.terms.slice(3).every((term) => Number.isNaN(term.pValue))).toBe(true);
  });

  it("is reported if and only if a threshold separates the classes", () =>
    fc.assert(
      fc.property(
        fc.array(fc.tuple(fc.integer({ min: -5, max: 5 }), fc.boolean()), { minLength: 2, maxLength: 12 }),
        fc.constantFrom(
          (value: number) => value,
          (value: number) => 1.7e12 + 1000 * value,
          (value: number) => 4 ** value,
        ),
        (rows, transformValue) => {
          const [negativeValues, positiveValues] = [false, true].map((label) =>
            rows.filter((row) => row[1] === label).map(([value]) => value),
          );
          fc.pre(
            negativeValues.length > 0 && positiveValues.length > 0 && rows.some(([value]) => value !== rows[0][0]),
          );
          const isSeparable =
            Math.max(...negativeValues) <= Math.min(...positiveValues) ||
            Math.max(...positiveValues) <= Math.min(...negativeValues);
          const model = fitLogisticRegression(
            rows.map(([value]) => [transformValue(value)]),
            rows.map((row) => row[1]),
          );
          expect([model.separated, model.converged]).toEqual([isSeparable ? ["x0"] : [], !isSeparable]);
        },
      ),
      { numRuns: 500 },
    ));

  it.each([1e3, 1e7, 1e9])("is detected in a reference level with one row among %d", (count) => {
    const weights = [1, count, count / 10, count, count / 5];
    const model = fitLogisticRegression({ placement: ["a", "b", "b", "c", "c"] }, [0, 0, 1, 0, 1], { weights });
    expect([...model.separated].sort()).toEqual(["placement=b", "placement=c"]);
    expectClose(model.predictProbability({ placement: ["b", "c"] }), [1 / 11, 1 / 6], 1e-8);
  });

  it.each(separationCases)(
    "reports the same columns as a linear program, also with uneven weights: %#",
    ({ x, y, separated }) => {
      const unevenWeights = y.map((_, row) => 10 ** (((2 * row + 2) % 5) - 2));
      for (const weights of [undefined, unevenWeights]) {
        const model = fitLogisticRegression(x, y, { weights });
        expect([[...model.separated].sort(), model.converged]).toEqual([separated, separated.length === 0]);
        expect(model.terms.map((term) => term.standardError)).not.toContain(0);
      }
    },
  );

  it("is not reported for a level with rows of both classes, even if they are predicted almost perfectly", () => {
    const a = [-2, -1, -1, 0, 0, 1, 1, 2, -90, 90];
    const labels = [0, 0, 1, 0, 1, 0, 1, 1, 0, 1];
    const rare = a.map((value) => Number(Math.abs(value) === 90));
    const model = fitLogisticRegression({ a, rare }, labels);
    expect([model.warnings, model.converged]).toEqual([[], true]);
    expectClose([model.terms[2].pValue], [1], 1e-5);
    const pure = a.map((_, row) => Number(row === 0));
    expect(fitLogisticRegression({ a, rare, pure }, labels).separated).toEqual(["pure"]);
  });

  it("is not reported for a well-predicted outlier", () => {
    const model = fitLogisticRegression({ a: [...x.a, 1e9], level: [...level, "l01"] }, [...y, 1]);
    expect(model.warnings).toEqual([]);
    expectClose(flattenTerms(model.terms), glm.levels.terms, 1e-6);
  });
});

it("with lambda equals the binomial or multinomial ridge fit", () => {
  for (const [labels, family] of [
    [y, "binomial"],
    [multiclassLabels, "multinomial"],
  ] as const) {
    const ridgeModel = fitElasticNet<typeof family>(x, labels, { family, alpha: 0, lambda: 0.1 });
    expect(fitLogisticRegression<string | number>(x, labels, { lambda: 0.1 }).toJSON()).toEqual(ridgeModel.toJSON());
  }
});

it("stops when onProgress returns false, with NaN standard errors", () => {
  const model = fitLogisticRegression(x, y, { onProgress: () => false });
  expect([model.converged, model.terms[1].standardError]).toEqual([false, Number.NaN]);
  expect(model.deviance).toBeLessThan(model.nullDeviance);
});

it("prints its coefficient table, alone and in regressionTable", () => {
  const model = fitLogisticRegression(x, y);
  expect(String(model)).toMatch(/log-odds of 1 against 0[\s\S]*odds ratio[\s\S]*g=q[\s\S]*Deviance/);
  expect(regressionTable([model, fitLogisticRegression({ a: x.a }, y)])).toMatch(/g=q[\s\S]*Deviance[\s\S]*AIC/);
});

it("throws on an unseen level, except within cross-validation", () => {
  const features = { a: x.a, level: level.map((name, row) => (row === 0 ? "once" : name)) };
  expectShrinkfitError(() => fitLogisticRegression({ a: x.a, level }, y).predict(features), "UNSEEN_LEVEL", {
    rowIndex: 0,
    columnName: "level",
    mentions: '"once"',
  });
  expect(crossValidate(fitLogisticRegression, features, y).mean).toBeLessThan(1);
});

it("throws on ineffective options and on too many coefficients", () => {
  expectShrinkfitError(() => fitLogisticRegression(x, y, { alpha: 1 } as object), "INVALID_OPTION", "alpha");
  expectShrinkfitError(
    () => fitLogisticRegression(x, y, { lambda: 1, level: 0.9 } as object),
    "INVALID_OPTION",
    "level",
  );
  expectShrinkfitError(() => fitLogisticRegression(x, multiclassLabels, { offset }), "INVALID_OPTION", "offset");
  expectShrinkfitError(() => fitLogisticRegression(x, y, { C: 1 } as object), "UNKNOWN_OPTION", '"lambda"');
  const id = Array.from({ length: 12_000 }, (_, row) => `id${row % 6000}`);
  expectShrinkfitError(
    () =>
      fitLogisticRegression(
        { id },
        id.map((_, row) => row % 2),
      ),
    "TOO_LARGE",
    "lambda",
  );
});

it("throws on a target that appears to be numeric", () => {
  expectShrinkfitError(() => fitLogisticRegression({ a: x.a }, x.c), "TOO_LARGE", "124 classes");
  expectShrinkfitError(() => fitLogisticRegression({ a: x.a }, [...x.a.keys()]), "TOO_LARGE", "100 classes");
});

it("falls back to a cross-validated ridge fit for thousands of columns on few rows", () => {
  const { normal } = createGenerator(1);
  for (const classCount of [2, 3]) {
    const labels = Array.from({ length: 30 }, (_, row) => row % classCount);
    const rows = labels.map((label) => Array.from({ length: 5001 }, (_, index) => (index < 20 ? label + normal() : 0)));
    const model = fitLogisticRegression(rows, labels);
    const ridgeModel = fitElasticNet(rows, labels, { alpha: 0, family: classCount === 2 ? "binomial" : "multinomial" });
    expectClose(model.predictDistribution(rows).data, ridgeModel.predictDistribution(rows).data, 1e-12);
    expect([model.terms[1].pValue, model.aic]).toEqual([Number.NaN, Number.NaN]);
    expect(String(loadModel(JSON.stringify(model)))).toMatch(/more rows[\s\S]*30 rows cannot determine/);
  }
});

describe.runIf(hasRealData)("real data", () => {
  it("fits the 47,000 columns of rcv1", { timeout: 30_000 }, async () => {
    const [trainingSet, testSet] = await datasetReaders.rcv1();
    const model = fitLogisticRegression(trainingSet.x, trainingSet.y);
    expect(logLoss(testSet.y, model.predictProbability(testSet.x))).toBeLessThan(0.35);
  });

  it("reports separation on agaricus, and still has a low test log loss", async () => {
    const [trainingSet, testSet] = await datasetReaders.agaricus();
    const model = fitLogisticRegression(trainingSet.x, trainingSet.y);
    expect(model.separated.length).toBeGreaterThan(0);
    expect(logLoss(testSet.y, model.predictProbability(testSet.x))).toBeLessThan(0.01);
  });

  it.each([
    ["agaricus", 0.99],
    ["rcv1", 0.85],
  ])("fits %s with lambda", async (name, minAccuracy) => {
    const [trainingSet, testSet] = await datasetReaders[name]();
    const model = fitLogisticRegression(trainingSet.x, trainingSet.y, { lambda: 0.01 });
    expect(model.converged).toBe(true);
    expect(accuracy(testSet.y, model.predict(testSet.x))).toBeGreaterThan(minAccuracy);
  });
});
