// The negative log-likelihood as a function of the coefficients (columns × outputs). Class 0 is a softmax's reference.

import { Matrix } from "../../linalg/matrix.ts";
import { roundUp, scaleInPlace } from "../../linalg/panels.ts";
import { loadResponse } from "../../loss/load-response.ts";
import type { Loss, ResponseData } from "../../loss/loss.ts";
import type { TrainingData } from "../../model/training-data.ts";
import type { Iterate, Objective } from "../../optimize/newton.ts";
import type { SharedFloat64Array, Struct } from "../../runtime/kernel-types.ts";
import type { Coding } from "../../table/coding.ts";
import { kernel, LikelihoodJob, LossRows } from "./kernel.generated.ts";
import type { Parameterization } from "./parameterization.ts";

/** A model to fit by maximum likelihood. */
export interface LikelihoodProblem {
  readonly data: TrainingData;
  readonly loss: Loss;
  readonly response: ResponseData;
  readonly hasIntercept: boolean;
  readonly coding: Coding;
  /** The magnitude of a row's unweighted loss terms. */
  readonly lossScale: number;
}

/** Adds `sign` × a symmetric `block` to the Hessian block of two classes. Class 0 has no coefficients. */
function addBlock(hessian: Matrix, block: Matrix, firstClass: number, secondClass: number, sign: number): void {
  const columnCount = block.rows;
  for (let column = 0; firstClass > 0 && secondClass > 0 && column < columnCount; column++) {
    const target = hessian.column((secondClass - 1) * columnCount + column).subarray((firstClass - 1) * columnCount);
    for (let row = 0; row < columnCount; row++) target[row] += sign * block.data[row + column * columnCount];
  }
}

/** The likelihood of the training rows under a {@link Parameterization}. */
export class Likelihood implements Objective {
  readonly parameterCount: number;
  readonly hessianCost: number;
  readonly weight: number;
  /** The loss that is evaluated. */
  loss: Loss;
  readonly #parameterization: Parameterization;
  readonly #job: Struct<LikelihoodJob>;
  readonly #rowCount: number;
  readonly #response: ResponseData;
  readonly #lossRows: Struct<LossRows>;
  readonly #saturatedLosses: SharedFloat64Array | undefined;
  /** The class count of a softmax, and otherwise 1. */
  readonly #scoreCount: number;
  readonly #rowArrays: Record<"weights" | "scores" | "negativeGradients" | "curvatures", SharedFloat64Array>;
  readonly #coefficients: SharedFloat64Array;
  readonly #sums: SharedFloat64Array;
  /** The index in `#coefficients` of each parameter. */
  readonly #parameterSlots: Int32Array;

  constructor(
    parameterization: Parameterization,
    { data: { rowCount, weights, offset }, loss, response, lossScale }: LikelihoodProblem,
  ) {
    const { loadedDesign, reduction } = parameterization;
    const { workspace, struct, columnCount, slots, slotCount, partitionCount, paddedRowCount, gramCost } = loadedDesign;
    const scoreCount = response.outputCount;
    const outputCount = Math.max(1, scoreCount - 1);
    const allocateRows = (count: number) => workspace.allocateFloat64(paddedRowCount * count);
    this.parameterCount = columnCount * outputCount;
    this.hessianCost =
      (gramCost * (outputCount + 1)) / 2 + this.parameterCount ** 3 / (20 * paddedRowCount * columnCount);
    this.weight = lossScale * (weights ? reduction.weight : rowCount);
    this.loss = loss;
    const paddedWeights = weights ? loadedDesign.weights : allocateRows(1).fill(1, 0, rowCount);
    const paddedOffset = offset && allocateRows(1);
    paddedOffset?.set(offset ?? []);
    this.#parameterization = parameterization;
    this.#rowCount = rowCount;
    this.#response = response;
    this.#scoreCount = scoreCount;
    this.#rowArrays = {
      weights: paddedWeights,
      scores: allocateRows(scoreCount),
      negativeGradients: allocateRows(scoreCount),
      curvatures: loss.isQuadratic ? paddedWeights : allocateRows(scoreCount),
    };
    this.#coefficients = workspace.allocateFloat64(slotCount * outputCount);
    this.#parameterSlots = new Int32Array(this.parameterCount).map(
      (_, index) => Math.floor(index / columnCount) * slotCount + slots[index % columnCount],
    );
    const loadedResponse = loadResponse(workspace, loss, response, paddedRowCount);
    this.#saturatedLosses = loadedResponse.saturatedLosses;
    this.#lossRows = workspace.createStruct(LossRows, { ...loadedResponse, ...this.#rowArrays });
    // Whole cache lines, so that no two tasks write to the same one.
    const sumStride = roundUp(1 + this.#coefficients.length, 8);
    this.#sums = workspace.allocateFloat64(partitionCount * sumStride);
    this.#job = workspace.createStruct(LikelihoodJob, {
      design: struct,
      lossRows: this.#lossRows,
      partitionCount,
      firstOutput: scoreCount - outputCount,
      offset: paddedOffset,
      coefficients: this.#coefficients,
      sums: this.#sums,
      sumStride,
    });
  }

  /** Replaces the loss by one of the same family and link with another parameter. */
  setLoss(loss: Loss): void {
    this.loss = loss;
    this.#lossRows.set({ parameter: loss.parameter });
    this.#saturatedLosses?.set(loss.computeSaturatedLosses(this.#response) ?? []);
  }

  /** A copy of a rows × scores array at the last evaluated parameters. Derivatives are weighted. */
  copyRowValues(name: "scores" | "negativeGradients" | "curvatures"): Float64Array {
    const rowCount = this.#rowCount;
    const values = new Float64Array(rowCount * this.#scoreCount);
    for (let score = 0; score < this.#scoreCount; score++) {
      const start = score * this.#rowArrays.weights.length;
      values.set(this.#rowArrays[name].subarray(start, start + rowCount), score * rowCount);
    }
    return values;
  }

  /** Whether a y of this value is on the boundary of the family's means, so that only an infinite score fits it. */
  #isOnBoundary(value: number): boolean {
    const { isClassification, isQuadratic } = this.loss;
    return this.#scoreCount > 1 || (value === 0 ? !isQuadratic : value === 1 && isClassification);
  }

  /**
   * Whether a Newton step of squared `decrement` is too short to halve any boundary row's residual. It changes a row's
   * linearized gradient by at most √(decrement × curvature). Always false for a softmax.
   */
  isStepNegligible(decrement: number): boolean {
    if (this.#scoreCount > 1) return false;
    const { negativeGradients, curvatures } = this.#rowArrays;
    const { values } = this.#response;
    for (let row = 0; row < values.length; row++) {
      const gradient = negativeGradients[row];
      if (!(4 * decrement * curvatures[row] < gradient * gradient) && this.#isOnBoundary(values[row])) return false;
    }
    return true;
  }

  evaluate(parameters: Float64Array): Iterate {
    const { workspace, partitionCount } = this.#parameterization.loadedDesign;
    const [parameterSlots, sums] = [this.#parameterSlots, this.#sums];
    for (let index = 0; index < parameters.length; index++)
      this.#coefficients[parameterSlots[index]] = parameters[index];
    workspace.runParallel(workspace.loadKernel(kernel).sumLikelihood, this.#job, partitionCount);
    const gradient = new Float64Array(this.parameterCount);
    let loss = 0;
    for (let start = 0; start < sums.length; start += sums.length / partitionCount) {
      loss += sums[start];
      for (let index = 0; index < gradient.length; index++) gradient[index] -= sums[start + 1 + parameterSlots[index]];
    }
    return { parameters, gradient, loss };
  }

  /** Each unweighted |gradient| at the last evaluated parameters, such as a wrong class's probability; 1 off the boundary. */
  computeAbsoluteResiduals(): Float64Array {
    const { weights, negativeGradients } = this.#rowArrays;
    const rowCount = this.#rowCount;
    const residuals = new Float64Array(rowCount * this.#scoreCount);
    for (let score = 0; score < this.#scoreCount; score++) {
      for (let row = 0; row < rowCount; row++) {
        residuals[score * rowCount + row] = this.#isOnBoundary(this.#response.values[row])
          ? Math.abs(negativeGradients[score * weights.length + row]) / weights[row]
          : 1;
      }
    }
    return residuals;
  }

  /** The Hessian is a sum over class pairs of Gram matrices, each weighted by the product of both probabilities. */
  #sumOverClassPairs(computePairGram: (firstClass: number, secondClass: number) => Matrix): Matrix {
    const hessian = Matrix.zeros(this.parameterCount, this.parameterCount);
    for (let secondClass = 1; secondClass < Math.max(2, this.#scoreCount); secondClass++) {
      for (let firstClass = 0; firstClass < secondClass; firstClass++) {
        const gramMatrix = computePairGram(firstClass, secondClass);
        addBlock(hessian, gramMatrix, firstClass, firstClass, 1);
        addBlock(hessian, gramMatrix, secondClass, secondClass, 1);
        addBlock(hessian, gramMatrix, firstClass, secondClass, -1);
        addBlock(hessian, gramMatrix, secondClass, firstClass, -1);
      }
    }
    return hessian;
  }

  /** The Gram matrix under `weights`, zeroing columns whose diagonal is ≤ `minDiagonalRatio` × its full value. */
  #computeMaskedGram(weights: SharedFloat64Array, minDiagonalRatio: number): Matrix {
    const { loadedDesign, gramMatrix: fullGram } = this.#parameterization;
    const gramMatrix = loadedDesign.computeGram(weights);
    for (let column = 0; column < loadedDesign.columnCount; column++) {
      const fullDiagonal = fullGram.get(column, column);
      if (fullDiagonal > 0 && gramMatrix.get(column, column) > minDiagonalRatio * fullDiagonal) continue;
      gramMatrix.column(column).fill(0);
      for (let otherColumn = 0; otherColumn < loadedDesign.columnCount; otherColumn++)
        gramMatrix.data[column + otherColumn * loadedDesign.columnCount] = 0;
    }
    return gramMatrix;
  }

  /** The sum over class pairs of the Gram matrices under the row weights that `writeWeights` gives for each pair. */
  #sumWeightedGrams(
    minDiagonalRatio: number,
    writeWeights: (target: Float64Array, firstClass: number, secondClass: number) => void,
  ): Matrix {
    const { workspace, paddedRowCount } = this.#parameterization.loadedDesign;
    return workspace.withScope(() => {
      const pairWeights = workspace.allocateFloat64(paddedRowCount);
      return this.#sumOverClassPairs((firstClass, secondClass) => {
        writeWeights(pairWeights, firstClass, secondClass);
        return this.#computeMaskedGram(pairWeights, minDiagonalRatio);
      });
    });
  }

  computeHessian(): Matrix {
    const { weights, curvatures } = this.#rowArrays;
    if (this.#scoreCount === 1) return this.#computeMaskedGram(curvatures, 0);
    // With several scores, `curvatures` holds the weighted probabilities.
    return this.#sumWeightedGrams(0, (target, firstClass, secondClass) => {
      const [first, second] = [firstClass, secondClass].map((index) => curvatures.subarray(index * weights.length));
      for (let row = 0; row < this.#rowCount; row++) target[row] = first[row] * (second[row] / weights[row]);
    });
  }

  /** The Gram matrix under `rowWeights`, for a loss with one score. */
  computeWeightedGram(rowWeights: Float64Array): Matrix {
    return this.#sumWeightedGrams(0, (target) => target.set(rowWeights));
  }

  /** The Hessian if every row had the mean of the last evaluated curvatures. It needs no pass over the design. */
  computeMeanHessian(): Matrix {
    const { gramMatrix, reduction } = this.#parameterization;
    const { weights, curvatures } = this.#rowArrays;
    const means = new Float64Array(this.#scoreCount).map((_, score) => {
      let sum = 0;
      for (let row = 0; row < weights.length; row++) sum += curvatures[score * weights.length + row];
      return sum / reduction.weight;
    });
    return this.#sumOverClassPairs((firstClass, secondClass) => {
      const products = gramMatrix.data.slice();
      scaleInPlace(products, means[firstClass] * (means[secondClass] ?? 1));
      return Matrix.fromColumnMajor(products, gramMatrix.rows, gramMatrix.rows);
    });
  }

  /**
   * The Hessian with each class pair at full row weight, or 0 if either class is saturated: not the row's class, with
   * weight × probability ≤ `expectedCountThreshold`. It is singular in directions that change only saturated classes.
   */
  computeUnsaturatedHessian(expectedCountThreshold: number): Matrix {
    const { weights, negativeGradients } = this.#rowArrays;
    const { values } = this.#response;
    const isSoftmax = this.#scoreCount > 1;
    const isUnsaturated = (classIndex: number, row: number): boolean =>
      (isSoftmax ? values[row] === classIndex : !this.#isOnBoundary(values[row])) ||
      Math.abs(negativeGradients[(isSoftmax ? classIndex * weights.length : 0) + row]) > expectedCountThreshold;
    // A column that is 0 up to rounding error would otherwise appear as an independent direction.
    return this.#sumWeightedGrams(1e-24, (target, firstClass, secondClass) => {
      for (let row = 0; row < this.#rowCount; row++)
        target[row] = isUnsaturated(firstClass, row) && isUnsaturated(secondClass, row) ? weights[row] : 0;
    });
  }
}
