// Symmetric eigenvalues: Householder tridiagonalization, then implicit QL steps. The reflections and rotations are
// stored, and eigenvectors.ts applies them to compute the requested eigenvectors.
import { Span } from "../../../runtime/kernel/span";
import { addScaled, dot, fillZeros, multiplyAdd, sumLanes } from "../../../runtime/kernel/vectors";

/** One matrix to decompose. */
@unmanaged
export class EigenProblem {
  size!: i32;
  /** Column-major, scaled to a largest entry of about 1. Householder vectors overwrite its upper triangle. */
  matrix!: Span<f64>;
  /** `size` unsorted eigenvalues, then 2 × `size` scratch values. */
  values!: Span<f64>;
  /** The cosine and sine of each rotation. */
  rotations!: Span<f64>;
  rotationCount!: i32;
  /** The first and the last row of each QL step. */
  steps!: Span<i32>;
  stepCount!: i32;
  /** The maximum rotation count and step count. Reaching it means failure to converge. */
  capacity!: i32;
  converged!: bool;
  /** The next task's problem, as a linked list. */
  next!: EigenProblem;
}

/** `target −= firstVector × firstFactor + secondVector × secondFactor`. */
function subtractScaledPair(
  target: Span<f64>,
  firstVector: Span<f64>,
  firstFactor: f64,
  secondVector: Span<f64>,
  secondFactor: f64,
  length: i32,
): void {
  const firstFactors = f64x2.splat(firstFactor);
  const secondFactors = f64x2.splat(secondFactor);
  let row = 0;
  for (; row + 2 <= length; row += 2) {
    const update = multiplyAdd(
      f64x2.mul(firstVector.getVector(row), firstFactors),
      secondVector.getVector(row),
      secondFactors,
    );
    target.setVector(row, f64x2.sub(target.getVector(row), update));
  }
  if (row < length) target[row] -= firstVector[row] * firstFactor + secondVector[row] * secondFactor;
}

/** One column of a symmetric matvec: adds `factor` × `column` to `product`, returns `column`·`householderVector`. */
function addSymmetricColumn(
  column: Span<f64>,
  householderVector: Span<f64>,
  factor: f64,
  product: Span<f64>,
  length: i32,
): f64 {
  const factors = f64x2.splat(factor);
  let sum0 = f64x2.splat(0);
  let sum1 = sum0;
  let row = 0;
  for (; row + 4 <= length; row += 4) {
    const lowPair = column.getVector(row);
    const highPair = column.getVector(row + 2);
    sum0 = multiplyAdd(sum0, lowPair, householderVector.getVector(row));
    sum1 = multiplyAdd(sum1, highPair, householderVector.getVector(row + 2));
    product.setVector(row, multiplyAdd(product.getVector(row), factors, lowPair));
    product.setVector(row + 2, multiplyAdd(product.getVector(row + 2), factors, highPair));
  }
  let sum = sumLanes(f64x2.add(sum0, sum1));
  for (; row < length; row++) {
    sum += column[row] * householderVector[row];
    product[row] += factor * column[row];
  }
  return sum;
}

/** Zeroes a column above its superdiagonal by the reflection I − uuᵀ, stores u in it, returns the superdiagonal. */
function reduceColumn(matrix: Span<f64>, size: i32, columnIndex: i32, product: Span<f64>): f64 {
  const householderVector = matrix.subarray(columnIndex * size);
  const superdiagonal = householderVector[columnIndex - 1];
  const squaredNormAbove = dot(householderVector, householderVector, columnIndex - 1);
  if (squaredNormAbove < 1e-100) {
    fillZeros(householderVector, columnIndex);
    return superdiagonal;
  }
  const reducedEntry = -copysign(sqrt(squaredNormAbove + superdiagonal * superdiagonal), superdiagonal);
  householderVector[columnIndex - 1] -= reducedEntry;
  const scale = 1 / sqrt(reducedEntry * (reducedEntry - superdiagonal));
  for (let row = 0; row < columnIndex; row++) householderVector[row] *= scale;
  for (let index = 0; index < columnIndex; index++) {
    const column = matrix.subarray(index * size);
    product[index] =
      addSymmetricColumn(column, householderVector, householderVector[index], product, index) +
      column[index] * householderVector[index];
  }
  addScaled(product, -dot(product, householderVector, columnIndex) / 2, householderVector, columnIndex);
  for (let index = 0; index < columnIndex; index++) {
    subtractScaledPair(
      matrix.subarray(index * size),
      householderVector,
      product[index],
      product,
      householderVector[index],
      index + 1,
    );
  }
  return reducedEntry;
}

/** One QL step with Wilkinson's shift on rows `startRow` to `lastRow`. `offDiagonal[i]` is entry (i, i + 1). */
function chaseBulge(problem: EigenProblem, offDiagonal: Span<f64>, startRow: i32, lastRow: i32): void {
  const values = problem.values;
  const rotations = problem.rotations.subarray(2 * (problem.rotationCount - startRow));
  problem.rotationCount += lastRow - startRow;
  problem.steps[2 * problem.stepCount] = startRow;
  problem.steps[2 * problem.stepCount + 1] = lastRow;
  problem.stepCount++;
  const shiftRatio = (values[startRow + 1] - values[startRow]) / (2 * offDiagonal[startRow]);
  let pivot =
    values[lastRow] -
    values[startRow] +
    offDiagonal[startRow] / (shiftRatio + copysign(sqrt(shiftRatio * shiftRatio + 1), shiftRatio));
  let sine = 1.0;
  let cosine = 1.0;
  let diagonalUpdate = 0.0;
  for (let row = lastRow - 1; row >= startRow; row--) {
    const bulge = sine * offDiagonal[row];
    const offDiagonalEntry = cosine * offDiagonal[row];
    const radius = sqrt(bulge * bulge + pivot * pivot);
    offDiagonal[row + 1] = radius;
    sine = radius === 0 ? 0 : bulge / radius;
    cosine = radius === 0 ? 1 : pivot / radius;
    const nextDiagonal = values[row + 1] - diagonalUpdate;
    const rotatedEntry = (values[row] - nextDiagonal) * sine + 2 * cosine * offDiagonalEntry;
    diagonalUpdate = sine * rotatedEntry;
    values[row + 1] = nextDiagonal + diagonalUpdate;
    pivot = cosine * rotatedEntry - offDiagonalEntry;
    rotations.setVector(2 * row, f64x2(cosine, sine));
  }
  values[startRow] -= diagonalUpdate;
  offDiagonal[startRow] = pivot;
  offDiagonal[lastRow] = 0;
}

/** Computes the eigenvalues of the problem at `taskIndex`. */
export function computeEigenvaluesTask(head: EigenProblem, taskIndex: i32, _threadIndex: i32): void {
  let problem = head;
  for (let index = 0; index < taskIndex; index++) problem = problem.next;
  const size = problem.size;
  const matrix = problem.matrix;
  const offDiagonal = problem.values.subarray(size);
  for (let columnIndex = size - 1; columnIndex > 0; columnIndex--)
    offDiagonal[columnIndex - 1] = reduceColumn(matrix, size, columnIndex, offDiagonal.subarray(size));
  for (let index = 0; index < size; index++) problem.values[index] = matrix[index + index * size];
  let startRow = 0;
  while (startRow < size && problem.rotationCount + size <= problem.capacity) {
    let lastRow = startRow;
    while (lastRow < size - 1 && abs(offDiagonal[lastRow]) > f64.EPSILON / 4) lastRow++;
    if (lastRow === startRow) startRow++;
    else chaseBulge(problem, offDiagonal, startRow, lastRow);
  }
  problem.converged = startRow === size;
}
