// Scores each fold's validation rows at the current lambda, by the deviance or by the shared metrics.
import { ShrinkfitError } from "../core/errors.ts";
import { Matrix } from "../linalg/matrix.ts";
import { getDefaultLink } from "../loss/link.ts";
import { type PredictionSource, type Scorer, scorePredictions } from "../metrics/scorer.ts";
import { findMostProbableClass } from "../model/classifier.ts";
import type { Label } from "../model/types.ts";
import { takeColumnRows, takeFloat64 } from "../table/column.ts";
import { factorizeArgument } from "../table/per-row.ts";
import { getTargetValues } from "../validation/meta-estimator.ts";
import type { CrossValidationData } from "./data.ts";
import type { Solver } from "./solver.ts";

/** Writes one fold's score at `lambdaIndex` to that fold's entry of each metric's array. */
export type FoldScorer = (lambdaIndex: number, foldScoresByMetric: readonly Float64Array[]) => void;

/** Predicts the rows at `rowIndices` from the scores that the fold's solver holds for the last solved lambda. */
function predictRows({ foldSolvers, data }: Solver, fold: number, rowIndices: Int32Array): PredictionSource {
  const { outputCount, description, crossValidation } = data;
  const { classes, family } = description;
  const allScores = foldSolvers[fold].scores as Float64Array;
  const scores = Matrix.zeros(rowIndices.length, outputCount);
  for (let output = 0; output < outputCount; output++)
    scores.column(output).set(takeFloat64(allScores.subarray((output * allScores.length) / outputCount), rowIndices));
  // The solver's scores exclude what was subtracted from y.
  const { responseOrigin } = foldSolvers[fold].statistics;
  const offset = crossValidation?.subtractedOffset;
  for (let index = 0; index < rowIndices.length; index++)
    scores.data[index] += responseOrigin + (offset ? offset[rowIndices[index]] : 0);
  const means = getDefaultLink(family).computeMeans(scores);

  function predict(): ArrayLike<Label> {
    if (!classes) return means.data;
    const labels = new Array<Label>(means.rows);
    for (let row = 0; row < means.rows; row++) labels[row] = classes[findMostProbableClass(means, row)];
    return labels;
  }

  return { classes, hasEveryClass: true, predict, predictDistribution: () => means };
}

/** One scorer per fold. Without `scorers`, it writes the deviance, which the solver records for every lambda. */
export function createFoldScorers(solver: Solver, scorers: readonly Scorer[] | undefined): FoldScorer[] {
  return solver.foldSolvers.map((foldSolver, fold) => {
    if (!scorers) {
      const { trainingWeight, validationWeight } = foldSolver.statistics;
      // A global validation loss is relative to the training weight.
      const scale = solver.data.loss.coupling === "global" ? (2 * trainingWeight) / validationWeight : 2;
      return (lambdaIndex, foldScoresByMetric) => {
        foldScoresByMetric[0][fold] = scale * foldSolver.validationLosses[lambdaIndex];
      };
    }
    const { splits, target, events, hazardStrata } = solver.data.crossValidation as CrossValidationData;
    const { rowIndices, weights } = splits.createSplit(fold).validation;
    const truth = getTargetValues({ ...target, column: takeColumnRows(target.column, rowIndices) });
    const survival = {
      event: events && takeFloat64(events, rowIndices),
      strata:
        hazardStrata &&
        factorizeArgument({ ...hazardStrata, column: takeColumnRows(hazardStrata.column, rowIndices) }).codes,
    };
    if (scorers.some(({ name }) => name === "rocAuc") && new Set(Array.from(truth)).size < 2) {
      throw new ShrinkfitError(
        "TOO_FEW_ROWS",
        `Fold ${fold} contains only one class, so its AUC is undefined. Use fewer folds, or metric: "deviance".`,
      );
    }
    return (_, foldScoresByMetric) => {
      const predictions = predictRows(solver, fold, rowIndices);
      for (const [metricIndex, scorer] of scorers.entries())
        foldScoresByMetric[metricIndex][fold] = scorePredictions(scorer, predictions, truth, weights, survival);
    };
  });
}
