// The first step of every fit: validates x, y and the per-row parameters, and converts them to one internal form.
//
// An estimator spreads `createCommonRules()` into its rules, and passes its options to `readTrainingData`.
// - `trialCounts` arrives as one row per outcome, with y 0 or 1 and the count in `weights`, so a weighted solver needs
//   no more. Statistics that are defined on the caller's rows, such as the deviance, read `aggregated`.
// - `time` arrives as `times`. Only `ValidationPolicy` reads it, so pass the whole `TrainingData` to the policy.

import { formatValue, ShrinkfitError } from "../core/errors.ts";
import { createIndexRange } from "../core/random.ts";
import type { FormulaOptions } from "../formula/fitted-formula.ts";
import type { AbsorbedFactor } from "../formula/fixed-effects.ts";
import { SparseMatrix } from "../linalg/sparse-matrix.ts";
import { takeSparseColumns } from "../linalg/sparse-slices.ts";
import { takeColumnRows, takeFloat64 } from "../table/column.ts";
import { type Features, getColumnNames, type Input, readFeatures, takeFeatureRows } from "../table/input.ts";
import {
  type ArgumentColumn,
  factorizeArgument,
  readFiniteNumbers,
  readPerRowArgument,
  readTrialCounts,
} from "../table/per-row.ts";
import { inferSchema, type Schema } from "../table/schema.ts";
import { Table } from "../table/table.ts";
import { detectTimes, readTimes } from "../table/time.ts";
import { type FoldsOption, isSplitList } from "./folds-option.ts";
import {
  applyReferenceLevels,
  assertNoFormula,
  expandFormula,
  type FormulaSupport,
  readResponse,
} from "./formula-input.ts";
import { readEvents } from "./survival.ts";
import type { AggregatedRows, TrainingRows } from "./training-rows.ts";
import { expandOutcomes } from "./trials.ts";
import type { Given, Label, PerRow, Target } from "./types.ts";

export type { AggregatedRows, TrainingRows };

/** Validated training data, with the schema of its features. Text is coded by `schema.levels`. */
export interface TrainingData extends TrainingRows {
  readonly schema: Schema;
  /** The terms after a formula's `|`, for an estimator that absorbs them. */
  readonly absorbedFactors?: readonly AbsorbedFactor[];
}

/** `features` without the columns named by the strings in `droppedNames`. */
export function dropColumns(features: Features, droppedNames: readonly unknown[]): Features {
  if (!droppedNames.some((name) => typeof name === "string")) return features;
  const names = getColumnNames(features);
  const retainedIndices = [...names.keys()].filter((index) => !droppedNames.includes(names[index]));
  if (features instanceof SparseMatrix) return takeSparseColumns(features, retainedIndices);
  return new Table(
    features.rows,
    retainedIndices.map((index) => names[index]),
    retainedIndices.map((index) => features.columns[index]),
  );
}

type RowOptions = Given & { readonly folds?: FoldsOption };
type InputRows = TrainingRows & Partial<AggregatedRows>;

function toOutcomeRows({ trialCounts, ...rows }: InputRows): TrainingRows {
  return trialCounts ? expandOutcomes({ ...rows, trialCounts }) : rows;
}

/**
 * Reads and checks the arguments of a linear model's fit, whose `y` may be a formula. `options.folds` is read only
 * where it gives each row's fold.
 */
export function readTrainingData(
  x: Input,
  y: Target,
  options: RowOptions & Omit<FormulaOptions, "coding"> = {},
  formulaSupport: FormulaSupport = {},
): TrainingData {
  const inputRows = readInputRows(x, y, options);
  const { formula } = inputRows.target;
  const { schema, ...rows } = formula
    ? expandFormula(inputRows, formula, options, formulaSupport)
    : { ...inputRows, ...applyReferenceLevels(inferSchema(inputRows.features), options.referenceLevels) };
  return { ...toOutcomeRows(rows), schema };
}

/** {@link readTrainingData} without sorting the levels, for an estimator that takes no formula. */
export function readTrainingRows(x: Input, y: Target, options?: RowOptions): TrainingRows {
  const features = readFeatures(x);
  assertNoFormula(features, y);
  return readRowsWithFormula(features, y, options);
}

/** {@link readTrainingRows} for a meta-estimator: a formula stays unexpanded, in `target.formula`. */
export function readRowsWithFormula(x: Input, y: Target, options?: RowOptions): TrainingRows {
  return toOutcomeRows(readInputRows(x, y, options));
}

function readInputRows(x: Input, yOrFormula: Target, options: RowOptions = {}): InputRows {
  const {
    features: inputFeatures,
    y,
    formula,
    responseNames,
    predictorNames,
  } = readResponse(readFeatures(x), yOrFormula, options.weights);
  if (inputFeatures.rows === 0) throw new ShrinkfitError("TOO_FEW_ROWS", "x has no rows. Pass at least 1 row.");
  const { offset, groups, time, event, strata } = options;
  const folds = typeof options.folds === "number" || isSplitList(options.folds) ? undefined : options.folds;
  const readAllRows = (parameterName: string, argumentValue: PerRow<unknown>): ArgumentColumn =>
    readPerRowArgument(parameterName, argumentValue, inputFeatures, inputFeatures.rows);
  const weights =
    options.weights === undefined ? undefined : readFiniteNumbers(readAllRows("weights", options.weights), 0);
  const trialCounts =
    options.trialCounts === undefined
      ? undefined
      : readTrialCounts(readAllRows("trialCounts", options.trialCounts), readAllRows("y", y), weights);
  const sourceRowIndices =
    weights?.includes(0) || trialCounts?.includes(0)
      ? createIndexRange(inputFeatures.rows).filter((row) => weights?.[row] !== 0 && trialCounts?.[row] !== 0)
      : undefined;
  if (sourceRowIndices?.length === 0) {
    throw new ShrinkfitError(
      "TOO_FEW_ROWS",
      `All ${trialCounts ? "trialCounts or " : ""}weights are 0. At least 1 row must have a positive weight.`,
    );
  }

  function readArgument(parameterName: string, argumentValue: PerRow<unknown>): ArgumentColumn {
    const { column, ...names } = readAllRows(parameterName, argumentValue);
    return { column: sourceRowIndices ? takeColumnRows(column, sourceRowIndices) : column, ...names, sourceRowIndices };
  }

  const target = { ...readArgument("y", y), formula };
  const reservedNames = [...responseNames, options.weights, options.trialCounts, offset, groups, folds, event, strata];
  const predictors = dropColumns(
    inputFeatures,
    reservedNames.filter((name) => !predictorNames.includes(name as string)),
  );
  const features = sourceRowIndices ? takeFeatureRows(predictors, sourceRowIndices) : predictors;
  if (!formula && (features instanceof SparseMatrix ? features.columns : features.names.length) === 0)
    throw new ShrinkfitError("INVALID_INPUT", "x has no feature columns. Pass at least 1.");
  return {
    rowCount: features.rows,
    inputRowCount: inputFeatures.rows,
    features,
    target,
    weights: weights && sourceRowIndices ? takeFloat64(weights, sourceRowIndices) : weights,
    offset: offset === undefined ? undefined : readFiniteNumbers(readArgument("offset", offset)),
    groups: groups === undefined ? undefined : factorizeArgument(readArgument("groups", groups)).codes,
    events: event === undefined ? undefined : readEvents(readArgument("event", event)),
    hazardStrata: strata === undefined ? undefined : readArgument("strata", strata),
    foldIds: folds === undefined ? undefined : factorizeArgument(readArgument("folds", folds)).codes,
    times: time === undefined ? undefined : readTimeOrder(time, features.rows, readArgument),
    trialCounts: trialCounts && sourceRowIndices ? takeFloat64(trialCounts, sourceRowIndices) : trialCounts,
    sourceRowIndices,
  };
}

/** The `time` option as numbers. `readArgument` reads its values for the `rowCount` retained rows. */
export function readTimeOrder(
  time: NonNullable<Given["time"]>,
  rowCount: number,
  readArgument: (parameterName: string, argumentValue: PerRow<unknown>) => ArgumentColumn,
): Float64Array {
  if (time === true) return new Float64Array(createIndexRange(rowCount));
  const argumentColumn = readArgument("time", time);
  if (argumentColumn.column.type !== "text") return readFiniteNumbers(argumentColumn);
  const values = detectTimes(argumentColumn)?.times ?? readTimes(argumentColumn, undefined);
  return readFiniteNumbers({ ...argumentColumn, column: { type: "date", values } });
}

/** A validation set with `trialCounts` as one weighted row per outcome. It inherits a column name from the fit. */
export function expandValidationSet(
  validation: Exclude<Given["validation"], number | undefined> & Pick<Given, "offset">,
  fitTrialCounts: Given["trialCounts"],
): typeof validation {
  const { trialCounts = typeof fitTrialCounts === "string" ? fitTrialCounts : undefined } = validation;
  if (trialCounts === undefined) return validation;
  const { features, target, weights, offset } = readTrainingRows(validation.x, validation.y, {
    ...validation,
    trialCounts,
  });
  return { x: features, y: readFiniteNumbers(target), weights, ...(offset && { offset }) };
}

/** Class labels: the sorted distinct `classes`, and each row's index into them. */
export interface EncodedClasses {
  readonly classes: readonly Label[];
  readonly codes: Int32Array;
}

/** More classes than this are almost surely a numeric target or an id. */
const MAX_CLASS_COUNT = 1000;
const MAX_FRACTIONAL_CLASS_COUNT = 20;

/** Reads a classifier's target. Throws on a single class, and on a target that appears continuous. */
export function readClasses(target: ArgumentColumn): EncodedClasses {
  const { codes, distinctValues } = factorizeArgument(target);
  const classes = target.column.type === "boolean" ? distinctValues.map(Boolean) : [...distinctValues];
  if (classes.length < 2) {
    throw new ShrinkfitError(
      "INVALID_INPUT",
      `${target.argumentName} has only the class ${formatValue(classes[0])}. A classifier requires at least 2 classes.`,
    );
  }
  const isContinuous =
    classes.length > MAX_FRACTIONAL_CLASS_COUNT && classes.some((label) => typeof label === "number" && label % 1);
  if (isContinuous || classes.length > MAX_CLASS_COUNT) {
    throw new ShrinkfitError(
      "TOO_LARGE",
      `${target.argumentName} has ${classes.length} classes, and the limit is ${isContinuous ? `${MAX_FRACTIONAL_CLASS_COUNT} for non-integer labels` : MAX_CLASS_COUNT}. For a numeric target, fit a regressor; for rates, pass the success counts as y and the totals as trialCounts.`,
    );
  }
  const areRates =
    classes.every((label) => typeof label === "number" && label >= 0 && label <= 1) &&
    classes.some((label) => +label % 1);
  if (areRates) {
    throw new ShrinkfitError(
      "INVALID_INPUT",
      `${target.argumentName} contains rates, such as ${classes.find((label) => +label % 1)}, but a classifier requires labels. ` +
        "Pass the success counts as y and the totals as trialCounts, or fit a regressor.",
      { columnName: target.columnName },
    );
  }
  const nonFiniteLabel = classes.find((label) => typeof label === "number" && !Number.isFinite(label));
  if (nonFiniteLabel !== undefined)
    throw new ShrinkfitError(
      "INVALID_INPUT",
      `${target.argumentName} contains ${nonFiniteLabel}. Labels must be finite.`,
    );
  return { classes: Object.freeze(classes), codes };
}
