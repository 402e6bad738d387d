// Charts of counts and rates by the levels of one column.
import { createIntegerRule } from "../core/options.ts";
import { type LevelRate, rateBy, type ValueCount, valueCounts } from "../stats/value-counts.ts";
import type { Input } from "../table/input.ts";
import { toCell } from "../table/table.ts";
import { assertNotEmpty, readColumn } from "./arguments.ts";
import {
  BLUE,
  type Chart,
  type ChartOptions,
  checkChartOptions,
  createChart,
  formatCount,
  resolveSize,
} from "./chart.ts";
import { sampleIndices } from "./downsampling.ts";
import {
  createCountChannel,
  createEstimateLayer,
  createLabelLayer,
  createLayer,
  createNominalChannel,
  createReferenceLineLayer,
} from "./encodings.ts";
import {
  computeOverallRate,
  createCountBarLayer,
  createRateChannel,
  createRateRules,
  formatOutcomeLabel,
  formatPercent,
  formatRateSubtitle,
  getOutcomeOptions,
  type OutcomeOptions,
  type RateChartOptions,
} from "./rates.ts";

/** The option of the charts by level. */
export interface LevelChartOptions extends ChartOptions {
  /** Number of most frequent levels to show; the remainder are pooled as "(other)". Default 10. */
  readonly top?: number;
}

const MAX_LEVELS = 500;
const ROW_HEIGHT = 26;
const QUANTILE_SAMPLE_SIZE = 10_000;

/** Returns a distinct label for each level, even if a level is literally named "(other)". */
function labelLevels(levels: readonly ValueCount[]): string[] {
  return levels.map(({ value, isOther }) => {
    if (isOther) return "(other)";
    if (value === null) return "(missing)";
    const text = String(toCell(value));
    return /^\((other|missing)\)$|^"|^\s*$/.test(text) ? JSON.stringify(text) : text;
  });
}

/** Plots a bar chart of the most frequent levels of `column`. */
export function plotCounts(data: Input, column: string, options?: LevelChartOptions): Chart {
  const validatedOptions = checkChartOptions("plotCounts", options, { top: createIntegerRule(1, MAX_LEVELS) });
  readColumn("plotCounts", data, column);
  const levels = valueCounts(data, column, { top: validatedOptions.top ?? 10 });
  assertNotEmpty("plotCounts", levels.length, "row");
  const levelLabels = labelLevels(levels);
  const rows = levels.map(({ rows, share }, index) => ({
    level: levelLabels[index],
    rows,
    label: formatPercent(share),
  }));
  const axes = { x: createCountChannel("rows"), y: createNominalChannel("level", levelLabels) };
  const totalRowCount = levels.reduce((sum, level) => sum + level.rows, 0);
  return createChart(validatedOptions, `Rows by ${column}`, `${formatCount(totalRowCount)} rows`, {
    ...resolveSize(validatedOptions, 440, ROW_HEIGHT * rows.length),
    layer: [createLayer(rows, { type: "bar", color: BLUE, tooltip: true }, axes), createLabelLayer(rows, axes)],
  });
}

/** Computes rates in up to `maxBinCount` quantile bins, each labeled by its bounds. */
function computeRatesByQuantileBin(
  data: Input,
  values: Float64Array,
  target: string,
  maxBinCount: number,
  outcomeOptions: OutcomeOptions,
): LevelRate[] {
  const sample = Float64Array.from(sampleIndices(values.length, QUANTILE_SAMPLE_SIZE), (row) => values[row])
    .filter(Number.isFinite)
    .sort();
  const quantiles = Array.from(
    { length: maxBinCount - 1 },
    (_, index) => sample[Math.floor(((index + 1) * sample.length) / maxBinCount)],
  );
  // Round the cut points for readability, to three significant digits of their range regardless of its offset from 0.
  const quantileRange = quantiles[maxBinCount - 2] - quantiles[0] || Math.abs(quantiles[0]) || 1;
  const decimalCount = Math.min(100, Math.max(0, 2 - Math.floor(Math.log10(quantileRange))));
  const cutPoints = [...new Set(quantiles.map((quantile) => Number(quantile.toFixed(decimalCount))))];
  const binIndices = values.map((value) =>
    Number.isNaN(value) ? value : cutPoints.findLastIndex((cutPoint) => cutPoint <= value) + 1,
  );
  const formatBinLabel = (binIndex: number): string =>
    binIndex === 0
      ? `below ${cutPoints[0]}`
      : binIndex === cutPoints.length
        ? `${cutPoints[binIndex - 1]} or more`
        : `${cutPoints[binIndex - 1]} to ${cutPoints[binIndex]}`;
  const levels = rateBy(data, binIndices, target, { top: Infinity, sort: "value", ...outcomeOptions });
  return levels.map((level) => ({
    ...level,
    value: level.value === null ? null : formatBinLabel(level.value as number),
  }));
}

/** Computes the rates for {@link plotRateBy}. Continuous values rarely repeat, so they are binned by quantile. */
export function computeLevelRates(
  data: Input,
  column: string,
  target: string,
  options: LevelChartOptions & RateChartOptions,
): LevelRate[] {
  const { top = 10 } = options;
  const outcomeOptions = getOutcomeOptions(options);
  const values = readContinuousValues(data, column, top);
  return values
    ? computeRatesByQuantileBin(data, values, target, top, outcomeOptions)
    : rateBy(data, column, target, { top, ...outcomeOptions });
}

/** The values of `column` if it has fractions and more than `top` distinct values, and so is binned by quantile. */
export function readContinuousValues(data: Input, column: string, top = 10): Float64Array | undefined {
  const columnData = readColumn("plotRateBy", data, column).column;
  const isFraction = (value: number): boolean => Math.abs(value % 1) > 0;
  const isContinuous = columnData.type === "number" && top > 1 && columnData.values.some(isFraction);
  return isContinuous && hasMoreDistinctValues(columnData.values, top) ? columnData.values : undefined;
}

function hasMoreDistinctValues(values: Float64Array, maxDistinctCount: number): boolean {
  const distinctValues = new Set<number>();
  return values.some((value) => Number.isFinite(value) && distinctValues.add(value).size > maxDistinctCount);
}

/** Draws levels' counts beside their rates. */
export function createRateChart(
  levels: readonly LevelRate[],
  column: string,
  outcomeLabel: string,
  options: ChartOptions,
): Chart {
  const levelLabels = labelLevels(levels);
  const rows = levels.map(({ value: _value, isOther: _isOther, share: _share, ...statistics }, index) => ({
    level: levelLabels[index],
    ...statistics,
  }));
  const size = resolveSize(options, 330, ROW_HEIGHT * rows.length);
  const barAxes = { x: createCountChannel("count"), y: createNominalChannel("level", levelLabels) };
  const rateAxes = {
    x: createRateChannel("rate", "Rate, with 95% interval"),
    y: createNominalChannel("level", levelLabels, { labels: false, domain: false, grid: true }),
  };
  const intervalEncoding = { ...rateAxes, x: { ...rateAxes.x, field: "lower" }, x2: { field: "upper" } };
  const countLabels = rows.map((row) => ({ level: row.level, count: row.rows, label: formatCount(row.rows) }));
  const rateLabels = rows.map((row) => ({ level: row.level, label: formatPercent(row.rate) }));
  return createChart(options, `Rate of ${outcomeLabel} by ${column}`, formatRateSubtitle(levels), {
    hconcat: [
      {
        ...size,
        layer: [createCountBarLayer(rows, outcomeLabel, {}, barAxes), createLabelLayer(countLabels, barAxes)],
      },
      {
        ...size,
        layer: [
          createReferenceLineLayer("x", rateAxes.x, [computeOverallRate(levels).rate]),
          createLayer(rows, { type: "rule", color: BLUE, aria: false }, intervalEncoding),
          createEstimateLayer(rows, rateAxes),
          createLabelLayer(rateLabels, { x: { value: "width" }, y: rateAxes.y }, { align: "right", dx: 44 }),
        ],
      },
    ],
  });
}

/** Plots the count and positive rate of `target` for the most frequent levels of `column` and the pooled remainder. */
export function plotRateBy(
  data: Input,
  column: string,
  target: string,
  options?: LevelChartOptions & RateChartOptions,
): Chart {
  const validatedOptions = checkChartOptions("plotRateBy", options, {
    ...createRateRules(),
    top: createIntegerRule(1, MAX_LEVELS),
  });
  const outcomeLabel = formatOutcomeLabel("plotRateBy", data, target, validatedOptions);
  const levels = computeLevelRates(data, column, target, validatedOptions);
  assertNotEmpty("plotRateBy", levels.length, "row");
  return createRateChart(levels, column, outcomeLabel, validatedOptions);
}
