import type { Loaders } from "../model/types.ts";
import { loadCox } from "./cox/model.ts";
import { loadGlm } from "./glm/model.ts";
import { loadLinearRegression } from "./ols/model.ts";
import { loadPcr } from "./pcr/model.ts";
import { loadBestSubsets } from "./subsets/model.ts";

/** The loaders of the linear regression model kinds, for `loadModel`. */
export const linearLoaders: Loaders = {
  linearRegression: loadLinearRegression,
  glm: loadGlm,
  cox: loadCox,
  pcr: loadPcr,
  bestSubsets: loadBestSubsets,
};
