import type { Loaders } from "../model/types.ts";
import { loadGbdt } from "./boosted-model.ts";
import { loadForest } from "./forest/model.ts";

/** The loader for each tree model kind, for `loadModel`. */
export const treeLoaders: Loaders = {
  gbdtClassifier: loadGbdt,
  gbdtRegressor: loadGbdt,
  forestClassifier: loadForest,
  forestRegressor: loadForest,
};
