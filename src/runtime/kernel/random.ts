/** The state that follows `state` in Knuth's 64-bit congruential generator. Only its high bits are random. */
// @inline
export function advanceRandomState(state: u64): u64 {
  // biome-ignore lint/correctness/noPrecisionLoss: these are 64-bit integers here
  return state * 6364136223846793005 + 1442695040888963407;
}
