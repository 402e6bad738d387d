import type { Classifier, Model } from "./types.ts";

/** Whether a model predicts classes and their probabilities. */
export function isClassifier(model: Model): model is Classifier {
  return typeof (model as Classifier).predictDistribution === "function";
}
