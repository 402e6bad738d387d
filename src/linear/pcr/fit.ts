import { formatValueList, ShrinkfitError } from "../../core/errors.ts";
import {
  assertOptionsUnset,
  booleanRule,
  checkOptions,
  createEnumRule,
  createIntegerRule,
  withForeignNames,
} from "../../core/options.ts";
import { findMaxMagnitudeEntry } from "../../linalg/dense/eigen.ts";
import { computeInnerProducts } from "../../linalg/dense/products.ts";
import { Matrix } from "../../linalg/matrix.ts";
import { computeSumOfSquares, scaleMatrix } from "../../linalg/panels.ts";
import { computePrincipalAxes } from "../../linalg/principal-axes.ts";
import type { Reduction } from "../../linalg/qr/reduce.ts";
import { estimateColumnError, toLinearCoefficients } from "../../linalg/qr/solve.ts";
import { createCommonRules } from "../../model/common-options.ts";
import type { CommonOptions, Target } from "../../model/types.ts";
import { type FitTask, getFitStatus, runFit } from "../../runtime/fit-runner.ts";
import type { Moments } from "../../stats/moments.ts";
import type { Input } from "../../table/input.ts";
import { createFoldsRule } from "../../validation/folds.ts";
import { selectCandidate } from "../../validation/scores.ts";
import { type CrossValidationOptions, crossValidateCandidates, partitionSample } from "../cross-validation.ts";
import { createPredictor, readSample, reduceSample, resolveOptionsArgument } from "../sample.ts";
import { PcrModel, type VarianceExplained } from "./model.ts";

/** Options of {@link fitPcr}. */
export interface PcrOptions extends CommonOptions, CrossValidationOptions {
  /** The number of components. Default: selected by cross-validation. */
  readonly components?: number;
  /** The maximum number of components that cross-validation evaluates. Default: all. */
  readonly maxComponents?: number;
  /** Default true. With false the columns are only centered, which suits columns with a common unit. */
  readonly standardize?: boolean;
}

interface ComponentPath {
  /** Columns × (components + 1): the slopes with 0, 1, 2, ... components. */
  readonly slopes: Matrix;
  readonly varianceExplained: VarianceExplained;
}

const CALLER = "fitPcr";

/** Whether a column's standard deviation exceeds its rounding error, which standardization would amplify. */
function hasVariance(reduction: Reduction, column: number): boolean {
  return reduction.norms[column] > 0 && estimateColumnError(reduction, column) < 1;
}

/** The multiplier of each column of the factor, applied before the decomposition. */
function computeColumnScales(reduction: Reduction, standardize: boolean): Float64Array {
  const norms = reduction.norms.subarray(0, -1).map((norm, column) => (hasVariance(reduction, column) ? norm : 0));
  const maxNorm = findMaxMagnitudeEntry(norms);
  return norms.map((norm) => (norm === 0 ? 0 : standardize ? 1 : norm / maxNorm));
}

/** Writes the slopes for `component` + 1 components from those for `component`. */
function addComponentSlopes(
  slopes: Matrix,
  component: number,
  axis: Float64Array,
  componentCoefficient: number,
  scales: Float64Array,
): void {
  const previousSlopes = slopes.column(component);
  const nextSlopes = slopes.column(component + 1);
  for (let column = 0; column < axis.length; column++)
    nextSlopes[column] = previousSlopes[column] + componentCoefficient * axis[column] * scales[column];
}

function fitComponentPaths(
  reductions: readonly Reduction[],
  maxComponents: number,
  { standardize = true, threads }: PcrOptions,
): ComponentPath[] {
  const allScales = reductions.map((reduction) => computeColumnScales(reduction, standardize));
  const matrices = reductions.map(({ factor: { data, rows: rowCount, columns: columnCount } }, index) =>
    scaleMatrix(
      Matrix.fromColumnMajor(data.subarray(0, -rowCount), rowCount, columnCount - 1),
      undefined,
      allScales[index],
    ),
  );
  return computePrincipalAxes(matrices, threads, maxComponents).map(({ eigenvalues, axes }, index) => {
    const [matrix, scales, { factor, rowCount }] = [matrices[index], allScales[index], reductions[index]];
    const target = Matrix.fromColumnMajor(factor.column(matrix.columns), factor.rows, 1);
    const targetProjections = computeInnerProducts(axes, computeInnerProducts(matrix, target, 1), 1).data;
    const componentCount = Math.min(eigenvalues.length, rowCount - 1);
    const totalSumOfSquares = computeSumOfSquares(matrix.data);
    const slopes = Matrix.zeros(matrix.columns, componentCount + 1);
    const [x, y] = [new Float64Array(componentCount), new Float64Array(componentCount)];
    for (let component = 0; component < componentCount; component++) {
      const componentCoefficient = targetProjections[component] / eigenvalues[component];
      addComponentSlopes(slopes, component, axes.column(component), componentCoefficient, scales);
      x[component] = (x[component - 1] ?? 0) + eigenvalues[component] / totalSumOfSquares;
      y[component] = (y[component - 1] ?? 0) + componentCoefficient * targetProjections[component];
    }
    return { slopes, varianceExplained: { x, y } };
  });
}

/** Principal component regression from moments. */
export function fitPcr(moments: Moments, options?: PcrOptions): PcrModel;
/** Least squares on the leading principal components of the standardized columns, tall or wide. */
export function fitPcr(x: Input, y: Target<number>, options?: PcrOptions): PcrModel;
export function fitPcr(x: Input | Moments, y?: unknown, uncheckedOptions?: PcrOptions): PcrModel {
  return runFit(createPcrTask(x, y, uncheckedOptions), resolveOptionsArgument(x, y, uncheckedOptions));
}

/** The task that {@link fitPcr} runs. */
export function* createPcrTask(x: Input | Moments, y?: unknown, uncheckedOptions?: PcrOptions): FitTask<PcrModel> {
  const options = checkOptions(CALLER, resolveOptionsArgument(x, y, uncheckedOptions), {
    ...createCommonRules(),
    components: withForeignNames(createIntegerRule(0), "ncomp", "n_components"),
    maxComponents: createIntegerRule(1),
    standardize: withForeignNames(booleanRule, "scale"),
    folds: createFoldsRule(),
    select: createEnumRule("min", "1se"),
  });
  const { maxComponents = Infinity, threads } = options;
  const hasFixedComponents = options.components !== undefined;
  if (hasFixedComponents)
    assertOptionsUnset(CALLER, options, ["folds", "select", "maxComponents"], "when components is given");
  const sample = readSample(CALLER, x, y, options);
  const partitionedSample = hasFixedComponents ? undefined : partitionSample(sample, options, "set components");
  const fullReduction = partitionedSample?.fullData ?? reduceSample(sample, threads);
  const [{ slopes, varianceExplained }] = fitComponentPaths([fullReduction], maxComponents, options);
  const availableComponentCount = slopes.columns - 1;

  const fitFolds = (trainingReductions: readonly Reduction[]): Matrix[] =>
    fitComponentPaths(trainingReductions, availableComponentCount, options).map((path) => path.slopes);
  const cv =
    partitionedSample &&
    (yield* crossValidateCandidates(partitionedSample, availableComponentCount + 1, fitFolds, options));
  const warnings: string[] = [];
  const componentCount = cv ? selectCandidate(cv, options.select) : (options.components as number);
  if (componentCount > availableComponentCount) {
    throw new ShrinkfitError(
      "INVALID_OPTION",
      `${CALLER}: components is ${componentCount}, but the centered columns have rank only ${availableComponentCount}. Set components to at most ${availableComponentCount}.`,
    );
  }
  const constantNames = sample.names.filter((_, column) => !hasVariance(fullReduction, column));
  if (constantNames.length > 0)
    warnings.push(`Constant columns have a coefficient of 0: ${formatValueList(constantNames)}.`);
  const linearFit = toLinearCoefficients(fullReduction, [...sample.names.keys()], slopes.column(componentCount));
  return new PcrModel({
    predictor: createPredictor(sample, linearFit),
    components: componentCount,
    varianceExplained,
    cv,
    ...(yield* getFitStatus(warnings)),
  });
}
