// A fit's design in kernel memory, for passes whose cost follows each row's nonzero count.
import { assertDenseSize, DesignMatrix } from "../../design/design-matrix.ts";
import { LoadedDesign } from "../../design/loaded-design.ts";
import { computeInnerProducts, multiplyInPanels, transposeDense } from "../../linalg/dense/products.ts";
import { Matrix } from "../../linalg/matrix.ts";
import { type Columns, getColumns } from "../../linalg/panels.ts";
import type { Workspace } from "../../runtime/workspace.ts";
import { type CenteredFit, getCenteredDesign, getRank, toCoordinateMatrix } from "./centered-fit.ts";

/** The rows of a fit with one output. */
export interface WeightedDesign {
  /** Columns that are not `kept` are ignored. */
  readonly design: DesignMatrix;
  /** The weights under which the fit's basis is orthonormal. Default 1. */
  readonly weights?: Float64Array;
}

/** Matrices are indexed by slot, with zeros for slots without a coefficient. */
export interface LoadedFit {
  readonly loadedDesign: LoadedDesign;
  /** The columns of `loadedDesign` that have a coefficient. */
  readonly columns: readonly number[];
  /** Slots × rank: maps a row to the orthonormal coordinates of the fit's basis. */
  readonly whitening: Matrix;
  readonly gram: Matrix;
  readonly inverseGram: Matrix;
}

/**
 * Products with the inverse Gram matrix lose the digits of the sum of variance inflation factors. Indicators of a rare
 * reference level inflate it harmlessly, and a whitened copy of them would be far larger than the input.
 */
const MAX_DENSE_VIF_SUM = 1e4;
const MAX_SPARSE_VIF_SUM = 1e8;

/** Calls `consumeRows` with each panel of rows in the orthonormal coordinates, not multiplied by their weights. */
export function whitenRows(
  fit: CenteredFit,
  design: DesignMatrix,
  consumeRows: (start: number, rowCount: number, columns: Columns) => void,
  threads?: number,
): void {
  const centeredDesign = { ...getCenteredDesign(fit, design.createColumnReaders()), rowCount: design.rowCount };
  multiplyInPanels(centeredDesign, toCoordinateMatrix(fit, fit.basis), consumeRows, threads);
}

/** Expands a matrix over the columns of `loadedDesign` to slots × slots, keeping only the rows and columns of `columns`. */
export function expandToSlots({ slots, slotCount }: LoadedDesign, matrix: Matrix, columns: readonly number[]): Matrix {
  const result = Matrix.zeros(slotCount, slotCount);
  for (const column of columns) {
    const [source, target] = [matrix.column(column), result.column(slots[column])];
    for (const row of columns) target[slots[row]] = source[row];
  }
  return result;
}

function loadColumns(workspace: Workspace, fit: CenteredFit, { design, weights }: WeightedDesign): LoadedFit {
  const { hasIntercept, kept: pivotColumns, means } = fit;
  const loadedDesign = new LoadedDesign(workspace, design, weights, hasIntercept);
  const { slots, slotCount, centers } = loadedDesign;
  const columns = [...(hasIntercept ? [0] : []), ...pivotColumns.map((column) => column + 1)];
  const whitening = Matrix.zeros(slotCount, columns.length);
  for (const [index, basisVector] of getColumns(toCoordinateMatrix(fit, fit.basis)).entries()) {
    const target = whitening.column(index);
    for (const [coordinate, column] of columns.entries()) {
      target[slots[column]] = basisVector[coordinate];
      if (hasIntercept && column > 0) target[0] += (centers[column - 1] - means[column - 1]) * basisVector[coordinate];
    }
  }
  const transposed = transposeDense(whitening);
  return {
    loadedDesign,
    columns,
    whitening,
    gram: expandToSlots(loadedDesign, loadedDesign.computeGram(loadedDesign.weights), columns),
    inverseGram: computeInnerProducts(transposed, transposed, workspace.threadCount),
  };
}

/** Loads the design as it is stored, or returns undefined if it is too ill conditioned for its inverse Gram matrix. */
export function loadConditionedFit(
  workspace: Workspace,
  fit: CenteredFit,
  rows: WeightedDesign,
): LoadedFit | undefined {
  const loadedFit = loadColumns(workspace, fit, rows);
  const { gram, inverseGram } = loadedFit;
  let vifSum = 0;
  for (let slot = 0; slot < gram.rows; slot++) {
    const inflation = gram.get(slot, slot) * inverseGram.get(slot, slot);
    // A product of 0 with one nonzero factor is an underflow.
    vifSum += inflation === 0 && gram.get(slot, slot) + inverseGram.get(slot, slot) > 0 ? Infinity : inflation;
  }
  return vifSum < (rows.design.isDense ? MAX_DENSE_VIF_SUM : MAX_SPARSE_VIF_SUM) ? loadedFit : undefined;
}

/** Loads a dense copy of the design in the orthonormal coordinates. */
export function loadWhitenedFit(
  workspace: Workspace,
  fit: CenteredFit,
  { design, weights }: WeightedDesign,
): LoadedFit {
  assertDenseSize(design);
  const rank = getRank(fit);
  const whitened = Matrix.zeros(design.rowCount, rank);
  function storeRows(start: number, rowCount: number, columns: Columns): void {
    for (const [index, values] of columns.entries()) whitened.column(index).set(values.subarray(0, rowCount), start);
  }
  whitenRows(fit, design, storeRows, workspace.threadCount);
  const basis = new Float64Array(rank * rank).map((_, index) => Number(index % (rank + 1) === 0));
  const blocks = getColumns(whitened).map((values) => ({ kind: "dense", values }) as const);
  return loadColumns(
    workspace,
    { hasIntercept: false, kept: [...blocks.keys()], means: new Float64Array(rank), basis },
    { design: new DesignMatrix(design.rowCount, blocks), weights },
  );
}
