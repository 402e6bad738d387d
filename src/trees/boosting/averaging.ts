// Combines the early-stopped models of the folds into one ensemble.
import { openWorkspace } from "../../runtime/workspace.ts";
import type { Ensemble, LevelStatistic } from "../ensemble.ts";
import { scoreInput } from "../predict/index.ts";
import { allocateRunBuffers } from "./booster.ts";
import type { BoostingProblem } from "./objectives.ts";
import { RowState } from "./row-state.ts";

/** Each level's mean over the folds that have it. A refit on all rows would shrink less than the trees were trained for. */
function averageStatistics(foldStatistics: readonly LevelStatistic[]): LevelStatistic {
  const values = foldStatistics[0].values.map((_, level) => {
    let [mean, count] = [0, 0];
    for (const { values: foldValues } of foldStatistics)
      if (!Number.isNaN(foldValues[level])) mean += (foldValues[level] - mean) / ++count;
    return count > 0 ? mean : Number.NaN;
  });
  return { ...foldStatistics[0], values };
}

/** The mean of `ensembles`, which must have the same features. The trees share one averaged table per statistic. */
export function averageEnsembles(ensembles: readonly Ensemble[]): Ensemble {
  const [firstEnsemble] = ensembles;
  const modelCount = ensembles.length;
  // Averaging the deviations from the first model keeps equal base scores exact.
  const baseScores = firstEnsemble.baseScores.map(
    (firstScore, output) =>
      firstScore + ensembles.reduce((sum, other) => sum + (other.baseScores[output] - firstScore) / modelCount, 0),
  );
  const trees = ensembles
    .flatMap((ensemble) => ensemble.trees)
    .map((tree) => ({ ...tree, leafValues: tree.leafValues.map((value) => value / modelCount + 0) }));
  const statistics = firstEnsemble.statistics.map((_, index) =>
    averageStatistics(ensembles.map((ensemble) => ensemble.statistics[index])),
  );
  return { ...firstEnsemble, statistics, baseScores, trees };
}

/** The mean loss of the predictions of `ensemble` on the training rows. */
export function computeTrainingLoss(
  { dataset, objective, settings }: BoostingProblem,
  ensemble: Ensemble,
): number | undefined {
  const predictedScores = scoreInput(ensemble, dataset.training.features, settings.threads);
  using workspace = openWorkspace({ operationCount: 0 });
  const rowState = new RowState(workspace, dataset, undefined, settings.maxLeaves);
  const buffers = allocateRunBuffers(rowState, objective.outputCount);
  const { evaluateLoss } = objective.createEvaluator(buffers);
  buffers.scores.fill(0);
  for (let output = 0; output < objective.outputCount; output++) {
    const scores = predictedScores.column(output).map((score, row) => score + (dataset.offset?.[row] ?? 0));
    buffers.scores.set(scores, output * rowState.paddedRowCount);
  }
  const losses = evaluateLoss();
  return losses && losses[0] / dataset.rowCount;
}
