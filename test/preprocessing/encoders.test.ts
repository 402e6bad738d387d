import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import {
  hashEncoder,
  oneHotEncoder,
  ordinalEncoder,
  rateLevelEncoder,
  SparseMatrix,
  targetEncoder,
  topCategories,
} from "../../src/index.ts";
import { expectClose, expectShrinkfitError } from "../support/assertions.ts";
import { createGenerator } from "../support/random.ts";
import reference from "./fixtures/steps.json";
import { toColumnMajorValues } from "./support.ts";

it("one-hot encodes each level, with dense or sparse output", () => {
  const trainingData = { a: ["constructor", "__proto__", null], n: [5, 0, 7], code: [10, 9, 10] };
  for (const sparse of [true, false]) {
    const { fitted, transformed } = oneHotEncoder({ sparse, columns: ["a", "code"] }).fitTransform(trainingData);
    expect(transformed instanceof SparseMatrix).toBe(sparse);
    expect(transformed.names).toEqual(["a=__proto__", "a=constructor", "a=(missing)", "n", "code=9", "code=10"]);
    expect(toColumnMajorValues(transformed)).toEqual([0, 1, 0, 1, 0, 0, 0, 0, 1, 5, 0, 7, 0, 1, 0, 1, 0, 1]);
    expect(toColumnMajorValues(fitted.transform([{ a: "new", n: 2, code: "9" }]))).toEqual([0, 0, 0, 2, 1, 0]);
  }
  expect(oneHotEncoder().fitTransform({ a: [..."pqr"] }).transformed).toBeInstanceOf(SparseMatrix);
  expectShrinkfitError(
    () => oneHotEncoder({ columns: ["code"], sparse: true }).fitTransform(trainingData),
    "INVALID_INPUT",
    { columnName: "a" },
  );
  expectShrinkfitError(() => oneHotEncoder().fitTransform({ a: ["b"], "a=b": [1] }), "INVALID_INPUT", {
    columnName: "a=b",
  });
});

it("encodes levels as integers in sorted or specified order", () => {
  const trainingData = { size: ["small", "large", null], tone: ["b", "a", "c"] };
  const { fitted, transformed } = ordinalEncoder({ order: { size: ["small", "medium", "large"] } }).fitTransform(
    trainingData,
  );
  expect(toColumnMajorValues(transformed)).toEqual([0, 2, Number.NaN, 1, 0, 2]);
  expect(toColumnMajorValues(fitted.transform([{ size: "medium", tone: "new" }]))).toEqual([1, Number.NaN]);
  expectShrinkfitError(
    () => ordinalEncoder({ order: { size: ["small"] } }).fitTransform(trainingData),
    "INVALID_INPUT",
    { rowIndex: 1, columnName: "size", mentions: '"large"' },
  );
});

it("keeps the most frequent levels", async () => {
  const property = fc.property(fc.array(fc.constantFrom(..."abcdefghij"), { minLength: 1, size: "medium" }), (a) => {
    const countOccurrences = (level) => a.filter((otherLevel) => otherLevel === level).length;
    const retainedLevels = [...new Set(a)]
      .sort()
      .sort((first, second) => countOccurrences(second) - countOccurrences(first))
      .slice(0, 2);
    const { fitted } = topCategories({ count: 2 }).fitTransform({ a });
    expect(toColumnMajorValues(fitted.transform({ a: [...a, "new", null] }))).toEqual([
      ...a.map((level) => (retainedLevels.includes(level) ? level : "other")),
      "other",
      null,
    ]);
  });
  await fc.assert(property);
});

describe("hashEncoder", () => {
  it("hashes each cell by column name and level, independently of the training data", async () => {
    // FNV-1a of "a=b", then MurmurHash3's finalizer, in exact arithmetic.
    const multiplyUint32 = (first, second) => (first * second) % 2n ** 32n;
    const computeBucket = (text) => {
      let hash = [...text].reduce(
        (state, character) => multiplyUint32(state ^ BigInt(character.charCodeAt(0)), 16777619n),
        2166136261n,
      );
      hash = multiplyUint32(hash ^ (hash >> 16n), 0x85ebca6bn);
      hash = multiplyUint32(hash ^ (hash >> 13n), 0xc2b2ae35n);
      return Number((hash ^ (hash >> 16n)) % 5n);
    };
    const { fitted } = hashEncoder({ buckets: 5, columns: ["a", "b"] }).fitTransform([{ a: "other", n: 0, b: "7" }]);
    const recordArbitrary = fc.record({ a: fc.option(fc.string()), n: fc.nat(3), b: fc.nat(9) });
    const property = fc.property(fc.array(recordArbitrary, { minLength: 1 }), (records) => {
      const expected = records.map(({ a, n, b }) => {
        const row = [n, 0, 0, 0, 0, 0];
        for (const text of a === null ? [`b=${b}`] : [`a=${a}`, `b=${b}`]) row[1 + computeBucket(text)]++;
        return row;
      });
      expect(fitted.transform(records).toDense().toRows()).toEqual(expected);
    });
    await fc.assert(property);
  });

  it("distributes similar ids uniformly over buckets", () => {
    const id = Array.from({ length: 6400 }, (_, row) => `id${64 * row}`);
    const { columnStarts } = hashEncoder({ buckets: 64 }).fitTransform({ id }).transformed;
    const chiSquared = columnStarts
      .slice(1)
      .reduce((sum, end, bucket) => sum + (end - columnStarts[bucket] - 100) ** 2 / 100, 0);
    expect(chiSquared).toBeLessThan(110);
  });
});

describe("supervised encoders", () => {
  it("matches scikit-learn's smoothed means on new rows", () => {
    const { fitted } = targetEncoder().fitTransform(
      { a: reference.levels },
      reference.x.map((row) => row[1]),
    );
    expectClose(toColumnMajorValues(fitted.transform({ a: [..."abcd", "unseen"] })), reference.targetMeans, 1e-14);
  });

  it("outputs one column per class, and encodes missing values as a separate level", () => {
    const { fitted } = targetEncoder({ smoothing: 0 }).fitTransform(
      { a: ["p", "p", null, null], y: ["u", "v", "w", "w"] },
      "y",
    );
    expect(fitted.transform({ a: ["p", null, "new"] }).toRecords()).toEqual([
      { "a.u": 0.5, "a.v": 0.5, "a.w": 0 },
      { "a.u": 0, "a.v": 0, "a.w": 1 },
      { "a.u": 0.25, "a.v": 0.25, "a.w": 0.5 },
    ]);
  });

  it("bins levels from 1 to 5 relative to the overall rate, and encodes unseen levels as 3", () => {
    const positiveCounts = { a: 10, b: 17, c: 20, d: 23, e: 30 };
    const records = Object.entries(positiveCounts).flatMap(([level, positiveCount]) =>
      Array.from({ length: 100 }, (_, row) => ({ level, click: row < positiveCount ? "yes" : "no" })),
    );
    const encodeLevels = (options?) =>
      toColumnMajorValues(
        rateLevelEncoder(options)
          .fitTransform(records, "click")
          .fitted.transform({ level: [..."abcde", "new", null] }),
      );
    expect(encodeLevels()).toEqual([1, 2, 3, 4, 5, 3, 3]);
    expect(encodeLevels({ cuts: [0.05] })).toEqual([1, 1, 1, 1, 2, 1, 1]);
    expectShrinkfitError(
      () => rateLevelEncoder().fitTransform({ a: [..."pqr"] }, [1, 5, 9]),
      "INVALID_INPUT",
      "targetEncoder",
    );
    expectShrinkfitError(() => rateLevelEncoder().fitTransform(records), "INVALID_INPUT", "fitTransform(x, y)");
  });

  it.each([targetEncoder, rateLevelEncoder])(
    "does not leak the label of a row or its group into its encoding",
    async (createEncoder) => {
      const property = fc.property(fc.nat(), fc.nat(39), fc.boolean(), (seed, row, isGrouped) => {
        const { uniform } = createGenerator(seed);
        const drawCodes = (levelCount) => Array.from({ length: 40 }, () => Math.floor(levelCount * uniform()));
        const [x, y] = [{ few: drawCodes(3).map(String), id: drawCodes(1e9).map((code) => `u${code}`) }, drawCodes(2)];
        const groups = isGrouped ? drawCodes(8) : undefined;
        const flippedLabels = y.map((label, otherRow) =>
          otherRow === row || (groups && groups[otherRow] === groups[row]) ? 1 - label : label,
        );
        const encodeRows = (labels) =>
          createEncoder({ smoothing: 1 }).fitTransform(x, labels, { groups }).transformed.toRecords();
        expect(encodeRows(flippedLabels)[row]).toEqual(encodeRows(y)[row]);
      });
      await fc.assert(property);
    },
  );
});
