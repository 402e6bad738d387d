import { createGenerator } from "./random.ts";

/** Aggregated rows: each of `x` has `successCounts` successes in `trialCounts` trials. */
export interface CountedCells<Row> {
  x: Row[];
  successCounts: number[];
  trialCounts: number[];
}

/** Binomial success counts at `rates`. */
export function sampleSuccessCounts(rates: readonly number[], trialCounts: readonly number[], seed: number): number[] {
  const { uniform } = createGenerator(seed);
  return rates.map(
    (rate, cell) => Array.from({ length: trialCounts[cell] }, uniform).filter((draw) => draw < rate).length,
  );
}

/** One row per outcome that occurs, with its count as weight. */
export function toOutcomeRows<Row>({ x, successCounts, trialCounts }: CountedCells<Row>) {
  const outcomes = x
    .flatMap((row, cell) => [
      { row, label: 1, count: successCounts[cell] },
      { row, label: 0, count: trialCounts[cell] - successCounts[cell] },
    ])
    .filter(({ count }) => count > 0);
  return {
    x: outcomes.map(({ row }) => row),
    y: outcomes.map(({ label }) => label),
    weights: outcomes.map(({ count }) => count),
  };
}

/** One row per trial. */
export function toTrialRows<Row>(cells: CountedCells<Row>) {
  const { x, y, weights } = toOutcomeRows(cells);
  const repeatByCount = <Item>(items: Item[]): Item[] => items.flatMap((item, row) => Array(weights[row]).fill(item));
  return { x: repeatByCount(x), y: repeatByCount(y) };
}

/** The expected log loss of `probabilities` on new trials at the true `rates`. */
export function computeExpectedLogLoss(rates: readonly number[], probabilities: ArrayLike<number>): number {
  const losses = rates.map(
    (rate, row) => -rate * Math.log(probabilities[row]) - (1 - rate) * Math.log1p(-probabilities[row]),
  );
  return losses.reduce((sum, loss) => sum + loss) / rates.length;
}
