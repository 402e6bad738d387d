import { describe, expect, it } from "vitest";
import {
  accumulateMoments,
  fitLinearRegression,
  loadLinearRegression,
  Matrix,
  regressionTable,
} from "../../../src/index.ts";
import { expectClose, expectRelativelyClose, expectShrinkfitError } from "../../support/assertions.ts";
import { createGenerator } from "../../support/random.ts";
import reference from "../fixtures/reference.json";

const { x, y, weights, offset } = reference;
const OPTIONS = { plain: {}, weighted: { weights }, origin: { weights, intercept: false }, offset: { offset } };
const flattenNumericFields = (rows) => rows.flatMap((row) => Object.values(row).slice(1));
const getSummaryStatistics = (model) =>
  ["rSquared", "adjustedRSquared", "fStatistic", "fPValue", "sigma", "logLikelihood", "aic", "bic"].map(
    (name) => model[name],
  );
const firstRows = Object.fromEntries(Object.entries(x).map(([name, values]) => [name, values.slice(0, 3)]));

describe("fitLinearRegression", () => {
  it.each(Object.entries(reference.regression))("agrees with lm: %s", (name, expected) => {
    const model = loadLinearRegression(JSON.stringify(fitLinearRegression(x, y, OPTIONS[name])));
    expectRelativelyClose(flattenNumericFields(model.terms), expected.terms, 1e-10);
    expectRelativelyClose(getSummaryStatistics(model), expected.summary, 1e-10);
    expectRelativelyClose(flattenNumericFields(model.anova.terms), expected.anova, 1e-10);
    for (const interval of ["confidence", "prediction"] as const) {
      const { predicted, lower, upper } = model.predictInterval(firstRows, {
        interval,
        level: 0.9,
        weights: interval === "prediction" ? weights.slice(0, 3) : undefined,
        offset: OPTIONS[name].offset?.slice(0, 3),
      });
      expectClose([...predicted, ...lower, ...upper], expected[interval], 1e-10);
    }
  });

  it.each(["weighted", "origin"])("agrees with lm from moments: %s", (name) => {
    const model = fitLinearRegression(accumulateMoments(x, y, { weights, folds: 3 }), { intercept: name !== "origin" });
    expectRelativelyClose(flattenNumericFields(model.terms), reference.regression[name].terms, 1e-9);
    expectRelativelyClose(getSummaryStatistics(model), reference.regression[name].summary, 1e-9);
  });

  it("rejects robust, weights and y with moments", () => {
    const moments = accumulateMoments(x, y);
    expectShrinkfitError(() => fitLinearRegression(moments, { robust: true }), "INVALID_OPTION", "robust");
    expectShrinkfitError(() => fitLinearRegression(moments, { weights }), "INVALID_OPTION", "weights");
    expectShrinkfitError(() => fitLinearRegression(moments as never, "y"), "INVALID_INPUT", '"y"');
  });

  it("agrees with sandwich", () => {
    for (const [name, kinds] of Object.entries(reference.robust)) {
      for (const [robust, { standardErrors, fStatistic }] of Object.entries(kinds)) {
        const model = fitLinearRegression(x, y, { ...OPTIONS[name], robust });
        expectClose(
          [...model.terms.map((term) => term.standardError), model.fStatistic],
          [...standardErrors, fStatistic],
          1e-10,
        );
      }
    }
  });

  it("leaves only the robust standard error of a level with one row undefined", () => {
    const model = fitLinearRegression({ ...x, g: x.g.map((level, row) => (row === 4 ? "z" : level)) }, y, {
      robust: true,
    });
    expect(model.terms.filter((term) => !(term.standardError > 0)).map((term) => term.name)).toEqual(["g=z"]);
    expect(model.warnings.join()).toMatch(/leverage 1/);
  });

  it("recovers the slope of a timestamp column", () => {
    const model = fitLinearRegression({ time: [0, 1000, 2000].map((step) => 1.7e12 + step) }, [1, 2, 3]);
    expect([model.coefficients[0], model.intercept]).toEqual([0.001, 1 - 1.7e9]);
  });

  it("gives the same fit at any scale, and with each row repeated", () => {
    const expected = fitLinearRegression({ a: x.a, b: x.b }, y);
    const repeatValues = (values) => Array(1000).fill(values).flat();
    for (const scale of [1e8, 1e200]) {
      const scaledColumns = { a: x.a.map((value) => value / scale), b: x.b.map((value) => value * scale) };
      const model = fitLinearRegression(scaledColumns, y);
      expectClose(
        model.terms.map((term) => term.statistic),
        expected.terms.map((term) => term.statistic),
        1e-11,
      );
      const repeatedModel = fitLinearRegression(
        { a: repeatValues(scaledColumns.a), b: repeatValues(scaledColumns.b) },
        repeatValues(y),
      );
      expectClose(repeatedModel.predict(scaledColumns), expected.predict(x), 1e-12);
    }
    expectShrinkfitError(
      () =>
        fitLinearRegression(
          x,
          y.map((value) => value * 1e200),
        ),
      "NUMERICAL_FAILURE",
      "of y",
    );
  });

  it("reports the later of collinear columns as aliased, and derives degrees of freedom from the rank", () => {
    const d = [0, 0, 0, 1, 1, 1];
    const columns = {
      d,
      complement: d.map((value) => 1 - value),
      duplicate: d,
      zero: d.map(() => 0),
      constant: d.map(() => 0.1),
    };
    const target = [1, 2, 3, 5, 6, 8];
    for (const model of [
      fitLinearRegression(columns, target),
      fitLinearRegression(accumulateMoments(columns, target)),
    ]) {
      expect(model.aliased).toEqual(["complement", "duplicate", "zero", "constant"]);
      expect(model.terms.map((term) => Number.isNaN(term.pValue))).toEqual([false, false, true, true, true, true]);
      expect(model.residualDegreesOfFreedom).toBe(4);
      expectClose(model.coefficients, [13 / 3, 0, 0, 0, 0], 1e-14);
    }
  });

  it("detects aliasing despite rounding error in a column derived from large values", () => {
    const { uniform } = createGenerator(1);
    const start = y.map(() => 1.7e9 + 1e6 * uniform());
    const duration = y.map(() => 10 * uniform());
    const end = start.map((time, row) => time + duration[row]);
    expect(fitLinearRegression({ start, end, duration }, y).aliased).toEqual(["duration"]);
    expect(fitLinearRegression({ start, duration, end }, y).aliased).toEqual(["end"]);
  });

  it("returns coefficients, NaN inference and a warning when inference is undefined", () => {
    const twoPointModel = fitLinearRegression([[1], [3]], [2, 8], { robust: true });
    expectClose([twoPointModel.intercept, ...twoPointModel.coefficients], [-1, 3], 1e-15);
    const constantTargetModel = fitLinearRegression(
      { a: x.a },
      y.map(() => 0.1),
    );
    expect([constantTargetModel.intercept, Math.abs(constantTargetModel.coefficients[0])]).toEqual([0.1, 0]);
    for (const model of [twoPointModel, constantTargetModel]) {
      expect([model.terms[1].standardError, model.terms[1].pValue, model.fPValue, model.aic]).toEqual(
        Array(4).fill(Number.NaN),
      );
    }
    expect(twoPointModel.warnings.join()).toMatch(/no residual degrees of freedom/);
    expect(constantTargetModel.warnings.join()).toMatch(/y is constant/);
  });

  it("excludes rows of weight 0 from every statistic", () => {
    const subsetModel = fitLinearRegression({ a: x.a.slice(0, 6) }, y.slice(0, 6));
    const zeroWeightModel = fitLinearRegression(
      { a: [...x.a.slice(0, 6), 1e9, -1e9, 0] },
      [...y.slice(0, 6), 1e9, 0, 5],
      {
        weights: [1, 1, 1, 1, 1, 1, 0, 0, 0],
      },
    );
    expect([zeroWeightModel.terms, getSummaryStatistics(zeroWeightModel)]).toEqual([
      subsetModel.terms,
      getSummaryStatistics(subsetModel),
    ]);
  });

  it("rejects an unseen level, with or without an intercept", () => {
    for (const intercept of [true, false]) {
      const model = fitLinearRegression({ g: ["a", "b", "a", "b"] }, [1, 4, 3, 8], { intercept });
      expectShrinkfitError(() => model.predict({ g: ["c"] }), "UNSEEN_LEVEL", {
        rowIndex: 0,
        columnName: "g",
        mentions: '"c"',
      });
      expectClose(model.predict({ g: ["c"] }, { unseen: "mean" }), [4], 1e-14);
    }
  });

  it("recovers known coefficients on large data, well conditioned or not", () => {
    const [rowCount, columnCount] = [9000, 80];
    for (const noiseScale of [1, 1e-6]) {
      const { normal } = createGenerator(2);
      const data = Float64Array.from({ length: rowCount * columnCount }, normal).map(
        (value, index, values) => values[index % rowCount] + noiseScale * value,
      );
      const matrix = Matrix.fromColumnMajor(data, rowCount, columnCount);
      // Each row occurs twice, with opposite errors, so the least-squares solution is the true one.
      for (let column = 0; column < columnCount; column++)
        matrix.column(column).copyWithin(rowCount / 2, 0, rowCount / 2);
      const target = matrix
        .toRows()
        .map((row, index) =>
          row.reduce((sum, value, column) => sum + value * (column % 3), index < rowCount / 2 ? 4 : 2),
        );
      const model = fitLinearRegression(matrix, target);
      expectClose(
        [model.intercept, ...model.coefficients],
        [3, ...matrix.row(0).map((_, column) => column % 3)],
        1e-12 / noiseScale ** 0.7,
      );
      expectClose([model.sigma], [Math.sqrt(rowCount / (rowCount - columnCount - 1))], 1e-10);
    }
  });

  it("rejects a high-cardinality id column with TOO_LARGE", () => {
    const id = Array.from({ length: 6000 }, (_, row) => `id${row}`);
    expectShrinkfitError(
      () =>
        fitLinearRegression(
          { id },
          id.map((_, row) => row),
        ),
      "TOO_LARGE",
      { columnName: "id" },
    );
  });
});

describe("regressionTable", () => {
  const name = "<b>|x*";
  const smallModel = fitLinearRegression({ [name]: x.a, copy: x.a }, y);
  const fullModel = fitLinearRegression(x, y);

  it("formats one column per model", () => {
    const [estimate, standardError] = reference.regression.plain.terms
      .slice(6)
      .map((value) => Number(value.toPrecision(4)));
    const text = regressionTable({ small: smallModel, full: fullModel });
    expect(text).toMatch(new RegExp(`\\na +${estimate}\\*\\*\\*\\n +\\(${standardError}\\)\\n`));
    expect(text).toMatch(/^ +small +full\n.*copy +aliased\n.*Rows +36 +36\n/s);
  });

  it("escapes term names in HTML and Markdown", () => {
    expect(regressionTable([smallModel], { format: "html" })).not.toContain("<b>");
    expect(regressionTable(smallModel, { format: "markdown" })).toContain("| \\<b\\>\\|x\\* |");
  });

  it("rejects a model without terms", () => {
    expectShrinkfitError(() => regressionTable({ lasso: {} as never }), "INVALID_INPUT", '"lasso"');
  });
});
