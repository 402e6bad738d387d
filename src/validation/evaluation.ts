// Fitting and scoring several estimators on the same folds: the core of cross-validation, comparison and search.

import { ShrinkfitError } from "../core/errors.ts";
import { assertOptionsUnset, checkOptions, type OptionRules } from "../core/options.ts";
import type { ProgressCallback } from "../core/progress.ts";
import { withSourceRowIndices } from "../core/row-error.ts";
import {
  createMetricListRule,
  isSurvivalModel,
  type Metric,
  type PredictionSource,
  type Scorer,
  scorePredictions,
  toScorer,
  toScorers,
} from "../metrics/scorer.ts";
import { createCommonRules } from "../model/common-options.ts";
import { type FoldsOption, isSplitList } from "../model/folds-option.ts";
import { toEstimatorArguments } from "../model/formula-input.ts";
import { isClassifier } from "../model/is-classifier.ts";
import { dropColumns, readRowsWithFormula, type TrainingRows } from "../model/training-data.ts";
import { takeTrainingRows } from "../model/training-rows.ts";
import { collapseOutcomes } from "../model/trials.ts";
import type { Classifier, Estimator, Given, Model, PredictOptions, Target } from "../model/types.ts";
import { type FitTask, reportProgress } from "../runtime/fit-runner.ts";
import { type Input, readFeatures } from "../table/input.ts";
import { inferSchema } from "../table/schema.ts";
import { readCustomSplits } from "./custom-splits.ts";
import { createFoldsRule, getFoldCount } from "./folds.ts";
import { createFitParameterRules, fitOnSubset, getFitParameters, getTargetValues } from "./meta-estimator.ts";
import { type Ranking, type Scored, summarizeScores } from "./scores.ts";
import { listSplits, sumWeights, type WeightedSplit } from "./splits.ts";
import { createSplitRules, readValidationPolicy, type SplitOptions } from "./splitters.ts";

/** Options of `crossValidate`, `compareModels` and the searches. */
export interface EvaluationOptions extends SplitOptions, Given {
  /** A count, each row's fold id, or splits such as `kFold` gives. Default 10, and 5 by time. */
  readonly folds?: FoldsOption;
  /** One or several; the first ranks. Default: log loss, accuracy and AUC, or mean squared and absolute error and R²; with `event`, the concordance index. */
  readonly metric?: Metric | readonly Metric[];
  /** Called after each fit. Returning `false` makes the current fold the last. */
  readonly onProgress?: ProgressCallback;
}

/** Validated rows and their folds. */
export interface EvaluationPlan {
  readonly trainingRows: TrainingRows;
  /** The number of rows in the caller's input, those of weight 0 included. */
  readonly inputRowCount: number;
  readonly splits: readonly WeightedSplit[];
  readonly options: EvaluationOptions;
}

/** One fitted fold, and what it predicts for its test rows. */
export interface FoldResult extends PredictionSource {
  /** The test rows' positions in the caller's input. */
  readonly sourceRowIndices: Int32Array;
}

/** The maximum number of distinct warnings reported per estimator. */
const MAX_WARNING_COUNT = 20;

/** The rules of {@link EvaluationOptions}. */
export function createEvaluationRules(): OptionRules<EvaluationOptions> {
  return {
    ...createSplitRules(),
    ...createFitParameterRules(),
    folds: createFoldsRule(),
    metric: createMetricListRule(),
    onProgress: createCommonRules().onProgress,
  };
}

/** Validates the arguments of an evaluation and assigns rows to folds. */
export function planFolds(functionName: string, x: Input, y: Target, rawOptions?: EvaluationOptions): EvaluationPlan {
  const options = checkOptions(functionName, rawOptions, createEvaluationRules());
  const { folds, weights, trialCounts, offset, groups, time, event, strata } = options;
  const input = readFeatures(x);
  const rows = readRowsWithFormula(input, y, { weights, trialCounts, offset, groups, time, event, strata });
  const trainingData = { ...rows, features: inferSchema(rows.features).features };
  const trainingRows = { ...trainingData, features: dropColumns(trainingData.features, [folds]) };
  const plan = { trainingRows, inputRowCount: input.rows, options };
  if (isSplitList(folds)) {
    assertOptionsUnset(functionName, options, ["stratify", "time", "seed"], "when the folds are given");
    return { ...plan, splits: readCustomSplits(folds, trainingRows) };
  }
  const source = { x: input, rowCount: input.rows, rows: trainingRows };
  const policy = readValidationPolicy(functionName, source, options as SplitOptions);
  return { ...plan, splits: listSplits(policy.createSplits(getFoldCount(folds)), trainingRows.rowCount) };
}

/** Predicts once for all metrics. A level found only in the test rows results from the split, so it only warns. */
export function predictFold(model: Model, test: TrainingRows, onWarning: (warning: string) => void): FoldResult {
  let options: PredictOptions | undefined = test.offset && { offset: test.offset };
  function memoizePrediction<Result>(predict: () => Result): () => Result {
    let result: Result | undefined;
    return () => {
      try {
        result ??= withSourceRowIndices(test.sourceRowIndices, predict);
      } catch (error) {
        if (!(error instanceof ShrinkfitError && error.code === "UNSEEN_LEVEL")) throw error;
        onWarning(
          "Some test rows had a level absent from their training rows, and were scored with the levels' mean effect.",
        );
        options = { ...options, unseen: "mean" };
        result = withSourceRowIndices(test.sourceRowIndices, predict);
      }
      return result;
    };
  }
  return {
    classes: isClassifier(model) ? model.classes : undefined,
    sourceRowIndices: test.sourceRowIndices as Int32Array,
    predict: memoizePrediction(() => model.predict(readFeatures(test.features), options)),
    predictDistribution: memoizePrediction(() =>
      (model as Classifier).predictDistribution(readFeatures(test.features), options),
    ),
  };
}

/** AUC and R² are omitted if y is constant in any fold's test rows, where they are undefined. */
function chooseScorers({ trainingRows, splits, options: { metric } }: EvaluationPlan, model: Model): Scorer[] {
  if (metric) return toScorers(metric);
  if (trainingRows.events || isSurvivalModel(model)) return [toScorer("concordanceIndex")];
  const { column } = trainingRows.target;
  const values = column.type === "text" ? column.codes : column.values;
  const hasTargetVariance = splits.every(({ validation: { rowIndices } }) =>
    rowIndices.some((row) => values[row] !== values[rowIndices[0]]),
  );
  const isBinary = (): boolean => new Set(values).size === 2;
  const metrics: Metric[] = isClassifier(model) ? ["logLoss", "accuracy"] : ["meanSquaredError", "meanAbsoluteError"];
  if (hasTargetVariance && !isClassifier(model)) metrics.push("rSquared");
  else if (hasTargetVariance && isBinary()) metrics.push("rocAuc");
  return metrics.map(toScorer);
}

/** An estimator, with the options that it gets in every fold. */
export interface ConfiguredEstimator {
  readonly estimator: Estimator;
  readonly parameters?: object;
}

/** Scores every estimator on every fold. Each fold's rows are sliced once. `onFold` receives each fitted fold. */
export function* evaluateEstimators(
  plan: EvaluationPlan,
  estimators: readonly ConfiguredEstimator[],
  onFold?: (result: FoldResult) => void,
): FitTask<{ ranking: Ranking; estimatorScores: Scored[]; foldWeights: number[] }> {
  const { trainingRows, splits, options } = plan;
  const { validation } = options;
  const accumulators = estimators.map(() => ({ scores: [] as number[][], warnings: new Set<string>() }));
  const foldWeights: number[] = [];
  let scorers: Scorer[] = [];
  let isStopped = false;
  for (let fold = 0; fold < splits.length && !isStopped; fold++) {
    const [train, test] = [
      collapseOutcomes(takeTrainingRows(trainingRows, splits[fold].training)),
      takeTrainingRows(trainingRows, splits[fold].validation),
    ];
    const [trainY, testY] = [getTargetValues(train.target), getTargetValues(test.target)];
    foldWeights.push(sumWeights(splits[fold].validation));
    for (const [index, { estimator, parameters }] of estimators.entries()) {
      const { scores, warnings } = accumulators[index];
      const fitParameters = { ...parameters, ...getFitParameters(train, validation) };
      const model = yield* fitOnSubset(
        train.sourceRowIndices,
        estimator,
        ...toEstimatorArguments(train.features, trainY, train.target),
        fitParameters,
      );
      if (scorers.length === 0) scorers = chooseScorers(plan, model);
      for (const warning of model.warnings ?? []) warnings.add(warning);
      const result = predictFold(model, test, (warning) => warnings.add(warning));
      scores.push(
        scorers.map((scorer) =>
          scorePredictions(scorer, result, testY, test.weights, test.events && getFitParameters(test)),
        ),
      );
      onFold?.(result);
      const [completed, total] = [fold * estimators.length + index + 1, splits.length * estimators.length];
      isStopped = !(yield* reportProgress({ stage: "fits", completed, total }, fold === splits.length - 1));
    }
  }
  const [{ name, higherIsBetter }] = scorers;
  const estimatorScores = accumulators.map(({ scores, warnings }) => {
    const metricScores = scorers.map((_, metricIndex) =>
      summarizeScores(
        Float64Array.from(scores, (foldScores) => foldScores[metricIndex]),
        foldWeights,
      ),
    );
    return {
      ...metricScores[0],
      scores: Object.fromEntries(scorers.map((scorer, metricIndex) => [scorer.name, metricScores[metricIndex]])),
      warnings: [...warnings].slice(0, MAX_WARNING_COUNT),
    };
  });
  return { ranking: { metric: name, higherIsBetter, folds: foldWeights.length }, estimatorScores, foldWeights };
}
