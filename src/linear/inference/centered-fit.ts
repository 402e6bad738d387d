// The coordinates in which least squares and GLMs express their inference. It imports no kernel.
import { Matrix } from "../../linalg/matrix.ts";
import type { ColumnReader } from "../../linalg/panels.ts";
import {
  assertValidModel,
  createArrayReader,
  createEnumReader,
  createOptionalReader,
  readBoolean,
  readFloat64Array,
  readInteger,
} from "../../model/serialization.ts";

/** A fit's centered design is the intercept column, if any, then each `kept` column minus its mean. */
export interface CenteredFit {
  readonly hasIntercept: boolean;
  /** The design's columns that are not aliased. */
  readonly kept: readonly number[];
  /** Of all the design's columns. Zeros without an intercept. */
  readonly means: Float64Array;
  /** Upper triangular and column-major. It orthonormalizes the weighted, centered design. */
  readonly basis: Float64Array;
  /** The number of linear predictors, whose coordinates follow each other. Default 1. */
  readonly outputCount?: number;
}

/**
 * The kinds of robust standard errors, as in R's sandwich package. With `groups` they are clustered, and "HC3" is the
 * cluster jackknife.
 */
export type RobustKind = "HC0" | "HC1" | "HC2" | "HC3";

/** A sandwich estimate of the covariance. */
export interface RobustCovariance {
  readonly kind: RobustKind;
  /** Square and column-major. root × rootᵀ is the covariance of the centered design's coefficients. */
  readonly root: Float64Array;
  /** Set if the errors are clustered. */
  readonly groupCount?: number;
  /** A generic direction of the coefficients that rests on one row or group. A contrast along it has no variance estimate. */
  readonly undefinedDirection?: Float64Array;
}

/** The number of estimated coefficients, including intercepts. */
export function getRank({ kept, hasIntercept, outputCount = 1 }: Omit<CenteredFit, "means" | "basis">): number {
  return (kept.length + Number(hasIntercept)) * outputCount;
}

/** Wraps column-major `data` as a matrix with one row for each estimated coefficient. */
export function toCoordinateMatrix(fit: CenteredFit, data: Float64Array): Matrix {
  const rank = getRank(fit);
  return Matrix.fromColumnMajor(data, rank, rank && data.length / rank);
}

/** The centered design as columns minus shifts. The intercept is an empty column (read as zeros) with shift −1. */
export function getCenteredDesign(
  fit: CenteredFit,
  design: readonly ColumnReader[],
): { columns: ColumnReader[]; shifts: number[] } {
  const [columns, shifts] = [fit.kept.map((column) => design[column]), fit.kept.map((column) => fit.means[column])];
  return fit.hasIntercept
    ? { columns: [new Float64Array(0), ...columns], shifts: [-1, ...shifts] }
    : { columns, shifts };
}

/** Converts columns of coefficients to the uncentered parameterization, whose intercept is the value at 0. */
export function toUncenteredCoordinates(fit: CenteredFit, data: Float64Array): Matrix {
  const { kept: pivotColumns, means } = fit;
  const values = data.slice();
  for (let start = 0; fit.hasIntercept && start < values.length; start += pivotColumns.length + 1) {
    for (let index = 0; index < pivotColumns.length; index++)
      values[start] -= means[pivotColumns[index]] * values[start + 1 + index];
  }
  return toCoordinateMatrix(fit, values);
}

/** The norm of each row, safe from overflow. */
export function computeRowNorms({ data, rows: rowCount }: Matrix): Float64Array {
  const maxAbsValues = new Float64Array(rowCount).fill(Number.MIN_VALUE);
  const sumsOfSquares = new Float64Array(rowCount);
  for (let start = 0; start < data.length; start += rowCount) {
    for (let row = 0; row < rowCount; row++)
      maxAbsValues[row] = Math.max(maxAbsValues[row], Math.abs(data[start + row]));
  }
  for (let start = 0; start < data.length; start += rowCount) {
    for (let row = 0; row < rowCount; row++) sumsOfSquares[row] += (data[start + row] / maxAbsValues[row]) ** 2;
  }
  return sumsOfSquares.map((sumOfSquares, row) => maxAbsValues[row] * Math.sqrt(sumOfSquares));
}

/** The field readers of a saved {@link CenteredFit} with one output. */
export function createCenteredFitReaders() {
  return {
    hasIntercept: readBoolean,
    kept: createArrayReader(readInteger),
    means: readFloat64Array,
    basis: readFloat64Array,
  };
}

/** The field readers of a saved {@link RobustCovariance}. */
export function createRobustReaders() {
  return {
    kind: createEnumReader<RobustKind>("HC0", "HC1", "HC2", "HC3"),
    root: readFloat64Array,
    groupCount: createOptionalReader(readInteger),
    undefinedDirection: createOptionalReader(readFloat64Array),
  };
}

/** Throws unless a saved fit is consistent with a design of `columnCount` columns. */
export function assertValidCenteredFit(
  fit: CenteredFit & { readonly robust?: RobustCovariance },
  columnCount: number,
  path: string,
): void {
  const { kept: pivotColumns, means, basis, robust } = fit;
  const rank = getRank(fit);
  assertValidModel(
    pivotColumns.every((column, index) => column > (pivotColumns[index - 1] ?? -1) && column < columnCount),
    `${path}.kept must be increasing column indices below ${columnCount}`,
  );
  assertValidModel(
    means.length >= columnCount &&
      basis.length === rank ** 2 &&
      (robust?.root.length ?? basis.length) === basis.length &&
      (robust?.undefinedDirection?.length ?? rank) === rank,
    `${path} has array lengths inconsistent with its ${columnCount} columns`,
  );
  assertValidModel((robust?.groupCount ?? 1) >= 1, `${path}.robust.groupCount must be at least 1`);
}
