import { fitGbdtClassifier, fitGbdtRegressor } from "../../../src/index.ts";
import { describeContract } from "../../contract/suite.ts";

const effectiveOptions = {
  rounds: 3,
  learningRate: 0.3,
  maxLeaves: 3,
  maxDepth: 2,
  minLeafRows: 5,
  maxBins: 4,
  l1: 1,
  l2: 5,
  rowFraction: 0.5,
  columnFraction: 0.5,
  goss: {},
  categorical: [0],
  validation: 0.2,
};
const commonContract = { options: { rounds: 12 }, supportsMissingValues: true, tolerance: 0 };

describeContract("fitGbdtClassifier", {
  ...commonContract,
  fit: fitGbdtClassifier,
  target: "two classes",
  effectiveOptions: { ...effectiveOptions, monotone: { x0: -1 } },
});
describeContract("fitGbdtClassifier of three classes", {
  ...commonContract,
  fit: fitGbdtClassifier,
  target: "three classes",
  effectiveOptions,
});
describeContract("fitGbdtRegressor with automatic round selection", {
  ...commonContract,
  fit: fitGbdtRegressor,
  target: "numbers",
  options: {},
  effectiveOptions: { seed: 1, patience: 1, objective: "absolute" },
});
describeContract("fitGbdtRegressor of counts", {
  ...commonContract,
  fit: fitGbdtRegressor,
  target: "counts",
  options: { rounds: 12, objective: "poisson" },
});
describeContract("fitGbdtRegressor of a quantile", {
  ...commonContract,
  fit: fitGbdtRegressor,
  target: "numbers",
  options: { rounds: 12, objective: "quantile" },
  effectiveOptions: { quantile: 0.9 },
});
