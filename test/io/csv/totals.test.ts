import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import type { CsvOptions } from "../../../src/io/csv/options.ts";
import { parseCsv, readCsv, readCsvChunks } from "../../../src/io/csv/read.ts";
import { toCsv } from "../../../src/io/csv/write.ts";
import { Table } from "../../../src/table/table.ts";
import { expectShrinkfitError, expectShrinkfitRejection } from "../../support/assertions.ts";
import { createGenerator } from "../../support/random.ts";
import { getRealDataPath, hasRealData } from "../../support/real-data.ts";

const HEADER = "Campaign,Device,Clicks,Cost,CTR";
const [A1, A2, B1, B2] = ["A,phone,100,2.5,1%", "A,tablet,200,3,2%", "B,phone,300,7,4%", "B,tablet,50,1,3%"];
const DATA_LINES = [A1, A2, B1, B2];

function getTotalsLines(table: Table): number[] {
  return table.readReport.skippedLines
    .filter(({ reason }) => reason === "totals")
    .flatMap(({ line, lineCount }) => Array.from({ length: lineCount }, (_, offset) => line + offset));
}

test.each([
  ["an unlabeled first row", [",,650,13.5,2.4%", ...DATA_LINES]],
  ["an unlabeled last row", [...DATA_LINES, ",,650,13.5,2.4%"]],
  ["a labeled first and last row", ["Total,,650,13.5,2.4%", ...DATA_LINES, "Grand Total,,650,13.5,2.4%"]],
  ["a short row", [...DATA_LINES, "Total,,650"]],
  ["rounded sums", [...DATA_LINES, "Summe,,,13.51,"]],
  [
    "a run of totals",
    [...DATA_LINES, "Total: Campaigns, --,650,13.5,2.4%", "Total: Account, --,900,20,2%", "Total: Search, --,10,1,2%"],
  ],
  [
    "labels in the second column",
    [...DATA_LINES, " --,Total: Account,650,13.5,2.4%", " --,Total: phone,400,9.5,3%", " --,Total: tablet,250,4,2%"],
  ],
  [
    "subtotals below their groups",
    [A1, A2, "A Total,,300,5.5,2%", B1, B2, "B Total,,350,8,3%", "Grand Total,,650,13.5,2.4%"],
  ],
  ["subtotals above their groups", ["A,Total,300,5.5,2%", A1, A2, "B,Total,350,8,3%", B1, B2]],
  ["a subtotal of one row", [A1, "A,Subtotal,100,2.5,1%", A2, B1, B2, "B,Subtotal,550,11,3%"]],
  ["unlabeled subtotals", [A1, A2, "A,,300,5.5,2%", B1, B2, "B,,350,8,3%", ",,650,13.5,2.4%"]],
])("leaves out and reports %s", (_, lines) => {
  const text = [HEADER, ...lines].join("\n");
  const expectedTable = parseCsv([HEADER, ...DATA_LINES].join("\n"));
  const table = parseCsv(text);
  expect(table.toRecords()).toEqual(expectedTable.toRecords());
  expect(getTotalsLines(table)).toEqual(lines.flatMap((line, index) => (DATA_LINES.includes(line) ? [] : [index + 2])));
  expect(parseCsv(text, { columns: ["CTR"] }).column("CTR")).toEqual(expectedTable.column("CTR"));
  expect(parseCsv(text, { sample: 4 }).toRecords()).toEqual(expectedTable.toRecords());
  expect(parseCsv(text, { totalsRow: "keep", unevenRows: "fill" }).rows).toBe(lines.length);
  expectShrinkfitError(() => parseCsv(text, { totalsRow: "error" }), "INVALID_FILE", "totalsRow");
});

test("a label in a date or number column does not change the column's type", () => {
  expect(parseCsv("day,n\n2024-01-01,1\n2024-01-02,2\nTotal,3").types.day).toBe("date");
  expect(parseCsv("year,n\n2023,1\n2024,2\nTotal,3").numbers("year")).toEqual(Float64Array.of(2023, 2024));
});

test("maxRows counts data rows", () => {
  expect(parseCsv([HEADER, ",,650,13.5,2.4%", ...DATA_LINES].join("\n"), { maxRows: 1 }).column("Device")).toEqual([
    "phone",
  ]);
  expect(
    parseCsv([HEADER, ...DATA_LINES, "Total,,650,13.5,2%", "Total: Search,,6,1,2%"].join("\n"), { maxRows: 5 }).rows,
  ).toBe(4);
});

test.each([
  ["a number that equals a sum", "n\n1\n2\n3"],
  ["a labeled row that equals a sum", "name,a,b,note\nA,1,10,x\nB,2,20,y\nC,3,30,"],
  ["a brand named Total that equals a sum", "brand,a,b\nShell,1,10\nBP,2,20\nTotal,3,30\nEsso,4,45"],
  ["a recurring brand in the first row", "brand,a\nTotal,5\nBP,2\nTotal,7\nBP,4"],
  ["a brand that alternates with another", "year,brand,a\n2023,Total,7\n2023,BP,5\n2024,Total,8\n2024,BP,6"],
  ["a title that starts with Total", "film,a,b\nAlien,10,7\nHeat,20,8\nTotal Recall,25,9"],
  ["a missing label", "name,a,b\n,15,3\nA,10,7\nB,20,8"],
])("keeps %s", (_, text) => {
  expect(parseCsv(text).rows).toBe(text.split("\n").length - 1);
});

test("keeps a brand named Total above a row of totals", () => {
  expect(parseCsv("brand,a\nShell,1\nTotal,5\nBP,2\nTotal,8").column("brand")).toEqual(["Shell", "Total", "BP"]);
});

test.each([
  ["a label without a matching sum", "name,a\nA,10\nB,20\nTotal,35", 4],
  ["one matching sum without a label", "name,a\n,30\nA,10\nB,20", 2],
  ["sums that include rows not shown", `name,a,b\n,130,260\n${"A,10,20\nB,10,20\n".repeat(6)}`, 2],
])("rejects %s as doubtful", (_, text, line) => {
  expectShrinkfitError(() => parseCsv(text), "INVALID_FILE", `Line ${line} `);
  expect(getTotalsLines(parseCsv(text, { totalsRow: "skip" }))).toEqual([line]);
});

test("a table with rows of totals round-trips through toCsv", () => {
  for (const label of ["Total", "B Total", null]) {
    for (const lastValue of [30, 35]) {
      const table = Table.fromColumns({ name: ["A", "B", label], a: [10, 20, lastValue], b: [1, 2, 3] });
      expect(parseCsv(toCsv(table), { types: table.types }).toRecords()).toEqual(table.toRecords());
    }
  }
});

/** A report of `groupSizes.length` campaigns, as the lines of the whole file and of its data alone. */
function generateReport(
  seed: number,
  groupSizes: readonly number[],
  style: { label: string; isAbove: boolean; hasSubtotals: boolean },
  paddingCells = "",
) {
  const { uniform } = createGenerator(seed);
  const formatLine = (labels: string, rows: readonly number[][]): string => {
    const [clicks, cents] = [0, 1].map((column) => rows.reduce((sum, row) => sum + row[column], 0));
    return `${labels},${clicks},${(cents / 100).toFixed(2)},${(cents / clicks).toFixed(4)}${paddingCells}`;
  };
  const addTotals = (lines: string[], totalsLine: string): string[] =>
    style.isAbove ? [totalsLine, ...lines] : [...lines, totalsLine];
  const groups = groupSizes.map((length) =>
    Array.from({ length }, () => [0, 1].map(() => 10 + Math.floor(1e4 * uniform()))),
  );
  const dataLines = groups.map((rows, group) =>
    rows.map((row, index) => formatLine(`c${group},ad${index % 9}`, [row])),
  );
  const bodyLines = dataLines.flatMap((lines, group) =>
    style.hasSubtotals ? addTotals(lines, formatLine(`c${group},${style.label}`, groups[group])) : lines,
  );
  const header = `campaign,ad,clicks,cost,ratio${paddingCells.replaceAll("1", "p")}`;
  return [addTotals(bodyLines, formatLine(`${style.label},`, groups.flat())), dataLines.flat()].map((lines) =>
    [header, ...lines].join("\n"),
  );
}

test("any report reads as its data rows alone", async () => {
  const styles = fc.record({
    label: fc.constantFrom("", "Total", "Subtotal", "Total: all"),
    isAbove: fc.boolean(),
    hasSubtotals: fc.boolean(),
  });
  const property = fc.property(
    fc.nat(),
    fc.array(fc.integer({ min: 2, max: 6 }), { minLength: 2, maxLength: 5 }),
    styles,
    (seed, groupSizes, style) => {
      const [reportText, dataText] = generateReport(seed, groupSizes, style);
      expect(parseCsv(reportText).toRecords()).toEqual(parseCsv(dataText, { totalsRow: "keep" }).toRecords());
      expect(parseCsv(dataText).rows).toBe(groupSizes.reduce((sum, size) => sum + size));
    },
  );
  await fc.assert(property, { numRuns: 300 });
});

describe("a report of several blocks", () => {
  const groupSizes = Array.from({ length: 60 }, (_, group) => 350 + group);
  const paddingCells = ",1".repeat(95);
  const readCosts = async (text: string, options?: CsvOptions): Promise<number[][]> =>
    Array.fromAsync(readCsvChunks(new Blob([text]), { ...options, chunkRows: 1000 }), (chunk) => [
      ...chunk.numbers("cost"),
    ]);

  test.each([
    { label: "", isAbove: true, hasSubtotals: false },
    { label: "", isAbove: false, hasSubtotals: false },
    { label: "Total", isAbove: true, hasSubtotals: true },
    { label: "Total", isAbove: false, hasSubtotals: true },
  ])("streams without its totals: %j", async (style) => {
    const [reportText, dataText] = generateReport(1, groupSizes, style, paddingCells);
    const chunks = await readCosts(reportText);
    expect(chunks.flat()).toEqual([...parseCsv(dataText).numbers("cost")]);
    expect(new Set(chunks.slice(0, -1).map(({ length }) => length))).toEqual(new Set([1000]));
    if (style.hasSubtotals)
      expectShrinkfitError(() => parseCsv(reportText, { sample: 0.1 }), "INVALID_FILE", "totalsRow");
    else expect(getTotalsLines(parseCsv(reportText, { sample: 100 }))).toHaveLength(1);
  });

  test("rejects a doubtful last row", async () => {
    const [, dataText] = generateReport(
      1,
      groupSizes,
      { label: "", isAbove: false, hasSubtotals: false },
      paddingCells,
    );
    await expectShrinkfitRejection(readCosts(`${dataText}\nTotal,,5,5,5${paddingCells}`), "INVALID_FILE", "totalsRow");
  });
});

test.skipIf(!hasRealData)("leaves out the totals row of a Facebook Ads export", async () => {
  const table = await readCsv(getRealDataPath("ads/gwwc_text_breakdown.csv"));
  expect([table.rows, getTotalsLines(table)]).toEqual([3126, [2]]);
  expect(table.sumBy([]).numbers("Impressions")[0]).toBe(770_113);
});
