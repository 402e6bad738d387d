import { expect, it } from "vitest";
import {
  dropCorrelated,
  imputer,
  Matrix,
  minMaxScaler,
  pca,
  powerTransformer,
  robustScaler,
  SparseMatrix,
  standardScaler,
  timeParts,
} from "../../src/index.ts";
import { expectClose, expectShrinkfitError } from "../support/assertions.ts";
import { createGenerator } from "../support/random.ts";
import reference from "./fixtures/steps.json";
import { toColumnMajorValues } from "./support.ts";

const { x } = reference;
const toAbsoluteValues = (rows) => rows.map((row) => row.map(Math.abs));

it.each([
  ["standardScaler", standardScaler(), x, reference.new, 1e-14],
  ["minMaxScaler", minMaxScaler({ range: [-1, 2] }), x, reference.new, 1e-14],
  ["robustScaler", robustScaler(), x, reference.new, 1e-14],
  ["yeoJohnson", powerTransformer(), x, reference.new, 1e-5],
  ["boxCox", powerTransformer({ method: "boxCox" }), toAbsoluteValues(x), toAbsoluteValues(reference.new), 1e-5],
  ["pca", pca({ components: 2 }), x, reference.new, 1e-12],
  ["widePca", pca(), x.slice(0, 2), reference.new, 1e-12],
])("agrees with scikit-learn: %s", (name, step, trainingData, testData, tolerance) => {
  const { transformed, fitted } = step.fitTransform(trainingData);
  expectClose(toColumnMajorValues(transformed), reference[name].train, tolerance);
  expectClose(toColumnMajorValues(fitted.transform(testData)), reference[name].new, tolerance);
});

it("scales a constant column to zeros, and computes z-scores at extreme magnitudes and offsets", () => {
  for (const createStep of [standardScaler, minMaxScaler, robustScaler, powerTransformer]) {
    expect(toColumnMajorValues(createStep().fitTransform({ a: Array(10).fill(0.1) }).transformed)).toEqual(
      Array(10).fill(0),
    );
  }
  for (const a of [
    [1e-20, 2e-20, 3e-20],
    [1e-200, 2e-200, 3e-200],
    [1e200, 2e200, 3e200],
    [1.7e12, 1.7e12 + 1, 1.7e12 + 2],
  ]) {
    expectClose(
      toColumnMajorValues(standardScaler().fitTransform({ a }).transformed),
      [-Math.sqrt(1.5), 0, Math.sqrt(1.5)],
      1e-14,
    );
  }
});

it("keeps large values distinct at a strongly negative lambda", () => {
  for (const method of ["boxCox", "yeoJohnson"]) {
    const { transformed, fitted } = powerTransformer({ method }).fitTransform({
      a: [2e7, 2.01e7, 2.02e7, 2.05e7, 2.2e7],
    });
    expect(fitted.lambdas[0]).toBeLessThan(-5);
    const values = toColumnMajorValues(transformed);
    expect(values.slice(1).every((value, row) => value > values[row] + 0.1)).toBe(true);
  }
});

it("estimates the same transform from a binned sample as from the exact values", () => {
  const { normal } = createGenerator(1);
  const a = Array.from({ length: 5000 }, () => Math.exp(normal()) - 1);
  const fittedOnOriginal = powerTransformer().fitTransform({ a }).fitted;
  const fittedOnRepeated = powerTransformer().fitTransform({ a: [...a, ...a, ...a] }).fitted;
  expectClose(
    toColumnMajorValues(fittedOnRepeated.transform({ a })),
    toColumnMajorValues(fittedOnOriginal.transform({ a })),
    1e-6,
  );
});

it("passes missing values and non-numeric columns through, and rejects invalid columns", () => {
  const { transformed } = standardScaler().fitTransform({
    a: [1, null, 3],
    text: ["p", "q", null],
    flag: [true, false, true],
  });
  expect(transformed.toRecords()).toEqual([
    { a: -1, text: "p", flag: true },
    { a: null, text: "q", flag: false },
    { a: 1, text: null, flag: true },
  ]);
  expectShrinkfitError(
    () => standardScaler().fitTransform({ a: [1, 2, Infinity] }, undefined, { weights: [0, 1, 1] }),
    "INVALID_INPUT",
    { rowIndex: 2, columnName: "a" },
  );
  expectShrinkfitError(() => standardScaler({ columns: ["a"] }).fitTransform({ a: ["p"] }), "INVALID_INPUT", {
    rowIndex: 0,
    columnName: "a",
  });
  expectShrinkfitError(() => standardScaler({ columns: ["agee"] }).fitTransform({ age: [1] }), "UNKNOWN_COLUMN", {
    columnName: "agee",
    mentions: '"age"',
  });
  expectShrinkfitError(() => powerTransformer({ method: "boxCox" }).fitTransform({ a: [1, 0] }), "INVALID_INPUT", {
    rowIndex: 1,
    columnName: "a",
    mentions: "yeoJohnson",
  });
});

it("keeps sparse columns sparse", () => {
  const sparseMatrix = SparseMatrix.fromDense(
    Matrix.fromRows([
      [0, 1],
      [2, 0],
      [0, 0],
      [5, 0],
    ]),
  );
  for (const createStep of [standardScaler, minMaxScaler, robustScaler, powerTransformer, imputer]) {
    expect(createStep().fitTransform(sparseMatrix).transformed.values).toHaveLength(3);
  }
});

it("imputes missing values by column type, and adds indicators", () => {
  const trainingData = {
    a: [1, 2, 9, null],
    text: ["q", "p", "q", null],
    flag: [true, null, false, true],
    empty: Array(4).fill(null),
  };
  const { fitted } = imputer({ indicator: true, columns: ["a", "text", "flag"] }).fitTransform(trainingData);
  expect(fitted.transform([{ a: null, text: "new", flag: null, empty: 7 }]).toRecords()).toEqual([
    { a: 4, "a.missing": true, text: "new", "text.missing": false, flag: true, "flag.missing": true, empty: 7 },
  ]);
  expect(imputer({ strategy: "median" }).fitTransform(trainingData).fitted).toMatchObject({
    fills: [2, "q", 1, 0],
    warnings: [expect.stringMatching(/"empty"/)],
  });
  expect(imputer({ value: "none" }).fitTransform(trainingData).transformed.column("text")).toEqual([
    "q",
    "p",
    "q",
    "none",
  ]);
  expect(imputer({ strategy: "commonest" }).fitTransform({ a: [5, 3, 5, null] }).fitted.fills).toEqual([5]);
  expectShrinkfitError(() => imputer({ value: 0, columns: ["text"] }).fitTransform(trainingData), "INVALID_OPTION", {
    columnName: "text",
    mentions: "value",
  });
});

it("drops the later of two correlated columns, and reports the correlation", () => {
  // b has correlation 0.8 with a, and c is orthogonal to a.
  const [a, c] = [
    [1, 1, -1, -1],
    [1, -1, 1, -1],
  ];
  const trainingData = {
    a,
    constant: [2, 2, 2, 2],
    b: a.map((value, row) => 1.7e12 - 4 * value + 3 * c[row]),
    c,
    text: ["p", "q", "r", "s"],
  };
  const { fitted, transformed } = dropCorrelated({ threshold: 0.5 }).fitTransform(trainingData);
  expect(transformed.names).toEqual(["a", "constant", "c", "text"]);
  expect(fitted.dropped).toEqual([{ name: "b", because: "a", correlation: expect.closeTo(-0.8, 12) }]);
  expect(String(fitted)).toMatch(/b +a +-0.8/);
  expectShrinkfitError(() => dropCorrelated().fitTransform({ a: [1, null], b: [1, 2] }), "MISSING_VALUE", {
    rowIndex: 1,
    columnName: "a",
    mentions: "imputer",
  });
});

it("keeps the components that explain the requested fraction of the variance", () => {
  const trainingData = { a: [3, 3, -3, -3], text: ["p", "q", "r", "s"], b: [1, -1, 1, -1] };
  const { fitted } = pca({ variance: 0.85 }).fitTransform(trainingData);
  expect(fitted.featureNames).toEqual(["pc1", "text"]);
  expectClose(fitted.varianceExplained, [0.9], 1e-14);
  expectClose(pca({ standardize: true }).fitTransform(trainingData).fitted.varianceExplained, [0.5, 0.5], 1e-14);
  expectShrinkfitError(() => pca({ components: 3 }).fitTransform(trainingData), "INVALID_OPTION", "rank 2");
});

it("reads the same parts from dates, ISO text and YYMMDDHH", () => {
  const { fitted, transformed } = timeParts().fitTransform({ hour: [14102123, null], count: [1, 2] });
  const expected = { "hour.hourOfDay": 23, "hour.dayOfWeek": 2, count: 1 };
  expect(transformed.toRecords()).toEqual([expected, { "hour.hourOfDay": null, "hour.dayOfWeek": null, count: 2 }]);
  for (const hour of ["14102123", "2014-10-21 23:10", "2014-10-22T01:00+02:00", new Date(Date.UTC(2014, 9, 21, 23))]) {
    expect(fitted.transform([{ hour, count: 1 }]).toRecords()).toEqual([expected]);
  }
  expectShrinkfitError(() => timeParts({ columns: ["a"] }).fitTransform({ a: [1.7e9] }), "INVALID_INPUT", {
    rowIndex: 0,
    columnName: "a",
    mentions: "format",
  });
});

it("extracts local time across a daylight saving transition", () => {
  const timestamps = ["2024-03-10T06:30Z", "2024-03-10T07:30Z", "2024-01-01T03:00Z"];
  const step = timeParts({ timeZone: "America/New_York", parts: ["hourOfDay", "dayOfMonth", "month", "year"] });
  expect(toColumnMajorValues(step.fitTransform({ when: timestamps }).transformed)).toEqual([
    1, 3, 22, 10, 10, 31, 3, 3, 12, 2024, 2024, 2023,
  ]);
});

it("computes the same components from sparse input spanning several row blocks as from dense input", () => {
  const [rowCount, columnCount] = [7001, 40];
  const { uniform } = createGenerator(3);
  const denseValues = Float64Array.from({ length: rowCount * columnCount }, (_, index) =>
    uniform() < 0.2 ? index * uniform() : 0,
  );
  const nonzeroIndices = [...denseValues.keys()].filter((index) => denseValues[index] !== 0);
  const sparseMatrix = SparseMatrix.fromCsc({
    rows: rowCount,
    columns: columnCount,
    columnStarts: Array.from(
      { length: columnCount + 1 },
      (_, column) => nonzeroIndices.filter((index) => index < column * rowCount).length,
    ),
    rowIndices: nonzeroIndices.map((index) => index % rowCount),
    values: nonzeroIndices.map((index) => denseValues[index]),
  });
  const weights = Float64Array.from({ length: rowCount }, () => 0.5 + uniform());
  const [sparseFit, denseFit] = [sparseMatrix, Matrix.fromColumnMajor(denseValues, rowCount, columnCount)].map(
    (x) => pca({ components: 3 }).fitTransform(x, undefined, { weights }).fitted,
  );
  expectClose(sparseFit.loadings[2], denseFit.loadings[2], 1e-8);
});

it("projects the training rows bit-identically to transform, for any thread count", () => {
  const { normal } = createGenerator(5);
  const trainingData = Array.from({ length: 1003 }, () => Array.from({ length: 13 }, (_, column) => column + normal()));
  for (const threads of [1, 2]) {
    const step = pca({ components: 7, standardize: true });
    const { transformed, fitted } = step.fitTransform(trainingData, undefined, { threads });
    expect(toColumnMajorValues(transformed)).toEqual(toColumnMajorValues(fitted.transform(trainingData)));
  }
});
