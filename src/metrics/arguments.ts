// Metrics read arrays directly and do not import the table code, which keeps a single-metric bundle small.
import { formatValue, ShrinkfitError } from "../core/errors.ts";
import { deferredRule, isList, type OptionRules } from "../core/options.ts";
import { createRowError } from "../core/row-error.ts";
import type { Label } from "../model/types.ts";

/** One value per row. A missing value throws. */
export type Values<Item> = ArrayLike<Item | (Item extends number ? bigint : never) | null | undefined>;

/** The option that every metric takes. */
export interface MetricOptions {
  /** Finite and at least 0. A row of weight 0 is ignored. */
  readonly weights?: Values<number>;
}

/** The rules of {@link MetricOptions}. */
export function createMetricRules(): OptionRules<MetricOptions> {
  return { weights: { ...deferredRule, foreignNames: ["sample_weight"] } };
}

function createValueError(argumentName: string, row: number, value: unknown, expected: string): ShrinkfitError {
  return (value ?? null) === null || Number.isNaN(value)
    ? createRowError("MISSING_VALUE", row, { argumentName }, "is missing. Drop that row or impute the value.")
    : createRowError("INVALID_INPUT", row, { argumentName }, `is ${formatValue(value)}. It must be ${expected}.`);
}

/** Converts a BigInt that a double holds exactly. Any other value is unchanged. */
function toSafeNumber(value: unknown): unknown {
  return typeof value === "bigint" && Number.isSafeInteger(Number(value)) ? Number(value) : value;
}

function readList(
  argumentName: string,
  input: ArrayLike<unknown>,
  rowCount: number = input?.length,
): ArrayLike<unknown> {
  if (typeof input !== "object" || !input?.length) {
    throw new ShrinkfitError("INVALID_INPUT", `${argumentName} must be a non-empty array; got ${formatValue(input)}.`);
  }
  if (input.length !== rowCount) {
    throw new ShrinkfitError(
      "SHAPE_MISMATCH",
      `${argumentName} has ${input.length} values, but truth has ${rowCount}.`,
    );
  }
  // An Arrow vector has a length and can be iterated, but not indexed.
  const list = isList(input) ? input : Array.from(input);
  return typeof list[0] === "bigint" ? Array.from(list, toSafeNumber) : list;
}

/** Reads `rowCount` finite numbers from `minimum` to `maximum`. A `Float64Array` is not copied. */
export function readNumbers(
  argumentName: string,
  input: ArrayLike<unknown>,
  rowCount?: number,
  minimum = -Infinity,
  maximum = Infinity,
): Float64Array {
  const list = readList(argumentName, input, rowCount) as ArrayLike<number>;
  for (let row = 0; row < list.length; row++) {
    const value = list[row];
    if (!Number.isFinite(value)) throw createValueError(argumentName, row, value, "a finite number");
    if (value < minimum || value > maximum)
      throw createValueError(argumentName, row, value, `from ${minimum} to ${maximum}`);
  }
  return list instanceof Float64Array ? list : new Float64Array(list);
}

/** Reads the `weights` option. */
export function readWeights({ weights }: MetricOptions, rowCount: number): Float64Array | undefined {
  const values = weights === undefined ? weights : readNumbers("weights", weights, rowCount, 0);
  if (values?.every((weight) => weight === 0))
    throw new ShrinkfitError("TOO_FEW_ROWS", "weights must contain a value greater than 0; every weight is 0.");
  return values;
}

/**
 * Success counts as twice as many weighted rows: every row's failures, then every row's successes. Predictions are
 * repeated to match by {@link repeatTwice}.
 */
export function readTrialOutcomes(
  truth: ArrayLike<unknown>,
  trialCounts: Values<number>,
  weights?: Float64Array,
): { labels: Float64Array; weights: Float64Array } {
  const successCounts = readNumbers("truth", truth);
  const rowCount = successCounts.length;
  const totals = readNumbers("trialCounts", trialCounts, rowCount, 0);
  const outcomeWeights = new Float64Array(2 * rowCount);
  for (let row = 0; row < rowCount; row++) {
    const [count, total] = [successCounts[row], totals[row]];
    if (!Number.isInteger(total)) throw createValueError("trialCounts", row, total, "an integer");
    if (!(Number.isInteger(count) && count >= 0 && count <= total))
      throw createValueError("truth", row, count, `an integer from 0 to its trialCounts value, ${total}`);
    outcomeWeights[row] = (total - count) * (weights?.[row] ?? 1);
    outcomeWeights[rowCount + row] = count * (weights?.[row] ?? 1);
  }
  if (outcomeWeights.every((weight) => weight === 0))
    throw new ShrinkfitError("TOO_FEW_ROWS", "trialCounts must be greater than 0 in a row of positive weight.");
  return { labels: new Float64Array(2 * rowCount).fill(1, rowCount), weights: outcomeWeights };
}

/** `values` followed by `values`. */
export function repeatTwice<Item>(values: ArrayLike<Item>): Item[] {
  const items = Array.from(values);
  return items.concat(items);
}

/** The labels of the rows, and the sorted distinct ones among the rows of weight above 0. */
export interface Labels {
  readonly labels: ArrayLike<Label>;
  readonly distinctLabels: readonly Label[];
}

/** Distinct labels in the order of a classifier's `classes`. */
export function sortLabels(labels: Iterable<Label>): Label[] {
  return [...new Set(labels)].sort((left, right) => (left < right ? -1 : 1));
}

/** Reads labels of one type. */
export function readLabels(
  argumentName: string,
  input: ArrayLike<unknown>,
  rowCount?: number,
  weights?: Float64Array,
): Labels {
  const labels = readList(argumentName, input, rowCount) as ArrayLike<Label>;
  const seenLabels = new Set<Label>();
  // Fast path for two classes: two comparisons cost much less than a set lookup.
  let firstLabel: Label = labels[0];
  let latestLabel: Label = firstLabel;
  for (let row = 0; row < labels.length; row++) {
    const label = labels[row];
    if ((seenLabels.size > 0 && +(label === firstLabel) | +(label === latestLabel)) || weights?.[row] === 0) continue;
    if (seenLabels.size === 0) firstLabel = label;
    if (!isLabel(label) || typeof label !== typeof firstLabel) {
      throw createValueError(argumentName, row, label, "a number, string or boolean, of one type in all rows");
    }
    seenLabels.add(label);
    latestLabel = label;
  }
  return { labels, distinctLabels: sortLabels(seenLabels) };
}

/** Whether a value can be a class label. */
export function isLabel(value: unknown): boolean {
  return Number.isFinite(value) || typeof value === "string" || typeof value === "boolean";
}
