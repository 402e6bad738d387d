// The active set of a least-angle fit, with the Cholesky factor of its Gram matrix.
import { ColumnJob, type Functions, kernel } from "../../linalg/dense/kernel.generated.ts";
import type { Matrix } from "../../linalg/matrix.ts";
import { computeSumOfSquares, getColumns, scaleInPlace } from "../../linalg/panels.ts";
import type { SharedFloat64Array, SharedInt32Array, Struct } from "../../runtime/kernel-types.ts";
import type { Workspace } from "../../runtime/workspace.ts";

/** A column is collinear if at most this fraction of its squared norm lies outside the span of the active columns. */
const COLLINEARITY_TOLERANCE = 1e-12;
/** A task with fewer matrix entries takes less time than waking a worker. */
const ENTRIES_PER_TASK = 2 ** 17;

/** The active columns, in order of entry. Valid for the lifetime of its workspace. */
export class ActiveSet {
  readonly columns: number[] = [];
  /** The sign of each active column's correlation with the residuals. */
  readonly #signs: number[] = [];
  readonly #workspace: Workspace;
  readonly #kernel: Functions;
  readonly #job: Struct<ColumnJob>;
  readonly #rowCount: number;
  readonly #maxSize: number;
  readonly #matrix: SharedFloat64Array;
  readonly #selectedColumns: SharedInt32Array;
  readonly #vector: SharedFloat64Array;
  readonly #columnValues: SharedFloat64Array;
  /** Upper triangular and column-major, with capacity for `maxSize` linearly independent columns. */
  readonly #factor: SharedFloat64Array;

  /** The columns are those of `matrix`, each times its scale. */
  constructor(workspace: Workspace, matrix: Matrix, scales: Float64Array, maxSize: number) {
    const { rows: rowCount, columns: columnCount } = matrix;
    this.#workspace = workspace;
    this.#kernel = workspace.loadKernel(kernel);
    this.#rowCount = rowCount;
    this.#maxSize = maxSize;
    this.#matrix = workspace.allocateFloat64(matrix.data);
    for (const [column, scale] of scales.entries()) if (scale !== 1) scaleInPlace(this.#getColumn(column), scale);
    this.#selectedColumns = workspace.allocateInt32(columnCount);
    this.#vector = workspace.allocateFloat64(rowCount);
    this.#columnValues = workspace.allocateFloat64(columnCount);
    this.#factor = workspace.allocateFloat64(maxSize * maxSize);
    this.#job = workspace.createStruct(ColumnJob, {
      matrix: this.#matrix,
      rowCount,
      columnLengths: workspace.allocateInt32(getColumns(matrix).map((values) => values.findLastIndex(Boolean) + 1)),
      columnIndices: this.#selectedColumns,
      columnsPerTask: Math.ceil(ENTRIES_PER_TASK / rowCount),
      vector: this.#vector,
      columnScalars: this.#columnValues,
    });
  }

  #getColumn(column: number): Float64Array {
    return this.#matrix.subarray(column * this.#rowCount, (column + 1) * this.#rowCount);
  }

  /** The inner products of `columns` with `#vector`, as a view that the next call overwrites. */
  #computeDotProducts(columns: ArrayLike<number>): SharedFloat64Array {
    const count = columns.length;
    this.#selectedColumns.set(columns);
    this.#job.set({ columnCount: count });
    this.#workspace.runParallel(
      this.#kernel.dotColumnsTask,
      this.#job,
      Math.ceil(count / this.#job.get("columnsPerTask")),
    );
    return this.#columnValues.subarray(0, count);
  }

  /** The inner products of `columns` with `column`, as a view that the next call overwrites. */
  computeColumnProducts(column: number, columns: ArrayLike<number>): SharedFloat64Array {
    this.#vector.set(this.#getColumn(column));
    return this.#computeDotProducts(columns);
  }

  /** The sign of the active column at `activeIndex`. */
  getSign(activeIndex: number): number {
    return this.#signs[activeIndex];
  }

  /** Whether no further column can be independent. */
  get isFull(): boolean {
    return this.columns.length === this.#maxSize;
  }

  /** Adds `column` unless it is a linear combination of the active columns. Returns whether it was added. */
  addColumn(column: number, sign: number): boolean {
    const size = this.columns.length;
    const factorColumn = this.computeColumnProducts(column, this.columns);
    this.#kernel.solveUpperTransposed(this.#factor, this.#maxSize, size, factorColumn);
    const squaredNorm = computeSumOfSquares(this.#getColumn(column));
    const residualSquaredNorm = squaredNorm - computeSumOfSquares(factorColumn);
    if (residualSquaredNorm <= COLLINEARITY_TOLERANCE * squaredNorm) return false;
    this.#factor.set(factorColumn, size * this.#maxSize);
    this.#factor[size * this.#maxSize + size] = Math.sqrt(residualSquaredNorm);
    this.columns.push(column);
    this.#signs.push(sign);
    return true;
  }

  /** Removes the column at `activeIndex`. Later columns shift left, and Givens rotations zero the subdiagonal. */
  removeColumn(activeIndex: number): void {
    this.columns.splice(activeIndex, 1);
    this.#signs.splice(activeIndex, 1);
    const [factor, maxSize, size] = [this.#factor, this.#maxSize, this.columns.length];
    const [cosines, sines] = [new Float64Array(size), new Float64Array(size)];
    for (let column = activeIndex; column < size; column++) {
      const start = column * maxSize;
      factor.copyWithin(start, start + maxSize, start + maxSize + column + 1);
      for (let row = activeIndex; row < column; row++) {
        const upperValue = factor[start + row];
        const lowerValue = factor[start + row + 1];
        factor[start + row] = cosines[row] * upperValue + sines[row] * lowerValue;
        factor[start + row + 1] = cosines[row] * lowerValue - sines[row] * upperValue;
      }
      const subdiagonal = factor[start + maxSize + column + 1];
      const norm = Math.hypot(factor[start + column], subdiagonal);
      cosines[column] = factor[start + column] / norm;
      sines[column] = subdiagonal / norm;
      factor[start + column] = norm;
    }
  }

  /**
   * The equiangular direction, per unit decrease of the active correlations: the active coefficients increase by
   * `coefficientRates`, and the correlations of `inactiveColumns` decrease by the values written to `correlationRates`.
   * `squaredNorm` is that of the change in the fitted values.
   */
  computeDirection(
    inactiveColumns: ArrayLike<number>,
    correlationRates: Float64Array,
  ): { coefficientRates: Float64Array; squaredNorm: number } {
    const size = this.columns.length;
    const solution = this.#columnValues.subarray(0, size);
    solution.set(this.#signs);
    this.#kernel.solveUpperTransposed(this.#factor, this.#maxSize, size, solution);
    const squaredNorm = computeSumOfSquares(solution);
    this.#kernel.solveUpper(this.#factor, this.#maxSize, size, solution);
    const coefficientRates = new Float64Array(solution);
    this.#selectedColumns.set(this.columns);
    this.#job.set({ columnCount: size });
    this.#kernel.combineColumns(this.#job);
    correlationRates.set(this.#computeDotProducts(inactiveColumns));
    return { coefficientRates, squaredNorm };
  }
}
