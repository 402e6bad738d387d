// Resolves the class list and the positive class of a metric.
import { formatValue, formatValueList, ShrinkfitError } from "../core/errors.ts";
import { createEnumRule, deferredRule, isList, type OptionRules } from "../core/options.ts";
import type { Label } from "../model/types.ts";
import { createMetricRules, isLabel, type MetricOptions, type Values } from "./arguments.ts";

/** Options of metrics that require the class list. */
export interface ClassesOptions extends MetricOptions {
  /** The possible labels, in the order of a distribution's columns. Default: those that occur, sorted. */
  readonly classes?: readonly Label[];
  /** Makes `truth` the number of successes among this many trials, with the classes 0 and 1. */
  readonly trialCounts?: Values<number>;
}

/** Options of one-vs-rest metrics. */
export interface PositiveOptions extends ClassesOptions {
  /** The positive class. Default: the second of two. */
  readonly positive?: Label;
}

/** Options of one-vs-rest metrics that are averaged over the classes. */
export interface AverageOptions<Average = "macro" | "weighted"> extends PositiveOptions {
  /** "macro", the default for more than two classes, weights them equally; "weighted" weights them by support. */
  readonly average?: Average;
}

/** The rules of {@link ClassesOptions}. */
export function createClassesRules(): OptionRules<ClassesOptions> {
  const accepts = (value: unknown): boolean =>
    isList(value) && new Set(Array.from(value).filter(isLabel)).size === value.length;
  return {
    ...createMetricRules(),
    trialCounts: deferredRule,
    classes: { description: "an array of distinct labels", accepts, foreignNames: ["labels"] },
  };
}

/** The rules of {@link PositiveOptions}. */
export function createPositiveRules(): OptionRules<PositiveOptions> {
  return {
    ...createClassesRules(),
    positive: { description: "a label", accepts: isLabel, foreignNames: ["pos_label"] },
  };
}

/** The rules of {@link AverageOptions}. */
export function createAverageRules(...extraAverages: readonly string[]): OptionRules<AverageOptions> {
  return { ...createPositiveRules(), average: createEnumRule("macro", "weighted", ...extraAverages) };
}

/** The class list for `distinctLabels`. If only one label occurs, the other class is inferred when unambiguous. */
export function resolveClasses(distinctLabels: readonly Label[], options: AverageOptions<string>): readonly Label[] {
  const { positive } = options;
  const [firstLabel] = distinctLabels;
  const binaryLabelPairs = [
    [0, 1],
    [-1, 1],
    [false, true],
  ] as Label[][];
  const inferredPair =
    typeof positive === typeof firstLabel && positive !== firstLabel
      ? [firstLabel, positive as Label]
      : binaryLabelPairs.find((pair) => pair.includes(firstLabel));
  const classes = options.classes ?? ((distinctLabels.length === 1 && inferredPair) || distinctLabels);
  const classSet = new Set(classes);
  const unknownLabel = [...distinctLabels, positive ?? firstLabel].find((label) => !classSet.has(label));
  if (unknownLabel !== undefined) {
    throw new ShrinkfitError(
      "INVALID_INPUT",
      `${formatValue(unknownLabel)} is not one of the classes ${formatValueList(classes)}.`,
    );
  }
  if (positive !== undefined && options.average) {
    throw new ShrinkfitError(
      "INVALID_OPTION",
      "The options positive and average are mutually exclusive. Pass positive for one class, or average for all.",
    );
  }
  return classes;
}

/** The positive class: `options.positive`, or the second of two classes. */
export function choosePositiveClass(classes: readonly Label[], { positive }: PositiveOptions): Label {
  if (positive === undefined && classes.length !== 2) {
    throw new ShrinkfitError(
      "INVALID_INPUT",
      `The positive class is ambiguous. Pass { positive } with one of ${formatValueList(classes)}.`,
    );
  }
  return positive ?? classes[1];
}

/** Whether a metric is to be averaged over the classes. */
export function isAveraged(classes: readonly Label[], { positive, average }: AverageOptions<string>): boolean {
  return average !== undefined || (positive === undefined && classes.length > 2);
}
