// Counts and rates by the distinct values of one column.
import { type Cell, type Report, withDisplay } from "../core/display.ts";
import { formatValue, formatValueList, ShrinkfitError } from "../core/errors.ts";
import {
  assertOptionsUnset,
  checkOptions,
  createEnumRule,
  createIntegerRule,
  createUnionRule,
  deferredRule,
  type OptionRules,
  withForeignNames,
} from "../core/options.ts";
import { SparseMatrix } from "../linalg/sparse-matrix.ts";
import { type Column, factorizeColumn, getColumnValue, type NumericColumn } from "../table/column.ts";
import { createColumnSource, type Input } from "../table/input.ts";
import type { Label, PerRow, Target } from "../table/per-row.ts";
import {
  type ArgumentColumn,
  factorizeArgument,
  readFiniteNumbers,
  readPerRowArgument,
  readTrialCounts,
} from "../table/per-row.ts";
import { type Row, toCell } from "../table/table.ts";

/** Options of {@link valueCounts}. */
export interface LevelOptions {
  /** The number of most frequent values to list; the others are pooled as "other". `Infinity` lists all. */
  readonly top?: number;
  /** The order of the listed values. Default "rows", by descending frequency. */
  readonly sort?: "rows" | "value";
}

/** Options of {@link rateBy}. */
export interface RateOptions extends LevelOptions {
  /** The label that counts as positive. Default: the second of two sorted labels, or 1, or true. */
  readonly positive?: Label;
  /** The number of rows that each row stands for. */
  readonly weights?: PerRow<number>;
  /** Makes y the number of successes among this many trials. Each trial counts as a row. */
  readonly trialCounts?: PerRow<number>;
}

/** The frequency of one value. */
export interface ValueCount {
  /** `null` for missing, and "other" for the pooled entry. */
  readonly value: Row[string];
  /** True only for the pooled entry, which is last. A real level may also be named "other". */
  readonly isOther: boolean;
  readonly rows: number;
  /** The fraction of all rows. */
  readonly share: number;
}

/** The positive rate among the rows with one value. */
export interface LevelRate extends ValueCount {
  readonly positives: number;
  readonly rate: number;
  /** Wilson's 95% interval for the rate. */
  readonly lower: number;
  readonly upper: number;
}

/** The rates by a column's values, and the label that was counted. */
export type LevelRates = LevelRate[] & { readonly positive: Label };

/** The 97.5% point of the normal distribution. */
const Z_975 = 1.959963984540054;
const MAX_DISPLAY_LEVELS = 30;

function createLevelRules(): OptionRules<LevelOptions> {
  return {
    top: withForeignNames(createUnionRule(createIntegerRule(1), createEnumRule(Infinity)), "n", "k", "limit"),
    sort: createEnumRule("rows", "value"),
  };
}

function countRows(x: Input): number {
  return x instanceof SparseMatrix ? x.rows : createColumnSource(x).rowCount;
}

/** The first `count` items by `compare`, in order. Avoids a full sort when `count` is much less than the length. */
export function selectTopK(
  items: readonly number[],
  count: number,
  compare: (first: number, second: number) => number,
): number[] {
  let topItems: number[] = [];
  let cutoffItem: number | undefined;
  for (const item of items) {
    if (cutoffItem === undefined || compare(item, cutoffItem) < 0) topItems.push(item);
    if (topItems.length < 2 * count) continue;
    topItems = topItems.sort(compare).slice(0, count);
    cutoffItem = topItems[count - 1];
  }
  return topItems.sort(compare).slice(0, count);
}

/** For each row, how many rows it counts as, and how many of those are positive. */
interface RowOutcomes {
  /** Default 1. */
  readonly rowWeights?: Float64Array;
  readonly getPositiveCount: (row: number) => number;
  readonly label: Label;
}

/** Counts rows by level. Level 0 represents missing, and level `i + 1` represents code `i`. */
function countLevels(column: Column, { top = Infinity, sort }: LevelOptions, outcomes?: RowOutcomes) {
  const { codes, distinctValues } =
    column.type === "text" ? { codes: column.codes, distinctValues: column.levels } : factorizeColumn(column);
  const [rowCounts, positiveCounts] = [
    new Float64Array(distinctValues.length + 1),
    new Float64Array(distinctValues.length + 1),
  ];
  const rowWeights = outcomes?.rowWeights;
  for (let row = 0; row < codes.length; row++) rowCounts[codes[row] + 1] += rowWeights ? rowWeights[row] : 1;
  if (outcomes)
    for (let row = 0; row < codes.length; row++) positiveCounts[codes[row] + 1] += outcomes.getPositiveCount(row);
  const totalCount = rowCounts.reduce((sum, count) => sum + count, 0);
  const compareByValue = (first: number, second: number): number =>
    first === 0 || second === 0 ? second - first : distinctValues[first - 1] < distinctValues[second - 1] ? -1 : 1;
  const observedLevels = [...rowCounts.keys()].filter((level) => rowCounts[level] > 0);
  const topLevels = selectTopK(
    observedLevels,
    top,
    (first, second) => rowCounts[second] - rowCounts[first] || compareByValue(first, second),
  );
  if (sort === "value") topLevels.sort(compareByValue);
  const toValue = (value: string | number): Row[string] =>
    column.type === "text" ? value : getColumnValue({ type: column.type, values: Float64Array.of(value as number) }, 0);
  const levels = topLevels.map((level) => ({
    value: level === 0 ? null : toValue(distinctValues[level - 1]),
    isOther: false,
    rows: rowCounts[level],
    share: rowCounts[level] / totalCount,
    positives: positiveCounts[level],
  }));
  const sumUnlistedCounts = (counts: Float64Array): number =>
    counts.reduce((sum, count) => sum + count, 0) - topLevels.reduce((sum, level) => sum + counts[level], 0);
  if (topLevels.length < observedLevels.length)
    levels.push({
      value: "other",
      isOther: true,
      rows: sumUnlistedCounts(rowCounts),
      share: sumUnlistedCounts(rowCounts) / totalCount,
      positives: sumUnlistedCounts(positiveCounts),
    });
  return levels;
}

function createLevelReport<Level extends ValueCount>(
  title: string,
  levels: readonly Level[],
  fields: readonly (keyof Level & string)[],
): Report {
  const formatLabel = ({ value, isOther }: Level): Cell =>
    isOther ? "(other)" : value === null ? "(missing)" : String(toCell(value));
  const rows = levels
    .slice(0, MAX_DISPLAY_LEVELS)
    .map((level) => [formatLabel(level), ...fields.map((field) => level[field] as number)]);
  const truncationNotes = levels.length > MAX_DISPLAY_LEVELS ? [`and ${levels.length - MAX_DISPLAY_LEVELS} more`] : [];
  return { title, parts: [{ header: ["value", ...fields], rows }, ...truncationNotes] };
}

function getDisplayName(column: PerRow<unknown>): string {
  return typeof column === "string" ? column : "value";
}

/** The frequency of each value of a column, missing included. `column` is a name, or one value per row of `x`. */
export function valueCounts(x: Input, column: PerRow<unknown>, options?: LevelOptions): ValueCount[] {
  const checkedOptions = checkOptions("valueCounts", options, createLevelRules());
  const levels = countLevels(readPerRowArgument("column", column, x, countRows(x)).column, checkedOptions);
  const title = `Rows by ${getDisplayName(column)}`;
  return withDisplay(
    levels.map(({ value, isOther, rows, share }) => ({ value, isOther, rows, share })),
    (counts) => createLevelReport(title, counts, ["rows", "share"]),
  );
}

/** Each row's class code, and the positive class code, which is -1 if no row is positive. */
function readBinaryTarget(
  target: ArgumentColumn,
  positive: Label | undefined,
): { codes: Int32Array; positiveCode: number; label: Label } {
  const { codes, distinctValues } = factorizeArgument(target);
  const isBinary = distinctValues.every((label) => label === 0 || label === 1);
  const positiveValue =
    typeof positive === "boolean"
      ? Number(positive)
      : (positive ?? (isBinary ? 1 : distinctValues.length === 2 ? distinctValues[1] : undefined));
  const positiveCode = positiveValue === undefined ? -1 : distinctValues.indexOf(positiveValue);
  if (positiveCode < 0 && (positiveValue === undefined || distinctValues.length > 1)) {
    const mismatchNote = positiveValue === undefined ? "" : ` and not ${formatValue(positive)}`;
    throw new ShrinkfitError(
      "INVALID_INPUT",
      `${target.argumentName} contains ${formatValueList(distinctValues)}${mismatchNote}. Specify the positive label with { positive }.`,
    );
  }
  return {
    codes,
    positiveCode,
    label: target.column.type === "boolean" ? positiveValue === 1 : (positiveValue as Label),
  };
}

function readOutcomes(x: Input, y: Target, options: RateOptions): RowOutcomes {
  const rowCount = countRows(x);
  const weights =
    options.weights === undefined
      ? undefined
      : readFiniteNumbers(readPerRowArgument("weights", options.weights, x, rowCount), 0);
  const getWeight = (row: number): number => (weights ? weights[row] : 1);
  const target = readPerRowArgument("y", y, x, rowCount);
  if (options.trialCounts === undefined) {
    const { codes, positiveCode, label } = readBinaryTarget(target, options.positive);
    return {
      label,
      rowWeights: weights,
      getPositiveCount: (row) => +(codes[row] === positiveCode) * getWeight(row),
    };
  }
  assertOptionsUnset("rateBy", options, ["positive"], "with trialCounts, where y counts the successes");
  const trialCounts = readTrialCounts(
    readPerRowArgument("trialCounts", options.trialCounts, x, rowCount),
    target,
    weights,
  );
  const successCounts = (target.column as NumericColumn).values;
  return {
    label: 1,
    rowWeights: trialCounts.map((trialCount, row) => getWeight(row) * trialCount),
    getPositiveCount: (row) => trialCounts[row] && getWeight(row) * successCounts[row],
  };
}

/** The rate of a label, such as a click, for a column's 10 most frequent values and for all others pooled. */
export function rateBy(x: Input, column: PerRow<unknown>, y: Target, options?: RateOptions): LevelRates {
  const checkedOptions = checkOptions("rateBy", options, {
    ...createLevelRules(),
    positive: deferredRule,
    weights: deferredRule,
    trialCounts: deferredRule,
  });
  const rowCount = countRows(x);
  const outcomes = readOutcomes(x, y, checkedOptions);
  const { label } = outcomes;
  const levels = countLevels(
    readPerRowArgument("column", column, x, rowCount).column,
    { top: 10, ...checkedOptions },
    outcomes,
  );
  const rates = levels.map((level) => {
    const rate = level.positives / level.rows;
    const center = (level.positives + Z_975 ** 2 / 2) / (level.rows + Z_975 ** 2);
    const halfWidth = (Z_975 * Math.sqrt(level.positives * (1 - rate) + Z_975 ** 2 / 4)) / (level.rows + Z_975 ** 2);
    return { ...level, rate, lower: rate === 0 ? 0 : center - halfWidth, upper: rate === 1 ? 1 : center + halfWidth };
  });
  const title = `Rate of ${typeof y === "string" ? y : "y"} = ${label} by ${getDisplayName(column)}, with 95% intervals`;
  const labeledRates = Object.defineProperty(rates, "positive", { value: label }) as LevelRates;
  return withDisplay(labeledRates, (levelRates) =>
    createLevelReport(title, levelRates, ["rows", "positives", "rate", "lower", "upper"]),
  );
}
