import { ShrinkfitError } from "../../core/errors.ts";
import { booleanRule, checkOptions, createEnumRule, withForeignNames } from "../../core/options.ts";
import { type Column, getColumnValue, isMissing } from "../../table/column.ts";
import { viewAsTable } from "../../table/convert.ts";
import type { Input } from "../../table/input.ts";
import { parseFormattedNumber } from "../../table/parse-number.ts";
import { toCell } from "../../table/table.ts";
import { escapeFormula, shouldQuote } from "./cell-text.ts";
import { BLANK_LABEL } from "./row-marks.ts";
import { findTotalsRows } from "./totals.ts";

/** Options of {@link toCsv}. */
export interface WriteCsvOptions {
  /** Default ",". */
  readonly delimiter?: "," | ";" | "\t" | "|";
  /** The decimal separator. Default ".". */
  readonly decimal?: "." | ",";
  /** False omits the header row, as for every chunk of a file after the first. */
  readonly header?: boolean;
  /** Prepends a byte order mark, which Excel uses to detect UTF-8. */
  readonly byteOrderMark?: boolean;
}

/** Maximum string length in V8. */
const MAX_STRING_LENGTH = 2 ** 29 - 24;
const BLOCK_ROWS = 1024;

function quoteCell(text: string): string {
  return `"${text.replaceAll('"', '""')}"`;
}

function formatTextCell(text: string): string {
  const escapedText = escapeFormula(text);
  return shouldQuote(escapedText) ? quoteCell(escapedText) : escapedText;
}

function formatNumberCell(value: number, { delimiter = ",", decimal = "." }: WriteCsvOptions): string {
  if (Number.isSafeInteger(value)) return Object.is(value, -0) ? "-0" : String(value);
  if (Number.isNaN(value)) return "";
  // An unsafe integer in decimal notation would be parsed as an ID.
  const numberText = Number.isInteger(value) ? value.toExponential() : String(value);
  if (decimal === "." && delimiter !== ";") return numberText;
  // A fourth decimal digit prevents the separator from being parsed as a thousands separator.
  const localizedText = numberText.replace(/\.\d{3}$/, "$&0").replace(".", decimal);
  return localizedText.includes(delimiter) ? quoteCell(localizedText) : localizedText;
}

function createCellFormatter(column: Column, options: WriteCsvOptions): (row: number) => string {
  if (column.type === "number") return (row) => formatNumberCell(column.values[row], options);
  if (column.type !== "text") return (row) => String(toCell(getColumnValue(column, row)) ?? "");
  const { codes, levels } = column;
  // A small slice of a large table retains all of its levels.
  const cells = levels.length <= codes.length ? levels.map(formatTextCell) : undefined;
  return (row) => (codes[row] < 0 ? "" : (cells?.[codes[row]] ?? formatTextCell(levels[codes[row]])));
}

/** The indices of the label columns, if leaving their missing values blank would make some rows read as totals. */
function findAmbiguousLabelColumns(columns: readonly Column[], rowCount: number): number[] {
  const labelIndices = [...columns.keys()].filter((index) => index === 0 || columns[index].type === "text");
  const hasBlankLabel = (row: number): boolean => labelIndices.some((index) => isMissing(columns[index], row));
  if (rowCount < 2 || !(hasBlankLabel(0) || hasBlankLabel(rowCount - 1))) return [];
  const numberColumns = columns.map((column) => (column.type === "number" ? column.values : undefined));
  const { totalsRows, doubtfulRows } = findTotalsRows({
    marks: new Uint8Array(rowCount).map((_, row) => (hasBlankLabel(row) ? BLANK_LABEL : 0)),
    getColumns: () => numberColumns,
    isFileStart: true,
    isFileEnd: true,
  });
  return totalsRows.length + doubtfulRows.length > 0 ? labelIndices : [];
}

/**
 * Formats any input as CSV text that round-trips through `parseCsv`. Text that a spreadsheet would evaluate as a
 * formula is prefixed with an apostrophe, which `parseCsv` removes.
 */
export function toCsv(x: Input, options?: WriteCsvOptions): string {
  const validatedOptions = checkOptions("toCsv", options, {
    delimiter: withForeignNames(createEnumRule(",", ";", "\t", "|"), "sep", "separator"),
    decimal: createEnumRule(".", ","),
    header: booleanRule,
    byteOrderMark: withForeignNames(booleanRule, "bom", "encoding"),
  });
  const { delimiter = ",", header = true, byteOrderMark } = validatedOptions;
  const { rows: rowCount, names, columns } = viewAsTable(x);
  // The delimiter of a single-column file is undetectable, so the reader assumes a comma.
  const formatters = columns.map((column) =>
    createCellFormatter(column, columns.length > 1 ? validatedOptions : { ...validatedOptions, delimiter: "," }),
  );
  // Quotes distinguish a numeric column name such as 2024 from data.
  const formatHeaderCell = (name: string): string =>
    parseFormattedNumber(name) ? quoteCell(escapeFormula(name)) : formatTextCell(name);
  let text = (byteOrderMark ? "\ufeff" : "") + (header ? `${names.map(formatHeaderCell).join(delimiter)}\n` : "");
  const explicitMissingColumns = findAmbiguousLabelColumns(columns, rowCount);
  const cells = new Array<string>(columns.length);
  for (let start = 0; start < rowCount; start += BLOCK_ROWS) {
    const lines: string[] = [];
    for (let row = start; row < Math.min(rowCount, start + BLOCK_ROWS); row++) {
      for (let column = 0; column < cells.length; column++) cells[column] = formatters[column](row);
      // A row of only missing values would be parsed as a blank line. NA can be a level, but N/A cannot.
      if (!cells.some(Boolean)) cells[0] = columns[0].type === "text" ? "N/A" : "NA";
      for (const column of explicitMissingColumns) cells[column] ||= "N/A";
      lines.push(cells.join(delimiter));
    }
    const block = `${lines.join("\n")}\n`;
    if (text.length + block.length > MAX_STRING_LENGTH) {
      const remedy = "Write the table in parts, with toCsv(table.slice(start, end), { header: start === 0 }).";
      throw new ShrinkfitError(
        "TOO_LARGE",
        `The CSV text exceeds the maximum string length, 512 MiB, at row ${start}. ${remedy}`,
      );
    }
    text += block;
  }
  return text;
}
