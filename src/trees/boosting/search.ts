// The fit without `rounds` or `validation`: selects crosses, tree settings and round counts on internal folds.
import type { FitTask } from "../../runtime/fit-runner.ts";
import { ValidationPolicy } from "../../validation/policy.ts";
import type { WeightedSplit } from "../../validation/splits.ts";
import { averageEnsembles, computeTrainingLoss } from "./averaging.ts";
import { type BoostingResult, boostFixedRounds, runBoosting } from "./booster.ts";
import { proposeCrosses, pruneCrosses } from "./cross-selection.ts";
import type { BoostingProblem } from "./objectives.ts";
import type { BoostingSettings, GbdtOptions } from "./options.ts";
import { proposeTreeSettings } from "./tree-settings.ts";

/** The minimum relative decrease in validation loss for the round search to continue. */
const SEARCH_TOLERANCE = 1e-4;
/** The search's AUC is only reported, so a sample of the validation rows is sufficient. */
const MAX_SEARCH_AUC_ROWS = 10_000;
/** From this row count, a 5% holdout suffices for early stopping, and refitting with it would gain too little. */
const SINGLE_HOLDOUT = { minRowCount: 200_000, fraction: 0.05 };
/** Candidates are compared on as many folds as validate this many rows. */
const MIN_VALIDATION_ROWS = 2000;
/** Fewer rows are not split. */
const MIN_SEARCH_ROWS = 10;
/** The round count for data that cannot be split. */
const FALLBACK_ROUND_COUNT = 100;
/** The minimum relative decrease in validation loss for which crosses are kept. */
const MIN_CROSS_GAIN = 1e-3;
/** Fold models are averaged only if each trains on at least this fraction of the rows. */
const MIN_AVERAGED_ROW_FRACTION = 0.7;

/** A problem with one choice of settings, and its early-stopped model on each of the leading splits. */
interface Candidate {
  readonly problem: BoostingProblem;
  readonly results: readonly BoostingResult[];
}

function hasClassLabels({ objective }: BoostingProblem): boolean {
  return objective.name === "binary" || objective.name === "multiclass";
}

/** The policy that splits the training rows, stratified for classes. */
export function createPolicy(problem: BoostingProblem): ValidationPolicy {
  const { training, targets } = problem.dataset;
  const strata = hasClassLabels(problem) ? (targets as Int32Array) : undefined;
  return new ValidationPolicy(training, { strata, seed: problem.settings.seed });
}

function createCandidate(problem: BoostingProblem, overrides: Partial<BoostingSettings>): Candidate {
  return { problem: { ...problem, settings: { ...problem.settings, ...overrides } }, results: [] };
}

function sumValidationLosses({ results }: Candidate): number {
  return results.reduce(
    (sum, { history }) => sum + (history.validationLoss as Float64Array).reduce((min, loss) => Math.min(min, loss)),
    0,
  );
}

/** Trains candidates with early stopping. Once `onProgress` has stopped a run, it trains no more. */
class CandidateTrainer {
  /** The result of the run that `onProgress` stopped. */
  stoppedResult?: BoostingResult;
  readonly #maxRounds: number;

  constructor(maxRounds: number) {
    this.#maxRounds = maxRounds;
  }

  /** Returns `candidate` with a result for each of `splits`. */
  *train({ problem, results: previousResults }: Candidate, splits: readonly WeightedSplit[]): FitTask<Candidate> {
    const results = [...previousResults];
    while (results.length < splits.length && !this.stoppedResult) {
      // A distinct seed gives each fold its own samples and cross-fitting folds, so that averaging cancels their noise.
      const seed = results.length === 0 ? problem.settings.seed : (problem.settings.seed ?? 0) + results.length;
      const result = yield* runBoosting(createCandidate(problem, { seed }).problem, {
        relativeTolerance: SEARCH_TOLERANCE,
        // With separable classes, the loss decreases by a constant fraction per round indefinitely. A regression
        // continues to rounding error, since one large effect can dominate the initial loss.
        initialLossTolerance: hasClassLabels(problem) ? SEARCH_TOLERANCE : Number.EPSILON ** 2,
        maxAucRowCount: results.length === 0 ? MAX_SEARCH_AUC_ROWS : 0,
        maxRounds: this.#maxRounds,
        split: splits[results.length],
        isSearch: true,
      });
      results.push(result);
      if (result.stopReason === "stopped") this.stoppedResult = result;
    }
    return { problem, results };
  }
}

function* selectCrosses(trainer: CandidateTrainer, baseline: Candidate, splits: WeightedSplit[]): FitTask<Candidate> {
  if (trainer.stoppedResult) return baseline;
  const crossedColumns = proposeCrosses(baseline.problem, baseline.results[0].ensemble);
  if (crossedColumns.length === 0) return baseline;
  const crossed = yield* trainer.train(createCandidate(baseline.problem, { crossedColumns }), splits);
  if (sumValidationLosses(crossed) >= (1 - MIN_CROSS_GAIN) * sumValidationLosses(baseline)) return baseline;
  const retainedColumns = pruneCrosses(crossedColumns, crossed.results[0].ensemble);
  if (retainedColumns === crossedColumns) return crossed;
  return yield* trainer.train(createCandidate(baseline.problem, { crossedColumns: retainedColumns }), splits);
}

/** Refits on all rows, scaling the folds' mean round count in proportion to the larger row count. */
function* refitOnAllRows({ problem, results }: Candidate, splits: readonly WeightedSplit[]): FitTask<BoostingResult> {
  const roundCountSum = results.reduce(
    (sum, { ensemble }, index) =>
      sum +
      (ensemble.trees.length / problem.objective.outputCount) *
        (problem.dataset.rowCount / splits[index].training.rowIndices.length),
    0,
  );
  const { ensemble, history } = yield* boostFixedRounds(problem, Math.round(roundCountSum / results.length));
  return { ...results[0], ensemble, refitLoss: history.trainingLoss?.at(-1) };
}

/** Selects the settings that `options` leaves unset. The history is that of the selected candidate's first fold. */
export function* boostWithSearch(
  problem: BoostingProblem,
  options: GbdtOptions,
  maxRounds: number,
): FitTask<BoostingResult> {
  const { rowCount, times } = problem.dataset.training;
  const policy = createPolicy(problem);
  if (rowCount < MIN_SEARCH_ROWS || policy.unitCount < 2) return yield* boostFixedRounds(problem, FALLBACK_ROUND_COUNT);
  const splits = policy.createTuningSplits({ holdout: SINGLE_HOLDOUT, shouldOmitSingleStratumFolds: true });
  const trainer = new CandidateTrainer(maxRounds);
  if (rowCount >= SINGLE_HOLDOUT.minRowCount) {
    const candidate = yield* trainer.train({ problem, results: [] }, splits);
    const isHoldoutSmall = splits[0].validation.rowIndices.length < 1.5 * SINGLE_HOLDOUT.fraction * rowCount;
    return trainer.stoppedResult || isHoldoutSmall ? candidate.results[0] : yield* refitOnAllRows(candidate, splits);
  }
  const comparisonSplits = splits.slice(0, Math.ceil((MIN_VALIDATION_ROWS * splits.length) / rowCount));
  let best = yield* trainer.train(createCandidate(problem, { hasLevelFrequencies: true }), comparisonSplits);
  if (options.crosses !== false) best = yield* selectCrosses(trainer, best, comparisonSplits);
  for (const overrides of proposeTreeSettings(problem, options)) {
    const candidate = yield* trainer.train(createCandidate(best.problem, overrides), comparisonSplits);
    if (sumValidationLosses(candidate) < sumValidationLosses(best)) best = candidate;
  }
  // By time, no fold model has trained on the latest rows. A constant is estimated best from all rows.
  const canAverage =
    !times &&
    splits.length > 2 &&
    best.results.some(({ ensemble }) => ensemble.trees.some(({ feature }) => feature.length > 0)) &&
    splits.every(({ training }) => training.rowIndices.length >= MIN_AVERAGED_ROW_FRACTION * rowCount);
  if (canAverage) best = yield* trainer.train(best, splits);
  if (trainer.stoppedResult) return trainer.stoppedResult;
  if (!canAverage) return yield* refitOnAllRows(best, splits);
  const ensemble = averageEnsembles(best.results.map((result) => result.ensemble));
  return {
    ...best.results[0],
    ensemble,
    refitLoss: computeTrainingLoss(problem, ensemble),
    foldModelCount: splits.length,
  };
}
