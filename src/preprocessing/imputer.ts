import { formatValue, ShrinkfitError } from "../core/errors.ts";
import {
  assertOptionsUnset,
  booleanRule,
  checkOptions,
  createEnumRule,
  createNumberRule,
  createUnionRule,
  stringRule,
  withForeignNames,
} from "../core/options.ts";
import { SparseMatrix } from "../linalg/sparse-matrix.ts";
import {
  createArrayReader,
  createEnumReader,
  createObjectReader,
  readBoolean,
  readFiniteNumber,
  readString,
} from "../model/serialization.ts";
import type { Label } from "../model/types.ts";
import { computeQuantiles } from "../stats/quantiles.ts";
import { type Column, factorizeColumn, getColumnLength, isMissing, MISSING_CODE } from "../table/column.ts";
import type { Features } from "../table/input.ts";
import { toTextColumn } from "../table/schema.ts";
import { getColumn, getNumericColumn, getOutputNames, mapNumericColumns, replaceColumns } from "./column-operations.ts";
import { getMostFrequentLevels, getTextColumn, hasMissing, replaceMissingCodes, sumWeightsByLevel } from "./levels.ts";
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
import { computeSampleMoments, createSampleReader, type WeightedSample } from "./weighted-sample.ts";

/** Options of {@link imputer}. */
export interface ImputerOptions extends StepOptions {
  /** For numbers and dates. Default "mean". Text and boolean columns use the mode. */
  readonly strategy?: "mean" | "median" | "commonest";
  /** A constant fill value, instead of `strategy`. `columns` then defaults to the columns of its type. */
  readonly value?: Label;
  /** Whether an indicator such as `age.missing` follows each column with missing training values. Default false. */
  readonly indicator?: boolean;
}

/** The fitted state of {@link imputer}. */
export interface Fills {
  /** Each column's fill value: a string for text, otherwise a number (booleans and dates are stored as numbers). */
  readonly fills: readonly (string | number)[];
  /** Each column's type, which cannot be inferred from a new row whose value is missing. */
  readonly types: readonly Column["type"][];
  /** Whether each column is followed by an indicator. */
  readonly indicated: readonly boolean[];
}

function imputeText(column: Column, fillValue: string): Column {
  const textColumn = toTextColumn(column);
  const { codes, levels } = textColumn;
  if (!codes.includes(MISSING_CODE)) return textColumn;
  const outputLevels = levels.includes(fillValue) ? levels : [...levels, fillValue];
  return { ...textColumn, codes: replaceMissingCodes(codes, outputLevels.indexOf(fillValue)), levels: outputLevels };
}

function createMissingIndicator(column: Column): Column {
  return {
    type: "boolean",
    values: new Float64Array(getColumnLength(column)).map((_, row) => Number(isMissing(column, row))),
  };
}

/** Loads, applies and describes a fitted {@link imputer}. */
export const imputerSpec: TransformerSpec<Fills> = {
  createStateReader: (columnCount) => (value, path) => {
    const { fills, types, indicated } = createObjectReader({
      fills: withExpectedLength(
        createArrayReader((fillValue) => fillValue),
        columnCount,
      ),
      types: withExpectedLength(
        createArrayReader(createEnumReader<Column["type"]>("number", "boolean", "date", "text")),
        columnCount,
      ),
      indicated: withExpectedLength(createArrayReader(readBoolean), columnCount),
    })(value, path);
    const readFillValue = (fillValue: unknown, selectionIndex: number) =>
      (types[selectionIndex] === "text" ? readString : readFiniteNumber)(fillValue, `${path}.fills`);
    return { fills: fills.map(readFillValue), types, indicated };
  },
  createTransform({ fills, types, indicated }, { inputNames, columnIndices }) {
    const indicatorColumnIndices = columnIndices.filter((_, selectionIndex) => indicated[selectionIndex]);
    const names = getOutputNames({ inputNames, columnIndices: indicatorColumnIndices }, (indicatorIndex) => [
      inputNames[indicatorColumnIndices[indicatorIndex]],
      `${inputNames[indicatorColumnIndices[indicatorIndex]]}.missing`,
    ]);
    function imputeNumbers(values: Float64Array, output: Float64Array, selectionIndex: number): void {
      const fillValue = Number(fills[selectionIndex]);
      for (let row = 0; row < values.length; row++) output[row] = Number.isNaN(values[row]) ? fillValue : values[row];
    }
    function imputeColumn(features: Features, selectionIndex: number): Column {
      const [type, index] = [types[selectionIndex], columnIndices[selectionIndex]];
      if (type === "text") return imputeText(getColumn(features, index), fills[selectionIndex] as string);
      const { values } = getNumericColumn(features, index);
      if (!values.includes(Number.NaN)) return { type, values };
      const output = new Float64Array(values.length);
      imputeNumbers(values, output, selectionIndex);
      return { type, values: output };
    }
    function applyTransform(features: Features): Features {
      if (features instanceof SparseMatrix && types.includes("text")) {
        throw new ShrinkfitError(
          "INVALID_INPUT",
          "x is a SparseMatrix, but imputer was fitted on text. Pass a table or records.",
        );
      }
      const imputedFeatures =
        features instanceof SparseMatrix
          ? mapNumericColumns(features, columnIndices, imputeNumbers)
          : replaceColumns(features, columnIndices, inputNames, (selectionIndex) => [
              imputeColumn(features, selectionIndex),
            ]);
      return replaceColumns(imputedFeatures, indicatorColumnIndices, names, (indicatorIndex) => [
        getColumn(imputedFeatures, indicatorColumnIndices[indicatorIndex]),
        createMissingIndicator(getColumn(features, indicatorColumnIndices[indicatorIndex])),
      ]);
    }
    return { names, applyTransform };
  },
  describeState: ({ fills }, columns) => createColumnTable(columns, { fill: fills }),
};

function getColumnType(value: Label): Column["type"] {
  return typeof value === "string" ? "text" : typeof value === "number" ? "number" : "boolean";
}

/** Ties are broken in favor of the smallest value. */
function computeMode({ values, weights }: WeightedSample): number {
  const { codes, distinctValues } = factorizeColumn({ type: "number", values });
  const valueWeights = sumWeightsByLevel({ codes, levels: distinctValues }, weights);
  return Number(
    distinctValues[valueWeights.indexOf(valueWeights.reduce((maxWeight, weight) => Math.max(maxWeight, weight), 0))],
  );
}

function computeFillValue(sample: WeightedSample, strategy: ImputerOptions["strategy"]): number {
  if (strategy === "commonest") return computeMode(sample);
  return strategy === "median"
    ? computeQuantiles(sample.values, [0.5], sample.weights)[0]
    : computeSampleMoments(sample).mean;
}

/** Replaces missing values by each column's training mean, median or mode, or by a constant. */
export function imputer(options?: ImputerOptions): BuiltInStep<Fills> {
  const validatedOptions = checkOptions("imputer", options, {
    columns: createColumnsRule(),
    strategy: createEnumRule("mean", "median", "commonest"),
    value: withForeignNames(createUnionRule(createNumberRule(), stringRule, booleanRule), "fill_value"),
    indicator: withForeignNames(booleanRule, "add_indicator"),
  });
  const { columns, strategy, value, indicator = false } = validatedOptions;
  if (value !== undefined) assertOptionsUnset("imputer", validatedOptions, ["strategy"], "beside a value");

  function fitState(context: FitContext): Fills {
    const { features, columnIndices, weights } = context;
    const readSample = createSampleReader(context);
    const types = columnIndices.map((index) =>
      features instanceof SparseMatrix ? "number" : features.columns[index].type,
    );
    const fills = types.map((type, selectionIndex) => {
      const name = formatValue(context.columns[selectionIndex]);
      if (value !== undefined) {
        const isEmpty = type === "number" && Number.isNaN(readSample(selectionIndex).min);
        if (isEmpty && !(features instanceof SparseMatrix)) types[selectionIndex] = getColumnType(value);
        if (types[selectionIndex] === getColumnType(value)) return typeof value === "string" ? value : Number(value);
        throw new ShrinkfitError(
          "INVALID_OPTION",
          `imputer: value ${formatValue(value)} cannot fill the ${type} column ${name}. Use one imputer for each column type.`,
          { columnName: context.columns[selectionIndex] },
        );
      }
      const fillValue =
        type === "text"
          ? getMostFrequentLevels(getTextColumn(features, columnIndices[selectionIndex]), 1, weights)[0]
          : computeFillValue(readSample(selectionIndex), type === "boolean" ? "commonest" : strategy);
      if (fillValue !== undefined && !Number.isNaN(fillValue)) return fillValue;
      const fallback = type === "text" ? "(missing)" : 0;
      context.addWarning(
        `All training values of column ${name} are missing, so imputer uses the fill value ${formatValue(fallback)}.`,
      );
      return fallback;
    });
    const hasMissingValues = (index: number, selectionIndex: number): boolean =>
      features instanceof SparseMatrix
        ? readSample(selectionIndex).values.includes(Number.NaN)
        : hasMissing(features.columns[index]);
    return {
      fills,
      types,
      indicated: columnIndices.map((index, selectionIndex) => indicator && hasMissingValues(index, selectionIndex)),
    };
  }
  const isDefaultColumn = ({ type }: Column): boolean => value === undefined || type === getColumnType(value);
  return defineStep({ name: "imputer", options, transformerSpec: imputerSpec, columns, isDefaultColumn, fitState });
}
