// Learns where a regressor's errors are larger, for normalized conformal scores.

import { listColumnNames, parseFormula } from "../formula/parser.ts";
import { expandTerms } from "../formula/terms.ts";
import { computeWeightedMean } from "../metrics/mean.ts";
import type { TrainingRows } from "../model/training-rows.ts";
import type { Model } from "../model/types.ts";
import { takeFloat64 } from "../table/column.ts";
import { type Features, getColumnNames, takeFeatureRows } from "../table/input.ts";
import { Table } from "../table/table.ts";
import { fitGbdtRegressor } from "../trees/boosting/index.ts";
import { createRowSubset, type RowSubset, splitAtFold } from "../validation/splits.ts";
import { predictNoiseScales } from "./conformal-model.ts";
import { type CrossFit, concatenateArrays } from "./cross-fit.ts";

/** Nonconformity scores with their weights, and the model that normalized them. */
export interface NormalizedErrors {
  readonly scores: Float64Array;
  readonly weights?: Float64Array;
  readonly noiseModel?: Model;
}

/** With fewer held-out rows, the intervals have a constant width. */
const MIN_ROW_COUNT = 100;
/** Text columns with more levels are omitted, so that the saved model holds no identifiers. */
const MAX_LEVEL_COUNT = 32;
const MIN_LEAF_ROW_COUNT = 20;

/** The columns that prediction requires. With a formula, those are the columns of its terms. */
export function getInputNames({ features, target: { formula } }: TrainingRows): readonly string[] {
  const names = getColumnNames(features);
  if (!formula) return names;
  const { variables, terms } = expandTerms(formula, parseFormula(formula).predictors, names);
  const termInputNames = new Set(terms.flat().flatMap((index) => listColumnNames(variables[index].expression)));
  return names.filter((name) => termInputNames.has(name));
}

/** The dense input columns, then the prediction under a name that no input column has. */
function createTrainingFeatures(features: Features, inputNames: readonly string[], values: Float64Array): Table {
  const table = features instanceof Table ? features : new Table(values.length, [], []);
  const inputNameSet = new Set(inputNames);
  const indices = [...table.names.keys()].filter((index) => {
    const column = table.columns[index];
    if (!inputNameSet.has(table.names[index])) return false;
    return column.type !== "text" || new Set(column.codes).size <= MAX_LEVEL_COUNT;
  });
  let predictionName = "prediction";
  while (inputNameSet.has(predictionName)) predictionName += "_";
  return new Table(
    values.length,
    [...indices.map((index) => table.names[index]), predictionName],
    [...indices.map((index) => ({ ...table.columns[index], isUndeclared: false })), { type: "number", values }],
  );
}

/** The Laplace negative log-likelihood of absolute errors, up to a constant, with `scales` known up to a factor. */
function computeLaplaceLoss(errors: Float64Array, scales: Float64Array, weights?: Float64Array): number {
  const ratios = errors.map((error, row) => error / scales[row]);
  return Math.log(computeWeightedMean(ratios, weights)) + computeWeightedMean(scales.map(Math.log), weights);
}

/**
 * Divides each absolute error by the scale that small boosted trees predict from the other folds, or by time from the
 * earlier ones. Returns the errors unchanged if those scales fit them no better than a constant.
 */
export function normalizeErrors(
  { heldOutRows, folds }: CrossFit,
  inputNames: readonly string[],
  predictions: Float64Array,
  errors: Float64Array,
  options: { readonly seed?: number; readonly threads?: number },
): NormalizedErrors {
  const { rowCount, weights, times } = heldOutRows;
  const meanError = computeWeightedMean(errors, weights);
  const unnormalized = { scores: errors, weights };
  if (rowCount < MIN_ROW_COUNT || folds.length < 2 || !(meanError > 0)) return unnormalized;
  const features = createTrainingFeatures(heldOutRows.features, inputNames, predictions);
  const relativeErrors = errors.map((error) => error / meanError);
  const fitNoiseModel = ({ rowIndices, weights: subsetWeights }: RowSubset): Model =>
    fitGbdtRegressor(takeFeatureRows(features, rowIndices), takeFloat64(relativeErrors, rowIndices), {
      ...options,
      weights: subsetWeights,
      objective: "poisson",
      rounds: 60,
      learningRate: 0.1,
      maxLeaves: Math.min(16, Math.max(2, Math.round(Math.sqrt(rowCount) / 15))),
      minLeafRows: Math.max(MIN_LEAF_ROW_COUNT, Math.round(Math.sqrt(rowCount))),
    });

  const count = folds.length;
  const ids = new Int32Array(
    concatenateArrays(folds.map((fold, index) => new Int32Array(fold.rowCount).fill(count - 1 - index))),
  );
  const isTimeOrdered = times !== undefined && !heldOutRows.foldIds;
  const splits = Array.from({ length: count }, (_, fold) =>
    splitAtFold({ ids, count, isTimeOrdered }, fold, weights),
  ).slice(isTimeOrdered ? 1 : 0);
  if (splits.some(({ training }) => training.rowIndices.every((row) => errors[row] === 0))) return unnormalized;
  const scales = concatenateArrays(
    splits.map(({ training, validation }) =>
      predictNoiseScales(fitNoiseModel(training), takeFeatureRows(features, validation.rowIndices) as Table),
    ),
  );
  const scored = createRowSubset(
    new Int32Array(concatenateArrays(splits.map(({ validation }) => validation.rowIndices))),
    weights,
  );
  const scoredErrors = takeFloat64(errors, scored.rowIndices);
  const constantLoss = Math.log(computeWeightedMean(scoredErrors, scored.weights));
  if (!(computeLaplaceLoss(scoredErrors, scales, scored.weights) < constantLoss)) return unnormalized;
  return {
    scores: scoredErrors.map((error, row) => error / scales[row]),
    weights: scored.weights,
    noiseModel: fitNoiseModel({ rowIndices: ids.map((_, row) => row), weights }),
  };
}
