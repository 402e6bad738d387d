import { escapeHtml, type HtmlDisplay } from "../core/display.ts";
import { ShrinkfitError } from "../core/errors.ts";
import { assertOptionsUnset, booleanRule, checkOptions, createArrayRule, stringRule } from "../core/options.ts";
import { type LevelRate, rateBy, valueCounts } from "../stats/value-counts.ts";
import { getColumnNames, type Input, readFeatures } from "../table/input.ts";
import { createTimeFormatRule, DAY_MS, type TimeFormat } from "../table/time.ts";
import { assertNotEmpty } from "./arguments.ts";
import { type Chart, formatCount } from "./chart.ts";
import { createPageDisplay, renderHtmlPage } from "./html-page.ts";
import { computeLevelRates, createRateChart, readContinuousValues } from "./level-charts.ts";
import { formatDateRange, readTimeColumn } from "./periods.ts";
import { createRateRules, formatOutcomeLabel, formatPercent, getOutcomeOptions, type OutcomeOptions } from "./rates.ts";
import { toSvg } from "./render.ts";
import { plotRateOverTime } from "./time-charts.ts";

/** Options of {@link dashboard}. */
export interface DashboardOptions extends OutcomeOptions {
  /** The column whose rate is shown, such as "click". */
  readonly target: string;
  /** The time column. Without it, the page has no time section. */
  readonly time?: string;
  /** The columns in the menu, at most 200. Default: all the others, with ranks for the values of one of over 32 levels. */
  readonly columns?: readonly string[];
  /** Format of a numeric time column. Dates, ISO text, YYMMDDHH and YYYYMMDD are detected without it. */
  readonly format?: TimeFormat;
  /** The page's heading. */
  readonly title?: string;
  /** Returns an object that a notebook displays as the page, instead of a string. Default false. */
  readonly display?: boolean;
}

type MenuItem = readonly [name: string, chart: Chart];

const MAX_COLUMNS = 200;
/** The values of a column with more levels may be identifiers, such as email addresses. */
const MAX_NAMED_LEVEL_COUNT = 32;

function renderStatistics(statistics: readonly (readonly [string, string])[]): string {
  const items = statistics.map(
    ([name, value]) => `<div><dt>${escapeHtml(name)}</dt><dd>${escapeHtml(value)}</dd></div>`,
  );
  return `<dl>${items.join("")}</dl>`;
}

/** A section that shows one of its charts, chosen from a menu. */
async function renderMenuSection(heading: string, label: string, menuItems: readonly MenuItem[]): Promise<string> {
  if (menuItems.length === 0) return "";
  const items = menuItems.map(([name]) => `<option>${escapeHtml(name)}</option>`).join("");
  // Without autocomplete="off", a reloaded page keeps the menu's choice but shows the first chart.
  const menu = `<label>${label}<select aria-label="${label}" autocomplete="off">${items}</select></label>`;
  const figures: string[] = [];
  for (const [, chart] of menuItems)
    figures.push(`<figure${figures.length > 0 ? " hidden" : ""}>${await toSvg(chart)}</figure>`);
  return `<section><header><h2>${heading}</h2>${menu}</header>\n${figures.join("\n")}</section>`;
}

/** Pools single-row levels, which would disclose individual rows. Returns undefined if no level remains. */
function computeRepeatedLevelRates(table: Input, column: string, options: DashboardOptions): LevelRate[] | undefined {
  const [target, outcomeOptions] = [options.target, getOutcomeOptions(options)];
  const levels = computeLevelRates(table, column, target, outcomeOptions);
  const unpooledLevels = levels.filter(({ isOther }) => !isOther);
  const top = unpooledLevels.filter(({ rows: rowCount }) => rowCount > 1).length;
  if (top === 0) return undefined;
  return top === unpooledLevels.length ? levels : rateBy(table, column, target, { top, ...outcomeOptions });
}

function hasManyLevels(table: Input, column: string): boolean {
  if (readContinuousValues(table, column)) return false;
  const levels = valueCounts(table, column, { top: MAX_NAMED_LEVEL_COUNT + 2 });
  return levels.filter(({ value, isOther }) => value !== null && !isOther).length > MAX_NAMED_LEVEL_COUNT;
}

/** Replaces the value of each level, in descending order of frequency, with its rank. */
function replaceValuesWithRanks(levels: readonly LevelRate[]): LevelRate[] {
  return levels.map((level, index) => (level.value === null ? level : { ...level, value: `rank ${index + 1}` }));
}

function renderColumnNote(description: string, columns: readonly string[]): string {
  return columns.length > 0 ? `<p>${description}: ${escapeHtml(columns.join(", "))}.</p>` : "";
}

function checkDashboardOptions(options: DashboardOptions): DashboardOptions {
  const validatedOptions = checkOptions("dashboard", options, {
    ...createRateRules(),
    target: stringRule,
    time: stringRule,
    columns: createArrayRule(stringRule),
    format: createTimeFormatRule(),
    title: stringRule,
    display: booleanRule,
  });
  if (validatedOptions.target === undefined) {
    throw new ShrinkfitError(
      "INVALID_OPTION",
      'dashboard requires options.target, the name of the label column, such as { target: "click" }.',
    );
  }
  if (validatedOptions.time === undefined)
    assertOptionsUnset("dashboard", validatedOptions, ["format"], "without time");
  return validatedOptions;
}

/**
 * Renders a self-contained offline HTML page: summary statistics, the target's rate over time, and its rate by the ten
 * most frequent levels of each column. Contains aggregates only. Requires the optional packages `vega` and `vega-lite`.
 */
export function dashboard(data: Input, options: DashboardOptions & { readonly display: true }): Promise<HtmlDisplay>;
export function dashboard(data: Input, options: DashboardOptions): Promise<string>;
export async function dashboard(data: Input, options: DashboardOptions): Promise<string | HtmlDisplay> {
  const validatedOptions = checkDashboardOptions(options);
  const { target, time, format, weights, trialCounts } = validatedOptions;
  const outcomeOptions = getOutcomeOptions(validatedOptions);
  const table = readFeatures(data);
  assertNotEmpty("dashboard", table.rows, "row");
  const columns =
    validatedOptions.columns ??
    getColumnNames(table).filter((name) => ![target, time, weights, trialCounts].includes(name));
  if (columns.length > MAX_COLUMNS) {
    throw new ShrinkfitError(
      "TOO_LARGE",
      `dashboard shows at most ${MAX_COLUMNS} columns, but got ${columns.length}. Select a subset with { columns }.`,
    );
  }
  const outcomeLabel = formatOutcomeLabel("dashboard", table, target, outcomeOptions);
  const [overallRate] = rateBy(table, new Float64Array(table.rows), target, outcomeOptions);
  const statistics: [string, string][] = [
    ["Rows", formatCount(overallRate.rows)],
    [`Rows with ${outcomeLabel}`, formatCount(overallRate.positives)],
    ["Rate", formatPercent(overallRate.rate)],
    ["95% interval", `${formatPercent(overallRate.lower)} to ${formatPercent(overallRate.upper)}`],
  ];
  const timeCharts: MenuItem[] = [];
  if (time !== undefined) {
    const times = readTimeColumn("dashboard", table, time, format);
    statistics.push(["Period", formatDateRange(times)]);
    const views = [
      ["Over time", "time"],
      ["By hour of day", "hourOfDay"],
      ["By day of week", "dayOfWeek"],
    ] as const;
    const hasTimeOfDay = times.some((value) => Math.abs(value % DAY_MS) > 0);
    for (const [name, by] of views.filter(([, by]) => hasTimeOfDay || by !== "hourOfDay")) {
      timeCharts.push([name, plotRateOverTime(table, time, target, { by, format, ...outcomeOptions, width: 950 })]);
    }
  }
  const columnCharts: MenuItem[] = [];
  const uniqueValuedColumns: string[] = [];
  const rankedColumns: string[] = [];
  for (const column of columns) {
    const levels = computeRepeatedLevelRates(table, column, validatedOptions);
    if (!levels) {
      uniqueValuedColumns.push(column);
      continue;
    }
    const isRanked = validatedOptions.columns === undefined && hasManyLevels(table, column);
    if (isRanked) rankedColumns.push(column);
    const shownLevels = isRanked ? replaceValuesWithRanks(levels) : levels;
    columnCharts.push([column, createRateChart(shownLevels, column, outcomeLabel, { width: 410 })]);
  }
  const title = validatedOptions.title ?? `Rate of ${outcomeLabel}`;
  const htmlFragments = [
    `<h1>${escapeHtml(title)}</h1>`,
    renderStatistics(statistics),
    await renderMenuSection("By time", "View", timeCharts),
    await renderMenuSection("By column", "Column", columnCharts),
    renderColumnNote("Shown by rank because their values may be identifiers", rankedColumns),
    renderColumnNote("Left out because no value repeats", uniqueValuedColumns),
  ];
  const page = renderHtmlPage(title, htmlFragments.join("\n"));
  return validatedOptions.display ? createPageDisplay(title, page) : page;
}
