// Bounds the weight of a row for the estimators whose step sizes and penalties assume weights of similar magnitude.
import { computeQuantiles } from "../stats/quantiles.ts";
import type { TrainingRows } from "./training-rows.ts";

/** Weights within this factor of one another are never capped. */
const MIN_WEIGHT_RATIO = 1000;

/**
 * Caps each weight at max(rowCount, 1000) times the 90th percentile. A capped row still outweighs all typical rows
 * together, but their gradients no longer vanish beside its own. Trial counts are not capped.
 */
export function capExtremeWeights<Rows extends TrainingRows>(rows: Rows): Rows {
  const { weights, counts, rowCount } = rows;
  if (!weights || counts) return rows;
  let [minWeight, maxWeight] = [Infinity, 0];
  for (let row = 0; row < rowCount; row++) {
    minWeight = Math.min(minWeight, weights[row]);
    maxWeight = Math.max(maxWeight, weights[row]);
  }
  const maxRatio = Math.max(rowCount, MIN_WEIGHT_RATIO);
  if (maxWeight <= maxRatio * minWeight) return rows;
  const limit = maxRatio * computeQuantiles(weights, [0.9])[0];
  return { ...rows, weights: weights.map((weight) => Math.min(weight, limit)) };
}
