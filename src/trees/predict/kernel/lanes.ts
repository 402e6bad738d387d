// Bytes in lanes are stored with their top bit flipped, because only the signed comparison is a single instruction.
import { Span } from "../../../runtime/kernel/span";
import { ScoreJob } from "./job";

/** Eight vectors of positions stay in registers through a whole tree. */
export const BLOCK_ROW_COUNT: i32 = 128;
const MISSING_BYTE: i32 = 255;
const OUT_OF_RANGE_CODE: u32 = 254;
const SIGN_BIT: i32 = 128;

// @inline
function getChildNode(edges: Span<f64>, node: i32, value: f64): i32 {
  return 2 * node + i32(value > edges[node]);
}

// @inline
function toByte(rank: i32, value: f64): u8 {
  return u8((rank | -i32(isNaN(value))) ^ SIGN_BIT);
}

/** Interleaves four binary searches, because each step depends on the previous one. */
function rankValues(values: Span<f64>, edges: Span<f64>, depth: i32, bytes: Span<u8>, rowCount: i32): void {
  const firstLeaf = 1 << depth;
  for (let row = 0; row < rowCount; row += 4) {
    const sourceAddress = values.subarray(row).address;
    const value0 = load<f64>(sourceAddress);
    const value1 = load<f64>(sourceAddress, 8);
    const value2 = load<f64>(sourceAddress, 16);
    const value3 = load<f64>(sourceAddress, 24);
    let node0 = 1;
    let node1 = 1;
    let node2 = 1;
    let node3 = 1;
    for (let level = depth; level > 0; level--) {
      node0 = getChildNode(edges, node0, value0);
      node1 = getChildNode(edges, node1, value1);
      node2 = getChildNode(edges, node2, value2);
      node3 = getChildNode(edges, node3, value3);
    }
    const targetAddress = bytes.subarray(row).address;
    store<u8>(targetAddress, toByte(node0 - firstLeaf, value0));
    store<u8>(targetAddress, toByte(node1 - firstLeaf, value1), 1);
    store<u8>(targetAddress, toByte(node2 - firstLeaf, value2), 2);
    store<u8>(targetAddress, toByte(node3 - firstLeaf, value3), 3);
  }
}

function copyCodes(values: Span<f64>, bytes: Span<u8>, rowCount: i32): void {
  for (let row = 0; row < rowCount; row++) {
    const value = values[row];
    bytes[row] = u8((isNaN(value) ? MISSING_BYTE : min(u32(i32(value)), OUT_OF_RANGE_CODE)) ^ SIGN_BIT);
  }
}

/** Writes each lane's two rows of bytes. */
export function fillLanes(job: ScoreJob, values: Span<f64>, bytes: Span<u8>, rowCount: i32): void {
  for (let index = 0; index < job.laneCount; index++) {
    const lane = job.lanes.subarray(3 * index);
    const source = values.subarray(lane[0] * job.stride);
    const firstByteRow = bytes.subarray(2 * index * job.tileRowCount);
    const secondByteRow = firstByteRow.subarray(job.tileRowCount);
    if (lane[2] === 0) copyCodes(source, firstByteRow, rowCount);
    else rankValues(source, job.edges.subarray(lane[1]), lane[2], firstByteRow, rowCount);
    for (let row = 0; row < rowCount; row += 16)
      secondByteRow.setVector(row, i8x16.add(firstByteRow.getVector(row), i8x16.splat(1)));
  }
}

/** Moves the rows at `sourcePosition` that go right to `targetPosition`, which exceeds every earlier position. */
// @inline
function advancePositions(positions: v128, goesRight: v128, sourcePosition: v128, targetPosition: v128): v128 {
  return i8x16.max_u(positions, v128.and(v128.and(i8x16.eq(positions, sourcePosition), goesRight), targetPosition));
}

/** Writes, for a block of bytes, 0 where a byte's bit in the 256-bit set is set, and -1 elsewhere. */
// @inline
function testMembership(bytes: usize, bitset: Span<u8>, results: Span<u8>): void {
  const bits = i8x16(1, 2, 4, 8, 16, 32, 64, -128, 0, 0, 0, 0, 0, 0, 0, 0);
  for (let row = 0; row < BLOCK_ROW_COUNT; row += 16) {
    const flippedBytes = v128.load(bytes + row);
    const index = i8x16.shr_u(flippedBytes, 3);
    const lowIndex = v128.xor(index, i8x16.splat(16));
    const byte = v128.or(i8x16.swizzle(bitset.getVector(0), lowIndex), i8x16.swizzle(bitset.getVector(16), index));
    const bit = i8x16.swizzle(bits, v128.and(flippedBytes, i8x16.splat(7)));
    results.setVector(row, i8x16.eq(v128.and(byte, bit), i8x16.splat(0)));
  }
}

/** Evaluates every split of a tree on a block of rows, and writes each row's final position. */
export function findPositions(job: ScoreJob, tree: i32, bytes: Span<u8>, positions: Span<u8>): void {
  const tileRowCount = job.tileRowCount;
  const end = job.steps.subarray(4 * job.stepStarts[tree + 1]).address;
  let targetPosition = i8x16.splat(0);
  let positions0 = targetPosition;
  let positions1 = targetPosition;
  let positions2 = targetPosition;
  let positions3 = targetPosition;
  let positions4 = targetPosition;
  let positions5 = targetPosition;
  let positions6 = targetPosition;
  let positions7 = targetPosition;
  for (let stepAddress = job.steps.subarray(4 * job.stepStarts[tree]).address; stepAddress < end; stepAddress += 16) {
    let source = bytes.subarray(load<i32>(stepAddress) * tileRowCount).address;
    let maxLeftByte = load<i32>(stepAddress, 8) ^ SIGN_BIT;
    if (load<i32>(stepAddress, 12) >= 0) {
      testMembership(source, job.byteSets.subarray(load<i32>(stepAddress, 12)), positions);
      source = positions.address;
      maxLeftByte = -1;
    }
    const thresholds = i8x16.splat(i8(maxLeftByte));
    const sourcePosition = v128.load8_splat(stepAddress, 4);
    targetPosition = i8x16.add(targetPosition, i8x16.splat(1));
    positions0 = advancePositions(
      positions0,
      i8x16.gt_s(v128.load(source), thresholds),
      sourcePosition,
      targetPosition,
    );
    positions1 = advancePositions(
      positions1,
      i8x16.gt_s(v128.load(source, 16), thresholds),
      sourcePosition,
      targetPosition,
    );
    positions2 = advancePositions(
      positions2,
      i8x16.gt_s(v128.load(source, 32), thresholds),
      sourcePosition,
      targetPosition,
    );
    positions3 = advancePositions(
      positions3,
      i8x16.gt_s(v128.load(source, 48), thresholds),
      sourcePosition,
      targetPosition,
    );
    positions4 = advancePositions(
      positions4,
      i8x16.gt_s(v128.load(source, 64), thresholds),
      sourcePosition,
      targetPosition,
    );
    positions5 = advancePositions(
      positions5,
      i8x16.gt_s(v128.load(source, 80), thresholds),
      sourcePosition,
      targetPosition,
    );
    positions6 = advancePositions(
      positions6,
      i8x16.gt_s(v128.load(source, 96), thresholds),
      sourcePosition,
      targetPosition,
    );
    positions7 = advancePositions(
      positions7,
      i8x16.gt_s(v128.load(source, 112), thresholds),
      sourcePosition,
      targetPosition,
    );
  }
  positions.setVector(0, positions0);
  positions.setVector(16, positions1);
  positions.setVector(32, positions2);
  positions.setVector(48, positions3);
  positions.setVector(64, positions4);
  positions.setVector(80, positions5);
  positions.setVector(96, positions6);
  positions.setVector(112, positions7);
}
