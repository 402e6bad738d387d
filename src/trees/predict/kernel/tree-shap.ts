// The two passes of TreeSHAP over one tree, for a block of rows. The method and notation are in src/trees/shap/.
import { Span } from "../../../runtime/kernel/span";
import { multiplyAdd } from "../../../runtime/kernel/vectors";
import { getSplitSide } from "./traversal";

const BLOCK_ROW_COUNT: i32 = 32;
const WORDS_PER_SPLIT: i32 = 6;
const SLOT_OFFSET: i32 = 2;

/** One tree and one panel of rows. */
@unmanaged
export class ExplainJob {
  splitCount!: i32;
  /** The packed splits, starting at the tree's root. */
  words!: Span<i32>;
  categoryBitsets!: Span<i32>;
  incomingBranches!: Span<i32>;
  ancestorBranches!: Span<i32>;
  coverFractions!: Span<f64>;
  columnCoverFractions!: Span<f64>;
  branchValues!: Span<f64>;
  pointCount!: i32;
  points!: Span<f64>;
  weights!: Span<f64>;

  rowCount!: i32;
  /** The distance between slots in `values` and in `totals`. */
  stride!: i32;
  values!: Span<f64>;
  totals!: Span<f64>;
  /** For each thread and branch, a block of rows: −1 where o is 1, and otherwise 0. */
  isTaken!: Span<i32>;
  /** Same layout, at one quadrature point: the path product, replaced bottom-up by the sum over leaves. */
  products!: Span<f64>;
}

function computeTakenMasks(job: ExplainJob, values: Span<f64>, rowCount: i32, isTaken: Span<i32>): void {
  const categoryBitsets = job.categoryBitsets;
  for (let row = 0; row < rowCount; row++) isTaken[row] = -1;
  for (let split = 0; split < job.splitCount; split++) {
    const words = job.words.subarray(split * WORDS_PER_SPLIT);
    const column = values.subarray(words[SLOT_OFFSET] * job.stride);
    const ancestorMask = isTaken.subarray(job.ancestorBranches[split] * BLOCK_ROW_COUNT);
    const leftMask = isTaken.subarray((2 * split + 1) * BLOCK_ROW_COUNT);
    for (let row = 0; row < rowCount; row++) {
      const rightMask = ancestorMask[row] & -getSplitSide(categoryBitsets, words.address, column[row]);
      leftMask[row] = ancestorMask[row] ^ rightMask;
      leftMask[row + BLOCK_ROW_COUNT] = rightMask;
    }
  }
}

/** For two rows, selects a value by case: the column's ancestor branch is not taken, this one is not, or both are. */
// @inline
function selectByMasks(
  ancestorMask: Span<i32>,
  branchMask: Span<i32>,
  row: i32,
  ancestorNotTakenValue: v128,
  notTakenValue: v128,
  takenValue: v128,
): v128 {
  const ancestorBits = v128.and(
    v128.load32x2_s(ancestorMask.subarray(row).address),
    v128.xor(ancestorNotTakenValue, notTakenValue),
  );
  const branchBits = v128.and(v128.load32x2_s(branchMask.subarray(row).address), v128.xor(notTakenValue, takenValue));
  return v128.xor(v128.xor(ancestorNotTakenValue, ancestorBits), branchBits);
}

function propagatePathProducts(job: ExplainJob, t: f64, rowCount: i32, isTaken: Span<i32>, products: Span<f64>): void {
  for (let branch = 1; branch <= 2 * job.splitCount; branch++) {
    const ancestorBranch = job.ancestorBranches[(branch - 1) >> 1];
    const ancestorMask = isTaken.subarray(ancestorBranch * BLOCK_ROW_COUNT);
    const branchMask = isTaken.subarray(branch * BLOCK_ROW_COUNT);
    const source = products.subarray(job.incomingBranches[(branch - 1) >> 1] * BLOCK_ROW_COUNT);
    const target = products.subarray(branch * BLOCK_ROW_COUNT);
    // The column's factor replaces its factor at the ancestor branch.
    const scale = job.branchValues[branch] / (job.columnCoverFractions[ancestorBranch] * (1 - t) + t);
    const absentTerm = job.columnCoverFractions[branch] * (1 - t);
    const ancestorNotTakenValue = f64x2.splat(job.branchValues[branch] * job.coverFractions[branch]);
    const notTakenValue = f64x2.splat(scale * absentTerm);
    const takenValue = f64x2.splat(scale * (absentTerm + t));
    let row = 0;
    do {
      target.setVector(
        row,
        f64x2.mul(
          source.getVector(row),
          selectByMasks(ancestorMask, branchMask, row, ancestorNotTakenValue, notTakenValue, takenValue),
        ),
      );
      row += 2;
    } while (row < rowCount);
  }
}

/** A taken branch's (o − z) over its column's factor. */
// @inline
function computeAttributionFactor(job: ExplainJob, branch: i32, t: f64): f64 {
  return (1 - job.columnCoverFractions[branch]) / (job.columnCoverFractions[branch] * (1 - t) + t);
}

/** Bottom-up pass: each branch adds its column's contribution, and subtracts the one counted at its ancestor branch. */
function accumulateContributions(
  job: ExplainJob,
  t: f64,
  rowCount: i32,
  isTaken: Span<i32>,
  sums: Span<f64>,
  totals: Span<f64>,
): void {
  const zero = f64x2.splat(0);
  for (let split = job.splitCount - 1; split >= 0; split--) {
    const ancestorMask = isTaken.subarray(job.ancestorBranches[split] * BLOCK_ROW_COUNT);
    const branchMask = isTaken.subarray((2 * split + 1) * BLOCK_ROW_COUNT);
    const source = sums.subarray((2 * split + 1) * BLOCK_ROW_COUNT);
    const target = sums.subarray(job.incomingBranches[split] * BLOCK_ROW_COUNT);
    const total = totals.subarray(job.words[split * WORDS_PER_SPLIT + SLOT_OFFSET] * job.stride);
    const ancestorFactor = computeAttributionFactor(job, job.ancestorBranches[split], t);
    const notTakenValue = f64x2.splat(-1 / (1 - t) - ancestorFactor);
    const leftTakenFactor = f64x2.splat(computeAttributionFactor(job, 2 * split + 1, t) - ancestorFactor);
    const rightTakenFactor = f64x2.splat(computeAttributionFactor(job, 2 * split + 2, t) - ancestorFactor);
    let row = 0;
    do {
      const leftSum = source.getVector(row);
      const rightSum = source.getVector(row + BLOCK_ROW_COUNT);
      const contribution = multiplyAdd(
        total.getVector(row),
        leftSum,
        selectByMasks(ancestorMask, branchMask, row, zero, notTakenValue, leftTakenFactor),
      );
      total.setVector(
        row,
        multiplyAdd(
          contribution,
          rightSum,
          selectByMasks(ancestorMask, branchMask.subarray(BLOCK_ROW_COUNT), row, zero, notTakenValue, rightTakenFactor),
        ),
      );
      target.setVector(row, f64x2.add(leftSum, rightSum));
      row += 2;
    } while (row < rowCount);
  }
}

/** Adds one block's contributions to `totals`. An odd last row is paired with padding, whose result is never read. */
export function explainBlock(job: ExplainJob, block: i32, thread: i32): void {
  const firstRow = block * BLOCK_ROW_COUNT;
  const rowCount = min(BLOCK_ROW_COUNT, job.rowCount - firstRow);
  const scratchOffset = thread * (2 * job.splitCount + 1) * BLOCK_ROW_COUNT;
  const isTaken = job.isTaken.subarray(scratchOffset);
  const products = job.products.subarray(scratchOffset);
  computeTakenMasks(job, job.values.subarray(firstRow), rowCount, isTaken);
  for (let point = 0; point < job.pointCount; point++) {
    for (let row = 0; row < rowCount; row++) products[row] = job.weights[point];
    propagatePathProducts(job, job.points[point], rowCount, isTaken, products);
    accumulateContributions(job, job.points[point], rowCount, isTaken, products, job.totals.subarray(firstRow));
  }
}
