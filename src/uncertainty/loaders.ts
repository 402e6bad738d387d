import type { Loaders } from "../model/types.ts";
import { loadCalibratedModel } from "./calibrated-model.ts";
import { loadConformalModel } from "./conformal-model.ts";

/** The loaders of conformal and calibrated models, for `loadModel`. */
export const uncertaintyLoaders: Loaders = { conformal: loadConformalModel, calibratedClassifier: loadCalibratedModel };
