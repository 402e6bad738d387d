// Collects a file's `ReadReport` while it is read.
import { type Column, MISSING_CODE } from "../../table/column.ts";
import type { MissingCells, ReadReport, SkippedLines } from "../../table/read-report.ts";
import { normalizeCell } from "./cell-text.ts";
import type { CsvColumn } from "./type-inference.ts";

const MAX_RANGES_PER_REASON = 1000;

/** Accumulates the skipped lines and missing cells of one file. */
export class ReportBuilder {
  readonly #rangesByReason = new Map<SkippedLines["reason"], SkippedLines[]>();
  readonly #missingCells = new Map<string, MissingCells>();
  #skippedLineCount = 0;

  addSkippedLines(line: number, lineCount: number, reason: SkippedLines["reason"]): void {
    if (lineCount === 0) return;
    this.#skippedLineCount += lineCount;
    const ranges = this.#rangesByReason.get(reason) ?? [];
    this.#rangesByReason.set(reason, ranges);
    const lastRange = ranges.at(-1);
    if (lastRange && lastRange.line + lastRange.lineCount === line)
      ranges[ranges.length - 1] = { ...lastRange, lineCount: lastRange.lineCount + lineCount };
    else if (ranges.length < MAX_RANGES_PER_REASON) ranges.push({ line, lineCount, reason });
  }

  /** Counts the missing values of `column`, which was built from `cells`, by their text. */
  addMissingCells({ name: columnName, cells, hasMissingEntries }: CsvColumn, column: Column): void {
    const values = column.type === "text" ? column.codes : column.values;
    const mayHaveMissing =
      column.type === "text"
        ? values.includes(MISSING_CODE)
        : hasMissingEntries || cells.codes.subarray(0, values.length).includes(MISSING_CODE);
    if (!mayHaveMissing) return;
    const countsByEntry = new Map<number, number>();
    const { codes } = cells;
    const isText = column.type === "text";
    let emptyCount = 0;
    for (let row = 0; row < values.length; row++) {
      if (!(isText ? values[row] < 0 : Number.isNaN(values[row]))) continue;
      if (codes[row] === MISSING_CODE) emptyCount++;
      else countsByEntry.set(codes[row], (countsByEntry.get(codes[row]) ?? 0) + 1);
    }
    if (emptyCount > 0) this.#addCount(columnName, "", emptyCount);
    for (const [entry, count] of countsByEntry)
      this.#addCount(columnName, normalizeCell(cells.decodeEntry(entry)), count);
  }

  #addCount(columnName: string, text: string, count: number): void {
    const key = JSON.stringify([columnName, text]);
    this.#missingCells.set(key, { columnName, text, count: count + (this.#missingCells.get(key)?.count ?? 0) });
  }

  build(dialect: ReadReport["dialect"]): ReadReport {
    return Object.freeze({
      dialect,
      skippedLines: [...this.#rangesByReason.values()].flat().sort((first, second) => first.line - second.line),
      skippedLineCount: this.#skippedLineCount,
      missingCells: [...this.#missingCells.values()],
    });
  }
}
