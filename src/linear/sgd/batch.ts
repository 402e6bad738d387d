// Reads one batch of rows, with the state carried over from previous batches.

import { formatValue, formatValueList, ShrinkfitError } from "../../core/errors.ts";
import { sortLabels } from "../../metrics/arguments.ts";
import { readClasses, readTrainingRows, type TrainingRows } from "../../model/training-data.ts";
import type { Given, Label, Target } from "../../model/types.ts";
import { capExtremeWeights } from "../../model/weight-limit.ts";
import { remapCodes } from "../../table/column.ts";
import type { Input } from "../../table/input.ts";
import { type ArgumentColumn, factorizeArgument } from "../../table/per-row.ts";
import { markRareLevelsOfColumns } from "../../table/rare-levels.ts";
import { appendNewLevels, inferSchema, matchColumns, matchSchema, type Schema } from "../../table/schema.ts";
import { divideCellsIntoBatches } from "../../validation/trial-sampling.ts";
import { countOutputs } from "../linear-classifier.ts";
import type { SgdState } from "./model.ts";

/** The part of a model's state that initializes the next batch. */
export type InitialState = Pick<
  SgdState,
  "predictor" | "classes" | "rows" | "classTotals" | "scoreScale" | "history" | "descent"
>;

/** Validated rows, with text encoded by the schema of `initialState` and labels by its classes. */
export interface SgdBatch extends TrainingRows {
  readonly labels: Int32Array;
  readonly initialState: InitialState;
}

/** Each row's index in `classes`. */
export function encodeLabels(target: ArgumentColumn, classes: readonly Label[]): Int32Array {
  const { codes, distinctValues } = factorizeArgument(target);
  const classIndices = Int32Array.from(distinctValues, (value) => {
    const label = target.column.type === "boolean" ? Boolean(value) : value;
    if (classes.includes(label)) return classes.indexOf(label);
    throw new ShrinkfitError(
      "INVALID_INPUT",
      `${target.argumentName} contains ${formatValue(label)}, which is not one of the classes ${formatValueList(classes)}. ` +
        "Pass all labels in the classes option of the first fit.",
    );
  });
  return remapCodes(codes, classIndices);
}

function countDesignColumns({ levels }: Schema): number {
  return levels.reduce((columnCount, columnLevels) => columnCount + (columnLevels?.length ?? 1), 0);
}

function createInitialState(schema: Schema, classes: readonly Label[]): InitialState {
  const outputCount = countOutputs(classes);
  const zeros = new Float64Array(countDesignColumns(schema));
  const linearTerms = {
    coefficients: new Float64Array(zeros.length * outputCount),
    intercepts: new Float64Array(outputCount),
  };
  return {
    predictor: { schema, coding: "all levels", ...linearTerms },
    classes,
    rows: 0,
    scoreScale: 1,
    classTotals: new Float64Array(classes.length),
    history: { centres: zeros, counts: zeros, squares: zeros },
    descent: { ...linearTerms, steps: 0, noise: 0 },
  };
}

/** Inserts zero entries for the columns of new levels. */
function expandState(initialState: InitialState, schema: Schema): InitialState {
  const { predictor, history, descent } = initialState;
  if (schema === predictor.schema) return initialState;
  function expandValues(values: Float64Array): Float64Array {
    const expandedValues = new Float64Array((values.length / history.counts.length) * countDesignColumns(schema));
    for (let sourceIndex = 0, targetIndex = 0; sourceIndex < values.length;) {
      for (const [index, levels] of predictor.schema.levels.entries()) {
        const columnCount = levels?.length ?? 1;
        expandedValues.set(values.subarray(sourceIndex, sourceIndex + columnCount), targetIndex);
        sourceIndex += columnCount;
        targetIndex += schema.levels[index]?.length ?? 1;
      }
    }
    return expandedValues;
  }
  return {
    ...initialState,
    predictor: { ...predictor, schema, coefficients: expandValues(predictor.coefficients) },
    history: {
      centres: expandValues(history.centres),
      counts: expandValues(history.counts),
      squares: expandValues(history.squares),
    },
    descent: { ...descent, coefficients: expandValues(descent.coefficients) },
  };
}

/** Reads the first batch, or one that continues from `previousState`. */
export function readBatch(
  x: Input,
  y: Target,
  options: Given & { classes?: readonly Label[]; seed?: number },
  previousState?: InitialState,
): SgdBatch {
  const inputRows = readTrainingRows(x, y, options);
  // Only weights can be counts. Copies matter only to a split, whose policy detects them.
  const trainingRows = inputRows.weights
    ? capExtremeWeights(divideCellsIntoBatches(inputRows, options.seed))
    : inputRows;
  if (!previousState) {
    const { schema, features } = inferSchema(trainingRows.features);
    markRareLevelsOfColumns(schema.levels, features);
    const declaredClasses = options.classes && Object.freeze(sortLabels(options.classes));
    const { classes, codes } = declaredClasses
      ? { classes: declaredClasses, codes: encodeLabels(trainingRows.target, declaredClasses) }
      : readClasses(trainingRows.target);
    return { ...trainingRows, features, labels: codes, initialState: createInitialState(schema, classes) };
  }
  const previousSchema = previousState.predictor.schema;
  const schema = appendNewLevels(previousSchema, matchColumns(previousSchema.names, trainingRows.features));
  const features = matchSchema(schema, trainingRows.features);
  markRareLevelsOfColumns(schema.levels, features, previousSchema.levels);
  const labels = encodeLabels(trainingRows.target, previousState.classes);
  return {
    ...trainingRows,
    features,
    labels,
    initialState: expandState(previousState, schema),
  };
}
