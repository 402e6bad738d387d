import { expect, it } from "vitest";
import { Matrix } from "../../src/linalg/matrix.ts";
import { createLoss } from "../../src/loss/families.ts";
import { getDefaultLink, listFamilies } from "../../src/loss/link.ts";
import { expectClose } from "../support/assertions.ts";

it.each(listFamilies())("gives the %s loss the link that loaded models use", (family) => {
  expect(createLoss(family).family).toBe(family);
  expect(createLoss(family).link).toBe(getDefaultLink(family));
});

const weights = [1, 3, 4, 0];

it.each([
  ["gaussian", [2, -2, 5, 99], 1, [2]],
  ["binomial", [0, 1, 1, 0], 1, [1 / 8, 7 / 8]],
  ["multinomial", [0, 1, 2, 0], 3, [1 / 8, 3 / 8, 4 / 8]],
  ["poisson", [0, 4, 1, 99], 1, [2]],
  ["gamma", [3, 3, 1, 99], 1, [2]],
] as const)("maps the %s baseline to the weighted mean of y", (family, values, outputCount, expectedMeans) => {
  const loss = createLoss(family);
  const baseline = loss.computeBaseline({ values: Float64Array.from(values), outputCount }, weights);
  expectClose(loss.link.computeMeans(Matrix.fromColumnMajor(baseline, 1, outputCount)).data, expectedMeans, 1e-14);
});

it.each([
  ["gaussian", (y: number, score: number) => y - score],
  ["poisson", (y: number, score: number) => y - Math.exp(score)],
  ["tweedie", (y: number, score: number) => (y - Math.exp(score)) / Math.exp(score / 2)],
  ["gamma", (y: number, score: number) => y / Math.exp(score) - 1],
] as const)("solves the %s score equation with an offset", (family, computeGradient) => {
  const values = Float64Array.of(3, 8, 1, 99);
  const offset = [0.5, -1, 2, 7];
  const [baseline] = createLoss(family).computeBaseline({ values, outputCount: 1 }, weights, offset);
  const gradient = values.reduce((sum, y, row) => sum + weights[row] * computeGradient(y, baseline + offset[row]), 0);
  expectClose([gradient], [0], 1e-13);
});
