import type { Loaders } from "../model/types.ts";
import { loadDebiasedLasso } from "./debiased/model.ts";
import { loadPenalizedModel } from "./model.ts";

/** The loaders of the penalized model kinds, for `loadModel`. */
export const penalizedLoaders: Loaders = { penalized: loadPenalizedModel, debiasedLasso: loadDebiasedLasso };
