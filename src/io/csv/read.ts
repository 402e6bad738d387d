import { formatValue, ShrinkfitError } from "../../core/errors.ts";
import {
  assertOptionsUnset,
  checkOptions,
  createIntegerRule,
  stringRule,
  withForeignNames,
} from "../../core/options.ts";
import { concatenateColumns } from "../../table/column.ts";
import { createSampleRules, Table } from "../../table/table.ts";
import { detectLayout } from "./layout.ts";
import { type CsvOptions, createCsvRules } from "./options.ts";
import { RowReader } from "./row-reader.ts";
import { getKernelBatchBytes } from "./segments.ts";
import { type CsvSource, readTextChunks, type SourceInfo, TEXT_CHUNK_LENGTH } from "./source.ts";
import { InputBuffer } from "./tokenizer.ts";

/** Options of {@link readCsv}. */
export interface ReadCsvOptions extends CsvOptions {
  /** Any label that `TextDecoder` knows, such as "windows-1252", "utf-16le" or "shift_jis".
   * Default: that of a byte order mark, or "utf-8". */
  readonly encoding?: string;
}

/** Options of {@link readCsvChunks}. */
export interface ChunkOptions extends Omit<ReadCsvOptions, "sample" | "seed"> {
  /** Row count of each chunk except the last. Default: the row count that gives about a million cells. */
  readonly chunkRows?: number;
}

const CHUNK_CELLS = 2 ** 20;
const MAX_BUFFERED_BYTES = 2 ** 26;

/** Consumes text chunks and yields tables of `getBlockRowCount(columnCount)` rows. */
class StreamingParser {
  readonly #options: CsvOptions;
  readonly #getBlockRowCount: (columnCount: number) => number;
  readonly #inputBuffer = new InputBuffer();
  #rowReader: RowReader | undefined;
  #blockRowCount = 0;
  #pendingSurrogate = "";
  #hasStarted = false;
  #encoding: string | undefined;
  /** Input without a complete row is retried only after it doubles, so that long rows parse in linear time. */
  #minBufferedBytes = 0;

  constructor(options: CsvOptions, getBlockRowCount: (columnCount: number) => number = () => Infinity) {
    this.#options = options;
    this.#getBlockRowCount = getBlockRowCount;
  }

  /** Records what is known of the source before its first chunk. */
  describeSource({ byteCount = 0, encoding }: SourceInfo): void {
    [this.#inputBuffer.byteCount, this.#encoding] = [byteCount, encoding];
    this.#minBufferedBytes = getKernelBatchBytes(this.#inputBuffer, this.#options);
  }

  get isComplete(): boolean {
    return this.#rowReader?.isComplete ?? false;
  }

  *push(text: string): Generator<Table> {
    for (let start = 0; start < text.length && !this.isComplete; start += TEXT_CHUNK_LENGTH) {
      let textChunk = this.#pendingSurrogate + text.slice(start, start + TEXT_CHUNK_LENGTH);
      if (!this.#hasStarted) [textChunk, this.#hasStarted] = [textChunk.replace(/^\ufeff+/, ""), true];
      // A lone high surrogate cannot be encoded, so it is carried over to the next chunk.
      this.#pendingSurrogate =
        (textChunk.charCodeAt(textChunk.length - 1) & 0xfc00) === 0xd800 ? textChunk.slice(-1) : "";
      this.#inputBuffer.appendText(this.#pendingSurrogate ? textChunk.slice(0, -1) : textChunk);
      if (this.#inputBuffer.length >= this.#minBufferedBytes) yield* this.#parseBufferedRows();
    }
  }

  *end(): Generator<Table> {
    this.#inputBuffer.isEndOfFile = !this.isComplete;
    yield* this.#parseBufferedRows();
    const rowReader = this.#rowReader as RowReader;
    yield rowReader.builder.buildTable(!rowReader.isComplete, this.#encoding);
  }

  *#parseBufferedRows(): Generator<Table> {
    const inputBuffer = this.#inputBuffer;
    const layout = this.#rowReader ? undefined : detectLayout(inputBuffer, this.#options);
    if (layout) {
      this.#rowReader = new RowReader(inputBuffer, layout, this.#options);
      this.#blockRowCount = this.#getBlockRowCount((this.#options.columns ?? layout.names).length);
    }
    const rowReader = this.#rowReader;
    if (rowReader) {
      for (
        rowReader.readRows(this.#blockRowCount);
        rowReader.builder.hasReached(this.#blockRowCount) && !rowReader.isComplete;
        rowReader.readRows(this.#blockRowCount)
      ) {
        yield rowReader.builder.buildTable(false, this.#encoding);
      }
      inputBuffer.discardBytes(Math.min(inputBuffer.length, rowReader.tokenizer.position));
      rowReader.tokenizer.position = 0;
    }
    this.#minBufferedBytes = Math.max(2 * inputBuffer.length, rowReader?.batchBytes ?? 0);
    if (inputBuffer.length > MAX_BUFFERED_BYTES) {
      throw new ShrinkfitError(
        "TOO_LARGE",
        `The row at line ${rowReader?.tokenizer.line ?? 1} exceeds the limit of 64 MiB. If it has an unclosed quote, pass { quotes: false }.`,
      );
    }
  }
}

function assertSeedHasSample(caller: string, options: CsvOptions): void {
  if (options.sample === undefined) assertOptionsUnset(caller, options, ["seed"], "without sample");
}

/** Parses delimited text into a table, detecting its delimiter, header and column types. */
export function parseCsv(text: string, options?: CsvOptions): Table {
  const validatedOptions = checkOptions("parseCsv", options, { ...createCsvRules(), ...createSampleRules() });
  assertSeedHasSample("parseCsv", validatedOptions);
  if (typeof text !== "string")
    throw new ShrinkfitError(
      "INVALID_INPUT",
      `parseCsv: text must be a string; got ${formatValue(text)}. For bytes or a file, use readCsv.`,
    );
  if (/^[^\r\n,;\t|]*\.(?:csv|tsv|txt)$/i.test(text))
    throw new ShrinkfitError(
      "INVALID_INPUT",
      `parseCsv: text must be CSV content; got the path ${formatValue(text)}. Use readCsv.`,
    );
  const parser = new StreamingParser(validatedOptions);
  parser.describeSource({ byteCount: text.length });
  return [...parser.push(text), ...parser.end()][0];
}

async function* readTables(
  source: CsvSource,
  encoding: string | undefined,
  parser: StreamingParser,
): AsyncGenerator<Table> {
  for await (const text of readTextChunks(source, encoding, (info) => parser.describeSource(info))) {
    for (const table of parser.push(text)) yield table;
    if (parser.isComplete) break;
  }
  yield* parser.end();
}

/** Streams a delimited file and parses it as {@link parseCsv} does. The raw file is never fully in memory. */
export async function readCsv(source: CsvSource, options?: ReadCsvOptions): Promise<Table> {
  const validatedOptions = checkOptions("readCsv", options, {
    ...createCsvRules(),
    ...createSampleRules(),
    encoding: stringRule,
  });
  assertSeedHasSample("readCsv", validatedOptions);
  return (await readTables(source, validatedOptions.encoding, new StreamingParser(validatedOptions)).next()).value;
}

/**
 * Reads a file of any length in constant memory, as a sequence of tables with the same names and types. Types are
 * inferred from about the first million cells. A later cell of another type is an error: declare its column in `types`.
 */
export async function* readCsvChunks(source: CsvSource, options?: ChunkOptions): AsyncGenerator<Table, void> {
  const rules = {
    ...createCsvRules(),
    encoding: stringRule,
    chunkRows: withForeignNames(createIntegerRule(1), "chunksize", "rows", "batchSize"),
  };
  const { chunkRows, encoding, ...validatedOptions } = checkOptions("readCsvChunks", options, rules);
  // Small chunks are sliced from larger blocks, so that type inference sees as many rows for any `chunkRows`.
  const rowMultiple = chunkRows ?? 1;
  const parser = new StreamingParser(
    validatedOptions,
    (columnCount) => rowMultiple * Math.ceil(CHUNK_CELLS / columnCount / rowMultiple),
  );
  // A block that had totals, or ended within them, leaves rows over for the next chunk.
  let remainder: Table | undefined;
  for await (const block of readTables(source, encoding, parser)) {
    const { names, readReport } = block;
    const chunkRowCount = chunkRows ?? Math.ceil(CHUNK_CELLS / names.length);
    const earlierRows = remainder?.rows ? remainder : undefined;
    const columns = block.columns.map((column, index) =>
      earlierRows ? concatenateColumns(earlierRows.columns[index], column) : column,
    );
    const table = new Table(block.rows + (earlierRows?.rows ?? 0), names, columns, readReport);
    const sliceRows = (start: number, end: number): Table =>
      end - start === table.rows ? table : new Table(end - start, names, table.slice(start, end).columns, readReport);
    let start = 0;
    for (; start + chunkRowCount <= table.rows; start += chunkRowCount) yield sliceRows(start, start + chunkRowCount);
    remainder = sliceRows(start, table.rows);
  }
  if (remainder?.rows) yield remainder;
}
