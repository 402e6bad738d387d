// Reads rows or moments into the common input type of the least-squares functions.

import { formatValue, ShrinkfitError } from "../core/errors.ts";
import { assertOptionsUnset } from "../core/options.ts";
import { computeDesignCrossProducts } from "../design/cross-products.ts";
import { assertDenseSize, createDesignMatrix, type DesignMatrix } from "../design/design-matrix.ts";
import { type CrossProducts, mergeCrossProducts } from "../linalg/merge-cross-products.ts";
import type { ColumnReader } from "../linalg/panels.ts";
import { reduceByCholeskyOrQr, reduceCrossProducts } from "../linalg/qr/cholesky-qr.ts";
import { checkFactorSize, type ReduceOptions, type Reduction } from "../linalg/qr/reduce.ts";
import type { LinearCoefficients } from "../linalg/qr/solve.ts";
import type { FoldsOption } from "../model/folds-option.ts";
import type { FormulaSupport, ReferenceLevels } from "../model/formula-input.ts";
import type { LinearPredictor } from "../model/linear-predictor.ts";
import { readTrainingData, type TrainingData } from "../model/training-data.ts";
import type { Given, Target } from "../model/types.ts";
import { isMoments, type Moments, readMoments } from "../stats/moments.ts";
import { type Coding, getDesignColumnNames } from "../table/coding.ts";
import { assertNoIdentifierColumns } from "../table/identifier-columns.ts";
import { type Input, readFeatures } from "../table/input.ts";
import { assertNoMissingValues } from "../table/missing-values.ts";
import { readFiniteNumbers } from "../table/per-row.ts";
import type { Schema } from "../table/schema.ts";

interface SampleMetadata {
  readonly schema: Schema;
  readonly coding: Coding;
  /** The names of the design's columns. */
  readonly names: readonly string[];
  readonly rowCount: number;
  /** The sum of the logarithms of the weights. */
  readonly logWeight: number;
}

/** A sample with its rows in memory. */
export interface RowSample extends SampleMetadata {
  readonly training: TrainingData;
  /** The design's columns, then y minus any offset. */
  readonly design: DesignMatrix;
  /** Readers of the columns of `design`. */
  readonly columns: readonly ColumnReader[];
}

/** A sample represented by its moments. */
export interface MomentSample extends SampleMetadata {
  /** Of the design's columns, then y. */
  readonly folds: readonly CrossProducts[];
}

/** The input of a fit. */
export type Sample = RowSample | MomentSample;

/** The options that apply only to row input. */
export type RowOptions = Omit<Given, "validation"> & {
  readonly folds?: FoldsOption;
  readonly referenceLevels?: ReferenceLevels;
};

/** The design and y of training rows. */
export function createRowSample(trainingData: TrainingData, coding: Coding = "drop first"): RowSample {
  const { schema, features, rowCount, offset, weights } = trainingData;
  const target = readFiniteNumbers(trainingData.target);
  const names = getDesignColumnNames(schema, coding);
  assertNoIdentifierColumns(features);
  checkFactorSize(rowCount, names.length);
  // A formula has checked its inputs already.
  if (!schema.formula) assertNoMissingValues(features, trainingData.sourceRowIndices);
  const design = createDesignMatrix(features, coding).appendColumn(
    offset ? target.map((value, row) => value - offset[row]) : target,
  );
  // The factor of a wide design matrix is a dense copy of it.
  if (rowCount <= design.columnCount) assertDenseSize(design);
  let logWeight = 0;
  for (let row = 0; weights && row < rowCount; row++) logWeight += Math.log(weights[row]);
  return {
    schema,
    coding,
    names,
    rowCount,
    logWeight,
    training: trainingData,
    design,
    columns: design.createColumnReaders(),
  };
}

/** The options of a function that takes `(x, y, options)` or `(moments, options)`. */
export function resolveOptionsArgument<Options>(
  x: unknown,
  secondArgument: unknown,
  thirdArgument: Options | undefined,
): Options | undefined {
  if (!isMoments(x)) return thirdArgument;
  if (typeof secondArgument === "string" || (secondArgument !== undefined && thirdArgument !== undefined)) {
    throw new ShrinkfitError(
      "INVALID_INPUT",
      `moments already contain y; got ${formatValue(secondArgument)} as the second argument. Remove it, and pass options second.`,
    );
  }
  return (secondArgument as Options | undefined) ?? thirdArgument;
}

/** Reads `x` and `y`, or moments. */
export function readSample(
  caller: string,
  x: Input | Moments,
  y: unknown,
  options: RowOptions,
  coding: Coding = "drop first",
  formulaSupport: FormulaSupport = { coding },
): Sample {
  assertOptionsUnset(caller, options, ["trialCounts"], "in least squares, whose y is no success count");
  if (!isMoments(x)) {
    const trainingData = readTrainingData(x, y as Target, options, formulaSupport);
    return createRowSample(trainingData, trainingData.schema.formula ? formulaSupport.coding : coding);
  }
  assertOptionsUnset(
    caller,
    options,
    ["referenceLevels", "weights", "offset", "groups", "folds", "time"],
    "on moments, whose rows are already aggregated",
  );
  const { schema, folds, logWeight } = readMoments(x, coding);
  const rowCount = folds.reduce((sum, fold) => sum + fold.rowCount, 0);
  return { schema, coding, names: getDesignColumnNames(schema, coding), rowCount, logWeight, folds };
}

/** Reads `x` without a target, or moments. y is filled with zeros. */
export function readPredictors(caller: string, x: Input | Moments, options: RowOptions): Sample {
  if (isMoments(x)) return readSample(caller, x, undefined, options);
  const features = readFeatures(x);
  return readSample(caller, features, new Float64Array(features.rows), options);
}

function reduceRows({ design, columns }: RowSample, options: ReduceOptions): Reduction {
  if (design.isDense) return reduceByCholeskyOrQr(columns, options);
  return reduceByCholeskyOrQr(columns, options, {
    computeCrossProducts: () => computeDesignCrossProducts(design, options)[0],
    multiplyVector: (coefficients, means) => design.multiplyVector(coefficients, means),
  });
}

/** Reduces all rows of `sample` to a triangular factor. */
export function reduceSample(sample: Sample, threads?: number, isCentered = true): Reduction {
  const reduction =
    "folds" in sample
      ? reduceCrossProducts(mergeCrossProducts(sample.folds), isCentered)
      : reduceRows(sample, { weights: sample.training.weights, isCentered, threads });
  const targetNorm = reduction.norms[sample.names.length];
  if (targetNorm === 0 || (targetNorm > 1e-135 && targetNorm < 1e150)) return reduction;
  throw new ShrinkfitError(
    "NUMERICAL_FAILURE",
    `The norm of y is about ${targetNorm.toPrecision(1)}, whose square is outside the float64 range. Rescale y.`,
  );
}

/** The linear predictor of a fit to a sample. Throws if a coefficient is not finite. */
export function createPredictor(
  { schema, coding }: Pick<Sample, "schema" | "coding">,
  linearFit: LinearCoefficients,
  offset?: Given["offset"],
): LinearPredictor {
  if (!Number.isFinite(linearFit.intercept) || !linearFit.coefficients.every(Number.isFinite)) {
    throw new ShrinkfitError("NUMERICAL_FAILURE", "A coefficient overflows. Rescale y or the smallest columns.");
  }
  return {
    schema,
    coding,
    coefficients: linearFit.coefficients,
    intercepts: Float64Array.of(linearFit.intercept),
    offset: offset === undefined ? undefined : typeof offset !== "string" || offset,
  };
}
