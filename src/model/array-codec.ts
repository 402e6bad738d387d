// Lossless encodings of numeric arrays in the binary model format. This is part of the saved format.

/** The element types, by their saved index, narrowest first. Elements are little-endian. */
const ELEMENT_TYPES = [Int8Array, Int16Array, Int32Array, Float32Array, Float64Array] as const;

/** An array that the binary format stores as bytes. */
export type NumericArray = Float64Array | Int32Array;

/** Whether `value` is a {@link NumericArray}. */
export function isNumericArray(value: unknown): value is NumericArray {
  return value instanceof Float64Array || value instanceof Int32Array;
}

function findElementTypeIndex(values: NumericArray): number {
  let magnitudeBits = 0;
  let index = 0;
  for (; index < values.length && Object.is(values[index], values[index] | 0); index++)
    magnitudeBits |= values[index] ^ (values[index] >> 31);
  if (index === values.length) return magnitudeBits < 2 ** 7 ? 0 : magnitudeBits < 2 ** 15 ? 1 : 2;
  return values.every((value) => Object.is(value, Math.fround(value))) ? 3 : 4;
}

/** The index of the narrowest element type that holds every value exactly, as one byte, followed by the elements. */
export function encodeArray(values: NumericArray): Uint8Array {
  const typeIndex = findElementTypeIndex(values);
  const { buffer } = new ELEMENT_TYPES[typeIndex](values);
  const bytes = new Uint8Array(1 + buffer.byteLength);
  bytes[0] = typeIndex;
  bytes.set(new Uint8Array(buffer), 1);
  return bytes;
}

/** The elements that {@link encodeArray} stored, in their narrow type. */
export function decodeArray(bytes: Uint8Array): ArrayLike<number> {
  if (!(bytes[0] < ELEMENT_TYPES.length)) throw new RangeError(`unknown element type ${bytes[0]}`);
  // The copy aligns the elements. Buffer's `slice` would not copy.
  return new ELEMENT_TYPES[bytes[0]](new Uint8Array(bytes.subarray(1)).buffer);
}
