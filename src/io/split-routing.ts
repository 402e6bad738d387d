// Expresses a split on a text or coded column as a set of codes, for formats that have no level statistics.
import type { Ensemble } from "../trees/ensemble.ts";
import { CATEGORICAL, getLeftCategories, MISSING_LEFT, type Tree } from "../trees/tree.ts";

/** The codes, out of `levelCount`, that take the opposite branch from missing and unseen levels, and that branch. */
export function findNonDefaultCodes(
  ensemble: Ensemble,
  tree: Tree,
  split: number,
  levelCount: number,
): { codes: number[]; goLeft: boolean } {
  const statistic = ensemble.statistics[tree.feature[split] - ensemble.schema.names.length];
  const isMissingLeft = (tree.flags[split] & MISSING_LEFT) !== 0;
  const categorySet = tree.flags[split] & CATEGORICAL ? new Set(getLeftCategories(tree, split)) : undefined;
  const isRoutedLeft = (value: number): boolean =>
    Number.isNaN(value) ? isMissingLeft : categorySet ? categorySet.has(value) : value <= tree.threshold[split];
  const goLeft = !isRoutedLeft(statistic?.missing ?? Number.NaN);
  const codes: number[] = [];
  for (let code = 0; code < levelCount; code++)
    if (isRoutedLeft(statistic?.values[code] ?? code) === goLeft) codes.push(code);
  return { codes, goLeft };
}
