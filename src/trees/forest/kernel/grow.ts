// Grows trees depth-first, one tree per task.
import { Span } from "../../../runtime/kernel/span";
import { findSplit } from "./feature-sampling";
import { gatherBins } from "./features";
import { ForestTreeGrower, Node, WEIGHT_OFFSET } from "./grower";
import { summarizeNode } from "./node-statistics";
import { computeSideMasks, computeValidationSideMasks, partitionBySide, recordSplit } from "./partition";

/** A batch of trees. */
@unmanaged
export class GrowTreesJob {
  /** The first tree's grower. The others follow, `growerStride` bytes apart. */
  firstGrower!: ForestTreeGrower;
  growerStride!: i32;
}

function updateRowPositions(grower: ForestTreeGrower, rowIndices: Span<i32>, start: i32, rowCount: i32): void {
  if (!grower.problem.hasSparseFeatures) return;
  const rowPositions = grower.rowPositions;
  for (let index = 0; index < rowCount; index++) rowPositions[rowIndices[index]] = start + index;
}

/** Makes `node` a leaf and returns false; or splits it into `leftChild` and a right child that overwrites `node`. */
function trySplitNode(grower: ForestTreeGrower, node: Node, leftChild: Node): bool {
  const problem = grower.problem;
  const bufferIndex = node.depth & 1;
  const sourceOffset = bufferIndex * problem.features.rowCount + node.start;
  const rowIndices = grower.rowIndices.subarray(sourceOffset);
  const samples = grower.samples.subarray(2 * sourceOffset);
  const validationRows = grower.validationRows.subarray(
    bufferIndex * problem.evaluationRowCount + node.validationStart,
  );
  const mean = grower.leafMeans.subarray(grower.leafCount * max(problem.classCount, 1));
  const canSplit = node.rowCount >> 1 >= problem.minLeafRows && node.depth < problem.maxDepth;
  const isImpure = summarizeNode(grower, samples, node.rowCount, mean);
  if (
    !(
      isImpure &&
      canSplit &&
      grower.nodeTotals[WEIGHT_OFFSET] > problem.minSplitWeight &&
      findSplit(grower, node, rowIndices)
    )
  ) {
    const leaf = grower.leafCount++;
    grower.children[node.childSlot] = ~leaf;
    grower.leafWeights[leaf] = grower.nodeTotals[WEIGHT_OFFSET];
    for (let index = 0; index < node.validationCount; index++) grower.validationLeaves[validationRows[index]] = leaf;
    return false;
  }
  const split = recordSplit(grower);
  grower.children[node.childSlot] = split;

  const targetOffset = (1 - bufferIndex) * problem.features.rowCount + node.start;
  const sideMasks = grower.bestBins;
  if (problem.features.denseColumnIndices[grower.bestFeature] < 0)
    gatherBins(problem.features, grower.bestFeature, rowIndices, node.rowCount, sideMasks);
  leftChild.rowCount = computeSideMasks(grower, sideMasks, node.rowCount);
  partitionBySide<i32>(
    sideMasks,
    rowIndices.address,
    grower.rowIndices.subarray(targetOffset).address,
    node.rowCount,
    leftChild.rowCount,
  );
  partitionBySide<v128>(
    sideMasks,
    samples.address,
    grower.samples.subarray(2 * targetOffset).address,
    node.rowCount,
    leftChild.rowCount,
  );
  updateRowPositions(grower, grower.rowIndices.subarray(targetOffset), node.start, node.rowCount);
  const validationTarget = grower.validationRows.subarray(
    (1 - bufferIndex) * problem.evaluationRowCount + node.validationStart,
  );
  leftChild.validationCount = computeValidationSideMasks(grower, validationRows, sideMasks, node.validationCount);
  partitionBySide<i32>(
    sideMasks,
    validationRows.address,
    validationTarget.address,
    node.validationCount,
    leftChild.validationCount,
  );

  leftChild.start = node.start;
  leftChild.validationStart = node.validationStart;
  leftChild.depth = ++node.depth;
  leftChild.constantFeatureCount = node.constantFeatureCount;
  leftChild.childSlot = 2 * split;
  node.start += leftChild.rowCount;
  node.rowCount -= leftChild.rowCount;
  node.validationStart += leftChild.validationCount;
  node.validationCount -= leftChild.validationCount;
  node.childSlot = 2 * split + 1;
  return true;
}

/** A row drawn several times appears once, with its weight multiplied by the draw count. */
function sampleRoot(grower: ForestTreeGrower, root: Node): void {
  const problem = grower.problem;
  const unitDrawCounts = grower.unitDrawCounts;
  if (grower.drawCount > 0) for (let unit = 0; unit < problem.unitCount; unit++) unitDrawCounts[unit] = 0;
  for (let draw = 0; draw < grower.drawCount; draw++) {
    const unit = grower.nextRandomIndex(problem.unitCount);
    unitDrawCounts[unit] += 1;
  }
  let rowCount = 0;
  for (let row = 0; row < problem.features.rowCount; row++) {
    const drawCount = unitDrawCounts[problem.unitIds[row]];
    if (problem.hasSparseFeatures) grower.rowPositions[row] = drawCount > 0 ? rowCount : -1;
    grower.rowIndices[rowCount] = row;
    grower.samples.setVector(2 * rowCount, f64x2(drawCount * problem.weights[row], problem.targets[row]));
    rowCount += i32(drawCount > 0);
  }
  let validationCount = 0;
  for (let index = 0; index < problem.evaluationRowCount; index++) {
    const row = problem.evaluationRows[index];
    grower.validationLeaves[row] = -1;
    grower.validationRows[validationCount] = row;
    validationCount += i32(unitDrawCounts[problem.unitIds[row]] === 0);
  }
  root.rowCount = rowCount;
  root.validationCount = validationCount;
  // The root has no parent, so its `childSlot` is arbitrary; its left child later overwrites slot 0.
  root.start = root.validationStart = root.depth = root.constantFeatureCount = root.childSlot = 0;
}

/** Grows one tree of the batch. */
export function growTree(job: GrowTreesJob, task: i32, _thread: i32): void {
  const grower = changetype<ForestTreeGrower>(changetype<usize>(job.firstGrower) + task * job.growerStride);
  const stackBottom = grower.nodeStack.address;
  grower.splitCount = grower.leafCount = 0;
  for (let feature = 0; feature < grower.problem.features.featureCount; feature++)
    grower.candidateFeatures[feature] = feature;
  sampleRoot(grower, changetype<Node>(stackBottom));
  for (let stackTop = stackBottom; stackTop >= stackBottom;) {
    const isSplit = trySplitNode(grower, changetype<Node>(stackTop), changetype<Node>(stackTop + offsetof<Node>()));
    stackTop = isSplit ? stackTop + offsetof<Node>() : stackTop - offsetof<Node>();
  }
}
