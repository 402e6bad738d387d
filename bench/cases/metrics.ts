import { averagePrecision, logLoss, rocAuc } from "shrinkfit";
import { createGenerator } from "../../test/support/random.ts";
import { type Case, defineCase } from "../support/case.ts";

/** Distinct probabilities, with labels drawn from them. */
function generateScoredRows(seed: number, scale: number) {
  const { uniform, normal } = createGenerator(seed);
  const scores = new Float64Array(Math.round(4_000_000 * scale)).map(() => 1 / (1 + Math.exp(1 - normal())));
  return { scores, truth: scores.map((score) => Number(uniform() < score)), weights: scores.map(() => uniform()) };
}

function createMetricCase(
  name: string,
  computeMetric: (data: ReturnType<typeof generateScoredRows>) => number,
  targetSpeedup?: number,
): Case {
  return defineCase({
    name,
    targetSpeedup,
    peers: [{ name: "scikit-learn", script: "metrics.py", entry: name }],
    generateData: generateScoredRows,
    prepare: (data) => () => computeMetric(data),
    computeLoss: (value) => value,
  });
}

export const cases = [
  createMetricCase("auc", ({ truth, scores }) => rocAuc(truth, scores), 4),
  createMetricCase("auc-weighted", ({ truth, scores, weights }) => rocAuc(truth, scores, { weights })),
  createMetricCase("average-precision", ({ truth, scores }) => averagePrecision(truth, scores)),
  createMetricCase("log-loss", ({ truth, scores }) => logLoss(truth, scores)),
];
