import { describe, expect, it } from "vitest";
import {
  accumulateMoments,
  boxCox,
  chooseTransforms,
  conditionNumber,
  correlation,
  eliminateByVif,
  fitLinearRegression,
  influence,
  Table,
  vif,
} from "../../../src/index.ts";
import { expectClose, expectShrinkfitError } from "../../support/assertions.ts";
import { createGenerator } from "../../support/random.ts";
import reference from "../fixtures/reference.json";

const { x, y, weights } = reference;
const { g: _text, ...numericColumns } = x;

describe("influence", () => {
  it.each(Object.entries(reference.influence))("agrees with R: %s", (name, expected) => {
    const options = name === "plain" ? {} : { weights };
    const result = influence(fitLinearRegression(x, y, { ...options, intercept: name !== "origin" }), x, y, options);
    for (const [field, values] of Object.entries(expected))
      expectClose(result[field].data ?? result[field], values, 1e-10);
    const dffitsThreshold = 2 * Math.sqrt(8 / y.length);
    const expectedInfluentialRows = [...y.keys()].filter(
      (row) => expected.cooksDistance[row] > 1 || Math.abs(expected.dffits[row]) > dffitsThreshold,
    );
    expect(expectedInfluentialRows).not.toHaveLength(0);
    expect(result.influential).toEqual(expectedInfluentialRows);
  });

  it("matches leave-one-out refits at large row indices", () => {
    const { normal } = createGenerator(1);
    const rows = Array.from({ length: 30_001 }, () => [normal(), 5 + normal()]);
    const target = rows.map(([firstValue]) => firstValue + normal());
    const model = fitLinearRegression(rows, target);
    const { dfbetas } = influence(model, rows, target, { threads: 2 });
    for (const row of [0, 20_000, 30_000]) {
      const leaveOneOutModel = fitLinearRegression(rows, target, {
        weights: target.map((_, index) => Number(index !== row)),
      });
      const expectedDfbetas = model.terms.map(
        (term, index) =>
          ((term.estimate - leaveOneOutModel.terms[index].estimate) * model.sigma) /
          (term.standardError * leaveOneOutModel.sigma),
      );
      expectClose(dfbetas.row(row), expectedDfbetas, 1e-10);
    }
  });

  it("preserves row indices when some weights are 0", () => {
    const paddedColumns = Object.fromEntries(
      Object.entries({ ...x, y, w: weights }).map(([name, values]) => [
        name,
        [name === "w" ? 0 : values[0], ...values],
      ]),
    );
    const result = influence(fitLinearRegression(paddedColumns, "y", { weights: "w" }), paddedColumns, "y", {
      weights: "w",
    });
    const expected = influence(fitLinearRegression(x, y, { weights }), x, y, { weights });
    expect([...result.dffits]).toEqual([Number.NaN, ...expected.dffits]);
    expect(result.dfbetas.row(5)).toEqual(expected.dfbetas.row(4));
    expect(result.influential).toEqual(expected.influential.map((row) => row + 1));
  });

  it("matches unnamed columns by position", () => {
    const rows = y.map((_, row) => Object.values(x).map((values) => values[row]));
    const model = fitLinearRegression(x, y);
    expectClose(influence(model, rows, y).dffits, reference.influence.plain.dffits, 1e-10);
    const truncatedRows = rows.map((row) => row.slice(1));
    expectShrinkfitError(() => influence(model, truncatedRows, y), "INVALID_INPUT", "5 columns");
  });

  it("returns NaN for a row of leverage 1, and rejects data other than the training data", () => {
    const singletonColumns = { a: x.a, indicator: y.map((_, row) => Number(row === 2)) };
    const result = influence(fitLinearRegression(singletonColumns, y), singletonColumns, y);
    expect([result.leverage[2], result.cooksDistance[2]]).toEqual([1, Number.NaN]);
    expectShrinkfitError(() => influence(fitLinearRegression(x, y, { weights }), x, y), "INVALID_INPUT", "weights");
  });
});

describe("collinearity", () => {
  it("agrees with R, from rows and from moments", () => {
    expectClose(vif(x), reference.vif, 1e-10);
    expectClose(vif(x, { weights }), reference.weightedVif, 1e-10);
    expectClose(vif(accumulateMoments(x, y, { weights })), reference.weightedVif, 1e-10);
    expectClose(
      [conditionNumber(x), conditionNumber(accumulateMoments(x, y))],
      Array(2).fill(reference.conditionNumber),
      1e-10,
    );
    expectClose(correlation(numericColumns, { weights }).data, reference.correlation, 1e-12);
    expectShrinkfitError(() => correlation(x), "INVALID_INPUT", { columnName: "g" });
  });

  it("prints correlations with the columns' names", () => {
    const matrix = correlation({ up: [1, 2, 3], down: [6, 4, 2] });
    expect(String(matrix)).toMatch(/up +down\n[\s\S]*up +1 +-1\n *down +-1 +1/);
    expect(Object.keys(matrix)).toEqual(["rows", "columns", "data"]);
  });

  it("is 1 for orthogonal columns with an offset", () => {
    expectClose(vif({ a: [99, 99, 101, 101], b: [99, 101, 99, 101] }), [1, 1], 1e-14);
  });

  it("is Infinity for exactly the linearly dependent columns", () => {
    const columns = { a: x.a, b: x.b, c: x.c, sum: x.a.map((value, row) => value + x.c[row]), one: y.map(() => 1) };
    const expected = 1 / (1 - fitLinearRegression({ a: x.a, c: x.c }, x.b).rSquared);
    for (const input of [columns, accumulateMoments(columns, y)]) {
      expectClose(vif(input), [Infinity, expected, Infinity, Infinity, Infinity], 1e-10);
      expect(conditionNumber(input)).toBe(Infinity);
    }
    expect(eliminateByVif(columns).dropped.slice(0, 2)).toEqual(["one", "sum"]);
  });

  it("drops the column with the largest VIF in each round", () => {
    const { kept: retainedNames, rounds, columns } = eliminateByVif(x, { threshold: 1.5 });
    expect(rounds.length).toBeGreaterThan(2);
    for (const { names, vif: vifs, dropped } of rounds) {
      expectClose(vifs, vif(Table.fromColumns(x).select(names)), 1e-10);
      const maxVif = Math.max(...vifs);
      expect(dropped).toBe(maxVif > 1.5 ? names[vifs.indexOf(maxVif)] : null);
    }
    expect(columns.map((column) => Object.keys(x)[column])).toEqual(retainedNames);
  });
});

describe("boxCox", () => {
  const getLambdaAndLimits = ({ lambda, lower, upper }) => [lambda, lower, upper];

  it("agrees with R", () => {
    const result = boxCox(x, y, { lambdas: [-1.5, -0.5, 0, 1, 2] });
    expectClose(result.profile.logLikelihoods, reference.boxCox.profile, 1e-10);
    expectClose(getLambdaAndLimits(result), reference.boxCox.plain, 1e-8);
    expectClose(getLambdaAndLimits(boxCox(x, y, { weights })), reference.boxCox.weighted, 1e-8);
  });

  it("extends the search beyond ±2, at any scale of y", () => {
    expect(reference.boxCox.far[1]).toBeLessThan(-2);
    expectClose(
      getLambdaAndLimits(
        boxCox(
          x,
          y.map((value) => (value + 30) * 2e7),
        ),
      ),
      reference.boxCox.far,
      1e-8,
    );
    expect(
      boxCox(
        x,
        y.map((value) => value + 1e4),
      ).warnings.join(),
    ).toMatch(/limit/);
  });

  it("recovers an exact power", () => {
    expectClose(
      getLambdaAndLimits(
        boxCox(
          { a: x.a },
          x.a.map((value) => value ** (1 / 0.37)),
        ),
      ),
      [0.37, 0.37, 0.37],
      1e-6,
    );
  });

  it("rejects non-positive y, constant y and too few rows", () => {
    expectShrinkfitError(
      () =>
        boxCox(
          x,
          y.map((value, row) => (row === 3 ? 0 : value)),
        ),
      "INVALID_INPUT",
      { rowIndex: 3, mentions: "of y" },
    );
    expectShrinkfitError(
      () =>
        boxCox(
          x,
          y.map(() => 2),
        ),
      "INVALID_INPUT",
      "constant",
    );
    expectShrinkfitError(() => boxCox([[1], [2]], [1, 3]), "TOO_FEW_ROWS", "2 rows");
  });
});

describe("chooseTransforms", () => {
  it("agrees with lm, where a transform is defined", () => {
    const { columns } = chooseTransforms(x, y, { weights });
    expect(columns.map(({ name }) => name)).toEqual(Object.keys(numericColumns));
    expectClose(Object.values(columns[2].rSquared), reference.transforms, 1e-10);
    expect(Object.values(columns[1].rSquared).slice(1)).toEqual(Array(5).fill(Number.NaN));
  });

  it("applies the best transform to new rows", () => {
    const transforms = chooseTransforms({ c: x.c, two: y.map((_, row) => 1 + (row % 2)) }, x.c.map(Math.log));
    expect(transforms.columns.map(({ best }) => best)).toEqual(["ln(x)", "x"]);
    expect(transforms.transform([{ two: 2, c: 1, other: "kept" }]).toRecords()).toEqual([
      { two: 2, c: 0, other: "kept" },
    ]);
    expectShrinkfitError(() => transforms.transform([{ c: 0, two: 1 }]), "INVALID_INPUT", {
      rowIndex: 0,
      columnName: "c",
    });
  });
});
