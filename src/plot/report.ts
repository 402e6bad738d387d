// A page of Markdown, tables, models and charts.
import { escapeHtml, getDisplayHtml, type HtmlDisplay, renderTableHtml } from "../core/display.ts";
import { formatValue, ShrinkfitError } from "../core/errors.ts";
import { booleanRule, checkOptions, stringRule } from "../core/options.ts";
import { getColumnValue } from "../table/column.ts";
import { Table, toCell } from "../table/table.ts";
import type { Chart } from "./chart.ts";
import { createPageDisplay, renderHtmlPage } from "./html-page.ts";
import { renderMarkdown } from "./markdown.ts";
import { toSvg } from "./render.ts";

/** Markdown text, a chart, a `Table`, or a model or other result that displays in a notebook. */
export type ReportItem = string | Chart | Table | object;

/** Options of {@link toHtml}. */
export interface HtmlOptions {
  /** The page's heading. By default it has none. */
  readonly title?: string;
  /** Returns an object that a notebook displays as the page, instead of a string. Default false. */
  readonly display?: boolean;
}

const MAX_TABLE_CELL_COUNT = 100_000;

function isChart(item: unknown): item is Chart {
  return typeof (item as Chart | undefined)?.$schema === "string";
}

function renderWholeTable({ names, columns, rows: rowCount }: Table): string {
  if (rowCount * names.length > MAX_TABLE_CELL_COUNT) {
    throw new ShrinkfitError(
      "TOO_LARGE",
      `toHtml shows tables of at most ${MAX_TABLE_CELL_COUNT} cells; got ${rowCount} rows and ${names.length} columns. Use takeFirst or sumBy.`,
    );
  }
  const rows = Array.from({ length: rowCount }, (_, row) =>
    columns.map((column) => toCell(getColumnValue(column, row))),
  );
  return renderTableHtml({ header: names, rows }, Infinity);
}

async function renderItem(item: unknown, index: number): Promise<string> {
  if (typeof item === "string") return renderMarkdown(item);
  if (isChart(item)) return `<figure>${await toSvg(item)}</figure>`;
  const html = item instanceof Table ? renderWholeTable(item) : getDisplayHtml(item);
  if (html !== undefined) return `<div class="result">${html}</div>`;
  throw new ShrinkfitError(
    "INVALID_INPUT",
    `toHtml: items[${index}] must be Markdown text, a chart, a Table, a model or a result that displays; got ${formatValue(item)}. For records, use toTable.`,
  );
}

/**
 * Renders charts, Markdown, tables and models, in order, as a self-contained offline page. Charts require the optional
 * packages `vega` and `vega-lite`.
 */
export function toHtml(
  items: ReportItem | readonly ReportItem[],
  options: HtmlOptions & { readonly display: true },
): Promise<HtmlDisplay>;
export function toHtml(items: ReportItem | readonly ReportItem[], options?: HtmlOptions): Promise<string>;
export async function toHtml(
  items: ReportItem | readonly ReportItem[],
  options?: HtmlOptions,
): Promise<string | HtmlDisplay> {
  const { title, display } = checkOptions("toHtml", options, { title: stringRule, display: booleanRule });
  // Some results, such as a model's terms, are arrays themselves.
  const itemList: unknown[] = Array.isArray(items) && getDisplayHtml(items) === undefined ? items : [items];
  const htmlFragments = title === undefined ? [] : [`<h1>${escapeHtml(title)}</h1>`];
  for (const [index, item] of itemList.entries()) htmlFragments.push(await renderItem(item, index));
  const pageTitle = title ?? itemList.find(isChart)?.title?.text ?? "Report";
  const page = renderHtmlPage(pageTitle, `<article>\n${htmlFragments.join("\n")}\n</article>`);
  return display ? createPageDisplay(pageTitle, page) : page;
}
