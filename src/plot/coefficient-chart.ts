import { formatNumber } from "../core/display.ts";
import { formatValue, formatValueList, ShrinkfitError } from "../core/errors.ts";
import { booleanRule, createArrayRule, createIntegerRule, stringRule } from "../core/options.ts";
import { INTERCEPT } from "../linear/inference/terms.ts";
import { assertNotEmpty } from "./arguments.ts";
import { BLUE, type Chart, type ChartOptions, checkChartOptions, createChart, resolveSize } from "./chart.ts";
import {
  createEstimateLayer,
  createLabelLayer,
  createLayer,
  createLogChannel,
  createNominalChannel,
  createNumericChannel,
  createReferenceLineLayer,
} from "./encodings.ts";

/** A named estimate, with its test statistic and confidence limits if it has them. */
export interface CoefficientEstimate {
  readonly name: string;
  readonly estimate: number;
  readonly statistic?: number;
  readonly lower?: number;
  readonly upper?: number;
}

/** A model with `terms`, a list of terms or marginal effects, or a linear model with one coefficient per feature. */
export type CoefficientSource =
  | { readonly terms: readonly CoefficientEstimate[]; readonly level?: number }
  | readonly CoefficientEstimate[]
  | { readonly featureNames: readonly string[]; readonly coefficients: ArrayLike<number> };

/** Options of {@link plotCoefficients}. */
export interface CoefficientChartOptions extends ChartOptions {
  /** The names of the terms to show, in order. Default: all but the intercept. */
  readonly terms?: readonly string[];
  /** The most terms to show: those of the largest absolute statistic, or else estimate. Default 30. */
  readonly top?: number;
  /** Shows exp(estimate) on a log axis: odds, rate or hazard ratios. Default false. */
  readonly exponentiate?: boolean;
}

const ROW_HEIGHT = 24;

function readEstimates(source: CoefficientSource): readonly CoefficientEstimate[] {
  const { terms = source, featureNames, coefficients } = Object(source);
  if (Array.isArray(terms) && terms.every((term) => typeof term?.estimate === "number")) return terms;
  if (Array.isArray(featureNames) && coefficients?.length === featureNames.length)
    return featureNames.flatMap((name, index) => (coefficients[index] ? { name, estimate: coefficients[index] } : []));
  throw new ShrinkfitError(
    "INVALID_INPUT",
    `plotCoefficients requires a model with terms or with one coefficient per feature, or a list of terms; got ${formatValue(source)}.`,
  );
}

function selectEstimates(estimates: readonly CoefficientEstimate[], names?: readonly string[]): CoefficientEstimate[] {
  // A multinomial model has one intercept per class.
  if (!names) return estimates.filter(({ name }) => !name.endsWith(INTERCEPT));
  const estimatesByName = new Map(estimates.map((estimate) => [estimate.name, estimate]));
  return names.map((name) => {
    const estimate = estimatesByName.get(name);
    if (estimate) return estimate;
    throw new ShrinkfitError(
      "INVALID_OPTION",
      `plotCoefficients: terms has ${formatValue(name)}, but the terms in use are ${formatValueList([...estimatesByName.keys()])}.`,
    );
  });
}

function computeMagnitude({ statistic, estimate }: CoefficientEstimate): number {
  return Math.abs(statistic ?? estimate) || 0;
}

/** Plots a model's coefficients with their confidence intervals. Aliased terms are left out. */
export function plotCoefficients(source: CoefficientSource, options?: CoefficientChartOptions): Chart {
  const validatedOptions = checkChartOptions("plotCoefficients", options, {
    terms: createArrayRule(stringRule),
    top: createIntegerRule(1, 500),
    exponentiate: booleanRule,
  });
  const { terms, top = terms?.length ?? 30, exponentiate = false } = validatedOptions;
  const toScale = (value = Number.NaN): number => (exponentiate ? Math.exp(value) : value);
  const isPlottable = (value: number): boolean => Number.isFinite(value) && (!exponentiate || value > 0);
  const estimates = selectEstimates(readEstimates(source), terms).filter(({ estimate }) =>
    isPlottable(toScale(estimate)),
  );
  assertNotEmpty("plotCoefficients", estimates.length, "coefficient besides the intercept");
  const largestEstimates = new Set(
    estimates.toSorted((first, second) => computeMagnitude(second) - computeMagnitude(first)).slice(0, top),
  );
  const rows = estimates
    .filter((estimate) => largestEstimates.has(estimate))
    .map(({ name, estimate, lower, upper }) => {
      const limits = { lower: toScale(lower), upper: toScale(upper) };
      return { term: name, estimate: toScale(estimate), ...(Object.values(limits).every(isPlottable) && limits) };
    });
  const intervalRows = rows.filter(({ lower }) => lower !== undefined);
  const values = [toScale(0), ...rows.flatMap(({ estimate, lower = estimate, upper = estimate }) => [lower, upper])];
  const x = exponentiate
    ? createLogChannel("estimate", "Ratio", [Math.min(...values), Math.max(...values)])
    : createNumericChannel("estimate", "Estimate");
  const termNames = rows.map(({ term }) => term);
  const y = createNominalChannel("term", termNames, { grid: true, domain: false });
  const formatEstimate = (value: number): string =>
    exponentiate && value >= 0.1 && value < 100 ? value.toFixed(2) : formatNumber(value, 3);
  const labels = rows.map(({ term, estimate, lower, upper = Number.NaN }) => ({
    term,
    label:
      formatEstimate(estimate) +
      (lower === undefined ? "" : `  (${formatEstimate(lower)} to ${formatEstimate(upper)})`),
  }));
  const { level } = source as { level?: number };
  const notes = [
    ...(intervalRows.length > 0 ? [`With ${level ? `${formatNumber(100 * level)}%` : "confidence"} intervals`] : []),
    ...(rows.length < estimates.length ? [`${rows.length} of ${estimates.length} terms`] : []),
  ];
  const intervalEncoding = { x: { ...x, field: "lower" }, x2: { field: "upper" }, y };
  return createChart(validatedOptions, "Coefficients", notes.join("; "), {
    ...resolveSize(validatedOptions, 440, ROW_HEIGHT * rows.length),
    layer: [
      createReferenceLineLayer("x", x, [toScale(0)]),
      ...(intervalRows.length > 0
        ? [createLayer(intervalRows, { type: "rule", color: BLUE, strokeWidth: 1.5, aria: false }, intervalEncoding)]
        : []),
      createEstimateLayer(rows, { x, y }),
      createLabelLayer(labels, { x: { value: "width" }, y }, { dx: 12 }),
    ],
  });
}
