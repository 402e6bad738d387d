// Passes over the rows: applying a split, and building the histogram of a leaf.
import type { Struct } from "../../runtime/kernel-types.ts";
import { FixedPointScales, HistogramJob, LeafPartition, PackingJob } from "./kernel.generated.ts";
import { ROWS_PER_WORD, type RowState } from "./row-state.ts";
import { type BinStorage, type ByteColumn, decodeBin, type StoredFeature, writeCodes } from "./storage.ts";

/** A row partition: rows of `sourceLeaf` whose bin `goesLeft` rejects move to `targetLeaf`. */
export interface RowSplit {
  readonly storedFeature: StoredFeature;
  readonly sourceLeaf: number;
  readonly targetLeaf: number;
  readonly goesLeft: (bin: number) => boolean;
}

/** Each block reloads the histogram into the L1 cache, so blocks and tasks are large. */
const ROWS_PER_BLOCK = 4096;
const COLUMNS_PER_SLICE = 32;
const MIN_ROWS_PER_TASK = 1024;
const MAX_ROWS_PER_TASK = 65_536;
/** The minimum cell count that amortizes the overhead of a merge task. */
const MIN_CELLS_PER_MERGE_TASK = 2048;

/** Returns the power-of-two scale at which `sum` fits in `bitCount` bits. */
function computeFixedPointScale(sum: number, bitCount: number): number {
  return 2 ** (Math.ceil(Math.log2(sum || 1)) - bitCount);
}

/** Builds histograms in the layout of the stored bytes. */
export class HistogramBuilder {
  readonly job: Struct<HistogramJob>;
  readonly scales: Struct<FixedPointScales>;
  readonly #rowState: RowState;
  readonly #partition: Struct<LeafPartition>;
  readonly #movedByteSet: Uint8Array<SharedArrayBuffer>;
  /** All zero, except while a sparse feature is being split. */
  readonly #scratchColumn: Uint8Array<SharedArrayBuffer>;
  readonly #packedRows: Uint8Array<SharedArrayBuffer>;
  readonly #initializedFlags: Int32Array<SharedArrayBuffer>;
  readonly #taskCount: number;
  readonly #mergeTaskCount: number;
  #columns: readonly ByteColumn[] = [];

  constructor(rowState: RowState, storage: BinStorage) {
    const { workspace, paddedRowCount } = rowState;
    const { threadCount } = workspace;
    const targetTaskCount =
      threadCount * Math.max(threadCount > 1 ? 2 : 1, Math.ceil(paddedRowCount / MAX_ROWS_PER_TASK / threadCount));
    const rowsPerTask = Math.max(
      MIN_ROWS_PER_TASK,
      ROWS_PER_WORD * Math.ceil(paddedRowCount / ROWS_PER_WORD / targetTaskCount),
    );
    const histogramCapacity = 4 * Math.ceil(storage.sparseCellCount / 4) + 256 * storage.columns.length;
    const allocateBytes = (length: number): Uint8Array<SharedArrayBuffer> =>
      workspace.allocateUninitialized(Uint8Array<SharedArrayBuffer>, length);
    this.#rowState = rowState;
    this.#taskCount = Math.ceil(paddedRowCount / rowsPerTask);
    this.#mergeTaskCount = Math.min(threadCount, Math.ceil(histogramCapacity / MIN_CELLS_PER_MERGE_TASK));
    this.#movedByteSet = allocateBytes(32);
    this.#scratchColumn = allocateBytes(storage.sparseCellCount > 1 ? paddedRowCount : 0).fill(0);
    this.#packedRows = allocateBytes(paddedRowCount * 8 * Math.ceil(storage.columns.length / 8) + COLUMNS_PER_SLICE);
    this.#initializedFlags = workspace.allocateInt32(threadCount);
    this.#partition = workspace.createStruct(LeafPartition, { movedByteSet: this.#movedByteSet });
    // Bit-level integer-to-double conversion is exact only below 2⁵¹.
    this.scales = workspace.createStruct(FixedPointScales, {
      hessianBits: Math.min(51, 32 + Math.clz32(rowState.trainingRowCount)),
    });
    this.job = workspace.createStruct(HistogramJob, {
      rowBuffers: rowState.struct,
      scales: this.scales,
      partition: this.#partition,
      rowsPerTask,
      rowsPerBlock: ROWS_PER_BLOCK,
      packedRows: this.#packedRows,
      sparseRowStarts: storage.sparseRowStarts,
      sparseCellIndices: storage.sparseCellIndices,
      firstPackedCell: storage.sparseCellCount,
      threadCount,
      histograms: allocateBytes(16 * histogramCapacity * threadCount),
      histogramCapacity,
      initializedFlags: this.#initializedFlags,
      rowOffsetBuffers: workspace.allocateUninitialized(
        Uint16Array<SharedArrayBuffer>,
        (rowsPerTask + 16) * threadCount,
      ),
      rowCells: allocateBytes(16 * ROWS_PER_BLOCK * threadCount),
      slices: allocateBytes(COLUMNS_PER_SLICE * ROWS_PER_BLOCK * threadCount),
      ranges: workspace.allocateUninitialized(Int32Array<SharedArrayBuffer>, 2 * ROWS_PER_BLOCK * threadCount),
      mergeTaskCount: this.#mergeTaskCount,
    });
  }

  /** Sets the finest fixed-point scales at which the next tree's absolute gradient sum and hessian sum fit. */
  setScales(gradientSum: number, hessianSum: number): void {
    const hessianBits = this.scales.get("hessianBits");
    this.scales.set({
      gradient: computeFixedPointScale(gradientSum, 50),
      hessian: computeFixedPointScale(hessianSum, hessianBits - 1),
    });
  }

  /** Makes histograms cover these columns, in this order. */
  selectColumns(columns: readonly ByteColumn[]): void {
    if (columns.length === this.#columns.length && columns.every((column, slot) => column === this.#columns[slot]))
      return;
    const { workspace, kernel, struct, chunkCount } = this.#rowState;
    const stride = 8 * Math.ceil(columns.length / 8);
    this.#columns = columns;
    this.job.set({ stride, columnCount: columns.length });
    workspace.withScope(() => {
      const addresses = workspace.allocateUninitialized(Uint32Array<SharedArrayBuffer>, stride);
      for (let slot = 0; slot < stride; slot++) addresses[slot] = (columns[slot] ?? columns[0]).bytes.byteOffset;
      const job = workspace.createStruct(PackingJob, {
        rowBuffers: struct,
        columnAddresses: addresses,
        stride,
        packedRows: this.#packedRows,
      });
      workspace.runParallel(kernel.packRows, job, chunkCount);
    });
  }

  #preparePartition({ storedFeature, sourceLeaf, targetLeaf, goesLeft }: RowSplit): void {
    const movedByteSet = this.#movedByteSet.fill(0);
    const {
      radix,
      cardinality: valueCount,
      column,
    } = storedFeature.digit ?? { radix: 1, cardinality: storedFeature.codeCount + 1 };
    const size = column?.cardinality ?? valueCount;
    let firstByte = 0;
    let endByte = 0;
    let runCount = 0;
    let wasMoved = !goesLeft(decodeBin(storedFeature, valueCount - 1));
    for (let byte = 0, value = 0; byte < size; byte += radix, value = value + 1 < valueCount ? value + 1 : 0) {
      const isMoved = !goesLeft(decodeBin(storedFeature, value));
      if (isMoved)
        for (let equivalentByte = byte; equivalentByte < byte + radix; equivalentByte++)
          movedByteSet[(equivalentByte & 15) + 16 * (equivalentByte >> 7)] |= 1 << ((equivalentByte >> 4) & 7);
      if (isMoved && !wasMoved) firstByte = byte;
      if (wasMoved && !isMoved) endByte = byte;
      runCount += +(isMoved && !wasMoved);
      wasMoved = isMoved;
    }
    const byteCount = runCount === 1 ? (endByte - firstByte) & 255 : -1;
    if (storedFeature.sparseFeature) writeCodes(storedFeature.sparseFeature, 1, this.#scratchColumn);
    this.#partition.set({ sourceLeaf, targetLeaf, firstByte, byteCount, column: column?.bytes ?? this.#scratchColumn });
  }

  /** Applies `split`, if given, and then builds the histogram of `leaf`, unless that is −1. */
  scanRows(leaf: number, split?: RowSplit): void {
    const { workspace, kernel } = this.#rowState;
    if (split) this.#preparePartition(split);
    // No rows move, so any column is valid.
    else this.#partition.set({ sourceLeaf: leaf, byteCount: 0, column: this.#rowState.leafBytes });
    this.#partition.set({ selectsSourceRows: leaf !== split?.targetLeaf });
    this.job.set({ shouldBuild: leaf >= 0 });
    this.#initializedFlags.fill(0);
    workspace.runParallel(kernel.buildHistogram, this.job, this.#taskCount);
    if (this.#initializedFlags.indexOf(1) < this.#initializedFlags.lastIndexOf(1)) {
      workspace.runParallel(kernel.mergeHistograms, this.job, this.#mergeTaskCount);
    }
    const writtenRowIndices = split?.storedFeature.sparseFeature?.rowIndices ?? [];
    for (let entry = 0; entry < writtenRowIndices.length; entry++) this.#scratchColumn[writtenRowIndices[entry]] = 0;
  }
}
