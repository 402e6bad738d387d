// Cox's partial likelihood as a function of the scores, in time linear in the row count.
import { computeExp } from "../../runtime/kernel/exponential";
import { computeLog } from "../../runtime/kernel/logarithm";
import { Span } from "../../runtime/kernel/span";
import { multiplyAdd, sumLanes } from "../../runtime/kernel/vectors";
import { LossRows } from "./loss-rows";
import { getRiskStep, RiskSets, RiskStep } from "./risk-sets";

// @inline
function getWeight(rows: LossRows, row: i32, includesValidation: bool): f64 {
  return includesValidation ? rows.weights[row] + rows.validationWeights[row] : rows.weights[row];
}

/** Sets each step's `shift` and `decay`, and `risks` without their weights. */
function exponentiateScores(rows: LossRows, includesValidation: bool): void {
  const riskSets = rows.riskSets;
  const order = riskSets.order;
  const risks = riskSets.risks;
  let shift: f64 = 0;
  for (let index = 0; index < riskSets.stepCount; index++) {
    const step = getRiskStep(riskSets, index);
    const end = riskSets.stepStarts[index + 1];
    const isFirst = index === 0 || riskSets.stepStrata[index] !== riskSets.stepStrata[index - 1];
    if (isFirst) shift = -f64.MAX_VALUE;
    const previousShift = shift;
    for (let position = riskSets.stepStarts[index]; position < end; position++) {
      const score = rows.scores[order[position]];
      risks[position] = score;
      if (score > shift && getWeight(rows, order[position], includesValidation) > 0) shift = score;
    }
    for (let position = riskSets.stepStarts[index]; position < end; position++) risks[position] -= shift;
    step.shift = shift;
    if (isFirst) step.decay = 0;
    else
      step.decay = shift === previousShift ? 1 : f64x2.extract_lane(computeExp(f64x2.splat(previousShift - shift)), 0);
  }
  for (let position = 0, end = riskSets.stepStarts[riskSets.stepCount]; position < end; position += 2)
    risks.setVector(position, computeExp(risks.getVector(position)));
}

/** Sets the step's sums over `count` denominators. Returns their log terms, less those of the saturated model. */
function sumDenominators(step: RiskStep, risk: f64, eventRisk: f64, count: i32): f64 {
  const one = f64x2.splat(1);
  const inverseCount = f64x2.splat(1.0 / count);
  let logSum = f64x2.splat(0);
  let hazard = logSum;
  let tieHazard = logSum;
  let riskSquare = logSum;
  let crossSquare = logSum;
  let eventSquare = logSum;
  for (let tie = 0; tie < count; tie += 2) {
    const hasPair = tie + 1 < count;
    const mask = f64x2(1, hasPair ? 1 : 0);
    const fraction = f64x2.mul(f64x2(tie, hasPair ? tie + 1 : tie), inverseCount);
    const inverse = f64x2.div(one, multiplyAdd(f64x2.splat(risk), fraction, f64x2.splat(-eventRisk)));
    const saturatedDenominator = f64x2.mul(f64x2.splat(step.eventWeight), f64x2.sub(one, fraction));
    logSum = multiplyAdd(logSum, mask, computeLog(f64x2.mul(saturatedDenominator, inverse)));
    const riskTerm = f64x2.mul(mask, inverse);
    const eventTerm = f64x2.mul(fraction, riskTerm);
    hazard = f64x2.add(hazard, riskTerm);
    tieHazard = f64x2.add(tieHazard, eventTerm);
    riskSquare = multiplyAdd(riskSquare, riskTerm, riskTerm);
    crossSquare = multiplyAdd(crossSquare, riskTerm, eventTerm);
    eventSquare = multiplyAdd(eventSquare, eventTerm, eventTerm);
  }
  const meanWeight = count > 0 ? step.eventWeight / count : 0;
  step.hazard = meanWeight * sumLanes(hazard);
  step.tieHazard = meanWeight * sumLanes(tieHazard);
  step.riskSquare = meanWeight * sumLanes(riskSquare);
  step.crossSquare = meanWeight * sumLanes(crossSquare);
  step.eventSquare = meanWeight * sumLanes(eventSquare);
  return -meanWeight * sumLanes(logSum);
}

/** Sets `risks` and the steps' sums, and returns half the deviance. A row of weight 0 counts as deleted. */
export function sumRiskSets(rows: LossRows, includesValidation: bool): f64 {
  const riskSets = rows.riskSets;
  const risks = riskSets.risks;
  exponentiateScores(rows, includesValidation);
  let loss: f64 = 0;
  let risk: f64 = 0;
  for (let index = 0; index < riskSets.stepCount; index++) {
    const step = getRiskStep(riskSets, index);
    const eventStart = riskSets.eventStarts[index];
    let eventRisk: f64 = 0;
    let eventWeight: f64 = 0;
    let eventCount = 0;
    risk *= step.decay;
    for (let position = riskSets.stepStarts[index], end = riskSets.stepStarts[index + 1]; position < end; position++) {
      const row = riskSets.order[position];
      const weight = getWeight(rows, row, includesValidation);
      const rowRisk = weight * risks[position];
      risks[position] = rowRisk;
      risk += rowRisk;
      if (position < eventStart || weight === 0) continue;
      eventRisk += rowRisk;
      eventWeight += weight;
      eventCount++;
      loss += weight * (step.shift - rows.scores[row]);
    }
    step.eventWeight = eventWeight;
    loss += sumDenominators(step, risk, eventRisk, riskSets.isEfron || eventCount === 0 ? eventCount : 1);
  }
  return loss;
}

/**
 * Returns half the deviance. `negativeGradients` become the weighted martingale residuals, and `curvatures` the weighted
 * expected event counts. The Hessian is diag(`curvatures`) minus a positive semidefinite matrix, so they majorize it.
 */
export function evaluatePartialLikelihood(rows: LossRows): f64 {
  const riskSets = rows.riskSets;
  const loss = sumRiskSets(rows, false);
  let cumulativeHazard: f64 = 0;
  for (let index = riskSets.stepCount - 1; index >= 0; index--) {
    const step = getRiskStep(riskSets, index);
    const eventStart = riskSets.eventStarts[index];
    cumulativeHazard += step.hazard;
    step.cumulativeHazard = cumulativeHazard;
    for (let position = riskSets.stepStarts[index], end = riskSets.stepStarts[index + 1]; position < end; position++) {
      const row = riskSets.order[position];
      const weight = rows.weights[row];
      const isEvent = position >= eventStart;
      const expectedCount = riskSets.risks[position] * (isEvent ? cumulativeHazard - step.tieHazard : cumulativeHazard);
      rows.negativeGradients[row] = (isEvent ? weight : 0) - expectedCount;
      rows.curvatures[row] = max(expectedCount, weight * rows.minCurvature);
    }
    cumulativeHazard *= step.decay;
  }
  return loss;
}

/** Sets each step's `riskSum` and `eventSum` of `values`, which are indexed by row. */
export function sumOverRiskSets(riskSets: RiskSets, values: Span<f64>): void {
  let riskSum: f64 = 0;
  for (let index = 0; index < riskSets.stepCount; index++) {
    const step = getRiskStep(riskSets, index);
    const eventStart = riskSets.eventStarts[index];
    let eventSum: f64 = 0;
    riskSum *= step.decay;
    for (let position = riskSets.stepStarts[index], end = riskSets.stepStarts[index + 1]; position < end; position++) {
      const product = riskSets.risks[position] * values[riskSets.order[position]];
      riskSum += product;
      if (position >= eventStart) eventSum += product;
    }
    step.riskSum = riskSum;
    step.eventSum = eventSum;
  }
}

/** Multiplies `scoreDeltas` in place by the Hessian of the last evaluation, whose `curvatures` are given. */
export function multiplyCoxHessian(riskSets: RiskSets, curvatures: Span<f64>, scoreDeltas: Span<f64>): void {
  sumOverRiskSets(riskSets, scoreDeltas);
  let cumulativeSum: f64 = 0;
  for (let index = riskSets.stepCount - 1; index >= 0; index--) {
    const step = getRiskStep(riskSets, index);
    const eventStart = riskSets.eventStarts[index];
    cumulativeSum += step.riskSquare * step.riskSum - step.crossSquare * step.eventSum;
    const eventSum = cumulativeSum - (step.crossSquare * step.riskSum - step.eventSquare * step.eventSum);
    for (let position = riskSets.stepStarts[index], end = riskSets.stepStarts[index + 1]; position < end; position++) {
      const row = riskSets.order[position];
      const sum = position >= eventStart ? eventSum : cumulativeSum;
      scoreDeltas[row] = curvatures[row] * scoreDeltas[row] - riskSets.risks[position] * sum;
    }
    cumulativeSum *= step.decay;
  }
}
