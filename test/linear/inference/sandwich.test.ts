import { describe, expect, it } from "vitest";
import { fitGlm, fitLinearRegression, fitLogisticRegression, loadModel, Table } from "../../../src/index.ts";
import { expectClose, expectRelativelyClose, expectShrinkfitError } from "../../support/assertions.ts";
import { createGenerator } from "../../support/random.ts";
import { data, linear, x } from "../glm/reference.ts";

const getErrors = ({ terms }) => terms.map((term) => term.standardError);

/** The jackknife errors of the first `termCount` slopes, by refitting without each group. */
function computeJackknifeErrors(
  features,
  y,
  groups: number[],
  weights: number[],
  termCount: number,
  intercept = true,
): number[] {
  const fitSlopes = (rowWeights) =>
    fitLinearRegression(features, y, { weights: rowWeights, intercept }).coefficients.slice(0, termCount);
  const slopes = fitSlopes(weights);
  const refits = [...new Set(groups)].map((group) =>
    fitSlopes(weights.map((weight, row) => (groups[row] === group ? 0 : weight))),
  );
  return Array.from(slopes, (slope, index) => Math.hypot(...refits.map((refit) => refit[index] - slope)));
}

describe.each(["cluster", "fine"] as const)("with the groups %s", (name) => {
  const groups = data[name];

  it.each(["HC0", "HC1"] as const)("equals vcovCL's %s", (robust) => {
    const model = fitLinearRegression(x, data.real, { groups, robust, weights: data.w });
    expectRelativelyClose(model.covariance.data, linear.clustered[name][robust], 1e-8);
  });

  it.each([true, false])("equals refitting without each group, with intercept %s", (intercept) => {
    const model = fitLinearRegression(x, data.real, { groups, weights: data.w, intercept });
    const expected = computeJackknifeErrors(x, data.real, groups, data.w, 4, intercept);
    expectRelativelyClose(getErrors(model).slice(+intercept, 4 + +intercept), expected, 1e-8);
    expect(String(loadModel(JSON.stringify(model)))).toContain(`${new Set(groups).size} groups`);
  });

  it("leaves only the errors of the groups' own indicators undefined", () => {
    const features = { a: x.a, b: x.b, id: groups.map((group) => `id${group}`) };
    const model = fitLinearRegression(features, data.real, { groups, weights: data.w });
    const [intercept, a, b, ...levels] = getErrors(model);
    expectRelativelyClose([a, b], computeJackknifeErrors(features, data.real, groups, data.w, 2), 1e-8);
    expect([intercept, ...levels].every(Number.isNaN)).toBe(true);
    expect(model.predictInterval(features, { interval: "confidence" }).lower.every(Number.isNaN)).toBe(true);
  });
});

it("gives HC3 for groups of one row, in several batches and on any thread count", () => {
  const { normal, uniform } = createGenerator(3);
  const a = Array.from({ length: 5000 }, normal);
  const features = { a, g: a.map(() => `level${Math.floor(12 * uniform())}`) };
  const y = a.map((value) => value * normal());
  const [serial, parallel] = [1, 3].map((threads) =>
    fitLinearRegression(features, y, { groups: [...a.keys()], threads }),
  );
  expectRelativelyClose(getErrors(serial), getErrors(fitLinearRegression(features, y, { robust: true })), 1e-9);
  expect(JSON.stringify(parallel)).toBe(JSON.stringify(serial));
});

it.each([undefined, data.cluster])(
  "gives a multinomial of one text column the errors of pairwise logistic fits",
  (groups) => {
    // The model is saturated, so each class's log-odds against the first depend only on those two classes' rows.
    const model = fitLogisticRegression({ g: x.g }, data.w, { robust: "HC0", groups });
    const pairwiseErrors = [2, 3].flatMap((label) => {
      const weights = data.w.map((value) => (value === 1 || value === label ? 1 : 1e-12));
      return getErrors(
        fitGlm(
          { g: x.g },
          data.w.map((value) => value === label),
          { family: "binomial", weights, robust: "HC0", groups },
        ),
      );
    });
    expectRelativelyClose(getErrors(model), pairwiseErrors, 1e-7);
  },
);

it("covers at least 92% with 8 unequal groups", () => {
  const { normal } = createGenerator(1);
  const groups = [3, 4, 6, 8, 12, 20, 37, 70].flatMap((size, group) => Array(size).fill(group));
  const drawCorrelated = (groupScale: number) => {
    const effects = Array.from({ length: 8 }, normal);
    return groups.map((group) => groupScale * effects[group] + normal());
  };
  const runCount = 600;
  const coverCounts = [0, 0, 0];
  for (let run = 0; run < runCount; run++) {
    const [features, y] = [{ a: drawCorrelated(2), isTreated: groups.map((group) => group % 2) }, drawCorrelated(1)];
    const [, ...linearTerms] = fitLinearRegression(features, y, { groups }).terms;
    const [, logisticTerm] = fitLogisticRegression(
      features,
      y.map((value) => value > 0),
      { groups },
    ).terms;
    for (const [index, { lower, upper }] of [...linearTerms, logisticTerm].entries())
      coverCounts[index] += Number(lower < 0 && upper > 0);
  }
  expect(Math.min(...coverCounts) / runCount).toBeGreaterThanOrEqual(0.92);
});

it("gives a row of leverage near 1 its full weight in HC3", () => {
  const [a, y] = [
    [1, 2, 3, 4, 5, 6, 7, 8, 9, 1e6],
    [2, 1, 4, 3, 6, 4, 8, 9, 7, 5],
  ];
  const model = fitLinearRegression({ a }, y, { robust: true });
  expectClose(
    getErrors(model).slice(1),
    computeJackknifeErrors(
      { a },
      y,
      [...a.keys()],
      a.map(() => 1),
      1,
    ),
    1e-7,
  );
  expect(model.warnings).toEqual([]);
});

it("has no clustered errors with one group, and no HC2", () => {
  const table = Table.fromColumns({ ...x, y: data.real, id: x.a.map(() => 1) });
  const model = fitLinearRegression(table, "y", { groups: "id" });
  expect(getErrors(model).every(Number.isNaN)).toBe(true);
  expect(model.warnings.join()).toContain("groups");
  expectShrinkfitError(() => fitLinearRegression(table, "y", { groups: "id", robust: "HC2" }), "INVALID_OPTION", "HC2");
});

it("requires weights for the prediction interval of a weighted fit", () => {
  const model = fitLinearRegression(x, data.real, { weights: data.w });
  expectShrinkfitError(() => model.predictInterval(x), "INVALID_OPTION", "weights");
});

it("labels sequential sums of squares and an uncentered R²", () => {
  const model = fitLinearRegression(x, data.real, { intercept: false });
  expect(String(model.anova)).toContain("sequential");
  expect(String(model)).toContain("Uncentered R²");
});

it.each([1e-130, 1e140])("scales robust errors with a y in units of %d", (unit) => {
  const getStatistics = (y) => fitLinearRegression(x, y, { robust: true }).terms.map((term) => term.statistic);
  expectClose(getStatistics(data.real.map((value) => value * unit)), getStatistics(data.real), 1e-9);
});
