import alea from "seedrandom/lib/alea.js";

/** A source of numbers that are uniform on [0, 1). */
export type Random = () => number;

/** A seeded generator. Each `stream` of one seed is independent, so that parallel work can have one per task. */
export function createRandom(seed = 0, stream: string | number = 0): Random {
  return alea(`${seed}/${stream}`);
}

/** The indices 0 to `count` − 1, in ascending order. */
export function createIndexRange(count: number): Int32Array {
  const indices = new Int32Array(count);
  for (let index = 0; index < count; index++) indices[index] = index;
  return indices;
}

/** Shuffles indices in place, and returns them. */
export function shuffleIndices(indices: Int32Array, random: Random): Int32Array {
  for (let lastIndex = indices.length - 1; lastIndex > 0; lastIndex--) {
    const swapIndex = Math.floor(random() * (lastIndex + 1));
    const swappedValue = indices[lastIndex];
    indices[lastIndex] = indices[swapIndex];
    indices[swapIndex] = swappedValue;
  }
  return indices;
}
