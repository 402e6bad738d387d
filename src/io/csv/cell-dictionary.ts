// Per-column storage of raw cells. The column type is known only after the last row, so cells are stored unparsed.
import { ShrinkfitError } from "../../core/errors.ts";
import { MISSING_CODE } from "../../table/column.ts";
import {
  ensureTableCapacity,
  getHashShift,
  hashWords,
  lookUpShortCells,
  NOT_FOUND,
  type RowBatch,
  readKeyWord,
  SLOT_WORDS,
} from "./cell-hash.ts";
import { COMMA, POINT, parseSimpleNumber } from "./numbers.ts";
import { parseSimpleTime } from "./times.ts";
import { decodeUtf8, growArray, InputBuffer, PADDING_BYTES } from "./tokenizer.ts";

/** A column with this many distinct numbers or times is treated as continuous: deduplication costs more than it saves. */
const CONTINUOUS_NUMBER_THRESHOLD = 8192;
/** The same threshold for non-integers, if at least 98% of the rows read so far are distinct. */
const CONTINUOUS_FRACTION_THRESHOLD = 30;
/** The kernel's codes: a cell in another format; an integer, minus 1 for each fraction digit; over 15 digits. */
const UNPARSED_CODE = 0;
const INTEGER_CODE = -2;
const LONG_NUMBER_CODE = -128;
const WIDE_CODES = /* @__PURE__ */ new Int32Array(4096);
const RESTORE_BATCH_ROWS = 4096;
const MAX_DICTIONARY_BYTES = 2 ** 31 - 2 * PADDING_BYTES;
const DECODE_BLOCK_ENTRIES = 1024;
const MAX_DECODE_BLOCK_BYTES = 2 ** 20;

/** The cells that the kernel parsed. `numbers` and `codes` have `rowCapacity` elements per column. */
export interface ParsedCells {
  readonly rowCapacity: number;
  readonly numbers: Float64Array;
  readonly codes: Int8Array;
  readonly unparsedCounts: Int32Array;
}

/** Copies 8 bytes at a time, so up to 7 beyond the cell. */
function copyCell(source: DataView, start: number, length: number, target: DataView, position: number): void {
  for (let offset = 0; offset < length; offset += 8) {
    target.setInt32(position + offset, source.getInt32(start + offset, true), true);
    target.setInt32(position + offset + 4, source.getInt32(start + offset + 4, true), true);
  }
}

function gatherValues(entryValues: Float64Array, codes: Int32Array, values: Float64Array): void {
  for (let row = 0; row < values.length; row++)
    if (codes[row] >= MISSING_CODE) values[row] = codes[row] < 0 ? Number.NaN : entryValues[codes[row]];
}

/**
 * Dictionary-encoded raw cells: row `i` is entry `codes[i]`, or empty if the code is `MISSING_CODE`. A lower code is a
 * number that the kernel parsed, which is stored as its value and its count of fraction digits.
 */
export class CellDictionary {
  rowCount = 0;
  /** Uses the narrowest integer type that can index `entryCount` entries. */
  codes: Int8Array | Int16Array | Int32Array = new Int8Array(64);
  entryCount = 0;
  /** Entry `i` is the bytes from `starts[i]` up to `starts[i + 1]`. */
  starts: Int32Array = new Int32Array(16);
  bytes: Uint8Array = new Uint8Array(0);
  view: DataView = new DataView(this.bytes.buffer);
  /** The byte that the kernel takes as the decimal separator; 0 if it parses no cell; undefined until decided. */
  decimalSeparator: number | undefined;
  #numbers: Float64Array | undefined;
  /** The rows outside these ranges have their final values in `#numbers`. */
  #entryRanges: { start: number; end: number }[] = [];
  /** Whether the entries may no longer be in order of first occurrence. */
  #isReordered = false;
  #slots: Int32Array | undefined = new Int32Array(4 * SLOT_WORDS);
  #decodedBlock: string | undefined;
  #decodedBlockStart = -1;

  /** Whether no two entries are the same bytes. */
  get hasDistinctEntries(): boolean {
    return this.#slots !== undefined;
  }

  /** Whether some rows have no entry because the kernel parsed them. */
  get hasParsedNumbers(): boolean {
    return this.#numbers !== undefined;
  }

  /** Writes the entry index of each cell of one column to `batch.codes`. */
  #encodeCells(batch: RowBatch, column: number): void {
    this.#decodedBlockStart = -1;
    if (this.#slots) this.#insertMisses(batch, column, this.#slots, lookUpShortCells(batch, column, this.#slots));
    else this.#appendAllCells(batch, column);
    const CodeArray = this.entryCount <= 2 ** 7 ? Int8Array : this.entryCount <= 2 ** 15 ? Int16Array : Int32Array;
    if (CodeArray.BYTES_PER_ELEMENT <= this.codes.BYTES_PER_ELEMENT) return;
    const widerCodes = new CodeArray(this.codes.length);
    widerCodes.set(this.codes.subarray(0, this.rowCount));
    this.codes = widerCodes;
  }

  /** Adds one column of a batch. */
  appendColumn(batch: RowBatch, column: number): void {
    this.#encodeCells(batch, column);
    this.#appendCodes(batch.codes, batch.expectedRowCount);
    this.#addEntryRange(batch.rowCount);
  }

  /** Adds one column of a batch that the kernel parsed. Only its cells in another format become entries. */
  appendParsedColumn(batch: RowBatch, column: number, parsedCells: ParsedCells): void {
    const { rowCount, stride, expectedRowCount } = batch;
    const [firstRow, offset] = [this.rowCount, column * parsedCells.rowCapacity];
    const codes = parsedCells.codes.subarray(offset, offset + rowCount);
    this.#reserveNumbers(firstRow + rowCount, expectedRowCount).set(
      parsedCells.numbers.subarray(offset, offset + rowCount),
      firstRow,
    );
    this.#appendCodes(codes, expectedRowCount);
    if (parsedCells.unparsedCounts[column] === 0) return;
    const unparsedRows: number[] = [];
    for (let row = 0; row < rowCount; row++) if (codes[row] === UNPARSED_CODE) unparsedRows.push(row);
    const bounds = new Int32Array(2 * unparsedRows.length);
    for (let index = 0; index < bounds.length; index++)
      bounds[index] = batch.bounds[unparsedRows[index >> 1] * stride + column + (index & 1)];
    this.#encodeCells({ ...batch, bounds, stride: 2, rowCount: unparsedRows.length }, 0);
    for (let index = 0; index < unparsedRows.length; index++)
      this.codes[firstRow + unparsedRows[index]] = batch.codes[index];
    this.#addEntryRange(rowCount);
  }

  #appendCodes(codes: Int32Array | Int8Array, expectedRowCount: number): void {
    const rowCount = this.rowCount + codes.length;
    if (rowCount > this.codes.length) this.codes = growArray(this.codes, Math.max(rowCount, expectedRowCount));
    this.codes.set(codes, this.rowCount);
    this.rowCount = rowCount;
  }

  /** Records that the last `rowCount` rows may have entries. */
  #addEntryRange(rowCount: number): void {
    const lastRange = this.#entryRanges.at(-1);
    if (lastRange?.end === this.rowCount - rowCount) lastRange.end = this.rowCount;
    else this.#entryRanges.push({ start: this.rowCount - rowCount, end: this.rowCount });
  }

  #reserveNumbers(rowCount: number, expectedRowCount = 0): Float64Array {
    if (!this.#numbers || rowCount > this.#numbers.length)
      this.#numbers = growArray(this.#numbers ?? new Float64Array(0), Math.max(rowCount, expectedRowCount));
    return this.#numbers;
  }

  /** Maps per-entry values to per-row values; NaN for an empty cell. May return `entryValues` itself. */
  expandToRows(entryValues: Float64Array): Float64Array {
    if (entryValues.length === this.rowCount && !this.#isReordered) return entryValues;
    const values = this.#numbers
      ? this.#reserveNumbers(this.rowCount).subarray(0, this.rowCount)
      : new Float64Array(this.rowCount);
    for (const { start, end } of this.#entryRanges) {
      // Widening the codes to Int32 block by block keeps the inner loop monomorphic.
      for (let blockStart = start; blockStart < end; blockStart += WIDE_CODES.length) {
        WIDE_CODES.set(this.codes.subarray(blockStart, Math.min(end, blockStart + WIDE_CODES.length)));
        gatherValues(
          entryValues,
          WIDE_CODES,
          values.subarray(blockStart, Math.min(end, blockStart + WIDE_CODES.length)),
        );
      }
    }
    return values;
  }

  /** Turns the parsed numbers back into entries. Returns false if one has too many digits to restore its text. */
  restoreNumberCells(): boolean {
    const numbers = this.#numbers;
    if (!numbers) return true;
    const codes = this.codes.slice(0, this.rowCount);
    const formatCell = (row: number): string => {
      if (codes[row] >= MISSING_CODE) return "";
      const magnitude = Math.abs(numbers[row]);
      const digits = codes[row] === LONG_NUMBER_CODE ? String(magnitude) : magnitude.toFixed(INTEGER_CODE - codes[row]);
      return (1 / numbers[row] < 0 ? "-" : "") + (this.decimalSeparator === COMMA ? digits.replace(".", ",") : digits);
    };
    const scratch = {
      stride: 1,
      expectedRowCount: 0,
      codes: new Int32Array(RESTORE_BATCH_ROWS),
      keys: new Int32Array(2 * RESTORE_BATCH_ROWS + 1),
    };
    for (let start = 0; start < codes.length; start += RESTORE_BATCH_ROWS) {
      const cells = Array.from({ length: Math.min(RESTORE_BATCH_ROWS, codes.length - start) }, (_, row) =>
        formatCell(start + row),
      );
      const [textBuffer, bounds] = [new InputBuffer(), new Int32Array(cells.length + 1)];
      textBuffer.appendText(cells.join());
      for (const [row, cell] of cells.entries()) bounds[row + 1] = bounds[row] + cell.length + 1;
      this.#encodeCells({ ...scratch, text: textBuffer.view, bounds, rowCount: cells.length }, 0);
      for (const [row, cell] of cells.entries()) if (cell) this.codes[start + row] = scratch.codes[row];
    }
    [this.#numbers, this.#isReordered, this.#decodedBlockStart] = [undefined, true, -1];
    this.#entryRanges = [{ start: 0, end: this.rowCount }];
    return !codes.includes(LONG_NUMBER_CODE);
  }

  /** Keeps only the rows at the ascending `rowIndices`, and their entries. */
  keepRows(rowIndices: Int32Array): void {
    const { codes, starts } = this;
    const numbers = this.#numbers && this.#reserveNumbers(this.rowCount);
    const newEntries = new Int32Array(this.entryCount);
    for (let row = 0; row < rowIndices.length; row++) {
      codes[row] = codes[rowIndices[row]];
      if (codes[row] >= 0) newEntries[codes[row]] = 1;
      if (numbers) numbers[row] = numbers[rowIndices[row]];
    }
    let [entryCount, byteCount] = [0, 0];
    for (let entry = 0; entry < this.entryCount; entry++) {
      if (!newEntries[entry]) continue;
      const [start, end] = [starts[entry], starts[entry + 1]];
      starts[entryCount] = byteCount;
      for (let position = start; position < end; position++) this.bytes[byteCount++] = this.bytes[position];
      newEntries[entry] = entryCount++;
    }
    starts[entryCount] = byteCount;
    for (let row = 0; row < rowIndices.length; row++) if (codes[row] >= 0) codes[row] = newEntries[codes[row]];
    if (entryCount < this.entryCount) this.#slots = undefined;
    this.#entryRanges = [{ start: 0, end: rowIndices.length }];
    [this.rowCount, this.entryCount, this.#isReordered, this.#decodedBlockStart] = [
      rowIndices.length,
      entryCount,
      true,
      -1,
    ];
  }

  /** Removes all rows and entries, and retains the buffers for reuse. */
  clear(): void {
    this.rowCount = this.entryCount = this.#entryRanges.length = 0;
    this.#slots = new Int32Array(4 * SLOT_WORDS);
    [this.#numbers, this.decimalSeparator, this.#isReordered, this.#decodedBlockStart] = [
      undefined,
      undefined,
      false,
      -1,
    ];
  }

  /** Appends an entry for each non-empty cell, without deduplication. */
  #appendAllCells({ text, bounds, stride, rowCount, codes }: RowBatch, column: number): void {
    let byteCount = 0;
    for (let cell = column; cell < rowCount * stride; cell += stride) byteCount += bounds[cell + 1] - 1 - bounds[cell];
    this.#reserveEntries(rowCount, byteCount);
    const { starts, view } = this;
    let { entryCount } = this;
    for (let row = 0, cell = column, usedBytes = starts[entryCount]; row < rowCount; row++, cell += stride) {
      const start = bounds[cell];
      const length = bounds[cell + 1] - 1 - start;
      copyCell(text, start, length, view, usedBytes);
      usedBytes += length;
      codes[row] = length === 0 ? MISSING_CODE : entryCount++;
      starts[entryCount] = usedBytes;
    }
    this.entryCount = entryCount;
  }

  #insertMisses(
    { text, bounds, stride, rowCount, codes, keys }: RowBatch,
    column: number,
    table: Int32Array,
    missCount: number,
  ): void {
    const slots = ensureTableCapacity(table, this.entryCount + missCount);
    this.#reserveEntries(missCount, 0);
    const shift = getHashShift(slots);
    const mask = -1 >>> shift;
    for (let row = 0; row < rowCount && missCount > 0; row++) {
      if (codes[row] !== NOT_FOUND) continue;
      const firstWord = keys[2 * row];
      const secondWord = keys[2 * row + 1];
      const start = bounds[column + row * stride];
      const length = bounds[column + row * stride + 1] - 1 - start;
      let entry = MISSING_CODE;
      for (let position = hashWords(firstWord, secondWord) >>> shift; length > 0; position = (position + 1) & mask) {
        const slot = SLOT_WORDS * position;
        entry = slots[slot + 2] - 1;
        if (entry < 0) {
          entry = this.#appendEntry(text, start, length);
          slots[slot] = firstWord;
          slots[slot + 1] = secondWord;
          slots[slot + 2] = entry + 1;
          break;
        }
        const isSameKey = slots[slot] === firstWord && slots[slot + 1] === secondWord;
        if (isSameKey && (length <= 8 || this.#isEntryEqual(entry, text, start, length))) break;
      }
      codes[row] = entry;
    }
    this.#slots =
      (slots !== table || this.rowCount === 0) && this.#isContinuous(this.rowCount + rowCount) ? undefined : slots;
  }

  #isEntryEqual(entry: number, text: DataView, start: number, length: number): boolean {
    const entryStart = this.starts[entry];
    if (this.starts[entry + 1] - entryStart !== length) return false;
    for (let offset = 0; offset < length; offset += 4) {
      const byteCount = length - offset;
      if (readKeyWord(text, start + offset, byteCount) !== readKeyWord(this.view, entryStart + offset, byteCount))
        return false;
    }
    return true;
  }

  #appendEntry(text: DataView, start: number, length: number): number {
    const usedBytes = this.starts[this.entryCount];
    this.#reserveEntries(1, length);
    copyCell(text, start, length, this.view, usedBytes);
    this.starts[this.entryCount + 1] = usedBytes + length;
    return this.entryCount++;
  }

  /** Ensures capacity for `entryCount` more entries totaling `byteCount` bytes. */
  #reserveEntries(entryCount: number, byteCount: number): void {
    const requiredBytes = this.starts[this.entryCount] + byteCount + PADDING_BYTES;
    if (requiredBytes > this.bytes.length) this.#growBytes(requiredBytes);
    if (this.entryCount + entryCount >= this.starts.length)
      this.starts = growArray(this.starts, this.entryCount + entryCount + 1);
  }

  #growBytes(requiredBytes: number): void {
    if (requiredBytes > MAX_DICTIONARY_BYTES) {
      const remedy = "Exclude it with { columns }, read a { sample }, or use readCsvChunks.";
      throw new ShrinkfitError("TOO_LARGE", `The distinct cells of one column exceed the limit of 2 GiB. ${remedy}`);
    }
    this.bytes = growArray(this.bytes, Math.max(requiredBytes, 64));
    this.view = new DataView(this.bytes.buffer);
  }

  /** Tests the last 8 entries only, since a missing-value token is likely to be among the first. */
  #isContinuous(rowCount: number): boolean {
    const { starts, entryCount } = this;
    if (
      entryCount < CONTINUOUS_NUMBER_THRESHOLD &&
      entryCount < Math.max(CONTINUOUS_FRACTION_THRESHOLD, 0.98 * rowCount)
    )
      return false;
    let hasFractions = false;
    for (let entry = entryCount - 8; entry < entryCount; entry++) {
      let value = parseSimpleNumber(this, starts[entry], starts[entry + 1], POINT);
      if (Number.isNaN(value)) value = parseSimpleNumber(this, starts[entry], starts[entry + 1], COMMA);
      if (Number.isNaN(value)) value = parseSimpleTime(this, starts[entry], starts[entry + 1]);
      if (Number.isNaN(value)) return false;
      hasFractions ||= !Number.isInteger(value);
    }
    return hasFractions || entryCount >= CONTINUOUS_NUMBER_THRESHOLD;
  }

  /** Returns the text of `entry`. */
  decodeEntry(entry: number): string {
    // A TextDecoder call has the overhead of decoding about 1,000 bytes, so entries are decoded in blocks.
    const { starts } = this;
    const blockStart = entry - (entry % DECODE_BLOCK_ENTRIES);
    if (blockStart !== this.#decodedBlockStart) {
      const bytes = this.bytes.subarray(
        starts[blockStart],
        starts[Math.min(this.entryCount, blockStart + DECODE_BLOCK_ENTRIES)],
      );
      const text = bytes.length <= MAX_DECODE_BLOCK_BYTES ? decodeUtf8(bytes) : "";
      // Byte offsets equal character offsets only in ASCII.
      this.#decodedBlock = text.length === bytes.length ? text : undefined;
      this.#decodedBlockStart = blockStart;
    }
    return (
      this.#decodedBlock?.slice(starts[entry] - starts[blockStart], starts[entry + 1] - starts[blockStart]) ??
      decodeUtf8(this.bytes.subarray(starts[entry], starts[entry + 1]))
    );
  }
}
