import { type Cell, type Report, withDisplay } from "../core/display.ts";
import type { NumericColumn, TextColumn } from "../table/column.ts";
import { viewAsTable } from "../table/convert.ts";
import type { Input } from "../table/input.ts";
import { type ColumnType, toCell } from "../table/table.ts";
import { computeQuantiles } from "./quantiles.ts";

/** Summary statistics of one column. Booleans count as 0 and 1, dates as milliseconds. Inapplicable ones are absent. */
export interface ColumnSummary {
  readonly name: string;
  readonly type: ColumnType;
  /** The numbers of non-missing and missing values. */
  readonly count: number;
  readonly missing: number;
  /** For text: the number of distinct levels, and the most frequent level. */
  readonly distinct?: number;
  readonly commonest?: string;
  readonly mean?: number;
  /** With denominator n − 1, as in R and pandas. */
  readonly standardDeviation?: number;
  readonly minimum?: number;
  /** Quartiles are interpolated, as in R and pandas. */
  readonly lowerQuartile?: number;
  readonly median?: number;
  readonly upperQuartile?: number;
  readonly maximum?: number;
}

type ColumnStatistics = Omit<ColumnSummary, "name" | "type" | "missing">;

const MAX_DISPLAY_COLUMNS = 100;

function summarizeText({ codes, levels }: TextColumn): ColumnStatistics {
  const levelCounts = new Int32Array(levels.length + 1);
  for (let row = 0; row < codes.length; row++) levelCounts[codes[row] + 1]++;
  let [distinctCount, modeCode] = [0, 0];
  for (let code = 0; code < levels.length; code++) {
    if (levelCounts[code + 1] > 0) distinctCount++;
    const countDifference = levelCounts[code + 1] - levelCounts[modeCode + 1];
    if (countDifference > 0 || (countDifference === 0 && levels[code] < levels[modeCode])) modeCode = code;
  }
  return {
    count: codes.length - levelCounts[0],
    distinct: distinctCount,
    ...(distinctCount > 0 && { commonest: levels[modeCode] }),
  };
}

function summarizeNumbers({ values }: NumericColumn): ColumnStatistics {
  // Shifting by the first value keeps a constant column's mean exact, and avoids precision loss from a large offset.
  const shift = values.find(Number.isFinite) ?? 0;
  let count = 0;
  let sum = 0;
  let minimum = Infinity;
  let maximum = -Infinity;
  for (let row = 0; row < values.length; row++) {
    const value = values[row];
    if (Number.isNaN(value)) continue;
    count++;
    sum += value - shift;
    if (value < minimum) minimum = value;
    if (value > maximum) maximum = value;
  }
  if (count === 0) return { count };
  const mean = shift + sum / count;
  let sumOfSquares = 0;
  for (let row = 0; row < values.length; row++)
    if (!Number.isNaN(values[row])) sumOfSquares += (values[row] - mean) * (values[row] - mean);
  const [lowerQuartile, median, upperQuartile] = computeQuantiles(values, [0.25, 0.5, 0.75]);
  const dispersion = count > 1 && { standardDeviation: Math.sqrt(sumOfSquares / (count - 1)) };
  return { count, mean, ...dispersion, minimum, lowerQuartile, median, upperQuartile, maximum };
}

function createSummaryReport(summaries: readonly ColumnSummary[]): Report {
  const displayedSummaries = summaries.slice(0, MAX_DISPLAY_COLUMNS);
  const filterByType = (...types: ColumnType[]): ColumnSummary[] =>
    displayedSummaries.filter(({ type }) => types.includes(type));
  const formatDate = (time?: number): Cell => (time === undefined ? null : toCell(new Date(time)));
  const tables = [
    {
      header: ["numbers", "missing", "mean", "deviation", "minimum", "25%", "median", "75%", "maximum"],
      rows: filterByType("number", "boolean").map((summary) => [
        summary.name,
        summary.missing,
        summary.mean,
        summary.standardDeviation,
        summary.minimum,
        summary.lowerQuartile,
        summary.median,
        summary.upperQuartile,
        summary.maximum,
      ]),
    },
    {
      header: ["text", "missing", "distinct", "commonest"],
      rows: filterByType("text").map((summary) => [summary.name, summary.missing, summary.distinct, summary.commonest]),
    },
    {
      header: ["dates", "missing", "first", "median", "last"],
      rows: filterByType("date").map((summary) => [
        summary.name,
        summary.missing,
        formatDate(summary.minimum),
        formatDate(summary.median),
        formatDate(summary.maximum),
      ]),
    },
  ];
  const truncationNotes =
    summaries.length > displayedSummaries.length
      ? [`and ${summaries.length - displayedSummaries.length} more columns`]
      : [];
  const rowCount = summaries.length > 0 ? summaries[0].count + summaries[0].missing : 0;
  return {
    title: `${rowCount} rows × ${summaries.length} columns`,
    parts: [...tables.filter((table) => table.rows.length > 0), ...truncationNotes],
  };
}

/** A summary of each column. */
export function describe(x: Input): ColumnSummary[] {
  const { rows: rowCount, names, columns } = viewAsTable(x);
  const summaries = columns.map((column, index) => {
    const { count, ...statistics } = column.type === "text" ? summarizeText(column) : summarizeNumbers(column);
    return { name: names[index], type: column.type, count, missing: rowCount - count, ...statistics };
  });
  return withDisplay(summaries, createSummaryReport);
}
