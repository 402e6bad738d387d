// The interface between boosting and a loss, and the parts that the objectives share.
import type { SharedFloat64Array } from "../../runtime/kernel-types.ts";
import type { EncodingTarget } from "../features/level-statistic.ts";
import type { Dataset } from "./dataset.ts";
import { Float32Rows, type Functions, GradientJob } from "./kernel.generated.ts";
import type { BoostingSettings } from "./options.ts";
import { createQuantileRefitter } from "./quantiles.ts";
import { type RowState, sumPairs } from "./row-state.ts";

/** The row state of a run, with each output's scores and interleaved (gradient, hessian) pairs. */
export interface RunBuffers {
  readonly rowState: RowState;
  readonly scores: SharedFloat64Array;
  readonly gradients: Float32Array<SharedArrayBuffer>;
}

/** An objective bound to the buffers of one run. */
export interface LossEvaluator {
  /** The initial raw score of each output, before any offset. */
  readonly baseScores: readonly number[];
  /** Computes the gradients at the current scores. Returns the total training loss and total validation loss. */
  readonly evaluateLoss: () => readonly number[] | undefined;
  /** Replaces a new tree's Newton steps, after its rows are assigned to leaves. */
  readonly refitLeaves?: (values: Float64Array) => void;
}

/** A loss, with the targets of one fit. */
export interface Objective {
  readonly name: string;
  /** The number of scores of a row, and of trees in a round. */
  readonly outputCount: number;
  /** The maximum absolute leaf value. A Newton step overshoots when a rare class or count has a near-zero hessian. */
  readonly maxStep: number;
  /** The power of two that gradients are multiplied by, to stay within 32-bit floats. */
  readonly gradientScale: number;
  /** Returns the values and weights that target encoding averages over each level's rows. */
  getEncodingTarget(output: number): EncodingTarget;
  createEvaluator(buffers: RunBuffers): LossEvaluator;
}

/** The data, objective and settings of a fit. */
export interface BoostingProblem {
  readonly dataset: Dataset;
  readonly objective: Objective;
  readonly settings: BoostingSettings;
}

type GradientTask = Extract<keyof Functions, `compute${string}Gradients`>;

/** Returns a function that runs `task` on all chunks, and returns the total training loss and total validation loss. */
export function createKernelEvaluator(
  { rowState, scores, gradients }: RunBuffers,
  task: GradientTask,
  rowFields: Partial<Float32Rows>,
  jobFields?: Partial<GradientJob>,
): () => number[] {
  const { workspace, kernel, chunkCount, struct, weights, paddedRowCount } = rowState;
  const losses = workspace.allocateFloat64(2 * chunkCount);
  const rows = workspace.createStruct(Float32Rows, {
    ...rowFields,
    outputStride: paddedRowCount,
    weights,
    scores,
    gradients,
  });
  const job = workspace.createStruct(GradientJob, { ...jobFields, rowBuffers: struct, rows, losses });
  return () => {
    workspace.runParallel(kernel[task], job, chunkCount);
    return sumPairs(losses);
  };
}

/** {@link createKernelEvaluator} for a loss that is a function of the residuals and of `parameter`. */
export function createResidualEvaluator(
  buffers: RunBuffers,
  task: GradientTask,
  { targets }: Dataset,
  parameter: number,
): () => number[] {
  const paddedTargets = buffers.rowState.workspace.allocateFloat64(buffers.rowState.paddedRowCount);
  paddedTargets.set(targets);
  return createKernelEvaluator(buffers, task, { targets: paddedTargets, parameter });
}

/** The fields common to objectives with an identity link. */
export function createIdentityLinkFields({
  targets,
  weights,
  offset,
}: Dataset): Omit<Objective, "name" | "createEvaluator"> {
  const adjustedTargets = offset ? targets.map((target, row) => target - offset[row]) : targets;
  return {
    outputCount: 1,
    maxStep: Infinity,
    gradientScale: 1,
    getEncodingTarget: () => ({ target: adjustedTargets, weights }),
  };
}

/** The pinball loss of a quantile, or absolute error, which is twice that of the median. */
export function createQuantileObjective(dataset: Dataset, name: "quantile" | "absolute", quantile: number): Objective {
  return {
    ...createIdentityLinkFields(dataset),
    name,
    createEvaluator(buffers) {
      const evaluateLoss = createResidualEvaluator(buffers, "computeQuantileGradients", dataset, quantile);
      const refitLeafValues = createQuantileRefitter(buffers.rowState, dataset.targets, quantile);
      const baseScore = new Float64Array(1);
      refitLeafValues(dataset.offset ?? new Float64Array(dataset.rowCount), baseScore);
      return {
        baseScores: [...baseScore],
        evaluateLoss: () => evaluateLoss().map((loss) => (name === "absolute" ? 2 * loss : loss)),
        refitLeaves: (values) => refitLeafValues(buffers.scores, values),
      };
    },
  };
}
