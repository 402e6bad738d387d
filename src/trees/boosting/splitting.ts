// The best-split search for each leaf, parallelized over features.
import type { SharedInt32Array, Struct } from "../../runtime/kernel-types.ts";
import type { Workspace } from "../../runtime/workspace.ts";
import type { HistogramBuilder } from "./histograms.ts";
import {
  FeatureSearch,
  FeatureTable,
  LeafSearch,
  SearchJob,
  SplitCandidate,
  SplitConstraints,
} from "./kernel.generated.ts";
import type { RowState } from "./row-state.ts";
import type { BinStorage, ByteColumn, StoredFeature } from "./storage.ts";

/** A leaf's total and then each feature's codes. */
export type Histogram = Uint8Array<SharedArrayBuffer>;

/** A candidate split of a leaf. */
export interface Split {
  readonly storedFeature: StoredFeature;
  readonly gain: number;
  /** The last bin of a numeric feature that goes left. */
  readonly lastLeftIndex: number;
  /** The levels of a categorical feature that go left. */
  readonly levels?: Uint8Array;
  readonly missingLeft: boolean;
  readonly leftRowCount: number;
  readonly leftValue: number;
  readonly rightValue: number;
}

/** A leaf to search, with the bounds on its children's values. */
export interface LeafSearchInput {
  readonly histogram: Histogram;
  readonly lowerBound: number;
  readonly upperBound: number;
}

/** The value of `FeatureTable.directions` that marks a categorical feature. */
const CATEGORICAL_MARKER = 2;
/** The fixed cost of searching a feature, in bins. */
const FEATURE_OVERHEAD_BINS = 4;
/** The minimum bin count that amortizes the overhead of a task. */
const MIN_BINS_PER_TASK = 1024;

/** The per-task search state for one of the two sibling leaves. */
class LeafSearchState {
  readonly struct: Struct<LeafSearch>;
  readonly tasks: { search: Struct<FeatureSearch>; bestSplit: Struct<SplitCandidate>; levels: Uint8Array }[];

  constructor(workspace: Workspace, constraints: Struct<SplitConstraints>, taskCount: number) {
    const allocateScratch = (bytesPerEntry: number): Uint8Array<SharedArrayBuffer> =>
      workspace.allocateUninitialized(Uint8Array<SharedArrayBuffer>, 256 * bytesPerEntry);
    this.tasks = Array.from({ length: taskCount }, () => {
      const levels = allocateScratch(1);
      const bestSplit = workspace.createStruct(SplitCandidate, { levels });
      const scratch = {
        cells: allocateScratch(16),
        prefixSums: allocateScratch(16),
        sortedCells: allocateScratch(16),
        sortedBins: allocateScratch(1),
      };
      const floatScratch = { scoreBounds: workspace.allocateFloat64(256), sortKeys: workspace.allocateFloat64(256) };
      return {
        search: workspace.createStruct(FeatureSearch, { constraints, bestSplit, ...scratch, ...floatScratch }),
        bestSplit,
        levels,
      };
    });
    const searchAddresses = workspace.allocateUninitialized(Uint32Array<SharedArrayBuffer>, taskCount);
    searchAddresses.set(this.tasks.map(({ search }) => search.byteOffset));
    this.struct = workspace.createStruct(LeafSearch, { searchAddresses });
  }
}

/** Finds the best splits of the leaf whose histogram was just built, and of its sibling. */
export class SplitFinder {
  /** The size of a {@link Histogram}. */
  readonly histogramBytes: number;
  readonly #rowState: RowState;
  readonly #storage: BinStorage;
  readonly #histogramBuilder: HistogramBuilder;
  readonly #job: Struct<SearchJob>;
  readonly #sourceCells: SharedInt32Array;
  readonly #taskStarts: SharedInt32Array;
  readonly #builtSearch: LeafSearchState;
  readonly #siblingSearch: LeafSearchState;

  constructor(
    rowState: RowState,
    storage: BinStorage,
    histogramBuilder: HistogramBuilder,
    { monotone, ...constraints }: Omit<SplitConstraints, "scales"> & { monotone: Int8Array },
  ) {
    const { workspace } = rowState;
    const { features } = storage;
    const mapFeatures = (getValue: (storedFeature: StoredFeature) => number): SharedInt32Array =>
      workspace.allocateInt32(features.map(getValue));
    const offsets = workspace.allocateInt32(features.length + 1).fill(1);
    for (const [index, { codeCount }] of features.entries()) offsets[index + 1] = offsets[index] + codeCount;
    const totalCost = offsets[features.length] + FEATURE_OVERHEAD_BINS * features.length;
    const taskCount = Math.min(
      workspace.threadCount > 1 ? 2 * workspace.threadCount : 1,
      Math.ceil(totalCost / MIN_BINS_PER_TASK),
    );
    const constraintsStruct = workspace.createStruct(SplitConstraints, {
      ...constraints,
      scales: histogramBuilder.scales,
    });
    this.histogramBytes = 16 * offsets[features.length];
    this.#rowState = rowState;
    this.#storage = storage;
    this.#histogramBuilder = histogramBuilder;
    this.#sourceCells = workspace.allocateInt32(features.length);
    this.#taskStarts = workspace.allocateInt32(taskCount + 1);
    this.#builtSearch = new LeafSearchState(workspace, constraintsStruct, taskCount);
    this.#siblingSearch = new LeafSearchState(workspace, constraintsStruct, taskCount);
    const table = workspace.createStruct(FeatureTable, {
      sourceCells: this.#sourceCells,
      radixes: mapFeatures(({ digit }) => digit?.radix ?? 1),
      periods: mapFeatures(({ digit }) => (digit ? digit.radix * digit.cardinality : 1)),
      repeatCounts: mapFeatures(({ digit }) =>
        digit ? digit.column.cardinality / (digit.radix * digit.cardinality) : 1,
      ),
      binCounts: mapFeatures(({ feature }) => feature.binCount),
      defaultBins: mapFeatures(({ defaultBin }) => defaultBin),
      offsets,
      directions: mapFeatures(({ feature }) => (feature.thresholds ? (monotone[feature.id] ?? 0) : CATEGORICAL_MARKER)),
    });
    this.#job = workspace.createStruct(SearchJob, {
      histogramJob: histogramBuilder.job,
      features: table,
      taskStarts: this.#taskStarts,
      builtLeaf: this.#builtSearch.struct,
      sibling: this.#siblingSearch.struct,
    });
  }

  /** Restricts histograms and searches to `featureIndices`, ascending indices into `storage.features`. */
  selectFeatures(featureIndices: Int32Array): void {
    const { features, sparseCellCount } = this.#storage;
    const slots = new Map<ByteColumn, number>();
    const getFeatureCost = (index: number): number => features[index].codeCount + FEATURE_OVERHEAD_BINS;
    const taskCount = this.#taskStarts.length - 1;
    const costPerTask = featureIndices.reduce((sum, index) => sum + getFeatureCost(index), 0) / taskCount;
    this.#sourceCells.fill(-1);
    this.#taskStarts.fill(features.length, 1);
    let [cumulativeCost, task] = [0, 1];
    for (const index of featureIndices) {
      const { digit, startIndex } = features[index];
      if (digit && !slots.has(digit.column)) slots.set(digit.column, slots.size);
      this.#sourceCells[index] = digit
        ? sparseCellCount + 256 * (slots.get(digit.column) as number) + startIndex * digit.radix
        : startIndex;
      if (task < taskCount && cumulativeCost >= task * costPerTask) this.#taskStarts[task++] = index;
      cumulativeCost += getFeatureCost(index);
    }
    this.#histogramBuilder.selectColumns([...slots.keys()]);
  }

  #getBestSplit({ tasks }: LeafSearchState): Split | undefined {
    const scores = tasks.map(({ search }) => this.#rowState.kernel.getBestScore(search));
    const score = Math.max(...scores);
    if (score === -Infinity) return undefined;
    const { bestSplit, levels } = tasks[scores.indexOf(score)];
    const storedFeature = this.#storage.features[bestSplit.get("feature")];
    const lastLeftIndex = bestSplit.get("lastLeftIndex");
    return {
      storedFeature,
      gain: score - bestSplit.get("score"),
      lastLeftIndex,
      levels: storedFeature.feature.thresholds ? undefined : levels.slice(0, lastLeftIndex + 1),
      missingLeft: bestSplit.get("missingLeft") === 1,
      leftRowCount: bestSplit.get("leftRowCount"),
      leftValue: bestSplit.get("leftValue"),
      rightValue: bestSplit.get("rightValue"),
    };
  }

  /**
   * Fills `builtLeaf.histogram` from the last row scan, subtracts it from the parent's histogram in `sibling`, and
   * returns the best split of each, with the unsplit value of `builtLeaf`.
   */
  findBestSplits(
    builtLeaf: LeafSearchInput,
    sibling?: LeafSearchInput,
  ): { value: number; splits: (Split | undefined)[] } {
    const { workspace, kernel } = this.#rowState;
    this.#builtSearch.struct.set(builtLeaf);
    if (sibling) this.#siblingSearch.struct.set(sibling);
    this.#job.set({ hasSibling: sibling !== undefined });
    kernel.beginSearch(this.#job);
    workspace.runParallel(kernel.searchFeatures, this.#job, this.#builtSearch.tasks.length);
    const splits = [this.#getBestSplit(this.#builtSearch), sibling && this.#getBestSplit(this.#siblingSearch)];
    return { value: this.#builtSearch.tasks[0].bestSplit.get("value"), splits };
  }
}
