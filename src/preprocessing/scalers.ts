// Steps that shift and rescale numeric columns. Missing values stay missing.
import {
  booleanRule,
  checkOptions,
  createNumberRule,
  isList,
  type OptionRule,
  type OptionRules,
  withForeignNames,
} from "../core/options.ts";
import { SparseMatrix } from "../linalg/sparse-matrix.ts";
import { createObjectReader, readFiniteArray } from "../model/serialization.ts";
import { computeQuantiles } from "../stats/quantiles.ts";
import type { Features } from "../table/input.ts";
import { getNumericColumn, mapNumericColumns, replaceColumns, type ValueMapper } from "./column-operations.ts";
import {
  type BuiltInStep,
  createColumnsRule,
  createColumnTable,
  defineStep,
  type FitContext,
  type StepOptions,
  type TransformerSpec,
  withExpectedLength,
} from "./step.ts";
import { computeSampleMoments, createSampleReader, type Extent, type WeightedSample } from "./weighted-sample.ts";

/** The fitted state of a scaler, which maps a value to (value − center) / scale. */
export interface Scaling {
  readonly centers: Float64Array;
  /** 1 for a constant column. */
  readonly scales: Float64Array;
  /** The output interval onto which [0, 1] is then mapped: [0, 1], unless `minMaxScaler` was given a `range`. */
  readonly range: Float64Array;
}

/** Options of steps that center their columns. */
export interface CenterOptions extends StepOptions {
  /** Default: true, but false for a sparse matrix, which centering would make dense. */
  readonly center?: boolean;
}

/** Options of {@link minMaxScaler}. */
export interface MinMaxOptions extends StepOptions {
  /** The outputs for the training minimum and maximum. Default [0, 1]. */
  readonly range?: readonly [number, number];
}

/** The rules of {@link CenterOptions}. */
export function createCenterRules(): OptionRules<CenterOptions> {
  return { columns: createColumnsRule(), center: withForeignNames(booleanRule, "with_mean", "with_centering") };
}

/** Resolves the `center` option for these features. */
export function shouldCenter({ features }: FitContext, { center }: CenterOptions): boolean {
  return center ?? !(features instanceof SparseMatrix);
}

function rescaleValues(
  values: Float64Array,
  output: Float64Array,
  center: number,
  scale: number,
  rangeStart: number,
  rangeWidth: number,
): void {
  for (let row = 0; row < values.length; row++)
    output[row] = rangeStart + rangeWidth * ((values[row] - center) / scale);
}

/** Loads, applies and describes a fitted scaler. */
export const scalerSpec: TransformerSpec<Scaling> = {
  createStateReader: (columnCount) =>
    createObjectReader({
      centers: withExpectedLength(readFiniteArray, columnCount),
      scales: withExpectedLength(readFiniteArray, columnCount),
      range: withExpectedLength(readFiniteArray, 2),
    }),
  createTransform({ centers, scales, range }, { inputNames, columnIndices }) {
    const [rangeStart, rangeWidth] = [range[0], range[1] - range[0]];
    // A column that would not change, such as an indicator under minMaxScaler, is passed on without a copy.
    const changedSelectionIndices = [...columnIndices.keys()].filter(
      (selectionIndex) =>
        centers[selectionIndex] !== 0 || scales[selectionIndex] !== 1 || rangeStart !== 0 || rangeWidth !== 1,
    );
    const changedColumnIndices = changedSelectionIndices.map((selectionIndex) => columnIndices[selectionIndex]);
    const scaleColumn: ValueMapper = (values, output, changedIndex) =>
      rescaleValues(
        values,
        output,
        centers[changedSelectionIndices[changedIndex]],
        scales[changedSelectionIndices[changedIndex]],
        rangeStart,
        rangeWidth,
      );
    function applyTransform(features: Features): Features {
      if (features instanceof SparseMatrix) return mapNumericColumns(features, changedColumnIndices, scaleColumn);
      const numericFeatures = replaceColumns(features, columnIndices, inputNames, (selectionIndex) => [
        { type: "number", values: getNumericColumn(features, columnIndices[selectionIndex]).values },
      ]);
      return mapNumericColumns(numericFeatures, changedColumnIndices, scaleColumn);
    }
    return { names: inputNames, applyTransform };
  },
  describeState: ({ centers, scales }, columns) => createColumnTable(columns, { center: centers, scale: scales }),
};

function createScaler(
  name: string,
  options: MinMaxOptions,
  computeCenterAndScale: (
    sample: WeightedSample & Extent,
    context: FitContext,
  ) => readonly [center: number, scale: number],
): BuiltInStep<Scaling> {
  const { columns, range = [0, 1] } = options;
  function fitState(context: FitContext): Scaling {
    const readSample = createSampleReader(context);
    const columnStatistics = context.columnIndices.map((_, selectionIndex) =>
      computeCenterAndScale(readSample(selectionIndex), context),
    );
    return {
      centers: Float64Array.from(columnStatistics, ([center]) => center || 0),
      scales: Float64Array.from(columnStatistics, ([, scale]) => scale || 1),
      range: Float64Array.from(range),
    };
  }
  return defineStep({
    name,
    options,
    transformerSpec: scalerSpec,
    columns,
    isDefaultColumn: ({ type }) => type === "number",
    fitState,
  });
}

/** Scales numeric columns to mean 0 and standard deviation 1. */
export function standardScaler(options?: CenterOptions): BuiltInStep<Scaling> {
  const validatedOptions = checkOptions("standardScaler", options, createCenterRules());
  return createScaler("standardScaler", validatedOptions, (sample, context) => {
    const { mean, deviation } = computeSampleMoments(sample);
    return [shouldCenter(context, validatedOptions) ? mean : 0, deviation];
  });
}

/** Scales numeric columns to median 0 and interquartile range 1, which is robust to outliers. */
export function robustScaler(options?: CenterOptions): BuiltInStep<Scaling> {
  const validatedOptions = checkOptions("robustScaler", options, createCenterRules());
  return createScaler("robustScaler", validatedOptions, ({ values, weights }, context) => {
    const [lowerQuartile, median, upperQuartile] = computeQuantiles(values, [0.25, 0.5, 0.75], weights);
    return [shouldCenter(context, validatedOptions) ? median : 0, upperQuartile - lowerQuartile];
  });
}

/** Maps the training range of numeric columns to [0, 1]. New values beyond that range are not clipped. */
export function minMaxScaler(options?: MinMaxOptions): BuiltInStep<Scaling> {
  const rangeRule: OptionRule = {
    description: "two increasing numbers, such as [-1, 1]",
    accepts: (value) =>
      isList(value) &&
      value.length === 2 &&
      createNumberRule().accepts(value[0]) &&
      createNumberRule({ exclusiveMin: value[0] as number }).accepts(value[1]),
    foreignNames: ["feature_range"],
  };
  const validatedOptions = checkOptions("minMaxScaler", options, { columns: createColumnsRule(), range: rangeRule });
  return createScaler("minMaxScaler", validatedOptions, ({ min, max }) => [min, max - min]);
}
