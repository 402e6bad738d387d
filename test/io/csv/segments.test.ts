// Files that are large enough for the kernel.
import { expect, test } from "vitest";
import { parseCsv, readCsv } from "../../../src/io/csv/read.ts";
import { expectShrinkfitError } from "../../support/assertions.ts";
import { createGenerator } from "../../support/random.ts";

const ROW_COUNT = 30_000;
const FILLER = "filler".repeat(25);
const createCells = (formatCell: (row: number) => string): string[] =>
  Array.from({ length: ROW_COUNT }, (_, row) => formatCell(row));
const formatColumn = (cells: readonly string[]): string =>
  `a;b\n${cells.map((cell) => `${cell};${FILLER}\n`).join("")}`;

test("parses decimals of any length bit-identically to Number", () => {
  const { uniform, normal } = createGenerator(2);
  const cells = createCells((row) =>
    (row < 3000 ? normal() : normal() * 10 ** Math.round(3 * normal())).toFixed(Math.floor(22 * uniform())),
  );
  cells.push("-0.0", "0.000000000000000000001", "5.", ".5", "1e-7", "+1.5", '"2.5"', " 3.5 ", "999999999999999.9999");
  for (const text of [formatColumn(cells), formatColumn(cells.slice(0, ROW_COUNT)).replaceAll(".", ",")]) {
    const values = parseCsv(text).numbers("a");
    expect(values.length).toBeGreaterThanOrEqual(ROW_COUNT);
    expect([...values].findIndex((value, row) => !Object.is(value, Number(cells[row].replaceAll('"', ""))))).toBe(-1);
  }
});

test.each(["\n", "\r\n", "\r"])(
  "reads quotes, missing values and irregular rows with the terminator %j",
  async (terminator) => {
    const { uniform } = createGenerator(3);
    const notes = [FILLER.repeat(3), 'say "hi"', "a,b", `two${terminator}1,2,lines`, null];
    const lines = ["id,cost,note"];
    const records = Array.from({ length: ROW_COUNT * 2 }, (_, id) => {
      const record = {
        id,
        cost: uniform() < 0.1 ? null : Math.round(1e4 * uniform()) / 100,
        note: notes[Math.floor(5 * uniform())],
      };
      if (id % 9001 === 9000) lines.push("", ",,", lines[0]);
      const noteCell =
        record.note === null || record.note === notes[0]
          ? (record.note ?? "")
          : `"${record.note.replaceAll('"', '""')}"`;
      lines.push(`${id},${record.cost ?? (id % 2 ? "NA" : "")},${noteCell}`);
      return record;
    });
    const text = lines.join(terminator);
    for (const threads of [1, 3]) {
      const table = await readCsv(new Blob([text]), { threads });
      expect(JSON.stringify(table) === JSON.stringify(records)).toBe(true);
      expect(table.readReport.skippedLineCount).toBe(18);
    }
    const lineCount = text.split(terminator).length;
    expectShrinkfitError(
      () => parseCsv(`${text}${terminator}1,2${terminator}1,2,c`, { threads: 2 }),
      "INVALID_FILE",
      `Line ${lineCount + 1} has 2 cells`,
    );
  },
);

test("a late ID makes a column of numbers text, with every cell as written", () => {
  const codes = [
    ...createCells((row) => (row % 3 ? `-${row}.50` : row % 2 ? "" : "-0.0")),
    ...createCells((row) => `V${row % 50}.1`),
  ];
  expect(parseCsv(formatColumn(codes)).column("a")).toEqual(codes.map((code) => code || null));
  const ids = [...createCells((row) => String(row % 7)), "007"];
  expect(parseCsv(formatColumn(ids)).column("a")).toEqual(ids);
});

test("a late word, unit or separator among numbers is an error at its row", () => {
  for (const cell of ["pending", "2,5"])
    expectShrinkfitError(() => parseCsv(formatColumn([...createCells((row) => `${row}.5`), cell])), "INVALID_FILE", {
      rowIndex: ROW_COUNT,
      columnName: "a",
    });
  expect(() => parseCsv(formatColumn([...createCells(String), "5%"]))).toThrow(/one unit/);
});
