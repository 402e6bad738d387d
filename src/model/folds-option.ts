import type { Label, PerRow } from "./types.ts";

/** The training and test row indices of each split. */
export type SplitList = readonly { train: ArrayLike<number>; test: ArrayLike<number> }[];

/** A count, each row's fold id, or splits such as `kFold` returns. */
export type FoldsOption = number | PerRow<Label> | SplitList;

/** Whether a `folds` option lists splits. */
export function isSplitList(folds: FoldsOption | undefined): folds is SplitList {
  if (!Array.isArray(folds) || typeof folds[0] !== "object" || folds[0] === null) return false;
  // A Date, or a Temporal value, which has a string tag, is a fold id.
  return !(folds[0] instanceof Date || Symbol.toStringTag in folds[0]);
}
