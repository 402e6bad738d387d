// Moments: the sufficient statistics of a Gaussian linear model, as plain data that can be serialized and merged.
import { formatValue, ShrinkfitError } from "../core/errors.ts";
import type { CrossProducts } from "../linalg/merge-cross-products.ts";
import type { Coding } from "../table/coding.ts";
import type { Schema } from "../table/schema.ts";

/**
 * The moments of one fold. Its columns are the numeric features, an indicator for each level of the text features,
 * both in the order of `names` and `levels`, and last the target.
 */
export interface FoldMoments {
  /** The fold's id, or `null` if the moments are not grouped by fold. */
  readonly id: number | string | null;
  readonly rows: number;
  /** The sum of the rows' weights. */
  readonly weight: number;
  /** The sum of their logarithms, which a weighted likelihood needs. */
  readonly logWeight: number;
  /** Each column's weighted mean. */
  readonly means: readonly number[];
  /** The lower triangle of Σ wᵢ (xᵢ − mean)(xᵢ − mean)ᵀ, row by row. */
  readonly products: readonly number[];
}

/** Weighted means and centered cross-products of features and a target. Plain data that round-trips through JSON. */
export interface Moments extends Schema {
  readonly kind: "moments";
  readonly version: 1;
  /** The target's column name, or `null` where it was given as an array. */
  readonly target: string | null;
  /** The number of rows dropped for a missing value. */
  readonly droppedRows: number;
  /** In the order of their ids. Empty where there were no rows. */
  readonly folds: readonly FoldMoments[];
}

/** Moments in the form that fits use. */
export interface UnpackedMoments {
  readonly schema: Schema;
  /** The columns of `getDesignColumnNames(schema, coding)`, then the target. One entry if ungrouped. None is empty. */
  readonly folds: readonly CrossProducts[];
  /** The sum of the logarithms of all weights. */
  readonly logWeight: number;
}

/** Whether `value` has `kind: "moments"`. {@link readMoments} validates the other fields. */
export function isMoments(value: unknown): value is Moments {
  return (value as Partial<Moments> | null | undefined)?.kind === "moments";
}

/** The number of columns in moments of this schema, the target included. */
export function countMomentColumns({ levels }: Schema): number {
  return levels.reduce((sum, columnLevels) => sum + (columnLevels?.length ?? 1), 1);
}

/** The index of two columns' product in the packed lower triangle. */
function getPackedIndex(first: number, second: number): number {
  return first >= second ? (first * (first + 1)) / 2 + second : (second * (second + 1)) / 2 + first;
}

function checkField(condition: boolean, field: string, expected: string): asserts condition {
  if (!condition) {
    throw new ShrinkfitError(
      "INVALID_INPUT",
      `Invalid moments.${field}: expected ${expected}. Recompute the moments and pass them unmodified.`,
    );
  }
}

function isFiniteArray(values: unknown, length: number): boolean {
  // Unlike `every`, this visits the holes of a sparse array.
  return Array.isArray(values) && values.length === length && values.findIndex((value) => !Number.isFinite(value)) < 0;
}

function isStringArray(values: unknown): values is string[] {
  return Array.isArray(values) && values.findIndex((value) => typeof value !== "string") < 0;
}

function checkFold(fold: FoldMoments, columnCount: number): void {
  checkField(typeof fold === "object" && fold !== null, "folds", "an array of objects");
  const { id, rows: rowCount, weight, logWeight, means, products } = fold;
  checkField(
    id === null || typeof id === "string" || Number.isFinite(id),
    "folds[].id",
    "a finite number, a string or null",
  );
  checkField(Number.isSafeInteger(rowCount) && rowCount > 0, "folds[].rows", "a positive integer");
  checkField(
    isFiniteArray([weight, logWeight], 2) && weight > 0,
    "folds[].weight",
    "a positive finite weight and a finite logWeight",
  );
  checkField(isFiniteArray(means, columnCount), "folds[].means", `${columnCount} finite values`);
  checkField(
    isFiniteArray(products, getPackedIndex(columnCount, 0)),
    "folds[].products",
    `${getPackedIndex(columnCount, 0)} finite values`,
  );
  const columnNorms = means.map((_, column) => Math.sqrt(products[getPackedIndex(column, column)]));
  // Cauchy-Schwarz: no correlation exceeds 1. The tolerance covers rounding, relative to the columns' magnitude.
  const bounds = columnNorms.map(
    (norm, column) => 1.001 * norm + 1e-6 * Math.abs(means[column]) * Math.sqrt(weight) + 1e-150,
  );
  for (let row = 0, packedIndex = 0; row < columnCount; row++) {
    for (let column = 0; column <= row; column++, packedIndex++) {
      if (!(Math.abs(products[packedIndex]) <= bounds[row] * bounds[column]))
        checkField(false, "folds[].products", "correlations from -1 to 1");
    }
  }
}

/** Throws unless `moments` is complete and consistent. */
export function checkMoments(moments: unknown): asserts moments is Moments {
  if (!isMoments(moments)) {
    const remedy =
      typeof moments === "string" ? "Use JSON.parse first" : "Create them with accumulateMoments or momentsFromSql";
    throw new ShrinkfitError("INVALID_INPUT", `Expected moments, but got ${formatValue(moments)}. ${remedy}.`);
  }
  const { version, names, levels, target, droppedRows, folds } = moments;
  if (version > 1)
    throw new ShrinkfitError(
      "UNSUPPORTED",
      `The moments have format version ${version}. Upgrade shrinkfit to read them.`,
    );
  checkField(version === 1, "version", "1");
  checkField(
    isStringArray(names) && names.length > 0 && new Set(names).size === names.length,
    "names",
    "a non-empty array of distinct strings",
  );
  checkField(
    Array.isArray(levels) && levels.length === names.length,
    "levels",
    `${names.length} entries, one per name`,
  );
  for (const columnLevels of levels) {
    const isSorted =
      isStringArray(columnLevels) &&
      columnLevels.every((level, index) => index === 0 || columnLevels[index - 1] < level);
    checkField(columnLevels === null || isSorted, "levels", "null or a sorted array of distinct strings per column");
  }
  checkField(target === null || typeof target === "string", "target", "a string or null");
  checkField(Number.isSafeInteger(droppedRows) && droppedRows >= 0, "droppedRows", "a non-negative integer");
  checkField(Array.isArray(folds), "folds", "an array");
  for (const fold of folds) checkFold(fold, countMomentColumns(moments));
  checkField(new Set(folds.map(({ id }) => id)).size === folds.length, "folds[].id", "distinct ids");
}

/** A fold's cross-products of the columns at `columnIndices`. A negative index denotes a column of zeros. */
export function unpackFold(fold: FoldMoments, columnIndices: readonly number[]): CrossProducts {
  const columnCount = columnIndices.length;
  const products = new Float64Array(columnCount * columnCount);
  for (let row = 0; row < columnCount; row++) {
    for (let column = 0; column < columnCount && columnIndices[row] >= 0; column++) {
      if (columnIndices[column] >= 0)
        products[row * columnCount + column] = fold.products[getPackedIndex(columnIndices[row], columnIndices[column])];
    }
  }
  const means = Float64Array.from(columnIndices, (columnIndex) => (columnIndex < 0 ? 0 : fold.means[columnIndex]));
  return { rowCount: fold.rows, weight: fold.weight, means, products };
}

/** Validates `moments` and returns the cross-products of their design matrix, sharing no memory with the input. */
export function readMoments(moments: Moments, coding: Coding): UnpackedMoments {
  checkMoments(moments);
  if (moments.folds.length === 0)
    throw new ShrinkfitError("TOO_FEW_ROWS", "moments must summarize at least 1 row; got no rows.");
  const isColumnIncluded = moments.levels.flatMap(
    (columnLevels) => columnLevels?.map((_, level) => level > 0 || coding === "all levels") ?? true,
  );
  const columnIndices = [...isColumnIncluded.keys()]
    .filter((columnIndex) => isColumnIncluded[columnIndex])
    .concat(isColumnIncluded.length);
  return {
    schema: {
      names: Object.freeze([...moments.names]),
      levels: moments.levels.map((columnLevels) => columnLevels && Object.freeze([...columnLevels])),
    },
    folds: moments.folds.map((fold) => unpackFold(fold, columnIndices)),
    logWeight: moments.folds.reduce((sum, fold) => sum + fold.logWeight, 0),
  };
}
