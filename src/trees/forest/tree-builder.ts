// Grows trees in the kernel in batches, and copies them out of kernel memory.
import { ShrinkfitError } from "../../core/errors.ts";
import { createRandom } from "../../core/random.ts";
import type { Struct } from "../../runtime/kernel-types.ts";
import type { Workspace } from "../../runtime/workspace.ts";
import { CATEGORICAL, CategorySets, MAX_MODEL_BYTES, MISSING_LEFT, type Tree } from "../tree.ts";
import { binFeatures, type FeatureSource } from "./binning.ts";
import { ForestTreeGrower, GrowTreesJob, kernel, TrainingProblem } from "./kernel.generated.ts";

/** The training data and the limits on tree growth. */
export interface GrowthConfig {
  readonly sources: readonly FeatureSource[];
  readonly weights: Float64Array;
  /** Regression targets scaled to a moderate magnitude, or class indices. */
  readonly targets: Float64Array;
  /** The number of class proportions per leaf; or 0 if leaves store the mean target. */
  readonly classCount: number;
  readonly usesEntropy: boolean;
  /** Each row's sampling unit. The rows of one unit are sampled or excluded together. */
  readonly unitIds: Int32Array;
  readonly unitCount: number;
  /** Ascending indices of the rows whose leaf is recorded in each tree for which they are out of bag. */
  readonly evaluationRows: Int32Array;
  readonly maxBins: number;
  readonly maxFeatures: number;
  readonly maxDepth: number;
  readonly minLeafRows: number;
  /** Whether a coarse histogram screens the numeric features before the exact split search. */
  readonly usesCoarseHistogram: boolean;
  readonly seed: number | undefined;
}

/** A tree's training sample: a number of units to draw with replacement, or an explicit count for each unit. */
export type SampleSpec = number | Int32Array;

/** A tree whose leaves store unsmoothed means. */
export interface GrownTree {
  readonly tree: Tree;
  /** Its out-of-bag evaluation rows, as pairs of an index into `evaluationRows` and a leaf index. */
  readonly validationPairs: Int32Array;
}

/** Scratch memory for one batch of trees. More than one tree per thread only improves load balancing. */
const TARGET_BATCH_BYTES = 2 ** 26;
const MAX_BATCH_BYTES = 2 ** 31;

const PILOT_TREE_COUNT = 16;
/** The dimensions of the kernel's coarse histogram. */
const LANE_COUNT = 8;
const COARSE_CELL_COUNT = 65;

/** One tree's buffers in kernel memory. */
class TreeBuffers {
  readonly #config: GrowthConfig;
  readonly arrays;

  constructor(workspace: Workspace, config: GrowthConfig, maxBinCount: number) {
    const { sources, unitCount, evaluationRows, classCount } = config;
    const rowCount = config.targets.length;
    const maxLeafCount = getMaxLeafCount(config);
    const allocateInt32 = (length: number) => workspace.allocateUninitialized(Int32Array<SharedArrayBuffer>, length);
    const allocateFloat64 = (length: number) =>
      workspace.allocateUninitialized(Float64Array<SharedArrayBuffer>, length);
    const allocateUint16 = (length: number) => workspace.allocateUninitialized(Uint16Array<SharedArrayBuffer>, length);
    this.#config = config;
    this.arrays = {
      randomState: workspace.allocateUninitialized(Uint32Array<SharedArrayBuffer>, 2),
      unitDrawCounts: allocateInt32(unitCount),
      rowIndices: allocateInt32(2 * rowCount),
      samples: allocateFloat64(4 * rowCount),
      validationRows: allocateInt32(2 * evaluationRows.length),
      rowPositions: allocateInt32(rowCount),
      nodeStack: allocateInt32(7 * (maxLeafCount + 1)),
      candidateFeatures: allocateInt32(sources.length),
      rowTerms: allocateFloat64(2 * rowCount),
      laneBins: allocateUint16(LANE_COUNT * (rowCount + 1)),
      laneByteOffsets: allocateInt32(LANE_COUNT),
      gatheredBins: allocateUint16(rowCount + 16),
      bestBins: allocateUint16(rowCount + 16),
      coarseHistogram: workspace.allocateFloat64(
        LANE_COUNT * COARSE_CELL_COUNT * Math.max(2, getCellSize(classCount) - 4),
      ),
      gainEstimates: allocateFloat64(LANE_COUNT),
      localClassIndices: allocateInt32(classCount),
      nodeTotals: allocateFloat64(2 * getCellSize(classCount)),
      histogram: workspace.allocateFloat64(maxBinCount * getCellSize(classCount)),
      occupiedBins: allocateInt32(maxBinCount + 65).subarray(1),
      binBitset: workspace.allocateZeros(BigUint64Array<SharedArrayBuffer>, Math.ceil(maxBinCount / 64)),
      binRanks: allocateUint16(64),
      feature: allocateInt32(maxLeafCount),
      threshold: allocateFloat64(maxLeafCount),
      missingLeft: allocateInt32(maxLeafCount),
      children: allocateInt32(2 * maxLeafCount),
      gain: allocateFloat64(maxLeafCount),
      leafMeans: allocateFloat64(maxLeafCount * Math.max(1, classCount)),
      leafWeights: allocateFloat64(maxLeafCount),
      validationLeaves: allocateInt32(rowCount),
    };
  }

  /** Sets the random state and the sample for tree `treeIndex`. */
  prepareGrower(grower: Struct<ForestTreeGrower>, treeIndex: number, sampleSpec: SampleSpec): void {
    const random = createRandom(this.#config.seed, `tree ${treeIndex}`);
    this.arrays.randomState.set([random() * 2 ** 32, random() * 2 ** 32]);
    grower.set({ drawCount: typeof sampleSpec === "number" ? sampleSpec : 0 });
    if (typeof sampleSpec !== "number") this.arrays.unitDrawCounts.set(sampleSpec);
  }

  /** A copy of the finished tree. */
  readTree(splitCount: number): GrownTree {
    const { sources, classCount } = this.#config;
    const { arrays } = this;
    const [feature, flags, left, right] = Array.from({ length: 4 }, () => new Int32Array(splitCount));
    const threshold = arrays.threshold.slice(0, splitCount);
    const categorySets = new CategorySets();
    for (let split = 0; split < splitCount; split++) {
      const source = sources[arrays.feature[split]];
      feature[split] = source.feature;
      flags[split] = arrays.missingLeft[split] * MISSING_LEFT;
      left[split] = arrays.children[2 * split];
      right[split] = arrays.children[2 * split + 1];
      if (source.levelCount === undefined) continue;
      const codes: number[] = [];
      for (let code = 0; code < source.levelCount; code++) if ((threshold[split] >>> code) & 1) codes.push(code);
      flags[split] |= CATEGORICAL;
      threshold[split] = categorySets.add(codes);
    }
    const tree = {
      feature,
      threshold,
      flags,
      left,
      right,
      gain: arrays.gain.slice(0, splitCount),
      ...categorySets.build(),
      leafValues: arrays.leafMeans.slice(0, (splitCount + 1) * Math.max(1, classCount)),
      leafCover: arrays.leafWeights.slice(0, splitCount + 1),
    };
    return { tree, validationPairs: this.#readValidationPairs() };
  }

  #readValidationPairs(): Int32Array {
    const { evaluationRows } = this.#config;
    // Reuse the `validationRows` buffer, which is no longer needed and has the required length.
    const { validationLeaves, validationRows: pairs } = this.arrays;
    let end = 0;
    for (let evaluationIndex = 0; evaluationIndex < evaluationRows.length; evaluationIndex++) {
      pairs[end] = evaluationIndex;
      pairs[end + 1] = validationLeaves[evaluationRows[evaluationIndex]];
      end += 2 * Number(pairs[end + 1] >= 0);
    }
    return pairs.slice(0, end);
  }
}

function getCellSize(classCount: number): number {
  return 4 + 2 * Math.ceil(classCount / 2);
}

function getMaxLeafCount({ targets, minLeafRows, maxDepth }: GrowthConfig): number {
  return Math.min(Math.ceil(targets.length / minLeafRows), 2 ** maxDepth);
}

function getBytesPerLeaf({ classCount }: GrowthConfig): number {
  return 40 + 8 * Math.max(1, classCount);
}

function checkModelSize(config: GrowthConfig, { leafCover }: Tree, treeCount: number): void {
  const modelBytes = treeCount * leafCover.length * getBytesPerLeaf(config);
  if (modelBytes <= MAX_MODEL_BYTES) return;
  throw new ShrinkfitError(
    "TOO_LARGE",
    `${treeCount} trees of about ${leafCover.length} leaves would take ${(modelBytes / 2 ** 30).toFixed(1)} GiB, and the limit ` +
      "is 2 GiB. Increase minLeafRows, or decrease trees or maxDepth.",
  );
}

/**
 * Grows one tree per element of `sampleSpecs`, and yields them in order. Only nodes whose weight exceeds
 * `getMinSplitWeight()` are split. It is called at the start, and again after the pilot trees.
 */
export function* growTrees(
  workspace: Workspace,
  config: GrowthConfig,
  sampleSpecs: readonly SampleSpec[],
  getMinSplitWeight: () => number,
): Generator<GrownTree> {
  const { sources, targets, evaluationRows, classCount, usesEntropy, unitCount, maxFeatures, maxDepth, minLeafRows } =
    config;
  const { features, maxBinCount } = binFeatures(workspace, sources, targets.length, config.maxBins);
  const problem = workspace.createStruct(TrainingProblem, {
    ...{ features, classCount, usesEntropy, unitCount, maxFeatures, maxDepth, minLeafRows },
    usesCoarseHistogram: config.usesCoarseHistogram,
    hasSparseFeatures: sources.some(({ entryRows }) => entryRows),
    weights: workspace.allocateFloat64(config.weights),
    targets: workspace.allocateFloat64(targets),
    unitIds: workspace.allocateInt32(config.unitIds),
    evaluationRows: workspace.allocateInt32(evaluationRows),
    evaluationRowCount: evaluationRows.length,
  });
  const bytesPerTree =
    100 * targets.length +
    (28 + getBytesPerLeaf(config)) * getMaxLeafCount(config) +
    8 * maxBinCount * getCellSize(classCount);
  const treesPerThread = Math.max(
    1,
    Math.min(4, Math.floor(TARGET_BATCH_BYTES / bytesPerTree / workspace.threadCount)),
  );
  const batchSize = Math.min(
    sampleSpecs.length,
    treesPerThread * workspace.threadCount,
    Math.ceil(MAX_BATCH_BYTES / bytesPerTree),
  );
  const treeBuffers = Array.from({ length: batchSize }, () => new TreeBuffers(workspace, config, maxBinCount));
  const growers = treeBuffers.map(({ arrays }) => workspace.createStruct(ForestTreeGrower, { problem, ...arrays }));
  const growerStride = (growers[1] ?? growers[0]).byteOffset - growers[0].byteOffset;
  const job = workspace.createStruct(GrowTreesJob, { firstGrower: growers[0], growerStride });
  for (let batchStart = 0, batchEnd = 0; batchStart < sampleSpecs.length; batchStart = batchEnd) {
    if (batchStart === 0 || batchStart === PILOT_TREE_COUNT) problem.set({ minSplitWeight: getMinSplitWeight() });
    batchEnd =
      batchStart < PILOT_TREE_COUNT ? Math.min(batchStart + batchSize, PILOT_TREE_COUNT) : batchStart + batchSize;
    const batch = sampleSpecs.slice(batchStart, batchEnd);
    for (const [task, sampleSpec] of batch.entries())
      treeBuffers[task].prepareGrower(growers[task], batchStart + task, sampleSpec);
    workspace.runParallel(workspace.loadKernel(kernel).growTree, job, batch.length);
    for (let task = 0; task < batch.length; task++) {
      const grownTree = treeBuffers[task].readTree(growers[task].get("splitCount"));
      if (batchStart + task === 0) checkModelSize(config, grownTree.tree, sampleSpecs.length);
      yield grownTree;
    }
  }
}
