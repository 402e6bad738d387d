// Charts of a least-squares fit's residuals and influential rows.
import { formatNumber } from "../core/display.ts";
import type { Influence } from "../linear/inference/influence.ts";
import { normalDistribution } from "../stats/distributions.ts";
import { assertNotEmpty, assertResultFields } from "./arguments.ts";
import {
  BLUE,
  type Chart,
  type ChartOptions,
  checkChartOptions,
  createChart,
  createPanel,
  formatCount,
  GRAY,
  RED,
  resolveSize,
  type Spec,
} from "./chart.ts";
import { computeExtent, downsampleLine, formatRowSummary, type Points, selectFinitePoints } from "./downsampling.ts";
import {
  type Axes,
  createDashedMark,
  createIntegerChannel,
  createLabelLayer,
  createLayer,
  createNumericChannel,
  createPointMark,
  createReferenceLineLayer,
} from "./encodings.ts";
import { createScatterLayers } from "./scatter-layers.ts";
import { fitLowessTrend, type Point } from "./trend.ts";

const LABELED_ROW_COUNT = 3;
const CONTOUR_STEPS = 40;

/** The rows with the largest absolute values, largest first. */
function findExtremeRows(values: Float64Array): number[] {
  let rowIndices: number[] = [];
  for (let row = 0; row < values.length; row++) {
    const minMagnitude =
      rowIndices.length < LABELED_ROW_COUNT ? 0 : Math.abs(values[rowIndices[LABELED_ROW_COUNT - 1]]);
    if (!(Number.isFinite(values[row]) && Math.abs(values[row]) > minMagnitude)) continue;
    rowIndices = [...rowIndices, row]
      .sort((first, second) => Math.abs(values[second]) - Math.abs(values[first]))
      .slice(0, LABELED_ROW_COUNT);
  }
  return rowIndices;
}

/** Labels points with their row indices, on alternating sides because extreme rows are often close together. */
function createRowLabelLayers(rows: readonly (Point & { readonly label: number })[], axes: Axes): Spec[] {
  const labelOffsets = [{}, { align: "right", dx: -5 }, { dx: 4, dy: -8 }];
  return rows.map((row, index) => createLabelLayer([row], axes, { fontSize: 10, ...labelOffsets[index] }));
}

function createResidualLayers({ x, y }: Points, axes: Axes, labeledRowIndices: readonly number[]): Spec[] {
  const points = selectFinitePoints(x, y);
  const labeledPoints = labeledRowIndices.map((row) => ({ x: x[row], y: y[row], label: row }));
  return [
    ...createScatterLayers(points, axes, fitLowessTrend(points)).layers,
    ...createRowLabelLayers(labeledPoints, axes),
  ];
}

function createQqLayers(residuals: Float64Array, labeledRowIndices: readonly number[]): Spec[] {
  const sortedResiduals = residuals.filter(Number.isFinite).sort();
  const residualCount = sortedResiduals.length;
  const normal = normalDistribution();
  // The plotting positions of R's qqnorm.
  const shift = residualCount <= 10 ? 3 / 8 : 1 / 2;
  const getQuantilePoint = (rank: number): Point => ({
    x: normal.quantile((rank + 1 - shift) / (residualCount + 1 - 2 * shift)),
    y: sortedResiduals[rank],
  });
  // Keep every point in the tails, and progressively fewer toward the center, where points overlap.
  const ranks = new Set<number>();
  for (let rank = 0; rank < residualCount / 2; rank += 1 + Math.floor(rank / 100))
    ranks.add(rank).add(residualCount - 1 - rank);
  const rows = Array.from(ranks, getQuantilePoint);
  const [lowerQuartile, upperQuartile] = [
    getQuantilePoint(Math.floor(residualCount / 4)),
    getQuantilePoint(residualCount - 1 - Math.floor(residualCount / 4)),
  ];
  const slope = (upperQuartile.y - lowerQuartile.y) / (upperQuartile.x - lowerQuartile.x) || 0;
  const line = [getQuantilePoint(0), getQuantilePoint(residualCount - 1)].map(({ x }) => ({
    x,
    y: lowerQuartile.y + slope * (x - lowerQuartile.x),
  }));
  const axes = {
    x: createNumericChannel("x", "Normal quantile"),
    y: createNumericChannel("y", "Standardized residual"),
  };
  const labeledPoints = labeledRowIndices.map((row) => ({
    ...getQuantilePoint(sortedResiduals.indexOf(residuals[row])),
    label: row,
  }));
  return [
    createLayer(line, createDashedMark("line"), axes),
    createLayer(rows, createPointMark(rows.length), axes),
    ...createRowLabelLayers(labeledPoints, axes),
  ];
}

/** Creates the Cook's distance contours at 0.5 and 1, clipped to the range of the points. */
function createCookContourLayers({ leverage, standardizedResiduals, termNames }: Influence, axes: Axes): Spec[] {
  const termCount = termNames.length;
  const maxLeverage = computeExtent(selectFinitePoints(leverage, standardizedResiduals).x)[1];
  const rows = [0.5, 1].flatMap((distance) =>
    computeExtent(standardizedResiduals).flatMap((limit, side) => {
      const minLeverage = (distance * termCount) / (distance * termCount + limit * limit);
      return Array.from({ length: minLeverage < maxLeverage ? CONTOUR_STEPS + 1 : 0 }, (_, step) => {
        const x = minLeverage + ((maxLeverage - minLeverage) * step) / CONTOUR_STEPS;
        return {
          curve: `${distance}/${side}`,
          label: step === CONTOUR_STEPS ? `D = ${distance}` : "",
          x,
          y: Math.sign(limit) * Math.sqrt((distance * termCount * (1 - x)) / x),
        };
      });
    }),
  );
  return [
    createLayer(rows, { ...createDashedMark("line", RED), aria: false }, { ...axes, detail: { field: "curve" } }),
    createLabelLayer(
      rows.filter(({ label }) => label),
      axes,
      { color: RED, fontSize: 10 },
    ),
  ];
}

function validateInfluence(caller: string, result: Influence): number {
  assertResultFields(caller, result, ["cooksDistance", "fitted"], "the result of influence(model, x, y)");
  const validRowCount = result.standardizedResiduals.filter(Number.isFinite).length;
  assertNotEmpty(caller, validRowCount, "standardized residual, as the fit is exact");
  return validRowCount;
}

/** Plots the four residual diagnostics of `influence(model, x, y)`, labeling the 3 most extreme rows (0-based). */
export function plotResiduals(result: Influence, options?: ChartOptions): Chart {
  const validatedOptions = checkChartOptions("plotResiduals", options, {});
  const validRowCount = validateInfluence("plotResiduals", result);
  const { leverage, standardizedResiduals } = result;
  // Rows of weight 0 are excluded from the fit.
  const fittedValues = result.fitted.map((value, row) =>
    Number.isFinite(standardizedResiduals[row]) ? value : Number.NaN,
  );
  const rootAbsoluteResiduals = standardizedResiduals.map((value) => Math.sqrt(Math.abs(value)));
  const outlierIndices = findExtremeRows(standardizedResiduals);
  const residualAxes = { x: createNumericChannel("x", "Fitted value"), y: createNumericChannel("y", "Residual") };
  const scaleLocationAxes = {
    x: residualAxes.x,
    y: createNumericChannel("y", "√|standardized residual|", { zero: true }),
  };
  const leverageAxes = {
    x: createNumericChannel("x", "Leverage", { zero: true }),
    y: createNumericChannel("y", "Standardized residual"),
  };
  const size = resolveSize(validatedOptions, 320, 230);
  const panels = [
    createPanel("Residuals against fitted", size, [
      createReferenceLineLayer("y", residualAxes.y, [0]),
      ...createResidualLayers({ x: fittedValues, y: result.residuals }, residualAxes, outlierIndices),
    ]),
    createPanel("Normal Q-Q", size, createQqLayers(standardizedResiduals, outlierIndices)),
    createPanel(
      "Scale and location",
      size,
      createResidualLayers({ x: fittedValues, y: rootAbsoluteResiduals }, scaleLocationAxes, outlierIndices),
    ),
    createPanel("Residuals against leverage", size, [
      createReferenceLineLayer("y", leverageAxes.y, [0]),
      ...createCookContourLayers(result, leverageAxes),
      ...createResidualLayers(
        { x: leverage, y: standardizedResiduals },
        leverageAxes,
        findExtremeRows(result.cooksDistance),
      ),
    ]),
  ];
  const subtitle = `${formatRowSummary(fittedValues.length, validRowCount)}; the most extreme are numbered`;
  return createChart(validatedOptions, "Residual diagnostics", subtitle, { columns: 2, spacing: 24, concat: panels });
}

function createStemPanel(name: string, values: Float64Array, thresholds: readonly number[], size: Spec): Spec {
  const isBeyondThreshold = (value: number): boolean => Math.abs(value) > thresholds[0];
  const points = selectFinitePoints(
    values.map((_, row) => row),
    values,
  );
  const rows = downsampleLine(points).map((pointIndex) => ({ x: points.x[pointIndex], y: points.y[pointIndex] }));
  const axes = {
    x: createIntegerChannel("x", "Row", values.length - 1),
    y: createNumericChannel("y", name, { zero: true }),
  };
  const createStemLayer = (stemPoints: readonly Point[], color: string): Spec =>
    createLayer(
      stemPoints,
      { type: "rule", color, strokeWidth: rows.length > 200 ? 1 : 2, tooltip: true },
      { ...axes, y2: { datum: 0 } },
    );
  const exceedanceCount = values.filter(isBeyondThreshold).length;
  const thresholdLabel = `${thresholds.length > 1 ? "±" : ""}${formatNumber(thresholds[0], 3)}`;
  return createPanel(
    `${name}: ${formatCount(exceedanceCount)} ${exceedanceCount === 1 ? "row" : "rows"} beyond ${thresholdLabel}`,
    size,
    [
      createStemLayer(
        rows.filter(({ y }) => !isBeyondThreshold(y)),
        BLUE,
      ),
      createStemLayer(
        rows.filter(({ y }) => isBeyondThreshold(y)),
        RED,
      ),
      createReferenceLineLayer("y", axes.y, thresholds, GRAY),
      ...createRowLabelLayers(
        findExtremeRows(values).map((row) => ({ x: row, y: values[row], label: row })),
        axes,
      ),
    ],
  );
}

/** Each row's Cook's distance and DFFITS from `influence(model, x, y)`, with their thresholds. */
export function plotInfluence(result: Influence, options?: ChartOptions): Chart {
  const validatedOptions = checkChartOptions("plotInfluence", options, {});
  const validRowCount = validateInfluence("plotInfluence", result);
  const { cooksDistance, dffits, thresholds } = result;
  const size = resolveSize(validatedOptions, 640, 180);
  return createChart(validatedOptions, "Influential rows", formatRowSummary(dffits.length, validRowCount), {
    vconcat: [
      createStemPanel("Cook's distance", cooksDistance, [thresholds.cooksDistance], size),
      createStemPanel("DFFITS", dffits, [thresholds.dffits, -thresholds.dffits], size),
    ],
  });
}
