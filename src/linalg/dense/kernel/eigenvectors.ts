// Eigenvectors by back-transformation, eight at a time. They start as unit vectors in a row-major strip, which stays
// in L1 cache while the rotations and reflections are applied in reverse order.
import { Span } from "../../../runtime/kernel/span";
import { fillZeros, multiplyAdd } from "../../../runtime/kernel/vectors";
import { EigenProblem } from "./eigen";

@unmanaged
export class EigenvectorJob {
  problem!: EigenProblem;
  /** The indices of the eigenvalues whose vectors are requested. */
  eigenvalueIndices!: Span<i32>;
  vectorCount!: i32;
  /** 8 × size for each thread. */
  strips!: Span<f64>;
  /** Size × `vectorCount`, column-major. The largest-magnitude entry of each column is positive. */
  vectors!: Span<f64>;
}

/** Applies a Givens rotation to two doubles of adjacent rows. Stores the first row's pair and returns the second's. */
// @inline
function rotatePair(address: usize, carry: v128, cosine: v128, sine: v128): v128 {
  const nextRowPair = v128.load(address, 64);
  v128.store(address, multiplyAdd(f64x2.mul(cosine, carry), sine, nextRowPair));
  return f64x2.sub(f64x2.mul(cosine, nextRowPair), f64x2.mul(sine, carry));
}

function applyStepRotations(strip: Span<f64>, rotations: Span<f64>, rotationCount: i32): void {
  let carry0 = strip.getVector(0);
  let carry1 = strip.getVector(2);
  let carry2 = strip.getVector(4);
  let carry3 = strip.getVector(6);
  for (let row = 0; row < rotationCount; row++) {
    const cosine = v128.load64_splat(rotations.subarray(2 * row).address);
    const sine = v128.load64_splat(rotations.subarray(2 * row).address, 8);
    const address = strip.subarray(8 * row).address;
    carry0 = rotatePair(address, carry0, cosine, sine);
    carry1 = rotatePair(address + 16, carry1, cosine, sine);
    carry2 = rotatePair(address + 32, carry2, cosine, sine);
    carry3 = rotatePair(address + 48, carry3, cosine, sine);
  }
  strip.setVector(8 * rotationCount, carry0);
  strip.setVector(8 * rotationCount + 2, carry1);
  strip.setVector(8 * rotationCount + 4, carry2);
  strip.setVector(8 * rotationCount + 6, carry3);
}

function applyReflection(strip: Span<f64>, householderVector: Span<f64>, length: i32): void {
  let sum0 = f64x2.splat(0);
  let sum1 = sum0;
  let sum2 = sum0;
  let sum3 = sum0;
  for (let row = 0; row < length; row++) {
    const factor = v128.load64_splat(householderVector.subarray(row).address);
    const address = strip.subarray(8 * row).address;
    sum0 = multiplyAdd(sum0, factor, v128.load(address));
    sum1 = multiplyAdd(sum1, factor, v128.load(address, 16));
    sum2 = multiplyAdd(sum2, factor, v128.load(address, 32));
    sum3 = multiplyAdd(sum3, factor, v128.load(address, 48));
  }
  for (let row = 0; row < length; row++) {
    const factor = v128.load64_splat(householderVector.subarray(row).address);
    const address = strip.subarray(8 * row).address;
    v128.store(address, f64x2.sub(v128.load(address), f64x2.mul(factor, sum0)));
    v128.store(address, f64x2.sub(v128.load(address, 16), f64x2.mul(factor, sum1)), 16);
    v128.store(address, f64x2.sub(v128.load(address, 32), f64x2.mul(factor, sum2)), 32);
    v128.store(address, f64x2.sub(v128.load(address, 48), f64x2.mul(factor, sum3)), 48);
  }
}

function storeVector(stripColumn: Span<f64>, vector: Span<f64>, size: i32): void {
  let maxEntry = 0.0;
  for (let row = 0; row < size; row++) if (abs(stripColumn[8 * row]) > abs(maxEntry)) maxEntry = stripColumn[8 * row];
  for (let row = 0; row < size; row++) vector[row] = maxEntry < 0 ? -stripColumn[8 * row] : stripColumn[8 * row];
}

/** Computes up to eight of the requested eigenvectors. */
export function computeEigenvectorsTask(job: EigenvectorJob, taskIndex: i32, threadIndex: i32): void {
  const problem = job.problem;
  const size = problem.size;
  const strip = job.strips.subarray(8 * size * threadIndex);
  const laneCount = min(8, job.vectorCount - 8 * taskIndex);
  fillZeros(strip, 8 * size);
  let lastRow = 0;
  for (let lane = 0; lane < laneCount; lane++) {
    const row = job.eigenvalueIndices[8 * taskIndex + lane];
    strip[8 * row + lane] = 1;
    lastRow = max(lastRow, row);
  }
  let rotationIndex = problem.rotationCount;
  for (let step = problem.stepCount - 1; step >= 0; step--) {
    const startRow = problem.steps[2 * step];
    const rotationCount = problem.steps[2 * step + 1] - startRow;
    rotationIndex -= rotationCount;
    // Steps after these eigenvalues converged affect only zero rows.
    if (startRow <= lastRow)
      applyStepRotations(strip.subarray(8 * startRow), problem.rotations.subarray(2 * rotationIndex), rotationCount);
  }
  for (let columnIndex = 1; columnIndex < size; columnIndex++)
    applyReflection(strip, problem.matrix.subarray(columnIndex * size), columnIndex);
  for (let lane = 0; lane < laneCount; lane++)
    storeVector(strip.subarray(lane), job.vectors.subarray((8 * taskIndex + lane) * size), size);
}
