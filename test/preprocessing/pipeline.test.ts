import { describe, expect, it } from "vitest";
import {
  boxCox,
  crossValidate,
  fitGbdtClassifier,
  fitLinearRegression,
  fitRidge,
  gridSearch,
  hashEncoder,
  loadModel,
  loadPenalizedModel,
  loadPipeline,
  minMaxScaler,
  oneHotEncoder,
  ordinalEncoder,
  pipeline,
  randomSearch,
  rateLevelEncoder,
  rocAuc,
  SparseMatrix,
  standardScaler,
  targetEncoder,
  topCategories,
  transformTarget,
} from "../../src/index.ts";
import { expectClose, expectShrinkfitError } from "../support/assertions.ts";
import { createGenerator } from "../support/random.ts";
import { createRange, fitClassPriors, fitMean } from "../validation/support.ts";

const fitFixedLambdaRidge = (x, y, options) => fitRidge(x, y, { ...options, lambda: 0.01 });

describe("pipeline", () => {
  const data = { size: [1, 2, 3, 4, 5, 6], kind: [..."abcabc"], y: [2, 1, 5, 4, 4, 9] };

  it("equals its steps and estimator applied in sequence, and preserves names and sparsity", () => {
    const encodedFeatures = oneHotEncoder({ sparse: true }).fitTransform(data, "y").transformed;
    const scaledFeatures = minMaxScaler().fitTransform(encodedFeatures).transformed;
    const model = pipeline([oneHotEncoder({ sparse: true }), minMaxScaler()], fitFixedLambdaRidge)(data, "y");
    expect(model.predict(data)).toEqual(fitFixedLambdaRidge(scaledFeatures, data.y).predict(scaledFeatures));
    expect(model.featureNames).toEqual(["size", "kind=a", "kind=b", "kind=c"]);
    expect(model.transform(data)).toBeInstanceOf(SparseMatrix);
    expect(model).not.toHaveProperty("predictProbability");
    expect(String(model)).toMatch(/1\. oneHotEncoder[\s\S]*kind=b/);
  });

  it("splits off validation rows before fitting any step", () => {
    let capturedArguments: { x; options };
    const fitSpy = (x, y, options) => {
      capturedArguments = { x, options };
      return fitMean(x, y);
    };
    const dataset = { id: createRange(40).map(String), y: createRange(40), w: createRange(40).map((row) => row + 1) };
    const [encoder] = pipeline([targetEncoder({ columns: ["id"] })], fitSpy)(dataset, "y", {
      validation: 0.25,
      weights: "w",
    }).steps;
    const { validation } = capturedArguments.options;
    expect([capturedArguments.x.rows, validation.x.rows]).toEqual([30, 10]);
    expect([...encoder.levels[0].map(Number), ...validation.y].sort((first, second) => first - second)).toEqual(
      dataset.y,
    );
    expect(validation.weights).toEqual(validation.y.map((value) => value + 1));

    pipeline([standardScaler()], fitSpy)({ a: [1, 3], y: [0, 1] }, "y", {
      validation: { x: { y: [7], a: [5] }, y: "y" },
    });
    expect([capturedArguments.options.validation.x.toRecords(), [...capturedArguments.options.validation.y]]).toEqual([
      [{ a: 3 }],
      [7],
    ]);
  });

  it("saves the name of the offset column", () => {
    const dataset = { ...data, base: [10, 20, 30, 40, 50, 60] };
    const model = loadModel(
      JSON.stringify(pipeline([standardScaler()], fitFixedLambdaRidge)(dataset, "y", { offset: "base" })),
    );
    expectClose(model.predict(dataset), fitFixedLambdaRidge(dataset, "y", { offset: "base" }).predict(dataset), 1e-6);
  });

  it("saves and loads another package's step and estimator", () => {
    const createScalingTransformer = (factor) => ({
      transform: (x) => ({ size: x.column("size").map((size) => factor * size) }),
      toJSON: () => ({ kind: "times", version: 1, factor }),
    });
    const step = {
      fitTransform: (x) => ({
        transformed: createScalingTransformer(2).transform(x),
        fitted: createScalingTransformer(2),
      }),
    };
    const saved = JSON.stringify(pipeline([step, minMaxScaler()], fitClassPriors)(data, "kind"));
    expectShrinkfitError(() => loadModel(saved), "INVALID_MODEL", '"times"');
    const model = loadModel(saved, {
      loaders: {
        times: ({ factor }) => createScalingTransformer(factor),
        plain: () => fitClassPriors(null, ["a", "b"]),
      },
    });
    expect([...model.transform({ size: [11], y: [0] }).column("size")]).toEqual([2]);
    expect(model.classes).toEqual(["a", "b"]);
  });

  it("loads with a single model family's loader", () => {
    const model = transformTarget("log", pipeline([oneHotEncoder()], fitFixedLambdaRidge))(data, "y");
    expect(loadPipeline(JSON.stringify(model), loadPenalizedModel).predict(data)).toEqual(model.predict(data));
    expectShrinkfitError(() => loadPipeline(JSON.stringify(model)), "INVALID_MODEL", '"penalized"');
  });

  it("rejects an invalid step, and a step that drops rows", () => {
    expectShrinkfitError(() => pipeline([standardScaler], fitRidge), "INVALID_INPUT", "steps[0]");
    const rowDroppingStep = { fitTransform: (x) => ({ transformed: x.slice(1), fitted: {} }) };
    expectShrinkfitError(() => pipeline([rowDroppingStep], fitRidge)(data, "y"), "SHAPE_MISMATCH", "steps[0]");
  });
});

describe("random labels with unique ids score at chance level", () => {
  const rowCount = 1000;
  const { uniform } = createGenerator(1);
  const x = {
    id: createRange(rowCount).map((row) => `id${row}`),
    pair: createRange(rowCount).map((row) => `pair${row >> 1}`),
  };
  const y = createRange(rowCount).map(() => Number(uniform() < 0.5));
  const fitTrees = (features, labels, options) => fitGbdtClassifier(features, labels, { rounds: 20, ...options });
  // Three standard deviations of an AUC on 500 + 500 rows.
  const expectChanceLevelAuc = (auc) => expect(Math.abs(auc - 0.5)).toBeLessThan(0.055);
  const encoders = {
    targetEncoder,
    rateLevelEncoder,
    oneHotEncoder,
    ordinalEncoder,
    topCategories,
    hashEncoder: () => hashEncoder({ buckets: 256 }),
  };

  it.each(Object.entries(encoders))("through %s in a pipeline", (_, createEncoder) => {
    expectChanceLevelAuc(crossValidate(pipeline([createEncoder()], fitTrees), x, y, { folds: 4, metric: rocAuc }).mean);
  });

  it.each([targetEncoder, rateLevelEncoder])("with the encoder fitted before cross-validation", (createEncoder) => {
    const { transformed } = createEncoder({ smoothing: 1 }).fitTransform(x, y);
    expectChanceLevelAuc(crossValidate(fitTrees, transformed, y, { folds: 4, metric: rocAuc }).mean);
  });

  it.each([gridSearch, randomSearch])("inside a hyperparameter search", (runSearch) => {
    const fitWithSmoothing = (features, labels, { smoothing, ...options }) =>
      pipeline([targetEncoder({ smoothing })], fitTrees)(features, labels, options);
    const fitTunedModel = (features, labels, options) =>
      runSearch(fitWithSmoothing, { smoothing: [0, 20] }, features, labels, { ...options, folds: 2 }).model;
    expectChanceLevelAuc(crossValidate(fitTunedModel, x, y, { folds: 3, metric: rocAuc }).mean);
  });
});

describe("transformTarget", () => {
  const a = createRange(12).map((row) => row / 4);

  it.each([
    ["log", (value) => Math.exp(1 + value)],
    ["log1p", Math.expm1],
    [{ lambda: 0.5, shift: 3 }, (value) => (1 + value) ** 2 - 3],
    [{ lambda: -5 }, (value) => 2e7 * (5 - value) ** -0.2],
  ])("recovers an exact relation under %o", (transform, computeExpected) => {
    const model = transformTarget(transform, fitLinearRegression)({ a, y: a.map(computeExpected) }, "y");
    expectClose(model.predict({ a: [0.1, 4] }), [computeExpected(0.1), computeExpected(4)], 1e-11);
  });

  it('predicts the mean by default, and the median with estimate: "median"', () => {
    const y = [1, 2, 4, 8, 16];
    const fitAndPredict = (options?) =>
      transformTarget("log", fitMean, options)({ a: createRange(5) }, y).predict({ rows: 1 });
    expectClose([...fitAndPredict(), ...fitAndPredict({ estimate: "median" })], [6.2, 4], 1e-12);
  });

  it("lets a function choose lambda from the training rows", () => {
    const { normal } = createGenerator(2);
    const y = a.map((value) => (3 + value + 0.05 * normal()) ** 2);
    expect(transformTarget(boxCox, fitLinearRegression)({ a }, y).lambda).toBe(boxCox({ a }, y).lambda);
  });

  it("predicts finite values beyond the transform's range, and rejects y outside its domain", () => {
    const fitAtLambda = (lambda, y) =>
      transformTarget({ lambda }, fitLinearRegression, { estimate: "median" })({ a: [0, 1, 2] }, y);
    expect([
      ...fitAtLambda(-1, [1, 2, 4]).predict({ a: [50] }),
      ...fitAtLambda(0.5, [1, 4, 9]).predict({ a: [-50] }),
    ]).toEqual([40, 0]);
    expectShrinkfitError(() => fitAtLambda(0, [1, 0, 2]), "INVALID_INPUT", { rowIndex: 1, mentions: "log1p" });
  });

  it("applies the same transform to validation y", () => {
    const fitSpy = (x, y, { validation }) => {
      expectClose(validation.y, [2], 1e-15);
      return fitMean(x, y);
    };
    transformTarget("log", fitSpy)({ a: [1] }, [1], { validation: { x: { a: [1], y: [Math.exp(2)] }, y: "y" } });
  });
});
