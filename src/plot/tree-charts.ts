// Learning curve and feature importance charts.

import { assertOptionsUnset, createEnumRule, createIntegerRule } from "../core/options.ts";
import { createIndexRange } from "../core/random.ts";
import type { BoostingHistory } from "../trees/boosted-model.ts";
import type { ImportanceKind } from "../trees/ensemble.ts";
import { assertNotEmpty, assertResultFields } from "./arguments.ts";
import {
  BLUE,
  type Chart,
  type ChartOptions,
  checkChartOptions,
  createChart,
  formatCount,
  resolveSize,
  type Spec,
  TEXT_COLOR,
} from "./chart.ts";
import { downsampleLine } from "./downsampling.ts";
import {
  createErrorBarLayer,
  createIntegerChannel,
  createLayer,
  createMarkerLayers,
  createNominalChannel,
  createNumericChannel,
  createSeriesColorChannel,
  formatMetricName,
} from "./encodings.ts";

/** Options of {@link plotLearningCurve}. */
export interface LearningCurveOptions extends ChartOptions {
  /** Default "loss". */
  readonly metric?: "loss" | "auc";
}

/** Options of {@link plotImportance}. */
export interface ImportanceOptions extends ChartOptions {
  /** How many features are shown. Default 20. */
  readonly top?: number;
  /** For a tree model: each feature's fraction of the total gain (the default), or its split count. */
  readonly kind?: ImportanceKind;
}

interface FeatureImportance {
  readonly name: string;
  readonly importance: number;
  readonly standardError?: number;
}

/** What {@link plotImportance} reads: a tree model, or the result of `permutationImportance`. */
export type ImportanceSource =
  | { readonly featureNames: readonly string[]; importance(kind?: ImportanceKind): ArrayLike<number> }
  | {
      readonly metric: string;
      readonly features: readonly FeatureImportance[];
    };

/** Plots a boosted model's training and validation loss or AUC by round, and marks the selected round. */
export function plotLearningCurve(
  model: { readonly history: BoostingHistory; readonly rounds: number },
  options?: LearningCurveOptions,
): Chart {
  const validatedOptions = checkChartOptions("plotLearningCurve", options, { metric: createEnumRule("loss", "auc") });
  assertResultFields("plotLearningCurve", model, ["history"], "a boosted model (of a pipeline, pass its .model)");
  const { history, rounds: roundCount } = model;
  const isAuc = validatedOptions.metric === "auc";
  const curves = isAuc
    ? { Training: history.trainingAuc, Validation: history.validationAuc }
    : { Training: history.trainingLoss, Validation: history.validationLoss };
  const rows = Object.entries(curves).flatMap(([series, values = []]) =>
    downsampleLine({ x: createIndexRange(values.length), y: values }).map((roundIndex) => ({
      series,
      round: roundIndex + 1,
      value: values[roundIndex],
    })),
  );
  assertNotEmpty("plotLearningCurve", rows.length, `${isAuc ? "AUC" : "loss"} in this model's history`);
  const x = createIntegerChannel("round", "Round", rows[rows.length - 1].round - 1);
  const color = createSeriesColorChannel([...new Set(rows.map(({ series }) => series))]);
  const lineMark = { type: "line", strokeWidth: 1.8, point: rows.length <= 20 };
  const hasStoppedEarly = rows.some(({ round }) => round > roundCount);
  return createChart(validatedOptions, "Learning curve", `The model keeps ${formatCount(roundCount)} rounds`, {
    ...resolveSize(validatedOptions),
    layer: [
      createLayer(rows, lineMark, { x, y: createNumericChannel("value", isAuc ? "AUC" : "Loss"), color }),
      ...(hasStoppedEarly ? createMarkerLayers(x, roundCount, "kept", TEXT_COLOR) : []),
    ],
  });
}

function readImportances(
  source: ImportanceSource,
  options: ImportanceOptions,
): { features: FeatureImportance[]; x: Spec } {
  if ("features" in source) {
    assertOptionsUnset("plotImportance", options, ["kind"], "on permutation importance");
    const x = createNumericChannel("importance", `${formatMetricName(source.metric)}: how much worse when shuffled`, {
      zero: true,
    });
    return { features: [...source.features], x };
  }
  const expectedDescription = "a tree model (of a pipeline, pass its .model) or the result of permutationImportance";
  assertResultFields("plotImportance", source, ["importance"], expectedDescription);
  const [title, axis] = options.kind === "splits" ? ["Splits", {}] : ["Share of the gain", { format: "~%" }];
  const features = Array.from(source.importance(options.kind), (importance, index) => ({
    name: source.featureNames[index],
    importance,
  }));
  return { features, x: createNumericChannel("importance", title, { zero: true }, axis) };
}

/** The most important features of a tree model, or of `permutationImportance`. */
export function plotImportance(source: ImportanceSource, options?: ImportanceOptions): Chart {
  const validatedOptions = checkChartOptions("plotImportance", options, {
    top: createIntegerRule(1, 500),
    kind: createEnumRule("gain", "splits"),
  });
  const { features, x } = readImportances(Object(source), validatedOptions);
  const rows = features
    .sort((first, second) => second.importance - first.importance)
    .slice(0, validatedOptions.top ?? 20);
  const axes = {
    x,
    y: createNominalChannel(
      "name",
      rows.map(({ name }) => name),
    ),
  };
  const subtitle =
    rows.length < features.length ? `The top ${rows.length} of ${formatCount(features.length)} features` : undefined;
  return createChart(validatedOptions, "Feature importance", subtitle, {
    ...resolveSize(validatedOptions, 440, 20 * rows.length),
    layer: [
      createLayer(rows, { type: "bar", color: BLUE, tooltip: true }, { ...axes, x: { ...x, stack: null } }),
      createErrorBarLayer(rows, axes, "x", TEXT_COLOR),
    ],
  });
}
