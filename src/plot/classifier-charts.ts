// Discrimination and calibration charts for one or more classifiers.
import { deferredRule, isList } from "../core/options.ts";
import { Matrix } from "../linalg/matrix.ts";
import type { Values } from "../metrics/arguments.ts";
import { createPositiveRules, type PositiveOptions } from "../metrics/classes.ts";
import { type CalibrationOptions, calibrationCurve, precisionRecallCurve, rocCurve } from "../metrics/curves.ts";
import type { Scores } from "../metrics/scores.ts";
import type { Label } from "../model/types.ts";
import { assertNotEmpty } from "./arguments.ts";
import { type Chart, type ChartOptions, checkChartOptions, createChart, resolveSize, type Spec } from "./chart.ts";
import { computeExtent, downsampleLine, formatRowSummary, type Points } from "./downsampling.ts";
import {
  type Axes,
  createDashedMark,
  createLayer,
  createNumericChannel,
  createReferenceLineLayer,
  createSeriesColorChannel,
} from "./encodings.ts";

/** One model's scores, or several models' by name. */
export type ModelScores = Scores | Readonly<Record<string, Scores>>;

/** A curve with its formatted summary statistic. */
interface Curve extends Points {
  readonly summary?: string;
}

const SIDE_LENGTH = 340;

/** Computes a curve per model. Returns the data rows of all curves, and the channels that distinguish them. */
function buildModelCurves(caller: string, modelScores: ModelScores, computeCurve: (scores: Scores) => Curve) {
  const isNamed =
    typeof modelScores === "object" && modelScores !== null && !isList(modelScores) && !(modelScores instanceof Matrix);
  const models: [string, Scores][] = isNamed ? Object.entries(modelScores) : [["", modelScores as Scores]];
  assertNotEmpty(caller, models.length, "model's scores");
  const seriesNames: string[] = [];
  const rows = models.flatMap(([name, scores]) => {
    const curve = computeCurve(scores);
    const series = [name, curve.summary].filter(Boolean).join(": ");
    seriesNames.push(series);
    return downsampleLine(curve).map((pointIndex, step) => ({
      series,
      step,
      x: curve.x[pointIndex],
      y: curve.y[pointIndex],
    }));
  });
  // Points with equal x must be connected in curve order.
  return {
    rows,
    channels: { color: createSeriesColorChannel(seriesNames, seriesNames[0] ? {} : null), order: { field: "step" } },
  };
}

function createProbabilityAxes(xTitle: string, yTitle: string, axisMax = 1): Axes {
  return {
    x: createNumericChannel("x", xTitle, { domain: [0, axisMax] }),
    y: createNumericChannel("y", yTitle, { domain: [0, axisMax] }),
  };
}

function createDiagonalLayer(axes: Spec, axisMax = 1): Spec {
  const endpoints = [0, axisMax].map((coordinate) => ({ x: coordinate, y: coordinate }));
  return createLayer(endpoints, createDashedMark("line"), axes);
}

function formatSubtitle(truth: Values<Label>, referenceDescription: string): string {
  return `${formatRowSummary(truth.length, truth.length)}; the dashed line is ${referenceDescription}`;
}

/** ROC curves, with each one's area in the legend. */
export function plotRoc(truth: Values<Label>, scores: ModelScores, options?: ChartOptions & PositiveOptions): Chart {
  const { title, width, height, ...metricOptions } = checkChartOptions("plotRoc", options, createPositiveRules());
  const { rows, channels } = buildModelCurves("plotRoc", scores, (modelScores) => {
    const curve = rocCurve(truth, modelScores, metricOptions);
    return { x: curve.falsePositiveRate, y: curve.truePositiveRate, summary: `AUC ${curve.auc.toFixed(3)}` };
  });
  const axes = createProbabilityAxes("False positive rate", "True positive rate");
  return createChart({ title }, "ROC curve", formatSubtitle(truth, "guessing"), {
    ...resolveSize({ width, height }, SIDE_LENGTH, SIDE_LENGTH),
    layer: [createDiagonalLayer(axes), createLayer(rows, { type: "line", strokeWidth: 1.8 }, { ...axes, ...channels })],
  });
}

/** Precision against recall, with each curve's average precision in the legend. */
export function plotPrecisionRecall(
  truth: Values<Label>,
  scores: ModelScores,
  options?: ChartOptions & PositiveOptions,
): Chart {
  const { title, width, height, ...metricOptions } = checkChartOptions(
    "plotPrecisionRecall",
    options,
    createPositiveRules(),
  );
  let prevalence = 0;
  const { rows, channels } = buildModelCurves("plotPrecisionRecall", scores, (modelScores) => {
    const curve = precisionRecallCurve(truth, modelScores, metricOptions);
    prevalence = curve.prevalence;
    // The precision of 1 at recall 0 is a convention, and would draw a spike that no threshold reaches.
    const y = curve.precision.with(0, curve.precision[1]);
    return { x: curve.recall, y, summary: `AP ${curve.averagePrecision.toFixed(3)}` };
  });
  const axes = createProbabilityAxes("Recall", "Precision");
  const stepLayer = createLayer(
    rows,
    { type: "line", strokeWidth: 1.8, interpolate: "step-before" },
    { ...axes, ...channels },
  );
  return createChart({ title }, "Precision and recall", formatSubtitle(truth, "guessing"), {
    ...resolveSize({ width, height }, SIDE_LENGTH, SIDE_LENGTH),
    layer: [createReferenceLineLayer("y", axes.y, [prevalence]), stepLayer],
  });
}

/** Plots the observed rate against the predicted probability. By default each point is one decile of the rows. */
export function plotCalibration(
  truth: Values<Label>,
  probabilities: ModelScores,
  options?: ChartOptions & CalibrationOptions,
): Chart {
  const rules = { ...createPositiveRules(), bins: deferredRule, binning: deferredRule };
  const { title, width, height, ...metricOptions } = checkChartOptions("plotCalibration", options, rules);
  const { rows, channels } = buildModelCurves("plotCalibration", probabilities, (modelScores) => {
    const curve = calibrationCurve(truth, modelScores, { binning: "quantile", ...metricOptions });
    return { x: curve.predicted, y: curve.observed };
  });
  // Limit the axes, since rare events would otherwise cluster near the origin.
  const axisMax = Math.min(1, 1.08 * computeExtent(rows.flatMap(({ x, y }) => [x, y]))[1]) || 1;
  const axes = createProbabilityAxes("Predicted probability", "Observed rate", axisMax);
  const lineLayer = createLayer(
    rows,
    { type: "line", strokeWidth: 1.5, point: true, tooltip: true },
    { ...axes, ...channels },
  );
  return createChart({ title }, "Calibration", formatSubtitle(truth, "perfect"), {
    ...resolveSize({ width, height }, SIDE_LENGTH, SIDE_LENGTH),
    layer: [createDiagonalLayer(axes, axisMax), lineLayer],
  });
}
