// The public functions by name, which is how both threads refer to them.
import { getFactoryCall } from "../core/factory-calls.ts";
import * as classifiers from "../entries/classifiers.ts";
import * as linear from "../entries/linear.ts";
import * as metrics from "../entries/metrics.ts";
import * as penalized from "../entries/penalized.ts";
import * as preprocessing from "../entries/preprocessing.ts";
import * as selection from "../entries/selection.ts";
import * as trees from "../entries/trees.ts";
import type { AnyFunction } from "../runtime/fit-runner.ts";

/** The functions that are a single `runFit` call. */
const TASK_FUNCTION_PATTERN =
  /^fit[A-Z]|Search$|Path$|^(bestSubsets|crossValidate|compareModels|selectStableFeatures)$/;

function listBuiltIns(): Record<string, unknown> {
  return { ...classifiers, ...linear, ...metrics, ...penalized, ...preprocessing, ...selection, ...trees };
}

/** The public function called `name`. */
export function getBuiltIn(name: string): AnyFunction {
  return listBuiltIns()[name] as AnyFunction;
}

/** The name under which `value` is exported, if it is. */
export function findBuiltInName(value: unknown): string | undefined {
  return Object.entries(listBuiltIns()).find(([, builtIn]) => builtIn === value)?.[0];
}

/** Whether `captureTask` applies to `estimator`. */
export function isTaskFunction(estimator: AnyFunction): boolean {
  return getFactoryCall(estimator) !== undefined || TASK_FUNCTION_PATTERN.test(findBuiltInName(estimator) ?? "");
}

/** Whether the result of `estimator` can be sent between threads. A path has no saved form. */
export function hasTransferableResult(estimator: AnyFunction): boolean {
  return !findBuiltInName(estimator)?.endsWith("Path");
}
