// Decides which marked rows hold totals or subtotals, by comparing their numbers with the sums of the other rows.
import { BLANK_LABEL, PARTIAL_LABEL, SHORT_ROW, TOTALS_LABEL } from "./row-marks.ts";

const ANY_LABEL = TOTALS_LABEL | PARTIAL_LABEL;
/** Where only some of its rows are known, a total must exceed the sum of at least this many. */
const MIN_PARTIAL_SUM_ROWS = 1000;
/** An unlabeled row is doubtful if it reaches half the sum of at least this many values. */
const MIN_SUMMED_VALUE_COUNT = 10;

/** Each number column's values, and undefined for each other column. */
export type NumberColumns = readonly (Float64Array | undefined)[];

/** Per-column sums over a set of rows. */
export class RowSums {
  rowCount = 0;
  readonly sums: number[] = [];
  readonly nonzeroCounts: number[] = [];

  /** Adds the rows from `start` up to `end`. */
  addRows(columns: NumberColumns, start: number, end: number): this {
    this.rowCount += end - start;
    for (const [index, values] of columns.entries()) {
      let [sum, nonzeroCount] = [0, 0];
      for (let row = start; values && row < end; row++) {
        sum += values[row] || 0;
        if (values[row]) nonzeroCount++;
      }
      this.sums[index] = (this.sums[index] ?? 0) + sum;
      this.nonzeroCounts[index] = (this.nonzeroCounts[index] ?? 0) + nonzeroCount;
    }
    return this;
  }

  /** Counts the columns in which `row` equals the sum up to rounding or, if `isPartial`, is at least the sum. */
  countMatches(columns: NumberColumns, row: number, isPartial: boolean): number {
    // The total of one row must repeat all of it, since a column such as the year matches in any adjacent row.
    if (this.rowCount === 1 && columns.some((values, index) => values?.[row] && values[row] !== this.sums[index]))
      return 0;
    return columns.filter((values, index) => {
      const [value, sum, nonzeroCount] = [values?.[row], this.sums[index], this.nonzeroCounts[index]];
      if (!value || !(nonzeroCount >= Math.min(2, Math.max(1, this.rowCount)))) return false;
      // Each addend may have been rounded to an integer or to two decimals.
      const roundingError = (Number.isInteger(sum) ? 1 : 0.01) * Math.sqrt(nonzeroCount);
      const tolerance = Math.min(roundingError + 1e-9 * Math.abs(value), 1e-3 * Math.abs(value));
      return (
        Math.abs(value - sum) <= tolerance || (isPartial && sum > 0 && value > sum && nonzeroCount >= this.rowCount / 2)
      );
    }).length;
  }
}

/** Consecutive rows of a file, with what is known of the rows around them. */
export interface RowBlock {
  readonly marks: Uint8Array;
  /** Called only if some row may hold totals. */
  readonly getColumns: () => NumberColumns;
  readonly isFileStart: boolean;
  readonly isFileEnd: boolean;
  /** Whether rows within the block were left out by sampling. */
  readonly isSampled?: boolean;
  /** The data rows of earlier blocks: all, and those after the last subtotal. */
  readonly earlierSums?: { readonly all: RowSums; readonly lastGroup: RowSums };
}

/** Splits ascending row indices into runs of consecutive ones. */
function splitIntoRuns(rowIndices: readonly number[]): number[][] {
  const runs: number[][] = [];
  for (const row of rowIndices) {
    if (runs.at(-1)?.at(-1) === row - 1) runs.at(-1)?.push(row);
    else runs.push([row]);
  }
  return runs;
}

function hasEarlierSubtotals({ earlierSums }: RowBlock): boolean {
  return earlierSums !== undefined && earlierSums.lastGroup.rowCount < earlierSums.all.rowCount;
}

function copySums(sums = new RowSums()): RowSums {
  return Object.assign(new RowSums(), structuredClone({ ...sums }));
}

/** The sums of the data rows, which are all rows except `runs`. */
function sumDataRows(block: RowBlock, runs: readonly number[][]): RowSums {
  const sums = copySums(block.earlierSums?.all);
  let start = 0;
  for (const run of runs) {
    sums.addRows(block.getColumns(), start, run[0]);
    start = run[0] + run.length;
  }
  return sums.addRows(block.getColumns(), start, block.marks.length);
}

/**
 * Whether all of `rowIndices` are totals: each run of them must match the sum of the group above it, of the group below
 * it, or of all data rows. One labeled row suffices for its run, since "Total: Search" covers rows that are not shown.
 */
function areAllTotals(block: RowBlock, rowIndices: readonly number[]): boolean {
  const { marks, isFileStart, isFileEnd, isSampled = false, earlierSums } = block;
  const runs = splitIntoRuns(rowIndices);
  const isAtFileEdge = (isFileStart && rowIndices[0] === 0) || (isFileEnd && rowIndices.at(-1) === marks.length - 1);
  const hasSubtotals = runs.length > 1 || hasEarlierSubtotals(block);
  const hasMark = (mask: number): boolean => rowIndices.some((row) => marks[row] & mask);
  // A single run must be at the start or end of the file. Unlabeled subtotals need that too, if all of it is at hand.
  const isPlausible = isAtFileEdge
    ? hasSubtotals || hasMark(ANY_LABEL | BLANK_LABEL)
    : hasSubtotals && (hasMark(ANY_LABEL) || !isFileEnd || !isFileStart);
  if (runs.length === 0 || !isPlausible) return false;
  const columns = block.getColumns();
  let allSums: RowSums | undefined;
  let hasLargeGroup = false;
  const areAllMatched = runs.every((run, index) => {
    const groupStart = index === 0 ? 0 : runs[index - 1][0] + runs[index - 1].length;
    const groupEnd = runs[index + 1]?.[0] ?? marks.length;
    const sumsAbove = (index === 0 ? copySums(earlierSums?.lastGroup) : new RowSums()).addRows(
      columns,
      groupStart,
      run[0],
    );
    const sumsBelow = new RowSums().addRows(columns, run[0] + run.length, groupEnd);
    const isMatched = (row: number): boolean => {
      const minMatchCount = marks[row] & TOTALS_LABEL || runs.length > (marks[row] & PARTIAL_LABEL ? 1 : 2) ? 1 : 2;
      const matchesSums = (sums: RowSums, isPartial: boolean): boolean => {
        const isEnough = isPartial && (sums.rowCount >= MIN_PARTIAL_SUM_ROWS || (!isSampled && runs.length > 2));
        const isMatch = sums.countMatches(columns, row, isEnough) >= minMatchCount;
        hasLargeGroup ||= isMatch && sums.rowCount > 1;
        return isMatch;
      };
      if (
        matchesSums(sumsAbove, isSampled) ||
        matchesSums(sumsBelow, isSampled || (!isFileEnd && index === runs.length - 1))
      )
        return true;
      if (!(run[0] === 0 && isFileStart) && !(run[0] + run.length === marks.length && isFileEnd)) return false;
      allSums ??= sumDataRows(block, runs);
      return matchesSums(allSums, isSampled || !isFileEnd);
    };
    const isLabeled = (row: number): boolean => (marks[row] & ANY_LABEL) !== 0;
    // A subtotal whose group starts in the next block cannot be tested.
    const isUntestable = !isFileEnd && run[0] + run.length === marks.length;
    return (
      (isUntestable && runs.length > 2) || (run.some(isMatched) && run.every((row) => isLabeled(row) || isMatched(row)))
    );
  });
  // A row that only repeats its neighbor is no total without a label.
  return areAllMatched && (hasLargeGroup || hasMark(TOTALS_LABEL));
}

/** The candidates at the start and at the end of the file: a run of labeled rows, or one row with a weaker mark. */
function findEdgeRows({ marks, isFileStart, isFileEnd }: RowBlock): [number[], number[]] {
  function collectRun(firstRow: number, step: number): number[] {
    const run: number[] = [];
    for (let row = firstRow; marks[row] & TOTALS_LABEL; row += step) run.push(row);
    if (run.length === 0 && marks[firstRow] & (PARTIAL_LABEL | BLANK_LABEL)) run.push(firstRow);
    return step > 0 ? run : run.reverse();
  }
  const firstRows = isFileStart ? collectRun(0, 1) : [];
  return [firstRows, isFileEnd && firstRows.length < marks.length ? collectRun(marks.length - 1, -1) : []];
}

/** Whether an unlabeled row matches the sum of the data rows in one column, or approaches it in two. */
function resemblesTotals(block: RowBlock, row: number, totalsRows: readonly number[]): boolean {
  const columns = block.getColumns();
  const dataSums = sumDataRows(block, splitIntoRuns([...totalsRows, row].sort((first, second) => first - second)));
  const dominatedColumns = columns.filter(
    (values, index) =>
      values &&
      dataSums.nonzeroCounts[index] >= MIN_SUMMED_VALUE_COUNT &&
      dataSums.sums[index] > 0 &&
      values[row] >= dataSums.sums[index] / 2 &&
      values.every((value) => !(value < 0)),
  );
  // One-digit values match too often by chance, as 3 does in a column of row numbers.
  const largeColumns = columns.map((values) => (values && Math.abs(values[row]) >= 10 ? values : undefined));
  return dominatedColumns.length >= 2 || (dataSums.rowCount > 1 && dataSums.countMatches(largeColumns, row, false) > 0);
}

/** The rows that hold totals on conclusive evidence, and those that may. Both are in ascending order. */
export function findTotalsRows(block: RowBlock): { totalsRows: number[]; doubtfulRows: number[] } {
  const { marks } = block;
  const markedRows: number[] = [];
  for (let row = 0; row < marks.length; row++) if (marks[row]) markedRows.push(row);
  const [firstRows, lastRows] = findEdgeRows(block);
  const hypotheses = [
    markedRows,
    markedRows.filter((row) => marks[row] & ANY_LABEL),
    markedRows.filter((row) => marks[row] & TOTALS_LABEL),
    [...firstRows, ...lastRows],
    firstRows,
    lastRows,
  ];
  const totalsRows = hypotheses.find((rowIndices) => areAllTotals(block, rowIndices)) ?? [];
  const [totalsRowSet, edgeRowSet] = [new Set(totalsRows), new Set([...firstRows, ...lastRows])];
  const remainingRows = markedRows.filter((row) => !totalsRowSet.has(row));
  const nextLabeledRow = remainingRows.find((row) => marks[row] & TOTALS_LABEL && !edgeRowSet.has(row));
  // A first label that recurs is a level, such as a brand named Total, unless its numbers suggest otherwise.
  const isLevel = (row: number): boolean =>
    nextLabeledRow !== undefined &&
    row < nextLabeledRow &&
    !resemblesTotals(block, row, totalsRows) &&
    new RowSums().addRows(block.getColumns(), row + 1, nextLabeledRow).countMatches(block.getColumns(), row, false) ===
      0;
  // The groups of a sample are incomplete, so its subtotals cannot be tested.
  const mayHaveSubtotals = block.isSampled
    ? [...edgeRowSet].some((row) => marks[row] & TOTALS_LABEL)
    : hasEarlierSubtotals(block);
  const doubtfulRows = remainingRows.filter((row) => {
    if (marks[row] & SHORT_ROW) return true;
    if (marks[row] & TOTALS_LABEL)
      return mayHaveSubtotals || (edgeRowSet.has(row) && marks.length > 1 && !isLevel(row));
    return edgeRowSet.has(row) && resemblesTotals(block, row, totalsRows);
  });
  return { totalsRows, doubtfulRows };
}
