// Cross-validation along one lambda grid. The folds advance in lockstep, so the curve grows one lambda at a time.
import type { Scorer } from "../metrics/scorer.ts";
import { type FitTask, hasProgressCallback, reportProgress } from "../runtime/fit-runner.ts";
import { hasErrorIncreased } from "../validation/early-stopping.ts";
import { type CvCurve, selectCandidate, summarizeScores } from "../validation/scores.ts";
import { createFoldScorers } from "./fold-scoring.ts";
import type { LambdaCurve } from "./lambda-curve.ts";
import { GRID_LENGTH } from "./lambda-grid.ts";
import type { Solver } from "./solver.ts";

/** The parameters of one search. */
export interface SearchPlan {
  readonly alpha: number;
  readonly lambdas: Float64Array;
  /** A default grid may stop early or extend past its first 100 lambdas, depending on the validation curve. */
  readonly isDefaultGrid: boolean;
  /** The first selects lambda. Default: the deviance. */
  readonly scorers?: readonly Scorer[];
  /** The index of this search among the fit's candidates, for progress reports. */
  readonly candidateIndex: number;
  readonly candidateCount: number;
}

/** A validation curve, with the values used to compare candidates. */
export interface SearchResult {
  readonly curve: LambdaCurve;
  /** The curve of each metric after the first. */
  readonly otherCurves: readonly CvCurve[];
  /** The best mean score, negated where higher is better. */
  readonly minError: number;
  readonly converged: boolean;
  /** Whether the runner stopped the fit, so that no further candidate is searched. */
  readonly isStopped: boolean;
}

/** Above this pass cost, the default grid stops once the error has clearly increased. Small lambdas cost the most. */
const EARLY_STOPPING_MIN_PASS_COST = 1e6;
/** A smaller relative decrease per step, or error relative to the first lambda, indicates the unpenalized fit. */
const MIN_RELATIVE_DECREASE = 1e-8;
const MIN_RELATIVE_ERROR = 1e-13;
/** Separable classes have no unpenalized fit, and their clipped deviance soon stops distinguishing lambdas. */
const MIN_RELATIVE_CLASS_ERROR = 1e-4;

/** Runs one search on the solver's folds. */
export function* searchLambdas(
  solver: Solver,
  { alpha, lambdas, isDefaultGrid, scorers, candidateIndex, candidateCount }: SearchPlan,
): FitTask<SearchResult> {
  const { foldSolvers } = solver;
  const foldWeights = foldSolvers.map((foldSolver) => foldSolver.statistics.validationWeight);
  const foldScorers = createFoldScorers(solver, scorers);
  const sign = scorers?.[0].higherIsBetter ? -1 : 1;
  const shouldStopEarly = solver.passCost > EARLY_STOPPING_MIN_PASS_COST;
  const foldScoresByMetric = Array.from({ length: scorers?.length ?? 1 }, () => new Float64Array(foldSolvers.length));
  const curves = foldScoresByMetric.map(() => ({
    mean: new Float64Array(lambdas.length),
    standardError: new Float64Array(lambdas.length),
  }));
  // The first metric, negated where higher is better.
  const [mean, standardError] = [new Float64Array(lambdas.length), curves[0].standardError];
  let [recordedCount, solvedCount, bestIndex, converged] = [0, 0, 0, true];

  function recordScores(index: number): void {
    for (let fold = 0; fold < foldSolvers.length; fold++) {
      foldScorers[fold](index, foldScoresByMetric);
      converged &&= foldSolvers[fold].converged[index] === 1;
    }
    for (let metricIndex = 0; metricIndex < curves.length; metricIndex++) {
      const score = summarizeScores(foldScoresByMetric[metricIndex], foldWeights);
      curves[metricIndex].mean[index] = score.mean;
      curves[metricIndex].standardError[index] = score.standardError;
    }
    mean[index] = sign * curves[0].mean[index];
    if (mean[index] < mean[bestIndex] || Number.isNaN(mean[bestIndex])) bestIndex = index;
  }

  function isSearchComplete(): boolean {
    if (recordedCount === lambdas.length || !isDefaultGrid || recordedCount < 2)
      return recordedCount === lambdas.length;
    const lastError = mean[recordedCount - 1];
    if (recordedCount < GRID_LENGTH)
      return shouldStopEarly && hasErrorIncreased({ mean, standardError }, bestIndex, recordedCount - 1);
    const isDecreasing =
      bestIndex === recordedCount - 1 &&
      mean[recordedCount - 2] - lastError > MIN_RELATIVE_DECREASE * Math.abs(lastError);
    return (
      !isDecreasing ||
      Math.abs(lastError) < (solver.data.description.classes ? MIN_RELATIVE_CLASS_ERROR : MIN_RELATIVE_ERROR) * mean[0]
    );
  }

  solver.resetPaths(foldSolvers, alpha);
  const isObserved = yield* hasProgressCallback();
  const stepCount = isDefaultGrid ? GRID_LENGTH : lambdas.length;
  let isStopped = false;
  while (!isStopped && !isSearchComplete()) {
    if (recordedCount === solvedCount) {
      // Batch several lambdas per job unless each must be inspected; otherwise dispatch overhead would dominate.
      const isStepwise = scorers || isObserved || shouldStopEarly;
      solvedCount = Math.min(lambdas.length, recordedCount + (isStepwise ? 1 : recordedCount === 0 ? GRID_LENGTH : 5));
      solver.advancePaths(foldSolvers, lambdas, recordedCount, solvedCount);
    }
    recordScores(recordedCount++);
    if (!isObserved) continue;
    const progress = {
      stage: "lambdas",
      completed: candidateIndex * stepCount + Math.min(recordedCount, stepCount),
      total: candidateCount * stepCount,
      loss: sign * mean[recordedCount - 1],
    };
    isStopped = !(yield* reportProgress(progress, candidateIndex === candidateCount - 1 && isSearchComplete()));
  }
  const errorCurve = { mean: mean.subarray(0, recordedCount), standardError };
  const [firstCurve, ...otherCurves] = curves.map((scores) => ({
    mean: scores.mean.slice(0, recordedCount),
    standardError: scores.standardError.slice(0, recordedCount),
  }));
  const curve = {
    lambdas: lambdas.slice(0, recordedCount),
    ...firstCurve,
    lambdaMin: lambdas[selectCandidate(errorCurve, "min")],
    lambda1se: lambdas[selectCandidate(errorCurve, "1se")],
  };
  return { curve, otherCurves, minError: mean[bestIndex], converged, isStopped };
}
