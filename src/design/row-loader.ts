// Copies a design matrix into kernel memory. The caller copies the next panel of rows while tasks process the current one.
import { iteratePanels, roundUp } from "../linalg/panels.ts";
import type { SharedFloat64Array, Struct } from "../runtime/kernel-types.ts";
import type { Workspace } from "../runtime/workspace.ts";
import { InputPanel, RowBlocks } from "./kernel.generated.ts";
import type { SlotLayout } from "./slot-layout.ts";

const MAX_ROWS_PER_BLOCK = 256;

/** A range of rows in kernel memory. */
export interface LoadedPanel {
  readonly struct: Struct<InputPanel>;
  readonly startRow: number;
  readonly rowCount: number;
  /** The panel's row weights, if they were passed. */
  readonly weights: SharedFloat64Array;
  /** Copies the next panel. Call it once, as the `callerTask` of this panel's job. */
  readonly loadNext: () => void;
}

/** Transposes the sparse columns to CSR format in kernel memory. */
function loadSparseEntries(workspace: Workspace, { sparseColumns, rowCount, denseSlotCount }: SlotLayout) {
  // Row i is counted at i + 2 and written through i + 1, which leaves its start at i.
  const entryStarts = workspace.allocateInt32(sparseColumns.length > 0 ? rowCount + 2 : 0);
  let entryCount = 0;
  for (const { rowIndices } of sparseColumns) {
    for (let entry = 0; entry < rowIndices.length; entry++) entryStarts[rowIndices[entry] + 2]++;
    entryCount += rowIndices.length;
  }
  for (let row = 1; row < entryStarts.length; row++) entryStarts[row] += entryStarts[row - 1];
  const entrySlots = workspace.allocateUninitialized(Int32Array<SharedArrayBuffer>, entryCount);
  const entryValues = workspace.allocateUninitialized(Float64Array<SharedArrayBuffer>, entryCount);
  for (const [index, { rowIndices, values }] of sparseColumns.entries()) {
    for (let entry = 0; entry < rowIndices.length; entry++) {
      const target = entryStarts[rowIndices[entry] + 1]++;
      entrySlots[target] = denseSlotCount + index;
      entryValues[target] = values[entry];
    }
  }
  return { entryStarts, entrySlots, entryValues };
}

/** The source of a design matrix's row blocks, whether they all stay in kernel memory or are streamed through it. */
export class RowLoader {
  readonly rowsPerBlock: number;
  readonly #workspace: Workspace;
  readonly #layout: SlotLayout;
  readonly #sparseEntries: ReturnType<typeof loadSparseEntries>;

  constructor(workspace: Workspace, layout: SlotLayout) {
    this.rowsPerBlock = Math.min(MAX_ROWS_PER_BLOCK, roundUp(layout.rowCount, 2));
    this.#workspace = workspace;
    this.#layout = layout;
    this.#sparseEntries = loadSparseEntries(workspace, layout);
  }

  /** Allocates `blockCount` row blocks, for the kernel's `loadBlock` to fill. */
  allocateBlocks(blockCount: number): Struct<RowBlocks> {
    const workspace = this.#workspace;
    const { slotCount, denseSlotCount, categoricals, sparseColumns } = this.#layout;
    const rowCount = blockCount * this.rowsPerBlock;
    const hasSparseEntries = sparseColumns.length > 0;
    return workspace.createStruct(RowBlocks, {
      rowsPerBlock: this.rowsPerBlock,
      blockCount,
      slotCount,
      denseSlotCount,
      denseValues: workspace.allocateUninitialized(Float64Array<SharedArrayBuffer>, rowCount * denseSlotCount),
      categoricalCount: categoricals.length,
      levelSlots: workspace.allocateUninitialized(Int32Array<SharedArrayBuffer>, rowCount * categoricals.length),
      hasSparseEntries,
      entryRanges: workspace.allocateUninitialized(Int32Array<SharedArrayBuffer>, hasSparseEntries ? 2 * rowCount : 0),
      entrySlots: this.#sparseEntries.entrySlots,
      entryValues: this.#sparseEntries.entryValues,
    });
  }

  /** Streams the dense columns, the level codes and `weights` through two buffers of `rowsPerPanel` rows. */
  *iteratePanels(rowsPerPanel: number, weights?: Float64Array): Generator<LoadedPanel> {
    const workspace = this.#workspace;
    const { rowCount, denseColumns, categoricals } = this.#layout;
    const struct = workspace.createStruct(InputPanel, {
      denseColumnCount: denseColumns.length,
      codeStride: rowsPerPanel,
      referenceSlots: workspace.allocateInt32(categoricals.map(({ referenceSlot }) => referenceSlot)),
      firstCodes: workspace.allocateInt32(categoricals.map(({ firstCode }) => firstCode)),
      entryStarts: this.#sparseEntries.entryStarts,
    });
    const codeBuffers = [0, 1].map(() =>
      workspace.allocateUninitialized(Int32Array<SharedArrayBuffer>, rowsPerPanel * categoricals.length),
    );
    const getCodeBuffer = (startRow: number) => codeBuffers[(startRow / rowsPerPanel) % 2];
    function loadCodes(startRow: number): void {
      for (const [index, { codes }] of categoricals.entries())
        getCodeBuffer(startRow).set(codes.subarray(startRow, startRow + rowsPerPanel), index * rowsPerPanel);
    }
    loadCodes(0);
    const columns = weights ? [...denseColumns, weights] : denseColumns;
    for (const panel of iteratePanels(workspace, columns, rowCount, rowsPerPanel)) {
      const { values, stride, start: startRow } = panel;
      struct.set({ startRow, rowCount: panel.rowCount, stride, values, codes: getCodeBuffer(startRow) });
      yield {
        struct,
        startRow,
        rowCount: panel.rowCount,
        weights: values.subarray(denseColumns.length * stride),
        loadNext() {
          panel.loadNext();
          loadCodes(startRow + rowsPerPanel);
        },
      };
    }
  }
}
