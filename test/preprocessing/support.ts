import { SparseMatrix } from "../../src/index.ts";

/** The values of a table or a sparse matrix, in column-major order. */
export function toColumnMajorValues(features) {
  if (features instanceof SparseMatrix) return [...features.toDense().data];
  return features.names.flatMap((name) => [...features.column(name)]);
}
