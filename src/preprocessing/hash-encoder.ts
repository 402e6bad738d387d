// Feature hashing: a level's column depends only on its text, so it is stateless and chunks encode identically.
import { finalizeHash, INITIAL_HASH_STATE, updateHash } from "../core/hash.ts";
import { checkOptions, createIntegerRule, withForeignNames } from "../core/options.ts";
import { type Compressed, SparseMatrix } from "../linalg/sparse-matrix.ts";
import { assertValidModel, createObjectReader, readInteger } from "../model/serialization.ts";
import { MISSING_CODE } from "../table/column.ts";
import type { Features } from "../table/input.ts";
import {
  assertNoPassthroughText,
  checkEntryCount,
  compressColumns,
  concatenateColumns,
  createDuplicateNameError,
  flatMapSelectedColumns,
  getNumericColumn,
  sliceColumns,
} from "./column-operations.ts";
import { getTextColumn, isCategorical } from "./levels.ts";
import {
  type BuiltInStep,
  createColumnsRule,
  defineStep,
  type FitContext,
  type StepOptions,
  type TransformerSpec,
} from "./step.ts";

/** Options of {@link hashEncoder}. */
export interface HashOptions extends StepOptions {
  /** The number of hash buckets (output columns). Default 2¹⁸, and at most 2²². */
  readonly buckets?: number;
}

/** The fitted state of {@link hashEncoder}. */
export interface Hashing {
  readonly buckets: number;
}

const MAX_BUCKET_COUNT = 2 ** 22;

/** The bucket of each cell, row by row, from the hash of `name=level`; each level that occurs is hashed once. */
function computeBucketIndices(
  features: Features,
  columnIndices: readonly number[],
  names: readonly string[],
  bucketCount: number,
): Int32Array {
  const columnCount = columnIndices.length;
  const bucketIndices = new Int32Array(features.rows * columnCount);
  for (const [selectionIndex, index] of columnIndices.entries()) {
    const { codes, levels } = getTextColumn(features, index);
    const prefixHash = updateHash(INITIAL_HASH_STATE, `${names[selectionIndex]}=`);
    const oneBasedBuckets = new Int32Array(levels.length);
    for (let row = 0, cellIndex = selectionIndex; row < codes.length; row++, cellIndex += columnCount) {
      const code = codes[row];
      if (code >= 0) oneBasedBuckets[code] ||= (finalizeHash(updateHash(prefixHash, levels[code])) % bucketCount) + 1;
      bucketIndices[cellIndex] = code < 0 ? MISSING_CODE : oneBasedBuckets[code] - 1;
    }
  }
  return bucketIndices;
}

/** The start offset of each bucket's entries. Collisions within one row are merged into one entry. */
function computeColumnStarts(bucketIndices: Int32Array, columnCount: number, bucketCount: number): Int32Array {
  // Each bucket's last row is interleaved with its entry count, so that both are in one cache line.
  const bucketCounters = new Int32Array(2 * bucketCount);
  for (let row = 1, cellIndex = 0; cellIndex < bucketIndices.length; row++) {
    for (const end = cellIndex + columnCount; cellIndex < end; cellIndex++) {
      const pairOffset = 2 * bucketIndices[cellIndex];
      if (pairOffset < 0 || bucketCounters[pairOffset] === row) continue;
      bucketCounters[pairOffset] = row;
      bucketCounters[pairOffset + 1]++;
    }
  }
  const starts = new Int32Array(bucketCount + 1);
  for (let bucket = 0; bucket < bucketCount; bucket++)
    starts[bucket + 1] = starts[bucket] + bucketCounters[2 * bucket + 1];
  return starts;
}

function compressBucketIndices(bucketIndices: Int32Array, columnCount: number, bucketCount: number): Compressed {
  const starts = computeColumnStarts(bucketIndices, columnCount, bucketCount);
  const indices = new Int32Array(starts[bucketCount]);
  const values = new Float64Array(indices.length).fill(1);
  const cursors = new Int32Array(2 * bucketCount);
  for (let bucket = 0; bucket < bucketCount; bucket++) cursors[2 * bucket + 1] = starts[bucket];
  for (let row = 1, cellIndex = 0; cellIndex < bucketIndices.length; row++) {
    for (const end = cellIndex + columnCount; cellIndex < end; cellIndex++) {
      const pairOffset = 2 * bucketIndices[cellIndex];
      if (pairOffset < 0) continue;
      if (cursors[pairOffset] === row) values[cursors[pairOffset + 1] - 1]++;
      else indices[cursors[pairOffset + 1]++] = row - 1;
      cursors[pairOffset] = row;
    }
  }
  return { starts, indices, values };
}

/** Loads, applies and describes a fitted {@link hashEncoder}. */
export const hashEncoderSpec: TransformerSpec<Hashing> = {
  createStateReader: () => (value, path) => {
    const state = createObjectReader({ buckets: readInteger })(value, path);
    assertValidModel(
      state.buckets >= 1 && state.buckets <= MAX_BUCKET_COUNT,
      `${path}.buckets must be from 1 to ${MAX_BUCKET_COUNT}; got ${state.buckets}`,
    );
    return state;
  },
  createTransform({ buckets: bucketCount }, { inputNames, columns, columnIndices }) {
    const passthroughIndices = flatMapSelectedColumns(
      inputNames.length,
      columnIndices,
      () => [],
      (index) => index,
    );
    const bucketNames = Array.from({ length: bucketCount }, (_, bucket) => `hash${bucket}`);
    const duplicateName = passthroughIndices
      .map((index) => inputNames[index])
      .find((name) => name === bucketNames[Number(name.slice(4))]);
    if (duplicateName) throw createDuplicateNameError(duplicateName);
    const names = passthroughIndices.map((index) => inputNames[index]).concat(bucketNames);
    function applyTransform(features: Features): Features {
      const { rows: rowCount } = features;
      checkEntryCount(rowCount * columnIndices.length);
      const counts = compressBucketIndices(
        computeBucketIndices(features, columnIndices, columns, bucketCount),
        columnIndices.length,
        bucketCount,
      );
      if (passthroughIndices.length === 0) return new SparseMatrix(rowCount, counts, names);
      const passthroughColumns = passthroughIndices.map((index) =>
        features instanceof SparseMatrix
          ? sliceColumns(features, index, index + 1)
          : compressColumns(rowCount, [getNumericColumn(features, index)]),
      );
      return concatenateColumns(rowCount, [...passthroughColumns, counts], names);
    }
    return { names, applyTransform };
  },
  describeState: ({ buckets }) => [`${buckets} buckets`],
};

/**
 * Hashes each row's levels into `buckets` sparse count columns, `hash0`, `hash1`, …, after the passthrough columns.
 * It is stateless, so stream chunks and unseen levels need no special handling. Missing values are skipped.
 */
export function hashEncoder(options?: HashOptions): BuiltInStep<Hashing, SparseMatrix> {
  const rules = {
    columns: createColumnsRule(),
    buckets: withForeignNames(createIntegerRule(1, MAX_BUCKET_COUNT), "n_features", "features", "size", "bits"),
  };
  const { columns, buckets = 2 ** 18 } = checkOptions("hashEncoder", options, rules);
  function fitState({ features, columnIndices }: FitContext): Hashing {
    assertNoPassthroughText("hashEncoder", features, columnIndices);
    return { buckets };
  }
  return defineStep({
    name: "hashEncoder",
    options,
    transformerSpec: hashEncoderSpec,
    columns,
    isDefaultColumn: isCategorical,
    fitState,
  });
}
