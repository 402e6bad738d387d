import { advanceRandomState } from "../../../runtime/kernel/random";
import { Span } from "../../../runtime/kernel/span";
import { BinnedFeatures } from "./features";

/** The data and parameters shared by all trees of a fit. */
@unmanaged
export class TrainingProblem {
  features!: BinnedFeatures;
  hasSparseFeatures!: bool;
  /** For each row. */
  weights!: Span<f64>;
  /** For each row: its regression target or class index. */
  targets!: Span<f64>;
  /** For each row: its sampling unit, which is its group or its own index. */
  unitIds!: Span<i32>;
  unitCount!: i32;
  /** Ascending indices of the rows whose leaf is recorded in each tree for which they are out of bag. */
  evaluationRows!: Span<i32>;
  evaluationRowCount!: i32;
  /** 0 for squared error, which for two classes is half the Gini impurity. */
  classCount!: i32;
  usesEntropy!: bool;
  maxFeatures!: i32;
  maxDepth!: i32;
  minLeafRows!: i32;
  /** A node is split only if its weight is above this. */
  minSplitWeight!: f64;
  /** Whether a coarse histogram screens the numeric features before the exact split search. */
  usesCoarseHistogram!: bool;
}

/** An element of a grower's `nodeStack`: seven words. */
@unmanaged
export class Node {
  start!: i32;
  rowCount!: i32;
  validationStart!: i32;
  validationCount!: i32;
  depth!: i32;
  /** The number of leading `candidateFeatures` that are constant in this node. */
  constantFeatureCount!: i32;
  /** The index in `children` that points to this node. */
  childSlot!: i32;
}

/** One tree's scratch and result. A node is a range of `rowIndices` and `samples`, and one of `validationRows`. */
@unmanaged
export class ForestTreeGrower {
  problem!: TrainingProblem;
  /** The random number generator's state, as one `u64`. */
  randomState!: Span<u32>;
  /** The number of units to draw with replacement; or 0 if the caller has filled `unitDrawCounts`. */
  drawCount!: i32;
  unitDrawCounts!: Span<i32>;

  // These three are double-buffered. A split stably partitions its node's range from one half into the other.
  rowIndices!: Span<i32>;
  /** Pairs of weight and target. */
  samples!: Span<f64>;
  validationRows!: Span<i32>;
  /** Each row's index in `rowIndices`, or −1. Maintained only if there are sparse features. */
  rowPositions!: Span<i32>;
  /** The stack of unprocessed nodes. */
  nodeStack!: Span<i32>;
  /** A permutation of the features, which starts with those known to be constant in the node. */
  candidateFeatures!: Span<i32>;

  /** For each of the node's rows: its weight, then its weighted, centered target or its class. */
  rowTerms!: Span<f64>;
  /** For each of the node's rows: a vector with its bin of each feature in the batch. */
  laneBins!: Span<u16>;
  /** For each lane: the byte offset of its feature in a row of `binMatrix`. */
  laneByteOffsets!: Span<i32>;
  /** For each of the node's rows: its bin of one feature. */
  gatheredBins!: Span<u16>;
  /** For each lane, 65 cells of weight and weighted target, or of an even number of classes. Zero between batches. */
  coarseHistogram!: Span<f64>;
  /** For each lane: the best gain in its coarse histogram. */
  gainEstimates!: Span<f64>;
  /** The cell of the whole node, then one for running sums. */
  nodeTotals!: Span<f64>;
  /** A cell for each bin. All zero between features. */
  histogram!: Span<f64>;
  /** The occupied bins, with 1 element of padding before and 64 after. */
  occupiedBins!: Span<i32>;
  /** A bit for each bin. All zero between features. */
  binBitset!: Span<u64>;
  /** 64 elements, for sorting a few bins. */
  binRanks!: Span<u16>;

  /** The number of classes in the node, or 0 if its criterion is squared error. */
  classCount!: i32;
  /** For each class in the node: its index among the node's classes. */
  localClassIndices!: Span<i32>;
  /** Doubles per histogram cell: weight, weighted target, row count, padding, then each class's weight. Even. */
  cellSize!: i32;
  /** Converts a split search gain to the impurity decrease. */
  gainFactor!: f64;
  /** For classification: the negated weighted impurity of the node, up to a constant. */
  negativeImpurity!: f64;
  /** The minimum row count of each child in the current split search. */
  minChildRowCount!: i32;

  // The best split of the node so far.
  bestGain!: f64;
  /** A gain must exceed `bestGain` by this much, so that rounding error does not break ties. */
  gainTolerance!: f64;
  bestFeature!: i32;
  /** `gatheredBins` for `bestFeature`. The two buffers are swapped. */
  bestBins!: Span<u16>;
  /** The occupied bins on either side of the threshold. */
  lowerBin!: i32;
  upperBin!: i32;
  missingGoesLeft!: bool;
  /** For a categorical split, a bitmask of the bins that go left, excluding the missing-value bin. */
  leftBins!: u32;
  leftWeight!: f64;

  splitCount!: i32;
  leafCount!: i32;
  feature!: Span<i32>;
  /** For a categorical split, a bitmask of the codes that go left, stored as an integer value. */
  threshold!: Span<f64>;
  missingLeft!: Span<i32>;
  /** Each split's left and right child. */
  children!: Span<i32>;
  gain!: Span<f64>;
  /** Each leaf's mean target, or its class proportions. */
  leafMeans!: Span<f64>;
  leafWeights!: Span<f64>;
  /** The leaf of each out-of-bag evaluation row; −1 for in-bag evaluation rows. */
  validationLeaves!: Span<i32>;

  /** A random integer from 0 to `bound` − 1. */
  @inline
  nextRandomIndex(bound: i32): i32 {
    const state = advanceRandomState(load<u64>(this.randomState.address));
    store<u64>(this.randomState.address, state);
    return i32(((state >> 32) * u64(bound)) >> 32);
  }
}

/** A cell's total weight. */
export const WEIGHT_OFFSET: i32 = 0;
/** A cell's sum of weighted, centered targets. */
export const SUM_OFFSET: i32 = 1;
/** A cell's number of rows. */
export const ROW_COUNT_OFFSET: i32 = 2;
/** A cell's weight of the first class. */
export const CLASS_WEIGHTS_OFFSET: i32 = 4;
