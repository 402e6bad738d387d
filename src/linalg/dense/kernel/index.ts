export { factorRows } from "./cholesky";
export { computeEigenvaluesTask } from "./eigen";
export { computeEigenvectorsTask } from "./eigenvectors";
export { orthogonalizeColumn } from "./jacobi";
export { computeInnerProductsTask, multiplyRowsTask } from "./products";
export { solveUpper, solveUpperTransposed } from "./triangular";
export { combineColumns, dotColumnsTask } from "./vector-products";
