// The parameterization in which the likelihood is maximized: without aliased columns, and well conditioned.
import { ShrinkfitError } from "../../core/errors.ts";
import { assertDenseSize, DesignMatrix } from "../../design/design-matrix.ts";
import { LoadedDesign } from "../../design/loaded-design.ts";
import { multiplyDense, multiplyInPanels } from "../../linalg/dense/products.ts";
import { Matrix } from "../../linalg/matrix.ts";
import { addOuterProduct, type CrossProducts } from "../../linalg/merge-cross-products.ts";
import { computeSumOfSquares, getColumns, scaleInPlace, scaleMatrix } from "../../linalg/panels.ts";
import { MAX_SAFE_VIF_SUM, reduceCrossProducts } from "../../linalg/qr/cholesky-qr.ts";
import { type Reduction, reduceColumns } from "../../linalg/qr/reduce.ts";
import { solveReduced } from "../../linalg/qr/solve.ts";
import type { TrainingData } from "../../model/training-data.ts";
import type { Workspace } from "../../runtime/workspace.ts";
import { assertNoMissingValues } from "../../table/missing-values.ts";

/** The design in kernel memory, and the mapping from its columns to those of the original design. */
export interface Parameterization {
  readonly design: DesignMatrix;
  /** Of the design's columns. Like `gramMatrix`, it may be estimated from a row sample. */
  readonly reduction: Reduction;
  /** The design's columns that are not aliased. */
  readonly pivotColumns: readonly number[];
  readonly loadedDesign: LoadedDesign;
  /** The columns of `loadedDesign` that have a coefficient: one for any intercept and for each of `pivotColumns`. */
  readonly activeColumns: readonly number[];
  /** The weighted Gram matrix of `loadedDesign`, with zeros for aliased columns. */
  readonly gramMatrix: Matrix;
  /** `loadedDesign` is [1, design − shifts], multiplied by this matrix if it is present. */
  readonly basis?: Matrix;
  readonly shifts: Float64Array;
}

interface ParameterizationProblem {
  readonly data: TrainingData;
  readonly hasIntercept: boolean;
}

/** The cost of one sparse multiply-add, in dense multiply-adds. */
const SPARSE_PRODUCT_COST = 8;
/** Indicators with a rare reference level have large VIFs, which is harmless: their cross-products are nearly exact. */
const MAX_SAFE_SPARSE_VIF_SUM = 1e10;
const SAMPLED_ROWS_PER_COLUMN = 80;
/** With fewer columns, the full Gram matrix costs less than the extra steps that an approximate Hessian needs. */
const MIN_COLUMNS_FOR_SAMPLING = 64;

/** Whether the zeros of `design` make its Gram matrix much cheaper than a dense QR. */
function isMostlyZero({ entryCount, rowCount, columnCount }: DesignMatrix): boolean {
  return SPARSE_PRODUCT_COST * (entryCount / rowCount + 1) ** 2 <= columnCount ** 2;
}

function centerGramMatrix({ data, rows: columnCount }: Matrix, shifts: Float64Array, rowCount: number): CrossProducts {
  const weight = data[0];
  const shiftedMeans = data.subarray(1, columnCount).map((sum) => sum / weight);
  const products = new Float64Array(shifts.length ** 2);
  for (let column = 1; column < columnCount; column++) {
    products.set(data.subarray(column * columnCount + 1, (column + 1) * columnCount), (column - 1) * shifts.length);
  }
  addOuterProduct(products, -weight, shiftedMeans);
  return { rowCount, weight, means: shifts.map((shift, column) => shift + shiftedMeans[column]), products };
}

/** Throws the error that explains a non-finite sum: a missing value, or overflow. */
export function throwNonFiniteSumError({ features, sourceRowIndices }: TrainingData): never {
  assertNoMissingValues(features, sourceRowIndices);
  throw new ShrinkfitError(
    "NUMERICAL_FAILURE",
    "A sum of squares of x overflows (exceeds 1e308). Rescale the largest columns.",
  );
}

function findRank(reduction: Reduction) {
  const { pivotColumns, inverse } = solveReduced(reduction, [...reduction.norms.keys()], []);
  return { reduction, pivotColumns, inverse, vifSum: computeSumOfSquares(inverse.data) };
}

/** The pivot columns times the inverse of their triangular factor, which makes them orthonormal. */
function whitenDesign(
  design: DesignMatrix,
  shifts: Float64Array,
  { reduction, pivotColumns, inverse }: ReturnType<typeof findRank>,
  threads: number,
) {
  assertDenseSize(design);
  const { rowCount } = design;
  const readers = design.createColumnReaders();
  const whiteningMatrix = scaleMatrix(
    inverse,
    pivotColumns.map((column) => 1 / reduction.norms[column]),
  );
  const whitenedDesign = Matrix.zeros(rowCount, pivotColumns.length);
  multiplyInPanels(
    {
      columns: pivotColumns.map((column) => readers[column]),
      rowCount,
      shifts: pivotColumns.map((column) => shifts[column]),
    },
    whiteningMatrix,
    (start, panelRowCount, columns) => {
      for (const [index, values] of columns.entries())
        whitenedDesign.column(index).set(values.subarray(0, panelRowCount), start);
    },
    threads,
  );
  const basis = Matrix.zeros(design.columnCount + 1, pivotColumns.length + 1);
  basis.data[0] = 1;
  for (let whitenedColumn = 0; whitenedColumn < pivotColumns.length; whitenedColumn++) {
    for (const [row, column] of pivotColumns.entries())
      basis.column(whitenedColumn + 1)[column + 1] = whiteningMatrix.get(row, whitenedColumn);
  }
  return { blocks: getColumns(whitenedDesign).map((values) => ({ kind: "dense", values }) as const), basis };
}

/** Columns that are well conditioned on a row sample are so on all rows; an approximate initial Hessian then suffices. */
function estimateGramFromSample(loadedDesign: LoadedDesign, trainingData: TrainingData) {
  const shifts = loadedDesign.centers;
  const blockInterval = Math.floor(trainingData.rowCount / (SAMPLED_ROWS_PER_COLUMN * loadedDesign.columnCount));
  if (blockInterval < 2 || loadedDesign.columnCount < MIN_COLUMNS_FOR_SAMPLING) return undefined;
  const gramMatrix = loadedDesign.computeGram(loadedDesign.weights, Math.min(blockInterval, 8));
  const weight = trainingData.weights?.reduce((sum, rowWeight) => sum + rowWeight, 0) ?? trainingData.rowCount;
  scaleInPlace(gramMatrix.data, weight / gramMatrix.data[0]);
  if (!gramMatrix.data.every(Number.isFinite)) return undefined;
  const { reduction, pivotColumns, vifSum } = findRank(
    reduceCrossProducts(centerGramMatrix(gramMatrix, shifts, trainingData.rowCount)),
  );
  return pivotColumns.length === shifts.length && vifSum < MAX_SAFE_VIF_SUM / 10
    ? { reduction, pivotColumns, gramMatrix }
    : undefined;
}

function isIllConditioned({ reduction, pivotColumns, vifSum }: ReturnType<typeof findRank>): boolean {
  return vifSum > MAX_SAFE_VIF_SUM || pivotColumns.some((column) => reduction.norms[column] < 1e-100);
}

/** The fields that exclude the aliased columns, and the column of ones in a model without an intercept. */
function selectColumns(gramMatrix: Matrix, pivotColumns: readonly number[], hasIntercept: boolean) {
  const activeColumns = [...(hasIntercept ? [0] : []), ...pivotColumns.map((column) => column + 1)];
  const isActive = new Float64Array(gramMatrix.rows);
  for (const column of activeColumns) isActive[column] = 1;
  return { activeColumns, gramMatrix: scaleMatrix(gramMatrix, isActive, isActive) };
}

/**
 * Whitens only the dense columns, among themselves, so that text columns stay one code a row. Each is replaced by a
 * combination of itself and earlier ones. Undefined if they are not the cause of the ill-conditioning.
 */
function whitenDenseColumns(
  workspace: Workspace,
  problem: ParameterizationProblem,
  { design, reduction, shifts }: Pick<Parameterization, "design" | "reduction" | "shifts">,
): Parameterization | undefined {
  const { threadCount: threads } = workspace;
  const blockIndices = [...design.blocks.keys()].filter((index) => design.blocks[index].kind === "dense");
  if (blockIndices.length === 0 || design.isDense) return undefined;
  const columns = blockIndices.map((index) => design.firstColumns[index]);
  const denseDesign = new DesignMatrix(
    design.rowCount,
    blockIndices.map((index) => design.blocks[index]),
  );
  const options = { weights: problem.data.weights, isCentered: problem.hasIntercept, threads };
  const rankAnalysis = findRank(reduceColumns(denseDesign.createColumnReaders(), options));
  if (!isIllConditioned(rankAnalysis)) return undefined;
  const whitened = whitenDesign(
    denseDesign,
    Float64Array.from(columns, (column) => shifts[column]),
    rankAnalysis,
    threads,
  );
  const blocks = [...design.blocks];
  const transform = Matrix.zeros(design.columnCount + 1, design.columnCount + 1);
  for (let column = 0; column < transform.rows; column++) transform.column(column)[column] = 1;
  const norms = reduction.norms.slice();
  for (const [denseColumn, column] of columns.entries()) {
    const index = rankAnalysis.pivotColumns.indexOf(denseColumn);
    blocks[blockIndices[denseColumn]] = whitened.blocks[index] ?? {
      kind: "dense",
      values: new Float64Array(design.rowCount),
    };
    norms[column] = rankAnalysis.reduction.norms[denseColumn];
    for (let row = 0; index >= 0 && row <= denseColumn; row++)
      transform.column(column + 1)[columns[row] + 1] = whitened.basis.get(row + 1, index + 1);
  }
  const inner = chooseParameterization(workspace, problem, new DesignMatrix(design.rowCount, blocks));
  // A dense column that is aliased with a text column would keep a coefficient through the later combinations.
  if (!rankAnalysis.pivotColumns.every((index) => inner.pivotColumns.includes(columns[index]))) return undefined;
  for (const [column, shift] of shifts.entries())
    transform.column(column + 1)[0] = (columns.includes(column) ? 0 : shift) - inner.shifts[column];
  const basis = inner.basis ? multiplyDense(transform, inner.basis) : transform;
  return { ...inner, design, reduction: { ...reduction, norms }, basis, shifts };
}

/** Loads the design and finds its rank: from its Gram matrix if that is precise enough, and otherwise by QR. */
export function chooseParameterization(
  workspace: Workspace,
  problem: ParameterizationProblem,
  design: DesignMatrix,
): Parameterization {
  const { threadCount: threads } = workspace;
  const { data, hasIntercept } = problem;
  const { weights, rowCount } = data;
  const loadedDesign = new LoadedDesign(workspace, design, weights, hasIntercept);
  const shifts = loadedDesign.centers;
  const isSparse = isMostlyZero(design);
  const sampleEstimate = isSparse || !hasIntercept ? undefined : estimateGramFromSample(loadedDesign, data);
  if (sampleEstimate)
    return { design, ...sampleEstimate, activeColumns: [...loadedDesign.slots.keys()], loadedDesign, shifts };
  const gramMatrix = loadedDesign.computeGram(loadedDesign.weights);
  if (!gramMatrix.data.every(Number.isFinite)) throwNonFiniteSumError(data);
  let rankAnalysis = findRank(reduceCrossProducts(centerGramMatrix(gramMatrix, shifts, rowCount), hasIntercept));
  // Cross-products cannot tell an aliased dense column from one that is collinear to 7 digits.
  const hasAliasedDenseColumn = design.blocks.some(
    ({ kind }, index) => kind === "dense" && !rankAnalysis.pivotColumns.includes(design.firstColumns[index]),
  );
  const isPrecise = isSparse
    ? rankAnalysis.vifSum < MAX_SAFE_SPARSE_VIF_SUM
    : rankAnalysis.vifSum < MAX_SAFE_VIF_SUM && rankAnalysis.pivotColumns.length === shifts.length;
  if (!isPrecise || hasAliasedDenseColumn) {
    const partlyWhitened = whitenDenseColumns(workspace, problem, {
      design,
      reduction: rankAnalysis.reduction,
      shifts,
    });
    if (partlyWhitened) return partlyWhitened;
  }
  if (!isPrecise) {
    rankAnalysis = findRank(
      reduceColumns(design.createColumnReaders(), { weights, isCentered: hasIntercept, threads }),
    );
    if (isIllConditioned(rankAnalysis)) {
      const { blocks, basis } = whitenDesign(design, shifts, rankAnalysis, threads);
      const whitenedDesign = new LoadedDesign(workspace, new DesignMatrix(rowCount, blocks), weights, hasIntercept);
      // Loading centers the whitened columns, which adds a multiple of the intercept to each.
      for (const [column, center] of whitenedDesign.centers.entries()) basis.column(column + 1)[0] = -center;
      const columns = selectColumns(
        whitenedDesign.computeGram(whitenedDesign.weights),
        [...blocks.keys()],
        hasIntercept,
      );
      return { design, ...rankAnalysis, ...columns, loadedDesign: whitenedDesign, basis, shifts };
    }
  }
  const columns = selectColumns(gramMatrix, rankAnalysis.pivotColumns, hasIntercept);
  return { design, ...rankAnalysis, ...columns, loadedDesign, shifts };
}

/** Converts `parameters` of the loaded columns to coefficients of [1, design − shifts], one column per output. */
export function toShiftedCoefficients(
  { loadedDesign: { columnCount }, basis }: Parameterization,
  parameters: Float64Array,
): Matrix {
  const matrix = Matrix.fromColumnMajor(parameters, columnCount, parameters.length / columnCount);
  return basis ? multiplyDense(basis, matrix) : matrix;
}
