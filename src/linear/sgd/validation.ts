// Scores validation rows during a fit, for early stopping and for calibrating margins to probabilities.

import { addLinearTerms } from "../../model/linear-predictor.ts";
import type { Struct } from "../../runtime/kernel-types.ts";
import { takeFloat64, takeInt32 } from "../../table/column.ts";
import type { Features } from "../../table/input.ts";
import { kernel, ScoredRows } from "./kernel.generated.ts";
import { type FitContext, type Learner, takeSnapshot, toOriginalUnits } from "./learners.ts";
import { SGD_LOSSES, type SgdLoss } from "./model.ts";

/** Class indices and optional weights. */
export interface LabeledRows {
  readonly labels: Int32Array;
  readonly weights?: Float64Array;
}

/** The validation rows of one learner. */
export interface ValidationMonitor {
  readonly scoredRows: Struct<ScoredRows>;
  readonly weight: number;
  /** Recomputes the scores from the learner's current averaged coefficients. */
  updateScores(): void;
}

/** Doubling or halving the scores adds about 0.05 to the log loss, and a quarter of the previous rows count as recent. */
const PREVIOUS_SCALE_PENALTY = 0.05 / 4;

function allocateScoredRows({ workspace, outputCount }: FitContext, { labels, weights }: LabeledRows) {
  const rowCount = labels.length;
  const scores = workspace.allocateFloat64(rowCount * outputCount);
  const rowWeights = weights ? workspace.allocateFloat64(weights) : workspace.allocateFloat64(rowCount).fill(1);
  const fields = { rowCount, outputCount, scores, labels: workspace.allocateInt32(labels), weights: rowWeights };
  const scoredRows = workspace.createStruct(ScoredRows, {
    ...fields,
    scratch: workspace.allocateFloat64(2 * outputCount),
  });
  return { scoredRows, scores, weight: rowWeights.reduce((sum, weight) => sum + weight, 0) };
}

/** Validates `learner` on the batch rows at `rowIndices`. */
export function createHoldoutMonitor(context: FitContext, learner: Learner, rowIndices: Int32Array): ValidationMonitor {
  const { workspace, problem, batch, objective } = context;
  const weights = objective.weights && takeFloat64(objective.weights, rowIndices);
  const { scoredRows, weight } = allocateScoredRows(context, { labels: takeInt32(batch.labels, rowIndices), weights });
  const sharedRowIndices = workspace.allocateInt32(rowIndices);
  return {
    scoredRows,
    weight,
    updateScores: () => workspace.loadKernel(kernel).scoreRows(problem, learner.struct, sharedRowIndices, scoredRows),
  };
}

/** Validates `learner` on separate `validationRows`, which must match the batch's schema. */
export function createExternalMonitor(
  context: FitContext,
  learner: Learner,
  validationRows: LabeledRows & { features: Features },
): ValidationMonitor {
  const { scoredRows, scores, weight } = allocateScoredRows(context, validationRows);
  function updateScores(): void {
    const { coefficients, intercepts } = toOriginalUnits(context, takeSnapshot(learner)).linearTerms;
    const [rowCount, columnCount] = [validationRows.labels.length, coefficients.length / intercepts.length];
    for (const [output, intercept] of intercepts.entries()) {
      const column = scores.subarray(output * rowCount, (output + 1) * rowCount).fill(intercept);
      addLinearTerms(column, validationRows.features, "all levels", coefficients.subarray(output * columnCount));
    }
  }
  return { scoredRows, weight, updateScores };
}

/** The mean loss of the monitors' rows, with their latest scores multiplied by `scale`. */
export function computeMeanLoss(
  { workspace }: FitContext,
  monitors: readonly ValidationMonitor[],
  loss: SgdLoss,
  scale = 1,
): number {
  const { sumLosses } = workspace.loadKernel(kernel);
  const sum = monitors.reduce(
    (total, { scoredRows }) => total + sumLosses(scoredRows, SGD_LOSSES.indexOf(loss), scale),
    0,
  );
  return sum / monitors.reduce((total, { weight }) => total + weight, 0);
}

/**
 * The factor that best calibrates the monitors' latest scores to log-odds, by ternary search on its logarithm. One
 * misclassified pseudo-observation keeps it finite under separation, and a quadratic penalty shrinks it toward the
 * factor of previous batches.
 */
export function fitScoreScale(context: FitContext, monitors: readonly ValidationMonitor[]): number {
  const { initialState, rowCount: batchRowCount } = context.batch;
  if (monitors.length === 0) return initialState.scoreScale;
  const totalRowCount = initialState.rows + batchRowCount;
  const effectiveRowCount =
    monitors.reduce((total, { scoredRows }) => total + scoredRows.get("rowCount"), 0) * (totalRowCount / batchRowCount);
  const penaltyWeight = (PREVIOUS_SCALE_PENALTY * initialState.rows) / batchRowCount;
  const computeObjective = (log2Scale: number): number =>
    computeMeanLoss(context, monitors, "log", 2 ** log2Scale) +
    2 ** log2Scale / effectiveRowCount +
    penaltyWeight * ((2 ** log2Scale - initialState.scoreScale) / Math.max(1, initialState.scoreScale)) ** 2;
  let [lowerBound, upperBound] = [-4, 8];
  while (upperBound - lowerBound > (0.02 * batchRowCount) / totalRowCount) {
    const intervalThird = (upperBound - lowerBound) / 3;
    if (computeObjective(lowerBound + intervalThird) < computeObjective(upperBound - intervalThird))
      upperBound -= intervalThird;
    else lowerBound += intervalThird;
  }
  return 2 ** ((lowerBound + upperBound) / 2);
}
