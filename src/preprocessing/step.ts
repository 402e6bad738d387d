// Code shared by all steps: argument validation, column selection, display and serialization.

import { type Report, withDisplay } from "../core/display.ts";
import { ShrinkfitError } from "../core/errors.ts";
import { recordFactoryCall } from "../core/factory-calls.ts";
import { checkOptions, type OptionRule, stringRule } from "../core/options.ts";
import { withSourceRowIndices } from "../core/row-error.ts";
import { SparseMatrix } from "../linalg/sparse-matrix.ts";
import { createCommonRules } from "../model/common-options.ts";
import {
  assertValidModel,
  createArrayReader,
  createObjectReader,
  type Reader,
  readSavedModel,
  readString,
  type SavedModel,
  serializeModel,
} from "../model/serialization.ts";
import { dropColumns, readTrainingRows, type TrainingRows } from "../model/training-data.ts";
import type { CommonOptions, Target } from "../model/types.ts";
import type { Column } from "../table/column.ts";
import { toImmutableNames } from "../table/column-names.ts";
import { findColumnIndices } from "../table/column-source.ts";
import { type Features, getColumnNames, type Input, readFeatures } from "../table/input.ts";
import { matchColumns } from "../table/schema.ts";
import type { Table } from "../table/table.ts";
import { withNames } from "./column-operations.ts";
import { createLeakGuard } from "./leak-guard.ts";

/** The fit parameters that a step receives in addition to `x` and `y`. */
export type StepGiven = Omit<CommonOptions, "onProgress">;

/** The interface that a pipeline requires of a fitted step. */
export interface Transformer {
  readonly warnings?: readonly string[];
  /** Transforms new rows. */
  transform(x: Input): Input;
  toJSON(): SavedModel;
}

/** A step of a pipeline: a built-in one, or another package's. */
export interface Step {
  /** Fits on the training rows, and transforms them. The result has the same rows in the same order. */
  fitTransform(x: Input, y?: Target, fitParameters?: StepGiven): { transformed: Input; fitted: Transformer };
}

/** A step's output type for input `X`, where `DenseOutput` is its output type for dense input. */
export type Transformed<X, DenseOutput> = X extends SparseMatrix ? Features : DenseOutput;

/** A fitted built-in step. */
export interface FittedStep<DenseOutput extends Features = Table> extends Transformer {
  /** The input columns that `transform` requires. */
  readonly inputNames: readonly string[];
  /** The input columns that it transforms. The others pass through. */
  readonly columns: readonly string[];
  /** The output column names. */
  readonly featureNames: readonly string[];
  readonly warnings: readonly string[];
  transform<X extends Input>(x: X): Transformed<X, DenseOutput>;
}

/** A built-in step, whose fitted transformer also exposes its `FittedState`. */
export interface BuiltInStep<FittedState, DenseOutput extends Features = Table> extends Step {
  /** Columns named as `y`, `weights` or `groups` are not features, and are excluded from `transformed`. */
  fitTransform<X extends Input>(
    x: X,
    y?: Target,
    fitParameters?: StepGiven,
  ): { transformed: Transformed<X, DenseOutput>; fitted: FittedStep<DenseOutput> & FittedState };
}

/** The option that every step takes. */
export interface StepOptions {
  /** The columns to transform. Default: every column of a type that the step applies to. */
  readonly columns?: readonly string[];
}

/** A step's selected columns within its input. */
export interface ColumnSelection {
  readonly inputNames: readonly string[];
  readonly columns: readonly string[];
  /** The index of each of `columns` in `inputNames`. */
  readonly columnIndices: readonly number[];
}

/** A fitted transform. `applyTransform` takes the input columns in order, and returns the columns `names`. */
export interface FeatureTransform {
  readonly names: readonly string[];
  applyTransform(features: Features): Features;
}

/** How to load, apply and describe a fitted step. It does not depend on training code. */
export interface TransformerSpec<FittedState> {
  /** Creates a reader of the saved state for `columnCount` columns. */
  createStateReader(columnCount: number): Reader<FittedState>;
  createTransform(state: FittedState, selection: ColumnSelection): FeatureTransform;
  describeState(state: FittedState, columns: readonly string[]): Report["parts"];
}

/** The data that a step is fitted on. Zero-weight rows are removed everywhere except in `input`. */
export interface FitContext extends TrainingRows, ColumnSelection, Pick<StepGiven, "seed" | "threads"> {
  readonly input: Features;
  addWarning(warning: string): void;
}

/** How to fit a step. */
export interface StepSpec<FittedState> {
  /** The name of the public factory function. */
  readonly name: string;
  /** The argument of that function, from which `fitAsync` creates the same step on a worker. */
  readonly options: StepOptions | undefined;
  readonly transformerSpec: TransformerSpec<FittedState>;
  /** The caller's `columns` option, if any. */
  readonly columns?: readonly string[];
  /** Whether to select a column by default. */
  isDefaultColumn(column: Column, name: string): boolean;
  readonly requiresTarget?: boolean;
  /** For a cross-fitted step: whether transforming its `rowCount` training rows as new rows would reveal their y. */
  wouldLeakTarget?(state: FittedState, rowCount: number): boolean;
  /** Also returns `transformed` if training rows are transformed differently from new rows, as in cross-fitting. */
  fitState(context: FitContext): FittedState & { readonly transformed?: Features };
}

interface StepMetadata {
  readonly inputNames: readonly string[];
  readonly columns: readonly string[];
  readonly warnings: readonly string[];
}

/** For each cross-fitted step, the variant that pipelines use, whose `transform` also accepts the training rows. */
export const crossFittedSteps: WeakMap<Step, Step> = new WeakMap();

const VERSION = 1;
const MAX_DISPLAY_ROWS = 30;

/** The rule of the `columns` option. */
export function createColumnsRule(): OptionRule {
  return {
    description: 'an array of distinct column names; unnamed columns are called "x0", "x1" and so on',
    accepts: (value) => Array.isArray(value) && value.every(stringRule.accepts) && new Set(value).size === value.length,
  };
}

/** Wraps `readList` with a check that the list has `expectedLength` items. */
export function withExpectedLength<List extends ArrayLike<unknown>>(
  readList: Reader<List>,
  expectedLength: number,
): Reader<List> {
  return (value, path) => {
    const list = readList(value, path);
    assertValidModel(list.length === expectedLength, `${path} must have ${expectedLength} items; got ${list.length}`);
    return list;
  };
}

/** A display table with one row per column, truncated to `MAX_DISPLAY_ROWS`. */
export function createColumnTable(
  columns: readonly string[],
  fields: Record<string, ArrayLike<string | number | boolean | null>>,
): Report["parts"] {
  const rows = columns
    .slice(0, MAX_DISPLAY_ROWS)
    .map((name, index) => [name, ...Object.values(fields).map((list) => list[index])]);
  const grid = { header: ["column", ...Object.keys(fields)], rows };
  return columns.length > MAX_DISPLAY_ROWS ? [grid, `and ${columns.length - MAX_DISPLAY_ROWS} more columns`] : [grid];
}

function createFittedStep<FittedState>(
  name: string,
  transformerSpec: TransformerSpec<FittedState>,
  metadata: StepMetadata,
  state: FittedState,
  checkOutput?: (output: Features) => void,
) {
  const { inputNames, columns, warnings } = metadata;
  const { names, applyTransform } = transformerSpec.createTransform(state, {
    inputNames,
    columns,
    columnIndices: findColumnIndices(inputNames, columns),
  });
  const createReport = (): Report => ({
    title: `${name} on ${columns.length} of ${inputNames.length} columns, giving ${names.length}`,
    parts: [...transformerSpec.describeState(state, columns), ...warnings.map((warning) => `Warning: ${warning}`)],
  });
  const fittedStep = {
    ...metadata,
    ...state,
    featureNames: Object.freeze(names),
    transform: (x: Input) => {
      const output = readFeatures(applyTransform(withNames(matchColumns(inputNames, x), inputNames)));
      checkOutput?.(output);
      return output;
    },
    report: createReport,
    toJSON: () => serializeModel(name, VERSION, { inputNames, columns, warnings, ...state }),
  };
  return Object.freeze(withDisplay(fittedStep, createReport));
}

/** Restores a fitted step, whose kind is the name of the step. */
export function loadFittedStep<FittedState>(
  saved: SavedModel,
  transformerSpec: TransformerSpec<FittedState>,
): Transformer {
  const name = saved.kind;
  const readStrings = createArrayReader(readString);
  const metadata = readSavedModel(
    saved,
    name,
    VERSION,
    createObjectReader({ inputNames: readStrings, columns: readStrings, warnings: readStrings }),
  );
  const remainingNames = new Set(metadata.inputNames);
  const areColumnsValid =
    remainingNames.size === metadata.inputNames.length &&
    metadata.columns.every((column) => remainingNames.delete(column));
  assertValidModel(areColumnsValid, "model.columns must be distinct names from model.inputNames");
  return createFittedStep(
    name,
    transformerSpec,
    metadata,
    transformerSpec.createStateReader(metadata.columns.length)(saved, "model"),
  );
}

function selectColumns<FittedState>(
  { columns, isDefaultColumn }: StepSpec<FittedState>,
  features: Features,
): readonly string[] {
  if (columns) return [...columns];
  const names = getColumnNames(features);
  if (!(features instanceof SparseMatrix))
    return names.filter((name, index) => isDefaultColumn(features.columns[index], name));
  return isDefaultColumn({ type: "number", values: new Float64Array(0) }, "") ? names : [];
}

/** Creates a step from its specification. */
export function defineStep<FittedState, DenseOutput extends Features = Table>(
  stepSpec: StepSpec<FittedState>,
): BuiltInStep<FittedState, DenseOutput> {
  const { name, transformerSpec, requiresTarget } = stepSpec;
  function fitStep(x: Input, y: Target | undefined, fitParameters: StepGiven | undefined, isInPipeline: boolean) {
    const { onProgress: _, ...rules } = createCommonRules();
    const { seed, threads, ...rowOptions } = checkOptions(`${name}'s fitTransform`, fitParameters, rules);
    if (requiresTarget && y === undefined) {
      throw new ShrinkfitError("INVALID_INPUT", `${name} requires y: call fitTransform(x, y).`);
    }
    const rawFeatures = readFeatures(x);
    const namedFeatures = withNames(rawFeatures, getColumnNames(rawFeatures));
    const trainingRows = readTrainingRows(
      namedFeatures,
      requiresTarget || typeof y === "string" ? (y as Target) : new Float64Array(namedFeatures.rows),
      rowOptions,
    );
    const input = trainingRows.sourceRowIndices
      ? dropColumns(namedFeatures, [y, rowOptions.weights, rowOptions.trialCounts, rowOptions.groups])
      : trainingRows.features;
    const inputNames = toImmutableNames(getColumnNames(input));
    const columns = Object.freeze(selectColumns(stepSpec, trainingRows.features));
    const warnings: string[] = [];
    const selection = { inputNames, columns, columnIndices: findColumnIndices(inputNames, columns) };
    const context = {
      ...trainingRows,
      ...selection,
      input,
      seed,
      threads,
      addWarning: (warning: string) => warnings.push(warning),
    };
    const { transformed, ...state } = withSourceRowIndices(trainingRows.sourceRowIndices, () =>
      stepSpec.fitState(context),
    );
    const metadata = { inputNames, columns, warnings: Object.freeze(warnings) };
    const fitted = createFittedStep(name, transformerSpec, metadata, state as FittedState);
    if (transformed && !isInPipeline && stepSpec.wouldLeakTarget?.(state as FittedState, input.rows)) {
      const leakGuard = createLeakGuard(name, fitted.transform(input));
      return {
        transformed,
        fitted: createFittedStep(name, transformerSpec, metadata, state as FittedState, leakGuard),
      };
    }
    return { transformed: transformed ? readFeatures(transformed) : fitted.transform(readFeatures(input)), fitted };
  }
  const createStep = (isInPipeline: boolean): Step => ({
    fitTransform: (x, y, fitParameters) => fitStep(x, y, fitParameters, isInPipeline),
  });
  const step = Object.freeze(createStep(false));
  if (stepSpec.wouldLeakTarget) crossFittedSteps.set(step, createStep(true));
  return recordFactoryCall(name, [stepSpec.options], step) as BuiltInStep<FittedState, DenseOutput>;
}
