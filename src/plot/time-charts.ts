// Charts of counts and rates over time.

import { type LevelRate, rateBy, type ValueCount, valueCounts } from "../stats/value-counts.ts";
import type { Input } from "../table/input.ts";
import { BLUE, type Chart, checkChartOptions, createChart, resolveSize, type Spec } from "./chart.ts";
import { formatRowSummary } from "./downsampling.ts";
import { createCountChannel, createEstimateLayer, createLayer, createReferenceLineLayer } from "./encodings.ts";
import { assignPeriods, createTimeRules, readTimeColumn, type TimeChartOptions, type TimePeriods } from "./periods.ts";
import {
  computeOverallRate,
  createCountBarLayer,
  createRateChannel,
  createRateRules,
  formatOutcomeLabel,
  formatRateSubtitle,
  getOutcomeOptions,
  type RateChartOptions,
} from "./rates.ts";

const WIDTH = 720;

function hasTime({ value }: ValueCount): boolean {
  return value !== null;
}

/** Bars on a continuous time scale have no band, so they need explicit spacing and a baseline. */
function createBarEncoding(
  { barChannels }: TimePeriods,
  barCount: number,
  y: Spec,
): { mark: Spec; axes: { x: Spec; y: Spec } } {
  if (!barChannels.x2) return { mark: {}, axes: { ...barChannels, y } };
  const baselineChannel = { y2: { datum: 0 } };
  return {
    mark: { type: "rect", stroke: "white", strokeWidth: barCount > 120 ? 0 : 1 },
    axes: { ...barChannels, y, ...baselineChannel },
  };
}

/** The number of rows over time, by hour of day or by day of week. */
export function plotCountsOverTime(data: Input, time: string, options?: TimeChartOptions): Chart {
  const validatedOptions = checkChartOptions("plotCountsOverTime", options, createTimeRules());
  const times = readTimeColumn("plotCountsOverTime", data, time, validatedOptions.format);
  const periods = assignPeriods(times, validatedOptions.by);
  const levels = valueCounts(data, periods.rowPeriods, { sort: "value" }).filter(hasTime);
  const rows = levels.map(({ value, rows }) => ({ ...periods.getAxisFields(value as number), rows }));
  const { mark, axes } = createBarEncoding(periods, rows.length, createCountChannel("rows"));
  const subtitle = formatRowSummary(
    times.length,
    levels.reduce((sum, level) => sum + level.rows, 0),
  );
  return createChart(validatedOptions, `Rows by ${periods.name}`, subtitle, {
    ...resolveSize(validatedOptions, WIDTH, 220),
    ...createLayer(rows, { type: "bar", color: BLUE, tooltip: true, ...mark }, axes),
  });
}

function createRateLayers(levels: readonly LevelRate[], rows: readonly object[], { x }: TimePeriods): Spec[] {
  const y = createRateChannel("rate", "Rate, with 95% interval");
  const band = { x, y: { ...y, field: "lower" }, y2: { field: "upper" } };
  const isSparse = rows.length <= 60;
  return [
    createReferenceLineLayer("y", y, [computeOverallRate(levels).rate]),
    createLayer(
      rows,
      { type: isSparse ? "rule" : "area", color: BLUE, opacity: isSparse ? 0.5 : 0.2, aria: false },
      band,
    ),
    createLayer(rows, { type: "line", color: BLUE, strokeWidth: 1.5, aria: false }, { x, y }),
    ...(isSparse ? [createEstimateLayer(rows, { x, y })] : []),
  ];
}

/** The counts and the rate of a label, such as a click, over time, by hour of day or by day of week. */
export function plotRateOverTime(
  data: Input,
  time: string,
  target: string,
  options?: TimeChartOptions & RateChartOptions,
): Chart {
  const validatedOptions = checkChartOptions("plotRateOverTime", options, {
    ...createTimeRules(),
    ...createRateRules(),
  });
  const { by, format } = validatedOptions;
  const periods = assignPeriods(readTimeColumn("plotRateOverTime", data, time, format), by);
  const outcomeLabel = formatOutcomeLabel("plotRateOverTime", data, target, validatedOptions);
  const allLevels = rateBy(data, periods.rowPeriods, target, {
    top: Infinity,
    sort: "value",
    ...getOutcomeOptions(validatedOptions),
  });
  const levels = allLevels.filter(hasTime);
  const rows = levels.map(({ value, isOther: _isOther, share: _share, ...statistics }) => ({
    ...periods.getAxisFields(value as number),
    ...statistics,
  }));
  const size = resolveSize(validatedOptions, WIDTH, 150);
  const { mark, axes } = createBarEncoding(periods, rows.length, createCountChannel("count"));
  const untitledXChannel = { ...axes.x, axis: { ...(axes.x.axis as Spec), title: null } };
  const subtitle = formatRateSubtitle(levels, computeOverallRate(allLevels).rows);
  return createChart(validatedOptions, `Rate of ${outcomeLabel} by ${periods.name}`, subtitle, {
    resolve: { scale: { x: "shared" }, legend: { color: "independent" } },
    vconcat: [
      { ...size, ...createCountBarLayer(rows, outcomeLabel, mark, { ...axes, x: untitledXChannel }) },
      { ...size, layer: createRateLayers(levels, rows, periods) },
    ],
  });
}
