// Solves the regularization path on all rows, and builds model states from its solutions.
import { formatNumber } from "../core/display.ts";
import { formatValueList } from "../core/errors.ts";
import { type FitTask, hasProgressCallback, reportProgress } from "../runtime/fit-runner.ts";
import type { PenalizedData } from "./data.ts";
import type { Hyperparameters, PenalizedState } from "./model.ts";
import type { Solution } from "./path-solver.ts";
import type { Solver } from "./solver.ts";

const MAX_UNSEPARATED_DEVIANCE_EXPLAINED = 0.99;

/** The full-data solution at one lambda. */
export interface PathPoint {
  readonly lambda: number;
  readonly solution: Solution;
  /** Features with a non-zero coefficient, for any class. */
  readonly nonzeroCount: number;
  readonly devianceExplained: number;
  readonly converged: boolean;
}

/** Converts a solution's indices from the solver's features to the model's. */
function restoreFeatureIndices(
  { retainedFeatures, featureCount, featureNames }: PenalizedData,
  solution: Solution,
): Solution {
  if (!retainedFeatures) return solution;
  const flatIndices = solution.flatIndices.map(
    (index) => Math.floor(index / featureCount) * featureNames.length + retainedFeatures[index % featureCount],
  );
  return { ...solution, flatIndices };
}

/** Solves `lambdas` in order on the full-data solver, which must have been reset. */
export function* solveFullDataPath(solver: Solver, lambdas: Float64Array): FitTask<PathPoint[]> {
  const { fullDataSolver, data } = solver;
  const { nullLoss } = fullDataSolver;
  const points: PathPoint[] = [];
  const isObserved = yield* hasProgressCallback();
  for (let index = 0; index < lambdas.length; index++) {
    solver.advancePaths([fullDataSolver], lambdas, index, index + 1);
    const solution = restoreFeatureIndices(data, fullDataSolver.readSolution());
    const { flatIndices } = solution;
    points.push({
      lambda: lambdas[index],
      solution,
      nonzeroCount:
        data.outputCount > 1
          ? new Set(flatIndices.map((flatIndex) => flatIndex % data.featureNames.length)).size
          : flatIndices.length,
      devianceExplained: flatIndices.length > 0 && nullLoss > 0 ? 1 - fullDataSolver.losses[index] / nullLoss : 0,
      converged: fullDataSolver.converged[index] === 1,
    });
    // On small data, a request per lambda is a measurable part of the time.
    if (!isObserved) continue;
    const loss = 2 * fullDataSolver.losses[index];
    if (!(yield* reportProgress({ stage: "lambdas", completed: index + 1, total: lambdas.length, loss }))) break;
  }
  return points;
}

/** The warnings about constant features and a constant y. */
export function collectDataWarnings({ data, fullDataSolver }: Solver): string[] {
  const { standardDeviations, gradientScale } = fullDataSolver.statistics;
  const { featureNames, featureCount, retainedFeatures } = data;
  const constantFeatures: string[] = [];
  for (let feature = 0; feature < featureCount; feature++)
    if (standardDeviations[feature] === 0) constantFeatures.push(featureNames[retainedFeatures?.[feature] ?? feature]);
  const warnings =
    constantFeatures.length > 0
      ? [`These features are constant, so their coefficients are 0: ${formatValueList(constantFeatures)}.`]
      : [];
  if (retainedFeatures)
    warnings.push(`${featureNames.length - featureCount} features have no stored values, so their coefficients are 0.`);
  return gradientScale > 0 ? warnings : [...warnings, "y is constant, so the model is intercept-only."];
}

/** The warning for a lambda at which the solver did not converge. */
export function formatConvergenceWarning(lambda: number): string {
  return `The solver did not reach the tolerance at lambda ${formatNumber(lambda)}. Use a larger lambda or tolerance.`;
}

/** The state of the model at one point. */
export function createModelState(
  { description, featureNames, outputCount }: Omit<PenalizedData, "source">,
  { lambda, solution, devianceExplained, converged }: PathPoint,
  summary: Hyperparameters & Pick<PenalizedState, "warnings" | "isInterrupted" | "cv">,
): PenalizedState {
  const { family, parameters, schema, classes, offset } = description;
  const coefficients = new Float64Array(featureNames.length * outputCount);
  for (let entry = 0; entry < solution.flatIndices.length; entry++)
    coefficients[solution.flatIndices[entry]] = solution.values[entry];
  const { penalty, relax, alpha, gamma, pilot, cv, isInterrupted } = summary;
  const warnings = [...summary.warnings];
  if (!converged) warnings.push(formatConvergenceWarning(lambda));
  const hasBoundedPenalty = relax === undefined ? (penalty === "mcp" || penalty === "scad") && alpha === 1 : relax < 1;
  if (classes && hasBoundedPenalty && devianceExplained > MAX_UNSEPARATED_DEVIANCE_EXPLAINED)
    warnings.push("The selected features separate the classes, so their unshrunk coefficients are arbitrarily large.");
  return {
    family,
    classes,
    predictor: { schema, coding: "all levels", coefficients, intercepts: solution.intercepts, offset },
    penalty,
    relax,
    ...parameters,
    alpha,
    lambda,
    gamma,
    pilot,
    devianceExplained,
    converged,
    warnings: Object.freeze(warnings),
    isInterrupted,
    cv,
  };
}
