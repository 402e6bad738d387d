import { createHtmlDisplay, escapeHtml, formatNumber, type HtmlDisplay } from "../../core/display.ts";
import { formatValue, ShrinkfitError } from "../../core/errors.ts";
import { booleanRule, checkOptions, createEnumRule, createIntegerRule } from "../../core/options.ts";
import { formatSignificanceStars, STARS_LEGEND, type Term } from "./terms.ts";

/** A model with a coefficient table. Any optional fields that it has are shown below the terms. */
export interface ModelWithTerms {
  readonly terms: readonly Term[];
  readonly rows?: number;
  readonly rSquared?: number;
  readonly adjustedRSquared?: number;
  readonly sigma?: number;
  readonly deviance?: number;
  readonly aic?: number;
  readonly bic?: number;
  readonly robust?: string;
  readonly groupCount?: number;
}

/** Options of {@link regressionTable}. */
export interface RegressionTableOptions {
  /** Default "text". */
  readonly format?: "text" | "markdown" | "html";
  /** Significant digits. Default 4. */
  readonly digits?: number;
  /** Returns an object that displays as a table in a notebook and in `toHtml`, and prints in `format`. Default false. */
  readonly display?: boolean;
}

const FOOTER_FIELDS = [
  ["rows", "Rows"],
  ["rSquared", "R²"],
  ["adjustedRSquared", "Adjusted R²"],
  ["sigma", "Residual std. error"],
  ["deviance", "Deviance"],
  ["aic", "AIC"],
  ["bic", "BIC"],
  ["robust", "Robust errors"],
  ["groupCount", "Clusters"],
] as const;

const FOOTNOTE_PREFIX = "Standard errors in parentheses; ";

function readModels(input: unknown): [string, ModelWithTerms][] {
  const collection = (input as ModelWithTerms | undefined)?.terms?.length === undefined ? input : [input];
  const models: [string, ModelWithTerms][] = Array.isArray(collection)
    ? collection.map((model, index) => [`(${index + 1})`, model])
    : Object.entries(collection ?? {});
  const invalidEntry = models.find(([, model]) => !Array.isArray(model?.terms));
  if (models.length > 0 && !invalidEntry) return models;
  throw new ShrinkfitError(
    "INVALID_INPUT",
    `regressionTable: models must be an array or an object of models with terms, but ${invalidEntry ? `${formatValue(invalidEntry[0])} has no terms` : "it is empty"}. ` +
      "Use fitLinearRegression, fitGlm or fitLogisticRegression; penalized models have no standard errors.",
  );
}

/** The header row, followed by the body rows. */
function buildCells(models: readonly [string, ModelWithTerms][], digits: number): string[][] {
  const formatCell = (value: number | string | undefined): string =>
    typeof value !== "number" ? (value ?? "") : Number.isNaN(value) ? "-" : formatNumber(value, digits);
  const termMaps = models.map(([, model]) => new Map(model.terms.map((term) => [term.name, term])));
  const body = [...new Set(termMaps.flatMap((terms) => [...terms.keys()]))].flatMap((name) => {
    const terms = termMaps.map((termsByName) => termsByName.get(name));
    const isEstimated = (term?: Term): term is Term => term !== undefined && !Number.isNaN(term.estimate);
    return [
      [
        name,
        ...terms.map((term) =>
          isEstimated(term) ? formatCell(term.estimate) + formatSignificanceStars(term.pValue) : term ? "aliased" : "",
        ),
      ],
      ["", ...terms.map((term) => (isEstimated(term) ? `(${formatCell(term.standardError)})` : ""))],
    ];
  });
  const footer = FOOTER_FIELDS.filter(([field]) => models.some(([, model]) => model[field] !== undefined)).map(
    ([field, label]) => [label, ...models.map(([, model]) => formatCell(model[field]))],
  );
  return [["", ...models.map(([name]) => name)], ...body, ...footer];
}

function toText(cells: readonly string[][]): string {
  const widths = cells[0].map((_, column) => cells.reduce((width, row) => Math.max(width, row[column].length), 0));
  const lines = cells.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widths[column]))
      .join("  ")
      .trimEnd(),
  );
  return [...lines, FOOTNOTE_PREFIX + STARS_LEGEND].join("\n");
}

function toMarkdown(cells: readonly string[][]): string {
  const escapeMarkdown = (text: string): string => text.replace(/[\\`*_[\]<>|&~$!]/g, "\\$&");
  const [header, ...body] = cells.map((row) => `| ${row.map(escapeMarkdown).join(" | ")} |`);
  const delimiterRow = `|:--|${"--:|".repeat(cells[0].length - 1)}`;
  return [header, delimiterRow, ...body, "", escapeMarkdown(FOOTNOTE_PREFIX + STARS_LEGEND)].join("\n");
}

function toHtml([header, ...body]: readonly string[][]): string {
  const renderRow = (row: readonly string[], tag: string): string => {
    const renderCell = (text: string, column: number): string =>
      `<${tag} style="text-align:${column === 0 ? "left" : "right"}">${escapeHtml(text)}</${tag}>`;
    return `<tr>${row.map(renderCell).join("")}</tr>`;
  };
  const footerRow = `<tr><td colspan="${header.length}">${escapeHtml(FOOTNOTE_PREFIX + STARS_LEGEND)}</td></tr>`;
  const rows = body.map((row) => renderRow(row, "td")).join("\n");
  return `<table>\n<thead>${renderRow(header, "th")}</thead>\n<tbody>\n${rows}\n</tbody>\n<tfoot>${footerRow}</tfoot>\n</table>`;
}

/** Formats models side by side, with standard errors and significance stars. An object's keys become column headers. */
export function regressionTable(
  models: ModelWithTerms | readonly ModelWithTerms[] | Readonly<Record<string, ModelWithTerms>>,
  options: RegressionTableOptions & { readonly display: true },
): HtmlDisplay;
export function regressionTable(
  models: ModelWithTerms | readonly ModelWithTerms[] | Readonly<Record<string, ModelWithTerms>>,
  options?: RegressionTableOptions,
): string;
export function regressionTable(
  models: ModelWithTerms | readonly ModelWithTerms[] | Readonly<Record<string, ModelWithTerms>>,
  options?: RegressionTableOptions,
): string | HtmlDisplay {
  const {
    format = "text",
    digits = 4,
    display,
  } = checkOptions("regressionTable", options, {
    display: booleanRule,
    format: createEnumRule("text", "markdown", "html"),
    digits: createIntegerRule(2, 15),
  });
  const cells = buildCells(readModels(models), digits).map((row) => row.map((cell) => cell.replace(/\p{Cc}+/gu, " ")));
  const text = { text: toText, markdown: toMarkdown, html: toHtml }[format](cells);
  return display ? createHtmlDisplay(text, toHtml(cells)) : text;
}
