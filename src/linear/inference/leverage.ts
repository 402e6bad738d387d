// The diagonal of the hat matrix, with full precision in its distance from 1.
import { computeSumOfSquares, dot, getColumns, roundUp } from "../../linalg/panels.ts";
import { type CenteredFit, getCenteredDesign, toCoordinateMatrix } from "./centered-fit.ts";
import { kernel, QuadraticFormJob } from "./kernel.generated.ts";
import { type LoadedFit, type WeightedDesign, whitenRows } from "./loaded-fit.ts";

/** Each row's weighted leverage h. */
export interface Leverage {
  readonly values: Float64Array;
  /** 1 − h. Exactly 0 for a row that is fitted exactly whatever its y, as the only row of a level is. */
  readonly complements: Float64Array;
  /** If there are such rows: a generic combination of the directions of the coefficients that they alone determine. */
  readonly undefinedDirection?: Float64Array;
}

/** A smaller 1 − h has lost too many digits to cancellation, and is recomputed. */
const MIN_PRECISE_COMPLEMENT = 1e-5;
/** A smaller recomputed 1 − h is rounding error. */
const MIN_NONZERO_COMPLEMENT = 1e-15;

function computeLoadedLeverage({ loadedDesign, inverseGram }: LoadedFit, rowCount: number): Float64Array {
  const { workspace, struct, slotCount, paddedRowCount, rowsPerBlock } = loadedDesign;
  const scratchStride = roundUp(slotCount, 16);
  return workspace.withScope(() => {
    const results = workspace.allocateFloat64(paddedRowCount);
    const job = workspace.createStruct(QuadraticFormJob, {
      design: struct,
      matrix: workspace.allocateFloat64(inverseGram.data),
      results,
      rowSlots: workspace.allocateInt32(workspace.threadCount * scratchStride),
      rowValues: workspace.allocateFloat64(workspace.threadCount * scratchStride),
      scratchStride,
    });
    workspace.runParallel(workspace.loadKernel(kernel).computeQuadraticForms, job, paddedRowCount / rowsPerBlock);
    return new Float64Array(results.subarray(0, rowCount));
  });
}

function computeDenseLeverage(fit: CenteredFit, { design }: WeightedDesign, threads?: number): Float64Array {
  const leverage = new Float64Array(design.rowCount);
  whitenRows(
    fit,
    design,
    (start, rowCount, columns) => {
      for (const values of columns)
        for (let row = 0; row < rowCount; row++) leverage[start + row] += values[row] * values[row];
    },
    threads,
  );
  return leverage;
}

/**
 * Regresses a vector that is nonzero only in `rowIndices` on the weighted design. For one row, the residual sum of
 * squares is 1 − h, without cancellation. For several it is 0 only if that of each row is, as their values are generic.
 */
function regressIndicators(fit: CenteredFit, { design, weights }: WeightedDesign, rowIndices: readonly number[]) {
  const { columns, shifts } = getCenteredDesign(fit, design.createColumnReaders());
  const getRootWeight = (row: number): number => (weights ? Math.sqrt(weights[row]) : 1);
  const targets = rowIndices.map((_, index) => 1 + (Math.sqrt(1e6 * index * Math.PI) % 1));
  const products = Float64Array.from(columns, (column, coordinate) =>
    rowIndices.reduce((sum, row, index) => {
      const value = (column.subarray(row, row + 1)[0] ?? 0) - shifts[coordinate];
      return sum + targets[index] * getRootWeight(row) * value;
    }, 0),
  );
  const solution = new Float64Array(products.length);
  for (const basisVector of getColumns(toCoordinateMatrix(fit, fit.basis))) {
    const effect = dot(basisVector, products);
    for (let coordinate = 0; coordinate < solution.length; coordinate++)
      solution[coordinate] += effect * basisVector[coordinate];
  }
  const coefficients = new Float64Array(design.columnCount);
  for (const [index, column] of fit.kept.entries()) coefficients[column] = solution[index + Number(fit.hasIntercept)];
  const intercept = fit.hasIntercept ? solution[0] : 0;
  const residuals = design.multiplyVector(coefficients, fit.means);
  for (let row = 0; row < residuals.length; row++) residuals[row] = (residuals[row] + intercept) * getRootWeight(row);
  for (const [index, row] of rowIndices.entries()) residuals[row] -= targets[index];
  return { solution, rss: computeSumOfSquares(residuals) };
}

/** The leverage of `rows`. With `loadedFit` a row costs the square of its nonzero count, and otherwise of the rank. */
export function computeLeverage(
  fit: CenteredFit,
  rows: WeightedDesign,
  { loadedFit, threads }: { loadedFit?: LoadedFit; threads?: number },
): Leverage {
  const { design, weights } = rows;
  const values = loadedFit
    ? computeLoadedLeverage(loadedFit, design.rowCount)
    : computeDenseLeverage(fit, rows, threads);
  const complements = new Float64Array(values.length);
  const impreciseRows: number[] = [];
  for (let row = 0; row < values.length; row++) {
    if (weights) values[row] *= weights[row];
    complements[row] = 1 - values[row];
    if (complements[row] < MIN_PRECISE_COMPLEMENT) impreciseRows.push(row);
  }
  let undefinedDirection: Float64Array | undefined;
  /** By bisection, so that any number of rows of leverage 1 take one pass. */
  function recomputeComplements(rowIndices: readonly number[]): void {
    const { solution, rss } = regressIndicators(fit, rows, rowIndices);
    const isExact = rss < MIN_NONZERO_COMPLEMENT * rowIndices.length;
    if (!isExact && rowIndices.length > 1) {
      recomputeComplements(rowIndices.slice(0, rowIndices.length >> 1));
      recomputeComplements(rowIndices.slice(rowIndices.length >> 1));
      return;
    }
    for (const row of rowIndices) [complements[row], values[row]] = isExact ? [0, 1] : [rss, 1 - rss];
    if (isExact)
      undefinedDirection = solution.map((value, index) => value + Math.SQRT1_2 * (undefinedDirection?.[index] ?? 0));
  }
  if (impreciseRows.length > 0) recomputeComplements(impreciseRows);
  return { values, complements, undefinedDirection };
}
