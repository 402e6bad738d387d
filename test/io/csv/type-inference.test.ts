import * as fc from "fast-check";
import { expect, test } from "vitest";
import { ShrinkfitError } from "../../../src/core/errors.ts";
import { parseCsv } from "../../../src/io/csv/read.ts";
import { expectShrinkfitError } from "../../support/assertions.ts";
import { createGenerator } from "../../support/random.ts";

function parseColumn(cells, options = {}, delimiter = ";") {
  const text = `a${delimiter}b\n${cells.map((cell) => `${cell}${delimiter}x\n`).join("")}`;
  return parseCsv(text, options)
    .toRecords()
    .map(({ a }) => a);
}
const createArray = (length, createElement) => Array.from({ length }, (_, index) => createElement(index));

test.each([
  [["9007199254740993", "9007199254740992"]],
  [["9007199254740993.0", "9007199254740992.0"]],
  [["1e5", "7f3a"]],
  [["007", "7"]],
  [["12e45678", "12345678"]],
  [["0x1F", "10"]],
  [["25-34", "65+"]],
  [["1.2.3", "1.2"]],
  [["10²", "3"]],
  [["2024-02-30", "2024-01-01"]],
  [["None", "None"]],
  [["NA", "EU"]],
  [["+", "-"]],
])("%j is inferred as text, unchanged", (cells) => {
  expect(parseColumn(cells)).toEqual(cells);
});

test.each([
  [
    ["1e5", "-.5", "+3", "5.", "1E-3"],
    [1e5, -0.5, 3, 5, 0.001],
  ],
  [
    ["1,234.5", "12,34,567", "1'000"],
    [1234.5, 1234567, 1000],
  ],
  [
    ["1.234,5", "1\u00a0234", "-0,5"],
    [1234.5, 1234, -0.5],
  ],
  [
    ["7%", "12.5 %", "0"],
    [0.07, 0.125, 0],
  ],
  [
    ["$1.50", "-$2", "$-3", "($4.25)", "5"],
    [1.5, -2, -3, -4.25, 5],
  ],
  [
    ["1.234,50-", "7-", "3"],
    [-1234.5, -7, 3],
  ],
  [
    ["1.23e+2", "1.2e+0"],
    [123, 1.2],
  ],
  [
    ["1,23E+02", "1,5"],
    [123, 1.5],
  ],
  [
    ["1,50 €", "−2 €"],
    [1.5, -2],
  ],
  [
    ["１２", "inf", "-Infinity"],
    [12, Infinity, -Infinity],
  ],
  [
    ["1", "", "NA", "n/a", "NULL", "?", "-", "None", "#DIV/0!", "."],
    [1, ...new Array(9).fill(null)],
  ],
  [
    ["a", "", "NA", "?", "-", "None"],
    ["a", null, null, null, null, "None"],
  ],
  [
    ["TRUE", "false", ""],
    [true, false, null],
  ],
  [
    ["e\u0301", "é ", "é"],
    ["é", "é", "é"],
  ],
])("%j is read as %j", (cells, values) => {
  expect(parseColumn(cells)).toEqual(values);
});

test.each([
  ["2024-01-31", "2024-01-31"],
  ["2024/1/31", "2024-01-31"],
  ["31/01/2024", "2024-01-31"],
  ["1/31/24 1:05 PM", "2024-01-31T13:05Z"],
  ["01.02.2024 00:30:15", "2024-02-01T00:30:15Z"],
  ["2 Sept 2024", "2024-09-02"],
  ["January 2, 2024, 12:00 AM", "2024-01-02"],
  ["2024-01-31T09:30:00.250+05:30", "2024-01-31T04:00:00.250Z"],
])("%s is the date %s", (cell, date) => {
  expect(parseColumn([cell])).toEqual([new Date(date)]);
});

test("an ambiguous format is resolved by another column or by an option", () => {
  expectShrinkfitError(() => parseColumn(["1.234", "2.500"]), "INVALID_FILE", {
    rowIndex: 0,
    columnName: "a",
    mentions: "decimal",
  });
  expectShrinkfitError(() => parseColumn(["1,234"], {}, "\t"), "INVALID_FILE", {
    rowIndex: 0,
    columnName: "a",
    mentions: "decimal",
  });
  expect([
    parseColumn(["1.234"], { decimal: "," }),
    parseColumn(["1.234"], { decimal: "." }),
    parseColumn(["1.234"], {}, ","),
  ]).toEqual([[1234], [1.234], [1.234]]);
  expect(parseCsv("a;b\n1.234;0,5").toRecords()).toEqual([{ a: 1234, b: 0.5 }]);
  expect(parseCsv("a;b\n1.234;0.5").toRecords()).toEqual([{ a: 1.234, b: 0.5 }]);
  expect(parseCsv('a,b\n"1,2",0.5').toRecords()).toEqual([{ a: "1,2", b: 0.5 }]);
  expectShrinkfitError(() => parseColumn(["01/02/2024"]), "INVALID_FILE", {
    rowIndex: 0,
    columnName: "a",
    mentions: "dateOrder",
  });
  expect(parseColumn(["01/02/2024"], { dateOrder: "monthFirst" })).toEqual([new Date("2024-01-02")]);
  expect(parseCsv("a,b\n01/02/2024,13/02/2024").column("a")).toEqual([new Date("2024-02-01")]);
});

test("rejects mixed formats, mixed units and text outliers in numeric columns", () => {
  expectShrinkfitError(() => parseColumn(["1.5", "2,5"]), "INVALID_FILE", {
    rowIndex: 1,
    columnName: "a",
    mentions: '"2,5"',
  });
  expectShrinkfitError(() => parseColumn(["13/01/2024", "01/13/2024"]), "INVALID_FILE", {
    rowIndex: 1,
    columnName: "a",
    mentions: '"01/13/2024"',
  });
  expectShrinkfitError(() => parseColumn(["$1", "€2"]), "INVALID_FILE", { rowIndex: 0, columnName: "a" });
  expectShrinkfitError(() => parseColumn(["5%", "5"]), "INVALID_FILE", { rowIndex: 0, columnName: "a" });
  const cellsWithOneText = [...createArray(30, (row) => `${row}.5`), "pending"];
  expectShrinkfitError(() => parseColumn(cellsWithOneText), "INVALID_FILE", {
    rowIndex: 30,
    columnName: "a",
    mentions: 'missing: ["pending"]',
  });
  expect(parseColumn(cellsWithOneText, { missing: ["pending"] }).slice(29)).toEqual([29.5, null]);
  expectShrinkfitError(() => parseColumn([...createArray(30, String), "<5"]), "INVALID_FILE", {
    rowIndex: 30,
    columnName: "a",
  });
  const cellsWithRepeatedText = createArray(40_000, (row) =>
    row > 20_000 && row % 100 === 0 ? "pending" : `${row}.5`,
  );
  expectShrinkfitError(() => parseColumn(cellsWithRepeatedText), "INVALID_FILE", {
    rowIndex: 20100,
    columnName: "a",
    mentions: 'missing: ["pending"]',
  });
});

test("the types and missing options override inference", () => {
  expect(parseColumn(["1.50", "2"], { types: { a: "text" } })).toEqual(["1.50", "2"]);
  expect(parseColumn(["007", "10000000000000000000"], { types: { a: "number" } })).toEqual([7, 1e19]);
  expect(parseColumn(["yes", "0"], { types: { a: "boolean" } })).toEqual([true, false]);
  expectShrinkfitError(() => parseColumn(["1", "x"], { types: { a: "number" } }), "INVALID_FILE", {
    rowIndex: 1,
    columnName: "a",
  });
  expect(parseColumn(["-999.0", "1"], { missing: ["-999"] })).toEqual([null, 1]);
  expect(parseColumn(["-9,50", "1,5"], { missing: ["-9,5"] })).toEqual([null, 1.5]);
  expect(parseColumn(["-1,000", "-1", "0.5"], { missing: ["-1"] })).toEqual([-1000, null, 0.5]);
  expect(parseColumn(["NA", "other", ""], { missing: [] })).toEqual(["NA", "other", null]);
});

test("a non-numeric last row makes a column text and preserves every earlier cell", () => {
  const cells = [...createArray(100_000, (row) => (row % 2 ? `${row}e1` : String(row % 30_000))), "7f3a"];
  const table = parseCsv(`id\n${cells.join("\n")}`);
  expect(table.column("id")).toEqual(cells);
  expect(table.columns[0].levels.length).toBe(new Set(cells).size);
});

test("preserves many distinct IDs of varying length", () => {
  const cells = createArray(
    150_000,
    (row) => `k${"é".repeat(row % 2)}${(row % 70_001).toString(36).repeat(1 + (row % 4))}`,
  );
  const table = parseCsv(`id\n${cells.join("\n")}`);
  expect(table.column("id")).toEqual(cells);
  expect(table.columns[0].levels.length).toBe(new Set(cells).size);
});

test("parses numbers bit-identically to Number", () => {
  const { uniform, normal } = createGenerator(1);
  const cells = createArray(200_000, (row) => {
    const value = normal() * 10 ** Math.round(6 * normal());
    const digitCount = 1 + Math.floor(21 * uniform());
    return [String(value), value.toPrecision(digitCount), value.toExponential(digitCount), value.toFixed(digitCount)][
      row % 4
    ];
  });
  // Exact ties between two doubles, and the ends of their range.
  cells.push(
    "4503599627370496.5",
    "4503599627370497.5",
    "9007199254740993.0",
    "5e-324",
    "1.7976931348623157e308",
    "-0.0",
  );
  const values = parseCsv(`a\n${cells.join("\n")}`).numbers("a");
  expect(cells.filter((cell, row) => !Object.is(values[row], Number(cell)))).toEqual([]);
  const decimalCommaValues = parseCsv(`a\n${cells.join("\n").replaceAll(".", ",")}`, { delimiter: ";" }).numbers("a");
  expect(cells.filter((_, row) => !Object.is(decimalCommaValues[row], values[row]))).toEqual([]);
});

test("locale-formatted numbers parse correctly or throw as ambiguous", async () => {
  const locales = fc.constantFrom("en-US", "de-DE", "fr-FR", "de-CH", "en-IN", "sv-SE", "pt-BR");
  const amounts = fc.array(fc.oneof(fc.integer({ min: -2000, max: 2e6 }), fc.integer()), {
    minLength: 1,
    maxLength: 4,
  });
  const property = fc.property(
    locales,
    amounts,
    fc.integer({ min: 0, max: 4 }),
    fc.boolean(),
    (locale, integers, fractionDigitCount, isCurrency) => {
      const format = new Intl.NumberFormat(locale, {
        minimumFractionDigits: fractionDigitCount,
        maximumFractionDigits: fractionDigitCount,
        ...(isCurrency && { style: "currency", currency: "EUR" }),
      });
      const values = integers.map((integer) => integer / 10 ** fractionDigitCount);
      const cells = values.map(format.format);
      try {
        expect(parseColumn(cells)).toEqual(values);
      } catch (error) {
        expect(error).toMatchObject({
          code: "INVALID_FILE",
          columnName: "a",
          message: expect.stringContaining("{ decimal:"),
        });
        expect(
          parseColumn(cells, {
            decimal:
              format.formatToParts(0.5).find(({ type }) => type === "decimal")?.value ??
              (/^(en|de-CH)/.test(locale) ? "." : ","),
          }),
        ).toEqual(values);
      }
    },
  );
  await fc.assert(property, { numRuns: 300 });
});

test("a table of any column types round-trips through any CSV dialect", async () => {
  const createDigitsArbitrary = (minLength, maxLength) =>
    fc.stringMatching(new RegExp(`^[0-9]{${minLength},${maxLength}}$`));
  // Each kind generates a value and its cell. One row must determine the type: an ID such as 12 alone is a number.
  const toTextPair = (text) => [text, text];
  const arbitrariesByKind = {
    integer: { any: fc.integer().map((value) => [value, String(value)]) },
    fraction: { any: fc.integer().map((value) => [value / 100, (value / 100).toFixed(2)]) },
    percent: { any: fc.nat(9999).map((value) => [value / 10_000, `${(value / 100).toFixed(2)}%`]) },
    boolean: { any: fc.boolean().map((value) => [value, value ? "TRUE" : "false"]) },
    day: { any: fc.nat(30_000).map((day) => [new Date(864e5 * day), new Date(864e5 * day).toISOString()]) },
    zip: {
      distinguishing: createDigitsArbitrary(4, 4).map((text) => toTextPair(`0${text}`)),
      any: createDigitsArbitrary(5, 5).map(toTextPair),
    },
    longId: {
      distinguishing: createDigitsArbitrary(18, 18).map((text) => toTextPair(`1${text}`)),
      any: createDigitsArbitrary(1, 19).map(toTextPair),
    },
    hex: {
      distinguishing: createDigitsArbitrary(7, 7).map((text) => toTextPair(`${text}f`)),
      any: fc.stringMatching(/^[0-9e]{8}$/).map(toTextPair),
    },
    text: { any: fc.stringMatching(/^x[a-zé ,;|"\n]{0,8}z$/).map(toTextPair) },
  };
  const createColumnArbitrary = (rowCount) =>
    fc.constantFrom(...Object.keys(arbitrariesByKind)).chain((kind) => {
      const { any, distinguishing = any } = arbitrariesByKind[kind];
      const missingCell = fc.constantFrom("", "NULL", "N/A").map((token) => [null, token]);
      const otherCells = fc.array(fc.oneof({ arbitrary: any, weight: 5 }, missingCell), {
        minLength: rowCount,
        maxLength: rowCount,
      });
      return fc
        .tuple(distinguishing, otherCells, fc.nat(rowCount))
        .map(([distinguishingCell, remainingCells, insertIndex]) => ({
          kind,
          cells: remainingCells.toSpliced(insertIndex, 0, distinguishingCell),
        }));
    });
  const tables = fc
    .nat(25)
    .chain((rowCount) => fc.array(createColumnArbitrary(rowCount), { minLength: 1, maxLength: 5 }));
  const styles = fc.record({
    delimiter: fc.constantFrom(",", ";", "\t", "|"),
    lineEnd: fc.constantFrom("\n", "\r\n", "\r"),
    padding: fc.constantFrom("", " "),
    start: fc.constantFrom("", "\ufeff"),
    shouldQuoteAll: fc.boolean(),
    decimalComma: fc.boolean(),
  });
  const property = fc.property(tables, styles, (columns, style) => {
    const { delimiter, lineEnd, padding, start, shouldQuoteAll, decimalComma } = style;
    const formatCell = (cell, kind = "") => {
      const text = decimalComma && /fraction|percent/.test(kind) ? cell.replace(".", ",") : cell;
      return shouldQuoteAll || text.includes(delimiter) || /["\n]/.test(text)
        ? `"${text.replaceAll('"', '""')}"`
        : text;
    };
    const names = columns.map(({ kind }, index) => `${kind}_${index}`);
    const lines = [
      ["row", ...names].map((name) => formatCell(name)),
      ...columns[0].cells.map((_, row) => [
        formatCell(String(row)),
        ...columns.map(({ kind, cells }) => formatCell(cells[row][1], kind)),
      ]),
    ];
    const table = parseCsv(start + lines.map((cells) => cells.join(delimiter + padding)).join(lineEnd));
    expect(names.map((name) => table.toRecords().map((record) => record[name]))).toEqual(
      columns.map(({ cells }) => cells.map(([value]) => value)),
    );
  });
  await fc.assert(property, { numRuns: 300 });
});

test("any text gives a consistent table or a ShrinkfitError", async () => {
  const fragments = [
    ...',,;\t|"" \n\n\r.-+e%$0112a\0é'.split(""),
    "NA",
    "007",
    "1/2/2024",
    "true",
    "Total",
    "1,234",
    "😀",
    "\ud83d",
  ];
  const options = fc.constantFrom(
    {},
    { unevenRows: "fill" },
    { unevenRows: "skip" },
    { quotes: false },
    { skip: [2] },
    { header: false },
    { delimiter: " " },
  );
  const property = fc.property(
    fc.array(fc.constantFrom(...fragments), { maxLength: 60, size: "max" }),
    options,
    (text, csvOptions) => {
      try {
        const table = parseCsv(text.join(""), csvOptions);
        expect(new Set(table.names).size).toBe(table.columns.length);
        for (const { codes, values, levels = [] } of table.columns) {
          expect((codes ?? values).length).toBe(table.rows);
          expect(new Set(levels).size).toBe(levels.length);
          expect(codes?.every((code) => code >= -1 && code < levels.length) ?? true).toBe(true);
        }
      } catch (error) {
        if (!(error instanceof ShrinkfitError)) throw error;
      }
    },
  );
  await fc.assert(property, { numRuns: 1500 });
});

test("a few text cells among measurements are an error that lists them all", () => {
  const decimals = ["1.25", "2.5", "3.75", "4.5", "5.25"];
  for (const cells of [
    [...createArray(199, String), ":"],
    [...createArray(199, String), "pending"],
    [...decimals, "about 51.25"],
    ["139441", "139441", "about 139441"],
  ])
    expectShrinkfitError(() => parseColumn(cells), "INVALID_FILE", { rowIndex: cells.length - 1, columnName: "a" });
  const shares = ["45.5%", "< 10%", "12%", "> 90%", "< 10%"];
  expectShrinkfitError(() => parseColumn(shares), "INVALID_FILE", {
    rowIndex: 1,
    columnName: "a",
    mentions: 'missing: ["< 10%", "> 90%"]',
  });
  for (const cells of [
    ["0", "1", "2", "3 or more"],
    ["1.0", "2.10", "beta"],
  ])
    expect(parseColumn(cells)).toEqual(cells);
});

test("reads Excel's Accounting format", () => {
  expect(parseColumn([" $5.00 ", " $(12.00)", " $-   ", " $   1,200.50 "])).toEqual([5, -12, 0, 1200.5]);
  expect(parseColumn([" 5,00 € ", " -   € "])).toEqual([5, 0]);
});

test("NA is a level among uppercase codes that are quoted as it is", () => {
  expect(parseColumn(["NA", "EMEA", "ANZ"])).toEqual(["NA", "EMEA", "ANZ"]);
  expect(parseCsv('"state"\n"CA"\nNA\n"NY"\n"NA"').column("state")).toEqual(["CA", null, "NY", "NA"]);
  expect(parseColumn(["M", "NA", "F"])).toEqual(["M", null, "F"]);
});
