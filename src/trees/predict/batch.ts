// Batch prediction in the kernel. While the workers score one panel, the calling thread reads the next.

import { Matrix } from "../../linalg/matrix.ts";
import { openWorkspace, type Workspace } from "../../runtime/workspace.ts";
import type { Features } from "../../table/input.ts";
import type { Tree } from "../tree.ts";
import { PanelReader } from "./feature-slots.ts";
import { kernel, ScoreJob } from "./kernel.generated.ts";
import { getLanePlan, type LanePlan } from "./lane-plan.ts";
import type { PackedTrees } from "./packed.ts";

/** The kernel evaluates small trees on blocks of this many rows. */
const BLOCK_ROW_COUNT = 128;
/** A tile is one task. Its bytes should fit the first-level cache. */
const SIMD_TILE_ROW_COUNT = 256;
/** Traversal reads each tree once per tile, so longer tiles are faster until their values exceed the L2 cache. */
const TRAVERSAL_TILE_ROW_COUNT = 2048;
/** The number of values in a kernel panel. */
export const PANEL_VALUE_COUNT = 2 ** 19;

function chooseTileSizes(packedEnsemble: PackedTrees, plan: LanePlan, rowCount: number, threadCount: number) {
  const rowAlignment = plan.lanes.length > 0 ? BLOCK_ROW_COUNT : 8;
  const rowCapacity = PANEL_VALUE_COUNT / (packedEnsemble.slots.length + packedEnsemble.baseScores.length);
  const isMostlyTraversed = plan.steps.length < packedEnsemble.words.length / 4;
  const targetRowCount = Math.min(
    isMostlyTraversed ? TRAVERSAL_TILE_ROW_COUNT : SIMD_TILE_ROW_COUNT,
    rowCapacity / 2,
    rowCount / threadCount,
  );
  const tileRowCount = Math.ceil(targetRowCount / rowAlignment) * rowAlignment;
  const tileCount = Math.min(
    Math.ceil(rowCapacity / tileRowCount / threadCount) * threadCount,
    Math.ceil(rowCount / tileRowCount),
  );
  return { tileRowCount, panelRowCount: tileCount * tileRowCount };
}

function createJob(
  workspace: Workspace,
  packedEnsemble: PackedTrees,
  plan: LanePlan,
  tileRowCount: number,
  stride: number,
) {
  const byteSets = workspace.allocateUninitialized(Uint8Array<SharedArrayBuffer>, plan.byteSets.length);
  byteSets.set(plan.byteSets);
  const laneCount = plan.lanes.length / 3;
  return workspace.createStruct(ScoreJob, {
    treeCount: packedEnsemble.roots.length,
    outputCount: packedEnsemble.baseScores.length,
    leafWidth: packedEnsemble.leafWidth,
    baseScores: workspace.allocateFloat64(packedEnsemble.baseScores),
    roots: workspace.allocateInt32(packedEnsemble.roots),
    treeWordCounts: workspace.allocateInt32(packedEnsemble.treeWordCounts),
    words: workspace.allocateInt32(packedEnsemble.words),
    categoryBitsets: workspace.allocateInt32(packedEnsemble.categoryBitsets),
    leafValues: workspace.allocateFloat64(packedEnsemble.leafValues),
    laneCount,
    lanes: workspace.allocateInt32(plan.lanes),
    edges: workspace.allocateFloat64(plan.edges),
    stepStarts: workspace.allocateInt32(plan.stepStarts),
    steps: workspace.allocateInt32(plan.steps),
    byteSets,
    leafOffsets: workspace.allocateInt32(plan.leafOffsets),
    tileRowCount,
    stride,
    laneBytes: workspace.allocateUninitialized(
      Uint8Array<SharedArrayBuffer>,
      workspace.threadCount * (2 * laneCount + 1) * tileRowCount,
    ),
    cursors: workspace.allocateUninitialized(Int32Array<SharedArrayBuffer>, workspace.threadCount * 3 * tileRowCount),
  });
}

/** Bit-identical to `traverseRows`: each row sums its trees in order. */
export function scoreBatch(
  packedEnsemble: PackedTrees,
  trees: readonly Tree[],
  features: Features,
  threads?: number,
): Matrix {
  const { rows: rowCount } = features;
  const outputCount = packedEnsemble.baseScores.length;
  using workspace = openWorkspace({ threads, operationCount: 20 * rowCount * trees.length });
  const { scoreTile } = workspace.loadKernel(kernel);
  const plan = getLanePlan(packedEnsemble, trees);
  const { tileRowCount, panelRowCount } = chooseTileSizes(packedEnsemble, plan, rowCount, workspace.threadCount);
  // A stride that is a power of two would put all of a row's values into one cache set.
  const stride = panelRowCount + 8;
  const job = createJob(workspace, packedEnsemble, plan, tileRowCount, stride);
  const panels = Array.from({ length: rowCount > panelRowCount ? 2 : 1 }, () => ({
    values: workspace.allocateUninitialized(Float64Array<SharedArrayBuffer>, stride * packedEnsemble.slots.length),
    stride,
  }));
  const sums = workspace.allocateUninitialized(Float64Array<SharedArrayBuffer>, stride * outputCount);
  const scores = Matrix.zeros(rowCount, outputCount);
  const reader = new PanelReader(packedEnsemble, features);
  reader.readRows(panels[0], Math.min(rowCount, panelRowCount));
  for (
    let firstRow = 0, bufferIndex = 0;
    firstRow < rowCount;
    firstRow += panelRowCount, bufferIndex = 1 - bufferIndex
  ) {
    const currentRowCount = Math.min(panelRowCount, rowCount - firstRow);
    const nextRowCount = Math.min(panelRowCount, rowCount - firstRow - currentRowCount);
    job.set({ rowCount: currentRowCount, values: panels[bufferIndex].values, sums });
    const readNextPanel = nextRowCount > 0 ? () => reader.readRows(panels[1 - bufferIndex], nextRowCount) : undefined;
    workspace.runParallel(scoreTile, job, Math.ceil(currentRowCount / tileRowCount), readNextPanel);
    for (let output = 0; output < outputCount; output++) {
      scores.data.set(sums.subarray(output * stride, output * stride + currentRowCount), firstRow + output * rowCount);
    }
  }
  return scores;
}
