import { describe, expect, test } from "vitest";
import { parseCsv } from "../../../src/io/csv/read.ts";
import { expectShrinkfitError } from "../../support/assertions.ts";

const expected = [
  { name: "feed", reach: 1200, spend: 3.5 },
  { name: "story", reach: 80, spend: null },
  { name: "reel", reach: 7, spend: 0.25 },
  { name: "feed", reach: 45, spend: 12 },
];
const HEADER = "name,reach,spend\n";
const DATA_ROWS = "feed,1200,3.5\nstory,80,\nreel,7,0.25\nfeed,45,12\n";
const CANONICAL_CSV = HEADER + DATA_ROWS;
const SEMICOLON_CSV = CANONICAL_CSV.replaceAll(",", ";");
const quoteAllCells = (text) => text.replace(/^.+$/gm, (line) => `"${line.replaceAll(",", '","')}"`);

test.each([
  ["semicolons", SEMICOLON_CSV],
  ["tabs", CANONICAL_CSV.replaceAll(",", "\t")],
  ["pipes", CANONICAL_CSV.replaceAll(",", "|")],
  ["runs of spaces", CANONICAL_CSV.replace("80,", "80,NA").replaceAll(",", "   ")],
  ["decimal commas", SEMICOLON_CSV.replaceAll(".", ",")],
  ["thousands points", SEMICOLON_CSV.replaceAll(".", ",").replace("1200", "1.200")],
  ["thousands commas", CANONICAL_CSV.replace("1200", '"1,200"')],
  ["CRLF", CANONICAL_CSV.replaceAll("\n", "\r\n")],
  ["CR", CANONICAL_CSV.replaceAll("\n", "\r")],
  ["mixed line ends", CANONICAL_CSV.replace("\n", "\r\n").replace("3.5\n", "3.5\r")],
  ["no last line end", CANONICAL_CSV.trimEnd()],
  ["a BOM before a quote", `\ufeff${quoteAllCells(CANONICAL_CSV)}`],
  ["padding", CANONICAL_CSV.replaceAll(",", " , ")],
  ["padding around quotes", quoteAllCells(CANONICAL_CSV).replaceAll(",", " , ")],
  ["padding inside quotes", quoteAllCells(CANONICAL_CSV.replaceAll(",", " , "))],
  ["empty rows", `\n${HEADER}\n  \n${DATA_ROWS.replace("\n", "\n,,\n")},,\n\n`],
  ["quoted empty rows", quoteAllCells(`${CANONICAL_CSV},,\n`)],
  ["a title", `Report, March\n\n${SEMICOLON_CSV}`],
  ["a padded title", `Report,,\nExported:,2024-01-31,\n,,\n${CANONICAL_CSV}`],
  ["full-width metadata", `Account,Acme,EUR\n\n${CANONICAL_CSV}`],
  ["an Excel sep= line", `sep=;\n${SEMICOLON_CSV}`],
  ["underlined names", `${HEADER}---,---,---\n${DATA_ROWS}`],
  ["a delimiter after each line", CANONICAL_CSV.replaceAll("\n", ",\n")],
  ["a delimiter after the data only", HEADER + DATA_ROWS.replaceAll("\n", ",\n")],
  ["a delimiter after the header only", HEADER.replace("\n", ",\n") + DATA_ROWS],
  ["a header repeated by concatenating files", CANONICAL_CSV.replace("reel", `${HEADER}reel`)],
])("reads a file with %s", (_, text) => {
  expect(parseCsv(text).toRecords()).toEqual(expected);
});

describe("header detection", () => {
  test("detects no header when the first row is data", () => {
    expect(parseCsv(DATA_ROWS).toRecords()[0]).toEqual({ x0: "feed", x1: 1200, x2: 3.5 });
    expect(parseCsv("1,2,3").rows).toBe(1);
    expect(parseCsv("a,,\nb,1,2\nc,3,4\nd,5,6", { header: false }).rows).toBe(4);
    expect(parseCsv(DATA_ROWS, { header: ["name", "reach", "spend"] }).toRecords()).toEqual(expected);
  });

  test("keeps empty, repeated and inherited names distinct", () => {
    const table = parseCsv(",a,a,a_2,constructor,__proto__,x0\n1,a,a,b,constructor,__proto__,2\n");
    expect(table.names).toEqual(["x0_2", "a", "a_3", "a_2", "constructor", "__proto__", "x0"]);
    expect(table.column("__proto__")).toEqual(["__proto__"]);
    expect(parseCsv(",name\n0,a\n1,b").names).toEqual(["x0", "name"]);
  });

  test("supports R's row names and years as column names", () => {
    expect(parseCsv("a\tb\nr1\t1\t2\nr2\t3\t4\n").toRecords()[1]).toEqual({ x0: "r2", a: 3, b: 4 });
    const yearHeaderCsv = "country,2019,2020\nPeru,1.5,2\nChad,3,4\n";
    expectShrinkfitError(() => parseCsv(yearHeaderCsv), "INVALID_FILE", "header: true");
    expect(parseCsv(yearHeaderCsv, { header: true }).names).toEqual(["country", "2019", "2020"]);
  });

  test("returns zero rows for a header-only file", () => {
    expect([parseCsv(HEADER).rows, parseCsv(HEADER).names]).toEqual([0, ["name", "reach", "spend"]]);
    expectShrinkfitError(() => parseCsv(" \n"), "INVALID_FILE");
  });
});

test("quoted cells can contain delimiters, line terminators and quotes", () => {
  const table = parseCsv('text,n\n"a,b",1\n"two\r\nlines",2\n"say ""hi""",3\n5" nail,4\n"""",5');
  expect(table.column("text")).toEqual(["a,b", "two\r\nlines", 'say "hi"', '5" nail', '"']);
});

test.each([
  ["a short row", `${CANONICAL_CSV}cut,1`, "Line 6", { unevenRows: "skip" }],
  ["a long row", `${CANONICAL_CSV}a,b,1,2\n`, "Line 6", { unevenRows: "skip" }],
  ["totals", `${CANONICAL_CSV}Total,1400,16\n\n`, "Line 6", { totalsRow: "skip" }],
  ["units", `${HEADER},people,USD\n${DATA_ROWS}`, "skip: [2]", { skip: [2] }],
  ["an unclosed quote", `"Report\n${CANONICAL_CSV}`, "Line 1", { skip: 1 }],
])("rejects %s, and parses it with the option that the error names", (_, text, mentions, options) => {
  expectShrinkfitError(() => parseCsv(text), "INVALID_FILE", mentions);
  expect(parseCsv(text, options).toRecords()).toEqual(expected);
});

test("unevenRows, totalsRow and quotes accept rows that are rejected by default", () => {
  expect(parseCsv(`${CANONICAL_CSV}cut`, { unevenRows: "fill" }).toRecords()[4]).toEqual({
    name: "cut",
    reach: null,
    spend: null,
  });
  expect(parseCsv(`${CANONICAL_CSV}Total,1,2`, { totalsRow: "keep" }).rows).toBe(5);
  expectShrinkfitError(() => parseCsv('a\tb\n"x\ny"\t1\n"So" he said\t2'), "INVALID_FILE", "Line 4");
  expect(parseCsv('a\tb\n"So" he said\t"x"', { quotes: false }).toRecords()).toEqual([{ a: '"So" he said', b: '"x"' }]);
});

test("a single column with decimal commas throws unless delimiter is specified", () => {
  expectShrinkfitError(() => parseCsv("price\n1,5\n2,5\n3,25\n"), "INVALID_FILE", "delimiter");
  expect(parseCsv("price\n1,5\n2,5\n", { delimiter: ";" }).column("price")).toEqual(Float64Array.of(1.5, 2.5));
});

test("columns and maxRows select a subset, and invalid options throw", () => {
  expect(parseCsv(CANONICAL_CSV, { columns: ["spend", "name"], maxRows: 1 }).toRecords()).toEqual([
    { spend: 3.5, name: "feed" },
  ]);
  expectShrinkfitError(() => parseCsv(CANONICAL_CSV, { columns: ["spent"] }), "UNKNOWN_COLUMN", {
    columnName: "spent",
    mentions: '"spend"',
  });
  expectShrinkfitError(() => parseCsv(CANONICAL_CSV, { types: { spent: "text" } }), "UNKNOWN_COLUMN", {
    columnName: "spent",
    mentions: '"spend"',
  });
  expectShrinkfitError(() => parseCsv(CANONICAL_CSV, { sep: ";" }), "UNKNOWN_OPTION", '"delimiter"');
  expectShrinkfitError(() => parseCsv(CANONICAL_CSV, { seed: 1 }), "INVALID_OPTION", "seed");
});

test("parseCsv rejects a file path", () => {
  expectShrinkfitError(() => parseCsv("data/ads.csv"), "INVALID_INPUT", "readCsv");
  expect(parseCsv("file\nads.csv").toRecords()).toEqual([{ file: "ads.csv" }]);
});

test("a column of lists is one column, and a title above a table of text is skipped", () => {
  expect(parseCsv("genres\nAction|Drama\nComedy|Drama\nHorror|Crime").column("genres")).toEqual([
    "Action|Drama",
    "Comedy|Drama",
    "Horror|Crime",
  ]);
  for (const title of ["Staff list\n", "Staff\n\n"])
    expect(parseCsv(`${title}name;city\nAl;Rome\nBo;Oslo`).names).toEqual(["name", "city"]);
});

test("pandas' default column names are ambiguous above decimals, but data above integers", () => {
  expectShrinkfitError(() => parseCsv("0,1\n1.5,2.5\n3.5,4.5"), "INVALID_FILE", "header: true");
  expect(parseCsv("0,1\n1,1\n1,0").rows).toBe(3);
});

test("rejects more than 100,000 columns, and skips a million blank lines", () => {
  expectShrinkfitError(() => parseCsv("1,".repeat(1e6)), "TOO_LARGE", "100000 columns");
  const blankLines = "\n".repeat(1e6);
  expect(parseCsv(`${blankLines}${HEADER}${blankLines}${DATA_ROWS}${blankLines}`).toRecords()).toEqual(expected);
});
