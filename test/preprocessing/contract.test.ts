import {
  fitGbdtClassifier,
  fitLinearRegression,
  fitRidge,
  imputer,
  minMaxScaler,
  pipeline,
  standardScaler,
  targetEncoder,
  transformTarget,
} from "../../src/index.ts";
import { describeContract } from "../contract/suite.ts";

describeContract("a pipeline for regression", {
  fit: pipeline([targetEncoder(), standardScaler()], fitRidge),
  target: "numbers",
  convex: { lambda: 0.1, tolerance: 1e-10 },
  degenerateOutcomes: { oneRow: "TOO_FEW_ROWS" },
});

describeContract("a pipeline for classification", {
  fit: pipeline([imputer(), minMaxScaler(), targetEncoder()], fitGbdtClassifier),
  target: "three classes",
  options: { rounds: 5 },
  supportsMissingValues: true,
  isAffineInvariant: false,
  effectiveOptions: { validation: 0.3, maxLeaves: 2 },
  degenerateOutcomes: { oneRow: "TOO_FEW_ROWS" },
});

describeContract("a transformed target", {
  fit: transformTarget("boxCox", fitLinearRegression, { estimate: "mean" }),
  target: "numbers",
  convex: {},
  degenerateOutcomes: { twoRows: "interpolates", moreColumnsThanRows: "interpolates", constantColumns: "constant" },
});
