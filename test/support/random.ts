import { createRandom } from "../../src/core/random.ts";

/** Seeded uniform and standard normal numbers. */
export function createGenerator(seed: number): { uniform: () => number; normal: () => number } {
  const uniform = createRandom(seed, "data");
  return { uniform, normal: () => Math.sqrt(-2 * Math.log(1 - uniform())) * Math.cos(2 * Math.PI * uniform()) };
}
