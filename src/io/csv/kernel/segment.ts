// Tokenizes segments of a CSV file, and parses their number columns. A segment ends early at any irregular row.
import { Span } from "../../../runtime/kernel/span";
import { parseNumberColumn } from "./numbers";

const LINE_FEED: u8 = 10;
const CARRIAGE_RETURN: u8 = 13;
const QUOTE: u8 = 34;

/** One task per segment. Each output array has a slice of `rowCapacity` rows for each task. */
@unmanaged
export class SegmentJob {
  /** Has 16 readable bytes before it, and after it a line feed and 32 more. */
  text!: Span<u8>;
  textLength!: i32;
  /** Task `i` reads the rows that start from `starts[i]` up to `starts[i + 1]`. */
  starts!: Span<i32>;
  delimiter!: i32;
  hasQuotes!: bool;
  columnCount!: i32;
  /** Each column's decimal separator, or 0 if it is not parsed. */
  separators!: Span<u8>;
  /** Includes one entry for the start of the first unread row. */
  rowCapacity!: i32;
  rowCounts!: Span<i32>;
  /** Row-major, with `columnCount` + 1 cell boundaries per row. */
  bounds!: Span<i32>;
  /** The number of lines in the segment before each row. */
  lineOffsets!: Span<i32>;
  /** Column-major results of `parseNumberColumn`. */
  numbers!: Span<f64>;
  codes!: Span<i8>;
  unparsedCounts!: Span<i32>;
}

/** A bit mask over 16 bytes, set at each delimiter, quote and line terminator. */
// @inline
function findSpecialBytes(bytes: v128, delimiters: v128, quotes: v128): i32 {
  const isTerminator = v128.or(i8x16.eq(bytes, i8x16.splat(LINE_FEED)), i8x16.eq(bytes, i8x16.splat(CARRIAGE_RETURN)));
  return i8x16.bitmask(v128.or(isTerminator, v128.or(i8x16.eq(bytes, delimiters), i8x16.eq(bytes, quotes))));
}

/** Writes the bounds and line offsets of the segment's regular rows, and returns their count. */
function tokenizeRows(job: SegmentJob, task: i32, bounds: Span<i32>, lineOffsets: Span<i32>): i32 {
  const text = job.text;
  const textLength = job.textLength;
  const columnCount = job.columnCount;
  const delimiter = job.delimiter as u8;
  const delimiters = i8x16.splat(delimiter);
  const quotes = i8x16.splat(job.hasQuotes ? QUOTE : LINE_FEED);
  const end = job.starts[task + 1];
  let rowStart = job.starts[task];
  let lineOffset = 0;
  let row = 0;
  for (; ; row++) {
    let cell = row * (columnCount + 1);
    const lastCell = cell + columnCount - 1;
    bounds[cell] = rowStart;
    lineOffsets[row] = lineOffset;
    if (rowStart >= end || row + 1 === job.rowCapacity) break;
    let blockStart = rowStart - 32;
    let mask = 0;
    while (true) {
      while (mask === 0) {
        blockStart += 32;
        mask =
          findSpecialBytes(text.getVector(blockStart), delimiters, quotes) |
          (findSpecialBytes(text.getVector(blockStart + 16), delimiters, quotes) << 16);
      }
      let position = blockStart + ctz(mask);
      mask &= mask - 1;
      let byte = text[position];
      if (byte === delimiter) {
        if (cell === lastCell) return row;
        bounds[++cell] = position + 1;
      } else if (byte === QUOTE) {
        if (position !== bounds[cell]) return row;
        for (position++; position < textLength; position++) {
          byte = text[position];
          if (byte === QUOTE && text[++position] !== QUOTE) break;
          if (byte === LINE_FEED || (byte === CARRIAGE_RETURN && text[position + 1] !== LINE_FEED)) lineOffset++;
        }
        byte = text[position];
        if (position >= textLength || (byte !== delimiter && byte !== LINE_FEED && byte !== CARRIAGE_RETURN))
          return row;
        blockStart = position - 32;
        mask = 0;
      } else {
        // A terminator at the end of the text may be the sentinel, or the first half of a CRLF.
        if (cell !== lastCell || position + 1 >= textLength) return row;
        bounds[cell + 1] = position + 1;
        rowStart = position + (byte === CARRIAGE_RETURN && text[position + 1] === LINE_FEED ? 2 : 1);
        lineOffset++;
        break;
      }
    }
  }
  return row;
}

/** Tokenizes one segment, and parses its number columns. */
export function parseSegment(job: SegmentJob, task: i32, _threadIndex: i32): void {
  const columnCount = job.columnCount;
  const rowCapacity = job.rowCapacity;
  const bounds = job.bounds.subarray(task * rowCapacity * (columnCount + 1));
  const rowCount = tokenizeRows(job, task, bounds, job.lineOffsets.subarray(task * rowCapacity));
  job.rowCounts[task] = rowCount;
  for (let column = 0; column < columnCount; column++) {
    if (job.separators[column] === 0) continue;
    const offset = (task * columnCount + column) * rowCapacity;
    job.unparsedCounts[task * columnCount + column] = parseNumberColumn(
      job.text,
      bounds.subarray(column),
      columnCount + 1,
      rowCount,
      job.separators[column],
      job.numbers.subarray(offset),
      job.codes.subarray(offset),
    );
  }
}
