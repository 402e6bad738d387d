import { formatValue, ShrinkfitError } from "../../core/errors.ts";
import { assertOptionsUnset, checkOptions, createArrayRule, stringRule } from "../../core/options.ts";
import { createPositionalNames } from "../../table/column-names.ts";
import { findColumnIndices } from "../../table/column-source.ts";
import { LIGHTGBM_ZERO_THRESHOLD } from "../../trees/predict/feature-slots.ts";
import { CATEGORICAL, MISSING_LEFT, type Tree, ZERO_IS_MISSING } from "../../trees/tree.ts";
import { type CategoryList, createCategoriesRule, type ImportOptions } from "../category-lists.ts";
import {
  assertValidModelFile,
  buildImportedModel,
  createUnsupportedError,
  getOutputType,
  getPreviousDouble,
  type ImportedModel,
  validateDimensions,
} from "../imported-model.ts";
import { DEFAULT_LEFT, IS_CATEGORICAL, MISSING_NAN, MISSING_ZERO } from "./decision-type.ts";
import { findListColumns, readCategoryLists } from "./pandas-categories.ts";

/** Options of {@link importLightGbm}. */
export interface LightGbmImportOptions extends ImportOptions {
  /** The columns that had the pandas dtype "category". Required only where the file does not determine them. */
  readonly categoryColumns?: readonly string[];
}

const SOURCE_LIBRARY = "LightGBM";
const MAX_SUPPORTED_VERSION = 4;

/** The `key=value` lines of the header or of one tree. */
class Section {
  readonly #sectionName: string;
  readonly fields = new Map<string, string>();

  constructor(sectionName: string) {
    this.#sectionName = sectionName;
  }

  /** Throws INVALID_MODEL for the field `key` unless `condition` is true. */
  assertField(condition: boolean, key: string, problem: string): void {
    assertValidModelFile(SOURCE_LIBRARY, condition, `${key} of ${this.#sectionName} ${problem}`);
  }

  /** Parses the field `key` as numbers, exactly `expectedCount` of them if that is defined. */
  readNumbers(key: string, expectedCount?: number): Float64Array {
    const tokens = this.fields.get(key)?.match(/\S+/g) ?? [];
    const values = Float64Array.from(tokens, (token) => Number(token.replace(/inf$/, "Infinity")));
    this.assertField(
      values.length === (expectedCount ?? values.length),
      key,
      `has ${values.length} values; expected ${expectedCount}`,
    );
    this.assertField(!values.some(Number.isNaN), key, "contains a non-numeric value");
    return values;
  }

  /** As `readNumbers`, for 32-bit integers. */
  readIntegers(key: string, expectedCount?: number): Int32Array {
    const values = this.readNumbers(key, expectedCount);
    this.assertField(
      values.every((value) => value === (value | 0)),
      key,
      "contains a value that is not a 32-bit integer",
    );
    return new Int32Array(values);
  }
}

/** Returns the header section, then one section per tree. */
function readSections(text: string): Section[] {
  assertValidModelFile(SOURCE_LIBRARY, typeof text === "string", `it is ${formatValue(text)}, not text`);
  const lines = text.trimStart().split(/\r\n?|\n/);
  assertValidModelFile(
    SOURCE_LIBRARY,
    lines[0].trim() === "tree",
    `it starts with ${formatValue(lines[0])}, not with the line "tree"`,
  );
  const end = lines.findIndex((line) => line.trim() === "end of trees");
  assertValidModelFile(SOURCE_LIBRARY, end >= 0, 'it is truncated before the line "end of trees"');
  const sections = [new Section("the header")];
  for (const line of lines.slice(1, end)) {
    const key = line.split("=", 1)[0].trim();
    if (key === "Tree") sections.push(new Section(`tree ${sections.length - 1}`));
    else sections[sections.length - 1].fields.set(key, line.slice(line.indexOf("=") + 1).trim());
  }
  return sections;
}

function readCategories(section: Section): Pick<Tree, "categoryStarts" | "categories"> {
  const [bitsetCount] = section.readIntegers("num_cat", 1);
  const boundaries = bitsetCount === 0 ? Int32Array.of(0) : section.readIntegers("cat_boundaries", bitsetCount + 1);
  const isNonDecreasing =
    boundaries[0] === 0 && boundaries.every((start, bitsetIndex) => start >= (boundaries[bitsetIndex - 1] ?? 0));
  section.assertField(isNonDecreasing, "cat_boundaries", "must start at 0 and be non-decreasing");
  const words = section.readNumbers("cat_threshold", boundaries[bitsetCount]);
  const categoryStarts = new Int32Array(bitsetCount + 1);
  const categories: number[] = [];
  for (let bitsetIndex = 0; bitsetIndex < bitsetCount; bitsetIndex++) {
    for (let word = boundaries[bitsetIndex]; word < boundaries[bitsetIndex + 1]; word++) {
      for (let bits = words[word] | 0; bits !== 0; bits &= bits - 1) {
        categories.push(32 * (word - boundaries[bitsetIndex]) + 31 - Math.clz32(bits & -bits));
      }
    }
    categoryStarts[bitsetIndex + 1] = categories.length;
  }
  return { categoryStarts, categories: Int32Array.from(categories) };
}

/** LightGBM treats |value| <= LIGHTGBM_ZERO as zero, so a threshold in that range must route all of it as zero. */
function adjustNearZeroThreshold(threshold: number): number {
  if (Math.abs(threshold) > LIGHTGBM_ZERO_THRESHOLD) return threshold;
  return threshold < 0 ? getPreviousDouble(-LIGHTGBM_ZERO_THRESHOLD) : LIGHTGBM_ZERO_THRESHOLD;
}

function toFlags(type: number, threshold: number): number {
  if (type & IS_CATEGORICAL) return CATEGORICAL;
  const isMissingLeft = type & (MISSING_ZERO | MISSING_NAN) ? type & DEFAULT_LEFT : threshold >= 0;
  return (isMissingLeft ? MISSING_LEFT : 0) | (type & MISSING_ZERO ? ZERO_IS_MISSING : 0);
}

function readTree(section: Section, scale: number): Tree {
  if ((section.fields.get("is_linear") ?? "0") !== "0") {
    throw createUnsupportedError(SOURCE_LIBRARY, "linear trees", "Train it without linear_tree");
  }
  const [leafCount] = section.readIntegers("num_leaves", 1);
  const leafValues = section.readNumbers("leaf_value", leafCount).map((value) => value * scale);
  const splitCount = leafCount - 1;
  const decisionTypes = section.readIntegers("decision_type", splitCount);
  const areTypesValid = decisionTypes.every((type) => type >= 0 && type < MISSING_ZERO + MISSING_NAN);
  section.assertField(areTypesValid, "decision_type", "contains an unknown split type");
  const threshold = section.readNumbers("threshold", splitCount);
  return {
    feature: section.readIntegers("split_feature", splitCount),
    threshold: threshold.map((value, split) =>
      decisionTypes[split] & IS_CATEGORICAL ? value : adjustNearZeroThreshold(value),
    ),
    flags: decisionTypes.map((type, split) => toFlags(type, threshold[split])),
    left: section.readIntegers("left_child", splitCount),
    right: section.readIntegers("right_child", splitCount),
    gain: section.readNumbers("split_gain", splitCount),
    ...readCategories(section),
    leafValues,
    // Older releases write no count for a tree of one leaf.
    leafCover: splitCount > 0 ? section.readNumbers("leaf_count", leafCount) : Float64Array.of(1),
  };
}

/** Parses a line such as `objective=binary sigmoid:1`. A model trained with a custom objective has none. */
function readObjective(header: Section, outputCount: number) {
  const [objective, ...objectiveParameters] = (header.fields.get("objective") || "custom").split(" ");
  if (objectiveParameters.includes("sqrt"))
    throw createUnsupportedError(SOURCE_LIBRARY, "reg_sqrt", "Take the target's square root yourself");
  const outputType = getOutputType(SOURCE_LIBRARY, objective, {
    classes: ["binary", "multiclass"],
    identity: "regression regression_l1 huber fair quantile mape lambdarank rank_xendcg custom".split(" "),
    log: ["poisson", "gamma", "tweedie"],
    logit: ["cross_entropy"],
  });
  const isOutputCountValid = outputType !== "classes" || (objective === "binary") === (outputCount === 1);
  header.assertField(isOutputCountValid, "num_tree_per_iteration", "is inconsistent with the objective");
  const sigmoid = Number(
    objectiveParameters.find((parameter) => parameter.startsWith("sigmoid:"))?.slice("sigmoid:".length) ?? 1,
  );
  header.assertField(sigmoid > 0, "objective", `requires sigmoid > 0; got ${sigmoid}`);
  return { objective, outputType, sigmoid };
}

/** Assigns the file's category lists to their columns. */
function assignCategoryLists(
  text: string,
  header: Section,
  names: readonly string[],
  trees: readonly Tree[],
  categoryColumns?: readonly string[],
): Map<number, CategoryList> {
  const footer = text.slice(text.search(/^[ \t]*end of trees/m));
  const lists = readCategoryLists(footer);
  if (categoryColumns && new Set(categoryColumns).size !== lists.length)
    throw new ShrinkfitError(
      "INVALID_OPTION",
      `importLightGbm: categoryColumns has ${new Set(categoryColumns).size} distinct names, but the file has ${lists.length} category lists.`,
    );
  if (lists.length === 0) return new Map();
  const declaredColumns = /^\[categorical_feature: ([\d,]+)\]/m.exec(footer)?.[1].split(",").map(Number);
  const splitColumns = trees.flatMap(({ feature, flags }) => [
    ...feature.filter((_, split) => flags[split] & CATEGORICAL),
  ]);
  const featureInfos = (header.fields.get("feature_infos") ?? "").split(" ");
  const columns = categoryColumns
    ? [...findColumnIndices(names, [...new Set(categoryColumns)])].sort((first, second) => first - second)
    : findListColumns(lists, { names, featureInfos, categoricalColumns: new Set(declaredColumns ?? splitColumns) });
  return new Map(columns.map((column, listIndex) => [column, lists[listIndex]]));
}

/**
 * Parses the output of LightGBM's `save_model` or `model_to_string`. The model matches columns by position, or by
 * LightGBM's feature names, with `null` or NaN for missing values. A pandas category column takes its own values.
 */
export function importLightGbm<Imported extends ImportedModel = ImportedModel>(
  text: string,
  options?: LightGbmImportOptions,
): Imported {
  const checkedOptions = checkOptions("importLightGbm", options, {
    categories: createCategoriesRule(),
    categoryColumns: createArrayRule(stringRule),
  });
  const takesCodes = checkedOptions.categories === "codes";
  if (takesCodes) assertOptionsUnset("importLightGbm", checkedOptions, ["categoryColumns"], 'with categories: "codes"');
  const [header, ...sections] = readSections(text);
  const version = header.fields.get("version") ?? "";
  header.assertField(/^v\d+$/.test(version), "version", `is ${formatValue(version)}`);
  if (Number(version.slice(1)) > MAX_SUPPORTED_VERSION) {
    throw createUnsupportedError(
      SOURCE_LIBRARY,
      `the format version ${version}, newer than v${MAX_SUPPORTED_VERSION}`,
      "Upgrade shrinkfit",
    );
  }
  const featureCount = header.readIntegers("max_feature_idx", 1)[0] + 1;
  const [outputCount] = header.readIntegers("num_tree_per_iteration", 1);
  validateDimensions(SOURCE_LIBRARY, featureCount, outputCount);
  if (header.fields.has("tree_sizes")) {
    const declaredTreeCount = header.readIntegers("tree_sizes").length;
    header.assertField(
      declaredTreeCount === sections.length,
      "tree_sizes",
      `lists ${declaredTreeCount} trees, but there are ${sections.length}`,
    );
  }
  const { objective, outputType, sigmoid } = readObjective(header, outputCount);
  const scale = header.fields.has("average_output") ? (sigmoid * outputCount) / sections.length : sigmoid;
  const fileNames = (header.fields.get("feature_names") ?? "").split(" ");
  const areDefaultNames =
    fileNames.length === featureCount && fileNames.every((name, index) => name === `Column_${index}`);
  const names = areDefaultNames ? createPositionalNames(featureCount) : fileNames;
  const trees = sections.map((section) => readTree(section, scale));
  return buildImportedModel(SOURCE_LIBRARY, {
    featureCount,
    names,
    objective,
    outputType,
    baseScores: new Float64Array(outputCount),
    trees,
    categoryLists: takesCodes
      ? new Map()
      : assignCategoryLists(text, header, names, trees, checkedOptions.categoryColumns),
  }) as Imported;
}
