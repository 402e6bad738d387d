// Third-party-style estimators, simple enough to verify by hand.
import { Matrix } from "../../src/index.ts";

const baseModel = { featureNames: [], warnings: [], toJSON: () => ({ kind: "plain", version: 1 }) };

/** Predicts the weighted mean of y minus the offset, plus `bias` and the offset. */
export function fitMean(_x, y, { weights, offset, bias = 0 } = {}) {
  let [sum, totalWeight] = [0, 0];
  for (let row = 0; row < y.length; row++) {
    sum += (weights?.[row] ?? 1) * (y[row] - (offset?.[row] ?? 0));
    totalWeight += weights?.[row] ?? 1;
  }
  const predict = (features, options) =>
    new Float64Array(features.rows).map((_, row) => sum / totalWeight + bias + (options?.offset?.[row] ?? 0));
  return { ...baseModel, predict };
}

/** Predicts each class's frequency in the training rows. */
export function fitClassPriors(_x, y) {
  const labels = Array.from(y);
  const classes = [...new Set(labels)].sort();
  const priors = classes.map((label) => labels.filter((rowLabel) => rowLabel === label).length / labels.length);
  return {
    ...baseModel,
    classes,
    predict: (features) => Array(features.rows).fill(classes[priors.indexOf(Math.max(...priors))]),
    predictDistribution: (features) => Matrix.fromRows(Array(features.rows).fill(priors)),
  };
}

export const createRange = (count) => Array.from({ length: count }, (_, index) => index);
