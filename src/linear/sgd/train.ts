// The epoch loop: a fixed epoch count, or early stopping on validation loss.

import { createIndexRange, createRandom } from "../../core/random.ts";
import { type FitTask, reportProgress } from "../../runtime/fit-runner.ts";
import type { Features } from "../../table/input.ts";
import { EarlyStopper } from "../../validation/early-stopping.ts";
import { ValidationPolicy } from "../../validation/policy.ts";
import type { WeightedSplit } from "../../validation/splits.ts";
import { createLearner, type FitContext, type Learner, runEpoch, type Snapshot, takeSnapshot } from "./learners.ts";
import {
  computeMeanLoss,
  createExternalMonitor,
  createHoldoutMonitor,
  fitScoreScale,
  type LabeledRows,
  type ValidationMonitor,
} from "./validation.ts";

/** How long to train. */
export interface TrainingSchedule {
  /** The epoch count; with `validation`, the maximum. */
  readonly epochs: number;
  /** Validation rows, a holdout fraction, or "folds" to validate on row subsets and return a learner on all rows. */
  readonly validation?: (LabeledRows & { readonly features: Features }) | number | "folds";
  readonly patience: number;
  readonly seed?: number;
}

/** The result of training on one batch. */
export interface TrainingResult {
  readonly snapshot: Snapshot;
  readonly epochs: number;
  readonly converged: boolean;
  readonly scoreScale: number;
  /** Whether the validation loss was still decreasing at the epoch limit. */
  readonly hasReachedMaxEpochs: boolean;
}

/** A loss decrease below this fraction of the class entropy is not an improvement. */
const RELATIVE_IMPROVEMENT_TOLERANCE = 2e-4;
/** From this row count, one 10% holdout suffices for early stopping. Smaller batches use k-fold validation. */
const SINGLE_HOLDOUT = { minRowCount: 20_000, fraction: 0.1 };
/** The maximum number of rows held out only to calibrate margins to probabilities. */
const MAX_CALIBRATION_ROWS = 10_000;

/** The splits of the batch: each has a learner's training rows and its validation rows. */
function chooseSplits({ batch, objective }: FitContext, { validation, seed }: TrainingSchedule): WeightedSplit[] {
  if (typeof validation === "object" || (validation === undefined && objective.loss === "log")) return [];
  const policy = new ValidationPolicy(batch, { strata: batch.labels, seed });
  if (validation === "folds") return policy.createTuningSplits({ holdout: SINGLE_HOLDOUT });
  if (validation === undefined && policy.unitCount < 2) return [];
  return [policy.createHoldout(validation ?? Math.min(0.2, MAX_CALIBRATION_ROWS / batch.rowCount))];
}

/** The first learner becomes the returned model. */
function createLearners(
  context: FitContext,
  schedule: TrainingSchedule,
): { learners: Learner[]; monitors: ValidationMonitor[] } {
  const { validation } = schedule;
  const splits = chooseSplits(context, schedule);
  const learners = splits.map(({ training }) => createLearner(context, training.rowIndices));
  const monitors = splits.map((split, index) =>
    createHoldoutMonitor(context, learners[index], split.validation.rowIndices),
  );
  if (typeof validation !== "number")
    learners.unshift(createLearner(context, createIndexRange(context.batch.rowCount)));
  if (typeof validation === "object") monitors.push(createExternalMonitor(context, learners[0], validation));
  return { learners, monitors };
}

/** Trains on a batch, and returns the last epoch or, with validation, the best. */
export function* trainOnBatch(context: FitContext, schedule: TrainingSchedule): FitTask<TrainingResult> {
  const { loss, classProportions } = context.objective;
  const { learners, monitors } = createLearners(context, schedule);
  const [finalLearner] = learners;
  const random = createRandom(schedule.seed, `epochs after ${context.batch.initialState.rows} rows`);
  const tolerance =
    -RELATIVE_IMPROVEMENT_TOLERANCE *
    classProportions.reduce((sum, proportion) => sum + proportion * Math.log(proportion), 0);
  const hasValidation = schedule.validation !== undefined;
  const calibrateScoreScale = (): number => (loss === "log" ? 1 : fitScoreScale(context, monitors));
  let bestResult: Pick<TrainingResult, "snapshot" | "epochs" | "scoreScale"> | undefined;
  const stopper = new EarlyStopper({
    maxStepsWithoutImprovement: hasValidation ? schedule.patience : Infinity,
    absoluteTolerance: tolerance,
  });
  let [epoch, isStopped] = [0, false];
  while (epoch < schedule.epochs && !isStopped && !stopper.shouldStop) {
    runEpoch(context, learners, ++epoch, random);
    for (const monitor of monitors) monitor.updateScores();
    const currentLoss = hasValidation ? computeMeanLoss(context, monitors, loss) : finalLearner.loss;
    stopper.recordLoss(currentLoss);
    if (hasValidation && stopper.bestStepCount === epoch) {
      bestResult = { snapshot: takeSnapshot(finalLearner), epochs: epoch, scoreScale: calibrateScoreScale() };
    }
    const progress = { stage: "epochs", completed: epoch, total: schedule.epochs, loss: currentLoss };
    const isLastStep = epoch === schedule.epochs || stopper.shouldStop;
    isStopped = !(yield* reportProgress(progress, isLastStep)) && !isLastStep;
  }
  const converged = stopper.stepsWithoutImprovement > 0;
  if (bestResult) return { ...bestResult, converged, hasReachedMaxEpochs: !converged && !isStopped };
  return {
    snapshot: takeSnapshot(finalLearner),
    epochs: epoch,
    scoreScale: calibrateScoreScale(),
    converged,
    hasReachedMaxEpochs: false,
  };
}
