// Decision trees and random forests: from validated options to a model.
import { checkOptions } from "../../core/options.ts";
import { createIndexRange, createRandom, shuffleIndices } from "../../core/random.ts";
import { computeWeightedMean } from "../../metrics/mean.ts";
import { readClasses, type TrainingData } from "../../model/training-data.ts";
import { computeTrialsPerRow } from "../../model/training-rows.ts";
import type { Label, Target } from "../../model/types.ts";
import { type FitTask, getFitStatus, reportProgress, runFit } from "../../runtime/fit-runner.ts";
import { openWorkspace } from "../../runtime/workspace.ts";
import type { Input } from "../../table/input.ts";
import { readFiniteNumbers } from "../../table/per-row.ts";
import { ValidationPolicy } from "../../validation/policy.ts";
import { scatterWeights } from "../../validation/splits.ts";
import { findCategoricalColumns } from "../features/categories.ts";
import { encodeFeatures } from "../features/encoding.ts";
import { readTreeTrainingData } from "../features/levels.ts";
import { createFeatureSource } from "./binning.ts";
import { ForestClassifier, ForestRegressor, type ForestState } from "./model.ts";
import {
  createForestRules,
  createTreeRules,
  type DecisionTreeOptions,
  getFeatureFraction,
  MAX_BIN_COUNT,
  type RandomForestOptions,
} from "./options.ts";
import { OutOfBagEvaluator, type ValidatedTree } from "./out-of-bag.ts";
import { PRUNING_FACTOR, SmoothableTree } from "./smoothing.ts";
import { type GrowthConfig, growTrees, type SampleSpec } from "./tree-builder.ts";

/** Out-of-bag predictions are stored for at most this many rows. */
const MAX_EVALUATION_ROWS = 2 ** 17;
/** A forest on at most this many rows runs the exact split search on every sampled feature. */
const MAX_EXACT_SEARCH_ROWS = 1000;
const LARGE_DATA_BIN_COUNT = 2048;
/** Histogram size is bins × classes, so above this class count the row limits shrink in proportion. */
const BASELINE_CLASS_COUNT = 16;
/** The approximate maximum leaf count of an unpruned tree. It is lower if leaves store many classes. */
const TARGET_LEAF_COUNT = 100_000;
/** Target statistics are computed for this many of the most frequent classes. */
const MAX_ENCODED_CLASSES = 16;
/** A single tree selects `smoothing` on folds until this many rows are validated. */
const MIN_VALIDATION_ROWS = MAX_EVALUATION_ROWS / 5;
/** The pilot trees select more smoothing than the full forest, but seldom by more than this factor. */
const PILOT_SMOOTHING_RATIO = 4;

/** By time, this many extra trees are grown on the earlier rows to select `smoothing`. */
const TIME_HOLDOUT_TREE_COUNT = 24;

/** The target in the form that the trees are fitted on. */
interface EncodedTarget {
  /** Regression targets divided by `scale`, or class indices. */
  readonly targets: Float64Array;
  readonly scale: number;
  /** 0 for regression. */
  readonly classCount: number;
}

/** Which rows each tree is grown on. */
interface SamplingPlan {
  readonly unitIds: Int32Array;
  readonly unitCount: number;
  readonly sampleSpecs: readonly SampleSpec[];
  readonly usesCoarseHistogram?: boolean;
  /** By time: the latest rows. The first trees omit them and only validate; the other trees form the model. */
  readonly holdoutRows?: Int32Array;
}

function computeMaxAbsolute(values: Float64Array | Int32Array): number {
  let maxAbsolute = 0;
  for (let row = 0; row < values.length; row++) maxAbsolute = Math.max(maxAbsolute, Math.abs(values[row]));
  return maxAbsolute;
}

function planForestSampling(
  trainingData: TrainingData,
  { trees: treeCount = 100, rowFraction = 1, seed }: RandomForestOptions,
): SamplingPlan {
  const policy = new ValidationPolicy(trainingData, { seed });
  const { unitIds, unitCount, drawCount, timeHoldout } = policy.planBootstrap(rowFraction);
  const holdoutSamples = timeHoldout
    ? Array.from({ length: TIME_HOLDOUT_TREE_COUNT }, timeHoldout.drawTrainingSample)
    : [];
  return {
    unitIds,
    unitCount,
    sampleSpecs: [...holdoutSamples, ...new Array(treeCount).fill(drawCount)],
    holdoutRows: timeHoldout?.validationRows,
    usesCoarseHistogram: trainingData.rowCount > MAX_EXACT_SEARCH_ROWS,
  };
}

/** One tree on all rows; then, to select `smoothing`, one per fold until there are enough validation rows. */
function planTreeSampling(trainingData: TrainingData, { smoothing, seed }: DecisionTreeOptions): SamplingPlan {
  const { rowCount } = trainingData;
  // Target statistics are constant within the folds of `seed` itself, so use a different seed here.
  const policy = new ValidationPolicy(trainingData, { seed: (seed ?? 0) + 1 });
  const shouldTune = smoothing === undefined && policy.unitCount > 1;
  const splits = shouldTune ? policy.createTuningSplits({ minValidationRowCount: MIN_VALIDATION_ROWS }) : [];
  const drawCounts = splits.map(({ training: { rowIndices } }) =>
    scatterWeights({ rowIndices }, new Int32Array(rowCount)),
  );
  return {
    unitIds: createIndexRange(rowCount),
    unitCount: rowCount,
    sampleSpecs: [new Int32Array(rowCount).fill(1), ...drawCounts],
  };
}

function createClassIndicators({ targets, classCount }: EncodedTarget): Float64Array[] {
  const counts = new Int32Array(classCount);
  for (const label of targets) counts[label]++;
  const classesByFrequency = [...counts.keys()].sort(
    (firstClass, secondClass) => counts[secondClass] - counts[firstClass],
  );
  return classesByFrequency
    .slice(0, MAX_ENCODED_CLASSES)
    .map((classIndex) => targets.map((label) => Number(label === classIndex)));
}

/** Scales weights to mean 1, so that `smoothing` is in rows. The lower bound keeps products from underflowing. */
function normalizeWeights({ rowCount, weights }: TrainingData): Float64Array {
  if (!weights) return new Float64Array(rowCount).fill(1);
  const maxWeight = computeMaxAbsolute(weights);
  const scaledWeights = weights.map((weight) => Math.max(weight / maxWeight, 1e-100));
  const mean = computeWeightedMean(scaledWeights, undefined);
  return scaledWeights.map((scaledWeight) => scaledWeight / mean);
}

function createGrowthConfig(
  trainingData: TrainingData,
  encodedTarget: EncodedTarget,
  samplingPlan: SamplingPlan,
  options: DecisionTreeOptions,
) {
  const { rowCount, schema } = trainingData;
  const { targets, classCount } = encodedTarget;
  let encodingTargets: readonly Float64Array[] | undefined;
  const { features, encodings: featureEncoding } = encodeFeatures(
    { training: trainingData, rowCount },
    {
      categorical: findCategoricalColumns(schema, options.categorical),
      targetCount: classCount > 2 ? Math.min(classCount, MAX_ENCODED_CLASSES) : 1,
      getEncodingTarget(targetIndex) {
        encodingTargets ??= classCount > 2 ? createClassIndicators(encodedTarget) : [targets];
        return { target: encodingTargets[targetIndex], weights: trainingData.weights };
      },
      seed: options.seed,
    },
  );
  const sources = Array.from(features, (feature) => createFeatureSource(feature, rowCount));
  const usesEntropy = options.criterion === "entropy";
  const leafClassCount = classCount > 2 || usesEntropy ? classCount : 0;
  const featureFraction = getFeatureFraction(options.maxFeatures ?? "all", schema.names.length);
  const maxEvaluationRowCount = Math.floor(MAX_EVALUATION_ROWS / Math.max(1, leafClassCount / BASELINE_CLASS_COUNT));
  const candidateRows = samplingPlan.holdoutRows ?? createIndexRange(rowCount);
  const shuffledRows =
    candidateRows.length > maxEvaluationRowCount &&
    shuffleIndices(candidateRows.slice(), createRandom(options.seed, "scored rows"));
  const config: GrowthConfig = {
    ...{
      sources,
      targets,
      classCount: leafClassCount,
      usesEntropy,
      unitIds: samplingPlan.unitIds,
      unitCount: samplingPlan.unitCount,
      seed: options.seed,
    },
    weights: normalizeWeights(trainingData),
    evaluationRows: shuffledRows ? shuffledRows.slice(0, maxEvaluationRowCount).sort() : candidateRows,
    maxBins:
      options.maxBins ??
      (rowCount * Math.max(1, leafClassCount / BASELINE_CLASS_COUNT) <= MAX_BIN_COUNT
        ? MAX_BIN_COUNT
        : LARGE_DATA_BIN_COUNT),
    maxFeatures: Math.max(1, Math.ceil(featureFraction * sources.length - 1e-9)),
    maxDepth: options.maxDepth ?? rowCount,
    minLeafRows:
      options.minLeafRows ?? Math.max(1, Math.floor((rowCount * (1 + leafClassCount / 6)) / TARGET_LEAF_COUNT)),
    usesCoarseHistogram: samplingPlan.usesCoarseHistogram ?? false,
  };
  return { config, featureEncoding };
}

function createNoSplitWarning(
  grownTrees: readonly ValidatedTree[],
  { minLeafRows, targets }: GrowthConfig,
  smoothing: number,
): string {
  const messagePrefix = "No split was made, so every row gets the same prediction";
  if (targets.length <= PRUNING_FACTOR * smoothing || grownTrees.some(({ tree }) => tree.splitCount > 0))
    return `${messagePrefix}: smoothing is ${smoothing}. Pass a lower value.`;
  if (targets.every((target) => target === targets[0])) return `${messagePrefix}: y is constant.`;
  return minLeafRows > 1
    ? `${messagePrefix}. Lower minLeafRows, which is ${minLeafRows}.`
    : `${messagePrefix}: the features are constant.`;
}

function* fitTrees(
  trainingData: TrainingData,
  encodedTarget: EncodedTarget,
  inputOptions: RandomForestOptions,
  isForest: boolean,
): FitTask<ForestState> {
  // `smoothing` and `minLeafRows` are in trials, and the trees count rows of mean weight 1.
  const trialsPerRow = computeTrialsPerRow(trainingData);
  const options = {
    ...inputOptions,
    smoothing: inputOptions.smoothing && inputOptions.smoothing / trialsPerRow,
    minLeafRows: inputOptions.minLeafRows && Math.ceil(inputOptions.minLeafRows / trialsPerRow),
  };
  const samplingPlan = isForest ? planForestSampling(trainingData, options) : planTreeSampling(trainingData, options);
  const { config, featureEncoding } = createGrowthConfig(trainingData, encodedTarget, samplingPlan, options);
  const treeCount = samplingPlan.sampleSpecs.length;
  const holdoutTreeCount = samplingPlan.holdoutRows ? TIME_HOLDOUT_TREE_COUNT : 0;
  const grownTrees: ValidatedTree[] = [];
  const estimatedWork = 50 * treeCount * trainingData.rowCount * (config.maxFeatures + 4);
  const createEvaluator = (): OutOfBagEvaluator =>
    new OutOfBagEvaluator(grownTrees.slice(0, holdoutTreeCount || treeCount), config, encodedTarget.classCount > 0);
  // Skip the search for splits that smoothing would prune.
  const getMinSplitWeight = (): number =>
    PRUNING_FACTOR * (options.smoothing ?? createEvaluator().chooseSmoothing() / PILOT_SMOOTHING_RATIO);
  {
    using workspace = openWorkspace({ threads: options.threads, operationCount: estimatedWork });
    for (const { tree, validationPairs } of growTrees(workspace, config, samplingPlan.sampleSpecs, getMinSplitWeight)) {
      const completedCount = grownTrees.push({ tree: new SmoothableTree(tree), validationPairs });
      if (!(yield* reportProgress({ stage: "trees", completed: completedCount, total: treeCount }))) break;
    }
  }
  const evaluator = createEvaluator();
  const smoothing = options.smoothing ?? evaluator.chooseSmoothing();
  const score = isForest ? evaluator.computeScore(smoothing) : undefined;
  const trees = grownTrees
    .slice(Math.min(holdoutTreeCount, grownTrees.length - 1), isForest ? treeCount : 1)
    .map(({ tree }) => tree.toSmoothedTree(smoothing, encodedTarget.scale));
  const leafWidth = Math.max(1, config.classCount);
  return {
    ensemble: {
      schema: trainingData.schema,
      ...featureEncoding,
      baseScores: new Float64Array(leafWidth),
      leafWidth,
      trees,
    },
    smoothing: inputOptions.smoothing ?? smoothing * trialsPerRow,
    outOfBag: score && { ...score, loss: score.loss * encodedTarget.scale * encodedTarget.scale },
    ...(yield* getFitStatus(
      trees.some(({ left }) => left.length > 0) ? [] : [createNoSplitWarning(grownTrees, config, smoothing)],
    )),
  };
}

function* fitClassifier<Class extends Label>(
  x: Input,
  y: Target<Class>,
  options: RandomForestOptions,
  isForest: boolean,
): FitTask<ForestClassifier<Class>> {
  const trainingData = readTreeTrainingData(x, y, options);
  const { classes, codes } = readClasses(trainingData.target);
  const encodedTarget = { targets: new Float64Array(codes), scale: 1, classCount: classes.length };
  return new ForestClassifier({
    ...(yield* fitTrees(trainingData, encodedTarget, options, isForest)),
    classes: classes as Class[],
  });
}

function* fitRegressor(
  x: Input,
  y: Target<number>,
  options: RandomForestOptions,
  isForest: boolean,
): FitTask<ForestRegressor> {
  const trainingData = readTreeTrainingData(x, y, options);
  const values = readFiniteNumbers(trainingData.target);
  // Scaling by a power of two is exact, and keeps squares from overflowing.
  const scale = 2 ** Math.min(1023, Math.floor(Math.log2(computeMaxAbsolute(values) || 1)));
  const encodedTarget = { targets: values.map((value) => value / scale), scale, classCount: 0 };
  return new ForestRegressor(yield* fitTrees(trainingData, encodedTarget, options, isForest));
}

/** `maxDepth` or `minLeafRows` already regularizes the tree, so `smoothing` then defaults to 0. */
function withTreeDefaults(options: DecisionTreeOptions): DecisionTreeOptions {
  return options.maxDepth === undefined && options.minLeafRows === undefined ? options : { smoothing: 0, ...options };
}

/** Fits a random forest classifier. Out-of-bag loss selects `smoothing`, which calibrates the probabilities. */
export function fitRandomForestClassifier<Class extends Label = Label>(
  x: Input,
  y: Target<Class>,
  options?: RandomForestOptions<"gini" | "entropy">,
): ForestClassifier<Class> {
  return runFit(createRandomForestClassifierTask(x, y, options), options);
}

/** The task that {@link fitRandomForestClassifier} runs. */
export function* createRandomForestClassifierTask<Class extends Label = Label>(
  x: Input,
  y: Target<Class>,
  options?: RandomForestOptions<"gini" | "entropy">,
): FitTask<ForestClassifier<Class>> {
  const validatedOptions = checkOptions("fitRandomForestClassifier", options, createForestRules("gini", "entropy"));
  return yield* fitClassifier(x, y, { maxFeatures: "sqrt", ...validatedOptions }, true);
}

/** Fits a random forest regressor. Out-of-bag loss selects `smoothing`. */
export function fitRandomForestRegressor(
  x: Input,
  y: Target<number>,
  options?: RandomForestOptions<"squared">,
): ForestRegressor {
  return runFit(createRandomForestRegressorTask(x, y, options), options);
}

/** The task that {@link fitRandomForestRegressor} runs. */
export function* createRandomForestRegressorTask(
  x: Input,
  y: Target<number>,
  options?: RandomForestOptions<"squared">,
): FitTask<ForestRegressor> {
  const validatedOptions = checkOptions("fitRandomForestRegressor", options, createForestRules("squared"));
  return yield* fitRegressor(x, y, { maxFeatures: 0.5, ...validatedOptions }, true);
}

/** Fits a classification tree. Unless `maxDepth` or `minLeafRows` is set, cross-validation selects `smoothing`. */
export function fitDecisionTreeClassifier<Class extends Label = Label>(
  x: Input,
  y: Target<Class>,
  options?: DecisionTreeOptions<"gini" | "entropy">,
): ForestClassifier<Class> {
  return runFit(createDecisionTreeClassifierTask(x, y, options), options);
}

/** The task that {@link fitDecisionTreeClassifier} runs. */
export function* createDecisionTreeClassifierTask<Class extends Label = Label>(
  x: Input,
  y: Target<Class>,
  options?: DecisionTreeOptions<"gini" | "entropy">,
): FitTask<ForestClassifier<Class>> {
  const validatedOptions = checkOptions("fitDecisionTreeClassifier", options, createTreeRules("gini", "entropy"));
  return yield* fitClassifier(x, y, withTreeDefaults(validatedOptions), false);
}

/** Fits a regression tree. Unless `maxDepth` or `minLeafRows` is set, cross-validation selects `smoothing`. */
export function fitDecisionTreeRegressor(
  x: Input,
  y: Target<number>,
  options?: DecisionTreeOptions<"squared">,
): ForestRegressor {
  return runFit(createDecisionTreeRegressorTask(x, y, options), options);
}

/** The task that {@link fitDecisionTreeRegressor} runs. */
export function* createDecisionTreeRegressorTask(
  x: Input,
  y: Target<number>,
  options?: DecisionTreeOptions<"squared">,
): FitTask<ForestRegressor> {
  const validatedOptions = checkOptions("fitDecisionTreeRegressor", options, createTreeRules("squared"));
  return yield* fitRegressor(x, y, withTreeDefaults(validatedOptions), false);
}
