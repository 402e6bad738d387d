// Copies the training rows into kernel memory, once for all folds.

import { computeCenter, sampleCenteringRows } from "../design/centering.ts";
import { isStoredSparse, toDenseColumns, toSparseMatrix } from "../design/column-storage.ts";
import type { DesignMatrix } from "../design/design-matrix.ts";
import { LoadedDesign } from "../design/loaded-design.ts";
import type { Columns } from "../linalg/panels.ts";
import type { SparseMatrix } from "../linalg/sparse-matrix.ts";
import { type LoadedResponse, loadResponse } from "../loss/load-response.ts";
import type { Struct } from "../runtime/kernel-types.ts";
import type { Workspace } from "../runtime/workspace.ts";
import type { RowData } from "./data.ts";
import { kernel, Problem } from "./kernel.generated.ts";

import type { SolverConfig } from "./path-solver.ts";

/** Validation probabilities are clipped to [1e-5, 1 − 1e-5], as in glmnet, so that one row cannot determine lambda. */
const CLASS_LOSS_BOUNDS = { minValidationLoss: 1.0000050000333335e-5, maxValidationLoss: 11.512925464970229 };
/** A float32 copy is made when the row count rules out tolerance tightening, and both copies fit in 3 GiB. */
const MIN_FLOAT32_ROWS = 5000;
const MAX_FLOAT32_ENTRIES = 2 ** 28;
const MAX_BLOCK_GRAM_ENTRIES = 2 ** 20;

/** The rows in kernel memory, with the origins that were subtracted from them. */
export interface LoadedRows {
  readonly problem: Struct<Problem>;
  /** Rounded up to an even number. */
  readonly rowCount: number;
  /** Present if the solver reads the design matrix in row blocks, rather than by column. */
  readonly blocks?: LoadedDesign;
  readonly entryCount: number;
  readonly origins: Float64Array;
  readonly response: LoadedResponse;
  readonly responseOrigin: number;
}

/** Loads dense columns minus their centers, and returns the centers. */
function loadDense(
  workspace: Workspace,
  problem: Struct<Problem>,
  design: Columns,
  sampleRows: Int32Array,
): Float64Array {
  const {
    shiftColumn,
    convertBlockToFloat32,
    getFloat32CopyLength,
    quantizeColumns,
    getQuantizedCopyLength,
    countQuantizationTasks,
  } = workspace.loadKernel(kernel);
  const [rowCount, columnCount] = [problem.get("rowCount"), problem.get("columnCount")];
  const values = workspace.allocateUninitialized(Float64Array<SharedArrayBuffer>, rowCount * columnCount);
  problem.set({ values, float32Scales: workspace.allocateFloat64(columnCount).fill(1) });
  const origins = Float64Array.from(design, (column) => computeCenter(column, sampleRows));
  for (const [feature, column] of design.entries()) {
    values.set(column, feature * rowCount);
    shiftColumn(problem, feature, column.length, origins[feature]);
  }
  values.fill(0, design.length * rowCount);
  if (problem.get("hasFloat32Copy")) {
    problem.set({
      float32Values: workspace.allocateUninitialized(Float32Array<SharedArrayBuffer>, getFloat32CopyLength(problem)),
    });
    workspace.runParallel(convertBlockToFloat32, problem, Math.ceil(rowCount / problem.get("rowsPerBlock")));
  }
  if (columnCount <= rowCount) return origins;
  const quantizedValues = workspace.allocateUninitialized(
    Int16Array<SharedArrayBuffer>,
    getQuantizedCopyLength(problem),
  );
  problem.set({ hasQuantizedCopy: true, quantizedValues, quantizationSteps: workspace.allocateFloat64(columnCount) });
  workspace.runParallel(quantizeColumns, problem, countQuantizationTasks(problem));
  return origins;
}

/** Loads a CSC matrix, centers its columns without zeros, and returns the centers. */
function loadSparse(
  workspace: Workspace,
  problem: Struct<Problem>,
  design: SparseMatrix,
  sampleRows: Int32Array,
): Float64Array {
  const values = workspace.allocateFloat64(design.values);
  const columnStarts = workspace.allocateInt32(design.columns + 2).fill(values.length);
  columnStarts.set(design.columnStarts);
  const origins = new Float64Array(design.columns);
  const isIndicator = workspace.allocateInt32(design.columns + 1);
  for (let feature = 0; feature < design.columns; feature++) {
    const [start, end] = [columnStarts[feature], columnStarts[feature + 1]];
    // Only a column without zeros can have a mean much larger than its standard deviation.
    if (end - start === design.rows) {
      origins[feature] = computeCenter(values.subarray(start, end), sampleRows);
      for (let entry = start; entry < end; entry++) values[entry] -= origins[feature];
    }
    let entry = start;
    while (entry < end && values[entry] === 1) entry++;
    isIndicator[feature] = Number(entry === end);
  }
  const rowIndices = workspace.allocateInt32(design.rowIndices);
  problem.set({ isSparse: true, values, columnStarts, rowIndices, isIndicator });
  const hasValues = isIndicator.subarray(0, design.columns).includes(0);
  problem.set({
    rowStarts: workspace.allocateInt32(problem.get("rowCount") + 2),
    columnIndices: workspace.allocateUninitialized(Int32Array<SharedArrayBuffer>, values.length),
    rowValues: hasValues ? workspace.allocateUninitialized(Float64Array<SharedArrayBuffer>, values.length) : undefined,
  });
  workspace.loadKernel(kernel).buildCsr(problem);
  return origins;
}

/** Loads y minus `origin`, padded to `rowCount` rows. */
function loadShiftedResponse(
  workspace: Workspace,
  config: SolverConfig,
  data: RowData,
  rowCount: number,
  origin: number,
): LoadedResponse {
  const { loss, outputCount } = config;
  const values = origin === 0 ? data.response : data.response.map((value) => value - origin);
  const response = loadResponse(workspace, loss, { values, outputCount }, rowCount);
  return loss.isClassification ? { ...response, ...CLASS_LOSS_BOUNDS } : response;
}

/**
 * Dense blocks fit the last-level cache, and are short enough to be summed in float32. Sparse data use few blocks,
 * because each block must binary-search every column for its row range.
 */
function chooseBlockCount(rowCount: number, entryCount: number, columnCount: number, isSparse: boolean): number {
  if (entryCount < 2 ** 16) return 1;
  const targetBlockCount = isSparse
    ? Math.min(16, entryCount / columnCount / 20)
    : Math.min(rowCount / 256, Math.max(rowCount / 2048, entryCount / 2 ** 18));
  return 2 * Math.max(1, Math.floor(targetBlockCount / 2));
}

type LoadedColumns = Omit<LoadedRows, "response" | "responseOrigin">;

function loadColumns(
  workspace: Workspace,
  config: SolverConfig,
  design: DesignMatrix,
  sampleRows: Int32Array,
): LoadedColumns {
  const { featureCount, outputCount } = config;
  const rowCount = design.rowCount + (design.rowCount % 2);
  const isSparse = isStoredSparse(design);
  const sparseMatrix = isSparse ? toSparseMatrix(design) : undefined;
  const entryCount = sparseMatrix?.values.length ?? rowCount * featureCount;
  const alignment = workspace.loadKernel(kernel).getRowBlockAlignment();
  const rowsPerBlock =
    alignment * Math.ceil(rowCount / chooseBlockCount(rowCount, entryCount, featureCount, isSparse) / alignment);

  const hasFloat32Copy =
    !isSparse &&
    !config.loss.isQuadratic &&
    rowCount > Math.max(featureCount, MIN_FLOAT32_ROWS) &&
    entryCount < MAX_FLOAT32_ENTRIES;
  const problem = workspace.createStruct(Problem, {
    rowCount,
    columnCount: featureCount + 1,
    outputCount,
    rowsPerBlock,
    hasFloat32Copy,
    isGlobal: config.loss.coupling === "global",
  });
  const origins = sparseMatrix
    ? loadSparse(workspace, problem, sparseMatrix, sampleRows)
    : loadDense(workspace, problem, toDenseColumns(design), sampleRows);
  return { problem, rowCount, entryCount, origins };
}

/** Whether the data is a table with text columns, and tall enough that the Gram matrix of all columns is cheap. */
function shouldUseBlocks({ featureCount, outputCount, loss }: SolverConfig, design: DesignMatrix): boolean {
  return (
    outputCount === 1 &&
    loss.coupling === "row" &&
    design.blocks.some(({ kind }) => kind === "categorical") &&
    isStoredSparse(design) &&
    featureCount ** 2 <= Math.min(MAX_BLOCK_GRAM_ENTRIES, design.entryCount)
  );
}

function loadBlocks(workspace: Workspace, { design, weights }: RowData): LoadedColumns {
  const blocks = new LoadedDesign(workspace, design, weights);
  const { paddedRowCount: rowCount, rowsPerBlock } = blocks;
  const problem = workspace.createStruct(Problem, {
    usesBlocks: true,
    design: blocks.struct,
    slots: workspace.allocateInt32([...blocks.slots.subarray(1), -1]),
    gramCost: blocks.gramCost,
    rowCount,
    columnCount: blocks.columnCount,
    outputCount: 1,
    rowsPerBlock: rowsPerBlock * Math.ceil(rowCount / rowsPerBlock / blocks.partitionCount),
  });
  return { problem, rowCount, entryCount: design.entryCount, origins: blocks.centers, blocks };
}

/** Loads the design matrix and the response. */
export function loadRows(workspace: Workspace, config: SolverConfig, data: RowData): LoadedRows {
  const { design, response, offset } = data;
  const sampleRows = sampleCenteringRows(design.rowCount, data.weights);
  const columns = shouldUseBlocks(config, design)
    ? loadBlocks(workspace, data)
    : loadColumns(workspace, config, design, sampleRows);
  const { problem, rowCount } = columns;
  const responseOrigin =
    config.loss.link.name === "identity" && config.hasIntercept ? computeCenter(response, sampleRows) : 0;
  if (offset) {
    const paddedOffset = workspace.allocateFloat64(rowCount);
    paddedOffset.set(offset);
    problem.set({ offset: paddedOffset });
  }
  const loadedResponse = loadShiftedResponse(workspace, config, data, rowCount, responseOrigin);
  return { ...columns, response: loadedResponse, responseOrigin };
}
