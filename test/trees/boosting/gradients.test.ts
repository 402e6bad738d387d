import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { createLoss } from "../../../src/loss/families.ts";
import { openWorkspace } from "../../../src/runtime/workspace.ts";
import { createFamilyObjective } from "../../../src/trees/boosting/family-objective.ts";
import { createQuantileObjective } from "../../../src/trees/boosting/objectives.ts";
import { computeWeightedQuantile } from "../../../src/trees/boosting/quantiles.ts";
import { createGenerator } from "../../support/random.ts";
import { createRunBuffers } from "./kernel-harness.ts";

const ROW_COUNT = 17_003;
const computeSigmoid = (score: number): number => 1 / (1 + Math.exp(-score));

/** For each objective: a target from a uniform variate, and reference formulas for a row's loss and derivatives. */
const objectives = {
  binary: {
    createObjective: (dataset) => createFamilyObjective(dataset, createLoss("binomial")),
    createTarget: Math.round,
    computeReference: ([score], y) => ({
      loss: Math.log1p(Math.exp(y ? -score : score)),
      gradients: [y ? -computeSigmoid(-score) : computeSigmoid(score)],
      hessians: [computeSigmoid(score) * computeSigmoid(-score)],
    }),
  },
  multiclass: {
    createObjective: (dataset) => createFamilyObjective(dataset, createLoss("multinomial"), 4),
    createTarget: (uniformValue) => Math.floor(4 * uniformValue),
    // 1 − p for p near 1 has only the absolute precision of a float32.
    absoluteTolerance: 1e-6,
    computeReference(scores, y) {
      const probabilities = scores.map(
        (classScore) => 1 / scores.reduce((sum, score) => sum + Math.exp(score - classScore), 0),
      );
      return {
        loss: -Math.log(probabilities[y]),
        gradients: probabilities.map((probability, label) => probability - Number(label === y)),
        hessians: probabilities.map((probability) => (4 / 3) * probability * (1 - probability)),
      };
    },
  },
  squared: {
    createObjective: (dataset) => createFamilyObjective(dataset, createLoss("gaussian")),
    createTarget: (uniformValue) => 1000 * uniformValue,
    computeReference: ([score], y) => ({ loss: (score - y) ** 2, gradients: [score - y], hessians: [1] }),
  },
  quantile: {
    createObjective: (dataset) => createQuantileObjective(dataset, "quantile", 0.8),
    createTarget: (uniformValue) => uniformValue,
    computeReference: ([score], y) => ({
      loss: Math.max(0.8 * (y - score), 0.2 * (score - y)),
      gradients: [score > y ? 0.2 : -0.8],
      hessians: [1],
    }),
  },
  poisson: {
    createObjective: (dataset) => createFamilyObjective(dataset, createLoss("poisson")),
    createTarget: (uniformValue) => Math.floor(5 * uniformValue),
    computeReference: ([score], y) => ({
      loss: 2 * (Math.exp(score) - y + (y > 0 ? y * (Math.log(y) - score) : 0)),
      gradients: [Math.exp(score) - y],
      hessians: [Math.exp(score)],
    }),
  },
  gamma: {
    createObjective: (dataset) => createFamilyObjective(dataset, createLoss("gamma")),
    createTarget: (uniformValue) => 0.1 + 5 * uniformValue,
    computeReference: ([score], y) => ({
      loss: 2 * (y * Math.exp(-score) - 1 + score - Math.log(y)),
      gradients: [1 - y * Math.exp(-score)],
      hessians: [y * Math.exp(-score)],
    }),
  },
};

describe("the gradient kernels", () => {
  it.each(Object.entries(objectives))(
    "match the formulas of %s",
    (_, { createObjective, createTarget, computeReference, absoluteTolerance = 0 }) => {
      const { uniform, normal } = createGenerator(1);
      const targets = Float64Array.from({ length: ROW_COUNT }, () => createTarget(uniform()));
      const weights = targets.map(() => 0.5 + uniform());
      const validationRowIndices = [...targets.keys()].filter((row) => row % 5 === 0);
      using workspace = openWorkspace();
      const buffers = createRunBuffers(workspace, ROW_COUNT, { validationRowIndices, weights, outputCount: 4 });
      const objective = createObjective({ ...buffers.dataset, targets });
      const { evaluateLoss } = objective.createEvaluator(buffers);
      buffers.scores.set(buffers.scores.map(() => 5 * normal()));
      const losses = evaluateLoss();
      const expectedLosses = [0, 0];
      let maxError = 0;
      for (let row = 0; row < ROW_COUNT; row++) {
        const scoreIndices = Array.from(
          { length: objective.outputCount },
          (_, output) => output * buffers.rowState.paddedRowCount + row,
        );
        const scores = scoreIndices.map((scoreIndex) => buffers.scores[scoreIndex]);
        const { loss, gradients, hessians } = computeReference(scores, targets[row]);
        const weight = buffers.rowState.weights[row];
        expectedLosses[Number(weight < 0)] += Math.abs(weight) * loss;
        for (const [output, scoreIndex] of scoreIndices.entries()) {
          for (const [component, value] of [gradients[output] * objective.gradientScale, hessians[output]].entries()) {
            const expectedValue = Math.max(0, weight) * value;
            maxError = Math.max(
              maxError,
              Math.abs(buffers.gradients[2 * scoreIndex + component] - expectedValue) - 5e-6 * Math.abs(expectedValue),
            );
          }
        }
      }
      expect(maxError).toBeLessThanOrEqual(absoluteTolerance);
      for (const subsetIndex of [0, 1]) expect(losses[subsetIndex] / expectedLosses[subsetIndex]).toBeCloseTo(1, 6);
    },
  );
});

describe("computeWeightedQuantile", () => {
  it("equals the quantile of sorted, repeated values", async () => {
    const pairs = fc.array(fc.tuple(fc.integer({ min: -9, max: 9 }), fc.integer({ min: 1, max: 4 })), { minLength: 1 });
    const property = fc.property(pairs, fc.constantFrom(0.125, 0.5, 0.875), (weightedValues, quantile) => {
      const repeatedValues = weightedValues
        .flatMap(([value, weight]) => Array(weight).fill(value))
        .sort((a, b) => a - b);
      const [values, weights] = [0, 1].map((component) => Float64Array.from(weightedValues, (pair) => pair[component]));
      expect(computeWeightedQuantile(values, weights, quantile)).toBe(
        repeatedValues[Math.ceil(quantile * repeatedValues.length) - 1],
      );
    });
    await fc.assert(property);
  });
});
