// A 32-bit non-cryptographic string hash: FNV-1a with MurmurHash3's finalizer. Saved models depend on it.

/** The initial state of FNV-1a. */
export const INITIAL_HASH_STATE: number = 0x811c9dc5 | 0;

/** Adds the UTF-16 code units of `text` to an FNV-1a state. */
export function updateHash(state: number, text: string): number {
  for (let index = 0; index < text.length; index++) state = Math.imul(state ^ text.charCodeAt(index), 0x01000193);
  return state;
}

/** MurmurHash3's finalizer. Without it, the low bits would depend only on the characters' low bits. */
export function finalizeHash(state: number): number {
  state = Math.imul(state ^ (state >>> 16), 0x85ebca6b);
  state = Math.imul(state ^ (state >>> 13), 0xc2b2ae35);
  return (state ^ (state >>> 16)) >>> 0;
}
