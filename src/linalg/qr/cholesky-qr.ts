// Reductions from cross-products. Their Cholesky factor is the R of the QR, with half the significant digits at worst.
import { computeCrossProducts } from "../cross-products.ts";
import { computeCholeskyFactor } from "../dense/cholesky.ts";
import { Matrix } from "../matrix.ts";
import { addOuterProduct, type CrossProducts } from "../merge-cross-products.ts";
import { type ColumnReader, computeSumOfSquares, scaleMatrix } from "../panels.ts";
import {
  checkFactorSize,
  checkNoOverflow,
  QR_PRECISION,
  type ReduceOptions,
  type Reduction,
  reduceColumns,
} from "./reduce.ts";
import { solveReduced } from "./solve.ts";

const PRECISION = 1e-7;
/** If the variance inflation factors sum to less than this, the normal equations retain ten significant digits. */
export const MAX_SAFE_VIF_SUM = 1e6;
/** Below this many multiply-adds, QR takes a few milliseconds anyway. */
const MIN_CHOLESKY_WORK = 5e7;

function factorCrossProducts({ rowCount, weight, means, products }: CrossProducts, isCentered: boolean): Reduction {
  const columnCount = means.length;
  const gramMatrix = Matrix.fromColumnMajor(isCentered ? products : products.slice(), columnCount, columnCount);
  if (!isCentered) addOuterProduct(gramMatrix.data, weight, means);
  const norms = means.map((_, column) => Math.sqrt(gramMatrix.get(column, column)));
  const scales = norms.map((norm) => (norm > 0 ? 1 / norm : 0));
  const factor = computeCholeskyFactor(scaleMatrix(gramMatrix, scales, scales), PRECISION ** 2);
  return {
    rowCount,
    weight,
    isCentered,
    means: isCentered ? means : new Float64Array(columnCount),
    norms,
    factor,
    precision: PRECISION,
  };
}

/** The reduction of the rows that `products` summarizes. */
export function reduceCrossProducts(products: CrossProducts, isCentered = true): Reduction {
  checkFactorSize(products.means.length, products.means.length);
  return checkNoOverflow(factorCrossProducts(products, isCentered));
}

function isConstant(values: Float64Array): boolean {
  for (let row = 1; row < values.length; row++) if (values[row] !== values[0]) return false;
  return true;
}

/** Operations on a matrix whose storage format makes them much faster than reading its columns. */
export interface StructuredOperations {
  computeCrossProducts(): CrossProducts;
  /** (X − `means`) × `coefficients`. */
  multiplyVector(coefficients: Float64Array, means: Float64Array): Float64Array;
}

/**
 * Cross-products cannot distinguish an exact dependency from one that holds to 7 digits, so this checks on the rows
 * that each of `aliasedColumns` is a combination of earlier pivot columns to the precision of QR. One pass suffices:
 * a sum of their residuals with irrational weights is small only if each residual is.
 */
function areDependenciesExact(
  reduction: Reduction,
  pivotColumns: readonly number[],
  aliasedColumns: readonly number[],
  operations: StructuredOperations,
  weights?: Float64Array,
): boolean {
  const { slopes } = solveReduced(reduction, pivotColumns, aliasedColumns);
  const coefficients = new Float64Array(reduction.norms.length);
  for (const [index, aliasedColumn] of aliasedColumns.entries()) {
    const multiplier = 1 + (((index + 1) * Math.SQRT2) % 1);
    coefficients[aliasedColumn] = multiplier / reduction.norms[aliasedColumn];
    for (const [row, column] of pivotColumns.entries())
      if (column < aliasedColumn)
        coefficients[column] -= (multiplier * slopes.get(row, index)) / reduction.norms[column];
  }
  const residuals = operations.multiplyVector(coefficients, reduction.means);
  let sumOfSquares = 0;
  for (let row = 0; row < residuals.length; row++) sumOfSquares += (weights ? weights[row] : 1) * residuals[row] ** 2;
  return Math.sqrt(sumOfSquares) <= QR_PRECISION;
}

/** {@link reduceColumns} for positive weights, using the faster Cholesky factorization if it is accurate enough. */
export function reduceByCholeskyOrQr(
  columns: readonly ColumnReader[],
  options: ReduceOptions,
  operations?: StructuredOperations,
): Reduction {
  const [rowCount, columnCount] = [columns[0].length, columns.length];
  checkFactorSize(rowCount, columnCount);
  if (rowCount <= 2 * columnCount || rowCount * columnCount * columnCount <= MIN_CHOLESKY_WORK)
    return reduceColumns(columns, options);
  const crossProducts = operations?.computeCrossProducts() ?? computeCrossProducts(columns, options)[0];
  const reduction = factorCrossProducts(crossProducts, options.isCentered ?? true);
  const { norms } = reduction;
  // A norm of 0 is a constant column or one whose squares underflow.
  const nonconstantColumns = [...columns.keys()].filter(
    (index) => norms[index] !== 0 || !isConstant(columns[index].subarray()),
  );
  const { pivotColumns, inverse } = solveReduced(reduction, nonconstantColumns, []);
  const aliasedColumns = [...new Set(nonconstantColumns).difference(new Set(pivotColumns))];
  const isAccurate =
    nonconstantColumns.every((index) => norms[index] > 1e-100 && norms[index] < 1e100) &&
    computeSumOfSquares(inverse.data) < MAX_SAFE_VIF_SUM &&
    (aliasedColumns.length === 0 ||
      // The last column may be a response, whose residual norm must be accurate however small it is.
      (operations !== undefined &&
        !aliasedColumns.includes(columnCount - 1) &&
        areDependenciesExact(reduction, pivotColumns, aliasedColumns, operations, options.weights)));
  return isAccurate ? reduction : reduceColumns(columns, options);
}
