// Out-of-fold predictions and a final fit: the step that conformal prediction and calibration share.
import { ShrinkfitError } from "../core/errors.ts";
import { checkOptions } from "../core/options.ts";
import { createCommonRules } from "../model/common-options.ts";
import { isSplitList } from "../model/folds-option.ts";
import { toEstimatorArguments } from "../model/formula-input.ts";
import { readRowsWithFormula, type TrainingRows } from "../model/training-data.ts";
import { takeTrainingRows } from "../model/training-rows.ts";
import { collapseOutcomes } from "../model/trials.ts";
import type { Estimator, Label, Model, Target } from "../model/types.ts";
import { readWrapperOptions, type WrapperOptions } from "../preprocessing/pipeline.ts";
import { type FitTask, reportProgress } from "../runtime/fit-runner.ts";
import type { Input } from "../table/input.ts";
import { type FoldResult, predictFold } from "../validation/evaluation.ts";
import { fitOnSubset, getFitParameters, getTargetValues, inferClassCodes } from "../validation/meta-estimator.ts";
import { ValidationPolicy } from "../validation/policy.ts";
import { listSplits } from "../validation/splits.ts";

/** A model of all rows, and predictions by models that were not trained on the rows that they predict. */
export interface CrossFit {
  readonly model: Model;
  /** The held-out rows of all folds, concatenated. By time, the earliest rows are not among them. */
  readonly heldOutRows: TrainingRows;
  /** In the order of `heldOutRows`; by time, the latest fold first. */
  readonly folds: readonly FoldPredictions[];
}

interface FoldPredictions {
  readonly rowCount: number;
  /** A regressor's predictions. */
  readonly values?: Float64Array;
  /** A classifier's probabilities by class. */
  readonly probabilities?: ReadonlyMap<Label, Float64Array>;
}

function collectPredictions({ classes, predict, predictDistribution }: FoldResult, rowCount: number): FoldPredictions {
  if (!classes) return { rowCount, values: new Float64Array(predict() as ArrayLike<number>) };
  return {
    rowCount,
    probabilities: new Map(classes.map((label, index) => [label, predictDistribution().column(index)])),
  };
}

/** Concatenates `arrays`. */
export function concatenateArrays(arrays: readonly ArrayLike<number>[]): Float64Array {
  const result = new Float64Array(arrays.reduce((sum, { length }) => sum + length, 0));
  let start = 0;
  for (const array of arrays) {
    result.set(array, start);
    start += array.length;
  }
  return result;
}

/** Each held-out row's probability of `label`, which is 0 in a fold that did not train on that class. */
export function getHeldOutProbabilities({ folds }: CrossFit, label: Label): Float64Array {
  return concatenateArrays(
    folds.map(({ probabilities, rowCount }) => probabilities?.get(label) ?? new Float64Array(rowCount)),
  );
}

/**
 * Fits `estimator` on each fold's training rows, then on all rows. `assertModel` checks each model, so that a model of
 * the wrong type fails on the first fit. If `onProgress` returns false, the current fold is the last.
 */
export function* crossFitEstimator(
  functionName: string,
  estimator: Estimator,
  x: Input,
  y: Target,
  userOptions: WrapperOptions | undefined,
  assertModel: (model: Model) => void,
): FitTask<CrossFit> {
  const { onProgress, ...options } = readWrapperOptions(functionName, userOptions);
  checkOptions(functionName, { onProgress }, { onProgress: createCommonRules().onProgress });
  if (options.event !== undefined)
    throw new ShrinkfitError("INVALID_OPTION", `${functionName} does not support censored times. Remove event.`);
  if (isSplitList(options.folds)) {
    throw new ShrinkfitError(
      "INVALID_OPTION",
      `${functionName}: folds must be a count or each row's fold id, as the estimator is fitted on subsets of the rows.`,
    );
  }
  const rows = readRowsWithFormula(x, y, options);
  const policy = new ValidationPolicy(rows, { strata: inferClassCodes(rows.target), seed: options.seed });
  const splits = rows.foldIds ? listSplits(policy.createSplits(), rows.rowCount) : policy.createTuningSplits({});
  const folds: FoldPredictions[] = [];
  const total = splits.length + 1;
  let shouldContinue = true;
  while (shouldContinue && folds.length < splits.length) {
    const { training, validation } = splits[folds.length];
    const trainingRows = collapseOutcomes(takeTrainingRows(rows, training));
    const foldModel = yield* fitOnSubset(
      trainingRows.sourceRowIndices,
      estimator,
      ...toEstimatorArguments(trainingRows.features, getTargetValues(trainingRows.target), trainingRows.target),
      { ...options, ...getFitParameters(trainingRows), ...(rows.foldIds && { folds: trainingRows.foldIds }) },
    );
    assertModel(foldModel);
    const result = predictFold(foldModel, takeTrainingRows(rows, validation), () => {});
    folds.push(collectPredictions(result, validation.rowIndices.length));
    shouldContinue = yield* reportProgress(
      { stage: "fits", completed: folds.length, total },
      folds.length === splits.length,
    );
  }
  const model = yield* fitOnSubset(undefined, estimator, x, y, options);
  assertModel(model);
  if (shouldContinue) yield* reportProgress({ stage: "fits", completed: total, total });
  const subsets = splits.slice(0, folds.length).map(({ validation }) => validation);
  const heldOutRows = takeTrainingRows(rows, {
    rowIndices: new Int32Array(concatenateArrays(subsets.map(({ rowIndices }) => rowIndices))),
    weights: subsets[0].weights && concatenateArrays(subsets.map(({ weights }) => weights as Float64Array)),
    counts: subsets[0].counts && concatenateArrays(subsets.map(({ counts }) => counts as Float64Array)),
  });
  return { model, heldOutRows, folds };
}
