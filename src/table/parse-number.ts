// Parses numbers as people and spreadsheets write them.

/** A cell's value under each decimal separator; NaN where that separator gives no valid number. */
export interface ParsedNumber {
  readonly decimalPointValue: number;
  readonly decimalCommaValue: number;
  /** A currency, "%" or "". */
  readonly unit: string;
  /** True for 007, 12e45678, or an integer with more digits than a double represents. */
  readonly isIdLike: boolean;
}

const SIGNED_AMOUNT_PATTERN =
  /^([+-]?) ?([^\d\s.,+-]*) ?([+-]?)([\d.,](?:[\d.,' ]*[\d.,])?)(e[+-]?\d+)? ?([^\d\s.,+-]*)$/i;
const UNIT_PATTERN =
  /^(?:|%|[A-Z]{0,2}\p{Sc}|USD|EUR|GBP|JPY|CHF|CAD|AUD|NZD|CNY|INR|BRL|MXN|SEK|NOK|DKK|PLN|CZK|kr|zł|Kč|円|元)$/u;
// Indian digit grouping has groups of two before the last group of three.
const DECIMAL_POINT_PATTERN =
  /^(?:\d+|[1-9]\d{0,2}([,' ])\d{3}(?:\1\d{3})*|[1-9]\d?(?:,\d\d)+,\d{3}|(?=\.\d))(?:\.\d*)?$/;
const DECIMAL_COMMA_PATTERN = /^(?:\d+|[1-9]\d{0,2}([.' ])\d{3}(?:\1\d{3})*)(?:,\d+)?$/;
const MAX_NUMBER_LENGTH = 400;

/**
 * Parses a number with any of: a decimal comma, thousands separators, a currency or percent sign, and accounting
 * negatives (parentheses or a trailing minus) and zeros.
 */
export function parseFormattedNumber(cell: string): ParsedNumber | undefined {
  if (cell.length > MAX_NUMBER_LENGTH || !/[\d\x80-\uffff$]|inf/i.test(cell)) return undefined;
  // Unicode normalization is avoided because it would also convert 10² to 102.
  const text = cell
    .replace(/[\uff01-\uff5e]/g, (fullwidthCharacter) => String.fromCharCode(fullwidthCharacter.charCodeAt(0) - 0xfee0))
    .replace(/\s+/g, " ")
    .replace(/[−–]/, "-")
    .replaceAll("’", "'")
    .replace(/^([^\d(]*)\((.+)\)([^\d)]*)$|^(.*\d)-$/, "-$1$2$3$4")
    // Excel's Accounting format writes zero as a dash beside the currency.
    .replace(/^(\p{Sc}) ?-$|^- ?(\p{Sc})$/u, (_, prefix = "", suffix = "") => `${prefix}0${suffix}`);
  if (/^[+-]?(?:inf|infinity|∞)$/i.test(text)) {
    const value = text[0] === "-" ? -Infinity : Infinity;
    return { decimalPointValue: value, decimalCommaValue: value, unit: "", isIdLike: false };
  }
  const match = SIGNED_AMOUNT_PATTERN.exec(text);
  if (!match) return undefined;
  const [, outerSign, prefix, innerSign, digits, exponent = "", suffix] = match;
  const unit = prefix + suffix;
  if ((outerSign && innerSign) || !UNIT_PATTERN.test(unit)) return undefined;
  // Adjusting the exponent parses 7% bit-identically to 0.07, which dividing by 100 would not guarantee.
  const decimalExponent = Math.max(-9999, Math.min(9999, Number(exponent.slice(1)))) - (unit === "%" ? 2 : 0);
  const toNumber = (mantissa: string): number => Number(`${outerSign}${innerSign}${mantissa}e${decimalExponent}`);
  const decimalPointValue = DECIMAL_POINT_PATTERN.test(digits) ? toNumber(digits.replace(/[,' ]/g, "")) : Number.NaN;
  const decimalCommaValue = DECIMAL_COMMA_PATTERN.test(digits)
    ? toNumber(digits.replace(/[.' ]/g, "").replace(",", "."))
    : Number.NaN;
  if (Number.isNaN(decimalPointValue) && Number.isNaN(decimalCommaValue)) return undefined;
  const isUnsafeInteger = /^-?\d+(?:\.0)?$/.test(text) && !Number.isSafeInteger(decimalPointValue);
  const isHexadecimal = /^\d+e\d+$/i.test(text) && (text.length > 5 || decimalPointValue === Infinity);
  return {
    decimalPointValue,
    decimalCommaValue,
    unit,
    isIdLike: isUnsafeInteger || isHexadecimal || /^\+?0\d+(?:e\d+)?$/i.test(text),
  };
}
