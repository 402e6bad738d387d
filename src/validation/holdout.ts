// Samples the test rows of a random holdout: by row, by stratum or by group.
import { createIndexRange, type Random, shuffleIndices } from "../core/random.ts";
import { takeInt32 } from "../table/column.ts";
import { argsortByCode, countByCode, createTooFewRowsError } from "./folds.ts";

/** Each group's rarest stratum. */
function findRarestStrata(groups: Int32Array, groupCount: number, strata: Int32Array): Int32Array {
  const stratumSizes = countByCode(strata);
  const groupStrata = new Int32Array(groupCount).fill(-1);
  for (let row = 0; row < groups.length; row++) {
    const currentStratum = groupStrata[groups[row]];
    const sizeDifference = currentStratum < 0 ? -1 : stratumSizes[strata[row]] - stratumSizes[currentStratum];
    if ((sizeDifference || strata[row] - currentStratum) < 0) groupStrata[groups[row]] = strata[row];
  }
  return groupStrata.map((stratum) => Math.max(0, stratum));
}

/**
 * Adds groups to the test set in random order, each if it brings the test row count closer to `testSize`. With
 * `strata`, the groups that share their rarest stratum contribute in proportion to their rows.
 */
export function sampleTestGroups(
  groups: Int32Array,
  testSize: number,
  random: Random,
  strata: Int32Array = new Int32Array(groups.length),
): Int32Array {
  const sizes = countByCode(groups);
  const order = shuffleIndices(createIndexRange(sizes.length), random);
  if (order.length < 2) throw createTooFewRowsError(2, "groups", order.length);
  const byStratum = argsortByCode(takeInt32(findRarestStrata(groups, sizes.length, strata), order));
  const isTest = new Int32Array(order.length);
  let [testRowCount, visitedRowCount] = [0, 0];
  for (let stratum = 0; stratum + 1 < byStratum.starts.length; stratum++) {
    const stratumGroups = takeInt32(
      order,
      byStratum.order.subarray(byStratum.starts[stratum], byStratum.starts[stratum + 1]),
    );
    let trainingRowCount = stratumGroups.reduce((sum, group) => sum + sizes[group], 0);
    visitedRowCount += trainingRowCount;
    for (const group of stratumGroups) {
      const isTooLarge = testRowCount + sizes[group] / 2 >= (testSize * visitedRowCount) / groups.length;
      if (isTooLarge || sizes[group] === trainingRowCount) continue;
      isTest[group] = 1;
      testRowCount += sizes[group];
      trainingRowCount -= sizes[group];
    }
  }
  if (testRowCount === 0)
    isTest[order.reduce((smallestGroup, group) => (sizes[group] < sizes[smallestGroup] ? group : smallestGroup))] = 1;
  return takeInt32(isTest, groups);
}

/** Each stratum's test row count: proportional to its size, randomly rounded so that the counts sum to `testSize`. */
function allocateStratumTestCounts(sizes: Int32Array, rowCount: number, testSize: number, random: Random): Int32Array {
  // A model cannot be scored on an unseen class, so each stratum keeps a training row, unless most are singletons.
  const minTrainCount = Number(sizes.length <= Math.min(rowCount / 2, testSize - 1));
  let remainder = Math.floor(random() * rowCount);
  return sizes.map((size) => {
    const testCount = Math.floor((remainder + size * testSize) / rowCount);
    remainder += size * testSize - testCount * rowCount;
    return Math.min(testCount, size - minTrainCount);
  });
}

/** Selection sampling: one pass that selects each row with the probability that meets its stratum's count exactly. */
export function sampleTestRows(rowCount: number, testSize: number, random: Random, strata?: Int32Array): Int32Array {
  const remainingCounts = strata ? countByCode(strata) : Int32Array.of(rowCount);
  const testCounts = allocateStratumTestCounts(remainingCounts, rowCount, testSize, random);
  const isTest = new Int32Array(rowCount);
  for (let row = 0; row < rowCount; row++) {
    const stratum = strata ? strata[row] : 0;
    isTest[row] = +(random() * remainingCounts[stratum]-- < testCounts[stratum]);
    testCounts[stratum] -= isTest[row];
  }
  return isTest;
}
