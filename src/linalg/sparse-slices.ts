import { type Compressed, SparseMatrix, transposeCompressed } from "./sparse-matrix.ts";

function takeMajorSlices({ starts, indices, values }: Compressed, majorIndices: ArrayLike<number>): Compressed {
  const newStarts = new Int32Array(majorIndices.length + 1);
  for (let index = 0; index < majorIndices.length; index++) {
    newStarts[index + 1] = newStarts[index] + starts[majorIndices[index] + 1] - starts[majorIndices[index]];
  }
  const newIndices = new Int32Array(newStarts[majorIndices.length]);
  const newValues = new Float64Array(newIndices.length);
  for (let index = 0, position = 0; index < majorIndices.length; index++) {
    for (let entry = starts[majorIndices[index]]; position < newStarts[index + 1]; entry++, position++) {
      newIndices[position] = indices[entry];
      newValues[position] = values[entry];
    }
  }
  return { starts: newStarts, indices: newIndices, values: newValues };
}

function isStrictlyIncreasing(selectedRows: ArrayLike<number>): boolean {
  for (let index = 1; index < selectedRows.length; index++)
    if (selectedRows[index] <= selectedRows[index - 1]) return false;
  return true;
}

/** Strictly increasing `selectedRows`, such as those of a fold, need no transpose. */
function filterRows(matrix: SparseMatrix, selectedRows: ArrayLike<number>): Compressed {
  const { columnStarts, rowIndices } = matrix;
  const newRowIndices = new Int32Array(matrix.rows).fill(-1);
  for (let index = 0; index < selectedRows.length; index++) newRowIndices[selectedRows[index]] = index;
  let entryCount = 0;
  for (let entry = 0; entry < rowIndices.length; entry++) entryCount += Number(newRowIndices[rowIndices[entry]] >= 0);
  const [starts, indices, values] = [
    new Int32Array(matrix.columns + 1),
    new Int32Array(entryCount),
    new Float64Array(entryCount),
  ];
  for (let column = 0, outputIndex = 0; column < matrix.columns; column++) {
    for (let entry = columnStarts[column]; entry < columnStarts[column + 1]; entry++) {
      const row = newRowIndices[rowIndices[entry]];
      if (row < 0) continue;
      indices[outputIndex] = row;
      values[outputIndex++] = matrix.values[entry];
    }
    starts[column + 1] = outputIndex;
  }
  return { starts, indices, values };
}

/** The `selectedRows` of a sparse matrix, in that order. */
export function takeSparseRows(matrix: SparseMatrix, selectedRows: ArrayLike<number>): SparseMatrix {
  const compressed = isStrictlyIncreasing(selectedRows)
    ? filterRows(matrix, selectedRows)
    : transposeCompressed(takeMajorSlices(matrix.byRows(), selectedRows), matrix.columns);
  return new SparseMatrix(selectedRows.length, compressed, matrix.names);
}

/** The columns of a sparse matrix at `columnIndices`, in that order. */
export function takeSparseColumns(matrix: SparseMatrix, columnIndices: readonly number[]): SparseMatrix {
  const { rows: rowCount, columnStarts, rowIndices, values, names } = matrix;
  const compressed = takeMajorSlices({ starts: columnStarts, indices: rowIndices, values }, columnIndices);
  return new SparseMatrix(rowCount, compressed, names && columnIndices.map((column) => names[column]));
}
