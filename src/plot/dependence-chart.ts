// The partial dependence chart.
import { getGridIndices, type PartialDependence } from "../inspection/partial-dependence.ts";
import { assertResultFields } from "./arguments.ts";
import {
  BLUE,
  type Chart,
  type ChartOptions,
  checkChartOptions,
  createChart,
  escapeTitle,
  resolveSize,
  type Spec,
} from "./chart.ts";
import {
  createEstimateLayer,
  createLayer,
  createNominalChannel,
  createNumericChannel,
  createSeriesColorChannel,
  createTimeChannel,
} from "./encodings.ts";

type Grid = PartialDependence["grids"][number];

const isContinuous = (grid: Grid): boolean => grid.every((value) => typeof value === "number" || value instanceof Date);
const formatGridValue = (value: Grid[number]): string => (value instanceof Date ? value.toISOString() : String(value));

function createSeriesChannel(grid: Grid, name: string): Spec {
  const title = escapeTitle(name);
  if (!isContinuous(grid)) return createSeriesColorChannel(grid.map(formatGridValue), { title });
  return {
    field: "series",
    type: grid[0] instanceof Date ? "temporal" : "quantitative",
    scale: { scheme: "viridis" },
    legend: { title },
  };
}

/** Plots the result of `computePartialDependence`: a line for numbers or dates, points for levels, and a second column as color. */
export function plotPartialDependence(dependence: PartialDependence, options?: ChartOptions): Chart {
  const validatedOptions = checkChartOptions("plotPartialDependence", options, {});
  assertResultFields(
    "plotPartialDependence",
    dependence,
    ["columns", "grids", "values"],
    "the result of computePartialDependence",
  );
  const { columns, grids, values, label } = dependence;
  const mainAxis = Number(grids.length === 2 && !isContinuous(grids[0]) && isContinuous(grids[1]));
  const seriesAxis = 1 - mainAxis;
  const encoders = grids.map((grid) => (isContinuous(grid) ? Number : formatGridValue));
  const rows = Array.from(values, (value, pointIndex) => {
    const point = getGridIndices(dependence, pointIndex).map((index, axis) => encoders[axis](grids[axis][index]));
    return { position: point[mainAxis], ...(grids.length === 2 && { series: point[seriesAxis] }), value };
  });
  const [grid, name] = [grids[mainAxis], columns[mainAxis]];
  const valueChannel = createNumericChannel(
    "value",
    label === undefined ? "Mean prediction" : `Mean probability of ${label}`,
  );
  const color = grids.length === 2 && { color: createSeriesChannel(grids[seriesAxis], columns[seriesAxis]) };
  const title = `Partial dependence on ${columns.join(" and ")}`;
  if (!isContinuous(grid)) {
    const axes = { x: valueChannel, y: createNominalChannel("position", grid.map(formatGridValue)), ...color };
    return createChart(validatedOptions, title, undefined, {
      ...resolveSize(validatedOptions, 440, 24 * grid.length),
      layer: [createEstimateLayer(rows, axes)],
    });
  }
  const x = grid[0] instanceof Date ? createTimeChannel("position", name) : createNumericChannel("position", name);
  const mark = { type: "line", color: BLUE, strokeWidth: 1.8, point: grid.length === 1, tooltip: true };
  return createChart(validatedOptions, title, undefined, {
    ...resolveSize(validatedOptions),
    layer: [createLayer(rows, mark, { x, y: valueChannel, ...color })],
  });
}
