import { Matrix as MlMatrix, solve } from "ml-matrix";
import { describe, expect, it } from "vitest";
import { loadAdCosts } from "../../examples/support/ad-costs.ts";
import {
  accumulateMoments,
  elasticNetPath,
  fitAdaptiveLasso,
  fitElasticNet,
  fitLasso,
  fitRidge,
  loadPenalizedModel,
  mergeMoments,
  readCsv,
  rSquared,
} from "../../src/index.ts";
import { expectClose, expectShrinkfitError } from "../support/assertions.ts";
import { createGenerator } from "../support/random.ts";
import { getRealDataPath, hasRealData } from "../support/real-data.ts";
import { generateProblem } from "./problem.ts";
import { getTerms } from "./reference-objective.ts";

const { x, gaussian: y, binomial, poisson, offset } = generateProblem(100, 5, 1);
const computeMean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;
const computeVariance = (values) => computeMean(values.map((value) => value ** 2)) - computeMean(values) ** 2;
const standardDeviations = x[0].map((_, column) => Math.sqrt(computeVariance(x.map((row) => row[column]))));

/** Solves the normal equations, with `ridge[j]` added to each column's mean square. */
function solveNormalEquations(ridgePenalties: number[]): number[] {
  const design = new MlMatrix(x.map((row) => [1, ...row]));
  const gram = design
    .transpose()
    .mmul(design)
    .add(MlMatrix.diag([0, ...ridgePenalties]).mul(x.length));
  return solve(gram, design.transpose().mmul(MlMatrix.columnVector(y))).to1DArray();
}

describe("a fixed lambda", () => {
  it.each([0, 1e-6, 2])("is solved exactly by ridge at %f", (lambda) => {
    const model = fitRidge(x, y, { lambda });
    expectClose(
      getTerms(model),
      solveNormalEquations(
        standardDeviations.map(
          (standardDeviation) => (lambda * standardDeviation ** 2) / Math.sqrt(computeVariance(y)),
        ),
      ),
      1e-7,
    );
    expect([model.lambda, model.cv]).toEqual([lambda, undefined]);
  });

  it("scales the coefficients when y and lambda are scaled", () => {
    const rescaledModel = fitElasticNet(
      x,
      y.map((value) => 1e9 * value),
      { lambda: 1e9 * 0.3 },
    );
    expectClose(
      getTerms(rescaledModel).map((term) => term / 1e9),
      getTerms(fitElasticNet(x, y, { lambda: 0.3 })),
      1e-7,
    );
  });

  it("matches the adaptive lasso to a lasso with least-squares penalty factors", () => {
    const penaltyFactor = solveNormalEquations(standardDeviations.map(() => 0))
      .slice(1)
      .map((term, column) => Math.abs(term * standardDeviations[column]) ** -2);
    expectClose(
      getTerms(fitAdaptiveLasso(x, y, { lambda: 0.5, gamma: 2 })),
      getTerms(fitLasso(x, y, { lambda: 0.5, penaltyFactor })),
      1e-6,
    );
  });
});

describe("cross-validation", () => {
  it("extends the grid while the validation error decreases", () => {
    const noiselessY = x.map((row) => row[0] + 1e-5 * row[1]);
    for (const model of [fitLasso(x, noiselessY), fitRidge(x, noiselessY)]) {
      expect(model.cv.lambdas.length).toBeGreaterThan(100);
      expect(model.coefficients[1] / 1e-5).toBeCloseTo(1, 1);
    }
  });

  it("matches the validation error of separate fits on each fold's training rows", () => {
    const folds = y.map((_, row) => ["a", "b", "c", "d"][row % 4]);
    const lambda = [1, 0.1];
    const selectFoldRows = (values, fold, isValidation) =>
      values.filter((_, row) => (folds[row] === fold) === isValidation);
    const computeFoldError = (value, fold) => {
      const predicted = fitElasticNet(selectFoldRows(x, fold, false), selectFoldRows(y, fold, false), {
        lambda: value,
      }).predict(selectFoldRows(x, fold, true));
      return computeMean(selectFoldRows(y, fold, true).map((truth, row) => (truth - predicted[row]) ** 2));
    };
    expectClose(
      fitElasticNet(x, y, { lambda, folds }).cv.mean,
      lambda.map((value) => computeMean(folds.slice(0, 4).map((fold) => computeFoldError(value, fold)))),
      1e-7,
    );
  });

  it("searches alphas on the same folds, and selects the best", () => {
    const alpha = [0, 0.3, 1];
    const model = fitElasticNet(x, y, { alpha });
    const separateModels = alpha.map((value) => fitElasticNet(x, y, { alpha: value }));
    expect(model.cv.byAlpha.map((curve) => curve.mean)).toEqual(
      separateModels.map((separateModel) => separateModel.cv.mean),
    );
    const errors = separateModels.map((separateModel) => Math.min(...separateModel.cv.mean));
    expect(model.coefficients).toEqual(separateModels[errors.indexOf(Math.min(...errors))].coefficients);
  });

  it("refits the adaptive lasso's pilot in each fold, so noise scores at chance", () => {
    const ratios = [1, 2, 3, 4].map((seed) => {
      const { normal } = createGenerator(seed);
      const noise = Array.from({ length: 60 }, normal);
      const { cv } = fitAdaptiveLasso(
        noise.map(() => Array.from({ length: 200 }, normal)),
        noise,
        { gamma: [1, 2] },
      );
      return Math.min(...cv.mean) / computeVariance(noise);
    });
    expect(computeMean(ratios)).toBeGreaterThan(0.9);
  });

  it("completes when a fold's y is constant", () => {
    for (const columnCount of [1, 30]) {
      const model = fitElasticNet(generateProblem(10, columnCount, 3).x, [0, 0, 0, 0, 0, 0, 0, 0, 0, 5], { folds: 5 });
      expect(model.converged && model.cv.mean.every(Number.isFinite)).toBe(true);
    }
  });

  it("maximizes AUC, and minimizes the error rate", () => {
    const { cv } = fitLasso(x, binomial, { family: "binomial", metric: "rocAuc", folds: 4, lambda: [100, 0.01] });
    expect([cv.mean[0], cv.lambdaMin]).toEqual([0.5, 0.01]);
    const errors = fitLasso(x, binomial, { family: "binomial", metric: "errorRate", lambda: [100, 0.01] }).cv.mean;
    expect(errors[0]).toBeCloseTo(Math.min(computeMean(binomial), 1 - computeMean(binomial)), 10);
    expect(errors[1]).toBeLessThan(errors[0]);
  });

  it("stops when onProgress returns false, and keeps the solved lambdas", () => {
    const onProgress = ({ completed }) => completed < 20;
    const model = fitElasticNet(x, y, { onProgress });
    expect(model.cv.mean).toEqual(fitElasticNet(x, y).cv.mean.slice(0, 20));
    expect(model.warnings.join()).toMatch(/onProgress returned false/);
    expect(elasticNetPath(x, y, { onProgress }).lambdas).toHaveLength(20);
  });

  it("gives the same model from merged moments", () => {
    const folds = y.map((_, row) => row % 5);
    const accumulateShard = (start, end) =>
      accumulateMoments(x.slice(start, end), y.slice(start, end), { folds: folds.slice(start, end) });
    const moments = mergeMoments([accumulateShard(0, 37), accumulateShard(37, 100)]);
    for (const fit of [fitElasticNet, fitAdaptiveLasso])
      expectClose(getTerms(fit(moments)), getTerms(fit(x, y, { folds })), 1e-8);
    expectShrinkfitError(() => fitLasso(accumulateMoments(x, y)), "INVALID_OPTION", "folds");
  });
});

describe("edge cases", () => {
  it("gives the same path for integer weights as for repeated rows", () => {
    const weights = [3, 0, 1, 2, 1];
    const repeatRows = (values) => weights.flatMap((weight, row) => Array(weight).fill(values[row]));
    const [weightedPath, repeatedPath] = [
      elasticNetPath(x.slice(0, 5), y.slice(0, 5), { weights }),
      elasticNetPath(repeatRows(x), repeatRows(y)),
    ];
    expectClose(weightedPath.lambdas, repeatedPath.lambdas, 1e-12);
    expectClose(weightedPath.coefficients.data, repeatedPath.coefficients.data, 1e-5);
  });

  it("sets a constant feature's coefficient to 0 and warns", () => {
    const model = fitElasticNet({ constantColumn: y.map(() => 0.1), first: x.map((row) => row[0]) }, y);
    expect([model.coefficients[0], model.coefficients[1] > 0]).toEqual([0, true]);
    expect(model.warnings.join()).toMatch(/constant.*"constantColumn"/);
    expect(
      fitElasticNet(
        y.map(() => [2]),
        y,
      ).intercept,
    ).toBeCloseTo(computeMean(y), 10);
  });

  it("one-hot encodes every level, and encodes an unseen level as zeros", () => {
    const records = y.map((value, row) => ({
      size: x[row][0],
      placement: ["story", "feed"][row % 2],
      cost: value + 4 * (row % 2),
    }));
    const model = fitRidge(records, "cost", { lambda: 0.1, penaltyFactor: { size: 0 } });
    expect(model.featureNames).toEqual(["size", "placement=feed", "placement=story"]);
    expect(model.predict([{ size: 0, placement: "new" }])[0]).toBe(model.intercept);
    expect(String(model)).toMatch(/placement=feed +\d/);
    expect(loadPenalizedModel(JSON.stringify(model)).coefficients).toEqual(model.coefficients);
  });

  it("stays finite on separable classes and on large counts", () => {
    const separableModel = fitLasso(
      x,
      x.map((row) => row[0] > 0.5),
      { family: "binomial" },
    );
    expect(separableModel.converged).toBe(true);
    expect(separableModel.predict(x)).toEqual(x.map((row) => row[0] > 0.5));
    const counts = poisson.map((count) => 1e9 * count);
    expect(computeMean(fitLasso(x, counts, { family: "poisson" }).predict(x)) / computeMean(counts)).toBeCloseTo(1, 5);
  });

  it("requires offset in predict", () => {
    const model = fitRidge(x, poisson, { family: "poisson", offset, lambda: 0.1 });
    expectShrinkfitError(() => model.predict(x), "INVALID_OPTION", "offset");
    expect(computeMean(model.predict(x, { offset }))).toBeCloseTo(computeMean(poisson), 6);
  });

  it("throws an error that identifies the invalid option or input", () => {
    expectShrinkfitError(() => fitElasticNet(x, y, { l1_ratio: 1 }), "UNKNOWN_OPTION", '"alpha"');
    expectShrinkfitError(() => fitElasticNet(x, y, { lambda: 1, folds: 5 }), "INVALID_OPTION", "folds");
    expectShrinkfitError(() => fitElasticNet(x, y, { penaltyFactor: [1, 2] }), "SHAPE_MISMATCH", "penaltyFactor");
    expectShrinkfitError(() => fitElasticNet(x, y, { lowerBounds: 1 }), "INVALID_OPTION", "lowerBounds");
    expectShrinkfitError(() => fitElasticNet(x, y.map(String)), "INVALID_INPUT", { rowIndex: 0, mentions: "of y" });
    expectShrinkfitError(() => fitElasticNet(x, poisson, { family: "binomial" }), "INVALID_INPUT", "multinomial");
    expectShrinkfitError(
      () =>
        fitElasticNet(
          x.map(([firstValue]) => [firstValue * 1e200]),
          y,
        ),
      "NUMERICAL_FAILURE",
    );
  });
});

describe.runIf(hasRealData)("real data sets", () => {
  it("predicts CPM on test rows of an Ads Manager export", async () => {
    const { ads } = await loadAdCosts(getRealDataPath("ads/gwwc_text_breakdown.csv"));
    const [train, test] = [true, false].map((isTraining) => ads.filter((_, row) => row % 5 > 0 === isTraining));
    expect(rSquared(test.numbers("CPM"), fitElasticNet(train, "CPM").predict(test))).toBeGreaterThan(0.98);
  });

  it("has a cross-validated error below 35% of the variance on riboflavin", async () => {
    const table = await readCsv(getRealDataPath("riboflavin/riboflavin.csv"));
    const model = fitElasticNet(table, table.names[0]);
    expect([model.featureNames.length, model.converged]).toEqual([4088, true]);
    expect(Math.min(...model.cv.mean)).toBeLessThan(0.35 * computeVariance(table.column(table.names[0])));
  });
});
