export { computeScores, evaluateScores, sumGradient } from "./likelihood";
export { computeScoreResiduals, writeBaselineHazards } from "./residuals";
export { writeRiskSetVectors } from "./risk-set-vectors";
