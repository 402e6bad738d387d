// Choosing an estimator's options by cross-validation.

import { type Report, withDisplay } from "../core/display.ts";
import { formatValue, ShrinkfitError } from "../core/errors.ts";
import {
  booleanRule,
  checkOptions,
  createEnumRule,
  createIntegerRule,
  createNumberRule,
  isList,
  withForeignNames,
} from "../core/options.ts";
import type { FitStatus } from "../core/progress.ts";
import { createRandom, type Random } from "../core/random.ts";
import { toEstimatorArguments } from "../model/formula-input.ts";
import { collapseOutcomes } from "../model/trials.ts";
import type { Estimator, Given, Model, ModelOfFamily, Target } from "../model/types.ts";
import { type FitTask, getFitStatus, runFit } from "../runtime/fit-runner.ts";
import type { Input } from "../table/input.ts";
import { createEvaluationRules, type EvaluationOptions, evaluateEstimators, planFolds } from "./evaluation.ts";
import {
  checkEstimator,
  createFitParameterRules,
  fitOnSubset,
  getFitParameters,
  getTargetValues,
} from "./meta-estimator.ts";
import { createScoreTable, type Ranking, rankScores, type Scored } from "./scores.ts";

/** An estimator whose third argument takes `Parameters` plus the per-row fit parameters, like every `fitSomething`. */
export type Tunable<Parameters, Fitted extends Model> = (x: Input, y: never, options: Parameters & Given) => Fitted;

/** The values to try for each parameter. */
export type ParameterGrid<Parameters> = { readonly [Name in keyof Parameters]?: readonly Parameters[Name][] };

/** Numbers to draw from, both ends included. */
export interface ParameterRange<Limit = number> {
  readonly min: Limit;
  readonly max: Limit;
  /** "log" samples log-uniformly. Default "linear". */
  readonly scale?: "linear" | "log";
  /** Whether to draw integers. Default false. */
  readonly integer?: boolean;
}

/** For each parameter, the values to draw from or, for a number, a range. */
export type ParameterSpace<Parameters> = {
  readonly [Name in keyof Parameters]?: readonly Parameters[Name][] | ParameterRange<Parameters[Name]>;
};

/** Options of {@link randomSearch}. */
export interface RandomSearchOptions extends EvaluationOptions {
  /** How many distinct candidates to try. Default 20. */
  readonly trials?: number;
}

/** The result of {@link gridSearch} and {@link randomSearch}. */
export interface Search<Parameters = Record<string, unknown>, Fitted extends Model = Model> extends Ranking, FitStatus {
  readonly best: Parameters;
  /** Fitted on all rows with the best parameters. */
  readonly model: Fitted;
  /** Best first. The best score is optimistically biased: use nested cross-validation for an unbiased estimate. */
  readonly candidates: readonly (Scored & { readonly parameters: Parameters })[];
}

type Candidate = Record<string, unknown>;

const MAX_CANDIDATE_COUNT = 100_000;
const MAX_DISPLAY_CANDIDATES = 10;

/** Draws repeat in a small space, which counts as exhausted after this many draws per trial. */
const MAX_DRAWS_PER_TRIAL = 50;

function createSearchReport(search: Search): Report {
  const { candidates, folds: foldCount, best: bestParameters } = search;
  const names = Object.keys(bestParameters);
  const toCell = (value: unknown) =>
    typeof value === "number" || typeof value === "string" ? value : formatValue(value);
  const table = createScoreTable(search, candidates.slice(0, MAX_DISPLAY_CANDIDATES), names, ({ parameters }) =>
    names.map((name) => toCell(parameters[name])),
  );
  return {
    title: `Search of ${candidates.length} candidates on ${foldCount} folds, best first`,
    parts: [table, ...[...search.warnings, ...candidates[0].warnings].map((warning) => `Warning: ${warning}`)],
  };
}

function readParameterSpace(functionName: string, space: object): [string, unknown][] {
  const entries = typeof space === "object" && !isList(space) ? Object.entries(space ?? {}) : [];
  if (entries.length === 0) {
    const usage = `${functionName}(estimator, parameters, x, y) takes parameters such as { maxDepth: [3, 6] }`;
    throw new ShrinkfitError("INVALID_INPUT", `${usage}, but got ${formatValue(space)}.`);
  }
  const reservedEntry = entries.find(([name]) => Object.hasOwn(createFitParameterRules(), name));
  if (!reservedEntry) return entries;
  throw new ShrinkfitError(
    "INVALID_OPTION",
    `${functionName}: ${reservedEntry[0]} is a per-row fit parameter and cannot be searched. Pass it in options.`,
  );
}

function readChoices(functionName: string, name: string, values: unknown): unknown[] {
  if (isList(values) && values.length > 0) return Array.from(values);
  throw new ShrinkfitError(
    "INVALID_OPTION",
    `${functionName}: ${name} must be an array of candidate values; got ${formatValue(values)}.`,
  );
}

function* runSearch<Parameters, Fitted extends Model>(
  functionName: string,
  estimator: Tunable<Parameters, Fitted>,
  candidates: readonly Candidate[],
  [x, y, options]: [Input, Target, EvaluationOptions | undefined],
): FitTask<Search<NonNullable<Parameters>, Fitted>> {
  const fitCandidate = estimator as unknown as Estimator<Fitted>;
  const estimators = candidates.map((parameters) => ({ estimator: fitCandidate, parameters }));
  const plan = planFolds(functionName, x, y, options);
  const { ranking, estimatorScores } = yield* evaluateEstimators(plan, estimators);
  const order = rankScores(estimatorScores, ranking);
  const trainingRows = collapseOutcomes(plan.trainingRows);
  const best = candidates[order[0]];
  const model = yield* fitOnSubset(
    trainingRows.sourceRowIndices,
    fitCandidate,
    ...toEstimatorArguments(trainingRows.features, getTargetValues(trainingRows.target), trainingRows.target),
    { ...best, ...getFitParameters(trainingRows, plan.options.validation) },
  );
  const result = {
    ...ranking,
    ...(yield* getFitStatus()),
    best,
    model,
    candidates: order.map((index) => ({ parameters: candidates[index], ...estimatorScores[index] })),
  };
  return withDisplay(result, createSearchReport) as Search<NonNullable<Parameters>, Fitted>;
}

/** Cross-validates every combination of the grid's values on the same folds, and fits the best on all rows. */
export function gridSearch<Parameters, Fitted extends Model, const Family extends string | undefined = undefined>(
  estimator: Tunable<Parameters, Fitted>,
  grid: ParameterGrid<Parameters> & { readonly family?: readonly Family[] },
  x: Input,
  y: Target,
  options?: EvaluationOptions,
): Search<NonNullable<Parameters>, ModelOfFamily<Fitted, NonNullable<Parameters>, Family>>;
export function gridSearch<Parameters, Fitted extends Model>(
  estimator: Tunable<Parameters, Fitted>,
  grid: ParameterGrid<Parameters>,
  x: Input,
  y: Target,
  options?: EvaluationOptions,
): Search<NonNullable<Parameters>, Fitted> {
  return runFit(createGridSearchTask(estimator, grid, x, y, options), options);
}

/** The task that {@link gridSearch} runs. */
export function* createGridSearchTask<Parameters, Fitted extends Model>(
  estimator: Tunable<Parameters, Fitted>,
  grid: ParameterGrid<Parameters>,
  x: Input,
  y: Target,
  options?: EvaluationOptions,
): FitTask<Search<NonNullable<Parameters>, Fitted>> {
  checkEstimator("The first argument of gridSearch", estimator);
  let candidates: Candidate[] = [{}];
  for (const [name, values] of readParameterSpace("gridSearch", grid)) {
    const choices = readChoices("gridSearch", name, values);
    if (candidates.length * choices.length > MAX_CANDIDATE_COUNT) {
      throw new ShrinkfitError(
        "TOO_LARGE",
        `The grid has more than ${MAX_CANDIDATE_COUNT} combinations. Use randomSearch.`,
      );
    }
    candidates = candidates.flatMap((candidate) => choices.map((choice) => ({ ...candidate, [name]: choice })));
  }
  return yield* runSearch("gridSearch", estimator, candidates, [x, y, options]);
}

function createRangeSampler(argumentName: string, range: ParameterRange): (random: Random) => number {
  const rules = {
    min: createNumberRule(),
    max: createNumberRule(),
    scale: createEnumRule("linear", "log"),
    integer: booleanRule,
  };
  const { min, max, scale, integer } = checkOptions(argumentName, range, rules);
  const [lowerBound, upperBound] = integer ? [Math.ceil(min), Math.floor(max)] : [min, max];
  if (!(lowerBound <= upperBound && (scale !== "log" || min > 0))) {
    const requirement = `min <= max${scale === "log" ? " and min > 0" : ""}`;
    throw new ShrinkfitError(
      "INVALID_OPTION",
      `${argumentName} must have ${requirement}; got min ${min} and max ${max}.`,
    );
  }
  const end = integer ? upperBound + 1 : upperBound;
  return (random) => {
    const value =
      scale === "log" ? lowerBound * (end / lowerBound) ** random() : lowerBound + (end - lowerBound) * random();
    return Math.min(upperBound, integer ? Math.floor(value) : value);
  };
}

function drawCandidates(space: object, trialCount: number, random: Random): Candidate[] {
  // A list is sampled by index, so that a duplicate candidate is detected for any value type.
  const parameters = readParameterSpace("randomSearch", space).map(([name, values]) => {
    const isRange = typeof values === "object" && values !== null && !isList(values);
    const choices = isRange ? undefined : readChoices("randomSearch", name, values);
    const range = choices ? { min: 0, max: choices.length - 1, integer: true } : (values as ParameterRange);
    return { name, choices, drawValue: createRangeSampler(`randomSearch: the range of ${name}`, range) };
  });
  const candidates = new Map<string, Candidate>();
  for (let attempt = 0; attempt < MAX_DRAWS_PER_TRIAL * trialCount && candidates.size < trialCount; attempt++) {
    const drawnValues = parameters.map(({ drawValue }) => drawValue(random));
    const entries = parameters.map(({ name, choices }, index) => [
      name,
      choices ? choices[drawnValues[index]] : drawnValues[index],
    ]);
    candidates.set(drawnValues.join(), Object.fromEntries(entries));
  }
  return [...candidates.values()];
}

/** Cross-validates random candidates on the same folds, and fits the best on all rows. */
export function randomSearch<Parameters, Fitted extends Model, const Family extends string | undefined = undefined>(
  estimator: Tunable<Parameters, Fitted>,
  space: ParameterSpace<Parameters> & { readonly family?: readonly Family[] },
  x: Input,
  y: Target,
  options?: RandomSearchOptions,
): Search<NonNullable<Parameters>, ModelOfFamily<Fitted, NonNullable<Parameters>, Family>>;
export function randomSearch<Parameters, Fitted extends Model>(
  estimator: Tunable<Parameters, Fitted>,
  space: ParameterSpace<Parameters>,
  x: Input,
  y: Target,
  options?: RandomSearchOptions,
): Search<NonNullable<Parameters>, Fitted> {
  return runFit(createRandomSearchTask(estimator, space, x, y, options), options);
}

/** The task that {@link randomSearch} runs. */
export function* createRandomSearchTask<Parameters, Fitted extends Model>(
  estimator: Tunable<Parameters, Fitted>,
  space: ParameterSpace<Parameters>,
  x: Input,
  y: Target,
  options?: RandomSearchOptions,
): FitTask<Search<NonNullable<Parameters>, Fitted>> {
  checkEstimator("The first argument of randomSearch", estimator);
  const { trials: trialCount = 20, ...evaluationOptions } = checkOptions("randomSearch", options, {
    ...createEvaluationRules(),
    trials: withForeignNames(createIntegerRule(1, MAX_CANDIDATE_COUNT), "n_iter", "iterations"),
  });
  const candidates = drawCandidates(space, trialCount, createRandom(evaluationOptions.seed, "search"));
  // With deterministic folds, the seed applies only to candidate sampling.
  const areFoldsFixed = evaluationOptions.time !== undefined || typeof (evaluationOptions.folds ?? 0) !== "number";
  return yield* runSearch("randomSearch", estimator, candidates, [
    x,
    y,
    areFoldsFixed ? { ...evaluationOptions, seed: undefined } : evaluationOptions,
  ]);
}
