// The Hessian is Xᵀ diag(curvatures) X minus, for each event time, a S Sᵀ − b (S Dᵀ + D Sᵀ) + c D Dᵀ. S and D sum
// risk × row over the risk set and the events, and a, b and c are the step's squares. Completing the square gives two
// outer products, of √a (S − D b / a) and of √(c − b² / a) D. The second is 0 without Efron ties.
import { addGatheredRow, gatherRow } from "../../../design/kernel/gather";
import { getRiskStep } from "../../../loss/kernel/risk-sets";
import { Span } from "../../../runtime/kernel/span";
import { addScaled, fillZeros } from "../../../runtime/kernel/vectors";
import { CoxJob } from "./likelihood";

/** The state of a pass over the steps, and its current batch of vectors. */
@unmanaged
export class RiskSetBatch {
  nextStep!: i32;
  /** S and D, by slot. */
  riskSums!: Span<f64>;
  eventSums!: Span<f64>;
  /** Scratch for one gathered row. */
  rowSlots!: Span<i32>;
  rowValues!: Span<f64>;
  /** The slot of each of `columnCount` columns. */
  columnSlots!: Span<i32>;
  columnCount!: i32;
  /** Output: `capacity` × `columnCount`, column-major, with one vector in each row. */
  vectors!: Span<f64>;
  capacity!: i32;
}

function writeVector(batch: RiskSetBatch, index: i32, riskFactor: f64, eventFactor: f64): void {
  for (let column = 0; column < batch.columnCount; column++) {
    const slot = batch.columnSlots[column];
    batch.vectors[index + column * batch.capacity] =
      riskFactor * batch.riskSums[slot] + eventFactor * batch.eventSums[slot];
  }
}

/** Fills the batch with the vectors of the next steps, and pads it with zeros. Returns whether steps remain. */
export function writeRiskSetVectors(job: CoxJob, batch: RiskSetBatch): bool {
  const riskSets = job.lossRows.riskSets;
  const slotCount = job.design.slotCount;
  const riskSums = batch.riskSums;
  let vectorCount = 0;
  for (; batch.nextStep < riskSets.stepCount && vectorCount + 2 <= batch.capacity; batch.nextStep++) {
    const index = batch.nextStep;
    const step = getRiskStep(riskSets, index);
    if (step.decay !== 1) for (let slot = 0; slot < slotCount; slot++) riskSums[slot] *= step.decay;
    fillZeros(batch.eventSums, slotCount);
    for (let position = riskSets.stepStarts[index]; position < riskSets.stepStarts[index + 1]; position++) {
      const entryCount = gatherRow(job.design, riskSets.order[position], batch.rowSlots, batch.rowValues);
      const sums = position < riskSets.eventStarts[index] ? riskSums : batch.eventSums;
      addGatheredRow(sums, riskSets.risks[position], batch.rowSlots, batch.rowValues, entryCount);
    }
    addScaled(riskSums, 1, batch.eventSums, slotCount);
    if (step.eventWeight === 0) continue;
    const riskFactor = sqrt(step.riskSquare);
    const crossFactor = step.crossSquare / riskFactor;
    writeVector(batch, vectorCount++, riskFactor, -crossFactor);
    const remainder = step.eventSquare - crossFactor * crossFactor;
    if (remainder > 0) writeVector(batch, vectorCount++, 0, sqrt(remainder));
  }
  for (let column = 0; column < batch.columnCount; column++)
    fillZeros(batch.vectors.subarray(vectorCount + column * batch.capacity), batch.capacity - vectorCount);
  return batch.nextStep < riskSets.stepCount;
}
