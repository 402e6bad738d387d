import type { AllOptions } from "./options.ts";
import type { Solver } from "./solver.ts";

/** The length of the default grid. */
export const GRID_LENGTH = 100;
/** Ridge has no lambda at which all coefficients are 0. As in glmnet, its grid starts where this alpha's would. */
const MIN_ALPHA = 1e-3;

/** The values of the `lambda` option, in decreasing order. */
export function createExplicitGrid(lambda: NonNullable<AllOptions["lambda"]>): Float64Array {
  return Float64Array.from(typeof lambda === "number" ? [lambda] : lambda)
    .sort()
    .reverse();
}

/**
 * A geometric sequence decreasing from the `lambdaMax` of the full-data solver, which must have been reset. The first
 * 100 values span a ratio of 1e-4 (1e-2 for wide data) times `ratioFactor`; further values continue the sequence.
 */
export function createDefaultGrid(
  { data, fullDataSolver }: Solver,
  alpha: number,
  ratioFactor = 1,
  length: number = GRID_LENGTH,
): Float64Array {
  // Where no column can ever enter, any grid gives the same model.
  const lambdaMax = fullDataSolver.lambdaMax / Math.max(alpha, MIN_ALPHA) || 1;
  // Integer weights count as repeated rows.
  const isWide = Math.max(data.rowCount, fullDataSolver.statistics.trainingWeight) < data.featureNames.length;
  const ratio = (ratioFactor * (isWide ? 1e-2 : 1e-4)) ** (1 / (GRID_LENGTH - 1));
  const lambdas = new Float64Array(length);
  for (let index = 0, lambda = lambdaMax; index < length; index++, lambda *= ratio) lambdas[index] = lambda;
  return lambdas;
}
