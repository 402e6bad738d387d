// Regularization path charts. Lambda decreases from left to right, so model complexity increases.
import { formatNumber } from "../core/display.ts";
import { booleanRule } from "../core/options.ts";
import type { Matrix } from "../linalg/matrix.ts";
import type { Classifier } from "../model/types.ts";
import type { LambdaSearch } from "../penalized/lambda-curve.ts";
import { assertResultFields } from "./arguments.ts";
import {
  type Chart,
  type ChartOptions,
  checkChartOptions,
  createChart,
  formatCount,
  GRAY,
  PALETTE,
  RED,
  resolveSize,
  type Spec,
  TEXT_COLOR,
} from "./chart.ts";
import { computeExtent } from "./downsampling.ts";
import {
  createErrorBarLayer,
  createEstimateLayer,
  createLayer,
  createLogChannel,
  createMarkerLayers,
  createNumericChannel,
  createReferenceLineLayer,
  createSeriesColorChannel,
  formatMetricName,
} from "./encodings.ts";

/** A decreasing lambda sequence, with the nonzero coefficient count at each value. */
interface Penalties {
  readonly lambdas: ArrayLike<number>;
  readonly nonzero: ArrayLike<number>;
}

/** The path fields that {@link plotCoefficientPath} reads. */
export interface CoefficientPath extends Penalties {
  readonly featureNames: readonly string[];
  /** Features × lambdas. For a multiclass path, the rows are grouped by class. */
  readonly coefficients: Matrix;
  readonly standardDeviations?: ArrayLike<number>;
  model(index: number): object;
}

/** Options of {@link plotCoefficientPath}. */
export interface PathChartOptions extends ChartOptions {
  /** Whether to multiply each coefficient by its feature's standard deviation, for comparability. Default true. */
  readonly standardize?: boolean;
}

const MAX_LINES = 100;
const MAX_STEPS = 120;
const NONZERO_TICK_COUNT = 10;

/** Returns up to `maxCount` evenly spaced indices below `count`, including the first and last. */
function selectEvenlySpacedIndices(count: number, maxCount: number): number[] {
  const selectedCount = Math.min(count, maxCount);
  return Array.from({ length: selectedCount }, (_, index) =>
    Math.round((index * (count - 1)) / (selectedCount - 1 || 1)),
  );
}

/** The x channel, and the x coordinate of each path step. */
interface StepAxis {
  readonly x: Spec;
  readonly coordinates: ArrayLike<number>;
}

function createLambdaAxis({ lambdas }: Penalties): StepAxis {
  const range = computeExtent(lambdas);
  if (range[0] > 0) return { x: createLogChannel("lambda", "Lambda", range, { reverse: true }), coordinates: lambdas };
  return {
    x: createNumericChannel("lambda", "Lambda", { reverse: true, nice: false, padding: 8 }),
    coordinates: lambdas,
  };
}

/** For a path that reaches lambda 0, as in LARS. A linear lambda axis would compress the last steps. */
function createL1NormAxis(norms: Float64Array): StepAxis {
  return {
    x: createNumericChannel("norm", "Sum of absolute coefficients", { nice: false, padding: 8 }),
    coordinates: norms,
  };
}

/** Adds a top axis to `layers` that shows the number of nonzero coefficients. */
function addNonzeroCountAxis({ nonzero }: Penalties, { x, coordinates }: StepAxis, layers: readonly Spec[]): Spec {
  const stepIndices = selectEvenlySpacedIndices(coordinates.length, coordinates.length > 30 ? NONZERO_TICK_COUNT : 30);
  const values = stepIndices.map((stepIndex) => coordinates[stepIndex]);
  const nonzeroCounts = stepIndices.map((stepIndex) => nonzero[stepIndex]);
  const labelExpr = `${JSON.stringify(nonzeroCounts)}[indexof(${JSON.stringify(values)}, datum.value)]`;
  const axis = {
    orient: "top",
    title: "Non-zero coefficients",
    values,
    labelExpr,
    grid: false,
    labelOverlap: "greedy",
    labelSeparation: 4,
  };
  const topAxisLayer = createLayer(
    [{ [x.field as string]: values[0] }],
    { type: "rule", opacity: 0, aria: false },
    { x: { ...x, axis } },
  );
  return { layer: [{ layer: layers }, topAxisLayer], resolve: { axis: { x: "independent" } } };
}

function getCoefficientNames(path: CoefficientPath, coefficientCount: number): readonly string[] {
  if (coefficientCount === path.featureNames.length) return path.featureNames;
  const { classes } = path.model(0) as Classifier;
  return classes.flatMap((formatMarkerLabel) => path.featureNames.map((name) => `${name} (${formatMarkerLabel})`));
}

/**
 * Plots each coefficient of `elasticNetPath` or `larsPath` against lambda or, if lambda reaches 0, against the L1 norm
 * of the coefficients. The ten largest are labeled.
 */
export function plotCoefficientPath(path: CoefficientPath, options?: PathChartOptions): Chart {
  const validatedOptions = checkChartOptions("plotCoefficientPath", options, { standardize: booleanRule });
  assertResultFields("plotCoefficientPath", path, ["lambdas", "model"], "the result of elasticNetPath or larsPath");
  const { lambdas, coefficients } = path;
  const featureNames = getCoefficientNames(path, coefficients.rows);
  const scales = validatedOptions.standardize === false ? undefined : path.standardDeviations;
  const getFeatureScale = (feature: number): number => (scales ? scales[feature % scales.length] : 1);
  const maxMagnitudes = new Float64Array(coefficients.rows);
  const norms = new Float64Array(lambdas.length);
  for (let step = 0; step < norms.length; step++) {
    for (let feature = 0; feature < maxMagnitudes.length; feature++) {
      const magnitude = Math.abs(coefficients.get(feature, step)) * getFeatureScale(feature);
      maxMagnitudes[feature] = Math.max(maxMagnitudes[feature], magnitude);
      norms[step] += magnitude;
    }
  }
  const stepAxis = computeExtent(lambdas)[0] > 0 ? createLambdaAxis(path) : createL1NormAxis(norms);
  const activeFeatures = [...maxMagnitudes.keys()].filter((feature) => maxMagnitudes[feature] > 0);
  activeFeatures.sort((first, second) => maxMagnitudes[second] - maxMagnitudes[first]);
  const steps = selectEvenlySpacedIndices(lambdas.length, MAX_STEPS);
  const buildLineRows = (features: readonly number[]): object[] =>
    features.flatMap((feature) => {
      const values = steps.map((step) => coefficients.get(feature, step) * getFeatureScale(feature));
      const rows = steps.map((step, index) => ({
        series: featureNames[feature],
        lambda: lambdas[step],
        [stepAxis.x.field as string]: stepAxis.coordinates[step],
        coefficient: values[index],
      }));
      // Only the endpoints of a run of zeros are needed.
      return rows.filter((_, index) => values[index] !== 0 || values[index - 1] !== 0 || values[index + 1] !== 0);
    });
  const labeledFeatures = activeFeatures.slice(0, PALETTE.length);
  const axes = {
    x: stepAxis.x,
    y: createNumericChannel("coefficient", scales ? "Standardized coefficient" : "Coefficient"),
  };
  const unlabeledRows = buildLineRows(activeFeatures.slice(PALETTE.length, MAX_LINES));
  const color = createSeriesColorChannel(labeledFeatures.map((feature) => featureNames[feature]));
  const order = { field: "lambda", type: "quantitative", sort: "descending" };
  const layers = [
    createLayer(
      unlabeledRows,
      { type: "line", color: GRAY, strokeWidth: 0.8, opacity: 0.5 },
      { ...axes, order, detail: { field: "series" } },
    ),
    createLayer(
      buildLineRows(labeledFeatures),
      { type: "line", strokeWidth: 1.8, tooltip: true },
      { ...axes, order, color },
    ),
    createReferenceLineLayer("y", axes.y, [0]),
  ];
  const truncationNote = activeFeatures.length > MAX_LINES ? `; the ${MAX_LINES} largest are drawn` : "";
  const subtitle = `${formatCount(activeFeatures.length)} of ${formatCount(maxMagnitudes.length)} coefficients leave zero${truncationNote}`;
  return createChart(validatedOptions, "Coefficient path", subtitle, {
    ...resolveSize(validatedOptions),
    ...addNonzeroCountAxis(path, stepAxis, layers),
  });
}

/** Plots cross-validated error against lambda, with error bars, `lambdaMin`, `lambda1se` and nonzero counts. */
export function plotCrossValidation(model: { readonly cv?: LambdaSearch }, options?: ChartOptions): Chart {
  const validatedOptions = checkChartOptions("plotCrossValidation", options, {});
  const expectedDescription =
    "a penalized model whose lambda was chosen by cross-validation (of a pipeline, pass its .model)";
  const cv = (model?.cv ?? model) as LambdaSearch;
  assertResultFields("plotCrossValidation", cv, ["lambdaMin"], expectedDescription);
  const rows = Array.from(cv.lambdas, (lambda, step) => ({
    lambda,
    error: cv.mean[step],
    standardError: cv.standardError[step],
    nonzero: cv.nonzero[step],
  }));
  const stepAxis = createLambdaAxis(cv);
  const { x } = stepAxis;
  const y = createNumericChannel("error", formatMetricName(cv.metric));
  const formatMarkerLabel = (name: string, lambda: number): string =>
    `${name}: ${cv.nonzero[cv.lambdas.indexOf(lambda)]}`;
  const layers = [
    createErrorBarLayer(rows, { x, y }, "y"),
    createEstimateLayer(rows, { x, y }),
    ...createMarkerLayers(x, cv.lambdaMin, formatMarkerLabel("min", cv.lambdaMin), RED),
    ...createMarkerLayers(x, cv.lambda1se, formatMarkerLabel("1se", cv.lambda1se), TEXT_COLOR, "left"),
  ];
  const subtitle = `lambdaMin ${formatNumber(cv.lambdaMin, 3)}, lambda1se ${formatNumber(cv.lambda1se, 3)}; bars are ± 1 standard error`;
  return createChart(
    validatedOptions,
    `Cross-validated ${/^deviance$|^errorRate$|Error$/.test(cv.metric) ? "error" : cv.metric === "rocAuc" ? "AUC" : "score"}`,
    subtitle,
    {
      ...resolveSize(validatedOptions),
      ...addNonzeroCountAxis(cv, stepAxis, layers),
    },
  );
}
