import {
  createCalibratedEstimator,
  createConformalEstimator,
  fitGbdtClassifier,
  fitGbdtRegressor,
} from "../../src/index.ts";
import { describeContract } from "../contract/suite.ts";

const common = {
  options: { rounds: 5 },
  supportsMissingValues: true,
  isAffineInvariant: false,
  degenerateOutcomes: { oneRow: "TOO_FEW_ROWS" },
} as const;

describeContract("a conformal regressor", {
  ...common,
  fit: createConformalEstimator(fitGbdtRegressor),
  target: "numbers",
});

describeContract("a calibrated classifier", {
  ...common,
  fit: createCalibratedEstimator(fitGbdtClassifier),
  target: "three classes",
  // These 12 rows have no held-out signal, so most maps are constant.
  degenerateOutcomes: {
    oneRow: "TOO_FEW_ROWS",
    twoRows: "INVALID_INPUT",
    oneColumn: "beats uniform",
    moreColumnsThanRows: "beats uniform",
    constantColumns: "constant",
  },
});
