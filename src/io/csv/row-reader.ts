// Reads the data rows of a CSV file into a `TableBuilder`, and skips the lines that are not data.
import { formatValue } from "../../core/errors.ts";
import type { SkippedLines } from "../../table/read-report.ts";
import type { RowBatch } from "./cell-hash.ts";
import type { Layout } from "./layout.ts";
import { type CsvOptions, createInvalidFileError } from "./options.ts";
import { markRow, SHORT_ROW, TOTALS_LABEL } from "./row-marks.ts";
import { createSkipPredicate } from "./sample.ts";
import { getKernelBatchBytes, type Segment, tokenizeSegments } from "./segments.ts";
import { TableBuilder } from "./table-builder.ts";
import { growArray, type InputBuffer, Tokenizer } from "./tokenizer.ts";

/** Rows are tokenized in batches whose bytes stay in cache while each column appends its cells. */
const BATCH_CELLS = 16_384;
const MIN_BATCH_ROWS = 128;
const TYPICAL_CELL_BYTES = 10;
const MAX_BATCH_BYTES = 2 ** 24;
/** The first rows of a block decide which columns the kernel parses as numbers. */
const PLANNING_CELLS = 2 ** 14;
const MIN_PLANNING_ROWS = 4;
/** Few enough that their entries keep the codes at one byte. */
const MAX_PLANNING_ROWS = 100;
/** Columns are allocated for this multiple of the estimated row count. Untouched pages are not committed. */
const CAPACITY_FACTOR = 1.1;

/** Reads the data rows of a file with a known `Layout`. */
export class RowReader {
  readonly tokenizer: Tokenizer;
  readonly builder: TableBuilder;
  readonly #inputBuffer: InputBuffer;
  readonly #layout: Layout;
  readonly #options: CsvOptions;
  readonly #isSkipped: (line: number) => boolean;
  readonly #headerBytes?: Uint8Array;
  readonly #columnCount: number;
  #scratch: Int32Array = new Int32Array(0);

  constructor(inputBuffer: InputBuffer, layout: Layout, options: CsvOptions) {
    this.#inputBuffer = inputBuffer;
    this.#layout = layout;
    this.#options = options;
    this.#columnCount = layout.names.length;
    this.builder = new TableBuilder(layout, options);
    const isSkipped = createSkipPredicate(options);
    this.#isSkipped = (line) => line === layout.underlineLine || isSkipped(line);
    this.builder.report.addSkippedLines(1, layout.line - 1, isSkipped(1) ? "skip" : "title");
    this.tokenizer = new Tokenizer(inputBuffer, layout.delimiter, options.quotes);
    [this.tokenizer.position, this.tokenizer.line] = [layout.position, layout.line];
    const headerCellCount = layout.hasHeader ? this.tokenizer.tokenizeRow(0) : 0;
    if (headerCellCount && layout.hasTypedColumns)
      this.#headerBytes = inputBuffer.bytes.slice(layout.position, this.tokenizer.bounds[headerCellCount] - 1);
  }

  /** Whether `maxRows` have been read. */
  get isComplete(): boolean {
    return this.builder.hasReached(this.builder.remainingRowCount);
  }

  get #canUseKernel(): boolean {
    return this.#layout.delimiter !== " " && getKernelBatchBytes(this.#inputBuffer, this.#options) > 0;
  }

  /** Minimum input bytes to buffer: an input chunk holds few wide rows, and each batch has a per-column overhead. */
  get batchBytes(): number {
    const cellCount = MIN_BATCH_ROWS * this.#columnCount;
    const wideRowBytes = cellCount > 4 * BATCH_CELLS ? Math.min(MAX_BATCH_BYTES, cellCount * TYPICAL_CELL_BYTES) : 0;
    return Math.max(wideRowBytes, this.#canUseKernel ? getKernelBatchBytes(this.#inputBuffer, this.#options) : 0);
  }

  /** Reads rows until the input buffer is exhausted or the builder has reached `maxRowCount`. */
  readRows(maxRowCount: number): void {
    const { builder, tokenizer } = this;
    const rowLimit = Math.min(maxRowCount, builder.remainingRowCount);
    if (this.#canUseKernel) {
      const planningRowCount = Math.max(
        MIN_PLANNING_ROWS,
        Math.min(MAX_PLANNING_ROWS, Math.floor(PLANNING_CELLS / this.#columnCount)),
      );
      this.#readRowsInJavaScript(Math.min(rowLimit, planningRowCount), Infinity);
      if (builder.rowCount < planningRowCount) return;
      const separators = new Uint8Array(this.#columnCount);
      for (const column of builder.columns)
        separators[column.columnIndex] = builder.typeResolver.planNumberParsing(column);
      const { delimiter } = this.#layout;
      const { quotes = true, threads } = this.#options;
      const job = { start: tokenizer.position, delimiter, quotes, separators, threads };
      tokenizeSegments(this.#inputBuffer, job, (segment) => {
        this.#readRowsInJavaScript(rowLimit, segment.start);
        if (tokenizer.position === segment.start) this.#appendSegment(segment, rowLimit);
        // A position before the segment is that of an incomplete row.
        return tokenizer.position >= segment.start && !builder.hasReached(rowLimit);
      });
    }
    this.#readRowsInJavaScript(rowLimit, Infinity);
  }

  #createBatch(bounds: Int32Array, rowCount: number, expectedRowCount = 0): RowBatch {
    if (this.#scratch.length <= 3 * rowCount) this.#scratch = new Int32Array(3 * rowCount + 1);
    const [codes, keys] = [this.#scratch.subarray(0, rowCount), this.#scratch.subarray(rowCount)];
    return {
      text: this.#inputBuffer.view,
      bounds,
      stride: this.#columnCount + 1,
      rowCount,
      expectedRowCount,
      codes,
      keys,
    };
  }

  /** Reads the rows that start before `endPosition`. */
  #readRowsInJavaScript(rowLimit: number, endPosition: number): void {
    const stride = this.#columnCount + 1;
    const batchRowCount = Math.max(MIN_BATCH_ROWS, Math.floor(BATCH_CELLS / stride));
    for (let rowCount = batchRowCount; rowCount === batchRowCount;) {
      rowCount = 0;
      while (rowCount < batchRowCount && this.#tokenizeNextRow(rowCount * stride, rowLimit, endPosition)) rowCount++;
      if (rowCount === 0) return;
      const batch = this.#createBatch(this.tokenizer.bounds, rowCount);
      for (const { cells, columnIndex } of this.builder.columns) cells.appendColumn(batch, columnIndex);
      this.builder.releaseEvidenceColumns();
    }
  }

  /** Appends the rows that the kernel tokenized, up to the first that is not data. */
  #appendSegment(segment: Segment, rowLimit: number): void {
    const { builder, tokenizer } = this;
    const { bounds, lineOffsets } = segment;
    const [ownBounds, firstLine, stride] = [tokenizer.bounds, tokenizer.line, this.#columnCount + 1];
    tokenizer.bounds = bounds;
    let rowCount = 0;
    for (; rowCount < segment.rowCount && !builder.hasReached(rowLimit); rowCount++) {
      const line = firstLine + lineOffsets[rowCount];
      if (this.#isSkipped(line) || this.#findSkipReason(rowCount * stride, this.#columnCount)) break;
      builder.addRow(line, markRow(this.#inputBuffer, tokenizer, rowCount * stride, this.#layout));
    }
    [tokenizer.bounds, tokenizer.position, tokenizer.line] = [
      ownBounds,
      bounds[rowCount * stride],
      firstLine + lineOffsets[rowCount],
    ];
    if (rowCount === 0) return;
    const { byteCount, discardedByteCount } = this.#inputBuffer;
    const remainingByteCount = byteCount - discardedByteCount - tokenizer.position;
    const remainingRowCount = (remainingByteCount * rowCount) / (tokenizer.position - segment.start);
    const expectedRowCount = Math.min(rowLimit, Math.ceil(builder.rowCount + CAPACITY_FACTOR * remainingRowCount));
    const batch = this.#createBatch(bounds, rowCount, expectedRowCount);
    for (const { cells, columnIndex } of builder.columns) {
      if (cells.decimalSeparator && 2 * segment.unparsedCounts[columnIndex] <= rowCount)
        cells.appendParsedColumn(batch, columnIndex, segment);
      else cells.appendColumn(batch, columnIndex);
    }
    builder.releaseEvidenceColumns();
  }

  /** Tokenizes the next row to store, writing its bounds at `boundsOffset`. Returns false if there is none. */
  #tokenizeNextRow(boundsOffset: number, rowLimit: number, endPosition: number): boolean {
    const { tokenizer, builder } = this;
    while (tokenizer.position < endPosition && !builder.hasReached(rowLimit)) {
      const { line } = tokenizer;
      let skipReason: SkippedLines["reason"] | undefined;
      if (this.#isSkipped(line)) {
        if (!tokenizer.skipLine()) return false;
        skipReason = line === this.#layout.underlineLine ? "underline" : "skip";
      } else if (tokenizer.skipEmptyLines()) skipReason = "blank";
      else {
        const cellCount = tokenizer.tokenizeRow(boundsOffset);
        if (cellCount === 0) return false;
        skipReason = this.#findSkipReason(boundsOffset, cellCount);
        const marks = skipReason ? undefined : this.#markAndPadRow(boundsOffset, cellCount, line);
        if (marks === undefined) skipReason ??= "uneven";
        else if (builder.addRow(line, marks)) return true;
      }
      if (skipReason) builder.report.addSkippedLines(line, tokenizer.line - line, skipReason);
    }
    return false;
  }

  #findSkipReason(boundsOffset: number, cellCount: number): "blank" | "repeatedHeader" | undefined {
    const { tokenizer } = this;
    if (tokenizer.areCellsBlank(boundsOffset, boundsOffset + cellCount, !this.#layout.hasMinimalQuoting))
      return "blank";
    return this.#isRepeatedHeader(boundsOffset, cellCount) ? "repeatedHeader" : undefined;
  }

  /** Concatenated files repeat their header. */
  #isRepeatedHeader(boundsOffset: number, cellCount: number): boolean {
    const start = this.tokenizer.bounds[boundsOffset];
    const headerBytes = this.#headerBytes;
    if (headerBytes?.length !== this.tokenizer.bounds[boundsOffset + cellCount] - 1 - start) return false;
    return headerBytes.every((byte, offset) => byte === this.#inputBuffer.bytes[start + offset]);
  }

  /** Pads a row to the column count and returns its marks, or undefined to skip it. Trailing delimiters are ignored. */
  #markAndPadRow(boundsOffset: number, cellCount: number, line: number): number | undefined {
    const { tokenizer } = this;
    const columnCount = this.#columnCount;
    if (cellCount < columnCount) {
      // Each padding cell is empty and occupies one byte position after the row.
      this.#inputBuffer.reserveBytes(columnCount);
      if (boundsOffset + columnCount >= tokenizer.bounds.length)
        tokenizer.bounds = growArray(tokenizer.bounds, boundsOffset + columnCount + 1);
      for (let cell = boundsOffset + cellCount; cell < boundsOffset + columnCount; cell++)
        tokenizer.bounds[cell + 1] = tokenizer.bounds[cell] + 1;
    }
    const marks = markRow(this.#inputBuffer, tokenizer, boundsOffset, this.#layout);
    const isEven =
      cellCount > columnCount
        ? tokenizer.areCellsBlank(boundsOffset + columnCount, boundsOffset + cellCount, true)
        : cellCount >= this.#layout.namedColumnCount;
    const { unevenRows = "error" } = this.#options;
    if (isEven || (cellCount < columnCount && unevenRows === "fill")) return marks;
    if (unevenRows === "skip") return undefined;
    if (cellCount < columnCount && marks & TOTALS_LABEL) return marks | SHORT_ROW;
    const remedy =
      cellCount > columnCount
        ? "Quote any cell that contains the delimiter"
        : 'Pass { unevenRows: "fill" } if the absent cells are missing values';
    throw createInvalidFileError(
      `Line ${line} has ${cellCount} ${cellCount === 1 ? "cell" : "cells"}, but ${Array.isArray(this.#options.header) ? "{ header }" : `line ${this.#layout.line}`} has ${columnCount}, ` +
        `with delimiter ${formatValue(this.#layout.delimiter)}. ${remedy}, or pass { unevenRows: "skip" } to skip such lines. ` +
        "If the table starts at a later line or uses another delimiter, pass { skip } or { delimiter }.",
    );
  }
}
