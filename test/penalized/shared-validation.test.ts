import { describe, expect, it } from "vitest";
import { accumulateMoments, crossValidate, fitLasso, kFold, loadPenalizedModel } from "../../src/index.ts";
import { expectClose, expectShrinkfitError } from "../support/assertions.ts";
import { generateProblem } from "./problem.ts";

const problem = generateProblem(120, 6, 4);
const { x, weights } = problem;
const lambdas = [0.1, 0.02];
const foldIds = x.map((_, row) => row % 4);
const rowIndices = [...x.keys()];
const FOLDS = {
  "fold ids": foldIds,
  "time-ordered splits": kFold(x, { time: true, folds: 3 }),
  "splits with repeated and unused rows": [0, 1].map((half) => ({
    train: [...rowIndices.slice(60 * half, 60 * half + 50), 60 * half, 60 * half],
    test: rowIndices.slice(70 - 60 * half, 110 - 60 * half),
  })),
};
const METRICS = {
  gaussian: ["meanAbsoluteError", "rSquared", "meanSquaredError"],
  poisson: ["rootMeanSquaredError"],
  binomial: ["rocAuc", "errorRate", "brierScore"],
  multinomial: ["logLoss", "f1", "rocAuc"],
};

describe.each(Object.entries(FOLDS))("a lambda search on %s", (_, folds) => {
  it.each(Object.entries(METRICS))("equals one crossValidate per lambda: %s", (family, metric) => {
    const y = family === "binomial" ? problem.binomial.map((label) => ["no", "yes"][label]) : problem[family];
    const offset = family === "multinomial" ? undefined : problem.offset;
    const options = { folds, metric, weights, offset };
    const { cv } = fitLasso(x, y, { ...options, family, lambda: lambdas, tolerance: 1e-10 });
    for (const [index, lambda] of lambdas.entries()) {
      const fitAtLambda = (rows, target, given) =>
        fitLasso(rows, target, { ...given, family, lambda, tolerance: 1e-10 });
      const { scores } = crossValidate(fitAtLambda, x, y, options);
      const curves = [cv, ...(cv.otherMetrics ?? [])];
      expect(curves.map((curve) => curve.metric)).toEqual(metric);
      for (const curve of curves) {
        const expected = scores[curve.metric];
        expectClose([curve.mean[index], curve.standardError[index]], [expected.mean, expected.standardError], 1e-6);
      }
    }
  });

  it("gives the mean squared error by default", () => {
    const options = { folds, weights, lambda: lambdas, tolerance: 1e-10 };
    const { cv } = fitLasso(x, problem.gaussian, { ...options, metric: ["meanSquaredError", "rSquared"] });
    expectClose(fitLasso(x, problem.gaussian, options).cv.mean, cv.mean, 1e-6);
  });
});

describe("the metric of a lambda search", () => {
  it("can be a custom scorer, whose name and curves are saved", () => {
    const scorer = {
      name: "maxPrediction",
      takes: "numbers",
      higherIsBetter: true,
      compute: (_, means) => Math.max(...means),
    };
    const model = fitLasso(x, problem.gaussian, { metric: [scorer, "rSquared"], lambda: [100, 0.01] });
    expect([model.cv.metric, model.lambda]).toEqual([scorer.name, 0.01]);
    expect(loadPenalizedModel(JSON.stringify(model)).cv).toEqual(model.cv);
  });

  it("must suit the family and the input", () => {
    const moments = accumulateMoments(x, problem.gaussian, { folds: 3 });
    expectShrinkfitError(() => fitLasso(moments, { metric: "rSquared" }), "INVALID_OPTION");
    expectShrinkfitError(() => fitLasso(x, problem.gaussian, { metric: "logLoss" }), "INVALID_OPTION");
    expectShrinkfitError(
      () => fitLasso(x, problem.binomial, { family: "binomial", metric: "rSquared" }),
      "INVALID_OPTION",
    );
  });
});
