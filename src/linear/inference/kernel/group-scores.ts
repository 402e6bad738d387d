// Each group's score s = Σ r x or, for the jackknife, H (H − H_g)⁻¹ s, where H_g is the group's part of H = XᵀWX.
// Multiplied by H⁻¹, that is the change in the coefficients when the group is left out.
import { addGatheredRow, dotGatheredRow, gatherRow } from "../../../design/kernel/gather";
import { RowBlocks } from "../../../design/kernel/row-blocks";
import { Span } from "../../../runtime/kernel/span";
import { addScaled, dot, fillZeros } from "../../../runtime/kernel/vectors";
import { factorSemidefinite, solveSemidefinite, substituteBackward } from "./semidefinite";

/** Relatively smaller pivots are rounding error: of I − hat matrix, which is computed from H⁻¹, and of H − H_g. */
const ROW_PIVOT_TOLERANCE: f64 = 1e-7;
const SLOT_PIVOT_TOLERANCE: f64 = 1e-10;

/** A batch of groups. Vectors and matrices are indexed by slot. */
@unmanaged
export class GroupScoreJob {
  design!: RowBlocks;
  weights!: Span<f64>;
  scores!: Span<f64>;
  /** The rows sorted by group, and the start of each of the batch's groups among them. */
  rowsByGroup!: Span<i32>;
  groupStarts!: Span<i32>;
  groupCount!: i32;
  groupsPerTask!: i32;
  /** H and its inverse, with zeros for slots without a coefficient. Absent unless the jackknife is requested. */
  gram!: Span<f64>;
  inverseGram!: Span<f64>;
  /** Output, zero on entry: `slotCount` for each group. */
  sums!: Span<f64>;
  /** Output, like `sums`: H times a generic direction that the other groups leave undetermined, if there is one. */
  nullSums!: Span<f64>;
  /** For each thread: `vectorStride` slots, and 4 vectors of that stride followed by a square matrix. */
  rowSlots!: Span<i32>;
  scratch!: Span<f64>;
  vectorStride!: i32;
  scratchStride!: i32;
}

/** A number in [1, 2) with no rational relation to those of other indices. */
// @inline
function getGenericValue(index: i32): f64 {
  const root = Math.sqrt(((index as f64) + 1) * 1e6 + Math.PI);
  return 1 + root - Math.floor(root);
}

/** `target += Σ factor × √weight × x` over the group's `rows`. */
function addWeightedRows(
  job: GroupScoreJob,
  rows: Span<i32>,
  rowCount: i32,
  factors: Span<f64>,
  slots: Span<i32>,
  values: Span<f64>,
  target: Span<f64>,
): void {
  for (let index = 0; index < rowCount; index++) {
    const count = gatherRow(job.design, rows[index], slots, values);
    addGatheredRow(target, factors[index] * Math.sqrt(job.weights[rows[index]]), slots, values, count);
  }
}

/** For a group with fewer rows than slots: by the Woodbury identity, with its block of I − hat matrix. */
function leaveOutByRows(job: GroupScoreJob, group: i32, slots: Span<i32>, scratch: Span<f64>): void {
  const slotCount = job.design.slotCount;
  const rows = job.rowsByGroup.subarray(job.groupStarts[group]);
  const size = job.groupStarts[group + 1] - job.groupStarts[group];
  const values = scratch;
  const vector = scratch.subarray(job.vectorStride);
  const minPivots = scratch.subarray(2 * job.vectorStride);
  const rootWeights = scratch.subarray(3 * job.vectorStride);
  const matrix = scratch.subarray(4 * job.vectorStride);
  for (let index = 0; index < size; index++) {
    rootWeights[index] = Math.sqrt(job.weights[rows[index]]);
    minPivots[index] = ROW_PIVOT_TOLERANCE;
    fillZeros(vector, slotCount);
    for (let entry = 0, count = gatherRow(job.design, rows[index], slots, values); entry < count; entry++) {
      const factor = rootWeights[index] * values[entry];
      addScaled(vector, factor, job.inverseGram.subarray(slots[entry] * slotCount), slotCount);
    }
    for (let other = 0; other <= index; other++) {
      const count = gatherRow(job.design, rows[other], slots, values);
      const hatValue = rootWeights[other] * dotGatheredRow(slots, values, count, vector);
      matrix[index * size + other] = (other === index ? 1 : 0) - hatValue;
    }
  }
  factorSemidefinite(matrix, size, minPivots);
  for (let index = 0; index < size; index++)
    vector[index] = rootWeights[index] > 0 ? job.scores[rows[index]] / rootWeights[index] : 0;
  solveSemidefinite(matrix, size, vector);
  addWeightedRows(job, rows, size, vector, slots, values, job.sums.subarray(group * slotCount));
  for (let index = 0; index < size; index++)
    vector[index] = matrix[index * (size + 1)] === 0 ? getGenericValue(rows[index]) : 0;
  if (dot(vector, vector, size) === 0) return;
  substituteBackward(matrix, size, vector);
  addWeightedRows(job, rows, size, vector, slots, values, job.nullSums.subarray(group * slotCount));
}

function multiplyByGram(job: GroupScoreJob, vector: Span<f64>, target: Span<f64>): void {
  const size = job.design.slotCount;
  for (let slot = 0; slot < size; slot++) target[slot] = dot(job.gram.subarray(slot * size), vector, size);
}

/** For a larger group: by factoring H − H_g. */
function leaveOutBySlots(job: GroupScoreJob, group: i32, slots: Span<i32>, scratch: Span<f64>): void {
  const size = job.design.slotCount;
  const denseSlotCount = job.design.denseSlotCount;
  const values = scratch;
  const vector = scratch.subarray(job.vectorStride);
  const minPivots = scratch.subarray(2 * job.vectorStride);
  const matrix = scratch.subarray(4 * job.vectorStride);
  fillZeros(vector, size);
  fillZeros(matrix, size * size);
  for (let index = job.groupStarts[group]; index < job.groupStarts[group + 1]; index++) {
    const row = job.rowsByGroup[index];
    const count = gatherRow(job.design, row, slots, values);
    addGatheredRow(vector, job.scores[row], slots, values, count);
    for (let entry = 0; entry < count; entry++) {
      const target = matrix.subarray(slots[entry] * size);
      const factor = -job.weights[row] * values[entry];
      const denseCount = min(denseSlotCount, entry + 1);
      addScaled(target, factor, values, denseCount);
      addGatheredRow(target, factor, slots.subarray(denseCount), values.subarray(denseCount), entry + 1 - denseCount);
    }
  }
  addScaled(matrix, 1, job.gram, size * size);
  for (let slot = 0; slot < size; slot++) {
    const diagonal = job.gram[slot * (size + 1)];
    minPivots[slot] = diagonal > 0 ? SLOT_PIVOT_TOLERANCE * diagonal : Infinity;
  }
  factorSemidefinite(matrix, size, minPivots);
  solveSemidefinite(matrix, size, vector);
  multiplyByGram(job, vector, job.sums.subarray(group * size));
  const seed = job.rowsByGroup[job.groupStarts[group]];
  for (let slot = 0; slot < size; slot++) {
    const diagonal = job.gram[slot * (size + 1)];
    const isFree = diagonal > 0 && matrix[slot * (size + 1)] === 0;
    vector[slot] = isFree ? getGenericValue(seed + slot) / Math.sqrt(diagonal) : 0;
  }
  substituteBackward(matrix, size, vector);
  multiplyByGram(job, vector, job.nullSums.subarray(group * size));
}

/** Computes `groupsPerTask` groups. */
export function sumGroupScores(job: GroupScoreJob, taskIndex: i32, threadIndex: i32): void {
  const slotCount = job.design.slotCount;
  const slots = job.rowSlots.subarray(threadIndex * job.vectorStride);
  const scratch = job.scratch.subarray(threadIndex * job.scratchStride);
  const endGroup = min(job.groupCount, (taskIndex + 1) * job.groupsPerTask);
  for (let group = taskIndex * job.groupsPerTask; group < endGroup; group++) {
    const start = job.groupStarts[group];
    const end = job.groupStarts[group + 1];
    if (job.gram.address === 0) {
      for (let index = start; index < end; index++) {
        const row = job.rowsByGroup[index];
        const count = gatherRow(job.design, row, slots, scratch);
        addGatheredRow(job.sums.subarray(group * slotCount), job.scores[row], slots, scratch, count);
      }
    } else if (end - start < slotCount) leaveOutByRows(job, group, slots, scratch);
    else leaveOutBySlots(job, group, slots, scratch);
  }
}
