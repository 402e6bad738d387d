export type { ReferenceLevels } from "../formula/variables.ts";
export { findIdentities, type Identity } from "../inspection/identities/find-identities.ts";
export { type BoxCox, type BoxCoxOptions, boxCox } from "../linear/box-cox.ts";
export {
  type ChosenTransforms,
  chooseTransforms,
  type TransformChoice,
  type TransformName,
} from "../linear/choose-transforms.ts";
export type { BaselineHazard } from "../linear/cox/baseline.ts";
export { type CoxOptions, fitCox } from "../linear/cox/fit.ts";
export { type CoxModel, type HazardRatio, loadCox, type SurvivalPredictOptions } from "../linear/cox/model.ts";
export { fitGlm, type GlmOptions } from "../linear/glm/fit.ts";
export { type GlmFamily, type GlmIntervalOptions, type GlmModel, loadGlm } from "../linear/glm/model.ts";
export type { Anova, AnovaRow } from "../linear/inference/anova.ts";
export type { RobustKind } from "../linear/inference/centered-fit.ts";
export {
  type CollinearityOptions,
  conditionNumber,
  type Elimination,
  type EliminationOptions,
  type EliminationRound,
  eliminateByVif,
  vif,
} from "../linear/inference/collinearity.ts";
export { type Influence, type InfluenceOptions, influence } from "../linear/inference/influence.ts";
export { computeMarginalEffects, type MarginalEffectOptions } from "../linear/inference/marginal-effects.ts";
export { compareNestedModels, type ModelComparison } from "../linear/inference/nested-models.ts";
export {
  type ModelWithTerms,
  type RegressionTableOptions,
  regressionTable,
} from "../linear/inference/regression-table.ts";
export type { RobustOptions } from "../linear/inference/sandwich.ts";
export type { Term } from "../linear/inference/terms.ts";
export { type ModelWithCovariance, type TermTest, testTerms } from "../linear/inference/wald-tests.ts";
export type { ErrorCurve } from "../linear/linear-model.ts";
export * from "../linear/moments/index.ts";
export { fitLinearRegression, type LinearRegressionOptions } from "../linear/ols/fit.ts";
export {
  type IntervalOptions,
  type Intervals,
  type LinearRegressionModel,
  loadLinearRegression,
} from "../linear/ols/model.ts";
export { fitPcr, type PcrOptions } from "../linear/pcr/fit.ts";
export { loadPcr, type PcrModel, type VarianceExplained } from "../linear/pcr/model.ts";
export { type BestSubsetsOptions, bestSubsets } from "../linear/subsets/fit.ts";
export {
  type BestSizes,
  type BestSubsetsModel,
  loadBestSubsets,
  type Subset,
  type SubsetCriterion,
  type SubsetMethod,
} from "../linear/subsets/model.ts";
export type { GlmLinkName } from "../loss/glm-links.ts";
export type { TieMethod } from "../loss/risk-sets.ts";
export {
  chiSquaredDistribution,
  type Distribution,
  fDistribution,
  normalDistribution,
  tDistribution,
} from "../stats/distributions.ts";
export type { FixedEffects } from "../table/schema.ts";
