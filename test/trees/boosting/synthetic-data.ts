import { createGenerator } from "../../support/random.ts";

/** Four Gaussian columns, the last of them noise, with a numeric target and a label that depend on the others. */
export function generateDataset(rowCount: number, seed = 1) {
  const { normal } = createGenerator(seed);
  const x = Array.from({ length: rowCount }, () => [normal(), normal(), normal(), normal()]);
  const means = x.map(([first, second, third]) => first + Math.sin(2 * second) + Number(first > 0 && third > 0));
  const y = means.map((mean) => mean + 0.5 * normal());
  return { x, means, y, labels: y.map((value) => Number(value > 0.5)) };
}

/** The mean of a list. */
export function computeMean(values: ArrayLike<number>): number {
  return Array.from(values).reduce((sum, value) => sum + value, 0) / values.length;
}
