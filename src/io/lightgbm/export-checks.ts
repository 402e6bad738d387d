// Rejects models whose predictions LightGBM would not reproduce.
import { ShrinkfitError } from "../../core/errors.ts";
import type { Ensemble } from "../../trees/ensemble.ts";
import { CATEGORICAL, getLeftCategories, MISSING_LEFT, type Tree } from "../../trees/tree.ts";

/** Creates the UNSUPPORTED error of `exportLightGbm`. */
export function createExportError(problem: string, columnName?: string): ShrinkfitError {
  return new ShrinkfitError("UNSUPPORTED", `exportLightGbm: ${problem}.`, { columnName });
}

function routesZeroAsMissing(tree: Tree): boolean {
  return tree.flags.every((flags, split) => {
    const isZeroLeft = flags & CATEGORICAL ? getLeftCategories(tree, split).includes(0) : tree.threshold[split] >= 0;
    return isZeroLeft === ((flags & MISSING_LEFT) !== 0);
  });
}

/** Throws if an imported model reads its input by a rule that LightGBM's format cannot express. */
export function assertExportableInput(ensemble: Ensemble, isDenseOnly: boolean): void {
  if (ensemble.missingValue !== undefined)
    throw createExportError(
      `the model reads ${ensemble.missingValue} as missing, and LightGBM cannot. Keep using the XGBoost file`,
    );
  if (ensemble.hasConvertedLevels)
    throw createExportError(
      "the model has categories that are booleans, unsorted numbers or integers above 2⁵³, which were imported as text. Keep using the original file",
    );
  if (ensemble.absentIsMissing && !isDenseOnly && !ensemble.trees.every(routesZeroAsMissing))
    throw createExportError(
      "XGBoost reads an absent entry of a sparse matrix as missing, but LightGBM reads it as 0. " +
        "Pass { denseOnly: true } if Python will score only dense rows",
    );
}
