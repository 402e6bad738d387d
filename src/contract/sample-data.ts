import { createRandom } from "../core/random.ts";
import { isClassifier } from "../model/is-classifier.ts";
import type { Model } from "../model/types.ts";
import type { Input } from "../table/input.ts";

/** The kind of y that an estimator fits. */
export type TargetKind = "numbers" | "counts" | "two classes" | "three classes";

/** The data of one contract test. */
export interface SampleData {
  readonly x: number[][];
  readonly y: number[];
  readonly weights: number[];
}

/** Seeded features with 30% zeros, a target that depends on the first and last column, and integer weights. */
export function createSampleData(target: TargetKind, seed: number, rowCount = 120, columnCount = 4): SampleData {
  const drawUniform = createRandom(seed, "data");
  const drawNormal = (): number => Math.sqrt(-2 * Math.log(1 - drawUniform())) * Math.cos(2 * Math.PI * drawUniform());
  const drawValue = (): number => (drawUniform() < 0.3 ? 0 : Math.round(drawNormal() * 1024) / 1024);
  const x = Array.from({ length: rowCount }, () => Array.from({ length: columnCount }, drawValue));
  const y = x.map((row, index) => {
    const score = row[0] - 0.5 * row[columnCount - 1] + drawNormal();
    if (target === "numbers") return 10 + score;
    if (target === "counts") return Math.floor(Math.exp(0.5 * score + 0.5));
    if (target === "two classes") return index < 2 ? index : Number(score > 0);
    return index < 3 ? index : Number(score > -0.6) + Number(score > 0.6);
  });
  return { x, y, weights: x.map((_, row) => (row < 3 ? 1 : Math.floor(drawUniform() * 4))) };
}

/** Column-major class probabilities of a classifier, or the predictions of a regressor. */
export function predictOutputs(model: Model, x: Input): Float64Array {
  return isClassifier(model) ? model.predictDistribution(x).data : (model.predict(x) as Float64Array);
}
