const SPLITTER = 2 ** 27 + 1;

/** The exact rounding error of `first * second`, by Dekker's splitting. */
export function computeProductError(first: number, second: number): number {
  const firstHigh = SPLITTER * first - (SPLITTER * first - first);
  const secondHigh = SPLITTER * second - (SPLITTER * second - second);
  const firstLow = first - firstHigh;
  const secondLow = second - secondHigh;
  return firstHigh * secondHigh - first * second + firstHigh * secondLow + firstLow * secondHigh + firstLow * secondLow;
}
