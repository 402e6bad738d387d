// The restricted low-dimensional projection estimator of Zhang and Zhang (2014). For feature j, z is its nodewise
// residual, made orthogonal to the other selected features, and the estimate is zᵀy / zᵀx. So a selected feature causes
// no bias, and any other only by its small correlation with z.
import { computeCholeskyFactor, solveCholesky } from "../../linalg/dense/cholesky.ts";
import { computeInnerProducts, multiplyDense, transposeDense } from "../../linalg/dense/products.ts";
import { Matrix } from "../../linalg/matrix.ts";
import { computeSumOfSquares, dot, getColumns, scaleInPlace } from "../../linalg/panels.ts";
import { addScaledVector } from "../../optimize/newton.ts";
import type { NodewiseFit, StandardizedColumns } from "./nodewise.ts";

/** Estimates in the units of the data. */
export interface DebiasedEstimates {
  /** NaN for a feature that is constant or aliased. */
  readonly estimates: Float64Array;
  /** Features × any count, column-major. root × rootᵀ is the covariance of `estimates`. */
  readonly covarianceRoot: Float64Array;
  /** Of the t distribution. */
  readonly degreesOfFreedom: number;
  /** The model that predicts. */
  readonly coefficients: Float64Array;
  readonly intercept: number;
}

/** A smaller pivot or squared cosine is an exact linear dependence. */
const ALIAS_TOLERANCE = 1e-10;

function stackColumns(columns: readonly Float64Array[]): Matrix {
  const matrix = Matrix.zeros(columns[0].length, columns.length);
  for (const [index, values] of columns.entries()) matrix.column(index).set(values);
  return matrix;
}

/** (I − H)⁻¹ × residuals within each group: its errors under a fit without it. H is `selected` × `duals`ᵀ. */
function computeJackknifeResiduals(
  selected: Matrix,
  duals: Matrix,
  residuals: Float64Array,
  rows: number[],
): Float64Array {
  const takeRows = (matrix: Matrix): Matrix =>
    stackColumns(getColumns(matrix).map((column) => Float64Array.from(rows, (row) => column[row])));
  const complement = multiplyDense(takeRows(selected), transposeDense(takeRows(duals)));
  scaleInPlace(complement.data, -1);
  // The ridge keeps the result finite where one group determines a selected feature.
  for (let index = 0; index < rows.length; index++) complement.column(index)[index] += 1 + 1e-8;
  return solveCholesky(
    computeCholeskyFactor(complement, 0),
    Float64Array.from(rows, (row) => residuals[row]),
  );
}

/** Least squares on the intercept and `support`. `duals` is X (XᵀX)⁻¹, which is 0 in an aliased column. */
function refitSupport({ columns, intercept }: StandardizedColumns, support: readonly number[]) {
  const selected = stackColumns([intercept, ...support.map((feature) => columns.column(feature))]);
  const factor = computeCholeskyFactor(computeInnerProducts(selected, selected), ALIAS_TOLERANCE);
  const solution = solveCholesky(factor, transposeDense(selected).data);
  const duals = transposeDense(Matrix.fromColumnMajor(solution, selected.columns, selected.rows));
  const rank = getColumns(factor).filter((column, index) => column[index] > 0).length;
  return { selected, duals, rank };
}

/** With `units`, each row's group, the covariance is the cluster jackknife. Otherwise errors have one variance. */
export function computeDebiasedEstimates(
  standardized: StandardizedColumns,
  { support, residuals: nodewiseResiduals }: NodewiseFit,
  { units, threads }: { units?: Int32Array; threads?: number },
): DebiasedEstimates {
  const { columns, means, norms } = standardized;
  const { rows: rowCount, columns: featureCount } = nodewiseResiduals;
  const response = columns.column(featureCount).map((value) => value * norms[featureCount]);
  const { selected, duals, rank } = refitSupport(standardized, support);
  const project = (matrix: Matrix): Matrix =>
    multiplyDense(selected, computeInnerProducts(duals, matrix, threads), threads);
  const residuals = addScaledVector(response, -1, project(stackColumns([response])).data);
  const dualsByFeature = new Map(support.map((feature, index) => [feature, duals.column(index + 1)]));

  // Each column becomes the weights by which the feature's estimate combines the rows of y.
  const rowWeights = project(nodewiseResiduals);
  const [estimates, coefficients] = [new Float64Array(featureCount), new Float64Array(featureCount)];
  for (const [feature, column] of getColumns(rowWeights).entries()) {
    const [nodewise, dual] = [nodewiseResiduals.column(feature), dualsByFeature.get(feature)];
    let scores = addScaledVector(nodewise, -1, column);
    if (dual?.some(Boolean)) {
      scores = addScaledVector(scores, dot(dual, nodewise) / computeSumOfSquares(dual), dual);
      coefficients[feature] = dot(dual, response) / norms[feature];
    }
    const slope = dot(scores, columns.column(feature));
    const isAliased = !(slope ** 2 > ALIAS_TOLERANCE * computeSumOfSquares(nodewise));
    column.set(scores.map((score) => (isAliased ? 0 : score / (slope * norms[feature]))));
    estimates[feature] = isAliased ? Number.NaN : dot(column, response);
  }
  const fit = {
    estimates,
    coefficients,
    intercept: means[featureCount] - dot(coefficients, means.subarray(0, featureCount)),
  };
  const root = transposeDense(rowWeights);
  if (!units) {
    const degreesOfFreedom = rowCount - rank;
    scaleInPlace(root.data, Math.sqrt(computeSumOfSquares(residuals) / degreesOfFreedom));
    return { ...fit, covarianceRoot: root.data, degreesOfFreedom };
  }
  const groups = [...Map.groupBy(units.keys(), (row) => units[row]).values()];
  const clusteredRoot = stackColumns(
    groups.map((rows) => {
      const errors = computeJackknifeResiduals(selected, duals, residuals, rows);
      const zeros: Float64Array = new Float64Array(featureCount);
      return rows.reduce((sum, row, index) => addScaledVector(sum, errors[index], root.column(row)), zeros);
    }),
  );
  return { ...fit, covarianceRoot: clusteredRoot.data, degreesOfFreedom: Math.min(groups.length - 1, rowCount - rank) };
}
