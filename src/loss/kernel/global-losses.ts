// The losses that couple all rows. Like row-losses.ts, this file's export names generate `Family` and `LOSS_IDS`.
import { evaluatePartialLikelihood, sumRiskSets } from "./cox";
import { LossRows } from "./loss-rows";

/**
 * Half the deviance of Cox's partial likelihood in lane 0, with the derivatives of all rows. Lane 1 is its increase when
 * the validation rows join the training rows (Verweij and van Houwelingen 1993), as their own risk sets may be tiny.
 */
export function evaluateCoxLogRows(rows: LossRows): v128 {
  const hasValidation = rows.validationWeights.address !== 0;
  const combinedLoss = hasValidation ? sumRiskSets(rows, true) : 0;
  const trainingLoss = evaluatePartialLikelihood(rows);
  return f64x2(trainingLoss, hasValidation ? combinedLoss - trainingLoss : 0);
}
