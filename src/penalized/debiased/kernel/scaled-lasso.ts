// The scaled lasso (Sun and Zhang 2012) of one column on the others: it minimizes ‖r‖ + penalty × ‖β‖₁, so the penalty
// needs no noise level. Thousands of these share one matrix, with none of the path solver's per-problem setup.
import { Span } from "../../../runtime/kernel/span";
import { addScaled, copyFloat64, dot, fillZeros, multiplyAdd, sumLanes } from "../../../runtime/kernel/vectors";

/** One regression for each of the target columns from `firstTarget` on. */
@unmanaged
export class ScaledLassoJob {
  /** Column-major, each of norm 1 or 0: `featureCount` features, then y. */
  columns!: Span<f64>;
  rowCount!: i32;
  featureCount!: i32;
  firstTarget!: i32;
  penalty!: f64;
  /** On the KKT violation, relative to the threshold. */
  tolerance!: f64;
  /** Output, in the layout of `columns`. */
  residuals!: Span<f64>;
  /** `featureCount` for each thread. `coefficients` hold the thread's last solution. */
  coefficients!: Span<f64>;
  correlations!: Span<f64>;
  workingSets!: Span<i32>;
}

/** Keeps the threshold positive where the target is an exact combination of other columns. */
const MIN_RESIDUAL_NORM: f64 = 1e-6;
const MAX_SWEEP_COUNT: i32 = 1000;
const MIN_ADDED_COUNT: i32 = 20;

function computeThreshold(job: ScaledLassoJob, residuals: Span<f64>): f64 {
  return job.penalty * max(MIN_RESIDUAL_NORM, sqrt(dot(residuals, residuals, job.rowCount)));
}

function runCoordinateDescent(
  job: ScaledLassoJob,
  workingSet: Span<i32>,
  size: i32,
  coefficients: Span<f64>,
  residuals: Span<f64>,
): void {
  const rowCount = job.rowCount;
  for (let sweep = 0; sweep < MAX_SWEEP_COUNT; sweep++) {
    const threshold = computeThreshold(job, residuals);
    let maxChange: f64 = 0;
    for (let index = 0; index < size; index++) {
      const feature = workingSet[index];
      const column = job.columns.subarray(feature * rowCount);
      const value = coefficients[feature] + dot(column, residuals, rowCount);
      const change = copysign(max(abs(value) - threshold, 0), value) - coefficients[feature];
      if (change === 0) continue;
      coefficients[feature] += change;
      addScaled(residuals, -change, column, rowCount);
      maxChange = max(maxChange, abs(change));
    }
    if (maxChange <= job.tolerance * threshold) return;
  }
}

/** |Xᵀr|, four columns at a time so that they share each load of the residuals. */
function computeCorrelations(job: ScaledLassoJob, residuals: Span<f64>, correlations: Span<f64>): void {
  const rowCount = job.rowCount;
  const lastRow = rowCount - 1;
  const oddResidual = rowCount & 1 ? residuals[lastRow] : 0;
  let feature = 0;
  for (; feature + 4 <= job.featureCount; feature += 4) {
    const first = job.columns.subarray(feature * rowCount);
    const second = first.subarray(rowCount);
    const third = second.subarray(rowCount);
    const fourth = third.subarray(rowCount);
    let sum0 = f64x2.splat(0);
    let sum1 = sum0;
    let sum2 = sum0;
    let sum3 = sum0;
    for (let row = 0; row < lastRow; row += 2) {
      const pair = residuals.getVector(row);
      sum0 = multiplyAdd(sum0, pair, first.getVector(row));
      sum1 = multiplyAdd(sum1, pair, second.getVector(row));
      sum2 = multiplyAdd(sum2, pair, third.getVector(row));
      sum3 = multiplyAdd(sum3, pair, fourth.getVector(row));
    }
    correlations[feature] = abs(sumLanes(sum0) + oddResidual * first[lastRow]);
    correlations[feature + 1] = abs(sumLanes(sum1) + oddResidual * second[lastRow]);
    correlations[feature + 2] = abs(sumLanes(sum2) + oddResidual * third[lastRow]);
    correlations[feature + 3] = abs(sumLanes(sum3) + oddResidual * fourth[lastRow]);
  }
  for (; feature < job.featureCount; feature++)
    correlations[feature] = abs(dot(job.columns.subarray(feature * rowCount), residuals, rowCount));
}

/** Appends the features of the largest correlations above `minCorrelation`, by insertion sort. Returns the new size. */
function addLargestViolators(
  job: ScaledLassoJob,
  correlations: Span<f64>,
  minCorrelation: f64,
  workingSet: Span<i32>,
  size: i32,
): i32 {
  const maxSize = size + max(MIN_ADDED_COUNT, size / 2);
  let newSize = size;
  let cutoff = minCorrelation;
  for (let feature = 0; feature < job.featureCount; feature++) {
    const correlation = correlations[feature];
    if (correlation <= cutoff) continue;
    if (newSize < maxSize) newSize++;
    let index = newSize - 1;
    for (; index > size && correlations[workingSet[index - 1]] < correlation; index--)
      workingSet[index] = workingSet[index - 1];
    workingSet[index] = feature;
    if (newSize === maxSize) cutoff = correlations[workingSet[newSize - 1]];
  }
  return newSize;
}

/** Solves for column `firstTarget + taskIndex`, on a working set that the largest KKT violations join. */
export function solveScaledLasso(job: ScaledLassoJob, taskIndex: i32, threadIndex: i32): void {
  const rowCount = job.rowCount;
  const featureCount = job.featureCount;
  const target = job.firstTarget + taskIndex;
  const residuals = job.residuals.subarray(target * rowCount);
  const coefficients = job.coefficients.subarray(threadIndex * featureCount);
  const correlations = job.correlations.subarray(threadIndex * featureCount);
  const workingSet = job.workingSets.subarray(threadIndex * featureCount);
  copyFloat64(residuals, job.columns.subarray(target * rowCount), rowCount);
  fillZeros(coefficients, featureCount);
  let size = 0;
  while (true) {
    computeCorrelations(job, residuals, correlations);
    if (target < featureCount) correlations[target] = 0;
    for (let index = 0; index < size; index++) correlations[workingSet[index]] = 0;
    const previousSize = size;
    size = addLargestViolators(
      job,
      correlations,
      (1 + 3 * job.tolerance) * computeThreshold(job, residuals),
      workingSet,
      size,
    );
    if (size === previousSize) return;
    runCoordinateDescent(job, workingSet, size, coefficients, residuals);
  }
}
