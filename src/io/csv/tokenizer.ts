// Finds row and cell boundaries in UTF-8 bytes without allocating strings.
import { createInvalidFileError } from "./options.ts";

const TAB = 9;
const LINE_FEED = 10;
const CARRIAGE_RETURN = 13;
const SPACE = 32;
const QUOTE = 34;

/** Padding after the text, for a sentinel line feed and for 8-byte reads. */
export const PADDING_BYTES = 16;

/** Returns a copy of `array` with a capacity of at least `length` elements. */
export function growArray<NumberArray extends Uint8Array | Int8Array | Int16Array | Int32Array | Float64Array>(
  array: NumberArray,
  length: number,
): NumberArray {
  const grownArray = new (array.constructor as new (length: number) => NumberArray)(Math.max(length, 2 * array.length));
  grownArray.set(array);
  return grownArray;
}

let decoder: TextDecoder | undefined;

/** Decodes bytes that {@link InputBuffer} encoded. */
export function decodeUtf8(bytes: Uint8Array): string {
  decoder ??= new TextDecoder("utf-8", { ignoreBOM: true });
  return decoder.decode(bytes);
}

/** Received text that is not yet parsed, as UTF-8. */
export class InputBuffer {
  bytes: Uint8Array = new Uint8Array(PADDING_BYTES);
  view: DataView = new DataView(this.bytes.buffer);
  length = 0;
  /** The approximate size of the whole file, or 0 if it is unknown. */
  byteCount = 0;
  discardedByteCount = 0;
  /** Whether the buffer ends at the end of the file. */
  isEndOfFile = false;
  readonly #encoder = new TextEncoder();

  /** Ensures capacity for `byteCount` more bytes. */
  reserveBytes(byteCount: number): void {
    const requiredBytes = this.length + byteCount + PADDING_BYTES;
    if (requiredBytes <= this.bytes.length) return;
    this.bytes = growArray(this.bytes, requiredBytes);
    this.view = new DataView(this.bytes.buffer);
  }

  appendText(text: string): void {
    this.reserveBytes(3 * text.length);
    this.length += this.#encoder.encodeInto(text, this.bytes.subarray(this.length)).written;
    this.bytes[this.length] = LINE_FEED;
  }

  discardBytes(byteCount: number): void {
    this.bytes.copyWithin(0, byteCount, this.length + 1);
    this.length -= byteCount;
    this.discardedByteCount += byteCount;
  }
}

/** Returns a bit mask over 32 bytes, set where the byte is `delimiter` or at most QUOTE, which includes CR and LF. */
function computeSpecialByteMask(view: DataView, start: number, delimiter: number): number {
  const broadcastDelimiter = Math.imul(delimiter, 0x01010101);
  let mask = 0;
  for (let offset = 0; offset < 32; offset += 4) {
    const word = view.getInt32(start + offset, true);
    const lowBits = word & 0x7f7f7f7f;
    // The sums carry into a byte's top bit unless it is the delimiter, and unless it is at most a quote.
    const highBits = ~((((lowBits ^ broadcastDelimiter) + 0x7f7f7f7f) & (lowBits + 0x5d5d5d5d)) | word);
    mask |= (Math.imul((highBits >>> 7) & 0x01010101, 0x10204080) >>> 28) << offset;
  }
  return mask;
}

/** Splits buffered text into rows. Cells retain whitespace and quotes. LF, CRLF and CR all terminate a line. */
export class Tokenizer {
  /** Byte offset and line number of the next row. */
  position = 0;
  line = 1;
  /** Cell `i` of a row spans `bounds[boundsOffset + i]` up to `bounds[boundsOffset + i + 1] - 1`. */
  bounds: Int32Array = new Int32Array(1024);
  readonly #inputBuffer: InputBuffer;
  readonly #delimiter: number;
  readonly #quote: number;
  #quotedLineCount = 0;

  constructor(inputBuffer: InputBuffer, delimiter: string, quotes = true) {
    this.#inputBuffer = inputBuffer;
    this.#delimiter = delimiter.charCodeAt(0);
    this.#quote = quotes ? QUOTE : -1;
  }

  /** Writes the next row's bounds at `boundsOffset`. Returns its cell count, or 0 if no complete row is buffered. */
  tokenizeRow(boundsOffset: number): number {
    return this.#tokenizeUnquotedRow(boundsOffset) || this.#tokenizeGeneralRow(boundsOffset);
  }

  /** Fast path, 32 bytes at a time. Returns 0 at a quote, near the buffer end, or if the delimiter is a space. */
  #tokenizeUnquotedRow(boundsOffset: number): number {
    const { bytes, view, length } = this.#inputBuffer;
    const { bounds } = this;
    const delimiter = this.#delimiter;
    let cell = boundsOffset;
    if (delimiter === SPACE) return 0;
    for (let blockStart = this.position; blockStart + 32 < length && cell + 34 < bounds.length; blockStart += 32) {
      bounds[boundsOffset] = this.position;
      for (let mask = computeSpecialByteMask(view, blockStart, delimiter); mask !== 0; mask &= mask - 1) {
        const nextPosition = blockStart + 32 - Math.clz32(mask & (0 - mask));
        const byte = bytes[nextPosition - 1];
        if (byte === delimiter) bounds[++cell] = nextPosition;
        else if (byte === QUOTE) return 0;
        else if (byte === LINE_FEED || byte === CARRIAGE_RETURN) {
          bounds[++cell] = nextPosition;
          this.position =
            byte === CARRIAGE_RETURN && bytes[nextPosition] === LINE_FEED ? nextPosition + 1 : nextPosition;
          this.line++;
          return cell - boundsOffset;
        }
      }
    }
    return 0;
  }

  #tokenizeGeneralRow(boundsOffset: number): number {
    const { bytes, length, isEndOfFile } = this.#inputBuffer;
    const delimiter = this.#delimiter;
    const quote = this.#quote;
    let { bounds, position } = this;
    if (position >= length) return 0;
    let cell = boundsOffset;
    let byte: number;
    this.#quotedLineCount = 0;
    do {
      if (cell + 2 > bounds.length) bounds = this.bounds = growArray(bounds, cell + 2);
      bounds[cell++] = position;
      byte = bytes[position];
      while (byte === SPACE) byte = bytes[++position];
      if (byte === quote) {
        position = this.#skipQuotedCell(position);
        byte = bytes[position];
      }
      while (byte !== delimiter && (byte > CARRIAGE_RETURN || (byte !== LINE_FEED && byte !== CARRIAGE_RETURN))) {
        byte = bytes[++position];
      }
      position++;
    } while (byte === delimiter);
    // The line terminator may be the sentinel, or the first half of a CRLF.
    if (position >= length && !isEndOfFile) return 0;
    bounds[cell] = position;
    this.position = byte === CARRIAGE_RETURN && bytes[position] === LINE_FEED ? position + 1 : position;
    this.line += 1 + this.#quotedLineCount;
    return cell - boundsOffset;
  }

  /** Returns the end offset of a quoted cell, or the buffer length if the cell is incomplete. */
  #skipQuotedCell(openingQuoteIndex: number): number {
    const { bytes, length, isEndOfFile } = this.#inputBuffer;
    const line = this.line + this.#quotedLineCount;
    let position = openingQuoteIndex + 1;
    for (; position < length; position++) {
      const byte = bytes[position];
      if (byte === QUOTE && bytes[++position] !== QUOTE) break;
      if (byte === LINE_FEED || (byte === CARRIAGE_RETURN && bytes[position + 1] !== LINE_FEED))
        this.#quotedLineCount++;
    }
    if (position >= length && !isEndOfFile) return length;
    const closingQuoteIndex = position - 1;
    while (bytes[position] === SPACE && this.#delimiter !== SPACE) position++;
    const byte = bytes[position];
    const isCellEnd = byte === this.#delimiter || byte === LINE_FEED || byte === CARRIAGE_RETURN;
    if (isCellEnd && countQuotesBefore(bytes, closingQuoteIndex, openingQuoteIndex) % 2 === 1) return position;
    throw createUnclosedQuoteError(line);
  }

  /** Skips the next line without interpreting quotes. Returns false if no complete line is buffered. */
  skipLine(): boolean {
    const { bytes, length, isEndOfFile } = this.#inputBuffer;
    let { position } = this;
    if (position >= length) return false;
    while (bytes[position] !== LINE_FEED && bytes[position] !== CARRIAGE_RETURN) position++;
    if (position + 1 >= length && !isEndOfFile) return false;
    this.position = position + (bytes[position] === CARRIAGE_RETURN && bytes[position + 1] === LINE_FEED ? 2 : 1);
    this.line++;
    return true;
  }

  /** Returns the raw text of the cell at `boundsOffset`. */
  decodeCell(boundsOffset: number): string {
    return decodeUtf8(this.#inputBuffer.bytes.subarray(this.bounds[boundsOffset], this.bounds[boundsOffset + 1] - 1));
  }

  /** Returns the raw text of the first `cellCount` cells. */
  decodeCells(cellCount: number): string[] {
    const { bounds } = this;
    const rowText = decodeUtf8(this.#inputBuffer.bytes.subarray(bounds[0], bounds[cellCount] - 1));
    // Byte offsets equal character offsets only in ASCII.
    const isAscii = rowText.length === bounds[cellCount] - 1 - bounds[0];
    return Array.from({ length: cellCount }, (_, cell) =>
      isAscii ? rowText.slice(bounds[cell] - bounds[0], bounds[cell + 1] - 1 - bounds[0]) : this.decodeCell(cell),
    );
  }

  /** Skips any lines that have no character. Returns whether there were some. */
  skipEmptyLines(): boolean {
    const { bytes, length } = this.#inputBuffer;
    const { line } = this;
    for (
      let byte = bytes[this.position];
      this.position + 1 < length && (byte === LINE_FEED || byte === CARRIAGE_RETURN);
      byte = bytes[this.position]
    ) {
      this.position += byte === CARRIAGE_RETURN && bytes[this.position + 1] === LINE_FEED ? 2 : 1;
      this.line++;
    }
    return this.line > line;
  }

  /** Whether the cells from `boundsOffset` up to `end` are whitespace or, if `shouldAllowEmptyQuotes`, empty quotes. */
  areCellsBlank(boundsOffset: number, end: number, shouldAllowEmptyQuotes: boolean): boolean {
    const { bytes } = this.#inputBuffer;
    for (let cell = boundsOffset; cell < end; cell++) {
      let quoteCount = 0;
      for (let position = this.bounds[cell]; position < this.bounds[cell + 1] - 1; position++) {
        const byte = bytes[position];
        if (byte !== SPACE && byte !== TAB && !(shouldAllowEmptyQuotes && byte === QUOTE && ++quoteCount <= 2))
          return false;
      }
    }
    return true;
  }
}

/** Counts the run of quotes after `openingQuoteIndex` that ends at `lastIndex`. An odd count closes the cell. */
function countQuotesBefore(bytes: Uint8Array, lastIndex: number, openingQuoteIndex: number): number {
  let position = lastIndex;
  while (position > openingQuoteIndex && bytes[position] === QUOTE) position--;
  return lastIndex - position;
}

/** Creates the error for a quoted cell that does not end with a closing quote. */
function createUnclosedQuoteError(line: number): Error {
  return createInvalidFileError(
    `Line ${line} has a quoted cell that does not end with a closing quote. Escape a quote inside a cell by doubling it, ` +
      "or pass { quotes: false } if quotes are ordinary characters in this file.",
  );
}
