// The directions in which the likelihood is flat at its supremum, and the subset that separates the classes.

import { computeCholeskyFactor, solveCholesky } from "../../linalg/dense/cholesky.ts";
import { computeInnerProducts } from "../../linalg/dense/products.ts";
import { Matrix } from "../../linalg/matrix.ts";
import { dot } from "../../linalg/panels.ts";
import { addScaledVector, minimizeByNewton, type NewtonResult, restrictToSubspace } from "../../optimize/newton.ts";
import { runFit } from "../../runtime/fit-runner.ts";
import { Likelihood, type LikelihoodProblem } from "./likelihood.ts";
import type { Parameterization } from "./parameterization.ts";

/** A non-separated class keeps a substantial probability at some row, so these only need to exceed rounding error. */
const [SEPARATION_CHECK_TOLERANCE, SEPARATION_PROBABILITY_THRESHOLD] = [1e-11, 1e-6];

/** A view of values as a matrix of one column. */
export function toColumnMatrix(values: Float64Array): Matrix {
  return Matrix.fromColumnMajor(values, values.length, 1);
}

/** The least-squares coefficients of `target` on `columns`. */
export function solveLeastSquares(columns: Matrix, target: Float64Array): Float64Array {
  const factor = computeCholeskyFactor(computeInnerProducts(columns, columns), 1e-14);
  return solveCholesky(factor, computeInnerProducts(columns, toColumnMatrix(target)).data);
}

/**
 * A sufficient test that the MLE exists. If a full Newton step halves the probability of no wrong class, then those that
 * it predicts are all positive and solve the likelihood equations, which is impossible under separation.
 */
function hasFiniteMaximum(
  likelihood: Likelihood,
  { parameters, gradient, step }: NewtonResult,
  tolerance: number,
): boolean {
  if (likelihood.isStepNegligible(Math.max(tolerance, -dot(gradient, step)))) return true;
  const residualsBefore = likelihood.computeAbsoluteResiduals();
  likelihood.evaluate(addScaledVector(parameters, 1, step));
  const residualsAfter = likelihood.computeAbsoluteResiduals();
  // A probability that the kernel clamped to its minimum cannot show a decrease.
  for (let index = 0; index < residualsAfter.length; index++)
    if (residualsAfter[index] < 0.5 * residualsBefore[index] || residualsBefore[index] < 1e-80) return false;
  return true;
}

/** A null-space basis, as columns, of the Hessian with Cholesky factor `factor`. Aliased columns are excluded. */
export function findSingularDirections(factor: Matrix, { gramMatrix }: Parameterization): Matrix {
  const isAliased = (index: number): boolean => gramMatrix.get(index % gramMatrix.rows, index % gramMatrix.rows) === 0;
  const zeroPivotIndices = [...Array(factor.rows).keys()].filter(
    (index) => factor.get(index, index) === 0 && !isAliased(index),
  );
  const directions = Matrix.zeros(factor.rows, zeroPivotIndices.length);
  if (zeroPivotIndices.length === 0) return directions;
  for (const [column, index] of zeroPivotIndices.entries()) directions.column(column).set(factor.column(index));
  directions.data.set(solveCholesky(factor, computeInnerProducts(factor, directions).data));
  for (const [column, index] of zeroPivotIndices.entries()) directions.column(column)[index] = -1;
  return directions;
}

/** The directions that change only probabilities that are saturated at 0, at the last evaluated parameters. */
function findSaturatedDirections(
  likelihood: Likelihood,
  parameterization: Parameterization,
  expectedCountThreshold: number,
): Matrix {
  return findSingularDirections(
    computeCholeskyFactor(likelihood.computeUnsaturatedHessian(expectedCountThreshold), 1e-10),
    parameterization,
  );
}

/** The directions, as columns, that change only almost perfectly predicted probabilities. They need not separate. */
export function findFlatDirections(
  likelihood: Likelihood,
  parameterization: Parameterization,
  minimum: NewtonResult,
  tolerance: number,
): Matrix {
  const isHessianNonsingular = findSingularDirections(minimum.factor, parameterization).columns === 0;
  if (isHessianNonsingular && hasFiniteMaximum(likelihood, minimum, tolerance))
    return Matrix.zeros(likelihood.parameterCount, 0);
  likelihood.evaluate(minimum.parameters);
  // Newton's method drives saturated probabilities down to `tolerance`, unless rounding makes the Hessian singular first.
  const roundingThreshold = likelihood.weight * Math.max(1e-10, 1e-3 / parameterization.reduction.rowCount);
  return findSaturatedDirections(
    likelihood,
    parameterization,
    isHessianNonsingular ? 1e3 * tolerance : roundingThreshold,
  );
}

/**
 * The subspace of `flatDirections` that separates. A fit restricted to them can saturate a probability only by
 * classifying the row correctly. A direction with rows on both sides is dropped, and the remaining ones are refitted.
 */
export function findSeparatingDirections(
  parameterization: Parameterization,
  problem: LikelihoodProblem,
  flatDirections: Matrix,
  limitParameters: Float64Array,
): Matrix {
  if (flatDirections.columns === 0) return flatDirections;
  // Separation does not depend on weights or offsets.
  const data = { ...problem.data, weights: undefined, offset: undefined };
  const unweightedLikelihood = new Likelihood(parameterization, { ...problem, data });
  let directions = flatDirections;
  while (directions.columns > 0) {
    const directionCount = directions.columns;
    const objective = restrictToSubspace(
      unweightedLikelihood,
      new Float64Array(unweightedLikelihood.parameterCount),
      directions,
      Matrix.zeros(directionCount, directionCount),
    );
    // The main fit has usually diverged along a separating direction already, which gives a warm start.
    const origin = objective.evaluate(new Float64Array(directionCount));
    const projectedIterate = objective.evaluate(solveLeastSquares(directions, limitParameters));
    const start = projectedIterate.loss < origin.loss ? projectedIterate : objective.evaluate(origin.parameters);
    runFit(minimizeByNewton(objective, start, { tolerance: SEPARATION_CHECK_TOLERANCE }));
    const remainingDirections = findSaturatedDirections(
      unweightedLikelihood,
      parameterization,
      SEPARATION_PROBABILITY_THRESHOLD,
    );
    if (remainingDirections.columns >= directionCount) break;
    directions = remainingDirections;
  }
  return directions;
}
