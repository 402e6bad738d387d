import {
  fitDecisionTreeClassifier,
  fitDecisionTreeRegressor,
  fitRandomForestClassifier,
  fitRandomForestRegressor,
} from "../../../src/index.ts";
import { describeContract } from "../../contract/suite.ts";

const treeOptions = { maxDepth: 2, minLeafRows: 20, maxFeatures: 1, smoothing: 0.3, maxBins: 4, categorical: [0] };
const forestContract = {
  supportsMissingValues: true,
  options: { trees: 12 },
  // The mean over bootstrap samples differs from the mean of y.
  degenerateOutcomes: { constantColumns: "constant" } as const,
  effectiveOptions: { ...treeOptions, trees: 3, rowFraction: 0.5, seed: 1 },
};
describeContract("fitRandomForestRegressor", { ...forestContract, fit: fitRandomForestRegressor, target: "numbers" });
describeContract("fitRandomForestClassifier", {
  ...forestContract,
  fit: fitRandomForestClassifier,
  target: "two classes",
});
describeContract("fitRandomForestClassifier, three classes", {
  ...forestContract,
  fit: fitRandomForestClassifier,
  target: "three classes",
  effectiveOptions: { criterion: "entropy" },
});
describeContract("fitDecisionTreeRegressor", {
  fit: fitDecisionTreeRegressor,
  target: "numbers",
  supportsMissingValues: true,
  degenerateOutcomes: { twoRows: "interpolates", moreColumnsThanRows: "interpolates" },
  effectiveOptions: treeOptions,
});
describeContract("fitDecisionTreeClassifier", {
  fit: fitDecisionTreeClassifier,
  target: "two classes",
  supportsMissingValues: true,
  options: { criterion: "entropy" },
  degenerateOutcomes: { twoRows: "interpolates", moreColumnsThanRows: "interpolates" },
});
