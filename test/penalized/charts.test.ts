import { expect, it } from "vitest";
import { plotCoefficientPath, plotCrossValidation, plotErrorBy } from "../../src/entries/plot.ts";
import { elasticNetPath, fitGroupLasso, fitLasso, fitMcp } from "../../src/index.ts";
import { generateProblem } from "./problem.ts";

const { x, gamma: y, binomial: event } = generateProblem(60, 4, 1);
const lambda = [0.3125, 0.125];

it.each([{ penalty: "group" }, { penalty: "scad" }, { relax: 0 }, { family: "cox", event }] as const)(
  "plots the coefficients of a path (%#)",
  (options) => {
    const path = elasticNetPath(x, y, { ...options, lambda });
    const chart = JSON.stringify(plotCoefficientPath(path, { standardize: false }));
    expect(chart).toContain(path.featureNames[0]);
    expect(chart).toContain("0.3125");
  },
);

it("plots the cross-validation curves of each penalty", () => {
  const relaxedModel = fitLasso(x, y, { lambda, relax: [0.375, 1] });
  for (const model of [fitGroupLasso(x, y, { lambda }), fitMcp(x, y, { lambda }), relaxedModel])
    expect(JSON.stringify(plotCrossValidation(model))).toContain("0.3125");
  expect(JSON.stringify(plotErrorBy(relaxedModel, "relax"))).toContain("0.375");
});
