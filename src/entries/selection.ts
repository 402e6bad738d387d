export {
  computePartialDependence,
  type PartialDependence,
  type PartialDependenceOptions,
} from "../inspection/partial-dependence.ts";
export {
  type PermutationImportance,
  type PermutationOptions,
  permutationImportance,
  type ShuffledFeature,
} from "../inspection/permutation-importance.ts";
export { CalibratedClassifier, loadCalibratedModel } from "../uncertainty/calibrated-model.ts";
export { type CalibratedEstimatorOptions, createCalibratedEstimator } from "../uncertainty/calibration.ts";
export { createConformalEstimator } from "../uncertainty/conformal.ts";
export {
  type ConformalClassifier,
  type ConformalModel,
  type ConformalOptions,
  type ConformalRegressor,
  loadConformalModel,
} from "../uncertainty/conformal-model.ts";
export {
  type ComparedModel,
  type Comparison,
  type CrossValidation,
  compareModels,
  crossValidate,
} from "../validation/cross-validate.ts";
export type { EvaluationOptions } from "../validation/evaluation.ts";
export type { Ranking, Score, Scored } from "../validation/scores.ts";
export {
  gridSearch,
  type ParameterGrid,
  type ParameterRange,
  type ParameterSpace,
  type RandomSearchOptions,
  randomSearch,
  type Search,
  type Tunable,
} from "../validation/search.ts";
export type { Split } from "../validation/splits.ts";
export {
  type KFoldOptions,
  kFold,
  type SplitOptions,
} from "../validation/splitters.ts";
export {
  type TrainTest,
  type TrainTestOptions,
  type TrainTestTargets,
  trainTestSplit,
} from "../validation/train-test-split.ts";
