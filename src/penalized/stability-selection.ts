// Stability selection (Meinshausen and Bühlmann 2010) on complementary halves (Shah and Samworth 2013).
import { formatNumber, type Report, truncateTable, withDisplay } from "../core/display.ts";
import { ShrinkfitError } from "../core/errors.ts";
import {
  assertOptionsUnset,
  checkOptions,
  createIntegerRule,
  createNumberRule,
  withForeignNames,
} from "../core/options.ts";
import type { FitStatus } from "../core/progress.ts";
import { createIndexRange, createRandom, type Random, shuffleIndices } from "../core/random.ts";
import { mergeCrossProducts } from "../linalg/merge-cross-products.ts";
import { readRowsWithFormula, type TrainingRows } from "../model/training-data.ts";
import type { Target } from "../model/types.ts";
import { type FitTask, getFitStatus, reportProgress, runFit } from "../runtime/fit-runner.ts";
import { type Input, readFeatures } from "../table/input.ts";
import { ValidationPolicy } from "../validation/policy.ts";
import { detectRepeats } from "../validation/repeats.ts";
import { type PenalizedData, readPenalizedData } from "./data.ts";
import { createPenalizedRules, type SharedOptions } from "./options.ts";
import type { PathSolver } from "./path-solver.ts";
import { createPenalty } from "./penalty/penalty.ts";
import { openSolverWorkspace, Solver } from "./solver.ts";

/** Options of {@link selectStableFeatures}. */
export interface StabilityOptions extends Omit<SharedOptions, "lambda" | "time"> {
  /** The least selection frequency of a stable feature, above 0.5. Default 0.75. */
  readonly threshold?: number;
  /** The bound on the expected number of false selections, which sets `featuresPerSubsample`. Default 1. */
  readonly maxFalseSelections?: number;
  /** The number of features that each half selects, instead of `maxFalseSelections`. */
  readonly featuresPerSubsample?: number;
  /** The number of random splits into two halves. Default 50. */
  readonly splitCount?: number;
  /** Below 1, adds a ridge term, so that correlated features are selected together. Default 1. */
  readonly alpha?: number;
}

/** The result of {@link selectStableFeatures}. */
export interface StableFeatures extends FitStatus {
  readonly featureNames: readonly string[];
  /** For each of `featureNames`, the fraction of the subsamples that selected it. 1 if it is unpenalized. */
  readonly frequencies: Float64Array;
  /** The features whose frequency is at least `threshold`, by descending frequency. */
  readonly selected: readonly string[];
  /** The expected number of noise features in `selected` is at most this, if all are equally likely to be selected. */
  readonly falseSelectionBound: number;
  readonly threshold: number;
  readonly featuresPerSubsample: number;
  readonly subsampleCount: number;
}

const FUNCTION_NAME = "selectStableFeatures";
/** Gaussian fits merge the moments of half of this many random blocks of rows. */
const MAX_BLOCK_COUNT = 20;
/** A path steps down by this ratio until it has enough features, to 1e-4 of its start. */
const LAMBDA_RATIO = 0.93;
const LAMBDA_COUNT = 128;
/** Solvers on rows load them once for this many splits. */
const SPLITS_PER_BATCH = 5;

/** `data` with random halves as its folds' training sets: two on moments, and otherwise two per split. */
function drawHalves(data: PenalizedData, rows: TrainingRows, maxSplitCount: number, random: Random): PenalizedData {
  const { source, description } = data;
  if (!("design" in source)) {
    const blocks = Array.from(shuffleIndices(createIndexRange(source.length), random), (block) => source[block]);
    const halves = [blocks.splice(blocks.length / 2), blocks];
    return { ...data, source: halves.map((half) => mergeCrossProducts(half)) };
  }
  const strata = description.classes && (source.response as Int32Array);
  const sequences = Array.from({ length: Math.min(SPLITS_PER_BATCH, maxSplitCount) }, () =>
    new ValidationPolicy(rows, { strata, seed: Math.floor(random() * 2 ** 32) }).createSplits(2),
  );
  const createSplit = (index: number) => sequences[index >> 1].createSplit(index & 1);
  return { ...data, source: { ...source, splits: { splitCount: 2 * sequences.length, createSplit } } };
}

/** Adds the solution's penalized features to `selected`, by descending size, until it has `count`. */
function addSelectedFeatures(solver: Solver, pathSolver: PathSolver, selected: Set<number>, count: number): void {
  const { flatIndices, values } = pathSolver.readSolution();
  const entries = Array.from(flatIndices, (flatIndex, entry) => {
    const feature = flatIndex % solver.data.featureCount;
    return { feature, size: Math.abs(values[entry]) * pathSolver.statistics.standardDeviations[feature] };
  });
  for (const { feature } of entries.sort((first, second) => second.size - first.size))
    if (selected.size < count && solver.penalty.factors[feature] > 0) selected.add(feature);
}

/** For each fold solver, the first `count` features that enter its path. */
function selectFirstFeatures(solver: Solver, alpha: number, count: number): Set<number>[] {
  const { foldSolvers } = solver;
  solver.resetPaths(foldSolvers, alpha);
  const lambdaMax = Math.max(...foldSolvers.map((pathSolver) => pathSolver.lambdaMax)) / alpha;
  const lambdas = new Float64Array(LAMBDA_COUNT).map((_, index) => lambdaMax * LAMBDA_RATIO ** index);
  const paths = foldSolvers.map((pathSolver) => ({ pathSolver, selected: new Set<number>() }));
  let activePaths = lambdaMax > 0 ? paths : [];
  for (let index = 0; index < LAMBDA_COUNT && activePaths.length > 0; index++) {
    solver.advancePaths(
      activePaths.map(({ pathSolver }) => pathSolver),
      lambdas,
      index,
      index + 1,
    );
    for (const { pathSolver, selected } of activePaths) addSelectedFeatures(solver, pathSolver, selected, count);
    activePaths = activePaths.filter(({ selected }) => selected.size < count);
  }
  return paths.map(({ selected }) => selected);
}

function createStabilityReport(result: StableFeatures): Report {
  const { featureNames, frequencies, threshold, selected, subsampleCount, featuresPerSubsample } = result;
  const rows = featureNames
    .map((name, feature) => [name, frequencies[feature], frequencies[feature] >= threshold ? "stable" : ""] as const)
    .filter(([, frequency]) => frequency > 0)
    .sort((first, second) => second[1] - first[1]);
  return {
    title: `Stability selection: ${selected.length} of ${featureNames.length} features reach a frequency of ${formatNumber(threshold)}`,
    parts: [
      ...truncateTable({ header: ["feature", "frequency", ""], rows }, Math.min(100, selected.length + 10)),
      `${subsampleCount} subsamples of ${featuresPerSubsample} features; expected false selections at most ${formatNumber(result.falseSelectionBound, 3)}`,
      ...result.warnings.map((warning) => `Warning: ${warning}`),
    ],
  };
}

/** The features that the lasso selects in most random halves of the rows, with a bound on the false selections. */
export function selectStableFeatures(x: Input, y: Target, options?: StabilityOptions): StableFeatures {
  return runFit(createStabilitySelectionTask(x, y, options), options);
}

/** The task that {@link selectStableFeatures} runs. */
export function* createStabilitySelectionTask(
  x: Input,
  y: Target,
  inputOptions?: StabilityOptions,
): FitTask<StableFeatures> {
  const {
    lambda: _lambda,
    time: _time,
    folds: _folds,
    select: _select,
    metric: _metric,
    ...sharedRules
  } = createPenalizedRules();
  const options = checkOptions(FUNCTION_NAME, inputOptions, {
    ...sharedRules,
    threshold: withForeignNames(createNumberRule({ exclusiveMin: 0.5, max: 1 }), "cutoff"),
    maxFalseSelections: withForeignNames(createNumberRule({ exclusiveMin: 0 }), "PFER"),
    featuresPerSubsample: withForeignNames(createIntegerRule(1, 2 ** 31), "q"),
    splitCount: withForeignNames(createIntegerRule(1, 100_000), "B"),
    alpha: createNumberRule({ exclusiveMin: 0, max: 1 }),
  });
  if (options.featuresPerSubsample)
    assertOptionsUnset(FUNCTION_NAME, options, ["maxFalseSelections"], "with featuresPerSubsample");
  const { threshold = 0.75, maxFalseSelections = 1, splitCount = 50, alpha = 1, family = "gaussian" } = options;
  const input = readFeatures(x);
  const rows = detectRepeats(readRowsWithFormula(input, y, options));
  const { unitCount } = new ValidationPolicy(rows);
  if (unitCount < 4) {
    const unitName = rows.groups ? "groups" : "distinct rows";
    throw new ShrinkfitError("TOO_FEW_ROWS", `${FUNCTION_NAME} requires at least 4 ${unitName}; got ${unitCount}.`);
  }
  const blockCount = unitCount < MAX_BLOCK_COUNT ? unitCount - (unitCount % 2) : MAX_BLOCK_COUNT;
  const isGaussian = family === "gaussian";
  const data = readPenalizedData(
    FUNCTION_NAME,
    input,
    y,
    { ...options, folds: isGaussian ? blockCount : undefined },
    isGaussian,
  );
  const { featureNames, retainedFeatures } = data;
  using workspace = openSolverWorkspace(data, options, true);
  const { factors } = createPenalty(workspace, data, options);
  const candidateCount = factors.reduce((count, factor) => count + Number(factor > 0 && factor < Infinity), 0);
  // Theorem 1 of Meinshausen and Bühlmann: E(false selections) ≤ q² / ((2 × threshold − 1) × p).
  const boundDivisor = (2 * threshold - 1) * candidateCount;
  const { featuresPerSubsample = Math.max(1, Math.floor(Math.sqrt(maxFalseSelections * boundDivisor))) } = options;
  if (featuresPerSubsample >= candidateCount) {
    throw new ShrinkfitError(
      "INVALID_INPUT",
      `${FUNCTION_NAME}: featuresPerSubsample is ${featuresPerSubsample}, so x must have more penalized features than that; got ${candidateCount}.`,
    );
  }
  const random = createRandom(options.seed, "halves");
  const counts = new Float64Array(featureNames.length);
  let subsampleCount = 0;
  for (let shouldContinue = true; shouldContinue && subsampleCount < 2 * splitCount;) {
    const halves = drawHalves(data, rows, splitCount - subsampleCount / 2, random);
    const selections = workspace.withScope(() =>
      selectFirstFeatures(new Solver(workspace, halves, options, true), alpha, featuresPerSubsample),
    );
    for (const selected of selections) for (const feature of selected) counts[retainedFeatures?.[feature] ?? feature]++;
    subsampleCount += selections.length;
    const progress = { stage: "subsamples", completed: subsampleCount, total: 2 * splitCount };
    shouldContinue = yield* reportProgress(progress, subsampleCount === progress.total);
  }
  const frequencies = counts.map((count) => count / subsampleCount);
  for (const [feature, factor] of factors.entries())
    if (factor === 0) frequencies[retainedFeatures?.[feature] ?? feature] = 1;
  const selected = [...frequencies.keys()]
    .filter((feature) => frequencies[feature] >= threshold)
    .sort((first, second) => frequencies[second] - frequencies[first])
    .map((feature) => featureNames[feature]);
  const falseSelectionBound = featuresPerSubsample ** 2 / boundDivisor;
  const exceedsBound = falseSelectionBound > maxFalseSelections && !options.featuresPerSubsample;
  const warnings = exceedsBound
    ? [
        `With ${candidateCount} features, the least bound on false selections is ${formatNumber(falseSelectionBound, 3)}, above maxFalseSelections.`,
      ]
    : [];
  const result = {
    featureNames,
    frequencies,
    selected,
    falseSelectionBound,
    threshold,
    featuresPerSubsample,
    subsampleCount,
  };
  return Object.freeze(withDisplay({ ...result, ...(yield* getFitStatus(warnings)) }, createStabilityReport));
}
