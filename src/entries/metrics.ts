export type { MetricOptions } from "../metrics/arguments.ts";
export type { AverageOptions, ClassesOptions, PositiveOptions } from "../metrics/classes.ts";
export { type ConcordanceOptions, computeConcordanceIndex } from "../metrics/concordance.ts";
export {
  averagePrecision,
  type CalibrationCurve,
  type CalibrationOptions,
  calibrationCurve,
  type PrecisionRecallCurve,
  precisionRecallCurve,
  type RocCurve,
  rocCurve,
} from "../metrics/curves.ts";
export {
  accuracy,
  type ConfusionMatrix,
  confusionMatrix,
  errorRate,
  f1,
  type LabelOptions,
  precision,
  recall,
} from "../metrics/labels.ts";
export { brierScore, logLoss } from "../metrics/probability.ts";
export { rocAuc } from "../metrics/ranking.ts";
export { meanAbsoluteError, meanSquaredError, rootMeanSquaredError, rSquared } from "../metrics/regression.ts";
export type { Metric, Scorer } from "../metrics/scorer.ts";
export type { Scores } from "../metrics/scores.ts";
