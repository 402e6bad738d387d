// Finds the sets of equal rows by a 64-bit hash, without reading more columns than it takes to tell rows apart.
import { createIndexRange } from "../core/random.ts";
import { SparseMatrix } from "../linalg/sparse-matrix.ts";
import type { Features } from "../table/input.ts";

/** One value per row: numbers, or the codes of a text column. */
export type KeyColumn = Float64Array | Int32Array;

/** A partition of some rows. Sets are numbered from 0 in order of their first row. */
export interface Partition {
  readonly ids: Int32Array;
  readonly count: number;
}

/** The number of rows from which {@link sampleEqualRows} selects the columns to hash. */
const PROBE_ROW_COUNT = 256;

/** Mixes two words into the hash that is stored at `offset` and `offset + 1`. */
function mixWords(hashes: Int32Array, offset: number, lowWord: number, highWord: number): void {
  const first = Math.imul(hashes[offset] ^ lowWord, 0x9e3779b1);
  const second = Math.imul((hashes[offset + 1] ^ highWord) + (first ^ (first >>> 15)), 0x85ebca6b);
  hashes[offset + 1] = second ^ (second >>> 16);
  hashes[offset] = first + hashes[offset + 1] + 1;
}

function getWords(values: Float64Array): Int32Array {
  return new Int32Array(values.buffer, values.byteOffset, 2 * values.length);
}

/** Mixes the values at `rowIndices` into `hashes`, which has two words for each of those rows. */
function mixColumn(hashes: Int32Array, column: KeyColumn, rowIndices: Int32Array): void {
  if (column instanceof Int32Array) {
    for (let index = 0; index < rowIndices.length; index++) mixWords(hashes, 2 * index, column[rowIndices[index]], 0);
    return;
  }
  const words = getWords(column);
  for (let index = 0; index < rowIndices.length; index++)
    mixWords(hashes, 2 * index, words[2 * rowIndices[index]], words[2 * rowIndices[index] + 1]);
}

/** Numbers the distinct hashes, through an open-addressing table of first occurrences. */
function partitionHashes(hashes: Int32Array): Partition {
  const ids = new Int32Array(hashes.length / 2);
  const shift = Math.clz32(ids.length | 1) - 1;
  const table = new Int32Array(2 ** (32 - shift));
  let count = 0;
  for (let index = 0; index < ids.length; index++) {
    const [first, second] = [hashes[2 * index], hashes[2 * index + 1]];
    let slot = Math.imul(second, 0xc2b2ae35) >>> shift;
    while (table[slot] > 0 && (hashes[2 * table[slot] - 2] !== first || hashes[2 * table[slot] - 1] !== second))
      slot = (slot + 1) & (table.length - 1);
    table[slot] ||= index + 1;
    ids[index] = table[slot] > index ? count++ : ids[table[slot] - 1];
  }
  return { ids, count };
}

/** The columns that identify a row of `features`. A sparse matrix is reduced to the two words of its rows' hashes. */
export function getKeyColumns(features: Features): KeyColumn[] {
  if (!(features instanceof SparseMatrix))
    return features.columns.map((column) => (column.type === "text" ? column.codes : column.values));
  const { columnStarts, rowIndices, values } = features;
  const rowHashes = new Float64Array(features.rows);
  const [hashes, words] = [getWords(rowHashes), getWords(values)];
  for (let column = 0; column < features.columns; column++) {
    for (let entry = columnStarts[column]; entry < columnStarts[column + 1]; entry++)
      mixWords(hashes, 2 * rowIndices[entry], words[2 * entry] ^ column, words[2 * entry + 1]);
  }
  return [rowHashes];
}

/** Partitions the rows at `rowIndices` into sets that are equal in all `columns`. */
export function partitionRows(columns: readonly KeyColumn[], rowIndices: Int32Array): Partition {
  const hashes = new Int32Array(2 * rowIndices.length);
  // Distinct rows usually differ within the first few columns, so check after 1, 4, 16, ... of them.
  for (let columnIndex = 0, checkIndex = 1; ; checkIndex *= 4) {
    for (; columnIndex < Math.min(checkIndex, columns.length); columnIndex++)
      mixColumn(hashes, columns[columnIndex], rowIndices);
    const partition = partitionHashes(hashes);
    if (columnIndex === columns.length || partition.count === rowIndices.length) return partition;
  }
}

/** The fewest leading columns that distinguish most of an evenly spaced sample of the rows. */
function selectLeadingColumns(columns: readonly KeyColumn[], rowCount: number): readonly KeyColumn[] {
  const probeRows = createIndexRange(PROBE_ROW_COUNT).map((index) => (index * rowCount) / PROBE_ROW_COUNT);
  const hashes = new Int32Array(2 * PROBE_ROW_COUNT);
  const lastIndex = columns.findIndex((column) => {
    mixColumn(hashes, column, probeRows);
    return partitionHashes(hashes).count > 0.75 * PROBE_ROW_COUNT;
  });
  return lastIndex < 0 ? columns : columns.slice(0, lastIndex + 1);
}

/** The indices of about `sampleSize` rows, selected by hash, so that equal rows are all selected or all omitted. */
export function sampleEqualRows(columns: readonly KeyColumn[], rowCount: number, sampleSize: number): Int32Array {
  const hashes = new Int32Array(rowCount);
  for (const column of selectLeadingColumns(columns, rowCount)) {
    const words = column instanceof Int32Array ? column : getWords(column);
    const shift = Number(words !== column);
    for (let row = 0; row < rowCount; row++) {
      const hash = Math.imul(hashes[row] + words[row << shift] + 3 * words[(row << shift) + shift] + 1, 0x9e3779b1);
      hashes[row] = hash ^ (hash >>> 15);
    }
  }
  const threshold = (2 ** 32 * sampleSize) / rowCount;
  const sampledRows: number[] = [];
  for (let row = 0; row < rowCount; row++)
    if (Math.imul(hashes[row], 0x85ebca6b) >>> 0 < threshold) sampledRows.push(row);
  return Int32Array.from(sampledRows);
}
