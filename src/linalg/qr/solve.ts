import { openWorkspace } from "../../runtime/workspace.ts";
import { Matrix } from "../matrix.ts";
import { copyLeadingBlock } from "../panels.ts";
import { kernel } from "./kernel.generated.ts";
import type { Reduction } from "./reduce.ts";

/** Least-squares fits of some columns of a reduction on others, all on the scale of its factor. */
export interface LeastSquaresSolution {
  /** The predictors that are linearly independent of earlier ones, as column indices. Their count is the rank. */
  readonly pivotColumns: readonly number[];
  /** Rank × predictors: the R of the QR factorization. */
  readonly upperFactor: Matrix;
  /** The inverse of the pivot columns of `upperFactor`. Upper triangular. */
  readonly inverse: Matrix;
  /** Rank × targets: Qᵀy for each target y. */
  readonly effects: Matrix;
  /** Rank × targets. */
  readonly slopes: Matrix;
  /** The norm of each target's residuals. */
  readonly residualNorms: Float64Array;
}

/** The error bound of a factor column: the factorization's precision plus the rounding error of the input values. */
export function estimateColumnError({ means, norms, weight, precision }: Reduction, column: number): number {
  if (norms[column] === 0) return precision;
  return precision + (Number.EPSILON * Math.abs(means[column]) * Math.sqrt(weight)) / norms[column];
}

/**
 * Regresses each target on the predictors. A predictor is dropped if its residual norm on the earlier ones is within the
 * error bound propagated from it and from them, so that the rank is invariant to column scales and offsets.
 */
export function solveReduced(
  reduction: Reduction,
  predictors: readonly number[],
  targets: readonly number[],
): LeastSquaresSolution {
  const { factor } = reduction;
  const rowCount = factor.rows;
  const columnOrder = [...predictors, ...targets];
  const maxRank = Math.min(rowCount, predictors.length, reduction.rowCount - Number(reduction.isCentered));
  using workspace = openWorkspace();
  const { computeNorm, applyHouseholderReflection, solveUpper } = workspace.loadKernel(kernel);
  const matrix = workspace.allocateFloat64(rowCount * columnOrder.length);
  for (const [orderIndex, column] of columnOrder.entries()) matrix.set(factor.column(column), orderIndex * rowCount);
  // The pivot columns, stored contiguously.
  const pivotFactor = workspace.allocateFloat64(maxRank * maxRank);
  const pivotCoefficients = workspace.allocateFloat64(rowCount);
  const inverse = Matrix.zeros(maxRank, maxRank);
  const pivotColumns: number[] = [];
  const columnErrors: number[] = [];

  /** Writes the column's coefficients on the pivot columns to `pivotCoefficients`, and returns its residual norm. */
  function regressOnPivotColumns(orderIndex: number): number {
    const start = orderIndex * rowCount;
    pivotCoefficients.set(matrix.subarray(start, start + pivotColumns.length));
    solveUpper(pivotFactor, maxRank, pivotColumns.length, pivotCoefficients);
    return computeNorm(matrix.subarray(start + pivotColumns.length), rowCount - pivotColumns.length);
  }

  for (let orderIndex = 0; orderIndex < predictors.length && pivotColumns.length < maxRank; orderIndex++) {
    const [rank, start] = [pivotColumns.length, orderIndex * rowCount];
    const residualNorm = regressOnPivotColumns(orderIndex);
    const columnError = estimateColumnError(reduction, columnOrder[orderIndex]);
    if (
      residualNorm <=
      columnErrors.reduce((sum, pivotError, row) => sum + pivotError * Math.abs(pivotCoefficients[row]), columnError)
    )
      continue;
    applyHouseholderReflection(
      matrix.subarray(start + rank),
      rowCount - rank,
      rowCount,
      columnOrder.length - orderIndex - 1,
    );
    pivotFactor.set(matrix.subarray(start, start + rank + 1), rank * maxRank);
    matrix.fill(0, start + rank + 1, start + rowCount);
    pivotCoefficients[rank] = -1;
    for (let row = 0; row <= rank; row++)
      inverse.data[row + rank * maxRank] = -pivotCoefficients[row] / matrix[start + rank];
    pivotColumns.push(columnOrder[orderIndex]);
    columnErrors.push(columnError);
  }

  const rank = pivotColumns.length;
  const [effects, slopes] = [Matrix.zeros(rank, targets.length), Matrix.zeros(rank, targets.length)];
  const residualNorms = Float64Array.from(targets, (_, index) => {
    const orderIndex = predictors.length + index;
    const residualNorm = regressOnPivotColumns(orderIndex);
    effects.column(index).set(matrix.subarray(orderIndex * rowCount, orderIndex * rowCount + rank));
    slopes.column(index).set(pivotCoefficients.subarray(0, rank));
    return residualNorm;
  });
  const upperFactor = copyLeadingBlock({ data: matrix, rows: rowCount }, rank, predictors.length);
  return {
    pivotColumns,
    upperFactor,
    inverse: copyLeadingBlock(inverse, rank, rank),
    effects,
    slopes,
    residualNorms,
  };
}

/** Coefficients in original units. */
export interface LinearCoefficients {
  /** One for each column except the last; 0 for dropped columns. */
  readonly coefficients: Float64Array;
  readonly intercept: number;
}

/** Converts `slopes` of a reduction's last column on `columns` to original units. */
export function toLinearCoefficients(
  { means, norms }: Pick<Reduction, "means" | "norms">,
  columns: readonly number[],
  slopes: Float64Array,
): LinearCoefficients {
  const targetColumn = means.length - 1;
  const coefficients = new Float64Array(targetColumn);
  let intercept = means[targetColumn];
  for (let orderIndex = 0; orderIndex < columns.length; orderIndex++) {
    const column = columns[orderIndex];
    if (norms[column] > 0) coefficients[column] = (slopes[orderIndex] * norms[targetColumn]) / norms[column];
    intercept -= coefficients[column] * means[column];
  }
  return { coefficients, intercept };
}

/** Regresses the last column of a reduction on the `predictors`, by default all the others. */
export function regressLastColumn(
  reduction: Reduction,
  predictors: readonly number[] = [...reduction.means.keys()].slice(0, -1),
): LeastSquaresSolution & LinearCoefficients {
  const solution = solveReduced(reduction, predictors, [reduction.means.length - 1]);
  return { ...solution, ...toLinearCoefficients(reduction, solution.pivotColumns, solution.slopes.data) };
}
