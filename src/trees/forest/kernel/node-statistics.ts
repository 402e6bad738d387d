// A node's totals, and the terms that its rows add to histograms.
import { Span } from "../../../runtime/kernel/span";
import { fillZeros, multiplyAdd } from "../../../runtime/kernel/vectors";
import { CLASS_WEIGHTS_OFFSET, ForestTreeGrower, ROW_COUNT_OFFSET, WEIGHT_OFFSET } from "./grower";

function initializeTotals(grower: ForestTreeGrower, classCount: i32, weight: f64, rowCount: i32): void {
  grower.classCount = classCount;
  grower.cellSize = CLASS_WEIGHTS_OFFSET + classCount + (classCount & 1);
  grower.gainFactor = 1;
  fillZeros(grower.nodeTotals, grower.cellSize);
  grower.nodeTotals[WEIGHT_OFFSET] = weight;
  grower.nodeTotals[ROW_COUNT_OFFSET] = rowCount;
}

/** A sample's weight, and its weight times the centered target in the second lane of `centeredSample`. */
// @inline
function applyWeight(centeredSample: v128): v128 {
  return f64x2.mul(centeredSample, v128.shuffle<f64>(f64x2.splat(1), centeredSample, 0, 2));
}

/** Centering at each node preserves small differences between targets despite an outlier or a large offset. */
function summarizeRegressionNode(grower: ForestTreeGrower, samples: Span<f64>, rowCount: i32): f64 {
  const rowTerms = grower.rowTerms;
  const origin = f64x2(0, samples[1]);
  let sums = f64x2.splat(0);
  for (let index = 0; index < 2 * rowCount; index += 2) {
    sums = f64x2.add(sums, applyWeight(f64x2.sub(samples.getVector(index), origin)));
  }
  const weight = f64x2.extract_lane(sums, 0);
  const shift = f64x2.extract_lane(sums, 1) / weight;
  const shifts = f64x2(0, shift);
  let squaredSums = f64x2.splat(0);
  for (let index = 0; index < 2 * rowCount; index += 2) {
    const centeredSample = f64x2.sub(f64x2.sub(samples.getVector(index), origin), shifts);
    const term = applyWeight(centeredSample);
    rowTerms.setVector(index, term);
    squaredSums = multiplyAdd(squaredSums, term, centeredSample);
  }
  initializeTotals(grower, 0, weight, rowCount);
  grower.gainTolerance = 1e-11 * f64x2.extract_lane(squaredSums, 1);
  return samples[1] + shift;
}

/** Most nodes contain few of the classes, so those are reindexed locally. */
function summarizeClassificationNode(
  grower: ForestTreeGrower,
  samples: Span<f64>,
  rowCount: i32,
  proportions: Span<f64>,
): void {
  const classCount = grower.problem.classCount;
  const localClassIndices = grower.localClassIndices;
  let weight: f64 = 0;
  fillZeros(proportions, classCount);
  for (let index = 0; index < 2 * rowCount; index += 2) {
    proportions[i32(samples[index + 1])] += samples[index];
    weight += samples[index];
  }
  let presentClassCount = 0;
  let classIndexDistance = 0;
  for (let label = 0; label < classCount; label++) {
    localClassIndices[label] = presentClassCount;
    presentClassCount += i32(proportions[label] > 0);
    classIndexDistance += i32(presentClassCount === 1);
  }
  if (presentClassCount === 2 && !grower.problem.usesEntropy) {
    // Two-class Gini impurity is a multiple of the squared error of the class indices, which is faster to compute.
    summarizeRegressionNode(grower, samples, rowCount);
    grower.gainFactor = 2 / (f64(classIndexDistance) * classIndexDistance);
  } else {
    initializeTotals(grower, presentClassCount, weight, rowCount);
    for (let label = 0; label < classCount; label++)
      if (proportions[label] > 0)
        grower.nodeTotals[CLASS_WEIGHTS_OFFSET + localClassIndices[label]] = proportions[label];
    for (let index = 0; index < 2 * rowCount; index += 2) {
      grower.rowTerms.setVector(index, f64x2(samples[index], localClassIndices[i32(samples[index + 1])]));
    }
    grower.gainTolerance = presentClassCount > 1 ? 1e-11 * weight : 0;
  }
  for (let label = 0; label < classCount; label++) proportions[label] /= weight;
}

/** Prepares a node's split search, and writes its mean target or class proportions. Returns whether it is impure. */
export function summarizeNode(grower: ForestTreeGrower, samples: Span<f64>, rowCount: i32, means: Span<f64>): bool {
  if (grower.problem.classCount > 0) summarizeClassificationNode(grower, samples, rowCount, means);
  else means[0] = summarizeRegressionNode(grower, samples, rowCount);
  return grower.gainTolerance > 0;
}
