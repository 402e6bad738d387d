import { multiplyAdd } from "./vectors";

/** One double of a constant table, in both lanes. That is one load, where V8 spends four instructions on a literal. */
// @inline
export function loadSplat(table: usize, index: i32): v128 {
  return v128.load64_splat(table + ((index as usize) << 3));
}

/** The cubic whose coefficients start at `table[startIndex]`, by Estrin's scheme for short dependency chains. */
// @inline
export function evaluateCubic(table: usize, startIndex: i32, x: v128, xSquared: v128): v128 {
  const lowTerms = multiplyAdd(loadSplat(table, startIndex), loadSplat(table, startIndex + 1), x);
  return multiplyAdd(
    lowTerms,
    xSquared,
    multiplyAdd(loadSplat(table, startIndex + 2), loadSplat(table, startIndex + 3), x),
  );
}
