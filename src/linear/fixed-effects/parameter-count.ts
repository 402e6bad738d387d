// The degrees of freedom that fixed effects use.
import { createIndexRange } from "../../core/random.ts";
import type { AbsorbedFactor } from "../../formula/fixed-effects.ts";

function countObservedLevels({ codes, levelCount }: AbsorbedFactor): number {
  const isObserved = new Uint8Array(levelCount);
  for (let row = 0; row < codes.length; row++) isObserved[codes[row]] = 1;
  return isObserved.reduce((count, flag) => count + flag, 0);
}

/** The edge count of a spanning forest of the graph whose nodes are two factors' levels and whose edges are rows. */
function countSpanningEdges(first: AbsorbedFactor, second: AbsorbedFactor): number {
  const parents = createIndexRange(first.levelCount + second.levelCount);
  function findRoot(node: number): number {
    while (parents[node] !== node) node = parents[node] = parents[parents[node]];
    return node;
  }
  let edgeCount = 0;
  for (let row = 0; row < first.codes.length && edgeCount < parents.length - 1; row++) {
    const firstRoot = findRoot(first.codes[row]);
    const secondRoot = findRoot(first.levelCount + second.codes[row]);
    parents[firstRoot] = secondRoot;
    edgeCount += Number(firstRoot !== secondRoot);
  }
  return edgeCount;
}

/**
 * The rank of the factors' indicators. It is exact for two factors, where it is the spanning forest's edge count. A further
 * factor is compared with each earlier one alone, which can only overstate the rank.
 */
export function countAbsorbedParameters(factors: readonly AbsorbedFactor[]): number {
  const levelCounts = factors.map(countObservedLevels);
  return factors.reduce((count, factor, index) => {
    const addedRanks = factors
      .slice(0, index)
      .map((earlier, earlierIndex) => countSpanningEdges(earlier, factor) - levelCounts[earlierIndex]);
    return count + Math.min(levelCounts[index], ...addedRanks);
  }, 0);
}

function isNestedInGroups({ codes, levelCount }: AbsorbedFactor, groups: Int32Array): boolean {
  const groupByLevel = new Int32Array(levelCount).fill(-1);
  for (let row = 0; row < codes.length; row++) {
    if (groupByLevel[codes[row]] >= 0 && groupByLevel[codes[row]] !== groups[row]) return false;
    groupByLevel[codes[row]] = groups[row];
  }
  return true;
}

/** The fixed effects' part of k in HC1's correction. As in fixest, those nested in the groups count as one intercept. */
export function countUnnestedParameters(factors: readonly AbsorbedFactor[], groups?: Int32Array): number {
  return Math.max(
    1,
    countAbsorbedParameters(factors.filter((factor) => !(groups && isNestedInGroups(factor, groups)))),
  );
}
