// The leaf values of quantile regression, whose gradients give a direction but no distance.
import type { RowState } from "./row-state.ts";

/** Returns the smallest value whose cumulative weight fraction is at least `quantile`. Overwrites both arrays. */
export function computeWeightedQuantile(values: Float64Array, weights: Float64Array, quantile: number): number {
  let targetWeight = 0;
  for (let index = 0; index < weights.length; index++) targetWeight += quantile * weights[index];
  // Quickselect: summing each side's weight and then compacting one side needs no data-dependent branch.
  for (let iteration = 1, length = values.length; ; iteration++) {
    // Golden-ratio pivot indices avoid the worst case on sorted or organ-pipe input.
    const pivot = values[Math.floor(((iteration * 0.618034) % 1) * length)];
    let [weightBelow, weightAtOrBelow] = [0, 0];
    for (let index = 0; index < length; index++) {
      weightBelow += +(values[index] < pivot) * weights[index];
      weightAtOrBelow += +(values[index] <= pivot) * weights[index];
    }
    const direction = targetWeight <= weightBelow ? -1 : +(targetWeight > weightAtOrBelow);
    if (direction > 0) targetWeight -= weightAtOrBelow;
    length = direction && compactPartition(values, weights, length, pivot, direction);
    if (length === 0) return pivot;
  }
}

/** Moves the values above `pivot`, or with `direction` −1 those below it, to the front. Returns their count. */
function compactPartition(
  values: Float64Array,
  weights: Float64Array,
  length: number,
  pivot: number,
  direction: number,
): number {
  let retainedCount = 0;
  for (let index = 0; index < length; index++) {
    const value = values[index];
    values[retainedCount] = value;
    weights[retainedCount] = weights[index];
    retainedCount += +(direction * value > direction * pivot);
  }
  return retainedCount;
}

/** Returns a function that sets each of the given leaf values to a quantile of the residuals of its training rows. */
export function createQuantileRefitter(
  { leafIndices, weights }: RowState,
  targets: ArrayLike<number>,
  quantile: number,
): (scores: Float64Array, values: Float64Array) => void {
  const residuals = new Float64Array(targets.length);
  const sortedWeights = new Float64Array(targets.length);
  return (scores, values) => {
    const writeOffsets = new Int32Array(values.length + 1);
    for (let row = 0; row < targets.length; row++) if (weights[row] > 0) writeOffsets[leafIndices[row] + 1]++;
    for (let leaf = 0; leaf < values.length; leaf++) writeOffsets[leaf + 1] += writeOffsets[leaf];
    for (let row = 0; row < targets.length; row++) {
      if (!(weights[row] > 0)) continue;
      const writeIndex = writeOffsets[leafIndices[row]]++;
      residuals[writeIndex] = targets[row] - scores[row];
      sortedWeights[writeIndex] = weights[row];
    }
    for (let leaf = 0, start = 0; leaf < values.length; start = writeOffsets[leaf++]) {
      const end = writeOffsets[leaf];
      values[leaf] =
        end > start
          ? computeWeightedQuantile(residuals.subarray(start, end), sortedWeights.subarray(start, end), quantile)
          : 0;
    }
  };
}
