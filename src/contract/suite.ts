// The properties that every estimator must satisfy, as tests for any runner.

import { ShrinkfitError } from "../core/errors.ts";
import {
  booleanRule,
  checkOptions,
  createArrayRule,
  createEnumRule,
  createIntegerRule,
  createNumberRule,
  deferredRule,
} from "../core/options.ts";
import { loadModel } from "../io/load-model.ts";
import { saveModel } from "../io/save-model.ts";
import { Matrix } from "../linalg/matrix.ts";
import { SparseMatrix } from "../linalg/sparse-matrix.ts";
import type { Loaders, Model, Target } from "../model/types.ts";
import type { Input } from "../table/input.ts";
import { Table } from "../table/table.ts";
import { assertClose, assertContract, assertThrows } from "./assertions.ts";
import { createSampleData, predictOutputs, type SampleData, type TargetKind } from "./sample-data.ts";

/** Options of {@link createContractTests}. */
export interface ContractOptions {
  readonly target: TargetKind;
  /** The estimator's options for every fit. */
  readonly options?: object;
  /** For a convex fit: the options that make it exact and disable cross-validation. */
  readonly convex?: object;
  /** The tolerance for comparing two equivalent fits. Default 1e-6. */
  readonly tolerance?: number;
  /** Whether the estimator accepts missing feature values. Default false. */
  readonly supportsMissingValues?: boolean;
  /** False where shifting or rescaling a column may change the fit. Default true. */
  readonly isAffineInvariant?: boolean;
  /** The loaders of the estimator's own kinds. */
  readonly loaders?: Loaders;
  /** Each seed gives one data set. Default [1, 2, 3]. */
  readonly seeds?: readonly number[];
}

/** One test. `run` throws on a failure. */
export interface ContractTest {
  readonly name: string;
  readonly run: () => void;
}

interface TestContext extends ContractOptions, SampleData {
  readonly tolerance: number;
  fit(x: Input, y: Target, options?: object): Model;
  fitWithConvexOptions(x: Input, y: Target, options?: object): Model;
}

function toRecords(x: readonly (number | null)[][]): Record<string, number | null>[] {
  return x.map((row) => Object.fromEntries(row.map((value, column) => [`c${column}`, value])));
}

function toSparse(x: number[][]): SparseMatrix {
  return SparseMatrix.fromDense(Matrix.fromRows(x));
}

function checkImmutability({ fit, x, y, weights }: TestContext): void {
  const arrays = [Matrix.fromRows(x).data, Float64Array.from(y), Float64Array.from(weights, (weight) => weight + 1)];
  const originalArrays = arrays.map((array) => array.slice());
  const model = fit(Matrix.fromColumnMajor(arrays[0], x.length, x[0].length), arrays[1], { weights: arrays[2] });
  for (const [index, array] of arrays.entries()) assertClose(array, originalArrays[index]);
  const json = JSON.stringify(model);
  for (const array of arrays) array.fill(7);
  fit(x.slice(0, 60), y.slice(0, 60));
  assertContract(JSON.stringify(model) === json, "the model changed with its input arrays or with a later fit");
  assertContract(Object.isFrozen(model), "the model must be frozen");
  assertContract(!String(model).includes("[object"), "String(model) must give a summary; use withDisplay");
}

function checkInputFormats({ fitWithConvexOptions, x, y, tolerance }: TestContext): void {
  const expected = predictOutputs(fitWithConvexOptions(x, y), x);
  const records = toRecords(x);
  const columns = Object.fromEntries(x[0].map((_, column) => [`c${column}`, x.map((row) => row[column])]));
  for (const input of [Matrix.fromRows(x), records, columns, Table.fromRecords(records)])
    assertClose(predictOutputs(fitWithConvexOptions(input, y), input), expected);
  assertClose(predictOutputs(fitWithConvexOptions({ ...columns, y }, "y"), { ...columns, y }), expected);
  assertClose(predictOutputs(fitWithConvexOptions(toSparse(x), y), x), expected, tolerance);
}

function checkPredictionFormats({ fit, x, y }: TestContext): void {
  const records = toRecords(x);
  const model = fit(records, y);
  const batchOutputs = predictOutputs(model, records);
  for (const row of [0, 57, 119]) {
    const expected = batchOutputs.filter((_, index) => index % x.length === row);
    assertClose(predictOutputs(model, [records[row]]), expected);
  }
  assertClose(predictOutputs(model, toSparse(x)), batchOutputs);
  const reorderedRecords = records.map(({ c0, c1, c2, c3 }) => ({ extra: {}, c3, c1, c0, c2 }));
  assertClose(predictOutputs(model, reorderedRecords), batchOutputs);
  assertContract(model.predict([]).length === 0, "predict([]) must give no predictions");
}

function checkReproducibility({ fit, x, y, loaders }: TestContext): void {
  const records = toRecords(x).map((record, row) => ({ ...record, text: ["__proto__", "b", "constructor"][row % 3] }));
  const model = fit(records, y, { threads: 1 });
  const json = JSON.stringify(model);
  for (const savedModel of [json, saveModel(model)]) {
    const loadedModel = loadModel(savedModel, { loaders });
    assertClose(predictOutputs(loadedModel, records), predictOutputs(model, records));
    assertContract(JSON.stringify(loadedModel) === json, "a loaded model must save the same JSON");
  }
  assertContract(JSON.stringify(fit(records, y, { threads: 3 })) === json, "the model depends on the thread count");
}

function checkZeroWeights({ fit, x, y, weights }: TestContext): void {
  const dropZeroWeightRows = <Item>(list: Item[]): Item[] => list.filter((_, row) => weights[row] > 0);
  const yWithOutliers = y.map((value, row) => (weights[row] > 0 ? value : 1e6));
  const expectedModel = fit(dropZeroWeightRows(x), dropZeroWeightRows(y), { weights: dropZeroWeightRows(weights) });
  assertClose(predictOutputs(fit(x, yWithOutliers, { weights }), x), predictOutputs(expectedModel, x));
}

function checkIntegerWeights({ fitWithConvexOptions, x, y, weights, tolerance }: TestContext): void {
  const repeatRows = <Item>(list: Item[]): Item[] => list.flatMap((item, row) => Array<Item>(weights[row]).fill(item));
  const expected = predictOutputs(fitWithConvexOptions(repeatRows(x), repeatRows(y)), x);
  assertClose(predictOutputs(fitWithConvexOptions(x, y, { weights }), x), expected, tolerance);
}

function checkAffineInvariance({ fitWithConvexOptions, x, y, tolerance }: TestContext): void {
  const transformedX = x.map((row) => [1.7e12 + 1024e3 * row[0], row[1] * 2 ** -27, row[2] * 2 ** 27, row[3] - 3]);
  assertClose(
    predictOutputs(fitWithConvexOptions(transformedX, y), transformedX),
    predictOutputs(fitWithConvexOptions(x, y), x),
    tolerance,
  );
}

function checkErrors({ fit, x, y, supportsMissingValues }: TestContext): void {
  const expected = predictOutputs(fit(x, y), x);
  const rowIndex = 5;
  const replaceRow = <Item>(list: Item[], value: Item): Item[] => list.with(rowIndex, value);
  assertThrows(() => fit(x, replaceRow<number | null>(y, null)), "MISSING_VALUE", { rowIndex, mentions: "of y" });
  const weights = replaceRow(Array(y.length).fill(1), Number.NaN);
  assertThrows(() => fit(x, y, { weights }), "MISSING_VALUE", { rowIndex, mentions: "weights" });
  assertThrows(() => fit(replaceRow(x, [1]), y), "SHAPE_MISMATCH", { rowIndex });
  assertThrows(() => fit(x, y.slice(1)), "SHAPE_MISMATCH", { mentions: String(y.length - 1) });
  assertThrows(() => fit(x, y, { sample_weight: y }), "UNKNOWN_OPTION", { mentions: '"weights"' });
  const records = toRecords(replaceRow<(number | null)[]>(x, [1, null, 1, 1]));
  if (supportsMissingValues) {
    const outputs = predictOutputs(fit(records, y), records);
    assertContract(outputs.every(Number.isFinite), "predictions must be finite with missing values");
  } else {
    assertThrows(() => fit(records, y), "MISSING_VALUE", { rowIndex, columnName: "c1" });
    assertThrows(() => fit(toRecords(x), y).predict(records), "MISSING_VALUE", { rowIndex, columnName: "c1" });
  }
  assertClose(predictOutputs(fit(x, y), x), expected);
}

/** The tests that every estimator must pass. Register each with any runner, as `test(name, run)`. */
export function createContractTests(
  estimator: (x: Input, y: never, options: never) => Model,
  contractOptions: ContractOptions,
): ContractTest[] {
  const contract = checkOptions("createContractTests", contractOptions, {
    target: createEnumRule("numbers", "counts", "two classes", "three classes"),
    options: deferredRule,
    convex: deferredRule,
    tolerance: createNumberRule({ min: 0 }),
    supportsMissingValues: booleanRule,
    isAffineInvariant: booleanRule,
    loaders: deferredRule,
    seeds: createArrayRule(createIntegerRule(0)),
  });
  const { target, convex, tolerance = 1e-6, isAffineInvariant = true, seeds = [1, 2, 3] } = contract;
  if (!target)
    throw new ShrinkfitError("INVALID_OPTION", 'createContractTests: target is required, such as "numbers".');
  const fit: TestContext["fit"] = (x, y, options) =>
    estimator(x, y as never, { ...contract.options, ...options } as never);
  const fitWithConvexOptions: TestContext["fit"] = (x, y, options) => fit(x, y, { ...convex, ...options });
  const createTest = (name: string, check: (context: TestContext) => void, testSeeds = seeds): ContractTest => ({
    name,
    run() {
      for (const seed of testSeeds)
        check({ ...contract, ...createSampleData(target, seed), tolerance, fit, fitWithConvexOptions });
    },
  });
  return [
    createTest("does not mutate or retain its inputs", checkImmutability, [1]),
    createTest("fits the same model for every input format", checkInputFormats),
    createTest(
      "predicts identically for a single row, a batch, sparse input and reordered columns",
      checkPredictionFormats,
    ),
    createTest("is bit-identical after a save/load round trip and across thread counts", checkReproducibility),
    createTest("ignores a row of weight 0", checkZeroWeights),
    ...(convex ? [createTest("treats integer weights as repeated rows", checkIntegerWeights)] : []),
    ...(isAffineInvariant ? [createTest("is invariant to shifting and rescaling columns", checkAffineInvariance)] : []),
    createTest("reports the row and argument of invalid input, and fits correctly afterwards", checkErrors, [3]),
  ];
}
