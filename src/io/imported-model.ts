// Code shared by the LightGBM and XGBoost importers.

import { formatValue, ShrinkfitError } from "../core/errors.ts";
import { createPositionalNames } from "../table/column-names.ts";
import { GbdtClassifier, GbdtRegressor, type GbdtRegressorState } from "../trees/boosted-model.ts";
import { findTreeError, type Tree } from "../trees/tree.ts";
import { type CategoryList, encodeCategoryLists } from "./category-lists.ts";

/** A library whose models can be imported. */
export type SourceLibrary = "LightGBM" | "XGBoost";

/** A classifier has the classes 0, 1 and so on. Every other model is a regressor. */
export type ImportedModel = GbdtClassifier<number> | GbdtRegressor;

/** How an objective transforms raw scores: to class probabilities, or through an inverse link. */
export type OutputType = "classes" | GbdtRegressorState["link"];

/** Limits on allocation: a few bytes of a file can declare any feature or class count. */
const MAX_FEATURES = 2 ** 22;
const MAX_OUTPUTS = 10_000;

/** Throws INVALID_MODEL unless `condition` is true. */
export function assertValidModelFile(
  sourceLibrary: SourceLibrary,
  condition: boolean,
  problem: string,
): asserts condition {
  if (condition) return;
  const saveCall = sourceLibrary === "LightGBM" ? 'save_model("model.txt")' : 'save_model("model.json")';
  throw new ShrinkfitError(
    "INVALID_MODEL",
    `Invalid ${sourceLibrary} model: ${problem}. Pass the complete text of the file that ${saveCall} writes.`,
  );
}

/** Creates the error for a valid model that uses an unsupported capability. */
export function createUnsupportedError(
  sourceLibrary: SourceLibrary,
  capability: string,
  remedy: string,
): ShrinkfitError {
  return new ShrinkfitError(
    "UNSUPPORTED",
    `This ${sourceLibrary} model has ${capability}, which cannot be imported. ${remedy}.`,
  );
}

/** Looks up `objective` in `objectivesByOutputType`. Throws UNSUPPORTED if it is not listed. */
export function getOutputType(
  sourceLibrary: SourceLibrary,
  objective: string,
  objectivesByOutputType: Record<OutputType, readonly string[]>,
): OutputType {
  const outputType = (Object.keys(objectivesByOutputType) as OutputType[]).find((candidate) =>
    objectivesByOutputType[candidate].includes(objective),
  );
  if (outputType) return outputType;
  const names = Object.values(objectivesByOutputType).flat().join(", ");
  throw createUnsupportedError(
    sourceLibrary,
    `the objective ${formatValue(objective)}`,
    `Train it with one of: ${names}`,
  );
}

/** Validates the `featureCount` and `outputCount` that a file declares. */
export function validateDimensions(sourceLibrary: SourceLibrary, featureCount: number, outputCount: number): void {
  const arePositiveIntegers = [featureCount, outputCount].every((count) => Number.isInteger(count) && count > 0);
  assertValidModelFile(
    sourceLibrary,
    arePositiveIntegers,
    `it declares ${featureCount} features and ${outputCount} outputs`,
  );
  if (featureCount > MAX_FEATURES || outputCount > MAX_OUTPUTS) {
    throw new ShrinkfitError(
      "TOO_LARGE",
      `This ${sourceLibrary} model has ${featureCount} features and ${outputCount} outputs, and the limits are ${MAX_FEATURES} and ` +
        `${MAX_OUTPUTS}. Train it on fewer.`,
    );
  }
}

/** The largest double below `value`, which must be above -Infinity. */
export function getPreviousDouble(value: number): number {
  if (value === 0) return -Number.MIN_VALUE;
  const double = Float64Array.of(value);
  new BigInt64Array(double.buffer)[0] += value > 0 ? -1n : 1n;
  return double[0];
}

/** The model data that an importer has parsed. */
export interface ImportedModelData {
  readonly featureCount: number;
  /** Absent where the model was trained on unnamed columns. */
  readonly names?: readonly string[];
  readonly objective: string;
  readonly outputType: OutputType;
  readonly baseScores: Float64Array;
  readonly trees: readonly Tree[];
  /** The category list of each column that rows give by value. */
  readonly categoryLists: ReadonlyMap<number, CategoryList>;
  readonly missingValue?: number;
}

/** Validates `modelData` and builds a model from it. */
export function buildImportedModel(sourceLibrary: SourceLibrary, modelData: ImportedModelData): ImportedModel {
  const {
    featureCount,
    names = createPositionalNames(featureCount),
    objective,
    outputType,
    baseScores,
    trees,
    categoryLists,
    missingValue,
  } = modelData;
  const hasValidNames = names.length === featureCount && new Set(names).size === featureCount;
  assertValidModelFile(sourceLibrary, hasValidNames, `it needs ${featureCount} distinct feature names`);
  assertValidModelFile(sourceLibrary, baseScores.every(Number.isFinite), "its base score is out of range");
  assertValidModelFile(
    sourceLibrary,
    trees.length % baseScores.length === 0,
    "its tree count is not a multiple of its output count",
  );
  for (const [index, tree] of trees.entries()) {
    const validationError = findTreeError(tree, featureCount, 1);
    assertValidModelFile(sourceLibrary, validationError === undefined, `tree ${index} ${validationError}`);
  }
  for (const [column, list] of categoryLists) {
    const isValid = column < featureCount && new Set(list.map(String)).size === list.length;
    assertValidModelFile(
      sourceLibrary,
      isValid,
      `the categories of column ${column} must be distinct, and of an existing feature`,
    );
  }
  const { levels, ...categoryFields } = encodeCategoryLists(categoryLists, featureCount);
  const schema = { names: Object.freeze([...names]), levels };
  const absentIsMissing = sourceLibrary === "XGBoost" || undefined;
  const ensemble = {
    schema,
    ...categoryFields,
    statistics: [],
    baseScores,
    leafWidth: 1,
    trees,
    absentIsMissing,
    missingValue,
  };
  const state = { ensemble, objective, history: {}, warnings: [], isInterrupted: false };
  if (outputType === "classes") {
    const classes = Object.freeze(Array.from({ length: Math.max(2, baseScores.length) }, (_, label) => label));
    return new GbdtClassifier({ ...state, classes });
  }
  if (baseScores.length > 1) {
    throw createUnsupportedError(
      sourceLibrary,
      `${baseScores.length} outputs under ${formatValue(objective)}`,
      "Train one model for each target",
    );
  }
  return new GbdtRegressor({ ...state, link: outputType });
}
