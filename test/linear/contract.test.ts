import { bestSubsets, fitLinearRegression, fitPcr } from "../../src/index.ts";
import { describeContract } from "../contract/suite.ts";

const getCvErrors = (model) => model.cv.mean;
const interpolatingOutcomes = { twoRows: "interpolates", moreColumnsThanRows: "interpolates" } as const;
// The wide cases have 30 columns, above the limit of the exhaustive search.
const subsetOutcomes = {
  oneRow: "TOO_FEW_ROWS",
  twoRows: "TOO_FEW_ROWS",
  moreColumnsThanRows: "TOO_LARGE",
  constantColumns: "INVALID_INPUT",
  constantTarget: "TOO_LARGE",
} as const;

describeContract("fitLinearRegression", {
  fit: fitLinearRegression,
  target: "numbers",
  convex: {},
  effectiveOptions: { intercept: false, level: 0.9, robust: true },
  optionOutputs: {
    level: (model) => model.terms.map((term) => term.lower),
    robust: (model) => model.terms.map((term) => term.standardError),
  },
  degenerateOutcomes: interpolatingOutcomes,
});
describeContract("fitLinearRegression with robust errors", {
  fit: fitLinearRegression,
  target: "numbers",
  options: { robust: true },
  degenerateOutcomes: interpolatingOutcomes,
});
describeContract("fitPcr", {
  fit: fitPcr,
  target: "numbers",
  convex: { components: 2 },
  effectiveOptions: { components: 1, maxComponents: 2, folds: 3, seed: 1 },
  optionOutputs: { folds: getCvErrors, seed: getCvErrors },
  degenerateOutcomes: { oneRow: "TOO_FEW_ROWS", twoRows: "mean", moreColumnsThanRows: "mean" },
});
describeContract("bestSubsets", {
  fit: bestSubsets,
  target: "numbers",
  convex: { maxSize: 1 },
  effectiveOptions: { maxSize: 1 },
  degenerateOutcomes: subsetOutcomes,
});
describeContract("bestSubsets by cross-validation", {
  fit: bestSubsets,
  target: "numbers",
  options: { criterion: "crossValidation" },
  effectiveOptions: { seed: 1, folds: 3 },
  optionOutputs: { folds: getCvErrors, seed: getCvErrors },
  degenerateOutcomes: subsetOutcomes,
});
