// Supervised encoders. The training rows are cross-fitted: each is encoded from the other folds only.

import { ShrinkfitError } from "../core/errors.ts";
import {
  booleanRule,
  checkOptions,
  createArrayRule,
  createIntegerRule,
  createNumberRule,
  type OptionRule,
  type OptionRules,
  withForeignNames,
} from "../core/options.ts";
import { createIndexRange } from "../core/random.ts";
import { computeWeightedMean } from "../metrics/mean.ts";
import { createCommonRules } from "../model/common-options.ts";
import { readClasses } from "../model/training-data.ts";
import { computeTrialsPerRow } from "../model/training-rows.ts";
import { MISSING_CODE, type NumericColumn, UNSEEN_CODE } from "../table/column.ts";
import type { Features } from "../table/input.ts";
import { type ArgumentColumn, readFiniteNumbers } from "../table/per-row.ts";
import { markRareLevels } from "../table/rare-levels.ts";
import { countCodes } from "../validation/folds.ts";
import { ValidationPolicy } from "../validation/policy.ts";
import { detectRepeats } from "../validation/repeats.ts";
import { replaceColumns } from "./column-operations.ts";
import { getEncodedNames, type LevelValues, levelValuesSpec } from "./level-values.ts";
import { getObservedCodes, getTextColumn, isCategorical, isText, lookUpLevels, replaceMissingCodes } from "./levels.ts";
import { type BuiltInStep, createColumnsRule, defineStep, type FitContext, type StepOptions } from "./step.ts";
import { computeTargetStatistic, type TargetStatisticOptions } from "./target-statistic.ts";

/** Options of the supervised encoders. */
export interface CrossFitOptions extends StepOptions {
  /** Shrinks each level's mean toward the overall mean, with a prior weight of this many rows. Default 20. */
  readonly smoothing?: number;
  /** The number of folds for cross-fitting the training rows. Default 5. */
  readonly folds?: number;
  /** Default: the pipeline's, or 0. */
  readonly seed?: number;
}

/** Options of {@link targetEncoder}. */
export interface TargetEncoderOptions extends CrossFitOptions {
  /** Whether y holds classes, each of which gets a column where there are more than two. Default: true for text. */
  readonly classes?: boolean;
}

/** Options of {@link rateLevelEncoder}. */
export interface RateLevelOptions extends CrossFitOptions {
  /** Increasing thresholds on (level rate − overall rate); each one exceeded adds 1. Default ±0.02 and ±0.04. */
  readonly cuts?: readonly number[];
}

/** The target that is averaged by level for one output column. */
interface OutputTarget {
  readonly suffix: string;
  readonly target: Float64Array;
}

/** Converts `means` to encodings in place. `priors` has one overall mean per element, or a single one for all. */
type Discretizer = (means: Float64Array, priors: Float64Array) => void;

/** From this variance of a cell's success count, fitting its sampling noise adds about 1% to the log loss. */
const MIN_LARGE_CELL_VARIANCE = 10;
/** With this mean row count per level, a row's own y has little influence on its level's mean. */
const MIN_SAFE_ROWS_PER_LEVEL = 20;
/** This many repeated levels leak no more than the coefficients of their indicators would. */
const MAX_SAFE_LEVEL_COUNT = 10;

function createCrossFitRules(): OptionRules<CrossFitOptions> {
  return {
    columns: createColumnsRule(),
    smoothing: withForeignNames(createNumberRule({ min: 0 }), "smooth"),
    folds: withForeignNames(createIntegerRule(2, 100), "cv"),
    seed: createCommonRules().seed,
  };
}

function createClassOutputs(target: ArgumentColumn): OutputTarget[] {
  const { classes, codes } = readClasses(target);
  const createIndicator = (classCode: number): Float64Array =>
    new Float64Array(codes).map((code) => Number(code === classCode));
  if (classes.length === 2) return [{ suffix: "", target: new Float64Array(codes) }];
  return classes.map((label, code) => ({ suffix: `.${label}`, target: createIndicator(code) }));
}

/**
 * The rows of cells with so many trials that excluding a fold of them would hardly change their encoding. A row gets
 * only one value, so these are encoded from all trials, and smaller cells from the other folds' cells.
 */
function findLargeCellRows({ counts, cellIds, groups, times }: FitContext, target: Float64Array): Int32Array {
  if (!counts || !cellIds || groups || times) return new Int32Array(0);
  const cellCounts = new Float64Array(countCodes(cellIds));
  for (let row = 0; row < counts.length; row++) cellCounts[cellIds[row]] += counts[row];
  const rate = computeWeightedMean(
    target.map((value) => Number(value === target[0])),
    counts,
  );
  return createIndexRange(counts.length).filter(
    (row) => cellCounts[cellIds[row]] * rate * (1 - rate) >= MIN_LARGE_CELL_VARIANCE,
  );
}

function wouldLeakTarget({ levels }: LevelValues, rowCount: number): boolean {
  return levels.some(
    ({ length }) => length > Math.max(rowCount / MIN_SAFE_ROWS_PER_LEVEL, Math.min(rowCount / 2, MAX_SAFE_LEVEL_COUNT)),
  );
}

/** Computes each level's mean on all rows, for encoding new rows, and encodes the training rows out of fold. */
function crossFitEncoder(
  inputContext: FitContext,
  outputs: readonly OutputTarget[],
  { smoothing: trialSmoothing = 20, folds: foldCount, seed = inputContext.seed }: CrossFitOptions,
  discretizeMeans?: Discretizer,
): LevelValues & { transformed: Features } {
  const context = detectRepeats(inputContext);
  const smoothing = trialSmoothing / computeTrialsPerRow(context);
  const largeCellRows = findLargeCellRows(context, outputs[0].target);
  const { rowCount, features, input, columnIndices, weights, sourceRowIndices } = context;
  // Offset the seed, so that these folds are independent of the downstream estimator's folds.
  const folds = new ValidationPolicy(context, { seed: (seed ?? 0) + 0.5 }).createCrossFittingFolds(foldCount);
  const options: TargetStatisticOptions = { folds, smoothing, weights, unknownValue: discretizeMeans && Number.NaN };
  const foldPriors = outputs.map(({ target }) =>
    discretizeMeans
      ? computeTargetStatistic(new Int32Array(rowCount).fill(MISSING_CODE), 0, target, {
          folds,
          smoothing,
          weights,
        }).encodeRows(new Float64Array(rowCount))
      : undefined,
  );
  const suffixes = outputs.map(({ suffix }) => suffix);
  const levels: (readonly string[])[] = [];
  const values: Float64Array[][] = [];

  function encodeColumn(selectionIndex: number): NumericColumn[] {
    const column = getTextColumn(features, columnIndices[selectionIndex]);
    const missingCode = column.levels.length;
    const codes = replaceMissingCodes(column.codes, missingCode);
    const observedCodes = getObservedCodes(column);
    levels[selectionIndex] = markRareLevels(Object.freeze(observedCodes.map((code) => column.levels[code])), column);
    values[selectionIndex] = [];
    return outputs.map(({ target }, outputIndex) => {
      const { levelMeans, prior, encodeRows } = computeTargetStatistic(codes, missingCode + 1, target, options);
      const lookupTable = new Float64Array(observedCodes.length - UNSEEN_CODE);
      lookupTable.set([options.unknownValue ?? prior, levelMeans[missingCode]]);
      for (let level = 0; level < observedCodes.length; level++)
        lookupTable[level - UNSEEN_CODE] = levelMeans[observedCodes[level]];
      const encodedValues = encodeRows(new Float64Array(rowCount));
      for (const row of largeCellRows) encodedValues[row] = levelMeans[codes[row]];
      discretizeMeans?.(lookupTable, Float64Array.of(prior));
      discretizeMeans?.(encodedValues, foldPriors[outputIndex] as Float64Array);
      values[selectionIndex].push(lookupTable);
      if (!sourceRowIndices) return { type: "number", values: encodedValues };
      // Zero-weight rows did not contribute to the fit, so they are encoded as new rows.
      const allEncodedValues = lookUpLevels(
        getTextColumn(input, columnIndices[selectionIndex]),
        levels[selectionIndex],
        lookupTable,
        new Float64Array(input.rows),
      );
      for (let row = 0; row < rowCount; row++) allEncodedValues[sourceRowIndices[row]] = encodedValues[row];
      return { type: "number", values: allEncodedValues };
    });
  }

  const transformed = replaceColumns(input, columnIndices, getEncodedNames(context, suffixes), encodeColumn);
  return { levels, suffixes, values, transformed };
}

/** Replaces each level by the smoothed mean of y on its rows. An unseen level gets the overall mean. */
export function targetEncoder(options?: TargetEncoderOptions): BuiltInStep<LevelValues> {
  const validatedOptions = checkOptions("targetEncoder", options, {
    ...createCrossFitRules(),
    classes: withForeignNames(booleanRule, "target_type"),
  });
  function fitState(context: FitContext) {
    const { target } = context;
    const isClassification = validatedOptions.classes ?? isText(target.column);
    return crossFitEncoder(
      context,
      isClassification ? createClassOutputs(target) : [{ suffix: "", target: readFiniteNumbers(target) }],
      validatedOptions,
    );
  }
  const { columns } = validatedOptions;
  return defineStep({
    name: "targetEncoder",
    options,
    transformerSpec: levelValuesSpec,
    columns,
    isDefaultColumn: isCategorical,
    requiresTarget: true,
    wouldLeakTarget,
    fitState,
  });
}

/** For two classes, the indicator of the second. Numeric y is used unchanged if it is in [0, 1] or `cuts` is given. */
function readRates(target: ArgumentColumn, hasCustomCuts: boolean): OutputTarget[] {
  const values = isText(target.column) ? undefined : readFiniteNumbers(target);
  if (values && (hasCustomCuts || values.every((value) => value >= 0 && value <= 1)))
    return [{ suffix: "", target: values }];
  const secondValue = values?.find((value) => value !== values[0]);
  const outputs = values?.some((value) => value !== values[0] && value !== secondValue)
    ? []
    : createClassOutputs(target);
  if (outputs.length === 1) return outputs;
  throw new ShrinkfitError(
    "INVALID_INPUT",
    `rateLevelEncoder requires two classes or rates from 0 to 1 in ${target.argumentName}. Use targetEncoder, or pass cuts in the units of a numeric y.`,
  );
}

function createCutsRule(): OptionRule {
  const isIncreasing = (cuts: number[]): boolean => cuts.every((cut, index) => index === 0 || cut > cuts[index - 1]);
  return {
    description: "an array of increasing numbers, such as [-0.04, -0.02, 0.02, 0.04]",
    accepts: (value) => createArrayRule(createNumberRule()).accepts(value) && isIncreasing(value as number[]),
  };
}

/**
 * Replaces each level by an ordinal code from 1 to 5, by binning its smoothed rate minus the overall rate at `cuts`.
 * An unseen level gets the code of the overall rate, which is 3.
 */
export function rateLevelEncoder(options?: RateLevelOptions): BuiltInStep<LevelValues> {
  const validatedOptions = checkOptions("rateLevelEncoder", options, {
    ...createCrossFitRules(),
    cuts: createCutsRule(),
  });
  const cuts = Float64Array.from(validatedOptions.cuts ?? [-0.04, -0.02, 0.02, 0.04]);
  const discretizeMeans: Discretizer = (means, priors) => {
    for (let index = 0; index < means.length; index++) {
      const difference = means[index] - priors[priors.length === 1 ? 0 : index] || 0;
      let level = 1;
      for (let cut = 0; cut < cuts.length; cut++) level += Number(difference > cuts[cut]);
      means[index] = level;
    }
  };
  const fitState = (context: FitContext) =>
    crossFitEncoder(context, readRates(context.target, "cuts" in validatedOptions), validatedOptions, discretizeMeans);
  const { columns } = validatedOptions;
  return defineStep({
    name: "rateLevelEncoder",
    options,
    transformerSpec: levelValuesSpec,
    columns,
    isDefaultColumn: isCategorical,
    requiresTarget: true,
    wouldLeakTarget,
    fitState,
  });
}
