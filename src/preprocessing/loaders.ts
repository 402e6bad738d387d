import { formatValue, ShrinkfitError } from "../core/errors.ts";
import { assertValidModel, parseSavedModel, type SavedModel } from "../model/serialization.ts";
import type { Loader, Loaders, Model } from "../model/types.ts";
import { oneHotSpec, topCategoriesSpec } from "./categorical-encoders.ts";
import { hashEncoderSpec } from "./hash-encoder.ts";
import { imputerSpec } from "./imputer.ts";
import { levelValuesSpec } from "./level-values.ts";
import { restorePipeline } from "./pipeline-model.ts";
import { powerTransformerSpec } from "./power-transformer.ts";
import { dropCorrelatedSpec, pcaSpec } from "./projection.ts";
import { scalerSpec } from "./scalers.ts";
import { loadFittedStep } from "./step.ts";
import { restoreTransformedTarget } from "./target-model.ts";
import { timePartsSpec } from "./time-parts.ts";

/** The loader of each preprocessing model kind, for `loadModel`. */
export const preprocessingLoaders: Loaders = {
  pipeline: restorePipeline,
  transformTarget: restoreTransformedTarget,
  standardScaler: (saved) => loadFittedStep(saved, scalerSpec),
  minMaxScaler: (saved) => loadFittedStep(saved, scalerSpec),
  robustScaler: (saved) => loadFittedStep(saved, scalerSpec),
  powerTransformer: (saved) => loadFittedStep(saved, powerTransformerSpec),
  imputer: (saved) => loadFittedStep(saved, imputerSpec),
  oneHotEncoder: (saved) => loadFittedStep(saved, oneHotSpec),
  topCategories: (saved) => loadFittedStep(saved, topCategoriesSpec),
  ordinalEncoder: (saved) => loadFittedStep(saved, levelValuesSpec),
  targetEncoder: (saved) => loadFittedStep(saved, levelValuesSpec),
  rateLevelEncoder: (saved) => loadFittedStep(saved, levelValuesSpec),
  hashEncoder: (saved) => loadFittedStep(saved, hashEncoderSpec),
  timeParts: (saved) => loadFittedStep(saved, timePartsSpec),
  pca: (saved) => loadFittedStep(saved, pcaSpec),
  dropCorrelated: (saved) => loadFittedStep(saved, dropCorrelatedSpec),
};

const MAX_NESTING_DEPTH = 100;

/**
 * Loads a pipeline, a transformed-target model or a fitted step. `fallbackLoader` loads every other kind, such as the
 * final model. Pass that model family's loader, so that a bundle includes no other predictor and no training code.
 */
export function loadPipeline<Loaded = Model>(saved: string | object, fallbackLoader?: Loader): Loaded {
  function loadNested(savedModel: string | object, depth: number): unknown {
    assertValidModel(depth <= MAX_NESTING_DEPTH, `models are nested more than ${MAX_NESTING_DEPTH} deep`);
    const parsedModel = parseSavedModel(savedModel);
    const loader = Object.hasOwn(preprocessingLoaders, parsedModel.kind)
      ? preprocessingLoaders[parsedModel.kind]
      : fallbackLoader;
    if (typeof loader === "function")
      return loader(parsedModel, (nestedModel: SavedModel) => loadNested(nestedModel, depth + 1));
    throw new ShrinkfitError(
      "INVALID_MODEL",
      `loadPipeline has no loader for kind ${formatValue(parsedModel.kind)}. Pass that model family's loader as the second argument, or use loadModel.`,
    );
  }
  return loadNested(saved, 0) as Loaded;
}
