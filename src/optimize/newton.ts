// Newton's method for a smooth convex function. A Hessian is reused, with BFGS updates, for `hessianCost` steps.
import { computeCholeskyFactor, solveCholesky } from "../linalg/dense/cholesky.ts";
import { computeInnerProducts, multiplyDense, transposeDense } from "../linalg/dense/products.ts";
import { Matrix } from "../linalg/matrix.ts";
import { dot, getColumns, scaleInPlace } from "../linalg/panels.ts";
import { type FitTask, reportProgress } from "../runtime/fit-runner.ts";

/** A parameter vector, with the loss and gradient there. */
export interface Iterate {
  readonly parameters: Float64Array;
  readonly loss: number;
  readonly gradient: Float64Array;
}

/** A function to minimize. */
export interface Objective {
  /** The approximate cost of one Hessian, in evaluations. */
  readonly hessianCost: number;
  /** The total weight of the loss's terms, which scales its rounding error. */
  readonly weight: number;
  evaluate(parameters: Float64Array): Iterate;
  /** At the last evaluated parameters. */
  computeHessian(): Matrix;
}

/** Options of {@link minimizeByNewton}. */
export interface NewtonOptions {
  /** On the squared Newton decrement: twice the predicted loss decrease. */
  readonly tolerance: number;
  /** A cheap approximation of the first Hessian. */
  readonly initialHessian?: Matrix;
}

/** The final iterate of {@link minimizeByNewton}, which is also the last one evaluated. */
export interface NewtonResult extends Iterate {
  /** The Cholesky factor of the Hessian there. */
  readonly factor: Matrix;
  /** The Newton step from there. */
  readonly step: Float64Array;
  readonly stepCount: number;
  readonly converged: boolean;
}

/** The changes in parameters and gradient over one step. */
interface SecantPair {
  readonly parameterChange: Float64Array;
  readonly gradientChange: Float64Array;
  readonly curvature: number;
}

/** The iteration limit. */
const MAX_NEWTON_STEPS = 400;
const MAX_STEPS_PER_HESSIAN = 20;
const MAX_LINE_SEARCH_TRIALS = 60;
const MAX_STEP_LENGTH = 9;
/** A pivot below this fraction of its diagonal entry is rounding error. */
export const PIVOT_TOLERANCE = 1e-11;

function addScaledInPlace(target: Float64Array, factor: number, direction: Float64Array): Float64Array {
  for (let index = 0; index < target.length; index++) target[index] += factor * direction[index];
  return target;
}

/** `start + factor × direction`. */
export function addScaledVector(start: Float64Array, factor: number, direction: Float64Array): Float64Array {
  return addScaledInPlace(start.slice(), factor, direction);
}

function computeDescentDirection(gradient: Float64Array, factor: Matrix, secants: readonly SecantPair[]): Float64Array {
  let direction: Float64Array = gradient.slice();
  scaleInPlace(direction, -1);
  const alphas = new Float64Array(secants.length);
  for (let index = secants.length - 1; index >= 0; index--) {
    const { parameterChange, gradientChange, curvature } = secants[index];
    alphas[index] = dot(parameterChange, direction) / curvature;
    addScaledInPlace(direction, -alphas[index], gradientChange);
  }
  direction = solveCholesky(factor, direction);
  // As probabilities saturate, curvature decreases in all directions. The last secant pair estimates the scale.
  const lastSecant = secants.at(-1);
  if (lastSecant)
    scaleInPlace(
      direction,
      lastSecant.curvature / dot(lastSecant.gradientChange, solveCholesky(factor, lastSecant.gradientChange)),
    );
  for (const [index, { parameterChange, gradientChange, curvature }] of secants.entries()) {
    addScaledInPlace(direction, alphas[index] - dot(gradientChange, direction) / curvature, parameterChange);
  }
  return direction;
}

/**
 * Finds an iterate along `direction` with no higher loss and a sufficiently reduced slope. Step lengths above 1 matter
 * under separation, where a Newton step increases the log-odds by only 1.
 */
function runLineSearch(objective: Objective, start: Iterate, direction: Float64Array, isExact: boolean): Iterate {
  const initialSlope = dot(start.gradient, direction);
  const maxLoss = start.loss + 1e-12 * (start.loss + objective.weight);
  // On a plateau, the predicted decrease can far exceed the loss, and the step can be 1e80 times too long.
  let [lowerBound, upperBound, stepLength] = [
    0,
    Infinity,
    Math.min(1, (4 * (start.loss + objective.weight)) / -initialSlope),
  ];
  for (let trial = 0; trial < MAX_LINE_SEARCH_TRIALS; trial++) {
    const iterate = objective.evaluate(addScaledVector(start.parameters, stepLength, direction));
    const slopeRatio = dot(iterate.gradient, direction) / initialSlope;
    if (!(iterate.loss <= maxLoss && slopeRatio > -0.5)) upperBound = stepLength;
    else if (slopeRatio > (isExact ? 0.35 : 0.6) && upperBound === Infinity && stepLength < MAX_STEP_LENGTH)
      lowerBound = stepLength;
    else return iterate;
    if (upperBound === Infinity) stepLength *= 3;
    else stepLength = lowerBound > 0 ? (lowerBound + upperBound) / 2 : upperBound / (2 + trial);
  }
  return objective.evaluate(start.parameters);
}

/** Zero-pivot directions are held fixed, unless their gradient is significant, as after an overshoot; those are damped. */
function factorHessian(hessian: Matrix, gradient: Float64Array, tolerance: number): Matrix {
  const factor = computeCholeskyFactor(hessian, PIVOT_TOLERANCE);
  const nonstationaryIndices = [...gradient.keys()].filter((index) => {
    const curvature = hessian.get(index, index);
    return factor.get(index, index) === 0 && curvature > 0 && gradient[index] ** 2 > 1e6 * tolerance * curvature;
  });
  for (const index of nonstationaryIndices) hessian.column(index)[index] *= 1 + 1e3 * PIVOT_TOLERANCE;
  return nonstationaryIndices.length > 0 ? computeCholeskyFactor(hessian, PIVOT_TOLERANCE) : factor;
}

/** Minimizes a non-negative loss. `start` must be the last evaluated iterate. */
export function* minimizeByNewton(
  objective: Objective,
  start: Iterate,
  { tolerance, initialHessian }: NewtonOptions,
): FitTask<NewtonResult> {
  const hessianRefreshInterval = Math.min(MAX_STEPS_PER_HESSIAN, Math.ceil(objective.hessianCost));
  let iterate = start;
  let factor = factorHessian(initialHessian ?? objective.computeHessian(), iterate.gradient, tolerance);
  let secants: SecantPair[] = [];
  let isExact = initialHessian === undefined;
  let isStopped = false;
  function refreshHessian(): void {
    [factor, secants, isExact] = [factorHessian(objective.computeHessian(), iterate.gradient, tolerance), [], true];
  }
  for (let stepCount = 0, reportedStepCount = 0; ;) {
    const step = computeDescentDirection(iterate.gradient, factor, secants);
    // A quasi-Newton step can underestimate the decrease, which would then require a second exact Hessian.
    const converged = -dot(iterate.gradient, step) <= (isExact ? tolerance : tolerance / 10);
    if (reportedStepCount < stepCount) {
      reportedStepCount = stepCount;
      // The objective is a negative log-likelihood, and progress reports the deviance.
      const progress = { stage: "steps", completed: stepCount, total: MAX_NEWTON_STEPS, loss: 2 * iterate.loss };
      if (!(yield* reportProgress(progress, converged || isStopped)) && !converged) isStopped = true;
    }
    if (converged || isStopped) {
      if (isExact) return { ...iterate, factor, step, stepCount, converged };
      refreshHessian();
      continue;
    }
    const nextIterate = runLineSearch(objective, iterate, step, isExact);
    const [parameterChange, gradientChange] = [
      addScaledVector(nextIterate.parameters, -1, iterate.parameters),
      addScaledVector(nextIterate.gradient, -1, iterate.gradient),
    ];
    const curvature = dot(parameterChange, gradientChange);
    stepCount++;
    // An exact step without progress would repeat forever. After an overshoot, the loss can decrease linearly.
    const isStalled = isExact && !(curvature > 0 || nextIterate.loss < iterate.loss);
    isStopped = stepCount === MAX_NEWTON_STEPS || isStalled;
    [iterate, isExact] = [nextIterate, false];
    secants.push({ parameterChange, gradientChange, curvature });
    if (secants.length >= hessianRefreshInterval || !(curvature > 0)) refreshHessian();
  }
}

/** `objective` at origin + directions × t, plus ½ tᵀ × penalty × t, as a function of t. */
export function restrictToSubspace(
  objective: Objective,
  origin: Float64Array,
  directions: Matrix,
  penalty: Matrix,
): Objective & { expandParameters(parameters: Float64Array): Float64Array } {
  const multiplyTransposed = (matrix: Matrix, vector: Float64Array): Float64Array =>
    Float64Array.from(getColumns(matrix), (column) => dot(column, vector));
  const transposedDirections = transposeDense(directions);
  const expandParameters = (parameters: Float64Array): Float64Array =>
    addScaledVector(origin, 1, multiplyTransposed(transposedDirections, parameters));
  return {
    hessianCost: objective.hessianCost,
    weight: objective.weight,
    expandParameters,
    evaluate(parameters) {
      const { loss, gradient } = objective.evaluate(expandParameters(parameters));
      const penaltyGradient = multiplyTransposed(penalty, parameters);
      return {
        parameters,
        loss: loss + dot(penaltyGradient, parameters) / 2,
        gradient: addScaledVector(penaltyGradient, 1, multiplyTransposed(directions, gradient)),
      };
    },
    computeHessian() {
      const projectedHessian = computeInnerProducts(directions, multiplyDense(objective.computeHessian(), directions));
      return Matrix.fromColumnMajor(
        addScaledVector(projectedHessian.data, 1, penalty.data),
        projectedHessian.rows,
        projectedHessian.rows,
      );
    },
  };
}
