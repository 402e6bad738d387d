// Code shared by the positive-rate charts, by level and over time.
import { deferredRule, type OptionRules } from "../core/options.ts";
import type { LevelRate, RateOptions } from "../stats/value-counts.ts";
import { factorizeColumn } from "../table/column.ts";
import type { Input } from "../table/input.ts";
import { readColumn } from "./arguments.ts";
import { BLUE, type ChartOptions, type Spec } from "./chart.ts";
import { formatRowSummary } from "./downsampling.ts";
import { type Axes, createLayer, createNumericChannel } from "./encodings.ts";

/** The options that the charts of a rate share. */
export interface RateChartOptions extends ChartOptions, OutcomeOptions {}

/** The options that define what a rate counts. */
export type OutcomeOptions = Pick<RateOptions, "positive" | "weights" | "trialCounts">;

/** Color of the total-count bars, behind the positive-count bars. */
const LIGHT_BLUE = "#c3d2e6";

/** The rules of {@link OutcomeOptions}. */
export function createRateRules(): OptionRules<OutcomeOptions> {
  return { positive: deferredRule, weights: deferredRule, trialCounts: deferredRule };
}

/** The {@link OutcomeOptions} among a chart's options. */
export function getOutcomeOptions({ positive, weights, trialCounts }: OutcomeOptions): OutcomeOptions {
  return { positive, weights, trialCounts };
}

/** Formats `fraction` as a percentage with three significant digits. */
export function formatPercent(fraction: number): string {
  return fraction.toLocaleString("en-US", {
    style: "percent",
    minimumSignificantDigits: 3,
    maximumSignificantDigits: 3,
  });
}

/** Returns the row count, positive count and rate over all `levels`. */
export function computeOverallRate(levels: readonly LevelRate[]): { rows: number; positives: number; rate: number } {
  const rows = levels.reduce((sum, level) => sum + level.rows, 0);
  const positives = levels.reduce((sum, level) => sum + level.positives, 0);
  return { rows, positives, rate: positives / rows };
}

/** Formats the subtitle of a rate chart. `inputRowCount` includes the rows that belong to no level. */
export function formatRateSubtitle(levels: readonly LevelRate[], inputRowCount?: number): string {
  const { rows, rate } = computeOverallRate(levels);
  return `${formatRowSummary(inputRowCount ?? rows, rows)}; the dashed line is the overall rate, ${formatPercent(rate)}`;
}

/** A channel for a field that is a rate. */
export function createRateChannel(field: string, title: string | null): Spec {
  return createNumericChannel(field, title, { zero: true }, { format: "~%", tickCount: 5 });
}

/** Describes the positive outcome: "click" for 0/1 labels, otherwise for example "outcome = won". */
export function formatOutcomeLabel(
  caller: string,
  data: Input,
  target: string,
  { positive, trialCounts }: OutcomeOptions,
): string {
  if (trialCounts !== undefined) return target;
  const { distinctValues: distinctLabels } = factorizeColumn(readColumn(caller, data, target).column);
  const isBinaryIndicator = distinctLabels.every((label) => label === 0 || label === 1);
  if (isBinaryIndicator && (positive === undefined || Number(positive) === 1)) return target;
  return `${target} = ${positive ?? distinctLabels[1]}`;
}

/** Creates total-count bars overlaid with positive-count bars. Bar length is the field `count`. */
export function createCountBarLayer(
  levels: readonly { readonly rows: number; readonly positives: number }[],
  outcomeLabel: string,
  mark: Spec,
  axes: Axes,
): Spec {
  const bars = [
    ...levels.map((level) => ({ ...level, series: "All rows", count: level.rows })),
    ...levels.map((level) => ({ ...level, series: `Rows with ${outcomeLabel}`, count: level.positives })),
  ];
  const scale = { domain: ["All rows", `Rows with ${outcomeLabel}`], range: [LIGHT_BLUE, BLUE] };
  const color = { field: "series", type: "nominal", scale, legend: { title: null, orient: "bottom" } };
  return createLayer(bars, { type: "bar", tooltip: true, ...mark }, { ...axes, color });
}
