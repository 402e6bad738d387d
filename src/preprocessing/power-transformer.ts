// Box-Cox and Yeo-Johnson transforms, with each column's lambda chosen by maximum likelihood under a normal model.

import { formatValue } from "../core/errors.ts";
import { checkOptions, createEnumRule } from "../core/options.ts";
import { createEnumReader, createObjectReader, readFiniteArray } from "../model/serialization.ts";
import { maximizeScalar } from "../optimize/brent.ts";
import type { Features } from "../table/input.ts";
import { createInvalidValueError } from "../table/per-row.ts";
import { computeBoxCoxFromLog, computeLogRatio } from "./box-cox.ts";
import { getNumericColumn, mapNumericColumns } from "./column-operations.ts";
import { type CenterOptions, createCenterRules, shouldCenter } from "./scalers.ts";
import {
  type BuiltInStep,
  createColumnTable,
  defineStep,
  type FitContext,
  type TransformerSpec,
  withExpectedLength,
} from "./step.ts";
import {
  compressSample,
  computeSampleMoments,
  createSampleReader,
  dropMissingValues,
  type Extent,
  type WeightedSample,
} from "./weighted-sample.ts";

type Method = "yeoJohnson" | "boxCox";

/** Options of {@link powerTransformer}. */
export interface PowerOptions extends CenterOptions {
  /** Default "yeoJohnson", which accepts any real values. "boxCox" requires values above 0. */
  readonly method?: Method;
}

/** The fitted state of {@link powerTransformer}. */
export interface Powers {
  readonly method: Method;
  readonly lambdas: Float64Array;
  /** Each column is transformed relative to this value, to preserve precision; standardization cancels the effect. */
  readonly references: Float64Array;
  readonly centers: Float64Array;
  readonly scales: Float64Array;
}

/** With this many bins, the binning error in lambda is below the optimizer's tolerance. */
const BIN_COUNT = 4096;

/** Bounds lambda so that the powers of a column's minimum and maximum differ by a factor of at most exp(this). */
const MAX_EXPONENT = 60;

/** log((1 + |value|) / (1 + |reference|)) with the sign of `value`, which must have the same sign as `reference`. */
function computeSignedLog(value: number, reference: number): number {
  const logValue = Math.log1p((Math.abs(value) - Math.abs(reference)) / (1 + Math.abs(reference)));
  return value < 0 ? -logValue : logValue;
}

function computeYeoJohnsonFromLog(logValue: number, lambda: number): number {
  return logValue < 0 ? -computeBoxCoxFromLog(-logValue, 2 - lambda) : computeBoxCoxFromLog(logValue, lambda);
}

/** The Yeo-Johnson transform, shifted and scaled so that `reference` maps to 0. */
function computeYeoJohnson(value: number, lambda: number, reference: number): number {
  if (reference < 0) return -computeYeoJohnson(-value, 2 - lambda, -reference);
  if (!(value < 0)) return computeBoxCoxFromLog(computeSignedLog(value, reference), lambda);
  const negativeBranchValue = computeYeoJohnsonFromLog(computeSignedLog(value, 0), lambda);
  const logReference = Math.log1p(reference);
  return reference === 0
    ? negativeBranchValue
    : negativeBranchValue * Math.exp(-lambda * logReference) + computeBoxCoxFromLog(-logReference, lambda);
}

/** The maximum-likelihood lambda, and the moments of the sample after the transform relative to `reference`. */
export function fitPowerTransform(
  sample: WeightedSample & Extent,
  method: Method,
): { lambda: number; reference: number; mean: number; deviation: number } {
  const { min, max } = sample;
  const reference = min > 0 ? min : Math.min(max, 0);
  if (!(min < max)) return { lambda: 1, reference, mean: 0, deviation: 0 };
  const [computeLog, transformLog] =
    method === "boxCox" ? [computeLogRatio, computeBoxCoxFromLog] : [computeSignedLog, computeYeoJohnsonFromLog];
  const nonMissingSample = dropMissingValues(sample);
  for (let row = 0; row < nonMissingSample.values.length; row++)
    nonMissingSample.values[row] = computeLog(nonMissingSample.values[row], reference);
  const logSample =
    nonMissingSample.values.length > 2 * BIN_COUNT ? compressSample(nonMissingSample, BIN_COUNT) : nonMissingSample;
  const computeTransformedMoments = (lambda: number) =>
    computeSampleMoments({ ...logSample, values: logSample.values.map((logValue) => transformLog(logValue, lambda)) });
  const meanLog = computeSampleMoments(logSample).mean;
  const lambdaBound = MAX_EXPONENT / Math.max(computeLog(max, reference), -computeLog(min, reference), 1e-100);
  const computeLogLikelihood = (lambda: number): number =>
    lambda * meanLog - Math.log(computeTransformedMoments(lambda).deviation);
  const lambda = maximizeScalar(computeLogLikelihood, -lambdaBound, lambdaBound, 1e-9 * lambdaBound);
  return { lambda, reference, ...computeTransformedMoments(lambda) };
}

function assertPositiveColumn(features: Features, index: number, name: string): void {
  const column = getNumericColumn(features, index);
  const row = column.values.findIndex((value) => value <= 0);
  const remedy = 'Box-Cox requires values above 0: use method "yeoJohnson"';
  if (row >= 0)
    throw createInvalidValueError(
      { column, columnName: name, argumentName: `column ${formatValue(name)}` },
      row,
      remedy,
    );
}

/** Loads, applies and describes a fitted {@link powerTransformer}. */
export const powerTransformerSpec: TransformerSpec<Powers> = {
  createStateReader(columnCount) {
    const readColumnValues = withExpectedLength(readFiniteArray, columnCount);
    const readMethod = createEnumReader<Method>("yeoJohnson", "boxCox");
    return createObjectReader({
      method: readMethod,
      lambdas: readColumnValues,
      references: readColumnValues,
      centers: readColumnValues,
      scales: readColumnValues,
    });
  },
  createTransform({ method, lambdas, references, centers, scales }, { inputNames, columnIndices }) {
    const isBoxCox = method === "boxCox";
    function transformValues(values: Float64Array, output: Float64Array, selectionIndex: number): void {
      const [lambda, reference, center, scale] = [lambdas, references, centers, scales].map(
        (columnValues) => columnValues[selectionIndex],
      );
      for (let row = 0; row < values.length; row++) {
        const value = values[row];
        const transformedValue = isBoxCox
          ? computeBoxCoxFromLog(computeLogRatio(value, reference), lambda)
          : computeYeoJohnson(value, lambda, reference);
        output[row] = (transformedValue - center) / scale;
      }
    }
    function applyTransform(features: Features): Features {
      if (isBoxCox) for (const index of columnIndices) assertPositiveColumn(features, index, inputNames[index]);
      return mapNumericColumns(features, columnIndices, transformValues);
    }
    return { names: inputNames, applyTransform };
  },
  describeState: ({ lambdas }, columns) => createColumnTable(columns, { lambda: lambdas }),
};

/** Applies the maximum-likelihood power transform toward normality to each numeric column, then standardizes it. */
export function powerTransformer(options?: PowerOptions): BuiltInStep<Powers> {
  const validatedOptions = checkOptions("powerTransformer", options, {
    ...createCenterRules(),
    method: createEnumRule("yeoJohnson", "boxCox"),
  });
  const { method = "yeoJohnson", columns } = validatedOptions;
  function fitState(context: FitContext): Powers {
    const readSample = createSampleReader(context);
    const columnFits = context.columnIndices.map((index, selectionIndex) => {
      const sample = readSample(selectionIndex);
      if (method === "boxCox" && sample.min <= 0)
        assertPositiveColumn(context.features, index, context.columns[selectionIndex]);
      return fitPowerTransform(sample, method);
    });
    return {
      method,
      lambdas: Float64Array.from(columnFits, ({ lambda }) => lambda),
      references: Float64Array.from(columnFits, ({ reference }) => reference || Number(method === "boxCox")),
      centers: Float64Array.from(columnFits, ({ mean }) => (shouldCenter(context, validatedOptions) ? mean : 0)),
      scales: Float64Array.from(columnFits, ({ deviation }) => deviation || 1),
    };
  }
  return defineStep({
    name: "powerTransformer",
    options,
    transformerSpec: powerTransformerSpec,
    columns,
    isDefaultColumn: ({ type }) => type === "number",
    fitState,
  });
}
