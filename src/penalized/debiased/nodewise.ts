// The lasso fits of the debiased lasso: y on the features, and each feature on the others.
import type { DesignMatrix } from "../../design/design-matrix.ts";
import { Matrix } from "../../linalg/matrix.ts";
import { computeSumOfSquares, dot, scaleInPlace } from "../../linalg/panels.ts";
import { type FitTask, reportProgress } from "../../runtime/fit-runner.ts";
import { openWorkspace } from "../../runtime/workspace.ts";
import { kernel, ScaledLassoJob } from "./kernel.generated.ts";

/** Columns that are centered, multiplied by the square roots of the weights, and divided by their `norms`. */
export interface StandardizedColumns {
  /** The features, then y. A constant column is 0. */
  readonly columns: Matrix;
  readonly means: Float64Array;
  readonly norms: Float64Array;
  /** The intercept's column, of norm 1. */
  readonly intercept: Float64Array;
}

/** The result of {@link fitNodewiseLassos}. */
export interface NodewiseFit {
  /** The features that the lasso of y selects, at most half as many as the rows. */
  readonly support: readonly number[];
  /** Rows × features. A feature that an interrupted fit did not reach is 0. */
  readonly residuals: Matrix;
}

const FEATURES_PER_STEP = 256;
/** Of the penalty on y. A smaller one leaves less bias, and gives wider intervals. */
const NODEWISE_PENALTY_FRACTION = 0.4;
const RESPONSE_TOLERANCE = 1e-4;
/** Any residual gives a valid variance, so an inexact one only changes the bound on the bias by about this fraction. */
const NODEWISE_TOLERANCE = 0.05;

/** Expands and standardizes `design`. A non-finite value makes its column's norm non-finite. */
export function standardizeColumns(design: DesignMatrix, weights: Float64Array): StandardizedColumns {
  const { rowCount, columnCount } = design;
  const columns = Matrix.zeros(rowCount, columnCount);
  const [means, norms] = [new Float64Array(columnCount), new Float64Array(columnCount)];
  const roots = weights.map(Math.sqrt);
  const totalWeight = computeSumOfSquares(roots);
  for (const [index, reader] of design.createColumnReaders().entries()) {
    const values = reader.subarray(0, rowCount);
    const column = columns.column(index);
    // Subtracting a value first makes a constant column exactly 0.
    for (let row = 0; row < rowCount; row++) column[row] = values[row] - values[0];
    const shiftedMean = dot(column, weights) / totalWeight;
    for (let row = 0; row < rowCount; row++) column[row] = (column[row] - shiftedMean) * roots[row];
    [means[index], norms[index]] = [values[0] + shiftedMean, Math.sqrt(computeSumOfSquares(column))];
    if (norms[index] > 0) scaleInPlace(column, 1 / norms[index]);
  }
  return { columns, means, norms, intercept: roots.map((root) => root / Math.sqrt(totalWeight)) };
}

/** Runs the scaled lassos. A penalty of √(2 ln p / n) bounds the largest correlation of p features with noise. */
export function* fitNodewiseLassos(columns: Matrix, threads?: number): FitTask<NodewiseFit> {
  const { rows: rowCount } = columns;
  const featureCount = columns.columns - 1;
  const noiseLevel = Math.sqrt((2 * Math.log(Math.max(2, featureCount))) / rowCount);
  using workspace = openWorkspace({ threads, operationCount: 5 * rowCount * featureCount ** 2 });
  const { solveScaledLasso } = workspace.loadKernel(kernel);
  const scratchLength = workspace.threadCount * featureCount;
  const residuals = workspace.allocateFloat64(columns.data.length);
  const coefficients = workspace.allocateFloat64(scratchLength);
  const job = workspace.createStruct(ScaledLassoJob, {
    columns: workspace.allocateFloat64(columns.data),
    rowCount,
    featureCount,
    firstTarget: featureCount,
    penalty: noiseLevel,
    tolerance: RESPONSE_TOLERANCE,
    residuals,
    coefficients,
    correlations: workspace.allocateFloat64(scratchLength),
    workingSets: workspace.allocateInt32(scratchLength),
  });
  solveScaledLasso(job, 0, 0);
  const support = [...Array(featureCount).keys()]
    .filter((feature) => coefficients[feature] !== 0)
    .sort((first, second) => Math.abs(coefficients[second]) - Math.abs(coefficients[first]))
    .slice(0, (rowCount - 1) >> 1);
  for (let start = 0; start < featureCount; start += FEATURES_PER_STEP) {
    const completed = Math.min(featureCount, start + FEATURES_PER_STEP);
    job.set({ firstTarget: start, penalty: NODEWISE_PENALTY_FRACTION * noiseLevel, tolerance: NODEWISE_TOLERANCE });
    workspace.runParallel(solveScaledLasso, job, completed - start);
    if (!(yield* reportProgress({ stage: "features", completed, total: featureCount }, completed === featureCount)))
      break;
  }
  const data = new Float64Array(residuals.subarray(0, rowCount * featureCount));
  return { support, residuals: Matrix.fromColumnMajor(data, rowCount, featureCount) };
}
