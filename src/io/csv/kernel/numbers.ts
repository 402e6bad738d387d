// Parses cells such as -12.5 with SIMD, bit-identically to JavaScript's `Number`.
import { Span } from "../../../runtime/kernel/span";

// The codes of `CellDictionary`: an integer has `INTEGER_CODE`, and each fraction digit subtracts 1.
const UNPARSED_CODE = 0;
const EMPTY_CODE = -1;
const INTEGER_CODE = -2;
const LONG_NUMBER_CODE = -128;

const SPACE: u8 = 32;
const QUOTE: u8 = 34;
const MINUS: u8 = 45;
const ZERO: u8 = 48;
const MAX_EXACT_DIGITS = 15;
const MAX_CELL_BYTES = 23;
// biome-ignore format: a table
const POWERS_OF_TEN = memory.data<f64>([
  1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21,
]);

// V8 rebuilds a vector literal from scalars at each use, in 3 or 4 instructions, so these are loaded from memory.
const LANE_INDICES = memory.data<u8>([0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15]);
/** At byte offset `n`, a mask of the last `n` lanes; at offset `48 - n`, a mask of the first `n`. */
const LANE_MASKS = memory.data<i64>([0, 0, -1, -1, -1, -1, 0, 0]);
/** In each byte: the character "0", and the addend that carries a value above 9 into the top bit. */
const BYTE_CONSTANTS = memory.data<i32>([0x30303030, 0x76767676]);
/** Pairs of multipliers: 10 and 1 as bytes, then 100 and 1, and 10,000 and 1, as 16-bit integers. */
const DIGIT_WEIGHTS = memory.data<i32>([0x0a010a01, 0x00010064, 0x00012710]);

/** The integer whose 16 decimal digits are the lanes of `digits`. */
// @inline
function combineDigits(digits: v128): i64 {
  const pairs = i16x8.shr_u(i16x8.mul(digits, v128.load32_splat(DIGIT_WEIGHTS)), 8);
  const quadruples = i32x4.dot_i16x8_s(pairs, v128.load32_splat(DIGIT_WEIGHTS, 4));
  const octets = i32x4.dot_i16x8_s(i16x8.narrow_i32x4_u(quadruples, quadruples), v128.load32_splat(DIGIT_WEIGHTS, 8));
  return (i32x4.extract_lane(octets, 0) as i64) * 100_000_000 + (i32x4.extract_lane(octets, 1) as i64);
}

/** The upper 26 bits of `value` (Veltkamp splitting). */
// @inline
function getUpperHalf(value: f64): f64 {
  const scaled = 134217729 * value;
  return scaled - (scaled - value);
}

/** Returns `significand / divisor`, correctly rounded through Dekker's exact product; NaN near a rounding tie. */
// @inline
function divideExtendedPrecision(significand: i64, divisor: f64): f64 {
  const rounded = significand as f64;
  const quotient = rounded / divisor;
  const product = quotient * divisor;
  const quotientHigh = getUpperHalf(quotient);
  const divisorHigh = getUpperHalf(divisor);
  const quotientLow = quotient - quotientHigh;
  const divisorLow = divisor - divisorHigh;
  const productError =
    quotientHigh * divisorHigh -
    product +
    quotientHigh * divisorLow +
    quotientLow * divisorHigh +
    quotientLow * divisorLow;
  const correction = (rounded - product - productError + ((significand - (rounded as i64)) as f64)) / divisor;
  const errorBound = quotient * 1e-28;
  const value = quotient + (correction + errorBound);
  return value === quotient + (correction - errorBound) ? value : NaN;
}

/** Writes the value of the cell to `output`, and returns its code. One leading space, or quotes, may surround it. */
// @inline
function parseCell(text: Span<u8>, cellStart: i32, cellEnd: i32, separator: u8, output: Span<f64>): i32 {
  if (cellStart === cellEnd) return EMPTY_CODE;
  let start = cellStart;
  let end = cellEnd;
  if (text[start] <= QUOTE) {
    if (text[start] === SPACE) start++;
    else if (text[start++] !== QUOTE || text[--end] !== QUOTE) return UNPARSED_CODE;
  }
  const isNegative = (text[start] === MINUS) as i32;
  start += isNegative;
  const length = end - start;
  if ((length as u32) > (MAX_CELL_BYTES as u32)) return UNPARSED_CODE;

  // The last 16 bytes are parsed as one vector, in which the digits before the separator move up one lane.
  const isInCell = v128.load(LANE_MASKS + (length as usize));
  const digits = v128.and(i8x16.sub(text.getVector(end - 16), v128.load32_splat(BYTE_CONSTANTS)), isInCell);
  const nonDigitMask = i8x16.bitmask(i8x16.add_sat_u(digits, v128.load32_splat(BYTE_CONSTANTS, 4)));
  const separatorLane = 31 - clz(nonDigitMask);
  let separatorIndex = select(end - 16 + separatorLane, end, nonDigitMask !== 0);
  if (nonDigitMask & (nonDigitMask - 1)) return UNPARSED_CODE;
  if (nonDigitMask !== 0 && text[separatorIndex] !== separator) return UNPARSED_CODE;
  const sourceLanes = i8x16.add(v128.load(LANE_INDICES), v128.load(LANE_MASKS + ((47 - separatorLane) as usize)));
  let significand = combineDigits(i8x16.swizzle(digits, sourceLanes));
  if (length > 16) {
    let leadingDigits = 0;
    for (let position = start; position < end - 16; position++) {
      const digit = (text[position] as u32) - ZERO;
      if (digit <= 9) leadingDigits = 10 * leadingDigits + digit;
      else if (text[position] === separator && separatorIndex === end) separatorIndex = position;
      else return UNPARSED_CODE;
    }
    if (leadingDigits >= 900) return UNPARSED_CODE;
    significand += (leadingDigits as i64) * (nonDigitMask ? 1_000_000_000_000_000 : 10_000_000_000_000_000);
  }

  // A leading zero or a long integer may be an ID.
  const integerDigitCount = separatorIndex - start;
  const hasLeadingZero = ((integerDigitCount > 1) as i32) & ((text[start] === ZERO) as i32);
  if (((integerDigitCount - 1) as u32) >= (MAX_EXACT_DIGITS as u32) || hasLeadingZero || separatorIndex === end - 1)
    return UNPARSED_CODE;
  const fractionDigitCount = max(0, end - 1 - separatorIndex);
  const divisor = load<f64>(POWERS_OF_TEN + ((fractionDigitCount as usize) << 3));
  const isLong = integerDigitCount + fractionDigitCount > MAX_EXACT_DIGITS;
  const magnitude = isLong ? divideExtendedPrecision(significand, divisor) : (significand as f64) / divisor;
  output[0] = reinterpret<f64>(reinterpret<u64>(magnitude) | ((isNegative as u64) << 63));
  if (isLong) return isNaN(magnitude) ? UNPARSED_CODE : LONG_NUMBER_CODE;
  return INTEGER_CODE - fractionDigitCount;
}

/** Parses one column of tokenized rows into `numbers` and `codes`. Returns the count of cells in another format. */
export function parseNumberColumn(
  text: Span<u8>,
  bounds: Span<i32>,
  stride: i32,
  rowCount: i32,
  separator: u8,
  numbers: Span<f64>,
  codes: Span<i8>,
): i32 {
  let unparsedCount = 0;
  for (let row = 0; row < rowCount; row++) {
    const code = parseCell(text, bounds[row * stride], bounds[row * stride + 1] - 1, separator, numbers.subarray(row));
    codes[row] = code as i8;
    if (code === EMPTY_CODE) numbers[row] = NaN;
    unparsedCount += (code === UNPARSED_CODE) as i32;
  }
  return unparsedCount;
}
