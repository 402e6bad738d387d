// Scoring for every linear model, in plain JavaScript so that a loaded model needs no WebAssembly.

import { ShrinkfitError } from "../core/errors.ts";
import type { FittedFormula } from "../formula/fitted-formula.ts";
import { createUnseenLevelError } from "../formula/variables.ts";
import { Matrix } from "../linalg/matrix.ts";
import { SparseMatrix } from "../linalg/sparse-matrix.ts";
import { type Coding, getDesignColumnNames } from "../table/coding.ts";
import { getColumnValue, type TextColumn, UNSEEN_CODE } from "../table/column.ts";
import { createColumnSource, type Features, type Input } from "../table/input.ts";
import { assertNoMissingValues, findNonFiniteIndex } from "../table/missing-values.ts";
import { readFiniteNumbers, readPerRowArgument } from "../table/per-row.ts";
import { matchSchema, type Schema } from "../table/schema.ts";
import { readFormulaSchema } from "./formula-schema.ts";
import {
  assertValidModel,
  createEnumReader,
  createObjectReader,
  createOptionalReader,
  type Reader,
  readBoolean,
  readFloat64Array,
} from "./serialization.ts";
import type { PredictOptions } from "./types.ts";

/** One or more linear functions of the design matrix. */
export interface LinearPredictor {
  readonly schema: Schema;
  readonly coding: Coding;
  /** Design columns × outputs, column-major, in original units. */
  readonly coefficients: Float64Array;
  /** One for each output. */
  readonly intercepts: Float64Array;
  /** Whether the model was fitted with an offset: true, or the name of the offset's column. */
  readonly offset?: boolean | string;
}

/** Adds up to four columns in one pass, in column order. A missing value in any of them makes the row's score NaN. */
function addNumericTerms(
  scores: Float64Array,
  columns: readonly Float64Array[],
  coefficients: ArrayLike<number>,
): void {
  const [first, second = first, third = first, fourth = first] = columns;
  const [firstCoefficient, secondCoefficient, thirdCoefficient, fourthCoefficient] = [0, 1, 2, 3].map((index) =>
    index < columns.length ? coefficients[index] : 0,
  );
  for (let row = 0; row < scores.length; row++) {
    scores[row] =
      scores[row] +
      firstCoefficient * first[row] +
      secondCoefficient * second[row] +
      thirdCoefficient * third[row] +
      fourthCoefficient * fourth[row];
  }
}

function addLevelEffects(
  scores: Float64Array,
  { codes }: TextColumn,
  effects: Float64Array,
  droppedLevelCount: number,
): void {
  const needsMean = droppedLevelCount > 0 && codes.includes(UNSEEN_CODE);
  const unseenEffect = needsMean ? effects.reduce((sum, effect) => sum + effect, 0) / (effects.length + 1) : 0;
  for (let row = 0; row < scores.length; row++) {
    const code = codes[row];
    if (code >= droppedLevelCount) scores[row] += effects[code - droppedLevelCount];
    else if (code < 0) scores[row] += code === UNSEEN_CODE ? unseenEffect : Number.NaN;
  }
}

/** Adds the design matrix times `coefficients` to `scores`, by column, so dense and sparse are bit-identical. */
export function addLinearTerms(
  scores: Float64Array,
  features: Features,
  coding: Coding,
  coefficients: Float64Array,
): void {
  if (features instanceof SparseMatrix) {
    const { columnStarts, rowIndices, values } = features;
    for (let column = 0; column < features.columns; column++) {
      if (coefficients[column] === 0) continue;
      for (let entryIndex = columnStarts[column]; entryIndex < columnStarts[column + 1]; entryIndex++) {
        scores[rowIndices[entryIndex]] += coefficients[column] * values[entryIndex];
      }
    }
    return;
  }
  const droppedLevelCount = coding === "drop first" ? 1 : 0;
  let coefficientStart = 0;
  let pendingColumns: Float64Array[] = [];
  for (const [index, column] of features.columns.entries()) {
    if (column.type === "text") {
      const coefficientEnd = coefficientStart + column.levels.length - droppedLevelCount;
      addLevelEffects(scores, column, coefficients.subarray(coefficientStart, coefficientEnd), droppedLevelCount);
      coefficientStart = coefficientEnd;
    } else if (pendingColumns.push(column.values) === 4 || (features.columns[index + 1]?.type ?? "text") === "text") {
      addNumericTerms(scores, pendingColumns, coefficients.subarray(coefficientStart));
      coefficientStart += pendingColumns.length;
      pendingColumns = [];
    }
  }
}

/** Throws on a level not seen in training, which would otherwise be scored as the dropped reference level. */
function assertNoUnseenLevels(features: Features, x: Input): void {
  if (features instanceof SparseMatrix) return;
  for (const [index, column] of features.columns.entries()) {
    const row = column.type === "text" ? column.codes.indexOf(UNSEEN_CODE) : -1;
    if (row < 0) continue;
    const name = features.names[index];
    throw createUnseenLevelError(row, name, getOriginalValue(x, name, index, row));
  }
}

function getOriginalValue(x: Input, name: string, index: number, row: number): unknown {
  const source = createColumnSource(x as Exclude<Input, SparseMatrix>);
  return getColumnValue(source.readColumns([source.hasNames ? source.names.indexOf(name) : index])[0], row);
}

/** The offset for prediction: required if the model was fitted with one, and rejected otherwise. */
export function readPredictionOffset(
  trainingOffset: LinearPredictor["offset"],
  offsetOption: PredictOptions["offset"],
  x: Input,
  rowCount: number,
): Float64Array | undefined {
  const offset = offsetOption ?? (typeof trainingOffset === "string" ? trainingOffset : undefined);
  if (Boolean(trainingOffset) !== (offset !== undefined)) {
    throw new ShrinkfitError(
      "INVALID_OPTION",
      trainingOffset
        ? "offset is required because the model was fitted with one. Pass { offset }."
        : "offset has no effect on a model that was fitted without one. Remove it.",
    );
  }
  return offset === undefined ? undefined : readFiniteNumbers(readPerRowArgument("offset", offset, x, rowCount));
}

/** The linear functions at each row of `x`, as rows × outputs. */
export function predictLinearScores(predictor: LinearPredictor, x: Input, options: PredictOptions = {}): Matrix {
  const { schema, coding, coefficients, intercepts } = predictor;
  const shouldRejectUnseen = coding === "drop first" && options.unseen !== "mean";
  const features = schema.formula?.expand(x, shouldRejectUnseen) ?? matchSchema(schema, x);
  if (shouldRejectUnseen) assertNoUnseenLevels(features, x);
  const offsets = [
    readPredictionOffset(predictor.offset, options.offset, x, features.rows),
    schema.formula?.computeOffset(x, shouldRejectUnseen),
  ];
  const scores = Matrix.zeros(features.rows, intercepts.length);
  const columnCount = coefficients.length / intercepts.length;
  for (let output = 0; output < intercepts.length; output++) {
    const column = scores.column(output).fill(intercepts[output]);
    addLinearTerms(column, features, coding, coefficients.subarray(output * columnCount, (output + 1) * columnCount));
    for (const offset of offsets) for (let row = 0; offset && row < column.length; row++) column[row] += offset[row];
  }
  // Missing values in dense input propagate to the scores as NaN, so they need no separate pass.
  if (features instanceof SparseMatrix || findNonFiniteIndex(scores.data) >= 0) assertNoMissingValues(features);
  return scores;
}

/** Reads a saved {@link LinearPredictor}. */
export const readLinearPredictor: Reader<LinearPredictor> = (value, path) => {
  const predictor = createObjectReader({
    schema: readFormulaSchema,
    coding: createEnumReader<Coding>("all levels", "drop first"),
    coefficients: readFloat64Array,
    intercepts: readFloat64Array,
    offset: createOptionalReader((offset, offsetPath) =>
      typeof offset === "string" ? offset : readBoolean(offset, offsetPath),
    ),
  })(value, path);
  const { schema, coding, coefficients, intercepts } = predictor;
  const hasValidShape =
    intercepts.length > 0 && coefficients.length === getDesignColumnNames(schema, coding).length * intercepts.length;
  const formulaCoding = (schema.formula as FittedFormula | undefined)?.state.coding ?? coding;
  assertValidModel(
    hasValidShape && formulaCoding === coding,
    `${path} must have one coefficient per feature and output`,
  );
  assertValidModel(
    coefficients.every(Number.isFinite) && intercepts.every(Number.isFinite),
    `${path} must have finite coefficients and intercepts`,
  );
  return predictor;
};

/** The number of parameters that a formula's fixed effects take; 0 without any. */
export function getAbsorbedCount({ schema }: Pick<LinearPredictor, "schema">): number {
  return schema.formula?.absorbedCount ?? 0;
}

/** Throws if the predictor has fixed effects, whose covariance is not estimated. */
export function assertNoFixedEffects(functionName: string, predictor: LinearPredictor): void {
  if (getAbsorbedCount(predictor) === 0) return;
  throw new ShrinkfitError(
    "UNSUPPORTED",
    `${functionName} needs the covariance of the fixed effects, which absorbing them does not estimate. Write them as terms instead.`,
  );
}
