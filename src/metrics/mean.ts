/** The mean of values, weighted or not. A row of weight 0 has no effect, whatever its value. */
export function computeWeightedMean(values: Float64Array, weights?: Float64Array): number {
  let sum = 0;
  let totalWeight = 0;
  for (let row = 0; row < values.length; row++) {
    const weight = weights ? weights[row] : 1;
    if (weight > 0) sum += weight * values[row];
    totalWeight += weight;
  }
  return sum / totalWeight;
}
