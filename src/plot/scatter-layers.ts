import { RED, type Spec } from "./chart.ts";
import { downsampleScatter, type selectFinitePoints } from "./downsampling.ts";
import { type Axes, createLayer, createPointMark } from "./encodings.ts";
import type { Point } from "./trend.ts";

/** Returns downsampled scatter and trend layers, and the plotted point count. `toValues` inverts log scales. */
export function createScatterLayers(
  points: ReturnType<typeof selectFinitePoints>,
  encoding: Axes,
  trend: readonly Point[],
  toValues: (point: Point) => Point = (point) => point,
): { layers: Spec[]; plottedCount: number } {
  const rows = downsampleScatter(points).map((pointIndex) => ({
    ...toValues({ x: points.x[pointIndex], y: points.y[pointIndex] }),
    row: points.rowIndices[pointIndex],
  }));
  const layers = [
    createLayer(rows, createPointMark(rows.length), { ...encoding, detail: { field: "row", type: "quantitative" } }),
  ];
  if (trend.length > 0)
    layers.push(
      createLayer(trend.map(toValues), { type: "line", color: RED, strokeWidth: 1.8, aria: false }, encoding),
    );
  return { layers, plottedCount: rows.length };
}
