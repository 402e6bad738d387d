export type { Eigen } from "../linalg/dense/eigen.ts";
export type { Svd } from "../linalg/dense/svd.ts";
export { cholesky, eigen, type Qr, qr, svd } from "../linalg/factorizations.ts";
export { Matrix } from "../linalg/matrix.ts";
export { toMlMatrix } from "../linalg/ml-matrix.ts";
export { crossProduct, multiply, transpose } from "../linalg/multiply.ts";
export type { MatrixLike, ThreadOptions } from "../linalg/operands.ts";
export { type CscParts, type CsrParts, SparseMatrix } from "../linalg/sparse-matrix.ts";
export { correlation } from "../linear/inference/correlation.ts";
