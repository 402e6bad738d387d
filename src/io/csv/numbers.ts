// Parses machine-formatted numbers from bytes. `parseFormattedNumber` handles all other formats.
import { computeProductError } from "../../core/product-error.ts";

const SPACE = 32;
const QUOTE = 34;
const PLUS = 43;
const MINUS = 45;
const ZERO = 48;
const LOWER_E = 101;

/** Byte values of the two decimal separators. */
export const POINT = 46;
export const COMMA = 44;

/** The powers of ten that are exactly representable as doubles. */
const POWERS_OF_TEN = [
  1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20,
  1e21, 1e22,
];

/** Two views of the same buffer. */
export interface ByteViews {
  readonly bytes: Uint8Array;
  readonly view: DataView;
}

/** Parses the four ASCII digits packed in `word`. Returns −1 if any byte is not a digit. */
function parseFourDigits(word: number): number {
  const digits = word ^ 0x30303030;
  // The sum carries into the top bit of each byte above 9.
  if ((digits | (digits + 0x76767676)) & 0x80808080) return -1;
  const digitPairs = (Math.imul(digits, 10) + (digits >>> 8)) & 0x00ff00ff;
  return 100 * (digitPairs & 0xff) + (digitPairs >>> 16);
}

/** Returns `(leadingDigits * trailingScale + trailingDigits) / divisor`, correctly rounded; NaN near a rounding tie. */
function divideExtendedPrecision(
  leadingDigits: number,
  trailingScale: number,
  trailingDigits: number,
  divisor: number,
): number {
  const highProduct = leadingDigits * trailingScale;
  const quotient = highProduct / divisor;
  const remainder =
    highProduct -
    quotient * divisor -
    computeProductError(quotient, divisor) +
    (computeProductError(leadingDigits, trailingScale) + trailingDigits);
  const correction = remainder / divisor;
  const errorBound = quotient * 1e-28;
  const value = quotient + (correction + errorBound);
  return value === quotient + (correction - errorBound) ? value : Number.NaN;
}

/**
 * Parses a cell such as -12.5 or 1.5e-7 with `decimalSeparator`, bit-identical to `Number`. Returns NaN for any other
 * format, and for cases that need the slow path: a leading zero, a long integer, an extreme exponent.
 */
export function parseSimpleNumber(
  { bytes, view }: ByteViews,
  start: number,
  end: number,
  decimalSeparator: number,
): number {
  let position = start;
  let contentEnd = end;
  while (position < contentEnd && bytes[position] === SPACE) position++;
  if (bytes[position] === QUOTE && bytes[contentEnd - 1] === QUOTE) {
    position++;
    contentEnd--;
  }
  // 1 for a minus sign, otherwise 0. Branchless, because signs defeat branch prediction.
  const signBit = ((bytes[position] ^ MINUS) - 1) >>> 31;
  const sign = 1 - 2 * signBit;
  position += signBit;
  const digitsStart = position;
  // The significand is `leadingDigits * trailingScale + trailingDigits`. Both terms stay exact.
  let leadingDigits = 0;
  let trailingDigits = 0;
  let trailingScale = 1;
  let separatorIndex = -1;
  for (; position < contentEnd; position++) {
    const digit = bytes[position] - ZERO;
    if (digit >>> 0 > 9) {
      if (digit !== decimalSeparator - ZERO || separatorIndex >= 0) break;
      separatorIndex = position;
      for (; position + 4 < contentEnd && leadingDigits < 9e11; position += 4) {
        const digitGroup = parseFourDigits(view.getInt32(position + 1, true));
        if (digitGroup < 0) break;
        leadingDigits = 1e4 * leadingDigits + digitGroup;
      }
    } else if (leadingDigits < 9e14) {
      leadingDigits = 10 * leadingDigits + digit;
    } else {
      trailingDigits = 10 * trailingDigits + digit;
      trailingScale *= 10;
    }
  }
  const integerDigitCount = (separatorIndex < 0 ? position : separatorIndex) - digitsStart;
  if (integerDigitCount <= 0 || (integerDigitCount > 1 && bytes[digitsStart] === ZERO)) return Number.NaN;
  if (trailingScale > (separatorIndex < 0 || integerDigitCount > 15 ? 1 : 1e6)) return Number.NaN;
  let exponent = separatorIndex < 0 ? 0 : separatorIndex + 1 - position;
  if (position < contentEnd) {
    const exponentSign = bytes[position + 1];
    if ((bytes[position] | 32) !== LOWER_E || (exponentSign !== PLUS && exponentSign !== MINUS)) return Number.NaN;
    let exponentMagnitude = position + 2 < contentEnd ? 0 : Number.NaN;
    for (position += 2; position < contentEnd; position++) {
      exponentMagnitude =
        (bytes[position] - ZERO) >>> 0 > 9 ? Number.NaN : 10 * exponentMagnitude + bytes[position] - ZERO;
    }
    exponent += exponentSign === MINUS ? -exponentMagnitude : exponentMagnitude;
  }
  if (!(Math.abs(exponent) < POWERS_OF_TEN.length)) return Number.NaN;
  if (trailingScale > 1)
    return exponent > 0
      ? Number.NaN
      : sign * divideExtendedPrecision(leadingDigits, trailingScale, trailingDigits, POWERS_OF_TEN[-exponent]);
  return sign * (exponent < 0 ? leadingDigits / POWERS_OF_TEN[-exponent] : leadingDigits * POWERS_OF_TEN[exponent]);
}

/** Reinterprets `value` with `decimalSeparator` as a thousands separator. Returns NaN if the grouping is invalid. */
export function reinterpretAsThousands(
  value: number,
  bytes: Uint8Array,
  start: number,
  end: number,
  decimalSeparator: number,
): number {
  let separatorIndex = end - 1;
  while (separatorIndex >= start && bytes[separatorIndex] !== decimalSeparator) separatorIndex--;
  if (separatorIndex < start) return value;
  const fractionDigitCount = (bytes[end - 1] === QUOTE ? end - 2 : end - 1) - separatorIndex;
  const isThousandsGroup =
    fractionDigitCount === 3 && bytes[separatorIndex + 1] <= ZERO + 9 && Math.abs(value) >= 1 && Math.abs(value) < 1000;
  return isThousandsGroup ? Math.round(1000 * value) : Number.NaN;
}
