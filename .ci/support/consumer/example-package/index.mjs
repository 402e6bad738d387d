// An example estimator that imports only shrinkfit/authoring. It predicts the weighted mean of y.
import {
  assertNoMissingValues,
  checkOptions,
  createCommonRules,
  createObjectReader,
  formatNumber,
  inferSchema,
  matchSchema,
  readFiniteNumber,
  readFiniteNumbers,
  readSavedModel,
  readSchema,
  readTrainingRows,
  serializeModel,
  withDisplay,
} from "shrinkfit/authoring";

const KIND = "example/mean";

function createMeanModel({ schema, mean }) {
  const model = {
    featureNames: schema.names,
    warnings: [],
    predict(x) {
      const features = matchSchema(schema, x);
      assertNoMissingValues(features);
      return new Float64Array(features.rows).fill(mean);
    },
    toJSON: () => serializeModel(KIND, 1, { schema, mean }),
  };
  return Object.freeze(withDisplay(model, () => ({ title: `Mean ${formatNumber(mean)}`, parts: [] })));
}

/** Fits the weighted mean of y. */
export function fitMean(x, y, options) {
  const rows = readTrainingRows(x, y, checkOptions("fitMean", options, createCommonRules()));
  assertNoMissingValues(rows.features, rows.sourceRowIndices);
  const weights = rows.weights ?? new Float64Array(rows.rowCount).fill(1);
  const weightedSum = readFiniteNumbers(rows.target).reduce((sum, value, row) => sum + weights[row] * value, 0);
  const mean = weightedSum / weights.reduce((sum, weight) => sum + weight);
  return createMeanModel({ schema: inferSchema(rows.features).schema, mean });
}

const readState = createObjectReader({ schema: readSchema, mean: readFiniteNumber });

/** The `loaders` option of `loadModel`. */
export const loaders = { [KIND]: (savedModel) => createMeanModel(readSavedModel(savedModel, KIND, 1, readState)) };
