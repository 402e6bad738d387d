import { describe, expect, it } from "vitest";
import { createRandom } from "../../../src/core/random.ts";
import { openWorkspace } from "../../../src/runtime/workspace.ts";
import { RowSampler } from "../../../src/trees/boosting/sampling.ts";
import { createGenerator } from "../../support/random.ts";
import { createRunBuffers } from "./kernel-harness.ts";

/** Samples rows with `inputGradients` and unit hessians. Returns each sampled row's weight, and 0 for the others. */
function runSampler(
  inputGradients: Float32Array,
  drawSample,
  { validationRowIndices = [], seed = 1, threads = 1 } = {},
) {
  using workspace = openWorkspace({ threads });
  const { rowState, gradients } = createRunBuffers(workspace, inputGradients.length, { validationRowIndices });
  for (const [row, gradient] of inputGradients.entries())
    if (rowState.weights[row] > 0) gradients.set([gradient, 1], 2 * row);
  const sample = drawSample(new RowSampler(rowState, createRandom(seed)));
  const weights = Array.from(
    inputGradients,
    (_, row) => ((rowState.sampleBits[row >> 5] >>> row) & 1) * gradients[2 * row + 1],
  );
  return { sample, weights, gradients: inputGradients.map((_, row) => gradients[2 * row]) };
}

const sampleWithGoss = (sampler) => sampler.sampleByGradient({ topRate: 0.2, otherRate: 0.1 });
const countOccurrences = (weights: number[], value: number): number =>
  weights.filter((weight) => weight === value).length;
const generateNormals = (length: number): Float32Array => Float32Array.from({ length }, createGenerator(length).normal);

describe("GOSS", () => {
  it.each([1000, 50_000])(
    "keeps the top 20% of %i rows by gradient magnitude, and samples another 10% with weight 8",
    (rowCount) => {
      const inputGradients = generateNormals(rowCount);
      const { sample, weights, gradients } = runSampler(inputGradients, sampleWithGoss);
      const rowsByMagnitude = [...inputGradients.keys()].sort(
        (first, second) => Math.abs(inputGradients[second]) - Math.abs(inputGradients[first]),
      );
      expect(rowsByMagnitude.slice(0, rowCount / 5).every((row) => weights[row] === 1)).toBe(true);
      expect([countOccurrences(weights, 1), countOccurrences(weights, 8), sample.rowCount]).toEqual([
        rowCount / 5,
        rowCount / 10,
        0.3 * rowCount,
      ]);
      expect(weights.every((weight, row) => weight === 0 || gradients[row] === weight * inputGradients[row])).toBe(
        true,
      );
    },
  );

  it("keeps those counts with tied or zero gradients, and samples no validation row", () => {
    const validationRowIndices = [...Array(10_000).keys()].map((index) => 5 * index);
    for (const inputGradients of [generateNormals(50_000).map(Math.round), new Float32Array(50_000)]) {
      const { weights } = runSampler(inputGradients, sampleWithGoss, { validationRowIndices });
      expect([countOccurrences(weights, 1), countOccurrences(weights, 8)]).toEqual([8000, 4000]);
      expect(inputGradients.every((gradient, row) => Math.abs(gradient) < 2 || weights[row] === +(row % 5 > 0))).toBe(
        true,
      );
      expect(runSampler(inputGradients, sampleWithGoss, { validationRowIndices, threads: 3 }).weights.join()).toBe(
        weights.join(),
      );
    }
  });

  it("gives every row a mean weight of 1", () => {
    const inputGradients = generateNormals(100);
    const means = new Float64Array(100);
    for (let seed = 0; seed < 2000; seed++) {
      for (const [row, weight] of runSampler(inputGradients, sampleWithGoss, { seed }).weights.entries())
        means[row] += weight / 2000;
    }
    // Four standard errors of a weight that is 8 with probability 1/8.
    for (const mean of means) expect(Math.abs(mean - 1)).toBeLessThan(4 * Math.sqrt(7 / 2000));
  });
});

describe("uniform row sampling", () => {
  it.each([0.1, 0.9])("samples exactly %f of the training rows, uniformly", (fraction) => {
    const validationRowIndices = [...Array(10_000).keys()];
    const { weights } = runSampler(generateNormals(50_000), (sampler) => sampler.sampleUniformly(fraction), {
      validationRowIndices,
    });
    expect(countOccurrences(weights, 1)).toBe(fraction * 40_000);
    for (let start = 10_000; start < 50_000; start += 5000)
      expect(Math.abs(countOccurrences(weights.slice(start, start + 5000), 1) / 5000 - fraction)).toBeLessThan(0.02);
  });

  it("computes the absolute gradient sum and the hessian sum", () => {
    const inputGradients = generateNormals(40_000);
    const { sample } = runSampler(inputGradients, (sampler) => sampler.keepAllRows());
    expect(sample.gradientSum / inputGradients.reduce((sum, value) => sum + Math.abs(value), 0)).toBeCloseTo(1, 4);
    expect(sample.hessianSum).toBe(40_000);
  });
});
