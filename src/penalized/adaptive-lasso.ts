import { isList } from "../core/options.ts";
import type { Label, Target } from "../model/types.ts";
import { type FitTask, runFit } from "../runtime/fit-runner.ts";
import type { Moments } from "../stats/moments.ts";
import type { Input } from "../table/input.ts";
import type { PenalizedModel, PenalizedRegressor } from "./model.ts";
import { type AdaptiveLassoOptions, createAdaptiveLassoRules, type Family, type Pilot } from "./options.ts";
import type { PathSolver } from "./path-solver.ts";
import { computeFactorScale } from "./penalty/per-feature.ts";
import type { Solver } from "./solver.ts";
import { type Candidate, type FitArguments, fitPenalizedModel, getOptionsArgument, readArguments } from "./tune.ts";

const MAX_LEAST_SQUARES_FEATURES = 2000;
const MIN_GRID_RATIO_FACTOR = 1e-8;

function chooseDefaultPilot({ data, foldSolvers }: Solver): Pilot {
  const featureCount = data.featureNames.length;
  const trainingRowCount =
    data.crossValidation?.splits.createSplit(0).training.rowIndices.length ??
    (foldSolvers.length > 0 ? Math.floor(data.rowCount * (1 - 1 / foldSolvers.length)) : data.rowCount);
  return trainingRowCount > featureCount + 1 && featureCount <= MAX_LEAST_SQUARES_FEATURES ? "leastSquares" : "ridge";
}

/**
 * Both pilots are ridge fits. A vanishing penalty gives the minimum-norm least-squares solution; for other
 * losses it is larger, to keep coefficients finite under separation. featureCount / rowCount is the optimal ridge
 * penalty when the features explain half of the variance.
 */
function computePilotLambda({ data, fullDataSolver }: Solver, pilot: Pilot): number {
  const { isQuadratic } = data.loss;
  const ridgeLambda = (data.featureNames.length / data.rowCount) * (isQuadratic ? 1 : 0.25);
  return fullDataSolver.statistics.gradientScale * (pilot === "ridge" ? ridgeLambda : isQuadratic ? 1e-12 : 1e-6);
}

/** The norm of each feature's pilot coefficients, on the scale that the penalty applies to. */
function computePilotMagnitudes(pathSolver: PathSolver, featureCount: number, standardize: boolean): Float64Array {
  const { flatIndices, values } = pathSolver.readSolution();
  const magnitudes = new Float64Array(featureCount);
  for (let entry = 0; entry < flatIndices.length; entry++) {
    const feature = flatIndices[entry] % featureCount;
    magnitudes[feature] = Math.hypot(
      magnitudes[feature],
      values[entry] * (standardize ? pathSolver.statistics.standardDeviations[feature] : 1),
    );
  }
  return magnitudes;
}

/** Fits the pilot on all rows, and again on each fold's training rows, so that validation rows do not leak into it. */
function fitPilots(solver: Solver, pilot: Pilot): Float64Array[] {
  const { fullDataSolver, foldSolvers, penalty } = solver;
  const pilotPenalty = {
    ...solver.createPenalty({ standardize: true }),
    factors: penalty.factors.map((factor) => (factor < Infinity ? 1 : factor)),
  };
  return [[fullDataSolver], foldSolvers].flatMap((pathSolvers) => {
    for (const pathSolver of pathSolvers) pathSolver.setPenalty(pilotPenalty);
    solver.resetPaths(pathSolvers, 0);
    solver.advancePaths(pathSolvers, Float64Array.of(computePilotLambda(solver, pilot)), 0, 1);
    return pathSolvers.map((pathSolver) =>
      computePilotMagnitudes(pathSolver, penalty.factors.length, penalty.standardize),
    );
  });
}

/** The strongest features enter at a far larger lambda than the median one. This factor extends the grid to match. */
function computeGridRatioFactor(factors: Float64Array): number {
  const sortedFactors = factors.filter((factor) => factor > 0 && factor < Infinity).sort();
  return Math.max(MIN_GRID_RATIO_FACTOR, sortedFactors[0] / sortedFactors[sortedFactors.length >> 1] || 1);
}

function createAdaptiveCandidates(
  solver: Solver,
  { gamma = 1, pilot = chooseDefaultPilot(solver) }: AdaptiveLassoOptions,
): Candidate[] {
  const { penalty } = solver;
  const pilotMagnitudes = fitPilots(solver, pilot);

  function applyPenalty(exponent: number): number {
    const factors = pilotMagnitudes.map((magnitudes) =>
      penalty.factors.map((factor, feature) => factor && factor / magnitudes[feature] ** exponent),
    );
    // One scale for all folds, so that lambda is comparable across them.
    const scale = computeFactorScale(factors[0]);
    for (const [index, pathSolver] of [solver.fullDataSolver, ...solver.foldSolvers].entries()) {
      pathSolver.setPenalty({ ...penalty, factors: factors[index].map((factor) => factor * scale) });
    }
    return computeGridRatioFactor(factors[0]);
  }

  return Array.from(isList(gamma) ? gamma : [gamma], (exponent) => ({
    alpha: 1,
    gamma: exponent,
    pilot,
    applyPenalty: () => applyPenalty(exponent),
  }));
}

/** Fits a Gaussian adaptive lasso to moments. */
export function fitAdaptiveLasso(moments: Moments, options?: AdaptiveLassoOptions<"gaussian">): PenalizedRegressor;
/** Fits a lasso whose penalties are divided by a pilot fit's |coefficients|^gamma, so that strong features shrink less. */
export function fitAdaptiveLasso<Kind extends Family = "gaussian", Class extends Label = Label>(
  x: Input,
  y: Target<Class>,
  options?: AdaptiveLassoOptions<Kind>,
): PenalizedModel<Kind, Class>;
export function fitAdaptiveLasso(...args: FitArguments): PenalizedModel {
  return runFit(createAdaptiveLassoTask(...args), getOptionsArgument(args));
}

/** The task that {@link fitAdaptiveLasso} runs. */
export function* createAdaptiveLassoTask(...args: FitArguments): FitTask<PenalizedModel> {
  const parsedArguments = readArguments<AdaptiveLassoOptions>("fitAdaptiveLasso", args, createAdaptiveLassoRules());
  return yield* fitPenalizedModel("fitAdaptiveLasso", parsedArguments, (solver) =>
    createAdaptiveCandidates(solver, parsedArguments.options),
  );
}
