// Marks the rows that may hold totals, from their labels alone. totals.ts then tests their numbers.
import { isPartialTotalsLabel, isTotalsLabel, normalizeCell, requiresQuotes, unquoteCell } from "./cell-text.ts";
import type { InputBuffer, Tokenizer } from "./tokenizer.ts";

/** A cell is a label such as "Total", "Subtotal" or "Total: Account". */
export const TOTALS_LABEL = 1;
/** A cell starts or ends with the word, as both "East Total" and "Total Recall" do. */
export const PARTIAL_LABEL = 2;
/** The first column or the first text column is blank. */
export const BLANK_LABEL = 4;
/** A later text column is blank, as in a subtotal of the first. */
export const BLANK_SUBLABEL = 8;
/** The row has too few cells, which is an error unless it holds totals. */
export const SHORT_ROW = 16;

const SPACE = 32;
const QUOTE = 34;
const MINUS = 45;
const LOWERCASE_BITS = 0x20202020;

/** For each byte: bit 1 if a label or its padding can start with it, and bit 2 if one can end with it. */
const EDGE_BYTES = /* @__PURE__ */ Uint8Array.from({ length: 256 }, (_, byte) => {
  const character = String.fromCharCode(byte);
  return (/[ "tsg\xe5\xe6]/i.test(character) ? 1 : 0) | (/[ "ls]/i.test(character) ? 2 : 0);
});

/** A filter on the first and last four bytes of a cell, so that almost no cell is decoded. */
function canBeLabel(view: DataView, start: number, end: number): boolean {
  const firstWord = view.getInt32(start) | LOWERCASE_BITS;
  const lastWord = view.getInt32(Math.max(start, end - 4)) | LOWERCASE_BITS;
  // In order: "otal", "tals", "tota", "sub", "sum", "gesa", "grand t", and the first characters of 合計 and 总计.
  return (
    lastWord === 0x6f74616c ||
    lastWord === 0x74616c73 ||
    firstWord === 0x746f7461 ||
    firstWord >>> 8 === 0x737562 ||
    (firstWord >>> 8 === 0x73756d &&
      (end - start <= 5 || view.getUint8(start + 3) === 58 || view.getUint8(start + 5) === 58)) ||
    firstWord === 0x67657361 ||
    (firstWord === 0x6772616e && (view.getUint8(start + 6) | SPACE) === 0x74) ||
    firstWord >>> 8 === 0xe5b0a8 ||
    firstWord >>> 8 === 0xe6a0bb
  );
}

/** Where a file's labels can be. */
export interface LabelLayout {
  /** Each column that may hold a label, and the mark, or 0, of a row in which it is blank. */
  readonly labelColumns: readonly { readonly columnIndex: number; readonly blankMark: number }[];
  /** Whether the file quotes only the cells that require it, so that quoted text is taken literally. */
  readonly hasMinimalQuoting: boolean;
}

const MAX_SUBLABEL_COLUMNS = 3;

/** Selects the label columns from the cells of sample rows. `textColumnIndices` excludes numbers and dates. */
export function selectLabelColumns(
  rows: readonly (readonly string[])[],
  textColumnIndices: readonly number[],
  dateColumnIndices: readonly number[],
): LabelLayout["labelColumns"] {
  const getLabels = (index: number): string[] =>
    rows.map((cells) => cells[index]).filter((cell) => cell && !/^--?$/.test(cell));
  const isUsuallyFilled = (index: number): boolean => 2 * getLabels(index).length >= rows.length;
  const keyIndices = textColumnIndices.filter(isUsuallyFilled);
  // A constant column, such as the account name, may be filled in a totals row too.
  const firstKeyIndex = keyIndices.find((index) => new Set(getLabels(index)).size > 1) ?? keyIndices[0];
  return [...new Set([0, ...textColumnIndices, ...dateColumnIndices])].map((columnIndex) => {
    const isFirstKey = columnIndex === firstKeyIndex || (columnIndex === 0 && isUsuallyFilled(0));
    const isLaterKey = keyIndices.slice(0, 1 + MAX_SUBLABEL_COLUMNS).includes(columnIndex);
    return { columnIndex, blankMark: isFirstKey ? BLANK_LABEL : isLaterKey ? BLANK_SUBLABEL : 0 };
  });
}

/** Returns the marks of the row whose bounds start at `boundsOffset`. */
export function markRow(
  { bytes, view }: InputBuffer,
  tokenizer: Tokenizer,
  boundsOffset: number,
  layout: LabelLayout,
): number {
  const { bounds } = tokenizer;
  const { labelColumns } = layout;
  let marks = 0;
  for (let index = 0; index < labelColumns.length; index++) {
    const { columnIndex, blankMark } = labelColumns[index];
    let start = bounds[boundsOffset + columnIndex];
    let end = bounds[boundsOffset + columnIndex + 1] - 1;
    if (end - start > 2 && !(EDGE_BYTES[bytes[start]] & 1) && !(EDGE_BYTES[bytes[end - 1]] & 2)) continue;
    while (start < end && (bytes[start] === SPACE || bytes[start] === QUOTE)) start++;
    while (start < end && (bytes[end - 1] === SPACE || bytes[end - 1] === QUOTE)) end--;
    if (end - start <= 2) {
      if (start === end || (bytes[start] === MINUS && bytes[end - 1] === MINUS)) marks |= blankMark;
    } else if (canBeLabel(view, start, end)) {
      const cell = tokenizer.decodeCell(boundsOffset + columnIndex);
      const quotedContent = layout.hasMinimalQuoting ? unquoteCell(cell) : undefined;
      // `toCsv` quotes such a label to mark its row as data.
      if (quotedContent !== undefined && !requiresQuotes(quotedContent)) continue;
      const text = normalizeCell(cell);
      marks |= isTotalsLabel(text) ? TOTALS_LABEL : isPartialTotalsLabel(text) ? PARTIAL_LABEL : 0;
    }
  }
  return marks;
}
