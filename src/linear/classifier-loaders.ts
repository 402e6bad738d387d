import type { Loaders } from "../model/types.ts";
import { loadLogisticRegression } from "./glm/logistic-model.ts";
import { loadSgdClassifier } from "./sgd/model.ts";

/** The loaders of the linear classifier kinds, for `loadModel`. */
export const classifierLoaders: Loaders = {
  logisticRegression: loadLogisticRegression,
  sgdClassifier: loadSgdClassifier,
};
