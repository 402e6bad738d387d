// Unpruned trees give overconfident probabilities, so node means use hierarchical shrinkage: each is shrunk toward its
// parent's smoothed mean with a prior weight of `smoothing` rows. Splits that then have little effect are pruned.
import { createIndexRange } from "../../core/random.ts";
import { takeFloat64, takeInt32 } from "../../table/column.ts";
import { CATEGORICAL, CategorySets, getLeftCategories, type Tree } from "../tree.ts";

/** A split is retained only if its cover exceeds this × `smoothing`. On real data, 2 is as accurate as 0.5. */
export const PRUNING_FACTOR = 2;

/** A tree of unsmoothed means, to which any `smoothing` can be applied. Node indices list splits, then leaves. */
export class SmoothableTree {
  readonly #tree: Tree;
  readonly #leafWidth: number;
  readonly #parents: Int32Array;
  readonly #cover: Float64Array;
  readonly #means: Float64Array;
  /** The number of splits, which is also the node index of the first leaf. */
  readonly splitCount: number;

  constructor(tree: Tree) {
    const splitCount = tree.left.length;
    const leafWidth = tree.leafValues.length / (splitCount + 1);
    const parents = new Int32Array(2 * splitCount + 1);
    const cover = new Float64Array(parents.length);
    const means = new Float64Array(parents.length * leafWidth);
    cover.set(tree.leafCover, splitCount);
    means.set(tree.leafValues, splitCount * leafWidth);
    this.splitCount = splitCount;
    for (let split = splitCount - 1; split >= 0; split--) {
      const left = this.#getNodeIndex(tree.left[split]);
      const right = this.#getNodeIndex(tree.right[split]);
      parents[left] = parents[right] = split;
      cover[split] = cover[left] + cover[right];
      const rightFraction = cover[right] / cover[split];
      for (let outputIndex = 0; outputIndex < leafWidth; outputIndex++) {
        const mean = means[left * leafWidth + outputIndex];
        means[split * leafWidth + outputIndex] = mean + rightFraction * (means[right * leafWidth + outputIndex] - mean);
      }
    }
    this.#tree = { ...tree, leafValues: means.subarray(splitCount * leafWidth), leafCover: cover.subarray(splitCount) };
    this.#leafWidth = leafWidth;
    this.#parents = parents;
    this.#cover = cover;
    this.#means = means;
  }

  #getNodeIndex(child: number): number {
    return child < 0 ? this.splitCount + ~child : child;
  }

  /** Writes every node's smoothed values. Descendants of a pruned split inherit its values. */
  writeSmoothedValues(smoothing: number, values: Float64Array): Float64Array {
    const [leafWidth, parents, cover, means] = [this.#leafWidth, this.#parents, this.#cover, this.#means];
    values.set(means.subarray(0, leafWidth));
    for (let node = 1; node < parents.length; node++) {
      const parent = parents[node];
      const isPruned = Number(cover[parent] <= PRUNING_FACTOR * smoothing);
      const shrinkage = Math.max(isPruned, smoothing / (smoothing + cover[node]));
      for (let outputIndex = 0; outputIndex < leafWidth; outputIndex++) {
        const mean = means[node * leafWidth + outputIndex];
        values[node * leafWidth + outputIndex] = mean + shrinkage * (values[parent * leafWidth + outputIndex] - mean);
      }
    }
    return values;
  }

  /** The smoothed tree, with its values multiplied by `scale`. */
  toSmoothedTree(smoothing: number, scale: number): Tree {
    const [tree, leafWidth, cover] = [this.#tree, this.#leafWidth, this.#cover];
    const values = this.writeSmoothedValues(smoothing, new Float64Array(this.#means.length));
    const retainedSplits = createIndexRange(this.splitCount).filter(
      (split) => cover[split] > PRUNING_FACTOR * smoothing,
    );
    const newSplitIndices = new Int32Array(cover.length).fill(-1);
    for (let split = 0; split < retainedSplits.length; split++) newSplitIndices[retainedSplits[split]] = split;
    const leafValues = new Float64Array((retainedSplits.length + 1) * leafWidth);
    const leafCover = new Float64Array(retainedSplits.length + 1);
    let leafCount = 0;
    const retainNode = (node: number): number => {
      if (newSplitIndices[node] >= 0) return newSplitIndices[node];
      for (let outputIndex = 0; outputIndex < leafWidth; outputIndex++)
        leafValues[leafCount * leafWidth + outputIndex] = scale * values[node * leafWidth + outputIndex];
      leafCover[leafCount] = cover[node];
      return ~leafCount++;
    };
    retainNode(0);
    const [left, right] = [tree.left, tree.right].map((children) =>
      retainedSplits.map((split) => retainNode(this.#getNodeIndex(children[split]))),
    );
    return { ...takeSplits(tree, retainedSplits), left, right, leafValues, leafCover };
  }
}

function takeSplits(tree: Tree, splitIndices: Int32Array): Omit<Tree, "left" | "right" | "leafValues" | "leafCover"> {
  const flags = takeInt32(tree.flags, splitIndices);
  const threshold = takeFloat64(tree.threshold, splitIndices);
  const categorySets = new CategorySets();
  for (let split = 0; split < splitIndices.length; split++) {
    if (flags[split] & CATEGORICAL) threshold[split] = categorySets.add(getLeftCategories(tree, splitIndices[split]));
  }
  const [feature, gain] = [takeInt32(tree.feature, splitIndices), takeFloat64(tree.gain, splitIndices)];
  return { feature, threshold, flags, gain, ...categorySets.build() };
}
