// Detects the title lines and header of a file from its first rows.

import { formatValueList } from "../../core/errors.ts";
import { createPositionalNames } from "../../table/column-names.ts";
import { isNonTextMissingToken } from "../../table/missing-tokens.ts";
import { parseFormattedNumber } from "../../table/parse-number.ts";
import { requiresQuotes, shouldQuote, unescapeFormula, unquoteCell } from "./cell-text.ts";
import { type CsvOptions, createInvalidFileError } from "./options.ts";
import { type LabelLayout, selectLabelColumns } from "./row-marks.ts";
import {
  type CellType,
  classifyCell,
  type DelimiterSample,
  findMajorityType,
  MAX_INSPECTED_COLUMNS,
  readSample,
  type SampleRow,
  selectBestSample,
} from "./sample.ts";
import { type InputBuffer, Tokenizer } from "./tokenizer.ts";

/** The detected structure of a CSV file. */
export interface Layout extends LabelLayout {
  readonly delimiter: string;
  /** Distinct names, one for each cell of a full row. */
  readonly names: readonly string[];
  /** Columns from this index on are unnamed, and may result from a trailing delimiter on each line. */
  readonly namedColumnCount: number;
  /** Byte offset and line number of the header, or of the first data row if there is no header. */
  readonly position: number;
  readonly line: number;
  /** The columns whose sample rows are numbers, if totals are detected. */
  readonly numberColumnIndices: readonly number[];
  readonly hasHeader: boolean;
  /** Line number of a row of dashes below the header. */
  readonly underlineLine?: number;
  /** Whether some column holds numbers or dates, so that a data row cannot equal the header. */
  readonly hasTypedColumns: boolean;
}

/** Compares a row with the cell types in the second half of the sample. */
class HeaderDetector {
  readonly typedColumns: readonly { readonly index: number; readonly cellType: CellType }[];
  readonly #options: CsvOptions;

  constructor({ rows, columnCount }: DelimiterSample, options: CsvOptions) {
    this.#options = options;
    const consistentRows = rows.filter(({ cells }) => cells.length === columnCount);
    // Concatenated files repeat their header.
    const laterRows = consistentRows
      .slice(consistentRows.length >> 1)
      .filter(
        (row) =>
          row === consistentRows[0] ||
          row.cells.join() !== consistentRows[0].cells.join() ||
          row.cells.some(parseFormattedNumber),
      );
    this.typedColumns = Array.from({ length: Math.min(columnCount, MAX_INSPECTED_COLUMNS) }, (_, index) => {
      const cellTypes = new Set(
        laterRows.map(({ cells }) => classifyCell(cells[index], options)).filter((cellType) => cellType !== "missing"),
      );
      return { index, cellType: cellTypes.size === 1 ? [...cellTypes][0] : "word" };
    }).filter(({ cellType }) => cellType !== "word");
  }

  /** Counts the row's non-missing cells in `typedColumns` that match the column type (values) or do not (labels). */
  countCellTypes({ cells }: SampleRow): { valueCount: number; labelCount: number } {
    const nonMissingColumns = this.typedColumns.filter(
      ({ index }) => classifyCell(cells[index], this.#options) !== "missing",
    );
    const valueCount = nonMissingColumns.filter(
      ({ index, cellType }) => classifyCell(cells[index], this.#options) === cellType,
    ).length;
    return { valueCount, labelCount: nonMissingColumns.length - valueCount };
  }

  /** Whether `row` has a label in at least half of `typedColumns`, and a value in none. */
  isAllLabels(row: SampleRow): boolean {
    const { valueCount, labelCount } = this.countCellTypes(row);
    return valueCount === 0 && 2 * labelCount >= this.typedColumns.length;
  }
}

/**
 * Whether the first line names one column of lists, such as Action|Drama, rather than being a title above a table of
 * text: no blank line follows it, and it is one word or a cell of the supposed header recurs below.
 */
function isColumnOfLists(sample: DelimiterSample, options: CsvOptions): boolean {
  const [firstRow, secondRow, ...laterRows] = sample.rows;
  if (
    options.delimiter ||
    !secondRow ||
    sample.columnCount < 2 ||
    firstRow.cells.length > 1 ||
    secondRow.isAfterBlankLine
  )
    return false;
  if (new HeaderDetector(sample, options).typedColumns.length > 0) return false;
  return (
    !/\s/.test(firstRow.cells[0]) ||
    laterRows.some(({ cells }) => cells.some((cell) => cell && secondRow.cells.includes(cell)))
  );
}

/** Returns the sample index of the table's first row, after any title lines. */
function findFirstRow(sample: DelimiterSample, headerDetector: HeaderDetector, options: CsvOptions): number {
  const { rows, columnCount } = sample;
  if (typeof options.skip === "number" || (options.header ?? true) !== true || isColumnOfLists(sample, options))
    return 0;
  const hasTypedColumns = headerDetector.typedColumns.length > 0;
  const usedColumnCount = Math.max(...rows.map(({ cells }) => cells.findLastIndex(Boolean) + 1));
  const maxTitleCellCount = hasTypedColumns
    ? Math.min(usedColumnCount - 1, Math.max(2, usedColumnCount / 2))
    : Math.min(usedColumnCount - 1, 1);
  const isTitle = ({ nonEmptyCount, cells }: SampleRow): boolean =>
    nonEmptyCount <= maxTitleCellCount && !(cells[0] === "" && nonEmptyCount === usedColumnCount - 1);
  const indexAfterTitle = Math.max(
    0,
    rows.findIndex((row) => !isTitle(row)),
  );
  // Export metadata can have as many cells as the table. Then only a blank line separates the two.
  const indexAfterBlankLine = rows.findIndex(
    (row) =>
      row.isAfterBlankLine && row.cells.length === columnCount && !isTitle(row) && headerDetector.isAllLabels(row),
  );
  const isRepeatedHeader =
    indexAfterBlankLine > 0 && rows[indexAfterBlankLine].cells.join() === rows[indexAfterTitle].cells.join();
  if (
    hasTypedColumns &&
    columnCount > 1 &&
    indexAfterBlankLine > indexAfterTitle &&
    indexAfterBlankLine < rows.length / 2 &&
    !isRepeatedHeader
  )
    return indexAfterBlankLine;
  // Short rows that precede data rather than a header may be data too.
  const isTitleAboveHeader =
    headerDetector.countCellTypes(rows[indexAfterTitle]).labelCount > 0 ||
    !hasTypedColumns ||
    hasNumericHeader(rows.slice(indexAfterTitle), headerDetector);
  return isTitleAboveHeader ? indexAfterTitle : 0;
}

/** Whether only the first row is a sequence of increasing years, or of indices from 0 (pandas' default names). */
function hasNumericHeader([firstRow, ...otherRows]: readonly SampleRow[], headerDetector: HeaderDetector): boolean {
  // 0,1 is also a common first row of integer data.
  const hasFractions = headerDetector.typedColumns.every(({ index }) =>
    otherRows.some(({ cells }) => /[.,]/.test(cells[index])),
  );
  const isYearOrIndexSequence = ({ cells }: SampleRow): boolean => {
    const numbers = headerDetector.typedColumns
      .map(({ index }) => cells[index])
      .filter(Boolean)
      .map(Number);
    const areYears = numbers.every(
      (year, index) => Number.isInteger(year) && year >= 1900 && year <= 2100 && !(year <= numbers[index - 1]),
    );
    const areIndices = numbers.every((number, index) => number === index) && (numbers.length >= 3 || hasFractions);
    return numbers.length >= 2 && (areYears || areIndices);
  };
  return otherRows.length > 0 && isYearOrIndexSequence(firstRow) && !otherRows.some(isYearOrIndexSequence);
}

function hasHeader(rows: readonly SampleRow[], headerDetector: HeaderDetector, { header }: CsvOptions): boolean {
  if (header !== undefined) return header === true;
  // Default to a header when there is no evidence, since most files have one.
  const { valueCount, labelCount } = headerDetector.countCellTypes(rows[0]);
  if (labelCount > 0 || valueCount === 0) return true;
  const countQuotedCells = ({ rawCells }: SampleRow): number =>
    headerDetector.typedColumns.filter(({ index }) => rawCells[index]?.includes('"')).length;
  const isOnlyFirstRowQuoted =
    countQuotedCells(rows[0]) === headerDetector.typedColumns.length &&
    rows.slice(1).every((row) => countQuotedCells(row) === 0);
  if (rows.length > 1 && isOnlyFirstRowQuoted && !rows[0].cells.some(requiresQuotes)) return true;
  if (!hasNumericHeader(rows, headerDetector)) return false;
  throw createInvalidFileError(
    `Line ${rows[0].line} is ${formatValueList(rows[0].cells)}, which may be column names or data. Pass { header: true } or { header: false }.`,
  );
}

/** Throws on a units row or a second header row, which would make every column text. */
function assertNoSecondHeader(
  [firstRow, ...otherRows]: readonly SampleRow[],
  headerDetector: HeaderDetector,
  options: CsvOptions,
): void {
  if (otherRows.length < 3 || headerDetector.typedColumns.length < 2 || options.types) return;
  const { valueCount, labelCount } = headerDetector.countCellTypes(firstRow);
  if (valueCount > 0 || labelCount === 0 || otherRows.some((row) => headerDetector.countCellTypes(row).labelCount > 0))
    return;
  throw createInvalidFileError(
    `Line ${firstRow.line} has text such as ${formatValueList(
      firstRow.cells.filter((cell) => !isNonTextMissingToken(cell)),
      3,
    )} where the lines below have numbers. ` +
      `If it holds units or more names, pass { skip: [${firstRow.line}] }. If it is data, declare its columns in { types }.`,
  );
}

/** Quotes that only preserve whitespace around a column name count as unnecessary, since names are trimmed. */
function isMinimallyQuoted(rows: readonly SampleRow[]): boolean {
  return rows.every(({ rawCells, cells }, row) =>
    rawCells.every((cell, column) => {
      const quotedContent = unquoteCell(cell);
      return quotedContent === undefined || shouldQuote(row === 0 ? cells[column] : quotedContent);
    }),
  );
}

/** Replaces an empty name with its positional name, and adds the suffix _2, _3 and so on to duplicates. */
function deduplicateNames(rawNames: readonly string[]): string[] {
  const usedNames = new Set(rawNames);
  const lastSuffix = new Map<string, number>();
  return createPositionalNames(rawNames.length).map((positionalName, index) => {
    const baseName = rawNames[index] || positionalName;
    const isAvailable = rawNames[index] ? !lastSuffix.has(baseName) : !usedNames.has(baseName);
    let suffix = lastSuffix.get(baseName) ?? 1;
    while (!isAvailable && usedNames.has(`${baseName}_${++suffix}`));
    if (rawNames[index]) lastSuffix.set(baseName, suffix);
    const name = isAvailable ? baseName : `${baseName}_${suffix}`;
    usedNames.add(name);
    return name;
  });
}

/** Returns the layout of a file, or undefined if more input is required. */
export function detectLayout(inputBuffer: InputBuffer, options: CsvOptions): Layout | undefined {
  const delimiters = options.delimiter ? [options.delimiter] : [",", "\t", ";", "|", " "];
  const samples: DelimiterSample[] = [];
  // Try unlikely delimiters first: they produce few cells, and so detect insufficient input cheaply.
  for (const candidate of delimiters.reverse()) {
    samples.unshift(readSample(inputBuffer, candidate, options));
    if (!samples[0].isSufficient) return undefined;
  }
  const bestSample = selectBestSample(samples);
  const sample = isColumnOfLists(bestSample, options) ? samples[0] : bestSample;
  const { delimiter, columnCount } = sample;
  if (sample.rows.length === 0) {
    // Rethrow the malformed-quote error, if that is why the sample is empty.
    for (
      const tokenizer = new Tokenizer(inputBuffer, delimiter, options.quotes);
      !options.skip && tokenizer.tokenizeRow(0) > 0;
    );
    throw createInvalidFileError("The file has no rows and no header. Check the file and the { skip } option.");
  }
  const headerDetector = new HeaderDetector(sample, options);
  const rows = sample.rows.slice(findFirstRow(sample, headerDetector, options));
  const [firstRow] = rows;
  if (firstRow.cells.some((cell) => cell.includes("\0")))
    throw createInvalidFileError(
      `Line ${firstRow.line} contains NUL characters. If the file is UTF-16, pass { encoding: "utf-16le" }.`,
    );
  const hasMinimalQuoting = options.quotes !== false && isMinimallyQuoted(rows);
  const hasHeaderRow = hasHeader(rows, headerDetector, options);
  const isUnderlined =
    hasHeaderRow &&
    rows.length > 2 &&
    rows[1].nonEmptyCount > 1 &&
    rows[1].rawCells.every((cell) => /^ *-* *$/.test(cell));
  if (hasHeaderRow) assertNoSecondHeader(rows.slice(isUnderlined ? 2 : 1), headerDetector, options);
  let rawNames = Array.isArray(options.header)
    ? options.header
    : firstRow.cells.map((cell) => (hasHeaderRow ? unescapeFormula(cell) : ""));
  // R omits the header cell of the row names column.
  const hasRowNames = rows.slice(1).every(({ cells }) => cells.length === rawNames.length + 1 && cells.at(-1) !== "");
  if (hasHeaderRow && delimiter !== "," && columnCount > 2 && rows.length > 1 && hasRowNames)
    rawNames = ["", ...rawNames];
  const dataRows = rows.slice(hasHeaderRow ? 1 : 0).map(({ cells }) => cells);
  const indicesByType = Object.groupBy(rawNames.slice(0, MAX_INSPECTED_COLUMNS).keys(), (index) =>
    findMajorityType(dataRows, index, options),
  );
  const {
    number: numberIndices = [],
    date: dateIndices = [],
    word: wordIndices = [],
    missing: emptyIndices = [],
  } = indicesByType;
  const detectsTotals = options.totalsRow !== "keep" && numberIndices.length > 0;
  return {
    delimiter,
    labelColumns: detectsTotals ? selectLabelColumns(dataRows, [...wordIndices, ...emptyIndices], dateIndices) : [],
    numberColumnIndices: detectsTotals ? numberIndices : [],
    names: deduplicateNames(rawNames),
    namedColumnCount: Math.max(
      1,
      (hasHeaderRow || Array.isArray(options.header) ? rawNames : firstRow.cells).findLastIndex(Boolean) + 1,
    ),
    position: firstRow.position,
    line: firstRow.line,
    hasMinimalQuoting,
    hasHeader: hasHeaderRow,
    underlineLine: isUnderlined ? rows[1].line : undefined,
    hasTypedColumns: headerDetector.typedColumns.length > 0,
  };
}
