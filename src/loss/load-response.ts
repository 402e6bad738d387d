import type { SharedFloat64Array } from "../runtime/kernel-types.ts";
import type { Workspace } from "../runtime/workspace.ts";
import type { Loss, ResponseData } from "./loss.ts";

/** The fields of the kernel's `LossRows` that depend only on the loss and on y, so that all folds can share them. */
export interface LoadedResponse {
  readonly lossId: number;
  readonly parameter?: number;
  readonly outputCount: number;
  readonly outputStride: number;
  readonly response: SharedFloat64Array;
  readonly saturatedLosses?: SharedFloat64Array;
  readonly minValidationLoss: number;
  readonly maxValidationLoss: number;
}

/** Copies y into kernel memory, zero-padded to the even `paddedRowCount`. */
export function loadResponse(
  workspace: Workspace,
  loss: Loss,
  responseData: ResponseData,
  paddedRowCount: number,
): LoadedResponse {
  const { values, outputCount } = responseData;
  const loadPadded = (source: ArrayLike<number>): SharedFloat64Array => {
    const target = workspace.allocateFloat64(paddedRowCount);
    target.set(source);
    return target;
  };
  const loadOneHot = (): SharedFloat64Array => {
    const target = workspace.allocateFloat64(paddedRowCount * outputCount);
    for (let row = 0; row < values.length; row++) target[values[row] * paddedRowCount + row] = 1;
    return target;
  };
  const saturatedLosses = loss.computeSaturatedLosses(responseData);
  return {
    lossId: loss.kernelId,
    parameter: loss.parameter,
    outputCount,
    outputStride: paddedRowCount,
    response: loss.link.isMultivariate ? loadOneHot() : loadPadded(values),
    saturatedLosses: saturatedLosses && loadPadded(saturatedLosses),
    minValidationLoss: -Infinity,
    maxValidationLoss: Infinity,
  };
}
