// Converts a penalized fit's arguments to the solver's input: rows, or only their moments for tall Gaussian data.

import { ShrinkfitError } from "../core/errors.ts";
import { assertOptionsUnset } from "../core/options.ts";
import { isStoredSparse } from "../design/column-storage.ts";
import { computeDesignCrossProducts } from "../design/cross-products.ts";
import { createDesignMatrix, type DesignMatrix } from "../design/design-matrix.ts";
import type { CrossProducts } from "../linalg/cross-products.ts";
import { SparseMatrix } from "../linalg/sparse-matrix.ts";
import { takeSparseColumns } from "../linalg/sparse-slices.ts";
import { createLoss } from "../loss/families.ts";
import type { Loss } from "../loss/loss.ts";
import type { RiskSetLayout } from "../loss/risk-sets.ts";
import { readTrainingData, type TrainingData } from "../model/training-data.ts";
import type { Label, Target } from "../model/types.ts";
import { type Moments, readMoments } from "../stats/moments.ts";
import { getDesignColumnNames } from "../table/coding.ts";
import type { Features, Input } from "../table/input.ts";
import { assertNoMissingValues } from "../table/missing-values.ts";
import { markRareLevelsOfColumns } from "../table/rare-levels.ts";
import type { Schema } from "../table/schema.ts";
import { createOptionSplits } from "../validation/custom-splits.ts";
import type { SplitSequence } from "../validation/splits.ts";
import { checkFamilyOptions, createFamilyLoss } from "./family.ts";
import type { FamilyParameters } from "./model.ts";
import { type AllOptions, DEFAULT_FAMILY, type Family } from "./options.ts";

/** The training data metadata that a model stores. */
export interface DataDescription {
  readonly family: Family;
  readonly parameters?: FamilyParameters;
  readonly schema: Schema;
  readonly classes?: readonly Label[];
  /** True, or the name of the offset's column. */
  readonly offset?: boolean | string;
}

/** Training rows. `response` is y (minus any offset for a quadratic loss), or each row's class index. */
export interface RowData {
  readonly design: DesignMatrix;
  readonly response: Float64Array | Int32Array;
  readonly weights?: Float64Array;
  readonly offset?: Float64Array;
  readonly splits?: SplitSequence;
  readonly riskSets?: RiskSetLayout;
  /** Throws an error that identifies the cause. Called when the solver finds a non-finite sum. */
  readonly throwNonFiniteError: () => never;
}

/** The splits of a search on rows, and what scoring their validation rows needs. */
export interface CrossValidationData extends Pick<TrainingData, "target" | "events" | "hazardStrata"> {
  readonly splits: SplitSequence;
  /** The offset, if it was subtracted from y. */
  readonly subtractedOffset?: Float64Array;
}

/** Validated training data. */
export interface PenalizedData {
  readonly description: DataDescription;
  readonly loss: Loss;
  readonly featureNames: readonly string[];
  /** The number of features in `source`, and their indices in `featureNames` if some are omitted. */
  readonly featureCount: number;
  readonly retainedFeatures?: Int32Array;
  readonly rowCount: number;
  /** The number of linear predictors. */
  readonly outputCount: number;
  readonly crossValidation?: CrossValidationData;
  /** The rows, or each fold's cross-products with y last. */
  readonly source: RowData | readonly CrossProducts[];
}

/** Above this column count the full Gram matrix costs more than the row passes that it saves. */
const MAX_GRAM_COLUMNS = 1500;
/** The same limit for sparse data, whose passes are cheaper: with and without cross-validation. */
const [MAX_SPARSE_CV_GRAM_COLUMNS, MAX_SPARSE_GRAM_COLUMNS] = [300, 100];
const MAX_GRAM_ENTRIES = 2 ** 25;
const MIN_DROPPED_COLUMNS = 10_000;

/** The largest column count at which a quadratic loss uses the Gram matrix of `design`. */
function getMaxGramColumnCount(design: DesignMatrix, shouldCrossValidate: boolean): number {
  if (!isStoredSparse(design)) return MAX_GRAM_COLUMNS;
  return shouldCrossValidate
    ? MAX_SPARSE_CV_GRAM_COLUMNS
    : Math.max(MAX_SPARSE_GRAM_COLUMNS, Math.min(MAX_SPARSE_CV_GRAM_COLUMNS, Math.sqrt(design.entryCount)));
}

function readMomentData(
  caller: string,
  moments: Moments,
  loss: Loss,
  options: AllOptions,
  shouldCrossValidate: boolean,
): PenalizedData {
  assertOptionsUnset(
    caller,
    options,
    ["weights", "offset", "groups", "trialCounts", "time", "folds", "seed"],
    "on moments, whose rows are already aggregated",
  );
  if (!loss.isQuadratic) {
    throw new ShrinkfitError(
      "INVALID_OPTION",
      `${caller}: moments support only family "gaussian"; got "${options.family}". Pass x and y instead.`,
    );
  }
  const { schema, folds } = readMoments(moments, "all levels");
  if (shouldCrossValidate && folds.length < 2) {
    throw new ShrinkfitError(
      "INVALID_OPTION",
      `${caller}: cross-validation requires moments with at least 2 folds; got ${folds.length}. Accumulate them with { folds: 10 }, or pass a single lambda.`,
    );
  }
  const rowCount = folds.reduce((sum, fold) => sum + fold.rowCount, 0);
  const featureNames = getDesignColumnNames(schema, "all levels");
  return {
    description: { family: loss.family, schema },
    loss,
    featureNames,
    featureCount: featureNames.length,
    rowCount,
    outputCount: 1,
    source: folds,
  };
}

/** Omits the empty columns of very wide sparse input, because the solver's time and memory are linear in columns. */
function dropEmptyColumns(features: Features): { retainedFeatures?: Int32Array; retainedColumns: Features } {
  if (!(features instanceof SparseMatrix) || features.columns - features.values.length < MIN_DROPPED_COLUMNS)
    return { retainedColumns: features };
  const { columns, columnStarts } = features;
  // The first column is always retained, so that at least one is.
  const indices = [0];
  for (let column = 1; column < columns; column++)
    if (columnStarts[column + 1] > columnStarts[column]) indices.push(column);
  return { retainedFeatures: Int32Array.from(indices), retainedColumns: takeSparseColumns(features, indices) };
}

function readRowData(
  x: Input,
  y: Target,
  options: AllOptions,
  shouldCrossValidate: boolean,
  needsPredictions = false,
): PenalizedData {
  const { threads } = options;
  const trainingData = readTrainingData(x, y, options, { coding: "all levels", canOmitIntercept: true });
  const { rowCount, features, schema, weights, sourceRowIndices } = trainingData;
  const { loss, parameters } = createFamilyLoss(options, trainingData);
  const { values, classes, outputCount, riskSets } = loss.readResponse(trainingData);
  const subtractedOffset = loss.isQuadratic ? trainingData.offset : undefined;
  const response = subtractedOffset ? values.map((value, row) => value - subtractedOffset[row]) : values;
  const splits = shouldCrossValidate
    ? createOptionSplits(trainingData, options.folds, {
        strata: classes ? (response as Int32Array) : trainingData.events && Int32Array.from(trainingData.events),
        seed: options.seed,
      })
    : undefined;
  const folds = splits?.folds;

  function throwNonFiniteError(): never {
    assertNoMissingValues(features, sourceRowIndices);
    throw new ShrinkfitError(
      "NUMERICAL_FAILURE",
      "The squares of some values in x or y overflow float64 (1e308). Rescale those columns.",
    );
  }

  // Numeric columns need no separate check: a missing value makes the solver's column sums NaN.
  if (schema.levels.some(Boolean)) assertNoMissingValues(features, sourceRowIndices);
  markRareLevelsOfColumns(schema.levels, features);
  const { retainedFeatures, retainedColumns } = dropEmptyColumns(features);
  const design = createDesignMatrix(retainedColumns, "all levels");
  const featureNames = getDesignColumnNames(schema, "all levels");
  const featureCount = design.columnCount;
  const offset = typeof options.offset === "string" ? options.offset : options.offset && true;

  const data: Omit<PenalizedData, "source"> = {
    description: { family: loss.family, parameters, schema, classes, offset },
    loss,
    featureNames,
    featureCount,
    retainedFeatures,
    rowCount,
    outputCount,
    crossValidation: splits && {
      splits,
      target: trainingData.target,
      events: trainingData.events,
      hazardStrata: trainingData.hazardStrata,
      subtractedOffset,
    },
  };

  const maxColumnCount = getMaxGramColumnCount(design, shouldCrossValidate);
  const shouldUseGram =
    !needsPredictions &&
    (!splits || folds !== undefined) &&
    featureCount <= Math.min(maxColumnCount, 2 * rowCount) &&
    (folds?.count ?? 1) * featureCount * featureCount <= MAX_GRAM_ENTRIES;
  if (loss.isQuadratic && shouldUseGram) {
    const source = computeDesignCrossProducts(design.appendColumn(response as Float64Array), {
      weights,
      folds,
      threads,
    });
    const areMomentsFinite = source.every(({ means, products }) =>
      means.every((mean, column) => Number.isFinite(mean + products[column * (featureCount + 2)])),
    );
    return areMomentsFinite ? { ...data, source } : throwNonFiniteError();
  }
  return {
    ...data,
    source: {
      design,
      response,
      weights,
      offset: loss.isQuadratic ? undefined : trainingData.offset,
      splits,
      riskSets,
      throwNonFiniteError,
    },
  };
}

/** Reads the data of a penalized fit. With `shouldCrossValidate`, splits the rows. `needsPredictions` rules out moments. */
export function readPenalizedData(
  caller: string,
  x: Input | Moments,
  y: Target | undefined,
  options: AllOptions,
  shouldCrossValidate: boolean,
  needsPredictions = false,
): PenalizedData {
  checkFamilyOptions(caller, options);
  return y === undefined
    ? readMomentData(caller, x as Moments, createLoss(options.family ?? DEFAULT_FAMILY), options, shouldCrossValidate)
    : readRowData(x as Input, y, options, shouldCrossValidate, needsPredictions);
}
