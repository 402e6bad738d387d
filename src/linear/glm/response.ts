// Reads y into the rows on which a GLM's likelihood, deviance and residuals are defined.
import { formatValueList, ShrinkfitError } from "../../core/errors.ts";
import type { Loss } from "../../loss/loss.ts";
import { readClasses, type TrainingData } from "../../model/training-data.ts";
import { type ArgumentColumn, createInvalidValueError, readFiniteNumbers } from "../../table/per-row.ts";
import type { WeightedResponse } from "./families.ts";

/** With `trialCounts`, these are the caller's rows: y is the proportion of successes, and the weights count trials. */
export interface GlmRows extends WeightedResponse {
  readonly data: TrainingData;
}

function readProportions(target: ArgumentColumn): WeightedResponse["values"] {
  if (target.column.type === "text") {
    const { classes, codes } = readClasses(target);
    if (classes.length === 2) return codes;
    throw new ShrinkfitError(
      "INVALID_INPUT",
      `${target.argumentName} has the classes ${formatValueList(classes)}, but family "binomial" requires exactly 2. Use fitLogisticRegression.`,
      { columnName: target.columnName },
    );
  }
  const values = readFiniteNumbers(target, 0);
  const invalidRow = values.findIndex((value) => value > 1);
  if (invalidRow < 0) return values;
  const remedy = 'It must be from 0 to 1 for family "binomial"; for success counts, pass the totals as trialCounts';
  throw createInvalidValueError(target, invalidRow, remedy);
}

/** The caller's rows of training data that has `trialCounts`, or undefined for other data. */
export function readAggregatedRows({ aggregated, schema }: TrainingData): GlmRows | undefined {
  if (!aggregated) return undefined;
  const { trialCounts } = aggregated;
  const values = readFiniteNumbers(aggregated.target).map((successCount, row) => successCount / trialCounts[row]);
  const weights = aggregated.weights?.map((weight, row) => weight * trialCounts[row]) ?? trialCounts;
  return { data: { ...aggregated, schema, weights }, values, weights, trialCounts };
}

/** Reads y, and throws if a value is outside the support of `loss`. */
export function readGlmRows(data: TrainingData, loss: Loss): GlmRows {
  const { target, weights } = data;
  if (!loss.isClassification) return { data, values: loss.readResponse(data).values, weights };
  const rows = readAggregatedRows(data) ?? { data, values: readProportions(target), weights };
  const [firstValue] = rows.values;
  if (firstValue % 1 !== 0 || rows.values.some((value) => value !== firstValue)) return rows;
  throw new ShrinkfitError(
    "INVALID_INPUT",
    `${target.argumentName} has only ${firstValue ? "successes" : "failures"}; family "binomial" requires both outcomes.`,
    { columnName: target.columnName },
  );
}
