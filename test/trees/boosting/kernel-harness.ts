// A harness that runs boosting's kernels on random bins, for tests and microbenchmarks.
import { createIndexRange } from "../../../src/core/random.ts";
import type { Workspace } from "../../../src/runtime/workspace.ts";
import type { Dataset } from "../../../src/trees/boosting/dataset.ts";
import { HistogramBuilder } from "../../../src/trees/boosting/histograms.ts";
import { RowState } from "../../../src/trees/boosting/row-state.ts";
import { SplitFinder } from "../../../src/trees/boosting/splitting.ts";
import { StorageBuilder } from "../../../src/trees/boosting/storage.ts";
import { createGenerator } from "../../support/random.ts";

/** A random feature. Its last bin is for missing values. */
export interface FeatureSpec {
  readonly binCount: number;
  readonly hasMissing?: boolean;
  readonly isCategorical?: boolean;
  /** For a sparse feature with default bin 1: whether a row may have another bin. */
  readonly isSparseRow?: (row: number) => boolean;
}

/** Creates `rowCount` rows with zeroed gradients and scores for `outputCount` outputs. */
export function createRunBuffers(
  workspace: Workspace,
  rowCount: number,
  { validationRowIndices = [], weights, maxLeaves = 31, outputCount = 1 } = {},
) {
  const dataset = { rowCount, training: { rowCount }, weights } as Dataset;
  const validationRows = new Set<number>(validationRowIndices);
  const split = {
    training: { rowIndices: createIndexRange(rowCount).filter((row) => !validationRows.has(row)) },
    validation: { rowIndices: Int32Array.from(validationRows) },
  };
  const rowState = new RowState(workspace, dataset, split, maxLeaves);
  const scores = workspace.allocateFloat64(outputCount * rowState.paddedRowCount);
  const gradients = workspace.allocateZeros(Float32Array<SharedArrayBuffer>, 2 * outputCount * rowState.paddedRowCount);
  rowState.struct.set({ scores, gradients });
  return { rowState, scores, gradients, dataset };
}

/** Stored features, ready for a search. Gradients and hessians are multiples of 1/64, so that their sums are exact. */
export function createKernelHarness(
  workspace: Workspace,
  rowCount: number,
  featureSpecs: readonly FeatureSpec[],
  options = {},
) {
  const { seed = 1, l1 = 0, l2 = 0, minLeafRows = 1, monotone = [], bundle = true } = options;
  const { uniform } = createGenerator(seed);
  const drawInteger = (size: number): number => Math.floor(uniform() * size);
  const buffers = createRunBuffers(workspace, rowCount, options);
  const builder = new StorageBuilder(buffers.rowState);
  const columns = featureSpecs.map(({ binCount, hasMissing, isCategorical, isSparseRow }, id) => {
    const feature = { id, binCount, thresholds: isCategorical ? undefined : new Float64Array(binCount - 2) };
    const column = new Uint8Array(rowCount).map((_, row) =>
      isSparseRow?.(row) === false ? 1 : drawInteger(binCount - +!hasMissing),
    );
    const rowIndices = isSparseRow && Int32Array.from(column.keys()).filter((row) => column[row] !== 1);
    if (rowIndices) builder.addFeature({ feature, rowIndices, bins: column.filter((bin) => bin !== 1), defaultBin: 1 });
    else builder.addFeature({ feature, bins: column, defaultBin: binCount - 1 });
    return column;
  });
  for (let row = 0; row < rowCount; row++)
    buffers.gradients.set([(drawInteger(129) - 64) / 64, (1 + drawInteger(64)) / 64], 2 * row);
  const storage = builder.build(bundle);
  const histogramBuilder = new HistogramBuilder(buffers.rowState, storage);
  histogramBuilder.setScales(rowCount, rowCount);
  const constraints = { l1, l2, minLeafRows, monotone: Int8Array.from(monotone) };
  const splitFinder = new SplitFinder(buffers.rowState, storage, histogramBuilder, constraints);
  splitFinder.selectFeatures(Int32Array.from(featureSpecs.keys()));
  const createLeaf = (lowerBound = -Infinity, upperBound = Infinity) => ({
    histogram: workspace.allocateZeros(Uint8Array<SharedArrayBuffer>, splitFinder.histogramBytes),
    lowerBound,
    upperBound,
  });
  return { ...buffers, columns, storage, histogramBuilder, splitFinder, createLeaf };
}
