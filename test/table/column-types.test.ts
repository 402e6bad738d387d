import { runInNewContext } from "node:vm";
import { describe, expect, test } from "vitest";
import {
  accuracy,
  fitGbdtRegressor,
  fitLinearRegression,
  fitRidge,
  imputer,
  meanSquaredError,
  oneHotEncoder,
  parseCsv,
  pipeline,
  Table,
  targetEncoder,
  toTable,
} from "../../src/index.ts";
import { expectClose, expectShrinkfitError } from "../support/assertions.ts";

const y = Array.from({ length: 60 }, (_, row) => 20 + 2 * row);
const integerStrings = y.map((value) => String(value / 2));

describe("numbers and dates held as text", () => {
  test.each([
    ["integers", integerStrings],
    ["integers with empty strings and a word", integerStrings.with(3, "").with(4, "pending")],
    ["a few decimals", y.map((value) => `${value % 3}.5`)],
    ["amounts", y.map((value) => `$1,${100 + value}`)],
    ["ISO dates", y.map((value) => new Date(864e5 * value).toJSON())],
  ])("%s are an error in every fit", (_, spend) => {
    const fits = [
      fitRidge,
      fitGbdtRegressor,
      ...[imputer(), oneHotEncoder(), targetEncoder()].map((step) => pipeline([step], fitRidge)),
    ];
    for (const fit of fits)
      for (const x of [spend.map((value) => ({ spend: value })), Table.fromColumns({ spend })])
        expectShrinkfitError(() => fit(x, y), "INVALID_INPUT", { columnName: "spend", mentions: "toTable" });
  });

  test("a declared number extrapolates", () => {
    const model = fitLinearRegression(toTable({ spend: integerStrings }, { types: { spend: "number" } }), y);
    expectClose(model.predict([{ spend: 100 }]), [200], 1e-9);
  });

  test("declared columns, IDs and short scales are categorical", () => {
    const ids = { id: integerStrings };
    const inputs = [
      toTable(ids, { types: { id: "text" } }),
      parseCsv(`id\n${integerStrings.join("\n")}`, { types: { id: "text" } }),
      Table.fromColumns({ id: y }).withColumn("id", (row) => String(row.id)),
      { id: integerStrings.with(59, "007") },
      { id: integerStrings.with(59, "7f3a") },
    ];
    for (const x of inputs) expect(fitRidge(x, y).featureNames).toHaveLength(60);
    expect(fitRidge({ rating: y.map((value) => String(value % 5)) }, y).featureNames).toHaveLength(5);
    expect(pipeline([oneHotEncoder({ columns: ["id"] })], fitRidge)(ids, y).model.featureNames).toHaveLength(60);
    expect(fitGbdtRegressor(ids, y, { categorical: ["id"], rounds: 2 }).predict(ids)).toHaveLength(60);
  });
});

test.each([
  ["number", ["1,234.5", "", "7%", null], [1234.5, null, 0.07, null]],
  ["number", ["1.234", "0,5"], [1234, 0.5]],
  ["date", ["01/02/2024", "13/02/2024"], [new Date("2024-02-01"), new Date("2024-02-13")]],
  ["boolean", ["yes", "FALSE"], [true, false]],
  ["boolean", [1, 0], [true, false]],
  ["text", [2.5, null], ["2.5", null]],
  ["text", [new Date("2024-02-01")], ["2024-02-01"]],
] as const)("toTable converts to %s: %j", (type, values, expected) => {
  expect(Array.from(toTable({ a: values }, { types: { a: type } }), ({ a }) => a)).toEqual(expected);
});

test("toTable rejects an invalid or ambiguous value, and an unknown column", () => {
  const convert = (values: unknown[], type: string) => () => toTable({ a: values }, { types: { a: type } });
  expectShrinkfitError(convert(["1", "x"], "number"), "INVALID_INPUT", { rowIndex: 1, columnName: "a" });
  expectShrinkfitError(convert(["01/02/2024"], "date"), "INVALID_INPUT", { rowIndex: 0, columnName: "a" });
  expectShrinkfitError(convert([5], "date"), "INVALID_INPUT", { rowIndex: 0, columnName: "a" });
  expectShrinkfitError(() => toTable({ a: [1] }, { types: { b: "text" } }), "UNKNOWN_COLUMN", { columnName: "b" });
});

test("BigInts are numbers, or text if one exceeds 2^53", () => {
  expect(meanSquaredError([1n, 2n], [1, 3])).toBe(0.5);
  expect(accuracy(BigInt64Array.of(1n, 2n), [1, 3])).toBe(0.5);
  expect(Table.fromColumns({ count: [1n, null, 3n], id: [7n, null, 2n ** 53n + 1n] }).toRecords()).toEqual([
    { count: 1, id: "7" },
    { count: null, id: null },
    { count: 3, id: "9007199254740993" },
  ]);
});

test("Temporal values and a Date from another realm are dates", () => {
  const day = new Date("2024-01-31");
  const values = [
    Temporal.PlainDate.from("2024-01-31"),
    Temporal.PlainDate.from("2024-01-31").withCalendar("gregory"),
    Temporal.PlainDateTime.from("2024-01-31T00:00"),
    Temporal.Instant.from("2024-01-31T00:00Z"),
    Temporal.ZonedDateTime.from("2024-01-31T09:00[Asia/Tokyo]"),
    runInNewContext("new Date('2024-01-31')"),
  ];
  expect(Table.fromColumns({ day: values }).column("day")).toEqual(values.map(() => day));
});

test("a key that a record lacks is an error in prediction, for one record or many", () => {
  const model = fitGbdtRegressor({ a: y, b: y }, y, { rounds: 2 });
  expectShrinkfitError(() => model.predict([{ a: 1 }]), "UNKNOWN_COLUMN", { columnName: "b" });
  expectShrinkfitError(() => model.predict([{ a: 1, b: 2 }, { a: 1 }]), "UNKNOWN_COLUMN", {
    columnName: "b",
    rowIndex: 1,
  });
  expect(
    model.predict([
      { a: 1, b: 2, unused: 0 },
      { a: 1, b: null },
    ]),
  ).toHaveLength(2);
});
