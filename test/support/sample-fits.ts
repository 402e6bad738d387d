// One fit per estimator family, shared by the source tests and the checks of the built package.
import type * as Library from "../../src/index.ts";

/** Records with two numeric features, one categorical feature and a target `y`. */
export function createSampleRows(rowCount: number) {
  return Array.from({ length: rowCount }, (_, row) => {
    const [a, b, placement] = [((row * 37) % 101) / 10, ((row * 53) % 97) / 10, ["feed", "story", "search"][row % 3]];
    return { a, b, placement, y: 11 + a - b + (row % 3) + ((row * 29) % 11) };
  });
}

/** Fits of the sample rows by name, with the given build of shrinkfit. Each takes the common options. */
export function createSampleFits(
  shrinkfit: typeof Library,
  rowCount: number,
): Record<string, (options?: Library.CommonOptions) => Library.Model> {
  const table = shrinkfit.Table.fromRecords(createSampleRows(rowCount));
  const [x, y] = [table.drop(["y"]), table.numbers("y")];
  const numericFeatures = x.drop(["placement"]);
  const binaryLabels = Array.from(y, (value) => value > 17);
  const multiclassLabels = Array.from(y, (value) => (value < 15 ? "low" : value < 20 ? "middle" : "high"));
  const boostingOptions = { rounds: 10, maxLeaves: 6, minLeafRows: 2 };
  const forestOptions = { trees: 10, maxDepth: 3 };
  return {
    "elastic net": (options) => shrinkfit.fitElasticNet(x, y, options),
    "adaptive lasso": (options) =>
      shrinkfit.fitAdaptiveLasso(x, y, { gamma: [1, 2], lambda: [1, 0.1], folds: 3, ...options }),
    "group lasso": (options) => shrinkfit.fitGroupLasso(x, y, { lambda: [1, 0.1], folds: 3, ...options }),
    MCP: (options) => shrinkfit.fitMcp(x, y, { lambda: [1, 0.1], folds: 3, ...options }),
    SCAD: (options) => shrinkfit.fitScad(x, y, { lambda: [1, 0.1], folds: 3, ...options }),
    "multinomial lasso": (options) =>
      shrinkfit.fitLasso(x, multiclassLabels, { family: "multinomial", lambda: [0.1, 0.01], folds: 3, ...options }),
    "least squares": (options) => shrinkfit.fitLinearRegression(x, y, options),
    "Gamma GLM": (options) => shrinkfit.fitGlm(x, y, { family: "gamma", robust: true, ...options }),
    Cox: (options) => shrinkfit.fitCox(x, y, { event: Array.from(y, (_, row) => row % 4 > 0), ...options }),
    "debiased lasso": (options) => shrinkfit.fitDebiasedLasso(x, y, options),
    "best subsets": (options) => shrinkfit.bestSubsets(numericFeatures, y, options),
    "principal components": (options) => shrinkfit.fitPcr(numericFeatures, y, options),
    "logistic regression": (options) => shrinkfit.fitLogisticRegression(x, binaryLabels, options),
    SGD: (options) => shrinkfit.fitSgdClassifier(x, multiclassLabels, { epochs: 3, ...options }),
    "boosted regressor": (options) => shrinkfit.fitGbdtRegressor(x, y, { ...boostingOptions, ...options }),
    "boosted classifier": (options) =>
      shrinkfit.fitGbdtClassifier(x, multiclassLabels, { ...boostingOptions, ...options }),
    "forest regressor": (options) => shrinkfit.fitRandomForestRegressor(x, y, { ...forestOptions, ...options }),
    "forest classifier": (options) =>
      shrinkfit.fitRandomForestClassifier(x, multiclassLabels, { ...forestOptions, ...options }),
    conformal: (options) => shrinkfit.createConformalEstimator(shrinkfit.fitLinearRegression)(x, y, options),
    calibrated: (options) =>
      shrinkfit.createCalibratedEstimator(shrinkfit.fitLogisticRegression, { method: "isotonic" })(
        x,
        binaryLabels,
        options,
      ),
    pipeline: (options) =>
      shrinkfit.pipeline([shrinkfit.oneHotEncoder(), shrinkfit.pca({ components: 3 })], (scores, target) =>
        shrinkfit.fitRidge(scores, target, options),
      )(x, y),
    "transformed target": (options) =>
      shrinkfit.transformTarget("log", (features, logTarget) => shrinkfit.fitLasso(features, logTarget, options))(x, y),
  };
}
