export {
  fitLogisticRegression,
  type LogisticRegressionOptions,
  type PenalizedLogisticOptions,
} from "../linear/glm/logistic-fit.ts";
export { type LogisticRegressionModel, loadLogisticRegression, type OddsRatio } from "../linear/glm/logistic-model.ts";
export { fitSgdClassifier, type SgdOptions } from "../linear/sgd/fit.ts";
export { loadSgdClassifier, type SgdClassifier, type SgdLoss } from "../linear/sgd/model.ts";
