// Packs a batch into kernel memory in row-major order.

import { iteratePanels } from "../../linalg/panels.ts";
import type { Struct } from "../../runtime/kernel-types.ts";
import type { Workspace } from "../../runtime/workspace.ts";
import { takeFloat64, takeInt32 } from "../../table/column.ts";
import type { BatchColumns } from "./column-scaling.ts";
import { DensePackJob, kernel, RowMajorDesign, SparsePackJob } from "./kernel.generated.ts";

/** A batch in kernel memory. */
export interface PackedDesign {
  readonly struct: Struct<RowMajorDesign>;
  /** The design column of each slot, or −1 for padding and for the last slot, which is the intercept. */
  readonly columnBySlot: Int32Array;
  /** The mean number of entries per row. */
  readonly meanRowLength: number;
}

/** The number of values or entries that one task keeps in L2 cache. */
const BLOCK_ELEMENT_COUNT = 65_536;
const TASK_COUNT = 8;

/** Assigns a slot to each column that has entries: the dense columns first, padded to an even count. */
function assignSlots({ denseColumns, entryCounts }: BatchColumns): {
  columnBySlot: Int32Array;
  slotByColumn: Int32Array;
} {
  const columnBySlot = new Int32Array(entryCounts.length + 2).fill(-1);
  const slotByColumn = new Int32Array(entryCounts.length).fill(-1);
  for (const [slot, { designColumn }] of denseColumns.entries())
    [columnBySlot[slot], slotByColumn[designColumn]] = [designColumn, slot];
  let slot = denseColumns.length + (denseColumns.length % 2);
  for (let column = 0; column < entryCounts.length; column++) {
    if (entryCounts[column] === 0 || slotByColumn[column] >= 0) continue;
    columnBySlot[slot] = column;
    slotByColumn[column] = slot++;
  }
  return { columnBySlot: columnBySlot.subarray(0, slot + 1), slotByColumn };
}

function packDenseColumns(
  workspace: Workspace,
  columns: BatchColumns,
  rowCount: number,
  struct: Struct<RowMajorDesign>,
): void {
  const denseSlotCount = struct.get("denseSlotCount");
  const paddedColumns = Array.from({ length: denseSlotCount }, (_, slot) => columns.denseColumns[slot]);
  const gatherBySlot = (values: Float64Array) =>
    workspace.allocateFloat64(paddedColumns.map((column) => (column ? values[column.designColumn] : 0)));
  const rowsPerTask = Math.ceil(
    Math.min(rowCount / TASK_COUNT, Math.max(16, BLOCK_ELEMENT_COUNT / 4 / denseSlotCount)),
  );
  const [centers, multipliers] = [gatherBySlot(columns.history.centres), gatherBySlot(columns.multipliers)];
  const job = workspace.createStruct(DensePackJob, { design: struct, rowsPerTask, centers, multipliers });
  const values = paddedColumns.map((column) => column?.values ?? new Float64Array(0));
  for (const panel of iteratePanels(workspace, values, rowCount, TASK_COUNT * rowsPerTask)) {
    job.set({ panel: panel.values, stride: panel.stride, start: panel.start, rowCount: panel.rowCount });
    workspace.runParallel(workspace.loadKernel(kernel).packDenseRows, job, TASK_COUNT, panel.loadNext);
  }
}

/** Copies the sparse matrix's entries, then the mostly constant columns' nonzero deviations from their centers. */
function copySparseEntries(
  workspace: Workspace,
  { matrix, storedColumnIndices, mostlyConstantColumns, entryCounts, hasValues, history }: BatchColumns,
) {
  const columnIndices = new Int32Array(storedColumnIndices.length + mostlyConstantColumns.length);
  columnIndices.set(storedColumnIndices);
  const starts = workspace.allocateInt32(columnIndices.length);
  let entry = matrix?.values.length ?? 0;
  const capacity = mostlyConstantColumns.reduce((sum, { designColumn }) => sum + entryCounts[designColumn], entry + 1);
  const rowIndices = workspace.allocateUninitialized(Int32Array<SharedArrayBuffer>, capacity);
  const values = workspace.allocateUninitialized(Float64Array<SharedArrayBuffer>, hasValues ? capacity : 0);
  if (matrix) {
    starts.set(takeInt32(matrix.columnStarts, storedColumnIndices));
    rowIndices.set(matrix.rowIndices);
    if (hasValues) values.set(matrix.values);
  }
  for (const [index, { designColumn, values: columnValues }] of mostlyConstantColumns.entries()) {
    const center = history.centres[designColumn];
    columnIndices[storedColumnIndices.length + index] = designColumn;
    starts[storedColumnIndices.length + index] = entry;
    for (let row = 0; row < columnValues.length; row++) {
      rowIndices[entry] = row;
      if (hasValues) values[entry] = columnValues[row] - center;
      entry += +(columnValues[row] !== center);
    }
  }
  const ends = workspace.allocateInt32(columnIndices.length);
  for (let index = 0; index < columnIndices.length; index++)
    ends[index] = starts[index] + entryCounts[columnIndices[index]];
  return { columnIndices, starts, ends, rowIndices, values };
}

function packSparseColumns(
  workspace: Workspace,
  columns: BatchColumns,
  rowCount: number,
  { struct, columnBySlot, meanRowLength }: PackedDesign,
  slotByColumn: Int32Array,
): void {
  const { textColumns, multipliers } = columns;
  const sparseEntries = copySparseEntries(workspace, columns);
  const codes = workspace.allocateUninitialized(Int32Array<SharedArrayBuffer>, rowCount * textColumns.length);
  for (const [index, column] of textColumns.entries()) codes.set(column.codes, index * rowCount);
  // Every block visits every sparse column, so the block size must grow with the column count.
  const rowsPerBlock = Math.ceil(
    Math.min(rowCount, Math.max(BLOCK_ELEMENT_COUNT, 16 * sparseEntries.columnIndices.length) / meanRowLength),
  );
  const rowsPerTask = Math.ceil(Math.max(rowCount / TASK_COUNT, Math.min(rowsPerBlock, rowCount / 2)));
  const job = workspace.createStruct(SparsePackJob, {
    starts: sparseEntries.starts,
    ends: sparseEntries.ends,
    rowIndices: sparseEntries.rowIndices,
    values: sparseEntries.values,
    design: struct,
    rowCount,
    rowsPerTask,
    rowsPerBlock,
    sparseColumnCount: sparseEntries.columnIndices.length,
    columnSlots: workspace.allocateInt32(takeInt32(slotByColumn, sparseEntries.columnIndices)),
    multipliers: workspace.allocateFloat64(columns.hasValues ? takeFloat64(multipliers, columnBySlot) : 0),
    textColumnCount: textColumns.length,
    codes,
    firstLevelColumns: workspace.allocateInt32(textColumns.map(({ designColumn }) => designColumn)),
    slotByColumn: workspace.allocateInt32(textColumns.length > 0 ? slotByColumn : 0),
    scratch: workspace.allocateInt32(workspace.threadCount * (sparseEntries.columnIndices.length + rowsPerBlock)),
  });
  workspace.runParallel(workspace.loadKernel(kernel).packSparseRows, job, Math.ceil(rowCount / rowsPerTask));
}

/** Packs the scaled rows. Only columns with entries get a slot, so the cost is independent of the design's width. */
export function packDesign(workspace: Workspace, columns: BatchColumns, rowCount: number): PackedDesign {
  const { denseColumns, hasValues } = columns;
  const { columnBySlot, slotByColumn } = assignSlots(columns);
  const denseSlotCount = denseColumns.length + (denseColumns.length % 2);
  let entryCount = 0;
  for (let slot = denseSlotCount; slot < columnBySlot.length - 1; slot++)
    entryCount += columns.entryCounts[columnBySlot[slot]];
  const struct = workspace.createStruct(RowMajorDesign, {
    denseSlotCount,
    slotCount: columnBySlot.length,
    denseValues: workspace.allocateUninitialized(Float32Array<SharedArrayBuffer>, rowCount * denseSlotCount),
    rowStarts: workspace.allocateInt32(rowCount + 1),
    entrySlots: workspace.allocateUninitialized(Int32Array<SharedArrayBuffer>, entryCount + 1),
    hasValues,
    entryValues: workspace.allocateUninitialized(Float32Array<SharedArrayBuffer>, hasValues ? entryCount + 1 : 0),
  });
  const packedDesign: PackedDesign = {
    struct,
    columnBySlot,
    meanRowLength: 1 + denseSlotCount + entryCount / rowCount,
  };
  if (denseSlotCount > 0) workspace.withScope(() => packDenseColumns(workspace, columns, rowCount, struct));
  if (entryCount > 0)
    workspace.withScope(() => packSparseColumns(workspace, columns, rowCount, packedDesign, slotByColumn));
  return packedDesign;
}
