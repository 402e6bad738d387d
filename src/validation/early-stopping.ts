// Decides when an iterative fit stops, from its loss after each step.
import type { CvCurve } from "./scores.ts";

/** A step is an improvement if it lowers the loss of the last improvement by more than the sum of the tolerances. */
export interface EarlyStoppingOptions {
  /** The number of consecutive steps without improvement after which the fit stops. */
  readonly maxStepsWithoutImprovement: number;
  readonly absoluteTolerance?: number;
  /** A fraction of the current loss. */
  readonly relativeTolerance?: number;
  /** A fraction of the first step's loss. */
  readonly initialLossTolerance?: number;
}

/** Tracks the loss of boosting rounds or SGD epochs. */
export class EarlyStopper {
  /** The number of recorded steps. */
  stepCount = 0;
  /** The step count at the minimum loss; the first on a tie. */
  bestStepCount = 0;
  /** The number of steps since the last improvement. */
  stepsWithoutImprovement = 0;
  readonly #options: EarlyStoppingOptions;
  #initialLoss = 0;
  #minLoss = Infinity;
  #referenceLoss = Infinity;

  constructor(options: EarlyStoppingOptions) {
    this.#options = options;
  }

  /** Whether `maxStepsWithoutImprovement` is reached. */
  get shouldStop(): boolean {
    return this.stepsWithoutImprovement >= this.#options.maxStepsWithoutImprovement;
  }

  /** Records the loss after the next step. */
  recordLoss(loss: number): void {
    const { absoluteTolerance = 0, relativeTolerance = 0, initialLossTolerance = 0 } = this.#options;
    const isFirstStep = ++this.stepCount === 1;
    if (isFirstStep) this.#initialLoss = loss;
    if (isFirstStep || loss < this.#minLoss) [this.bestStepCount, this.#minLoss] = [this.stepCount, loss];
    const minImprovement =
      absoluteTolerance + relativeTolerance * Math.abs(loss) + initialLossTolerance * Math.abs(this.#initialLoss);
    if (isFirstStep || loss + minImprovement < this.#referenceLoss)
      [this.stepsWithoutImprovement, this.#referenceLoss] = [0, loss];
    else this.stepsWithoutImprovement++;
  }
}

/** An error curve must continue for this many steps past its minimum before it can stop. */
const MIN_STEPS_PAST_MINIMUM = 10;

/** Whether a cross-validated error at `index` is past its minimum, and above it by more than two standard errors. */
export function hasErrorIncreased({ mean, standardError }: CvCurve, minIndex: number, index: number): boolean {
  return index >= minIndex + MIN_STEPS_PAST_MINIMUM && mean[index] > mean[minIndex] + 2 * standardError[minIndex];
}
