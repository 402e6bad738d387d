// A Gaussian fit from the cross-products of the columns and y alone. With c = (b, −1), the mean squared error is cᵀMc.

import { Span } from "../../runtime/kernel/span";
import { dot, fillZeros } from "../../runtime/kernel/vectors";
import { getCoordinate } from "./coordinate";
import { addTransposedProduct } from "./gemv";
import { SolverState } from "./solver-state";

/** Half the mean squared error under `moments`. Writes the negative gradient, −Mc, to `gradient`. */
function computeHalfSquaredError(state: SolverState, moments: Span<f64>, gradient: Span<f64>): f64 {
  const workingSet = state.workingSet;
  const columnCount = state.problem.columnCount;
  const negatedCoefficients = state.momentBuffers.coefficientScratch;
  fillZeros(negatedCoefficients, columnCount);
  negatedCoefficients[columnCount - 1] = 1;
  for (let index = 0; index < workingSet.size; index++) {
    negatedCoefficients[getCoordinate(workingSet.coordinates, index).column] = -workingSet.coefficients[index];
  }
  fillZeros(gradient, columnCount);
  addTransposedProduct(gradient, columnCount, moments, columnCount, negatedCoefficients, columnCount);
  return max(0, dot(gradient, negatedCoefficients, columnCount) / 2);
}

/** Sets the training loss, every column's `gradient` and the working set's `negativeGradient`. */
export function evaluateOnMoments(state: SolverState): void {
  const workingSet = state.workingSet;
  const screening = state.screening;
  state.newton.loss = computeHalfSquaredError(state, state.momentBuffers.training, screening.gradient);
  screening.hasFullGradient = true;
  for (let index = 0; index < workingSet.size; index++) {
    workingSet.negativeGradient[index] = screening.gradient[getCoordinate(workingSet.coordinates, index).column];
  }
}

/** Sets the validation loss from the coefficients. */
export function updateValidationLoss(state: SolverState): void {
  const momentBuffers = state.momentBuffers;
  if (momentBuffers.validation.address !== 0)
    state.newton.validationLoss = computeHalfSquaredError(
      state,
      momentBuffers.validation,
      momentBuffers.gradientScratch,
    );
}

/** Copies the products of the working set's new columns into its Gram matrix. */
export function gatherGram(state: SolverState): void {
  const workingSet = state.workingSet;
  const hessian = state.hessian;
  const momentBuffers = state.momentBuffers;
  for (let index = hessian.cachedSize; index < workingSet.size; index++) {
    const products = momentBuffers.training.subarray(
      getCoordinate(workingSet.coordinates, index).column * state.problem.columnCount,
    );
    const row = hessian.gram.subarray(index * hessian.gramStride);
    for (let otherIndex = 0; otherIndex <= index; otherIndex++)
      row[otherIndex] = products[getCoordinate(workingSet.coordinates, otherIndex).column];
  }
}
