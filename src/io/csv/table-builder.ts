// Stores the rows that `RowReader` accepts, and turns them into a table: leaves out totals, samples, and infers types.
import { findColumnIndices } from "../../table/column-source.ts";
import { checkDistinctNames, Table } from "../../table/table.ts";
import { CellDictionary } from "./cell-dictionary.ts";
import { normalizeCell } from "./cell-text.ts";
import type { Layout } from "./layout.ts";
import { type CsvOptions, createInvalidFileError } from "./options.ts";
import { ReportBuilder } from "./report-builder.ts";
import { BLANK_LABEL, PARTIAL_LABEL, SHORT_ROW, TOTALS_LABEL } from "./row-marks.ts";
import { RowSampler } from "./row-sampler.ts";
import { growArray } from "./tokenizer.ts";
import { findTotalsRows, type NumberColumns, RowSums } from "./totals.ts";
import { type CsvColumn, TypeResolver } from "./type-inference.ts";

/** As evidence of totals, this many rows are stored whatever `sample`, `columns` and `maxRows` select. */
const EVIDENCE_ROWS = 10_000;
const MAX_EVIDENCE_COLUMNS = 20;
/** A block or `maxRows` is extended by at most this many rows, so as not to end within a run of totals. */
const MAX_LOOKAHEAD_ROWS = 1000;
const CANDIDATE_MARKS = TOTALS_LABEL | PARTIAL_LABEL | BLANK_LABEL;

/** A column of the file, with its index among the cells of a row. */
export type StoredColumn = CsvColumn & { readonly columnIndex: number };

/** The rows of a file since the last `buildTable`. */
export class TableBuilder {
  readonly report = new ReportBuilder();
  readonly typeResolver: TypeResolver;
  /** The requested columns, then any that are stored only as evidence of totals. */
  readonly columns: StoredColumn[];
  rowCount = 0;
  readonly #layout: Layout;
  readonly #options: CsvOptions;
  readonly #sampler?: RowSampler;
  /** Stored rows that are offered to the sampler only once they are known to be data. */
  readonly #deferredRows: number[] = [];
  #requestedColumnCount: number;
  #marks: Uint8Array = new Uint8Array(64);
  #lines: Int32Array = new Int32Array(64);
  /** Rows of this block, sampled or not, and rows of earlier tables. */
  #seenRowCount = 0;
  #builtRowCount = 0;
  #lastMarks = 0;
  #earlierSums?: { all: RowSums; lastGroup: RowSums };

  constructor(layout: Layout, options: CsvOptions) {
    const { names, delimiter } = layout;
    const { types = {}, columns = names, sample } = options;
    this.#layout = layout;
    this.#options = options;
    this.typeResolver = new TypeResolver(options, delimiter, layout.hasMinimalQuoting);
    if (sample !== undefined) this.#sampler = new RowSampler(sample, options.seed);
    findColumnIndices(names, Object.keys(types));
    const requestedIndices = findColumnIndices(names, checkDistinctNames(columns));
    const evidenceIndices = layout.numberColumnIndices.filter((index) => !requestedIndices.includes(index));
    this.#requestedColumnCount = requestedIndices.length;
    this.columns = [...requestedIndices, ...evidenceIndices.slice(0, MAX_EVIDENCE_COLUMNS)].map((columnIndex) => {
      const name = names[columnIndex];
      const isDeclared = Object.hasOwn(types, name);
      return { name, columnIndex, cells: new CellDictionary(), isDeclared, type: isDeclared ? types[name] : undefined };
    });
  }

  get #startsWithCandidate(): boolean {
    return !this.#earlierSums && this.rowCount > 0 && (this.#marks[0] & CANDIDATE_MARKS) !== 0;
  }

  /** Whether the block has `rowLimit` rows, and enough beyond them to test its first and last rows for totals. */
  hasReached(rowLimit: number): boolean {
    const rowCount = this.#seenRowCount;
    if (rowCount < rowLimit) return false;
    if (this.#startsWithCandidate && rowCount < Math.max(EVIDENCE_ROWS, rowLimit + 1)) return false;
    return !(this.#lastMarks & CANDIDATE_MARKS) || rowCount >= Math.max(EVIDENCE_ROWS, rowLimit + MAX_LOOKAHEAD_ROWS);
  }

  /** The number of rows that `maxRows` allows beyond those of earlier tables. */
  get remainingRowCount(): number {
    return (this.#options.maxRows ?? Infinity) - this.#builtRowCount;
  }

  /** Registers a row. Returns whether the caller must append its cells to `columns`. */
  addRow(line: number, marks: number): boolean {
    const row = this.rowCount;
    const isEvidence = this.#seenRowCount++ < EVIDENCE_ROWS;
    this.#lastMarks = marks;
    if (this.#sampler) {
      if (isEvidence || marks & CANDIDATE_MARKS) this.#deferredRows.push(row);
      else if (this.#seenRowCount > this.remainingRowCount || !this.#sampler.offerRow(row)) return false;
    }
    if (row === this.#marks.length) [this.#marks, this.#lines] = [growArray(this.#marks, 0), growArray(this.#lines, 0)];
    this.#marks[row] = marks;
    this.#lines[row] = line;
    this.rowCount++;
    return true;
  }

  /** Stops storing the unrequested columns of a long file, unless its first row depends on them. */
  releaseEvidenceColumns(): void {
    if (this.#seenRowCount > EVIDENCE_ROWS && !this.#startsWithCandidate)
      this.columns.length = this.#requestedColumnCount;
  }

  /** The stored rows that are totals. Throws on a doubtful row unless `totalsRow` decides it. */
  #findTotalsRows(isFileEnd: boolean): number[] {
    const { totalsRow = "auto" } = this.#options;
    let numberColumns: NumberColumns | undefined;
    const { totalsRows, doubtfulRows } = findTotalsRows({
      marks: this.#marks.subarray(0, this.rowCount),
      getColumns: () =>
        (numberColumns ??= this.columns.map((column) => this.typeResolver.parseNumbersLeniently(column))),
      isFileStart: !this.#earlierSums,
      isFileEnd,
      isSampled: this.#seenRowCount > this.rowCount,
      earlierSums: this.#earlierSums,
    });
    const candidateRows = [...totalsRows, ...doubtfulRows].sort((first, second) => first - second);
    if (totalsRow === "skip") return candidateRows;
    const [invalidRow] = totalsRow === "error" ? candidateRows : doubtfulRows;
    if (invalidRow === undefined) return totalsRows;
    const marks = this.#marks[invalidRow];
    const evidence = marks & (TOTALS_LABEL | PARTIAL_LABEL) ? 'has a label such as "Total"' : "has no label";
    throw createInvalidFileError(
      `Line ${this.#lines[invalidRow]} ${evidence}${marks & SHORT_ROW ? " and too few cells," : ""} and may hold totals rather than data. ` +
        'Pass { totalsRow: "skip" } or { totalsRow: "keep" }.',
    );
  }

  /** Returns the stored rows as a table and clears them. `isFileEnd` is whether no row follows them in the file. */
  buildTable(isFileEnd: boolean, encoding: string | undefined): Table {
    const totalsRows = this.#findTotalsRows(isFileEnd);
    for (const row of totalsRows) this.report.addSkippedLines(this.#lines[row], 1, "totals");
    const isDropped = new Uint8Array(this.rowCount);
    for (const row of totalsRows) isDropped[row] = 1;
    const sampler = this.#sampler;
    for (const row of this.#deferredRows)
      if (!isDropped[row] && sampler && sampler.offeredCount < this.remainingRowCount) sampler.offerRow(row);
    const rowCount = Math.min(this.rowCount - totalsRows.length, sampler ? Infinity : this.remainingRowCount);

    const { columns } = this;
    columns.length = this.#requestedColumnCount;
    // Drop the empty columns that trailing delimiters produce.
    const mayDropColumns = !this.#earlierSums && !this.#options.columns;
    while (
      mayDropColumns &&
      columns.length > this.#layout.namedColumnCount &&
      isBlankColumn(columns[columns.length - 1].cells)
    )
      this.#requestedColumnCount = --columns.length;
    const keptRows = rowCount < this.rowCount ? findZeroIndices(isDropped).subarray(0, rowCount) : undefined;
    if (keptRows) for (const { cells } of columns) cells.keepRows(keptRows);
    const typedColumns = this.typeResolver.buildColumns(columns);
    for (const [index, column] of columns.entries()) {
      this.report.addMissingCells(column, typedColumns[index]);
      if (!isFileEnd) column.cells.clear();
    }
    if (!isFileEnd) {
      const numberColumns = typedColumns.map((column) => (column.type === "number" ? column.values : undefined));
      const { all, lastGroup } = this.#earlierSums ?? { all: new RowSums(), lastGroup: new RowSums() };

      const groupStart = Math.min(rowCount, (totalsRows.at(-1) ?? -1) + 1 - totalsRows.length);
      this.#earlierSums = {
        all: all.addRows(numberColumns, 0, rowCount),
        lastGroup: (totalsRows.length > 0 ? new RowSums() : lastGroup).addRows(numberColumns, groupStart, rowCount),
      };
    }
    [this.rowCount, this.#seenRowCount, this.#builtRowCount] = [0, 0, this.#builtRowCount + rowCount];

    const { delimiter, hasHeader, line } = this.#layout;
    const dialect = { delimiter, ...this.typeResolver.conventions, encoding, headerLine: hasHeader ? line : undefined };
    const names = columns.map(({ name }) => name);
    const table = new Table(rowCount, names, typedColumns, this.report.build(dialect));
    if (!sampler) return table;
    const sample = table.take(
      sampler.getSampledRows().map((row) => row - totalsRows.filter((totalsRow) => totalsRow < row).length),
    );
    return new Table(sample.rows, names, sample.columns, table.readReport);
  }
}

function findZeroIndices(flags: Uint8Array): Int32Array {
  const indices = new Int32Array(flags.length);
  let count = 0;
  for (let index = 0; index < flags.length; index++) if (!flags[index]) indices[count++] = index;
  return indices.subarray(0, count);
}

function isBlankColumn(cells: CellDictionary): boolean {
  for (let entry = 0; entry < cells.entryCount; entry++)
    if (normalizeCell(cells.decodeEntry(entry)) !== "") return false;
  return true;
}
