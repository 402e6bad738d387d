import { Span } from "../../../runtime/kernel/span";

/** Maps a double's bits to an unsigned key with the same ordering. */
// @inline
function toSortKey(bits: i64): u64 {
  return bits ^ ((bits >> 63) | i64.MIN_VALUE);
}

/** Radix-sorts non-NaN doubles and returns the buffer, `values` or `scratch`, that contains the result. */
export function sortDoubles(values: Span<f64>, scratch: Span<f64>, length: i32, counts: Span<i32>): Span<f64> {
  let source = changetype<Span<i64>>(values);
  let target = changetype<Span<i64>>(scratch);
  let varyingBits: u64 = 0;
  for (let index = 1; index < length; index++) varyingBits |= toSortKey(source[index]) ^ toSortKey(source[0]);
  for (let shift: u64 = 0; shift < 64; shift += 8) {
    if (((varyingBits >> shift) & 255) === 0) continue;
    for (let digit = 0; digit < 256; digit++) counts[digit] = 0;
    for (let index = 0; index < length; index++) {
      const digit = ((toSortKey(source[index]) >> shift) as i32) & 255;
      counts[digit] += 1;
    }
    for (let digit = 0, start = 0; digit < 256; digit++) {
      const count = counts[digit];
      counts[digit] = start;
      start += count;
    }
    for (let index = 0; index < length; index++) {
      const bits = source[index];
      const digit = ((toSortKey(bits) >> shift) as i32) & 255;
      const targetIndex = counts[digit];
      target[targetIndex] = bits;
      counts[digit] = targetIndex + 1;
    }
    const sortedBuffer = target;
    target = source;
    source = sortedBuffer;
  }
  return changetype<Span<f64>>(source);
}
