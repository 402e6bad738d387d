// The fitted transformers of pca and dropCorrelated, separate from their training kernels.

import { SparseMatrix } from "../linalg/sparse-matrix.ts";
import {
  assertValidModel,
  createArrayReader,
  createObjectReader,
  readBoolean,
  readFiniteArray,
  readFloat64Array,
  readNumber,
  readString,
} from "../model/serialization.ts";
import type { Column } from "../table/column.ts";
import type { Features } from "../table/input.ts";
import { assertNoMissingValues } from "../table/missing-values.ts";
import { matchColumns } from "../table/schema.ts";
import { Table } from "../table/table.ts";
import { getNumericColumn, getOutputNames, getStoredEntries, replaceColumns } from "./column-operations.ts";
import {
  type ColumnSelection,
  createColumnTable,
  type FeatureTransform,
  type TransformerSpec,
  withExpectedLength,
} from "./step.ts";

/** The fitted state of `pca`. */
export interface Components {
  readonly means: Float64Array;
  /** Standard deviations, with no n − 1 correction. */
  readonly deviations: Float64Array;
  readonly standardize: boolean;
  /** For each component, its unit vector over the columns, whose largest entry is positive. */
  readonly loadings: readonly Float64Array[];
  /** Each component's fraction of the total variance. */
  readonly varianceExplained: Float64Array;
}

/** A column that `dropCorrelated` removed, and the retained column with which it was most correlated. */
export interface DroppedColumn {
  readonly name: string;
  readonly because: string;
  readonly correlation: number;
}

/** The fitted state of `dropCorrelated`. */
export interface Dropping {
  readonly dropped: readonly DroppedColumn[];
}

/** Rows are centered in blocks that stay in cache while each component reads them. */
const BLOCK_ROW_COUNT = 128;

/** Multiplies two rows of a row-major block by four components, so that each loaded value is used at least twice. */
function multiplyTile(
  block: Float64Array,
  start: number,
  columnCount: number,
  factors: Float64Array,
  firstComponent: number,
  sums: Float64Array,
): void {
  let firstRowSum0 = 0;
  let firstRowSum1 = 0;
  let firstRowSum2 = 0;
  let firstRowSum3 = 0;
  let secondRowSum0 = 0;
  let secondRowSum1 = 0;
  let secondRowSum2 = 0;
  let secondRowSum3 = 0;
  for (
    let blockIndex = start, factorIndex = firstComponent * columnCount;
    blockIndex < start + columnCount;
    blockIndex++, factorIndex += 4
  ) {
    const firstRowValue = block[blockIndex];
    const secondRowValue = block[blockIndex + columnCount];
    firstRowSum0 += firstRowValue * factors[factorIndex];
    secondRowSum0 += secondRowValue * factors[factorIndex];
    firstRowSum1 += firstRowValue * factors[factorIndex + 1];
    secondRowSum1 += secondRowValue * factors[factorIndex + 1];
    firstRowSum2 += firstRowValue * factors[factorIndex + 2];
    secondRowSum2 += secondRowValue * factors[factorIndex + 2];
    firstRowSum3 += firstRowValue * factors[factorIndex + 3];
    secondRowSum3 += secondRowValue * factors[factorIndex + 3];
  }
  sums[0] = firstRowSum0;
  sums[1] = firstRowSum1;
  sums[2] = firstRowSum2;
  sums[3] = firstRowSum3;
  sums[4] = secondRowSum0;
  sums[5] = secondRowSum1;
  sums[6] = secondRowSum2;
  sums[7] = secondRowSum3;
}

/** Fills `scores` with the centered columns times each component's factors. */
export type Projector = (columns: readonly Float64Array[], scores: Float64Array[]) => void;

/** `factors` holds the components in groups of four, each group interleaved by column. */
function projectDense(
  columns: readonly Float64Array[],
  means: Float64Array,
  factors: Float64Array,
  scores: Float64Array[],
): void {
  const [columnCount, rowCount] = [columns.length, columns[0].length];
  const block = new Float64Array(Math.min(BLOCK_ROW_COUNT, rowCount + 1) * columnCount);
  const sums = new Float64Array(8);
  for (let start = 0; start < rowCount; start += BLOCK_ROW_COUNT) {
    const blockRowCount = Math.min(BLOCK_ROW_COUNT, rowCount - start);
    for (let column = 0; column < columnCount; column++) {
      const values = columns[column];
      for (let row = 0; row < blockRowCount; row++)
        block[row * columnCount + column] = values[start + row] - means[column];
    }
    for (let firstComponent = 0; firstComponent < scores.length; firstComponent += 4) {
      const componentCount = Math.min(4, scores.length - firstComponent);
      for (let row = 0; row < blockRowCount; row += 2) {
        multiplyTile(block, row * columnCount, columnCount, factors, firstComponent, sums);
        for (let lane = 0; lane < componentCount; lane++) {
          const score = scores[firstComponent + lane];
          score[start + row] = sums[lane];
          if (row + 1 < blockRowCount) score[start + row + 1] = sums[4 + lane];
        }
      }
    }
  }
}

function projectSparse(
  matrix: SparseMatrix,
  { means, deviations }: Components,
  factors: readonly Float64Array[],
  scores: Float64Array[],
): void {
  const shifts = new Float64Array(scores.length);
  for (let column = 0; column < matrix.columns; column++) {
    // Center a column with a large mean first, to avoid cancellation. Such a column is mostly nonzero anyway.
    const hasLargeMean = Math.abs(means[column]) > deviations[column];
    const centeredValues =
      hasLargeMean && getNumericColumn(matrix, column).values.map((value) => value - means[column]);
    const { rowIndices, values } = getStoredEntries(matrix, column);
    for (const [component, score] of scores.entries()) {
      const factor = factors[component][column];
      if (centeredValues) for (let row = 0; row < score.length; row++) score[row] += factor * centeredValues[row];
      else {
        for (let entry = 0; entry < rowIndices.length; entry++) score[rowIndices[entry]] += factor * values[entry];
        shifts[component] += factor * means[column];
      }
    }
  }
  for (const [component, score] of scores.entries())
    for (let row = 0; row < score.length; row++) score[row] -= shifts[component];
}

/** Returns the named columns. Throws if one is text. */
export function selectNumericColumns(features: Features, names: readonly string[]): SparseMatrix | Float64Array[] {
  const selectedFeatures = matchColumns(names, features);
  return selectedFeatures instanceof SparseMatrix
    ? selectedFeatures
    : names.map((_, index) => getNumericColumn(selectedFeatures, index).values);
}

/** Throws on a missing or infinite value in the named columns. Scans them only if `sums` is not finite. */
export function assertFiniteInputs(sums: Float64Array, features: Features, names: readonly string[]): void {
  let index = 0;
  while (index < sums.length && Number.isFinite(sums[index])) index++;
  if (index < sums.length) assertNoMissingValues(matchColumns(names, features));
}

function createScalarProjector(means: Float64Array, factors: readonly Float64Array[]): Projector {
  const interleavedFactors = new Float64Array(4 * Math.ceil(factors.length / 4) * means.length);
  for (const [component, axis] of factors.entries()) {
    const start = (component - (component % 4)) * means.length + (component % 4);
    for (let column = 0; column < axis.length; column++) interleavedFactors[start + 4 * column] = axis[column];
  }
  return (columns, scores) => projectDense(columns, means, interleavedFactors, scores);
}

/** Creates the transform of a fitted `pca`. `createProjector` supplies the dense matrix product. */
export function createPcaTransform(
  state: Components,
  selection: ColumnSelection,
  createProjector: (means: Float64Array, factors: readonly Float64Array[]) => Projector,
): FeatureTransform {
  const { means, deviations, standardize, loadings } = state;
  const { columnIndices, columns } = selection;
  const names = getOutputNames(selection, (selectionIndex) =>
    selectionIndex > 0 ? [] : loadings.map((_, component) => `pc${component + 1}`),
  );
  const factors = loadings.map((axis) =>
    axis.map((loading, column) => loading / ((standardize && deviations[column]) || 1)),
  );
  const projectColumns = createProjector(means, factors);
  function applyTransform(features: Features): Features {
    const numericColumns = selectNumericColumns(features, columns);
    const scores = factors.map(() => new Float64Array(features.rows));
    if (numericColumns instanceof SparseMatrix) projectSparse(numericColumns, state, factors, scores);
    else projectColumns(numericColumns, scores);
    assertFiniteInputs(scores[0], features, columns);
    const components = scores.map((values): Column => ({ type: "number", values }));
    if (names.length === components.length) return new Table(features.rows, names, components);
    return replaceColumns(features, columnIndices, names, (selectionIndex) => (selectionIndex > 0 ? [] : components));
  }
  return { names, applyTransform };
}

/** Loads, applies and describes a fitted `pca`. */
export const pcaSpec: TransformerSpec<Components> = {
  createStateReader: (columnCount) => (value, path) => {
    const readColumnValues = withExpectedLength(readFiniteArray, columnCount);
    const state = createObjectReader({
      means: readColumnValues,
      deviations: readColumnValues,
      standardize: readBoolean,
      loadings: createArrayReader(readColumnValues),
      varianceExplained: readFloat64Array,
    })(value, path);
    assertValidModel(
      columnCount > 0 && state.loadings.length > 0 && state.loadings.length === state.varianceExplained.length,
      `${path} must have at least 1 column and 1 component, and one varianceExplained value for each component`,
    );
    return state;
  },
  createTransform: (state, selection) => createPcaTransform(state, selection, createScalarProjector),
  describeState: ({ varianceExplained }) =>
    createColumnTable(
      Array.from(varianceExplained, (_, component) => `pc${component + 1}`),
      { "share of variance": varianceExplained },
    ),
};

/** Loads, applies and describes a fitted `dropCorrelated`. */
export const dropCorrelatedSpec: TransformerSpec<Dropping> = {
  createStateReader: () =>
    createObjectReader({
      dropped: createArrayReader(
        createObjectReader({ name: readString, because: readString, correlation: readNumber }),
      ),
    }),
  createTransform({ dropped }, { inputNames }) {
    const droppedNames = new Set(dropped.map(({ name }) => name));
    const names = inputNames.filter((name) => !droppedNames.has(name));
    return { names, applyTransform: (features) => matchColumns(names, features) };
  },
  describeState: ({ dropped }) =>
    dropped.length === 0
      ? ["No column was dropped."]
      : createColumnTable(
          dropped.map(({ name }) => name),
          {
            "dropped for": dropped.map(({ because }) => because),
            correlation: dropped.map(({ correlation }) => correlation),
          },
        ),
};
