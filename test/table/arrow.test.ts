import * as flechette from "@uwdata/flechette";
import * as arrow from "apache-arrow";
import * as arquero from "arquero";
import { expect, test } from "vitest";
import { Table, toArrow, toTable } from "../../src/entries/data.ts";
import { expectShrinkfitError } from "../support/assertions.ts";

const day = new Date("2024-01-31");
const timestamp = new Date("1969-07-20T20:17:40Z");
const encodeDecimal = (unscaledValue) =>
  new Uint32Array(BigInt64Array.of(unscaledValue, unscaledValue < 0n ? -1n : 0n).buffer);

test.each([
  ["Int8", new arrow.Int8(), [-5, 7]],
  ["Uint32", new arrow.Uint32(), [4e9, 0]],
  ["Int64", new arrow.Int64(), [-(2n ** 40n) - 1n, 2n ** 53n - 1n], [-(2 ** 40) - 1, 2 ** 53 - 1]],
  ["Uint64 ids", new arrow.Uint64(), [2n ** 64n - 1n, 7n], ["18446744073709551615", "7"]],
  ["Float16", new arrow.Float16(), [0.5, -2]],
  ["Float32", new arrow.Float32(), [0.25, -2]],
  ["Float64", new arrow.Float64(), [0.1, -Infinity]],
  ["Decimal", new arrow.Decimal(2, 12, 128), [encodeDecimal(1234n), encodeDecimal(-5n)], [12.34, -0.05]],
  ["Bool", new arrow.Bool(), [true, false]],
  ["Utf8", new arrow.Utf8(), ["a", ""]],
  ["Utf8 beyond ASCII", new arrow.Utf8(), ["駐在", "b"]],
  ["LargeUtf8", new arrow.LargeUtf8(), ["a", "bc"]],
  ["Utf8View", new arrow.Utf8View(), ["a", "longer than twelve bytes"]],
  ["Dictionary", new arrow.Dictionary(new arrow.Utf8(), new arrow.Int8()), ["b", "a"]],
  ["Dictionary of numbers", new arrow.Dictionary(new arrow.Int32(), new arrow.Int32()), [70, 5]],
  ["Dictionary of dates", new arrow.Dictionary(new arrow.DateDay(), new arrow.Int8()), [day, new Date(0)]],
  ["TimeSecond", new arrow.TimeSecond(), [3, 0], [3000, 0]],
  ["DurationMicrosecond", new arrow.DurationMicrosecond(), [2500n, 0n], [2.5, 0]],
  ["DateDay", new arrow.DateDay(), [day, new Date(0)]],
  ["DateMillisecond", new arrow.DateMillisecond(), [day, new Date(0)]],
  ["TimestampSecond", new arrow.TimestampSecond(), [+day, +timestamp], [day, timestamp]],
  ["TimestampMicrosecond", new arrow.TimestampMicrosecond("UTC"), [+day, +timestamp], [day, timestamp]],
  ["TimestampNanosecond", new arrow.TimestampNanosecond(), [+day, +timestamp], [day, timestamp]],
  ["DurationSecond", new arrow.DurationSecond(), [2n, -3n], [2000, -3000]],
  ["TimeMicrosecond", new arrow.TimeMicrosecond(), [1500n, 0n], [1.5, 0]],
  ["Null", new arrow.Null(), [null, null]],
])("reads %s with nulls, in slices and in batches", (_, type, inputValues, expected = inputValues) => {
  const interleaveNulls = ([first, second]) => Array.from({ length: 21 }, (_, row) => [first, null, second][row % 3]);
  const arrowTable = new arrow.Table({ a: arrow.vectorFromArray(interleaveNulls(inputValues), type) });
  const readValues = (table) =>
    toTable(table)
      .toRecords()
      .map(({ a }) => a);
  expect(readValues(arrowTable)).toEqual(interleaveNulls(expected));
  const batchedTable = arrowTable.slice(10).concat(arrowTable.slice(1, 2), arrowTable.slice(2, 7));
  expect(readValues(batchedTable)).toEqual([
    ...interleaveNulls(expected).slice(10),
    ...interleaveNulls(expected).slice(1, 7),
  ]);
  expect(readValues(arrowTable.slice(0, 0))).toEqual([]);
  const bytes = arrow.tableToIPC(arrowTable.concat(arrowTable));
  const conversions = { useBigInt: true, useBigIntTimestamp: true, useDecimalInt: true };
  for (const options of [{}, { useDate: true }, conversions])
    expect(readValues(flechette.tableFromIPC(bytes, options))).toEqual([
      ...interleaveNulls(expected),
      ...interleaveNulls(expected),
    ]);
});

test("merges batches with different dictionaries by level", () => {
  const [first, second] = [
    ["a", "b"],
    ["b", "c"],
  ].map((levels) => arrow.vectorFromArray(levels));
  expect(toTable(new arrow.Table({ level: first.concat(second) })).column("level")).toEqual(["a", "b", "b", "c"]);
});

test("toTable copies its input and rejects nested columns", () => {
  const values = Float64Array.of(1, 2);
  const table = toTable(arrow.tableFromArrays({ values }));
  values.fill(0);
  expect(table.column("values")).toEqual(Float64Array.of(1, 2));
  expectShrinkfitError(() => toTable(arrow.tableFromJSON([{ nested: { a: 1 } }])), "INVALID_INPUT", {
    rowIndex: 0,
    columnName: "nested",
  });
});

test("reads an Arquero table", () => {
  const records = [
    { when: timestamp, level: "a", count: 2 ** 40, flag: true },
    { when: null, level: null, count: 3, flag: false },
  ];
  expect(toTable(arquero.from(records).toArrow()).toRecords()).toEqual(records);
});

test("toArrow preserves order, types and missing values through Arrow IPC", () => {
  const table = Table.fromColumns({
    text: ["é", null, "b"],
    other: ["x", "y", "x"],
    flag: [true, false, null],
    when: [null, day, timestamp],
  }).withColumn("1", [0.1, null, -3]);
  const restoredTable = arrow.tableFromIPC(arrow.tableToIPC(toArrow(table, arrow)));
  expect(restoredTable.schema.fields.map(String)).toEqual([
    "text: Dictionary<Int32, Utf8>",
    "other: Dictionary<Int32, Utf8>",
    "flag: Bool",
    "when: Timestamp<MILLISECOND, UTC>",
    "1: Float64",
  ]);
  expect([...restoredTable.getChild("1")]).toEqual([0.1, null, -3]);
  expect([...restoredTable.getChild("text")]).toEqual(["é", null, "b"]);
  expect(toTable(restoredTable).toRecords()).toEqual(table.toRecords());
  expect(toArrow(table.slice(0, 0), arrow).numRows).toBe(0);
  expectShrinkfitError(() => toArrow(table), "INVALID_INPUT", "import * as arrow");
});
