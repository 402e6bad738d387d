import { formatValue, ShrinkfitError } from "../../core/errors.ts";
import { booleanRule, checkOptions } from "../../core/options.ts";
import type { GbdtClassifier, GbdtRegressor } from "../../trees/boosted-model.ts";
import { type Ensemble, getFeatureColumn } from "../../trees/ensemble.ts";
import {
  CATEGORICAL,
  computeSubtreeSums,
  getLeftCategories,
  MISSING_LEFT,
  type Tree,
  ZERO_IS_MISSING,
} from "../../trees/tree.ts";
import { createKnownLevelsRule, type KnownLevelsOption, restoreSchema } from "../known-levels.ts";
import { findNonDefaultCodes } from "../split-routing.ts";
import { DEFAULT_LEFT, IS_CATEGORICAL, MISSING_NAN, MISSING_ZERO } from "./decision-type.ts";
import { assertExportableInput, createExportError } from "./export-checks.ts";

/** A bitset word takes up to 11 characters, and the maximum string length is 2²⁹. */
const MAX_BITSET_WORDS = 2 ** 25;

type BoostedModelState = (GbdtClassifier | GbdtRegressor)["state"];

/** Options of {@link exportLightGbm}. */
export interface LightGbmExportOptions extends KnownLevelsOption {
  /** For an XGBoost import: states that Python will score no sparse matrix, whose absent entries the libraries read differently. */
  readonly denseOnly?: boolean;
}

/** The category list of a numeric column has every integer from 0 to its largest value. */
const MAX_NUMERIC_CATEGORY = 2 ** 20;

/** Returns the category codes of one branch of a split. LightGBM routes missing and unseen codes to the other. */
function getSplitCategoryCodes(
  ensemble: Ensemble,
  tree: Tree,
  split: number,
): { codes: Iterable<number>; goLeft: boolean } {
  const { schema, codedColumns } = ensemble;
  const column = getFeatureColumn(ensemble, tree.feature[split]);
  const categoryValues = codedColumns.find((candidate) => candidate.column === column)?.values;
  const levelCount = (schema.levels[column] ?? categoryValues)?.length;
  const isMissingLeft = (tree.flags[split] & MISSING_LEFT) !== 0;
  const name = formatValue(schema.names[column]);
  if (levelCount === undefined) {
    if (!isMissingLeft) return { codes: getLeftCategories(tree, split), goLeft: true };
    throw createExportError(
      `column ${name} routes missing and unseen codes to different branches, which LightGBM does not support. Keep using the XGBoost file`,
      schema.names[column],
    );
  }
  const { codes, goLeft } = findNonDefaultCodes(ensemble, tree, split, levelCount);
  return { codes: codes.map((code) => categoryValues?.[code] ?? code), goLeft };
}

/** Serializes trees, and tracks the total size of their category bitsets. */
class TreeWriter {
  readonly #ensemble: Ensemble;
  readonly #hasLevels: readonly boolean[];
  #bitsetWordCount = 0;

  constructor(ensemble: Ensemble) {
    const hasLevels = ensemble.schema.levels.map((levels) => levels !== null);
    for (const { column } of ensemble.codedColumns) hasLevels[column] = true;
    this.#ensemble = ensemble;
    this.#hasLevels = hasLevels;
  }

  #toBitSet(codes: Iterable<number>): Uint32Array {
    let length = 1;
    for (const code of codes) length = Math.max(length, (code >> 5) + 1);
    this.#bitsetWordCount += length;
    if (this.#bitsetWordCount > MAX_BITSET_WORDS) {
      throw new ShrinkfitError(
        "TOO_LARGE",
        "exportLightGbm: LightGBM's format stores one bit per category per split, which here exceeds the maximum string length. " +
          "Fit fewer rounds, or on fewer levels.",
      );
    }
    const words = new Uint32Array(length);
    for (const code of codes) words[code >> 5] |= 1 << (code & 31);
    return words;
  }

  #buildSplitFields(tree: Tree): Record<string, ArrayLike<number | string>> {
    const [threshold, left, right] = [tree.threshold.slice(), tree.left.slice(), tree.right.slice()];
    const columns = tree.feature.map((feature) => getFeatureColumn(this.#ensemble, feature));
    const bitsets: string[] = [];
    const boundaries = [0];
    const decisionTypes = tree.flags.map((flags, split) => {
      if (!(flags & CATEGORICAL || this.#hasLevels[columns[split]])) {
        return (flags & MISSING_LEFT ? DEFAULT_LEFT : 0) | (flags & ZERO_IS_MISSING ? MISSING_ZERO : MISSING_NAN);
      }
      const { codes, goLeft } = getSplitCategoryCodes(this.#ensemble, tree, split);
      const words = this.#toBitSet(codes);
      if (!goLeft) [left[split], right[split]] = [right[split], left[split]];
      threshold[split] = bitsets.push(words.join(" ")) - 1;
      boundaries.push(boundaries[bitsets.length - 1] + words.length);
      return IS_CATEGORICAL | MISSING_NAN;
    });
    return {
      num_cat: [bitsets.length],
      split_feature: columns,
      split_gain: tree.gain,
      threshold,
      decision_type: decisionTypes,
      left_child: left,
      right_child: right,
      ...(bitsets.length > 0 && { cat_boundaries: boundaries, cat_threshold: bitsets }),
    };
  }

  /** Serializes the tree at `index`. LightGBM has no base score, so it is added to each output's first tree. */
  formatTree(tree: Tree, index: number): string {
    const values = tree.leafValues.map((value) => value + (this.#ensemble.baseScores[index] ?? 0));
    const leafCounts = tree.leafCover.map((cover) => Math.max(1, Math.round(cover)));
    const splitCounts = computeSubtreeSums(tree, leafCounts);
    const splitTotals = computeSubtreeSums(
      tree,
      values.map((value, leaf) => value * leafCounts[leaf]),
    );
    const fields = {
      num_leaves: [values.length],
      ...this.#buildSplitFields(tree),
      leaf_value: values,
      leaf_weight: tree.leafCover,
      leaf_count: leafCounts,
      internal_value: splitTotals.map((total, split) => total / splitCounts[split]),
      internal_weight: computeSubtreeSums(tree, tree.leafCover),
      internal_count: splitCounts,
      is_linear: [0],
      shrinkage: [1],
    };
    const lines = Object.entries(fields).map(([key, list]) => `${key}=${Array.from(list).join(" ")}\n`);
    return `Tree=${index}\n${lines.join("").replaceAll("Infinity", "inf")}\n\n`;
  }
}

function createConstantTree(): Tree {
  const [emptyInt32, emptyFloat64] = [new Int32Array(0), new Float64Array(0)];
  const splits = {
    feature: emptyInt32,
    threshold: emptyFloat64,
    flags: emptyInt32,
    left: emptyInt32,
    right: emptyInt32,
    gain: emptyFloat64,
  };
  const leaf = { leafValues: Float64Array.of(0), leafCover: Float64Array.of(1) };
  return { ...splits, ...leaf, categoryStarts: Int32Array.of(0), categories: emptyInt32 };
}

function formatObjective(state: BoostedModelState): string {
  const outputCount = state.ensemble.baseScores.length;
  if ("classes" in state) return outputCount === 1 ? "binary sigmoid:1" : `multiclass num_class:${outputCount}`;
  if (state.objective === "gamma") return "gamma";
  if (state.link !== "identity") return state.link === "log" ? "poisson" : "cross_entropy";
  if (state.objective === "absolute") return "regression_l1";
  return state.objective === "quantile" ? "quantile" : "regression";
}

/** Names are space-separated, and `dump_model` does not escape them: whitespace, `"` and `\` become underscores. */
function sanitizeFeatureNames(names: readonly string[]): string[] {
  const usedNames = new Set<string>();
  return names.map((name, index) => {
    let sanitizedName = name.replace(/[\s\p{Cc}"\\]/gu, "_");
    while (sanitizedName === "" || usedNames.has(sanitizedName)) sanitizedName += `_${index}`;
    usedNames.add(sanitizedName);
    return sanitizedName;
  });
}

/**
 * The pandas categories of each column, or null. A numeric column lists 0, 1, 2 and so on, so that each code equals its
 * value, and an array of values predicts the same as a category column.
 */
function listCategories({ schema, codedColumns }: Ensemble): (readonly (string | number)[] | null)[] {
  const lists: (readonly (string | number)[] | null)[] = [...schema.levels];
  for (const { column, values } of codedColumns) {
    const invalidValue = values.find((value) => !Number.isInteger(value) || value < 0 || value > MAX_NUMERIC_CATEGORY);
    if (invalidValue !== undefined)
      throw createExportError(
        `column ${formatValue(schema.names[column])} has the category ${invalidValue}, but the export requires integers from 0 to ${MAX_NUMERIC_CATEGORY}. Fit on that column as text`,
        schema.names[column],
      );
    lists[column] = [...Array((values.at(-1) ?? -1) + 1).keys()];
  }
  return lists;
}

/** LightGBM rejects a data frame whose category column count differs from that of `pandas_categorical`. */
function formatFooter(categoryLists: ReturnType<typeof listCategories>): string {
  const columns = [...categoryLists.keys()].filter((column) => categoryLists[column]);
  const parameters = `parameters:\n[categorical_feature: ${columns}]\n\nend of parameters\n`;
  return `end of trees\n\n${parameters}\npandas_categorical:${JSON.stringify(columns.map((column) => categoryLists[column]))}\n`;
}

/**
 * Serializes a boosted model for `lightgbm.Booster(model_str=...)`, with the same predictions. In LightGBM, pass each
 * categorical column with the pandas dtype "category"; or, in an array, text as its level's index and a number as itself.
 */
export function exportLightGbm(model: GbdtClassifier | GbdtRegressor, options?: LightGbmExportOptions): string {
  const { denseOnly = false, levels } = checkOptions("exportLightGbm", options, {
    denseOnly: booleanRule,
    levels: createKnownLevelsRule(),
  });
  const state: BoostedModelState | undefined = model?.state;
  if (!state?.ensemble || !("objective" in state)) {
    throw createExportError(
      "model must come from fitGbdtClassifier, fitGbdtRegressor or an importer. Save others with JSON.stringify",
    );
  }
  if (state.ensemble.crosses)
    throw createExportError(
      "the model has category crosses, which LightGBM models do not support. Fit it with { crosses: false }",
    );
  if (state.offset)
    throw createExportError(
      "the model requires an offset, which LightGBM models do not support. Fit it without offset",
    );
  const { schema, baseScores, trees } = state.ensemble;
  assertExportableInput(state.ensemble, denseOnly);
  const footer = formatFooter(
    listCategories({ ...state.ensemble, schema: restoreSchema("exportLightGbm", schema, levels) }),
  );
  const writer = new TreeWriter(state.ensemble);
  const treeTexts = (trees.length > 0 ? trees : Array.from(baseScores, createConstantTree)).map((tree, index) =>
    writer.formatTree(tree, index),
  );
  const header = [
    "tree",
    "version=v4",
    `num_class=${baseScores.length}`,
    `num_tree_per_iteration=${baseScores.length}`,
    "label_index=0",
    `max_feature_idx=${schema.names.length - 1}`,
    `objective=${formatObjective(state)}`,
    `feature_names=${sanitizeFeatureNames(schema.names).join(" ")}`,
    `feature_infos=${schema.names.map(() => "none").join(" ")}`,
    `tree_sizes=${treeTexts.map((text) => text.length).join(" ")}`,
  ];
  return `${header.join("\n")}\n\n${treeTexts.join("")}${footer}`;
}
