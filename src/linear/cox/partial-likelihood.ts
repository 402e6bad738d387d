// Half the deviance of a Cox model as a function of the coefficients of a loaded design.
import type { LoadedDesign } from "../../design/loaded-design.ts";
import { computeInnerProducts } from "../../linalg/dense/products.ts";
import { Matrix } from "../../linalg/matrix.ts";
import { roundUp, scaleMatrix } from "../../linalg/panels.ts";
import { loadRiskSets, type RiskSetLayout } from "../../loss/risk-sets.ts";
import type { TrainingData } from "../../model/training-data.ts";
import { addScaledVector, type Iterate, type Objective } from "../../optimize/newton.ts";
import type { SharedFloat64Array, Struct } from "../../runtime/kernel-types.ts";
import { CoxJob, kernel, LossRows, RiskSetBatch, RiskSets } from "./kernel.generated.ts";

/** The Hessian is a difference. An entry or pivot below this fraction of the minuend is treated as rounding error. */
export const INFORMATION_TOLERANCE = 1e-10;
/** Not a power of 2, so that a vector's entries fall in different cache sets. */
const MAX_VECTORS_PER_BATCH = 1000;

/** The objective of `fitCox`. Its parameters are the loaded columns, of which the intercept stays 0. */
export class PartialLikelihood implements Objective {
  readonly hessianCost: number;
  readonly weight: number;
  /** 1 for each parameter that is estimated, and 0 for one that is held fixed. */
  readonly isEstimated: Float64Array;
  /** The rows' weights. A weight of 0 deletes the row from the next evaluation. */
  readonly weights: SharedFloat64Array;
  readonly #design: LoadedDesign;
  readonly #offset: Float64Array | undefined;
  readonly #stepCount: number;
  readonly #job: Struct<CoxJob>;
  readonly #arrays: Record<"scores" | "curvatures" | "coefficients" | "sums", SharedFloat64Array>;

  constructor(design: LoadedDesign, layout: RiskSetLayout, { offset }: Pick<TrainingData, "offset">) {
    const { workspace, slotCount, partitionCount, paddedRowCount, columnCount } = design;
    const [scores, curvatures, negativeGradients] = [0, 1, 2].map(() => workspace.allocateFloat64(paddedRowCount));
    // Whole cache lines, so that no two tasks write to the same one.
    const sumStride = roundUp(slotCount, 8);
    const coefficients = workspace.allocateFloat64(slotCount);
    const sums = workspace.allocateFloat64(partitionCount * sumStride);
    this.#design = design;
    this.#offset = offset;
    this.#stepCount = layout.stepStrata.length;
    this.#arrays = { scores, curvatures, coefficients, sums };
    this.weights = workspace.allocateFloat64(design.weights);
    this.weight = this.weights.reduce((sum, weight) => sum + weight, 0);
    this.hessianCost = design.gramCost + (columnCount * this.#stepCount) / (10 * paddedRowCount) + 2;
    this.isEstimated = new Float64Array(columnCount);
    const riskSets = workspace.createStruct(RiskSets, loadRiskSets(workspace, layout));
    const rowArrays = { weights: this.weights, scores, curvatures, negativeGradients };
    const lossRows = workspace.createStruct(LossRows, { ...rowArrays, riskSets });
    const fields = { design: design.struct, lossRows, partitionCount, coefficients, sums, sumStride };
    this.#job = workspace.createStruct(CoxJob, fields);
  }

  #computeScores(parameters: Float64Array, offset: ArrayLike<number> = []): void {
    const { workspace, slots, partitionCount } = this.#design;
    for (let index = 0; index < slots.length; index++) this.#arrays.coefficients[slots[index]] = parameters[index];
    this.#arrays.scores.fill(0).set(offset);
    workspace.runParallel(workspace.loadKernel(kernel).computeScores, this.#job, partitionCount);
  }

  evaluate(parameters: Float64Array): Iterate {
    const { workspace, slots, partitionCount } = this.#design;
    const { evaluateScores, sumGradient } = workspace.loadKernel(kernel);
    const { sums } = this.#arrays;
    this.#computeScores(parameters, this.#offset);
    const loss = evaluateScores(this.#job);
    workspace.runParallel(sumGradient, this.#job, partitionCount);
    const gradient = new Float64Array(slots.length);
    for (let start = 0; start < sums.length; start += sums.length / partitionCount) {
      for (let index = 0; index < gradient.length; index++) gradient[index] -= sums[start + slots[index]];
    }
    return { parameters, gradient, loss };
  }

  /** Zero in the row and column of a parameter that is not estimated or has no information. */
  computeHessian(): Matrix {
    const { workspace, slots, slotCount, columnCount } = this.#design;
    const hessian = this.#design.computeGram(this.#arrays.curvatures);
    const minDiagonal = this.isEstimated.map((_, column) => INFORMATION_TOLERANCE * hessian.get(column, column));
    workspace.withScope(() => {
      const capacity = Math.min(MAX_VECTORS_PER_BATCH, 2 * this.#stepCount);
      const vectors = workspace.allocateFloat64(capacity * columnCount);
      const [riskSums, eventSums, rowValues] = [0, 1, 2].map(() => workspace.allocateFloat64(slotCount));
      const [rowSlots, columnSlots] = [workspace.allocateInt32(slotCount), workspace.allocateInt32(slots)];
      const fields = { riskSums, eventSums, rowSlots, rowValues, columnSlots, columnCount, vectors, capacity };
      const batch = workspace.createStruct(RiskSetBatch, fields);
      const matrix = Matrix.fromColumnMajor(vectors, capacity, columnCount);
      for (let hasSteps = true; hasSteps;) {
        hasSteps = Boolean(workspace.loadKernel(kernel).writeRiskSetVectors(this.#job, batch));
        const { data } = computeInnerProducts(matrix, matrix, workspace.threadCount);
        for (let index = 0; index < data.length; index++) hessian.data[index] -= data[index];
      }
    });
    const mask = this.isEstimated.map((flag, column) => flag * +(hessian.get(column, column) > minDiagonal[column]));
    return scaleMatrix(hessian, mask, mask);
  }

  /** Each row's term of the gradient along `direction`, at the last evaluated parameters. Rows are padded. */
  computeScoreResiduals(direction: Float64Array): Float64Array {
    const { workspace, paddedRowCount } = this.#design;
    this.#computeScores(direction);
    return workspace.withScope(() => {
      const residuals = workspace.allocateFloat64(paddedRowCount);
      workspace.loadKernel(kernel).computeScoreResiduals(this.#job, residuals);
      return new Float64Array(residuals);
    });
  }

  /** For each step with events: the log cumulative hazard at a score of 0, given the rows' `scores` before the offset. */
  computeLogHazards(scores: Float64Array): Float64Array {
    const { workspace } = this.#design;
    this.#arrays.scores.set(this.#offset ? addScaledVector(scores, 1, this.#offset) : scores);
    workspace.loadKernel(kernel).evaluateScores(this.#job);
    const logHazards = workspace.allocateFloat64(this.#stepCount);
    workspace.loadKernel(kernel).writeBaselineHazards(this.#job, logHazards);
    return new Float64Array(logHazards);
  }
}
