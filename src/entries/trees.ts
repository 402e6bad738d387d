export { type BoostingHistory, GbdtClassifier, GbdtRegressor, loadGbdt } from "../trees/boosted-model.ts";
export * from "../trees/boosting/index.ts";
export type { ImportanceKind } from "../trees/ensemble.ts";
export {
  fitDecisionTreeClassifier,
  fitDecisionTreeRegressor,
  fitRandomForestClassifier,
  fitRandomForestRegressor,
} from "../trees/forest/fit.ts";
export { ForestClassifier, ForestRegressor, loadForest, type OutOfBag } from "../trees/forest/model.ts";
export type { Criterion, DecisionTreeOptions, RandomForestOptions } from "../trees/forest/options.ts";
