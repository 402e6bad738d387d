// pca and dropCorrelated: the steps fitted on the covariance matrix of numeric columns.

import { formatValue, ShrinkfitError } from "../core/errors.ts";
import {
  assertOptionsUnset,
  booleanRule,
  checkOptions,
  createIntegerRule,
  createNumberRule,
  withForeignNames,
} from "../core/options.ts";
import { toDenseColumns } from "../design/column-storage.ts";
import { createDesignMatrix } from "../design/design-matrix.ts";
import { computeCrossProducts } from "../linalg/cross-products.ts";
import { decomposeSymmetric } from "../linalg/dense/eigen.ts";
import { multiplyInPanels, type RowConsumer } from "../linalg/dense/products.ts";
import { Matrix } from "../linalg/matrix.ts";
import { computePrincipalAxes, type PrincipalAxes } from "../linalg/principal-axes.ts";
import { type Compressed, SparseMatrix } from "../linalg/sparse-matrix.ts";
import type { Column } from "../table/column.ts";
import type { Features } from "../table/input.ts";
import {
  assertFiniteInputs,
  type Components,
  createPcaTransform,
  type DroppedColumn,
  type Dropping,
  dropCorrelatedSpec,
  type Projector,
  pcaSpec,
  selectNumericColumns,
} from "./projection.ts";
import { type BuiltInStep, createColumnsRule, defineStep, type FitContext, type StepOptions } from "./step.ts";
import { computeSampleMoments, createSampleReader } from "./weighted-sample.ts";

/** Options of {@link pca}. Without `components` and `variance`, it keeps every component with nonzero variance. */
export interface PcaOptions extends StepOptions {
  /** The number of components to keep. */
  readonly components?: number;
  /** Keep the fewest components that explain this fraction of the variance. */
  readonly variance?: number;
  /** Whether to scale each column to standard deviation 1 first. Default false. */
  readonly standardize?: boolean;
}

/** Options of {@link dropCorrelated}. */
export interface DropCorrelatedOptions extends StepOptions {
  /** The maximum absolute Pearson correlation between two retained columns. Default 0.8. */
  readonly threshold?: number;
}

interface ColumnMoments {
  readonly means: Float64Array;
  readonly deviations: Float64Array;
}

/** The covariance matrix of this many columns takes 512 MiB. */
const MAX_COLUMN_COUNT = 8192;

/** Sparse columns are transposed to rows in cache-sized blocks. */
const BLOCK_ELEMENT_COUNT = 2 ** 17;

/** An eigenvalue below this fraction of the largest is rounding error. */
const EIGENVALUE_TOLERANCE = 1e-12;

function isNumeric({ type }: Column): boolean {
  return type === "number" || type === "boolean";
}

function computeColumnMoments(context: FitContext): ColumnMoments {
  const readSample = createSampleReader(context);
  const moments = context.columnIndices.map((_, selectionIndex) => computeSampleMoments(readSample(selectionIndex)));
  return {
    means: Float64Array.from(moments, ({ mean }) => mean),
    deviations: Float64Array.from(moments, ({ deviation }) => deviation),
  };
}

function computeTotalWeight({ weights, rowCount }: FitContext): number {
  return weights?.reduce((sum, weight) => sum + weight, 0) ?? rowCount;
}

/** Adds one sparse row's weighted products to the upper triangle. */
function addRowProducts(
  sums: Float64Array,
  columnCount: number,
  { indices, values }: Omit<Compressed, "starts">,
  start: number,
  end: number,
  weight: number,
): void {
  for (let firstEntry = start; firstEntry < end; firstEntry++) {
    const rowOffset = indices[firstEntry] * columnCount;
    const factor = weight * values[firstEntry];
    for (let secondEntry = firstEntry; secondEntry < end; secondEntry++)
      sums[rowOffset + indices[secondEntry]] += factor * values[secondEntry];
  }
}

/** The upper triangle of the weighted cross-products of the stored entries, after subtracting `shifts`. */
function computeSparseCrossProducts(matrix: SparseMatrix, shifts: Float64Array, weights?: Float64Array): Float64Array {
  const { rows: rowCount, columns: columnCount, columnStarts, rowIndices, values } = matrix;
  const maxBlockRowCount = Math.min(rowCount, Math.ceil(BLOCK_ELEMENT_COUNT / columnCount));
  // Each row of a block has capacity for `columnCount` entries, and is filled up to its index in `rowEnds`.
  const block = {
    indices: new Int32Array(maxBlockRowCount * columnCount),
    values: new Float64Array(maxBlockRowCount * columnCount),
  };
  const rowEnds = new Int32Array(maxBlockRowCount);
  const nextEntries = columnStarts.slice();
  const sums = new Float64Array(columnCount * columnCount);
  for (let start = 0; start < rowCount; start += maxBlockRowCount) {
    const blockRowCount = Math.min(maxBlockRowCount, rowCount - start);
    for (let row = 0; row < blockRowCount; row++) rowEnds[row] = row * columnCount;
    for (let column = 0; column < columnCount; column++) {
      let entry = nextEntries[column];
      for (; entry < columnStarts[column + 1] && rowIndices[entry] < start + blockRowCount; entry++) {
        const entryIndex = rowEnds[rowIndices[entry] - start]++;
        block.indices[entryIndex] = column;
        block.values[entryIndex] = values[entry] - shifts[column];
      }
      nextEntries[column] = entry;
    }
    for (let row = 0; row < blockRowCount; row++)
      addRowProducts(sums, columnCount, block, row * columnCount, rowEnds[row], weights ? weights[start + row] : 1);
  }
  return sums;
}

/** Only fully stored columns are centered first: no other has a mean large enough for catastrophic cancellation. */
function computeSparseCovariances(
  matrix: SparseMatrix,
  context: FitContext,
): { means: Float64Array; covariances: Float64Array } {
  const { rows: rowCount, columns: columnCount, columnStarts } = matrix;
  const { means, deviations } = computeColumnMoments(context);
  const residualMeans = means.map((mean, column) =>
    columnStarts[column + 1] - columnStarts[column] === rowCount ? 0 : mean,
  );
  const shifts = means.map((mean, column) => mean - residualMeans[column]);
  const covariances = computeSparseCrossProducts(matrix, shifts, context.weights);
  const weightSum = computeTotalWeight(context);
  for (let firstColumn = 0; firstColumn < columnCount; firstColumn++) {
    covariances[firstColumn * columnCount + firstColumn] = deviations[firstColumn] ** 2;
    for (let secondColumn = firstColumn + 1; secondColumn < columnCount; secondColumn++) {
      covariances[firstColumn * columnCount + secondColumn] =
        covariances[firstColumn * columnCount + secondColumn] / weightSum -
        residualMeans[firstColumn] * residualMeans[secondColumn];
      covariances[secondColumn * columnCount + firstColumn] = covariances[firstColumn * columnCount + secondColumn];
    }
  }
  return { means, covariances };
}

/** The covariance matrix of the selected columns or, if `standardize` is true, their correlation matrix. */
function computeCovariances(context: FitContext, standardize: boolean): ColumnMoments & { covariances: Float64Array } {
  const { columns, weights, threads } = context;
  const columnCount = columns.length;
  if (columnCount > MAX_COLUMN_COUNT) {
    throw new ShrinkfitError(
      "TOO_LARGE",
      `This step supports at most ${MAX_COLUMN_COUNT} columns; got ${columnCount}. Select a subset with { columns }.`,
    );
  }
  const numericColumns = selectNumericColumns(context.features, columns);
  const { means, covariances } =
    numericColumns instanceof SparseMatrix
      ? computeSparseCovariances(numericColumns, context)
      : computeDenseCovariances(numericColumns, { weights, threads });
  assertFiniteInputs(numericColumns instanceof SparseMatrix ? numericColumns.values : means, context.features, columns);
  const deviations = means.map((_, column) => Math.sqrt(covariances[column * (columnCount + 1)]));
  if (!deviations.every(Number.isFinite)) {
    const columnName = columns[deviations.findIndex((value) => !Number.isFinite(value))];
    throw new ShrinkfitError(
      "NUMERICAL_FAILURE",
      `The variance of column ${formatValue(columnName)} overflows. Add standardScaler before this step.`,
      { columnName },
    );
  }
  for (let firstColumn = 0; firstColumn < columnCount && standardize; firstColumn++) {
    for (let secondColumn = 0; secondColumn < columnCount; secondColumn++)
      covariances[firstColumn * columnCount + secondColumn] /= deviations[firstColumn] * deviations[secondColumn] || 1;
  }
  return { means, deviations, covariances };
}

function computeDenseCovariances(columns: Float64Array[], options: Pick<FitContext, "weights" | "threads">) {
  const [{ means, products, weight }] = computeCrossProducts(columns, options);
  for (let index = 0; index < products.length; index++) products[index] /= weight;
  return { means, covariances: products };
}

function computeTallPrincipalAxes(context: FitContext, standardize: boolean): ColumnMoments & PrincipalAxes {
  const { covariances, ...columnMoments } = computeCovariances(context, standardize);
  const columnCount = context.columns.length;
  const [{ values, vectors }] = decomposeSymmetric([Matrix.fromColumnMajor(covariances, columnCount, columnCount)], {
    threads: context.threads,
  });
  return {
    ...columnMoments,
    eigenvalues: values.filter((value) => value > EIGENVALUE_TOLERANCE * values[0]),
    axes: vectors,
  };
}

function computeWidePrincipalAxes(context: FitContext, standardize: boolean): ColumnMoments & PrincipalAxes {
  const { rowCount, weights } = context;
  const numericColumns = selectNumericColumns(context.features, context.columns);
  const columns =
    numericColumns instanceof SparseMatrix
      ? toDenseColumns(createDesignMatrix(numericColumns, "all levels"))
      : numericColumns;
  const { means, deviations } = computeColumnMoments(context);
  const sqrtWeights = weights?.map(Math.sqrt);
  const centeredMatrix = Matrix.zeros(rowCount, columns.length);
  for (const [column, values] of columns.entries()) {
    const scale = (standardize && deviations[column]) || 1;
    for (let row = 0; row < rowCount; row++)
      centeredMatrix.data[column * rowCount + row] =
        ((sqrtWeights?.[row] ?? 1) * (values[row] - means[column])) / scale;
  }
  assertFiniteInputs(centeredMatrix.data, context.features, context.columns);
  return { means, deviations, ...computePrincipalAxes([centeredMatrix], context.threads)[0] };
}

function countComponents(varianceRatios: Float64Array, { components, variance }: PcaOptions): number {
  let cumulativeRatio = 0;
  const cutoffIndex = varianceRatios.findIndex((varianceRatio) => {
    cumulativeRatio += varianceRatio;
    return cumulativeRatio >= (variance ?? Infinity);
  });
  const componentCount = components ?? (cutoffIndex < 0 ? varianceRatios.length : cutoffIndex + 1);
  if (componentCount > 0 && componentCount <= varianceRatios.length) return componentCount;
  throw new ShrinkfitError(
    "INVALID_OPTION",
    `pca cannot return ${componentCount || "any"} components: the centered columns have rank ${varianceRatios.length}. ` +
      "Lower components or, if the column scales differ widely, pass { standardize: true }.",
  );
}

/** The kernel sums in the same order as the fitted step, so the results are bit-identical. */
function createKernelProjector(means: Float64Array, factors: readonly Float64Array[], threads?: number): Projector {
  const factorMatrix = Matrix.zeros(means.length, factors.length);
  for (const [component, axis] of factors.entries()) factorMatrix.data.set(axis, component * means.length);
  return (columns, scores) => {
    const storeScores: RowConsumer = (start, rowCount, product) => {
      for (const [component, score] of scores.entries()) score.set(product[component].subarray(0, rowCount), start);
    };
    multiplyInPanels({ columns, rowCount: columns[0].length, shifts: means }, factorMatrix, storeScores, threads);
  };
}

/** Replaces numeric columns by their principal components `pc1`, `pc2`, …, in descending order of variance. */
export function pca(options?: PcaOptions): BuiltInStep<Components> {
  const validatedOptions = checkOptions("pca", options, {
    columns: createColumnsRule(),
    components: withForeignNames(createIntegerRule(1), "n_components", "rank"),
    variance: createNumberRule({ exclusiveMin: 0, max: 1 }),
    standardize: withForeignNames(booleanRule, "scale"),
  });
  const { columns, standardize = false } = validatedOptions;
  if (validatedOptions.components) assertOptionsUnset("pca", validatedOptions, ["variance"], "beside components");
  function fitState(context: FitContext): Components & { transformed?: Features } {
    if (context.columns.length === 0)
      throw new ShrinkfitError("INVALID_INPUT", "pca found no numeric column. Encode text in an earlier step.");
    const isWide = context.rowCount < context.columns.length;
    const {
      means,
      deviations,
      eigenvalues: squares,
      axes,
    } = (isWide ? computeWidePrincipalAxes : computeTallPrincipalAxes)(context, standardize);
    const totalVariance = squares.reduce((sum, squaredSingularValue) => sum + squaredSingularValue, 0);
    const varianceRatios = squares.map((squaredSingularValue) => squaredSingularValue / totalVariance);
    const varianceExplained = varianceRatios.slice(0, countComponents(varianceRatios, validatedOptions));
    const loadings = Array.from(varianceExplained, (_, component) => axes.column(component).slice());
    const state = { means, deviations, standardize, loadings, varianceExplained };
    // The kernel requires finite values, which zero-weight rows may lack, and is efficient only for tall input.
    if (context.sourceRowIndices || isWide || context.input instanceof SparseMatrix) return state;
    const { applyTransform } = createPcaTransform(state, context, (shifts, factors) =>
      createKernelProjector(shifts, factors, context.threads),
    );
    return { ...state, transformed: applyTransform(context.input) };
  }
  return defineStep({ name: "pca", options, transformerSpec: pcaSpec, columns, isDefaultColumn: isNumeric, fitState });
}

/** Drops, in column order, each numeric column whose absolute correlation with a retained one exceeds `threshold`. */
export function dropCorrelated(options?: DropCorrelatedOptions): BuiltInStep<Dropping> {
  const rules = {
    columns: createColumnsRule(),
    threshold: withForeignNames(createNumberRule({ min: 0, exclusiveMax: 1 }), "cutoff"),
  };
  const { columns, threshold = 0.8 } = checkOptions("dropCorrelated", options, rules);
  function fitState(context: FitContext): Dropping {
    const names = context.columns;
    if (names.length < 2) return { dropped: [] };
    const { covariances: correlations } = computeCovariances(context, true);
    const retainedColumns = [0];
    const dropped: DroppedColumn[] = [];
    for (let column = 1; column < names.length; column++) {
      const correlationRow = correlations.subarray(column * names.length);
      const mostCorrelatedColumn = retainedColumns.reduce((bestColumn, otherColumn) =>
        Math.abs(correlationRow[otherColumn]) > Math.abs(correlationRow[bestColumn]) ? otherColumn : bestColumn,
      );
      const correlation = Math.max(-1, Math.min(1, correlationRow[mostCorrelatedColumn]));
      if (Math.abs(correlation) > threshold)
        dropped.push({ name: names[column], because: names[mostCorrelatedColumn], correlation });
      else retainedColumns.push(column);
    }
    return { dropped };
  }
  return defineStep({
    name: "dropCorrelated",
    options,
    transformerSpec: dropCorrelatedSpec,
    columns,
    isDefaultColumn: isNumeric,
    fitState,
  });
}
