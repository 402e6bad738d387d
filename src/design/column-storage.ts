// A design matrix with its indicators expanded, for code that reads whole columns: coordinate descent and encoders.
import { SparseMatrix } from "../linalg/sparse-matrix.ts";
import type { CategoricalBlock, DesignBlock } from "./blocks.ts";
import { assertDenseSize, type DesignMatrix } from "./design-matrix.ts";

/** Expands `design` to dense columns. Dense blocks are not copied: never write to the result. */
export function toDenseColumns(design: DesignMatrix): readonly Float64Array[] {
  assertDenseSize(design);
  return design
    .createColumnReaders()
    .map((column) => (column instanceof Float64Array ? column : column.subarray().slice()));
}

/** The CSC arrays of a matrix that is written one block at a time, from left to right. */
type PartialMatrix = ReturnType<typeof allocateEntries>;

function allocateEntries({ columnCount, entryCount }: DesignMatrix) {
  return {
    starts: new Int32Array(columnCount + 1),
    indices: new Int32Array(entryCount),
    values: new Float64Array(entryCount),
  };
}

function writeIndicators(
  { starts, indices, values }: PartialMatrix,
  firstColumn: number,
  { codes, firstCode, columnCount }: CategoricalBlock,
): void {
  for (let row = 0; row < codes.length; row++)
    if (codes[row] >= firstCode) starts[firstColumn + 1 + codes[row] - firstCode]++;
  for (let column = firstColumn; column < firstColumn + columnCount; column++) starts[column + 1] += starts[column];
  const writeOffsets = starts.slice(firstColumn, firstColumn + columnCount);
  for (let row = 0; row < codes.length; row++)
    if (codes[row] >= firstCode) indices[writeOffsets[codes[row] - firstCode]++] = row;
  values.fill(1, starts[firstColumn], starts[firstColumn + columnCount]);
}

function writeBlock(target: PartialMatrix, firstColumn: number, block: DesignBlock): void {
  const { starts, indices, values } = target;
  let entry = starts[firstColumn];
  if (block.kind === "categorical") {
    writeIndicators(target, firstColumn, block);
  } else if (block.kind === "sparse") {
    indices.set(block.matrix.rowIndices, entry);
    values.set(block.matrix.values, entry);
    for (const [column, start] of block.matrix.columnStarts.entries()) starts[firstColumn + column] = entry + start;
  } else {
    for (let row = 0; row < block.values.length; row++) {
      indices[entry] = row;
      values[entry] = block.values[row];
      if (values[entry] !== 0) entry++;
    }
    starts[firstColumn + 1] = entry;
  }
}

/** Expands `design` to CSC format. A single sparse block is not copied. */
export function toSparseMatrix(design: DesignMatrix): SparseMatrix {
  const { blocks, firstColumns, rowCount, columnCount } = design;
  if (blocks.length === 1 && blocks[0].kind === "sparse") return blocks[0].matrix;
  const target = allocateEntries(design);
  for (const [index, block] of blocks.entries()) writeBlock(target, firstColumns[index], block);
  const { starts, indices, values } = target;
  const entryCount = starts[columnCount];
  return new SparseMatrix(rowCount, {
    starts,
    indices: indices.subarray(0, entryCount),
    values: values.subarray(0, entryCount),
  });
}

/** Whether to expand a design matrix to CSC format: for sparse input, and where that takes less memory. */
export function isStoredSparse({ blocks, columnCount }: DesignMatrix): boolean {
  // A sparse entry takes 12 bytes and a dense one 8.
  return blocks.some(({ kind }) => kind === "sparse") || 12 * blocks.length < 8 * columnCount;
}
