// The open-addressing hash table that deduplicates the cells of a column.

/** Tokenized rows that are not yet stored, with scratch arrays for one column. */
export interface RowBatch {
  readonly text: DataView;
  /** The tokenizer's `bounds`, `stride` per row. */
  readonly bounds: Int32Array;
  readonly stride: number;
  readonly rowCount: number;
  /** The estimated row count of the table, for which columns reserve capacity; 0 if it is unknown. */
  readonly expectedRowCount: number;
  readonly codes: Int32Array;
  /** Two key words per row, plus one word for the prefetch sink. */
  readonly keys: Int32Array;
}

/**
 * A hash table slot holds two key words, then the entry index + 1. The key of a cell of up to 8 bytes is the bitwise
 * NOT of its bytes, which in UTF-8 never gives a byte of 0 or 1. So an empty cell matches an empty slot, and a second
 * word of 1 can tag the first word as the hash of a longer cell.
 */
export const SLOT_WORDS = 3;
const LONG_CELL_TAG = 1;
/** The code of a cell that the first probe did not find. */
export const NOT_FOUND = -2;
/** Tables up to this size use a lower load factor, since collisions cost them more than memory does. */
const SMALL_TABLE_SLOTS = 2 ** 14;
/** Tables up to this size stay in cache from one batch to the next. */
const CACHED_TABLE_WORDS = 2 ** 12;
/** Bit masks of the first and second key word, indexed by cell length (0 to 8 bytes). */
const FIRST_WORD_MASKS = [0, 0xff, 0xffff, 0xffffff, -1, -1, -1, -1, -1];
const SECOND_WORD_MASKS = [0, 0, 0, 0, 0, 0xff, 0xffff, 0xffffff, -1];

/** Returns the bitwise NOT of the word at `position`, masked to `byteCount` bytes. */
export function readKeyWord(text: DataView, position: number, byteCount: number): number {
  return ~text.getInt32(position, true) & (byteCount < 4 ? FIRST_WORD_MASKS[byteCount] : -1);
}

/** Mixes two key words into a hash. */
export function hashWords(firstWord: number, secondWord: number): number {
  return Math.imul(
    firstWord ^ (firstWord >>> 15) ^ Math.imul(secondWord ^ (secondWord >>> 15), 0x85ebca6b),
    0x9e3779b1,
  );
}

/** Returns the right shift that maps a hash to a slot index. The high bits are used, as they are the best mixed. */
export function getHashShift(slots: Int32Array): number {
  return Math.clz32(slots.length / SLOT_WORDS - 1);
}

/** Encodes the short cells found on the first probe, and sets other codes to `NOT_FOUND`. Returns the miss count. */
export function lookUpShortCells(
  { text, bounds, stride, rowCount, codes, keys }: RowBatch,
  column: number,
  slots: Int32Array,
): number {
  const shift = getHashShift(slots);
  for (let row = 0, cell = column; row < rowCount; row++, cell += stride) {
    const start = bounds[cell];
    const length = bounds[cell + 1] - 1 - start;
    let firstWord = length;
    let secondWord = LONG_CELL_TAG;
    if (length <= 8) {
      firstWord = ~text.getInt32(start, true) & FIRST_WORD_MASKS[length];
      secondWord = ~text.getInt32(start + 4, true) & SECOND_WORD_MASKS[length];
    } else {
      for (let offset = 0; offset < length; offset += 4)
        firstWord = hashWords(firstWord, readKeyWord(text, start + offset, length - offset));
    }
    keys[2 * row] = firstWord;
    keys[2 * row + 1] = secondWord;
    codes[row] = SLOT_WORDS * (hashWords(firstWord, secondWord) >>> shift);
  }
  // JavaScript cannot prefetch, but the cache misses of a loop this short overlap.
  let prefetchSink = 0;
  for (let row = 0; row < rowCount && slots.length > CACHED_TABLE_WORDS; row++) prefetchSink |= slots[codes[row] + 1];
  keys[2 * rowCount] = prefetchSink;
  let missCount = 0;
  for (let row = 0; row < rowCount; row++) {
    const slot = codes[row];
    const secondWord = keys[2 * row + 1];
    if (secondWord !== LONG_CELL_TAG && slots[slot] === keys[2 * row] && slots[slot + 1] === secondWord) {
      codes[row] = slots[slot + 2] - 1;
    } else {
      codes[row] = NOT_FOUND;
      missCount++;
    }
  }
  return missCount;
}

/** Returns the maximum entry count of a hash table of `wordCount` words. */
function getTableCapacity(wordCount: number): number {
  const slotCount = wordCount / SLOT_WORDS;
  return slotCount > SMALL_TABLE_SLOTS ? 0.7 * slotCount : 0.4 * slotCount;
}

/** Returns `oldSlots` if its capacity is at least `entryCount`, otherwise a larger, rehashed table. */
export function ensureTableCapacity(oldSlots: Int32Array, entryCount: number): Int32Array {
  let wordCount = oldSlots.length;
  while (entryCount > getTableCapacity(wordCount)) wordCount *= 2;
  if (wordCount === oldSlots.length) return oldSlots;
  const slots = new Int32Array(wordCount);
  const shift = getHashShift(slots);
  const mask = -1 >>> shift;
  for (let slot = 0; slot < oldSlots.length; slot += SLOT_WORDS) {
    if (oldSlots[slot + 2] === 0) continue;
    let position = hashWords(oldSlots[slot], oldSlots[slot + 1]) >>> shift;
    while (slots[position * SLOT_WORDS + 2] !== 0) position = (position + 1) & mask;
    for (let word = 0; word < SLOT_WORDS; word++) slots[position * SLOT_WORDS + word] = oldSlots[slot + word];
  }
  return slots;
}
