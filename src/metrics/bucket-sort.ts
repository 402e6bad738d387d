// Bucket sort for scores, which is several times faster than a comparison sort.

/** Scores, with optional weights. */
export interface WeightedScores {
  readonly scores: Float64Array;
  readonly weights?: Float64Array;
}

/** Runs up to this long are left to the final insertion sort. */
const MAX_INSERTION_SORT_LENGTH = 24;
/** With more than 2¹² buckets, the write cursors would span more cache lines than the cache holds. */
const MAX_BUCKET_BITS = 12;

/** Fills the zero-initialized `cursors` with each bucket's start index. Returns the largest bucket size. */
function computeBucketStarts(buckets: Uint16Array, length: number, cursors: Int32Array, start: number): number {
  for (let index = 0; index < length; index++) cursors[buckets[index]]++;
  let maxBucketSize = 0;
  for (let bucket = 0; bucket < cursors.length; bucket++) {
    const count = cursors[bucket];
    cursors[bucket] = start;
    start += count;
    if (count > maxBucketSize) maxBucketSize = count;
  }
  return maxBucketSize;
}

/** A double's sign, exponent and first 20 bits, as an integer that sorts as the doubles do. */
function getSortKey(words: Int32Array, row: number): number {
  return words[2 * row + 1] ^ ((words[2 * row + 1] >> 31) >>> 1);
}

/**
 * Replaces each row's group id by its bucket index, and returns the bucket count per group. This first level uses the
 * high bits of the scores, so no bucket spans more than two powers of two, whatever the range of the scores.
 */
function assignRadixBuckets({ buffer, byteOffset, length }: Float64Array, groupIds: Uint16Array): number {
  const words = new Int32Array(buffer, byteOffset, 2 * length);
  let minKey = getSortKey(words, 0);
  let maxKey = minKey;
  for (let row = 0; row < length; row++) {
    const key = getSortKey(words, row);
    if (key < minKey) minKey = key;
    if (key > maxKey) maxKey = key;
  }
  const bitCount = Math.min(MAX_BUCKET_BITS, 32 - Math.clz32(length));
  const shift = Math.max(0, 32 - Math.clz32(maxKey - minKey) - bitCount);
  for (let row = 0; row < length; row++)
    groupIds[row] = (groupIds[row] << bitCount) | ((getSortKey(words, row) - minKey) >>> shift);
  return 1 << bitCount;
}

/** Assigns each score to an equal-width bucket, and returns the bucket count. */
function assignUniformBuckets(scores: Float64Array, buckets: Uint16Array): number {
  let minScore = Infinity;
  let maxScore = -Infinity;
  for (let index = 0; index < scores.length; index++) {
    const score = scores[index];
    if (score < minScore) minScore = score;
    if (score > maxScore) maxScore = score;
  }
  const range = maxScore - minScore;
  if (range === 0) return 1;
  const lastBucket = Math.min(scores.length, 1 << MAX_BUCKET_BITS);
  for (let index = 0; index < scores.length; index++)
    buckets[index] = (((scores[index] - minScore) / range) * lastBucket) | 0;
  return lastBucket + 1;
}

/** Writes each item at its bucket's cursor. On return, `cursors` holds each bucket's end index. */
function scatterToBuckets(
  source: WeightedScores,
  target: WeightedScores,
  buckets: Uint16Array,
  cursors: Int32Array,
  length: number,
) {
  const { scores, weights } = source;
  const { scores: targetScores, weights: targetWeights } = target;
  for (let index = 0; index < length; index++) {
    const targetIndex = cursors[buckets[index]]++;
    targetScores[targetIndex] = scores[index];
    if (targetWeights) targetWeights[targetIndex] = (weights as Float64Array)[index];
  }
}

/** Recursively splits each long run into buckets. Overwrites `buckets` and `scratch`. */
function splitRuns(
  items: WeightedScores,
  scratch: WeightedScores,
  buckets: Uint16Array,
  ends: Int32Array,
  start: number,
) {
  for (let run = 0; run < ends.length; start = ends[run++]) {
    const length = ends[run] - start;
    if (length <= MAX_INSERTION_SORT_LENGTH) continue;
    const count = assignUniformBuckets(items.scores.subarray(start, ends[run]), buckets);
    if (count === 1) continue;
    scratch.scores.set(items.scores.subarray(start, ends[run]));
    if (items.weights) scratch.weights?.set(items.weights.subarray(start, ends[run]));
    const cursors = new Int32Array(count);
    const maxBucketSize = computeBucketStarts(buckets, length, cursors, start);
    scatterToBuckets(scratch, items, buckets, cursors, length);
    if (maxBucketSize > MAX_INSERTION_SORT_LENGTH) splitRuns(items, scratch, buckets, cursors, start);
  }
}

function sortByInsertion({ scores, weights }: WeightedScores): void {
  for (let index = 1; index < scores.length; index++) {
    const score = scores[index];
    if (scores[index - 1] <= score) continue;
    const weight = weights ? weights[index] : 1;
    let targetIndex = index;
    for (; targetIndex > 0 && scores[targetIndex - 1] > score; targetIndex--) {
      scores[targetIndex] = scores[targetIndex - 1];
      if (weights) weights[targetIndex] = weights[targetIndex - 1];
    }
    scores[targetIndex] = score;
    if (weights) weights[targetIndex] = weight;
  }
}

/** The finite scores of groups 0 and 1, each in increasing order; group 2 is omitted. Overwrites `groupIds`. */
export function sortScoresByGroup(input: WeightedScores, groupIds: Uint16Array): WeightedScores[] {
  const allocateScores = (length: number): WeightedScores => ({
    scores: new Float64Array(length),
    weights: input.weights && new Float64Array(length),
  });
  const bucketsPerGroup = assignRadixBuckets(input.scores, groupIds);
  const cursors = new Int32Array(3 * bucketsPerGroup);
  const scratch = allocateScores(computeBucketStarts(groupIds, groupIds.length, cursors, 0));
  const items = allocateScores(groupIds.length);
  scatterToBuckets(input, items, groupIds, cursors, groupIds.length);
  splitRuns(items, scratch, groupIds, cursors.subarray(0, 2 * bucketsPerGroup), 0);
  const groupStarts = [0, cursors[bucketsPerGroup - 1], cursors[2 * bucketsPerGroup - 1]];
  return [0, 1].map((groupId) => {
    const sliceGroup = (values: Float64Array): Float64Array =>
      values.subarray(groupStarts[groupId], groupStarts[groupId + 1]);
    const group = { scores: sliceGroup(items.scores), weights: items.weights && sliceGroup(items.weights) };
    sortByInsertion(group);
    return group;
  });
}
