import { fitLogisticRegression, fitSgdClassifier } from "../../src/index.ts";
import { describeContract } from "../contract/suite.ts";

describeContract("fitSgdClassifier", {
  fit: fitSgdClassifier,
  target: "two classes",
  degenerateOutcomes: { constantColumns: "constant" },
  effectiveOptions: {
    loss: "hinge",
    lambda: 0.1,
    alpha: 1,
    epochs: 77,
    validation: 0.3,
    classWeights: "balanced",
    classes: [0, 1, 2],
    seed: 3,
  },
});

describeContract("fitSgdClassifier on three classes, with the Huber loss and an L1 penalty", {
  fit: fitSgdClassifier,
  target: "three classes",
  options: { loss: "modifiedHuber", lambda: 0.01, alpha: 0.5, epochs: 10 },
  // Calibration on 12 rows shrinks the probabilities toward 1/3, not toward the class frequencies.
  degenerateOutcomes: { constantColumns: "constant", oneColumn: "beats uniform" },
});

for (const target of ["two classes", "three classes"] as const) {
  describeContract(`fitLogisticRegression on ${target}`, {
    fit: fitLogisticRegression,
    target,
    convex: {},
    effectiveOptions: { level: 0.5, lambda: 0.1 },
    optionOutputs: { level: (model) => model.terms.map((term) => term.lower) },
  });
}

describeContract("fitLogisticRegression with lambda", {
  fit: fitLogisticRegression,
  target: "two classes",
  options: { lambda: 0.02 },
  convex: { tolerance: 1e-9 },
  effectiveOptions: { alpha: 1 },
});
