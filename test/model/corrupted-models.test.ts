// A corrupted saved model of any kind throws a ShrinkfitError or loads as a usable model: no hang, no other error.
import { runInNewContext } from "node:vm";
import { expect, it } from "vitest";
import * as shrinkfit from "../../src/index.ts";
import { classifierLoaders } from "../../src/linear/classifier-loaders.ts";
import { linearLoaders } from "../../src/linear/loaders.ts";
import { penalizedLoaders } from "../../src/penalized/loaders.ts";
import { preprocessingLoaders } from "../../src/preprocessing/loaders.ts";
import { treeLoaders } from "../../src/trees/loaders.ts";
import { uncertaintyLoaders } from "../../src/uncertainty/loaders.ts";
import { expectShrinkfitError } from "../support/assertions.ts";
import { createGenerator } from "../support/random.ts";
import { createSampleFits, createSampleRows } from "../support/sample-fits.ts";

const SEED = Number(process.env.PROPERTY_SEED ?? 1);
const INVALID_VALUES = [
  undefined,
  null,
  true,
  -1,
  0,
  0.5,
  2 ** 31 - 1,
  1e300,
  "NaN",
  "Infinity",
  "__proto__",
  [],
  [[]],
  {},
];
const METHODS = ["predictDistribution", "predictProbability", "predictScores", "predictInterval", "contributions"];

const records = createSampleRows(240).map((row, index) => ({
  ...row,
  hour: 14102100 + (index % 24),
  shiftedA: row.a + 1,
}));
const table = shrinkfit.Table.fromRecords(records);
const clicks = records.map(({ y }) => y > 17);
const numericOptions = { columns: ["a", "b", "shiftedA"] };
const { standardScaler, minMaxScaler, robustScaler, powerTransformer, pca, dropCorrelated } = shrinkfit;
const { imputer, oneHotEncoder, topCategories, ordinalEncoder, targetEncoder, rateLevelEncoder } = shrinkfit;
const steps = [
  ...[standardScaler, minMaxScaler, robustScaler, powerTransformer, pca, dropCorrelated].map((step) => [
    step,
    numericOptions,
  ]),
  ...[imputer, oneHotEncoder, topCategories, ordinalEncoder, targetEncoder, rateLevelEncoder].map((step) => [step]),
  [shrinkfit.hashEncoder, { buckets: 16 }],
  [shrinkfit.timeParts, { columns: ["hour"] }],
];
const modelFactories: [string, () => object][] = [
  ...Object.entries(createSampleFits(shrinkfit, 240)),
  ...steps.map(([step, options]) => [step.name, () => step(options).fitTransform(table, clicks).fitted]),
];

type Path = (string | number)[];

/** The path of every field, and of the first, the last and a random item of every list. */
function listPaths(value: unknown, drawIndex: (count: number) => number): Path[] {
  if (typeof value !== "object" || value === null || Object.keys(value).length === 0) return [];
  const keys = Array.isArray(value) ? [...new Set([0, drawIndex(value.length), value.length - 1])] : Object.keys(value);
  return keys.flatMap((key) => [[key], ...listPaths(value[key], drawIndex).map((path) => [key, ...path])]);
}

/** Perturbed values of the same type, which pass a type check alone. */
function createPerturbedValues(value: unknown): unknown[] {
  if (typeof value === "number") return [value + 1, value - 1, -value, 1000 * value];
  if (Array.isArray(value))
    return [value.slice(1), [...value, value[0]], value.toReversed(), value.map(() => value[0])];
  return typeof value === "boolean" ? [!value] : [];
}

function replaceAtPath(value: unknown, [key, ...remainingPath]: Path, replacement: unknown): unknown {
  const copy = Array.isArray(value) ? [...value] : { ...value };
  copy[key] = remainingPath.length > 0 ? replaceAtPath(value[key], remainingPath, replacement) : replacement;
  return copy;
}

/** Loads a model and calls each public method. Returns a description of any error that is not a ShrinkfitError. */
function findUnexpectedError(savedModel: string | object): string | undefined {
  let model: Record<string, (x?: unknown) => ArrayLike<unknown>>;
  const actions = [
    () => (model = shrinkfit.loadModel(savedModel)),
    () => [String(model), model.importance?.(), JSON.stringify(model)],
    () => model.transform && expect(model.transform(table)).toHaveProperty("rows", table.rows),
    // A large batch, a small one and one record use different tree prediction code paths.
    ...[table, table.slice(0, 3), records.slice(0, 1)].map(
      (x) => () => model.predict && expect(model.predict(x)).toHaveLength(x.rows ?? 1),
    ),
    ...METHODS.map((method) => () => model[method]?.(records.slice(0, 2))),
  ];
  for (const action of actions) {
    try {
      action();
    } catch (error) {
      if (!(error instanceof shrinkfit.ShrinkfitError)) return error.stack.split("\n", 2).join(" ");
      if (!model) return undefined;
    }
  }
}

/** Every corrupted copy of a saved model, with a description of the corruption. */
function* generateCorruptedCopies(text: string): Generator<[description: string, copy: string | object]> {
  const savedModel = JSON.parse(text);
  const { uniform } = createGenerator(SEED);
  const drawIndex = (count: number): number => Math.floor(uniform() * count);
  for (const path of listPaths(savedModel, drawIndex)) {
    const value = path.reduce((parent, key) => parent[key], savedModel);
    for (const corruptedValue of [...createPerturbedValues(value), ...INVALID_VALUES]) {
      yield [
        `${path.join(".")} = ${JSON.stringify(corruptedValue)?.slice(0, 60)}`,
        replaceAtPath(savedModel, path, corruptedValue),
      ];
    }
  }
  for (let trial = 0; trial < 100; trial++) {
    const [start, length] = [drawIndex(text.length), 1 + drawIndex(20)];
    yield [`${length} characters deleted at offset ${start}`, text.slice(0, start) + text.slice(start + length)];
  }
}

it.each(modelFactories)("%s", (_, fit) => {
  const failures: string[] = [];
  function checkAllCopies(): void {
    for (const [description, copy] of generateCorruptedCopies(JSON.stringify(fit()))) {
      const failure = findUnexpectedError(copy);
      if (failure) failures.push(`${description}: ${failure}`);
    }
  }
  // Only a vm script timeout can interrupt an infinite loop.
  runInNewContext("callback()", { callback: checkAllCopies }, { timeout: 100_000 });
  expect(failures).toEqual([]);
});

it("covers every model kind that loadModel supports", () => {
  const loaders = {
    ...penalizedLoaders,
    ...linearLoaders,
    ...classifierLoaders,
    ...treeLoaders,
    ...preprocessingLoaders,
    ...uncertaintyLoaders,
  };
  const kinds = modelFactories.map(([, fit]) => JSON.parse(JSON.stringify(fit())).kind);
  expect(new Set(kinds)).toEqual(new Set(Object.keys(loaders)));
});

it("distinguishes input that is not a saved model from a corrupted one", () => {
  for (const input of ["model.json", "tree\nversion=v4", Buffer.from("{}"), { learner: {} }, undefined]) {
    expectShrinkfitError(() => shrinkfit.loadModel(input), "INVALID_MODEL", "importLightGbm");
  }
  expectShrinkfitError(() => shrinkfit.loadModel('{"kind":"pen'), "INVALID_MODEL", "malformed JSON");
});

it("rejects deeply nested arrays and cyclic models", () => {
  const deeplyNestedJson = `{"kind":"penalized","version":1,"family":${"[".repeat(1e5)}${"]".repeat(1e5)}}`;
  expectShrinkfitError(() => shrinkfit.loadModel(deeplyNestedJson), "INVALID_MODEL");
  const cyclicModel = JSON.parse(JSON.stringify(createSampleFits(shrinkfit, 60).pipeline()));
  cyclicModel.model = cyclicModel;
  expectShrinkfitError(() => shrinkfit.loadModel(cyclicModel), "INVALID_MODEL", "nested");
});
