// A cheap estimate of the best gain of eight features at once. Each feature's bin range in the node is divided into a
// few equal-width cells, and only the split points between cells are evaluated.
import { Span } from "../../../runtime/kernel/span";
import { fillZeros, sumLanes } from "../../../runtime/kernel/vectors";
import { LANE_COUNT } from "./features";
import { CLASS_WEIGHTS_OFFSET, ForestTreeGrower, WEIGHT_OFFSET } from "./grower";
import { computeNegativeSplitImpurity, MIN_WEIGHT_FRACTION } from "./split-search";

const MIN_CELL_COUNT: i32 = 8;
const MAX_CELL_COUNT: i32 = 64;
/** The cell of missing values. The others follow. */
const MISSING_CELL: i32 = 0;
/** The fractional bits of the fixed-point factor that converts a bin to a cell. */
const FACTOR_BITS: i32 = 15;

/** For four lanes with `binRanges` bins each, the number of cells per bin: at most 1. */
// @inline
function computeScaleFactors(binRanges: v128, cellCount: i32): v128 {
  const ratios = f32x4.div(f32x4.splat(f32(cellCount << FACTOR_BITS) - 1), f32x4.convert_i32x4_s(binRanges));
  return i32x4.min_u(i32x4.trunc_sat_f32x4_s(ratios), i32x4.splat(1 << FACTOR_BITS));
}

/** The byte offset of each lane's cell within a plane. */
// @inline
function computeCellOffsets(bins: v128, minBins: v128, factors: v128, missingBins: v128): v128 {
  const relativeBins = i16x8.sub(bins, minBins);
  const lowHalf = i32x4.shr_u(i32x4.extmul_low_i16x8_u(relativeBins, factors), FACTOR_BITS);
  const highHalf = i32x4.shr_u(i32x4.extmul_high_i16x8_u(relativeBins, factors), FACTOR_BITS);
  const cellIndices = i16x8.add(i16x8.narrow_i32x4_u(lowHalf, highHalf), i16x8.splat(1));
  return i16x8.shl(v128.andnot(cellIndices, i16x8.eq(bins, missingBins)), ctz(CELL_BYTES));
}

// A cell is one vector per lane: weight and weighted target. Each pair of classes has its own plane of cells.
const CELL_BYTES: i32 = 16 * LANE_COUNT;
const PLANE_BYTES: i32 = (MAX_CELL_COUNT + 1) * CELL_BYTES;

// @inline
function addTerm(baseAddress: usize, cellOffsets: u64, lane: i32, term: v128): void {
  const address = baseAddress + (usize(cellOffsets >> (16 * (lane & 3))) & 0xffff) + 16 * lane;
  v128.store(address, f64x2.add(v128.load(address), term));
}

// @inline
function accumulateRows(
  grower: ForestTreeGrower,
  batchSize: i32,
  rowCount: i32,
  minBins: v128,
  factors: v128,
  missingBins: v128,
  hasClasses: bool,
): void {
  const laneBins = grower.laneBins;
  const rowTerms = grower.rowTerms;
  const histogramAddress = grower.coarseHistogram.address;
  let nextOffsets = computeCellOffsets(laneBins.getVector(0), minBins, factors, missingBins);
  for (let index = 0; index < rowCount; index++) {
    const lowHalf = i64x2.extract_lane(nextOffsets, 0);
    const highHalf = i64x2.extract_lane(nextOffsets, 1);
    // A load stalls until the addresses of earlier stores are known, so load the next row first.
    nextOffsets = computeCellOffsets(laneBins.getVector(LANE_COUNT * (index + 1)), minBins, factors, missingBins);
    let term = rowTerms.getVector(2 * index);
    let baseAddress = histogramAddress;
    if (hasClasses) {
      const label = i32(rowTerms[2 * index + 1]);
      term = v128.and(f64x2.splat(rowTerms[2 * index]), i64x2.eq(i64x2.splat(label & 1), i64x2(0, 1)));
      baseAddress += (label >> 1) * PLANE_BYTES;
    }
    addTerm(baseAddress, lowHalf, 0, term);
    addTerm(baseAddress, lowHalf, 1, term);
    addTerm(baseAddress, lowHalf, 2, term);
    addTerm(baseAddress, lowHalf, 3, term);
    if (batchSize <= 4) continue;
    addTerm(baseAddress, highHalf, 4, term);
    addTerm(baseAddress, highHalf, 5, term);
    if (batchSize <= 6) continue;
    addTerm(baseAddress, highHalf, 6, term);
    addTerm(baseAddress, highHalf, 7, term);
  }
}

/** The lower bound on left weight × right weight. Rows are not counted, so `minLeafRows` is approximated by weight. */
// @inline
function computeMinWeightProduct(grower: ForestTreeGrower, rowCount: i32): f64 {
  const weight = grower.nodeTotals[WEIGHT_OFFSET];
  const minFraction = f64(grower.minChildRowCount - 1) / rowCount;
  return (minFraction * (1 - minFraction) + MIN_WEIGHT_FRACTION) * weight * weight;
}

/** Raises two lanes' `gainEstimates` to the best squared error decrease. The left child starts at `firstCell`. */
function scanRegressionGains(
  grower: ForestTreeGrower,
  lane: i32,
  firstCell: i32,
  cellCount: i32,
  minWeightProduct: f64,
): void {
  const weight = f64x2.splat(grower.nodeTotals[WEIGHT_OFFSET]);
  const minWeightProducts = f64x2.splat(minWeightProduct);
  const end = grower.coarseHistogram.address + 16 * lane + (cellCount + 1) * CELL_BYTES;
  let cellAddress = grower.coarseHistogram.address + 16 * lane + firstCell * CELL_BYTES;
  let firstLaneSums = f64x2.splat(0);
  let secondLaneSums = firstLaneSums;
  let bestGain = firstLaneSums;
  do {
    firstLaneSums = f64x2.add(firstLaneSums, v128.load(cellAddress));
    secondLaneSums = f64x2.add(secondLaneSums, v128.load(cellAddress, 16));
    const weights = v128.shuffle<f64>(firstLaneSums, secondLaneSums, 0, 2);
    const sums = v128.shuffle<f64>(firstLaneSums, secondLaneSums, 1, 3);
    const products = f64x2.mul(weights, f64x2.sub(weight, weights));
    bestGain = f64x2.pmax(
      bestGain,
      v128.and(f64x2.div(f64x2.mul(sums, sums), products), f64x2.gt(products, minWeightProducts)),
    );
    cellAddress += CELL_BYTES;
  } while (cellAddress < end);
  grower.gainEstimates.setVector(lane, f64x2.pmax(grower.gainEstimates.getVector(lane), f64x2.mul(bestGain, weight)));
}

/** Like `scanRegressionGains`, for one lane and the impurity decrease. */
function scanClassificationGains(
  grower: ForestTreeGrower,
  lane: i32,
  firstCell: i32,
  cellCount: i32,
  minWeightProduct: f64,
): void {
  const cellSize = grower.cellSize;
  const nodeTotals = grower.nodeTotals;
  const leftCell = nodeTotals.subarray(cellSize);
  let weights = f64x2.splat(0);
  let bestGain = grower.gainEstimates[lane];
  fillZeros(leftCell, cellSize);
  for (let cell = firstCell; cell <= cellCount; cell++) {
    let pairAddress = grower.coarseHistogram.address + 16 * lane + cell * CELL_BYTES;
    for (let fieldOffset = CLASS_WEIGHTS_OFFSET; fieldOffset < cellSize; fieldOffset += 2, pairAddress += PLANE_BYTES) {
      leftCell.setVector(fieldOffset, f64x2.add(leftCell.getVector(fieldOffset), v128.load(pairAddress)));
      weights = f64x2.add(weights, v128.load(pairAddress));
    }
    const weight = sumLanes(weights);
    if (weight * (nodeTotals[WEIGHT_OFFSET] - weight) <= minWeightProduct) continue;
    const gain =
      computeNegativeSplitImpurity(leftCell, nodeTotals, cellSize, weight, grower.problem.usesEntropy) -
      grower.negativeImpurity;
    bestGain = f64x2.extract_lane(f64x2.pmax(f64x2.splat(bestGain), f64x2.splat(gain)), 0);
  }
  grower.gainEstimates[lane] = bestGain;
}

function scanLanes(
  grower: ForestTreeGrower,
  batchSize: i32,
  firstCell: i32,
  cellCount: i32,
  minWeightProduct: f64,
): void {
  if (grower.classCount > 0)
    for (let lane = 0; lane < batchSize; lane++)
      scanClassificationGains(grower, lane, firstCell, cellCount, minWeightProduct);
  else
    for (let lane = 0; lane < batchSize; lane += 2)
      scanRegressionGains(grower, lane, firstCell, cellCount, minWeightProduct);
}

function clearCells(planeAddress: usize, cellCount: i32): void {
  const zero = f64x2.splat(0);
  for (
    let cellAddress = planeAddress, end = cellAddress + cellCount * CELL_BYTES;
    cellAddress < end;
    cellAddress += CELL_BYTES
  ) {
    v128.store(cellAddress, zero);
    v128.store(cellAddress, zero, 16);
    v128.store(cellAddress, zero, 32);
    v128.store(cellAddress, zero, 48);
    v128.store(cellAddress, zero, 64);
    v128.store(cellAddress, zero, 80);
    v128.store(cellAddress, zero, 96);
    v128.store(cellAddress, zero, 112);
  }
}

/** Writes `gainEstimates` for `featureBatch`, from `laneBins`. Returns a bitmask of the constant features. */
export function estimateLaneGains(
  grower: ForestTreeGrower,
  featureBatch: Span<i32>,
  batchSize: i32,
  rowCount: i32,
): i32 {
  const classCount = grower.classCount;
  const laneBins = grower.laneBins;
  let missingBins = i16x8.splat(0);
  for (let lane = batchSize - 1; lane >= 0; lane--) {
    const shiftedBins = v128.shuffle<u16>(missingBins, missingBins, 0, 0, 1, 2, 3, 4, 5, 6);
    missingBins = i16x8.replace_lane(shiftedBins, 0, i16(grower.problem.features.binCounts[featureBatch[lane]]));
  }
  let minBins = laneBins.getVector(0);
  let maxBins = minBins;
  let maxNonMissingBins = i16x8.splat(0);
  for (let index = 0; index < rowCount; index++) {
    const bins = laneBins.getVector(LANE_COUNT * index);
    minBins = i16x8.min_u(minBins, bins);
    maxBins = i16x8.max_u(maxBins, bins);
    maxNonMissingBins = i16x8.max_u(maxNonMissingBins, v128.andnot(bins, i16x8.eq(bins, missingBins)));
  }
  const cellCount = max(MIN_CELL_COUNT, min(MAX_CELL_COUNT, rowCount >> 1));
  const binRanges = i16x8.add_sat_u(i16x8.sub_sat_u(maxNonMissingBins, minBins), i16x8.splat(1));
  const lowFactors = computeScaleFactors(i32x4.extend_low_i16x8_u(binRanges), cellCount);
  const factors = i16x8.narrow_i32x4_u(
    lowFactors,
    computeScaleFactors(i32x4.extend_high_i16x8_u(binRanges), cellCount),
  );
  if (classCount > 0) accumulateRows(grower, batchSize, rowCount, minBins, factors, missingBins, true);
  else accumulateRows(grower, batchSize, rowCount, minBins, factors, missingBins, false);

  fillZeros(grower.gainEstimates, LANE_COUNT);
  const hasMissing = (i16x8.bitmask(i16x8.eq(maxBins, missingBins)) & ((1 << batchSize) - 1)) !== 0;
  scanLanes(grower, batchSize, MISSING_CELL + 1, cellCount, computeMinWeightProduct(grower, rowCount));
  if (hasMissing) scanLanes(grower, batchSize, MISSING_CELL, cellCount, computeMinWeightProduct(grower, rowCount));
  for (let plane = 0; 2 * plane < max(1, classCount); plane++)
    clearCells(grower.coarseHistogram.address + plane * PLANE_BYTES, cellCount + 1);
  return i16x8.bitmask(i16x8.eq(minBins, maxBins));
}
