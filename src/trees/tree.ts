// The fitted tree representation that boosting, forests and the importers produce.
import {
  assertValidModel,
  createObjectReader,
  type Reader,
  readFloat64Array,
  readInt32Array,
} from "../model/serialization.ts";

/** The size limit of all the trees of one model. */
export const MAX_MODEL_BYTES: number = 2 ** 31;

/** A split's flag: missing values, and levels unseen in training, go left. */
export const MISSING_LEFT = 1;
/** A split's flag: rows whose code is in the split's set of categories go left. */
export const CATEGORICAL = 2;
/** A split's flag: zero counts as missing too. Only LightGBM's models have it. */
export const ZERO_IS_MISSING = 4;

/**
 * A tree with `leafCover.length` leaves and one split fewer. Split 0 is the root. A child is a later split, or, where
 * negative, the leaf `~child`.
 */
export interface Tree {
  /** For each split: a schema column index or, from the column count upward, a level statistic. */
  readonly feature: Int32Array;
  /** For each split: values ≤ threshold go left. For a categorical split, the index of its category set. */
  readonly threshold: Float64Array;
  readonly flags: Int32Array;
  readonly left: Int32Array;
  readonly right: Int32Array;
  /** For each split: the reduction in training loss. */
  readonly gain: Float64Array;
  /** Set `k` is `categories` from `categoryStarts[k]` up to `categoryStarts[k + 1]`. `[0]` where there are none. */
  readonly categoryStarts: Int32Array;
  /** Codes, in any order. */
  readonly categories: Int32Array;
  /** The leaf outputs, scaled by the learning rate: `leafWidth` consecutive values per leaf. */
  readonly leafValues: Float64Array;
  /** The number, or total weight, of the training rows in each leaf. */
  readonly leafCover: Float64Array;
}

/** The codes that a categorical split sends left. */
export function getLeftCategories(tree: Tree, split: number): Int32Array {
  const setIndex = tree.threshold[split];
  return tree.categories.subarray(tree.categoryStarts[setIndex], tree.categoryStarts[setIndex + 1]);
}

/** Collects the sets of categories of a tree that is being built. */
export class CategorySets {
  readonly #starts = [0];
  readonly #codes: number[] = [];

  /** Adds a set and returns its index, which its split stores as the threshold. */
  add(codes: ArrayLike<number>): number {
    for (let index = 0; index < codes.length; index++) this.#codes.push(codes[index]);
    return this.#starts.push(this.#codes.length) - 2;
  }

  /** Returns the tree's category fields. */
  build(): Pick<Tree, "categoryStarts" | "categories"> {
    return { categoryStarts: new Int32Array(this.#starts), categories: new Int32Array(this.#codes) };
  }
}

/** Sums a per-leaf quantity over the subtree of each split. */
export function computeSubtreeSums({ left, right }: Tree, leafQuantities: Float64Array): Float64Array {
  const sums = new Float64Array(left.length);
  const getSubtreeSum = (child: number): number => (child < 0 ? leafQuantities[~child] : sums[child]);
  for (let split = left.length - 1; split >= 0; split--)
    sums[split] = getSubtreeSum(left[split]) + getSubtreeSum(right[split]);
  return sums;
}

function isConnected({ left, right }: Tree): boolean {
  const splitCount = left.length;
  // Leaves come first in `isVisited`, so a child's index is `child` plus the leaf count.
  const isVisited = new Uint8Array(2 * splitCount + 1);
  for (let split = 0; split < splitCount; split++) {
    for (let side = 0; side < 2; side++) {
      const child = side === 0 ? left[split] : right[split];
      if ((child >= 0 && child <= split) || isVisited[child + splitCount + 1] !== 0) return false;
      isVisited[child + splitCount + 1] = 1;
    }
  }
  return true;
}

/** Validates a loaded or imported tree and returns the first error, if any. A valid tree is safe to score. */
export function findTreeError(tree: Tree, featureCount: number, leafWidth: number): string | undefined {
  const { feature, threshold, flags, left, right, gain, categoryStarts, categories, leafValues, leafCover } = tree;
  const splitCount = leafCover.length - 1;
  if ([feature, threshold, flags, left, right, gain].some((array) => array.length !== splitCount))
    return `has split arrays whose length is not ${splitCount} (leaf count − 1)`;
  if (leafValues.length !== leafCover.length * leafWidth || !leafValues.every(Number.isFinite))
    return `must have ${leafWidth} finite leafValues per leaf`;
  if (!leafCover.every((cover) => cover >= 0 && cover < Infinity)) return "has a negative or non-finite leafCover";
  if (!isConnected(tree)) return "has child indices that form a cycle, are duplicated or are out of range";
  if (!feature.every((index) => index >= 0 && index < featureCount))
    return `splits on a feature index outside 0 to ${featureCount - 1}`;
  if (threshold.some(Number.isNaN)) return "has a NaN threshold";
  const areStartsSorted = categoryStarts.every((start, setIndex) => start >= (categoryStarts[setIndex - 1] ?? 0));
  if (!areStartsSorted || categoryStarts.at(-1) !== categories.length || categories.some((code) => code < 0))
    return "has invalid categoryStarts or negative categories";
  const setIndices = threshold.filter((_, split) => flags[split] & CATEGORICAL);
  const isValidSetIndex = (setIndex: number): boolean =>
    Number.isInteger(setIndex) && setIndex >= 0 && setIndex < categoryStarts.length - 1;
  if (!setIndices.every(isValidSetIndex) || new Set(setIndices).size < setIndices.length)
    return "must have a distinct, valid category set index for each categorical split";
  return flags.every((flag) => flag >= 0 && flag < CATEGORICAL + ZERO_IS_MISSING) ? undefined : "has an unknown flag";
}

/** Reads a saved {@link Tree}. */
export function createTreeReader(featureCount: number, leafWidth: number): Reader<Tree> {
  const readFields = createObjectReader<Tree>({
    feature: readInt32Array,
    threshold: readFloat64Array,
    flags: readInt32Array,
    left: readInt32Array,
    right: readInt32Array,
    gain: readFloat64Array,
    categoryStarts: readInt32Array,
    categories: readInt32Array,
    leafValues: readFloat64Array,
    leafCover: readFloat64Array,
  });
  return (value, path) => {
    const tree = readFields(value, path);
    const errorMessage = findTreeError(tree, featureCount, leafWidth);
    assertValidModel(errorMessage === undefined, `${path} ${errorMessage}`);
    return tree;
  };
}
