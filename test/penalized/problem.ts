import { createGenerator } from "../support/random.ts";

/** Correlated columns of different scales, with `zeroFraction` of their values 0, and a response for each family. */
export function generateProblem(
  rowCount: number,
  columnCount: number,
  seed: number,
  correlation = 0.5,
  zeroFraction = 0.3,
) {
  const { uniform, normal } = createGenerator(seed);
  const x = Array.from({ length: rowCount }, () => {
    const commonFactor = Math.sqrt(correlation) * normal();
    const sampleValue = (column: number) =>
      (1 + (column % 3)) * (0.5 + commonFactor + Math.sqrt(1 - correlation) * normal());
    return Array.from({ length: columnCount }, (_, column) => (uniform() < zeroFraction ? 0 : sampleValue(column)));
  });
  const signal = x.map((row) => row[0] - 0.4 * row[1 % columnCount] + 0.2 * row[columnCount - 1]);
  return {
    x,
    gaussian: signal.map((value) => 5 + 3 * value + 2 * normal()),
    binomial: signal.map((value) => Number(value + normal() > 0.3)),
    multinomial: signal.map((value) => Number(value + normal() > -0.3) + Number(value + normal() > 1)),
    poisson: signal.map((value) => Math.floor(Math.exp(0.4 * value + 0.5 + 0.5 * normal()))),
    weights: signal.map(() => 0.2 + 2 * uniform()),
    offset: signal.map(() => 0.3 * normal()),
    gamma: signal.map((value) => Math.exp(3 + 0.4 * value + 0.5 * normal())),
  };
}
