// Rules for whitespace, quoting, formulas and totals labels. The reader and writer share them, so that text round-trips.
import { isDefaultMissingToken } from "../../table/missing-tokens.ts";

/** Text that a spreadsheet would evaluate as a formula, after any escaping apostrophes. */
const FORMULA_PATTERN = /^'*(?:[\t\r\n]|\s*[=+\-@＝＋－＠])/;

const TOTALS_LABEL_PATTERN =
  /^(?:(?:grand |sub-?)?totals?|sum|summe|gesamt|totale|totaal|合計|总计)(?: ?[:(].*| - .*)?$/i;
const PARTIAL_LABEL_PATTERN = /^(?:grand |sub-?)?totals? | (?:sub-?)?totals?$/i;

/** Whether `text` is a label such as "Total", "Subtotal" or "Total: Account". */
export function isTotalsLabel(text: string): boolean {
  return TOTALS_LABEL_PATTERN.test(text);
}

/** Whether `text` starts or ends with the word "total". */
export function isPartialTotalsLabel(text: string): boolean {
  return PARTIAL_LABEL_PATTERN.test(text);
}

/** The text between a cell's quotes, or undefined if it has none. */
export function unquoteCell(cell: string): string | undefined {
  if (!/^ *"/.test(cell)) return undefined;
  const text = cell.trim();
  return text.length > 1 && text.endsWith('"') ? text.slice(1, -1).replaceAll('""', '"') : undefined;
}

/** Trims `text` and applies Unicode NFC normalization. */
export function normalizeText(text: string): string {
  return /[\x80-\uffff]/.test(text) ? text.trim().normalize() : text.trim();
}

/** Returns the unquoted, normalized text of `cell`. */
export function normalizeCell(cell: string, quotes = true): string {
  return normalizeText((quotes ? unquoteCell(cell) : undefined) ?? cell);
}

/** Whether `text` requires quotes to be read back as the same cell. */
export function requiresQuotes(text: string): boolean {
  return /[",;|\t\r\n]/.test(text) || text !== normalizeText(text) || isDefaultMissingToken(text);
}

/** Whether the writer quotes `text`: where that is required, and where its row could be read as totals. */
export function shouldQuote(text: string): boolean {
  return requiresQuotes(text) || isTotalsLabel(text) || isPartialTotalsLabel(text);
}

/** Prefixes an apostrophe to text that a spreadsheet would evaluate as a formula. */
export function escapeFormula(text: string): string {
  return FORMULA_PATTERN.test(text) ? `'${text}` : text;
}

/** Inverse of {@link escapeFormula}. */
export function unescapeFormula(text: string): string {
  return text[0] === "'" && FORMULA_PATTERN.test(text) ? text.slice(1) : text;
}
