import { expect, it } from "vitest";
import { plotContributions, toSvg } from "../../src/entries/plot.ts";
import {
  createCalibratedEstimator,
  createConformalEstimator,
  fitAsync,
  fitGbdtRegressor,
  fitLinearRegression,
  fitLogisticRegression,
  fitRandomForestClassifier,
  Matrix,
  oneHotEncoder,
  pipeline,
  standardScaler,
  Table,
  transformTarget,
} from "../../src/index.ts";
import { expectClose, expectShrinkfitError } from "../support/assertions.ts";
import { createSampleRows } from "../support/sample-fits.ts";

const table = Table.fromRecords(createSampleRows(150));
const [x, y] = [table.drop(["y"]), table.numbers("y")];
const labels = Array.from(y, (value) => value > 17);
const sumRows = (matrix: Matrix) =>
  Array.from({ length: matrix.rows }, (_, row) => matrix.row(row).reduce((sum, value) => sum + value, 0));

it("forwards predictInterval through a pipeline, with named weights", () => {
  const weighted = table.withColumn(
    "weight",
    Array.from(y, (_, row) => 1 + (row % 4)),
  );
  const options = { weights: "weight" };
  const actual = pipeline([standardScaler()], fitLinearRegression)(weighted, "y", options).predictInterval(
    weighted,
    options,
  );
  expectClose(actual.upper, fitLinearRegression(weighted, "y", options).predictInterval(weighted, options).upper, 1e-9);
});

it("forwards predictSet through a pipeline", () => {
  const fit = createConformalEstimator(fitLogisticRegression);
  expect(pipeline([standardScaler()], fit)(x, labels).predictSet(x)).toEqual(fit(x, labels).predictSet(x));
});

it("forwards named contributions through a pipeline", () => {
  const model = pipeline([oneHotEncoder()], fitRandomForestClassifier)(x, labels, { trees: 5 });
  const contributions = model.contributions(x, false);
  expect(contributions.columnNames).toEqual([...model.featureNames, "(expected)"]);
  expectClose(sumRows(contributions), model.predictProbability(x, false), 1e-6);
  expect(model).not.toHaveProperty("predictInterval");
});

it("gives a transformed target's bounds in y's units, and its contributions on the log scale", () => {
  const model = transformTarget("log", fitLinearRegression, { estimate: "mean" })(x, y);
  const { predicted, lower } = model.predictInterval(x);
  expectClose(lower, fitLinearRegression(x, y.map(Math.log)).predictInterval(x).lower.map(Math.exp), 1e-9);
  expectClose(predicted, model.predict(x), 1e-9);
  const boosted = transformTarget("log", fitGbdtRegressor, { estimate: "median" })(x, y, { rounds: 5 });
  expectClose(sumRows(boosted.contributions(x)), boosted.predict(x).map(Math.log), 1e-6);
});

it("fits the same conformal and calibrated models with fitAsync", async () => {
  for (const fit of [createConformalEstimator(fitLogisticRegression), createCalibratedEstimator(fitLogisticRegression)])
    expect((await fitAsync<[Table, boolean[]], { toJSON }>(fit, x, labels)).toJSON()).toEqual(fit(x, labels).toJSON());
});

it("plots contributions by descending magnitude", async () => {
  const getBars = (rows: number[][]) =>
    plotContributions(Matrix.fromRows(rows).withColumnNames(["a", "b", "(expected)"])).layer?.[0].data.values;
  expect(getBars([[1, -3, 9]])).toEqual([
    { name: "b", value: -3 },
    { name: "a", value: 1 },
  ]);
  expect(
    getBars([
      [1, -3, 9],
      [-7, 1, 9],
    ]),
  ).toEqual([
    { name: "a", value: 4 },
    { name: "b", value: 2 },
  ]);
  expect(await toSvg(plotContributions(fitGbdtRegressor(x, y, { rounds: 5 }).contributions(x)))).toContain("placement");
  expectShrinkfitError(() => plotContributions(Matrix.zeros(1, 2)), "INVALID_INPUT");
});
