/** One cell of a displayed table. Numbers are formatted and right-aligned; `null` and NaN render as "-". */
export type Cell = string | number | boolean | null | undefined;

/** A table within a {@link Report}. */
export interface DisplayTable {
  readonly header: readonly string[];
  readonly rows: readonly (readonly Cell[])[];
}

/** Format-independent display content: a title, then paragraphs and tables in order. */
export interface Report {
  readonly title: string;
  readonly parts: readonly (string | DisplayTable)[];
}

/** Formats `value` with `digits` significant digits; integers are not rounded. */
export function formatNumber(value: number, digits = 5): string {
  if (!Number.isFinite(value) || Number.isSafeInteger(value)) return String(value);
  const magnitude = Math.abs(value);
  if (magnitude < 1e-4 || magnitude >= 1e15) return value.toExponential(digits - 2).replace(/\.?0+e/, "e");
  return String(magnitude >= 10 ** digits ? Math.round(value) : Number(value.toPrecision(digits)));
}

/** The first `maxRowCount` rows of a table, followed by a line with the omitted row count. */
export function truncateTable({ header, rows }: DisplayTable, maxRowCount = 30): (DisplayTable | string)[] {
  const table = { header, rows: rows.slice(0, maxRowCount) };
  return rows.length > maxRowCount ? [table, `... and ${rows.length - maxRowCount} more rows`] : [table];
}

/** Makes text safe inside HTML elements and quoted attributes. */
export function escapeHtml(text: string): string {
  return text.replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

/** Control characters in data could move a terminal's cursor or break a table's lines. */
function replaceControlCharacters(text: string): string {
  return text.replace(/\p{Cc}+/gu, " ");
}

function formatCell(cell: Cell, maxLength: number): string {
  if (cell === null || cell === undefined || Number.isNaN(cell)) return "-";
  if (typeof cell === "number") return formatNumber(cell);
  const text = replaceControlCharacters(String(cell));
  return text.length > maxLength ? `${text.slice(0, maxLength - 1)}…` : text;
}

function findNumericColumns(table: DisplayTable): boolean[] {
  return table.header.map((_, column) => table.rows.some((row) => typeof row[column] === "number"));
}

function renderTableText(table: DisplayTable): string {
  const lines = [table.header, ...table.rows].map((row) => row.map((cell) => formatCell(cell, 60)));
  const isNumeric = findNumericColumns(table);
  const widths = table.header.map((_, column) =>
    lines.reduce((width, line) => Math.max(width, line[column]?.length ?? 0), 0),
  );
  const padCell = (text: string, column: number): string =>
    isNumeric[column] ? text.padStart(widths[column]) : text.padEnd(widths[column]);
  return lines.map((line) => line.map(padCell).join("  ").trimEnd()).join("\n");
}

// Jupyter typesets text between dollar signs unless it sits inside this class.
const MATHJAX_IGNORE_CLASS = 'class="tex2jax_ignore mathjax_ignore"';

/** A table as an HTML element. Text cells are truncated to `maxCellLength` characters. */
export function renderTableHtml(table: DisplayTable, maxCellLength = 120): string {
  const isNumeric = findNumericColumns(table);
  const renderRowHtml = (row: readonly Cell[], tag: string): string => {
    const cells = row.map((cell, column) => {
      const style = `text-align:${isNumeric[column] ? "right" : "left"}`;
      return `<${tag} style="${style}">${escapeHtml(formatCell(cell, maxCellLength))}</${tag}>`;
    });
    return `<tr>${cells.join("")}</tr>`;
  };
  const body = table.rows.map((row) => renderRowHtml(row, "td")).join("");
  return `<table><thead>${renderRowHtml(table.header, "th")}</thead><tbody>${body}</tbody></table>`;
}

/** A report as aligned plain text. */
function renderReportText({ title, parts }: Report): string {
  const texts = parts.map((section) =>
    typeof section === "string" ? replaceControlCharacters(section) : `\n${renderTableText(section)}\n`,
  );
  return [replaceControlCharacters(title), ...texts].join("\n").replaceAll("\n\n\n", "\n\n").trimEnd();
}

/** A report as an HTML fragment. */
function renderReportHtml({ title, parts }: Report): string {
  const body = parts.map((section) =>
    typeof section === "string" ? `<p>${escapeHtml(section)}</p>` : renderTableHtml(section),
  );
  return `<div ${MATHJAX_IGNORE_CLASS}><p><strong>${escapeHtml(title)}</strong></p>${body.join("")}</div>`;
}

/** Renders `value` with `createReport` in notebooks only, so that its string form is unchanged. */
export function withNotebookDisplay<Value extends object>(value: Value, createReport: (value: Value) => Report): Value {
  function toMimeBundle(this: Value): Record<string, string> {
    const report = createReport(this);
    return { "text/plain": renderReportText(report), "text/html": renderReportHtml(report) };
  }
  return Object.defineProperty(value, Symbol.for("Jupyter.display"), { value: toMimeBundle });
}

/** Renders a plain object with `createReport` in consoles and notebooks, without adding an enumerable property. */
export function withDisplay<Value extends object>(value: Value, createReport: (value: Value) => Report): Value {
  function toText(this: Value): string {
    return renderReportText(createReport(this));
  }
  return Object.defineProperties(withNotebookDisplay(value, createReport), {
    toString: { value: toText, writable: true },
    [Symbol.for("nodejs.util.inspect.custom")]: { value: toText },
  });
}

/** What `{ display: true }` returns: it displays as HTML in a notebook and in `toHtml`, and as text in a console. */
export interface HtmlDisplay {
  toString(): string;
}

/** Creates an {@link HtmlDisplay} from its text and its already escaped HTML. */
export function createHtmlDisplay(text: string, html: string): HtmlDisplay {
  const mimeBundle = { "text/plain": text, "text/html": `<div ${MATHJAX_IGNORE_CLASS}>${html}</div>` };
  return Object.freeze({
    toString: () => text,
    [Symbol.for("nodejs.util.inspect.custom")]: () => text,
    [Symbol.for("Jupyter.display")]: () => ({ ...mimeBundle }),
  });
}

/** The HTML that a notebook displays for `value`, if any. */
export function getDisplayHtml(value: unknown): string | undefined {
  return Object(value)[Symbol.for("Jupyter.display")]?.()["text/html"];
}

/** Base class for objects that render a {@link Report} in consoles and notebooks. */
export abstract class Displayable {
  /** The content that `console.log`, `String` and a notebook render. */
  abstract report(): Report;
}
withDisplay(Displayable.prototype, (value) => value.report());
