// The entry point to the kernel: creates the path solvers for a data set, and advances them along a lambda grid.
import { isStoredSparse } from "../design/column-storage.ts";
import type { Task } from "../runtime/kernel-types.ts";
import { openWorkspace, type Workspace } from "../runtime/workspace.ts";
import type { PenalizedData } from "./data.ts";
import { kernel, PathJob } from "./kernel.generated.ts";
import { createMomentSolvers } from "./moment-solvers.ts";
import type { AllOptions } from "./options.ts";
import { MAX_LAMBDA_COUNT, type PathSolver, type SolverConfig } from "./path-solver.ts";
import { createPenalty, type Penalty, type PenaltyOptions } from "./penalty/penalty.ts";
import { createRowSolvers } from "./row-solvers.ts";

const DEFAULT_TOLERANCE = 1e-3;

/** The number of values in a number or an array. */
export function countValues(values: number | ArrayLike<number> | undefined): number {
  return typeof values === "object" ? values.length : 1;
}

/** The approximate multiply-add count of one pass over the data. */
function estimatePassCost({ source, featureCount, rowCount, outputCount }: PenalizedData): number {
  if (!("design" in source)) return featureCount ** 2;
  return (
    outputCount *
    (20 * rowCount + (isStoredSparse(source.design) ? 3 * source.design.entryCount : rowCount * featureCount))
  );
}

/** The path solvers for one data set. */
export class Solver {
  readonly data: PenalizedData;
  readonly fullDataSolver: PathSolver;
  readonly foldSolvers: readonly PathSolver[];
  /** The penalty specified by the options. Every path solver starts with it. */
  readonly penalty: Penalty;
  /** The approximate multiply-add count of one pass over the data. */
  readonly passCost: number;
  readonly workspace: Workspace;

  constructor(workspace: Workspace, data: PenalizedData, options: AllOptions, shouldCrossValidate: boolean) {
    const { tolerance = DEFAULT_TOLERANCE } = options;
    const intercept = data.description.schema.formula?.hasIntercept ?? options.intercept ?? true;
    const { source, outputCount, loss, featureCount } = data;
    this.data = data;
    this.passCost = estimatePassCost(data);
    this.workspace = workspace;
    this.penalty = this.createPenalty(options);
    const maxLambdaCount = Math.max(MAX_LAMBDA_COUNT, countValues(options.lambda));
    const config: SolverConfig = {
      featureCount,
      outputCount,
      hasIntercept: intercept,
      loss,
      tolerance,
      maxLambdaCount,
    };
    const pathSolvers =
      "design" in source
        ? createRowSolvers(workspace, config, source)
        : createMomentSolvers(
            workspace,
            config,
            source,
            shouldCrossValidate,
            data.crossValidation?.splits.folds?.isTimeOrdered,
          );
    this.fullDataSolver = pathSolvers.fullDataSolver;
    this.foldSolvers = pathSolvers.foldSolvers;
    this.setPenalty(this.penalty);
  }

  /** Sets the penalty of every path solver. It takes effect at the next reset. */
  setPenalty(penalty: Penalty): undefined {
    for (const pathSolver of [this.fullDataSolver, ...this.foldSolvers]) pathSolver.setPenalty(penalty);
  }

  /** Makes every path a relaxed fit, with weight `relax` on the penalized solution. */
  setRelax(relax: number): void {
    for (const pathSolver of [this.fullDataSolver, ...this.foldSolvers]) pathSolver.setRelax(relax);
  }

  /** A penalty on this solver's features, for `PathSolver.setPenalty`. */
  createPenalty(options: PenaltyOptions): Penalty {
    return createPenalty(this.workspace, this.data, options);
  }

  /** Resets `pathSolvers` to the start of the path for `alpha`. Pass the full-data solver alone, or fold solvers. */
  resetPaths(pathSolvers: readonly PathSolver[], alpha: number): void {
    for (const pathSolver of pathSolvers) pathSolver.setAlpha(alpha);
    this.#runPathJob(this.workspace.loadKernel(kernel).resetPath, pathSolvers, new Float64Array(0), 0, 0);
  }

  /** Solves the lambdas from `start` to `end`, which must follow the last one solved. */
  advancePaths(pathSolvers: readonly PathSolver[], lambdas: Float64Array, start: number, end: number): void {
    this.#runPathJob(this.workspace.loadKernel(kernel).advancePath, pathSolvers, lambdas, start, end);
  }

  #runPathJob(
    task: Task<PathJob>,
    pathSolvers: readonly PathSolver[],
    lambdas: Float64Array,
    start: number,
    end: number,
  ): void {
    const workspace = this.workspace;
    workspace.withScope(() => {
      const stateAddresses = workspace.allocateInt32(pathSolvers.map(({ state }) => state.byteOffset));
      const job = workspace.createStruct(PathJob, {
        stateAddresses,
        lambdas: workspace.allocateFloat64(lambdas),
        start,
        end,
      });
      if (pathSolvers[0] === this.fullDataSolver)
        workspace.withKernelJobs(workspace.loadKernel(kernel).runSolverTask, () => task(job, 0, 0));
      else workspace.runParallel(task, job, pathSolvers.length);
    });
  }
}

/** Opens a workspace whose thread count suits a {@link Solver} with the same arguments. */
export function openSolverWorkspace(data: PenalizedData, options: AllOptions, shouldCrossValidate: boolean): Workspace {
  const pathCount = shouldCrossValidate ? 10 * countValues(options.alpha ?? options.gamma) : 1;
  const lambdaCount = typeof options.lambda === "number" ? 10 : 100;
  const estimatedCost = pathCount * lambdaCount * 5 * (estimatePassCost(data) + 1000);
  return openWorkspace({ threads: options.threads, operationCount: estimatedCost });
}
