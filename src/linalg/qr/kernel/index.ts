export { solveUpper } from "../../dense/kernel/triangular";
export { applyHouseholderReflection, computeNorm } from "./householder";
export { factorRowsTask, mergePartitionsTask } from "./tsqr";
