// The numeric keys of the level pairs of a category cross, shared by training and prediction.

/** A column has fewer levels than this, so a key is an exact double. */
const KEY_RADIX = 2 ** 26;

/** The key of a pair of level codes; NaN if either is NaN. */
export function getPairKey(firstCode: number, secondCode: number): number {
  return firstCode * KEY_RADIX + secondCode;
}

/** The index of `key` in the ascending `keys`, or −1. */
export function findPairIndex(keys: Float64Array, key: number): number {
  let index = 0;
  for (let length = keys.length; length > 1; length -= length >> 1)
    index += (length >> 1) & -Number(keys[index + (length >> 1)] <= key);
  return keys[index] === key ? index : -1;
}
