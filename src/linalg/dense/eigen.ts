import { ShrinkfitError } from "../../core/errors.ts";
import { openWorkspace, type Workspace } from "../../runtime/workspace.ts";
import { Matrix } from "../matrix.ts";
import { EigenProblem, EigenvectorJob, kernel } from "./kernel.generated.ts";

/** The eigendecomposition of a symmetric matrix. */
export interface Eigen {
  /** In descending order. */
  readonly values: Float64Array;
  /** Orthonormal columns, in the order of `values`. The largest-magnitude entry of each is positive. */
  readonly vectors: Matrix;
}

/** The entry with the largest absolute value, with its sign. */
export function findMaxMagnitudeEntry(values: Float64Array): number {
  let maxEntry = 0;
  for (let index = 0; index < values.length; index++)
    if (Math.abs(values[index]) > Math.abs(maxEntry)) maxEntry = values[index];
  return maxEntry;
}

function createEigenProblem(workspace: Workspace, { data, rows: size }: Matrix) {
  const scale = 2 ** Math.floor(Math.log2(Math.abs(findMaxMagnitudeEntry(data)) || 1));
  const matrix = workspace.allocateFloat64(data);
  for (let index = 0; index < matrix.length && scale !== 1; index++) matrix[index] /= scale;
  // An eigenvalue takes two QL steps on average. The capacity allows five; untouched pages are never committed.
  const capacity = Math.ceil(2.5 * size * size) + 100 * size;
  const values = workspace.allocateFloat64(3 * size);
  const rotations = workspace.allocateUninitialized(Float64Array<SharedArrayBuffer>, 2 * capacity);
  const steps = workspace.allocateUninitialized(Int32Array<SharedArrayBuffer>, 2 * capacity);
  return {
    size,
    scale,
    values,
    problem: workspace.createStruct(EigenProblem, { size, matrix, values, rotations, steps, capacity }),
  };
}

/** Computes all eigenvalues and up to `maxVectorCount` eigenvectors of each finite symmetric matrix. */
export function decomposeSymmetric(
  matrices: readonly Matrix[],
  { maxVectorCount = Infinity, threads }: { maxVectorCount?: number; threads?: number } = {},
): Eigen[] {
  const work = matrices.reduce((sum, { rows: rowCount }) => sum + 2 * rowCount ** 3, 0);
  using workspace = openWorkspace({ threads, operationCount: work });
  const { computeEigenvaluesTask, computeEigenvectorsTask } = workspace.loadKernel(kernel);
  const problemStates = matrices.map((matrix) => createEigenProblem(workspace, matrix));
  for (let index = 1; index < problemStates.length; index++)
    problemStates[index - 1].problem.set({ next: problemStates[index].problem });
  workspace.runParallel(computeEigenvaluesTask, problemStates[0].problem, problemStates.length);
  return problemStates.map(({ size, scale, values, problem }) => {
    if (!problem.get("converged")) {
      throw new ShrinkfitError(
        "NUMERICAL_FAILURE",
        `The QL iteration did not converge on a ${size} × ${size} matrix. Rescale the columns of extreme magnitude.`,
      );
    }
    const sortedIndices = Array.from({ length: size }, (_, index) => index).sort(
      (leftIndex, rightIndex) => values[rightIndex] - values[leftIndex],
    );
    const vectorCount = Math.min(size, maxVectorCount);
    return workspace.withScope(() => {
      const [strips, vectors] = [
        workspace.allocateFloat64(8 * size * workspace.threadCount),
        workspace.allocateFloat64(size * vectorCount),
      ];
      const job = workspace.createStruct(EigenvectorJob, {
        problem,
        eigenvalueIndices: workspace.allocateInt32(sortedIndices),
        vectorCount,
        strips,
        vectors,
      });
      workspace.runParallel(computeEigenvectorsTask, job, Math.ceil(vectorCount / 8));
      return {
        values: Float64Array.from(sortedIndices, (index) => values[index] * scale),
        vectors: Matrix.fromColumnMajor(new Float64Array(vectors), size, vectorCount),
      };
    });
  });
}
