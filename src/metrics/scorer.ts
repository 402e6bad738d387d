// Scores a model by a metric. Separate from the metrics, so that each metric can be bundled alone.

import { formatValueList, ShrinkfitError } from "../core/errors.ts";
import { createArrayRule, type OptionRule, withForeignNames } from "../core/options.ts";
import { Matrix } from "../linalg/matrix.ts";
import { isClassifier } from "../model/is-classifier.ts";
import type { SurvivalParameters } from "../model/survival.ts";
import type { Classifier, Label, Model, PredictOptions } from "../model/types.ts";
import type { Input } from "../table/input.ts";
import { readLabels, type Values } from "./arguments.ts";
import { computeConcordanceIndex } from "./concordance.ts";
import { averagePrecision } from "./curves.ts";
import { accuracy, errorRate, f1, precision, recall } from "./labels.ts";
import { brierScore, logLoss } from "./probability.ts";
import { rocAuc } from "./ranking.ts";
import { meanAbsoluteError, meanSquaredError, rootMeanSquaredError, rSquared } from "./regression.ts";

/** Any function `(truth, predicted, options?)` that returns a number. */
export type MetricFunction = (truth: never, predicted: never, options: never) => number;

/** A metric with its prediction type and direction. Implement this interface for a custom metric. */
export interface Scorer {
  readonly name: string;
  /** "labels", "numbers" and "risks" come from `predict`, and "probabilities" from `predictDistribution`. */
  readonly takes: "labels" | "probabilities" | "numbers" | "risks";
  readonly higherIsBetter: boolean;
  /** Called with `(truth, predicted, { weights, classes })`; `classes` is undefined for numbers. Risks get `{ weights, event, strata }`. */
  readonly compute: MetricFunction;
}

function listBuiltInScorers() {
  const createScorers = <Name extends string>(
    takes: Scorer["takes"],
    higherIsBetter: boolean,
    metrics: Record<Name, MetricFunction>,
  ) => (Object.keys(metrics) as Name[]).map((name) => ({ name, takes, higherIsBetter, compute: metrics[name] }));
  return [
    ...createScorers("probabilities", true, { rocAuc, averagePrecision }),
    ...createScorers("probabilities", false, { logLoss, brierScore }),
    ...createScorers("labels", true, { accuracy, precision, recall, f1 }),
    ...createScorers("labels", false, { errorRate }),
    ...createScorers("numbers", false, { meanSquaredError, rootMeanSquaredError, meanAbsoluteError }),
    ...createScorers("numbers", true, { rSquared }),
    ...createScorers("risks", true, { concordanceIndex: computeConcordanceIndex }),
  ];
}

/** A built-in metric, its name, or a {@link Scorer}. */
export type Metric = MetricFunction | ReturnType<typeof listBuiltInScorers>[number]["name"] | Scorer;

/** The scorer of a metric that satisfies {@link createMetricRule}. */
export function toScorer(metric: Metric): Scorer {
  return listBuiltInScorers().find(({ name, compute }) => metric === name || metric === compute) ?? (metric as Scorer);
}

/** The rule of a `metric` option. */
export function createMetricRule(): OptionRule {
  const names = listBuiltInScorers().map(({ name }) => name);
  const description = `one of ${names.join(", ")}, or a custom scorer { name, takes, higherIsBetter, compute }`;
  function accepts(value: unknown): boolean {
    const { name, takes, higherIsBetter, compute } = toScorer(value as Metric) ?? {};
    const hasValidMetadata =
      typeof name === "string" && ["labels", "probabilities", "numbers", "risks"].includes(takes);
    return hasValidMetadata && typeof higherIsBetter === "boolean" && typeof compute === "function";
  }
  return withForeignNames({ description, accepts }, "scoring", "type.measure");
}

/** The rule of a `metric` option that takes one metric or several. */
export function createMetricListRule(): OptionRule {
  const metricRule = createMetricRule();
  const accepts = (value: unknown): boolean => metricRule.accepts(value) || createArrayRule(metricRule).accepts(value);
  return withForeignNames(
    { description: `${metricRule.description}, or an array of these`, accepts },
    "scoring",
    "metrics",
  );
}

/** The scorers of one metric or several. Throws on a duplicate name. */
export function toScorers(metric: Metric | readonly Metric[]): Scorer[] {
  const scorers = [metric].flat().map(toScorer);
  if (new Set(scorers.map(({ name }) => name)).size === scorers.length) return scorers;
  const names = formatValueList(scorers.map(({ name }) => name));
  throw new ShrinkfitError(
    "INVALID_OPTION",
    `metric contains a duplicate name: ${names}. Metric names must be unique.`,
  );
}

/** Whether `model` predicts relative risks, which only `event` can score. */
export function isSurvivalModel(model: Model): boolean {
  return "predictSurvival" in model || ("family" in model && model.family === "cox");
}

/** The log loss for a classifier, the concordance index for a survival model, and the mean squared error otherwise. */
export function getDefaultScorer(model: Model): Scorer {
  if (isSurvivalModel(model)) return toScorer("concordanceIndex");
  return toScorer(isClassifier(model) ? logLoss : meanSquaredError);
}

/** Appends validation labels absent from training. If every label is unseen, they are treated as misspelled instead. */
function withUnseenClasses(classes: readonly Label[], truth: Values<Label>, weights?: Float64Array): readonly Label[] {
  const { distinctLabels } = readLabels("truth", truth, undefined, weights);
  const unseenLabels = distinctLabels.filter((label) => !classes.includes(label));
  const areMisspelled = unseenLabels.length > 1 && unseenLabels.length === distinctLabels.length;
  return areMisspelled || typeof unseenLabels[0] !== typeof classes[0] ? classes : [...classes, ...unseenLabels];
}

/** The predictions for some rows, computed on demand. `classes` is present for a classifier. */
export interface PredictionSource {
  readonly classes?: readonly Label[];
  /** Whether `classes` is known to include every true label, which saves a pass over them. */
  readonly hasEveryClass?: boolean;
  predict(): ArrayLike<Label>;
  /** Called only if `classes` is present. */
  predictDistribution(): Matrix;
}

/** The score of predictions. A class absent from training has probability 0. */
export function scorePredictions(
  { name, takes, compute }: Scorer,
  source: PredictionSource,
  truth: Values<Label>,
  weights?: Float64Array,
  { event, strata }: SurvivalParameters = {},
): number {
  const computeMetric = compute as (truth: unknown, predicted: unknown, options: object) => number;
  if (takes === "risks") {
    if (event) return computeMetric(truth, source.predict(), { weights, event, strata });
    throw new ShrinkfitError(
      "INVALID_OPTION",
      `${name} requires the option event in the call that scores the model, as in crossValidate(fitCox, x, y, { event }).`,
    );
  }
  if (Boolean(source.classes) === (takes === "numbers")) {
    const [requiredModelType, exampleMetric] =
      takes === "numbers" ? ["regressor", "brierScore"] : ["classifier", "meanSquaredError"];
    throw new ShrinkfitError(
      "INVALID_OPTION",
      `${name} requires a ${requiredModelType}. Use a metric such as ${exampleMetric}.`,
    );
  }
  if (!source.classes) return computeMetric(truth, source.predict(), { weights });
  const classes = source.hasEveryClass ? source.classes : withUnseenClasses(source.classes, truth, weights);
  if (takes === "labels") return computeMetric(truth, source.predict(), { weights, classes });
  const modelDistribution = source.predictDistribution();
  if (classes.length === modelDistribution.columns)
    return computeMetric(truth, modelDistribution, { weights, classes });
  const distribution = Matrix.zeros(modelDistribution.rows, classes.length);
  distribution.data.set(modelDistribution.data);
  return computeMetric(truth, distribution, { weights, classes });
}

/** A model's score on the rows of `x`. */
export function scoreModel(
  scorer: Scorer,
  model: Model,
  x: Input,
  truth: Values<Label>,
  weights?: Float64Array,
  predictOptions?: PredictOptions,
  survival?: SurvivalParameters,
): number {
  const source = {
    classes: isClassifier(model) ? model.classes : undefined,
    predict: () => model.predict(x, predictOptions),
    predictDistribution: () => (model as Classifier).predictDistribution(x, predictOptions),
  };
  return scorePredictions(scorer, source, truth, weights, survival);
}
