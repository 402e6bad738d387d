import { transposeDense } from "../../linalg/dense/products.ts";
import { Matrix } from "../../linalg/matrix.ts";
import type { Reduction } from "../../linalg/qr/reduce.ts";
import { estimateColumnError, regressLastColumn } from "../../linalg/qr/solve.ts";
import { openWorkspace } from "../../runtime/workspace.ts";
import { kernel, ProjectionState } from "./kernel.generated.ts";

/**
 * Selects up to `maxStepCount` vectors, each with the largest (`sign` 1) or smallest (−1) squared projection of the target
 * after the earlier ones are projected out. Skips a vector whose norm is at or below its entry in `normThresholds`.
 */
function selectGreedily(
  vectors: Matrix,
  target: Float64Array,
  normThresholds: readonly number[],
  sign: number,
  maxStepCount: number,
): number[] {
  using workspace = openWorkspace();
  const { projectOutVector } = workspace.loadKernel(kernel);
  const vectorCount = vectors.columns;
  const values = workspace.allocateFloat64(vectors.data.length + target.length);
  values.set(vectors.data);
  values.set(target, vectors.data.length);
  const [squaredNorms, targetProducts] = [
    workspace.allocateFloat64(vectorCount),
    workspace.allocateFloat64(vectorCount),
  ];
  const state = workspace.createStruct(ProjectionState, {
    values,
    length: vectors.rows,
    vectorCount,
    squaredNorms,
    targetProducts,
  });
  const selectedIndices: number[] = [];
  while (selectedIndices.length < maxStepCount) {
    projectOutVector(state, selectedIndices.at(-1) ?? -1);
    let [bestIndex, bestScore] = [-1, -Infinity];
    for (let index = 0; index < vectorCount; index++) {
      const score = (sign * targetProducts[index] * targetProducts[index]) / squaredNorms[index];
      if (squaredNorms[index] > normThresholds[index] * normThresholds[index] && score > bestScore)
        [bestIndex, bestScore] = [index, score];
    }
    if (bestIndex < 0) break;
    selectedIndices.push(bestIndex);
  }
  return selectedIndices;
}

/** Columns in the order in which forward selection adds them. */
export function computeForwardOrder(reduction: Reduction, maxSize: number): number[] {
  const { data, rows: rowCount, columns: columnCount } = reduction.factor;
  const predictors = Matrix.fromColumnMajor(data.subarray(0, -rowCount), rowCount, columnCount - 1);
  const normThresholds = Array.from(
    { length: columnCount - 1 },
    (_, column) => 10 * estimateColumnError(reduction, column),
  );
  return selectGreedily(predictors, data.subarray(-rowCount), normThresholds, 1, maxSize);
}

/**
 * Columns in the reverse of the order in which backward elimination drops them. Dropping a column is projecting out its
 * row of R⁻¹, so this is forward selection among those rows, by smallest RSS increase.
 */
export function computeBackwardOrder(reduction: Reduction, maxSize: number): number[] {
  const { pivotColumns, inverse, effects } = regressLastColumn(reduction);
  const eliminationOrder = selectGreedily(
    transposeDense(inverse),
    effects.data,
    pivotColumns.map(() => 0),
    -1,
    pivotColumns.length,
  );
  return eliminationOrder
    .reverse()
    .slice(0, maxSize)
    .map((pivotIndex) => pivotColumns[pivotIndex]);
}
