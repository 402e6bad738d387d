// Reads the first rows of a file with each candidate delimiter, and selects the delimiter.
import { ShrinkfitError } from "../../core/errors.ts";
import { isNonTextMissingToken } from "../../table/missing-tokens.ts";
import { parseDate } from "../../table/parse-date.ts";
import { parseFormattedNumber } from "../../table/parse-number.ts";
import { normalizeCell, unquoteCell } from "./cell-text.ts";
import type { CsvOptions } from "./options.ts";
import { type InputBuffer, Tokenizer } from "./tokenizer.ts";

/** The kind of value that a cell looks like. */
export type CellType = "missing" | "number" | "date" | "word";

/** One non-blank row of a sample. */
export interface SampleRow {
  readonly rawCells: readonly string[];
  readonly cells: readonly string[];
  readonly nonEmptyCount: number;
  readonly position: number;
  readonly line: number;
  readonly isAfterBlankLine: boolean;
}

/** The first rows of a file, split at one delimiter. */
export interface DelimiterSample {
  readonly delimiter: string;
  readonly rows: readonly SampleRow[];
  /** The modal cell count per row, and the number of rows that have it. */
  readonly columnCount: number;
  readonly consistentRowCount: number;
  /** False if more input is required. */
  readonly isSufficient: boolean;
}

const SAMPLE_ROWS = 60;
const MIN_SAMPLE_ROWS = 12;
const SAMPLE_CELLS = 5000;
const MAX_COLUMN_COUNT = 100_000;
/** Cell types are inspected in at most this many columns. */
export const MAX_INSPECTED_COLUMNS = 200;

/** Returns a predicate for the line numbers that `options.skip` excludes. */
export function createSkipPredicate({ skip = 0 }: CsvOptions): (line: number) => boolean {
  if (typeof skip === "number") return (line) => line <= skip;
  const skippedLines = new Set(skip);
  return (line) => skippedLines.has(line);
}

/** Splits the first rows of `inputBuffer` at `delimiter`. */
export function readSample(inputBuffer: InputBuffer, delimiter: string, options: CsvOptions): DelimiterSample {
  const tokenizer = new Tokenizer(inputBuffer, delimiter, options.quotes);
  const isSkipped = createSkipPredicate(options);
  const rows: SampleRow[] = [];
  let [cellCount, isAfterBlankLine] = [0, false];
  const isFull = (): boolean => rows.length >= (cellCount < SAMPLE_CELLS ? SAMPLE_ROWS : MIN_SAMPLE_ROWS);
  try {
    while (!isFull()) {
      while (isSkipped(tokenizer.line) && tokenizer.skipLine());
      if (tokenizer.skipEmptyLines()) {
        isAfterBlankLine = true;
        continue;
      }
      const { position, line } = tokenizer;
      const rowCellCount = isSkipped(line) ? 0 : tokenizer.tokenizeRow(0);
      if (rowCellCount === 0) break;
      if (tokenizer.areCellsBlank(0, rowCellCount, false)) {
        isAfterBlankLine = true;
        continue;
      }
      if (rowCellCount > MAX_COLUMN_COUNT) {
        // A long text cell has many spaces.
        if (delimiter === " " && !options.delimiter)
          return { delimiter, rows: [], ...findModalColumnCount([]), isSufficient: true };
        throw new ShrinkfitError(
          "TOO_LARGE",
          `Line ${line} has ${rowCellCount} cells, but the limit is ${MAX_COLUMN_COUNT} columns. Check its line terminators and { delimiter }.`,
        );
      }
      const rawCells = tokenizer.decodeCells(rowCellCount);
      const cells = rawCells.map((cell) => normalizeCell(cell, options.quotes));
      const nonEmptyCount = cells.filter(Boolean).length;

      if (nonEmptyCount > 0) rows.push({ rawCells, cells, nonEmptyCount, position, line, isAfterBlankLine });
      isAfterBlankLine = nonEmptyCount === 0;
      cellCount += rowCellCount;
    }
  } catch (error) {
    // A malformed quote ends the sample. If this delimiter is selected, `RowReader` throws the same error later.
    if (!(error instanceof ShrinkfitError && error.code === "INVALID_FILE")) throw error;
    return { delimiter, rows, ...findModalColumnCount(rows), isSufficient: true };
  }
  return { delimiter, rows, ...findModalColumnCount(rows), isSufficient: inputBuffer.isEndOfFile || isFull() };
}

function findModalColumnCount(rows: readonly SampleRow[]): { columnCount: number; consistentRowCount: number } {
  const cellCounts = rows.map(({ cells }) => cells.length);
  const frequencies = cellCounts.map((columnCount) => ({
    columnCount,
    consistentRowCount: cellCounts.filter((otherCount) => otherCount === columnCount).length,
  }));
  frequencies.sort(
    (first, second) => second.consistentRowCount - first.consistentRowCount || second.columnCount - first.columnCount,
  );
  return frequencies[0] ?? { columnCount: 0, consistentRowCount: 0 };
}

/** The type of a normalized cell. */
export function classifyCell(cell: string | undefined, { missing }: CsvOptions): CellType {
  if (cell && !missing && /^-?\d+(?:\.\d+)?$/.test(cell)) return "number";
  if (!cell || isNonTextMissingToken(cell) || missing?.includes(cell)) return "missing";
  return parseFormattedNumber(cell) ? "number" : parseDate(cell) ? "date" : "word";
}

/** The type of at least half of a column's non-missing cells in a few of `rows`, or else "word". */
export function findMajorityType(rows: readonly (readonly string[])[], index: number, options: CsvOptions): CellType {
  const cells = rows
    .map((rowCells) => rowCells[index])
    .filter(Boolean)
    .slice(0, MIN_SAMPLE_ROWS);
  const cellTypes = cells.map((cell) => classifyCell(cell, options)).filter((cellType) => cellType !== "missing");
  const isMajority = (type: CellType): boolean =>
    2 * cellTypes.filter((cellType) => cellType === type).length >= cellTypes.length;
  return cellTypes.length === 0 ? "missing" : isMajority("number") ? "number" : isMajority("date") ? "date" : "word";
}

function computeTypedFraction({ rows }: DelimiterSample): number {
  const cellTypes = rows
    .slice(rows.length >> 1)
    .slice(-5)
    .flatMap(({ cells }) => cells.slice(0, MAX_INSPECTED_COLUMNS).map((cell) => classifyCell(cell, {})));
  return (
    cellTypes.filter((cellType) => cellType === "number" || cellType === "date").length /
    (cellTypes.filter((cellType) => cellType !== "missing").length || 1)
  );
}

/** Rows with the modal cell count add to the score. Other rows, and quotes inside unquoted cells, subtract. */
function scoreDelimiter({ rows, consistentRowCount }: DelimiterSample): number {
  const misquotedRows = rows.filter(({ rawCells }) =>
    rawCells.some((cell) => cell.includes('"') && unquoteCell(cell) === undefined),
  );
  return consistentRowCount - (rows.length - consistentRowCount) - misquotedRows.length;
}

/** Selects the delimiter with the highest score; ties go to the highest fraction of numeric and date cells. */
export function selectBestSample(samples: readonly DelimiterSample[]): DelimiterSample {
  const multiColumnSamples = samples.filter(({ columnCount, delimiter }) => columnCount > 1 && delimiter !== " ");
  multiColumnSamples.sort(
    (first, second) =>
      scoreDelimiter(second) - scoreDelimiter(first) || computeTypedFraction(second) - computeTypedFraction(first),
  );
  const spaceSample = samples.find(
    (sample) => sample.delimiter === " " && sample.columnCount > 1 && computeTypedFraction(sample) > 0.5,
  );
  const isSpaceDelimited =
    spaceSample && spaceSample.consistentRowCount === spaceSample.rows.length && computeTypedFraction(samples[0]) === 0;
  return multiColumnSamples[0] ?? (isSpaceDelimited ? spaceSample : samples[0]);
}
