// The middle matrix of the clustered sandwich estimator: the sum of the outer products of the groups' scores.
import { createIndexRange } from "../../core/random.ts";
import { sortRowsByFold } from "../../design/cross-products.ts";
import type { LoadedDesign } from "../../design/loaded-design.ts";
import { computeCholeskyFactor } from "../../linalg/dense/cholesky.ts";
import { computeInnerProducts } from "../../linalg/dense/products.ts";
import { Matrix } from "../../linalg/matrix.ts";
import { dot, getColumns, roundUp } from "../../linalg/panels.ts";
import { countByCode, countCodes } from "../../validation/folds.ts";
import { GroupScoreJob, kernel, RowOrderJob } from "./kernel.generated.ts";
import type { LoadedFit } from "./loaded-fit.ts";

/** In the orthonormal coordinates of the fit's basis. */
export interface ClusterMeat {
  /** Its cross-product is the middle matrix. It has at most as many rows as columns. */
  readonly factor: Matrix;
  readonly groupCount: number;
  /** For the jackknife: a generic direction that is undetermined without some group, if there is one. */
  readonly undefinedDirection?: Float64Array;
}

const PIVOT_TOLERANCE = 1e-14;
const GROUPS_PER_BATCH = 2048;
const TASKS_PER_BATCH = 64;
/** Up to this many sums stay in cache, so that reading the rows in order is faster than gathering each group's. */
const MAX_ROW_ORDER_SUM_COUNT = 2 ** 18;
const ROW_ORDER_TASK_COUNT = 4;

/** The slots × groups matrix of sums, without the groups that have no rows. */
function sumInRowOrder(loadedDesign: LoadedDesign, scores: Float64Array, groups: Int32Array, idCount: number): Matrix {
  const { workspace, slotCount } = loadedDesign;
  const [vectorStride, sumsStride] = [roundUp(slotCount, 16), idCount * slotCount];
  const taskSums = workspace.allocateFloat64(ROW_ORDER_TASK_COUNT * sumsStride);
  const job = workspace.createStruct(RowOrderJob, {
    design: loadedDesign.struct,
    scores: workspace.allocateFloat64(scores),
    groups: workspace.allocateInt32(groups),
    rowCount: groups.length,
    rowsPerTask: Math.ceil(groups.length / ROW_ORDER_TASK_COUNT),
    sums: taskSums,
    sumsStride,
    rowSlots: workspace.allocateInt32(workspace.threadCount * vectorStride),
    rowValues: workspace.allocateFloat64(workspace.threadCount * vectorStride),
    vectorStride,
  });
  workspace.runParallel(workspace.loadKernel(kernel).sumScoresInRowOrder, job, ROW_ORDER_TASK_COUNT);
  const rowCounts = countByCode(groups);
  const usedIds = createIndexRange(idCount).filter((id) => rowCounts[id] > 0);
  const sums = Matrix.zeros(slotCount, usedIds.length);
  for (const [index, id] of usedIds.entries()) {
    for (let start = id * slotCount; start < taskSums.length; start += sumsStride)
      for (let slot = 0; slot < slotCount; slot++) sums.data[index * slotCount + slot] += taskSums[start + slot];
  }
  return sums;
}

/** Sums `scores` × row within each of `groups`, leaving that group out of the Hessian if `isJackknife`. */
export function computeClusterMeat(
  { loadedDesign, whitening, gram, inverseGram }: LoadedFit,
  scores: Float64Array,
  groups: Int32Array,
  isJackknife: boolean,
): ClusterMeat {
  const { workspace, slotCount } = loadedDesign;
  const { threadCount } = workspace;
  const idCount = countCodes(groups);
  if (!isJackknife && idCount * slotCount <= MAX_ROW_ORDER_SUM_COUNT) {
    const sums = computeInnerProducts(sumInRowOrder(loadedDesign, scores, groups, idCount), whitening, threadCount);
    const factor =
      sums.rows > sums.columns
        ? computeCholeskyFactor(computeInnerProducts(sums, sums, threadCount), PIVOT_TOLERANCE)
        : sums;
    return { factor, groupCount: sums.rows };
  }
  const rowsByGroup = workspace.allocateInt32(groups.length);
  const allStarts = new Int32Array(idCount + 1);
  sortRowsByFold(groups, rowsByGroup, allStarts);
  const groupStarts = workspace.allocateInt32(allStarts.filter((start, index) => start !== allStarts[index - 1]));
  const groupCount = groupStarts.length - 1;
  const batchSize = Math.min(groupCount, Math.max(GROUPS_PER_BATCH, slotCount));
  const vectorStride = roundUp(slotCount, 16);
  const maxGroupSize = allStarts.reduce((size, start, index) => Math.max(size, start - (allStarts[index - 1] ?? 0)), 0);
  const scratchStride = isJackknife
    ? 4 * vectorStride + roundUp(Math.min(slotCount, maxGroupSize) ** 2, 16)
    : vectorStride;
  const sums = workspace.allocateFloat64(batchSize * slotCount);
  const nullSums = workspace.allocateFloat64(isJackknife ? sums.length : 0);
  const groupsPerTask = Math.ceil(batchSize / TASKS_PER_BATCH);
  const job = workspace.createStruct(GroupScoreJob, {
    design: loadedDesign.struct,
    weights: loadedDesign.weights,
    scores: workspace.allocateFloat64(scores),
    rowsByGroup,
    groupsPerTask,
    gram: isJackknife ? workspace.allocateFloat64(gram.data) : undefined,
    inverseGram: isJackknife ? workspace.allocateFloat64(inverseGram.data) : undefined,
    sums,
    nullSums,
    rowSlots: workspace.allocateInt32(threadCount * vectorStride),
    scratch: workspace.allocateUninitialized(Float64Array<SharedArrayBuffer>, threadCount * scratchStride),
    vectorStride,
    scratchStride,
  });
  const nullSum = new Float64Array(slotCount);
  function computeBatch(firstGroup: number): Matrix {
    const count = Math.min(batchSize, groupCount - firstGroup);
    sums.fill(0);
    nullSums.fill(0);
    job.set({ groupStarts: groupStarts.subarray(firstGroup), groupCount: count });
    workspace.runParallel(workspace.loadKernel(kernel).sumGroupScores, job, Math.ceil(count / groupsPerTask));
    for (let start = 0; start < nullSums.length; start += slotCount)
      for (let slot = 0; slot < slotCount; slot++) nullSum[slot] += nullSums[start + slot];
    const batch = Matrix.fromColumnMajor(new Float64Array(sums.subarray(0, count * slotCount)), slotCount, count);
    return computeInnerProducts(batch, whitening, threadCount);
  }
  let factor = computeBatch(0);
  if (groupCount > whitening.columns) {
    const meat = computeInnerProducts(factor, factor, threadCount);
    for (let firstGroup = batchSize; firstGroup < groupCount; firstGroup += batchSize) {
      const batch = computeBatch(firstGroup);
      const { data } = computeInnerProducts(batch, batch, threadCount);
      for (let index = 0; index < data.length; index++) meat.data[index] += data[index];
    }
    factor = computeCholeskyFactor(meat, PIVOT_TOLERANCE);
  }
  const undefinedDirection = nullSum.some(Boolean)
    ? Float64Array.from(getColumns(whitening), (column) => dot(column, nullSum))
    : undefined;
  return { factor, groupCount, undefinedDirection };
}
