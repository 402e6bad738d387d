import {
  fitAdaptiveLasso,
  fitElasticNet,
  fitGroupLasso,
  fitLasso,
  fitMcp,
  fitRidge,
  fitScad,
} from "../../src/index.ts";
import { describeContract } from "../contract/suite.ts";

const convex = { lambda: 0.03, tolerance: 1e-10 };
// Cross-validation selects the intercept-only model where the features do not predict the held-out rows.
const lassoOutcomes = { oneRow: "TOO_FEW_ROWS", twoRows: "mean" } as const;
const interceptOnlyOutcomes = { twoRows: "mean", moreColumnsThanRows: "mean" } as const;
const effectiveOptions = {
  lambda: 0.1,
  folds: 4,
  select: "1se",
  seed: 5,
  penaltyFactor: [0, 1, 1, 1],
  lowerBounds: 0,
  upperBounds: 0,
  standardize: false,
  intercept: false,
  groups: Array.from({ length: 300 }, (_, row) => row % 20),
};

describeContract("fitElasticNet", {
  fit: fitElasticNet,
  target: "numbers",
  convex,
  effectiveOptions: { ...effectiveOptions, alpha: 0.2 },
  degenerateOutcomes: { ...interceptOnlyOutcomes, oneRow: "TOO_FEW_ROWS" },
});
describeContract("fitLasso", { fit: fitLasso, target: "numbers", convex, degenerateOutcomes: lassoOutcomes });
describeContract("fitRidge", {
  fit: fitRidge,
  target: "numbers",
  convex,
  degenerateOutcomes: { oneRow: "TOO_FEW_ROWS" },
});
describeContract("fitAdaptiveLasso", {
  fit: fitAdaptiveLasso,
  target: "numbers",
  convex,
  effectiveOptions: { gamma: 2, pilot: "ridge" },
  degenerateOutcomes: lassoOutcomes,
});
describeContract("fitGroupLasso", {
  fit: fitGroupLasso,
  target: "numbers",
  convex,
  effectiveOptions: { alpha: 0.5, featureGroups: [0, 0, 1, 1] },
  degenerateOutcomes: lassoOutcomes,
});
for (const fit of [fitMcp, fitScad]) {
  describeContract(fit.name, {
    fit,
    target: "numbers",
    effectiveOptions: { alpha: 0.5, gamma: 30 },
    degenerateOutcomes: lassoOutcomes,
  });
}
describeContract("the relaxed lasso", {
  fit: fitLasso,
  target: "numbers",
  options: { relax: 0.5 },
  convex,
  degenerateOutcomes: lassoOutcomes,
});
describeContract("the binomial family", {
  fit: fitElasticNet,
  target: "two classes",
  options: { family: "binomial" },
  degenerateOutcomes: interceptOnlyOutcomes,
  convex,
  effectiveOptions: { metric: "rocAuc" },
});
describeContract("the multinomial family", {
  fit: fitElasticNet,
  target: "three classes",
  options: { family: "multinomial" },
  degenerateOutcomes: interceptOnlyOutcomes,
  convex,
  effectiveOptions: { metric: "errorRate" },
});
describeContract("the Poisson family", {
  fit: fitElasticNet,
  target: "counts",
  options: { family: "poisson" },
  // The single row has y = 0, whose log mean is undefined.
  degenerateOutcomes: { ...interceptOnlyOutcomes, oneRow: "INVALID_INPUT" },
  convex,
});
describeContract("the Tweedie family", {
  fit: fitElasticNet,
  target: "counts",
  options: { family: "tweedie" },
  degenerateOutcomes: { ...interceptOnlyOutcomes, oneRow: "INVALID_INPUT" },
  convex,
  effectiveOptions: { power: 1.2 },
});
describeContract("the Huber family", {
  fit: fitElasticNet,
  target: "numbers",
  options: { family: "huber" },
  degenerateOutcomes: { ...interceptOnlyOutcomes, oneRow: "TOO_FEW_ROWS" },
  convex,
  effectiveOptions: { delta: 0.1 },
});
describeContract("the binomial adaptive lasso", {
  fit: fitAdaptiveLasso,
  target: "two classes",
  options: { family: "binomial" },
  degenerateOutcomes: interceptOnlyOutcomes,
  convex,
});
