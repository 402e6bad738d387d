import { inspect } from "node:util";
import { describe, expect, test } from "vitest";
import { Table } from "../../src/table/table.ts";
import { expectShrinkfitError } from "../support/assertions.ts";

const records = [
  { placement: "feed", spend: 3.5, paid: true, day: new Date("2024-01-31") },
  { placement: null, spend: 0, paid: false, day: null },
  { placement: "story", spend: null, paid: null, day: new Date("2024-02-01T09:30Z") },
];
const table = Table.fromRecords(records);

describe("Table", () => {
  test("preserves each column's type and missing values", () => {
    expect(table.types).toEqual({ placement: "text", spend: "number", paid: "boolean", day: "date" });
    expect(table.toRecords()).toEqual(records);
    expect(table.column("placement")).toEqual(["feed", null, "story"]);
    expect(table.column("spend")).toEqual(Float64Array.of(3.5, 0, Number.NaN));
    expect(table.numbers("paid")).toEqual(Float64Array.of(1, 0, Number.NaN));
    expect(JSON.stringify(table)).toBe(JSON.stringify(records));
  });

  test("copies input and output arrays", () => {
    const [first, second, names] = [Float64Array.of(3, 1), Float64Array.of(4, 2), ["b", "a"]];
    const result = Table.fromColumns({ a: first }).withColumn("b", second).select(names);
    for (const array of [first, second, result.column("a"), result.numbers("b")]) array.fill(9);
    names.reverse();
    expect(result.toRecords()).toEqual([
      { b: 4, a: 3 },
      { b: 2, a: 1 },
    ]);
    expect(() => result.names.push("c")).toThrow(TypeError);
  });

  test("selects, drops, renames and replaces columns", () => {
    expect(table.select(["paid", "placement"]).names).toEqual(["paid", "placement"]);
    expect(table.drop(["paid", "placement"]).names).toEqual(["spend", "day"]);
    expect(table.drop(table.names).rows).toBe(3);
    expect(table.rename({ placement: "spend", spend: "placement" }).column("spend")).toEqual(table.column("placement"));
    const replacedTable = table.withColumn("spend", ["a", "b", "c"]);
    expect([replacedTable.names, replacedTable.column("spend")]).toEqual([table.names, ["a", "b", "c"]]);
  });

  test("a missing number fails comparisons and propagates through arithmetic in callbacks", () => {
    expect(table.filter((row) => row.spend < 1).column("spend")).toEqual(Float64Array.of(0));
    expect(table.withColumn("twice", (row) => 2 * row.spend).column("twice")).toEqual(
      Float64Array.of(7, 0, Number.NaN),
    );
    expect(table.filter((row, index) => row.placement === undefined || index === 2).toRecords()).toEqual(
      records.slice(1),
    );
  });

  test("a callback sees every missing value as undefined, and an unknown column is an error", () => {
    expect(table.withColumn("spend", (row) => row.spend ?? 7).column("spend")).toEqual(Float64Array.of(3.5, 0, 7));
    expect(table.filter((row) => row.paid === undefined || row.day === undefined).rows).toBe(2);
    expectShrinkfitError(() => table.filter((row) => row.spent !== 1), "UNKNOWN_COLUMN", { columnName: "spent" });
    expect(table.withColumn("json", (row) => JSON.stringify(row)).column("json")[1]).toBe('{"spend":0,"paid":false}');
  });

  test("iterates over independent records, and takes the first rows", () => {
    expect([...table]).toEqual(records);
    expect([table.takeFirst(2).toRecords(), table.takeFirst(9).rows]).toEqual([records.slice(0, 2), 3]);
    expectShrinkfitError(() => table.takeFirst(-1), "INVALID_INPUT", "count");
  });

  test("fills missing values by column or by type", () => {
    const filledTable = table.fillMissing({ placement: "other", paid: false });
    expect(filledTable.toRecords()).toEqual([
      records[0],
      { ...records[1], placement: "other" },
      { ...records[2], paid: false },
    ]);
    expect(table.fillMissing(-1).toRecords()).toEqual([records[0], records[1], { ...records[2], spend: -1 }]);
    expect(
      Table.fromColumns({ note: [null, null] })
        .fillMissing({ note: "a" })
        .column("note"),
    ).toEqual(["a", "a"]);
    expectShrinkfitError(() => table.fillMissing({ spend: "none" }), "INVALID_INPUT", { columnName: "spend" });
    expectShrinkfitError(() => table.fillMissing({ spent: 0 }), "UNKNOWN_COLUMN", { columnName: "spent" });
    expectShrinkfitError(() => table.fillMissing(null), "INVALID_INPUT", "missing");
  });

  const ads = Table.fromColumns({
    age: ["old", "young", null, "old", "young", "old", null],
    week: [10, 2, 2, 2, 2, 10, 2],
    clicks: [1, 2, 4, null, 16, 32, 64],
    isPaid: [true, true, false, false, true, false, true],
    note: [..."abcdefg"],
  });

  test("sorts stably by several columns, with missing values last", () => {
    expect(ads.sortBy(["age", "week"]).column("note").join("")).toBe("dafbecg");
    expect(ads.sortBy("clicks", { descending: true }).column("note").join("")).toBe("gfecbad");
  });

  test("sums number and boolean columns by key, with missing keys as one group", () => {
    expect(ads.sumBy(["age", "week"]).toRecords()).toEqual([
      { age: "old", week: 2, clicks: null, isPaid: 0 },
      { age: "old", week: 10, clicks: 33, isPaid: 1 },
      { age: "young", week: 2, clicks: 18, isPaid: 2 },
      { age: null, week: 2, clicks: 68, isPaid: 1 },
    ]);
    expect(ads.sumBy([]).toRecords()).toEqual([{ week: 30, clicks: 119, isPaid: 4 }]);
    expect(ads.takeFirst(0).sumBy("age").rows).toBe(0);
  });

  test("takes, slices and drops rows", () => {
    expect(table.take([2, 0, 0]).toRecords()).toEqual([records[2], records[0], records[0]]);
    for (const range of [[], [1], [-2], [0, -1], [2, 1], [1, 9]])
      expect(table.slice(...range).toRecords()).toEqual(records.slice(...range));
    expect(table.dropMissing().toRecords()).toEqual([records[0]]);
    expect(table.dropMissing(["placement"]).toRecords()).toEqual([records[0], records[2]]);
  });

  test("samples uniformly, in row order and deterministically by seed", () => {
    const tenRowTable = Table.fromColumns({ row: Array.from({ length: 10 }, (_, row) => row) });
    const selectionCounts = new Array(10).fill(0);
    for (let seed = 0; seed < 2000; seed++) {
      const [first, second, third] = tenRowTable.sample(3, { seed }).numbers("row");
      expect(first < second && second < third).toBe(true);
      for (const row of [first, second, third]) selectionCounts[row]++;
    }
    for (const count of selectionCounts) expect(Math.abs(count - 600)).toBeLessThan(80);
    expect(tenRowTable.sample(0.5).toRecords()).toEqual(tenRowTable.sample(5, { seed: 0 }).toRecords());
    expect(tenRowTable.sample(99).rows).toBe(10);
  });

  test("supports column names from Object.prototype", () => {
    const prototypeKeyRecords = JSON.parse('[{"__proto__": "constructor", "constructor": "__proto__"}]');
    const result = Table.fromRecords(prototypeKeyRecords)
      .rename({})
      .filter(({ constructor: level }) => level === "__proto__");
    expect(JSON.stringify(result)).toBe(JSON.stringify(prototypeKeyRecords));
    expect(Object.keys(result.types)).toEqual(["__proto__", "constructor"]);
  });

  test("rejects invalid arguments", () => {
    expectShrinkfitError(() => table.column("spent"), "UNKNOWN_COLUMN", { columnName: "spent", mentions: '"spend"' });
    expectShrinkfitError(() => table.select("placement"), "INVALID_INPUT", "names");
    expectShrinkfitError(() => table.select(["day", "day"]), "INVALID_INPUT", { columnName: "day" });
    expectShrinkfitError(() => table.rename({ day: "paid" }), "INVALID_INPUT", { columnName: "paid" });
    expectShrinkfitError(() => table.numbers("placement"), "INVALID_INPUT", { columnName: "placement" });
    for (const row of [3, -1, 0.5, true]) expectShrinkfitError(() => table.take([row]), "INVALID_INPUT", "row index");
    expectShrinkfitError(() => table.withColumn("new", [1]), "SHAPE_MISMATCH", { columnName: "new" });
    expectShrinkfitError(() => table.sample(1.5), "INVALID_INPUT", "1.5");
    expectShrinkfitError(() => Table.fromColumns([[1]]), "INVALID_INPUT", "columns");
    expectShrinkfitError(() => new Table(records), "INVALID_INPUT", "fromRecords");
  });

  test("displays its first rows, with HTML escaped in notebooks", () => {
    expect(inspect(table)).toMatch(/3 rows × 4 columns[\s\S]*feed +3\.5 +true +2024-01-31\n/);
    const html = Table.fromColumns({ "<b>": ["<script>"] })[Symbol.for("Jupyter.display")]()["text/html"];
    expect(html).not.toMatch(/<b>|<script>/);
  });

  test("handles a million rows", () => {
    const largeTable = Table.fromColumns({ row: new Float64Array(1e6).map((_, row) => row) });
    expect(
      largeTable
        .filter(({ row }) => row % 2 === 0)
        .sample(0.5)
        .dropMissing().rows,
    ).toBe(250_000);
  });
});
