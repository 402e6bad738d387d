import { expect, test } from "vitest";
import { describe, rateBy, valueCounts } from "../../src/entries/data.ts";
import { SparseMatrix } from "../../src/linalg/sparse-matrix.ts";
import { expectClose, expectShrinkfitError } from "../support/assertions.ts";

test("describe returns the statistics for each column type", () => {
  const [size, kind, empty] = describe({
    size: [1, 2, null, 4, 9].map((value) => value && 1e12 + value),
    kind: ["b", "a", "b", null, "a"],
    empty: new Array(5).fill(null),
  });
  expect(size).toEqual({
    name: "size",
    type: "number",
    count: 4,
    missing: 1,
    mean: 1e12 + 4,
    standardDeviation: Math.sqrt(38 / 3),
    minimum: 1e12 + 1,
    lowerQuartile: 1e12 + 1.75,
    median: 1e12 + 3,
    upperQuartile: 1e12 + 5.25,
    maximum: 1e12 + 9,
  });
  expect(kind).toEqual({ name: "kind", type: "text", count: 4, missing: 1, distinct: 2, commonest: "a" });
  expect(empty).toEqual({ name: "empty", type: "number", count: 0, missing: 5 });
  expect(describe({ tenth: new Array(10).fill(0.1) })[0]).toMatchObject({ mean: 0.1, standardDeviation: 0 });
  expect(String(describe({ day: [new Date("2024-01-31")] }))).toMatch(/day +0 +2024-01-31/);
});

test("valueCounts sorts by count, then by value, and distinguishes the pooled entry from a level", () => {
  const x = { level: ["other", "b", null, "other", "a", "c", "other", null] };
  expect(valueCounts(x, "level", { top: 3 })).toEqual([
    { value: "other", isOther: false, rows: 3, share: 3 / 8 },
    { value: null, isOther: false, rows: 2, share: 2 / 8 },
    { value: "a", isOther: false, rows: 1, share: 1 / 8 },
    { value: "other", isOther: true, rows: 2, share: 2 / 8 },
  ]);
  expect(valueCounts(x, "level", { sort: "value" }).map(({ value }) => value)).toEqual(["a", "b", "c", "other", null]);
  expect(valueCounts({ flag: [true, false, true] }, "flag").map(({ value }) => value)).toEqual([true, false]);
  const sparse = SparseMatrix.fromCsc({ rows: 3, columns: 1, columnStarts: [0, 1], rowIndices: [1], values: [5] });
  expect(valueCounts(sparse, "x0").map(({ value, rows }) => [value, rows])).toEqual([
    [0, 2],
    [5, 1],
  ]);
});

test("top-k selection matches a full sort", () => {
  const x = { id: Array.from({ length: 5000 }, (_, row) => (row * row) % 1013) };
  expect(valueCounts(x, "id", { top: 7 }).slice(0, 7)).toEqual(valueCounts(x, "id").slice(0, 7));
});

test("rateBy gives Wilson's intervals", () => {
  // Newcombe (1998), Statistics in Medicine 17, table II: 81 of 263, 0 of 20 and 1 of 29.
  const rows = [
    [81, 263],
    [1, 29],
    [0, 20],
  ].flatMap(([positives, count], site) =>
    Array.from({ length: count }, (_, row) => ({ site, click: row < positives ? "yes" : "no" })),
  );
  const rates = rateBy(rows, "site", "click");
  expect(rates.positive).toBe("yes");
  expectClose(
    rates.flatMap(({ lower, upper }) => [lower, upper]),
    [0.2553, 0.3662, 0.0061, 0.1718, 0, 0.1611],
    5e-5,
  );
  expect(rateBy(rows, "site", "click", { top: 1, positive: "no" })[1]).toMatchObject({
    isOther: true,
    rows: 49,
    positives: 48,
    rate: 48 / 49,
  });
});

test("rateBy defaults to the label 1 even if no row has it, and rejects an ambiguous label", () => {
  expect(rateBy({ a: [1, 1] }, "a", [0, 0])[0].rate).toBe(0);
  expect(rateBy({ a: [1, 1] }, "a", [true, true])[0].rate).toBe(1);
  expectShrinkfitError(() => rateBy({ a: [1, 1, 1] }, "a", [1, 2, 3]), "INVALID_INPUT", "positive");
  expectShrinkfitError(() => rateBy({ a: [1, 1] }, "a", ["no", "yes"], { positive: "Yes" }), "INVALID_INPUT", '"Yes"');
  expectShrinkfitError(() => rateBy({ a: [1, 1] }, "a", [0, null]), "MISSING_VALUE", { rowIndex: 1 });
});
