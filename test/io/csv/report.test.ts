import { expect, test } from "vitest";
import { parseCsv, readCsv, readCsvChunks } from "../../../src/io/csv/read.ts";

const TEXT = "Report\n\nday;spend\n13/01/2024;1,5\n\n\n14/01/2024;NA\nday;spend\n;2\ncut\n15/01/2024;NA\nTotal;3,5\n";

test("readReport lists the dialect, the skipped lines and the missing cells", async () => {
  const expectedReport = {
    dialect: { delimiter: ";", decimal: ",", dateOrder: "dayFirst", encoding: "utf-8", headerLine: 3 },
    skippedLines: [
      { line: 1, lineCount: 2, reason: "title" },
      { line: 5, lineCount: 2, reason: "blank" },
      { line: 8, lineCount: 1, reason: "repeatedHeader" },
      { line: 10, lineCount: 1, reason: "uneven" },
      { line: 12, lineCount: 1, reason: "totals" },
    ],
    skippedLineCount: 7,
    missingCells: [
      { columnName: "day", text: "", count: 1 },
      { columnName: "spend", text: "NA", count: 2 },
    ],
  };
  const options = { unevenRows: "skip" } as const;
  const chunks = await Array.fromAsync(readCsvChunks(new Blob([TEXT]), { ...options, chunkRows: 3 }));
  for (const table of [await readCsv(new Blob([TEXT]), options), ...chunks])
    expect(table.readReport).toEqual(expectedReport);
  expect(String(parseCsv(TEXT, options))).toMatch(/Lines left out: 12 \(totals\), 1-2 \(title\).*\n.*1 empty, 2 "NA"/);
});
