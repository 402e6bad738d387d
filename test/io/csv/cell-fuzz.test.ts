// Random tables, written in the ways that spreadsheets save them, must read as the values that generated them.
import { expect, it } from "vitest";
import { readCsv } from "../../../src/index.ts";
import { createGenerator } from "../../support/random.ts";

const encoders = [
  (text) => Buffer.from(text),
  (text) => Buffer.from(`\uFEFF${text}`),
  (text) => Buffer.from(`\uFEFF${text}`, "utf16le"),
  (text) => Buffer.from(`\uFEFF${text}`, "utf16le").swap16(),
];

function formatAccounting(value) {
  const digits = Math.abs(value).toLocaleString("en-US", { minimumFractionDigits: 2 });
  return value === 0 ? '" $-   "' : value < 0 ? `" $(${digits})"` : `" $${digits} "`;
}

function generateFile(seed) {
  const { uniform } = createGenerator(seed);
  const randomInteger = (limit) => Math.floor(uniform() * limit);
  const chooseItem = (items) => items[randomInteger(items.length)];
  const records = Array.from({ length: 30 + randomInteger(200) }, () => ({
    city: chooseItem(["Zürich", "東京", "Oslo", "Lima"]),
    clicks: randomInteger(5000),
    cost: uniform() < 0.1 ? 0 : (randomInteger(900_000) - 200_000) / 100,
  }));
  const [delimiter, lineEnd, encode] = [chooseItem([",", "\t"]), chooseItem(["\n", "\r\n"]), chooseItem(encoders)];
  const writeRecords = (rows) => {
    const cells = rows.map(({ city, clicks, cost }) => [city, clicks, formatAccounting(cost)]);
    return encode([["city", "clicks", "cost"], ...cells].map((row) => row.join(delimiter)).join(lineEnd));
  };
  return { records, writeRecords, rowIndex: randomInteger(records.length) };
}

it("reads Accounting cells in every encoding, delimiter and line end", async () => {
  for (let seed = 1; seed <= 100; seed++) {
    const { records, writeRecords } = generateFile(seed);
    expect((await readCsv(writeRecords(records))).toRecords(), `seed ${seed}`).toEqual(records);
  }
});

it("reports a missing token among integers, and rejects a stray word there", async () => {
  for (let seed = 1; seed <= 100; seed++) {
    const { records, writeRecords, rowIndex } = generateFile(seed);
    const readWithCell = (clicks) => readCsv(writeRecords(records.with(rowIndex, { ...records[rowIndex], clicks })));
    expect((await readWithCell("N/A")).readReport.missingCells).toEqual([
      { columnName: "clicks", text: "N/A", count: 1 },
    ]);
    await expect(readWithCell("pending")).rejects.toMatchObject({
      code: "INVALID_FILE",
      rowIndex,
      columnName: "clicks",
    });
  }
});
