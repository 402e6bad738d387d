import { formatValue, ShrinkfitError } from "../../core/errors.ts";
import {
  checkOptions,
  createEnumRule,
  createIntegerRule,
  createUnionRule,
  withForeignNames,
} from "../../core/options.ts";
import type { Tree } from "../../trees/tree.ts";
import { createCategoriesRule, type ImportOptions } from "../category-lists.ts";
import {
  buildImportedModel,
  createUnsupportedError,
  getOutputType,
  type ImportedModel,
  type OutputType,
  validateDimensions,
} from "../imported-model.ts";
import { readCategoryLists } from "./categories.ts";
import { type JsonField, parseModel, SOURCE_LIBRARY } from "./json-field.ts";
import { readTree } from "./tree.ts";

/** Options of {@link importXgboost}. */
export interface XgboostImportOptions extends ImportOptions {
  /** The rounds that predict. Default, as in Python: "best" for a scikit-learn wrapper that stopped early, else "all". */
  readonly rounds?: number | "best" | "all";
  /** XGBoost's `missing` parameter. Only the scikit-learn wrappers up to release 1.7 save it, which is then the default. */
  readonly missing?: number;
}

const MAX_SUPPORTED_MAJOR_VERSION = 3;

/** XGBoost clamps a base probability to this distance from 0 and 1. */
const MIN_BASE_PROBABILITY = Math.fround(1e-6);

/** The base score of a mean of 0 under the log link. XGBoost's is -Infinity; exp of this is 0 too. */
const ZERO_MEAN_SCORE = -746;

/** The file holds one base score, or a list from release 3.1. With one output it is on the response scale. */
function readBaseScores(field: JsonField, outputType: OutputType, outputCount: number): Float64Array {
  const scores = field.readString().replace(/[[\]]/g, "").split(",");
  field.assertValue(scores.length === 1 || scores.length === outputCount, "one number, or one for each output");
  return Float64Array.from({ length: outputCount }, (_, output) => {
    const score = Math.fround(Number.parseFloat(scores[output % scores.length]));
    if (outputType === "identity" || outputCount > 1) return score;
    if (outputType === "log") return score === 0 ? ZERO_MEAN_SCORE : Math.log(score);
    const probability = Math.min(Math.max(score, MIN_BASE_PROBABILITY), Math.fround(1 - MIN_BASE_PROBABILITY));
    if (probability === score || score < 0 || score > 1) return Math.log(score / (1 - score));
    return -Math.log(Math.fround(1 / probability) - 1);
  });
}

/** After early stopping, the scikit-learn wrappers predict up to `best_iteration`, and a Booster with all rounds. */
function getRoundCount(learner: JsonField, rounds: XgboostImportOptions["rounds"], savedRoundCount: number): number {
  const attributes = learner.getField("attributes");
  const bestRoundCount = attributes.getField("best_iteration").readParameter(Infinity) + 1;
  if (rounds === undefined)
    return attributes.getField("scikit_learn").value === undefined ? savedRoundCount : bestRoundCount;
  const roundCount = rounds === "best" ? bestRoundCount : rounds === "all" ? savedRoundCount : rounds;
  if (roundCount <= savedRoundCount) return roundCount;
  throw new ShrinkfitError(
    "INVALID_OPTION",
    `importXgboost: rounds is ${formatValue(rounds)}, but the file has ${rounds === "best" ? "no best_iteration among its " : ""}${savedRoundCount} rounds.`,
  );
}

/** Up to release 1.7, the scikit-learn wrappers save their `missing` parameter. */
function readMissingValue(learner: JsonField): number {
  const wrapperParameters = learner.getField("attributes").getField("scikit_learn");
  if (wrapperParameters.value === undefined) return Number.NaN;
  return Number(parseModel(wrapperParameters.readString()).getField("missing").value ?? Number.NaN);
}

/** The part of the file that holds the trees; DART nests it one level deeper. */
function getTreeModel(booster: JsonField): JsonField {
  return (booster.getField("gbtree").value ? booster.getField("gbtree") : booster).getField("model");
}

/** Returns the trees, interleaved by output. */
function readTrees(learner: JsonField, outputCount: number, rounds: XgboostImportOptions["rounds"]): Tree[] {
  const booster = learner.getField("gradient_booster");
  const name = booster.getField("name").readString();
  if (name !== "gbtree" && name !== "dart")
    throw createUnsupportedError(SOURCE_LIBRARY, `the booster ${formatValue(name)}`, "Train it with gbtree or dart");
  const model = getTreeModel(booster);
  const trees = model.getField("trees").readItems();
  const parameters = model.getField("gbtree_model_param");
  model
    .getField("trees")
    .assertValue(trees.length === parameters.getField("num_trees").readParameter(), "an array of length num_trees");
  const weights = [booster, model]
    .map((parentField) => parentField.getField("weight_drop"))
    .find(({ value }) => value)
    ?.readNumbers(trees.length);
  const treeOutputIndices = model.getField("tree_info").readIntegers(trees.length);
  const treesByOutput = Array.from({ length: outputCount }, (): Tree[] => []);
  model.getField("tree_info").assertValue(
    treeOutputIndices.every((output) => output >= 0 && output < outputCount),
    "a valid output index for each tree",
  );
  for (const [index, tree] of trees.entries())
    treesByOutput[treeOutputIndices[index]].push(readTree(tree, weights?.[index] ?? 1));
  model.getField("tree_info").assertValue(
    treesByOutput.every(({ length }) => length === treesByOutput[0].length),
    "an assignment of equally many trees to each output",
  );
  const treesPerRound = parameters.getField("num_parallel_tree").readParameter(1);
  const treeLimit = Math.max(
    0,
    getRoundCount(learner, rounds, treesByOutput[0].length / treesPerRound) * treesPerRound,
  );
  return treesByOutput[0]
    .slice(0, treeLimit)
    .flatMap((_, treeIndex) => treesByOutput.map((outputTrees) => outputTrees[treeIndex]));
}

/**
 * Parses the JSON from XGBoost's `save_model("model.json")`, as text or an object. Columns match by position,
 * or by XGBoost's feature names, with `null` or NaN for missing values. A column whose categories the file lists takes
 * its own values, and any other categorical column its integer codes.
 */
export function importXgboost<Imported extends ImportedModel = ImportedModel>(
  json: string | object,
  options?: XgboostImportOptions,
): Imported {
  const { categories, rounds, missing } = checkOptions("importXgboost", options, {
    categories: createCategoriesRule(),
    rounds: withForeignNames(createUnionRule(createIntegerRule(1), createEnumRule("best", "all")), "iteration_range"),
    missing: { description: "a number", accepts: (value) => typeof value === "number" },
  });
  const file = parseModel(json);
  const version = file.getField("version").readIntegers(3);
  if (version[0] > MAX_SUPPORTED_MAJOR_VERSION) {
    throw createUnsupportedError(
      SOURCE_LIBRARY,
      `the format version ${version.join(".")}, newer than ${MAX_SUPPORTED_MAJOR_VERSION}`,
      "Upgrade shrinkfit",
    );
  }
  const learner = file.getField("learner");
  const objective = learner.getField("objective").getField("name").readString();
  const outputType = getOutputType(SOURCE_LIBRARY, objective, {
    classes: ["binary:logistic", "multi:softprob", "multi:softmax"],
    identity: [
      ...[
        "squarederror",
        "linear",
        "squaredlogerror",
        "pseudohubererror",
        "absoluteerror",
        "quantileerror",
        "expectileerror",
      ].map((loss) => `reg:${loss}`),
      ...["rank:pairwise", "rank:ndcg", "rank:map", "binary:logitraw"],
    ],
    log: ["count:poisson", "reg:gamma", "reg:tweedie", "survival:cox", "survival:aft"],
    logit: ["reg:logistic"],
  });
  const parameters = learner.getField("learner_model_param");
  const targetCount = parameters.getField("num_target").readParameter(1);
  if (targetCount > 1)
    throw createUnsupportedError(SOURCE_LIBRARY, `${targetCount} targets`, "Train one model for each target");
  const featureCount = parameters.getField("num_feature").readParameter();
  const outputCount = parameters.getField("num_class").readParameter(0) || 1;
  validateDimensions(SOURCE_LIBRARY, featureCount, outputCount);
  parameters
    .getField("num_class")
    .assertValue(
      outputType !== "classes" || objective.startsWith("multi:") === outputCount > 1,
      "consistent with the objective",
    );
  const names =
    learner.getField("feature_names").value === undefined ? [] : learner.getField("feature_names").readItems();
  const missingValue = Math.fround(missing ?? readMissingValue(learner));
  return buildImportedModel(SOURCE_LIBRARY, {
    featureCount,
    names: names.length > 0 ? names.map((name) => name.readString()) : undefined,
    objective,
    outputType,
    baseScores: readBaseScores(parameters.getField("base_score"), outputType, outputCount),
    trees: readTrees(learner, outputCount, rounds),
    categoryLists:
      categories === "codes" ? new Map() : readCategoryLists(getTreeModel(learner.getField("gradient_booster"))),
    missingValue: Number.isNaN(missingValue) ? undefined : missingValue,
  }) as Imported;
}
