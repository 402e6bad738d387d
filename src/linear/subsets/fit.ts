import { ShrinkfitError } from "../../core/errors.ts";
import {
  assertOptionsUnset,
  checkOptions,
  createEnumRule,
  createIntegerRule,
  withForeignNames,
} from "../../core/options.ts";
import { Matrix } from "../../linalg/matrix.ts";
import { computeSumOfSquares } from "../../linalg/panels.ts";
import type { Reduction } from "../../linalg/qr/reduce.ts";
import { estimateColumnError, regressLastColumn, toLinearCoefficients } from "../../linalg/qr/solve.ts";
import { createCommonRules } from "../../model/common-options.ts";
import type { CommonOptions, Target } from "../../model/types.ts";
import { type FitTask, getFitStatus, runFit } from "../../runtime/fit-runner.ts";
import type { Moments } from "../../stats/moments.ts";
import type { Input } from "../../table/input.ts";
import { createFoldsRule } from "../../validation/folds.ts";
import { findMinIndex, selectCandidate } from "../../validation/scores.ts";
import { type CrossValidationOptions, crossValidateCandidates, partitionSample } from "../cross-validation.ts";
import { computeInformationCriteria } from "../linear-model.ts";
import { createPredictor, readSample, reduceSample, resolveOptionsArgument, type Sample } from "../sample.ts";
import { assertSearchFeasible, searchExhaustively } from "./exhaustive.ts";
import {
  type BestSizes,
  BestSubsetsModel,
  CRITERIA,
  METHODS,
  type Subset,
  type SubsetCriterion,
  type SubsetMethod,
} from "./model.ts";
import { computeBackwardOrder, computeForwardOrder } from "./stepwise.ts";

/** Options of {@link bestSubsets}. */
export interface BestSubsetsOptions extends CommonOptions, CrossValidationOptions {
  /** Default "exhaustive", which is exact. "forward" also supports more columns than rows. */
  readonly method?: SubsetMethod;
  /**
   * Selects the size. Default "bic"; but "crossValidation" if `folds` or `select` is set, the maximum size exceeds a
   * third of the rows, or there are more columns than rows, since BIC then favors a near-perfect fit to noise.
   */
  readonly criterion?: SubsetCriterion;
  /** The maximum subset size. Default: the largest that leaves one residual degree of freedom. */
  readonly maxSize?: number;
}

/** The subsets of sizes 1, 2, ..., fitted on the scale of a reduction's factor. */
interface SubsetPath {
  readonly subsets: readonly (readonly number[])[];
  /** Columns × sizes. It has at least one column, of zeros if nothing could be fitted. */
  readonly slopes: Matrix;
  /** The fraction of y's variance that each subset leaves unexplained. */
  readonly residualFractions: readonly number[];
}

const CALLER = "bestSubsets";

function fitEachSubset(reduction: Reduction, subsets: readonly number[][]): SubsetPath {
  const slopes = Matrix.zeros(reduction.means.length - 1, subsets.length);
  const residualFractions = subsets.map((subset, index) => {
    const solution = regressLastColumn(reduction, subset);
    for (const [pivotIndex, column] of solution.pivotColumns.entries())
      slopes.column(index)[column] = solution.slopes.data[pivotIndex];
    return solution.residualNorms[0] ** 2;
  });
  return { subsets, slopes, residualFractions };
}

/** Nested subsets share one factorization. */
function fitNestedSubsets(reduction: Reduction, columnOrder: readonly number[]): SubsetPath {
  const { pivotColumns, inverse, effects, residualNorms } = regressLastColumn(reduction, columnOrder);
  const slopes = Matrix.zeros(reduction.means.length - 1, Math.max(1, pivotColumns.length));
  for (let lastIndex = 0; lastIndex < pivotColumns.length; lastIndex++) {
    const subsetSlopes = slopes.column(lastIndex);
    if (lastIndex > 0) subsetSlopes.set(slopes.column(lastIndex - 1));
    for (let row = 0; row <= lastIndex; row++)
      subsetSlopes[pivotColumns[row]] += effects.data[lastIndex] * inverse.get(row, lastIndex);
  }
  const residualFractions = pivotColumns.map(
    (_, lastIndex) => residualNorms[0] ** 2 + computeSumOfSquares(effects.data.subarray(lastIndex + 1)),
  );
  return {
    subsets: pivotColumns.map((_, lastIndex) => pivotColumns.slice(0, lastIndex + 1)),
    slopes,
    residualFractions,
  };
}

function searchSubsets(
  reductions: readonly Reduction[],
  method: SubsetMethod,
  maxSize: number,
  threads?: number,
): SubsetPath[] {
  if (method === "exhaustive") {
    return searchExhaustively(reductions, maxSize, threads).map((subsets, index) =>
      fitEachSubset(reductions[index], subsets),
    );
  }
  const order = method === "forward" ? computeForwardOrder : computeBackwardOrder;
  return reductions.map((reduction) => fitNestedSubsets(reduction, order(reduction, maxSize)));
}

/** The statistics of a subset. `variance` is the full model's estimate of the error variance. */
function describeSubset(
  sample: Sample,
  columnIndices: readonly number[],
  rss: number,
  totalSumOfSquares: number,
  errorVariance: number,
): Subset {
  const rank = columnIndices.length + 1;
  const { aic, bic } = computeInformationCriteria(sample, rss, rank);
  return {
    columns: [...columnIndices].sort((first, second) => first - second),
    rss,
    rSquared: 1 - rss / totalSumOfSquares,
    adjustedRSquared: 1 - ((rss / totalSumOfSquares) * (sample.rowCount - 1)) / (sample.rowCount - rank),
    aic,
    bic,
    cp: rss / errorVariance - sample.rowCount + 2 * rank,
  };
}

const getCriterionLoss = (subset: Subset, criterion: Exclude<SubsetCriterion, "crossValidation">): number =>
  criterion === "adjustedRSquared" ? -subset[criterion] : subset[criterion];

function findBestSizes(subsetsBySize: readonly Subset[]): BestSizes {
  const definedCriteria = (["adjustedRSquared", "aic", "bic", "cp"] as const).filter(
    (name) => !Number.isNaN(subsetsBySize[0][name]),
  );
  return Object.fromEntries(
    definedCriteria.map((name) => [
      name,
      1 + findMinIndex(subsetsBySize.map((subset) => getCriterionLoss(subset, name))),
    ]),
  );
}

function assertSampleSize({ rowCount, names }: Sample, method: SubsetMethod, maxSize?: number): void {
  if (rowCount < 3) throw new ShrinkfitError("TOO_FEW_ROWS", `${CALLER} requires at least 3 rows; got ${rowCount}.`);
  if (method === "exhaustive") assertSearchFeasible(rowCount, names.length, maxSize);
  if (method === "backward" && rowCount <= names.length + 1) {
    throw new ShrinkfitError(
      "TOO_FEW_ROWS",
      `${CALLER}: method "backward" requires more than ${names.length + 1} rows for ${names.length} columns; got ${rowCount}. Pass { method: "forward" }.`,
    );
  }
}

function getDefaultCriterion(
  { rowCount, names }: Sample,
  { folds, select, maxSize = Infinity }: BestSubsetsOptions,
): SubsetCriterion {
  const isHighDimensional = names.length >= rowCount || 3 * Math.min(maxSize, names.length) > rowCount;
  return isHighDimensional || folds !== undefined || select !== undefined ? "crossValidation" : "bic";
}

/** Best subsets from moments. */
export function bestSubsets(moments: Moments, options?: BestSubsetsOptions): BestSubsetsModel;
/** The least-squares subset of columns of each size, and the best size. */
export function bestSubsets(x: Input, y: Target<number>, options?: BestSubsetsOptions): BestSubsetsModel;
export function bestSubsets(x: Input | Moments, y?: unknown, uncheckedOptions?: BestSubsetsOptions): BestSubsetsModel {
  return runFit(createBestSubsetsTask(x, y, uncheckedOptions), resolveOptionsArgument(x, y, uncheckedOptions));
}

/** The task that {@link bestSubsets} runs. */
export function* createBestSubsetsTask(
  x: Input | Moments,
  y?: unknown,
  uncheckedOptions?: BestSubsetsOptions,
): FitTask<BestSubsetsModel> {
  const options = checkOptions(CALLER, resolveOptionsArgument(x, y, uncheckedOptions), {
    ...createCommonRules(),
    method: withForeignNames(createEnumRule(...METHODS), "direction", "search"),
    criterion: createEnumRule(...CRITERIA),
    maxSize: withForeignNames(createIntegerRule(1), "nvmax"),
    folds: createFoldsRule(),
    select: createEnumRule("min", "1se"),
  });
  const { method = "exhaustive", threads } = options;
  const sample = readSample(CALLER, x, y, options);
  const { criterion = getDefaultCriterion(sample, options) } = options;
  if (criterion !== "crossValidation")
    assertOptionsUnset(CALLER, options, ["folds", "select"], `when the criterion is ${criterion}`);
  assertSampleSize(sample, method, options.maxSize);

  const fullReduction = reduceSample(sample, threads);
  const fullSolution = regressLastColumn(fullReduction);
  const targetIndex = sample.names.length;
  const totalSumOfSquares = fullReduction.norms[targetIndex] ** 2;
  const maxSize = Math.min(options.maxSize ?? Infinity, fullSolution.pivotColumns.length, sample.rowCount - 2);
  const path =
    maxSize > 0 && totalSumOfSquares > 0 ? searchSubsets([fullReduction], method, maxSize, threads)[0] : undefined;
  if (!path?.subsets.length) {
    throw new ShrinkfitError(
      "INVALID_INPUT",
      `${CALLER} cannot select a subset: ${totalSumOfSquares > 0 ? "every column of x" : "y"} is constant.`,
    );
  }
  // Clamp the RSS at rounding error, so that exact fits tie and the smallest subset is selected.
  const toRss = (residualFraction: number): number =>
    totalSumOfSquares * Math.max(residualFraction, estimateColumnError(fullReduction, targetIndex) ** 2);
  const fullDegreesOfFreedom = sample.rowCount - 1 - fullSolution.pivotColumns.length;
  const errorVariance =
    fullDegreesOfFreedom > 0 ? toRss(fullSolution.residualNorms[0] ** 2) / fullDegreesOfFreedom : Number.NaN;
  const subsetsBySize = path.subsets.map((columnIndices, index) =>
    describeSubset(sample, columnIndices, toRss(path.residualFractions[index]), totalSumOfSquares, errorVariance),
  );

  const fitFolds = (trainingReductions: readonly Reduction[]): Matrix[] =>
    searchSubsets(trainingReductions, method, maxSize, threads).map(({ slopes }) => slopes);
  const partitionedSample =
    criterion === "crossValidation" ? partitionSample(sample, options, "set another criterion") : undefined;
  const cv =
    partitionedSample && (yield* crossValidateCandidates(partitionedSample, subsetsBySize.length, fitFolds, options));
  const warnings: string[] = [];
  const bestSizeByCriterion: BestSizes = {
    ...findBestSizes(subsetsBySize),
    ...(cv && { crossValidation: 1 + selectCandidate(cv, options.select) }),
  };
  const size = bestSizeByCriterion[criterion];
  if (size === undefined) {
    throw new ShrinkfitError(
      "INVALID_OPTION",
      `${CALLER}: criterion "cp" requires more rows than coefficients. Use the criterion "crossValidation".`,
    );
  }
  if (
    criterion !== "crossValidation" &&
    getCriterionLoss(describeSubset(sample, [], totalSumOfSquares, totalSumOfSquares, errorVariance), criterion) <
      getCriterionLoss(subsetsBySize[size - 1], criterion)
  ) {
    warnings.push(`By ${criterion}, the intercept-only model is better than any subset.`);
  }
  const predictor = createPredictor(
    sample,
    toLinearCoefficients(fullReduction, [...sample.names.keys()], path.slopes.column(size - 1)),
  );
  return new BestSubsetsModel({
    predictor,
    method,
    criterion,
    size,
    bySize: subsetsBySize,
    best: bestSizeByCriterion,
    cv,
    ...(yield* getFitStatus(warnings)),
  });
}
