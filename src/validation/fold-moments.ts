// Splits on per-fold cross-products, which need no pass over the rows.
import { type CrossProducts, mergeCrossProducts, mergeLeaveOneOut } from "../linalg/merge-cross-products.ts";

/** The cross-products of the two sides of a split. */
export interface MomentSplit {
  readonly training: CrossProducts;
  readonly validation: CrossProducts;
}

/** Yields the splits of `foldMoments`, in the order of the `SplitSequence` that has these folds. */
export function* splitFoldMoments(
  foldMoments: readonly CrossProducts[],
  isTimeOrdered = false,
): Generator<MomentSplit> {
  if (isTimeOrdered) {
    let [training] = foldMoments;
    for (const validation of foldMoments.slice(1)) {
      yield { training, validation };
      training = mergeCrossProducts([training, validation]);
    }
    return;
  }
  let fold = 0;
  for (const training of mergeLeaveOneOut(foldMoments)) yield { training, validation: foldMoments[fold++] };
}
