// What the Hessian of the partial likelihood determines: aliased columns, diverging coefficients and the covariance.
import { computeCholeskyFactor, solveCholesky } from "../../linalg/dense/cholesky.ts";
import { transposeDense } from "../../linalg/dense/products.ts";
import { Matrix } from "../../linalg/matrix.ts";
import { getColumns } from "../../linalg/panels.ts";
import { addScaledVector, type NewtonResult } from "../../optimize/newton.ts";
import { type Parameterization, toShiftedCoefficients } from "../glm/parameterization.ts";
import { INFORMATION_TOLERANCE } from "./partial-likelihood.ts";

/** For each parameter of `indices` that has no pivot in `factor`: a null vector of `hessian` whose last nonzero it is. */
export function findNullVectors(
  hessian: Matrix,
  factor: Matrix,
  indices: readonly number[],
): Map<number, Float64Array> {
  const nullVectors = new Map<number, Float64Array>();
  for (const index of indices.filter((index) => factor.get(index, index) === 0)) {
    const vector = solveCholesky(factor, hessian.column(index)).map((value) => -value);
    vector.fill(0, index)[index] = 1;
    nullVectors.set(index, vector);
  }
  return nullVectors;
}

/**
 * The map from loaded parameters to coefficients. Beyond the design's own aliases, it excludes the columns that do not
 * vary within any risk set, such as those that are constant within strata.
 */
export class CoefficientMap {
  /** The design columns that are estimated, and their loaded parameters. */
  readonly pivotColumns: readonly number[];
  readonly parameterIndices: readonly number[];
  /** The Cholesky factor of the Hessian at coefficients of 0. */
  readonly nullFactor: Matrix;
  readonly #parameterization: Parameterization;
  /** By descending column: each further alias, with the coefficients that leave the likelihood unchanged. */
  readonly #aliases: readonly { column: number; direction: Float64Array }[];

  constructor(parameterization: Parameterization, nullHessian: Matrix) {
    const { pivotColumns, basis } = parameterization;
    const indices = pivotColumns.map((column, index) => 1 + (basis ? index : column));
    this.nullFactor = computeCholeskyFactor(nullHessian, INFORMATION_TOLERANCE);
    const nullVectors = findNullVectors(nullHessian, this.nullFactor, indices);
    this.#parameterization = parameterization;
    this.pivotColumns = pivotColumns.filter((_, index) => !nullVectors.has(indices[index]));
    this.parameterIndices = indices.filter((index) => !nullVectors.has(index));
    // Without a basis, a parameter of 0 is already a coefficient of 0.
    this.#aliases = Array.from(basis ? nullVectors : [], ([index, vector]) => ({
      column: pivotColumns[index - 1],
      direction: toShiftedCoefficients(parameterization, vector).data,
    })).reverse();
  }

  /** The coefficients of `pivotColumns` for each column of `parameters`. */
  toCoefficients(parameters: Float64Array): Matrix {
    const columns = getColumns(toShiftedCoefficients(this.#parameterization, parameters));
    const coefficients = Matrix.zeros(this.pivotColumns.length, columns.length);
    for (let [index, values] of columns.entries()) {
      for (const { column, direction } of this.#aliases)
        values = addScaledVector(values, -values[column + 1] / direction[column + 1], direction);
      coefficients.column(index).set(this.pivotColumns.map((column) => values[column + 1]));
    }
    return coefficients;
  }

  /** The columns of R⁻¹ for the estimated parameters, where RᵀR is a Hessian. */
  invertFactor(factor: Matrix): Matrix {
    const transposed = transposeDense(factor);
    const columns = Matrix.zeros(factor.rows, this.parameterIndices.length);
    for (const [column, index] of this.parameterIndices.entries()) columns.column(column).set(transposed.column(index));
    const inverse = Matrix.fromColumnMajor(solveCholesky(factor, columns.data), columns.rows, columns.columns);
    for (const [column, index] of this.parameterIndices.entries()) inverse.column(column).fill(0, index + 1);
    return inverse;
  }
}

/** The minimum's factor. If it lost a pivot, a small multiple of the null Hessian gives that direction a huge variance. */
export function restorePivots(
  { factor }: NewtonResult,
  { parameterIndices }: CoefficientMap,
  computeHessian: () => Matrix,
  nullHessian: Matrix,
): Matrix {
  if (parameterIndices.every((index) => factor.get(index, index) > 0)) return factor;
  const mask = new Set(parameterIndices);
  const data = addScaledVector(computeHessian().data, INFORMATION_TOLERANCE, nullHessian.data);
  for (let index = 0; index < factor.rows; index++) if (!mask.has(index)) data[index * (factor.rows + 1)] = 0;
  return computeCholeskyFactor(Matrix.fromColumnMajor(data, factor.rows, factor.rows), 0);
}
