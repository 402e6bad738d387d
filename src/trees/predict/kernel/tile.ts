import { Span } from "../../../runtime/kernel/span";
import { ScoreJob } from "./job";
import { BLOCK_ROW_COUNT, fillLanes, findPositions } from "./lanes";
import { traverseTree } from "./traversal";

// @inline
function addLeafValuePair(sums: usize, positions: usize, leafOffsets: Span<i32>, values: Span<f64>, row: i32): void {
  const firstAddress = values.subarray(leafOffsets[load<u8>(positions + row)]).address;
  const secondAddress = values.subarray(leafOffsets[load<u8>(positions + row, 1)]).address;
  const pair = v128.load64_lane(secondAddress, v128.load64_zero(firstAddress), 1);
  v128.store(sums + (row << 3), f64x2.add(v128.load(sums + (row << 3)), pair));
}

function addLeafValuesByPosition(
  sums: Span<f64>,
  positions: Span<u8>,
  leafOffsets: Span<i32>,
  values: Span<f64>,
  rowCount: i32,
): void {
  for (let row = 0; row < rowCount; row += 8) {
    const sumAddress = sums.subarray(row).address;
    const positionAddress = positions.subarray(row).address;
    addLeafValuePair(sumAddress, positionAddress, leafOffsets, values, 0);
    addLeafValuePair(sumAddress, positionAddress, leafOffsets, values, 2);
    addLeafValuePair(sumAddress, positionAddress, leafOffsets, values, 4);
    addLeafValuePair(sumAddress, positionAddress, leafOffsets, values, 6);
  }
}

function addLeafValuesByOffset(sums: Span<f64>, leaves: Span<i32>, values: Span<f64>, rowCount: i32): void {
  for (let row = 0; row < rowCount; row++) sums[row] += values[~leaves[row]];
}

/** Scores one tile of a panel's rows. Past the last row, full blocks compute on padding, which is never read. */
export function scoreTile(job: ScoreJob, tile: i32, thread: i32): void {
  const tileRowCount = job.tileRowCount;
  const rowCount = min(tileRowCount, job.rowCount - tile * tileRowCount);
  const values = job.values.subarray(tile * tileRowCount);
  const sums = job.sums.subarray(tile * tileRowCount);
  const laneBytes = job.laneBytes.subarray(thread * (2 * job.laneCount + 1) * tileRowCount);
  const positions = laneBytes.subarray(2 * job.laneCount * tileRowCount);
  const leaves = job.cursors.subarray(thread * 3 * tileRowCount);
  for (let output = 0; output < job.outputCount; output++) {
    for (let row = 0; row < rowCount; row++) sums[row + output * job.stride] = job.baseScores[output];
  }
  fillLanes(job, values, laneBytes, rowCount);
  for (let tree = 0; tree < job.treeCount; tree++) {
    const hasSteps = job.stepStarts[tree + 1] > job.stepStarts[tree];
    if (!hasSteps) traverseTree(job, tree, values, rowCount, leaves, leaves.subarray(tileRowCount));
    else
      for (let row = 0; row < rowCount; row += BLOCK_ROW_COUNT)
        findPositions(job, tree, laneBytes.subarray(row), positions.subarray(row));
    for (let outputIndex = 0; outputIndex < job.leafWidth; outputIndex++) {
      const target = sums.subarray(((tree * job.leafWidth + outputIndex) % job.outputCount) * job.stride);
      const leafValues = job.leafValues.subarray(outputIndex);
      if (hasSteps)
        addLeafValuesByPosition(
          target,
          positions,
          job.leafOffsets.subarray(job.stepStarts[tree] + tree),
          leafValues,
          rowCount,
        );
      else addLeafValuesByOffset(target, leaves, leafValues, rowCount);
    }
  }
}
