// A centered design matrix that stays in kernel memory, for solvers that pass over the rows many times.
import { Matrix } from "../linalg/matrix.ts";
import type { SharedFloat64Array, Struct } from "../runtime/kernel-types.ts";
import type { Workspace } from "../runtime/workspace.ts";
import { computeCenter, sampleCenteringRows } from "./centering.ts";
import type { DesignMatrix } from "./design-matrix.ts";
import { estimateGramCostPerRow, GramSums, TARGET_TASK_COUNT } from "./gram-sums.ts";
import { GramJob, kernel, LoadJob, type RowBlocks } from "./kernel.generated.ts";
import { RowLoader } from "./row-loader.ts";
import { createSlotLayout, type SlotLayout } from "./slot-layout.ts";

/** A panel of this many values stays in cache between the caller's copy and the tasks that read it. */
const PANEL_VALUE_COUNT = 2 ** 17;
const MIN_BLOCKS_PER_PANEL = 2;
/** One pass over a dense value, to compute Xb and Xᵀr, costs about as much as this many multiply-adds of a Gram tile. */
const PASS_COST_PER_VALUE = 5;
/** The same for evaluating one row's loss. */
const LOSS_COST_PER_ROW = 50;

/**
 * A column of ones, then each design column minus its center. Valid for the lifetime of its workspace. A solver's
 * kernel takes `struct` and calls the row-block operations of `design/kernel`, on vectors that are indexed by slot.
 */
export class LoadedDesign {
  readonly workspace: Workspace;
  readonly struct: Struct<RowBlocks>;
  /** The number of design columns, plus 1 for the intercept. */
  readonly columnCount: number;
  /** For each design column. 0 for sparse and indicator columns. */
  readonly centers: Float64Array;
  readonly slotCount: number;
  /** The slot of each of the `columnCount` columns. The other slots must have coefficient 0. */
  readonly slots: Int32Array;
  readonly rowsPerBlock: number;
  /** The number of tasks into which a pass over the rows should be split. */
  readonly partitionCount: number;
  /** The length of per-row arrays. The padding rows must have weight 0. */
  readonly paddedRowCount: number;
  /** The row weights of the constructor, or ones. Never write to them. */
  readonly weights: SharedFloat64Array;
  /** About how many passes over the rows cost as much as {@link computeGram}. */
  readonly gramCost: number;
  readonly #layout: SlotLayout;
  readonly #gramSums: GramSums;
  readonly #gramJob: Struct<GramJob>;

  /** A model without an intercept passes `isCentered` false, and gives the column of ones a coefficient of 0. */
  constructor(workspace: Workspace, design: DesignMatrix, weights?: Float64Array, isCentered = true) {
    const { rowCount } = design;
    const layout = createSlotLayout(design, weights);
    const loader = new RowLoader(workspace, layout);
    const blockCount = Math.ceil(rowCount / loader.rowsPerBlock);
    const sampleRows = sampleCenteringRows(rowCount, weights);
    const denseCenters = layout.denseColumns.map((values) => (isCentered ? computeCenter(values, sampleRows) : 0));
    this.workspace = workspace;
    this.struct = loader.allocateBlocks(blockCount);
    this.columnCount = design.columnCount + 1;
    this.centers = Float64Array.from(layout.slots.subarray(1), (slot) => denseCenters[slot - 1] ?? 0);
    this.slotCount = layout.slotCount;
    this.slots = layout.slots;
    this.rowsPerBlock = loader.rowsPerBlock;
    this.partitionCount = Math.min(blockCount, TARGET_TASK_COUNT);
    this.paddedRowCount = blockCount * loader.rowsPerBlock;
    this.weights = workspace.allocateFloat64(this.paddedRowCount);
    if (weights) this.weights.set(weights);
    else this.weights.fill(1, 0, rowCount);
    const valuesPerRow = layout.denseSlotCount + 2 * layout.indexedCountPerRow;
    this.gramCost = estimateGramCostPerRow(layout) / (PASS_COST_PER_VALUE * valuesPerRow + LOSS_COST_PER_ROW);
    this.#layout = layout;
    workspace.withScope(() => this.#loadRows(loader, denseCenters));
    this.#gramSums = new GramSums(workspace, layout, this.struct, this.paddedRowCount);
    this.#gramJob = workspace.createStruct(GramJob, { accumulator: this.#gramSums.struct });
  }

  #loadRows(loader: RowLoader, denseCenters: readonly number[]): void {
    const { workspace, rowsPerBlock } = this;
    const valuesPerBlock = rowsPerBlock * (this.#layout.denseSlotCount + this.#layout.categoricals.length);
    const blocksPerPanel = Math.max(MIN_BLOCKS_PER_PANEL, Math.ceil(PANEL_VALUE_COUNT / valuesPerBlock));
    const job = workspace.createStruct(LoadJob, {
      design: this.struct,
      centers: workspace.allocateFloat64(denseCenters),
      rowIndices: workspace.allocateInt32(workspace.threadCount * rowsPerBlock),
    });
    for (const panel of loader.iteratePanels(Math.min(this.paddedRowCount, blocksPerPanel * rowsPerBlock))) {
      job.set({ panel: panel.struct });
      const blockCount = Math.ceil(panel.rowCount / rowsPerBlock);
      workspace.runParallel(workspace.loadKernel(kernel).loadPanelBlock, job, blockCount, panel.loadNext);
    }
  }

  /** Separate Gram sums for a kernel that calls `accumulateGram` itself. Unless `isParallel`, they take few tasks. */
  createGramSums(isParallel: boolean): GramSums {
    return new GramSums(this.workspace, this.#layout, this.struct, isParallel ? this.paddedRowCount : 1);
  }

  /** XᵀWX for `paddedRowCount` row `weights` of any sign, over every `blockStep`-th row block. */
  computeGram(weights: SharedFloat64Array, blockStep = 1): Matrix {
    const { workspace, columnCount } = this;
    this.#gramJob.set({ weights, blockStep });
    workspace.runParallel(workspace.loadKernel(kernel).accumulateGram, this.#gramJob, this.#gramSums.taskCount);
    this.#gramSums.reducePartials();
    return Matrix.fromColumnMajor(this.#gramSums.takeTotal(this.slots), columnCount, columnCount);
  }
}
