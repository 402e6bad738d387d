// Selects `smoothing` and scores the model on out-of-bag rows (validation folds, for a single tree).
import { createIndexRange } from "../../core/random.ts";
import { computeWeightedMean } from "../../metrics/mean.ts";
import { takeFloat64, takeInt32 } from "../../table/column.ts";
import type { OutOfBag } from "./model.ts";
import type { SmoothableTree } from "./smoothing.ts";
import type { GrowthConfig } from "./tree-builder.ts";

/** A tree with its out-of-bag rows, as pairs of an index into `evaluationRows` and a leaf index. */
export interface ValidatedTree {
  readonly tree: SmoothableTree;
  readonly validationPairs: Int32Array;
}

/** The validation losses and accuracy at one value of `smoothing`. */
interface OutOfBagScore {
  readonly losses: Float64Array;
  readonly loss: number;
  readonly accuracy: number;
}

/** The minimum number of validation rows for selecting `smoothing`. */
const MIN_VALIDATION_ROWS = 30;
const INITIAL_SMOOTHING = 1;
const MIN_SMOOTHING = 1 / 16;

function addTreePredictions(
  sums: Float64Array,
  validationPairs: Int32Array,
  leafValues: Float64Array,
  leafWidth: number,
): void {
  const { length } = validationPairs;
  if (leafWidth === 1)
    for (let pairOffset = 0; pairOffset < length; pairOffset += 2)
      sums[validationPairs[pairOffset]] += leafValues[validationPairs[pairOffset + 1]];
  else
    for (let pairOffset = 0; pairOffset < length; pairOffset += 2) {
      const sumOffset = validationPairs[pairOffset] * leafWidth;
      const leafOffset = validationPairs[pairOffset + 1] * leafWidth;
      for (let outputIndex = 0; outputIndex < leafWidth; outputIndex++)
        sums[sumOffset + outputIndex] += leafValues[leafOffset + outputIndex];
    }
}

/**
 * With uncapped squared error, one extreme target would select heavy smoothing, to reduce its neighbors' errors.
 * So each error is capped at twice the range of the targets, after trimming 1% of them at each end.
 */
function computeSquaredErrorCap(targets: Float64Array): number {
  const sortedTargets = targets.slice().sort();
  const trimCount = Math.ceil(sortedTargets.length / 100);
  return (2 * (sortedTargets[sortedTargets.length - 1 - trimCount] - sortedTargets[trimCount])) ** 2 || Infinity;
}

/** Predicts each evaluation row from the trees for which it is out of bag. Rows with no such tree are excluded. */
export class OutOfBagEvaluator {
  readonly #trees: readonly ValidatedTree[];
  readonly #isClassifier: boolean;
  readonly #leafWidth: number;
  readonly #treeCounts: Int32Array;
  readonly #scoreCache = new Map<number, OutOfBagScore>();
  readonly #nodeValues: Float64Array;
  /** The indices into `evaluationRows` that are out of bag at least once, with their targets and weights. */
  readonly #validationIndices: Int32Array;
  readonly #targets: Float64Array;
  readonly #weights: Float64Array;

  constructor(trees: readonly ValidatedTree[], config: GrowthConfig, isClassifier: boolean) {
    const treeCounts = new Int32Array(config.evaluationRows.length);
    for (const { validationPairs } of trees)
      for (let pairOffset = 0; pairOffset < validationPairs.length; pairOffset += 2)
        treeCounts[validationPairs[pairOffset]]++;
    const maxSplitCount = trees.reduce((maxCount, { tree }) => Math.max(maxCount, tree.splitCount), 0);
    this.#trees = trees;
    this.#isClassifier = isClassifier;
    this.#leafWidth = Math.max(1, config.classCount);
    this.#treeCounts = treeCounts;
    this.#nodeValues = new Float64Array((2 * maxSplitCount + 1) * this.#leafWidth);
    this.#validationIndices = createIndexRange(treeCounts.length).filter(
      (evaluationIndex) => treeCounts[evaluationIndex] > 0,
    );
    const rowIndices = takeInt32(config.evaluationRows, this.#validationIndices);
    this.#targets = takeFloat64(config.targets, rowIndices);
    this.#weights = takeFloat64(config.weights, rowIndices);
  }

  #evaluateSmoothing(smoothing: number): OutOfBagScore {
    const cachedScore = this.#scoreCache.get(smoothing);
    if (cachedScore) return cachedScore;
    const leafWidth = this.#leafWidth;
    const sums = new Float64Array(this.#treeCounts.length * leafWidth);
    for (const { tree, validationPairs } of this.#trees) {
      if (validationPairs.length > 0)
        addTreePredictions(
          sums,
          validationPairs,
          tree.writeSmoothedValues(smoothing, this.#nodeValues).subarray(tree.splitCount * leafWidth),
          leafWidth,
        );
    }
    const correctFlags = new Float64Array(this.#targets.length);
    const losses = this.#targets.map((target, index) => {
      const sumOffset = this.#validationIndices[index] * leafWidth;
      const treeCount = this.#treeCounts[this.#validationIndices[index]];
      if (!this.#isClassifier) return (sums[sumOffset] / treeCount - target) ** 2;
      let predictedClass = leafWidth === 1 ? Number(2 * sums[sumOffset] > treeCount) : 0;
      for (let label = 1; label < leafWidth; label++)
        if (sums[sumOffset + label] > sums[sumOffset + predictedClass]) predictedClass = label;
      correctFlags[index] = Number(predictedClass === target);
      const probability =
        leafWidth === 1 ? Math.abs(1 - target - sums[sumOffset] / treeCount) : sums[sumOffset + target] / treeCount;
      return -Math.log(Math.max(probability, Number.EPSILON));
    });
    const outOfBagScore = {
      losses,
      loss: computeWeightedMean(losses, this.#weights),
      accuracy: computeWeightedMean(correctFlags, this.#weights),
    };
    this.#scoreCache.set(smoothing, outOfBagScore);
    return outOfBagScore;
  }

  /** The out-of-bag score at `smoothing`, or undefined if no row is out of bag. */
  computeScore(smoothing: number): OutOfBag | undefined {
    const [targets, weights] = [this.#targets, this.#weights];
    if (targets.length === 0) return undefined;
    const { loss, accuracy } = this.#evaluateSmoothing(smoothing);
    if (this.#isClassifier) return { rows: targets.length, loss, score: accuracy };
    const mean = computeWeightedMean(targets, weights);
    const variance = computeWeightedMean(
      targets.map((target) => (target - mean) ** 2),
      weights,
    );
    return { rows: targets.length, loss, score: variance > 0 ? 1 - loss / variance : Number.NaN };
  }

  /** Minimizes the loss over `smoothing` by a local search in factors of 4, refined by one factor of 2. */
  chooseSmoothing(): number {
    if (this.#targets.length < MIN_VALIDATION_ROWS) return 0;
    const lossCap = this.#isClassifier ? Infinity : computeSquaredErrorCap(this.#targets);
    const computeCappedLoss = (smoothing: number): number =>
      computeWeightedMean(
        this.#evaluateSmoothing(smoothing).losses.map((loss) => Math.min(loss, lossCap)),
        this.#weights,
      );
    const hasLowerLoss = (firstSmoothing: number, secondSmoothing: number): boolean =>
      computeCappedLoss(firstSmoothing) < computeCappedLoss(secondSmoothing) * (1 - 1e-9);
    const decreaseSmoothing = (smoothing: number): number => (smoothing > MIN_SMOOTHING ? smoothing / 4 : 0);
    let bestSmoothing = INITIAL_SMOOTHING;
    while (hasLowerLoss(4 * bestSmoothing, bestSmoothing)) bestSmoothing *= 4;
    while (bestSmoothing > 0 && !hasLowerLoss(bestSmoothing, decreaseSmoothing(bestSmoothing)))
      bestSmoothing = decreaseSmoothing(bestSmoothing);
    if (bestSmoothing < 1) return bestSmoothing;
    return (
      [bestSmoothing * 2, bestSmoothing / 2].find((smoothing) => hasLowerLoss(smoothing, bestSmoothing)) ??
      bestSmoothing
    );
  }
}
