// Charts of numeric columns.
import { formatValue, ShrinkfitError } from "../core/errors.ts";
import { booleanRule, createEnumRule, createIntegerRule } from "../core/options.ts";
import type { Input } from "../table/input.ts";
import { assertNotEmpty, readColumn } from "./arguments.ts";
import {
  BLUE,
  type Chart,
  type ChartOptions,
  checkChartOptions,
  createChart,
  resolveSize,
  type Spec,
} from "./chart.ts";
import { computeExtent, formatRowSummary, selectFinitePoints } from "./downsampling.ts";
import {
  createCountChannel,
  createLayer,
  createLogChannel,
  createNumericChannel,
  createTimeChannel,
} from "./encodings.ts";
import { createScatterLayers } from "./scatter-layers.ts";
import { fitLinearTrend, fitLowessTrend } from "./trend.ts";

/** Options of {@link plotScatter}. */
export interface ScatterOptions extends ChartOptions {
  /** The least-squares line (the default), a smooth curve, or neither. */
  readonly trend?: "line" | "smooth" | "none";
  /** The axes that are logarithmic. The trend is then fitted to the logarithms. */
  readonly log?: "x" | "y" | "both";
}

/** Options of {@link plotHistogram}. */
export interface HistogramOptions extends ChartOptions {
  /** Approximate bin count; bin edges are round numbers. The default grows with the row count, up to 60. */
  readonly bins?: number;
  /** Makes the axis logarithmic, for a long tail. */
  readonly log?: boolean;
}

/** A column's axis coordinates, and the inverse transform from a coordinate to a value. */
interface Axis {
  readonly positions: Float64Array;
  readonly toValue: (position: number) => number;
  readonly encoding: Spec;
}

function readAxis(caller: string, data: Input, name: string, field: string, isLog = false): Axis {
  const { column, argumentName } = readColumn(caller, data, name);
  if (column.type === "text") {
    throw new ShrinkfitError(
      "INVALID_INPUT",
      `${caller} requires a numeric column, but ${argumentName} is text. Use plotCounts for it.`,
      { columnName: name },
    );
  }
  const { values } = column;
  if (!isLog) {
    const encoding = column.type === "date" ? createTimeChannel(field, name) : createNumericChannel(field, name);
    return { positions: values, toValue: (position) => position, encoding };
  }
  const row = values.findIndex((value) => value <= 0);
  if (row >= 0) {
    throw new ShrinkfitError(
      "INVALID_INPUT",
      `Row ${row} of ${argumentName} is ${values[row]}, which a logarithmic axis cannot show. ` +
        "Filter out such rows, or remove the option log.",
      { rowIndex: row, columnName: name },
    );
  }
  const encoding = createLogChannel(field, name, computeExtent(values));
  return { positions: values.map(Math.log10), toValue: (position) => 10 ** position, encoding };
}

/** Plots `y` against `x`, with a trend. Large inputs are downsampled, preserving outliers. */
export function plotScatter(data: Input, x: string, y: string, options?: ScatterOptions): Chart {
  const validatedOptions = checkChartOptions("plotScatter", options, {
    trend: createEnumRule("line", "smooth", "none"),
    log: createEnumRule("x", "y", "both"),
  });
  const { trend = "line", log } = validatedOptions;
  const xAxis = readAxis("plotScatter", data, x, "x", log === "x" || log === "both");
  const yAxis = readAxis("plotScatter", data, y, "y", log === "y" || log === "both");
  const points = selectFinitePoints(xAxis.positions, yAxis.positions);
  assertNotEmpty("plotScatter", points.rowIndices.length, `row with both ${formatValue(x)} and ${formatValue(y)}`);
  const trendPoints = trend === "none" ? [] : (trend === "line" ? fitLinearTrend : fitLowessTrend)(points);
  const { layers, plottedCount } = createScatterLayers(
    points,
    { x: xAxis.encoding, y: yAxis.encoding },
    trendPoints,
    (point) => ({
      x: xAxis.toValue(point.x),
      y: yAxis.toValue(point.y),
    }),
  );
  const trendName = { line: "; least-squares line", smooth: "; smoothed trend", none: "" }[trend];
  const subtitle = formatRowSummary(yAxis.positions.length, points.rowIndices.length, plottedCount) + trendName;
  return createChart(validatedOptions, `${y} against ${x}`, subtitle, {
    ...resolveSize(validatedOptions, 520, 340),
    layer: layers,
  });
}

/** The nearest of 1, 2 and 5 times a power of ten. */
function roundStep(step: number): number {
  const power = 10 ** Math.floor(Math.log10(step));
  const mantissa = step / power;
  return power * (mantissa < 1.5 ? 1 : mantissa < 3.2 ? 2 : mantissa < 7.1 ? 5 : 10);
}

/** Counts values in left-closed bins. Integer data gets an integer width, so each bin spans equally many integers. */
function computeHistogram(values: Float64Array, targetBinCount: number): { from: number; to: number; rows: number }[] {
  const [minValue, maxValue] = computeExtent(values);
  const areIntegers = values.every(Number.isInteger);
  const maxMagnitude = Math.max(Math.abs(minValue), Math.abs(maxValue));
  const binWidth = roundStep(
    Math.max(
      maxValue / targetBinCount - minValue / targetBinCount || maxMagnitude / 10,
      maxMagnitude * 1e-12,
      areIntegers ? 1 : 1e-300,
    ),
  );
  // 0.3 / 0.1 rounds to just below 3, but 0.3 belongs in the bin that starts at 0.3.
  const getBinIndex = (value: number): number => Math.floor(value / binWidth + 1e-9);
  const firstBinIndex = getBinIndex(minValue);
  const binCounts = new Float64Array(getBinIndex(maxValue) - firstBinIndex + 1);
  for (let row = 0; row < values.length; row++) binCounts[getBinIndex(values[row]) - firstBinIndex]++;
  const getBinEdge = (bin: number): number =>
    Number(((firstBinIndex + bin) * binWidth - (areIntegers && binWidth === 1 ? 0.5 : 0)).toPrecision(15));
  return Array.from(binCounts, (rows, bin) => ({ from: getBinEdge(bin), to: getBinEdge(bin + 1), rows }));
}

/** The distribution of a numeric column. The chart holds only the counts. */
export function plotHistogram(data: Input, column: string, options?: HistogramOptions): Chart {
  const validatedOptions = checkChartOptions("plotHistogram", options, {
    bins: createIntegerRule(1, 1000),
    log: booleanRule,
  });
  const { positions, toValue, encoding } = readAxis("plotHistogram", data, column, "from", validatedOptions.log);
  const values = selectFinitePoints(positions, positions).x;
  assertNotEmpty("plotHistogram", values.length, `finite value in column ${formatValue(column)}`);
  const targetBinCount = validatedOptions.bins ?? Math.min(60, Math.ceil(3 * Math.cbrt(values.length)));
  const bins = computeHistogram(values, targetBinCount).map(({ from, to, rows }) => ({
    from: toValue(from),
    to: toValue(to),
    rows,
  }));
  const y = createCountChannel("rows");
  const mark = { type: "rect", color: BLUE, stroke: "white", strokeWidth: bins.length > 150 ? 0 : 0.6, tooltip: true };
  const x = { ...encoding, axis: { ...(encoding.axis as Spec), grid: false } };
  const barLayer = createLayer(
    bins.filter(({ rows }) => rows > 0),
    mark,
    { x, x2: { field: "to" }, y, y2: { datum: 0 } },
  );
  const subtitle = formatRowSummary(positions.length, values.length);
  return createChart(validatedOptions, `Distribution of ${column}`, subtitle, {
    ...resolveSize(validatedOptions),
    ...barLayer,
  });
}
