// The chart of TreeSHAP contributions.
import { formatNumber } from "../core/display.ts";
import { createIntegerRule } from "../core/options.ts";
import type { Matrix } from "../linalg/matrix.ts";
import { assertNotEmpty, assertResultFields } from "./arguments.ts";
import {
  BLUE,
  type Chart,
  type ChartOptions,
  checkChartOptions,
  createChart,
  formatCount,
  RED,
  resolveSize,
} from "./chart.ts";
import { createLayer, createNominalChannel, createNumericChannel } from "./encodings.ts";

/** Options of {@link plotContributions}. */
export interface ContributionChartOptions extends ChartOptions {
  /** How many features are shown. Default 20. */
  readonly top?: number;
}

/** Plots the result of `model.contributions(x)`: signed contributions for one row, and their mean absolute values for several. */
export function plotContributions(contributions: Matrix, options?: ContributionChartOptions): Chart {
  const validatedOptions = checkChartOptions("plotContributions", options, { top: createIntegerRule(1, 500) });
  assertResultFields(
    "plotContributions",
    contributions,
    ["columnNames", "data"],
    "the result of model.contributions(x)",
  );
  const { rows: rowCount, columnNames = [], data } = contributions;
  assertNotEmpty("plotContributions", rowCount, "row of contributions");
  const isSingleRow = rowCount === 1;
  const features = columnNames.slice(0, -1).map((name, index) => ({
    name,
    value: isSingleRow
      ? data[index]
      : contributions.column(index).reduce((sum, value) => sum + Math.abs(value), 0) / rowCount,
  }));
  const rows = features
    .sort((first, second) => Math.abs(second.value) - Math.abs(first.value))
    .slice(0, validatedOptions.top ?? 20);
  const summary = isSingleRow
    ? `From the expected ${formatNumber(data[features.length], 4)} to ${formatNumber(
        data.reduce((sum, value) => sum + value, 0),
        4,
      )}`
    : `Over ${formatCount(rowCount)} rows`;
  const truncationNote =
    rows.length < features.length ? `; the top ${rows.length} of ${formatCount(features.length)} features` : "";
  const encoding = {
    x: {
      ...createNumericChannel("value", isSingleRow ? "Contribution" : "Mean absolute contribution", { zero: true }),
      stack: null,
    },
    y: createNominalChannel(
      "name",
      rows.map(({ name }) => name),
    ),
    color: { condition: { test: "datum.value < 0", value: RED }, value: BLUE },
  };
  return createChart(validatedOptions, "Feature contributions", summary + truncationNote, {
    ...resolveSize(validatedOptions, 440, 20 * rows.length),
    layer: [createLayer(rows, { type: "bar", tooltip: true }, encoding)],
  });
}
