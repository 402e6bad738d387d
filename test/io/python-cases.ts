// Verifies one case of fixtures/python-models.py. Shared by the tests and by the CI check against installed libraries.
import assert from "node:assert/strict";
import { createRandomEnsemble } from "../trees/random-ensemble.ts";

/** Predictions in the libraries' format: the positive class if binary, all classes if multiclass, or the mean. */
export function computePredictions(model, x): Float64Array {
  if (!model.classes) return model.predict(x);
  return model.predictScores(x).columns === 1 ? model.predictProbability(x) : model.predictDistribution(x).data;
}

/** The largest error, relative to the larger of 1 and the expected value. */
export function computeMaxRelativeError(actual: ArrayLike<number>, expected: ArrayLike<number>): number {
  assert.equal(actual.length, expected.length);
  const errors = Array.from(expected, (value, index) => Math.abs(actual[index] - value) / Math.max(1, Math.abs(value)));
  return errors.reduce((maxError, error) => Math.max(maxError, error), 0);
}

/** Imports the case's model with the `shrinkfit` build, and returns its maximum relative prediction error. */
export function verifyImportCase(
  shrinkfit,
  { name, sourceLibrary, model: text, rows, predictions, expectedError, ...optionalResults },
): number {
  const importModel = () =>
    sourceLibrary === "LightGBM" ? shrinkfit.importLightGbm(text) : shrinkfit.importXgboost(text);
  if (expectedError) {
    assert.throws(importModel, { code: "UNSUPPORTED", message: new RegExp(expectedError) });
    return 0;
  }
  const model = importModel();
  function assertWithinTolerance(
    quantityName: string,
    actual,
    expected,
    tolerance = sourceLibrary === "LightGBM" ? 1e-12 : 3e-6,
  ): number {
    const error = computeMaxRelativeError(actual, expected);
    assert(error <= tolerance, `${sourceLibrary} ${name}: ${quantityName} have a relative error of ${error}`);
    return error;
  }
  const sparse = shrinkfit.SparseMatrix.fromDense(shrinkfit.Matrix.fromRows(rows));
  const loadedModel = shrinkfit.loadModel(JSON.stringify(model));
  const error = assertWithinTolerance("predictions", computePredictions(model, rows), predictions);
  if (sourceLibrary === "LightGBM" || optionalResults.sparse)
    assertWithinTolerance(
      "sparse predictions after save and load",
      computePredictions(loadedModel, sparse),
      optionalResults.sparse ?? predictions,
    );
  if (optionalResults.contributions) {
    const contributions = model.contributions(rows.slice(-5), model.classes?.at(-1));
    assertWithinTolerance("contributions", contributions.toRows().flat(), optionalResults.contributions.flat());
  }
  const totalGain = optionalResults.gain?.reduce((sum, gain) => sum + gain);
  if (totalGain)
    assertWithinTolerance(
      "gain fractions",
      model.importance(),
      optionalResults.gain.map((gain) => gain / totalGain),
      1e-5,
    );
  return error;
}

/** Creates models that cover every exportable split type, with input records and their LightGBM-encoded rows. */
export function createExportableModels({ GbdtClassifier, GbdtRegressor }, seed: number) {
  const commonState = { objective: "custom", history: {}, warnings: [] };
  const modelFactories = [
    [{}, (ensemble) => new GbdtRegressor({ ...commonState, ensemble, link: "identity" })],
    [{}, (ensemble) => new GbdtRegressor({ ...commonState, ensemble, link: "log" })],
    [{ treeCount: 0 }, (ensemble) => new GbdtRegressor({ ...commonState, ensemble, link: "logit" })],
    [{ levelCount: 300 }, (ensemble) => new GbdtClassifier({ ...commonState, ensemble, classes: ["no", "yes"] })],
    [{ outputCount: 3 }, (ensemble) => new GbdtClassifier({ ...commonState, ensemble, classes: [1, 2, 3] })],
  ] as const;
  return modelFactories.map(([ensembleOptions, buildModel]) => {
    const { ensemble, createRecords: generateRecords } = createRandomEnsemble(seed, {
      leafCount: 30,
      ...ensembleOptions,
    });
    // LightGBM cannot route a missing category code left, and treats near-zero values as zero.
    for (const { flags, feature } of ensemble.trees)
      flags.set(flags.map((flag, split) => (feature[split] === 5 ? flag & ~1 : flag)));
    const records = generateRecords(200).filter(({ a, b }) => a !== 1e-36 && b !== 1e-36);
    const levels = ensemble.schema.levels[3];
    const rows = records.map((record) =>
      Object.values({ ...record, text: levels.includes(record.text) ? levels.indexOf(record.text) : null }),
    );
    return { model: buildModel(ensemble), records, rows };
  });
}
