// Charts of cross-validated scores, for hyperparameter and model selection.
import { formatNumber } from "../core/display.ts";
import { formatValue, formatValueList, ShrinkfitError } from "../core/errors.ts";
import type { Comparison } from "../validation/cross-validate.ts";
import { rankScores } from "../validation/scores.ts";
import type { Search } from "../validation/search.ts";
import { assertResultFields } from "./arguments.ts";
import {
  BLUE,
  type Chart,
  type ChartOptions,
  checkChartOptions,
  createChart,
  resolveSize,
  type Spec,
} from "./chart.ts";
import { computeExtent } from "./downsampling.ts";
import {
  createErrorBarLayer,
  createEstimateLayer,
  createHighlightLayer,
  createIntegerChannel,
  createLayer,
  createLogChannel,
  createNominalChannel,
  createNumericChannel,
  formatMetricName,
} from "./encodings.ts";

/** Cross-validated errors along a hyperparameter sequence. */
interface ErrorCurve {
  readonly mean: ArrayLike<number>;
  readonly standardError: ArrayLike<number>;
}

/** The fields of a cross-validated model that {@link plotErrorBy} reads. */
export interface TunedModel {
  /** The chosen number of principal components. */
  readonly components?: number;
  readonly cv?: ErrorCurve & {
    readonly metric?: string;
    readonly byAlpha?: readonly (ErrorCurve & { readonly alpha: number })[];
    readonly byGamma?: readonly (ErrorCurve & { readonly gamma: number })[];
    readonly byRelax?: readonly (ErrorCurve & { readonly relax: number })[];
  };
}

/** The score at one value of a hyperparameter. */
interface Trial {
  readonly setting: unknown;
  readonly score: number;
  readonly standardError: number;
}

function toTrials({ mean, standardError }: ErrorCurve, getParameterValue: (step: number) => number): Trial[] {
  return Array.from(mean, (score, step) => ({
    setting: getParameterValue(step),
    score,
    standardError: standardError[step],
  }));
}

/** Maps each tuned hyperparameter to a function that returns its trials. */
function groupTrialsByParameter(result: TunedModel | Search<object>): Map<string, () => Trial[]> {
  const trialsByParameter = new Map<string, () => Trial[]>();
  if ("candidates" in result) {
    for (const name of Object.keys(result.best)) {
      trialsByParameter.set(name, () =>
        result.candidates.map(({ parameters, mean, standardError }) => ({
          setting: (parameters as Spec)[name],
          score: mean,
          standardError,
        })),
      );
    }
    return trialsByParameter;
  }
  const { cv, components } = result;
  const { byAlpha, byGamma, byRelax } = cv ?? {};
  if (byAlpha) trialsByParameter.set("alpha", () => byAlpha.flatMap((curve) => toTrials(curve, () => curve.alpha)));
  if (byGamma) trialsByParameter.set("gamma", () => byGamma.flatMap((curve) => toTrials(curve, () => curve.gamma)));
  if (byRelax) trialsByParameter.set("relax", () => byRelax.flatMap((curve) => toTrials(curve, () => curve.relax)));
  if (cv && components !== undefined) trialsByParameter.set("components", () => toTrials(cv, (step) => step));
  return trialsByParameter;
}

function createParameterChannel(parameterName: string, values: readonly unknown[]): Spec {
  if (!values.every((value) => typeof value === "number"))
    return createNominalChannel("setting", values as string[], { title: parameterName, labelAngle: 0 });
  const [minValue, maxValue] = computeExtent(values);
  if (minValue > 0 && maxValue / minValue >= 100 && parameterName !== "alpha")
    return createLogChannel("setting", parameterName, [minValue, maxValue]);
  return values.every(Number.isInteger)
    ? createIntegerChannel("setting", parameterName, maxValue - minValue)
    : createNumericChannel("setting", parameterName, { nice: false, padding: 10 });
}

/**
 * Plots the cross-validated error by one hyperparameter, with the others at their best values: "alpha", "gamma" or "relax" of
 * a penalized model, "components" of `fitPcr`, or any parameter of `gridSearch` or `randomSearch`.
 */
export function plotErrorBy(result: TunedModel | Search<object>, setting: string, options?: ChartOptions): Chart {
  const validatedOptions = checkChartOptions("plotErrorBy", options, {});
  const trialsByParameter = groupTrialsByParameter(Object(result));
  const trials = trialsByParameter.get(setting)?.();
  if (!trials) {
    const remedy =
      trialsByParameter.size > 0
        ? `Use ${formatValueList([...trialsByParameter.keys()])}.`
        : "Fit with an array of candidate values.";
    throw new ShrinkfitError(
      "INVALID_INPUT",
      `plotErrorBy: ${formatValue(setting)} was not chosen by cross-validation. ${remedy}`,
    );
  }
  const isSearch = "candidates" in result;
  // A search's candidates are already sorted best first.
  const rankedTrials = trials.filter(({ score }) => Number.isFinite(score));
  const direction = !isSearch && result.cv?.metric === "rocAuc" ? -1 : 1;
  if (!isSearch) rankedTrials.sort((first, second) => direction * (first.score - second.score));
  const isNumeric = rankedTrials.every((trial) => typeof trial.setting === "number");
  const bestTrialByValue = new Map<unknown, Trial>();
  for (const trial of rankedTrials) {
    const value = isNumeric || typeof trial.setting === "string" ? trial.setting : JSON.stringify(trial.setting);
    if (!bestTrialByValue.has(value)) bestTrialByValue.set(value, { ...trial, setting: value });
  }
  const rows = [...bestTrialByValue.values()];
  const metric = formatMetricName(isSearch ? result.metric : (result.cv?.metric ?? "meanSquaredError"));
  const axes = {
    x: createParameterChannel(setting, [...bestTrialByValue.keys()]),
    y: createNumericChannel("score", metric),
  };
  const line = isNumeric ? [createLayer(rows, { type: "line", color: BLUE, strokeWidth: 1, aria: false }, axes)] : [];
  const bestValueLabel = isNumeric ? formatNumber(rows[0].setting as number, 3) : rows[0].setting;
  return createChart(
    validatedOptions,
    `${metric} by ${setting}`,
    `Best at ${bestValueLabel}; bars are ± 1 standard error`,
    {
      ...resolveSize(validatedOptions),
      layer: [
        ...line,
        createErrorBarLayer(rows, axes, "y"),
        createEstimateLayer(rows, axes),
        createHighlightLayer(rows[0], axes),
      ],
    },
  );
}

/** Each model's cross-validated score from `compareModels`, best first. */
export function plotComparison(comparison: Comparison, options?: ChartOptions): Chart {
  const validatedOptions = checkChartOptions("plotComparison", options, {});
  assertResultFields("plotComparison", comparison, ["models", "metric"], "the result of compareModels");
  const { models, metric, folds } = comparison;
  const rows = rankScores(models, comparison)
    .map((index) => models[index])
    .map(({ name, mean, standardError }) => ({ model: name, score: mean, standardError }));
  const modelNames = rows.map(({ model }) => model);
  const axes = {
    x: createNumericChannel("score", formatMetricName(metric), { padding: 10 }),
    y: createNominalChannel("model", modelNames, { grid: true }),
  };
  return createChart(validatedOptions, "Models compared", `${folds} folds, best first; bars are ± 1 standard error`, {
    ...resolveSize(validatedOptions, 440, 28 * rows.length),
    layer: [createErrorBarLayer(rows, axes, "x"), createEstimateLayer(rows, axes), createHighlightLayer(rows[0], axes)],
  });
}
