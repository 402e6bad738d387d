import { expect, it } from "vitest";
import { elasticNetPath, fitElasticNet } from "../../src/index.ts";
import { expectClose } from "../support/assertions.ts";
import { createGenerator } from "../support/random.ts";
import { generateProblem } from "./problem.ts";
import { getTerms } from "./reference-objective.ts";

const data = generateProblem(3001, 2, 1);
const { uniform } = createGenerator(2);
const [regions, devices] = [9, 4].map((levelCount) =>
  data.gaussian.map((value) => Math.floor(levelCount * uniform() ** (value > 5 ? 2 : 1))),
);
const table = {
  region: regions.map((code) => `r${code}`),
  time: data.x.map((row) => 1e6 + row[0]),
  device: devices.map((code) => `d${code}`),
  spend: data.x.map((row) => row[1]),
};
const toIndicators = (code: number, levelCount: number) =>
  Array.from({ length: levelCount }, (_, level) => +(level === code));
const matrix = regions.map((region, row) => [
  ...toIndicators(region, 9),
  table.time[row],
  ...toIndicators(devices[row], 4),
  table.spend[row],
]);
const featureGroups = [...Array(9).fill(0), 1, 2, 2, 2, 2, 1];

it.each([
  { family: "binomial", weights: data.weights },
  { family: "poisson", offset: data.offset, standardize: false },
  { family: "gamma", intercept: false },
  { family: "gaussian", metric: "meanAbsoluteError" },
] as const)("fits a tall table as it does the indicator matrix ($family)", (fitOptions) => {
  const options = { ...fitOptions, lambda: [0.03, 0.003], folds: 3, tolerance: 1e-9 };
  const y = data[options.family];
  const [model, expected] = [table, matrix].map((x) => fitElasticNet(x, y, { ...options, threads: 1 }));
  expectClose(getTerms(model), getTerms(expected), 1e-6);
  expectClose(model.cv.mean, expected.cv.mean, 1e-8);
  expect(fitElasticNet(table, y, { ...options, threads: 3 }).toJSON()).toEqual(model.toJSON());
});

it("fits a group lasso on a tall table as on the indicator matrix", () => {
  const options = { family: "binomial", penalty: "group", featureGroups, lambda: 0.003, tolerance: 1e-9 } as const;
  const [probabilities, expected] = [table, matrix].map((x) =>
    elasticNetPath(x, data.binomial, options).model(0).predictProbability(x),
  );
  expectClose(probabilities, expected, 1e-7);
});
