import * as fc from "fast-check";
import { expect, test } from "vitest";
import { parseCsv } from "../../../src/io/csv/read.ts";
import { toCsv } from "../../../src/io/csv/write.ts";
import { Table } from "../../../src/table/table.ts";

test("formats text, numbers, booleans, dates and missing values", () => {
  const records = [
    { name: 'a "b", c', spend: -1.5, paid: true, day: new Date("2024-01-31") },
    { name: null, spend: 1e21, paid: null, day: new Date("2024-01-31T09:30Z") },
  ];
  expect(toCsv(records)).toBe('name,spend,paid,day\n"a ""b"", c",-1.5,true,2024-01-31\n,1e+21,,2024-01-31T09:30:00Z\n');
  expect(toCsv({ a: [1.125], b: [2] }, { delimiter: ";", decimal: ",", header: false, byteOrderMark: true })).toBe(
    "\ufeff1,1250;2\n",
  );
});

test("escapes formulas in cells and column names", () => {
  const text = ["=1+1", "+a", "-a", "@a", "\tb", " =c", "'=d", "a;=e"];
  const csvText = toCsv({ "=name": text });
  expect(csvText).toBe(`'=name\n'=1+1\n'+a\n'-a\n'@a\n"'\tb"\n' =c\n''=d\n"a;=e"\n`);
  expect(parseCsv(csvText).column("=name")).toEqual(text);
});

test("IDs, missing-value tokens, whitespace and numeric names round-trip with default options", () => {
  const tables = [
    { id: ["007", "7"], text: ["NA", ""], padded: [" a ", null] },
    { 2023: [1, 2], 2024: [3, 4] },
    { only: [1, null, 2] },
  ];
  for (const columns of tables)
    expect(parseCsv(toCsv(columns)).toRecords()).toEqual(Table.fromColumns(columns).toRecords());
});

test("any table round-trips when its types are declared", async () => {
  const specialCharacterText = fc.string({
    unit: fc.constantFrom(...",;|\t\"' \n\r=-+1.0eé\u0301\ufeff".split(""), "NA", "😀", "true"),
    maxLength: 4,
  });
  const date = fc.date({ min: new Date("1000-01-01"), max: new Date("9999-01-01"), noInvalidDate: true });
  const valueArbitraries = [
    specialCharacterText,
    fc.string({ unit: "binary" }),
    fc.double(),
    fc.integer().map((integer) => integer / 1000),
    fc.boolean(),
    date,
  ];
  const tables = fc.integer({ min: 0, max: 8 }).chain((rowCount) =>
    fc.array(
      fc.oneof(
        ...valueArbitraries.map((valueArbitrary) =>
          fc.array(fc.option(valueArbitrary), { minLength: rowCount, maxLength: rowCount }),
        ),
      ),
      {
        minLength: 1,
        maxLength: 4,
      },
    ),
  );
  const options = fc.record({ delimiter: fc.constantFrom(",", ";", "\t", "|"), decimal: fc.constantFrom(".", ",") });
  const property = fc.property(tables, options, (columns, writeOptions) => {
    const table = Table.fromColumns(Object.fromEntries(columns.map((values, index) => [`c${index}`, values])));
    expect(parseCsv(toCsv(table, writeOptions), { types: table.types }).toRecords()).toEqual(table.toRecords());
  });
  await fc.assert(property, { numRuns: 3000 });
});
