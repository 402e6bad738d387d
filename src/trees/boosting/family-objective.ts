// Turns a shared `Loss` into a boosting objective. A new row-coupled family needs no code here.
import { ShrinkfitError } from "../../core/errors.ts";
import { loadResponse } from "../../loss/load-response.ts";
import type { Loss, ResponseData } from "../../loss/loss.ts";
import type { EncodingTarget } from "../features/level-statistic.ts";
import type { Dataset } from "./dataset.ts";
import { LossRows } from "./kernel.generated.ts";
import {
  createIdentityLinkFields,
  createKernelEvaluator,
  createResidualEvaluator,
  type LossEvaluator,
  type Objective,
  type RunBuffers,
} from "./objectives.ts";
import type { RowState } from "./row-state.ts";

/** The maximum leaf value in log-odds, and in the logarithm of a mean. */
const MAX_LOG_ODDS_STEP = 10;
const MAX_LOG_MEAN_STEP = 3;

/** The intercept-only model of the training rows. */
function computeBaseScores(loss: Loss, response: ResponseData, rowState: RowState, offset?: Float64Array): number[] {
  const trainingWeights = rowState.weights.slice(0, response.values.length);
  for (let row = 0; row < trainingWeights.length; row++) trainingWeights[row] = Math.max(0, trainingWeights[row]);
  // The baseline is infinite if a class has no training rows, as after a group-wise split, or if every count is 0.
  const pseudoCount = loss.isClassification ? 0.5 : 1e-9;
  return Array.from(loss.computeBaseline(response, trainingWeights, offset), (score) =>
    Number.isFinite(score) ? score : Math.sign(score) * Math.log(rowState.trainingRowCount / pseudoCount),
  );
}

function createClassificationObjective(
  { targets, weights, offset }: Dataset,
  loss: Loss,
  outputCount: number,
): Objective {
  const { isMultivariate } = loss.link;
  return {
    name: isMultivariate ? "multiclass" : "binary",
    outputCount,
    maxStep: MAX_LOG_ODDS_STEP,
    gradientScale: 1,
    getEncodingTarget: (output) => ({
      target: isMultivariate ? targets.map((label) => Number(label === output)) : targets,
      weights,
    }),
    createEvaluator(buffers) {
      const { rowState } = buffers;
      const labels = rowState.workspace.allocateZeros(Uint16Array<SharedArrayBuffer>, rowState.paddedRowCount);
      labels.set(targets);
      const task = isMultivariate ? "computeSoftmaxGradients" : "computeLogisticGradients";
      return {
        baseScores: computeBaseScores(loss, { values: targets, outputCount }, rowState, offset),
        evaluateLoss: createKernelEvaluator(buffers, task, { labels, outputCount }),
      };
    },
  };
}

function createSquaredObjective(dataset: Dataset, loss: Loss): Objective {
  const commonFields = createIdentityLinkFields(dataset);
  const adjustedTargets = commonFields.getEncodingTarget(0).target;
  // Averaging the deviations from one row keeps the baseline of a constant y exact.
  const center = adjustedTargets[0];
  const deviations = new Float64Array(adjustedTargets);
  for (let row = 0; row < deviations.length; row++) deviations[row] -= center;
  let maxDeviation = 0;
  for (let row = 0; row < dataset.training.rowCount; row++)
    maxDeviation = Math.max(maxDeviation, Math.abs(deviations[row]));
  const gradientScale = 2 ** -Math.min(1000, Math.max(-1000, Math.ceil(Math.log2(maxDeviation || 1))));
  return {
    ...commonFields,
    name: "squared",
    gradientScale,
    createEvaluator(buffers) {
      const evaluateLoss = createResidualEvaluator(buffers, "computeSquaredGradients", dataset, gradientScale);
      const [meanDeviation] = computeBaseScores(loss, { values: deviations, outputCount: 1 }, buffers.rowState);
      return {
        baseScores: [center + meanDeviation],
        evaluateLoss: () => evaluateLoss().map((lossSum) => lossSum / gradientScale / gradientScale),
      };
    },
  };
}

/** Under the log link, exp(offset) is an exposure: a level's statistic is its rate. */
function getRateTarget({ targets, weights, offset }: Dataset): EncodingTarget {
  const exposures = offset?.map(Math.exp);
  return {
    target: exposures?.map((exposure, row) => targets[row] / exposure) ?? targets,
    weights: exposures?.map((exposure, row) => exposure * (weights?.[row] ?? 1)) ?? weights,
  };
}

/** Evaluates the family's deviance with its float64 row loss. */
function createDevianceEvaluator({ targets, offset }: Dataset, loss: Loss, buffers: RunBuffers): LossEvaluator {
  const { workspace, kernel, paddedRowCount } = buffers.rowState;
  const response = { values: targets, outputCount: 1 };
  const family = workspace.createStruct(LossRows, loadResponse(workspace, loss, response, paddedRowCount));
  const scratch = workspace.allocateFloat64(workspace.threadCount * kernel.getFamilyScratchLength());
  const evaluateLoss = createKernelEvaluator(buffers, "computeFamilyGradients", {}, { family, scratch });
  return {
    baseScores: computeBaseScores(loss, response, buffers.rowState, offset),
    evaluateLoss: () => evaluateLoss().map((halfDeviance) => 2 * halfDeviance),
  };
}

/** The objective that minimizes `loss`. `outputCount` is that of its response. */
export function createFamilyObjective(dataset: Dataset, loss: Loss, outputCount = 1): Objective {
  const createEvaluator = (buffers: RunBuffers): LossEvaluator => createDevianceEvaluator(dataset, loss, buffers);
  // There is no default case, so a new link is a compile error until it has a step limit and an encoding target.
  switch (loss.link.name) {
    case "logit":
    case "softmax":
      return createClassificationObjective(dataset, loss, outputCount);
    case "probit":
    case "cloglog":
      throw new ShrinkfitError("UNSUPPORTED", `Boosting has no objective with the ${loss.link.name} link.`);
    case "identity":
      if (loss.isQuadratic) return createSquaredObjective(dataset, loss);
      return { ...createIdentityLinkFields(dataset), name: loss.family, createEvaluator };
    case "log": {
      const rateTarget = getRateTarget(dataset);
      return {
        name: loss.family,
        outputCount,
        maxStep: MAX_LOG_MEAN_STEP,
        gradientScale: 1,
        getEncodingTarget: () => rateTarget,
        createEvaluator,
      };
    }
  }
}
