// Regresses columns on the indicators D of any number of factors: conjugate gradients on DᵀWD a = DᵀWz, preconditioned
// by each level's weight. Each task solves two columns, one in each SIMD lane, so tasks share no sums.
import { Span } from "../../../runtime/kernel/span";
import { multiplyAdd } from "../../../runtime/kernel/vectors";

/** A lane converges when its preconditioned residual norm is below this fraction of its column's norm. */
const TOLERANCE: f64 = 1e-11;
/** A pair's state is these vectors by level, followed by two scalars. */
const EFFECTS = 0;
const RESIDUALS = 1;
const DIRECTION = 2;
const PRODUCT = 3;
const VECTOR_COUNT = 4;

/** The columns to demean, and the factors. */
@unmanaged
export class DemeanJob {
  rowCount!: i32;
  factorCount!: i32;
  /** Of all factors together. */
  levelCount!: i32;
  /** Rows × factors, row-major: each row's level of each factor, numbered across the factors. */
  levels!: Span<i32>;
  weights!: Span<f64>;
  /** The reciprocal of each level's total weight, or 0 for a level without rows. */
  inverseLevelWeights!: Span<f64>;
  /** Column-major, with an even column count. */
  columns!: Span<f64>;
  /** For each column: its weighted mean, and its weighted sum of squares about the mean. */
  means!: Span<f64>;
  sumsOfSquares!: Span<f64>;
  /** For each pair of columns, `getPairStateLength` values. The first are each level's two effects. */
  states!: Span<f64>;
  /** For each pair of columns. */
  convergedFlags!: Span<i32>;
  /** The most iterations of one task. */
  maxIterationCount!: i32;
}

/** The number of doubles in one pair's state. */
export function getPairStateLength(levelCount: i32): i32 {
  return 2 * (VECTOR_COUNT * levelCount + 2);
}

// @inline
function getStateVector(job: DemeanJob, pair: i32, vectorIndex: i32): Span<v128> {
  const state = job.states.subarray(pair * getPairStateLength(job.levelCount));
  return changetype<Span<v128>>(state).subarray(vectorIndex * job.levelCount);
}

// @inline
function sumRowEffects(levels: Span<i32>, factorCount: i32, effects: Span<v128>): v128 {
  let sum = effects[levels[0]];
  for (let factor = 1; factor < factorCount; factor++) sum = f64x2.add(sum, effects[levels[factor]]);
  return sum;
}

// @inline
function addToLevels(levels: Span<i32>, factorCount: i32, values: v128, sums: Span<v128>): void {
  for (let factor = 0; factor < factorCount; factor++) sums[levels[factor]] = f64x2.add(sums[levels[factor]], values);
}

/** Sets the next direction from the residuals. The scalars are the squared residual norm and its threshold. */
function updateDirection(job: DemeanJob, pair: i32, isFirst: bool): void {
  const residuals = getStateVector(job, pair, RESIDUALS);
  const direction = getStateVector(job, pair, DIRECTION);
  const scalars = getStateVector(job, pair, VECTOR_COUNT);
  let squaredNorm = f64x2.splat(0);
  for (let level = 0; level < job.levelCount; level++) {
    const scaled = f64x2.mul(residuals[level], f64x2.splat(job.inverseLevelWeights[level]));
    squaredNorm = multiplyAdd(squaredNorm, scaled, residuals[level]);
  }
  // A converged lane gets a direction of 0, and so stays as it is.
  const isActive = f64x2.gt(squaredNorm, scalars[1]);
  const ratio = isFirst ? f64x2.splat(0) : f64x2.div(squaredNorm, scalars[0]);
  for (let level = 0; level < job.levelCount; level++) {
    const scaled = f64x2.mul(residuals[level], f64x2.splat(job.inverseLevelWeights[level]));
    direction[level] = v128.and(multiplyAdd(scaled, ratio, direction[level]), isActive);
  }
  scalars[0] = squaredNorm;
  job.convergedFlags[pair] = i32(!v128.any_true(isActive));
}

/** Computes a pair's means and right-hand side. */
export function startColumnPair(job: DemeanJob, pair: i32, _thread: i32): void {
  const rowCount = job.rowCount;
  const factorCount = job.factorCount;
  const first = job.columns.subarray(2 * pair * rowCount);
  const second = first.subarray(rowCount);
  const weights = job.weights;
  const state = getStateVector(job, pair, 0);
  for (let index = 0; index < VECTOR_COUNT * job.levelCount; index++) state[index] = f64x2.splat(0);
  // Sums about the first row keep a large offset from canceling, and a constant column exactly 0.
  const origin = f64x2(first[0], second[0]);
  let sum = f64x2.splat(0);
  let totalWeight: f64 = 0;
  for (let row = 0; row < rowCount; row++) {
    sum = multiplyAdd(sum, f64x2.sub(f64x2(first[row], second[row]), origin), f64x2.splat(weights[row]));
    totalWeight += weights[row];
  }
  const means = f64x2.add(origin, f64x2.div(sum, f64x2.splat(totalWeight)));
  const residuals = getStateVector(job, pair, RESIDUALS);
  const levels = job.levels;
  let sumsOfSquares = f64x2.splat(0);
  for (let row = 0; row < rowCount; row++) {
    const centered = f64x2.sub(f64x2(first[row], second[row]), means);
    const weighted = f64x2.mul(centered, f64x2.splat(weights[row]));
    sumsOfSquares = multiplyAdd(sumsOfSquares, centered, weighted);
    addToLevels(levels.subarray(row * factorCount), factorCount, weighted, residuals);
  }
  job.means.setVector(2 * pair, means);
  job.sumsOfSquares.setVector(2 * pair, sumsOfSquares);
  getStateVector(job, pair, VECTOR_COUNT)[1] = f64x2.mul(sumsOfSquares, f64x2.splat(TOLERANCE * TOLERANCE));
  updateDirection(job, pair, true);
}

/** Adds DᵀWD × `direction` to `product`, and returns its inner product with `direction`. */
function multiplyFactors(job: DemeanJob, direction: Span<v128>, product: Span<v128>): v128 {
  const rowCount = job.rowCount;
  const factorCount = job.factorCount;
  const levels = job.levels;
  const weights = job.weights;
  let curvature = f64x2.splat(0);
  for (let row = 0; row < rowCount; row++) {
    const rowLevels = levels.subarray(row * factorCount);
    const sum = sumRowEffects(rowLevels, factorCount, direction);
    const weighted = f64x2.mul(sum, f64x2.splat(weights[row]));
    curvature = multiplyAdd(curvature, sum, weighted);
    addToLevels(rowLevels, factorCount, weighted, product);
  }
  return curvature;
}

/** {@link multiplyFactors} unrolled for the usual count. */
function multiplyTwoFactors(job: DemeanJob, direction: Span<v128>, product: Span<v128>): v128 {
  const rowCount = job.rowCount;
  const levels = job.levels;
  const weights = job.weights;
  let curvature = f64x2.splat(0);
  for (let row = 0; row < rowCount; row++) {
    const first = levels[2 * row];
    const second = levels[2 * row + 1];
    const sum = f64x2.add(direction[first], direction[second]);
    const weighted = f64x2.mul(sum, f64x2.splat(weights[row]));
    curvature = multiplyAdd(curvature, sum, weighted);
    product[first] = f64x2.add(product[first], weighted);
    product[second] = f64x2.add(product[second], weighted);
  }
  return curvature;
}

/** Runs conjugate gradient iterations on one pair, until it converges or reaches `maxIterationCount`. */
export function iterateColumnPair(job: DemeanJob, pair: i32, _thread: i32): void {
  const levelCount = job.levelCount;
  const effects = getStateVector(job, pair, EFFECTS);
  const residuals = getStateVector(job, pair, RESIDUALS);
  const direction = getStateVector(job, pair, DIRECTION);
  const product = getStateVector(job, pair, PRODUCT);
  for (let iteration = 0; iteration < job.maxIterationCount && job.convergedFlags[pair] === 0; iteration++) {
    const curvature =
      job.factorCount === 2 ? multiplyTwoFactors(job, direction, product) : multiplyFactors(job, direction, product);
    const step = v128.and(
      f64x2.div(getStateVector(job, pair, VECTOR_COUNT)[0], curvature),
      f64x2.gt(curvature, f64x2.splat(0)),
    );
    for (let level = 0; level < levelCount; level++) {
      effects[level] = multiplyAdd(effects[level], step, direction[level]);
      residuals[level] = f64x2.sub(residuals[level], f64x2.mul(step, product[level]));
      product[level] = f64x2.splat(0);
    }
    updateDirection(job, pair, false);
  }
}

/** Replaces a pair of columns by their residuals. */
export function subtractColumnPair(job: DemeanJob, pair: i32, _thread: i32): void {
  const rowCount = job.rowCount;
  const factorCount = job.factorCount;
  const levels = job.levels;
  const first = job.columns.subarray(2 * pair * rowCount);
  const second = first.subarray(rowCount);
  const means = job.means.getVector(2 * pair);
  const effects = getStateVector(job, pair, EFFECTS);
  for (let row = 0; row < rowCount; row++) {
    const centered = f64x2.sub(f64x2(first[row], second[row]), means);
    const residuals = f64x2.sub(centered, sumRowEffects(levels.subarray(row * factorCount), factorCount, effects));
    first[row] = f64x2.extract_lane(residuals, 0);
    second[row] = f64x2.extract_lane(residuals, 1);
  }
}
