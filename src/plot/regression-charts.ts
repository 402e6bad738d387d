// Charts for regression model specification: Box-Cox and subset selection.
import { formatNumber } from "../core/display.ts";
import type { BoxCox } from "../linear/box-cox.ts";
import type { BestSubsetsModel } from "../linear/subsets/model.ts";
import { assertResultFields } from "./arguments.ts";
import {
  BLUE,
  type Chart,
  type ChartOptions,
  checkChartOptions,
  createChart,
  createPanel,
  GRAY,
  RED,
  resolveSize,
  type Spec,
} from "./chart.ts";
import { downsampleLine, selectFinitePoints } from "./downsampling.ts";
import {
  createHighlightLayer,
  createIntegerChannel,
  createLayer,
  createMarkerLayers,
  createNominalChannel,
  createNumericChannel,
  createReferenceLineLayer,
} from "./encodings.ts";

const MAX_MEMBERSHIP_SIZES = 50;

/** The profile log-likelihood of `boxCox(x, y)`, with the best power and its interval. */
export function plotBoxCox(result: BoxCox, options?: ChartOptions): Chart {
  const validatedOptions = checkChartOptions("plotBoxCox", options, {});
  assertResultFields("plotBoxCox", result, ["profile"], "the result of boxCox(x, y)");
  const { lambda, lower, upper, level, cutoff, profile } = result;
  const points = selectFinitePoints(profile.lambdas, profile.logLikelihoods);
  const rows = downsampleLine(points).map((pointIndex) => ({
    lambda: points.x[pointIndex],
    logLikelihood: points.y[pointIndex],
  }));
  const axes = {
    x: createNumericChannel("lambda", "Lambda", { nice: false }),
    y: createNumericChannel("logLikelihood", "Log-likelihood", { padding: 20 }),
  };
  const band = [{ lambda: Math.max(lower, points.x[0]), upper: Math.min(upper, points.x[points.x.length - 1]) }];
  const [lambdaLabel, lowerLabel, upperLabel] = [lambda, lower, upper].map((value) => formatNumber(value, 3));
  const subtitle = `Best at ${lambdaLabel}; ${formatNumber(100 * level)}% interval from ${lowerLabel} to ${upperLabel}`;
  return createChart(validatedOptions, "Box-Cox profile", subtitle, {
    ...resolveSize(validatedOptions),
    layer: [
      createLayer(band, { type: "rect", color: RED, opacity: 0.12 }, { x: axes.x, x2: { field: "upper" } }),
      createReferenceLineLayer("y", axes.y, [cutoff]),
      createLayer(rows, { type: "line", color: BLUE }, axes),
      ...createMarkerLayers(axes.x, lambda, lambdaLabel, RED),
    ],
  });
}

const CRITERIA = [
  ["adjustedRSquared", "Adjusted R²"],
  ["cp", "Mallows' Cp"],
  ["aic", "AIC"],
  ["bic", "BIC"],
  ["crossValidation", "Cross-validated error"],
] as const;

/** A panel for each criterion that is defined. */
function createCriterionPanels({ bySize, best, cv }: BestSubsetsModel, size: Spec): Spec[] {
  const axes = {
    x: createIntegerChannel("size", "Columns", bySize.length - 1),
    y: createNumericChannel("value", null),
  };
  return CRITERIA.flatMap(([criterion, title]) => {
    const bestSize = best[criterion];
    if (bestSize === undefined) return [];
    const rows = bySize.map((subset, index) => ({
      size: index + 1,
      value: criterion === "crossValidation" ? cv?.mean[index] : subset[criterion],
    }));
    const line = createLayer(
      rows.filter(({ value }) => Number.isFinite(value)),
      { type: "line", color: BLUE, point: { color: BLUE }, tooltip: true },
      axes,
    );
    return [
      createPanel(`${title}: best with ${bestSize}`, size, [line, createHighlightLayer(rows[bestSize - 1], axes)]),
    ];
  });
}

/** Which columns each subset has, in their order of entry. */
function createMembershipPanel({ bySize, featureNames, size: selectedSize }: BestSubsetsModel): Spec {
  const cells = bySize.flatMap(({ columns }, index) =>
    columns.map((column) => ({ size: index + 1, column: featureNames[column] })),
  );
  const columnNames = [...new Set(cells.map(({ column }) => column))];
  const axis = { title: "Columns", labelAngle: 0, labelOverlap: true, labelPadding: 4, ticks: false, domain: false };
  const grid = createLayer(
    cells,
    { type: "rect", stroke: "white" },
    {
      x: { field: "size", type: "ordinal", axis },
      y: createNominalChannel("column", columnNames, { orient: "right", domain: false }),
      color: { condition: { test: `datum.size === ${selectedSize}`, value: RED }, value: GRAY },
    },
  );
  const size = { width: Math.min(480, 32 * bySize.length), height: 16 * columnNames.length };
  return createPanel(`Columns in each subset; the chosen one has ${selectedSize}`, size, [grid]);
}

/** The criteria of `bestSubsets(x, y)` by size, each with its best size marked, and the columns at each size. */
export function plotSubsets(result: BestSubsetsModel, options?: ChartOptions): Chart {
  const validatedOptions = checkChartOptions("plotSubsets", options, {});
  assertResultFields("plotSubsets", result, ["bySize"], "the result of bestSubsets(x, y)");
  const criteria = { columns: 2, concat: createCriterionPanels(result, resolveSize(validatedOptions, 300, 160)) };
  const membershipPanels = result.bySize.length <= MAX_MEMBERSHIP_SIZES ? [createMembershipPanel(result)] : [];
  return createChart(validatedOptions, "Best subsets by size", undefined, { vconcat: [criteria, ...membershipPanels] });
}
