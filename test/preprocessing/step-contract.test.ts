// The contract that every step must satisfy.
import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import * as shrinkfit from "../../src/index.ts";
import { expectClose, expectShrinkfitError } from "../support/assertions.ts";
import { createGenerator } from "../support/random.ts";
import { toColumnMajorValues } from "./support.ts";

const { loadModel, Matrix, ShrinkfitError, SparseMatrix } = shrinkfit;

const NUMERIC_STEP_OPTIONS = {
  standardScaler: { center: true },
  minMaxScaler: {},
  robustScaler: { center: true },
  powerTransformer: { center: true },
  imputer: { indicator: true },
  pca: { components: 2, standardize: true, columns: ["x0", "x1", "x3"] },
  dropCorrelated: { threshold: 0.3 },
};
const CATEGORICAL_OPTIONS = { columns: ["x2"] };
const SPARSE_CAPABLE_STEP_OPTIONS = {
  ...NUMERIC_STEP_OPTIONS,
  oneHotEncoder: CATEGORICAL_OPTIONS,
  ordinalEncoder: CATEGORICAL_OPTIONS,
  targetEncoder: CATEGORICAL_OPTIONS,
  rateLevelEncoder: CATEGORICAL_OPTIONS,
  hashEncoder: { ...CATEGORICAL_OPTIONS, buckets: 8 },
};
const ALL_STEP_OPTIONS = {
  ...SPARSE_CAPABLE_STEP_OPTIONS,
  topCategories: { count: 2 },
  timeParts: { columns: ["x3"], format: "milliseconds" },
};

const SINGLE_ROW_ERROR_CODES = {
  pca: "INVALID_OPTION",
  targetEncoder: "TOO_FEW_ROWS",
  rateLevelEncoder: "TOO_FEW_ROWS",
};

function createDataset(seed: number) {
  const { uniform, normal } = createGenerator(seed);
  const x = Array.from({ length: 40 }, (_, row) => {
    const firstValue = uniform() < 0.5 ? 0 : normal();
    return [firstValue, firstValue + Math.exp(normal()), row % 3, 1.7e12 + Math.round(1e9 * normal())];
  });
  return {
    x,
    y: x.map((_, row) => Number(row < 2 ? row : uniform() < 0.4)),
    weights: x.map((_, row) => (row < 3 ? 1 : Math.floor(4 * uniform()))),
  };
}

const checkRandomDatasets = (checkDataset) =>
  fc.assert(
    fc.property(fc.nat(), (seed) => checkDataset(createDataset(seed))),
    { numRuns: 4 },
  );
const toSparse = (x) => SparseMatrix.fromDense(Matrix.fromRows(x));

describe.each(Object.entries(ALL_STEP_OPTIONS))("%s", (name, options) => {
  const step = Reflect.get(shrinkfit, name)(options);
  const toRecords = (x) =>
    x.map(([x0, x1, x2, x3], row) => ({
      x0: name === "imputer" && row % 7 === 0 ? null : x0,
      x1,
      x2: `level ${x2}`,
      x3,
    }));

  it("transforms a row identically in a batch, alone, with reordered columns, and after loading", () =>
    checkRandomDatasets(({ x, y }) => {
      const records = toRecords(x);
      const { fitted, transformed } = step.fitTransform(records, y);
      expect(transformed.names).toEqual(fitted.featureNames);
      const batchValues = toColumnMajorValues(fitted.transform(records));
      const loadedStep = loadModel(JSON.stringify(fitted));
      expect(JSON.stringify(loadedStep)).toBe(JSON.stringify(fitted));
      expect(String(loadedStep)).toContain(name);
      for (const row of [0, 5, 39]) {
        const { x0, x1, x2, x3 } = records[row];
        expect(toColumnMajorValues(loadedStep.transform([{ extra: {}, x3, x2, x1, x0 }]))).toEqual(
          batchValues.filter((_, index) => index % 40 === row),
        );
      }
      expect(fitted.transform([]).rows).toBe(0);
    }));

  it("ignores zero-weight rows when fitting, and still transforms them", () =>
    checkRandomDatasets(({ x, y, weights }) => {
      const records = toRecords(x);
      const dropZeroWeightRows = (list) => list.filter((_, index) => weights[index % 40] > 0);
      const corruptedLabels = y.map((label, row) => (weights[row] > 0 ? label : 1e6));
      const fullResult = step.fitTransform(records, corruptedLabels, { weights });
      const subsetResult = step.fitTransform(dropZeroWeightRows(records), dropZeroWeightRows(y), {
        weights: dropZeroWeightRows(weights),
      });
      expect(JSON.stringify(fullResult.fitted)).toBe(JSON.stringify(subsetResult.fitted));
      expect(dropZeroWeightRows(toColumnMajorValues(fullResult.transformed))).toEqual(
        toColumnMajorValues(subsetResult.transformed),
      );
    }));

  if (name in NUMERIC_STEP_OPTIONS)
    it("treats integer weights as repeated rows", () =>
      checkRandomDatasets(({ x, y, weights }) => {
        const repeatedRows = x.flatMap((row, index) => Array(weights[index]).fill(row));
        const expected = toColumnMajorValues(step.fitTransform(repeatedRows).fitted.transform(x));
        for (const input of [x, toSparse(x)])
          expectClose(toColumnMajorValues(step.fitTransform(input, y, { weights }).transformed), expected, 1e-5);
      }));

  if (name in SPARSE_CAPABLE_STEP_OPTIONS)
    it("returns the same values for sparse and dense input, and does not mutate the input", () =>
      checkRandomDatasets(({ x, y }) => {
        const sparse = toSparse(x);
        const { transformed } = step.fitTransform(sparse, y);
        expect(transformed).toBeInstanceOf(SparseMatrix);
        expectClose(toColumnMajorValues(transformed), toColumnMajorValues(step.fitTransform(x, y).transformed), 1e-5);
        expect(sparse.toDense().toRows()).toEqual(x);
      }));

  const singleRowErrorCode = SINGLE_ROW_ERROR_CODES[name];
  it(
    singleRowErrorCode ? `throws ${singleRowErrorCode} for a single row` : "fits a single row, with no NaN output",
    () => {
      const fitSingleRow = () => step.fitTransform(toRecords(createDataset(1).x).slice(1, 2), [1]);
      if (singleRowErrorCode) return expectShrinkfitError(fitSingleRow, singleRowErrorCode);
      const { transformed } = fitSingleRow();
      expect(transformed.rows).toBe(1);
      expect(toColumnMajorValues(transformed).filter(Number.isNaN)).toEqual([]);
    },
  );

  it("transforms every row or throws ShrinkfitError for a corrupted saved step", () => {
    const { x, y } = createDataset(1);
    const records = toRecords(x);
    const expectNoUnexpectedError = (action) => {
      try {
        action();
      } catch (error) {
        expect(error).toBeInstanceOf(ShrinkfitError);
      }
    };
    const saved = step.fitTransform(records, y).fitted.toJSON();
    for (const field of Object.keys(saved)) {
      for (const invalidValue of [null, -1, 1e9, "text", [], [[]], ["x1"], [[[1]]], {}]) {
        expectNoUnexpectedError(() =>
          expect(loadModel({ ...saved, [field]: invalidValue }).transform(records).rows).toBe(40),
        );
      }
    }
  });
});
