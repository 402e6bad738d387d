// The storage formats of a design matrix's columns, and readers that expand one column at a time.
import { type ColumnReader, dot } from "../linalg/panels.ts";
import type { SparseMatrix } from "../linalg/sparse-matrix.ts";

/** One numeric column. `values` may alias the caller's array: never write to it. */
export interface DenseBlock {
  readonly kind: "dense";
  readonly values: Float64Array;
}

/** Numeric columns in CSC format. */
export interface SparseBlock {
  readonly kind: "sparse";
  readonly matrix: SparseMatrix;
}

/** Indicator columns as one code a row: row i has a 1 in column `codes[i] − firstCode`, or none if that is negative. */
export interface CategoricalBlock {
  readonly kind: "categorical";
  readonly codes: Int32Array;
  readonly firstCode: number;
  readonly columnCount: number;
}

/** Adjacent columns of a design matrix that share a storage format. */
export type DesignBlock = DenseBlock | SparseBlock | CategoricalBlock;

/** The number of design columns in a block. */
export function countBlockColumns(block: DesignBlock): number {
  if (block.kind === "dense") return 1;
  return block.kind === "sparse" ? block.matrix.columns : block.columnCount;
}

/** `target += (block − means) × coefficients`. */
export function addBlockProduct(
  target: Float64Array,
  block: DesignBlock,
  coefficients: Float64Array,
  means: Float64Array,
): void {
  if (block.kind === "dense") {
    const [{ values }, coefficient, mean] = [block, coefficients[0], means[0]];
    for (let row = 0; row < target.length; row++) target[row] += coefficient * (values[row] - mean);
    return;
  }
  const meanProduct = dot(coefficients, means);
  if (block.kind === "categorical") {
    const { codes, firstCode } = block;
    for (let row = 0; row < target.length; row++)
      target[row] += (codes[row] >= firstCode ? coefficients[codes[row] - firstCode] : 0) - meanProduct;
    return;
  }
  const { columnStarts, rowIndices, values } = block.matrix;
  for (let column = 0; column < coefficients.length; column++) {
    for (let entry = columnStarts[column]; entry < columnStarts[column + 1]; entry++)
      target[rowIndices[entry]] += coefficients[column] * values[entry];
  }
  for (let row = 0; row < target.length; row++) target[row] -= meanProduct;
}

/** `target += blockᵀ × factors`. */
export function addTransposedBlockProduct(target: Float64Array, block: DesignBlock, factors: Float64Array): void {
  if (block.kind === "dense") target[0] += dot(block.values, factors);
  else if (block.kind === "categorical") {
    const { codes, firstCode } = block;
    for (let row = 0; row < factors.length; row++)
      if (codes[row] >= firstCode) target[codes[row] - firstCode] += factors[row];
  } else {
    const { columnStarts, rowIndices, values, columns: columnCount } = block.matrix;
    for (let column = 0; column < columnCount; column++) {
      for (let entry = columnStarts[column]; entry < columnStarts[column + 1]; entry++)
        target[column] += values[entry] * factors[rowIndices[entry]];
    }
  }
}

function readIndicator(codes: Int32Array, code: number, start: number, target: Float64Array): void {
  for (let row = 0; row < target.length; row++) target[row] = +(codes[start + row] === code);
}

function readSparseColumn(matrix: SparseMatrix, column: number, start: number, target: Float64Array): void {
  const { columnStarts, rowIndices, values } = matrix;
  const endEntry = columnStarts[column + 1];
  let entry = columnStarts[column];
  for (let high = endEntry; entry < high;) {
    const middle = (entry + high) >>> 1;
    if (rowIndices[middle] < start) entry = middle + 1;
    else high = middle;
  }
  target.fill(0);
  for (; entry < endEntry && rowIndices[entry] < start + target.length; entry++)
    target[rowIndices[entry] - start] = values[entry];
}

/** A reader for each column of a sparse or categorical block. Each read overwrites `buffer`, which holds one column. */
export function createBlockReaders(block: SparseBlock | CategoricalBlock, buffer: Float64Array): ColumnReader[] {
  return Array.from({ length: countBlockColumns(block) }, (_, column) => ({
    length: buffer.length,
    subarray(start = 0, end = buffer.length) {
      const target = buffer.subarray(0, Math.min(end, buffer.length) - start);
      if (block.kind === "sparse") readSparseColumn(block.matrix, column, start, target);
      else readIndicator(block.codes, block.firstCode + column, start, target);
      return target;
    },
  }));
}
