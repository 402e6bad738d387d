import { describe, expect, it } from "vitest";
import { isTaskFunction } from "../../src/async/built-ins.ts";
import { encodeValue, NotTransferableError } from "../../src/async/message-codec.ts";
import * as shrinkfit from "../../src/index.ts";
import { captureTask } from "../../src/runtime/fit-runner.ts";
import { createSampleFits, createSampleRows } from "../support/sample-fits.ts";

const { fitAsync, fitGbdtRegressor, fitRidge, pipeline, Table } = shrinkfit;
const rows = createSampleRows(400);
const table = Table.fromRecords(rows);
const LONG_FIT_OPTIONS = { rounds: 100_000 };

async function expectSameModel(estimator, ...args): Promise<void> {
  const [model, expectedModel] = [await fitAsync(estimator, ...args), estimator(...args)];
  expect(JSON.stringify(model)).toBe(JSON.stringify(expectedModel));
  expect(String(model)).toBe(String(expectedModel));
}

/** The estimator and arguments of the outermost call that the sample fit `name` makes. */
function recordSampleCall(name: string): [unknown, ...unknown[]] {
  const recorders = Object.entries(shrinkfit)
    .filter(([, value]) => isTaskFunction(value as never))
    .map(([key, value]) => [key, (...args) => [value, ...args]]);
  return createSampleFits({ ...shrinkfit, ...Object.fromEntries(recorders) }, 120)[name]() as never;
}

const userStep: shrinkfit.Step = {
  fitTransform: (x) => ({
    transformed: x,
    fitted: { transform: (input) => input, toJSON: () => ({ kind: "a", version: 1 }) },
  }),
};
const squaredError = (scores, y) => ({
  gradient: scores.map((score, row) => score - y[row]),
  hessian: scores.map(() => 1),
});

describe("fitAsync", () => {
  it("can capture the task of every function that it treats as one", () => {
    for (const estimator of Object.values(shrinkfit).filter((value) => isTaskFunction(value as never)))
      expect(captureTask(estimator as never, [table, "y"]).task[Symbol.toStringTag]).toBe("Generator");
  });

  const sampleNames = Object.keys(createSampleFits(shrinkfit, 10));
  it.each(sampleNames.filter((name) => !/pipeline|transformed|conformal|calibrated/i.test(name)))(
    "gives the synchronous model for %s",
    (name) => expectSameModel(...recordSampleCall(name)),
  );

  it("takes every form of input", async () => {
    const arrays = rows.map(({ a, b }) => [a, b]);
    const matrix = shrinkfit.Matrix.fromRows(arrays);
    const inputs = [
      arrays,
      arrays.map((row) => Float32Array.from(row)),
      matrix,
      shrinkfit.SparseMatrix.fromDense(matrix),
      shrinkfit.toMlMatrix(matrix),
      { a: table.numbers("a"), placement: table.column("placement") },
      rows.map(({ a }, row) => ({ a, day: Temporal.PlainDate.from("2026-01-01").add({ days: row }) })),
    ];
    for (const x of inputs) await expectSameModel(fitRidge, x, table.numbers("y"));
    await expectSameModel(fitRidge, createSampleRows(5000), "y ~ a * placement");
    await expectSameModel(shrinkfit.fitLinearRegression, shrinkfit.accumulateMoments(table, "y"));
  });

  it("runs wrappers of every built-in step", async () => {
    const stepNames = `imputer standardScaler robustScaler minMaxScaler powerTransformer oneHotEncoder ordinalEncoder
      topCategories targetEncoder hashEncoder pca dropCorrelated`.split(/\s+/);
    for (const name of stepNames)
      await expectSameModel(pipeline([Reflect.get(shrinkfit, name)()], fitRidge), table, "y");
    const scaledRidge = pipeline([shrinkfit.minMaxScaler({ columns: ["a"], range: [2, 3] })], fitRidge);
    await expectSameModel(shrinkfit.transformTarget("log", scaledRidge, { estimate: "mean" }), table, "y");
  });

  it("runs conformal and calibrated estimators", async () => {
    await expectSameModel(shrinkfit.createConformalEstimator(fitRidge), table, "y");
    const estimator = shrinkfit.createCalibratedEstimator(shrinkfit.fitLogisticRegression, { method: "isotonic" });
    await expectSameModel(
      estimator,
      table.drop(["y"]),
      rows.map(({ y }) => y > 17),
    );
  });

  it("sends a whole pipeline to the worker", () => {
    const estimator = shrinkfit.createConformalEstimator(pipeline([shrinkfit.imputer(), shrinkfit.pca()], fitRidge));
    expect(encodeValue(estimator, [], false)).toMatchObject({ type: "factoryCall", name: "createConformalEstimator" });
    expect(() => encodeValue(pipeline([userStep], fitRidge), [], false)).toThrow(NotTransferableError);
  });

  it("runs searches, cross-validation and paths", async () => {
    await expectSameModel(shrinkfit.gridSearch, fitGbdtRegressor, { rounds: [2, 5] }, table, "y", { folds: 3 });
    await expectSameModel(shrinkfit.crossValidate, fitRidge, table, "y");
    await expectSameModel(shrinkfit.elasticNetPath, table, "y");
  });

  it("keeps rare levels in memory, and hashes them when saved", async () => {
    const records = rows.map((record, row) => ({ ...record, email: `user${row % 200}@example.com` }));
    await expectSameModel(fitGbdtRegressor, records, "y", { rounds: 3 });
    await expectSameModel(fitRidge, records, "y", { lambda: 1 });
    await expectSameModel(pipeline([shrinkfit.targetEncoder()], fitRidge), records, "y");
  });

  it("runs concurrently with users' functions and synchronous fits", async () => {
    const options = { rounds: 20, objective: squaredError };
    await Promise.all([
      expectSameModel(fitGbdtRegressor, table, "y", options),
      expectSameModel(fitGbdtRegressor, table.takeFirst(200), "y", options),
      expectSameModel(pipeline([userStep], fitRidge), table, "y"),
      expectSameModel((x, y) => fitRidge(x, y), table, "y"),
      ...[1, 2, 3, 4].map((seed) => expectSameModel(shrinkfit.fitLasso, table, "y", { seed })),
    ]);
  });

  it("interrupts at the same step as a synchronous fit", async () => {
    const options = { rounds: 50, onProgress: ({ completed }) => completed < 7 };
    await expectSameModel(pipeline([shrinkfit.imputer()], fitGbdtRegressor), table, "y", options);
    expect((await fitAsync(fitGbdtRegressor, table, "y", options)).isInterrupted).toBe(true);
  });

  it.each([{}, { objective: squaredError }])("rejects with the reason of an abort, with %o", async (options) => {
    const [controller, reason] = [new AbortController(), new Error("canceled")];
    const allOptions = { ...LONG_FIT_OPTIONS, ...options, signal: controller.signal };
    const onProgress = () => controller.abort(reason);
    await expect(fitAsync(fitGbdtRegressor, table, "y", { ...allOptions, onProgress })).rejects.toBe(reason);
    await expect(fitAsync(fitGbdtRegressor, table, "y", allOptions)).rejects.toBe(reason);
    await expectSameModel(fitRidge, table, "y");
  });

  it("aborts fits that wait for a worker", async () => {
    const options = { ...LONG_FIT_OPTIONS, signal: AbortSignal.timeout(50) };
    const fits = Array.from({ length: navigator.hardwareConcurrency + 2 }, () =>
      fitAsync(fitGbdtRegressor, table, "y", options),
    );
    await Promise.all(fits.map((fit) => expect(fit).rejects.toMatchObject({ name: "TimeoutError" })));
    await expectSameModel(fitRidge, table, "y");
  });

  it("rejects with the error of the fit or of onProgress", async () => {
    const records = rows.with(123, { ...rows[123], a: Number.NaN });
    const expectedFields = { name: "ShrinkfitError", code: "MISSING_VALUE", rowIndex: 123, columnName: "a" };
    await expect(fitAsync(fitRidge, records, "y")).rejects.toMatchObject(expectedFields);
    const weights = rows.map((_, row) => Number(row > 10));
    await expect(fitAsync(pipeline([userStep], fitRidge), records, "y", { weights })).rejects.toMatchObject(
      expectedFields,
    );
    const error = new Error("callback failed");
    const onProgress = () => {
      throw error;
    };
    await expect(fitAsync(fitRidge, table, "y", { onProgress })).rejects.toBe(error);
    await expect(fitAsync(fitRidge, table, "y", { signal: 1 as never })).rejects.toMatchObject({
      code: "INVALID_OPTION",
    });
    await expect(fitAsync(undefined as never)).rejects.toMatchObject({ code: "INVALID_INPUT" });
  });
});
