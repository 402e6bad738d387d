// One boosting run: bins the features, then adds trees round by round.

import { ShrinkfitError } from "../../core/errors.ts";
import { createIndexRange, createRandom, type Random, shuffleIndices } from "../../core/random.ts";
import { SparseMatrix } from "../../linalg/sparse-matrix.ts";
import { type FitTask, reportProgress } from "../../runtime/fit-runner.ts";
import { openWorkspace, type Workspace } from "../../runtime/workspace.ts";
import { EarlyStopper, type EarlyStoppingOptions } from "../../validation/early-stopping.ts";
import type { WeightedSplit } from "../../validation/splits.ts";
import type { BoostingHistory } from "../boosted-model.ts";
import type { Ensemble } from "../ensemble.ts";
import type { Encodings } from "../features/encoding.ts";
import type { Tree } from "../tree.ts";
import { binFeatures } from "./features.ts";
import { TreeGrower } from "./grower.ts";
import { HistoryRecorder } from "./history.ts";
import { UpdateJob } from "./kernel.generated.ts";
import { assertModelSize, estimateTreeBytes } from "./memory-limit.ts";
import type { BoostingProblem, LossEvaluator, RunBuffers } from "./objectives.ts";
import { RowState } from "./row-state.ts";
import { type RowSample, RowSampler } from "./sampling.ts";
import { type BinStorage, StorageBuilder } from "./storage.ts";

/** The parameters that differ between runs on the same problem. */
export interface RunConfig extends Pick<EarlyStoppingOptions, "relativeTolerance" | "initialLossTolerance"> {
  /** The maximum number of validation rows used for each round's AUC. */
  readonly maxAucRowCount: number;
  /** The maximum round count. With validation rows, the run stops after `patience` rounds without improvement. */
  readonly maxRounds: number;
  /** A split of `dataset.training`. Default: every row trains. */
  readonly split?: WeightedSplit;
  /** Whether the run searches for the round count, so that another run may follow it. */
  readonly isSearch: boolean;
}

/** The result of a run, truncated to its best round if it had validation rows. */
export interface BoostingResult {
  readonly ensemble: Ensemble;
  readonly history: BoostingHistory;
  /** The training loss of `ensemble`, if it was refitted or averaged after the run that `history` records. */
  readonly refitLoss?: number;
  /** The number of fold models that `ensemble` averages, if any. */
  readonly foldModelCount?: number;
  readonly stopReason: "rounds" | "patience" | "stopped";
}

/** Allocates the uninitialized scores and gradients of every row and output. */
export function allocateRunBuffers(rowState: RowState, outputCount: number): RunBuffers {
  const { workspace, paddedRowCount } = rowState;
  return {
    rowState,
    scores: workspace.allocateUninitialized(Float64Array<SharedArrayBuffer>, paddedRowCount * outputCount),
    gradients: workspace.allocateUninitialized(Float32Array<SharedArrayBuffer>, 2 * paddedRowCount * outputCount),
  };
}

/** Adds trees to the scores of a run. */
class Booster {
  readonly buffers: RunBuffers;
  readonly loss: LossEvaluator;
  readonly encodings: Encodings;
  readonly #problem: BoostingProblem;
  readonly #storage: BinStorage;
  readonly #grower: TreeGrower;
  readonly #sampler: RowSampler;
  readonly #columnRandom: Random;
  /** Whether the eligible features differ between trees. */
  readonly #hasPerTreeFeatures: boolean;

  constructor(workspace: Workspace, problem: BoostingProblem, split: WeightedSplit | undefined) {
    const { dataset, objective, settings } = problem;
    const rowState = new RowState(workspace, dataset, split, settings.maxLeaves);
    const builder = new StorageBuilder(rowState);
    this.#problem = problem;
    this.encodings = binFeatures(workspace, problem, split?.training.rowIndices, (feature) =>
      builder.addFeature(feature),
    );
    this.#storage = builder.build(settings.bundle);
    this.buffers = allocateRunBuffers(rowState, objective.outputCount);
    const { scores } = this.buffers;
    this.loss = objective.createEvaluator(this.buffers);
    for (const [output, baseScore] of this.loss.baseScores.entries())
      scores.fill(baseScore, output * rowState.paddedRowCount, (output + 1) * rowState.paddedRowCount);
    dataset.offset?.forEach((offset, row) => {
      scores[row] += offset;
    });
    this.#grower = new TreeGrower(rowState, this.#storage, { ...settings, l1: settings.l1 * objective.gradientScale });
    this.#sampler = new RowSampler(rowState, createRandom(settings.seed, "rows"));
    this.#columnRandom = createRandom(settings.seed, "columns");
    this.#hasPerTreeFeatures =
      settings.columnFraction < 1 || (objective.outputCount > 1 && this.encodings.statistics.length > 0);
    if (!this.#hasPerTreeFeatures) this.#sampleFeatures(0);
  }

  #sampleFeatures(output: number): void {
    const { features } = this.#storage;
    const { columnFraction } = this.#problem.settings;
    const eligibleFeatures = createIndexRange(features.length).filter(
      (index) => (features[index].feature.output ?? output) === output,
    );
    const sampledFeatureCount = Math.max(1, Math.round(columnFraction * eligibleFeatures.length));
    this.#grower.splitFinder.selectFeatures(
      shuffleIndices(eligibleFeatures, this.#columnRandom).subarray(0, sampledFeatureCount).sort(),
    );
  }

  #sampleRows(round: number): RowSample {
    const { goss, rowFraction, learningRate } = this.#problem.settings;
    // In the first 1 / learningRate rounds, gradient magnitude is a poor measure of how badly a row is fitted.
    if (goss && round >= Math.floor(1 / learningRate)) return this.#sampler.sampleByGradient(goss);
    return rowFraction < 1 ? this.#sampler.sampleUniformly(rowFraction) : this.#sampler.keepAllRows();
  }

  /** Grows one output's tree on the current gradients, and adds it to the scores of all rows. */
  addTree(round: number, output: number): Tree {
    const { objective, settings } = this.#problem;
    const { rowState, scores, gradients } = this.buffers;
    const { workspace, kernel, struct, paddedRowCount, chunkCount } = rowState;
    struct.set({
      scores: scores.subarray(output * paddedRowCount),
      gradients: gradients.subarray(2 * output * paddedRowCount),
    });
    if (this.#hasPerTreeFeatures) this.#sampleFeatures(output);
    const sample = this.#sampleRows(round);
    if (!Number.isFinite(sample.gradientSum + sample.hessianSum)) {
      throw new ShrinkfitError(
        "NUMERICAL_FAILURE",
        `The gradients overflowed in round ${round + 1}. Rescale y or the offset, or lower learningRate.`,
      );
    }
    this.#grower.histogramBuilder.setScales(sample.gradientSum, sample.hessianSum);
    const { leafValues, gain, ...tree } = this.#grower.growTree(sample.rowCount, objective.maxStep);
    const { gradientScale } = objective;
    this.loss.refitLeaves?.(leafValues);
    // Adding 0 converts −0, which JSON does not preserve, to 0.
    const values = leafValues.map((value) => (value / gradientScale) * settings.learningRate + 0);
    workspace.withScope(() => {
      const job = workspace.createStruct(UpdateJob, {
        rowBuffers: struct,
        leafValues: workspace.allocateFloat64(values),
      });
      workspace.runParallel(kernel.addLeafValues, job, chunkCount);
    });
    return { ...tree, leafValues: values, gain: gain.map((scaledGain) => scaledGain / gradientScale / gradientScale) };
  }
}

function* runRounds(workspace: Workspace, problem: BoostingProblem, config: RunConfig): FitTask<BoostingResult> {
  const { dataset, objective, settings } = problem;
  const booster = new Booster(workspace, problem, config.split);
  const { buffers, loss } = booster;
  const hasValidationRows = buffers.rowState.validationRowCount > 0;
  const recorder = new HistoryRecorder(
    buffers,
    config.maxAucRowCount,
    objective.name === "binary" ? dataset.targets : undefined,
  );
  const stopper = new EarlyStopper({ ...config, maxStepsWithoutImprovement: settings.patience });
  const stage = config.isSearch ? "validation rounds" : "rounds";
  const trees: Tree[] = [];
  let stopReason: BoostingResult["stopReason"] = "rounds";
  let modelBytes = 0;
  loss.evaluateLoss();
  for (let completed = 1; completed <= config.maxRounds && stopReason === "rounds"; completed++) {
    for (let output = 0; output < objective.outputCount; output++) {
      const tree = booster.addTree(completed - 1, output);
      trees.push(tree);
      modelBytes += estimateTreeBytes(tree);
    }
    // Without validation rows every round runs, so the first predicts the final size.
    assertModelSize(modelBytes, completed, hasValidationRows ? completed : config.maxRounds);
    recorder.recordRound(loss.evaluateLoss());
    if (hasValidationRows) stopper.recordLoss(recorder.loss as number);
    if (stopper.shouldStop) stopReason = "patience";
    const progress = { stage, completed, total: config.maxRounds, loss: recorder.loss };
    const isLastStep = !config.isSearch && (stopper.shouldStop || completed === config.maxRounds);
    if (!(yield* reportProgress(progress, isLastStep)) && !isLastStep) stopReason = "stopped";
  }
  const ensemble = {
    schema: dataset.training.schema,
    ...booster.encodings,
    baseScores: Float64Array.from(loss.baseScores),
    leafWidth: 1,
    trees: hasValidationRows ? trees.slice(0, stopper.bestStepCount * objective.outputCount) : trees,
  };
  return { ensemble, history: recorder.history, stopReason };
}

/** Runs boosting once. */
export function* runBoosting(problem: BoostingProblem, config: RunConfig): FitTask<BoostingResult> {
  const { features, rowCount, schema } = problem.dataset.training;
  const valueCount =
    features instanceof SparseMatrix ? features.values.length + rowCount : rowCount * schema.names.length;
  // Threads synchronize several times per split, which costs more than it saves on small data, for any round count.
  const operationCount =
    rowCount < 10_000 && valueCount < 3e5 ? 0 : 10 * valueCount * config.maxRounds * problem.objective.outputCount;
  using workspace = openWorkspace({ threads: problem.settings.threads, operationCount });
  return yield* runRounds(workspace, problem, config);
}

/** Runs `roundCount` rounds, or fewer if there are validation rows. */
export function boostFixedRounds(
  problem: BoostingProblem,
  roundCount: number,
  split?: WeightedSplit,
): FitTask<BoostingResult> {
  return runBoosting(problem, { maxRounds: roundCount, split, maxAucRowCount: Infinity, isSearch: false });
}
