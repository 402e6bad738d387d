// Boosting's per-row state in kernel memory, excluding the binned features.

import type { SharedFloat64Array, Struct } from "../../runtime/kernel-types.ts";
import type { Workspace } from "../../runtime/workspace.ts";
import type { WeightedSplit } from "../../validation/splits.ts";
import type { Dataset } from "./dataset.ts";
import { type Functions, kernel, RowBuffers } from "./kernel.generated.ts";

/** A chunk's gradients and scores fit in the L2 cache. */
const ROWS_PER_CHUNK = 16_384;
/** The row count is padded to a whole number of 64-bit bitset words. */
export const ROWS_PER_WORD = 64;

/** The per-row state of one boosting run. Its arrays are padded to `paddedRowCount`. */
export class RowState {
  readonly workspace: Workspace;
  readonly kernel: Functions;
  readonly struct: Struct<RowBuffers>;
  readonly paddedRowCount: number;
  readonly chunkCount: number;
  /** Positive for a training row and negative for a validation row; each subset has a mean magnitude of 1. */
  readonly weights: Float32Array<SharedArrayBuffer>;
  /** A bit for each training row. */
  readonly trainingBits: Int32Array<SharedArrayBuffer>;
  /** The training row count of each chunk. */
  readonly trainingCountByChunk: Int32Array;
  readonly trainingRowCount: number;
  readonly validationRowCount: number;
  /** A bitset of the rows sampled for the current tree. */
  readonly sampleBits: Int32Array<SharedArrayBuffer>;
  /** Each row's leaf in the current tree. */
  readonly leafIndices: Uint8Array<SharedArrayBuffer> | Uint16Array<SharedArrayBuffer>;
  /** The first `paddedRowCount` bytes of `leafIndices`. */
  readonly leafBytes: Uint8Array<SharedArrayBuffer>;

  /** `split` divides `dataset.training`. A row on neither side has weight 0. */
  constructor(workspace: Workspace, dataset: Dataset, split: WeightedSplit | undefined, maxLeaves: number) {
    this.workspace = workspace;
    this.kernel = workspace.loadKernel(kernel);
    const paddedRowCount = ROWS_PER_WORD * Math.ceil(dataset.rowCount / ROWS_PER_WORD);
    this.paddedRowCount = paddedRowCount;
    this.chunkCount = Math.ceil(paddedRowCount / ROWS_PER_CHUNK);
    this.trainingRowCount = split?.training.rowIndices.length ?? dataset.training.rowCount;
    this.validationRowCount = dataset.rowCount - dataset.training.rowCount + (split?.validation.rowIndices.length ?? 0);
    this.weights = workspace.allocateZeros(Float32Array<SharedArrayBuffer>, paddedRowCount);
    this.weights
      .fill(split ? 0 : 1, 0, dataset.training.rowCount)
      .fill(-1, dataset.training.rowCount, dataset.rowCount);
    if (split) markSplitRows(this.weights, split);
    this.trainingBits = workspace.allocateInt32(paddedRowCount / 32);
    this.trainingCountByChunk = new Int32Array(this.chunkCount);
    markTrainingRows(this.weights, this.trainingBits, this.trainingCountByChunk);
    if (dataset.weights) applyWeights(this.weights, dataset.weights, [this.validationRowCount, this.trainingRowCount]);
    this.sampleBits = workspace.allocateInt32(this.trainingBits);
    const hasWideLeafIndices = maxLeaves > 256;
    this.leafIndices = hasWideLeafIndices
      ? workspace.allocateZeros(Uint16Array<SharedArrayBuffer>, paddedRowCount)
      : workspace.allocateZeros(Uint8Array<SharedArrayBuffer>, paddedRowCount);
    this.leafBytes = new Uint8Array(this.leafIndices.buffer, this.leafIndices.byteOffset, paddedRowCount);
    this.struct = workspace.createStruct(RowBuffers, {
      paddedRowCount,
      rowsPerChunk: ROWS_PER_CHUNK,
      weights: this.weights,
      sampleBits: this.sampleBits,
      leafIndices: this.leafBytes,
      hasWideLeafIndices,
      bitIndexTable: createBitIndexTable(workspace),
    });
  }
}

function createBitIndexTable(workspace: Workspace): Uint16Array<SharedArrayBuffer> {
  const table = workspace.allocateZeros(Uint16Array<SharedArrayBuffer>, 256 * 8);
  for (let byte = 0; byte < 256; byte++) {
    for (let bit = 0, writeIndex = 8 * byte; bit < 8; bit++) if (byte & (1 << bit)) table[writeIndex++] = bit;
  }
  return table;
}

function markSplitRows(signedWeights: Float32Array, { training, validation }: WeightedSplit): void {
  for (let index = 0; index < training.rowIndices.length; index++) signedWeights[training.rowIndices[index]] = 1;
  for (let index = 0; index < validation.rowIndices.length; index++) signedWeights[validation.rowIndices[index]] = -1;
}

function markTrainingRows(signedWeights: Float32Array, bits: Int32Array, countByChunk: Int32Array): void {
  for (let word = 0; word < bits.length; word++) {
    let [wordBits, bitCount] = [0, 0];
    for (let bit = 0; bit < 32; bit++) {
      const isTraining = +(signedWeights[32 * word + bit] > 0);
      wordBits |= isTraining << bit;
      bitCount += isTraining;
    }
    bits[word] = wordBits;
    countByChunk[Math.floor((32 * word) / ROWS_PER_CHUNK)] += bitCount;
  }
}

/** Normalizes weights to mean 1, so that their scale does not change the effect of the penalties. */
function applyWeights(signedWeights: Float32Array, weights: Float64Array, counts: readonly number[]): void {
  const means = new Float64Array(2);
  for (let row = 0; row < weights.length; row++) {
    const subsetIndex = Number(signedWeights[row] > 0);
    if (signedWeights[row] !== 0) means[subsetIndex] += weights[row] / counts[subsetIndex];
  }
  for (let row = 0; row < weights.length; row++)
    signedWeights[row] *= weights[row] / means[Number(signedWeights[row] > 0)];
}

/** The sums of the even and of the odd entries, which is how chunks report two sums each. */
export function sumPairs(pairs: SharedFloat64Array): [number, number] {
  let [evenSum, oddSum] = [0, 0];
  for (let index = 0; index < pairs.length; index += 2) {
    evenSum += pairs[index];
    oddSum += pairs[index + 1];
  }
  return [evenSum, oddSum];
}
