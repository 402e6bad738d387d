// Helpers for forwarding validated rows to another estimator, as cross-validation and pipelines do.

import { formatValue, ShrinkfitError } from "../core/errors.ts";
import { deferredRule, type OptionRules } from "../core/options.ts";
import { toSourceRowError } from "../core/row-error.ts";
import { createCommonRules } from "../model/common-options.ts";
import type { AggregatedRows, TrainingRows } from "../model/training-data.ts";
import type { Given, Label, Model } from "../model/types.ts";
import { type FitTask, runNestedFit } from "../runtime/fit-runner.ts";
import { factorizeColumn } from "../table/column.ts";
import { type ArgumentColumn, factorizeArgument, readFiniteNumbers } from "../table/per-row.ts";

/** A numeric target with at most this many distinct values may be classes. */
const MAX_NUMERIC_CLASS_COUNT = 20;

/** The rules for the per-row fit parameters. */
export function createFitParameterRules(): OptionRules<Given> {
  const { weights, groups, trialCounts, time } = createCommonRules();
  return {
    weights,
    groups,
    trialCounts,
    time,
    event: deferredRule,
    strata: deferredRule,
    offset: deferredRule,
    validation: deferredRule,
  };
}

/** Throws if `estimator` is not a function, for example a fitted model. */
export function checkEstimator(argumentName: string, estimator: unknown): void {
  if (typeof estimator === "function") return;
  throw new ShrinkfitError(
    "INVALID_INPUT",
    `${argumentName} must be a function that fits a model, such as fitLasso or (x, y, given) => fitLasso(x, y, { ...given, lambda }).`,
  );
}

/** Throws unless an estimator's return value is a model. */
export function checkModel<Fitted extends Model>(model: Fitted): Fitted {
  if (typeof model?.predict === "function") return model;
  throw new ShrinkfitError(
    "INVALID_INPUT",
    `The estimator returned ${formatValue(model)}, but must return a model with predict.`,
  );
}

/** `target` as the `y` argument of another call. Throws on a missing value. */
export function getTargetValues(target: ArgumentColumn): ArrayLike<Label> {
  const { column } = target;
  if (column.type === "number" || column.type === "date") return readFiniteNumbers(target);
  const { codes, distinctValues } = factorizeArgument(target);
  const classes = column.type === "boolean" ? distinctValues.map(Boolean) : distinctValues;
  const labels = new Array<Label>(codes.length);
  for (let row = 0; row < codes.length; row++) labels[row] = classes[codes[row]];
  return labels;
}

/** Each row's class code, if `target` appears categorical and should be used for stratification. */
export function inferClassCodes(target: ArgumentColumn): Int32Array | undefined {
  const { column } = target;
  if (column.type === "text") return factorizeArgument(target).codes;
  const values = readFiniteNumbers(target);
  // The first 1000 rows rule out most continuous targets without factorizing the whole column.
  if (new Set(values.subarray(0, 1000)).size > MAX_NUMERIC_CLASS_COUNT) return undefined;
  const { codes, distinctValues } = factorizeColumn(column);
  return distinctValues.length <= Math.min(MAX_NUMERIC_CLASS_COUNT, values.length / 2) ? codes : undefined;
}

/** The per-row fit parameters, omitting undefined keys. */
export function getFitParameters(
  { weights, trialCounts, offset, groups, times, events, hazardStrata }: TrainingRows & Partial<AggregatedRows>,
  validation?: Given["validation"],
): Given {
  const strata = hazardStrata && getTargetValues(hazardStrata);
  const entries = Object.entries({
    weights,
    trialCounts,
    offset,
    groups,
    time: times,
    event: events,
    strata,
    validation,
  });
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}

/** Fits `estimator` on a subset of the caller's rows. A row error gets the index from `sourceRowIndices`. */
export function* fitOnSubset<Arguments extends readonly unknown[], Fitted extends Model>(
  sourceRowIndices: Int32Array | undefined,
  estimator: (...args: Arguments) => Fitted,
  ...args: Arguments
): FitTask<Fitted> {
  try {
    return checkModel(yield* runNestedFit(estimator, ...args));
  } catch (error) {
    throw toSourceRowError(error, sourceRowIndices);
  }
}
