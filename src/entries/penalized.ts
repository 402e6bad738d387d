export { type LarsOptions, type LarsPath, type LarsStep, larsPath } from "../linear/lars/path.ts";
export { fitAdaptiveLasso } from "../penalized/adaptive-lasso.ts";
export { fitMcp, fitScad } from "../penalized/concave.ts";
export { type DebiasedLassoOptions, fitDebiasedLasso } from "../penalized/debiased/fit.ts";
export { type DebiasedLassoModel, loadDebiasedLasso } from "../penalized/debiased/model.ts";
export { fitElasticNet, fitLasso, fitRidge } from "../penalized/elastic-net.ts";
export { fitGroupLasso } from "../penalized/group-lasso.ts";
export type { LambdaCurve, LambdaSearch } from "../penalized/lambda-curve.ts";
export {
  loadPenalizedModel,
  type PenalizedClassifier,
  type PenalizedModel,
  type PenalizedMultinomial,
  type PenalizedRegressor,
  type PenalizedSummary,
} from "../penalized/model.ts";
export type {
  AdaptiveLassoOptions,
  ConcaveOptions,
  ElasticNetOptions,
  Family,
  FeatureGroups,
  GroupLassoOptions,
  LassoOptions,
  PathOptions,
  PenalizedOptions,
  PenaltyName,
  PerFeature,
  Pilot,
  SearchMetric,
} from "../penalized/options.ts";
export { type ElasticNetPath, elasticNetPath } from "../penalized/path.ts";
export { type StabilityOptions, type StableFeatures, selectStableFeatures } from "../penalized/stability-selection.ts";
