// The layout of small trees for the SIMD scorer, which compares bytes, 16 rows at a time.
//
// A lane stores one byte per row for one slot: its rank among up to 254 thresholds, or its category code. Each row has
// a position, updated by a tree's splits in order. All start at 0, and split `s` moves those that go right to `s + 1`.
import { CATEGORICAL, MISSING_LEFT, type Tree } from "../tree.ts";
import { CHILDREN_OFFSET, FLAGS_OFFSET, type PackedTrees, SLOT_OFFSET, WORDS_PER_SPLIT } from "./packed.ts";
import { shouldGoLeft } from "./traversal.ts";

/** Positions are bytes. Near this size, testing every split costs as much as traversal. */
const MAX_SPLIT_COUNT = 255;
/** Of a byte's values, one marks a missing value and one is above every threshold or listed code. */
const LANE_CAPACITY = 254;
/** With more slots than this, quantizing all of them to bytes costs more than traversal. */
const MAX_SLOT_COUNT = 4096;

/** The arrays of the kernel's `ScoreJob` that describe lanes and steps. */
export interface LanePlan {
  /** For each lane: its slot, the start of its search tree in `edges`, and that tree's depth, or 0 for codes. */
  readonly lanes: Int32Array;
  readonly edges: Float64Array;
  /** Each tree's first step, then the end. A tree without steps is traversed instead. */
  readonly stepStarts: Int32Array;
  /** For each step: its row of bytes, its position, the highest byte that goes left, and its byte set or −1. */
  readonly steps: Int32Array;
  /** For each categorical step, 32 bytes: a bit for each byte value that goes right. */
  readonly byteSets: Uint8Array;
  /** For each tree `t` with steps, from `stepStarts[t] + t` on: each position's offset in `leafValues`. */
  readonly leafOffsets: Int32Array;
}

function canUseLanes({ left, categories }: Tree): boolean {
  return left.length <= MAX_SPLIT_COUNT && categories.every((code) => code < LANE_CAPACITY);
}

/** Appends thresholds as a complete binary search tree in level order, from index 1 on, and returns its depth. */
function appendSearchTree(edges: number[], sortedThresholds: Float64Array): number {
  const depth = 32 - Math.clz32(sortedThresholds.length);
  edges.push(0);
  for (let stride = 2 ** depth; stride > 1; stride /= 2) {
    for (let rank = stride / 2 - 1; rank < 2 ** depth; rank += stride) edges.push(sortedThresholds[rank] ?? Infinity);
  }
  return depth;
}

/** Creates the lanes for `splitOffsets`. `locateSplit` returns a split's lane and its threshold's rank in that lane. */
function createLaneLayout({ words, thresholds, slots }: PackedTrees, splitOffsets: readonly number[]) {
  const ranks = slots.map(() => new Map<number, number>());
  const codeLanes = new Map<number, number>();
  const lanes: number[] = [];
  const edges: number[] = [];
  for (const splitOffset of splitOffsets) {
    const slot = words[splitOffset + SLOT_OFFSET];
    if (!(words[splitOffset + FLAGS_OFFSET] & CATEGORICAL)) ranks[slot].set(thresholds[splitOffset >> 1], 0);
    else if (!codeLanes.has(slot)) codeLanes.set(slot, lanes.push(slot, 0, 0) / 3 - 1);
  }
  const firstLanes = ranks.map((thresholdRanks, slot) => {
    const firstLane = lanes.length / 3;
    const sortedThresholds = Float64Array.from(thresholdRanks.keys()).sort();
    for (let rank = 0; rank < sortedThresholds.length; rank++) thresholdRanks.set(sortedThresholds[rank], rank);
    for (let start = 0; start < sortedThresholds.length; start += LANE_CAPACITY) {
      lanes.push(slot, edges.length, appendSearchTree(edges, sortedThresholds.subarray(start, start + LANE_CAPACITY)));
    }
    return firstLane;
  });

  function locateSplit(splitOffset: number): [lane: number, rank: number] {
    const slot = words[splitOffset + SLOT_OFFSET];
    if (words[splitOffset + FLAGS_OFFSET] & CATEGORICAL) return [codeLanes.get(slot) as number, 0];
    const rank = ranks[slot].get(thresholds[splitOffset >> 1]) as number;
    return [firstLanes[slot] + Math.floor(rank / LANE_CAPACITY), rank % LANE_CAPACITY];
  }
  return { lanes: Int32Array.from(lanes), edges: Float64Array.from(edges), locateSplit };
}

function appendByteSet(byteSets: number[], packedEnsemble: PackedTrees, splitOffset: number): number {
  const start = byteSets.length;
  for (let byte = 0; byte < 256; byte++) {
    const goesRight = !shouldGoLeft(packedEnsemble, splitOffset, byte > LANE_CAPACITY ? Number.NaN : byte);
    byteSets[start + (byte >> 3)] |= Number(goesRight) << (byte & 7);
  }
  return start;
}

function buildLanePlan(packedEnsemble: PackedTrees, trees: readonly Tree[]): LanePlan {
  const { roots, words, slots } = packedEnsemble;
  const stepStarts = new Int32Array(trees.length + 1);
  const splitOffsets: number[] = [];
  for (const [index, tree] of trees.entries()) {
    const splitCount = slots.length <= MAX_SLOT_COUNT && canUseLanes(tree) ? tree.left.length : 0;
    for (let split = 0; split < splitCount; split++) splitOffsets.push(roots[index] + split * WORDS_PER_SPLIT);
    stepStarts[index + 1] = splitOffsets.length;
  }
  const { lanes, edges, locateSplit } = createLaneLayout(packedEnsemble, splitOffsets);
  const steps = new Int32Array(4 * splitOffsets.length);
  const leafOffsets = new Int32Array(splitOffsets.length + trees.length);
  const byteSets: number[] = [];
  for (let tree = 0; tree < trees.length; tree++) {
    const firstStep = stepStarts[tree];
    for (let step = firstStep; step < stepStarts[tree + 1]; step++) {
      const splitOffset = splitOffsets[step];
      const [lane, rank] = locateSplit(splitOffset);
      // A lane has two rows of bytes. Missing is 255 in the first; the second adds 1, which wraps it to 0.
      const shift = Number(words[splitOffset + FLAGS_OFFSET] === MISSING_LEFT);
      steps[4 * step] = 2 * lane + shift;
      steps[4 * step + 2] = rank + shift;
      steps[4 * step + 3] =
        words[splitOffset + FLAGS_OFFSET] & CATEGORICAL ? appendByteSet(byteSets, packedEnsemble, splitOffset) : -1;
      for (const [side, position] of [steps[4 * step + 1], step - firstStep + 1].entries()) {
        const child = words[splitOffset + CHILDREN_OFFSET + side];
        if (child < 0) leafOffsets[firstStep + tree + position] = ~child;
        else steps[4 * (firstStep + (child - roots[tree]) / WORDS_PER_SPLIT) + 1] = position;
      }
    }
  }
  return { lanes, edges, stepStarts, steps, byteSets: Uint8Array.from(byteSets), leafOffsets };
}

const planCache = new WeakMap<PackedTrees, LanePlan>();

/** The plan for the packed form of `trees`, built on first use. */
export function getLanePlan(packedEnsemble: PackedTrees, trees: readonly Tree[]): LanePlan {
  if (!planCache.has(packedEnsemble)) planCache.set(packedEnsemble, buildLanePlan(packedEnsemble, trees));
  return planCache.get(packedEnsemble) as LanePlan;
}
