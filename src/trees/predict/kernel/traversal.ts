// Traversal of large trees. A cursor is a row and its current split. Many independent cursors advance in turn, so that
// cache misses overlap and no branch depends on the direction that a row takes.
import { Span } from "../../../runtime/kernel/span";
import { ScoreJob } from "./job";

const MISSING_LEFT: i32 = 1;
const CATEGORICAL: i32 = 2;
/** The rows of this many cursors stay in the L1 cache. */
const MAX_CURSOR_COUNT: i32 = 64;

// @inline
function isInSet(categoryBitsets: Span<i32>, splitAddress: usize, value: f64): i32 {
  const code = u32(i32(value));
  const isInRange = i32(code < load<u32>(splitAddress, 4));
  return (categoryBitsets[load<i32>(splitAddress) + ((code >> 5) & -isInRange)] >> code) & isInRange;
}

/** 0 if a value goes left at the split with this address, and otherwise 1. */
// @inline
export function getSplitSide(categoryBitsets: Span<i32>, splitAddress: usize, value: f64): i32 {
  const flags = load<i32>(splitAddress, 12);
  let side = i32(value > load<f64>(splitAddress));
  if (flags & CATEGORICAL) side = 1 - isInSet(categoryBitsets, splitAddress, value);
  return value >= -Infinity ? side : ~flags & MISSING_LEFT;
}

// @inline
function loadSplitValue(words: Span<i32>, cursor: usize, values: Span<f64>, stride: i32): f64 {
  return values[load<i32>(cursor) + load<i32>(words.subarray(load<i32>(cursor, 4)).address, 8) * stride];
}

// @inline
function advanceCursor(categoryBitsets: Span<i32>, words: Span<i32>, cursor: usize, value: f64): void {
  const splitAddress = words.subarray(load<i32>(cursor, 4)).address;
  store<i32>(cursor, load<i32>(splitAddress + (getSplitSide(categoryBitsets, splitAddress, value) << 2), 16), 4);
}

/** Advances the cursors before `end`, rounded up to a multiple of 8, by one level. All values are loaded first. */
function advanceCursors(job: ScoreJob, values: Span<f64>, cursors: usize, end: usize): void {
  const words = job.words;
  const categoryBitsets = job.categoryBitsets;
  const stride = job.stride;
  for (let cursor = cursors; cursor < end; cursor += 64) {
    const value0 = loadSplitValue(words, cursor, values, stride);
    const value1 = loadSplitValue(words, cursor + 8, values, stride);
    const value2 = loadSplitValue(words, cursor + 16, values, stride);
    const value3 = loadSplitValue(words, cursor + 24, values, stride);
    const value4 = loadSplitValue(words, cursor + 32, values, stride);
    const value5 = loadSplitValue(words, cursor + 40, values, stride);
    const value6 = loadSplitValue(words, cursor + 48, values, stride);
    const value7 = loadSplitValue(words, cursor + 56, values, stride);
    advanceCursor(categoryBitsets, words, cursor, value0);
    advanceCursor(categoryBitsets, words, cursor + 8, value1);
    advanceCursor(categoryBitsets, words, cursor + 16, value2);
    advanceCursor(categoryBitsets, words, cursor + 24, value3);
    advanceCursor(categoryBitsets, words, cursor + 32, value4);
    advanceCursor(categoryBitsets, words, cursor + 40, value5);
    advanceCursor(categoryBitsets, words, cursor + 48, value6);
    advanceCursor(categoryBitsets, words, cursor + 56, value7);
  }
}

/** A bitmask of the first `cursorCount` cursors that have reached a leaf. */
// @inline
function findFinishedCursors(cursors: Span<i32>, cursorCount: i32): u64 {
  let finishedMask: u64 = 0;
  for (let firstCursor = 0; firstCursor < cursorCount; firstCursor += 4) {
    const children = v128.shuffle<i32>(
      cursors.getVector(2 * firstCursor),
      cursors.getVector(2 * firstCursor + 4),
      1,
      3,
      5,
      7,
    );
    finishedMask |= u64(i32x4.bitmask(children)) << firstCursor;
  }
  return finishedMask & (u64.MAX_VALUE >> (MAX_CURSOR_COUNT - cursorCount));
}

/** Reads one word per cache line. Sequential reads are many times faster than the cursors' random accesses. */
function prefetchCacheLines(start: usize, end: usize): i32 {
  let sum = 0;
  for (let lineAddress = start; lineAddress < end; lineAddress += 64) sum += load<i32>(lineAddress);
  return sum;
}

// @inline
function setCursor(cursors: Span<i32>, cursor: i32, row: i32, split: i32): void {
  cursors[2 * cursor] = row;
  cursors[2 * cursor + 1] = split;
}

/** Writes the leaf that each row reaches in a tree. */
export function traverseTree(
  job: ScoreJob,
  tree: i32,
  values: Span<f64>,
  rowCount: i32,
  leaves: Span<i32>,
  cursors: Span<i32>,
): void {
  const root = job.roots[tree];
  if (root < 0) {
    for (let row = 0; row < rowCount; row++) leaves[row] = root;
    return;
  }
  const wordCount = job.treeWordCounts[tree];
  // Storing the sum keeps the loads from being optimized away.
  if (wordCount < 64 * rowCount)
    leaves[0] = prefetchCacheLines(job.words.subarray(root).address, job.words.subarray(root + wordCount).address);
  let cursorCount = min(rowCount, MAX_CURSOR_COUNT);
  for (let row = 0; row < cursorCount; row++) setCursor(cursors, row, row, root);
  for (let nextRow = cursorCount; cursorCount > 0;) {
    for (let paddingCursor = cursorCount; paddingCursor & 7; paddingCursor++)
      setCursor(cursors, paddingCursor, 0, root);
    advanceCursors(job, values, cursors.address, cursors.subarray(2 * cursorCount).address);
    // A finished cursor starts on the next row, or is replaced by the last cursor.
    for (let finishedMask = findFinishedCursors(cursors, cursorCount); finishedMask !== 0;) {
      const cursor = 63 - i32(clz(finishedMask));
      finishedMask ^= u64(1) << cursor;
      leaves[cursors[2 * cursor]] = cursors[2 * cursor + 1];
      if (nextRow < rowCount) setCursor(cursors, cursor, nextRow++, root);
      else {
        cursorCount--;
        setCursor(cursors, cursor, cursors[2 * cursorCount], cursors[2 * cursorCount + 1]);
      }
    }
  }
}
