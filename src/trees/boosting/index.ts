import { formatValueList, ShrinkfitError } from "../../core/errors.ts";
import { assertOptionsUnset, checkOptions } from "../../core/options.ts";
import { createLoss } from "../../loss/families.ts";
import type { Loss } from "../../loss/loss.ts";
import { readClasses } from "../../model/training-data.ts";
import type { Label, Target } from "../../model/types.ts";
import type { Input } from "../../table/input.ts";
import {
  type ArgumentColumn,
  createInvalidValueError,
  factorizeArgument,
  readFiniteNumbers,
} from "../../table/per-row.ts";
import { GbdtClassifier, GbdtRegressor, type GbdtRegressorState } from "../boosted-model.ts";
import { readTreeTrainingData } from "../features/levels.ts";
import { concatenateArrays } from "../features/rows.ts";
import { createCustomObjective } from "./custom-objective.ts";
import { type Dataset, toDataset } from "./dataset.ts";
import { fitBoostedState } from "./early-stopping.ts";
import { createFamilyObjective } from "./family-objective.ts";
import { createQuantileObjective, type Objective } from "./objectives.ts";
import {
  createGbdtRegressorRules,
  createGbdtRules,
  type GbdtOptions,
  type GbdtRegressorOptions,
  toSettings,
} from "./options.ts";

export type {
  CustomObjective,
  Derivatives,
  GbdtOptions,
  GbdtRegressorOptions,
  GossOptions,
  RegressionFamily,
  ValidationData,
} from "./options.ts";

import { type FitTask, runFit } from "../../runtime/fit-runner.ts";

function createUnsupportedOptionError(caller: string, option: string, reason: string): ShrinkfitError {
  return new ShrinkfitError("INVALID_OPTION", `${caller}: ${option} is not supported ${reason}. Remove the option.`);
}

/** Returns each validation row's index in the training `classes`. */
function matchClasses(target: ArgumentColumn, classes: readonly Label[]): Int32Array {
  const { codes, distinctValues: distinctLabels } = factorizeArgument(target);
  const classIndexByCode = distinctLabels.map((label) =>
    classes.indexOf(target.column.type === "boolean" ? Boolean(label) : label),
  );
  const classIndices = codes.map((code) => classIndexByCode[code]);
  const unknownClassRow = classIndices.indexOf(-1);
  if (unknownClassRow >= 0)
    throw createInvalidValueError(
      target,
      unknownClassRow,
      `It must be a class of the training rows: ${formatValueList(classes)}`,
    );
  return classIndices;
}

/**
 * Gradient-boosted trees for two or more classes, minimizing the log loss. Text columns and missing values need no
 * preprocessing, and by default early stopping selects the number of rounds.
 */
export function fitGbdtClassifier<Class extends Label = Label>(
  x: Input,
  y: Target<Class>,
  options?: GbdtOptions,
): GbdtClassifier<Class> {
  return runFit(createGbdtClassifierTask(x, y, options), options);
}

/** The task that {@link fitGbdtClassifier} runs. */
export function* createGbdtClassifierTask<Class extends Label = Label>(
  x: Input,
  y: Target<Class>,
  options?: GbdtOptions,
): FitTask<GbdtClassifier<Class>> {
  const caller = "fitGbdtClassifier";
  const checkedOptions = checkOptions(caller, options, createGbdtRules());
  const training = readTreeTrainingData(x, y, checkedOptions);
  const { classes, codes } = readClasses(training.target);
  const settings = toSettings(caller, checkedOptions, training);
  if (classes.length > 2 && training.offset)
    throw createUnsupportedOptionError(caller, "offset", "with more than two classes");
  if (classes.length > 2 && settings.monotone.some(Boolean))
    throw createUnsupportedOptionError(caller, "monotone", "with more than two classes");
  const dataset = toDataset(training, codes, checkedOptions, (target) => matchClasses(target, classes));
  const objective =
    classes.length > 2
      ? createFamilyObjective(dataset, createLoss("multinomial"), classes.length)
      : createFamilyObjective(dataset, createLoss("binomial"));
  return new GbdtClassifier({
    ...(yield* fitBoostedState({ dataset, objective, settings }, checkedOptions)),
    classes: classes as Class[],
  });
}

/** The loss that validates y and gives the link. The quantile and custom objectives share the Gaussian's. */
function createRegressionLoss({ objective = "squared", power }: GbdtRegressorOptions): Loss {
  const hasGaussianResponse =
    typeof objective === "function" || objective === "squared" || objective === "absolute" || objective === "quantile";
  return createLoss(hasGaussianResponse ? "gaussian" : objective, power);
}

/**
 * Reads y and checks each value against the support of `loss`. Counts may all be 0, which a linear model rejects, so
 * the check runs with a 1 appended.
 */
function readRegressionTargets(loss: Loss, target: ArgumentColumn): Float64Array {
  const values = readFiniteNumbers(target);
  loss.readResponse({ target: { ...target, column: { type: "number", values: concatenateArrays(values, [1]) } } });
  return values;
}

function createRegressionObjective(
  dataset: Dataset,
  loss: Loss,
  { objective = "squared", quantile = 0.5 }: GbdtRegressorOptions,
): Objective {
  if (typeof objective === "function") return createCustomObjective(dataset, objective);
  if (objective === "quantile" || objective === "absolute")
    return createQuantileObjective(dataset, objective, quantile);
  return createFamilyObjective(dataset, loss);
}

/**
 * Gradient-boosted trees for regression: squared, absolute, quantile, Poisson, Gamma, Tweedie or custom loss. Text columns and
 * missing values need no preprocessing, and by default early stopping selects the number of rounds.
 */
export function fitGbdtRegressor(x: Input, y: Target<number>, options?: GbdtRegressorOptions): GbdtRegressor {
  return runFit(createGbdtRegressorTask(x, y, options), options);
}

/** The task that {@link fitGbdtRegressor} runs. */
export function* createGbdtRegressorTask(
  x: Input,
  y: Target<number>,
  options?: GbdtRegressorOptions,
): FitTask<GbdtRegressor> {
  const caller = "fitGbdtRegressor";
  const checkedOptions = checkOptions(caller, options, createGbdtRegressorRules());
  if (checkedOptions.objective !== "quantile")
    assertOptionsUnset(caller, checkedOptions, ["quantile"], 'unless objective is "quantile"');
  if (checkedOptions.objective !== "tweedie")
    assertOptionsUnset(caller, checkedOptions, ["power"], 'unless objective is "tweedie"');
  const training = readTreeTrainingData(x, y, checkedOptions);
  const settings = toSettings(caller, checkedOptions, training);
  if (
    (checkedOptions.objective === "quantile" || checkedOptions.objective === "absolute") &&
    settings.monotone.some(Boolean)
  ) {
    throw createUnsupportedOptionError(
      caller,
      "monotone",
      `with the objective "${checkedOptions.objective}", whose leaves are quantiles`,
    );
  }
  const loss = createRegressionLoss(checkedOptions);
  const readTargets = (target: ArgumentColumn): Float64Array => readRegressionTargets(loss, target);
  const dataset = toDataset(training, readTargets(training.target), checkedOptions, readTargets);
  const objective = createRegressionObjective(dataset, loss, checkedOptions);
  return new GbdtRegressor({
    ...(yield* fitBoostedState({ dataset, objective, settings }, checkedOptions)),
    link: loss.link.name as GbdtRegressorState["link"],
  });
}
