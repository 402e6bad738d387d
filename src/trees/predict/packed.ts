// The flat layout of an ensemble for traversal, shared by JavaScript and the kernel.
import { ShrinkfitError } from "../../core/errors.ts";
import { type Ensemble, getFeatureColumn, getFeatureCross } from "../ensemble.ts";
import { CATEGORICAL, getLeftCategories, MISSING_LEFT, type Tree, ZERO_IS_MISSING } from "../tree.ts";
import type { FeatureSlot, Panel } from "./feature-slots.ts";

// A split takes six 32-bit words. The first two hold its threshold or, if it is categorical, the offset and bit length
// of its bitset. A child is the word offset of a split, or `~offset` for an offset into `leafValues`.
/** The number of words per split. */
export const WORDS_PER_SPLIT = 6;
/** The word that holds a split's slot. */
export const SLOT_OFFSET = 2;
/** The word that holds a split's flags. */
export const FLAGS_OFFSET = 3;
/** The word that holds a split's left child. The right one follows. */
export const CHILDREN_OFFSET = 4;

/** 256 MiB. */
const MAX_BITSET_WORDS = 2 ** 26;

/** All the trees of an ensemble in a few flat arrays. */
export interface PackedTrees {
  readonly slots: readonly FeatureSlot[];
  /** Each tree's root, encoded as a child. A tree's splits follow its root in index order. */
  readonly roots: Int32Array;
  /** The number of words in each tree. */
  readonly treeWordCounts: Int32Array;
  readonly words: Int32Array;
  /** The same bytes as `words`. */
  readonly thresholds: Float64Array;
  readonly categoryBitsets: Int32Array;
  readonly leafValues: Float64Array;
  readonly leafWidth: number;
  readonly baseScores: Float64Array;
  /** The value of an entry that a sparse matrix does not store. */
  readonly implicitValue: number;
  /** Scratch for one row: allocating it per call would cost as much as traversing a dozen trees. */
  readonly rowPanel: Panel;
}

function countBitsetWords(tree: Tree, split: number): number {
  return (getLeftCategories(tree, split).reduce((maxCode, code) => Math.max(maxCode, code), 0) >> 5) + 1;
}

function allocateBitsets(trees: readonly Tree[]): Int32Array {
  let wordCount = 0;
  for (const tree of trees) {
    for (let split = 0; split < tree.flags.length; split++) {
      if (tree.flags[split] & CATEGORICAL) wordCount += countBitsetWords(tree, split);
    }
  }
  if (wordCount < MAX_BITSET_WORDS) return new Int32Array(wordCount);
  throw new ShrinkfitError(
    "TOO_LARGE",
    `The model's category bitsets need ${Math.ceil(wordCount / 2 ** 18)} MiB; the limit is 256 MiB. Train it on consecutive category codes from 0.`,
  );
}

/** XGBoost rounds its input to float32, and treats every negative code as invalid, where LightGBM truncates -0.5 to 0. */
function createXgboostConverter({ missingValue }: Ensemble, isCategorical: boolean): FeatureSlot["convertValue"] {
  if (!isCategorical && missingValue === undefined) return undefined;
  return (value) => {
    const roundedValue = Math.fround(value);
    if (roundedValue === missingValue) return Number.NaN;
    if (!isCategorical) return value;
    return roundedValue < 0 ? -1 : roundedValue;
  };
}

/** Assigns slot indices in order of first use. */
function createSlotAllocator(ensemble: Ensemble, slots: FeatureSlot[]): (feature: number, flags: number) => number {
  const { schema, codedColumns, statistics } = ensemble;
  const codes = new Map(
    codedColumns.map(({ column, values }) => [column, new Map(Array.from(values, (value, code) => [value, code]))]),
  );
  const slotIndices = new Int32Array(2 * (schema.names.length + statistics.length)).fill(-1);
  return function getSlotIndex(feature, flags): number {
    const zeroIsMissing = (flags & ZERO_IS_MISSING) !== 0;
    const key = 2 * feature + Number(zeroIsMissing);
    if (slotIndices[key] < 0) {
      const column = getFeatureColumn(ensemble, feature);
      const statistic = statistics[feature - schema.names.length];
      const isXgboostInput = ensemble.absentIsMissing && !schema.levels[column] && !codes.has(column);
      const convertValue = isXgboostInput ? createXgboostConverter(ensemble, (flags & CATEGORICAL) !== 0) : undefined;
      const pair = getFeatureCross(ensemble, feature);
      const cross = pair && {
        firstSlot: getSlotIndex(pair.firstColumn, 0),
        secondSlot: getSlotIndex(pair.secondColumn, 0),
        keys: pair.keys,
      };
      slotIndices[key] =
        slots.push({
          convertValue,
          column,
          codes: cross ? undefined : codes.get(column),
          statistic,
          cross,
          zeroIsMissing,
        }) - 1;
    }
    return slotIndices[key];
  };
}

function packEnsemble(ensemble: Ensemble): PackedTrees {
  const { trees, leafWidth, baseScores } = ensemble;
  const splitCount = trees.reduce((sum, tree) => sum + tree.left.length, 0);
  const words = new Int32Array(splitCount * WORDS_PER_SPLIT);
  const thresholds = new Float64Array(words.buffer);
  const leafValues = new Float64Array((splitCount + trees.length) * leafWidth);
  const roots = new Int32Array(trees.length);
  const treeWordCounts = Int32Array.from(trees, ({ left }) => left.length * WORDS_PER_SPLIT);
  const categoryBitsets = allocateBitsets(trees);
  const slots: FeatureSlot[] = [];
  const getSlotIndex = createSlotAllocator(ensemble, slots);
  let [splitOffset, leafOffset, bitsetOffset] = [0, 0, 0];
  for (const [index, tree] of trees.entries()) {
    const root = splitOffset;
    const toChild = (child: number): number =>
      child < 0 ? ~(leafOffset + ~child * leafWidth) : root + child * WORDS_PER_SPLIT;
    roots[index] = toChild(tree.left.length > 0 ? 0 : -1);
    for (let split = 0; split < tree.left.length; split++, splitOffset += WORDS_PER_SPLIT) {
      const flags = tree.flags[split];
      words[splitOffset + SLOT_OFFSET] = getSlotIndex(tree.feature[split], flags);
      words[splitOffset + FLAGS_OFFSET] = flags & (MISSING_LEFT | CATEGORICAL);
      words[splitOffset + CHILDREN_OFFSET] = toChild(tree.left[split]);
      words[splitOffset + CHILDREN_OFFSET + 1] = toChild(tree.right[split]);
      if (flags & CATEGORICAL) {
        const bitsetWordCount = countBitsetWords(tree, split);
        for (const code of getLeftCategories(tree, split))
          categoryBitsets[bitsetOffset + (code >> 5)] |= 1 << (code & 31);
        words[splitOffset] = bitsetOffset;
        words[splitOffset + 1] = 32 * bitsetWordCount;
        bitsetOffset += bitsetWordCount;
      } else thresholds[splitOffset >> 1] = tree.threshold[split];
    }
    leafValues.set(tree.leafValues, leafOffset);
    leafOffset += tree.leafValues.length;
  }
  const implicitValue = ensemble.absentIsMissing ? Number.NaN : 0;
  const rowPanel = { values: new Float64Array(slots.length), stride: 1 };
  return {
    slots,
    roots,
    treeWordCounts,
    words,
    thresholds,
    categoryBitsets,
    leafValues,
    leafWidth,
    baseScores,
    implicitValue,
    rowPanel,
  };
}

const packedTreesCache = new WeakMap<Ensemble, PackedTrees>();

/** The packed form, built on first use and kept for as long as the ensemble lives. */
export function getPackedTrees(ensemble: Ensemble): PackedTrees {
  if (!packedTreesCache.has(ensemble)) packedTreesCache.set(ensemble, packEnsemble(ensemble));
  return packedTreesCache.get(ensemble) as PackedTrees;
}
