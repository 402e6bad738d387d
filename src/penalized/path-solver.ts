import type { Loss } from "../loss/loss.ts";
import type { SharedFloat64Array, Struct } from "../runtime/kernel-types.ts";
import type { Workspace } from "../runtime/workspace.ts";
import {
  ColumnScaling,
  KktCriterion,
  kernel,
  PathResults,
  ProxNewton,
  SolverState,
  type WorkingSet,
} from "./kernel.generated.ts";
import { LoadedPenalty } from "./penalty/loaded-penalty.ts";
import type { Penalty } from "./penalty/penalty.ts";
import { allocateSolverBuffers, type SolverInput } from "./solver-buffers.ts";
import type { TrainingStatistics } from "./training-statistics.ts";

/** The maximum length of an extended default grid. */
export const MAX_LAMBDA_COUNT = 500;

/** The configuration shared by all path solvers of one data set. */
export interface SolverConfig {
  readonly featureCount: number;
  readonly outputCount: number;
  readonly hasIntercept: boolean;
  readonly loss: Loss;
  readonly tolerance: number;
  readonly maxLambdaCount: number;
}

/** The solution at one lambda: the non-zero coefficients, at `output × featureCount + feature`, and the intercepts. */
export interface Solution {
  readonly flatIndices: Int32Array;
  readonly values: Float64Array;
  readonly intercepts: Float64Array;
}

/** One solver state in kernel memory, on all rows or on one fold's training rows. */
export class PathSolver {
  readonly state: Struct<SolverState>;
  readonly statistics: TrainingStatistics;
  /** Per lambda: half the mean deviance on the training and validation rows, and 1 where the solver converged. */
  readonly losses: SharedFloat64Array;
  readonly validationLosses: SharedFloat64Array;
  readonly converged: Uint8Array<SharedArrayBuffer>;
  /** Rows × outputs, at the last lambda; absent for a fit on moments. */
  readonly scores: SharedFloat64Array | undefined;
  readonly #workspace: Workspace;
  readonly #config: SolverConfig;
  readonly #centers: SharedFloat64Array;
  readonly #columnScales: SharedFloat64Array;
  readonly #penalty: LoadedPenalty;
  readonly #curvatureScale: number;
  readonly #workingSet: Struct<WorkingSet>;
  readonly #kkt: Struct<KktCriterion>;
  readonly #results: Struct<PathResults>;

  constructor(workspace: Workspace, config: SolverConfig, statistics: TrainingStatistics, input: SolverInput) {
    const { featureCount, maxLambdaCount, loss, tolerance } = config;
    const buffers = allocateSolverBuffers(workspace, input, loss.isQuadratic);
    this.#workspace = workspace;
    this.#config = config;
    this.statistics = statistics;
    this.scores = input.rows?.scores;
    this.losses = workspace.allocateFloat64(maxLambdaCount);
    this.validationLosses = workspace.allocateFloat64(maxLambdaCount);
    this.converged = workspace.allocateUninitialized(Uint8Array<SharedArrayBuffer>, maxLambdaCount);
    this.#centers = workspace.allocateFloat64(featureCount + 1);
    this.#columnScales = workspace.allocateFloat64(featureCount + 1);
    this.#penalty = new LoadedPenalty(workspace, featureCount, config.outputCount);
    this.#curvatureScale = input.rows?.curvatureScale ?? 1;
    this.#workingSet = buffers.workingSet;
    this.#kkt = workspace.createStruct(KktCriterion, {
      relativeTolerance: tolerance,
      errorScale: 1,
      gradientScale: statistics.gradientScale,
    });
    this.#results = workspace.createStruct(PathResults, {
      losses: this.losses,
      validationLosses: this.validationLosses,
      converged: this.converged,
    });
    this.state = workspace.createStruct(SolverState, {
      ...buffers,
      problem: input.problem,
      isParallel: input.isParallel,
      scaling: workspace.createStruct(ColumnScaling, { means: this.#centers, scales: this.#columnScales }),
      penalty: this.#penalty.struct,
      newton: workspace.createStruct(ProxNewton, {
        isQuadratic: loss.isQuadratic,
        initialIntercepts: input.rows?.initialIntercepts,
      }),
      kkt: this.#kkt,
      results: this.#results,
    });
  }

  /** The lambda at which the first penalized column enters a lasso. Set by a reset. */
  get lambdaMax(): number {
    return this.#results.get("lambdaMax");
  }

  /** Half the mean deviance of the intercept-only model. Set by a reset. */
  get nullLoss(): number {
    return this.#results.get("nullLoss");
  }

  /** Sets the elastic net's mixing parameter. It takes effect at the next reset. */
  setAlpha(alpha: number): void {
    this.#penalty.struct.set({ alpha });
  }

  /** Sets the weight of the penalized solution in a relaxed fit. It takes effect at the next reset. */
  setRelax(relax: number): void {
    this.#penalty.setRelax(relax);
  }

  /** Sets the penalty, and excludes the features whose factor is infinite. It takes effect at the next reset. */
  setPenalty(penalty: Penalty): void {
    const { featureCount, hasIntercept, loss } = this.#config;
    const { origins, means, standardDeviations, gradientScale } = this.statistics;
    const [centers, columnScales] = [this.#centers, this.#columnScales];
    for (let feature = 0; feature < featureCount; feature++) {
      const standardDeviation = standardDeviations[feature];
      const isIncluded = standardDeviation > 0 && penalty.factors[feature] < Infinity;
      const scale = hasIntercept ? standardDeviation : Math.hypot(standardDeviation, origins[feature] + means[feature]);
      centers[feature] = hasIntercept ? means[feature] : -origins[feature];
      columnScales[feature] = isIncluded ? scale : 0;
    }
    centers[featureCount] = -1;
    // Centered moments need no intercept column, and a global loss does not depend on it.
    columnScales[featureCount] = Number(hasIntercept && this.scores !== undefined && loss.coupling === "row");
    // As in glmnet, the ridge penalty of coefficients in the units of y is divided by the scale of y.
    const ridgeScale = loss.link.name === "identity" && gradientScale > 0 ? 1 / gradientScale : 1;
    const { statistics } = this;
    const scaling = { statistics, columnScales, ridgeScale, curvatureScale: this.#curvatureScale, hasIntercept };
    this.#kkt.set({ lambdaScale: this.#penalty.load(penalty, scaling) });
  }

  /** The solution at the last lambda, in original units. */
  readSolution(): Solution {
    const { featureCount, outputCount, hasIntercept } = this.#config;
    const { origins, means, responseOrigin } = this.statistics;
    const workspace = this.#workspace;
    return workspace.withScope(() => {
      const workingSetSize = this.#workingSet.get("size");
      const [flatIndices, values] = [
        workspace.allocateInt32(workingSetSize),
        workspace.allocateFloat64(workingSetSize),
      ];
      const nonzeroCount = workspace.loadKernel(kernel).readCoefficients(this.state, flatIndices, values);
      const intercepts = new Float64Array(outputCount).fill(responseOrigin);
      let writeIndex = 0;
      for (let entry = 0; entry < nonzeroCount; entry++) {
        const output = Math.floor(flatIndices[entry] / (featureCount + 1));
        const feature = flatIndices[entry] % (featureCount + 1);
        if (feature === featureCount) {
          intercepts[output] += values[entry];
          continue;
        }
        if (hasIntercept) intercepts[output] -= values[entry] * (origins[feature] + means[feature]);
        flatIndices[writeIndex] = output * featureCount + feature;
        values[writeIndex++] = values[entry];
      }
      // Only the differences between classes matter. As in glmnet, their intercepts sum to 0.
      const shift = outputCount > 1 ? intercepts.reduce((sum, value) => sum + value) / outputCount : 0;
      return {
        flatIndices: flatIndices.slice(0, writeIndex),
        values: values.slice(0, writeIndex),
        intercepts: intercepts.map((value) => value - shift),
      };
    });
  }
}

/** The full-data solver, which parallelizes each pass, and one solver per fold. */
export interface PathSolvers {
  readonly fullDataSolver: PathSolver;
  readonly foldSolvers: readonly PathSolver[];
}
