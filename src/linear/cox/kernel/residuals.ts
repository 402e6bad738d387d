// Results that are read from the risk sets of the last evaluation.
import { multiplyCoxHessian } from "../../../loss/kernel/cox";
import { getRiskStep } from "../../../loss/kernel/risk-sets";
import { computeLog } from "../../../runtime/kernel/logarithm";
import { Span } from "../../../runtime/kernel/span";
import { CoxJob } from "./likelihood";

/**
 * Writes each row's weighted score residual for the column in `lossRows.scores`, which it overwrites: the row's
 * Schoenfeld residual if it is an event, minus its entry of Hessian × column (Therneau and Grambsch 2000, section 4.5).
 */
export function computeScoreResiduals(job: CoxJob, residuals: Span<f64>): void {
  const rows = job.lossRows;
  const riskSets = rows.riskSets;
  for (let row = 0; row < riskSets.stepStarts[riskSets.stepCount]; row++) residuals[row] = rows.scores[row];
  multiplyCoxHessian(riskSets, rows.curvatures, rows.scores);
  for (let index = 0; index < riskSets.stepCount; index++) {
    const step = getRiskStep(riskSets, index);
    const mean = (step.hazard * step.riskSum - step.tieHazard * step.eventSum) / step.eventWeight;
    for (let position = riskSets.stepStarts[index]; position < riskSets.stepStarts[index + 1]; position++) {
      const row = riskSets.order[position];
      const isEvent = position >= riskSets.eventStarts[index];
      residuals[row] = (isEvent ? rows.weights[row] * (residuals[row] - mean) : 0) - rows.scores[row];
    }
  }
}

/** Writes each step's log cumulative hazard at a score of 0. It is undefined for a step without events. */
export function writeBaselineHazards(job: CoxJob, logHazards: Span<f64>): void {
  const riskSets = job.lossRows.riskSets;
  for (let index = 0; index < riskSets.stepCount; index++) {
    const step = getRiskStep(riskSets, index);
    logHazards[index] = f64x2.extract_lane(computeLog(f64x2.splat(step.cumulativeHazard)), 0) - step.shift;
  }
}
