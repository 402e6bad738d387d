// The Cholesky factor of each group's covariance, and the maps between original and whitened coordinates.
import { Span } from "../../runtime/kernel/span";
import { copyFloat64, dot, fillZeros } from "../../runtime/kernel/vectors";
import { addWeightedColumn, computeColumnDot, computeWeightedSums } from "./columns";
import { getCoordinate } from "./coordinate";
import { computeBlockGram, getBlockProduct } from "./design-blocks";
import { GroupState, getGroupSize, hasDiagonalFactor } from "./group-state";
import { SolverState } from "./solver-state";

/** A column is aliased if the earlier columns of its group leave less than this fraction of its variance. */
const MIN_RELATIVE_PIVOT: f64 = 1e-11;

/** θ = Lᵀb. */
export const WHITEN_COEFFICIENTS: i32 = 0;
/** L⁻¹g, the gradient with respect to θ. */
export const WHITEN_GRADIENT: i32 = 1;
/** b = L⁻ᵀθ. */
export const RESTORE_COEFFICIENTS: i32 = 2;

/** Fills the lower triangle of `covariance` for `size` columns, on the training rows. */
function computeCovariance(state: SolverState, columns: Span<i32>, size: i32, covariance: Span<f64>): void {
  const problem = state.problem;
  if (problem.usesBlocks) {
    for (let row = 0; row < size; row++) {
      for (let column = 0; column <= row; column++)
        covariance[row * size + column] = getBlockProduct(state, columns[row], columns[column]);
    }
    return;
  }
  if (problem.usesMoments) {
    for (let row = 0; row < size; row++) {
      const products = state.momentBuffers.training.subarray(columns[row] * problem.columnCount);
      for (let column = 0; column <= row; column++) covariance[row * size + column] = products[columns[column]];
    }
    return;
  }
  const weights = state.lossRows.weights;
  const weightedColumn = state.rowBuffers.deltas;
  const centers = state.scaling.means;
  const means = state.penalty.groups.scratch;
  for (let row = 0; row < size; row++) {
    means[row] = f64x2.extract_lane(computeWeightedSums(problem, columns[row], weights), 0);
    fillZeros(weightedColumn, problem.rowCount);
    addWeightedColumn(problem, columns[row], 1, weights, weightedColumn);
    for (let column = 0; column <= row; column++) {
      covariance[row * size + column] =
        computeColumnDot(problem, columns[column], weightedColumn, 0, problem.rowCount) -
        means[row] * means[column] +
        (means[row] - centers[columns[row]]) * (means[column] - centers[columns[column]]);
    }
  }
}

/** Factors one group's covariance in place, and returns its rank. */
function factorCovariance(state: SolverState, columns: Span<i32>, size: i32, factor: Span<f64>): i32 {
  let rank = 0;
  for (let row = 0; row < size; row++) {
    const values = factor.subarray(row * size);
    for (let column = 0; column < row; column++) {
      const earlierRow = factor.subarray(column * size);
      const pivot = earlierRow[column];
      values[column] = pivot > 0 ? (values[column] - dot(values, earlierRow, column)) / pivot : 0;
    }
    const variance = values[row];
    const residualVariance = variance - dot(values, values, row);
    if (state.scaling.scales[columns[row]] > 0 && residualVariance > MIN_RELATIVE_PIVOT * variance) {
      values[row] = sqrt(residualVariance);
      state.kkt.errorScale = max(state.kkt.errorScale, sqrt(variance / residualVariance));
      rank++;
    } else fillZeros(values, row + 1);
  }
  return rank;
}

/** Computes the factors that are not diagonal. */
export function factorGroups(state: SolverState): void {
  const groups = state.penalty.groups;
  if (state.problem.usesBlocks) computeBlockGram(state, state.lossRows.weights);
  for (let group = 0; group < groups.groupCount; group++) {
    if (hasDiagonalFactor(groups, group)) continue;
    const columns = groups.columns.subarray(groups.columnStarts[group]);
    const factor = groups.factors.subarray(groups.factorStarts[group]);
    const size = getGroupSize(groups, group);
    computeCovariance(state, columns, size, factor);
    groups.weights[group] = groups.weights[group] * sqrt(f64(factorCovariance(state, columns, size, factor)));
  }
  groups.isFactored = true;
}

/** Applies one of the three operations above, in place, to one output's `values` of a group. */
export function transformGroup(groups: GroupState, group: i32, operation: i32, values: Span<f64>): void {
  const size = getGroupSize(groups, group);
  const factor = groups.factors.subarray(groups.factorStarts[group]);
  const isDiagonal = hasDiagonalFactor(groups, group);
  for (let count = 0; count < size; count++) {
    const index = operation === RESTORE_COEFFICIENTS ? size - 1 - count : count;
    const pivot = factor[isDiagonal ? index : index * (size + 1)];
    let sum = 0.0;
    if (!isDiagonal && operation === WHITEN_GRADIENT) sum = dot(factor.subarray(index * size), values, index);
    else if (!isDiagonal) for (let row = index + 1; row < size; row++) sum += factor[row * size + index] * values[row];
    if (pivot === 0) values[index] = 0;
    else
      values[index] = operation === WHITEN_COEFFICIENTS ? pivot * values[index] + sum : (values[index] - sum) / pivot;
  }
}

/** The group of the coordinate at `index` in the working set. */
// @inline
export function getGroupAt(state: SolverState, index: i32): i32 {
  return state.penalty.groups.groupIndices[getCoordinate(state.workingSet.coordinates, index).column];
}

/** Writes the transform of `source`, which is indexed like the working set, to `target`. */
export function transformWorkingSet(state: SolverState, operation: i32, source: Span<f64>, target: Span<f64>): void {
  const groups = state.penalty.groups;
  copyFloat64(target, source, state.workingSet.size);
  for (let start = 0; start < state.workingSet.size; start += getGroupSize(groups, getGroupAt(state, start)))
    transformGroup(groups, getGroupAt(state, start), operation, target.subarray(start));
}
