// Vega-Lite interpolates field names, field titles and sort lists into expressions. User-supplied text therefore goes
// only into data values, scale domains, and axis and legend titles, which are never evaluated.
import { BLUE, escapeTitle, GRAY, PALETTE, RED, type Spec, TEXT_COLOR } from "./chart.ts";

/** The two position channels. */
export type Axes = Readonly<Record<"x" | "y", Spec>>;

/** Creates a quantitative channel. The domain fits the data unless `scale.zero` is true. */
export function createNumericChannel(field: string, title: string | null, scale: Spec = {}, axis: Spec = {}): Spec {
  return {
    field,
    type: "quantitative",
    scale: { zero: false, ...scale },
    axis: { title: title && escapeTitle(title), tickCount: 6, ...axis },
  };
}

/** Returns 1-2-5 ticks for a log axis that spans 1 to 3.5 decades; otherwise undefined, for Vega's default ticks. */
function computeLogTicks(minValue: number, maxValue: number): number[] | undefined {
  const [minExponent, maxExponent] = [minValue, maxValue].map(Math.log10);
  if (maxExponent - minExponent < 1 || maxExponent - minExponent > 3.5) return undefined;
  const exponents = Array.from({ length: 5 }, (_, index) => Math.floor(minExponent) + index);
  return exponents.flatMap((exponent) => [1, 2, 5].map((digit) => Number(`${digit}e${exponent}`)));
}

/** Creates a log-scale channel for positive values from `minValue` to `maxValue`. */
export function createLogChannel(
  field: string,
  title: string,
  [minValue, maxValue]: readonly number[],
  scale: Spec = {},
): Spec {
  const values = computeLogTicks(minValue, maxValue);
  return {
    ...createNumericChannel(
      field,
      `${title} (log scale)`,
      {},
      { format: ",~g", grid: false, ...(values && { values, tickCount: values.length }) },
    ),
    scale: { type: "log", nice: false, padding: 8, ...scale },
  };
}

/** Creates a channel with integer ticks, such as for rounds or components. `span` is the width of its range. */
export function createIntegerChannel(field: string, title: string, span: number): Spec {
  return createNumericChannel(
    field,
    title,
    { nice: false, padding: 10 },
    { format: ",d", tickCount: Math.max(1, Math.min(10, span)) },
  );
}

/** Creates a zero-based channel for a row count. */
export function createCountChannel(field: string): Spec {
  const axis = { format: ",d", labelExpr: "datum.value % 1 ? '' : datum.label", tickMinStep: 1, tickCount: 5 };
  return { ...createNumericChannel(field, "Rows", { zero: true }, axis), stack: null };
}

/** Creates a temporal channel for epoch milliseconds, always displayed in UTC. */
export function createTimeChannel(field: string, title: string | null): Spec {
  const format = { hours: "%H:%M", minutes: "%H:%M", date: "%-d %b", week: "%-d %b", month: "%b", quarter: "%b" };
  return {
    field,
    type: "temporal",
    scale: { type: "utc" },
    axis: { title: title && escapeTitle(title), format, tickCount: 8 },
  };
}

/** Creates a nominal channel ordered as `domain`. */
export function createNominalChannel(field: string, domain: readonly string[], axis: Spec = {}): Spec {
  return {
    field,
    type: "nominal",
    scale: { domain },
    axis: { title: null, ticks: false, labelPadding: 6, ...axis },
  };
}

/** Creates a color channel for the field `series`, ordered as `domain`. */
export function createSeriesColorChannel(domain: readonly string[], legend: Spec | null = {}): Spec {
  const range = domain.map((_, index) => PALETTE[index % PALETTE.length]);
  return {
    field: "series",
    type: "nominal",
    scale: { domain, range },
    legend: legend && { title: null, ...legend },
  };
}

/** Creates a layer with `rows` as inline data. */
export function createLayer(rows: readonly object[], mark: Spec, encoding: Spec): Spec {
  return { data: { values: rows }, mark, encoding };
}

/** Creates the scatter mark for `pointCount` points. Dense plots get smaller, more transparent points. */
export function createPointMark(pointCount: number): Spec {
  const isDense = pointCount > 600;
  return { type: "circle", color: BLUE, size: isDense ? 14 : 28, opacity: isDense ? 0.35 : 0.6, tooltip: true };
}

/** The mark of a reference line. */
export function createDashedMark(type: "rule" | "line", color: string = GRAY): Spec {
  return { type, color, strokeDash: [5, 4], strokeWidth: 1 };
}

/** Dashed lines across the chart, at the given positions of one channel. */
export function createReferenceLineLayer(
  channel: "x" | "y",
  encoding: Spec,
  positions: readonly number[],
  color?: string,
): Spec {
  const rows = positions.map((position) => ({ [encoding.field as string]: position }));
  return createLayer(rows, createDashedMark("rule", color), { [channel]: encoding });
}

/** Creates a text layer that shows each row's `label` beside its position. */
export function createLabelLayer(rows: readonly object[], encoding: Spec, style: Spec = {}): Spec {
  const mark = { type: "text", align: "left", dx: 5, fontSize: 11, color: TEXT_COLOR, aria: false, ...style };
  return createLayer(rows, mark, { ...encoding, text: { field: "label" } });
}

/** Creates a vertical dashed line with `label` at its top, on the specified `side`. */
export function createMarkerLayers(
  x: Spec,
  position: number,
  label: string,
  color: string,
  side: "left" | "right" = "right",
): Spec[] {
  const row = { [x.field as string]: position, label };
  return [
    createReferenceLineLayer("x", x, [position], color),
    createLabelLayer([row], { x, y: { value: 10 } }, { color, ...(side === "left" ? { align: "right", dx: -5 } : {}) }),
  ];
}

/** Creates error bars of ± `standardError` along `channel`, for each row that has one. */
export function createErrorBarLayer(
  rows: readonly { readonly standardError?: number }[],
  axes: Axes,
  channel: "x" | "y",
  color = "#a3b1c4",
): Spec {
  const bars = rows.flatMap((row) => {
    const { standardError = Number.NaN } = row;
    const center = (row as Spec)[axes[channel].field as string] as number;
    return standardError >= 0 ? [{ ...row, lower: center - standardError, upper: center + standardError }] : [];
  });
  const intervalChannels = { [channel]: { ...axes[channel], field: "lower" }, [`${channel}2`]: { field: "upper" } };
  return createLayer(bars, { type: "rule", color, aria: false }, { ...axes, ...intervalChannels });
}

/** Creates a layer of opaque points, such as estimates. */
export function createEstimateLayer(rows: readonly object[], axes: Axes): Spec {
  return createLayer(
    rows,
    { type: "circle", color: BLUE, opacity: 1, size: rows.length > 40 ? 18 : 50, tooltip: true },
    axes,
  );
}

/** Creates a layer that highlights the best point. */
export function createHighlightLayer(row: object, axes: Axes): Spec {
  return createLayer([row], { type: "circle", color: RED, opacity: 1, size: 100, tooltip: true }, axes);
}

/** A metric's name as an axis title: "meanSquaredError" becomes "Mean squared error". */
export function formatMetricName(metric: string): string {
  const displayNames = new Map([
    ["rocAuc", "AUC"],
    ["rSquared", "R²"],
  ]);
  const words =
    displayNames.get(metric) ?? metric.replace(/(?<=[a-z])[A-Z]/g, (capital) => ` ${capital.toLowerCase()}`);
  return words.charAt(0).toUpperCase() + words.slice(1);
}
