// Leaf-wise (best-first) tree growth: always splits the leaf with the highest gain.
import { CATEGORICAL, MISSING_LEFT, type Tree } from "../tree.ts";
import { HistogramBuilder, type RowSplit } from "./histograms.ts";
import type { BoostingSettings } from "./options.ts";
import type { RowState } from "./row-state.ts";
import { type Histogram, type LeafSearchInput, type Split, SplitFinder } from "./splitting.ts";
import type { BinStorage } from "./storage.ts";

interface Leaf {
  readonly id: number;
  readonly depth: number;
  readonly rowCount: number;
  /** The bounds that monotone constraints and the objective impose on the values in this leaf's subtree. */
  readonly lowerBound: number;
  readonly upperBound: number;
  /** The parent split's child pointer to this leaf. */
  readonly parentLink?: { readonly children: number[]; readonly split: number };
  value: number;
  split?: Split;
  /** Cached while the leaf can still be split, so that one child's histogram can be computed by subtraction. */
  histogram?: Histogram;
}

/** Above this size, the lowest-gain leaves' histograms are evicted, and both of their children are built from rows. */
const MAX_HISTOGRAM_CACHE_BYTES = 2 ** 28;

function createLeftPredicate({ storedFeature, lastLeftIndex, levels, missingLeft }: Split): (bin: number) => boolean {
  const missingBin = storedFeature.feature.binCount - 1;
  return (bin) => (bin === missingBin ? missingLeft : levels ? levels.includes(bin) : bin <= lastLeftIndex);
}

function toTree(splits: readonly Split[], left: number[], right: number[], leaves: readonly Leaf[]): Tree {
  const categoryStarts = [0];
  const categories: number[] = [];
  const thresholds = splits.map(({ storedFeature, levels, lastLeftIndex }) => {
    if (!levels) return storedFeature.feature.thresholds?.[lastLeftIndex] ?? Infinity;
    return categoryStarts.push(categories.push(...levels)) - 2;
  });
  return {
    feature: new Int32Array(splits.map(({ storedFeature }) => storedFeature.feature.id)),
    threshold: new Float64Array(thresholds),
    flags: new Int32Array(
      splits.map(({ levels, missingLeft }) => (levels ? CATEGORICAL : 0) | (missingLeft ? MISSING_LEFT : 0)),
    ),
    left: new Int32Array(left),
    right: new Int32Array(right),
    gain: new Float64Array(splits.map(({ gain }) => gain)),
    categoryStarts: new Int32Array(categoryStarts),
    categories: new Int32Array(categories),
    leafValues: new Float64Array(leaves.map(({ value }) => value)),
    leafCover: new Float64Array(leaves.map(({ rowCount }) => rowCount)),
  };
}

/** Returns the eligible leaf with the highest `sign` × gain. The first leaf wins ties. */
function findLeafByGain(leaves: readonly Leaf[], sign: number, isEligible: (leaf: Leaf) => unknown): Leaf | undefined {
  let [bestLeaf, maxSignedGain]: [Leaf | undefined, number] = [undefined, -Infinity];
  for (const leaf of leaves) {
    if (!leaf.split || sign * leaf.split.gain <= maxSignedGain || !isEligible(leaf)) continue;
    bestLeaf = leaf;
    maxSignedGain = sign * leaf.split.gain;
  }
  return bestLeaf;
}

/** Grows trees on the current gradients and row sample, and assigns each row to its leaf. */
export class TreeGrower {
  readonly histogramBuilder: HistogramBuilder;
  readonly splitFinder: SplitFinder;
  readonly #settings: BoostingSettings;
  readonly #histogramPool: Histogram[];
  #leaves: Leaf[] = [];

  constructor(
    rowState: RowState,
    storage: BinStorage,
    settings: BoostingSettings,
    maxCacheBytes: number = MAX_HISTOGRAM_CACHE_BYTES,
  ) {
    const { l1, l2, minLeafRows, monotone, maxLeaves } = settings;
    this.#settings = settings;
    this.histogramBuilder = new HistogramBuilder(rowState, storage);
    this.splitFinder = new SplitFinder(rowState, storage, this.histogramBuilder, { l1, l2, minLeafRows, monotone });
    const histogramBytes = this.splitFinder.histogramBytes;
    const length = Math.min(maxLeaves, Math.max(2, Math.floor(maxCacheBytes / histogramBytes)));
    this.#histogramPool = Array.from({ length }, () =>
      rowState.workspace.allocateUninitialized(Uint8Array<SharedArrayBuffer>, histogramBytes),
    );
  }

  #releaseHistogram(leaf: Leaf): void {
    if (leaf.histogram) this.#histogramPool.push(leaf.histogram);
    leaf.histogram = undefined;
  }

  #prepareSearch(leaf: Leaf): LeafSearchInput {
    if (!leaf.histogram && this.#histogramPool.length === 0) {
      this.#releaseHistogram(findLeafByGain(this.#leaves, -1, ({ histogram }) => histogram) as Leaf);
    }
    leaf.histogram ??= this.#histogramPool.pop() as Histogram;
    return { histogram: leaf.histogram, lowerBound: leaf.lowerBound, upperBound: leaf.upperBound };
  }

  /** Finds the best splits of the leaf whose histogram was just built, and of a sibling that has the parent's. */
  #findSplits(builtLeaf: Leaf, sibling?: Leaf): number {
    const { value, splits } = this.splitFinder.findBestSplits(
      this.#prepareSearch(builtLeaf),
      sibling && this.#prepareSearch(sibling),
    );
    for (const [index, leaf] of (sibling ? [builtLeaf, sibling] : [builtLeaf]).entries()) {
      leaf.split = splits[index];
      if (!leaf.split) this.#releaseHistogram(leaf);
    }
    return value;
  }

  /** Partitions the parent's rows, and finds the best splits of the two children if they can be split. */
  #applySplit(parent: Leaf, left: Leaf, right: Leaf, rowSplit: RowSplit): void {
    const { maxLeaves, maxDepth, minLeafRows } = this.#settings;
    const [smallerChild, largerChild] = left.rowCount <= right.rowCount ? [left, right] : [right, left];
    if (this.#leaves.length === maxLeaves || left.depth === maxDepth || largerChild.rowCount < 2 * minLeafRows) {
      this.histogramBuilder.scanRows(-1, rowSplit);
      this.#releaseHistogram(parent);
      return;
    }
    largerChild.histogram = parent.histogram;
    this.histogramBuilder.scanRows(smallerChild.id, rowSplit);
    if (largerChild.histogram) {
      this.#findSplits(smallerChild, largerChild);
      return;
    }
    this.#findSplits(smallerChild);
    this.histogramBuilder.scanRows(largerChild.id);
    this.#findSplits(largerChild);
  }

  /** Grows a tree on a sample of `rowCount` rows. Leaf values are unshrunk Newton steps, clipped to ±`maxStep`. */
  growTree(rowCount: number, maxStep: number): Tree {
    const root: Leaf = { id: 0, depth: 0, rowCount, lowerBound: -maxStep, upperBound: maxStep, value: 0 };
    const leaves = [root];
    const splits: Split[] = [];
    const [leftChildren, rightChildren]: number[][] = [[], []];
    this.#leaves = leaves;
    this.histogramBuilder.scanRows(0);
    root.value = this.#findSplits(root);
    while (leaves.length < this.#settings.maxLeaves) {
      const parent = findLeafByGain(leaves, 1, Boolean);
      if (!parent?.split) break;
      const { split, parentLink, lowerBound, upperBound } = parent;
      const direction = this.#settings.monotone[split.storedFeature.feature.id] ?? 0;
      const midpoint = (split.leftValue + split.rightValue) / 2;
      const createChild = (
        id: number,
        sideSign: number,
        rowCount: number,
        value: number,
        children: number[],
      ): Leaf => ({
        id,
        depth: parent.depth + 1,
        rowCount,
        lowerBound: sideSign * direction > 0 ? midpoint : lowerBound,
        upperBound: sideSign * direction < 0 ? midpoint : upperBound,
        parentLink: { children, split: children.push(~id) - 1 },
        value,
        split: undefined,
        histogram: undefined,
      });
      const left = createChild(parent.id, -1, split.leftRowCount, split.leftValue, leftChildren);
      const right = createChild(
        leaves.length,
        1,
        parent.rowCount - split.leftRowCount,
        split.rightValue,
        rightChildren,
      );
      if (parentLink) parentLink.children[parentLink.split] = splits.length;
      splits.push(split);
      [leaves[left.id], leaves[right.id]] = [left, right];
      this.#applySplit(parent, left, right, {
        storedFeature: split.storedFeature,
        sourceLeaf: left.id,
        targetLeaf: right.id,
        goesLeft: createLeftPredicate(split),
      });
    }
    for (const leaf of leaves) this.#releaseHistogram(leaf);
    return toTree(splits, leftChildren, rightChildren, leaves);
  }
}
