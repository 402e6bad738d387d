import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Readable } from "node:stream";
import { pathToFileURL } from "node:url";
import { runInNewContext } from "node:vm";
import * as fc from "fast-check";
import { describe, expect, onTestFinished, test } from "vitest";
import { parseCsv, readCsv, readCsvChunks } from "../../../src/io/csv/read.ts";
import { toCsv } from "../../../src/io/csv/write.ts";
import { expectShrinkfitRejection } from "../../support/assertions.ts";
import { getRealDataPath, hasRealData } from "../../support/real-data.ts";

import realTables from "../fixtures/real-tables.json";

const TEXT = "\ufeffname,spend\r\nZoë,1.5\r\n";
const RECORDS = [{ name: "Zoë", spend: 1.5 }];
const createIndexedCsv = (rowCount, formatLine = (row) => `${row},k${row % 7}`) =>
  `row,key\n${Array.from({ length: rowCount }, (_, row) => formatLine(row)).join("\n")}`;

async function collectChunks(chunks) {
  const tables = [];
  for await (const chunk of chunks) tables.push(chunk);
  return tables;
}

test("reads paths, URLs, blobs, responses, bytes and streams", async () => {
  const temporaryDirectory = mkdtempSync(join(tmpdir(), "shrinkfit-"));
  const server = createServer((request, response) =>
    response.writeHead(request.url === "/ads.csv" ? 200 : 404).end(TEXT),
  );
  onTestFinished(() => {
    server.close();
    rmSync(temporaryDirectory, { recursive: true });
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  const [path, url, bytes] = [
    join(temporaryDirectory, "my ads.csv"),
    `http://127.0.0.1:${server.address().port}/ads.csv`,
    new TextEncoder().encode(TEXT),
  ];
  writeFileSync(path, TEXT);
  const blob = new Blob([TEXT]);
  const sources = [
    path,
    pathToFileURL(path),
    url,
    new URL(url),
    blob,
    blob.stream(),
    new Response(TEXT),
    bytes,
    bytes.buffer,
    Readable.from([TEXT]),
  ];
  for (const source of sources) expect((await readCsv(source)).toRecords()).toEqual(RECORDS);
  await expectShrinkfitRejection(readCsv(`${url}x`), "INVALID_FILE", "404");
  await expectShrinkfitRejection(readCsv(`${path}x`), "INVALID_FILE", "ENOENT");
  await expectShrinkfitRejection(readCsv(TEXT), "INVALID_INPUT", "parseCsv");
  await expectShrinkfitRejection(readCsv(7), "INVALID_INPUT", "source");
});

test("decodes with the encoding option and rejects invalid bytes", async () => {
  const windows1252Bytes = Buffer.from("name,spend\nZo\xeb,\x801.5\n", "latin1");
  for (const [bytes, encoding] of [
    [windows1252Bytes, "windows-1252"],
    [Buffer.from(TEXT.slice(1).replace("ë", "e"), "utf16le")],
  ]) {
    await expectShrinkfitRejection(readCsv(bytes), "INVALID_FILE", "encoding");
    if (encoding) expect((await readCsv(bytes, { encoding })).toRecords()).toEqual(RECORDS);
  }
  await expectShrinkfitRejection(readCsv(windows1252Bytes, { encoding: "ansi" }), "INVALID_OPTION", '"ansi"');
});

test("the result is independent of stream chunk boundaries", async () => {
  const cells = [
    '"a ""b"""',
    '"two\r\nlines"',
    "😀é",
    "",
    "a plain cell that is longer than thirty-two bytes",
    '"x,y" ',
  ];
  const text = `Title\r\n${createIndexedCsv(300, (row) => `${row},${cells[row % 6]}`).replace(/\n(?=\d)/g, "\r\n")}\r\nTotal,\r\n,\r\n`;
  const options = { totalsRow: "skip", skip: [122] };
  const expectedRecords = parseCsv(text, options).toRecords();
  expect(expectedRecords.length).toBe(299);
  const property = fc.asyncProperty(
    fc.integer({ min: 1, max: 90 }),
    fc.constantFrom(text, Buffer.from(text)),
    async (chunkSize, content) => {
      const chunks = Array.from({ length: Math.ceil(content.length / chunkSize) }, (_, chunkIndex) =>
        content.slice(chunkIndex * chunkSize, (chunkIndex + 1) * chunkSize),
      );
      expect((await readCsv(Readable.from(chunks), options)).toRecords()).toEqual(expectedRecords);
    },
  );
  await fc.assert(property, { numRuns: 60 });
});

test("stops reading an infinite stream at maxRows, and at an unclosed quote", async () => {
  function* generateInfiniteCsv(prefix) {
    yield prefix;
    while (true) yield "1,2\n".repeat(10_000);
  }
  const stream = Readable.from(generateInfiniteCsv("a,b\n"));
  expect((await readCsv(stream, { maxRows: 25_000 })).rows).toBe(25_000);
  expect(stream.destroyed).toBe(true);
  await expectShrinkfitRejection(
    readCsv(Readable.from(generateInfiniteCsv(`${createIndexedCsv(99)}\n"`))),
    "TOO_LARGE",
    "line 101",
  );
});

test("samples rows uniformly while reading", () => {
  const text = createIndexedCsv(20_000);
  for (const sample of [2000, 0.1]) {
    const table = parseCsv(text, { sample, seed: 3 });
    const rowIndices = table.numbers("row");
    expect(Math.abs(rowIndices.length - 2000)).toBeLessThanOrEqual(sample < 1 ? 150 : 0);
    expect(rowIndices.every((row, index) => index === 0 || rowIndices[index - 1] < row)).toBe(true);
    expect(Math.abs(rowIndices[rowIndices.length >> 1] - 10_000)).toBeLessThan(800);
    expect(table.column("key")).toEqual(Array.from(rowIndices, (row) => `k${row % 7}`));
    expect(parseCsv(text, { sample, seed: 4 }).numbers("row")).not.toEqual(rowIndices);
  }
});

describe("readCsvChunks", () => {
  test("yields all rows, with types inferred beyond the first chunk", async () => {
    const text = createIndexedCsv(25, (row) => `${row},${row === 24 ? "7f3a" : row}`);
    const chunks = await collectChunks(readCsvChunks(new Blob([text]), { chunkRows: 10 }));
    expect(chunks.map(({ rows, types }) => [rows, types.key])).toEqual([
      [10, "text"],
      [10, "text"],
      [5, "text"],
    ]);
    expect(chunks.flatMap((chunk) => chunk.toRecords())).toEqual(parseCsv(text).toRecords());
  });

  test("keeps types and formats across chunks, or throws naming the type to declare", async () => {
    const createCsvBlob = (firstCell, lastCell) =>
      new Blob([`a;b\n${firstCell};1\n${"1;1\n".repeat(600_000)}${lastCell};1\n`]);
    const readLastValue = async (source, options) =>
      (await collectChunks(readCsvChunks(source, options))).at(-1).slice(-1).toRecords()[0].a;
    expect(await readLastValue(createCsvBlob("7f3a", "12"))).toBe("12");
    expect(await readLastValue(createCsvBlob("0,5", "1.234"))).toBe(1234);
    await expectShrinkfitRejection(readLastValue(createCsvBlob("1", "007")), "INVALID_FILE", {
      rowIndex: 600_001,
      columnName: "a",
      mentions: 'types: { "a": "text" }',
    });
    expect(await readLastValue(createCsvBlob("1", "007"), { types: { a: "text" } })).toBe("007");
  });
});

test.skipIf(!hasRealData).each(realTables)(
  "parses $name as pandas does, and round-trips it",
  async ({ name, shape, numeric, missing, sum }) => {
    const table = await readCsv(getRealDataPath(name));
    const numericColumns = table.columns.filter(({ type }) => type === "number");
    const missingCounts = table.columns.map(
      ({ codes, values }) => (codes?.filter((code) => code < 0) ?? values.filter(Number.isNaN)).length,
    );
    expect([
      table.rows,
      table.names.length,
      numericColumns.length,
      missingCounts.reduce((total, count) => total + count),
    ]).toEqual([...shape, numeric, missing]);
    expect(
      numericColumns.reduce(
        (total, { values }) => values.reduce((partialSum, value) => partialSum + (value || 0), total),
        0,
      ) / sum,
    ).toBeCloseTo(1, 10);
    const firstRows = table.slice(0, 2000);
    expect(JSON.stringify(parseCsv(toCsv(firstRows), { types: firstRows.types })) === JSON.stringify(firstRows)).toBe(
      true,
    );
  },
);

test.skipIf(!hasRealData)("reads a NIST file after skipping its preamble", async () => {
  const table = await readCsv(getRealDataPath("nist-strd/Longley.dat"), { skip: 60 });
  expect([table.rows, Object.values(table.types)]).toEqual([16, new Array(7).fill("number")]);
});

test("parseCsv and readCsvChunks preserve every cell of a wide, multi-batch file", async () => {
  const computeCellValue = (row, column) => ((row + column) % 97 === 0 ? Number.NaN : (row * 601 + column - 9e4) / 64);
  const columns = Array.from({ length: 600 }, (_, column) =>
    Float64Array.from({ length: 300 }, (_, row) => computeCellValue(row, column)),
  );
  const lines = Array.from(columns[0], (_, row) => columns.map((values) => values[row]).join());
  const text = `${columns.map((_, column) => `c${column}`)}\n${lines.join("\n").replaceAll("NaN", "")}`;
  const table = parseCsv(text);
  expect(table.names.map((name) => table.numbers(name))).toEqual(columns);
  const chunks = await collectChunks(readCsvChunks(new Blob([text]), { chunkRows: 200 }));
  expect(chunks.flatMap((chunk) => [...chunk.numbers("c599")])).toEqual([...columns[599]]);
});

test("takes the encoding from a byte order mark, even one that is split between chunks", async () => {
  const littleEndianBytes = Buffer.from(TEXT.replaceAll(",", "\t"), "utf16le");
  for (const bytes of [littleEndianBytes, Buffer.from(littleEndianBytes).swap16()])
    for (const source of [bytes, Readable.from([bytes.subarray(0, 1), bytes.subarray(1)])])
      expect((await readCsv(source)).toRecords()).toEqual(RECORDS);
});

test("reads a URL, Blob or ArrayBuffer from another realm", async () => {
  const buffer = runInNewContext("Uint8Array.from(bytes).buffer", { bytes: [...Buffer.from(TEXT)] });
  const url = { [Symbol.toStringTag]: "URL", toString: () => `data:text/csv,${encodeURIComponent(TEXT)}` };
  for (const source of [buffer, url, { arrayBuffer: async () => buffer }])
    expect((await readCsv(source)).toRecords()).toEqual(RECORDS);
});
