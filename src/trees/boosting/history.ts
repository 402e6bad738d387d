// Records the losses after each round.
import { ShrinkfitError } from "../../core/errors.ts";
import { rocAuc } from "../../metrics/ranking.ts";
import { takeFloat64 } from "../../table/column.ts";
import type { BoostingHistory } from "../boosted-model.ts";
import type { Targets } from "./dataset.ts";
import type { RunBuffers } from "./objectives.ts";

/** Sorting every training row for the AUC would take as long as growing a tree. */
const MAX_TRAINING_AUC_ROWS = 4000;

/** Evaluates AUC on up to `maxRowCount` evenly spaced training (1) or validation (−1) rows; undefined for one class. */
function createAucEvaluator(
  { rowState, scores }: RunBuffers,
  labels: Targets,
  weightSign: number,
  maxRowCount: number,
): (() => number) | undefined {
  const step = Math.max(1, (weightSign > 0 ? rowState.trainingRowCount : rowState.validationRowCount) / maxRowCount);
  const rowIndices: number[] = [];
  for (let row = 0, visitedCount = 0; row < labels.length; row++) {
    if (weightSign * rowState.weights[row] > 0 && visitedCount++ >= rowIndices.length * step) rowIndices.push(row);
  }
  const sampledLabels = Float64Array.from(rowIndices, (row) => labels[row]);
  const absoluteWeights = Float64Array.from(rowIndices, (row) => weightSign * rowState.weights[row]);
  const weights = absoluteWeights.every((weight) => weight === 1) ? undefined : absoluteWeights;
  return sampledLabels.includes(0) && sampledLabels.includes(1)
    ? () => rocAuc(sampledLabels, takeFloat64(scores, rowIndices), { weights })
    : undefined;
}

/** Collects a {@link BoostingHistory}. */
export class HistoryRecorder {
  /** The validation loss of the last round or, without validation rows, the training loss. */
  loss: number | undefined;
  readonly #buffers: RunBuffers;
  readonly #aucEvaluators: Partial<Record<keyof BoostingHistory, () => number>> = {};
  readonly #curves: Partial<Record<keyof BoostingHistory, number[]>> = {};

  /** With binary `labels`, AUC is recorded too, on at most `maxAucRowCount` validation rows. */
  constructor(buffers: RunBuffers, maxAucRowCount: number, labels?: Targets) {
    this.#buffers = buffers;
    if (!labels || buffers.rowState.validationRowCount === 0 || maxAucRowCount === 0) return;
    this.#aucEvaluators.trainingAuc = createAucEvaluator(buffers, labels, 1, MAX_TRAINING_AUC_ROWS);
    this.#aucEvaluators.validationAuc = createAucEvaluator(buffers, labels, -1, maxAucRowCount);
  }

  #appendMetric(name: keyof BoostingHistory, value: number): number {
    this.#curves[name] ??= [];
    return this.#curves[name].push(value);
  }

  /** Records a round, given the total training loss and the total validation loss. */
  recordRound(losses: readonly number[] | undefined): void {
    const { trainingRowCount, validationRowCount } = this.#buffers.rowState;
    if (!losses && validationRowCount > 0) {
      throw new ShrinkfitError(
        "INVALID_OPTION",
        "Early stopping requires the loss: return { gradient, hessian, loss } from objective, or set rounds without validation.",
      );
    }
    if (!losses) return;
    this.loss = losses[0] / trainingRowCount;
    this.#appendMetric("trainingLoss", this.loss);
    if (validationRowCount === 0) return;
    const loss = losses[1] / validationRowCount;
    this.loss = loss;
    this.#appendMetric("validationLoss", loss);
    for (const [name, computeAuc] of Object.entries(this.#aucEvaluators))
      if (computeAuc) this.#appendMetric(name as keyof BoostingHistory, computeAuc());
  }

  /** The curves so far. */
  get history(): BoostingHistory {
    return Object.fromEntries(Object.entries(this.#curves).map(([name, curve]) => [name, Float64Array.from(curve)]));
  }
}
