// The training rows followed by any validation rows, which trees partition together.
import { ShrinkfitError } from "../../core/errors.ts";
import { checkOptions, deferredRule } from "../../core/options.ts";
import { createIndexRange } from "../../core/random.ts";
import { expandValidationSet, type TrainingData } from "../../model/training-data.ts";
import type { PerRow } from "../../model/types.ts";
import { takeColumnRows } from "../../table/column.ts";
import { takeFeatureRows } from "../../table/input.ts";
import { type ArgumentColumn, readFiniteNumbers, readPerRowArgument } from "../../table/per-row.ts";
import { matchSchema } from "../../table/schema.ts";
import { concatenateArrays, type FeatureRows } from "../features/rows.ts";
import type { GbdtOptions, ValidationData } from "./options.ts";

/** Class indices, or a regressor's targets. */
export type Targets = Int32Array | Float64Array;

/** Arrays cover all rows. They may alias the caller's input: never mutate or retain them. */
export interface Dataset extends FeatureRows {
  readonly targets: Targets;
  readonly weights?: Float64Array;
  readonly offset?: Float64Array;
}

function checkValidation(validation: ValidationData, { offset, trialCounts }: GbdtOptions): ValidationData {
  const rules = {
    x: deferredRule,
    y: deferredRule,
    weights: deferredRule,
    trialCounts: deferredRule,
    offset: deferredRule,
  };
  const validationData = {
    offset: typeof offset === "string" ? offset : undefined,
    ...checkOptions("validation", validation, rules),
  };
  if (validationData.x === undefined || validationData.y === undefined) {
    throw new ShrinkfitError(
      "INVALID_OPTION",
      "validation must be an object with both x and y, or a fraction such as 0.2.",
    );
  }
  if ((validationData.offset === undefined) !== (offset === undefined)) {
    throw new ShrinkfitError("INVALID_OPTION", "offset and validation.offset must both be set or both be omitted.");
  }
  return expandValidationSet(validationData, trialCounts);
}

/** Creates the dataset, appending any rows of `options.validation`. `readTargets` parses their target. */
export function toDataset(
  training: TrainingData,
  targets: Targets,
  options: GbdtOptions,
  readTargets: (target: ArgumentColumn) => Targets,
): Dataset {
  const { rowCount, weights, offset } = training;
  if (typeof options.validation !== "object") return { training, rowCount, targets, weights, offset };
  const validationData = checkValidation(options.validation, options);
  const features = matchSchema(training.schema, validationData.x);
  const readAllRows = (name: string, values: PerRow<unknown>): ArgumentColumn =>
    readPerRowArgument(`validation ${name}`, values, validationData.x, features.rows);
  const allWeights =
    validationData.weights === undefined
      ? undefined
      : readFiniteNumbers(readAllRows("weights", validationData.weights), 0);
  const sourceRowIndices = createIndexRange(features.rows).filter((row) => allWeights?.[row] !== 0);
  if (sourceRowIndices.length === 0) {
    throw new ShrinkfitError(
      "TOO_FEW_ROWS",
      "validation must have at least 1 row with weight > 0; got 0. Add rows, or omit validation.",
    );
  }
  const readRetainedRows = (name: string, values: PerRow<unknown>): ArgumentColumn => {
    const { column, argumentName } = readAllRows(name, values);
    return { column: takeColumnRows(column, sourceRowIndices), argumentName, sourceRowIndices };
  };
  const createOnes = (length: number): Float64Array => new Float64Array(length).fill(1);
  return {
    training,
    validation: sourceRowIndices.length < features.rows ? takeFeatureRows(features, sourceRowIndices) : features,
    rowCount: rowCount + sourceRowIndices.length,
    targets: concatenateArrays(targets, readTargets(readRetainedRows("y", validationData.y))),
    weights:
      (weights ?? allWeights) &&
      concatenateArrays(
        weights ?? createOnes(rowCount),
        allWeights?.filter((weight) => weight > 0) ?? createOnes(sourceRowIndices.length),
      ),
    offset:
      offset &&
      concatenateArrays(offset, readFiniteNumbers(readRetainedRows("offset", validationData.offset as PerRow<number>))),
  };
}
