import { formatValue, ShrinkfitError } from "../core/errors.ts";
import { checkOptions, type OptionRule } from "../core/options.ts";
import { classifierLoaders } from "../linear/classifier-loaders.ts";
import { linearLoaders } from "../linear/loaders.ts";
import { assertValidModel, parseSavedModel } from "../model/serialization.ts";
import type { Loaders, Model } from "../model/types.ts";
import { penalizedLoaders } from "../penalized/loaders.ts";
import { preprocessingLoaders } from "../preprocessing/loaders.ts";
import { treeLoaders } from "../trees/loaders.ts";
import { uncertaintyLoaders } from "../uncertainty/loaders.ts";

/** Options of {@link loadModel}. */
export interface LoadOptions {
  /** Loaders for model kinds defined by other packages, keyed by `kind`. */
  readonly loaders?: Loaders;
}

const MAX_NESTING_DEPTH = 100;

const loadersRule: OptionRule = {
  description: "an object with a loader function for each kind",
  accepts: (value) =>
    typeof value === "object" &&
    value !== null &&
    !Array.isArray(value) &&
    Object.values(value).every((loader) => typeof loader === "function"),
};

/** Restores a model from `saveModel(model)`, `JSON.stringify(model)` or `model.toJSON()`. Its predictions are bit-identical. */
export function loadModel<LoadedModel = Model>(saved: string | object, options?: LoadOptions): LoadedModel {
  const customLoaders = checkOptions("loadModel", options, { loaders: loadersRule }).loaders;
  const loaders: Loaders = {
    ...penalizedLoaders,
    ...linearLoaders,
    ...classifierLoaders,
    ...treeLoaders,
    ...preprocessingLoaders,
    ...uncertaintyLoaders,
    ...customLoaders,
  };

  function loadNestedModel(savedModel: string | object, depth: number): unknown {
    assertValidModel(depth <= MAX_NESTING_DEPTH, `models are nested more than ${MAX_NESTING_DEPTH} deep`);
    const parsedModel = parseSavedModel(savedModel);
    if (!Object.hasOwn(loaders, parsedModel.kind)) {
      const kind = formatValue(parsedModel.kind);
      throw new ShrinkfitError(
        "INVALID_MODEL",
        `No loader is registered for the kind ${kind}. If another package saved it, pass { loaders: { ${kind}: itsLoader } }.`,
      );
    }
    return loaders[parsedModel.kind](parsedModel, (nestedModel) => loadNestedModel(nestedModel, depth + 1));
  }
  return loadNestedModel(saved, 0) as LoadedModel;
}
