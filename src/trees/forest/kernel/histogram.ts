// A node's histogram of one feature. Most nodes of a deep tree are far smaller than the number of bins, so all work
// after the pass over the rows is on the list of occupied bins.
//
// A load stalls until the addresses of earlier stores are known, so loops load several bins before storing.
import { Span } from "../../../runtime/kernel/span";
import { addScaled, copyFloat64 } from "../../../runtime/kernel/vectors";
import { gatherBins, LANE_COUNT, SEARCH_COST } from "./features";
import { CLASS_WEIGHTS_OFFSET, ForestTreeGrower, ROW_COUNT_OFFSET, WEIGHT_OFFSET } from "./grower";

/** Up to this many bins sort faster by comparing all pairs, which has no branch mispredictions. */
const MAX_RANK_SORT_LENGTH: i32 = 64;

// @inline
function addRow(cell: Span<f64>, term: Span<f64>, hasClasses: bool): void {
  if (hasClasses) {
    const weight = term[0];
    const fieldOffset = CLASS_WEIGHTS_OFFSET + i32(term[1]);
    cell[fieldOffset] += weight;
    cell[WEIGHT_OFFSET] += weight;
  } else cell.setVector(WEIGHT_OFFSET, f64x2.add(cell.getVector(WEIGHT_OFFSET), term.getVector(0)));
  cell[ROW_COUNT_OFFSET] += 1;
}

// @inline
function accumulateGatheredRows(grower: ForestTreeGrower, rowCount: i32, cellSize: i32, hasClasses: bool): void {
  const histogram = grower.histogram;
  const gatheredBins = grower.gatheredBins;
  let index = 0;
  for (; index + 4 <= rowCount; index += 4) {
    const bins = load<u64>(gatheredBins.subarray(index).address);
    const rowTerms = grower.rowTerms.subarray(2 * index);
    addRow(histogram.subarray((i32(bins) & 0xffff) * cellSize), rowTerms, hasClasses);
    addRow(histogram.subarray((i32(bins >> 16) & 0xffff) * cellSize), rowTerms.subarray(2), hasClasses);
    addRow(histogram.subarray((i32(bins >> 32) & 0xffff) * cellSize), rowTerms.subarray(4), hasClasses);
    addRow(histogram.subarray(i32(bins >> 48) * cellSize), rowTerms.subarray(6), hasClasses);
  }
  for (; index < rowCount; index++) {
    addRow(histogram.subarray(i32(gatheredBins[index]) * cellSize), grower.rowTerms.subarray(2 * index), hasClasses);
  }
}

/** Rank sort: stores each bin at the count of lower bins, computed for 16 at once, then compacts the result. */
function listBinsByRankSort(grower: ForestTreeGrower, length: i32): i32 {
  const bins = grower.gatheredBins;
  const occupiedBins = grower.occupiedBins;
  const binRanks = grower.binRanks;
  const end = bins.subarray(length).address;
  for (let blockStart = 0; blockStart < length; blockStart += 16) {
    const lowBins = bins.getVector(blockStart);
    const highBins = bins.getVector(blockStart + 8);
    let lowRanks = i16x8.splat(i16(length));
    let highRanks = lowRanks;
    for (let binAddress = bins.address; binAddress < end; binAddress += 2) {
      const otherBin = v128.load16_splat(binAddress);
      lowRanks = i16x8.add(lowRanks, i16x8.le_u(lowBins, otherBin));
      highRanks = i16x8.add(highRanks, i16x8.le_u(highBins, otherBin));
    }
    binRanks.setVector(blockStart, lowRanks);
    binRanks.setVector(blockStart + 8, highRanks);
  }
  let rankMask: u64 = 0;
  for (let index = 0; index < length; index++) {
    const rank = binRanks[index];
    occupiedBins[rank] = bins[index];
    rankMask |= u64(1) << u64(rank);
  }
  const occupiedCount = i32(popcnt(rankMask));
  if (occupiedCount === length) return occupiedCount;
  for (let index = 0; index < occupiedCount; index++, rankMask &= rankMask - 1)
    occupiedBins[index] = occupiedBins[i32(ctz(rankMask))];
  return occupiedCount;
}

// @inline
function setBinBit(binBitset: Span<u64>, bin: u64): void {
  binBitset[(i32(bin) & 0xffff) >> 6] |= u64(1) << bin;
}

function listBinsByBitset(grower: ForestTreeGrower, length: i32, lastBin: i32): i32 {
  const gatheredBins = grower.gatheredBins;
  const occupiedBins = grower.occupiedBins;
  const binBitset = grower.binBitset;
  let index = 0;
  for (; index + 4 <= length; index += 4) {
    const bins = load<u64>(gatheredBins.subarray(index).address);
    setBinBit(binBitset, bins);
    setBinBit(binBitset, bins >> 16);
    setBinBit(binBitset, bins >> 32);
    setBinBit(binBitset, bins >> 48);
  }
  for (; index < length; index++) setBinBit(binBitset, gatheredBins[index]);
  let occupiedCount = 0;
  for (let word = 0; word <= lastBin >> 6; word++) {
    for (let bits = binBitset[word]; bits !== 0; bits &= bits - 1)
      occupiedBins[occupiedCount++] = 64 * word + i32(ctz(bits));
    binBitset[word] = 0;
  }
  return occupiedCount;
}

function listBinsByScan(grower: ForestTreeGrower, lastBin: i32): i32 {
  const cellSize = grower.cellSize;
  let occupiedCount = 0;
  for (let bin = 0; bin <= lastBin; bin++)
    if (grower.histogram[bin * cellSize + ROW_COUNT_OFFSET] > 0) grower.occupiedBins[occupiedCount++] = bin;
  return occupiedCount;
}

/** Lists the distinct values of the first `length` gathered bins in ascending order, and returns their count. */
// @inline
function listOccupiedBins(grower: ForestTreeGrower, feature: i32, length: i32): i32 {
  const lastBin = grower.problem.features.binCounts[feature];
  if (length > 2 * lastBin) return listBinsByScan(grower, lastBin);
  return length <= MAX_RANK_SORT_LENGTH
    ? listBinsByRankSort(grower, length)
    : listBinsByBitset(grower, length, lastBin);
}

/** Iterates over a sparse feature's entries, not the node's rows. The zero bin is computed by subtraction. */
function accumulateSparseEntries(grower: ForestTreeGrower, feature: i32, start: i32, rowCount: i32): i32 {
  const features = grower.problem.features;
  const cellSize = grower.cellSize;
  const entryRows = features.entryRows.subarray(features.entryStarts[feature]);
  const bins = features.entryBins.subarray(features.entryStarts[feature]);
  const zeroBin = features.zeroBins[feature];
  const rowPositions = grower.rowPositions;
  let addedCount = 0;
  for (let entry = 0, entryCount = features.getEntryCount(feature); entry < entryCount; entry++) {
    const index = rowPositions[entryRows[entry]] - start;
    if (u32(index) >= u32(rowCount) || i32(bins[entry]) === zeroBin) continue;
    addRow(
      grower.histogram.subarray(i32(bins[entry]) * cellSize),
      grower.rowTerms.subarray(2 * index),
      grower.classCount > 0,
    );
    grower.gatheredBins[addedCount++] = bins[entry];
  }
  if (addedCount === 0) return 0;
  if (addedCount === rowCount) return listOccupiedBins(grower, feature, addedCount);
  const zeroCell = grower.histogram.subarray(zeroBin * cellSize);
  copyFloat64(zeroCell, grower.nodeTotals, cellSize);
  grower.gatheredBins[addedCount] = u16(zeroBin);
  const occupiedCount = listOccupiedBins(grower, feature, addedCount + 1);
  for (let index = 0; index < occupiedCount; index++) {
    const bin = grower.occupiedBins[index];
    if (bin !== zeroBin) addScaled(zeroCell, -1, grower.histogram.subarray(bin * cellSize), cellSize);
  }
  return occupiedCount;
}

/**
 * Fills the histogram and `occupiedBins` from `rowIndices`, which begin at index `start`, and returns the occupied bin
 * count. A dense feature's bins are read from its lane, and remain in `gatheredBins`.
 */
export function fillHistogram(
  grower: ForestTreeGrower,
  feature: i32,
  lane: i32,
  rowIndices: Span<i32>,
  start: i32,
  rowCount: i32,
): i32 {
  const problem = grower.problem;
  const gatheredBins = grower.gatheredBins;
  if (problem.features.denseColumnIndices[feature] >= 0) {
    const bins = grower.laneBins.subarray(lane);
    for (let index = 0; index < rowCount; index++) gatheredBins[index] = bins[LANE_COUNT * index];
  } else if (problem.features.getEntryCount(feature) / SEARCH_COST < rowCount)
    return accumulateSparseEntries(grower, feature, start, rowCount);
  else gatherBins(problem.features, feature, rowIndices, rowCount, gatheredBins);
  if (grower.classCount > 0) accumulateGatheredRows(grower, rowCount, grower.cellSize, true);
  else accumulateGatheredRows(grower, rowCount, CLASS_WEIGHTS_OFFSET, false);
  return listOccupiedBins(grower, feature, rowCount);
}

/** Zeroes the occupied bins. */
export function clearHistogram(grower: ForestTreeGrower, occupiedCount: i32): void {
  const cellSize = grower.cellSize;
  const histogram = grower.histogram;
  const occupiedBins = grower.occupiedBins;
  for (let index = 0, nextBin = occupiedBins[0]; index < occupiedCount; index++) {
    const cell = histogram.subarray(nextBin * cellSize);
    nextBin = occupiedBins[index + 1];
    cell.setVector(WEIGHT_OFFSET, f64x2.splat(0));
    cell[ROW_COUNT_OFFSET] = 0;
    for (let fieldOffset = CLASS_WEIGHTS_OFFSET; fieldOffset < cellSize; fieldOffset += 2)
      cell.setVector(fieldOffset, f64x2.splat(0));
  }
}
