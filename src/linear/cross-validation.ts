// Cross-validation of a sequence of linear fits. Each fold is factorized once and scored from its factor alone.

import { ShrinkfitError } from "../core/errors.ts";
import { computeDesignCrossProducts } from "../design/cross-products.ts";
import { multiplyDense } from "../linalg/dense/products.ts";
import { Matrix } from "../linalg/matrix.ts";
import { type CrossProducts, mergeCrossProducts } from "../linalg/merge-cross-products.ts";
import { computeSumOfSquares } from "../linalg/panels.ts";
import { reduceCrossProducts } from "../linalg/qr/cholesky-qr.ts";
import { type Reduction, reduceColumns } from "../linalg/qr/reduce.ts";
import type { FoldsOption } from "../model/folds-option.ts";
import type { CommonOptions } from "../model/types.ts";
import { type FitTask, reportProgress } from "../runtime/fit-runner.ts";
import { createOptionSplits } from "../validation/custom-splits.ts";
import { type MomentSplit, splitFoldMoments } from "../validation/fold-moments.ts";
import { type SelectionRule, summarizeScores } from "../validation/scores.ts";
import { type RowSubset, type SplitSequence, scatterWeights } from "../validation/splits.ts";
import type { ErrorCurve } from "./linear-model.ts";
import { type RowSample, reduceSample, type Sample } from "./sample.ts";

/** Options for model selection by cross-validation. */
export interface CrossValidationOptions {
  /** A count, 10 by default, each row's fold id, or splits such as `kFold` returns. */
  readonly folds?: FoldsOption;
  /** "min" (default) selects the minimum error; "1se" the simplest model within one standard error of it. */
  readonly select?: SelectionRule;
}

interface FoldSplit {
  readonly training: Reduction;
  readonly validation: Reduction;
}

/** A sample partitioned into folds. */
export interface PartitionedSample {
  readonly foldCount: number;
  /** All rows. */
  readonly fullData: Reduction;
  readonly splits: Iterable<FoldSplit>;
}

/** Fits each training set. Returns its slopes on the scale of its factor, as a columns × candidates matrix. */
export type CandidateFitter = (trainingReductions: readonly Reduction[]) => Matrix[];

/** Folds are fitted in batches, one per thread. These bound a batch's fold count and float64 element count. */
const MAX_BATCH_FOLDS = 10;
const MAX_BATCH_ELEMENTS = 2 ** 22;

function* reduceMomentSplits(splits: Iterable<MomentSplit>): Generator<FoldSplit> {
  for (const { training, validation } of splits)
    yield { training: reduceCrossProducts(training), validation: reduceCrossProducts(validation) };
}

function* reduceRowSplits(
  { columns, rowCount }: RowSample,
  { splitCount, createSplit }: SplitSequence,
): Generator<FoldSplit> {
  // A weight of 0 excludes a row without copying the other rows.
  const reduceSubset = (subset: RowSubset): Reduction =>
    reduceColumns(columns, { weights: scatterWeights(subset, new Float64Array(rowCount)) });
  for (let splitIndex = 0; splitIndex < splitCount; splitIndex++) {
    const { training, validation } = createSplit(splitIndex);
    yield { training: reduceSubset(training), validation: reduceSubset(validation) };
  }
}

function partitionCrossProducts(
  foldMoments: readonly CrossProducts[],
  foldCount: number,
  isTimeOrdered?: boolean,
): PartitionedSample {
  return {
    foldCount,
    fullData: reduceCrossProducts(mergeCrossProducts(foldMoments)),
    splits: reduceMomentSplits(splitFoldMoments(foldMoments, isTimeOrdered)),
  };
}

/** Assigns rows to folds, or uses the folds of moments. `alternative` is the error message's other remedy. */
export function partitionSample(
  sample: Sample,
  options: CommonOptions & CrossValidationOptions,
  alternative: string,
): PartitionedSample {
  if ("folds" in sample) {
    if (sample.folds.length > 1) return partitionCrossProducts(sample.folds, sample.folds.length);
    throw new ShrinkfitError(
      "INVALID_INPUT",
      `Cross-validation requires per-fold moments; got 1 fold. Pass { folds: 10 } to accumulateMoments, or ${alternative}.`,
    );
  }
  const { columns, rowCount, training: trainingData } = sample;
  const splits = createOptionSplits(trainingData, options.folds, { seed: options.seed });
  const { splitCount: foldCount, folds } = splits;
  if (!folds || rowCount <= columns.length)
    return { foldCount, fullData: reduceSample(sample, options.threads), splits: reduceRowSplits(sample, splits) };
  const foldMoments = computeDesignCrossProducts(sample.design, {
    weights: trainingData.weights,
    folds,
    threads: options.threads,
  });
  return partitionCrossProducts(foldMoments, foldCount, folds.isTimeOrdered);
}

/** Validation mean squared error of each candidate: residual variance plus squared residual mean. */
function computeValidationErrors({ training, validation }: FoldSplit, slopes: Matrix, threads?: number): Float64Array {
  const targetIndex = slopes.rows;
  const unscaleFactors = training.norms.map((norm) => (norm > 0 ? training.norms[targetIndex] / norm : 0));
  const meanDifferences = validation.means.map((mean, column) => mean - training.means[column]);
  const residualCoefficients = Matrix.zeros(targetIndex + 1, slopes.columns);
  const biases = Float64Array.from({ length: slopes.columns }, (_, candidate) => {
    const candidateSlopes = slopes.column(candidate);
    const candidateCoefficients = residualCoefficients.column(candidate);
    candidateCoefficients[targetIndex] = validation.norms[targetIndex];
    let bias = meanDifferences[targetIndex];
    for (let column = 0; column < targetIndex; column++) {
      const coefficient = -candidateSlopes[column] * unscaleFactors[column];
      candidateCoefficients[column] = coefficient * validation.norms[column];
      bias += coefficient * meanDifferences[column];
    }
    return bias;
  });
  const residuals = multiplyDense(validation.factor, residualCoefficients, threads);
  return biases.map(
    (bias, candidate) => computeSumOfSquares(residuals.column(candidate)) / validation.weight + bias * bias,
  );
}

function* batchSplits(splits: Iterable<FoldSplit>): Generator<FoldSplit[]> {
  let batch: FoldSplit[] = [];
  for (const split of splits) {
    batch.push(split);
    if (batch.length < MAX_BATCH_FOLDS && batch.length * split.training.factor.data.length < MAX_BATCH_ELEMENTS)
      continue;
    yield batch;
    batch = [];
  }
  if (batch.length > 0) yield batch;
}

/** The error of each of `candidateCount` candidates. A fold with fewer candidates repeats its last error. */
export function* crossValidateCandidates(
  { foldCount, splits }: PartitionedSample,
  candidateCount: number,
  fitCandidates: CandidateFitter,
  { threads }: CommonOptions,
): FitTask<ErrorCurve> {
  const errors: Float64Array[] = [];
  const weights: number[] = [];
  let shouldContinue = true;
  for (const batch of batchSplits(splits)) {
    const foldSlopes = fitCandidates(batch.map((split) => split.training));
    for (const [index, split] of batch.entries()) {
      errors.push(computeValidationErrors(split, foldSlopes[index], threads));
      weights.push(split.validation.weight);
      shouldContinue = yield* reportProgress({ stage: "folds", completed: errors.length, total: foldCount });
      if (!shouldContinue) break;
    }
    if (!shouldContinue) break;
  }
  const scores = Array.from({ length: candidateCount }, (_, candidate) =>
    summarizeScores(
      Float64Array.from(errors, (foldErrors) => foldErrors[Math.min(candidate, foldErrors.length - 1)]),
      weights,
    ),
  );
  return {
    mean: Float64Array.from(scores, (score) => score.mean),
    standardError: Float64Array.from(scores, (score) => score.standardError),
  };
}
