export { type BoxCoxTransformOptions, boxCoxTransform, inverseBoxCox } from "../preprocessing/box-cox.ts";
export {
  type Indicators,
  type OneHotOptions,
  type OrdinalOptions,
  oneHotEncoder,
  ordinalEncoder,
  type TopLevels,
  type TopOptions,
  topCategories,
} from "../preprocessing/categorical-encoders.ts";
export {
  type DropCorrelatedOptions,
  dropCorrelated,
  type PcaOptions,
  pca,
} from "../preprocessing/correlated-columns.ts";
export { type Hashing, type HashOptions, hashEncoder } from "../preprocessing/hash-encoder.ts";
export { type Fills, type ImputerOptions, imputer } from "../preprocessing/imputer.ts";
export type { LevelValues } from "../preprocessing/level-values.ts";
export { loadPipeline } from "../preprocessing/loaders.ts";
export { pipeline } from "../preprocessing/pipeline.ts";
export type { Pipeline } from "../preprocessing/pipeline-model.ts";
export { type PowerOptions, type Powers, powerTransformer } from "../preprocessing/power-transformer.ts";
export type { Components, DroppedColumn, Dropping } from "../preprocessing/projection.ts";
export {
  type CenterOptions,
  type MinMaxOptions,
  minMaxScaler,
  robustScaler,
  type Scaling,
  standardScaler,
} from "../preprocessing/scalers.ts";
export type { BuiltInStep, FittedStep, Step, StepGiven, StepOptions, Transformer } from "../preprocessing/step.ts";
export {
  type CrossFitOptions,
  type RateLevelOptions,
  rateLevelEncoder,
  type TargetEncoderOptions,
  targetEncoder,
} from "../preprocessing/target-encoders.ts";
export type { TransformedTarget } from "../preprocessing/target-model.ts";
export { type TimePart, type TimePartsOptions, type TimeReading, timeParts } from "../preprocessing/time-parts.ts";
export {
  type TargetTransform,
  type TransformTargetOptions,
  transformTarget,
} from "../preprocessing/transform-target.ts";
