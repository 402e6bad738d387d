// Quantiles by selection: a pilot sample brackets each quantile recursively, until the bracket is small enough to sort.
import { createRandom, type Random } from "../core/random.ts";
import { takeFloat64 } from "../table/column.ts";

/** Up to this length, sorting is as fast as selection. */
const MAX_SORT_LENGTH = 1000;

/** The values within an interval. */
interface Bracket {
  readonly values: Float64Array;
  /** Absent if every weight is 1. */
  readonly weights?: Float64Array;
  /** The total weight of the values below the interval. */
  readonly weightBelow: number;
}

function takeBracketRows({ values, weights }: Bracket, rowIndices: Int32Array, weightBelow: number): Bracket {
  return { values: takeFloat64(values, rowIndices), weights: weights && takeFloat64(weights, rowIndices), weightBelow };
}

/** The non-missing values from `lower` to `upper`, inclusive. */
function narrowBracket(bracket: Bracket, lower: number, upper: number, scratchIndices: Int32Array): Bracket {
  const { values, weights } = bracket;
  let count = 0;
  let countBelow = 0;
  for (let row = 0; row < values.length; row++) {
    const value = values[row];
    scratchIndices[count] = row;
    count += +(value >= lower) & +(value <= upper);
    countBelow += +(value < lower);
  }
  return takeBracketRows(
    bracket,
    scratchIndices.subarray(0, count),
    bracket.weightBelow + (weights ? sumWeightsBelow(values, weights, lower) : countBelow),
  );
}

function sumWeightsBelow(values: Float64Array, weights: Float64Array, threshold: number): number {
  let totalWeight = 0;
  for (let row = 0; row < values.length; row++) totalWeight += weights[row] * +(values[row] < threshold);
  return totalWeight;
}

/** The total weight of the values that are not missing. */
function sumWeights({ values, weights }: Bracket): number {
  if (weights) return weights.reduce((sum, weight, row) => (Number.isNaN(values[row]) ? sum : sum + weight), 0);
  return values.length - countMissing(values);
}

function countMissing(values: Float64Array): number {
  let missingCount = 0;
  for (let row = 0; row < values.length; row++) missingCount += +Number.isNaN(values[row]);
  return missingCount;
}

/** For each rank, the first value at which the cumulative weight exceeds it; ±Infinity outside the bracket. */
function selectBySorting(bracket: Bracket, ranks: readonly number[], scratchIndices: Int32Array): number[] {
  const { values, weights, weightBelow } = narrowBracket(bracket, -Infinity, Infinity, scratchIndices);
  if (!weights) {
    values.sort();
    return ranks.map((rank) => (rank < weightBelow ? -Infinity : (values[Math.floor(rank - weightBelow)] ?? Infinity)));
  }
  const order = [...values.keys()].sort((first, second) => values[first] - values[second] || 0);
  return ranks.map((rank) => {
    let [cumulativeWeight, sortedIndex] = [weightBelow, 0];
    while (cumulativeWeight <= rank && sortedIndex < order.length) cumulativeWeight += weights[order[sortedIndex++]];
    return sortedIndex === 0 ? -Infinity : cumulativeWeight > rank ? values[order[sortedIndex - 1]] : Infinity;
  });
}

/** The values at two adjacent ranks of a bracket whose weights sum to `totalWeight`. */
function selectRanks(
  bracket: Bracket,
  totalWeight: number,
  ranks: readonly number[],
  scratchIndices: Int32Array,
  random: Random,
): number[] {
  const { length } = bracket.values;
  if (length <= MAX_SORT_LENGTH) return selectBySorting(bracket, ranks, scratchIndices);
  const sampleIndices = new Int32Array(Math.ceil(4 * Math.sqrt(length))).map(() => Math.floor(random() * length));
  const pilotSample = takeBracketRows(bracket, sampleIndices, 0);
  const [probability, margin] = [(ranks[0] - bracket.weightBelow) / totalWeight, 2 / Math.sqrt(sampleIndices.length)];
  const [lower, upper] = selectBySorting(
    pilotSample,
    [(probability - margin) * sumWeights(pilotSample), (probability + margin) * sumWeights(pilotSample)],
    scratchIndices,
  );
  const innerBracket = narrowBracket(bracket, lower, upper, scratchIndices);
  const innerWeight = sumWeights(innerBracket);
  if (ranks[0] < innerBracket.weightBelow || ranks[1] >= innerBracket.weightBelow + innerWeight)
    return selectBySorting(bracket, ranks, scratchIndices);
  if (lower === upper) return [lower, upper];
  return innerBracket.values.length < length / 2
    ? selectRanks(innerBracket, innerWeight, ranks, scratchIndices, random)
    : selectBySorting(innerBracket, ranks, scratchIndices);
}

/**
 * The quantiles at `probabilities`, interpolated as by default in R and NumPy. Skips missing values; NaN if all are.
 * Weights must be positive; integer weights count as repeated rows, and otherwise the minimum weight counts as one row.
 */
export function computeQuantiles(
  values: Float64Array,
  probabilities: readonly number[],
  weights?: Float64Array,
): number[] {
  const fullBracket = { values, weights, weightBelow: 0 };
  const totalWeight = sumWeights(fullBracket);
  if (totalWeight === 0) return probabilities.map(() => Number.NaN);
  // The lower bound keeps one row's weight above the rounding error of the cumulative sums.
  const unitWeight = Math.max(
    weights?.reduce((minWeight, weight) => Math.min(minWeight, weight), 1) ?? 1,
    1e-9 * totalWeight,
  );
  const scratchIndices = new Int32Array(values.length);
  const random = createRandom(0, "quantiles");
  return probabilities.map((probability) => {
    const fractionalIndex = probability * (totalWeight / unitWeight - 1);
    const lowerIndex = Math.floor(fractionalIndex);
    // The midpoint of a row's weight interval is robust to rounding in the cumulative sums.
    const ranks = [lowerIndex, Math.ceil(fractionalIndex)].map((sortedIndex) =>
      Math.min((sortedIndex + 0.5) * unitWeight, totalWeight - unitWeight / 2),
    );
    const [lower, upper] = selectRanks(fullBracket, totalWeight, ranks, scratchIndices, random);
    return lower === upper ? lower : lower + (fractionalIndex - lowerIndex) * (upper - lower);
  });
}
