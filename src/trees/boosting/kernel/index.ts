// The hottest loops are written do-while: V8 sinks loop-invariant values into a loop that is tested at the top.
export { getFamilyScratchLength } from "../../../loss/kernel/float32-regression";
export {
  computeFamilyGradients,
  computeLogisticGradients,
  computeQuantileGradients,
  computeSoftmaxGradients,
  computeSquaredGradients,
} from "./gradients";
export { buildHistogram, mergeHistograms } from "./histogram";
export { addCodes, packRows } from "./packing";
export { addLeafValues } from "./partition";
export { countDigits, markTopRows, sampleRows, sumGradients } from "./sampling";
export { beginSearch, getBestScore, searchFeatures } from "./search";
