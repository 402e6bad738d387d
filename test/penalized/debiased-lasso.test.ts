import { expect, it } from "vitest";
import { createDesignMatrix } from "../../src/design/design-matrix.ts";
import { fitDebiasedLasso, fitLinearRegression, loadDebiasedLasso, Matrix } from "../../src/index.ts";
import { dot, getColumns } from "../../src/linalg/panels.ts";
import { fitNodewiseLassos, standardizeColumns } from "../../src/penalized/debiased/nodewise.ts";
import { runFit } from "../../src/runtime/fit-runner.ts";
import { readFeatures } from "../../src/table/input.ts";
import { describeContract } from "../contract/suite.ts";
import { expectClose, expectShrinkfitError } from "../support/assertions.ts";
import { createSparseProblem } from "./sparse-problem.ts";

const listValues = (terms): number[] => terms.flatMap((term) => [term.estimate, term.standardError, term.pValue]);

it.each([{ correlation: 0.7 }, { correlation: 0.9 }, { correlation: 0.7, groupCount: 20 }])(
  "covers zero and nonzero coefficients with 100 rows, 200 columns and %o",
  (settings) => {
    const [zeroOutcomes, nonzeroOutcomes]: boolean[][] = [[], []];
    let detectedCount = 0;
    for (let seed = 0; seed < 40; seed++) {
      const { x, y, groups, coefficients } = createSparseProblem(seed, settings);
      const { terms } = fitDebiasedLasso(x, y, { groups });
      for (const [feature, { lower, upper }] of terms.entries()) {
        const coefficient = coefficients[feature];
        (coefficient === 0 ? zeroOutcomes : nonzeroOutcomes).push(lower <= coefficient && coefficient <= upper);
      }
      detectedCount += Number(terms[10].upper < 0);
    }
    for (const outcomes of [zeroOutcomes, nonzeroOutcomes])
      expect(outcomes.filter(Boolean).length / outcomes.length).toBeGreaterThanOrEqual(0.9);
    expect(detectedCount).toBeGreaterThan(30);
  },
);

it("leaves each nodewise residual nearly uncorrelated with the other columns", () => {
  const { x, y } = createSparseProblem(1, { rowCount: 51, columnCount: 103 });
  const design = createDesignMatrix(readFeatures(x), "drop first").appendColumn(y);
  const { columns } = standardizeColumns(design, new Float64Array(51).fill(1));
  const { residuals } = runFit(fitNodewiseLassos(columns));
  const penalty = 0.4 * Math.sqrt((2 * Math.log(103)) / 51);
  for (const [feature, residual] of getColumns(residuals).entries()) {
    const otherColumns = getColumns(columns).slice(0, 103).toSpliced(feature, 1);
    const maxProduct = Math.max(...otherColumns.map((column) => Math.abs(dot(column, residual))));
    expectClose([maxProduct / Math.hypot(...residual) / penalty], [1], 0.2);
  }
});

it.each([0, 10])("equals least squares on tall data with %s groups", (groupCount) => {
  const { x, y, groups } = createSparseProblem(1, { columnCount: 31, groupCount });
  const expected = fitLinearRegression(x, y, { groups }).terms.slice(1);
  expectClose(listValues(fitDebiasedLasso(x, y, { groups }).terms), listValues(expected), 1e-6);
});

it("is equivariant, saves whole and has the same bits on any thread count, on wide data", () => {
  const { x, y } = createSparseProblem(2, { rowCount: 40, columnCount: 300 });
  const weights = y.map((_, row) => 1 + (row % 3));
  const model = fitDebiasedLasso(x, y, { weights, threads: 1 });
  expect(JSON.stringify(fitDebiasedLasso(x, y, { weights, threads: 3 }))).toBe(JSON.stringify(model));
  expect(loadDebiasedLasso(JSON.stringify(model)).terms).toEqual(model.terms);
  expectClose([Math.sqrt(model.covariance.get(7, 7))], [model.terms[7].standardError], 1e-12);
  const shifted = Matrix.fromColumnMajor(
    x.data.map((value) => 4 * value + 100),
    40,
    300,
  );
  const rescaled = fitDebiasedLasso(
    shifted,
    y.map((value) => 4 * value - 7),
    { weights: weights.map((weight) => 4 * weight) },
  );
  expectClose(listValues(rescaled.terms), listValues(model.terms), 1e-6);
  expectClose(
    rescaled.predict(shifted),
    model.predict(x).map((value) => 4 * value - 7),
    1e-6,
  );
  const interrupted = fitDebiasedLasso(x, y, { weights, onProgress: () => false });
  expect([interrupted.isInterrupted, interrupted.terms[0], interrupted.terms[299].estimate]).toEqual([
    true,
    model.terms[0],
    Number.NaN,
  ]);
});

it("rejects a problem above its size limit", () => {
  expectShrinkfitError(() => fitDebiasedLasso(Matrix.zeros(21, 100_000), new Float64Array(21)), "TOO_LARGE", "100000");
});

describeContract("fitDebiasedLasso", {
  fit: fitDebiasedLasso,
  target: "numbers",
  convex: {},
  effectiveOptions: { level: 0.9, robust: true },
  optionOutputs: {
    level: (model) => model.terms.map((term) => term.lower),
    robust: (model) => model.terms.map((term) => term.standardError),
  },
  degenerateOutcomes: { oneRow: "TOO_FEW_ROWS", twoRows: "TOO_FEW_ROWS", moreColumnsThanRows: "mean" },
});
